//! The isolation level that holds in a namespace, and what follows from it for labels and volumes.

use std::collections::BTreeMap;

use coppice_api::{
    Name, StringMap,
    json::{elements, text},
    keys,
    tenant::{ExtraMetadata, Isolation, PodSecurity, TenantSpec},
};
use serde_json::Value;

use super::{Tenancy, around_node};
use crate::{
    guardrails::{ISOLATION, POD_SECURITY, VOLUME_OWNERSHIP},
    state::{Model, tenants::Tenant, volumes::Volume},
};

impl<'a> Tenancy<'a> {
    /// Returns one of the tenant's guardrails. Without the Tenant, it is as last written.
    fn guardrail(self, model: &'a Model, rule: &str) -> Option<&'a String> {
        let guardrails = match self.object(model) {
            Some(tenant) => &tenant.entry.guardrails,
            None => &self.witness?.namespace.as_ref()?.tenant_annotations,
        };
        guardrails.get(&keys::guardrail(self.tenant, rule))
    }
}

/// Returns the highest level among these tenants, so a nested one is never looser than its parent.
pub(crate) fn isolation(model: &Model, tenancies: &[Tenancy<'_>]) -> Isolation {
    let own = |tenancy: &Tenancy<'_>| match tenancy.object(model) {
        Some(tenant) => Some(tenant.isolation()),
        None => tenancy.guardrail(model, ISOLATION)?.parse().ok(),
    };
    tenancies.iter().filter_map(own).max().unwrap_or_default()
}

/// Returns the level that holds in a tenant, even before it has a root.
pub(crate) fn isolation_of(model: &Model, tenant: Tenant<'_>) -> Isolation {
    let root = model.forest.node(tenant.root()).filter(|it| it.root_of() == Some(tenant.name));
    match root {
        Some(root) => isolation(model, &around_node(model, root)),
        None => model
            .tenants
            .chain(tenant.name)
            .into_iter()
            .map(Tenant::isolation)
            .max()
            .unwrap_or_default(),
    }
}

/// Returns what a container requests under `Strict` if it does not say. `tenants` are the outermost
/// `Strict` one and those around it. The API server applies LimitRanges in no fixed order, so a
/// resource that one of theirs covers is left to that.
pub(crate) fn default_requests(tenants: &[Tenant<'_>]) -> BTreeMap<&'static str, &'static str> {
    let mut requests =
        BTreeMap::from([("cpu", "100m"), ("memory", "128Mi"), ("ephemeral-storage", "128Mi")]);
    let fields = ["defaultRequest", "default", "max", "min"];
    requests.retain(|resource, _| {
        tenants.iter().all(|it| container_ranges(it.spec, &fields, resource).next().is_none())
    });
    requests
}

/// Returns the amounts that these fields of a Tenant's LimitRanges give a container's resource.
pub(super) fn container_ranges<'a>(
    spec: &'a TenantSpec,
    fields: &'a [&str],
    resource: &'a str,
) -> impl Iterator<Item = &'a Value> {
    let ranges = spec.limit_ranges.items.iter().flat_map(|it| elements(it, "/limits"));
    (ranges.filter(|it| text(it, "/type") == "Container"))
        .flat_map(move |range| fields.iter().filter_map(move |it| range.get(it)?.get(resource)))
}

/// Returns the tenants around a namespace that may not exist.
fn around_name<'a>(model: &'a Model, namespace: &str) -> Vec<Tenancy<'a>> {
    model.forest.node(namespace).map(|node| around_node(model, node)).unwrap_or_default()
}

/// Returns a namespace's nearest tenant and its isolation level. The labels count too, since the
/// tree is cut while a namespace is created or deleted.
pub(crate) fn membership<'a>(model: &'a Model, namespace: &str) -> (Option<&'a str>, Isolation) {
    let (around, stored) = (around_name(model, namespace), model.forest.namespace(namespace));
    let labelled = stored.map(|it| it.isolation()).unwrap_or_default();
    let nearest = stored.and_then(|it| it.tenant()).or(around.first().map(|it| it.tenant));
    (nearest, labelled.max(isolation(model, &around)))
}

/// Whether a tenant around this namespace keeps volumes apart.
pub(crate) fn guards_volumes(model: &Model, namespace: &str) -> bool {
    around_name(model, namespace).iter().any(|it| it.guardrail(model, VOLUME_OWNERSHIP).is_some())
}

/// Returns the tenant that a volume belongs to. A bound volume follows its claim's namespace, and
/// any other stays with the tenant that last had it.
pub(crate) fn volume_owner<'a>(model: &'a Model, volume: &'a Volume) -> Option<&'a str> {
    let home = volume.claimed_from.as_ref().and_then(|name: &Name| model.forest.namespace(name));
    let recorded = volume.tenant.as_deref();
    match home {
        Some(home) if volume.is_bound && !home.terminating => home.tenant(),
        _ => recorded.or(volume.capsules_tenant.as_deref()).or_else(|| home?.tenant()),
    }
}

/// Adds the labels that an isolation level requires to what the tenants set. `own` are the
/// namespace's other labels, in which a team may have chosen a stricter Pod Security level.
pub(super) fn add_labels(
    model: &Model,
    tenancies: &[Tenancy<'_>],
    own: &StringMap,
    all: &mut ExtraMetadata,
) {
    let level = isolation(model, tenancies);
    let Some(nearest) = tenancies.first().filter(|_| level > Isolation::None) else { return };
    let chosen = all.labels.get(PodSecurity::ENFORCE).or(own.get(PodSecurity::ENFORCE));
    let floor = level.pod_security();
    if chosen.and_then(|it| PodSecurity::from_label(it)) < Some(floor) {
        all.labels.insert(PodSecurity::ENFORCE.into(), floor.label().into());
        all.annotations.insert(keys::guardrail(nearest.tenant, POD_SECURITY), floor.label().into());
    }
    all.labels.insert(PodSecurity::VERSION.into(), PodSecurity::LATEST.into());
    all.labels.insert(keys::ISOLATION.into(), level.to_string());
}
