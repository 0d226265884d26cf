//! How fast to go: with the API server, after a failure, and against another controller.

use std::{collections::HashMap, num::NonZeroUsize, time::Duration};

use jiff::Timestamp;

use super::Role;
use crate::plan::{Key, after};

/// When to try again after this many failures in a row: from 250 ms up to 10 s.
pub(super) fn retry_at(now: Timestamp, failures: u32) -> Timestamp {
    let wait = Duration::from_millis(125) * 2_u32.pow(failures.min(7));
    after(now, wait.min(Duration::from_secs(10)))
}

/// How many requests may be in flight. It grows while the server keeps up, and halves when not.
#[derive(Debug)]
pub(super) struct Window {
    size: usize,
    ceiling: usize,
    /// Answers since the size last changed.
    answers: usize,
}

impl Window {
    const START: usize = 32;
    const CEILING: usize = 64;

    pub fn new(role: Role) -> Self {
        let ceiling = match role {
            Role::Writer(limit) => limit.map_or(Self::CEILING, NonZeroUsize::get),
            Role::Observer => 0,
        };
        Self { size: ceiling.min(Self::START), ceiling, answers: Self::START }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Changes at most once per window of answers, since those in flight all met the same server.
    pub fn observe(&mut self, overloaded: bool) {
        self.answers += 1;
        let (size, patience) = match overloaded {
            true => (self.size.div_ceil(2), self.size),
            false => (self.ceiling.min(self.size + 1), self.size * 2),
        };
        if size != self.size && self.answers >= patience {
            (self.size, self.answers) = (size, 0);
        }
    }
}

/// Counts the times that we had to write an object again though nothing it derives from had changed.
#[derive(Debug, Default)]
pub(super) struct Fights {
    repairs: HashMap<Key, (u32, Timestamp)>,
    tidied_at: Timestamp,
}

impl Fights {
    /// This many repairs are made at once, as a person's stray edits would need.
    const PROMPT_REPAIRS: u32 = 5;
    const MEMORY: Duration = Duration::from_secs(60);

    pub fn repaired(&mut self, key: &Key, now: Timestamp) {
        let (count, at) = self.repairs.entry(key.clone()).or_default();
        (*count, *at) = (count.saturating_add(1), now);
    }

    /// Until when to leave the object as the other controller wants it.
    pub fn truce(&self, key: &Key, now: Timestamp) -> Option<Timestamp> {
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
