//! The spec of a LimitRange.

use std::collections::BTreeSet;

use coppice_api::{
    Quantity, is_qualified_name,
    json::{elements, text},
};
use serde_json::{Value, json};

use super::{
    Checked, ensure, is_compute, is_extended, list, map, object, quantities, quota, string,
};

const FIELDS: [&str; 5] = ["min", "defaultRequest", "default", "max", "maxLimitRequestRatio"];

pub(super) fn schema() -> Value {
    let fields = FIELDS.map(|field| (field, map(json!({}))));
    object(
        json!({"limits": list(object(fields.into_iter().chain([("type", string())]).collect()))}),
    )
}

pub(super) fn check(spec: &Value) -> Checked {
    let mut seen = BTreeSet::new();
    for limit in elements(spec, "/limits") {
        let r#type = text(limit, "/type");
        let is_known = ["Container", "Pod", "PersistentVolumeClaim"].contains(&r#type)
            || r#type.contains('/') && is_qualified_name(r#type);
        ensure(is_known, || format!("{type:?} is not a type of limit"))?;
        ensure(seen.insert(r#type), || format!("the type {type} is given twice"))?;
        check_limit(r#type, limit).map_err(|why| format!("the limits of type {type}: {why}"))?;
    }
    Ok(())
}

fn check_limit(r#type: &str, limit: &Value) -> Checked {
    let [min, request, default, max, ratio] = FIELDS.map(|field| quantities(limit, field));
    let fields = [min?, request?, default?, max?, ratio?];
    let of = |name: &str| {
        fields
            .each_ref()
            .map(|all| all.iter().find(|(it, _)| *it == name).map(|&(_, amount)| amount))
    };
    if r#type == "PersistentVolumeClaim" {
        let [min, _, _, max, _] = of("storage");
        ensure(min.or(max).is_some(), || "a min or a max of storage is required".into())?;
    }
    for &(name, _) in fields.iter().flatten() {
        let is_known = match r#type {
            "Container" | "Pod" => is_compute(name),
            _ => name == "storage" || quota::is_standard(name),
        };
        let is_reserved = matches!(r#type, "Container" | "Pod") && name.starts_with("requests.");
        ensure(is_known || name.contains('/') && !is_reserved, || {
            format!("{name:?} is not a resource")
        })?;
        let [min, mut request, mut default, max, ratio] = of(name);
        ensure(r#type != "Pod" || request.or(default).is_none(), || {
            "there are no defaults".into()
        })?;
        if r#type == "Container" {
            default = default.or(max);
            request = request.or(default).or(min);
        }
        ensure([min, request, default, max].iter().flatten().is_sorted(), || {
            format!("for {name}, min, defaultRequest, default and max must not decrease")
        })?;
        let is_exact = is_extended(name) || name.starts_with("hugepages-");
        ensure(!is_exact || request.zip(default).is_none_or(|(one, other)| one == other), || {
            format!("for {name}, default and defaultRequest must be equal")
        })?;
        let is_possible = |ratio: Quantity| {
            let widest = min.zip(max).map(|(min, max)| max.share_of(min));
            ratio >= Quantity::ONE
                && !widest.is_some_and(|widest| ratio.share_of(Quantity::ONE) > widest)
        };
        ensure(ratio.is_none_or(is_possible), || {
            format!("for {name}, maxLimitRequestRatio must be between 1 and max / min")
        })?;
    }
    Ok(())
}
