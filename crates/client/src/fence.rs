//! Keeps a replica that has lost its Lease from writing.

use std::sync::{Arc, Mutex, PoisonError};

use tokio::time::Instant;

/// The time until which this process may write. The API server does not enforce a Lease, so the
/// client checks this before each write. A new fence is closed.
#[derive(Clone, Debug, Default)]
pub struct Fence(Arc<Mutex<Option<Instant>>>);

impl Fence {
    /// Whether writes may be sent now.
    pub fn is_open(&self) -> bool {
        self.closes_at().is_some_and(|end| Instant::now() < end)
    }

    /// Returns the time until which writes may be sent, or `None` if they are stopped.
    pub fn closes_at(&self) -> Option<Instant> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Allows writes until `closes_at`. `None` stops them at once.
    pub fn set(&self, closes_at: Option<Instant>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = closes_at;
    }
}
