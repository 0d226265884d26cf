//! The restrictions that the isolation level `Strict` adds to a tenant's root.

use std::collections::BTreeMap;

use coppice_api::{
    json::elements,
    keys,
    tenant::{Isolation, TenantSpec},
};
use serde_json::{Value, json};

use crate::{
    query::tenancy::{around_node, default_requests, isolation},
    state::{
        Model,
        objects::KnownKind,
        tenants::{Tenant, rules},
    },
};

/// The limits that the tenant's namespaces share, for each resource that its own quotas leave out.
const QUOTA: [(&str, &str); 12] = [
    ("requests.cpu", "32"),
    ("requests.memory", "128Gi"),
    ("requests.ephemeral-storage", "256Gi"),
    ("pods", "250"),
    ("services", "100"),
    ("services.loadbalancers", "10"),
    ("services.nodeports", "0"),
    ("persistentvolumeclaims", "100"),
    ("replicationcontrollers", "50"),
    ("configmaps", "1000"),
    ("secrets", "1000"),
    ("resourcequotas", "1000"),
];

/// Returns the spec of the object of this kind that the tenant gets from its isolation level.
pub(super) fn restriction(model: &Model, tenant: Tenant<'_>, kind: KnownKind) -> Option<Value> {
    let around = around_node(model, model.forest.node(tenant.root())?);
    // The quota and the requests of an enclosing tenant apply here already.
    let is_outermost = || isolation(model, around.get(1..).unwrap_or_default()) < Isolation::Strict;
    match kind {
        _ if isolation(model, &around) < Isolation::Strict => None,
        KnownKind::NetworkPolicy => Some(json!({
            "podSelector": {},
            "policyTypes": ["Ingress"],
            "ingress": [{"from": [{"namespaceSelector": {"matchLabels": {keys::TENANT: tenant.name}}}]}],
        })),
        KnownKind::HierarchicalQuota if is_outermost() => {
            let mut hard = BTreeMap::from(QUOTA);
            hard.retain(|resource, _| !is_limited(tenant.spec, resource));
            (!hard.is_empty()).then(|| json!({"hard": hard}))
        }
        KnownKind::LimitRange if is_outermost() => {
            let requests = default_requests(&model.tenants.chain(tenant.name));
            let range = json!({"type": "Container", "defaultRequest": requests});
            (!requests.is_empty()).then(|| json!({"limits": [range]}))
        }
        _ => None,
    }
}

fn is_limited(spec: &TenantSpec, resource: &str) -> bool {
    let name = resource.trim_start_matches("requests.");
    let keys = ["", "requests.", "limits.", "count/"].map(|prefix| format!("{prefix}{name}"));
    let is_unscoped = |quota: &&Value| {
        quota.get("scopeSelector").is_none() && elements(quota, "/scopes").is_empty()
    };
    // A quota with a selector leaves the other namespaces unlimited.
    let shared = rules::quotas(spec).filter(|(selector, _)| selector.is_none());
    let shared = Vec::from_iter(shared.map(|(_, quota)| rules::quota_spec(quota)));
    let quotas = spec.resource_quotas.items.iter().chain(&shared);
    let mut limits = quotas.filter(is_unscoped).filter_map(|it| it.get("hard"));
    limits.any(|hard| keys.iter().any(|key| hard.get(key).is_some()))
}
