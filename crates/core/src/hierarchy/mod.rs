//! What a namespace's place in the forest means for its Namespace and its HierarchyConfiguration.

mod metadata;
mod problems;
mod record;

use coppice_api::{Name, StringMap, keys};
use serde_json::json;

use crate::{
    Stream, anchors,
    forest::Node,
    model::Model,
    plan::{Key, Need, Patch, Since, Write, map_changes},
};
pub(crate) use metadata::{Fault, Inherited, annotation_fault, label_fault, labels};
pub(crate) use problems::halt;
pub(crate) use record::plan_record;

/// Creates, labels or deletes a Namespace.
pub(crate) fn plan_namespace(model: &Model, name: &Name) -> Option<Write> {
    let node = model.forest.node(name)?;
    let Some(namespace) = &node.namespace else {
        return anchors::create_namespace(model, node);
    };
    if namespace.terminating {
        return label_terminating(model, node);
    }
    if !model.tree_is_defined() {
        return remember_parent(model, node);
    }
    if let Some(deletion) = anchors::delete_namespace(model, node) {
        return Some(deletion);
    }

    let mut patch = Patch::default();
    if node.managed {
        let lineage = model.forest.lineage(node);
        let labels = labels(model, &lineage);
        set_map(&mut patch, "labels", &namespace.labels, labels);
        let annotations = metadata::managed_annotations(model, &lineage);
        let mut stored = namespace.managed_annotations.clone();
        if namespace.expected_parent.is_some() && node.awaited_parent().is_none() {
            stored.insert(keys::EXPECTED_PARENT.into(), String::new());
        }
        set_map(&mut patch, "annotations", &stored, annotations);
    } else {
        let mut labels = namespace.labels.clone();
        labels.remove(keys::INCLUDED_NAMESPACE);
        set_map(&mut patch, "labels", &namespace.labels, labels);
    }
    let write = Write::patch(model, &Key::Namespace(name.clone()), &namespace.stamp, patch)?;
    Some(write.needing(Need::tree(model, Since::Marked)))
}

/// A webhook's selector sees only labels, and deletes here must not need the webhooks.
fn label_terminating(model: &Model, node: &Node) -> Option<Write> {
    let namespace = node.namespace.as_ref().filter(|_| node.managed)?;
    let mut patch = Patch::default();
    if !namespace.labels.contains_key(keys::TERMINATING) {
        patch.set("metadata", "labels", json!({keys::TERMINATING: "true"}));
    }
    Write::patch(model, &Key::Namespace(node.name.clone()), &namespace.stamp, patch)
}

/// The parents of full namespaces go with the CRD. A note of each keeps the next installation from
/// taking them for roots, and their copies for leftovers.
fn remember_parent(model: &Model, node: &Node) -> Option<Write> {
    let namespace = node.namespace.as_ref().filter(|ns| node.managed && !ns.external)?;
    let parent = keys::labelled_parent(&namespace.labels)
        .filter(|_| namespace.subnamespace_of.is_none() && namespace.expected_parent.is_none())?;
    let mut patch = Patch::default();
    patch.set("metadata", "annotations", json!({keys::EXPECTED_PARENT: parent}));
    let write = Write::patch(model, &Key::Namespace(node.name.clone()), &namespace.stamp, patch)?;
    Some(write.needing(Need::definition(model, Stream::Hierarchies)))
}

fn set_map(patch: &mut Patch, field: &str, stored: &StringMap, wanted: StringMap) {
    let changes = map_changes(stored, wanted);
    if !changes.is_empty() {
        patch.set("metadata", field, changes.into());
    }
}
