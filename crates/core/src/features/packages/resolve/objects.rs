//! Checks a CRD's stored objects before an upgrade, and rewrites them where that is needed.

use coppice_api::Name;
use jiff::Timestamp;

use super::{Lookup, Resolver};
use crate::{
    state::{
        packages::{CrdState, Migration, Reply, Shape, Stored, Topic, Upgrade},
        temporary::{Purpose, TemporaryWatch, WatchId},
    },
    types::{KindId, ObjectId, after},
};

/// How many of a CRD's objects are rewritten at a time.
const BATCH: usize = 32;

type Checks<'a> = Vec<(KindId, &'a TemporaryWatch)>;

/// What the check of a CRD's objects has found.
pub(super) enum Scan<'a> {
    /// No change can affect an object.
    Needless,
    Unknown,
    Waiting(String),
    Harmed(Vec<(&'a ObjectId, &'a [String])>),
    /// No object is harmed, as far as is known. One may still be on its way.
    Harmless,
    /// None is, by a list from after the CRD was closed.
    Confirmed,
}

impl<'a> Resolver<'a> {
    /// Whether every write that began before the CRD was read has ended.
    fn has_waited(&mut self, stored: &Stored, read_at: Timestamp) -> bool {
        let end = after(read_at, self.model.settings.crd_removal_grace);
        let answer =
            self.ask(&stored.metadata.name, Topic::Grace(stored.preconditions.revision), Some(end));
        answer.is_some_and(|it| matches!(it.reply, Reply::Clear))
    }

    /// Checks the objects against a new spec. `closed_at` is when the CRD was seen to be closed.
    pub fn scan(
        &mut self,
        stored: &Stored,
        new: &Shape,
        upgrade: &Upgrade,
        closed_at: Option<Timestamp>,
        may_rewrite: bool,
    ) -> Scan<'a> {
        if upgrade.checked().is_empty() || stored.unserved.is_some() {
            return Scan::Needless;
        }
        if closed_at.is_some_and(|at| !self.has_waited(stored, at)) {
            return Scan::Harmless;
        }
        let watches = match self.checks(stored, new, upgrade, closed_at.is_some()) {
            Ok(watches) => watches,
            Err(Scan::Unknown) if closed_at.is_some() => return Scan::Harmless,
            Err(scan) => return scan,
        };
        let harmed = watches.iter().flat_map(|(_, watch)| &watch.harmed);
        let mut harmed = Vec::from_iter(harmed.map(|(id, object)| (id, object.harms.as_slice())));
        harmed.sort();
        harmed.dedup_by_key(|(id, _)| *id);
        if !harmed.is_empty() {
            return Scan::Harmed(harmed);
        }
        if closed_at.is_some() {
            return Scan::Confirmed;
        }
        let waiting = may_rewrite.then(|| self.store_defaults(stored, watches));
        waiting.flatten().unwrap_or(Scan::Harmless)
    }

    /// Prepares an upgrade whose harm has been accepted. The other objects still keep their defaults.
    pub fn keep_defaults(&mut self, stored: &Stored, new: &Shape, upgrade: &Upgrade) -> Scan<'a> {
        match stored.unserved.is_none().then(|| self.checks(stored, new, upgrade, false)) {
            Some(Ok(watches)) => self.store_defaults(stored, watches).unwrap_or(Scan::Needless),
            Some(Err(scan)) => scan,
            None => Scan::Needless,
        }
    }

    /// Returns the watches that check the objects, once all have been listed.
    fn checks(
        &mut self,
        stored: &Stored,
        new: &Shape,
        upgrade: &Upgrade,
        is_closed: bool,
    ) -> Result<Checks<'a>, Scan<'a>> {
        let closed_at = is_closed.then_some(stored.preconditions.revision);
        let purpose = Purpose::Check { old: stored.shape.clone(), new: new.clone(), closed_at };
        let ids = upgrade
            .checked()
            .into_iter()
            .map(|it| WatchId { resource: it.into(), purpose: purpose.clone() });
        let started: Vec<_> = ids.map(|id| self.watch(id)).collect();
        let listed: Option<Result<Checks<'a>, &str>> = started.into_iter().collect();
        listed
            .ok_or(Scan::Unknown)?
            .map_err(|cause| Scan::Waiting(format!("its objects cannot be listed: {cause}")))
    }

    /// A default is stored with every write, so an object keeps the old one once it is rewritten.
    fn store_defaults(&mut self, stored: &Stored, watches: Checks<'a>) -> Option<Scan<'a>> {
        let (kind, watch) = watches.into_iter().find(|(_, watch)| !watch.to_rewrite.is_empty())?;
        let why = match self.rewrite(&stored.metadata.name, kind, watch) {
            None => "its objects are being rewritten, to keep the defaults that they have",
            // The cause may quote another team's object.
            Some(_) => {
                "admission refuses to let an object be rewritten, as Coppice's log shows; an administrator must mend or delete it"
            }
        };
        Some(Scan::Waiting(why.into()))
    }

    /// Rewrites the next few objects, and returns a failure that has lasted.
    fn rewrite(
        &mut self,
        definition: &Name,
        kind: KindId,
        watch: &TemporaryWatch,
    ) -> Option<String> {
        let mut failure = None;
        for (object, seen) in watch.to_rewrite.iter().take(BATCH) {
            let topic =
                Topic::Rewrite { watch: kind, object: object.clone(), revision: seen.revision };
            if let Some(answer) = self.ask(definition, topic, None)
                && let (Reply::Failed(cause), Some((3.., _))) = (&answer.reply, answer.retry)
            {
                failure.get_or_insert_with(|| format!("{object}: {cause}"));
            }
        }
        failure
    }

    /// Moves a CRD's objects to its storage version, so that an upgrade can drop the others.
    pub fn migration(&mut self, name: &Name) -> Migration {
        let Lookup::Found(stored, read_at) = self.look_up(name) else { return Migration::Needless };
        let Some(resource) =
            stored.shape.resource().filter(|_| stored.is_ours() && stored.needs_migration())
        else {
            return Migration::Needless;
        };
        let state = &self.target(name).crd_state;
        if !matches!(state, CrdState::Claimed | CrdState::Kept(_) | CrdState::Unknown) {
            return Migration::Needless;
        }
        // A write that began under the last spec may still be stored in the old version.
        if !self.has_waited(stored, read_at) {
            return Migration::Running(None);
        }
        match self.watch(WatchId {
            resource: resource.into(),
            purpose: Purpose::Migration(stored.identity()),
        }) {
            None => Migration::Running(None),
            Some(Err(cause)) => Migration::Running(Some(cause.into())),
            Some(Ok((_, watch))) if watch.to_rewrite.is_empty() => Migration::Done,
            Some(Ok((kind, watch))) => Migration::Running(self.rewrite(name, kind, watch)),
        }
    }
}
