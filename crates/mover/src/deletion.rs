//! Plans deletions: from the source after the commit, or from the target on an abort.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{Name, keys, platforms};
use serde_json::{Map, Value, json};

use crate::{
    Address, Consent, Digest, Object, Place, Snapshot, cluster_api,
    exemption::exemptions,
    graph::{Graph, NodeId},
    object::*,
    order::layers,
    plan::mark_of,
    portable::is_native,
    select::Tree,
};

/// Which objects to delete.
#[derive(Clone, Copy)]
pub enum DeletionScope<'a> {
    /// The source's moved objects, by UID. Each must still have the digest that it was copied with.
    Moved(&'a BTreeMap<Name, Digest>),
    /// The target's objects that the move with this id has created.
    Created(&'a Name),
}

/// The writes that remove a move's objects from one cluster.
pub struct DeletionPlan {
    /// Merge patches to send first. Without them, a deletion could destroy a volume, trigger an
    /// operator's finalizer, or be undone by a controller.
    pub partings: Vec<(Place, Value)>,
    /// The deletions, dependents first. Objects not listed are deleted with their namespace.
    pub layers: Vec<Vec<Removal>>,
}

/// The deletion of one object, with the checks and the patch that precede it.
pub struct Removal {
    /// The object as it was listed.
    pub object: Object,
    /// The digest that the object must still have. Namespaces, anchors and HierarchyConfigurations
    /// have none, since they change while the tree is deleted.
    digest: Option<Digest>,
    /// Whether operators' finalizers are removed first, so that the external resource survives.
    is_released: bool,
    is_cluster_api: bool,
    /// Whether its dependents stay.
    orphans: bool,
}

fn is_tree(object: &Object) -> bool {
    [NAMESPACE, HIERARCHY, ANCHOR].contains(&object.id())
}

impl DeletionScope<'_> {
    fn covers(self, object: &Object) -> bool {
        match self {
            Self::Moved(to_delete) => to_delete.contains_key(&object.uid),
            Self::Created(id) => mark_of(object).is_some_and(|(by, _)| by == &**id),
        }
    }

    fn digest(self, object: &Object) -> Option<Digest> {
        match self {
            Self::Moved(to_delete) => {
                to_delete.get(&object.uid).filter(|_| !is_tree(object)).cloned()
            }
            Self::Created(_) => None,
        }
    }
}

impl DeletionPlan {
    /// Plans the deletions, or fails with one sentence for each thing that they would lose.
    pub fn plan(
        snapshot: Snapshot,
        scope: DeletionScope<'_>,
        consent: &Consent,
    ) -> Result<Self, Vec<String>> {
        let mut losses: Vec<String> = (snapshot.unlisted.iter())
            .map(|(kind, why)| format!("{} cannot be listed: {why}", kind.group_resource()))
            .collect();
        if let DeletionScope::Moved(_) = scope {
            losses.extend(
                snapshot.unavailable.iter().map(|it| format!("the API {it} does not answer")),
            );
        }
        let graph = Graph::new(snapshot.objects);
        let kept = borrowed(&graph, scope);
        let to_delete = graph.table(|id| {
            !kept.contains(&id) && graph[id].object().is_some_and(|it| scope.covers(it))
        });
        let condemned = || graph.objects().filter(|&(id, _)| to_delete[id]);
        let namespaces: BTreeSet<&Name> =
            condemned().filter(|(_, it)| it.id() == NAMESPACE).map(|(_, it)| it.name()).collect();

        let (exempt, mut lost) = (exemptions(&graph), Vec::new());
        for (id, object) in graph.objects() {
            let is_dependent = !object.owners().is_empty()
                && graph[id].hard_owners().all(|owner| to_delete[owner]);
            let goes_along = match scope {
                DeletionScope::Moved(_) => is_dependent || namespaces.contains(object.namespace()),
                // Dependents are no loss: the target's controllers created them for the copies. Nor
                // is what the platform puts in every namespace.
                DeletionScope::Created(_) => {
                    !is_dependent
                        && !platforms::is_seeded(&object.json)
                        && namespaces.contains(object.namespace())
                }
            };
            lost.extend((goes_along && !to_delete[id]).then_some(object));
            if consent.discards(object) {
                continue;
            }
            if scope.digest(object).is_some_and(|digest| digest != object.digest()) {
                losses.push(format!("{} has changed since it was copied", object.address));
            } else if goes_along
                && !to_delete[id]
                && exempt[id].is_none()
                && object.id() != HIERARCHY
            {
                losses.push(format!("{} is no part of the move", object.address));
            }
        }
        if !losses.is_empty() {
            return Err(losses);
        }

        let below = |is_seed: fn(&Object) -> bool| {
            let seeds = graph.objects().filter(|(_, it)| is_seed(it)).map(|(id, _)| id);
            graph.closure(seeds, |node| node.hard_dependents())
        };
        let operated = below(|it| it.kind.is_custom || [SECRET, CONFIG_MAP].contains(&it.id()));
        let of_cluster_api =
            below(|it| cluster_api::ROOTS.contains(&it.id()) || !it.kind.labels.is_empty());
        let removal = |id: NodeId| {
            let object = graph[id].object()?;
            // Other finalizers, such as a load balancer's, must run or something leaks.
            let is_released = operated[id] && object.finalizers().any(|it| !is_native(it));
            let is_cluster_api = of_cluster_api[id] || namespaces.is_empty();
            let digest = scope.digest(object).filter(|_| !consent.discards(object));
            let orphans = matches!(scope, DeletionScope::Created(_))
                && !namespaces.contains(object.namespace())
                && has_adopted(&graph, id, scope);
            (is_released
                || is_cluster_api
                || object.id() == ANCHOR
                || !namespaces.contains(object.namespace()))
            .then(|| Removal {
                object: object.clone(),
                digest,
                is_released,
                is_cluster_api,
                orphans,
            })
        };
        let layers = layers(&graph, |id| to_delete[id]).into_iter().rev();
        // Uncopied objects are deleted too, and must not trigger their operators either.
        let is_operated = |it: &&Object| {
            matches!(scope, DeletionScope::Moved(_))
                && it.kind.is_custom
                && !it.finalizers().all(is_native)
        };
        let release = |it: &Object| {
            let native: Vec<&str> = it.finalizers().filter(|it| is_native(it)).collect();
            (it.place(), json!({"metadata": {"uid": it.uid, "finalizers": native}}))
        };
        let releases = lost.into_iter().filter(is_operated).map(release);
        Ok(Self {
            partings: partings(&graph, scope, &namespaces).into_iter().chain(releases).collect(),
            layers: layers.map(|layer| layer.into_iter().filter_map(removal).collect()).collect(),
        })
    }
}

/// Whether a workload that was restored into a living namespace has adopted what was there before.
fn has_adopted(graph: &Graph, id: NodeId, scope: DeletionScope<'_>) -> bool {
    let born = |it: &Object| it.text("/metadata/creationTimestamp").to_owned();
    let Some(workload) = graph[id].object().filter(|it| it.kind.namespaced) else { return false };
    let mut dependents = graph[id].hard_dependents().filter_map(|it| graph[it].object());
    // Timestamps have whole seconds, but a paused workload creates no Pod or claim.
    dependents.any(|it| {
        !scope.covers(it) && ([POD, CLAIM].contains(&it.id()) || born(it) < born(workload))
    })
}

/// The Packages and TenantOwners that a move has created, and that others have since come to use.
fn borrowed(graph: &Graph, scope: DeletionScope<'_>) -> BTreeSet<NodeId> {
    let of = |kinds: &[KindId], is_ours: bool| -> Vec<(NodeId, &Object)> {
        graph
            .objects()
            .filter(|(_, it)| kinds.contains(&it.id()) && scope.covers(it) == is_ours)
            .collect()
    };
    let users = of(&[INSTALL, TENANT], false);
    let uses = |user: &Object, shared: &Object| match (user.id(), shared.id()) {
        (INSTALL, PACKAGE) => user.text("/status/installed/package") == &**shared.name(),
        (INSTALL, PART) => shared
            .name()
            .rsplit_once('.')
            .is_some_and(|(it, _)| it == user.text("/status/installed/package")),
        (TENANT, TENANT_OWNER) => crate::select::picks(user, shared),
        _ => false,
    };
    let shared = of(&[PACKAGE, PART, TENANT_OWNER], true).into_iter();
    shared
        .filter(|(_, it)| users.iter().any(|(_, user)| uses(user, it)))
        .map(|(id, _)| id)
        .collect()
}

fn partings(
    graph: &Graph,
    scope: DeletionScope<'_>,
    namespaces: &BTreeSet<&Name>,
) -> Vec<(Place, Value)> {
    let claims = graph.directory(&[CLAIM]);
    let loses_claim = |volume: &Object| {
        let [namespace, name] =
            ["namespace", "name"].map(|it| volume.text(&format!("/spec/claimRef/{it}")));
        let claim =
            claims.get(&Address::new(CLAIM, namespace, name)).and_then(|&id| graph[id].object());
        matches!(scope, DeletionScope::Moved(_))
            && claim
                .is_some_and(|claim| scope.covers(claim) || namespaces.contains(claim.namespace()))
    };
    let objects = || graph.objects().map(|(_, object)| object);
    let is_protected =
        |it: &&Object| it.id() == NAMESPACE && it.label_or_annotation(keys::PROTECT).is_some();
    let protected: BTreeSet<&Name> = objects().filter(is_protected).map(Object::name).collect();
    let tree = Tree::of(objects());
    let patch = |object: &Object| match object.id() {
        VOLUME
            if object.text("/spec/persistentVolumeReclaimPolicy") != "Retain"
                && loses_claim(object) =>
        {
            Some(json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}}))
        }
        TENANT if !scope.covers(object) && namespaces.contains(&crate::select::root_of(object)) => {
            Some(json!({"spec": {"retired": true}}))
        }
        NAMESPACE if scope.covers(object) => {
            let mut annotations = Map::new();
            // Full namespaces can be deleted concurrently, so one that is stuck blocks no other.
            if object.annotation(keys::SUBNAMESPACE_OF).is_some() {
                annotations.insert(keys::SUBNAMESPACE_OF.into(), Value::Null);
            }
            // The protection itself may be a Tenant's or an ancestor's, and so must stay.
            if tree.lineage(object.name()).any(|name| protected.contains(name)) {
                annotations.insert(keys::ALLOW_DELETION.into(), "true".into());
            }
            (!annotations.is_empty()).then(|| json!({"metadata": {"annotations": annotations}}))
        }
        _ => None,
    };
    let live = graph.objects().filter(|(_, object)| !object.is_terminating());
    live.filter_map(|(_, object)| Some((object.place(), patch(object)?))).collect()
}

impl Removal {
    /// Builds the deletion of an outdated copy that an earlier attempt created on the target.
    pub(crate) fn of_stale(object: &Object) -> Self {
        Self {
            object: object.clone(),
            digest: None,
            is_released: true,
            is_cluster_api: false,
            orphans: false,
        }
    }

    /// Returns the delete's `propagationPolicy`.
    pub fn propagation(&self) -> &'static str {
        if self.orphans { "Orphan" } else { "Background" }
    }

    /// Whether `current` has changed since it was copied, so that deleting it would lose data.
    pub fn would_lose(&self, current: &Object) -> bool {
        self.digest.as_ref().is_some_and(|digest| *digest != current.digest())
    }

    /// Returns the merge patch to send before the delete. The delete has the patched
    /// resourceVersion as its precondition, so an operator that re-adds its finalizer never sees
    /// the object terminate.
    pub fn preparation(&self, current: &Object) -> Option<Value> {
        let mut metadata = self.preconditions(current);
        let bare = metadata.clone();
        if self.is_released {
            let native: Vec<&str> = current.finalizers().filter(|it| is_native(it)).collect();
            json_patch::merge(&mut metadata, &json!({"finalizers": native}));
        }
        if self.is_cluster_api {
            json_patch::merge(
                &mut metadata,
                &json!({"annotations": {cluster_api::DELETE_FOR_MOVE: ""}}),
            );
        }
        (metadata != bare).then(|| json!({"metadata": metadata}))
    }

    /// Returns the delete's preconditions: the UID and the resourceVersion. Namespaces, anchors and
    /// HierarchyConfigurations get only the UID, since they change while the tree is deleted.
    pub fn preconditions(&self, current: &Object) -> Value {
        match is_tree(current) {
            true => json!({"uid": self.object.uid}),
            false => {
                json!({"uid": self.object.uid, "resourceVersion": current.metadata("resourceVersion")})
            }
        }
    }
}
