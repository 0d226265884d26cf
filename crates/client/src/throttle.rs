//! An optional client-side limit on requests per second.

use std::{num::NonZeroU32, time::Duration};

use tokio::{
    sync::Mutex,
    time::{Instant, sleep_until},
};

/// The burst size, as the time that those requests would take at the steady rate.
const BURST: Duration = Duration::from_millis(1500);

#[derive(Debug)]
pub(crate) struct Throttle {
    interval: Duration,
    /// When all requests so far would have been sent, had there been no bursts.
    paid_until: Mutex<Instant>,
}

impl Throttle {
    pub fn new(per_second: NonZeroU32) -> Self {
        Self {
            interval: Duration::from_secs(1) / per_second.get(),
            paid_until: Mutex::new(Instant::now()),
        }
    }

    pub async fn wait_for_turn(&self) {
        let mut paid_until = self.paid_until.lock().await;
        *paid_until = Instant::now().max(*paid_until) + self.interval;
        if let Some(turn) = paid_until.checked_sub(BURST) {
            sleep_until(turn).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_burst_passes_and_the_rest_is_paced() {
        let (throttle, start) = (Throttle::new(10.try_into().unwrap()), Instant::now());
        for _ in 0..15 {
            throttle.wait_for_turn().await;
        }
        assert_eq!(start.elapsed(), Duration::ZERO);
        for _ in 0..20 {
            throttle.wait_for_turn().await;
        }
        assert_eq!(start.elapsed(), Duration::from_secs(2));
    }
}
