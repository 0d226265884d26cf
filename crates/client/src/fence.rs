//! Keeps a replica that has lost its Lease from writing.

use std::sync::{Arc, Mutex, PoisonError};

use tokio::time::Instant;

/// Until when this process may write. A Lease keeps nobody out, so each write checks for itself.
#[derive(Clone, Debug, Default)]
pub struct Fence(Arc<Mutex<Option<Instant>>>);

impl Fence {
    pub fn is_open(&self) -> bool {
        self.closes_at().is_some_and(|end| Instant::now() < end)
    }

    /// Until when writes may be sent, if at all.
    pub fn closes_at(&self) -> Option<Instant> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lets writes through until then, or with `None` stops them.
    pub fn set(&self, closes_at: Option<Instant>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = closes_at;
    }
}
