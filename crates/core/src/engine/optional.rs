//! Starts, moves and stops the watches of the kinds that a cluster need not serve.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Engine, protocol::Action, share::Flow};
use crate::{
    state::{Health, Watch, WatchedKind, optional::Lookup},
    types::Stream,
};

impl Engine {
    /// Has discovery find out whether the kind is served, and in which version.
    pub(super) fn look_up(&mut self, kind: WatchedKind) {
        self.model.optional.insert(kind, Lookup::Due);
        self.discovery.suspect_change(self.now);
    }

    pub(super) fn look_up_defined_by(&mut self, definition: &str) {
        let mut kinds = self.model.optional.keys().copied();
        if let Some(kind) = kinds.find(|it| it.definition_name() == definition) {
            self.look_up(kind);
        }
    }

    /// Whether a discovery could change the watch of some optional kind. Discovery lags a CRD, so
    /// that is so until the two agree.
    pub(super) fn lacks_an_optional_kind(&self) -> bool {
        let model = &self.model;
        model.optional.iter().any(|(&kind, &lookup)| {
            lookup == Lookup::Due
                || match model.health(kind.stream()) {
                    Health::Gone => model.definitions.contains_key(&*kind.definition_name()),
                    health => matches!(health, Health::Stale(_)),
                }
        })
    }

    /// Moves the lookups on from one stage to another.
    pub(super) fn advance_lookups(&mut self, from: Lookup, to: Lookup) {
        self.model.optional.values_mut().filter(|it| **it == from).for_each(|it| *it = to);
    }

    /// Makes the watches agree with the catalog that has just been discovered.
    pub(super) fn follow_catalog(&mut self, now: Timestamp) {
        for (kind, lookup) in self.model.optional.clone() {
            let (catalog, stream) = (&self.model.kinds.catalog, kind.stream());
            let usual = (kind.spec().resource)();
            let served = catalog.kinds.iter().find(|it| it.is_same_kind(&usual));
            let served = served.map(|it| Arc::clone(&it.resource));
            let knew = self.model.knows(kind);
            if lookup == Lookup::Running {
                let is_silent = served.is_none() && catalog.unavailable.contains(&usual.group);
                self.model
                    .optional
                    .insert(kind, if is_silent { Lookup::Due } else { Lookup::Done });
            }
            if self.model.resource(stream) != served.as_ref() {
                if self.model.streams.remove(&stream).is_some() {
                    self.outbox.push_back(Action::Unwatch(stream));
                }
                match served {
                    Some(resource) => {
                        let mut watch = Watch::new(kind, &self.model.settings);
                        watch.resource = resource;
                        self.watch(watch);
                    }
                    None => self.replace_all(stream, Vec::new(), now),
                }
                self.health_changed();
            }
            if !knew && self.model.knows(kind) {
                self.mark_class_users(kind, &Flow::Resync);
            }
        }
    }

    /// Handles a 404. The objects may only have moved to another version, so they stay in the cache
    /// until discovery says.
    pub(super) fn lose_optional(&mut self, stream: Stream) {
        self.set_health(stream, Health::Stale("this version is no longer served".into()));
        WatchedKind::of(stream).into_iter().for_each(|kind| self.look_up(kind));
    }
}
