//! The webhook server, its certificate, and the upkeep of the admission objects in the cluster.

mod certificate;
mod reconciler;
mod server;

pub(crate) use certificate::CertRotator;
pub use certificate::{CERTIFICATE_SECRET, Certificate, CertificateSource};
pub use reconciler::read_all;
pub(crate) use reconciler::{Endpoint, PolicyReconciler};
pub(crate) use server::routes;
