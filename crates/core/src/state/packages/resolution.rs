//! The result of resolving all PackageInstalls: the state of each install, CRD and Package.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use coppice_api::{Name, package::Claim};
use jiff::Timestamp;

use super::{
    fence::Fence,
    questions::{Question, Reply},
    schema::Upgrade,
    store::InstallId,
    stored::Stored,
};
use crate::{
    state::{applied::Intent, model::Model, temporary::WatchId},
    types::{Digest, ObjectKey},
};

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
    pub comparisons: BTreeMap<[Digest; 2], Arc<Upgrade>>,
    /// The Packages whose manifests are needed.
    pub in_use: BTreeSet<Name>,
    pub standings: BTreeMap<Name, Standing>,
    /// The name of the Package that serves each shared package.
    pub serving: BTreeMap<Name, Name>,
    /// What should become of the shared controllers' objects. Any other is left alone.
    pub intents: BTreeMap<ObjectKey, Intent>,
    pub watches: BTreeSet<WatchId>,
    /// Whether a shared package needs to know which kinds are served.
    pub needs_discovery: bool,
    /// Whether it has a kind that discovery has not found.
    pub lacks_a_kind: bool,
}

/// The state of one Package.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Standing {
    pub blockage: Blockage,
    /// Whether the Package should have the finalizer. `None` leaves it as it is.
    pub has_objects: Option<bool>,
    pub controller: Option<Controller>,
}

/// Whether the cluster can have the CRDs of a Package that is asked for.
#[derive(Debug, Default, PartialEq)]
pub(crate) enum Blockage {
    #[default]
    None,
    Unknown,
    /// It cannot, with this condition reason, and a message that is meant for an administrator.
    Blocked(&'static str, String),
}

/// The controller of a shared Package.
#[derive(Debug, PartialEq)]
pub(crate) struct Controller {
    pub state: ControllerState,
    /// Each Deployment, and whether it is available. `None` while one has yet to be read.
    pub deployments: Option<Vec<(Name, bool)>>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum ControllerState {
    Unknown,
    /// Its CRDs are not in place yet, for this reason.
    Pending(String),
    Applying(Awaited),
    Serving,
    /// A team has got hold of its namespace, as this message says.
    NamespaceOwned(String),
    /// It has no claim, and stays for this reason.
    Draining(String),
    /// It is being removed, and may be waiting for the deletion of this object.
    Removing(Option<Awaited>),
    /// Only its Namespace is left, which cannot be deleted, as this message says.
    NamespaceRemains(String),
}

/// The write that a controller is waiting for.
#[derive(Debug, PartialEq)]
pub(crate) struct Awaited {
    pub what: String,
    /// The key under which a failure of the write is reported.
    pub key: Option<ObjectKey>,
}

impl From<String> for Awaited {
    fn from(what: String) -> Self {
        Self { what, key: None }
    }
}

impl Resolution {
    /// Returns the Package that serves a shared package, and its controller.
    pub fn controller_of(&self, package: &str) -> Option<(&Name, &Controller)> {
        let name = self.serving.get(package)?;
        Some((name, self.standings.get(name)?.controller.as_ref()?))
    }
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
    /// The fence that the CRD needs while its objects are checked for an upgrade.
    pub fence: Option<Fence>,
    /// What a shared controller, which must go first, needs of the CRD.
    pub hold: Option<Hold>,
    pub migration: Migration,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Hold {
    /// The CRD stays open, for this reason.
    Open(String),
    /// The controller is being removed, so the CRD takes no new object.
    Closed,
}

/// The move of a CRD's objects to its storage version.
#[derive(Debug, Default, PartialEq)]
pub(crate) enum Migration {
    #[default]
    Needless,
    /// It is under way, or has failed for this reason and is being tried again.
    Running(Option<String>),
    /// Every object is rewritten, and `status.storedVersions` has yet to say so.
    Done,
}

impl Target {
    pub fn stored<'a>(&self, model: &'a Model) -> Option<&'a Stored> {
        match &model.packages.answers.get(self.basis.as_ref()?)?.reply {
            Reply::Body(stored) => Some(stored),
            _ => None,
        }
    }
}
