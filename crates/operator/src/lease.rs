//! Leader election with a Lease. Every write to the Lease is a compare-and-swap.

use std::time::Duration;

use anyhow::{Error, anyhow};
use coppice_api::{Name, Resource, json::text};
use coppice_client::{ApiError, Cluster, Fence, Path, within};
use coppice_core::election::{Candidate, LEASE_DURATION, LeaseRecord, RENEWAL_INTERVAL, TERM};
use jiff::Timestamp;
use k8s_openapi::{api::coordination::v1::LeaseSpec, apimachinery::pkg::apis::meta::v1::MicroTime};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};
use tracing::{info, warn};

use crate::clock::Clock;

/// The Lease is polled, since a watch could die silently just when it is needed.
const POLL_INTERVAL: Duration = Duration::from_millis(400);
/// The request timeout, short enough that a dead connection does not use up the leader's term.
const DEADLINE: Duration = Duration::from_secs(4);

/// The default name of the leader election Lease.
pub const LEASE: &str = "coppice";

/// The settings for leader election.
#[derive(Debug)]
pub struct Election {
    /// The name of the Lease, in the controller's namespace.
    pub lease: Name,
    /// The name of this replica's Pod, if known, for use in its `holderIdentity`.
    pub pod: Option<String>,
}

pub(crate) struct Lease {
    cluster: Cluster,
    leases: Path,
    name: Name,
    candidate: Candidate,
    pub fence: Fence,
    /// The Lease as last written, which saves a GET. `None` after a write that may have failed.
    written: Option<Value>,
}

/// Returns the path of the Leases in a namespace.
pub fn leases(namespace: &str) -> Path {
    Path::of(&Resource::leases(), Some(namespace))
}

/// Extracts the holder and the renewal time from a Lease.
pub fn lease_record(lease: &Value) -> LeaseRecord {
    let [holder, renewed] =
        ["/spec/holderIdentity", "/spec/renewTime"].map(|field| text(lease, field).to_owned());
    LeaseRecord { holder, renewed }
}

/// Sets the fields that `spec` has, and keeps any that only a newer API server knows.
fn set(lease: &mut Value, spec: LeaseSpec) {
    json_patch::merge(lease, &json!({"spec": spec}));
}

impl Lease {
    pub fn new(cluster: &Cluster, namespace: &str, election: Election) -> Self {
        Self {
            cluster: cluster.unthrottled(),
            leases: leases(namespace),
            name: election.lease,
            candidate: Candidate::new(election.pod.as_deref(), fastrand::u64(..)),
            fence: Fence::default(),
            written: None,
        }
    }

    pub async fn acquire(&mut self) {
        let (clock, mut complaint) = (Clock::start(), None);
        loop {
            match within(DEADLINE, self.try_to_acquire(&clock)).await {
                Ok(true) => return info!(identity = self.candidate.identity(), "leading"),
                Ok(false) => complaint = None,
                Err(error) if error.code() == Some(409) => {}
                Err(error) => {
                    if complaint.replace(error.to_string()) != complaint {
                        warn!(%error, "cannot stand for leader");
                    }
                }
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    async fn try_to_acquire(&mut self, clock: &Clock) -> Result<bool, ApiError> {
        let stored = self.cluster.get(self.path()).await?;
        if !self.candidate.may_claim(stored.as_ref().map(lease_record), clock.now()) {
            return Ok(false);
        }
        let transitions = (stored.as_ref())
            .and_then(|lease| lease.pointer("/spec/leaseTransitions")?.as_i64())
            .map_or(0, |count| i32::try_from(count.saturating_add(1)).unwrap_or(i32::MAX));
        let mut lease = stored.unwrap_or_else(|| json!({"metadata": {"name": self.name}}));
        let claim = LeaseSpec {
            holder_identity: Some(self.candidate.identity().to_owned()),
            lease_duration_seconds: LEASE_DURATION.as_secs().try_into().ok(),
            acquire_time: Some(MicroTime(Timestamp::now())),
            lease_transitions: Some(transitions),
            ..LeaseSpec::default()
        };
        set(&mut lease, claim);
        self.begin_term(lease).await.map(|()| true)
    }

    /// Renews the Lease, and returns only once it is lost.
    pub async fn keep(&mut self) -> Error {
        let (mut pause, mut cause) = (RENEWAL_INTERVAL, "this process was held up".to_owned());
        loop {
            let end = self.fence.closes_at().unwrap_or_else(Instant::now);
            let renewal = async {
                sleep(pause).await;
                within(DEADLINE, self.renew()).await
            };
            let renewed = tokio::select! {
                biased;
                () = sleep_until(end) => break,
                renewed = renewal => renewed,
            };
            match renewed {
                Ok(true) => pause = RENEWAL_INTERVAL,
                Ok(false) => {
                    cause = "it was taken or deleted".to_owned();
                    break;
                }
                Err(error) => (pause, cause) = (POLL_INTERVAL, error.to_string()),
            }
        }
        self.fence.set(None);
        anyhow!("lost the Lease {}: {cause}", self.name)
    }

    async fn renew(&mut self) -> Result<bool, ApiError> {
        let Some(lease) = self.ours().await? else {
            return Ok(false);
        };
        self.begin_term(lease).await.map(|()| true)
    }

    /// Releases the Lease so that the next leader can start at once. On failure, it just expires.
    pub async fn release(&mut self) {
        self.fence.set(None);
        let release = async {
            while let Some(mut lease) = self.ours().await? {
                let holder_identity = Some(String::new());
                set(&mut lease, LeaseSpec { holder_identity, ..LeaseSpec::default() });
                match self.cluster.update(self.path(), &lease).await {
                    // A cancelled renewal was stored after all, so read the Lease again.
                    Err(error) if error.code() == Some(409) => {}
                    released => return released.map(|_| info!("gave up the Lease")),
                }
            }
            Ok(())
        };
        if let Err(error) = within(DEADLINE, release).await {
            warn!(%error, "cannot give up the Lease");
        }
    }

    async fn ours(&mut self) -> Result<Option<Value>, ApiError> {
        let lease = match self.written.take() {
            Some(lease) => Some(lease),
            None => self.cluster.get(self.path()).await?,
        };
        Ok(lease.filter(|lease| lease_record(lease).holder == self.candidate.identity()))
    }

    /// Writes the Lease and opens the fence. The term counts from before the request is sent, since
    /// other replicas may see the write at any time after that.
    async fn begin_term(&mut self, mut lease: Value) -> Result<(), ApiError> {
        let renew_time = Some(MicroTime(Timestamp::now()));
        set(&mut lease, LeaseSpec { renew_time, ..LeaseSpec::default() });
        let sent_at = Instant::now();
        self.written = Some(match text(&lease, "/metadata/uid") {
            "" => self.cluster.create(self.leases.clone(), &lease).await?,
            _ => self.cluster.update(self.path(), &lease).await?,
        });
        self.fence.set(Some(sent_at + TERM));
        Ok(())
    }

    fn path(&self) -> Path {
        self.leases.clone().join(&self.name)
    }
}
