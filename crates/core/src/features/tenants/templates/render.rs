//! Turns an entry into a manifest.

use coppice_api::{Name, keys};
use serde_json::{Map, Value, json};

use super::entry::Entry;
use crate::{
    query::tenancy::expand,
    state::{
        ApiKind,
        applied::Manifest,
        objects::{is_claim, take_foreign_fields},
        packages::encode_strings,
        templates::{filled_bytes, identity},
    },
    types::ObjectId,
};

/// The API server takes no larger request.
const MAX_BYTES: usize = 3 << 20;

pub(super) fn mentions_namespace(text: &str) -> bool {
    text.contains("{{") && expand(text, "", "") != expand(text, "", "n")
}

pub(super) fn mentions_namespace_outside_lists(json: &Value) -> bool {
    match json {
        Value::String(text) => mentions_namespace(text),
        Value::Object(fields) => fields.values().any(mentions_namespace_outside_lists),
        _ => false,
    }
}

/// What `{{ namespace }}` stands for.
#[derive(Clone, Copy)]
pub(super) enum Namespaces<'a> {
    One(&'a str),
    /// A list item that mentions it is repeated for each of these.
    Each(&'a [&'a Name]),
}

/// Fills in the string values. The JSON parser has limited the depth.
pub(super) fn fill(json: &Value, tenant: &str, namespaces: Namespaces<'_>) -> Value {
    match (json, namespaces) {
        (Value::String(text), Namespaces::One(name)) => expand(text, tenant, name).into(),
        (Value::String(text), Namespaces::Each(_)) => expand(text, tenant, "").into(),
        (Value::Object(fields), _) => {
            fields.iter().map(|(key, it)| (key, fill(it, tenant, namespaces))).collect()
        }
        (Value::Array(items), _) => (items.iter())
            .flat_map(|item| match namespaces {
                Namespaces::Each(all) if mentions_namespace_outside_lists(item) => {
                    all.iter().map(|name| fill(item, tenant, Namespaces::One(name))).collect()
                }
                _ => vec![fill(item, tenant, namespaces)],
            })
            .collect(),
        (other, _) => other.clone(),
    }
}

/// Whether repeating list items for this many namespaces could only waste memory.
pub(super) fn is_too_large(manifest: &Value, namespaces: usize) -> bool {
    fn repeated(json: &Value) -> usize {
        let in_item = |item: &Value| match mentions_namespace_outside_lists(item) {
            true => filled_bytes(item),
            false => repeated(item),
        };
        match json {
            Value::Object(fields) => fields.values().map(repeated).sum(),
            Value::Array(items) => items.iter().map(in_item).sum(),
            _ => 0,
        }
    }
    repeated(manifest).saturating_mul(namespaces) > MAX_BYTES
}

/// Returns what a copy takes from its source. Nothing in it is filled in.
pub(super) fn copy_of(kind: &ApiKind, source: &Value) -> Value {
    let mut json = source.clone();
    take_foreign_fields(kind, &mut json);
    let carried = |at: &str| -> Map<String, Value> {
        let mut all = json.pointer(at).and_then(Value::as_object).cloned().unwrap_or_default();
        all.retain(|key, _| !is_claim(key) && !keys::is_reserved(key));
        all
    };
    let metadata = json!({
        "labels": carried("/metadata/labels"),
        "annotations": carried("/metadata/annotations"),
    });
    json_patch::merge(&mut json, &json!({"metadata": null}));
    json_patch::merge(&mut json, &json!({"metadata": metadata}));
    json
}

/// Adds the entry's labels and annotations, and Coppice's own.
pub(super) fn manifest(entry: Entry<'_>, id: &ObjectId, mut json: Value) -> Manifest {
    let (added, namespace) = (&entry.template.metadata, id.namespace.clone().unwrap_or_default());
    let added = json!({"metadata": {"labels": added.labels, "annotations": added.annotations}});
    json_patch::merge(&mut json, &fill(&added, entry.tenant, Namespaces::One(&namespace)));
    let metadata = json!({
        "name": id.name,
        "labels": {keys::PROVIDER: keys::TEMPLATE},
        "annotations": {keys::TEMPLATE_OBJECT: identity(entry.kind, id)},
    });
    json_patch::merge(&mut json, &json!({"metadata": metadata, "status": null}));
    if (entry.group, entry.kind) == ("", "Secret") {
        encode_strings(&mut json);
    }
    Manifest::new(json, &namespace, (keys::TEMPLATE_OF, entry.tenant))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_string_values_are_filled_in() {
        let json =
            json!({"{{ namespace }}": ["{{tenant.name}}/{{ namespace }} {{ $labels.pod }}", 1]});
        let filled = json!({"{{ namespace }}": ["t/a {{ $labels.pod }}", 1]});
        assert_eq!(fill(&json, "t", Namespaces::One("a")), filled);
    }

    #[test]
    fn only_repeated_items_can_make_an_object_too_large() {
        let manifest = |item: &str| json!({"list": [format!("{item}{}", "x".repeat(1_000))]});
        assert!(!is_too_large(&manifest("{{ tenant.name }}"), 10_000));
        assert!(!is_too_large(&manifest("{{ namespace }}"), 1_000));
        assert!(is_too_large(&manifest("{{ namespace }}"), 10_000));
    }

    #[test]
    fn the_innermost_list_item_that_mentions_the_namespace_is_repeated() {
        let json = json!({"roles": [{"name": "{{ tenant.name }}", "in": ["x", "{{ namespace }}"]}],
            "to": [{"name": "{{ namespace }}", "as": ["{{ namespace }}"]}]});
        let filled = json!({"roles": [{"name": "t", "in": ["x", "a", "b"]}],
            "to": [{"name": "a", "as": ["a"]}, {"name": "b", "as": ["b"]}]});
        assert_eq!(fill(&json, "t", Namespaces::Each(&[&"a".into(), &"b".into()])), filled);
    }
}
