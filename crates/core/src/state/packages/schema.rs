//! Checks that a CRD can replace another: it must accept and preserve all that the other does.
//!
//! A change is rejected unless it is known to only widen the schema.

use std::collections::BTreeSet;

use coppice_api::Resource;
use serde_json::Value;

use crate::{
    json::{elements, text},
    types::{Digest, conditions::shorten},
};

const SCHEMA: &str = "/schema/openAPIV3Schema";
const KEEPS_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
pub(super) const RULES: &str = "x-kubernetes-validations";

/// The spec of a CRD.
#[derive(Debug)]
pub(crate) struct Shape {
    pub spec: Value,
    pub digest: Digest,
}

impl Shape {
    pub fn new(mut spec: Value) -> Self {
        spec.sort_all_objects();
        Self { digest: Digest::of(&spec), spec }
    }

    fn versions(&self) -> &[Value] {
        elements(&self.spec, "/versions")
    }

    pub fn version(&self, name: &str) -> Option<&Value> {
        self.versions().iter().find(|version| text(version, "/name") == name)
    }

    fn those(&self, flag: &'static str) -> impl Iterator<Item = &Value> {
        self.versions().iter().filter(move |version| version.get(flag) == Some(&Value::Bool(true)))
    }

    pub fn served(&self) -> impl Iterator<Item = &str> {
        self.those("served").map(|version| text(version, "/name"))
    }

    pub fn serves(&self, version: &str) -> bool {
        self.served().any(|served| served == version)
    }

    /// Returns the resource at the first served version, where the CRD's objects can be listed.
    pub fn resource(&self) -> Option<Resource> {
        let [group, plural, kind] =
            ["/group", "/names/plural", "/names/kind"].map(|at| text(&self.spec, at));
        Some(Resource::new(group, self.served().next()?, plural, kind))
    }
}

/// Checks that `new` can replace `old`, or names the incompatible field. The caller checks which
/// versions must still be served.
pub(crate) fn check_succession(old: &Shape, new: &Shape) -> Result<(), String> {
    for (pointer, field) in [("/scope", "spec.scope"), ("/names/kind", "spec.names.kind")] {
        let [before, after] = [old, new].map(|shape| text(&shape.spec, pointer));
        if before != after {
            return Err(format!("{field} changes from {before:?} to {after:?}"));
        }
    }
    for before in old.versions() {
        let name = text(before, "/name");
        if let Some(after) = new.version(name) {
            check_version(before, after).map_err(|fault| format!("in {name}, {fault}"))?;
        }
    }
    // Without a conversion webhook, objects lose the fields that the storage version lacks.
    let converts = text(&new.spec, "/conversion/strategy") == "Webhook";
    let stores = old.those("storage").zip(new.those("storage")).next().filter(|_| !converts);
    stores.map_or(Ok(()), |(before, after)| {
        let [from, to] = [before, after].map(|version| text(version, "/name"));
        check_schemas(before, after)
            .map_err(|fault| format!("as storage moves from {from} to {to}, {fault}"))
    })
}

fn check_version(old: &Value, new: &Value) -> Result<(), String> {
    let both = |pointer: &str| [old, new].map(|v| v.pointer(pointer).filter(|v| !v.is_null()));
    let ([had_status, has_status], [had_scale, has_scale]) =
        (both("/subresources/status"), both("/subresources/scale"));
    if had_status.is_some() != has_status.is_some() {
        Err("subresources.status is added or removed".into())
    } else if had_scale.is_some() && had_scale != has_scale {
        Err("subresources.scale changes".into())
    } else if !includes(elements(new, "/selectableFields"), elements(old, "/selectableFields")) {
        Err("selectableFields loses an entry".into())
    } else {
        check_schemas(old, new)
    }
}

fn check_schemas(old: &Value, new: &Value) -> Result<(), String> {
    let [old, new] = [old, new].map(|version| version.pointer(SCHEMA).unwrap_or(&Value::Null));
    check_node(old, new, "").map_err(|fault| shorten(&fault, 600))
}

fn includes(all: &[Value], some: &[Value]) -> bool {
    some.iter().all(|one| all.contains(one))
}

/// Returns a keyword's value, unless that is the default, which the API server may drop.
fn keyword<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    schema.get(name).filter(|value| match (name, value) {
        (_, Value::Null) => false,
        ("default", _) => true,
        ("x-kubernetes-list-type", value) => *value != "atomic",
        ("x-kubernetes-map-type", value) => *value != "granular",
        ("minLength" | "minItems" | "minProperties", value) => *value != 0,
        ("properties", value) => value.as_object().is_some_and(|fields| !fields.is_empty()),
        (_, Value::Bool(flag)) => *flag,
        (_, Value::String(text)) => !text.is_empty(),
        (_, Value::Array(items)) => !items.is_empty(),
        _ => true,
    })
}

/// Compares two schema nodes recursively. The JSON parser has already limited their depth.
fn check_node(old: &Value, new: &Value, path: &str) -> Result<(), String> {
    for name in keywords(old, new) {
        match (name, keyword(old, name), keyword(new, name)) {
            (_, before, after) if before == after => {}
            ("properties", ..) => check_fields(old, new, path)?,
            ("required", ..) => {
                let known = elements(old, "/required");
                if let Some(field) = elements(new, "/required").iter().find(|f| !known.contains(f))
                {
                    return Err(format!("{path}.{} becomes required", text(field, "")));
                }
            }
            ("items" | "additionalProperties", Some(before), Some(after))
                if before.is_object() && after.is_object() =>
            {
                check_node(before, after, &format!("{path}[*]"))?;
            }
            (_, Some(before), Some(after)) if agree(before, after, is_data(name)) => {}
            (_, before, after) if widens(name, before, after) => {}
            (_, before, after) => {
                let [before, after] = [before, after]
                    .map(|value| value.map_or("none".into(), |v| shorten(&v.to_string(), 120)));
                let place = if path.is_empty() { "the object" } else { path };
                return Err(format!("{name} of {place} changes from {before} to {after}"));
            }
        }
    }
    Ok(())
}

fn is_data(keyword: &str) -> bool {
    ["default", "enum"].contains(&keyword)
}

/// Whether two values are equal apart from the API server's normalization of numbers and defaults.
fn agree(old: &Value, new: &Value, are_data: bool) -> bool {
    match (old, new) {
        (Value::Number(old), Value::Number(new)) => old.as_f64() == new.as_f64(),
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(a, b)| agree(a, b, are_data))
        }
        (Value::Object(_), Value::Object(_)) => {
            keywords(old, new).into_iter().all(|name| {
                match [old, new].map(|it| if are_data { it.get(name) } else { keyword(it, name) }) {
                    [Some(before), Some(after)] => agree(before, after, are_data || is_data(name)),
                    [before, after] => before == after,
                }
            })
        }
        _ => old == new,
    }
}

fn keywords<'a>(old: &'a Value, new: &'a Value) -> BTreeSet<&'a str> {
    let schemas = [old, new].into_iter().filter_map(Value::as_object);
    schemas.flat_map(|schema| schema.keys()).map(String::as_str).collect()
}

fn check_fields(old: &Value, new: &Value, path: &str) -> Result<(), String> {
    let [before, after] = [old, new].map(|schema| schema.get("properties")?.as_object());
    let is_implied =
        |name: &str| path.is_empty() && ["apiVersion", "kind", "metadata"].contains(&name);
    for (name, schema) in before.into_iter().flatten() {
        match after.and_then(|fields| fields.get(name)) {
            Some(successor) => check_node(schema, successor, &format!("{path}.{name}"))?,
            None if is_implied(name) => {}
            None => return Err(format!("{path}.{name} is missing")),
        }
    }
    let is_new =
        |name: &&String| !is_implied(name) && before.is_none_or(|f| !f.contains_key(*name));
    match after.into_iter().flat_map(|fields| fields.keys()).find(is_new) {
        Some(name) if keyword(old, KEEPS_UNKNOWN).is_some() => {
            Err(format!("{path}.{name} gets a schema, where any value was kept"))
        }
        _ => Ok(()),
    }
}

fn widens(keyword: &str, before: Option<&Value>, after: Option<&Value>) -> bool {
    let [old, new] = [before, after].map(|value| value.map_or(&[][..], |v| elements(v, "")));
    let bounds = before.and_then(Value::as_f64).zip(after.and_then(Value::as_f64));
    match keyword {
        "description" | "title" | "example" | "externalDocs" => true,
        "minimum" | "minLength" | "minItems" | "minProperties" => {
            after.is_none() || bounds.is_some_and(|(old, new)| new <= old)
        }
        "maximum" | "maxLength" | "maxItems" | "maxProperties" => {
            after.is_none() || bounds.is_some_and(|(old, new)| new >= old)
        }
        "enum" => after.is_none() || before.is_some() && includes(new, old),
        "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" | "pattern" | "format" => {
            after.is_none()
        }
        "nullable" | KEEPS_UNKNOWN => before.is_none(),
        RULES => {
            new.iter().all(|rule| old.iter().any(|known| known.get("rule") == rule.get("rule")))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shape(version: &str, size: Value) -> Shape {
        let spec = json!({"type": "object", "properties": {"size": size}});
        let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
        Shape::new(json!({"versions": [{"name": version, "storage": true, "schema": schema}]}))
    }

    fn succession(old: &Value, new: &Value) -> Result<(), String> {
        check_succession(&shape("v1", old.clone()), &shape("v1", new.clone()))
    }

    #[test]
    fn what_widens_one_way_is_refused_the_other_way_with_its_field() {
        let rule = |rule| json!({RULES: [{"rule": rule}]});
        for (narrow, wide, fault) in [
            (json!({}), json!({"properties": {"x": {}}}), ".spec.size.x is missing"),
            (json!({"required": ["x"]}), json!({}), ".spec.size.x becomes required"),
            (
                json!({"enum": [1]}),
                json!({"enum": [1, 2]}),
                "enum of .spec.size changes from [1,2] to [1]",
            ),
            (json!({"enum": [1]}), json!({}), "enum of .spec.size changes from none to [1]"),
            (json!({"minimum": 2}), json!({"minimum": 1.5}), "minimum of .spec.size"),
            (json!({"minimum": 0}), json!({}), "minimum of .spec.size"),
            (json!({"maxLength": 2}), json!({"maxLength": 3}), "maxLength of .spec.size"),
            (json!({"pattern": "a"}), json!({}), "pattern of .spec.size"),
            (json!({}), json!({"nullable": true}), "nullable of .spec.size"),
            (json!({}), json!({KEEPS_UNKNOWN: true}), "preserve-unknown-fields of .spec.size"),
            (rule("self > 0"), json!({}), "validations of .spec.size"),
            (json!({"items": {"maximum": 1}}), json!({"items": {}}), "maximum of .spec.size[*]"),
        ] {
            assert_eq!(succession(&narrow, &wide), Ok(()), "{narrow} to {wide}");
            let refusal = succession(&wide, &narrow).unwrap_err();
            assert!(refusal.starts_with("in v1, ") && refusal.contains(fault), "{refusal}");
        }
    }

    #[test]
    fn other_changes_are_refused_both_ways() {
        for (one, other, fault) in [
            (json!({"type": "string"}), json!({"type": "integer"}), "type of .spec.size"),
            (json!({"default": false}), json!({}), "default of .spec.size"),
            (json!({"oneOf": [{}]}), json!({}), "oneOf of .spec.size"),
            (json!({"x-kubernetes-list-type": "set"}), json!({}), "list-type of .spec.size"),
            (
                json!({KEEPS_UNKNOWN: true}),
                json!({KEEPS_UNKNOWN: true, "properties": {"x": {}}}),
                ".spec.size.x",
            ),
        ] {
            assert!(succession(&one, &other).unwrap_err().contains(fault), "{one} to {other}");
            assert!(succession(&other, &one).unwrap_err().contains(fault), "{other} to {one}");
        }
    }

    #[test]
    fn words_and_defaults_spelt_out_are_no_change() {
        let spelt = json!({"description": "x", "nullable": false, "required": [], "minLength": 0, "maximum": 1.0});
        assert_eq!(succession(&spelt, &json!({"maximum": 1})), Ok(()));
        assert_eq!(succession(&json!({"maximum": 1}), &spelt), Ok(()));
        let sent = json!({"oneOf": [{"nullable": false, "properties": {}, "enum": [1.0]}]});
        assert_eq!(succession(&sent, &json!({"oneOf": [{"enum": [1]}]})), Ok(()));
        let refusal = succession(&json!({"default": {"on": false}}), &json!({"default": {}}));
        assert!(refusal.unwrap_err().contains("default of .spec.size"));
    }

    #[test]
    fn a_new_storage_version_must_keep_every_field() {
        let old = shape("v1", json!({"properties": {"x": {}}}));
        let refusal = check_succession(&old, &shape("v2", json!({}))).unwrap_err();
        assert_eq!(refusal, "as storage moves from v1 to v2, .spec.size.x is missing");
    }
}
