//! Keeps the set of watched kinds in sync with the HNCConfiguration and with API discovery.

use std::{sync::Arc, time::Duration};

use coppice_api::ConfigEntry;
use jiff::Timestamp;

use super::{
    Engine, pacing::retry_at, protocol::Action, requeues::Requeue, schedule::Cause, share::Flow,
};
use crate::{
    features::PRODUCERS,
    plan::Key,
    state::{ApiKind, Catalog, Health, Watch, optional::Lookup},
    types::{Stream, after},
};

/// The delay before discovery runs. CRDs tend to change in bursts, and the discovery API lags them.
const SETTLING_TIME: Duration = Duration::from_millis(100);

#[derive(Debug, Default)]
pub(super) struct Discovery {
    /// The HNCConfiguration entries in effect, or `None` if the kinds must be resolved again.
    applied: Option<Vec<ConfigEntry>>,
    /// The kinds that producers have asked for. They stay watched until the controller restarts.
    produced: Vec<Arc<ApiKind>>,
    /// The entries for which the current or last discovery was started.
    asked_for: Vec<ConfigEntry>,
    running: bool,
    due: Option<Timestamp>,
    /// How many discoveries in a row have failed or left a kind unresolved. It sets the backoff.
    fruitless: u32,
}

impl Discovery {
    pub fn due(&self) -> Option<Timestamp> {
        self.due.filter(|_| !self.running)
    }

    fn schedule(&mut self, at: Timestamp) {
        self.due = Some(self.due.map_or(at, |due| due.min(at)));
    }

    pub fn also_watch(&mut self, kinds: &[Arc<ApiKind>]) {
        for kind in kinds {
            if !self.produced.contains(kind) {
                self.produced.push(Arc::clone(kind));
                self.applied = None;
            }
        }
    }

    /// Schedules a discovery, because the kinds that the API server serves may have changed.
    pub fn suspect_change(&mut self, now: Timestamp) {
        self.fruitless = 0;
        self.schedule(after(now, SETTLING_TIME));
    }
}

impl Engine {
    fn entries(&self) -> &[ConfigEntry] {
        let spec = (self.model.config.as_ref()).and_then(|config| config.spec.as_ref().ok());
        spec.map_or(&[], |spec| &spec.resources)
    }

    pub(super) fn configure_kinds(&mut self, now: Timestamp) {
        for producer in PRODUCERS {
            self.discovery.also_watch(producer.kinds(&self.model));
        }
        if self.discovery.applied.as_deref() != Some(self.entries()) {
            let entries = self.entries().to_vec();
            if entries != self.discovery.asked_for {
                self.model.kinds.catalog_is_current = false;
                self.discovery.schedule(now);
            }
            self.apply_entries(&entries);
            self.discovery.applied = Some(entries);
        }
        if self.discovery.due().is_some_and(|due| due <= now) {
            self.discovery.due = None;
            self.discovery.asked_for = self.entries().to_vec();
            // Roles and RoleBindings are built in, so only other kinds need discovery.
            if !self.entries().is_empty()
                || self.model.packages.resolution.needs_discovery
                || !self.model.optional.is_empty()
                || self.model.templates.needs_discovery()
            {
                self.advance_lookups(Lookup::Due, Lookup::Running);
                self.discovery.running = true;
                self.outbox.push_back(Action::Discover);
            }
        }
    }

    fn apply_entries(&mut self, entries: &[ConfigEntry]) {
        let changes = self.model.kinds.configure(entries, &self.discovery.produced, self.tick);
        for kind in changes.removed {
            let stream = Stream::Objects(kind);
            self.model.streams.remove(&stream);
            self.work.remove(&stream);
            self.outbox.push_back(Action::Unwatch(stream));
            let found = self.findings.keys().filter(|key| key.stream() == stream);
            for key in found.cloned().collect::<Vec<Key>>() {
                self.mark(key, Cause::Input, &Flow::Resync);
            }
        }
        for (kind, api, mode) in changes.added {
            self.watch(Watch::of_kind(kind, &api, mode, &self.model.settings));
        }
        if changes.modes {
            self.requeue(Requeue::Everything, &Flow::Resync);
        }
        self.health_changed();
    }

    /// Applies the result of a discovery. `catalog` is `None` if the discovery failed.
    pub(super) fn discovered(&mut self, catalog: Option<Catalog>, now: Timestamp) {
        self.discovery.running = false;
        let failed = catalog.is_none();
        if let Some(catalog) = catalog {
            let entries = self.entries().to_vec();
            let kinds = &mut self.model.kinds;
            kinds.catalog = catalog.succeed(&kinds.catalog);
            kinds.catalog_is_current = self.discovery.asked_for == entries;
            self.apply_entries(&entries);
            self.follow_catalog(now);
            self.kinds_discovered();
        }
        self.advance_lookups(Lookup::Running, Lookup::Due);
        let vanished = |id| *self.model.health(Stream::Objects(id)) == Health::Gone;
        let kinds = &self.model.kinds;
        let lacks_a_kind = kinds.await_a_kind()
            || self.model.packages.resolution.lacks_a_kind
            || self.lacks_an_optional_kind()
            || self.model.templates.lacks_a_kind();
        if failed || lacks_a_kind || kinds.iter().any(|(id, _)| vanished(id)) {
            self.discovery.fruitless = self.discovery.fruitless.saturating_add(1);
            (self.discovery).schedule(retry_at(now, self.discovery.fruitless));
        }
    }
}
