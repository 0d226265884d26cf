//! Decides what one install may have. All of its CRDs are checked before any is claimed.

use coppice_api::{Name, package::Release};

use super::{Lookup, Resolver, Use, claim};
use crate::{
    query::tree,
    state::{
        Model,
        packages::{
            Bundle, Install, InstallId, InstallState, Offered, Question, Reply, Shape, Stored,
            Topic, title,
        },
    },
    types::{Stream, conditions::examples},
};

/// With 63-character names, this many claims fit in a CRD's annotations.
const MAX_CLAIMS: usize = 1000;

/// Returns the Package that the install requests, if its namespace may install it.
pub(super) fn requested_package<'a>(
    model: &'a Model,
    id: &InstallId,
    install: &Install,
) -> Result<&'a Bundle, InstallState> {
    let refuse = |reason: &'static str, message: String| InstallState::Refused(reason, message);
    let spec = (install.spec.as_ref())
        .map_err(|cause| refuse("Unreadable", format!("The spec cannot be read: {cause}")))?;
    if !model.settings.manages(&id.namespace) {
        let message = "Coppice does not manage this namespace; install it in another".to_owned();
        return Err(refuse("NamespaceUnmanaged", message));
    }
    let node = model.forest.node(&id.namespace).filter(|node| node.is_active());
    let node = node
        .filter(|_| model.definition(Stream::Installs).is_some())
        .ok_or(InstallState::Unknown)?;
    let release = Release::new(&spec.package, &spec.version)
        .map_err(|error| refuse("PackageNotFound", error.to_string()))?;
    let may_install = |bundle: &&Bundle| {
        bundle.selector.selects_everything()
            || bundle.selector.matches(&tree::metadata(model, &model.forest.lineage(node)).labels)
    };
    let Some(package) = model.packages.package(&release.name()) else {
        let bundles =
            model.packages.packages().filter_map(|(_, package)| package.spec.as_ref().ok());
        let siblings = bundles.filter(|bundle| bundle.release.package() == release.package());
        let mut others: Vec<&Release> = siblings.filter(may_install).map(|b| &b.release).collect();
        others.sort();
        let advice = match examples(others.iter().rev().map(|r| r.version()), others.len(), ", ") {
            none if none.is_empty() => "ask an administrator to publish it".to_owned(),
            versions => format!("this namespace may install {versions}"),
        };
        return Err(refuse("PackageNotFound", format!("{release} is not published; {advice}")));
    };
    let bundle = (package.spec.as_ref()).map_err(|cause| {
        refuse("PackageInvalid", format!("{release} cannot be installed: {cause}"))
    })?;
    Some(bundle).filter(may_install).ok_or_else(|| {
        let message = format!(
            "The namespace selector of {release} leaves this namespace out; ask an administrator"
        );
        refuse("NotSelected", message)
    })
}

/// A CRD as the installs that were evaluated earlier will leave it.
struct Incumbent<'a> {
    shape: &'a Shape,
    release: Option<Release>,
}

impl<'a> Resolver<'a> {
    pub fn evaluate(
        &mut self,
        id: &'a InstallId,
        install: &Install,
        bundle: &'a Bundle,
    ) -> InstallState {
        let claim = claim(id, install);
        let mut obstacles = Vec::from_iter(self.own_obstacle(id, install, bundle));
        let (mut successions, mut waits) = (Vec::new(), Vec::new());
        for (name, offered) in &bundle.definitions {
            let stored = match self.usable(name) {
                Ok(stored) => stored,
                Err(obstacle) => {
                    obstacles.push(obstacle);
                    continue;
                }
            };
            let is_ours = stored.is_none_or(Stored::is_ours);
            let takes_over = self.fit(id, bundle, name, offered, stored);
            successions.extend((takes_over == Ok(true)).then_some(name));
            let why = match stored {
                None => Some("it is being created"),
                Some(_) if takes_over == Ok(true) => Some("it is being upgraded"),
                Some(stored)
                    if is_ours && (stored.is_closed || !stored.claims.contains(&claim)) =>
                {
                    Some("it is being claimed")
                }
                Some(stored) => stored.unserved.as_deref(),
            };
            waits.extend(why.map(|why| InstallState::Waiting(name.clone(), why.into())));
            obstacles.extend(takes_over.err());
        }

        // Refusals go first: they need no further answers, and do not block other installs.
        obstacles.sort_by_key(|obstacle| !matches!(obstacle, InstallState::Refused(..)));
        if let Some(obstacle) = obstacles.into_iter().next() {
            for name in bundle.definitions.keys() {
                self.target(name).is_in_doubt |= obstacle == InstallState::Unknown;
            }
            return obstacle;
        }
        let package = &bundle.record.package;
        for used in &bundle.record.definitions {
            self.rely(&used.name, Use { install: id, versions: &used.versions });
            let target = self.target(&used.name);
            target.claims.insert(claim.clone());
            target.retain |= bundle.retain;
            if successions.contains(&&used.name) {
                target.successor = Some(package.clone());
            }
        }
        self.controllers.entry(&id.namespace).or_default().push((id, bundle));
        waits.into_iter().next().unwrap_or_else(|| InstallState::InPlace(package.clone()))
    }

    /// Returns the stored CRD, `None` if it does not exist, or else the install's waiting state.
    fn usable(&mut self, name: &Name) -> Result<Option<&'a Stored>, InstallState> {
        let wait = |why: String| Err(InstallState::Waiting(name.clone(), why));
        match self.look_up(name) {
            Lookup::Unreadable(cause) => wait(format!("it cannot be read: {cause}")),
            Lookup::Found(stored, _) if stored.is_terminating() => {
                wait("it is being deleted, and will then be created again".into())
            }
            _ if self.target(name).is_in_doubt => Err(InstallState::Unknown),
            Lookup::Unread => Err(InstallState::Unknown),
            Lookup::Found(stored, _) => Ok(Some(stored)),
            Lookup::Absent => Ok(None),
        }
    }

    /// Returns an obstacle that is specific to this install, and not to its requested Package.
    pub fn own_obstacle(
        &mut self,
        id: &InstallId,
        install: &Install,
        bundle: &Bundle,
    ) -> Option<InstallState> {
        (self.rival_controller(id, bundle))
            .or_else(|| self.crowded_definition(id, install, bundle))
            .or_else(|| self.stranded_objects(id, install, bundle))
    }

    fn crowded_definition(
        &mut self,
        id: &InstallId,
        install: &Install,
        bundle: &Bundle,
    ) -> Option<InstallState> {
        let name = bundle.definitions.keys().find(|name| {
            let is_foreign = matches!(self.look_up(name), Lookup::Found(it, _) if !it.is_ours());
            let claims = &self.target(name).claims;
            !is_foreign && claims.len() >= MAX_CLAIMS && !claims.contains(&claim(id, install))
        })?;
        let message = format!(
            "CRD {name} has {MAX_CLAIMS} claims; install it in an ancestor, for its whole subtree"
        );
        Some(InstallState::Refused("TooManyClaims", message))
    }

    /// Refuses a version that drops a CRD while the namespace still has objects of it, since moving
    /// to that version uninstalls the CRD.
    fn stranded_objects(
        &mut self,
        id: &InstallId,
        install: &Install,
        bundle: &Bundle,
    ) -> Option<InstallState> {
        let held = install.record()?.definitions.iter().map(|used| &used.name);
        held.filter(|name| !bundle.definitions.contains_key(*name)).find_map(|name| {
            let found = match self.look_up(name) {
                Lookup::Absent => return None,
                Lookup::Found(stored, _) => self.find_object(stored, Some(&id.namespace), None),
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
    fn rival_controller(&self, id: &InstallId, bundle: &Bundle) -> Option<InstallState> {
        let others = self.controllers.get(&id.namespace)?.iter().filter(|(other, _)| *other != id);
        others.into_iter().find_map(|(other, theirs)| {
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

    fn incumbent(&mut self, name: &Name, stored: Option<&'a Stored>) -> Option<Incumbent<'a>> {
        let store = &self.model.packages;
        if let Some(bundle) = self.target(name).successor.as_ref().and_then(|p| store.bundle(p)) {
            let shape = &bundle.definitions.get(name)?.shape;
            let release = Some(bundle.release.clone());
            return Some(Incumbent { shape, release });
        }
        Some(Incumbent { shape: &stored?.shape, release: stored?.release() })
    }

    /// Returns `true` if the CRD must be written from the Package, or `false` if it is usable.
    fn fit(
        &mut self,
        id: &InstallId,
        bundle: &Bundle,
        name: &Name,
        offered: &Offered,
        stored: Option<&'a Stored>,
    ) -> Result<bool, InstallState> {
        let Some(incumbent) = self.incumbent(name, stored) else {
            return self.dry_run(bundle, name, offered).map(|()| true);
        };
        let is_ours = stored.is_none_or(Stored::is_ours);
        let is_newer = is_ours && incumbent.release.as_ref() < Some(&bundle.release);
        let origin = match &incumbent.release {
            Some(release) if is_ours => format!("as {release} has it"),
            _ => "which Coppice did not make".to_owned(),
        };
        let release = &bundle.release;
        if is_newer {
            let upgrade = self.check_upgrade(id, bundle, name, &offered.shape, stored);
            let upgrade = upgrade.and_then(|()| self.compare(incumbent.shape, &offered.shape));
            upgrade.map_err(|fault| {
                let message = format!("{release} cannot upgrade CRD {name}, {origin}: {fault}");
                InstallState::Refused("Conflict", message)
            })?;
            return self.dry_run(bundle, name, offered).map(|()| true);
        }
        let cover = match offered.shape.served().find(|version| !incumbent.shape.serves(version)) {
            Some(version) => Err(format!("{version} is not served")),
            None => self.compare(&offered.shape, incumbent.shape),
        };
        cover.map(|()| false).map_err(|fault| {
            let message = format!("{release} cannot use CRD {name}, {origin}: {fault}");
            InstallState::Refused("Conflict", message)
        })
    }

    fn check_upgrade(
        &self,
        id: &InstallId,
        bundle: &Bundle,
        name: &Name,
        shape: &Shape,
        stored: Option<&Stored>,
    ) -> Result<(), String> {
        // Installs that request this same Package upgrade together, so they do not block it.
        let stays = |other: &&Use<'_>| {
            other.install != id
                && self.bound_for.get(other.install) != Some(&&bundle.record.package)
        };
        for other in self.uses.get(name).into_iter().flatten().filter(stays) {
            if let Some(version) = other.versions.iter().find(|version| !shape.serves(version)) {
                let InstallId { namespace, name } = other.install;
                return Err(format!(
                    "it stops serving {version}, which the install {namespace}/{name} uses; that one must move to this version too"
                ));
            }
        }
        let mut stored_versions = stored.into_iter().flat_map(|stored| &stored.stored_versions);
        stored_versions.find(|version| shape.version(version).is_none()).map_or(Ok(()), |version| {
            Err(format!("it drops {version}, which is in status.storedVersions; migrate the objects, and take it out there"))
        })
    }

    fn dry_run(
        &mut self,
        bundle: &Bundle,
        name: &Name,
        offered: &Offered,
    ) -> Result<(), InstallState> {
        let topic =
            Topic::DryRun { package: bundle.record.package.clone(), digest: offered.shape.digest };
        match self
            .ask(Question { definition: name.clone(), topic }, None)
            .map(|answer| &answer.reply)
        {
            Some(Reply::Clear) => Ok(()),
            Some(Reply::Failed(cause)) => Err(InstallState::Refused(
                "DefinitionRefused",
                format!("The server does not take CRD {name}: {cause}"),
            )),
            _ => Err(InstallState::Unknown),
        }
    }

    /// Evaluates an install that is being deleted. Its controller stays until the namespace's
    /// custom resources are gone, since they may have finalizers that only it removes.
    pub fn evaluate_deletion(&mut self, id: &InstallId, install: &Install) -> InstallState {
        let model = self.model;
        let is_kept_up = model.definition(Stream::Installs).is_some()
            && model.forest.node(&id.namespace).is_some_and(|node| node.is_active());
        let Some(record) = install.record().filter(|_| is_kept_up) else {
            return InstallState::Released;
        };
        let is_heir =
            |(_, other): (_, &Install)| !other.terminating() && other.record() == Some(record);
        let has_controller =
            !record.objects.is_empty() && !model.packages.installs_in(&id.namespace).any(is_heir);

        let mut verdict = InstallState::Released;
        for name in record.definitions.iter().map(|used| &used.name) {
            let stored = match self.look_up(name) {
                Lookup::Absent => continue,
                Lookup::Found(stored, _) => stored,
                Lookup::Unread => return InstallState::Unknown,
                Lookup::Unreadable(cause) => {
                    return InstallState::Draining(format!("CRD {name} cannot be read: {cause}"));
                }
            };
            if stored.is_ours()
                && !stored.is_terminating()
                && stored.claims.contains(&claim(id, install))
            {
                return InstallState::Waiting(name.clone(), "its claim is being removed".into());
            }
            let found = if has_controller {
                self.find_object(stored, Some(&id.namespace), None)
            } else {
                Some(Ok(None))
            };
            verdict = match (found, verdict) {
                (_, draining @ InstallState::Draining(_)) => draining,
                (Some(Ok(None)), so_far) => so_far,
                (None, _) => InstallState::Unknown,
                (Some(Ok(Some(_))), _) => InstallState::Draining(format!(
                    "The controller stays until this namespace has no {name}; delete them"
                )),
                (Some(Err(cause)), _) => {
                    InstallState::Draining(format!("{name} cannot be listed: {cause}"))
                }
            };
        }
        verdict
    }
}
