//! Handles the `Retry-After` response header.

use std::{num::IntErrorKind, time::Duration};

use http::{HeaderMap, StatusCode, header};

/// The maximum number of retries, which is the same as kubectl's.
const RETRIES: u32 = 10;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Equal to the core's longest backoff. It must leave a watch time to open before it times out.
const LONGEST_DELAY: Duration = Duration::from_secs(10);

/// What a client does when an error response has a `Retry-After` header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RetryAfter {
    /// Waits and sends the request again, as kubectl does.
    Resend,
    /// Waits and then returns the error, since the core must replan a write before retrying it.
    /// During the wait, the request still counts against the core's concurrency limit.
    Delay,
    /// Returns the error at once, since Lease renewal and admission have deadlines to meet.
    Ignore,
}

impl RetryAfter {
    /// Returns how long to wait, if at all, after `retries` retries and with `left` time remaining.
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

/// Parses `Retry-After`. As in kubectl, it applies only to a 429 or a 5xx, and must be in seconds.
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
