//! Bounds on what callers can make the proxy hold.

use std::sync::Arc;

use http::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::failure::{Failure, Result};

/// All callers together may have this many times what one may.
const SHARES: usize = 4;

/// What one caller may have at a time.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The watches at the API server. A merged watch takes one for each namespace.
    pub watches: u32,
    /// The bytes of the lists that are being merged or sent.
    pub list_bytes: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { watches: 2_000, list_bytes: 64 << 20 }
    }
}

/// One of the [`Limits`], for one caller.
pub(crate) struct Budget {
    size: usize,
    own: Arc<Semaphore>,
    shared: Arc<Semaphore>,
    refusal: Arc<str>,
}

/// A part of a [`Budget`], which returns to it when dropped.
pub(crate) type Permit = [OwnedSemaphorePermit; 2];

impl Limits {
    /// Returns the budgets for watches and for bytes.
    pub(crate) fn budgets(self) -> [Budget; 2] {
        let Self { watches, list_bytes } = self;
        let watches = Budget::new(
            watches,
            format!(
                "{watches} watches, and a watch across namespaces takes one for each; watch fewer \
                 kinds or namespaces, or raise --max-watches"
            ),
        );
        let bytes = Budget::new(
            list_bytes,
            format!(
                "{list_bytes} bytes of lists at a time; ask for smaller pages, as with \
                 --chunk-size, or raise --max-list-bytes"
            ),
        );
        [watches, bytes]
    }
}

impl Budget {
    fn new(size: u32, refusal: String) -> Self {
        let size = size as usize;
        let [own, shared] = [size, size * SHARES].map(|size| Arc::new(Semaphore::new(size)));
        Self { size, own, shared, refusal: refusal.into() }
    }

    pub fn for_another_caller(&self) -> Self {
        let (shared, refusal) = (Arc::clone(&self.shared), Arc::clone(&self.refusal));
        Self { size: self.size, own: Arc::new(Semaphore::new(self.size)), shared, refusal }
    }

    pub fn take(&self, amount: usize) -> Result<Permit> {
        let from = |semaphore: &Arc<Semaphore>, whom: &str| {
            let amount = amount.try_into().unwrap_or(u32::MAX);
            Arc::clone(semaphore).try_acquire_many_owned(amount).map_err(|_| {
                let message = format!("coppice proxy allows {whom} {}", self.refusal);
                Failure::new(StatusCode::TOO_MANY_REQUESTS, message)
            })
        };
        Ok([from(&self.own, "a caller")?, from(&self.shared, "all callers together four times")?])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_caller_cannot_take_everything() {
        let first = Budget::new(2, "2 things".into());
        let refusal = |budget: &Budget| budget.take(1).unwrap_err().status["message"].clone();
        let held = first.take(2).unwrap();
        assert_eq!(refusal(&first), "coppice proxy allows a caller 2 things");
        let _others = [(); 3].map(|()| first.for_another_caller().take(2).unwrap());
        let fifth = first.for_another_caller();
        assert_eq!(
            refusal(&fifth),
            "coppice proxy allows all callers together four times 2 things"
        );
        drop(held);
        assert!(fifth.take(2).is_ok());
    }
}
