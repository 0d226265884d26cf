//! Gives the next job its turn: sends its write, or finds what it must wait for.

use jiff::Timestamp;

use super::{
    COUNT_INTERVAL, Engine, Load, RequestPurpose,
    protocol::Action,
    queue::{Size, Weight},
    schedule::State,
};
use crate::{
    features::config,
    plan::{Key, Phase, Since, SyncCheck, Write, findings::Origin},
    state::Health,
    types::{Stream, Verb, after},
};

pub(super) enum Turn {
    Sent(Action),
    /// A job has had its turn, and could not send.
    Passed,
    /// No job can have a turn until the next event, or until this time.
    Blocked(Option<Timestamp>),
}

impl Engine {
    pub(super) fn take_a_turn(&mut self, now: Timestamp) -> Turn {
        if self.in_flight.len() >= self.window.size() {
            return Turn::Blocked(None);
        }
        if let Some((check, load, request)) = self.barriers.ask(&self.model, self.tick, now) {
            return Turn::Sent(self.send(RequestPurpose::SyncCheck(check), load, request));
        }
        let (room, throttled_until) = self.window.room_for_bulk(now);
        let bulk = self.in_flight.values().map(|it| it.load).filter(|it| it.size == Size::Bulk);
        let bulk: usize = bulk.map(|it| it.weight.get()).sum();
        let is_full = bulk >= room;
        let up_to = if is_full { Size::Small } else { Size::Bulk };
        let Some((key, size)) = self.schedule.pop_ready(up_to) else {
            return Turn::Blocked(throttled_until.filter(|_| is_full));
        };
        // Retries, status counters and CRD questions are not urgent, so they do not slow bulk writes.
        if size == Size::Small
            && (bulk > 0 || self.schedule.has_bulk_work())
            && let Some(job) = self.schedule.job(&key).filter(|job| job.failures == 0)
            && !matches!(
                key,
                Key::Config | Key::Quota { .. } | Key::TenantOwner(_) | Key::Question(_)
            )
        {
            self.window.hurry(job.share.team(), job.phase, now);
        }
        self.dispatch(key, size, now).map_or(Turn::Passed, Turn::Sent)
    }

    /// Sends the key's write, or puts its job in the waiting state for whatever blocks it.
    fn dispatch(&mut self, key: Key, size: Size, now: Timestamp) -> Option<Action> {
        let write = self.plan(&key, now)?;
        let load = Load { size, weight: Weight::of(write.size) };
        if let Some(state) = self.obstacle(&key, &write, load, now) {
            self.schedule.set_state(&key, state);
            return None;
        }
        if key == Key::Config {
            self.counted_at = Some(now);
        }
        self.schedule.set_state(&key, State::InFlight);
        let overwrites = matches!(write.request.verb, Verb::Update(..) | Verb::Replace(..));
        self.work.entry(key.stream()).or_default().sent(overwrites, now);
        self.count_for_team(&key, write.size);
        write.content.into_iter().for_each(|digest| self.model.contents.touch(digest));
        let purpose = RequestPurpose::Write {
            key,
            content: write.content,
            announcements: write.announcements,
        };
        Some(self.send(purpose, load, write.request))
    }

    fn obstacle(&mut self, key: &Key, write: &Write, load: Load, now: Timestamp) -> Option<State> {
        let waits_for_others = matches!(write.phase, Phase::Grant | Phase::Loosen);
        if *self.model.health(key.stream()) != Health::Live
            || !write.has_its_streams(&self.model)
            || write.is_premature
            || waits_for_others && !self.ordered_kinds_are_known()
        {
            return Some(State::Parked);
        }
        if let Some(until) = write
            .not_before
            .filter(|&until| now < until)
            .or_else(|| self.lacks_room_until(key, write))
        {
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
        let is_content = |(check, _): &(&SyncCheck, _)| matches!(check, SyncCheck::Content(..));
        if !self.barriers.require(
            &self.model,
            key,
            needs.clone().filter(|it| !is_content(it)),
            load,
        ) {
            return Some(State::AwaitingSync);
        }
        if self.schedule.is_out_of_turn(key) {
            return Some(State::Held);
        }
        // Content is read last, so that it is used before it can be evicted.
        if self.barriers.require(&self.model, key, needs.filter(is_content), load) {
            return None;
        }
        if let Some(cause) = self.barriers.content_failure(&write.needs) {
            self.report(key, Origin::Write, key.failure_findings(self.view(now), &cause));
            self.schedule.update(key, |job| job.failures = job.failures.max(1));
        }
        Some(State::AwaitingSync)
    }

    /// Whether Roles and RoleBindings have been listed, and the restriction kinds are known.
    fn ordered_kinds_are_known(&self) -> bool {
        let mut kinds = self.model.kinds.iter();
        self.model.kinds_are_known()
            && kinds.all(|(id, kind)| {
                !kind.is_enforced() || self.model.has_been_listed(Stream::Objects(id))
            })
    }
}
