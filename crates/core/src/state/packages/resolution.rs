//! The result of resolving the installs: what each may have, and what each CRD should be.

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
    /// An answer is on its way, and nothing may be written.
    #[default]
    Unknown,
    Absent,
    Foreign,
    Terminating,
    Claimed,
    /// The installs have gone with their own CRD, so their claims stay as they are.
    Frozen,
    /// For this reason.
    Kept(String),
    /// It has no claim, and its objects have yet to be counted.
    Counting,
    Closing,
    Deletable,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum InstallState {
    /// An answer is on its way.
    Unknown,
    /// A condition's reason and message.
    Refused(&'static str, String),
    /// For this CRD, and why.
    Waiting(Name, String),
    /// The CRDs of the Package with this name are served and claimed.
    InPlace(Name),
    /// It is being deleted, and this keeps its controller.
    Draining(String),
    Released,
}

#[derive(Debug, Default)]
pub(crate) struct Resolution {
    pub verdicts: BTreeMap<InstallId, InstallState>,
    pub targets: BTreeMap<Name, Target>,
    /// Each with the earliest time at which its answer would count.
    pub questions: BTreeMap<Question, Option<Timestamp>>,
    /// Schemas are large, and the same pairs are compared on every pass.
    pub comparisons: BTreeMap<[Digest; 2], Result<(), String>>,
}

/// What one CRD should be.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Target {
    pub claims: BTreeSet<Claim>,
    /// The Package whose schema it is to get. `None` leaves it the one that it has.
    pub successor: Option<Name>,
    pub retain: bool,
    pub crd_state: CrdState,
    /// The question that gave its body, and so the version that all this is about.
    pub basis: Option<Question>,
    /// An install that is being deleted, and whose controller still needs it.
    pub draining: Option<InstallId>,
    /// Whether an install that may claim it cannot be judged yet.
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
