//! The state of a move, as it is kept in the cluster.
//!
//! ```text
//! Copying ═ commit ═▶ Starting ─▶ Clearing ─▶ gone
//!    └──────────────▶ Aborting ─────────────▶ gone
//! ```
//!
//! The journal stores no objects. The source has them all until the commit, and the target after.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{Name, Resource};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Digest, Hold, Options, Plan, Purpose, Request, Selection};

const FORMAT: u64 = 1;

/// The progress of a move, which is stored in a ConfigMap so that it can be resumed or aborted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Journal {
    format: u64,
    /// The move's id, which is in an annotation on every object that it creates on the target.
    pub id: Name,
    /// The step that the move has reached.
    pub phase: Phase,
    /// What the user asked for, from which a resumed move plans again.
    pub request: Request,
    /// The further arguments. A journal without any is stored as version 0.1.0 stored it.
    #[serde(default, skip_serializing_if = "Options::is_empty")]
    pub options: Options,
    /// The UID of the target's `kube-system` namespace, which identifies that cluster.
    pub target: Name,
    /// The namespaces in which the move creates objects.
    pub namespaces: BTreeSet<Name>,
    /// The API versions at which the move reads objects, since a digest is valid at only one.
    pub kinds: BTreeSet<Resource>,
    /// The pauses in the source. Each is recorded before it is applied, so it can be undone.
    pub source_holds: Vec<Hold>,
    /// The pauses to undo on the target. Set at the commit, and emptied once they are undone.
    pub target_holds: Vec<Hold>,
    /// The digests of the source's objects to delete, by UID. Empty until the commit.
    pub doomed: BTreeMap<Name, Digest>,
}

/// The step that a move has reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// The source is being paused and copied. This is the only phase that can be aborted.
    Copying,
    /// The move is committed, and the target's objects are being unpaused.
    Starting,
    /// The source's objects are being deleted.
    Clearing,
    /// The source is being unpaused, and the objects created on the target are being deleted.
    Aborting,
}

/// Why a stored journal cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    /// The journal has a format version that this release does not read.
    #[error(
        "it has format {0}, and this coppice reads format {FORMAT}; use the one that began the move"
    )]
    Format(Value),
    /// The journal is not valid JSON, or does not have the expected fields.
    #[error("it cannot be read: {0}")]
    Damaged(#[from] serde_json::Error),
}

impl Journal {
    /// Starts a journal in [`Phase::Copying`]. `target` is the UID of the target's `kube-system`.
    pub fn new(id: Name, request: Request, target: Name) -> Self {
        Self {
            format: FORMAT,
            id,
            phase: Phase::Copying,
            request,
            options: Options::default(),
            target,
            namespaces: BTreeSet::new(),
            kinds: BTreeSet::new(),
            source_holds: Vec::new(),
            target_holds: Vec::new(),
            doomed: BTreeMap::new(),
        }
    }

    /// Returns the ConfigMap's name. Two moves of one selection share it, so the second conflicts.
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

    /// Records the namespaces, kinds and pauses that must be stored before the plan's first write.
    pub fn record(&mut self, plan: &Plan, holds: &[Hold]) {
        self.namespaces.extend(plan.namespaces());
        self.kinds.extend(plan.kinds());
        // If someone has unpaused an object since, their value is the one to restore.
        let renewed: BTreeSet<&Name> = holds.iter().map(|hold| &hold.uid).collect();
        self.source_holds.retain(|hold| !renewed.contains(&hold.uid));
        self.source_holds.extend_from_slice(holds);
    }

    /// Parses a stored journal, and rejects other format versions.
    pub fn decode(text: &str) -> Result<Self, JournalError> {
        let json: Value = serde_json::from_str(text)?;
        match json.get("format").cloned().unwrap_or_default() {
            format if format == FORMAT => Ok(serde_json::from_value(json)?),
            other => Err(JournalError::Format(other)),
        }
    }
}
