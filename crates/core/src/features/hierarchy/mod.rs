//! Reconciles a Namespace and its HierarchyConfiguration with the namespace's place in the tree.

mod record;

use coppice_api::{Name, keys};
use jiff::Timestamp;
use serde_json::json;

use super::{anchors, tenants};
use crate::{
    plan::{Key, Patch, Phase, Since, SyncRequirement, View, Write, evidence, map_changes},
    query::{deletion, tenancy, tree::metadata},
    state::{Model, Namespace, forest::Node, tenants::is_guardrail},
    types::Stream,
};
pub(crate) use record::plan_record;

/// Creates, labels or deletes a Namespace.
pub(crate) fn plan_namespace(view: View<'_>, name: &Name) -> Option<Write> {
    let (model, node) = (view.model, view.model.forest.node(name));
    let Some((node, namespace)) = node.and_then(|node| Some((node, node.namespace.as_ref()?)))
    else {
        let root = model.tree_is_defined().then(|| tenants::create_root(model, name)).flatten();
        return root.or_else(|| anchors::create_namespace(model, node?));
    };
    if namespace.terminating {
        return label_terminating(model, node);
    }
    if !model.tree_is_defined() {
        return remember_parent(model, node);
    }
    (anchors::plan_deletion(view, node))
        .or_else(|| tenants::delete_member(view, node))
        .or_else(|| tenants::adopt_root(model, node))
        .or_else(|| relabel(model, node, namespace))
}

/// Returns when the namespace's next grace period ends, be it its anchor's or its Tenant's.
pub(crate) fn next_deadline(view: View<'_>, name: &Name) -> Option<Timestamp> {
    let (model, forest) = (view.model, &view.model.forest);
    let node = forest.node(name).filter(|node| forest.has_safeguards() && node.is_active())?;
    let deadlines = [deletion::deadline(model, node), tenancy::grace_end(model, node)];
    deadlines.into_iter().flatten().filter(|&deadline| view.now < deadline).min()
}

fn relabel(model: &Model, node: &Node, namespace: &Namespace) -> Option<Write> {
    let (mut patch, mut tenancies, mut anchors) = (Patch::default(), Vec::new(), None);
    if node.managed {
        let lineage = model.forest.lineage(node);
        let wanted = metadata(model, &lineage);
        tenancies = tenancy::around(&lineage);
        let settings = &model.settings;
        let has_managed_keys =
            !settings.managed_labels.is_empty() || !settings.managed_annotations.is_empty();
        let is_anchored = lineage.chain().any(|node| node.subnamespace_of().is_some());
        anchors = (has_managed_keys && is_anchored).then_some(Stream::Anchors);
        let mut stored = namespace.managed_annotations.clone();
        stored.extend(namespace.tenant_annotations.clone());
        if namespace.expected_parent.is_some() && node.awaited_parent().is_none() {
            stored.insert(keys::EXPECTED_PARENT.into(), String::new());
        }
        if namespace.initial_parent.is_some() && node.spec().is_some_and(|s| !s.parent.is_empty()) {
            stored.insert(keys::INITIAL_PARENT.into(), String::new());
        }
        let protector = node.deletion().protected_by.as_ref();
        stored.extend(protector.map(|name| (keys::PROTECTED_BY.into(), name.to_string())));
        let mut changes = [
            map_changes(&namespace.labels, wanted.labels),
            map_changes(&stored, wanted.annotations),
        ];
        // Guardrails are patched first and alone, or a team's key that the API server rejects would
        // block them.
        if !tenancies.is_empty()
            && changes.iter().flatten().any(|(key, to)| is_guardrail(key, to.as_str()))
        {
            changes
                .iter_mut()
                .for_each(|changes| changes.retain(|key, to| is_guardrail(key, to.as_str())));
        }
        for (field, changes) in ["labels", "annotations"].into_iter().zip(changes) {
            if !changes.is_empty() {
                patch.set("metadata", field, changes.into());
            }
        }
    } else if namespace.labels.contains_key(keys::INCLUDED_NAMESPACE) {
        patch.set("metadata", "labels", json!({keys::INCLUDED_NAMESPACE: null}));
    }
    let mut write =
        Write::patch(model, &Key::Namespace(node.name.clone()), &namespace.preconditions, patch)?;
    // Guardrails are restrictions, so they are added before grants and removed after them.
    if !tenancies.is_empty() {
        write.phase = Phase::Restrict;
    } else if node.managed && namespace.tenancies().next().is_some() {
        write.phase = Phase::Loosen;
    }
    let write = write.needing(SyncRequirement::tree(model, Since::Marked)).resting_on(anchors);
    Some(write.needing(evidence::of_tenants(&tenancies)))
}

/// Labels a terminating namespace, so that deletes in it skip the webhooks. A webhook's
/// namespaceSelector sees only labels.
fn label_terminating(model: &Model, node: &Node) -> Option<Write> {
    let namespace = node.namespace.as_ref().filter(|_| node.managed)?;
    let mut patch = Patch::default();
    if !namespace.labels.contains_key(keys::TERMINATING) {
        patch.set("metadata", "labels", json!({keys::TERMINATING: "true"}));
    }
    Write::patch(model, &Key::Namespace(node.name.clone()), &namespace.preconditions, patch)
}

/// Records a full namespace's parent in an annotation, since `spec.parent` is lost with the CRD.
/// Otherwise the next installation would treat it as a root, and delete its copies.
fn remember_parent(model: &Model, node: &Node) -> Option<Write> {
    let namespace = node.namespace.as_ref().filter(|ns| node.managed && !ns.external)?;
    let parent = keys::labelled_parent(&namespace.labels)
        .filter(|_| namespace.subnamespace_of.is_none() && namespace.expected_parent.is_none())?;
    let mut patch = Patch::default();
    patch.set("metadata", "annotations", json!({keys::EXPECTED_PARENT: parent}));
    let write =
        Write::patch(model, &Key::Namespace(node.name.clone()), &namespace.preconditions, patch)?;
    Some(write.needing(SyncRequirement::definition(model, Stream::Hierarchies)))
}
