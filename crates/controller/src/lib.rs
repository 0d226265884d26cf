//! Re-exports the public API of version 0.1.0, for the programs that depend on it.
//!
//! The code lives in the crates that the items come from. Only Coppice's tests use this crate.

use anyhow::Result;
pub use coppice_api::json::{elements, text};
pub use coppice_client::{
    ApiError, ChangeType, Changes, Cluster, Connection, Detail, Overrides, Path,
};
pub use coppice_install::{
    Change, Check, Effect, Finding, FlagParser, Installation, Placement, Report, Successor, Writer,
    deployed_image, deployed_settings, doctor, install, manifests, take_over, uninstall,
};
pub use coppice_mover_io::{Draft, Finished, Mover, Progress, Source, catalog};
pub use coppice_operator::{
    CertificateSource, Election, LEASE, ObjectTags, RunOptions, Webhooks, discover,
};
pub use coppice_policy::{
    QuotaFailurePolicy, SERVICE_ACCOUNT, WebhookUrl, admission_rules, controller_user, hook_at,
};

/// Runs the controller until `stop` resolves, the Lease is lost, or a fatal error occurs. Fails at
/// startup if HNC is running.
pub async fn run(options: RunOptions, stop: impl Future<Output = ()>) -> Result<()> {
    coppice_operator::run(options, coppice_install::refuse_to_run_beside_hnc, stop).await
}
