//! Answers an auditor's questions from objects that the caller has read. There is no I/O here.
//!
//! [`access`] follows RBAC from a permission to its subjects and back. [`checks`] says which access
//! reviews and dry runs prove a tenant's isolation, and judges their answers.

pub mod access;
pub mod checks;

use coppice_api::json::text;
use serde_json::Value;

fn label<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object.pointer("/metadata/labels")?.get(key)?.as_str()
}

fn name_of(object: &Value) -> &str {
    text(object, "/metadata/name")
}

fn address(object: &Value) -> String {
    format!("{}/{}", namespace_of(object), name_of(object))
}

fn namespace_of(object: &Value) -> &str {
    text(object, "/metadata/namespace")
}
