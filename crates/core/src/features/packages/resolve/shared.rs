//! Decides which version of a shared package serves, and when its controller comes and goes.
//!
//! A Package has the finalizer from before its controller's first object is created until the last
//! is gone. So the finalizers say which version serves, and keep the list of what to remove.
//!
//! ```text
//! first claim ─▶ CRDs ─▶ finalizer ─▶ controller ─▶ no claim, no object ─▶ CRDs closed ─▶ grace
//!             ─▶ still no object ─▶ controller removed ─▶ CRDs deleted, finalizer removed
//! ```

use std::collections::BTreeMap;

use coppice_api::{Name, keys};

use super::{
    Entry, Lookup, Resolver, Setback, crd_state::lasting_reason, request, rollout::Remains,
};
use crate::{
    query::ownership,
    state::{
        Model,
        packages::{Bundle, Controller, ControllerState, Hold, InstallState, Outline},
    },
    types::{Stream, after},
};

/// All that concerns one shared package.
#[derive(Default)]
pub(super) struct SharedPackage<'a, 'e> {
    /// The Packages that have the finalizer. The last of them serves.
    holders: Vec<&'a Name>,
    /// The Package that an administrator has approved last.
    approved: Option<&'a Name>,
    /// The installs that ask for a shared version, or that hold one.
    claims: Vec<&'e Entry<'a>>,
    /// The installs that run a controller of their own, and are not about to give it up.
    rivals: usize,
}

/// Whether a controller that has no claim is still needed. The least of its CRDs' decides.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Objects(String),
    Unknown,
    /// No object has been found, but some CRD could still get one.
    Closing,
    None,
}

pub(super) fn gather<'a, 'e>(
    model: &'a Model,
    entries: &'e [Entry<'a>],
) -> BTreeMap<&'a Name, SharedPackage<'a, 'e>> {
    let mut all: BTreeMap<&Name, SharedPackage<'_, '_>> = BTreeMap::new();
    let mut packages = Vec::from_iter(model.packages.shared());
    packages.sort_by_key(|(.., it)| (it.approval.as_ref().map(|it| it.at), &it.release));
    for (name, package, Outline { release, approval, .. }) in packages {
        let (shared, holds) = (
            all.entry(release.package()).or_default(),
            package.has_finalizer(keys::INSTALL_FINALIZER),
        );
        shared.holders.extend(holds.then_some(name));
        if approval.is_some() && (holds || !package.terminating()) {
            shared.approved = Some(name);
        }
    }
    for entry in entries {
        let has_controller = entry.install.record().is_some_and(|it| !it.objects.is_empty());
        let is_leaving = entry.shared_package().is_some() && !entry.install.terminating();
        if let Some(shared) =
            entry.install.spec.as_ref().ok().and_then(|it| all.get_mut(&it.package))
        {
            shared.claims.extend(entry.shared_package().map(|_| entry));
            shared.rivals += usize::from(has_controller && !is_leaving);
        }
    }
    all
}

impl<'a, 'e> SharedPackage<'a, 'e> {
    /// Returns the claims that ask for a shared version now, with the Package that each asks for.
    fn asking(&self) -> impl Iterator<Item = (&'e Entry<'a>, &'a Name)> {
        self.claims.iter().filter(|it| !it.install.terminating()).filter_map(|&entry| {
            match entry.asked {
                Ok((name, outline)) => outline.home().map(|_| (entry, name)),
                Err(_) => None,
            }
        })
    }

    /// Returns the versions that may serve, best first. Until an administrator decides, the first
    /// claim does.
    fn candidates(&self) -> Vec<&'a Name> {
        let mut all: Vec<&Name> =
            self.approved.into_iter().chain(self.holders.last().copied()).collect();
        if all.is_empty() {
            // An uninstall of Coppice takes the finalizers away, and leaves the records.
            let held =
                self.asking().filter_map(|(it, _)| it.install.claimed().and(it.install.record()));
            for name in
                held.map(|record| &record.package).chain(self.asking().map(|(_, asked)| asked))
            {
                all.extend((!all.contains(&name)).then_some(name));
            }
        }
        all.dedup();
        all
    }
}

impl<'a> Resolver<'a> {
    pub fn serve(&mut self, shared: &SharedPackage<'a, '_>) {
        let current = shared.holders.last().copied();
        if shared.asking().next().is_some() {
            self.settle_claims(shared, current);
        }
        let Some(name) = current else { return };
        let state = match self.load(name) {
            // Without the installs, it would look as if every claim were gone.
            Ok(bundle) if self.model.definition(Stream::Installs).is_some() => {
                self.resolution.serving.insert(bundle.release.package().clone(), name.clone());
                self.run(shared, bundle)
            }
            _ => {
                self.hold_unread(name);
                ControllerState::Unknown
            }
        };
        let is_settled = matches!(
            state,
            ControllerState::Serving
                | ControllerState::Draining(_)
                | ControllerState::Removing(_)
                | ControllerState::NamespaceRemains(_)
        );
        let kept = self.model.packages.bundle(name);
        let deployments = kept.and_then(|bundle| self.deployments(bundle));
        self.standing(name).controller = Some(Controller { state, deployments });
        for &earlier in shared.holders.iter().filter(|&&it| it != name) {
            let state = match self.load(earlier) {
                Ok(bundle) if is_settled => self.retire(bundle, kept),
                _ => {
                    self.hold_unread(earlier);
                    ControllerState::Unknown
                }
            };
            self.standing(earlier).controller = Some(Controller { state, deployments: None });
        }
    }

    fn hold_unread(&mut self, package: &Name) {
        for used in self.model.packages.outline(package).into_iter().flat_map(|it| &it.definitions)
        {
            let target = self.target(&used.name);
            target.is_in_doubt |= target.claims.is_empty() && target.fence.is_none();
        }
    }

    /// Prepares the best version that can be had, and gives each claim its verdict.
    fn settle_claims(&mut self, shared: &SharedPackage<'a, '_>, current: Option<&'a Name>) {
        let mut chosen = Err(InstallState::Unknown.into());
        for name in shared.candidates() {
            chosen = self.try_version(shared, name, current);
            match chosen.as_ref().map_err(|it| it.seen_from(self.model, None)) {
                Err(InstallState::Refused(..)) => continue,
                Err(InstallState::Waiting(definition, why)) if Some(name) != current => {
                    let state =
                        ControllerState::Pending(format!("Waiting for CRD {definition}: {why}"));
                    self.standing(name).controller = Some(Controller { state, deployments: None });
                    // The current version serves on while the CRDs are closed for the next.
                    if let Some(Ok(serving)) = current.map(|it| self.load(it)) {
                        chosen = Ok(serving);
                    }
                }
                Ok(_) if Some(name) != current => {
                    self.standing(name).controller =
                        Some(Controller { state: ControllerState::Unknown, deployments: None });
                }
                _ => {}
            }
            break;
        }
        for (entry, _) in shared.asking() {
            let verdict = match &chosen {
                Ok(bundle) => self.settle_claim(entry, bundle, current),
                Err(setback) => setback.seen_from(self.model, Some(&entry.id.namespace)),
            };
            self.resolution.verdicts.insert(entry.id.clone(), verdict);
        }
    }

    fn try_version(
        &mut self,
        shared: &SharedPackage<'a, '_>,
        name: &'a Name,
        current: Option<&Name>,
    ) -> Result<&'a Bundle, Setback<'a>> {
        let loaded = self.load(name).and_then(|bundle| match current {
            Some(current) if current == name => Ok(bundle),
            _ => self.start_obstacle(shared, bundle, current).map_or(Ok(bundle), Err),
        });
        let bundle =
            loaded.map_err(Setback::from).inspect_err(|setback| self.report(name, setback))?;
        self.bound_for.extend(shared.claims.iter().map(|entry| (entry.id, Some(bundle))));
        self.prepare(bundle).map(|()| bundle)
    }

    /// Returns what keeps a version from starting to serve, besides its CRDs.
    fn start_obstacle(
        &mut self,
        shared: &SharedPackage<'a, '_>,
        bundle: &'a Bundle,
        current: Option<&Name>,
    ) -> Option<InstallState> {
        let release = &bundle.release;
        let before = match current.map(|it| self.load(it)) {
            Some(Err(InstallState::Unknown)) => return Some(InstallState::Unknown),
            before => before.and_then(Result::ok),
        };
        for home in &bundle.homes() - &before.map(Bundle::homes).unwrap_or_default() {
            let Some(sign) = ownership::is_used_by_a_team(self.model, home) else {
                return Some(InstallState::Unknown);
            };
            if let Some(sign) = sign {
                let message = format!(
                    "{release} would run its controller in namespace {home:?}, which {sign}; an administrator must publish it for another namespace"
                );
                return Some(InstallState::Refused("NamespaceOwned", message));
            }
        }
        if shared.rivals > 0 {
            let message = format!(
                "{release} is shared, and {} other installs still run their own controller for the same objects; they must ask for this version too, or be removed",
                shared.rivals
            );
            return Some(InstallState::Refused("Conflict", message));
        }
        let before = before?;
        let mut dropped =
            before.definitions.keys().filter(|it| !bundle.definitions.contains_key(*it));
        dropped.find_map(|name| match self.need_of(before, name) {
            Need::Unknown => Some(InstallState::Unknown),
            Need::Objects(why) => Some(InstallState::Refused(
                "ObjectsRemain",
                format!("{release} has no CRD {name}, but {why}; delete them first"),
            )),
            Need::Closing | Need::None => None,
        })
    }

    fn settle_claim(
        &mut self,
        entry: &Entry<'a>,
        bundle: &'a Bundle,
        current: Option<&'a Name>,
    ) -> InstallState {
        let (model, package) = (self.model, &bundle.record.package);
        let serving = model.packages.outline(package).zip(model.forest.node(&entry.id.namespace));
        let refusal =
            serving.and_then(|(outline, node)| request::check_selector(model, node, outline).err());
        if let Some(refusal) = refusal.or_else(|| self.crowded_definition(entry, bundle)) {
            return refusal;
        }
        let verdict = self.claim(entry, bundle);
        if Some(package) == current {
            return verdict;
        }
        if let InstallState::InPlace(_) = verdict {
            self.standing(package).has_objects = Some(true);
        }
        match current.map(|it| self.load(it)) {
            Some(Ok(serving)) => self.claim(entry, serving),
            _ if matches!(verdict, InstallState::InPlace(_)) => InstallState::Unknown,
            _ => verdict,
        }
    }

    /// Keeps the controller of the version that serves, or removes it.
    fn run(&mut self, shared: &SharedPackage<'a, '_>, bundle: &'a Bundle) -> ControllerState {
        let is_claimed = shared.asking().next().is_some()
            || shared.claims.iter().any(|it| it.install.claimed().is_some());
        let needs = bundle
            .definitions
            .keys()
            .filter(|_| !is_claimed)
            .map(|name| self.need_of(bundle, name));
        let need = needs.min();
        let kept = || Hold::Open(format!("The controller of {} still runs", bundle.release));
        let (hold, state): (&dyn Fn() -> Hold, _) = match need {
            None => (&kept, self.apply(bundle)),
            Some(Need::Objects(why)) => match self.apply(bundle) {
                ControllerState::Serving => (&kept, ControllerState::Draining(why)),
                other => (&kept, other),
            },
            Some(Need::Unknown) => {
                self.hold_unread(&bundle.record.package);
                return ControllerState::Unknown;
            }
            Some(Need::Closing) => (&|| Hold::Closed, ControllerState::Removing(None)),
            Some(Need::None) => return self.retire(bundle, None),
        };
        bundle.definitions.keys().for_each(|name| self.target(name).hold = Some(hold()));
        state
    }

    /// Removes a version's objects, other than those that `successor` has too.
    fn retire(&mut self, bundle: &'a Bundle, successor: Option<&'a Bundle>) -> ControllerState {
        let awaited = match self.remove(bundle, successor) {
            Remains::Nothing => {
                self.standing(&bundle.record.package).has_objects = Some(false);
                return ControllerState::Removing(None);
            }
            Remains::Namespace(state) => return state,
            Remains::Objects(awaited) => awaited,
        };
        for name in bundle.definitions.keys() {
            self.target(name).hold.get_or_insert(Hold::Closed);
        }
        ControllerState::Removing(Some(awaited))
    }

    /// Finds out whether a CRD has objects, besides those that the release itself ships.
    fn need_of(&mut self, bundle: &'a Bundle, name: &Name) -> Need {
        let (stored, read_at) = match self.look_up(name) {
            Lookup::Absent => return Need::None,
            Lookup::Unread => return Need::Unknown,
            Lookup::Unreadable(cause) => {
                return Need::Objects(format!("CRD {name} cannot be read: {cause}"));
            }
            Lookup::Found(stored, _) if stored.is_ours() && stored.is_restored() => {
                return Need::Objects(format!(
                    "CRD {name} was restored, and its objects may follow"
                ));
            }
            Lookup::Found(stored, read_at) => (stored, read_at),
        };
        let is_closed = stored.is_closed_for_removal();
        let grace = is_closed.then(|| after(read_at, self.model.settings.crd_removal_grace));
        let target = self.target(name);
        let is_held = !target.claims.is_empty() || target.draining.is_some();
        let can_close = stored.is_ours()
            && !stored.is_terminating()
            && !is_held
            && lasting_reason(stored).is_none();
        let found =
            self.shipped(bundle, stored).and_then(|own| self.find_object(stored, None, own, grace));
        match found {
            Some(Ok(Some(namespace))) if namespace.is_empty() => {
                Need::Objects(format!("there are {name}"))
            }
            Some(Ok(Some(namespace))) => {
                Need::Objects(format!("there are {name}, such as in namespace {namespace:?}"))
            }
            Some(Err(cause)) => Need::Objects(format!("{name} cannot be listed: {cause}")),
            Some(Ok(None)) if is_closed || !can_close => Need::None,
            None if !is_closed => Need::Unknown,
            Some(Ok(None)) | None => Need::Closing,
        }
    }
}
