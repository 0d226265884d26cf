//! What a namespace's place in the forest means for its Namespace and its HierarchyConfiguration.

mod metadata;
mod problems;
mod record;

use coppice_api::{Name, StringMap, keys};
use serde_json::{Map, Value};

use crate::{
    anchors,
    model::Model,
    plan::{Key, Need, Patch, Since, Write},
};
pub(crate) use metadata::{Inherited, labels};
pub(crate) use problems::halt;
pub(crate) use record::plan_record;

/// Creates, labels or deletes a Namespace.
pub(crate) fn plan_namespace(model: &Model, name: &Name) -> Option<Write> {
    let node = model.forest.node(name)?;
    let Some(namespace) = &node.namespace else {
        return anchors::create_namespace(model, node);
    };
    if namespace.terminating || !model.tree_is_defined() {
        return None;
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
        let stored = &namespace.managed_annotations;
        set_map(&mut patch, "annotations", stored, annotations);
    } else {
        let mut labels = namespace.labels.clone();
        labels.remove(keys::INCLUDED_NAMESPACE);
        set_map(&mut patch, "labels", &namespace.labels, labels);
    }
    let write = Write::patch(model, &Key::Namespace(name.clone()), &namespace.stamp, patch)?;
    Some(write.needing(Need::tree(model, Since::Marked)))
}

fn set_map(patch: &mut Patch, field: &str, stored: &StringMap, wanted: StringMap) {
    let removed = stored.keys().filter(|&key| !wanted.contains_key(key));
    let mut changes: Map<String, Value> = removed.map(|key| (key.clone(), Value::Null)).collect();
    let changed = (wanted.into_iter()).filter(|(key, value)| stored.get(key) != Some(value));
    changes.extend(changed.map(|(key, value)| (key, value.into())));
    if !changes.is_empty() {
        patch.set("metadata", field, changes.into());
    }
}
