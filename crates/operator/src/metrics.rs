//! Renders `/metrics` from this crate's measurements and a snapshot of the engine's metrics.

use std::{collections::BTreeMap, fmt, sync::atomic::AtomicU64, time::Duration};

use coppice_api::{Name, Quantity, Resource, is_qualified_name};
use coppice_core::{
    EngineMetrics, NotReady, Outcome, QuotaMetrics, Stream, StreamMetrics, TeamMetrics,
};
use prometheus_client::{
    encoding::text::encode,
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::Registry,
};

pub(crate) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const ADMISSION_BUCKETS: [f64; 14] =
    [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 2.5, 10.0];
const DELAY_BUCKETS: [f64; 13] =
    [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0];

type Labels = Vec<(&'static str, String)>;
type Label = [(&'static str, &'static str); 1];

/// Whether HNC's object metrics are broken down by kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectTags {
    /// Each kind has its own series, named in the `GroupKind` label.
    Shown,
    /// All kinds are summed in one series, whose `GroupKind` label is empty.
    Suppressed,
}

pub(crate) struct Metrics {
    object_tags: ObjectTags,
    requests: Family<Label, Counter>,
    admissions: Family<[(&'static str, &'static str); 2], Counter>,
    admission_time: Family<Label, Histogram>,
    admission_waits: Family<Label, Histogram>,
    pub propagation_delay: Histogram,
    pub certificate_expiry: Gauge,
}

impl Metrics {
    pub fn new(object_tags: ObjectTags) -> Self {
        let histogram: fn() -> Histogram = || Histogram::new(ADMISSION_BUCKETS);
        Self {
            object_tags,
            requests: Family::default(),
            admissions: Family::default(),
            admission_time: Family::new_with_constructor(histogram),
            admission_waits: Family::new_with_constructor(histogram),
            propagation_delay: Histogram::new(DELAY_BUCKETS),
            certificate_expiry: Gauge::default(),
        }
    }

    pub fn count_request(&self, outcome: &Outcome) {
        let outcome = match outcome {
            Outcome::Refused(404 | 409, _) => "too_late",
            Outcome::Refused(429, _) => "throttled",
            Outcome::Refused(..500, _) => "refused",
            Outcome::Refused(..) | Outcome::Unknown(_) => "failed",
            _ => "done",
        };
        self.requests.get_or_create(&[("outcome", outcome)]).inc();
    }

    /// Records a review. `waited` is the part of `took` that was spent waiting on the API server.
    pub fn count_admission(
        &self,
        webhook: &'static str,
        verdict: &'static str,
        took: Duration,
        waited: Duration,
    ) {
        let label = ("webhook", webhook);
        self.admissions.get_or_create(&[label, ("verdict", verdict)]).inc();
        let own = took.saturating_sub(waited);
        self.admission_time.get_or_create(&[label]).observe(own.as_secs_f64());
        self.admission_waits.get_or_create(&[label]).observe(waited.as_secs_f64());
    }

    pub fn render(
        &self,
        engine_metrics: &EngineMetrics,
        not_ready: &[NotReady],
        teams: &BTreeMap<Name, TeamMetrics>,
        quotas: &[QuotaMetrics],
        is_leader: bool,
    ) -> Result<String, fmt::Error> {
        let mut page = Page::default();
        self.add_measured(&mut page.0);
        page.add_engine(engine_metrics, is_leader);
        page.add_not_ready(not_ready);
        page.add_teams(teams);
        page.add_quotas(quotas);
        page.add_hnc(engine_metrics, self.object_tags);
        let mut text = String::new();
        encode(&mut text, &page.0)?;
        Ok(text)
    }

    fn add_measured(&self, page: &mut Registry) {
        let help = "Writes and probes sent to the API server";
        page.register("coppice_requests", help, self.requests.clone());
        page.register("coppice_admissions", "Admission reviews", self.admissions.clone());
        let help = "Time inside the admission handler, waits on the API server aside";
        page.register("coppice_admission_duration_seconds", help, self.admission_time.clone());
        let help = "Time that an admission review waited on the API server";
        page.register("coppice_admission_wait_seconds", help, self.admission_waits.clone());
        let help = "Time from seeing a change until a copy was written or deleted for it";
        page.register("coppice_propagation_delay_seconds", help, self.propagation_delay.clone());
        if self.certificate_expiry.get() != 0 {
            let name = "coppice_certificate_expiry_timestamp_seconds";
            let help = "When the webhook's certificate expires";
            page.register(name, help, self.certificate_expiry.clone());
        }
    }
}

#[derive(Default)]
struct Page(Registry);

impl Page {
    fn gauges(&mut self, name: &str, help: &str, all: impl IntoIterator<Item = (Labels, f64)>) {
        let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
        for (labels, value) in all {
            family.get_or_create(&labels).inc_by(value);
        }
        self.0.register(name, help, family);
    }

    fn gauge(&mut self, name: &str, help: &str, value: u64) {
        let gauge = Gauge::<u64, AtomicU64>::default();
        gauge.set(value);
        self.0.register(name, help, gauge);
    }

    fn add_engine(&mut self, engine_metrics: &EngineMetrics, is_leader: bool) {
        self.gauge("coppice_leader", "1 if this replica writes", is_leader.into());
        self.gauge(
            "coppice_queue_depth",
            "Objects that await a write",
            engine_metrics.queued as u64,
        );
        let help = "Writes and probes that await an answer";
        self.gauge("coppice_requests_in_flight", help, engine_metrics.in_flight as u64);
        let help = "How many writes and probes may be in flight";
        self.gauge("coppice_request_window", help, engine_metrics.window as u64);
        for (kind, label, all) in [
            ("tenant", "tenant", &engine_metrics.tenants),
            ("tenantowner", "name", &engine_metrics.tenant_owners),
        ] {
            let series = all.iter().map(|(name, is_ready)| {
                (
                    vec![(label, name.to_string()), ("condition", "Ready".into())],
                    f64::from(*is_ready),
                )
            });
            self.gauges(&format!("coppice_{kind}_condition"), "1 if the condition is true", series);
        }
        let staleness = engine_metrics.streams.iter().map(|stream| {
            let resource = stream.resource.group_resource().to_string();
            (resource, stream.stale_for.as_secs_f64())
        });
        // ResourceQuotas are watched twice if they propagate.
        let mut worst: BTreeMap<String, f64> = BTreeMap::new();
        for (resource, seconds) in staleness {
            worst.entry(resource).and_modify(|s| *s = s.max(seconds)).or_insert(seconds);
        }
        self.gauges(
            "coppice_watch_staleness_seconds",
            "How long a kind has not been watched; 0 while it is",
            worst.into_iter().map(|(resource, seconds)| (vec![("resource", resource)], seconds)),
        );
    }

    /// Adds `coppice_not_ready`. It has no `namespace` label, since Prometheus uses that for the
    /// scraped Pod.
    fn add_not_ready(&mut self, all: &[NotReady]) {
        let series = all.iter().map(|NotReady { kind, namespace, name, reason, .. }| {
            let object = namespace.as_ref().map_or(name.to_string(), |ns| format!("{ns}/{name}"));
            (vec![("kind", (*kind).into()), ("object", object), ("reason", reason.clone())], 1.0)
        });
        self.gauges("coppice_not_ready", "1 for a Tenant or an install that is not ready", series);
    }

    fn add_teams(&mut self, teams: &BTreeMap<Name, TeamMetrics>) {
        let label = |team: &Name| vec![("team", team.to_string())];
        let queued = teams.iter().map(|(team, it)| (label(team), it.queued as f64));
        self.gauges("coppice_team_queue_depth", "Objects that await a write, by team", queued);
        let [writes, bytes] = [(); 2].map(|()| Family::<Labels, Counter>::default());
        for (team, it) in teams {
            writes.get_or_create(&label(team)).inc_by(it.writes);
            bytes.get_or_create(&label(team)).inc_by(it.bytes);
        }
        self.0.register("coppice_team_writes", "Writes that a team's changes have caused", writes);
        self.0.register(
            "coppice_team_write_bytes",
            "The size of the copies in those writes",
            bytes,
        );
    }

    fn add_quotas(&mut self, all: &[QuotaMetrics]) {
        // A resource's name is a team's text, and the encoder escapes nothing.
        let all = Vec::from_iter(all.iter().filter(|it| is_qualified_name(&it.resource)));
        let series = |amount: fn(&QuotaMetrics) -> Quantity| {
            all.iter().map(move |it| {
                let labels = vec![
                    ("quota", format!("{}/{}", it.namespace, it.name)),
                    ("tenant", it.tenant.as_deref().unwrap_or_default().into()),
                    ("resource", it.resource.clone()),
                ];
                (labels, amount(it).share_of(Quantity::ONE))
            })
        };
        self.gauges("coppice_quota_used", "What a subtree uses of its quota", series(|it| it.used));
        self.gauges(
            "coppice_quota_hard",
            "The limit of a hierarchical quota",
            series(|it| it.hard),
        );
    }

    /// Adds HNC's metrics. As in HNC, all of them are gauges, even those that end in `_total`.
    fn add_hnc(&mut self, engine_metrics: &EngineMetrics, tags: ObjectTags) {
        let conditions = engine_metrics.conditions.iter().map(|(r#type, reason, count)| {
            (vec![("Condition", r#type.clone()), ("Reason", reason.clone())], *count as f64)
        });
        self.gauges("hnc_namespace_conditions", "Namespaces that have a condition", conditions);

        type Figure = fn(&StreamMetrics) -> u64;
        let [plans, peak, writes, overwrites]: [Figure; 4] =
            [|s| s.plans, |s| s.peak as u64, |s| s.writes, |s| s.overwrites];
        for (name, help, stream, figure) in [
            ("total", "Times a HierarchyConfiguration was planned", Stream::Hierarchies, plans),
            ("concurrent_peak", "Most such writes in flight lately", Stream::Hierarchies, peak),
            ("hierconfig_writes_total", "Writes of them", Stream::Hierarchies, writes),
            ("namespace_writes_total", "Writes of Namespaces", Stream::Namespaces, writes),
        ] {
            let value =
                engine_metrics.streams.iter().filter(|s| s.stream == stream).map(figure).sum();
            self.gauge(&format!("hnc_reconcilers_hierconfig_{name}"), help, value);
        }
        for (name, help, figure) in [
            ("total", "Times an object was planned", plans),
            ("concurrent_peak", "Most writes of copies in flight lately", peak),
            ("writes_total", "Writes and deletes of copies", writes),
            ("overwrites_total", "Writes of copies over an existing object", overwrites),
        ] {
            let kinds = engine_metrics.streams.iter().filter(|s| !s.stream.is_fixed());
            let series = kinds.map(|kind| {
                (vec![("GroupKind", group_kind(&kind.resource, tags))], figure(kind) as f64)
            });
            self.gauges(&format!("hnc_reconcilers_object_{name}"), help, series);
        }
    }
}

fn group_kind(Resource { group, kind, .. }: &Resource, tags: ObjectTags) -> String {
    match (tags, group.as_str()) {
        (ObjectTags::Suppressed, _) => String::new(),
        (ObjectTags::Shown, "") => kind.clone(),
        (ObjectTags::Shown, group) => format!("{kind}.{group}"),
    }
}
