//! The cache of watched objects, decoded and indexed. Nothing here makes a decision.

pub(crate) mod applied;
pub(crate) mod deletion;
mod facts;
pub(crate) mod forest;
pub(crate) mod hosts;
mod kinds;
mod model;
pub(crate) mod objects;
mod observe;
pub(crate) mod optional;
pub(crate) mod packages;
pub(crate) mod quotas;
pub(crate) mod referents;
pub(crate) mod templates;
pub(crate) mod temporary;
pub(crate) mod tenants;
pub(crate) mod volumes;
mod watched;

pub(crate) use facts::{Anchor, Custom, Definition, Namespace};
pub(crate) use kinds::Kind;
pub use kinds::{ApiKind, Catalog};
pub(crate) use model::{Health, Model, StreamState, TREE};
pub use observe::{DecodeError, Observed, Watch};
pub(crate) use observe::{is_narrowed, is_own_definition};
pub use watched::watched_resources;
pub(crate) use watched::{Facts, WatchedKind, host_kinds, referent_kinds};
