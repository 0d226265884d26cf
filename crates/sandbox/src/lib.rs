//! A real Kubernetes control plane on loopback, for users and tests alike.
//!
//! [`Finder`] locates or downloads the programs, and [`ControlPlane`] runs them. No child process
//! outlives its parent, however the parent exits. This crate uses no other Coppice crate.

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

// The name from version 0.1.0, kept for compatibility.
#[doc(hidden)]
pub use self::ProcessSupervisor as Warden;
