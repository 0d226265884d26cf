//! OpenAPI's validation keywords. Each answer is `None` if only the API server could tell.

use std::{
    collections::HashSet,
    net::{Ipv4Addr, Ipv6Addr},
};

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::civil::Date;
use serde_json::Value;

use super::{
    changes::agree,
    keyword, properties,
    rules::{Rules, date_time, duration},
};
use crate::json::{elements, text};

/// Whether a value meets one keyword of a schema node. Its fields and items are not looked at.
pub(super) fn meets(rules: &Rules, value: &Value, schema: &Value, name: &str) -> Option<bool> {
    let Some(bound) = keyword(schema, name) else { return Some(true) };
    let size = match (name.get(3..).unwrap_or_default(), value) {
        ("imum", _) => value.as_f64(),
        ("Length", Value::String(text)) => Some(text.chars().count() as f64),
        ("Items", Value::Array(items)) => Some(items.len() as f64),
        ("Properties", Value::Object(fields)) => Some(fields.len() as f64),
        _ => None,
    };
    let differs_from = |limit: &str| {
        value.as_f64().zip(schema.get(limit).and_then(Value::as_f64)).is_none_or(|(a, b)| a != b)
    };
    let passes = || -> Option<usize> {
        elements(bound, "").iter().map(|it| conforms(rules, value, it).map(usize::from)).sum()
    };
    Some(match (name, value) {
        ("type", _) => has_type(value, text(bound, "")),
        ("x-kubernetes-int-or-string", _) => has_type(value, "integer") || value.is_string(),
        ("enum", _) => elements(bound, "").iter().any(|it| agree(it, value, true)),
        ("minimum" | "minLength" | "minItems" | "minProperties", _) => {
            size.is_none() || size >= bound.as_f64()
        }
        ("maximum" | "maxLength" | "maxItems" | "maxProperties", _) => size <= bound.as_f64(),
        ("exclusiveMinimum", _) => differs_from("minimum"),
        ("exclusiveMaximum", _) => differs_from("maximum"),
        ("multipleOf", Value::Number(number)) => {
            (number.as_f64()? / bound.as_f64()?).fract() == 0.0
        }
        ("pattern", Value::String(string)) => rules.matches(text(bound, ""), string)?,
        ("format", _) => has_format(value, text(bound, ""))?,
        ("required", Value::Object(_)) => missing(value, schema).next().is_none(),
        ("x-kubernetes-list-type" | "x-kubernetes-list-map-keys", Value::Array(items)) => {
            are_distinct(items, schema)
        }
        ("x-kubernetes-embedded-resource", _) => {
            ["/apiVersion", "/kind"].into_iter().all(|at| !text(value, at).is_empty())
        }
        ("anyOf", _) => passes()? > 0,
        ("oneOf", _) => passes()? == 1,
        ("allOf", _) => passes()? == elements(bound, "").len(),
        ("not", _) => !conforms(rules, value, bound)?,
        _ => true,
    })
}

/// Returns the required fields that an object lacks, and that get no default.
pub(super) fn missing<'a>(value: &'a Value, schema: &'a Value) -> impl Iterator<Item = &'a str> {
    let default = |name: &str| schema.get("properties")?.get(name)?.get("default");
    let required = elements(schema, "/required").iter().map(|name| text(name, ""));
    required.filter(move |name| value.get(name).or_else(|| default(name)).is_none())
}

/// Whether a value meets a whole alternative of `anyOf` and the like.
fn conforms(rules: &Rules, value: &Value, schema: &Value) -> Option<bool> {
    let own = schema.as_object()?.keys().map(|name| meets(rules, value, schema, name));
    let fields = properties(schema).filter_map(|(name, it)| Some((value.get(name)?, it)));
    let items = elements(value, "").iter().filter_map(|item| Some((item, schema.get("items")?)));
    let inner = fields.chain(items).map(|(value, schema)| conforms(rules, value, schema));
    own.chain(inner).try_fold(true, |all, one| Some(all && one?))
}

fn has_type(value: &Value, r#type: &str) -> bool {
    match r#type {
        "object" => value.is_object(),
        "array" => value.is_array(),
        "string" => value.is_string(),
        "boolean" => value.is_boolean(),
        "number" => value.is_number(),
        _ => value.as_f64().is_some_and(|number| number.fract() == 0.0),
    }
}

fn has_format(value: &Value, format: &str) -> Option<bool> {
    Some(match (format, value) {
        ("int32", Value::Number(number)) => {
            number.as_i64().is_some_and(|it| i32::try_from(it).is_ok())
        }
        ("byte", Value::String(text)) => BASE64_STANDARD.decode(text).is_ok(),
        ("date", Value::String(text)) => text.len() == 10 && text.parse::<Date>().is_ok(),
        ("date-time", Value::String(text)) => date_time(text).is_some(),
        ("ipv4", Value::String(text)) => text.parse::<Ipv4Addr>().is_ok(),
        ("ipv6", Value::String(text)) => text.parse::<Ipv6Addr>().is_ok(),
        // The API server also takes days and weeks.
        ("duration", Value::String(text)) => duration(text).map(|_| true)?,
        (_, Value::String(_)) => return None,
        _ => true,
    })
}

fn are_distinct(items: &[Value], schema: &Value) -> bool {
    let keys = elements(schema, "/x-kubernetes-list-map-keys");
    let identity = |item: &Value| match keys {
        [] => item.to_string(),
        keys => {
            Value::from_iter(keys.iter().map(|key| item.get(text(key, "")).cloned())).to_string()
        }
    };
    items.iter().map(identity).collect::<HashSet<String>>().len() == items.len()
}
