//! Decides when a replica may claim the leader Lease, without comparing two machines' clocks.
//!
//! ```text
//! 0 s: a renewal is sent     10 s: its sender stops writing     13 s: another may claim
//! ```

use std::time::Duration;

use jiff::Timestamp;

use crate::types::after;

// The names that version 0.1.0 released.
#[doc(hidden)]
pub use self::LeaseRecord as Tenure;

/// The Lease's `leaseDurationSeconds`. A new leader writes within this long of the old one's death.
pub const LEASE_DURATION: Duration = Duration::from_secs(15);
/// How often the leader renews the Lease.
pub const RENEWAL_INTERVAL: Duration = Duration::from_secs(2);
/// How long a leader may write after it sent a renewal that succeeded.
pub const TERM: Duration = Duration::from_secs(10);
/// How long the Lease must stay unchanged before another replica claims it. This leaves time for
/// the old leader's last requests to finish, and for the new leader to start.
const EXPIRY: Duration = Duration::from_secs(13);

/// The fields of the Lease that show whether its holder has changed or renewed it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LeaseRecord {
    /// The Lease's `holderIdentity`, which is empty if the Lease was released.
    pub holder: String,
    /// The Lease's `renewTime`. It is compared only for equality, never with a clock.
    pub renewed: String,
}

/// A replica that wants to lead.
#[derive(Debug)]
pub struct Candidate {
    identity: String,
    /// The prefix shared by the identities of all processes that have run in this Pod.
    pod_prefix: Option<String>,
    /// The Lease as it was last read, and when it was first seen in that state.
    seen: Option<(Option<LeaseRecord>, Timestamp)>,
}

impl Candidate {
    /// Creates a candidate that runs in the Pod named `pod`. `nonce` must be unique to the process.
    pub fn new(pod: Option<&str>, nonce: u64) -> Self {
        Self {
            identity: format!("{}_{nonce:016x}", pod.unwrap_or("coppice")),
            pod_prefix: pod.map(|pod| format!("{pod}_")),
            seen: None,
        }
    }

    /// Returns the name that this replica writes to the Lease's `holderIdentity`.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// Whether to claim the Lease, which has just been read as `lease` (`None` if it is missing).
    pub fn may_claim(&mut self, lease: Option<LeaseRecord>, now: Timestamp) -> bool {
        let is_first_look = self.seen.is_none();
        let is_free = match &lease {
            // The holder of a deleted Lease may not have noticed yet, so wait for it to expire.
            None => is_first_look,
            Some(LeaseRecord { holder, .. }) if holder.is_empty() || *holder == self.identity => {
                true
            }
            // A Pod runs one controller at a time, so a holder from this Pod has already exited.
            Some(LeaseRecord { holder, .. }) => {
                is_first_look && self.pod_prefix.as_ref().is_some_and(|pod| holder.starts_with(pod))
            }
        };
        let unchanged_since = self.seen.take().filter(|(seen, _)| *seen == lease).map(|(_, at)| at);
        let since = unchanged_since.unwrap_or(now);
        self.seen = Some((lease, since));
        is_free || after(since, EXPIRY) <= now
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn held(holder: &str, renewed: &str) -> Option<LeaseRecord> {
        Some(LeaseRecord { holder: holder.into(), renewed: renewed.into() })
    }

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn a_lease_expires_by_our_own_clock_after_its_last_change() {
        let mut candidate = Candidate::new(Some("b"), 1);
        assert!(!candidate.may_claim(held("a_1", "in 1999"), at(0)));
        assert!(!candidate.may_claim(held("a_1", "in 2999"), at(12)));
        assert!(!candidate.may_claim(held("a_1", "in 2999"), at(24)));
        assert!(candidate.may_claim(held("a_1", "in 2999"), at(25)));
        assert!(TERM < EXPIRY && EXPIRY < LEASE_DURATION);
    }

    #[test]
    fn a_lease_is_free_if_new_or_given_up_but_not_if_deleted_under_its_holder() {
        assert!(Candidate::new(None, 1).may_claim(None, at(0)));
        let mut candidate = Candidate::new(None, 1);
        assert!(!candidate.may_claim(held("coppice_2", "1"), at(0)));
        assert!(!candidate.may_claim(None, at(1)));
        assert!(candidate.may_claim(None, at(14)));
        assert!(candidate.may_claim(held("", "2"), at(15)));
    }

    #[test]
    fn a_restarted_container_succeeds_itself_at_once() {
        assert!(Candidate::new(Some("pod"), 1).may_claim(held("pod_2", "1"), at(0)));
        assert!(!Candidate::new(Some("pod"), 1).may_claim(held("pod-b_2", "1"), at(0)));
    }
}
