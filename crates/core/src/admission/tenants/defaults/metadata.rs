//! Fills in the labels and annotations that rules give a default or a managed value.

use coppice_api::{StringMap, json::elements, tenant::ExtraMetadata};
use serde_json::{Value, json};

use super::{Layer, set};
use crate::{
    admission::context::AdmissionContext,
    guardrails::rules::{Map, entries, expand},
};

pub(super) fn fill_in(
    layers: &[Layer<'_>],
    kind: (&str, &str),
    context: &AdmissionContext<'_>,
    object: &mut Value,
) {
    let maps = |it: &coppice_api::Metadata| ExtraMetadata {
        labels: it.labels.clone(),
        annotations: it.annotations.clone(),
    };
    let (new, old) = (maps(context.metadata), context.pending.old.as_ref().map(maps));
    let mut owners = elements(object, "/metadata/ownerReferences").iter();
    let is_controlled = owners.any(|it| it.get("controller").is_some_and(|it| *it == true));

    for map in Map::BOTH {
        let (new, (defaults, managed)) = (map.of(&new), wanted(layers, kind, map));
        let mut changes = StringMap::new();
        for (key, value) in defaults.into_iter().filter(|(key, _)| !new.contains_key(key)) {
            let value = old.as_ref().map_or(Some(value), |old| map.of(old).get(&key).cloned());
            changes.extend(value.map(|it| (key, it)));
        }
        for (key, value) in managed {
            let is_untouched =
                old.as_ref().is_some_and(|old| map.of(old).get(&key) == new.get(&key));
            // Its controller may select it by this label. It would then lose sight of each object
            // and create another without end, so the policy refuses the object instead.
            let is_selected = map == Map::Labels && is_controlled && new.contains_key(&key);
            if !is_untouched && !is_selected {
                changes.insert(key, value);
            }
        }
        if !changes.is_empty() {
            set(object, json!({"metadata": {format!("{}s", map.noun()): changes}}));
        }
    }
}

/// Returns the defaults, where the nearest tenant wins, and the managed values, where the outermost
/// does. Within a tenant the last rule wins.
fn wanted(layers: &[Layer<'_>], kind: (&str, &str), map: Map) -> (StringMap, StringMap) {
    let (mut defaults, mut managed) = (StringMap::new(), StringMap::new());
    for Layer { rules, site, .. } in layers {
        let mut own = StringMap::new();
        for (key, rule) in rules.iter().flat_map(|it| entries(&it.rule, kind, map)) {
            own.extend(rule.default.as_ref().map(|it| (key.clone(), expand(it, *site))));
            managed.extend(rule.managed.as_ref().map(|it| (key.clone(), expand(it, *site))));
        }
        own.append(&mut defaults);
        defaults = own;
    }
    (defaults, managed)
}
