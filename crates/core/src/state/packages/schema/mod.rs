//! Compares two specs of a CRD: `changes` finds what could harm an object, and `check` finds
//! whether it would harm a given one.

mod changes;
mod check;
mod rules;
mod shape;
mod validation;

use std::collections::BTreeSet;

use coppice_api::Resource;
use serde_json::Value;

use crate::json::text;
use changes::{Change, Walk};
pub use check::{Check, Impact};
pub(crate) use shape::Shape;

pub(super) const SCHEMA: &str = "/schema/openAPIV3Schema";
pub(super) const RULES: &str = "x-kubernetes-validations";
const KEEPS_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";

/// What changes if one spec of a CRD replaces another, apart from what only widens it.
#[derive(Debug)]
pub struct Upgrade {
    old: Shape,
    new: Shape,
    changes: Vec<Change>,
}

impl Upgrade {
    /// Compares the `spec` of two CRDs.
    pub fn between(old: &Value, new: &Value) -> Self {
        Self::of(&Shape::new(old.clone()), &Shape::new(new.clone()))
    }

    pub(crate) fn of(old: &Shape, new: &Shape) -> Self {
        let mut walk = Walk::default();
        if old != new {
            walk.specs(&old.spec(), &new.spec());
        }
        Self { old: old.clone(), new: new.clone(), changes: walk.changes }
    }

    /// Whether the new spec accepts and keeps every object that the old one does.
    pub fn is_compatible(&self) -> bool {
        self.changes.is_empty()
    }

    /// Describes each change that is not compatible.
    pub fn changes(&self) -> impl ExactSizeIterator<Item = &str> {
        self.changes.iter().map(|change| change.text.as_str())
    }

    /// Returns the API versions that are served now, and would no longer be.
    pub fn unserved(&self) -> impl Iterator<Item = &str> {
        self.old.served().filter(|version| !self.new.serves(version))
    }

    /// Returns why the new spec cannot replace the old, whatever the objects are.
    pub fn impossibility(&self) -> Option<String> {
        let changed = [("/scope", "spec.scope"), ("/names/kind", "spec.names.kind")]
            .into_iter()
            .find(|(at, _)| self.old.text(at) != self.new.text(at));
        if let Some((_, field)) = changed {
            return Some(format!("Kubernetes does not let {field} change"));
        }
        let storage = self.old.storage()?;
        (self.new.converts() && !self.new.has_version(storage)).then(|| {
            format!("it converts by webhook and lacks {storage}, so a release that has both must come first")
        })
    }

    /// Returns the resources through which the stored objects must be checked.
    pub(crate) fn checked(&self) -> BTreeSet<Resource> {
        let versions = self.changes.iter().filter_map(|change| change.schemas.as_ref());
        versions.filter_map(|[from, _]| self.old.resource_near(from)).collect()
    }

    /// Returns the checks of the stored objects, one for each API version that must be read.
    pub fn checks(&self) -> Vec<Check> {
        self.checked().into_iter().map(|resource| self.check(resource)).collect()
    }

    pub(crate) fn check(&self, resource: Resource) -> Check {
        let mut pairs: BTreeSet<&[String; 2]> =
            self.changes.iter().filter_map(|change| change.schemas.as_ref()).collect();
        pairs.retain(|[from, _]| self.old.resource_near(from).as_ref() == Some(&resource));
        let (old, new) = (self.old.spec(), self.new.spec());
        let schema = |spec: &Value, name: &str| {
            shape::version(spec, name)
                .and_then(|it| it.pointer(SCHEMA))
                .cloned()
                .unwrap_or_default()
        };
        let schemas = pairs.into_iter().map(|[from, to]| [schema(&old, from), schema(&new, to)]);
        Check::new(resource, schemas.collect())
    }

    /// Returns the top-level fields under which the schemas change. It is empty if the change is to
    /// the object as a whole.
    pub(crate) fn fields(&self) -> BTreeSet<String> {
        let changes = self.changes.iter().filter(|change| change.schemas.is_some());
        changes.map(|change| change.field.clone()).collect::<Option<_>>().unwrap_or_default()
    }
}

/// Returns a keyword's value, unless that is the default, which the API server may drop.
fn keyword<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    schema.get(name).filter(|value| match (name, value) {
        (_, Value::Null) => false,
        ("default", _) => true,
        ("x-kubernetes-list-type", value) => *value != "atomic",
        ("minLength" | "minItems" | "minProperties", value) => *value != 0,
        ("properties", value) => value.as_object().is_some_and(|fields| !fields.is_empty()),
        (_, Value::Bool(flag)) => *flag,
        (_, Value::String(text)) => !text.is_empty(),
        (_, Value::Array(items)) => !items.is_empty(),
        _ => true,
    })
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema.get("properties").and_then(Value::as_object).into_iter().flatten()
}

/// Returns the schema of a field of an object, or of an entry of a map.
fn of_field<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    let named = schema.get("properties").and_then(|fields| fields.get(name));
    named.or_else(|| schema.get("additionalProperties").filter(|it| it.is_object()))
}

fn keeps_unknown(schema: &Value) -> bool {
    keyword(schema, KEEPS_UNKNOWN).is_some()
        || schema.get("additionalProperties") == Some(&Value::Bool(true))
}

/// Whether the API server keeps this field of a resource, whatever the schema says.
fn is_implied(schema: &Value, path: &str, name: &str) -> bool {
    (path.is_empty() || keyword(schema, "x-kubernetes-embedded-resource").is_some())
        && ["apiVersion", "kind", "metadata"].contains(&name)
}

fn place(path: &str) -> &str {
    if path.is_empty() { "the object" } else { path }
}

fn source(rule: &Value) -> &str {
    text(rule, "/rule")
}

#[cfg(test)]
mod tests;
