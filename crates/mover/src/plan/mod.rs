//! What becomes of every object, and all that stands in the way.

mod batch;
mod delivery;
mod report;
mod rights;
mod source;
mod target;
mod verification;

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use coppice_api::{Name, Resource};
use serde::Serialize;
use serde_json::Value;

use crate::{
    Address, Digest, Hold, Object, Purpose, Request, Snapshot, cluster_api,
    graph::{Graph, NodeId, PerNode},
    hold::is_held_in_source,
    object::{INSTALL, NAMESPACE},
    order::layers,
    select::select,
};
pub(crate) use batch::mark_of;
pub use batch::{CopyBatch, CopyItem};
pub use delivery::Delivery;
pub use report::{Entry, Link, Report};
pub use rights::Right;
pub use target::Target;

pub struct Plan {
    pub request: Request,
    pub blockers: Vec<Blocker>,
    /// What the team has in the source, and will not have on the target.
    pub(crate) lost: Vec<String>,
    pub(crate) notes: Vec<String>,
    pub(crate) graph: Graph,
    /// `None` outside the selection.
    pub(crate) verdicts: PerNode<Option<Verdict>>,
    pub(crate) roots: PerNode<Vec<NodeId>>,
    /// Merge patches that fit an object to its place on the target.
    pub(crate) edits: BTreeMap<NodeId, Vec<Value>>,
    /// The anchor of a subtree's top. It is deleted even if it is not carried.
    pub(crate) outer_anchor: Option<NodeId>,
    layers: Vec<Vec<NodeId>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Disposition {
    Moved,
    /// The source keeps it.
    Copied,
    /// The target makes its own.
    Regenerated,
    Left,
}

#[derive(Clone, Debug)]
pub(crate) struct Verdict {
    pub fate: Disposition,
    pub reason: Cow<'static, str>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Blocker {
    pub reason: Obstacle,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Obstacle {
    Selection,
    SameCluster,
    UnderWay,
    Discovery,
    MissingRights,
    MissingKind,
    MissingDependency,
    UnresolvedOwner,
    NameClash,
    PortClash,
    BoundClaim,
    Finalizer,
    NotReady,
}

impl Obstacle {
    pub fn because(self, message: String) -> Blocker {
        Blocker { reason: self, message }
    }
}

impl Verdict {
    pub fn new(fate: Disposition, reason: impl Into<Cow<'static, str>>) -> Self {
        Self { fate, reason: reason.into() }
    }

    pub fn discarded() -> Self {
        Self::new(Disposition::Left, "it is discarded")
    }
}

impl Plan {
    /// All that the source alone can tell. [`Plan::copy_batch`] adds what the target does.
    pub fn new(request: Request, source: Snapshot) -> Self {
        let mut plan = select(request, source.objects);
        for api in source.unavailable {
            let message = format!(
                "the source's API {api} does not answer, so its objects would be lost unseen; mend or delete its APIService"
            );
            plan.block(Obstacle::Discovery, message);
        }
        for (kind, why) in source.unlisted {
            let message = format!("the source's {} cannot be listed: {why}", kind.group_resource());
            plan.block(Obstacle::Discovery, message);
        }
        if plan.request.purpose != Purpose::Backup {
            plan.check_source();
        }
        plan.layers = layers(&plan.graph, |id| plan.carries(id));
        plan
    }

    pub(crate) fn blank(request: Request, graph: Graph) -> Self {
        Self {
            request,
            blockers: Vec::new(),
            lost: Vec::new(),
            notes: Vec::new(),
            verdicts: graph.table(|_| None),
            roots: graph.table(|_| Vec::new()),
            graph,
            edits: BTreeMap::new(),
            outer_anchor: None,
            layers: Vec::new(),
        }
    }

    pub fn block(&mut self, obstacle: Obstacle, message: String) {
        self.blockers.push(obstacle.because(message));
    }

    pub(crate) fn edit(&mut self, id: NodeId, patch: Value) {
        self.edits.entry(id).or_default().push(patch);
    }

    pub(crate) fn fate(&self, id: NodeId) -> Option<Disposition> {
        Some(self.verdicts[id].as_ref()?.fate)
    }

    pub(crate) fn carries(&self, id: NodeId) -> bool {
        matches!(self.fate(id), Some(Disposition::Moved | Disposition::Copied))
    }

    fn carried(&self) -> impl Iterator<Item = (NodeId, &Object)> {
        self.graph.objects().filter(|&(id, _)| self.carries(id))
    }

    fn moved(&self) -> impl Iterator<Item = (NodeId, &Object)> {
        self.graph.objects().filter(|&(id, _)| self.fate(id) == Some(Disposition::Moved))
    }

    /// Where it goes on the target.
    fn destination(&self, id: NodeId) -> Cow<'_, Address> {
        let address = self.graph[id].address();
        match self.request.parent.clone().filter(|_| self.outer_anchor == Some(id)) {
            Some(namespace) => Cow::Owned(Address { namespace, ..address.clone() }),
            None => Cow::Borrowed(address),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.layers.is_empty()
    }

    /// Those that are carried, or that hold something which is.
    pub fn namespaces(&self) -> BTreeSet<Name> {
        let carried = self.carried().filter(|&(id, _)| self.outer_anchor != Some(id));
        let names =
            carried.map(|(_, it)| if it.id() == NAMESPACE { it.name() } else { it.namespace() });
        let names: BTreeSet<&Name> = names.filter(|name| !name.is_empty()).collect();
        names.into_iter().cloned().collect()
    }

    pub fn kinds(&self) -> BTreeSet<Resource> {
        let kinds: BTreeSet<&Resource> = self.carried().map(|(_, it)| &it.kind.resource).collect();
        kinds.into_iter().cloned().collect()
    }

    /// What a restore needs to make the same plan.
    pub(crate) fn worth_saving(&self) -> impl Iterator<Item = &Object> {
        let saved = self
            .graph
            .objects()
            .filter(|&(id, _)| self.carries(id) || self.outer_anchor == Some(id));
        saved.map(|(_, object)| object)
    }

    /// The pauses that the source still needs.
    pub fn holds(&self) -> Vec<Hold> {
        let pauses = |it: &&Object| self.request.purpose == Purpose::Move && is_held_in_source(it);
        self.moved().map(|(_, object)| object).filter(pauses).filter_map(Hold::of).collect()
    }

    /// Whether the source goes on managing a workload cluster or running an operator, so that the
    /// target must not.
    fn stays_paused(&self, id: NodeId, object: &Object) -> bool {
        let is_active = object.id() == cluster_api::CLUSTER
            || object.id() == INSTALL && source::deployments(object).next().is_some();
        is_active
            && (self.request.purpose == Purpose::Copy
                || self.request.purpose == Purpose::Move
                    && self.fate(id) == Some(Disposition::Copied))
    }

    /// What the commit condemns in the source.
    pub fn to_delete(&self) -> BTreeMap<Name, Digest> {
        let anchor = self.outer_anchor.and_then(|id| self.graph[id].object());
        let to_delete = self.moved().map(|(_, object)| object).chain(anchor);
        let to_delete = to_delete.filter(|_| self.request.purpose == Purpose::Move);
        to_delete.map(|object| (object.uid.clone(), object.digest())).collect()
    }

    /// The name under which version 0.1.0 released [`Self::to_delete`].
    #[doc(hidden)]
    pub fn doomed(&self) -> BTreeMap<Name, Digest> {
        self.to_delete()
    }
}
