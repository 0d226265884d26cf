//! The decision logic of Coppice. This crate has no I/O, no async code and no clock.
//!
//! The [`Engine`] receives [`Event`]s and answers with [`Action`]s:
//!
//! ```text
//! Event ─▶ model ─▶ requeued keys ─▶ plan ─▶ sync barriers, order, fairness ─▶ Action
//! ```
//!
//! The model is the cache that the watches fill, like a set of informers. A planner is a plain
//! function from the model to the one write that an object needs.

// The modules are in layers, lowest first. Each may use only those above it in this list, and
// tests/layers.rs checks that.
pub mod json;

pub mod hosts;

pub mod guardrails;

mod types;

pub mod election;

mod state;

mod query;

mod plan;

mod features;

pub mod admission;

pub mod explain;

mod engine;

/// The Package validation and CRD helpers that the command line shares with the controller.
pub mod packages {
    #[doc(hidden)]
    pub use crate::state::packages::{
        Assembly, Check, Impact, PackagedDefinition, Remark, Upgrade, follow_install, rendered_for,
        share, split,
    };
    pub use crate::state::packages::{MAX_SIZE, PackageError, check, make_portable, reopening};
}

pub use engine::{
    Action, Engine, EngineMetrics, Event, Next, NotReady, QuotaMetrics, Role, StreamMetrics,
    TeamMetrics,
};
pub use query::forest::{Edges, NamespaceView, Query};
pub use state::{
    ApiKind, Catalog, DecodeError, Observed, Watch,
    objects::{is_claim, is_forbidden_update},
    watched_resources,
};
pub use types::{
    Body, KindId, Options, Outcome, Pattern, Preconditions, Request, ResourceVersion, Settings,
    Stream, Ticket, Verb,
};

// The names that version 0.1.0 released.
#[doc(hidden)]
pub use self::{
    EngineMetrics as Vitals, Preconditions as Stamp, ResourceVersion as Revision,
    StreamMetrics as StreamVitals,
};
