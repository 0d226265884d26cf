//! The work queue. Marking a key gives it a job, or has its job planned again. A job holds no
//! payload, so it cannot go stale.
//!
//! ```text
//! mark ─▶ Unplanned ─▶ Ready ─▶ InFlight ─▶ Resting ─▶ Unplanned ─▶ nothing to write: the job ends
//!                       ▲ ▼
//!         AwaitingSync, Held, Parked
//! ```

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use coppice_api::Name;
use jiff::Timestamp;

use super::{
    queue::{FairQueue, Line, PlanQueue, Size, Weight},
    share::Share,
};
use crate::{
    plan::{Key, Phase},
    types::{Digest, HashMap, ResourceVersion, Tick},
};

/// A resync of more keys than this is bulk work, however little of it each team has.
const BULK_RESYNC: usize = 64;

/// Why a key is marked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// Something that the object is derived from has changed.
    Input,
    /// The object itself has changed, whether Coppice or someone else wrote it.
    Drift,
    /// Only something that the object's status reports has changed. Sync barriers that were passed
    /// stay valid, so churn cannot starve the write.
    Report,
}

/// One marking of a key.
pub(super) struct Mark {
    pub cause: Cause,
    pub share: Share,
    pub is_resync: bool,
    pub tick: Tick,
    pub now: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Unplanned,
    Ready,
    AwaitingSync,
    /// The job waits for an earlier phase in its namespace.
    Held,
    /// The job waits until its key is marked, or a stream's health changes.
    Parked,
    InFlight,
    /// The job waits until its key is marked, or until this time.
    Resting(Timestamp),
}

/// A write that the watch has yet to show.
#[derive(Clone, Copy, Debug)]
pub(super) struct Expectation {
    pub revision: ResourceVersion,
    pub content: Option<Digest>,
    pub give_up_at: Timestamp,
}

#[derive(Debug)]
pub(super) struct Job {
    state: State,
    pub share: Share,
    /// Whether the job came from a list.
    is_resync: bool,
    pub phase: Phase,
    weight: Weight,
    /// The line of the fair queue that the job is in, if any.
    line: Option<Line>,
    marked_at: Tick,
    marked_in_flight: bool,
    /// When the key was first marked since its last write, for any cause other than drift.
    pub prompted_at: Option<Timestamp>,
    pub failures: u32,
    pub expectation: Option<Expectation>,
}

impl Job {
    /// Records that the job's request has finished. The job rests until `rest_until` if that is
    /// given, unless its key was marked while the request was in flight.
    pub fn land(&mut self, rest_until: Option<Timestamp>) {
        let marked = std::mem::take(&mut self.marked_in_flight);
        self.state = (rest_until.filter(|_| !marked)).map_or(State::Unplanned, State::Resting);
    }

    /// Returns the namespace whose order and readiness the job is part of. A template can be anything
    /// and an owner can write it, so one that fails holds nothing back.
    fn lane<'a>(&self, key: &'a Key) -> Option<&'a Name> {
        key.lane().filter(|_| self.failures == 0 || !matches!(key, Key::Templated(_)))
    }

    fn is_stuck(&self) -> bool {
        self.failures > 0 || self.state == State::Parked
    }

    fn is_resyncing(&self) -> bool {
        self.is_resync && !self.is_stuck() && self.state != State::Held
    }
}

/// The jobs of one namespace.
#[derive(Debug, Default)]
struct Lane {
    /// The number of jobs for each phase, counted separately by whether they are stuck.
    jobs: BTreeMap<(Phase, bool), usize>,
    /// The number of jobs whose phase is not known yet.
    unplanned: usize,
    held: BTreeSet<(Phase, Key)>,
    parked: BTreeSet<Key>,
}

impl Lane {
    /// Whether a job of this phase must wait. The order is: add restrictions, remove grants, add
    /// grants, remove restrictions.
    ///
    /// A failing restriction holds back grants. A failing revocation keeps restrictions in place.
    fn holds_back(&self, phase: Phase) -> bool {
        let moving = |phase: Phase| self.jobs.contains_key(&(phase, false));
        let any = |phase: Phase| moving(phase) || self.jobs.contains_key(&(phase, true));
        match phase {
            Phase::Grant | Phase::Loosen if self.unplanned > 0 => true,
            Phase::Grant => any(Phase::Restrict) || moving(Phase::Revoke),
            Phase::Loosen => any(Phase::Restrict) || any(Phase::Revoke) || moving(Phase::Grant),
            Phase::Unordered | Phase::Restrict | Phase::Revoke => false,
        }
    }

    fn release(&mut self) -> Vec<Key> {
        let first = self.held.first().map(|(phase, _)| *phase);
        let last = self.held.last().map(|(phase, _)| *phase);
        let mut released = Vec::new();
        for phase in first.into_iter().chain(last) {
            if !self.holds_back(phase) {
                let free = self.held.extract_if(.., |(held, _)| *held == phase);
                released.extend(free.map(|(_, key)| key));
            }
        }
        released
    }
}

#[derive(Debug, Default)]
pub(super) struct Schedule {
    jobs: HashMap<Key, Job>,
    unplanned: PlanQueue,
    ready: FairQueue,
    /// The lines of bulk work that is only partly planned. The rest of it is no small change.
    unfinished: Vec<Line>,
    /// The jobs that have spent their turn on reading content, and go on with it.
    resumed: VecDeque<(Key, Size)>,
    index: Index,
}

/// Indexes of the jobs by state. Change a job only through [`Schedule::update`], which keeps them.
#[derive(Debug, Default)]
struct Index {
    lanes: HashMap<Name, Lane>,
    resting: BTreeSet<(Timestamp, Key)>,
    parked: BTreeSet<Key>,
    resyncing: usize,
}

impl Index {
    fn add(&mut self, key: &Key, job: &Job) {
        self.resyncing += usize::from(job.is_resyncing());
        if let State::Resting(until) = job.state {
            self.resting.insert((until, key.clone()));
        } else if job.state == State::Parked {
            self.parked.insert(key.clone());
        }
        if let Some(namespace) = job.lane(key) {
            let lane = self.lanes.entry(namespace.clone()).or_default();
            *lane.jobs.entry((job.phase, job.is_stuck())).or_default() += 1;
            lane.unplanned += usize::from(job.state == State::Unplanned);
            if job.state == State::Held {
                lane.held.insert((job.phase, key.clone()));
            } else if job.state == State::Parked {
                lane.parked.insert(key.clone());
            }
        }
    }

    fn remove(&mut self, key: &Key, job: &Job) {
        self.resyncing -= usize::from(job.is_resyncing());
        if let State::Resting(until) = job.state {
            self.resting.remove(&(until, key.clone()));
        } else if job.state == State::Parked {
            self.parked.remove(key);
        }
        if let Some(lane) = job.lane(key).and_then(|ns| self.lanes.get_mut(ns)) {
            let counted = (job.phase, job.is_stuck());
            lane.jobs.entry(counted).and_modify(|count| *count -= 1);
            lane.jobs.retain(|_, count| *count > 0);
            lane.unplanned -= usize::from(job.state == State::Unplanned);
            if job.state == State::Held {
                lane.held.remove(&(job.phase, key.clone()));
            } else if job.state == State::Parked {
                lane.parked.remove(key);
            }
        }
    }
}

impl Schedule {
    pub fn mark(&mut self, key: Key, mark: Mark) {
        let Mark { cause, share, is_resync, tick, now } = mark;
        let prompted_at = (cause != Cause::Drift).then_some(now);
        let marked = self.update(&key, |job| {
            job.prompted_at = job.prompted_at.or(prompted_at);
            if cause != Cause::Report {
                job.marked_at = tick;
            }
            if cause == Cause::Input {
                (job.share, job.is_resync) = (share.clone(), is_resync);
            }
            match job.state {
                State::InFlight => job.marked_in_flight = true,
                _ => job.state = State::Unplanned,
            }
        });
        if marked.is_none() {
            let job = Job {
                state: State::Unplanned,
                share,
                is_resync,
                phase: Phase::Unordered,
                weight: Weight::LIGHT,
                line: None,
                marked_at: tick,
                marked_in_flight: false,
                prompted_at,
                failures: 0,
                expectation: None,
            };
            self.index.add(&key, &job);
            self.unplanned.push(&job.share, key.clone());
            self.jobs.insert(key, job);
        }
    }

    /// Changes a job, and puts it in whichever queue its new state calls for.
    pub fn update<T>(&mut self, key: &Key, change: impl FnOnce(&mut Job) -> T) -> Option<T> {
        let job = self.jobs.get_mut(key)?;
        let before = job.state;
        self.index.remove(key, job);
        let result = change(job);
        self.index.add(key, job);
        if job.state == State::Unplanned && before != State::Unplanned {
            self.unplanned.push(&job.share, key.clone());
        } else if job.state == State::Ready {
            let line = Line { share: job.share.clone(), revokes: job.phase == Phase::Revoke };
            if job.line.as_ref() != Some(&line) {
                let is_bulk = job.is_resync && !line.revokes && self.index.resyncing > BULK_RESYNC
                    || self.unfinished.contains(&line);
                let size = if is_bulk { Size::Bulk } else { Size::Small };
                self.ready.push(&line, key.clone(), job.weight, size);
                job.line = Some(line);
            }
        }
        self.release_held(key);
        Some(result)
    }

    pub fn set_state(&mut self, key: &Key, state: State) {
        self.update(key, |job| job.state = state);
    }

    pub fn enqueue(&mut self, key: &Key, phase: Phase, weight: Weight) {
        self.update(key, |job| (job.phase, job.weight, job.state) = (phase, weight, State::Ready));
    }

    /// Ends a job. Returns its namespace if no other job is left there.
    pub fn finish(&mut self, key: &Key) -> Option<Name> {
        let job = self.jobs.remove(key)?;
        self.index.remove(key, &job);
        self.release_held(key);
        if self.jobs.is_empty() && self.jobs.capacity() > 1024 {
            // Free the memory that a large fan-out allocated.
            *self = Self::default();
        }
        let namespace = key.lane()?;
        let lane = self.index.lanes.get(namespace);
        lane.is_none_or(|lane| lane.jobs.is_empty()).then(|| {
            self.index.lanes.remove(namespace);
            namespace.clone()
        })
    }

    fn release_held(&mut self, beside: &Key) {
        let lane = beside.lane().and_then(|ns| self.index.lanes.get_mut(ns));
        for key in lane.map(Lane::release).unwrap_or_default() {
            self.set_state(&key, State::Ready);
        }
    }

    pub fn pop_unplanned(&mut self) -> Option<Key> {
        self.unplanned.pop()
    }

    pub fn is_planning(&self) -> bool {
        !self.unplanned.is_empty()
    }

    pub fn has_bulk_work(&self) -> bool {
        self.ready.has_bulk_work()
    }

    /// Pops the job whose turn it is.
    pub fn pop_ready(&mut self, up_to: Size) -> Option<(Key, Size)> {
        while let Some((key, size)) = self.resumed.pop_front() {
            if self.job(&key).is_some_and(|job| job.state == State::AwaitingSync) {
                return Some((key, size));
            }
        }
        self.unfinished.retain(|line| self.unplanned.has(&line.share));
        loop {
            let (key, size) = self.ready.pop(up_to)?;
            if let Some(job) = self.jobs.get_mut(&key) {
                if let Some(line) = job.line.take()
                    && size == Size::Bulk
                    && self.unplanned.has(&line.share)
                    && !self.unfinished.contains(&line)
                {
                    self.unfinished.push(line);
                }
                if job.state == State::Ready {
                    return Some((key, size));
                }
            }
        }
    }

    pub fn barrier_passed(&mut self, key: &Key) {
        if (self.jobs.get(key)).is_some_and(|job| job.state == State::AwaitingSync) {
            self.set_state(key, State::Ready);
        }
    }

    /// Lets a job go ahead of the queue, before the content that it has read can be evicted again.
    pub fn resume(&mut self, key: Key, size: Size) {
        self.resumed.push_back((key, size));
    }

    /// Has a job that rests planned again.
    pub fn wake(&mut self, key: &Key) {
        if self.job(key).is_some_and(|job| matches!(job.state, State::Resting(_))) {
            self.set_state(key, State::Unplanned);
        }
    }

    pub fn wake_due(&mut self, now: Timestamp) {
        while let Some((_, key)) = self.index.resting.first().filter(|(at, _)| *at <= now) {
            self.set_state(&key.clone(), State::Unplanned);
        }
    }

    pub fn wake_parked(&mut self) {
        for key in self.index.parked.clone() {
            self.set_state(&key, State::Unplanned);
        }
    }

    pub fn parked_in(&self, namespace: &str) -> impl Iterator<Item = &Key> {
        self.index.lanes.get(namespace).into_iter().flat_map(|lane| &lane.parked)
    }

    pub fn due(&self) -> Option<Timestamp> {
        self.index.resting.first().map(|(at, _)| *at)
    }

    pub fn len(&self) -> usize {
        self.jobs.len()
    }

    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.jobs.values()
    }

    pub fn job(&self, key: &Key) -> Option<&Job> {
        self.jobs.get(key)
    }

    pub fn marked_at(&self, key: &Key) -> Tick {
        self.job(key).map(|job| job.marked_at).unwrap_or_default()
    }

    pub fn is_out_of_turn(&self, key: &Key) -> bool {
        let lane = self.job(key).and_then(|job| self.index.lanes.get(job.lane(key)?));
        (lane.zip(self.job(key))).is_some_and(|(lane, job)| lane.holds_back(job.phase))
    }

    pub fn is_busy(&self, namespace: &str) -> bool {
        self.index.lanes.get(namespace).is_some_and(|lane| !lane.jobs.is_empty())
    }

    /// Whether a job that came from a list can still make progress.
    pub fn is_resyncing(&self) -> bool {
        self.index.resyncing > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mark(schedule: &mut Schedule, name: &str, path: [&str; 2]) {
        let (share, now) = (Share(path.map(Name::from).into()), Timestamp::UNIX_EPOCH);
        let mark = Mark { cause: Cause::Input, share, is_resync: false, tick: Tick(0), now };
        schedule.mark(Key::Hierarchy(name.into()), mark);
    }

    #[test]
    fn a_subtree_with_much_to_plan_does_not_hold_up_its_sibling() {
        let (mut schedule, quiet) = (Schedule::default(), Key::Hierarchy("quiet".into()));
        (0..1_000).for_each(|it| mark(&mut schedule, &format!("loud-{it}"), ["org", "loud"]));
        mark(&mut schedule, "quiet", ["org", "quiet"]);
        assert!([(); 66].map(|()| schedule.pop_unplanned()).contains(&Some(quiet.clone())));
        schedule.enqueue(&quiet, Phase::Revoke, Weight::LIGHT);
        assert_eq!(schedule.pop_ready(Size::Small), Some((quiet, Size::Small)));
    }
}
