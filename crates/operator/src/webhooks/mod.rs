//! The webhook server, its certificate, and the upkeep of the admission objects in the cluster.

mod certificate;
mod server;
mod upkeep;

pub(crate) use certificate::Keeper;
pub use certificate::{CERTIFICATE_SECRET, Certificate, CertificateSource};
pub(crate) use server::routes;
pub use upkeep::read_all;
pub(crate) use upkeep::{Endpoint, Upkeep};
