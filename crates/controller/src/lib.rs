//! The names that version 0.1.0 released, for the programs that use them.
//!
//! The code is in the crates that they come from, and nothing of ours depends on this one.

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

/// Runs the controller until `stop` resolves, the Lease is lost, or something fails for good.
pub async fn run(options: RunOptions, stop: impl Future<Output = ()>) -> Result<()> {
    coppice_operator::run(options, coppice_install::refuse_to_run_beside_hnc, stop).await
}
