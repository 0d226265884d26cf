//! The cached objects of propagated and provided kinds: sources, copies and provided objects.

mod cache;
mod content;
mod eligibility;
mod grantees;
mod holders;
mod per_kind;
mod provided;
mod store;

pub(crate) use cache::ContentCache;
pub use content::is_claim;
pub(crate) use content::{Content, read};
pub(crate) use eligibility::{Exclusion, Freeze, Offer};
pub(crate) use grantees::Grantee;
pub(crate) use holders::{Level, Subjects};
pub use per_kind::is_forbidden_update;
pub(crate) use per_kind::{Class, Seal, is_available, take_foreign_fields};
pub(crate) use provided::{KnownKind, Provider, digest};
pub(crate) use store::{Object, Part, Provenance, Store};
