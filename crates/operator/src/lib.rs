//! Runs the controller. It feeds watch events to `coppice-core`, sends the core's requests, and
//! serves the webhooks.
//!
//! Nothing here decides what a cluster should hold.

mod clock;
mod discovery;
mod driver;
mod informer;
mod lease;
mod metrics;
mod probes;
mod requests;
mod run;
mod webhooks;

pub use discovery::discover;
pub use lease::{Election, LEASE, lease_record, leases};
pub use metrics::ObjectTags;
pub use run::{RunOptions, Webhooks, run, run_with};
pub use webhooks::{CERTIFICATE_SECRET, Certificate, CertificateSource, read_all};
