//! The state machine around the planners. It receives events, and decides what to send and when.

mod answers;
mod barriers;
mod discovery;
mod ingest;
mod metrics;
mod outages;
mod pacing;
mod packages;
mod protocol;
mod queue;
mod quotas;
mod requeues;
mod schedule;
mod tenants;

use std::{
    collections::{BTreeMap, VecDeque},
    num::NonZeroUsize,
    sync::Arc,
    time::Duration,
};

use coppice_api::{GroupResource, Name};
use jiff::Timestamp;
use strum::VariantArray;

use crate::{
    admission::{self, Decision, PendingReview},
    explain::{self, Explanation, Inquiry},
    features::{PRODUCERS, config},
    plan::{
        Key, Phase, Progress, Since, SyncCheck, View, Write,
        findings::{Finding, Findings, Origin},
    },
    state::{Health, Model, StreamState, Watch, WatchedKind},
    types::{Digest, HashMap, Request, Settings, Stream, Tick, Ticket, Verb, after},
};
use barriers::SyncBarriers;
use discovery::Discovery;
use metrics::Work;
use pacing::{HotLoopDetector, Window};
use queue::{Flow, Size};
use requeues::{Requeue, Requeues};
use schedule::{Cause, Schedule, State};

pub use metrics::{EngineMetrics, NotReady, StreamMetrics};
pub use protocol::{Action, Event};

/// How many small steps one call of [`Engine::next`] may take.
const SLICE: usize = 64;
/// How often the counts in the HNCConfiguration's status may be rewritten.
const COUNT_INTERVAL: Duration = Duration::from_secs(2);

/// Whether this replica reconciles or only keeps its caches warm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Reconciles, with at most this many requests in flight. `None` uses the default ceiling, and
    /// the engine adapts to the API server's latency below either.
    Writer(Option<NonZeroUsize>),
    /// Keeps its caches current so that it can serve admission, and does not reconcile.
    Observer,
}

/// What the caller of [`Engine::next`] should do next.
#[derive(Debug)]
pub enum Next {
    /// Carry out this action, then call again.
    Act(Action),
    /// More work remains. Yield, so that the webhooks can use the engine, then call again.
    Busy,
    /// There is nothing to do until the next event, or until this time if one is given.
    Idle(Option<Timestamp>),
}

/// Why a request was sent.
#[derive(Debug)]
enum RequestPurpose {
    Write { key: Key, size: Size, content: Option<Digest>, announcements: Vec<Request> },
    SyncCheck(SyncCheck),
    Announcement,
}

/// The controller's state machine. Pass it events with [`Engine::handle`], and call
/// [`Engine::next`] until it is idle.
///
/// The timestamps passed to it must never decrease.
#[derive(Debug)]
pub struct Engine {
    model: Model,
    role: Role,
    tick: Tick,
    started_at: Option<Timestamp>,
    now: Timestamp,
    findings: Findings,
    requeues: Requeues,
    schedule: Schedule,
    barriers: SyncBarriers,
    discovery: Discovery,
    window: Window,
    hot_loops: HotLoopDetector,
    warming_up: bool,
    counted_at: Option<Timestamp>,
    /// When a Tenant's name reservations may expire, earliest first.
    expiries: VecDeque<(Timestamp, Name)>,
    outbox: VecDeque<Action>,
    /// The unanswered requests, each with the time at which it was sent.
    in_flight: HashMap<Ticket, (RequestPurpose, Timestamp)>,
    tickets_issued: u64,
    work: BTreeMap<Stream, Work>,
    delays: Vec<Duration>,
}

impl Engine {
    /// Creates an engine with an empty model. Its first actions start the watches.
    pub fn new(settings: Arc<Settings>, role: Role) -> Self {
        let mut engine = Self {
            model: Model::new(settings),
            role,
            tick: Tick::default(),
            started_at: None,
            now: Timestamp::default(),
            findings: Findings::default(),
            requeues: Requeues::default(),
            schedule: Schedule::default(),
            barriers: SyncBarriers::default(),
            discovery: Discovery::default(),
            window: Window::new(role),
            hot_loops: HotLoopDetector::default(),
            warming_up: true,
            counted_at: None,
            expiries: VecDeque::new(),
            outbox: VecDeque::new(),
            in_flight: HashMap::default(),
            tickets_issued: 0,
            work: BTreeMap::new(),
            delays: Vec::new(),
        };
        for &kind in WatchedKind::VARIANTS {
            engine.watch(Watch::new(kind, &engine.model.settings));
        }
        engine
    }

    /// Whether the tree's caches are synced, and every other first list has finished or failed.
    pub fn is_ready(&self) -> bool {
        self.model.is_ready()
    }

    /// Decides an admission request, or returns what the webhook must look up or wait for first.
    pub fn admit(&self, pending: &PendingReview) -> Decision {
        admission::admit(&self.model, pending, self.now)
    }

    /// Returns a lock key. Reviews that share one update the same ledger, and should take turns.
    pub fn contended_by(&self, pending: &PendingReview) -> Option<Name> {
        admission::contended_by(&self.model, pending)
    }

    /// Explains why an object is or is not in a namespace. Returns `None` if the namespace is
    /// unknown to the engine's model.
    pub fn explain(&self, inquiry: &Inquiry) -> Option<Explanation> {
        explain::explain(&self.model, inquiry)
    }

    /// Returns the kinds whose copies admission must protect, or `None` until they are known.
    pub fn propagated_kinds(&self) -> Option<Vec<GroupResource>> {
        let kinds = (self.model.kinds.iter()).filter(|(_, kind)| kind.mode.propagates());
        let kinds = kinds.map(|(_, kind)| kind.api.resource.group_resource());
        self.model.kinds_are_known().then(|| kinds.collect())
    }

    /// Whether the engine's role is [`Role::Writer`].
    pub fn is_writer(&self) -> bool {
        self.role != Role::Observer
    }

    /// Whether the engine is an observer, and every request that it sent has been answered.
    pub fn has_stepped_down(&self) -> bool {
        !self.is_writer() && self.in_flight.is_empty()
    }

    /// Changes the role. An observer keeps no jobs, so a new writer requeues everything.
    fn appoint(&mut self, role: Role) {
        (self.role, self.window) = (role, Window::new(role));
        self.requeue(Requeue::Everything, &Flow::Resync);
    }

    /// Does a bounded slice of work, and returns what the caller should do next.
    pub fn next(&mut self, now: Timestamp) -> Next {
        (self.now, self.started_at) = (now, self.started_at.or(Some(now)));
        self.expire_reservations(now);
        let live = self.model.tree_is_live() && self.first_lists_deadline().is_none();
        if live {
            self.configure_kinds(now);
        }
        if let Some(action) = self.outbox.pop_front() {
            return Next::Act(action);
        }
        if !live {
            return self.report_broken_tree(now);
        }
        if self.role == Role::Observer {
            let times = [self.discovery.due(), self.next_watch_deadline()];
            return Next::Idle(times.into_iter().flatten().min());
        }

        self.schedule.wake_due(now);
        self.hot_loops.forget_old(now);
        self.review_barriers(now);
        for _ in 0..SLICE {
            // Nothing is sent until each event has marked every key that it affects.
            if self.expand_a_requeue()
                || self.resolve_packages()
                || self.plan_a_job(now)
                || self.end_warm_up()
            {
                continue;
            }
            if self.in_flight.len() >= self.window.size() {
                return self.idle(None);
            }
            if let Some((check, request)) = self.barriers.ask(&self.model, self.tick, now) {
                return Next::Act(self.send(RequestPurpose::SyncCheck(check), request));
            }
            let bulk_waits_until = self.window.bulk_waits_until(|| self.bulk_in_flight(), now);
            let Some((key, size)) = self.schedule.pop_ready(bulk_waits_until.is_some()) else {
                return self.idle(bulk_waits_until);
            };
            // Status counters and CRD questions are not urgent, so they do not slow bulk writes.
            if size == Size::Small
                && !matches!(
                    key,
                    Key::Config | Key::Quota { .. } | Key::TenantOwner(_) | Key::Question(_)
                )
            {
                self.window.hurry(now);
            }
            if let Some(action) = self.dispatch(key, size, now) {
                return Next::Act(action);
            }
        }
        Next::Busy
    }

    fn bulk_in_flight(&self) -> usize {
        let in_flight = self.in_flight.values();
        in_flight
            .filter(|(purpose, _)| {
                matches!(purpose, RequestPurpose::Write { size: Size::Bulk, .. })
            })
            .count()
    }

    fn idle(&self, at_most_until: Option<Timestamp>) -> Next {
        let expiry = self.expiries.front().map(|(at, _)| *at);
        let times =
            [at_most_until, expiry, self.schedule.due(), self.barriers.due(), self.discovery.due()];
        Next::Idle(times.into_iter().flatten().chain(self.next_watch_deadline()).min())
    }

    fn watch(&mut self, watch: Watch) {
        let state =
            StreamState::new(Arc::clone(&watch.resource), self.started_at.and(Some(self.now)));
        self.model.streams.insert(watch.stream, state);
        self.outbox.push_back(Action::Watch(watch));
    }

    fn send(&mut self, purpose: RequestPurpose, request: Request) -> Action {
        self.tickets_issued += 1;
        let ticket = Ticket(self.tickets_issued);
        self.in_flight.insert(ticket, (purpose, self.now));
        Action::Send(ticket, request)
    }

    fn mark(&mut self, key: Key, cause: Cause, flow: &Flow) {
        if self.role == Role::Observer {
            return;
        }
        if cause != Cause::Drift {
            self.hot_loops.forget(&key);
        }
        self.schedule.mark(key, cause, flow, self.tick, self.now);
    }

    /// Marks the anchors and the Tenants that ask for a namespace, and the installs in it.
    fn mark_claims(&mut self, name: &Name, cause: Cause, flow: &Flow) {
        let claimants = self.model.forest.node(name).map(|n| n.claimants.clone());
        for parent in claimants.unwrap_or_default() {
            self.mark(Key::anchor(&parent, name), cause, flow);
        }
        for tenant in self.model.tenants.by_root.get(name).cloned().collect::<Vec<Name>>() {
            self.mark(Key::Tenant(tenant), cause, flow);
        }
        self.mark_installs(Some(name), flow);
    }

    fn report(&mut self, key: &Key, origin: Origin, findings: Vec<Finding>) {
        for namespace in self.findings.set(key, origin, findings) {
            let flow = Flow::from(&namespace);
            if let Key::Definition(name) = key {
                self.mark_installs(None, &flow);
                self.mark_packages_defining(name);
            }
            self.mark_claims(&namespace, Cause::Report, &flow);
            self.mark(Key::Hierarchy(namespace), Cause::Report, &flow);
        }
    }

    fn view(&self, now: Timestamp) -> View<'_> {
        View {
            model: &self.model,
            producers: &PRODUCERS,
            findings: &self.findings,
            progress: self,
            now,
        }
    }

    /// Returns the write that the key needs. If there is none, the key's job ends.
    fn plan(&mut self, key: &Key, now: Timestamp) -> Option<Write> {
        let plan = key.plan(self.view(now));
        self.work.entry(key.stream()).or_default().plans += 1;
        self.report(key, Origin::Plan, plan.findings);
        if plan.write.is_none() {
            self.report(key, Origin::Write, Vec::new());
            if let Some(quiet) = self.schedule.finish(key) {
                self.mark_claims(&quiet, Cause::Report, &Flow::from(&quiet));
            }
        }
        plan.write
    }

    /// Finds out whether a marked key needs a write, and in which phase.
    fn plan_a_job(&mut self, now: Timestamp) -> bool {
        let Some(key) = self.schedule.pop_unplanned() else {
            return false;
        };
        if self.expectation_is_met(&key, now)
            && let Some(write) = self.plan(&key, now)
        {
            self.schedule.enqueue(&key, write.phase);
        }
        true
    }

    fn end_warm_up(&mut self) -> bool {
        let ends =
            self.warming_up && self.model.kinds_have_settled() && !self.schedule.is_resyncing();
        if ends {
            self.warming_up = false;
            self.mark_reports();
        }
        ends
    }

    /// Sends the key's write, or puts its job in the waiting state for whatever blocks it.
    fn dispatch(&mut self, key: Key, size: Size, now: Timestamp) -> Option<Action> {
        let write = self.plan(&key, now)?;
        if let Some(state) = self.obstacle(&key, &write, size, now) {
            self.schedule.set_state(&key, state);
            return None;
        }
        if key == Key::Config {
            self.counted_at = Some(now);
        }
        self.schedule.set_state(&key, State::InFlight);
        let overwrites = matches!(write.request.verb, Verb::Update(..) | Verb::Replace(..));
        self.work.entry(key.stream()).or_default().sent(overwrites, now);
        let purpose = RequestPurpose::Write {
            key,
            size,
            content: write.content,
            announcements: write.announcements,
        };
        Some(self.send(purpose, write.request))
    }

    fn obstacle(&mut self, key: &Key, write: &Write, size: Size, now: Timestamp) -> Option<State> {
        let waits_for_others = matches!(write.phase, Phase::Grant | Phase::Loosen);
        if *self.model.health(key.stream()) != Health::Live
            || !write.has_its_streams(&self.model)
            || write.is_premature
            || waits_for_others && !self.ordered_kinds_are_known()
        {
            return Some(State::Parked);
        }
        if let Some(until) = write.not_before.filter(|&until| now < until) {
            return Some(State::Resting(until));
        }
        if let Some(until) = self.hot_loops.backoff_until(key, now) {
            let cause = "another controller keeps changing it";
            self.report(key, Origin::Write, key.failure_findings(self.view(now), cause));
            return Some(State::Resting(until));
        }
        if *key == Key::Config
            && let Some(until) = self.counted_at.map(|at| after(at, COUNT_INTERVAL))
            && now < until
            && config::only_counts_differ(self.view(now))
        {
            return Some(State::Resting(until));
        }

        let marked_at = self.schedule.marked_at(key);
        let needs = write.needs.iter().map(|need| match need.since {
            Since::Marked => (&need.check, marked_at),
            Since::Tick(tick) => (&need.check, tick),
        });
        if !self.barriers.require(&self.model, key, needs, size) {
            if let Some(cause) = self.barriers.content_failure(&write.needs) {
                self.report(key, Origin::Write, key.failure_findings(self.view(now), &cause));
                self.schedule.update(key, |job| job.failures = job.failures.max(1));
            }
            return Some(State::AwaitingSync);
        }
        self.schedule.is_out_of_turn(key).then_some(State::Held)
    }

    /// Whether Roles and RoleBindings have been listed, and the restriction kinds are known.
    fn ordered_kinds_are_known(&self) -> bool {
        let mut kinds = self.model.kinds.iter();
        self.model.kinds_are_known()
            && kinds.all(|(id, kind)| {
                !kind.is_enforced() || self.model.has_been_listed(Stream::Objects(id))
            })
    }

    fn review_barriers(&mut self, now: Timestamp) {
        let failure = self.barriers.marker_failure().map(str::to_owned);
        for key in self.barriers.review(&self.model, now) {
            self.schedule.barrier_passed(&key);
        }
        if self.barriers.marker_failure() != failure.as_deref() {
            self.mark(Key::Config, Cause::Report, &Flow::Cluster);
        }
    }
}

impl Progress for Engine {
    fn is_busy(&self, namespace: &str) -> bool {
        self.schedule.is_busy(namespace)
    }

    fn is_warming_up(&self) -> bool {
        self.warming_up
    }

    fn marker_failure(&self) -> Option<&str> {
        self.barriers.marker_failure()
    }
}
