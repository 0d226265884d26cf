//! Waits for the controller to reconcile an object that a command has written.

use std::{ops::ControlFlow, time::Duration};

use anyhow::{Result, bail};
use coppice_api::{Condition, Metadata, tenant::Tenant};

use super::{
    flags::{Switch, parse_duration},
    retry::Backoff,
};

pub const UNOBSERVED: &str = "the controller has not reported on it";

#[derive(Clone, Copy, clap::Args)]
pub struct WaitArgs {
    /// Return only once the change is in force [default: true]
    #[arg(long, switch(), default_value = "true")]
    pub wait: bool,

    /// How long to --wait
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = parse_duration)]
    timeout: Duration,
}

impl WaitArgs {
    /// Polls `look` until it breaks. A timeout's error has the last reason that it gave to wait.
    pub async fn until<T>(
        self,
        mut look: impl AsyncFnMut() -> Result<ControlFlow<T, String>>,
    ) -> Result<T> {
        let mut backoff = Backoff::new(self.timeout);
        loop {
            let obstacle = match look().await? {
                ControlFlow::Break(result) => return Ok(result),
                ControlFlow::Continue(obstacle) => obstacle,
            };
            if !backoff.wait().await {
                bail!("timed out after {:?}: {obstacle}", self.timeout);
            }
        }
    }
}

pub fn is_observed(tenant: &Tenant) -> bool {
    tenant.status.observed_generation == tenant.metadata.generation
}

pub fn readiness(tenant: &Tenant) -> Option<&Condition> {
    current_readiness(&tenant.metadata, &tenant.status.conditions)
}

/// Returns the `Ready` condition, unless its `observedGeneration` is out of date.
pub fn current_readiness<'a>(
    metadata: &Metadata,
    conditions: &'a [Condition],
) -> Option<&'a Condition> {
    conditions
        .iter()
        .find(|c| c.r#type == "Ready" && c.observed_generation == Some(metadata.generation))
}

/// Formats a `Ready` condition for a table column.
pub fn summary(ready: Option<&Condition>) -> String {
    match ready {
        Some(ready) if ready.status == "True" => ready.status.clone(),
        Some(ready) => format!("{} ({})", ready.status, ready.reason),
        None => "Unknown".into(),
    }
}
