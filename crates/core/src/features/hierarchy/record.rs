//! Reconciles the HierarchyConfiguration, which records a namespace's parent, children and
//! conditions.

use std::time::Duration;

use coppice_api::{Condition, HierarchySpec, HierarchyStatus, Name, keys};
use serde_json::json;

use crate::{
    features::tenants,
    plan::{Key, Patch, Since, SyncRequirement, View, Write, findings},
    query::tree,
    state::{Model, forest::Node},
    types::{
        Stream, after,
        conditions::{self, Problem, Reason, Type},
    },
};

/// How long to hold off recreating a HierarchyConfiguration that admission deleted for a restore.
const RESTORE_WINDOW: Duration = Duration::from_secs(2);
const CHILDREN: (&str, &str) = ("status", "children");

/// Plans a namespace's HierarchyConfiguration. It is created only when there is something to
/// record, and is never deleted here.
pub(crate) fn plan_record(view: View<'_>, namespace: &Name) -> Option<Write> {
    let model = view.model;
    let node = model.forest.node(namespace)?;
    node.namespace.as_ref()?;
    let stored = node.hierarchy.as_deref();
    let blank = HierarchyStatus::default();
    let status = stored.map_or(&blank, |stored| &stored.status);
    let mut patch = Patch::default();

    let (mut about_anchor, mut placed_by) = (false, None);
    if !node.managed {
        patch.set_list(CHILDREN, &status.children, &[]);
    } else if !node.terminating() {
        let conditions = conditions(view, node, &status.conditions);
        about_anchor = patch.set_list(("status", "conditions"), &status.conditions, &conditions);
        if model.tree_is_defined() {
            let children: Vec<Name> = node.children.iter().cloned().collect();
            patch.set_list(CHILDREN, &status.children, &children);
            about_anchor |= follow_anchor(view, node, &mut patch);
            placed_by = follow_tenant(model, node, &mut patch);
        }
    }

    // The finalizer keeps `allowCascadingDeletion` readable while a cascade empties the namespace.
    let deleted_alone = stored.is_some_and(|stored| stored.terminating()) && !node.terminating();
    let hold =
        node.managed && !node.anchors.is_empty() && !deleted_alone && model.tree_is_defined();
    let key = Key::Hierarchy(namespace.clone());
    let mut write = if let Some(stored) = stored {
        if let Some(finalizers) = stored.finalizers_with(keys::HIERARCHY_FINALIZER, hold) {
            patch.set("metadata", "finalizers", json!(finalizers));
        }
        Write::patch(model, &key, &stored.preconditions, patch)?
    } else if patch.is_empty() || !model.tree_is_defined() {
        return None;
    } else {
        if hold {
            patch.set("metadata", "finalizers", json!([keys::HIERARCHY_FINALIZER]));
        }
        let mut write = Write::create(model, &key, patch.into_object())?;
        let made_way_at = model.made_way_at.filter(|_| node.awaited_parent().is_some());
        write.not_before = made_way_at.map(|at| after(at, RESTORE_WINDOW));
        write
    };

    if stored.is_some_and(|stored| stored.has_finalizer(keys::HIERARCHY_FINALIZER)) {
        write.rests_on.push(Stream::Anchors);
    }
    // No marker can be written while the CRD is being deleted, so skip the sync barriers then. The
    // finalizers must still be removed.
    if model.tree_is_defined() {
        write.needs.extend(SyncRequirement::tree(model, Since::Marked));
        write.needs.extend(placed_by.map(|tenant| SyncRequirement::object(&tenant, Since::Marked)));
        if let Some(parent) = node.subnamespace_of().filter(|_| about_anchor) {
            let anchor = Key::anchor(parent, namespace);
            write.needs.push(SyncRequirement::object(&anchor, Since::Marked));
        }
    }
    if node.is_active() && !view.progress.is_warming_up() {
        write.announcements =
            (view.findings).announcements(namespace, &status.conditions, view.now);
    }
    Some(write)
}

/// Copies a subnamespace's parent from its annotation, and its managed labels and annotations from
/// its anchor. Returns whether the labels or annotations change.
fn follow_anchor(view: View<'_>, node: &Node, patch: &mut Patch) -> bool {
    let blank = Ok(HierarchySpec::default());
    let spec = node.hierarchy.as_ref().map_or(&blank, |stored| &stored.spec);
    let (Some(parent), Ok(spec)) = (node.subnamespace_of(), spec) else {
        return false;
    };
    if spec.parent != *parent {
        patch.set("spec", "parent", json!(parent));
    }
    let wanted = view.model.forest.requested(node);
    patch.set_list(("spec", "labels"), &spec.labels, wanted.labels)
        | patch.set_list(("spec", "annotations"), &spec.annotations, wanted.annotations)
}

/// Sets `spec.parent` to the namespace's initial parent, or to the one that a Tenant requires for
/// its root. Returns the Tenant's key in the second case.
fn follow_tenant(model: &Model, node: &Node, patch: &mut Patch) -> Option<Key> {
    let is_recorded = node.spec().is_some_and(|spec| !spec.parent.is_empty());
    if let Some(parent) = node.parent.as_ref().filter(|_| !is_recorded) {
        patch.set("spec", "parent", json!(parent));
        return None;
    }
    let (parent, tenant) = tenants::wanted_parent(model, node)?;
    // Wait until the initial-parent annotation is gone, or it would replace a removed parent.
    node.namespace.as_ref()?.initial_parent.is_none().then(|| {
        patch.set("spec", "parent", json!(Name::non_empty(&parent)));
        tenant
    })
}

fn conditions(view: View<'_>, node: &Node, stored: &[Condition]) -> Vec<Condition> {
    let model = view.model;
    let mut found: Vec<Problem> = Vec::new();
    found.extend(tree::halt(model, &model.forest.lineage(node)));
    found.extend(tree::misconfigurations(model, node));

    // Findings are incomplete during warm-up, so keep the conditions that the last run stored.
    let is_warming_up = view.progress.is_warming_up();
    let of_type = |r#type: Type| stored.iter().find(|c| c.r#type == r#type.name());
    let remembered: Vec<Condition> = (Type::OF_OBJECTS.into_iter().filter_map(of_type))
        .filter(|condition| is_warming_up || is_about_an_unlisted_kind(model, condition))
        .cloned()
        .collect();
    if !is_warming_up {
        let is_remembered = |r#type: Type| remembered.iter().any(|c| c.r#type == r#type.name());
        found.extend(view.findings.problems(&node.name).filter(|problem| {
            problem.reason != Reason::CannotUpdateHierarchy
                && !is_remembered(problem.reason.r#type())
        }));
    }
    let mut all = conditions::from_problems(found);
    all.extend(remembered);
    // The order must not depend on which are remembered, or a restart would rewrite the list.
    all.sort_by_cached_key(|it| Type::ALL.iter().position(|known| known.name() == it.r#type));
    conditions::dated(all, stored, view.now)
}

/// Whether a stored condition may be about a kind that has not been listed since the start.
fn is_about_an_unlisted_kind(model: &Model, condition: &Condition) -> bool {
    let mut unlisted = model.streams.iter().filter(|(stream, _)| !model.has_been_listed(**stream));
    unlisted.any(|(&stream, state)| {
        stream == Stream::Config || findings::names_one_of(condition, &state.resource)
    })
}
