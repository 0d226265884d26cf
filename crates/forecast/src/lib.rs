//! Predicts what applying manifests would do, by running the controller's own engine and admission
//! rules against an in-memory API server. There is no I/O here, no async and no clock.
//!
//! ```text
//! Snapshot ─▶ settle ─▶ before ─▶ apply each manifest, and settle ─▶ after
//!                         └──────────────▶ Forecast ◀────────────────┘
//! ```
//!
//! Only the parts of Kubernetes that Coppice relies on are simulated, in `server/` and `usage`. A
//! run that needs objects missing from the snapshot says which. The caller lists them and retries.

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
#[cfg(test)]
mod tests;
mod vetting;
mod writes;

pub use admission::Rulebook;
pub use apply::Manifest;
pub use rehearsal::Scenario;
pub use report::{
    Access, Action, Applied, Breakage, Derived, Excess, Forecast, Placement, Refused, Role, Subject,
};
pub use simulator::observe;
pub use snapshot::{Id, Part, Scope, Snapshot};
