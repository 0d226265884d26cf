//! What the engine does about watches that are late, broken, or ahead of a restored etcd.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{COUNT_INTERVAL, Engine, Load, Next, RequestPurpose, protocol::Action};
use crate::{
    features::config,
    state::{Health, StreamState, WatchedKind},
    types::{ResourceVersion, Stream, after},
};

/// How long the first writes wait for initial lists that they may not need. Planning earlier is
/// safe, but most of it would be repeated.
const FIRST_LISTS_TIMEOUT: Duration = Duration::from_secs(10);

impl Engine {
    /// Returns when to stop waiting for the first lists of the fixed kinds, if any is running.
    pub(super) fn first_lists_deadline(&self) -> Option<Timestamp> {
        let deadline = after(self.started_at?, FIRST_LISTS_TIMEOUT);
        let is_listing = |(stream, state): (&Stream, &StreamState)| {
            WatchedKind::of(*stream).is_some() && state.health == Health::Syncing
        };
        (self.now < deadline && self.model.streams.iter().any(is_listing)).then_some(deadline)
    }

    /// Returns the next time at which the engine or admission stops waiting for a watch.
    pub(super) fn next_watch_deadline(&self) -> Option<Timestamp> {
        let broken = self.model.streams.values().filter_map(StreamState::broken_from);
        broken.filter(|&at| self.now < at).chain(self.first_lists_deadline()).min()
    }

    /// Nothing is planned while the tree's caches are not synced, so the only write is the
    /// HNCConfiguration's `OutOfSync` condition.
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
        Next::Act(self.send(RequestPurpose::Announcement, Load::SMALL, write.request))
    }

    /// Whether a list shows that etcd was restored from a snapshot. Other kinds are ignored,
    /// because an aggregated API has resourceVersions of its own.
    pub(super) fn shows_rollback(&self, stream: Stream, listed: ResourceVersion) -> bool {
        let is_ahead = |state: &StreamState| listed < state.position;
        stream.is_fixed()
            && !stream.is_optional()
            && self.model.streams.get(&stream).is_some_and(is_ahead)
    }

    /// Drops the whole model and lists again. A cache that is ahead of etcd passes every sync
    /// check, so nothing from before a rollback can be kept.
    pub(super) fn start_over(&mut self) {
        let new = Self::new(Arc::clone(&self.model.settings), self.role);
        let mut old = std::mem::replace(self, new.with_options(self.model.options));
        let temporary = old.model.temporary.retain(|_| false).into_iter().map(Stream::Objects);
        for stream in old.model.streams.keys().copied().chain(temporary) {
            self.outbox.push_front(Action::Unwatch(stream));
        }
        // Kind ids and tickets are not reused, so late events and responses match nothing new.
        self.model.kinds = old.model.kinds.emptied();
        (self.tick, self.now, self.tickets_issued) = (old.tick, old.now, old.tickets_issued);
    }
}
