//! Helpers that build CEL expressions and resource rules.

use coppice_api::Resource;
use serde::Serialize;
use serde_json::{Value, json};

pub(crate) const EVERY_WRITE: [&str; 3] = ["CREATE", "UPDATE", "DELETE"];
/// Namespaces and their subresources, which can change labels and annotations too.
pub(crate) const NAMESPACES: [&str; 3] = ["namespaces", "namespaces/status", "namespaces/finalize"];

/// Encodes user input as a CEL literal. JSON strings and lists are also valid CEL.
pub(crate) fn literal(value: impl Serialize) -> String {
    json!(value).to_string()
}

/// CEL for an optional label or annotation of `object` or `oldObject`.
pub(crate) fn key_of(object: &str, field: &str, key: &str) -> String {
    format!("{object}.metadata.?{field}[?'{key}']")
}

pub(crate) fn condition(name: &str, expression: &str) -> Value {
    json!({"name": name, "expression": expression})
}

pub(crate) fn rule(group: &str, resources: impl Serialize, operations: &[&str]) -> Value {
    json!({"apiGroups": [group], "apiVersions": ["*"], "resources": resources, "operations": operations, "scope": "*"})
}

pub(crate) fn rule_for(resource: &Resource, operations: &[&str]) -> Value {
    rule(&resource.group, [&resource.plural], operations)
}
