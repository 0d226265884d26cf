//! Decides what one install may have. All of its CRDs are checked before any is claimed.

use coppice_api::{Name, keys};

use super::{Entry, Lookup, Resolver, Use};
use crate::{
    state::packages::{Bundle, Fence, InstallState, title},
    types::Stream,
};

/// With 63-character names, this many claims fit in a CRD's annotations.
const MAX_CLAIMS: usize = 1000;

impl<'a> Resolver<'a> {
    /// Notes which Package an install of a team's own controller is about to move to.
    pub fn find_destination(&mut self, entry: &Entry<'a>) {
        if !entry.install.terminating() && matches!(entry.asked, Ok((_, it)) if it.home().is_none())
        {
            match self.destination(entry) {
                Ok(bundle) => _ = self.bound_for.insert(entry.id, Some(bundle)),
                Err(InstallState::Unknown) => _ = self.bound_for.insert(entry.id, None),
                Err(_) => {}
            }
        }
    }

    /// Returns the requested Package, unless something that is specific to this install is in the way.
    fn destination(&mut self, entry: &Entry<'a>) -> Result<&'a Bundle, InstallState> {
        let (name, _) = entry.asked.clone()?;
        let bundle = self.load(name)?;
        let obstacle = (self.rival_controller(entry, bundle))
            .or_else(|| self.shared_controller(bundle))
            .or_else(|| self.crowded_definition(entry, bundle))
            .or_else(|| self.stranded_objects(entry, bundle));
        obstacle.map_or(Ok(bundle), Err)
    }

    /// Evaluates an install that `serve` has not.
    pub fn evaluate(&mut self, entry: &Entry<'a>) -> InstallState {
        if entry.install.terminating() {
            return self.evaluate_deletion(entry);
        }
        let bundle = match self.destination(entry) {
            Ok(bundle) => bundle,
            Err(state) => {
                if let (InstallState::Unknown, Ok((name, _))) = (&state, &entry.asked) {
                    self.doubt(name);
                }
                return state;
            }
        };
        if let Err(setback) = self.prepare(bundle) {
            return setback.seen_from(self.model, Some(&entry.id.namespace));
        }
        self.controllers.entry(&entry.id.namespace).or_default().push((entry.id, Some(bundle)));
        self.claim(entry, bundle)
    }

    /// Claims the CRDs of a Package that has been prepared, and returns what is still to wait for.
    pub fn claim(&mut self, entry: &Entry<'a>, bundle: &'a Bundle) -> InstallState {
        let (claim, package) = (entry.claim(), &bundle.record.package);
        let is_new = entry.install.record() != Some(&bundle.record);
        let (mut verdict, mut fenced) = (InstallState::InPlace(package.clone()), None);
        for used in &bundle.record.definitions {
            self.rely(&used.name, Use { install: entry.id, versions: &used.versions });
        }
        for name in bundle.definitions.keys().rev() {
            let (lookup, target) = (self.look_up(name), self.target(name));
            target.claims.insert(claim.clone());
            target.retain |= bundle.retain;
            if is_new
                && target.successor.is_some()
                && matches!(lookup, Lookup::Found(it, _) if matches!(it.fence, Some(Fence::Upgrade(_))))
            {
                fenced = Some(name);
            }
            let why = match lookup {
                Lookup::Found(..) if is_new && target.successor.is_some() => {
                    Some("it is being upgraded")
                }
                Lookup::Found(it, _)
                    if it.is_ours()
                        && (it.is_closed_for_removal() || !it.claims.contains(&claim)) =>
                {
                    Some("it is being claimed")
                }
                Lookup::Found(stored, _) => stored.unserved.as_deref(),
                Lookup::Absent => Some("it is being created"),
                Lookup::Unread | Lookup::Unreadable(_) => Some("it is being read"),
            };
            verdict = why.map_or(verdict, |why| InstallState::Waiting(name.clone(), why.into()));
        }
        fenced.map_or(verdict, |name| self.behind_a_fence(name))
    }

    pub fn crowded_definition(
        &mut self,
        entry: &Entry<'_>,
        bundle: &Bundle,
    ) -> Option<InstallState> {
        let name = bundle.definitions.keys().find(|name| {
            let is_foreign = matches!(self.look_up(name), Lookup::Found(it, _) if !it.is_ours());
            let claims = &self.target(name).claims;
            !is_foreign && claims.len() >= MAX_CLAIMS && !claims.contains(&entry.claim())
        })?;
        let message = format!(
            "CRD {name} has {MAX_CLAIMS} claims; install it in an ancestor, for its whole subtree"
        );
        Some(InstallState::Refused("TooManyClaims", message))
    }

    /// Refuses a version that drops a CRD while the namespace still has objects of it, since moving
    /// to that version uninstalls the CRD.
    pub fn stranded_objects(&mut self, entry: &Entry<'_>, bundle: &Bundle) -> Option<InstallState> {
        let held = entry.install.record()?.definitions.iter().map(|used| &used.name);
        held.filter(|name| !bundle.definitions.contains_key(*name)).find_map(|name| {
            let found = match self.look_up(name) {
                Lookup::Absent => return None,
                Lookup::Found(it, _) => {
                    self.find_object(it, Some(&entry.id.namespace), Vec::new(), None)
                }
                Lookup::Unread => None,
                Lookup::Unreadable(cause) => Some(Err(cause)),
            };
            let why = match found {
                None => return Some(InstallState::Unknown),
                Some(Ok(None)) => return None,
                Some(Ok(Some(_))) => "delete this namespace's objects of that kind first".into(),
                Some(Err(cause)) => format!("its objects cannot be listed: {cause}"),
            };
            let message = format!("{} has no CRD {name}; {why}", bundle.release);
            Some(InstallState::Refused("ObjectsRemain", message))
        })
    }

    /// Two installs in a namespace may share a controller's objects, if those are identical.
    fn rival_controller(&self, entry: &Entry<'_>, bundle: &Bundle) -> Option<InstallState> {
        let mut others =
            self.controllers.get(&entry.id.namespace)?.iter().filter(|(it, _)| *it != entry.id);
        others.find_map(|(other, theirs)| {
            let Some(theirs) = theirs else { return Some(InstallState::Unknown) };
            let differs =
                |(key, ours): &(_, _)| theirs.objects.get(*key).is_some_and(|it| it != *ours);
            let ((kind, name), _) = bundle.objects.iter().find(differs)?;
            let (object, other) = (title(*kind, name), &other.name);
            let message = format!(
                "{object} belongs to the install {other:?} here; change or delete that one"
            );
            Some(InstallState::Refused("Conflict", message))
        })
    }

    /// Refuses a team's own controller beside a shared one, since both would act on its objects.
    fn shared_controller(&self, bundle: &Bundle) -> Option<InstallState> {
        let (.., serving) = self.model.packages.shared().find(|(_, it, outline)| {
            it.has_finalizer(keys::INSTALL_FINALIZER)
                && outline.release.package() == bundle.release.package()
        })?;
        let message = format!(
            "{} has a controller for each team, and the shared controller of {} would act on the same objects; ask for that version",
            bundle.release, serving.release
        );
        (!bundle.objects.is_empty()).then_some(InstallState::Refused("Conflict", message))
    }

    /// Evaluates an install that is being deleted. Its controller and its access stay until the
    /// namespace's custom resources are gone, since they may have finalizers to be removed.
    fn evaluate_deletion(&mut self, entry: &Entry<'_>) -> InstallState {
        let (model, Entry { id, install, .. }) = (self.model, entry);
        let is_kept_up = model.definition(Stream::Installs).is_some()
            && model.forest.node(&id.namespace).is_some_and(|node| node.is_active());
        let Some(record) = install.record().filter(|_| is_kept_up) else {
            return InstallState::Released;
        };
        let mut neighbours = model.packages.installs_in(&id.namespace);
        let has_heir =
            neighbours.any(|(_, other)| !other.terminating() && other.record() == Some(record));
        let what_stays = match install.claimed() {
            _ if has_heir => None,
            Some(_) => Some("claim"),
            None => (!record.objects.is_empty()).then_some("controller"),
        };

        let mut verdict = InstallState::Released;
        for name in record.definitions.iter().map(|used| &used.name) {
            verdict = match (self.drain(entry, name, what_stays), verdict) {
                (_, draining @ InstallState::Draining(_)) => draining,
                (InstallState::Released, so_far) => so_far,
                (holdup, _) => holdup,
            };
        }
        verdict
    }

    fn drain(&mut self, entry: &Entry<'_>, name: &Name, what_stays: Option<&str>) -> InstallState {
        let stored = match self.look_up(name) {
            Lookup::Absent => return InstallState::Released,
            Lookup::Found(stored, _) => stored,
            Lookup::Unread => return InstallState::Unknown,
            Lookup::Unreadable(cause) => {
                return InstallState::Draining(format!("CRD {name} cannot be read: {cause}"));
            }
        };
        if stored.is_ours() && !stored.is_terminating() && stored.claims.contains(&entry.claim()) {
            return InstallState::Waiting(name.clone(), "its claim is being removed".into());
        }
        let Some(what) = what_stays else { return InstallState::Released };
        match self.find_object(stored, Some(&entry.id.namespace), Vec::new(), None) {
            None => InstallState::Unknown,
            Some(Ok(None)) => InstallState::Released,
            Some(Ok(Some(_))) => InstallState::Draining(format!(
                "The {what} stays until this namespace has no {name}; delete them"
            )),
            Some(Err(cause)) => InstallState::Draining(format!("{name} cannot be listed: {cause}")),
        }
    }
}
