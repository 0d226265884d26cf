//! The Packages and PackageInstalls, and what is known of their CRDs.

mod bundle;
mod portable;
mod questions;
mod resolution;
mod schema;
mod store;
mod stored;

pub(crate) use bundle::{Bundle, Offered, title};
pub use bundle::{MAX_SIZE, PackageError, check};
pub use portable::make_portable;
pub(crate) use questions::{Answer, Question, Reply, Topic};
pub(crate) use resolution::{CrdState, InstallState, Resolution, Target};
pub(crate) use schema::{Shape, check_succession};
pub(crate) use store::{Install, InstallId, PackageObject, Packages};
pub use stored::reopening;
pub(crate) use stored::{Stored, close};
