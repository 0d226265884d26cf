//! What Coppice should make of a world, worked out from scratch by the rules in the docs.

use std::collections::BTreeSet;

use super::world::{Fact, Facts, Place, Slot, World, content};
use crate::harness::*;

pub const NONE: &str = "propagate.hnc.x-k8s.io/none";
pub const SELECT: &str = "propagate.hnc.x-k8s.io/select";
pub const TREE_SELECT: &str = "propagate.hnc.x-k8s.io/treeSelect";

pub fn tree_label(ancestor: &str) -> String {
    format!("{ancestor}.tree.hnc.x-k8s.io/depth")
}

pub fn expected(world: &World) -> Facts {
    let (mut facts, mut colliding) = (Facts::new(), BTreeSet::new());
    for (namespace, place) in &world.places {
        let lineage = world.lineage(namespace);
        let depths = lineage.iter().enumerate();
        let labels: Value = depths.map(|(depth, ns)| (tree_label(ns), depth.to_string())).collect();

        // From the root down, so the highest source that reaches this namespace takes the slot.
        let mut taken = BTreeSet::new();
        for &ancestor in lineage[1..].iter().rev() {
            for (from, source) in world.objects.iter().filter(|(at, _)| at.namespace == ancestor) {
                let slot = Slot { namespace: namespace.clone(), ..from.clone() };
                if !reaches(source, &labels) || !taken.insert(slot.clone()) {
                    continue;
                }
                if world.objects.contains_key(&slot) {
                    colliding.extend([ancestor, namespace]);
                } else {
                    facts.insert(Fact::Copy(slot), copy(source, ancestor));
                }
            }
        }

        facts.insert(Fact::TreeLabels(namespace.clone()), labels);
        facts.insert(Fact::Children(namespace.clone()), json!(world.children(namespace)));
        if let Place::Anchored { .. } = place {
            facts.insert(Fact::AnchorState(namespace.clone()), json!("Ok"));
        }
    }
    for namespace in world.places.keys() {
        let types = colliding.contains(namespace.as_str()).then_some("NameCollision");
        facts.insert(Fact::ConditionTypes(namespace.clone()), types.into_iter().collect());
    }
    facts
}

/// Knows only the forms of selector that the edits write.
fn reaches(source: &Value, labels: &Value) -> bool {
    let has = |ancestor: &str| !labels[tree_label(ancestor)].is_null();
    let mut annotations = source["metadata"]["annotations"].as_object().into_iter().flatten();
    annotations.all(|(key, value)| match (key.as_str(), value.as_str().unwrap()) {
        (NONE, value) => value != "true",
        (TREE_SELECT, name) => name.strip_prefix('!').map_or(has(name), |name| !has(name)),
        (SELECT, term) => term.split_once('=').is_some_and(|(key, value)| labels[key] == value),
        _ => true,
    })
}

fn copy(source: &Value, from: &str) -> Value {
    let mut copy = content(source);
    let metadata = &mut copy["metadata"];
    metadata["labels"][INHERITED_FROM] = json!(from);
    metadata["labels"]["app.kubernetes.io/managed-by"] = json!("hnc.x-k8s.io");
    metadata["annotations"]
        .as_object_mut()
        .unwrap()
        .retain(|key, _| !key.contains("hnc.x-k8s.io/"));
    copy
}
