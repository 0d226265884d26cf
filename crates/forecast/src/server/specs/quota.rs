//! The spec of a ResourceQuota.

use coppice_api::{
    Quantity,
    json::{elements, text},
};
use serde_json::{Value, json};

use super::{Checked, ensure, is_compute, is_extended, list, map, object, quantities, string};

const COUNTS: [&str; 9] = [
    "configmaps",
    "persistentvolumeclaims",
    "pods",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "services",
    "services.loadbalancers",
    "services.nodeports",
];
const OF_PODS: [&str; 7] =
    ["pods", "cpu", "memory", "limits.cpu", "limits.memory", "requests.cpu", "requests.memory"];

pub(super) fn schema() -> Value {
    let operator = json!({"enum": ["In", "NotIn", "Exists", "DoesNotExist"]});
    let term =
        object(json!({"scopeName": string(), "operator": operator, "values": list(string())}));
    let selector = object(json!({"matchExpressions": list(term)}));
    object(json!({"hard": map(json!({})), "scopes": list(string()), "scopeSelector": selector}))
}

/// Whether a quota can limit this resource, which has no domain.
pub(super) fn is_standard(name: &str) -> bool {
    let is_limit = |it: &str| is_compute(it) && !it.starts_with("hugepages-");
    COUNTS.contains(&name)
        || name == "requests.storage"
        || is_compute(name.strip_prefix("requests.").unwrap_or(name))
        || name.strip_prefix("limits.").is_some_and(is_limit)
}

pub(super) fn check(spec: &Value) -> Checked {
    let hard = quantities(spec, "hard")?;
    for &(name, amount) in &hard {
        let is_known = name.contains('/') || is_standard(name);
        ensure(is_known, || format!("hard: {name:?} is not a resource that a quota can limit"))?;
        ensure(amount >= Quantity::ZERO, || format!("hard[{name}]: must not be negative"))?;
        let is_count = COUNTS.contains(&name) || is_extended(name);
        let is_whole = amount.rounded_up_to_thousandths().share_of(Quantity::ONE).fract() == 0.0;
        ensure(!is_count || is_whole, || format!("hard[{name}]: must be an integer"))?;
    }
    let terms = elements(spec, "/scopeSelector/matchExpressions");
    let listed = elements(spec, "/scopes").iter().map(|scope| text(scope, "")).collect();
    let selected = terms.iter().map(|term| text(term, "/scopeName")).collect();
    for scopes in [listed, selected] as [Vec<&str>; 2] {
        for &scope in &scopes {
            let counted = counted_in(scope).ok_or_else(|| format!("{scope:?} is not a scope"))?;
            let mut names = hard.iter().map(|(name, _)| name);
            if let Some(name) = names.find(|name| is_standard(name) && !counted.contains(name)) {
                return Err(format!("the scope {scope} does not apply to {name}"));
            }
            let conflicts = scope.strip_prefix("Not").is_some_and(|it| scopes.contains(&it));
            ensure(!conflicts, || format!("the scope {scope} conflicts with its opposite"))?;
        }
    }
    terms.iter().try_for_each(check_term)
}

fn counted_in(scope: &str) -> Option<&'static [&'static str]> {
    match scope {
        "BestEffort" => Some(&["pods"]),
        "NotBestEffort"
        | "Terminating"
        | "NotTerminating"
        | "PriorityClass"
        | "CrossNamespacePodAffinity" => Some(&OF_PODS),
        "VolumeAttributesClass" => Some(&["persistentvolumeclaims", "requests.storage"]),
        _ => None,
    }
}

fn check_term(term: &Value) -> Checked {
    let (scope, operator) = (text(term, "/scopeName"), text(term, "/operator"));
    let fits = operator == "Exists" || scope.ends_with("Class") && !operator.is_empty();
    ensure(fits, || format!("the scope {scope} cannot have the operator {operator:?}"))?;
    ensure(operator.ends_with("In") != elements(term, "/values").is_empty(), || {
        format!("the scope {scope} must have values with In and NotIn, and otherwise none")
    })
}
