//! The engine's two measures of time: the wall clock that its caller passes in, and an event count.

use std::time::Duration;

use jiff::Timestamp;

/// A logical clock that counts events. It tells whether a request was sent after an event was seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tick(pub u64);

/// The API server times out a create after 34 s, so after this it is stored or never will be.
pub(crate) const CREATE_TIMEOUT: Duration = Duration::from_secs(35);

pub(crate) fn after(time: Timestamp, wait: Duration) -> Timestamp {
    time.checked_add(wait).unwrap_or(Timestamp::MAX)
}
