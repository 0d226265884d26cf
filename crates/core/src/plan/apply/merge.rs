//! Compares and merges a manifest with a stored object, to which the API server and other
//! controllers have added fields.

use coppice_api::Quantity;
use serde_json::{Map, Value};

use crate::{
    json::text,
    state::applied::{is_named, is_unset},
};

/// A field that an injector or the operator renews, even if the manifest has a first value.
const RENEWED: &str = "caBundle";

/// Returns what the object has in each place where it lacks the manifest's value.
pub(super) fn differences<'a>(stored: &'a Value, desired: &Value) -> Vec<&'a Value> {
    match (stored, desired) {
        (_, desired) if is_unset(desired) => Vec::new(),
        (_, Value::Object(fields)) => (fields.iter().filter(|(key, _)| *key != RENEWED))
            .map(|(key, value)| (key, stored.get(key).unwrap_or(&Value::Null), value))
            .filter(|(key, has, wanted)| !are_same_amounts(key, has, wanted))
            .flat_map(|(_, has, wanted)| differences(has, wanted))
            .collect(),
        (Value::Array(has), Value::Array(wanted)) if is_named(wanted) => {
            wanted.iter().flat_map(|item| differences(namesake(has, item), item)).collect()
        }
        _ => Vec::from_iter((!holds(stored, desired)).then_some(stored)),
    }
}

/// Whether a field holds quantities that the API server has only respelled.
fn are_same_amounts(key: &str, stored: &Value, desired: &Value) -> bool {
    let amount =
        |it: &Value| it.as_str().map_or(it.to_string(), str::to_owned).parse::<Quantity>().ok();
    ["cpu", "memory", "storage", "ephemeral-storage", "sizeLimit"].contains(&key)
        && amount(stored).is_some_and(|it| Some(it) == amount(desired))
}

fn holds(stored: &Value, desired: &Value) -> bool {
    match (stored, desired) {
        // Platforms add items to lists such as a webhook's `matchExpressions`.
        (Value::Array(has), Value::Array(wanted)) if wanted.iter().all(Value::is_object) => {
            wanted.iter().all(|item| has.iter().any(|it| differences(it, item).is_empty()))
        }
        // The API server leaves out what is false or zero.
        (Value::Null, desired) => *desired == false || *desired == 0,
        _ => stored == desired,
    }
}

fn namesake<'a>(items: &'a [Value], item: &Value) -> &'a Value {
    items.iter().find(|it| it.get("name") == item.get("name")).unwrap_or(&Value::Null)
}

/// Gives the object the values of the manifest that it already came from.
pub(super) fn repair(stored: &Value, desired: &Value) -> Value {
    merge(stored, None, desired)
}

/// Gives the object the values of a new manifest, and removes the fields that only the last one
/// set. Those are in `owned`.
pub(super) fn upgrade(stored: &Value, owned: &Value, desired: &Value) -> Value {
    merge(stored, Some(owned), desired)
}

fn merge(stored: &Value, owned: Option<&Value>, desired: &Value) -> Value {
    let within = |key: &str| owned.map(|it| it.get(key).unwrap_or(&Value::Null));
    let was_set = |key: &str| owned.is_some_and(|it| it.get(key).is_some());
    match (stored, desired) {
        (Value::Object(has), Value::Object(wanted)) if !changes_variant(has, wanted) => {
            let mut merged = has.clone();
            merged.retain(|key, _| !was_set(key) || wanted.contains_key(key));
            for (key, value) in wanted {
                let is_theirs =
                    is_unset(value) && !was_set(key) || key == RENEWED && owned.is_none();
                if !is_theirs || !has.contains_key(key) {
                    let before = has.get(key).unwrap_or(&Value::Null);
                    merged.insert(key.clone(), merge(before, within(key), value));
                }
            }
            merged.into()
        }
        (Value::Array(has), Value::Array(wanted)) if is_named(wanted) => wanted
            .iter()
            .map(|it| merge(namesake(has, it), within(text(it, "/name")), it))
            .collect(),
        _ => desired.clone(),
    }
}

/// Whether a part such as a Deployment's `strategy` gets another `type`, which the defaults of the
/// old one would not fit.
fn changes_variant(has: &Map<String, Value>, wanted: &Map<String, Value>) -> bool {
    let is_part = !wanted.contains_key("metadata");
    is_part && has.get("type").zip(wanted.get("type")).is_some_and(|(old, new)| old != new)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::state::applied::Manifest;

    #[test]
    fn what_the_server_or_another_controller_fills_in_is_no_difference() {
        let desired = json!({"webhooks": [{"name": "a", "caBundle": "old", "rules": [], "select": [{"k": 1}]}],
            "limits": {"cpu": 0.5, "memory": "1024Mi"}, "paused": false, "value": ""});
        let stored = json!({"webhooks": [{"name": "b"}, {"name": "a", "caBundle": "new", "rules": [1], "select": [{"k": 2}, {"k": 1, "v": 1}]}],
            "limits": {"cpu": "500m", "memory": "1Gi"}, "replicas": 3});
        assert_eq!(differences(&stored, &desired), Vec::<&Value>::new());
    }

    #[test]
    fn another_value_is_a_difference_and_its_repair_keeps_what_others_have_filled_in() {
        let desired = json!({"containers": [{"name": "a", "image": "good", "args": ["x"]}], "caBundle": "first", "tag": "1000"});
        let stored = json!({"containers": [{"name": "a", "image": "bad", "args": ["x", "y"], "tty": true}], "caBundle": "new", "tag": "1k"});
        assert_eq!(differences(&stored, &desired).len(), 3);
        let repaired = json!({"containers": [{"name": "a", "image": "good", "args": ["x"], "tty": true}], "caBundle": "new", "tag": "1000"});
        assert_eq!(repair(&stored, &desired), repaired);
    }

    #[test]
    fn an_upgrade_removes_only_what_the_last_manifest_set() {
        let old = json!({"spec": {"gone": 1, "emptied": [1], "rules": [], "env": [{"name": "a", "value": "1"}], "strategy": {"type": "Rolling"}}});
        let new = json!({"spec": {"emptied": [], "rules": [], "env": [{"name": "a", "valueFrom": {}}], "strategy": {"type": "Recreate"}}});
        let mut stored = old.clone();
        json_patch::merge(
            &mut stored,
            &json!({"spec": {"replicas": 3, "rules": [1], "strategy": {"surge": 1}}}),
        );
        let last = Manifest::new(old, &"ops".into(), ("label", &"db".into())).json;
        let owned =
            serde_json::from_str(text(&last, "/metadata/annotations/coppice.dev~1applied-fields"))
                .unwrap();
        let mut expected = new.clone();
        json_patch::merge(&mut expected, &json!({"spec": {"replicas": 3, "rules": [1]}}));
        assert_eq!(upgrade(&stored, &owned, &new), expected);
    }
}
