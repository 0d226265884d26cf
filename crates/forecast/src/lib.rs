//! What a change would do, found by doing it: the controller's own engine and admission rules run
//! against an API server that is a map in memory. There is no I/O here, no async and no clock.
//!
//! ```text
//! Snapshot ─▶ settle ─▶ before ─▶ apply each manifest, and settle ─▶ after
//!                         └──────────────▶ Forecast ◀────────────────┘
//! ```
//!
//! What is imitated is Kubernetes, and only the part that Coppice leans on: `server/` and `usage`.
//! A run that needs something which the snapshot lacks says so, and is repeated once it has that.

mod admission;
mod apply;
mod dry_run;
mod kinds;
mod merge;
mod rehearsal;
mod report;
mod server;
mod simulator;
mod snapshot;
mod usage;
mod writes;

pub use admission::Rulebook;
pub use apply::Manifest;
pub use rehearsal::Scenario;
pub use report::{
    Access, Action, Applied, Breakage, Derived, Excess, Forecast, Placement, Refused, Role, Subject,
};
pub use simulator::observe;
pub use snapshot::{Id, Part, Scope, Snapshot};
