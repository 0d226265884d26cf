//! Reads the annotations in which a Namespace records what its tenants have set.

use coppice_api::{StringMap, keys, tenant::PodSecurity};

use crate::guardrails::POD_SECURITY;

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

/// Returns the tenant that a namespace records as setting the label or annotation `key`.
pub(crate) fn pinned_by<'a>(annotations: &'a StringMap, key: &str) -> Option<&'a str> {
    annotations.iter().find_map(|(name, list)| {
        let (tenant, rule) = keys::guardrail_parts(name)?;
        (FIXED.contains(&rule) && list.split(',').any(|it| it == key)).then_some(tenant)
    })
}

/// Returns the Pod Security level that a namespace records as set by its isolation.
pub(crate) fn raised_pod_security(annotations: &StringMap) -> Option<&String> {
    let is_it =
        |key: &str| keys::guardrail_parts(key).is_some_and(|(_, rule)| rule == POD_SECURITY);
    annotations.iter().find_map(|(key, level)| is_it(key).then_some(level))
}

/// Whether admission reads `key` as a tenant marker or a guardrail, other than `FIXED`. A Pod
/// Security label counts only with a `value` that the API server is sure to take.
pub(crate) fn is_guardrail(key: &str, value: Option<&str>) -> bool {
    match key {
        PodSecurity::ENFORCE => value.is_none_or(|it| PodSecurity::from_label(it).is_some()),
        PodSecurity::VERSION => value.is_none_or(|it| it == PodSecurity::LATEST),
        _ if keys::FROM_TENANTS.contains(&key) => true,
        _ => keys::guardrail_parts(key).is_some_and(|(_, rule)| !FIXED.contains(&rule)),
    }
}
