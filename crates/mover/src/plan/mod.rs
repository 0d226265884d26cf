//! Decides what happens to every object, and finds the problems that block the move.

mod batch;
mod delivery;
mod flags;
mod inheritance;
mod living;
mod openshift;
mod references;
mod report;
mod rights;
mod source;
mod target;
mod verification;
mod workloads;

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use coppice_api::{Name, Resource};
use serde::Serialize;
use serde_json::Value;

use crate::{
    Address, Digest, Hold, Object, Options, Purpose, Request, Snapshot, cluster_api,
    graph::{Graph, NodeId, PerNode},
    hold::is_held_in_source,
    object::{INSTALL, NAMESPACE},
    order::layers,
    select::select,
};
pub(crate) use batch::mark_of;
pub use batch::{CopyBatch, CopyItem};
pub use delivery::Delivery;
pub use references::Referents;
pub use report::{Entry, Link, Report};
pub use rights::Right;
pub use target::Target;
pub use workloads::DryRun;

/// What a move will do with each selected object, and what blocks it.
pub struct Plan {
    /// The request that was planned.
    pub request: Request,
    /// The further arguments that were planned.
    pub options: Options,
    /// The problems found so far. The move may start only if there are none.
    pub blockers: Vec<Blocker>,
    /// What the team has in the source, and will not have on the target.
    pub(crate) lost: Vec<String>,
    pub(crate) notes: Vec<String>,
    pub(crate) graph: Graph,
    /// The decision for each node, or `None` for a node outside the selection.
    pub(crate) verdicts: PerNode<Option<Verdict>>,
    pub(crate) roots: PerNode<Vec<NodeId>>,
    /// The merge patches that adapt an object to the target, such as by changing its parent.
    pub(crate) edits: BTreeMap<NodeId, Vec<Value>>,
    /// The anchor of the subtree's top. It is deleted from the source even if it is not copied.
    pub(crate) outer_anchor: Option<NodeId>,
    layers: Vec<Vec<NodeId>>,
}

/// What a move does with one object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Disposition {
    /// The object is created on the target, then deleted from the source.
    Moved,
    /// The object is created on the target, and kept in the source.
    Copied,
    /// The object is not copied, because the target's controllers create their own.
    Regenerated,
    /// The object is not copied, and is lost if its namespace is deleted.
    Left,
}

#[derive(Clone, Debug)]
pub(crate) struct Verdict {
    pub fate: Disposition,
    pub reason: Cow<'static, str>,
}

/// A problem that stops a move before its first write.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Blocker {
    /// The category of the problem, for programs to match on.
    pub reason: Obstacle,
    /// An explanation for people, usually with the fix.
    pub message: String,
}

/// The category of a [`Blocker`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Obstacle {
    /// The selection is invalid, such as a namespace that does not exist or belongs to the system.
    Selection,
    /// The source and the target are the same cluster.
    SameCluster,
    /// Another unfinished move overlaps with this one.
    UnderWay,
    /// Discovery failed for an API group, or a kind cannot be listed.
    Discovery,
    /// The user lacks a permission in one of the clusters.
    MissingRights,
    /// The target does not serve a kind at the version that the move needs.
    MissingKind,
    /// A parent namespace, Package, class or Cluster API provider is missing, or a workload's Pods
    /// could not run on the target.
    MissingDependency,
    /// An object's owner is neither copied nor already on the target.
    UnresolvedOwner,
    /// An object conflicts with one on the target, by its name or over a tenant's ownership.
    NameClash,
    /// An explicitly chosen node port is in use on the target.
    PortClash,
    /// A PersistentVolumeClaim is bound, and no usable [`Volumes`](crate::Volumes) choice was made.
    BoundClaim,
    /// A custom resource has a finalizer, and there is no known way to pause its controller.
    Finalizer,
    /// An object is being deleted, or a Cluster or Machine is not yet provisioned.
    NotReady,
}

impl Obstacle {
    /// Builds a blocker of this category with the given message.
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
    /// Plans from the source alone. [`Plan::check_target`] adds the checks that need the target.
    pub fn new(request: Request, source: Snapshot) -> Self {
        Self::with_options(request, Options::default(), source)
    }

    /// Works like [`Plan::new`], with further arguments.
    pub fn with_options(request: Request, options: Options, source: Snapshot) -> Self {
        let mut plan = select(request, options, source.objects);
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
        // What a partial restore carries depends on the target, so it is checked with that.
        if plan.request.purpose != Purpose::Backup && plan.options.only.is_empty() {
            plan.check_source();
        }
        plan.order();
        plan
    }

    fn order(&mut self) {
        self.layers = layers(&self.graph, |id| self.carries(id));
    }

    pub(crate) fn blank(request: Request, options: Options, graph: Graph) -> Self {
        Self {
            request,
            options,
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

    /// Records a problem that stops the move.
    pub fn block(&mut self, obstacle: Obstacle, message: String) {
        self.blockers.push(obstacle.because(message));
    }

    /// Records a consequence that the user should know of.
    pub fn note(&mut self, message: String) {
        self.notes.push(message);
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

    /// Returns the object's address on the target.
    fn destination(&self, id: NodeId) -> Cow<'_, Address> {
        let address = self.graph[id].address();
        match self.request.parent.clone().filter(|_| self.outer_anchor == Some(id)) {
            Some(namespace) => Cow::Owned(Address { namespace, ..address.clone() }),
            None => Cow::Borrowed(address),
        }
    }

    /// Whether the plan has no object to copy.
    pub fn is_empty(&self) -> bool {
        self.layers.is_empty()
    }

    /// Returns the namespaces that are copied, or that contain an object which is.
    pub fn namespaces(&self) -> BTreeSet<Name> {
        let carried = self.carried().filter(|&(id, _)| self.outer_anchor != Some(id));
        let names =
            carried.map(|(_, it)| if it.id() == NAMESPACE { it.name() } else { it.namespace() });
        let names: BTreeSet<&Name> = names.filter(|name| !name.is_empty()).collect();
        names.into_iter().cloned().collect()
    }

    /// Returns the kinds of the objects to copy, at the versions at which they were read.
    pub fn kinds(&self) -> BTreeSet<Resource> {
        let kinds: BTreeSet<&Resource> = self.carried().map(|(_, it)| &it.kind.resource).collect();
        kinds.into_iter().cloned().collect()
    }

    /// Returns the objects that a backup must contain for a restore to make the same plan.
    pub(crate) fn worth_saving(&self) -> impl Iterator<Item = &Object> {
        let saved = self
            .graph
            .objects()
            .filter(|&(id, _)| self.carries(id) || self.outer_anchor == Some(id));
        saved.map(|(_, object)| object)
    }

    /// Returns the pauses that have yet to be applied in the source.
    pub fn holds(&self) -> Vec<Hold> {
        let pauses = |it: &&Object| self.request.purpose == Purpose::Move && is_held_in_source(it);
        self.moved().map(|(_, object)| object).filter(pauses).filter_map(Hold::of).collect()
    }

    /// Whether the object must stay paused on the target, because the source goes on managing the
    /// workload cluster or running the operator.
    fn stays_paused(&self, id: NodeId, object: &Object) -> bool {
        let is_active = object.id() == cluster_api::CLUSTER
            || object.id() == INSTALL && source::deployments(object).next().is_some();
        is_active
            && (self.request.purpose == Purpose::Copy
                || self.request.purpose == Purpose::Move
                    && self.fate(id) == Some(Disposition::Copied))
    }

    /// Returns the digests, by UID, of the objects to delete from the source after the commit.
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
