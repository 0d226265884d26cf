//! The clock that supplies the time to the core, which has none of its own.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

/// A wall clock that never goes backwards.
pub(crate) struct Clock(Timestamp, Instant);

impl Clock {
    pub fn start() -> Self {
        Self(Timestamp::now(), Instant::now())
    }

    pub fn now(&self) -> Timestamp {
        self.0.checked_add(self.1.elapsed()).unwrap_or(Timestamp::MAX)
    }

    pub fn until(&self, time: Option<Timestamp>) -> Duration {
        let left = |time: Timestamp| time.duration_since(self.now()).try_into().unwrap_or_default();
        time.map_or(Duration::MAX, left)
    }
}
