//! The engine, the server and the network between them, moved one random step at a time.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use coppice_core::{
    Action, Engine, Event, Next, Outcome, Request, Role, Settings, Stream, Ticket, Verb, Watch,
};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    edits::{Edit, MANAGED_KEY, Trait},
    oracle::Oracle,
    referee::{Author, Referee},
    server::*,
};

#[derive(Clone, Copy, Debug, Default)]
pub struct Faults {
    /// Streams stall and recover, each on its own.
    pub lag: bool,
    /// Watches break, and what was missed is never seen.
    pub relists: bool,
    /// Requests time out. They may have been applied, or be applied much later.
    pub lost_replies: bool,
    /// The chance of a crash after each write.
    pub crash_one_in: Option<u32>,
}

/// With a restart after each write, a loop of writes would take hours to use up the steps.
const MAX_WRITES: usize = 3_000;

enum Progress {
    Unlisted,
    Listing,
    /// The index in the log to go on from.
    Following(usize),
    Gone,
    /// The engine has been told that it cannot be listed.
    Broken,
    /// It is ahead of the server, which accepts it and sends nothing.
    Ahead,
}

enum Step {
    Advance(Stream),
    Perform(usize),
    Deliver(usize),
    Collect(Id),
    Count(Id),
    Establish(Id),
    Elect,
}

pub struct World {
    pub server: Server,
    pub faults: Faults,
    /// The kinds whose watches deliver nothing.
    pub stalled: BTreeSet<String>,
    /// The kinds that cannot be listed, in whole or in part.
    pub broken: BTreeSet<String>,
    /// Every write that the engine has sent, markers aside.
    pub writes: Vec<Request>,
    /// Every read and marker.
    pub probes: Vec<Request>,
    /// Off for scenes that the oracle does not cover.
    pub referee: Option<Referee>,
    /// Whether Kubernetes' controllers run even without a referee.
    pub has_controllers: bool,
    pub engine: Engine,
    pub now: Timestamp,
    wake_at: Option<Timestamp>,
    rng: fastrand::Rng,
    watches: BTreeMap<Stream, (Watch, Progress)>,
    /// Without a ticket, nobody waits for the answer any more.
    requests: Vec<(Option<Ticket>, Request)>,
    replies: Vec<Event>,
}

fn new_engine(role: Role) -> Engine {
    let mut settings = Settings::new("coppice-system".into());
    settings.managed_labels.push(MANAGED_KEY.parse().unwrap());
    Engine::new(Arc::new(settings), role)
}

fn is_real_write(request: &Request) -> bool {
    let own = |name: &str| name == "coppice-system";
    match &request.verb {
        Verb::Find(_)
        | Verb::Read(_)
        | Verb::ListSources
        | Verb::ListProvided
        | Verb::List
        | Verb::ListOne
        | Verb::TryCreate(_) => false,
        Verb::Patch(name, _) if own(name) => false,
        _ => !request.namespace.as_deref().is_some_and(own),
    }
}

fn shows(watch: &Watch, object: &Value) -> bool {
    watch.required_label().is_none_or(|label| object["metadata"]["labels"][label].is_string())
}

impl World {
    /// Coppice is installed, and Secrets and NetworkPolicies propagate.
    pub fn new(seed: u64) -> Self {
        let mut world = Self {
            server: Server::default(),
            faults: Faults::default(),
            stalled: BTreeSet::new(),
            broken: BTreeSet::new(),
            writes: Vec::new(),
            probes: Vec::new(),
            referee: Some(Referee::default()),
            has_controllers: false,
            engine: new_engine(Role::Writer(None)),
            now: Timestamp::UNIX_EPOCH,
            wake_at: None,
            rng: fastrand::Rng::with_seed(seed),
            watches: BTreeMap::new(),
            requests: Vec::new(),
            replies: Vec::new(),
        };
        for name in ["coppice-system", "kube-system"] {
            world.server.create(&id(NAMESPACES, "", name), json!({})).unwrap();
        }
        world.edits(&[Edit::Install, Edit::SetModes(Some("Propagate"), Some("Propagate"))]);
        world
    }

    /// r > a > b by anchors, a > c and r > d by parents, and two sources in r.
    pub fn with_example(seed: u64) -> Self {
        use Edit::*;
        let mut world = Self::new(seed);
        world.edits(&[
            CreateNamespace("r"),
            CreateNamespace("c"),
            CreateNamespace("d"),
            PutAnchor("r", "a", None),
        ]);
        world.settle();
        world.edits(&[
            PutAnchor("a", "b", None),
            SetParent("c", Some("a")),
            SetParent("d", Some("r")),
        ]);
        world.edits(&[BINDINGS, POLICIES].map(|kind| PutSource(kind, "r", "x", Trait::Plain)));
        world.settle();
        world.writes.clear();
        world
    }

    pub fn edit(&mut self, edit: &Edit) {
        self.server.now = self.now;
        edit.apply(&mut self.server);
        self.judge(Author::Others);
    }

    pub fn edits(&mut self, edits: &[Edit]) {
        edits.iter().for_each(|edit| self.edit(edit));
    }

    fn judge(&mut self, author: Author) {
        if let Some(referee) = &mut self.referee {
            referee.catch_up(&self.server, author);
        }
    }

    /// Some of what was in flight is lost, and some lands later. The successor may be a standby.
    pub fn restart(&mut self) {
        self.engine = new_engine(if self.rng.bool() { Role::Observer } else { Role::Writer(None) });
        self.watches.clear();
        self.replies.clear();
        self.requests.retain_mut(|(ticket, _)| {
            *ticket = None;
            self.rng.bool()
        });
    }

    pub fn in_flight(&self, plural: &str) -> usize {
        self.requests.iter().filter(|(_, request)| request.resource.plural == plural).count()
    }

    /// Takes the requests for a kind off the network. The engine hears that they have timed out.
    pub fn delay(&mut self, plural: &str) -> Vec<Request> {
        let delayed = self
            .requests
            .extract_if(.., |(_, it)| it.resource.plural == plural && is_real_write(it));
        let (tickets, requests): (Vec<_>, _) = delayed.unzip();
        let timeout = |ticket| Event::Answered(ticket, Outcome::Unknown("timeout".into()));
        self.replies.extend(tickets.into_iter().flatten().map(timeout));
        requests
    }

    pub fn interrupt(&mut self, plural: &str) {
        let (watch, _) = self.watches.values().find(|(w, _)| w.resource.plural == plural).unwrap();
        self.engine.handle(Event::Interrupted(watch.stream, "timeout".into()), self.now);
    }

    /// Goes back to a snapshot of etcd. Only the watch of Namespaces finds that out.
    pub fn roll_back(&mut self, snapshot: Server) {
        (self.server, self.referee, self.has_controllers) = (snapshot, None, true);
        for (stream, (_, progress)) in &mut self.watches {
            let notices = *stream == Stream::Namespaces;
            *progress = if notices { Progress::Unlisted } else { Progress::Ahead };
        }
    }

    pub fn run_a_while(&mut self) {
        let steps = [0, 3, 30, 200][self.rng.usize(..4)];
        for _ in 0..steps {
            self.disturb();
            if !self.step() {
                self.now += Duration::from_millis(200);
            }
        }
    }

    /// Runs for a span of simulated time, or until there is nothing left to wait for.
    pub fn run_for(&mut self, span: Duration) -> bool {
        let end = self.now + span;
        for _ in 0..1_000_000 {
            if self.faults.crash_one_in.is_some() && self.writes.len() > MAX_WRITES {
                break;
            }
            if !self.step() {
                match self.wake_at {
                    Some(time) if time <= end => self.now = self.now.max(time),
                    wake_at => return wake_at.is_none(),
                }
            }
        }
        panic!("the engine never rests; its last writes: {:#?}", self.writes.rchunks(3).next());
    }

    pub fn settle(&mut self) {
        self.stalled.clear();
        self.broken.clear();
        let rested = self.run_for(Duration::from_secs(600));
        assert!(
            rested,
            "the engine keeps trying; its last writes and probes: {:?}",
            [&self.writes, &self.probes].map(|sent| sent.rchunks(3).next())
        );
    }

    pub fn settle_and_check(&mut self) {
        self.settle();
        Oracle(&self.server.objects).assert_converged();
        assert_eq!(self.engine.metrics(self.now).queued, 0, "a job has been left behind");
    }

    pub fn assert_restart_is_invisible(&mut self) {
        self.writes.clear();
        self.restart();
        self.settle();
        assert!(self.writes.is_empty(), "a restart wrote {:#?}", self.writes);
        if self.rng.u32(..4) == 0 {
            self.assert_a_broken_watch_is_not_taken_for_empty();
        }
    }

    fn assert_a_broken_watch_is_not_taken_for_empty(&mut self) {
        let plurals = self.watches.values().map(|(watch, _)| watch.resource.plural.clone());
        let plural = self.rng.choice(plurals.collect::<Vec<_>>()).unwrap();
        self.restart();
        self.broken.insert(plural.clone());
        self.run_for(Duration::from_secs(60));
        // The HNCConfiguration says what is wrong, and an anchor that is not ready points to it.
        let is_report = |write: &Request| match write.resource.plural.as_str() {
            ANCHORS => format!("{:?}", write.verb).contains("see the HNCConfiguration"),
            plural => plural == CONFIGS,
        };
        self.writes.retain(|write| !is_report(write));
        assert!(self.writes.is_empty(), "without {plural}, a restart wrote {:#?}", self.writes);
    }

    fn disturb(&mut self) {
        let Some(stream) = self.rng.choice(self.watches.keys().copied()) else { return };
        let (watch, progress) = self.watches.get_mut(&stream).unwrap();
        let plural = &watch.resource.plural;
        if self.faults.lag && self.rng.u32(..6) == 0 {
            if self.rng.u32(..4) == 0 {
                self.stalled.insert(plural.clone());
            } else {
                self.stalled.remove(plural);
            }
        }
        if self.faults.relists && self.rng.u32(..40) == 0 && !matches!(progress, Progress::Gone) {
            *progress = Progress::Unlisted;
            if self.rng.bool() {
                self.engine.handle(Event::Interrupted(stream, "connection reset".into()), self.now);
            }
        }
        if self.faults.relists && self.rng.u32(..60) == 0 && !self.broken.remove(plural) {
            self.broken = BTreeSet::from([plural.clone()]);
        }
        if self.faults.lost_replies && self.rng.u32(..12) == 0 {
            let unanswered = self.requests.iter_mut().find_map(|(ticket, _)| ticket.take());
            self.replies
                .extend(unanswered.map(|t| Event::Answered(t, Outcome::Unknown("timeout".into()))));
        }
    }

    /// Returns whether there was anything to do.
    pub fn step(&mut self) -> bool {
        self.server.now = self.now;
        self.poll_engine();
        let streams = self.watches.keys().filter(|stream| self.can_advance(stream));
        let mut steps: Vec<Step> = streams.copied().map(Step::Advance).collect();
        steps.extend(self.rng.choice(0..self.requests.len()).map(Step::Perform));
        steps.extend(self.rng.choice(0..self.replies.len()).map(Step::Deliver));
        if self.referee.is_some() || self.has_controllers {
            steps.extend(self.rng.choice(self.server.garbage()).map(Step::Collect));
            steps.extend(self.rng.choice(self.server.uncounted()).map(Step::Count));
            steps.extend(self.server.unestablished().pop().map(Step::Establish));
        }
        if !self.engine.is_writer() && (steps.is_empty() || self.rng.u32(..40) == 0) {
            steps.push(Step::Elect);
        }
        match self.rng.choice(steps) {
            None => return false,
            Some(Step::Elect) => self.engine.handle(Event::Appointed(Role::Writer(None)), self.now),
            Some(Step::Advance(stream)) => self.advance(stream),
            Some(Step::Perform(index)) => self.perform(index),
            Some(Step::Deliver(index)) => {
                self.engine.handle(self.replies.swap_remove(index), self.now)
            }
            Some(Step::Count(id)) => {
                self.server.count(&id);
                self.judge(Author::Others);
            }
            Some(Step::Establish(id)) => self.server.establish(&id),
            Some(Step::Collect(id)) => {
                self.server.collect(&id);
                self.judge(Author::Others);
            }
        }
        self.now += Duration::from_micros(100);
        true
    }

    fn poll_engine(&mut self) {
        self.wake_at = loop {
            match self.engine.next(self.now) {
                Next::Idle(until) => break until,
                Next::Busy => {}
                Next::Act(Action::Watch(watch)) => {
                    drop(self.watches.insert(watch.stream, (watch, Progress::Unlisted)))
                }
                Next::Act(Action::Unwatch(stream)) => drop(self.watches.remove(&stream)),
                Next::Act(Action::Discover) => {
                    self.replies.push(Event::Discovered(Server::catalog()))
                }
                Next::Act(Action::Send(ticket, request)) => {
                    let sent =
                        if is_real_write(&request) { &mut self.writes } else { &mut self.probes };
                    sent.push(request.clone());
                    self.requests.push((Some(ticket), request));
                }
            }
        };
    }

    fn perform(&mut self, index: usize) {
        let (ticket, request) = self.requests.swap_remove(index);
        let (counts, before) = (is_real_write(&request), self.server.revision());
        let is_list = !counts && !matches!(request.verb, Verb::Patch(..) | Verb::Create(_));
        let outcome = match is_list && self.broken.contains(&request.resource.plural) {
            true => Outcome::Refused(403, "forbidden".into()),
            false => self.server.perform(request),
        };
        self.judge(Author::Coppice);
        self.replies.extend(ticket.map(|ticket| Event::Answered(ticket, outcome)));
        let wrote = counts && self.server.revision() != before;
        if wrote && self.faults.crash_one_in.is_some_and(|odds| self.rng.u32(..odds) == 0) {
            self.restart();
        }
    }

    fn next_change(&self, watch: &Watch, from: usize) -> Option<&Change> {
        self.server.log[from..].iter().find(|Change { id, before, after, .. }| {
            id.plural == watch.resource.plural
                && after.iter().chain(before).any(|o| shows(watch, o))
        })
    }

    fn can_advance(&self, stream: &Stream) -> bool {
        let (watch, progress) = &self.watches[stream];
        let plural = &watch.resource.plural;
        !self.stalled.contains(plural)
            && match progress {
                Progress::Ahead => false,
                Progress::Broken => !self.broken.contains(plural),
                _ if self.broken.contains(plural) => true,
                Progress::Unlisted | Progress::Listing => true,
                Progress::Following(from) => {
                    self.next_change(watch, *from).is_some() || !self.server.serves(plural)
                }
                Progress::Gone => self.server.serves(plural),
            }
    }

    fn advance(&mut self, stream: Stream) {
        let (watch, progress) = &self.watches[&stream];
        let plural = &watch.resource.plural;
        let (event, next) = match progress {
            _ if self.broken.contains(plural) => {
                (Event::Interrupted(stream, "forbidden".into()), Progress::Broken)
            }
            _ if !self.server.serves(plural) => (Event::Gone(stream), Progress::Gone),
            Progress::Unlisted | Progress::Gone | Progress::Broken | Progress::Ahead => {
                (Event::Listing(stream), Progress::Listing)
            }
            Progress::Listing => {
                let objects = self
                    .server
                    .all(plural)
                    .filter(|(_, object)| shows(watch, object))
                    .map(|(_, object)| watch.read(object.clone()).unwrap().without_content());
                let listed = Event::Listed(stream, objects.collect(), self.server.revision());
                (listed, Progress::Following(self.server.log.len()))
            }
            Progress::Following(from) => {
                let Change { revision, before, after, .. } =
                    self.next_change(watch, *from).unwrap();
                let mut object = after.clone().or(before.clone()).unwrap();
                object["metadata"]["resourceVersion"] = json!(revision.to_string());
                let event = if after.is_some() { Event::Changed } else { Event::Removed };
                (
                    event(stream, watch.read(object).unwrap()),
                    Progress::Following(revision.0 as usize),
                )
            }
        };
        self.watches.get_mut(&stream).unwrap().1 = next;
        self.engine.handle(event, self.now);
    }
}
