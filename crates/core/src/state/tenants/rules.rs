//! Reads the bindings and the quotas of a Tenant's rules.

use coppice_api::{
    LabelSelector,
    rules::{Rule, RuleQuota},
    tenant::{Binding, TenantSpec},
};
use serde_json::{Value, json};

/// Returns the rule's selector, or `None` if the rule is for the whole tenant.
pub(crate) fn selector_of(rule: &Rule) -> Option<&LabelSelector> {
    Some(&rule.namespace_selector).filter(|it| **it != LabelSelector::default())
}

/// Returns `additionalRoleBindings` and the rules' bindings, each with its selector if it has one.
pub(crate) fn bindings(
    spec: &TenantSpec,
) -> impl Iterator<Item = (Option<&LabelSelector>, &Binding)> {
    let of_rules = (spec.rules.iter())
        .flat_map(|rule| rule.permissions.bindings.iter().map(|it| (selector_of(rule), it)));
    spec.additional_role_bindings.iter().map(|it| (None, it)).chain(of_rules)
}

/// Returns the rules' quotas, each with its selector if it has one.
pub(crate) fn quotas(
    spec: &TenantSpec,
) -> impl Iterator<Item = (Option<&LabelSelector>, &RuleQuota)> {
    spec.rules.iter().flat_map(|rule| rule.quota.iter().map(|it| (selector_of(rule), it)))
}

/// Returns the quota as the spec of a ResourceQuota.
pub(crate) fn quota_spec(quota: &RuleQuota) -> Value {
    let mut spec = json!(quota.spec);
    let scopes = (!quota.scopes.is_empty()).then_some(&quota.scopes);
    json_patch::merge(&mut spec, &json!({"scopes": scopes}));
    spec
}
