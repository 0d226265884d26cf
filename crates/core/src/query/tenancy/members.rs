//! The namespaces that a tenant has, and those that count against its namespace quota.

use std::collections::BTreeSet;

use coppice_api::{AnchorState, Name};

use crate::state::{Model, forest::Node, tenants::Tenant};

/// Returns the tenant's namespaces, sorted, including the terminating ones.
pub(crate) fn members<'a>(model: &'a Model, tenant: Tenant<'a>) -> impl Iterator<Item = &'a Node> {
    let is_ours = move |node: &&Node| {
        let mut tenancies = node.namespace.iter().flat_map(|namespace| namespace.tenancies());
        tenancies.any(|tenancy| tenancy == (tenant.name, tenant.root()))
    };
    model.tenants.members(tenant.name).filter_map(|name| model.forest.node(name)).filter(is_ours)
}

/// Returns the namespaces that anchors and nested Tenants request, and that do not exist yet.
pub(crate) fn awaited<'a>(model: &'a Model, tenant: Tenant<'a>) -> impl Iterator<Item = &'a Name> {
    let anchors = (members(model, tenant).flat_map(|node| &node.anchors))
        .filter(|(_, anchor)| anchor.status.status != Some(AnchorState::Conflict))
        .map(|(name, _)| name);
    let nested = model.tenants.nested(tenant.name).into_iter();
    let roots = nested.filter_map(|name| Some(model.tenants.live(name)?.root()));
    anchors.chain(roots).filter(|name| model.forest.namespace(name).is_none())
}

/// All the names that count against the tenant's quota.
pub(crate) fn committed<'a>(model: &'a Model, tenant: Tenant<'a>) -> BTreeSet<&'a Name> {
    let status = &tenant.entry.object.status;
    let reserved = status.reservations.iter().map(|reservation| &reservation.name);
    let seen = members(model, tenant).map(|node| &node.name).chain(awaited(model, tenant));
    seen.chain(&status.namespaces).chain(reserved).chain([tenant.root()]).collect()
}
