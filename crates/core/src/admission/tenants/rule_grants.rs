//! The checks on the bindings and the quotas of a Tenant's rules.

use std::collections::BTreeSet;

use coppice_api::{Resource, rules::RuleQuota, tenant::TenantSpec};

use super::spec::binding_mistakes;
use crate::{
    admission::context::{AdmissionContext, AdmissionResult},
    guardrails::RESTRICTION_COUNTS,
    state::tenants::rules,
    types::conditions::quoted,
};

fn quotas(spec: &TenantSpec) -> impl Iterator<Item = (String, &RuleQuota)> {
    spec.rules.iter().enumerate().flat_map(|(rule, it)| {
        let field = move |index| format!("spec.rules[{rule}].quota[{index}]");
        it.quota.iter().enumerate().map(move |(index, quota)| (field(index), quota))
    })
}

/// Returns each invalid field, and what is wrong with it.
pub(super) fn mistakes(spec: &TenantSpec) -> Vec<(String, String)> {
    let (mut causes, mut names) = (Vec::new(), BTreeSet::new());
    for (index, rule) in spec.rules.iter().enumerate() {
        let field = format!("spec.rules[{index}].permissions.bindings");
        causes.extend(binding_mistakes(&field, &rule.permissions.bindings));
    }
    for (field, quota) in quotas(spec).filter(|(_, quota)| !names.insert(&quota.name)) {
        causes.push((field, format!("another quota has the name {}", quoted(&quota.name))));
    }
    causes
}

/// Returns the new quotas that the API server would refuse, each with its cause.
pub(super) fn refused_quotas(
    context: &AdmissionContext<'_>,
    old: &TenantSpec,
    new: &TenantSpec,
) -> AdmissionResult<Vec<(String, String)>> {
    let (mut causes, home) = (Vec::new(), &context.model.settings.namespace);
    for (field, quota) in quotas(new).filter(|(_, it)| rules::quotas(old).all(|old| old.1 != *it)) {
        let cause =
            context.try_spec(&Resource::resource_quotas(), home, &rules::quota_spec(quota))?;
        causes.extend(cause.map(|cause| (field, cause)));
    }
    Ok(causes)
}

/// Returns one of the [`RESTRICTION_COUNTS`] that a new quota limits. A quota with another selector
/// is new too, since it reaches other namespaces.
pub(super) fn new_restriction_count(old: &TenantSpec, new: &TenantSpec) -> Option<&'static str> {
    let mut added = rules::quotas(new).filter(|it| rules::quotas(old).all(|old| old != *it));
    added.find_map(|(_, quota)| {
        RESTRICTION_COUNTS.into_iter().find(|key| quota.spec.hard.contains_key(*key))
    })
}
