//! The state of a move, as it is kept in the cluster.
//!
//! ```text
//! Copying ═ commit ═▶ Starting ─▶ Clearing ─▶ gone
//!    └──────────────▶ Aborting ─────────────▶ gone
//! ```
//!
//! It holds no object. Until the commit the source has them all, and from then on the target.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{Name, Resource};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Digest, Hold, Plan, Purpose, Request, Selection};

const FORMAT: u64 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Journal {
    format: u64,
    /// Marks all that this move creates on the target.
    pub id: Name,
    pub phase: Phase,
    pub request: Request,
    /// The UID of the target's `kube-system`.
    pub target: Name,
    /// Where it creates objects.
    pub namespaces: BTreeSet<Name>,
    /// The versions at which it reads them, since a digest holds at no other.
    pub kinds: BTreeSet<Resource>,
    /// Each is recorded before it is taken.
    pub source_holds: Vec<Hold>,
    /// From the commit on.
    pub target_holds: Vec<Hold>,
    /// From the commit on: the source's objects that the target has, by UID.
    pub doomed: BTreeMap<Name, Digest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    Copying,
    /// The target's holds are being lifted.
    Starting,
    /// The source's objects are being deleted.
    Clearing,
    Aborting,
}

#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    #[error(
        "it has format {0}, and this coppice reads format {FORMAT}; use the one that began the move"
    )]
    Format(Value),
    #[error("it cannot be read: {0}")]
    Damaged(#[from] serde_json::Error),
}

impl Journal {
    pub fn new(id: Name, request: Request, target: Name) -> Self {
        Self {
            format: FORMAT,
            id,
            phase: Phase::Copying,
            request,
            target,
            namespaces: BTreeSet::new(),
            kinds: BTreeSet::new(),
            source_holds: Vec::new(),
            target_holds: Vec::new(),
            doomed: BTreeMap::new(),
        }
    }

    /// Two moves of one selection have one name, so the second cannot begin.
    pub fn name(request: &Request) -> String {
        let verb = if request.purpose == Purpose::Restore { "restore" } else { "move" };
        match &request.selection {
            Selection::Subtree { top, .. } => format!("coppice-{verb}.subtree.{top}"),
            Selection::ClusterApi { namespace: Some(name) } => {
                format!("coppice-{verb}.cluster-api.{name}")
            }
            Selection::ClusterApi { namespace: None } => format!("coppice-{verb}.cluster-api"),
        }
    }

    /// Adds what must be known before the plan's first write.
    pub fn record(&mut self, plan: &Plan, holds: &[Hold]) {
        self.namespaces.extend(plan.namespaces());
        self.kinds.extend(plan.kinds());
        // If someone has lifted a hold, their value is the one to come back.
        let renewed: BTreeSet<&Name> = holds.iter().map(|hold| &hold.uid).collect();
        self.source_holds.retain(|hold| !renewed.contains(&hold.uid));
        self.source_holds.extend_from_slice(holds);
    }

    pub fn decode(text: &str) -> Result<Self, JournalError> {
        let json: Value = serde_json::from_str(text)?;
        match json.get("format").cloned().unwrap_or_default() {
            format if format == FORMAT => Ok(serde_json::from_value(json)?),
            other => Err(JournalError::Format(other)),
        }
    }
}
