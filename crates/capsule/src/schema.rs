//! Checks input against Coppice's own CRD schemas, so the import cannot drift from the CRDs.

use anyhow::{Context, Result};
use coppice_api::{
    Resource,
    json::{elements, text},
};
use serde_json::{Map, Value, json};

use crate::{
    gaps::{self, BOOKKEEPING, Gap, OWNER, TENANT},
    report::Remarks,
};

/// The Tenant fields that only Coppice has. In a Capsule Tenant they are mistakes, and must not
/// take effect.
const OURS_ALONE: [&str; 9] = [
    "root",
    "adoptRoot",
    "parent",
    "deletionPolicy",
    "retired",
    "isolation",
    "enforceVolumeOwnership",
    "tolerations",
    "objects",
];

pub struct Schemas {
    pub tenant: Schema,
    pub owner: Schema,
    /// The schema of a label selector.
    pub selector: Value,
}

pub struct Schema {
    root: Value,
    gaps: &'static [Gap],
}

impl Schemas {
    pub fn load() -> Result<Self> {
        let files = coppice_api::DEFINITIONS.iter().map(|yaml| serde_saphyr::from_str(yaml));
        let installed = files.collect::<Result<Vec<Vec<Value>>, _>>()?.concat();
        let spec_of = |resource: Resource| {
            let name = resource.group_resource().to_string();
            let definition = installed.iter().find(|it| text(it, "/metadata/name") == name);
            let pointer = "/spec/versions/0/schema/openAPIV3Schema/properties/spec";
            let spec = definition.and_then(|definition| definition.pointer(pointer));
            spec.cloned().with_context(|| format!("{name} has no schema"))
        };
        let mut tenant = spec_of(Resource::tenants())?;
        if let Some(Value::Object(fields)) = tenant.get_mut("properties") {
            fields.retain(|field, _| !OURS_ALONE.contains(&field.as_str()));
        }
        if let Some(Value::Object(fields)) = tenant.pointer_mut("/properties/podOptions/properties")
        {
            fields.retain(|field, _| field == "additionalMetadata");
        }
        let selector = tenant.pointer("/properties/rules/items/properties/namespaceSelector");
        Ok(Self {
            selector: selector.cloned().context("a Tenant's rules have no selector")?,
            tenant: Schema::new(tenant, TENANT),
            owner: Schema::new(spec_of(Resource::tenant_owners())?, OWNER),
        })
    }
}

impl Schema {
    pub fn new(spec: Value, gaps: &'static [Gap]) -> Self {
        let map = json!({"type": "object", "additionalProperties": {"type": "string"}});
        let kept = json!({"name": {"type": "string"}, "labels": map, "annotations": map});
        let metadata = json!({"type": "object", "properties": kept});
        let root = json!({"type": "object", "properties": {"metadata": metadata, "spec": spec}});
        Self { root, gaps }
    }

    /// Returns the metadata and spec without the fields that Coppice lacks, and reports those.
    pub fn fit(&self, mut object: Value, remarks: &mut Remarks) -> Value {
        if let Value::Object(fields) = &mut object {
            fields.retain(|key, _| !["apiVersion", "kind", "status"].contains(&key.as_str()));
        }
        if let Some(Value::Object(fields)) = object.get_mut("metadata") {
            fields.retain(|key, _| !BOOKKEEPING.contains(&key.as_str()));
        }
        self.walk(&mut object, &self.root, "", remarks);
        object
    }

    fn walk(&self, value: &mut Value, schema: &Value, path: &str, remarks: &mut Remarks) {
        if schema.get("x-kubernetes-int-or-string").is_some() && value.is_number() {
            // The API server takes a fraction only as a string.
            *value = value.as_i64().map_or_else(|| value.to_string().into(), Value::from);
            return;
        }
        if let Some(flaw) = flaw(value, schema) {
            return remarks.invalid(path, flaw);
        }
        match (value, schema.get("items")) {
            (Value::Array(items), Some(schema)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.walk(item, schema, &format!("{path}[{index}]"), remarks);
                }
            }
            (Value::Object(_), _)
                if schema.get("x-kubernetes-preserve-unknown-fields").is_some() => {}
            (Value::Object(fields), _) => self.walk_fields(fields, schema, path, remarks),
            _ => {}
        }
    }

    fn walk_fields(
        &self,
        fields: &mut Map<String, Value>,
        schema: &Value,
        path: &str,
        remarks: &mut Remarks,
    ) {
        // The API server drops null fields too.
        fields.retain(|_, value| !value.is_null());
        // Capsule takes an empty default class for none.
        fields.retain(|key, value| !(key == "default" && value == "" && path.ends_with("Classes")));
        fields.retain(|key, value| {
            let path = join(path, key);
            let named = schema.get("properties").and_then(|properties| properties.get(key));
            let known = named.or(schema.get("additionalProperties"));
            match known {
                Some(schema) => self.walk(value, schema, &path, remarks),
                // Dropping a misspelt term would make the selector match more.
                None if text(schema, "/x-kubernetes-map-type") == "atomic" => {
                    remarks.invalid(&path, "a selector has no such field");
                }
                None => gaps::report(self.gaps, &path, value, remarks),
            }
            known.is_some()
        });
        let required = elements(schema, "/required").iter().filter_map(Value::as_str);
        for key in required.filter(|key| !fields.contains_key(*key)) {
            remarks.invalid(&join(path, key), "must be given");
        }
    }
}

/// Appends a key to a field path, giving `spec.owners` or `metadata.labels["example.com/a"]`.
pub fn join(path: &str, key: &str) -> String {
    match key.chars().all(|c| c.is_ascii_alphanumeric()) {
        true if path.is_empty() => key.into(),
        true => format!("{path}.{key}"),
        false => format!("{path}[{key:?}]"),
    }
}

/// Checks a value's type, enum and bounds. Patterns and CEL rules are left to admission.
fn flaw(value: &Value, schema: &Value) -> Option<String> {
    let (has_type, wanted) = match text(schema, "/type") {
        "object" => (value.is_object(), "a mapping"),
        "array" => (value.is_array(), "a list"),
        "boolean" => (value.is_boolean(), "true or false"),
        "integer" => (value.is_i64(), "a whole number"),
        _ => (value.is_string(), "a string, which may need quotes"),
    };
    if !has_type {
        return Some(format!("must be {wanted}"));
    }
    if let Some(choices) = schema.get("enum").filter(|_| !elements(schema, "/enum").contains(value))
    {
        return Some(format!("must be one of {choices}"));
    }
    let (size, [least, most], unit) = match value {
        Value::Array(items) => (items.len() as i64, ["minItems", "maxItems"], "'s length"),
        Value::String(text) => {
            (text.chars().count() as i64, ["minLength", "maxLength"], "'s length")
        }
        Value::Object(map) => (map.len() as i64, ["minProperties", "maxProperties"], "'s size"),
        _ => (value.as_i64()?, ["minimum", "maximum"], ""),
    };
    let bound = |key| schema.get(key).and_then(Value::as_i64);
    match (bound(least), bound(most)) {
        (Some(least), _) if size < least => {
            Some(format!("the value{unit} must be at least {least}"))
        }
        (_, Some(most)) if size > most => Some(format!("the value{unit} must be at most {most}")),
        _ => None,
    }
}
