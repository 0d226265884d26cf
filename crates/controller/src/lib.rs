//! The edge: connects `coppice-core` and `coppice-mover` to API servers, and installs Coppice.
//!
//! Nothing here decides what a cluster should hold.

mod admission;
mod clock;
mod cluster;
mod connection;
mod discovery;
mod doctor;
mod driver;
mod install;
mod items;
mod json;
mod lease;
mod link;
mod metrics;
mod moving;
mod path;
mod probes;
mod requests;
mod retry_after;
mod run;
mod throttle;
mod watch;

pub use admission::{
    CertificateSource, QuotaFailurePolicy, WebhookUrl, admission_rules, deployed_settings, hook_at,
};
pub use cluster::{ApiError, Cluster, Connection, Detail, Path, elements, text};
pub use connection::Overrides;
pub use discovery::discover;
pub use doctor::{Check, Finding, doctor};
pub use install::{
    Change, Effect, FlagParser, Installation, Placement, Report, Successor, Writer, deployed_image,
    install, manifests, take_over, uninstall,
};
pub use lease::Election;
pub use metrics::ObjectTags;
pub use moving::{Draft, Finished, Mover, Progress, Source, catalog};
pub use run::{RunOptions, Webhooks, run};
pub use watch::{ChangeType, Changes};

/// The name of the controller's ServiceAccount.
pub const SERVICE_ACCOUNT: &str = "coppice";

/// The name of the Lease, unless a flag gives another.
pub const LEASE: &str = "coppice";

/// The one user that admission exempts.
pub fn controller_user(namespace: &str) -> String {
    format!("system:serviceaccount:{namespace}:{SERVICE_ACCOUNT}")
}
