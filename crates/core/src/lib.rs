//! Every decision that Coppice makes. There is no I/O here, no async and no clock.
//!
//! The [`Engine`] hears [`Event`]s and answers with [`Action`]s:
//!
//! ```text
//! Event ─▶ model ─▶ marked keys ─▶ plan ─▶ proofs, order, fairness ─▶ Action
//! ```
//!
//! The model is what the watches have shown. A plan is a plain function from the model to the one
//! write that an object needs; `hierarchy`, `anchors`, `propagation`, `quota`, `tenants`,
//! `packages` and `config` each hold one.

pub mod admission;
mod anchors;
mod conditions;
mod config;
pub mod election;
mod engine;
pub mod explain;
mod findings;
mod forest;
pub mod guardrails;
mod hierarchy;
pub mod json;
mod model;
mod observe;
pub mod packages;
mod plan;
mod propagation;
mod protocol;
mod quota;
mod settings;
mod tenants;

/// The maps on the hot path. Their hasher is seeded at random, as the standard one is, and faster.
type IndexMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
type HashMap<K, V> = foldhash::HashMap<K, V>;

pub use config::{ApiKind, Catalog};
pub use engine::{Engine, Next, NotReady, Role, StreamVitals, Vitals};
pub use observe::{DecodeError, Observed, Watch};
pub use propagation::{is_claim, is_forbidden_update};
pub use protocol::{
    Action, Body, Event, KindId, Outcome, Request, Revision, Stamp, Stream, Ticket, Verb,
};
pub use settings::{Pattern, Settings};
