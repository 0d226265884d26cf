//! The webhook server, its certificate, and the reconciler of the cluster's admission objects.

mod certificate;
mod reconciler;
mod server;

pub(crate) use certificate::CertRotator;
pub use certificate::{CERTIFICATE_SECRET, Certificate, CertificateSource};
pub use reconciler::read_all;
pub(crate) use reconciler::{Endpoint, PolicyReconciler};
pub(crate) use server::routes;
