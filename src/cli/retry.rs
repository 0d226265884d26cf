//! Retries requests that fail because the controller's cache lags or another write conflicts.

use std::time::Duration;

use anyhow::Result;
use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use coppice_client::{ApiError, Failure};
use tokio::time::{Instant, sleep};

/// How long to wait for the controller to see a write. A running one needs far less.
pub const CATCH_UP: Duration = Duration::from_secs(15);
const PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(20))
    .with_factor(1.5)
    .with_max_delay(Duration::from_millis(500))
    .without_max_times();

/// Exponential backoff under a time limit, which includes the time spent in the attempts.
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

/// Retries `attempt` for up to [`CATCH_UP`], as long as `may_pass` accepts its API error.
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

/// Whether another client wrote the object between our read and our write.
pub fn lost_race(failure: &Failure) -> bool {
    failure.is_stale_write() || failure.is_already_exists()
}
