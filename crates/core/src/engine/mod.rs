//! The state machine around the planners. It receives events, and decides what to send and when.

mod answers;
mod backlog;
mod barriers;
mod discovery;
mod dispatch;
mod ingest;
mod metrics;
mod optional;
mod outages;
mod pacing;
mod packages;
mod protocol;
mod queue;
mod quotas;
mod refusals;
mod requeues;
mod schedule;
mod share;
mod templates;
mod tenants;

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    num::NonZeroUsize,
    sync::Arc,
    time::Duration,
};

use coppice_api::{GroupResource, Name};
use jiff::Timestamp;

use crate::{
    admission::{self, Decision, PendingReview},
    explain::{self, Explanation, Inquiry},
    features::PRODUCERS,
    plan::{
        Key, Progress, SyncCheck, View, Write,
        findings::{Finding, Findings, Origin},
    },
    query::tenancy,
    state::{Model, StreamState, Watch, WatchedKind},
    types::{
        CREATE_TIMEOUT, Digest, HashMap, Options, Request, Settings, Stream, Tick, Ticket, after,
    },
};
use barriers::SyncBarriers;
use discovery::Discovery;
use dispatch::Turn;
use metrics::{Sent, Work};
use pacing::{HotLoopDetector, Window};
use queue::{Size, Weight};
use refusals::Refusals;
use requeues::{Requeue, Requeues};
use schedule::{Cause, Mark, Schedule};
use share::{Flow, LastShare};

pub use metrics::{EngineMetrics, NotReady, QuotaMetrics, StreamMetrics, TeamMetrics};
pub use protocol::{Action, Event};

/// How many small steps one call of [`Engine::next`] may take.
const SLICE: usize = 64;
/// After this many plans in a row, the jobs that are ready get to send.
const PLANS_IN_A_ROW: usize = 256;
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
    Write { key: Key, content: Option<Digest>, announcements: Vec<Request> },
    SyncCheck(SyncCheck),
    Announcement,
}

/// What a request takes of the window.
#[derive(Clone, Copy, Debug)]
struct Load {
    size: Size,
    weight: Weight,
}

impl Load {
    const SMALL: Self = Self { size: Size::Small, weight: Weight::LIGHT };
}

#[derive(Debug)]
struct InFlight {
    purpose: RequestPurpose,
    load: Load,
    sent_at: Timestamp,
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
    last_share: LastShare,
    plans_in_a_row: usize,
    takes_events: bool,
    refusals: Refusals,
    barriers: SyncBarriers,
    discovery: Discovery,
    window: Window,
    hot_loops: HotLoopDetector,
    warming_up: bool,
    counted_at: Option<Timestamp>,
    /// The keys to plan again at a given time.
    timers: BTreeSet<(Timestamp, Key)>,
    /// When this replica took over, or last had no sure answer to its write of a Namespace or an
    /// applied object.
    in_doubt_at: Option<Timestamp>,
    outbox: VecDeque<Action>,
    in_flight: HashMap<Ticket, InFlight>,
    tickets_issued: u64,
    work: BTreeMap<Stream, Work>,
    sent_by_team: HashMap<Name, Sent>,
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
            last_share: LastShare::default(),
            plans_in_a_row: 0,
            takes_events: false,
            refusals: Refusals::default(),
            barriers: SyncBarriers::default(),
            discovery: Discovery::default(),
            window: Window::new(role),
            hot_loops: HotLoopDetector::default(),
            warming_up: true,
            counted_at: None,
            timers: BTreeSet::new(),
            in_doubt_at: None,
            outbox: VecDeque::new(),
            in_flight: HashMap::default(),
            tickets_issued: 0,
            work: BTreeMap::new(),
            sent_by_team: HashMap::default(),
            delays: Vec::new(),
        };
        for kind in WatchedKind::always() {
            engine.watch(Watch::new(kind, &engine.model.settings));
        }
        engine
    }

    /// Sets the options. Call it before the first event.
    pub fn with_options(mut self, options: Options) -> Self {
        self.model.options = options;
        self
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

    /// Whether to pass on the events that have arrived, although [`Self::next`] has returned
    /// [`Next::Busy`]. That is so now and then while one team has many keys to plan.
    pub fn takes_events(&self) -> bool {
        self.takes_events
    }

    /// Changes the role. An observer keeps no jobs, so a new writer requeues everything.
    fn appoint(&mut self, role: Role) {
        (self.role, self.window) = (role, Window::new(role));
        self.in_doubt_at = Some(self.now);
        self.requeue(Requeue::Everything, &Flow::Resync);
    }

    /// Does a bounded slice of work, and returns what the caller should do next.
    pub fn next(&mut self, now: Timestamp) -> Next {
        (self.now, self.started_at) = (now, self.started_at.or(Some(now)));
        self.takes_events = false;
        self.fire_timers(now);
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
            if self.expand_a_requeue() || self.resolve_packages() || self.resolve_templates() {
                continue;
            }
            if let Some(action) = self.outbox.pop_front() {
                return Next::Act(action);
            }
            let is_planning = self.schedule.is_planning();
            if !is_planning {
                self.plans_in_a_row = 0;
            } else if self.warming_up || self.plans_in_a_row < PLANS_IN_A_ROW {
                self.plans_in_a_row += 1;
                self.plan_a_job(now);
                continue;
            }
            if self.end_warm_up() {
                continue;
            }
            match self.take_a_turn(now) {
                Turn::Sent(action) => return Next::Act(action),
                Turn::Passed => {}
                Turn::Blocked(until) if !is_planning => return self.idle(until),
                Turn::Blocked(_) => {
                    (self.plans_in_a_row, self.takes_events) = (0, true);
                    break;
                }
            }
        }
        Next::Busy
    }

    fn fire_timers(&mut self, now: Timestamp) {
        while self.timers.first().is_some_and(|(at, _)| *at <= now)
            && let Some((_, key)) = self.timers.pop_first()
        {
            // The time counts as an event, so that no sync barrier from before it is reused.
            self.tick.0 += 1;
            let flow = Flow::from(&key.id().name);
            self.mark(key, Cause::Input, &flow);
        }
    }

    fn idle(&self, at_most_until: Option<Timestamp>) -> Next {
        let timer = self.timers.first().map(|(at, _)| *at);
        let times =
            [at_most_until, timer, self.schedule.due(), self.barriers.due(), self.discovery.due()];
        Next::Idle(times.into_iter().flatten().chain(self.next_watch_deadline()).min())
    }

    fn watch(&mut self, watch: Watch) {
        let state =
            StreamState::new(Arc::clone(&watch.resource), self.started_at.and(Some(self.now)));
        self.model.streams.insert(watch.stream, state);
        self.outbox.push_back(Action::Watch(watch));
    }

    /// Starts the watch of a kind that is watched on demand, unless it runs already.
    fn demand(&mut self, kind: WatchedKind) {
        if self.model.watches(kind) || self.model.optional.contains_key(&kind) {
            return;
        }
        match kind.is_optional() {
            true => self.look_up(kind),
            false => self.watch(Watch::new(kind, &self.model.settings)),
        }
    }

    fn send(&mut self, purpose: RequestPurpose, load: Load, request: Request) -> Action {
        self.tickets_issued += 1;
        let ticket = Ticket(self.tickets_issued);
        self.in_flight.insert(ticket, InFlight { purpose, load, sent_at: self.now });
        Action::Send(ticket, request)
    }

    fn mark(&mut self, key: Key, cause: Cause, flow: &Flow) {
        if self.role == Role::Observer {
            return;
        }
        if cause != Cause::Drift {
            self.hot_loops.forget(&key);
        }
        // Only a new input changes whose turns a job takes.
        let job = (cause != Cause::Input).then(|| self.schedule.job(&key)).flatten();
        let share = job.map(|job| job.share.clone()).unwrap_or_else(|| self.share(&key, flow));
        let is_resync = *flow == Flow::Resync;
        self.schedule.mark(key, Mark { cause, share, is_resync, tick: self.tick, now: self.now });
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
            if let (Key::Templated(_), Some(tenant)) = (key, tenancy::tenant_named_in(&namespace)) {
                self.mark(Key::Tenant(tenant.into()), Cause::Report, &Flow::Tenant(tenant.into()));
                continue;
            }
            let flow = Flow::from(&namespace);
            if let Key::Definition(_) | Key::Applied(_) = key {
                self.mark_installs(None, &flow);
                self.mark_packages(&flow);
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
            self.timers.extend(key.requeue_at(self.view(now)).map(|at| (at, key.clone())));
            self.report(key, Origin::Write, Vec::new());
            self.refusals.forget(key);
            if let Key::Templated(key) = key {
                self.forget_body(key);
            }
            if let Some(quiet) = self.schedule.finish(key) {
                self.mark_claims(&quiet, Cause::Report, &Flow::from(&quiet));
            }
        }
        plan.write
    }

    /// Finds out whether a marked key needs a write, and in which phase.
    fn plan_a_job(&mut self, now: Timestamp) {
        if let Some(key) = self.schedule.pop_unplanned()
            && self.expectation_is_met(&key, now)
            && let Some(write) = self.plan(&key, now)
        {
            self.schedule.enqueue(&key, write.phase, Weight::of(write.size));
        }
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

    fn late_creates_until(&self) -> Timestamp {
        after(self.in_doubt_at.max(self.started_at).unwrap_or(self.now), CREATE_TIMEOUT)
    }

    fn late_applies_until(&self) -> Timestamp {
        let applies = |it: &&InFlight| {
            matches!(it.purpose, RequestPurpose::Write { key: Key::Applied(_), .. })
        };
        let in_flight =
            self.in_flight.values().filter(applies).map(|it| after(it.sent_at, CREATE_TIMEOUT));
        in_flight.fold(self.late_creates_until(), Timestamp::max)
    }

    fn marker_failure(&self) -> Option<&str> {
        self.barriers.marker_failure()
    }
}
