//! Rate control: the limit on requests in flight, the retry backoff, and hot loop detection.

use std::{collections::HashMap, num::NonZeroUsize, time::Duration};

use coppice_api::Name;
use jiff::Timestamp;

use super::Role;
use crate::{
    plan::{Key, Phase},
    types::after,
};

/// Returns when to retry after this many failures in a row: from 250 ms up to 10 s later.
pub(super) fn retry_at(now: Timestamp, failures: u32) -> Timestamp {
    let wait = Duration::from_millis(125) * 2_u32.pow(failures.min(7));
    after(now, wait.min(Duration::from_secs(10)))
}

/// The limit on requests in flight: enough to keep the API server busy, and no more.
///
/// By Little's law, the server is working on `size × fastest / mean` of them. The rest only queue
/// there and delay other clients, so the size follows that figure, as TCP Vegas does.
#[derive(Debug)]
pub(super) struct Window {
    size: usize,
    ceiling: usize,
    fastest: Duration,
    /// The number of responses in this round. `took` is their total latency.
    answers: u32,
    took: Duration,
    /// Whether this round has already halved the size. Requests that were in flight together report
    /// the same overload, so it counts once.
    halved: bool,
    hurried_until: Timestamp,
    revoking_until: Timestamp,
    /// Until when each team has used up its part of the time that bulk writes are throttled.
    hurries_paid_until: HashMap<Name, Timestamp>,
}

impl Window {
    /// How many requests may queue at the server. With fewer, etcd commits smaller batches.
    const SURPLUS: usize = 24;
    const CEILING: usize = 64;
    /// How long bulk writes stay throttled: enough to span two steps of a small change.
    const HURRY: Duration = Duration::from_millis(60);
    /// In the long run, one team throttles them for no more than a quarter of the time.
    const HURRY_PRICE: u32 = 4;
    /// How far ahead a team may spend that time.
    const HURRY_CREDIT: Duration = Duration::from_secs(20);

    pub fn new(role: Role) -> Self {
        let ceiling = match role {
            Role::Writer(limit) => limit.map_or(Self::CEILING, NonZeroUsize::get),
            Role::Observer => 0,
        };
        Self {
            size: ceiling.min(Self::SURPLUS),
            ceiling,
            fastest: Duration::MAX,
            answers: 0,
            took: Duration::ZERO,
            halved: false,
            hurried_until: Timestamp::MIN,
            revoking_until: Timestamp::MIN,
            hurries_paid_until: HashMap::new(),
        }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Throttles bulk writes briefly. A small change is several requests in a row, and each would
    /// otherwise wait behind the bulk writes that are queued at the API server.
    pub fn hurry(&mut self, team: Name, phase: Phase, now: Timestamp) {
        self.hurries_paid_until.retain(|_, until| now < *until);
        let paid_until = self.hurries_paid_until.entry(team).or_insert(now);
        if *paid_until > after(now, Self::HURRY_CREDIT) {
            return;
        }
        let until = after(now, Self::HURRY);
        let so_far = if phase == Phase::Revoke { self.revoking_until } else { self.hurried_until };
        let added = until.duration_since(so_far.max(now)).unsigned_abs();
        (*paid_until, self.hurried_until) = (after(*paid_until, added * Self::HURRY_PRICE), until);
        if phase == Phase::Revoke {
            self.revoking_until = self.hurried_until;
        }
    }

    /// Returns the weight of bulk writes that may be in flight, and until when if they are
    /// throttled. They give up only the surplus that queues at the server, so they never stop.
    pub fn room_for_bulk(&self, now: Timestamp) -> (usize, Option<Timestamp>) {
        if self.hurried_until <= now {
            return (self.size, None);
        }
        if now < self.revoking_until {
            // For a revocation, they also leave half of the server free.
            return (self.size.saturating_sub(Self::SURPLUS).max(2) / 2, Some(self.revoking_until));
        }
        let share = self.size.saturating_sub(Self::SURPLUS - 3).max(self.size.div_ceil(6));
        (share, Some(self.hurried_until))
    }

    pub fn overloaded(&mut self) {
        if !self.halved || self.answers as usize >= 2 * self.size {
            (self.size, self.answers, self.took) = (self.size.div_ceil(2), 0, Duration::ZERO);
        }
        (self.halved, self.answers) = (true, self.answers + 1);
    }

    /// Records a write's latency, and resizes the window after each round. `in_flight` includes
    /// this write. A window that is not full gives no evidence about the right size.
    pub fn answered(&mut self, took: Duration, in_flight: usize) {
        self.fastest = self.fastest.min(took);
        if in_flight < self.size {
            return;
        }
        (self.answers, self.took) = (self.answers + 1, self.took.saturating_add(took));
        if self.answers as usize >= 2 * self.size {
            let at_work =
                self.size as f64 * self.fastest.div_duration_f64(self.took / self.answers);
            let wanted = (at_work as usize).saturating_add(Self::SURPLUS);
            let growth = if std::mem::take(&mut self.halved) { 0 } else { self.size / 8 + 1 };
            self.size = wanted.clamp(self.size.div_ceil(2), self.size + growth).min(self.ceiling);
            (self.answers, self.took) = (0, Duration::ZERO);
        }
    }
}

/// Detects another controller that keeps undoing a write, by counting how often an object is
/// rewritten although its inputs have not changed.
#[derive(Debug, Default)]
pub(super) struct HotLoopDetector {
    repairs: HashMap<Key, (u32, Timestamp)>,
    tidied_at: Timestamp,
}

impl HotLoopDetector {
    /// This many repairs are made without backoff, which covers a person's stray edits.
    const PROMPT_REPAIRS: u32 = 5;
    const MEMORY: Duration = Duration::from_secs(60);

    pub fn repaired(&mut self, key: &Key, now: Timestamp) {
        let (count, at) = self.repairs.entry(key.clone()).or_default();
        (*count, *at) = (count.saturating_add(1), now);
    }

    /// Returns until when to back off, and leave the object as the other controller wrote it.
    pub fn backoff_until(&self, key: &Key, now: Timestamp) -> Option<Timestamp> {
        let &(count, at) = self.repairs.get(key)?;
        Some(retry_at(at, count.checked_sub(Self::PROMPT_REPAIRS)?)).filter(|&until| now < until)
    }

    pub fn forget(&mut self, key: &Key) {
        self.repairs.remove(key);
    }

    pub fn forget_old(&mut self, now: Timestamp) {
        if after(self.tidied_at, Self::MEMORY) <= now {
            self.tidied_at = now;
            (self.repairs).retain(|_, (_, at)| now < after(*at, Self::MEMORY));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the size at which a window settles against this many server workers of 10 ms each.
    fn settle(window: &mut Window, workers: usize) -> usize {
        for _ in 0..10_000 {
            let turns = (window.size() as f64 / workers as f64).max(1.0);
            window.answered(Duration::from_millis(10).mul_f64(turns), window.size());
        }
        window.size()
    }

    #[test]
    fn the_window_follows_what_the_server_can_take() {
        let mut window = Window::new(Role::Writer(None));
        assert_eq!(settle(&mut window, 1_000), 64);
        assert!((53..=54).contains(&settle(&mut window, 30)), "{window:?}");
        assert!((25..=26).contains(&settle(&mut window, 2)), "{window:?}");
        assert_eq!(settle(&mut Window::new(Role::Writer(NonZeroUsize::new(5))), 1_000), 5);
    }

    #[test]
    fn an_overloaded_server_halves_it_once_for_all_that_were_in_flight() {
        let mut window = Window::new(Role::Writer(None));
        (0..24).for_each(|_| window.overloaded());
        assert_eq!(window.size(), 12);
        (0..100).for_each(|_| window.overloaded());
        assert_eq!(window.size(), 1);
        assert_eq!(settle(&mut window, 1_000), 64);
    }

    #[test]
    fn a_trickle_from_one_team_leaves_bulk_writes_most_of_the_time() {
        let mut window = Window::new(Role::Writer(None));
        let at = |step: u64| after(Timestamp::UNIX_EPOCH, Duration::from_millis(10 * step));
        let mut throttles = |team: &str, step: u64| {
            window.hurry(team.into(), Phase::Revoke, at(step));
            window.room_for_bulk(at(step)).1.is_some()
        };
        assert!((0..500).all(|step| throttles("loud", step)));
        assert!((500..10_500).filter(|&step| throttles("loud", step)).count() < 2_700);
        assert!((10_500..11_000).all(|step| throttles("quiet", step)));
    }

    #[test]
    fn it_does_not_grow_while_it_is_not_used() {
        let mut window = Window::new(Role::Writer(None));
        (0..10_000).for_each(|_| window.answered(Duration::from_millis(1), 1));
        assert_eq!(window.size(), 24);
    }
}
