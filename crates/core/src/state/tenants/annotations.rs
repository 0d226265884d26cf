//! Reads the annotations in which a Namespace records what its tenants have set.

use coppice_api::{StringMap, keys};

/// The guardrail rules that list the label and annotation keys that a tenant sets. Admission
/// protects the listed keys, and the controller uses the lists to prune old ones.
pub(crate) const FIXED: [&str; 2] = ["fixed-labels", "fixed-annotations"];

/// Returns the label keys and annotation keys that a namespace records as set by its tenants.
pub(crate) fn fixed_keys(annotations: &StringMap) -> [Vec<&str>; 2] {
    FIXED.map(|wanted| {
        let is_it = |key: &str| keys::guardrail_parts(key).is_some_and(|(_, rule)| rule == wanted);
        let lists = annotations.iter().filter(|(key, _)| is_it(key));
        lists.flat_map(|(_, list)| list.split(',')).collect()
    })
}

/// Whether admission policies read `key` as a tenant marker or a guardrail, other than `FIXED`.
pub(crate) fn is_guardrail(key: &str) -> bool {
    [keys::TENANT, keys::CORDONED].contains(&key)
        || keys::guardrail_parts(key).is_some_and(|(_, rule)| !FIXED.contains(&rule))
}
