//! A plan as it is shown. It holds names and reasons, and nothing of any object's content.

use std::collections::BTreeSet;

use coppice_api::Name;
use serde::Serialize;

use super::{Blocker, Disposition, Plan};
use crate::{
    Object, Purpose,
    graph::{Bond, Edge, NodeId},
};

#[derive(Serialize)]
pub struct Report<'a> {
    pub objects: Vec<Entry<'a>>,
    pub lost: &'a [String],
    pub notes: BTreeSet<&'a String>,
    pub blockers: BTreeSet<&'a Blocker>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry<'a> {
    pub api_version: String,
    pub kind: &'a Name,
    pub namespace: &'a Name,
    pub name: &'a Name,
    /// In the source.
    pub uid: &'a Name,
    pub fate: Disposition,
    pub reason: &'a str,
    /// The UIDs of the nearest roots above it.
    pub roots: Vec<&'a Name>,
    pub owners: Vec<Link<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Link<'a> {
    pub kind: &'a Name,
    pub name: &'a Name,
    /// `None` for an owner that was not seen.
    pub uid: Option<&'a Name>,
    pub soft: bool,
    pub controller: bool,
    pub block_owner_deletion: bool,
}

impl Plan {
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
