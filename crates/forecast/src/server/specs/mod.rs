//! The API server's validation of the specs that Coppice's kinds embed.
//!
//! Admission checks these with a dry run, which the simulated server must answer itself. An
//! end-to-end test compares its answers with a real server's.

mod limit_range;
mod network_policy;
mod quota;

use coppice_api::{Quantity, Resource, is_qualified_name};
use serde_json::{Value, json};

use super::{Refusal, schema};
use crate::admission::Cel;

/// `Err` says what is wrong.
type Checked = Result<(), String>;
type Check = fn(&Value) -> Checked;

pub(crate) fn validate(cel: &Cel, resource: &Resource, object: &Value) -> Result<(), Refusal> {
    let (schema, check): (Value, Check) = match &*resource.kind {
        "LimitRange" => (limit_range::schema(), limit_range::check),
        "NetworkPolicy" => (network_policy::schema(), network_policy::check),
        "ResourceQuota" => (quota::schema(), quota::check),
        _ => return Ok(()),
    };
    let mut spec = object.get("spec").cloned().unwrap_or_default();
    schema::fill_in(&mut spec, &schema);
    let misfit = schema::fault(cel, &spec, None, &schema);
    let checked =
        misfit.map_or_else(|| check(&spec), |(path, why)| Err(format!("spec{path}: {why}")));
    checked.map_err(|why| Refusal::new(422, why))
}

fn ensure(holds: bool, why: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(why()) }
}

fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

fn map(values: Value) -> Value {
    json!({"type": "object", "additionalProperties": values})
}

fn string() -> Value {
    json!({"type": "string"})
}

/// Parses a map of quantities, and checks that its keys could name resources.
fn quantities<'a>(holder: &'a Value, field: &str) -> Result<Vec<(&'a str, Quantity)>, String> {
    let entries = holder.get(field).and_then(Value::as_object).into_iter().flatten();
    let parse = |(name, amount): (&'a String, &Value)| {
        ensure(is_qualified_name(name), || format!("{field}: {name:?} is not a resource name"))?;
        // Unlike our CRDs, a built-in kind takes a fraction without quotes.
        let written = amount.as_str().map_or_else(|| amount.to_string(), str::to_owned);
        let amount: Quantity = written.parse().map_err(|why| format!("{field}[{name}]: {why}"))?;
        Ok((name.as_str(), amount))
    };
    entries.map(parse).collect()
}

/// Whether a container can request this resource, which has no domain.
fn is_compute(name: &str) -> bool {
    ["cpu", "memory", "ephemeral-storage"].contains(&name) || name.starts_with("hugepages-")
}

/// Whether a resource comes from outside Kubernetes, and so is counted in whole numbers.
fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/") && !name.starts_with("requests.")
}
