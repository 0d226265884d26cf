//! The Packages and PackageInstalls, and what is known of their CRDs.

mod bundle;
mod contents;
mod fence;
mod namespaces;
mod outline;
mod parts;
mod portable;
mod questions;
mod resolution;
mod schema;
mod shared;
mod store;
mod stored;

pub(crate) use bundle::{Bundle, Offered, title};
pub use bundle::{MAX_SIZE, PackageError, check};
pub(crate) use contents::Content;
pub(crate) use fence::Fence;
pub use namespaces::{Remark, follow_install, rendered_for};
pub(crate) use outline::{Approval, Outline};
pub use parts::{Assembly, split};
pub use portable::make_portable;
pub(crate) use questions::{Answer, Question, Reply, Topic};
pub(crate) use resolution::{
    Awaited, Blockage, Controller, ControllerState, CrdState, Hold, InstallState, Migration,
    Resolution, Standing, Target,
};
pub(crate) use schema::Shape;
pub use schema::{Check, Impact, Upgrade};
pub(crate) use shared::encode_strings;
pub use shared::share;
pub(crate) use store::{Install, InstallId, PackageObject, Packages};
pub(crate) use stored::Stored;
pub use stored::{PackagedDefinition, reopening};
