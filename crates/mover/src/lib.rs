//! The decision logic of `coppice move`. This crate has no I/O, no async code and no clock.
//!
//! ```text
//! Snapshot ─▶ graph ─▶ select ─▶ Plan ─▶ copy ─▶ verify ═ commit ═▶ Clearance
//! ```
//!
//! A plan is cheap to compute from the objects in the two clusters. The [`Journal`] therefore
//! stores only what cannot be read from them, and a resumed move plans again.

pub mod archive;
mod catalog;
mod cluster_api;
mod deletion;
mod exemption;
mod graph;
mod hold;
mod journal;
mod object;
mod order;
mod plan;
mod portable;
mod request;
mod select;
#[cfg(test)]
mod tests;

use foldhash::{HashMap, HashSet};

pub use catalog::{Catalog, Definition, Kind, Reach};
pub use deletion::{DeletionPlan, DeletionScope, Removal};
pub use hold::Hold;
pub use journal::{Journal, JournalError, Phase};
pub use object::{Address, Digest, Object, Place, Snapshot};
pub use plan::{
    Blocker, CopyBatch, CopyItem, Delivery, Disposition, DryRun, Entry, Link, Obstacle, Plan,
    Referents, Report, Right, Target,
};
pub use request::{Consent, Options, Part, Pattern, Purpose, Request, Selection, Volumes};

// Aliases that keep the public API of version 0.1.0 compiling.
#[doc(hidden)]
pub use self::{
    CopyBatch as Consignment, CopyItem as Parcel, DeletionPlan as Clearance, DeletionScope as Doom,
    Disposition as Fate,
};
