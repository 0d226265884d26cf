//! A real Kubernetes control plane on loopback, for users and tests alike.
//!
//! [`Finder`] locates or fetches the programs, and [`ControlPlane`] runs them. Nothing started
//! here outlives the process that started it, however that ends. This crate knows nothing of Coppice.

mod binaries;
mod control_plane;
mod node;
mod pki;
mod ports;
mod progress;
mod servers;
mod supervisor;

pub use binaries::{Binaries, Finder, Mirrors};
pub use control_plane::{ControlPlane, Credentials};
pub use ports::{free_port, is_ready};
pub use progress::Progress;
pub use supervisor::{Process, ProcessSupervisor};

// The names that version 0.1.0 released.
#[doc(hidden)]
pub use self::ProcessSupervisor as Warden;
