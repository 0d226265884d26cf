//! Merge patches between JSON values.

use coppice_api::keys;
use coppice_core::is_claim;
use serde_json::{Map, Value, json};

/// How to patch a list when the stored one has more in it than the manifest's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lists {
    /// Send the manifest's list. The API server then adds its defaults again.
    Replaced,
    /// Keep a list that is unchanged since the last apply, as no real server restores its defaults.
    KeptIfReapplied,
    /// Merge items by name, because what admission has added to a Pod cannot be removed.
    Overlaid,
}

/// Returns a three-way merge patch, which sets the fields in `wanted` and removes those that are
/// only in `applied`.
pub(crate) fn changes(
    stored: Option<&Value>,
    applied: Option<&Value>,
    wanted: &Value,
    lists: Lists,
) -> Option<Value> {
    match (wanted, stored) {
        (Value::Null, None) => None,
        (Value::Object(wanted), Some(Value::Object(stored))) => {
            let set = wanted.iter().filter_map(|(field, value)| {
                let earlier = applied.and_then(|it| it.get(field));
                Some((field.clone(), changes(stored.get(field), earlier, value, lists)?))
            });
            let removal = |(field, earlier): (&String, &Value)| {
                // Other clients also set labels and annotations, so remove only the applied keys.
                let is_shared = ["labels", "annotations"].contains(&field.as_str());
                let nothing = if is_shared { json!({}) } else { Value::Null };
                Some((
                    field.clone(),
                    changes(Some(stored.get(field)?), Some(earlier), &nothing, lists)?,
                ))
            };
            let dropped = (applied.and_then(Value::as_object).into_iter().flatten())
                .filter(|(field, _)| !wanted.contains_key(*field) && !is_added_by_a_tool(field));
            let patch: Map<String, Value> = set.chain(dropped.filter_map(removal)).collect();
            (!patch.is_empty()).then(|| patch.into())
        }
        (Value::Array(items), Some(Value::Array(stored))) if lists == Lists::Overlaid => {
            Some(overlay(stored, items)).filter(|merged| merged != stored).map(Value::from)
        }
        (Value::Array(_), Some(stored))
            if lists == Lists::KeptIfReapplied
                && applied == Some(wanted)
                && covers(stored, wanted) =>
        {
            None
        }
        _ => (stored != Some(wanted)).then(|| wanted.clone()),
    }
}

fn overlay(stored: &[Value], items: &[Value]) -> Vec<Value> {
    if !items.iter().all(Value::is_object) {
        return items.to_vec();
    }
    let mut merged = stored.to_vec();
    for item in items.iter().filter(|item| !stored.iter().any(|it| covers(it, item))) {
        match merged
            .iter_mut()
            .find(|it| item.get("name").is_some_and(|name| it.get("name") == Some(name)))
        {
            Some(twin) => changes(Some(twin), None, item, Lists::Overlaid)
                .iter()
                .for_each(|patch| json_patch::merge(twin, patch)),
            None => merged.push(item.clone()),
        }
    }
    merged
}

/// Whether Argo CD, Flux or Helm adds this key to every manifest, so that it must not be removed.
pub(crate) fn is_added_by_a_tool(key: &str) -> bool {
    is_claim(key) || ["app.kubernetes.io/instance", keys::MANAGED_BY].contains(&key)
}

fn covers(stored: &Value, wanted: &Value) -> bool {
    match (stored, wanted) {
        (Value::Object(stored), Value::Object(wanted)) => wanted
            .iter()
            .all(|(field, value)| covers(stored.get(field).unwrap_or(&Value::Null), value)),
        (Value::Array(stored), Value::Array(wanted)) => {
            stored.len() == wanted.len()
                && stored.iter().zip(wanted).all(|(one, other)| covers(one, other))
        }
        _ => stored == wanted,
    }
}

/// Returns the merge patch that turns `from` into `to`, or `None` if they are equal.
pub(crate) fn difference(from: &Value, to: &Value) -> Option<Value> {
    let (Value::Object(old), Value::Object(new)) = (from, to) else {
        return (from != to).then(|| to.clone());
    };
    let set = new.iter().filter_map(|(field, it)| {
        Some((field, difference(old.get(field).unwrap_or(&Value::Null), it)?))
    });
    let removed =
        old.keys().filter(|field| !new.contains_key(*field)).map(|field| (field, Value::Null));
    let patch: Map<String, Value> =
        set.chain(removed).map(|(field, it)| (field.clone(), it)).collect();
    (!patch.is_empty()).then(|| patch.into())
}
