//! Decides whether the cluster can have a Package's CRDs. None is written until all can be.
//!
//! ```text
//! compatible ─▶ written
//! otherwise  ─▶ every holder agrees ─▶ no object is harmed ─▶ closed ─▶ grace ─▶ none is ─▶ written
//! ```

use std::rc::Rc;

use coppice_api::{Name, package::Release};
use jiff::Timestamp;

use super::{
    Lookup, Resolver, Setback,
    conflict::{Cause, Conflict, Obstacle},
    objects::Scan,
};
use crate::state::packages::{
    Approval, Blockage, Bundle, Fence, InstallId, InstallState, Offered, Reply, Shape, Stored,
    Topic, Upgrade,
};

/// What one CRD needs so that a Package can use it.
enum Step<'a> {
    Nothing,
    /// It can be written. If it has this fence, it must keep it until the others can be too.
    Write(Option<Fence>),
    /// It needs this fence, behind which its objects are checked again.
    Close(Fence),
    Blocked(Obstacle<'a>),
    Stop(InstallState),
}

/// One CRD of a Package.
#[derive(Clone, Copy)]
struct Offer<'a> {
    bundle: &'a Bundle,
    name: &'a Name,
    shape: &'a Shape,
}

impl Offer<'_> {
    fn wait<'a>(self, why: impl Into<String>) -> Step<'a> {
        Step::Stop(InstallState::Waiting(self.name.clone(), why.into()))
    }
}

impl<'a> Resolver<'a> {
    /// Keeps the Package's CRDs as they are, until more is known.
    pub fn doubt(&mut self, package: &Name) {
        for used in self.model.packages.outline(package).into_iter().flat_map(|it| &it.definitions)
        {
            self.target(&used.name).is_in_doubt = true;
        }
        self.standing(package).blockage = Blockage::Unknown;
    }

    /// Sets the targets of a Package's CRDs, if they can all be had.
    pub fn prepare(&mut self, bundle: &'a Bundle) -> Result<(), Setback<'a>> {
        let package = &bundle.record.package;
        if let Some(known) = self.prepared.get(package) {
            return known.clone();
        }
        let result = self.judge(bundle);
        result.as_ref().err().into_iter().for_each(|setback| self.report(package, setback));
        self.prepared.insert(package, result.clone());
        result
    }

    /// Notes for the Package's status why it cannot be had.
    pub fn report(&mut self, package: &Name, setback: &Setback<'_>) {
        match setback.seen_from(self.model, None) {
            InstallState::Unknown => self.doubt(package),
            InstallState::Refused(reason, message) => {
                self.standing(package).blockage = Blockage::Blocked(reason, message)
            }
            _ => {}
        }
    }

    fn judge(&mut self, bundle: &'a Bundle) -> Result<(), Setback<'a>> {
        let (mut obstacles, mut stops) = (Vec::new(), Vec::new());
        let (mut writes, mut closing) = (Vec::new(), None);
        for (name, Offered { shape, .. }) in &bundle.definitions {
            match self.step(Offer { bundle, name, shape }) {
                Step::Nothing => {}
                Step::Write(fence) => writes.push((name, fence)),
                Step::Close(fence) => {
                    closing.get_or_insert(name);
                    writes.push((name, Some(fence)));
                }
                Step::Blocked(obstacle) => obstacles.push(obstacle),
                Step::Stop(state) => stops.push(state),
            }
        }
        // A condition names all the obstacles at once, so it waits until all are known.
        if stops.contains(&InstallState::Unknown) {
            return Err(InstallState::Unknown.into());
        }
        if !obstacles.is_empty() {
            return Err(Setback::Conflict(Rc::new(Conflict { bundle, obstacles })));
        }
        if let Some(stop) =
            stops.into_iter().min_by_key(|it| !matches!(it, InstallState::Refused(..)))
        {
            return Err(stop.into());
        }
        let Some(closing) = closing else {
            writes.iter().for_each(|(name, _)| {
                self.target(name).successor = Some(bundle.record.package.clone())
            });
            return Ok(());
        };
        writes.into_iter().for_each(|(name, fence)| self.target(name).fence = fence);
        Err(self.behind_a_fence(closing).into())
    }

    /// The state of an install from when a CRD is closed for it until the CRD is written.
    pub fn behind_a_fence(&self, definition: &Name) -> InstallState {
        let why = format!(
            "no stored object is harmed, and the CRD is closed for {:?} (an administrator's --crd-removal-grace) to make sure that no new one is",
            self.model.settings.crd_removal_grace
        );
        InstallState::Waiting(definition.clone(), why)
    }

    fn step(&mut self, offer: Offer<'a>) -> Step<'a> {
        let lookup = self.look_up(offer.name);
        let (store, target) = (&self.model.packages, self.target(offer.name));
        let found = match lookup {
            Lookup::Unreadable(cause) => return offer.wait(format!("it cannot be read: {cause}")),
            Lookup::Found(stored, _) if stored.is_terminating() => {
                return offer.wait("it is being deleted, and will then be created again");
            }
            _ if target.is_in_doubt => return Step::Stop(InstallState::Unknown),
            Lookup::Unread => return Step::Stop(InstallState::Unknown),
            Lookup::Found(stored, read_at) => Some((stored, read_at)),
            Lookup::Absent => None,
        };
        // An install that was evaluated earlier may be about to change the CRD.
        let coming = target.successor.as_ref().and_then(|package| store.bundle(package));
        let is_changing = coming.is_some() || target.fence.is_some();
        let incumbent = match (coming, found) {
            (Some(it), _) => {
                it.definitions.get(offer.name).map(|crd| (&crd.shape, Some(it.release.clone())))
            }
            (None, found) => found.map(|(stored, _)| (&stored.shape, stored.release())),
        };
        let Some((shape, release)) = incumbent else { return self.try_out(offer) };
        let is_ours = found.is_none_or(|(stored, _)| stored.is_ours());
        let cover = self.compare(offer.shape, shape);
        let is_newer = is_ours && release.as_ref() < Some(&offer.bundle.release);
        match found {
            _ if !is_newer && cover.is_compatible() && cover.unserved().next().is_none() => {
                Step::Nothing
            }
            Some((stored, _)) if !is_ours => blocked(offer, stored, &cover, vec![Cause::Foreign]),
            Some((stored, read_at)) if !is_changing => {
                self.replace(offer, stored, read_at, release, &cover)
            }
            _ => offer.wait("another install is changing it"),
        }
    }

    /// Judges an upgrade of a CRD, or a return to an earlier version that it does not cover.
    fn replace(
        &mut self,
        offer: Offer<'a>,
        stored: &'a Stored,
        read_at: Timestamp,
        release: Option<Release>,
        cover: &Upgrade,
    ) -> Step<'a> {
        let approval = self.approval(offer);
        let accepts_harm = approval.is_some_and(|it| it.accepts_harm_to(stored));
        let is_newer = release.as_ref() < Some(&offer.bundle.release);
        // An old approval must not let a newcomer take the CRD back from a later version.
        let is_approved = approval.is_some_and(|it| is_newer || it.goes_back_from(stored));
        if release.as_ref() == Some(&offer.bundle.release) && !is_approved {
            return blocked(offer, stored, cover, vec![Cause::Edited]);
        }
        let upgrade = self.compare(&stored.shape, offer.shape);
        if let Some(why) = upgrade.impossibility() {
            return blocked(offer, stored, &upgrade, vec![Cause::Impossible(why)]);
        }
        let is_harmless = is_newer && upgrade.is_compatible();
        let holders =
            if is_approved { Some(Vec::new()) } else { self.dissenters(offer, is_harmless) };
        let Some(holders) = holders else { return Step::Stop(InstallState::Unknown) };
        let mut causes = Vec::from_iter((!holders.is_empty()).then_some(Cause::Holders(holders)));

        let (fence, dry_run) = (Fence::around(upgrade.fields()), self.try_out(offer));
        let scan = match &dry_run {
            Step::Write(_) if accepts_harm => self.keep_defaults(stored, offer.shape, &upgrade),
            Step::Write(_) => {
                let closed_at =
                    (causes.is_empty() && stored.fence.as_ref() == Some(&fence)).then_some(read_at);
                self.scan(stored, offer.shape, &upgrade, closed_at, causes.is_empty())
            }
            _ => return dry_run,
        };
        match scan {
            Scan::Unknown => Step::Stop(InstallState::Unknown),
            Scan::Harmed(objects) => {
                causes.push(Cause::Objects(objects));
                blocked(offer, stored, &upgrade, causes)
            }
            _ if !causes.is_empty() => blocked(offer, stored, &upgrade, causes),
            Scan::Waiting(why) => offer.wait(why),
            _ if awaits_migration(stored, offer.shape) => {
                offer.wait("its objects are being moved to the storage version; the Package's status says if that fails")
            }
            Scan::Harmless => Step::Close(fence),
            Scan::Confirmed => Step::Write(Some(fence)),
            Scan::Needless => Step::Write(None),
        }
    }

    /// Returns the Package's approval, unless another Package with this CRD has a later one. If both
    /// counted, each would undo the other without end.
    fn approval(&self, offer: Offer<'a>) -> Option<&'a Approval> {
        let store = &self.model.packages;
        let outlines = store.packages().filter_map(|(_, it)| it.spec.as_ref().ok());
        let approved = outlines
            .filter(|it| it.defines(offer.name))
            .filter_map(|it| Some((it.approval.as_ref()?, &it.release)));
        let (approval, release) =
            approved.max_by_key(|(approval, release)| (approval.at, *release))?;
        (*release == offer.bundle.release).then_some(approval)
    }

    /// Returns the installs that hold the CRD, would be affected, and do not ask for this schema.
    fn dissenters(&self, offer: Offer<'_>, is_harmless: bool) -> Option<Vec<&'a InstallId>> {
        let mut dissenters = Vec::new();
        for holder in self.uses.get(offer.name).into_iter().flatten() {
            if is_harmless && holder.versions.iter().all(|version| offer.shape.serves(version)) {
                continue;
            }
            let agrees = match self.bound_for.get(holder.install) {
                Some(bundle) => {
                    (*bundle)?.definitions.get(offer.name).is_none_or(|it| it.shape == *offer.shape)
                }
                None => false,
            };
            dissenters.extend((!agrees).then_some(holder.install));
        }
        dissenters.sort();
        dissenters.dedup();
        Some(dissenters)
    }

    /// Checks that the API server would accept the CRD, and serve it under its names.
    fn try_out(&mut self, offer: Offer<'a>) -> Step<'a> {
        let topic = Topic::DryRun {
            package: offer.bundle.record.package.clone(),
            digest: offer.shape.digest,
        };
        let (reply, clash) =
            (self.ask(offer.name, topic, None).map(|it| &it.reply), self.name_clash(offer));
        match (reply, clash) {
            (Some(Reply::Failed(cause)), _) => Step::Stop(InstallState::Refused(
                "DefinitionRefused",
                format!("The server does not take CRD {}: {cause}", offer.name),
            )),
            (Some(_), Some(None)) => Step::Write(None),
            (Some(_), Some(Some(cause))) => Step::Blocked(Obstacle {
                definition: offer.name,
                origin: None,
                changes: Vec::new(),
                causes: vec![cause],
            }),
            _ => Step::Stop(InstallState::Unknown),
        }
    }

    /// Finds a name that another CRD of the group has. The outer `None` means that some are unread.
    fn name_clash(&mut self, offer: Offer<'a>) -> Option<Option<Cause<'a>>> {
        let (model, ours) = (self.model, offer.shape.names());
        let is_rival = |other: &Name| {
            other.split_once('.').is_some_and(|(_, group)| group == offer.shape.text("/group"))
                && !offer.bundle.definitions.contains_key(other)
        };
        let planned =
            self.resolution.targets.iter().filter(|(other, _)| is_rival(other)).filter_map(
                |(other, it)| {
                    let offered =
                        model.packages.bundle(it.successor.as_ref()?)?.definitions.get(other)?;
                    Some((other.clone(), offered.shape.names()))
                },
            );
        let (mut rivals, mut are_read) = (Vec::from_iter(planned), true);
        for (other, definition) in model.definitions.iter().filter(|(other, _)| is_rival(other)) {
            match self.ask(other, Topic::Names(definition.revision), None).map(|it| &it.reply) {
                Some(Reply::Names(names)) => rivals.push((other.clone(), names.clone())),
                // The API server still refuses to serve the CRD if the names do clash.
                Some(_) => {}
                None => are_read = false,
            }
        }
        let mut clashes = rivals.into_iter().filter_map(|(other, names)| {
            Some(Cause::NameTaken {
                name: names.into_iter().find(|it| ours.contains(it))?,
                by: other,
            })
        });
        are_read.then(|| clashes.next())
    }
}

/// Whether objects may still be stored in a version that only today's CRD can read.
fn awaits_migration(stored: &Stored, new: &Shape) -> bool {
    let is_lost =
        |version: &String| !new.has_version(version) || stored.shape.converts() && !new.converts();
    stored
        .stored_versions
        .iter()
        .filter(|it| Some(it.as_str()) != stored.shape.storage())
        .any(is_lost)
}

fn blocked<'a>(
    offer: Offer<'a>,
    stored: &Stored,
    upgrade: &Upgrade,
    causes: Vec<Cause<'a>>,
) -> Step<'a> {
    let unserved = upgrade.unserved().map(|version| format!("{version} is not served"));
    let changes = unserved.chain(upgrade.changes().map(str::to_owned)).collect();
    let origin = stored.release().filter(|_| stored.is_ours());
    Step::Blocked(Obstacle { definition: offer.name, origin, changes, causes })
}
