//! The ResourceQuotas that a namespace should hold: one for each scope, with the tightest limits.

use std::collections::BTreeMap;

use coppice_api::{Name, QuotaSpec, keys};

use super::{Applicable, applicable};
use crate::{
    state::{Model, forest::Node},
    types::Digest,
};

const MAX_NAME: usize = 253;

pub(crate) fn wanted(model: &Model, node: &Node) -> BTreeMap<Name, QuotaSpec> {
    let mut wanted: BTreeMap<Name, QuotaSpec> = BTreeMap::new();
    for quota in applicable(model, node).into_iter().filter(|quota| !quota.spec.hard.is_empty()) {
        let spec = wanted.entry(name_for(quota, &wanted)).or_default();
        spec.scope_selector = quota.spec.scope_selector.clone();
        for (resource, amount) in &quota.spec.hard {
            let amount = amount.rounded_up_to_thousandths();
            let tightest = spec.hard.entry(resource.clone()).or_insert(amount);
            *tightest = amount.min(*tightest);
        }
    }
    // Suspend limits on the number of ResourceQuotas while they could block a generated one.
    if wanted.len() > 1
        && wanted.keys().any(|name| model.quotas.generated(&node.name, name).is_none())
    {
        let limits_quotas =
            |resource: &str| resource.trim_start_matches("count/") == "resourcequotas";
        wanted
            .values_mut()
            .for_each(|spec| spec.hard.retain(|resource, _| !limits_quotas(resource)));
    }
    wanted
}

/// Returns the generated ResourceQuota's name. Scoped quotas of the same name share one
/// ResourceQuota only if their scopes are equal.
fn name_for(quota: Applicable<'_>, taken: &BTreeMap<Name, QuotaSpec>) -> Name {
    let scope = &quota.spec.scope_selector;
    if scope.is_empty() {
        return keys::GENERATED_QUOTA_NAME.into();
    }
    let plain = format!("{}-{}", keys::GENERATED_QUOTA_NAME, quota.name);
    if plain.len() <= MAX_NAME
        && taken.get(&*plain).is_none_or(|other| other.scope_selector == *scope)
    {
        return plain.as_str().into();
    }
    format!("{}.{}", keys::GENERATED_QUOTA_NAME, Digest::of(scope)).as_str().into()
}

/// Whether an object created now could go uncounted: Kubernetes ignores a ResourceQuota until it
/// has filled in its status.
pub(crate) fn is_pending(model: &Model, node: &Node) -> bool {
    wanted(model, node).iter().any(|(name, spec)| {
        let stored = model.quotas.generated(&node.name, name);
        stored
            .is_none_or(|stored| spec.hard.keys().any(|key| !stored.status.hard.contains_key(key)))
    })
}
