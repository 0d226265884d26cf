//! The two measures of time: the clock that the engine is told, and its count of events.

use std::time::Duration;

use jiff::Timestamp;

/// Counts events. It orders what we learnt against what we asked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tick(pub u64);

pub(crate) fn after(time: Timestamp, wait: Duration) -> Timestamp {
    time.checked_add(wait).unwrap_or(Timestamp::MAX)
}
