//! Waiting for the controller, and trying again when it or another writer got in the way.

use std::time::Duration;

use anyhow::Result;
use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use coppice_client::{ApiError, Failure};
use tokio::time::{Instant, sleep};

/// Far longer than a running controller takes to see a write.
pub const CATCH_UP: Duration = Duration::from_secs(15);
const PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(20))
    .with_factor(1.5)
    .with_max_delay(Duration::from_millis(500))
    .without_max_times();

/// Growing pauses under a time limit that also counts the time of the attempts.
pub struct Backoff {
    began: Instant,
    limit: Duration,
    pauses: ExponentialBackoff,
}

impl Backoff {
    pub fn new(limit: Duration) -> Self {
        Self { began: Instant::now(), limit, pauses: PAUSES.build() }
    }

    /// Pauses before the next attempt, or returns false if time is up.
    pub async fn wait(&mut self) -> bool {
        let left = self.limit.saturating_sub(self.began.elapsed());
        sleep(self.pauses.next().unwrap_or(left).min(left)).await;
        !left.is_zero()
    }
}

/// Repeats `attempt` for a while, as long as the server's refusal is one that `may_pass`.
pub async fn retrying<T>(
    may_pass: impl Fn(&Failure) -> bool,
    mut attempt: impl AsyncFnMut() -> Result<T>,
) -> Result<T> {
    let mut backoff = Backoff::new(CATCH_UP);
    loop {
        let result = attempt().await;
        let passing = result.as_ref().is_err_and(|error| match error.downcast_ref::<ApiError>() {
            Some(error) => may_pass(&error.clone().into()),
            None => error.downcast_ref().is_some_and(&may_pass),
        });
        if !passing || !backoff.wait().await {
            return result;
        }
    }
}

/// Whether someone wrote between our read and our write.
pub fn lost_race(failure: &Failure) -> bool {
    failure.is_stale_write() || failure.is_already_exists()
}
