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
        let resources = upgrade.checked();
        if resources.is_empty() || stored.unserved.is_some() {
            return Scan::Needless;
        }
        if closed_at.is_some_and(|at| !self.has_waited(stored, at)) {
            return Scan::Harmless;
        }
        let closed_at = closed_at.map(|_| stored.preconditions.revision);
        let purpose = Purpose::Check { old: stored.shape.clone(), new: new.clone(), closed_at };
        let ids = resources
            .into_iter()
            .map(|it| WatchId { resource: it.into(), purpose: purpose.clone() });
        let started: Vec<_> = ids.map(|id| self.watch(id)).collect();
        let watches: Vec<(KindId, &TemporaryWatch)> = match started.into_iter().collect() {
            Some(Ok(watches)) => watches,
            Some(Err(cause)) => {
                return Scan::Waiting(format!("its objects cannot be listed: {cause}"));
            }
            None if closed_at.is_some() => return Scan::Harmless,
            None => return Scan::Unknown,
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
        // A default is stored with every write, so an object keeps the old one once it is rewritten.
        match watches.into_iter().find(|(_, watch)| may_rewrite && !watch.to_rewrite.is_empty()) {
            None => Scan::Harmless,
            Some((kind, watch)) => {
                Scan::Waiting(match self.rewrite(&stored.metadata.name, kind, watch) {
                    None => "its objects are being rewritten, to keep the defaults that they have"
                        .into(),
                    // The cause may quote another team's object.
                    Some(_) => {
                        "admission refuses to let an object be rewritten, as Coppice's log shows; \
                            an administrator must mend or delete it"
                            .into()
                    }
                })
            }
        }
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
