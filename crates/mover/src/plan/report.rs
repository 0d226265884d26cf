//! A plan as it is shown to the user: names and reasons, and never an object's content.

use std::collections::BTreeSet;

use coppice_api::Name;
use serde::Serialize;

use super::{Blocker, Disposition, Plan};
use crate::{
    Object, Purpose,
    graph::{Bond, Edge, NodeId},
};

/// The printable and serializable form of a [`Plan`].
#[derive(Serialize)]
pub struct Report<'a> {
    /// The selected objects, sorted by fate, namespace, kind and name.
    pub objects: Vec<Entry<'a>>,
    /// What the team has in the source, and will not have on the target.
    pub lost: &'a [String],
    /// Consequences that the user should know of, and that do not block the move.
    pub notes: BTreeSet<&'a String>,
    /// The problems that stop the move.
    pub blockers: BTreeSet<&'a Blocker>,
}

/// One object in a [`Report`].
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry<'a> {
    /// The `apiVersion` at which the object was read.
    pub api_version: String,
    /// The object's kind.
    pub kind: &'a Name,
    /// The object's namespace in the source. Empty if it is cluster-scoped.
    pub namespace: &'a Name,
    /// The object's name.
    pub name: &'a Name,
    /// The object's UID in the source.
    pub uid: &'a Name,
    /// What the move does with the object.
    pub fate: Disposition,
    /// Why the object has this fate, as a clause such as "it is in the subtree".
    pub reason: &'a str,
    /// The UIDs of the nearest selection roots above the object, such as its Cluster.
    pub roots: Vec<&'a Name>,
    /// The object's owners and implied dependencies.
    pub owners: Vec<Link<'a>>,
}

/// An edge from an [`Entry`] to an owner, or to something that it depends on.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Link<'a> {
    /// The owner's kind.
    pub kind: &'a Name,
    /// The owner's name.
    pub name: &'a Name,
    /// The owner's UID in the source, or `None` if the owner was not listed.
    pub uid: Option<&'a Name>,
    /// Whether the edge is an implied dependency rather than an ownerReference.
    pub soft: bool,
    /// The ownerReference's `controller` flag. False for a soft edge.
    pub controller: bool,
    /// The ownerReference's `blockOwnerDeletion` flag. False for a soft edge.
    pub block_owner_deletion: bool,
}

impl Plan {
    /// Returns the plan in the form that is shown to the user.
    pub fn report(&self) -> Report<'_> {
        let mut objects: Vec<Entry<'_>> =
            self.graph.objects().filter_map(|(id, it)| self.entry(id, it)).collect();
        objects.sort_by_key(|it| (it.fate, it.namespace, it.kind, it.name));
        Report {
            objects,
            lost: &self.lost,
            notes: self.notes.iter().collect(),
            blockers: self.blockers.iter().collect(),
        }
    }

    fn entry<'a>(&'a self, id: NodeId, object: &'a Object) -> Option<Entry<'a>> {
        let verdict = self.verdicts[id].as_ref()?;
        let uid = |id: NodeId| Some(&self.graph[id].object()?.uid);
        let link = |&Edge { to, bond }: &Edge| {
            let (controller, block_owner_deletion) = match bond {
                Bond::Owner { controller, block_owner_deletion } => {
                    (controller, block_owner_deletion)
                }
                Bond::Soft => (false, false),
            };
            let (at, soft) = (self.graph[to].address(), bond == Bond::Soft);
            Link {
                kind: &at.kind,
                name: &at.name,
                uid: uid(to),
                soft,
                controller,
                block_owner_deletion,
            }
        };
        Some(Entry {
            api_version: object.kind.resource.api_version(),
            kind: &object.address.kind,
            namespace: object.namespace(),
            name: object.name(),
            uid: &object.uid,
            fate: match verdict.fate {
                Disposition::Moved if self.request.purpose != Purpose::Move => Disposition::Copied,
                fate => fate,
            },
            reason: &verdict.reason,
            roots: self.roots[id].iter().filter_map(|&root| uid(root)).collect(),
            owners: self.graph[id].owners.iter().map(link).collect(),
        })
    }
}
