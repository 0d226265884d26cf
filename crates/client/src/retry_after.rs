//! What a client does when the server says when to come back.

use std::{num::IntErrorKind, time::Duration};

use http::{HeaderMap, StatusCode, header};

/// As many as kubectl makes.
const RETRIES: u32 = 10;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// The core's own longest pause. It must leave a watch time to open before it is presumed dead.
const LONGEST_DELAY: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RetryAfter {
    /// Waits and sends the request again, as kubectl does.
    Resend,
    /// Waits and then reports the refusal. The core must plan a write afresh before it is repeated,
    /// and until then the request keeps its place in the window.
    Delay,
    /// Reports the refusal at once, since the Lease and admission have deadlines to meet.
    Ignore,
}

impl RetryAfter {
    /// How long to wait after `retries` earlier pauses, with `left` of the time for all of them.
    pub(crate) fn pause(self, asked: Duration, retries: u32, left: Duration) -> Option<Duration> {
        match self {
            Self::Resend => {
                Some(asked.min(LONGEST_PAUSE)).filter(|&pause| retries < RETRIES && pause < left)
            }
            Self::Delay => Some(asked.min(LONGEST_DELAY)),
            Self::Ignore => None,
        }
    }
}

/// As in kubectl, the header counts on a 429 or a 5xx, and only as a number of seconds.
pub(crate) fn asked(status: StatusCode, headers: &HeaderMap) -> Option<Duration> {
    if status != StatusCode::TOO_MANY_REQUESTS && !status.is_server_error() {
        return None;
    }
    match headers.get(header::RETRY_AFTER)?.to_str().ok()?.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(error) => (*error.kind() == IntErrorKind::PosOverflow).then_some(Duration::MAX),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pause(policy: RetryAfter, code: u16, value: &str, retries: u32, left: u64) -> Option<u64> {
        let headers = HeaderMap::from_iter([(header::RETRY_AFTER, value.parse().unwrap())]);
        let asked = asked(code.try_into().unwrap(), &headers)?;
        policy.pause(asked, retries, Duration::from_secs(left)).map(|pause| pause.as_secs())
    }

    #[test]
    fn only_seconds_from_a_busy_server_count() {
        let pause = |code: u16, value: &str| pause(RetryAfter::Resend, code, value, 0, 65);
        assert_eq!([pause(429, "3"), pause(503, "0")], [Some(3), Some(0)]);
        assert_eq!([pause(403, "3"), pause(429, "-1"), pause(429, "soon")], [None; 3]);
    }

    #[test]
    fn every_wait_has_a_bound() {
        for huge in ["86400", "99999999999999999999999"] {
            assert_eq!(pause(RetryAfter::Resend, 429, huge, 0, 65), Some(30));
            assert_eq!(pause(RetryAfter::Resend, 429, huge, 2, 5), None);
            assert_eq!(pause(RetryAfter::Delay, 429, huge, 0, 65), Some(10));
            assert_eq!(pause(RetryAfter::Ignore, 429, huge, 0, 65), None);
        }
        assert_eq!(pause(RetryAfter::Resend, 429, "0", 9, 65), Some(0));
        assert_eq!(pause(RetryAfter::Resend, 429, "0", 10, 65), None);
    }
}
