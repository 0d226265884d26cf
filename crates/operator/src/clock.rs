//! The time that the core is told.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

/// Wall time that never steps back.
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
