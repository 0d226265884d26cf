//! Reads the annotations in which a Namespace records what its tenants have set.

use coppice_api::{StringMap, keys};

/// The rules that list the keys that a tenant sets. Admission protects those, and we prune by them.
pub(crate) const FIXED: [&str; 2] = ["fixed-labels", "fixed-annotations"];

/// The labels and the annotations that tenants have set, by a namespace's own record.
pub(crate) fn fixed_keys(annotations: &StringMap) -> [Vec<&str>; 2] {
    FIXED.map(|wanted| {
        let is_it = |key: &str| keys::guardrail_parts(key).is_some_and(|(_, rule)| rule == wanted);
        let lists = annotations.iter().filter(|(key, _)| is_it(key));
        lists.flat_map(|(_, list)| list.split(',')).collect()
    })
}

/// Whether it is a key that the policies go by, other than the lists of a tenant's own keys.
pub(crate) fn is_guardrail(key: &str) -> bool {
    [keys::TENANT, keys::CORDONED].contains(&key)
        || keys::guardrail_parts(key).is_some_and(|(_, rule)| !FIXED.contains(&rule))
}
