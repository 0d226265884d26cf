//! Defaulting and validation for the subset of OpenAPI that Coppice's own CRDs use.

use coppice_api::json::{elements, text};
use regex::Regex;
use serde_json::Value;

use super::Server;
use crate::{
    Id,
    admission::{Cel, CelError},
    kinds::DEFINITION,
};

impl Server<'_> {
    pub(super) fn schema(&self, id: &Id) -> Option<&Value> {
        let name = self.kind(id.kind_id())?.resource.group_resource().to_string();
        self.objects
            .get(&Id::new(DEFINITION, "", &name))?
            .pointer("/spec/versions/0/schema/openAPIV3Schema")
    }
}

fn of_field<'a>(schema: &'a Value, field: &str) -> Option<&'a Value> {
    schema.get("properties").and_then(|it| it.get(field)).or(schema.get("additionalProperties"))
}

pub(super) fn fill_in(json: &mut Value, schema: &Value) {
    match json {
        Value::Object(fields) => {
            fields.retain(|field, value| !value.is_null() || of_field(schema, field).is_none());
            for (field, inner) in
                schema.get("properties").and_then(Value::as_object).into_iter().flatten()
            {
                inner
                    .get("default")
                    .into_iter()
                    .for_each(|it| _ = fields.entry(field).or_insert_with(|| it.clone()));
            }
            for (field, value) in fields {
                of_field(schema, field).into_iter().for_each(|inner| fill_in(value, inner));
            }
        }
        Value::Array(items) => schema
            .get("items")
            .into_iter()
            .for_each(|inner| items.iter_mut().for_each(|it| fill_in(it, inner))),
        _ => {}
    }
}

/// Returns the path of the first invalid field, and what is wrong with it.
pub(super) fn fault(
    cel: &Cel,
    json: &Value,
    old: Option<&Value>,
    schema: &Value,
) -> Option<(String, String)> {
    let inside = |step: String, (path, why): (String, String)| (step + &path, why);
    let within = || match json {
        Value::Object(fields) => {
            fields.iter().find_map(|(field, value)| match of_field(schema, field) {
                Some(_) if field == "metadata" => None,
                Some(inner) => Some(inside(
                    format!(".{field}"),
                    fault(cel, value, old.and_then(|it| it.get(field)), inner)?,
                )),
                None if schema.get("x-kubernetes-preserve-unknown-fields").is_some() => None,
                None => Some((format!(".{field}"), "unknown field".to_owned())),
            })
        }
        Value::Array(items) => items.iter().enumerate().find_map(|(index, item)| {
            Some(inside(format!("[{index}]"), fault(cel, item, None, schema.get("items")?)?))
        }),
        _ => None,
    };
    let here = |why: String| (String::new(), why);
    own_fault(json, schema)
        .map(here)
        .or_else(within)
        .or_else(|| broken_rule(cel, json, old, schema).map(here))
}

fn own_fault(json: &Value, schema: &Value) -> Option<String> {
    let (r#type, allowed) = (text(schema, "/type"), elements(schema, "/enum"));
    let (is_typed, size) = match json {
        Value::Object(fields) => (r#type == "object", fields.len()),
        Value::Array(items) => (r#type == "array", items.len()),
        Value::String(text) => (r#type == "string", text.chars().count()),
        Value::Number(number) => (r#type == "number" || r#type == "integer" && number.is_i64(), 0),
        Value::Bool(_) | Value::Null => (r#type == "boolean" && json.is_boolean(), 0),
    };
    let amount = json.as_f64().unwrap_or(size as f64);
    let bound = |keywords: [&str; 4]| keywords.into_iter().find_map(|it| schema.get(it)?.as_f64());
    let pattern = schema.get("pattern").and_then(|it| Regex::new(it.as_str()?).ok());
    let missing = elements(schema, "/required").iter().find(|it| json.get(text(it, "")).is_none());
    if !is_typed && !r#type.is_empty() {
        Some(format!("must be of type {type}"))
    } else if schema.get("x-kubernetes-int-or-string").is_some()
        && !json.is_i64()
        && !json.is_string()
    {
        Some("must be an integer or a string; quote it".into())
    } else if text(schema, "/format") == "int32" && amount.abs() > f64::from(i32::MAX) {
        Some("does not fit in 32 bits".into())
    } else if !allowed.is_empty() && !allowed.contains(json) {
        Some(format!("must be one of {}", Value::from(allowed)))
    } else if let Some(least) =
        bound(["minimum", "minLength", "minItems", "minProperties"]).filter(|it| amount < *it)
    {
        Some(format!("is below the minimum of {least}"))
    } else if let Some(most) =
        bound(["maximum", "maxLength", "maxItems", "maxProperties"]).filter(|it| amount > *it)
    {
        Some(format!("is above the maximum of {most}"))
    } else if let Some(pattern) =
        pattern.filter(|it| json.as_str().is_some_and(|text| !it.is_match(text)))
    {
        Some(format!("must match {pattern}"))
    } else {
        missing.map(|field| format!("requires {field}"))
    }
}

fn broken_rule(cel: &Cel, json: &Value, old: Option<&Value>, schema: &Value) -> Option<String> {
    let is_broken = |rule: &&Value| {
        let mut scope = cel.scope();
        scope.bind("self", json);
        old.into_iter().for_each(|old| scope.bind("oldSelf", old));
        // Kubernetes escapes a field whose name is reserved in CEL, as `package` is.
        let verdict = scope.holds(&text(rule, "/rule").replace("__package__", "package"));
        matches!(verdict, Ok(false) | Err(CelError::Argument(_)))
    };
    Some(
        text(elements(schema, "/x-kubernetes-validations").iter().find(is_broken)?, "/message")
            .to_owned(),
    )
}
