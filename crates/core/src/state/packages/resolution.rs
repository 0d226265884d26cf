//! The result of resolving all PackageInstalls: the state of each install, and of each CRD.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{Name, package::Claim};
use jiff::Timestamp;

use super::{
    questions::{Question, Reply},
    store::InstallId,
    stored::Stored,
};
use crate::{state::model::Model, types::Digest};

#[derive(Debug, Default, PartialEq)]
pub(crate) enum CrdState {
    /// A read is pending, so the CRD must not be written yet.
    #[default]
    Unknown,
    Absent,
    Foreign,
    Terminating,
    Claimed,
    /// The PackageInstall CRD is gone or terminating, so this CRD's claims stay as they are.
    Frozen,
    /// The CRD has no claim, but is kept for this reason.
    Kept(String),
    /// The CRD has no claim, and its objects have yet to be counted.
    Counting,
    Closing,
    Deletable,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum InstallState {
    /// The install cannot be evaluated yet, as when a read is pending.
    Unknown,
    /// The install is refused, with this condition reason and message.
    Refused(&'static str, String),
    /// The install is waiting for this CRD, for this reason.
    Waiting(Name, String),
    /// The CRDs of the Package with this name are served and claimed.
    InPlace(Name),
    /// The install is being deleted, but its controller must stay for this reason.
    Draining(String),
    Released,
}

#[derive(Debug, Default)]
pub(crate) struct Resolution {
    pub verdicts: BTreeMap<InstallId, InstallState>,
    pub targets: BTreeMap<Name, Target>,
    /// The reads and dry runs that are needed, each with the earliest time to send it.
    pub questions: BTreeMap<Question, Option<Timestamp>>,
    /// Cached results of schema comparisons. Schemas are large, and each pass compares the same.
    pub comparisons: BTreeMap<[Digest; 2], Result<(), String>>,
}

/// The desired state of one CRD.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Target {
    pub claims: BTreeSet<Claim>,
    /// The Package whose schema the CRD should get. `None` keeps the current schema.
    pub successor: Option<Name>,
    pub retain: bool,
    pub crd_state: CrdState,
    /// The read that fetched the CRD, which fixes the version that this target applies to.
    pub basis: Option<Question>,
    /// A terminating install whose controller still needs the CRD.
    pub draining: Option<InstallId>,
    /// Whether an install that may claim the CRD cannot be evaluated yet.
    pub is_in_doubt: bool,
}

impl Target {
    pub fn stored<'a>(&self, model: &'a Model) -> Option<&'a Stored> {
        match &model.packages.answers.get(self.basis.as_ref()?)?.reply {
            Reply::Body(stored) => Some(stored),
            _ => None,
        }
    }
}
