//! What the engine does about watches that are late, broken, or ahead of a restored etcd.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{COUNT_INTERVAL, Engine, Next, RequestPurpose, protocol::Action};
use crate::{
    features::config,
    state::{Health, StreamState, WatchedKind},
    types::{ResourceVersion, Stream, after},
};

/// How long the first writes wait for lists that they may not need. Planning before those have
/// arrived is safe, but most of it would be done again.
const FIRST_LISTS_TIMEOUT: Duration = Duration::from_secs(10);

impl Engine {
    /// Until when to wait for the first lists of Coppice's own kinds, while one is still running.
    pub(super) fn first_lists_deadline(&self) -> Option<Timestamp> {
        let deadline = after(self.started_at?, FIRST_LISTS_TIMEOUT);
        let is_listing = |(stream, state): (&Stream, &StreamState)| {
            WatchedKind::of(*stream).is_some() && state.health == Health::Syncing
        };
        (self.now < deadline && self.model.streams.iter().any(is_listing)).then_some(deadline)
    }

    /// The next time at which waiting for a watch ends, for the engine or for admission.
    pub(super) fn next_watch_deadline(&self) -> Option<Timestamp> {
        let broken = self.model.streams.values().filter_map(StreamState::broken_from);
        broken.filter(|&at| self.now < at).chain(self.first_lists_deadline()).min()
    }

    /// Without the tree nothing is planned, so the one write is the condition that says why.
    pub(super) fn report_broken_tree(&mut self, now: Timestamp) -> Next {
        let deadline = self.next_watch_deadline();
        let Some(write) = config::plan_out_of_sync(self.view(now)).filter(|_| self.is_writer())
        else {
            return Next::Idle(deadline);
        };
        let again_at = self.counted_at.map(|at| after(at, COUNT_INTERVAL));
        if let Some(again_at) = again_at.filter(|&at| now < at) {
            return Next::Idle(Some(deadline.map_or(again_at, |at| at.min(again_at))));
        }
        self.counted_at = Some(now);
        Next::Act(self.send(RequestPurpose::Announcement, write.request))
    }

    /// Whether a list shows that etcd has gone back to a snapshot. An aggregated API has revisions
    /// of its own, so a propagated kind says nothing about the others.
    pub(super) fn shows_rollback(&self, stream: Stream, listed: ResourceVersion) -> bool {
        let is_ahead = |state: &StreamState| listed < state.position;
        WatchedKind::of(stream).is_some() && self.model.streams.get(&stream).is_some_and(is_ahead)
    }

    /// Forgets the cluster, and lists it again. A stream that is ahead of etcd passes every probe,
    /// so nothing that was learnt before a rollback can be kept.
    pub(super) fn start_over(&mut self) {
        let old = std::mem::replace(self, Self::new(Arc::clone(&self.model.settings), self.role));
        for &stream in old.model.streams.keys() {
            self.outbox.push_front(Action::Unwatch(stream));
        }
        // Late events and answers must find nothing of the new model under their ids.
        self.model.kinds = old.model.kinds.emptied();
        (self.tick, self.now, self.tickets_issued) = (old.tick, old.now, old.tickets_issued);
    }
}
