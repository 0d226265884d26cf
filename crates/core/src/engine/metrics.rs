//! Metrics on the engine's completed and pending work.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use coppice_api::{Condition, Name, Quantity, QuotaStatus, Resource, keys};
use jiff::Timestamp;
use strum::VariantArray;

use super::Engine;
use crate::{
    plan::Key,
    state::Health,
    types::{
        Stream,
        conditions::{READY, Reason, is_ready},
    },
};

/// The most series for the quotas in one namespace, since a team can write any number of limits.
const MAX_QUOTA_SERIES: usize = 100;

/// A snapshot of the engine's metrics.
#[derive(Debug)]
pub struct EngineMetrics {
    /// The number of objects that may need a write, or whose write the watch has yet to show.
    pub queued: usize,
    /// The number of requests that have been sent and not yet answered.
    pub in_flight: usize,
    /// The current limit on requests in flight.
    pub window: usize,
    /// For each type and reason of condition, how many namespaces have it.
    pub conditions: Vec<(String, String, usize)>,
    /// The metrics of each watch.
    pub streams: Vec<StreamMetrics>,
    /// Each Tenant, and whether it is ready.
    pub tenants: Vec<(Name, bool)>,
    /// Each TenantOwner, and whether it is ready.
    pub tenant_owners: Vec<(Name, bool)>,
}

/// The metrics of one watch, and of the work on its objects.
#[derive(Debug)]
pub struct StreamMetrics {
    /// The watch that these metrics describe.
    pub stream: Stream,
    /// The API resource that is watched.
    pub resource: Arc<Resource>,
    /// How long the watch has been broken or waiting for its first list. Zero if it is synced.
    pub stale_for: Duration,
    /// How many times an object of this kind has been planned.
    pub plans: u64,
    /// How many requests the jobs of this kind have sent, including those that failed.
    pub writes: u64,
    /// How many of those writes replaced a whole object, by an update or by a delete and a create.
    pub overwrites: u64,
    /// The highest number of writes in flight during the current and the previous minute.
    pub peak: usize,
}

/// A Tenant or a PackageInstall whose stored status does not say that it is ready.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NotReady {
    /// `"Tenant"` or `"PackageInstall"`.
    pub kind: &'static str,
    /// The install's namespace, or `None` for a Tenant.
    pub namespace: Option<Name>,
    /// The object's `metadata.name`.
    pub name: Name,
    /// The reason of the `Ready` condition. It is empty until the object has that condition.
    pub reason: String,
}

/// The work for one top-level team: an outermost tenant, or else a tree.
#[derive(Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TeamMetrics {
    /// The number of the team's objects that may need a write.
    pub queued: usize,
    /// How many writes the team's changes have caused, including those that failed.
    pub writes: u64,
    /// The size in bytes of the copies and provided objects that those writes were for.
    pub bytes: u64,
}

/// One resource of a HierarchicalResourceQuota, as its status has it.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct QuotaMetrics {
    /// The namespace of the quota.
    pub namespace: Name,
    /// The quota's `metadata.name`.
    pub name: Name,
    /// The nearest tenant of that namespace.
    pub tenant: Option<Name>,
    /// The limited resource, such as `requests.cpu`.
    pub resource: String,
    /// What the subtree uses.
    pub used: Quantity,
    /// The limit.
    pub hard: Quantity,
}

/// Counters of the writes for one team.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sent {
    writes: u64,
    bytes: u64,
}

/// Counters of the work on one stream's objects.
#[derive(Debug, Default)]
pub(super) struct Work {
    pub plans: u64,
    writes: u64,
    overwrites: u64,
    in_flight: usize,
    peaks: BTreeMap<i64, usize>,
}

fn minute(time: Timestamp) -> i64 {
    time.as_second() / 60
}

impl Work {
    pub fn sent(&mut self, overwrites: bool, now: Timestamp) {
        self.writes += 1;
        self.overwrites += u64::from(overwrites);
        self.in_flight += 1;
        self.peaks.retain(|&then, _| then + 1 >= minute(now));
        let peak = self.peaks.entry(minute(now)).or_default();
        *peak = self.in_flight.max(*peak);
    }

    pub fn answered(&mut self) {
        self.in_flight = self.in_flight.saturating_sub(1);
    }

    fn peak(&self, now: Timestamp) -> usize {
        self.peaks.range(minute(now) - 1..).map(|(_, &peak)| peak).fold(self.in_flight, usize::max)
    }
}

impl Engine {
    /// Returns a snapshot of the queue, the request window, the conditions and the watches.
    pub fn metrics(&self, now: Timestamp) -> EngineMetrics {
        let idle = Work::default();
        let streams = self.model.streams.iter().map(|(&stream, state)| {
            let work = self.work.get(&stream).unwrap_or(&idle);
            let is_stale = matches!(state.health, Health::Syncing | Health::Stale(_));
            let since = state.live_until.or(self.started_at).filter(|_| is_stale);
            StreamMetrics {
                stream,
                resource: Arc::clone(&state.resource),
                stale_for: since.map_or(Duration::ZERO, |at| now.duration_since(at).unsigned_abs()),
                plans: work.plans,
                writes: work.writes,
                overwrites: work.overwrites,
                peak: work.peak(now),
            }
        });
        let readiness = |name: &Name, stored: &[Condition]| (name.clone(), is_ready(stored));
        let (tenants, owners) = (self.model.tenants.entries(), self.model.tenants.owners());
        EngineMetrics {
            tenants: tenants
                .map(|(name, t)| readiness(name, &t.object.status.conditions))
                .collect(),
            tenant_owners: owners
                .map(|(name, o)| readiness(name, &o.object.status.conditions))
                .collect(),
            queued: self.schedule.len(),
            in_flight: self.in_flight.len(),
            window: self.window.size(),
            conditions: self.count_conditions(),
            streams: streams.collect(),
        }
    }

    #[doc(hidden)]
    pub fn vitals(&self, now: Timestamp) -> EngineMetrics {
        self.metrics(now)
    }

    /// Returns the work for each team that has had any, by the name of its root namespace.
    pub fn team_metrics(&self) -> BTreeMap<Name, TeamMetrics> {
        let of = |&Sent { writes, bytes }: &Sent| TeamMetrics { queued: 0, writes, bytes };
        let mut teams: BTreeMap<Name, TeamMetrics> =
            self.sent_by_team.iter().map(|(team, sent)| (team.clone(), of(sent))).collect();
        for team in self.schedule.jobs().filter_map(|job| job.share.0.first()) {
            teams.entry(team.clone()).or_default().queued += 1;
        }
        teams.retain(|team, _| self.is_a_team(team));
        teams
    }

    /// A namespace that stands alone causes next to no work, and a cluster may have thousands.
    fn is_a_team(&self, name: &str) -> bool {
        let node = self.model.forest.node(name);
        node.is_some_and(|it| {
            it.root_of().is_some() || it.parent.is_none() && !it.children.is_empty()
        })
    }

    pub(super) fn count_for_team(&mut self, key: &Key, bytes: usize) {
        if let Some(team) =
            self.schedule.job(key).map(|job| job.share.team()).filter(|it| self.is_a_team(it))
        {
            let sent = self.sent_by_team.entry(team).or_default();
            (sent.writes, sent.bytes) = (sent.writes + 1, sent.bytes + bytes as u64);
        }
    }

    /// Returns the Tenants and PackageInstalls that are not ready, by their stored status.
    pub fn not_ready(&self) -> Vec<NotReady> {
        let tenants = (self.model.tenants.entries())
            .map(|(name, entry)| ("Tenant", None, name, &entry.object.status.conditions));
        let installs = self.model.packages.installs().map(|(id, install)| {
            ("PackageInstall", Some(&id.namespace), &id.name, &install.status.conditions)
        });
        (tenants.chain(installs).filter(|(.., stored)| !is_ready(stored)))
            .map(|(kind, namespace, name, stored)| {
                let ready = stored.iter().find(|condition| condition.r#type == READY);
                let reason = ready.map(|condition| condition.reason.clone()).unwrap_or_default();
                NotReady { kind, namespace: namespace.cloned(), name: name.clone(), reason }
            })
            .collect()
    }

    /// Returns the use and the limits of the hierarchical quotas. They come from the stored statuses,
    /// so all replicas agree.
    pub fn quota_metrics(&self) -> Vec<QuotaMetrics> {
        let mut all = Vec::new();
        for namespace in self.model.quotas.limited_namespaces() {
            let stored = self.model.forest.node(namespace).and_then(|it| it.namespace.as_ref());
            let tenant = stored.and_then(|it| it.tenant()).map(Name::from);
            // A team must not be able to crowd its Tenant's quotas out.
            let mut limits = Vec::from_iter(self.model.quotas.limits(namespace));
            limits.sort_by_key(|(name, _)| !name.starts_with(keys::TENANT_OBJECT_PREFIX));
            let series = limits.into_iter().flat_map(|(name, limit)| {
                let (QuotaStatus { hard, used, .. }, tenant) = (&limit.status.stored, &tenant);
                hard.iter().map(move |(resource, &hard)| QuotaMetrics {
                    namespace: namespace.clone(),
                    name: name.clone(),
                    tenant: tenant.clone(),
                    resource: resource.clone(),
                    used: used.get(resource).copied().unwrap_or_default(),
                    hard,
                })
            });
            all.extend(series.take(MAX_QUOTA_SERIES));
        }
        all
    }

    /// Drains the propagation delays: for each copy or provided object written since the last call,
    /// the time from the event that called for the write to its response.
    pub fn take_delays(&mut self) -> impl Iterator<Item = Duration> {
        self.delays.drain(..)
    }

    /// Counts namespaces by condition. It uses the stored conditions, so all replicas agree.
    fn count_conditions(&self) -> Vec<(String, String, usize)> {
        let mut counts =
            Vec::from_iter(Reason::VARIANTS.iter().map(|it| (it.r#type().name(), it.name(), 0)));
        let troubled = self.model.forest.troubled().filter(|node| node.is_active());
        for stored in troubled.flat_map(|node| &node.hierarchy).flat_map(|h| &h.status.conditions) {
            for (r#type, reason, count) in &mut counts {
                *count += usize::from(*r#type == stored.r#type && *reason == stored.reason);
            }
        }
        counts
    }
}
