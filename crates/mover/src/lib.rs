//! Every decision of `coppice move`. There is no I/O here, no async and no clock.
//!
//! ```text
//! Snapshot ─▶ graph ─▶ select ─▶ Plan ─▶ copy ─▶ verify ═ commit ═▶ Clearance
//! ```
//!
//! A plan is cheap, and follows from what the two clusters hold. So the [`Journal`] keeps only what
//! they cannot tell, and a move that is resumed plans again.

pub mod archive;
mod catalog;
mod clearance;
mod cluster_api;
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
pub use clearance::{Clearance, Doom, Removal};
pub use hold::Hold;
pub use journal::{Journal, JournalError, Phase};
pub use object::{Address, Digest, Object, Place, Snapshot};
pub use plan::{
    Blocker, Consignment, Delivery, Entry, Fate, Link, Obstacle, Parcel, Plan, Report, Right,
    Target,
};
pub use request::{Consent, Pattern, Purpose, Request, Selection, Volumes};
