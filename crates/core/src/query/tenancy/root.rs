//! Whether a tenant holds the namespace that it names as its root.

use coppice_api::{keys, tenant::DeletionPolicy};
use jiff::Timestamp;

use super::{Tenancy, around_node};
use crate::{
    query::deletion,
    state::{Model, forest::Node, tenants::Tenant},
    types::Stream,
};

/// The state of the namespace that a tenant names as its root.
pub(crate) enum Standing<'a> {
    Held(&'a Node),
    Vacant,
    Adoptable,
    /// The tenant cannot have the namespace, with this condition reason and message.
    Refused(&'static str, String),
}

/// Returns a live tenant's root, if it is labelled as that tenant's and can have children.
pub(crate) fn root_of<'a>(model: &'a Model, tenant: &str) -> Option<&'a Node> {
    let node = model.forest.node(model.tenants.live(tenant)?.root())?;
    (node.is_active() && node.root_of() == Some(tenant)).then_some(node)
}

pub(crate) fn standing<'a>(model: &'a Model, tenant: Tenant<'a>) -> Standing<'a> {
    let root = tenant.root();
    if !model.settings.manages(root) {
        let message =
            format!("Coppice does not manage {root:?}; recreate the Tenant with another root");
        return Standing::Refused("RootUnmanaged", message);
    }
    let node = model.forest.node(root).filter(|node| node.namespace.is_some());
    if tenant.spec.retired && node.is_none_or(Node::terminating) {
        let message = "Its team has left; delete it, or unset spec.retired for a new root".into();
        return Standing::Refused("Retired", message);
    }
    if node.is_some_and(Node::terminating) {
        let message = format!("Namespace {root:?} is being deleted, and will then be made again");
        return Standing::Refused("RootTerminating", message);
    }
    if let Some(node) = node.filter(|node| node.root_of() == Some(tenant.name)) {
        return Standing::Held(node);
    }
    if let Some(message) = missing_parent(model, tenant) {
        return Standing::Refused("ParentMissing", message);
    }
    match node.map(|node| obstacle_to_adoption(model, tenant, node)) {
        None => Standing::Vacant,
        Some(None) => Standing::Adoptable,
        Some(Some(why)) => Standing::Refused("RootTaken", format!("Namespace {root:?} {why}")),
    }
}

pub(crate) fn missing_parent(model: &Model, tenant: Tenant<'_>) -> Option<String> {
    let parent = tenant.spec.parent.as_ref().filter(|parent| root_of(model, parent).is_none())?;
    Some(format!(
        "Tenant {parent:?} does not exist or has no root; mend that, or change spec.parent"
    ))
}

/// Returns why the tenant cannot adopt `node`. An adoption may not take a namespace from another
/// tenant, or enclose a tenant whose `spec.parent` does not ask for that.
fn obstacle_to_adoption(model: &Model, tenant: Tenant<'_>, node: &Node) -> Option<String> {
    if !tenant.spec.adopt_root {
        return Some("already exists; set spec.adoptRoot to hand it to this tenant".into());
    }
    let around = around_node(model, node);
    // A root that has lost its Tenant goes to the next, which is how a Tenant is renamed.
    let former = around.first().filter(|tenancy| *tenancy.root == *node.name);
    if let Some(Tenant { name, .. }) = former.and_then(|tenancy| tenancy.live(model)) {
        return Some(format!(
            "is the root of tenant {name:?}; delete that Tenant, and this one takes over"
        ));
    }
    if let Some(Tenancy { tenant: outer, .. }) = around.get(usize::from(former.is_some()))
        && tenant.spec.parent.as_deref() != Some(outer)
    {
        return Some(format!(
            "belongs to tenant {outer:?}; set spec.parent to that, or move the namespace out of it"
        ));
    }
    if former.is_some() {
        return None;
    }
    let nested = model.tenants.nested(tenant.name);
    let subtree = model.forest.subtree(&node.name);
    let mut inner = (subtree.iter().filter_map(|name| model.forest.node(name)?.root_of()))
        .filter_map(|name| model.tenants.live(name));
    let stranger = inner.find(|inner| !nested.contains(inner.name))?;
    Some(format!("is above the root of tenant {:?}, whose spec.parent must say so", stranger.name))
}

/// Whether the tenant that directly encloses the root is the one that `spec.parent` names.
pub(crate) fn is_in_place(tenant: Tenant<'_>, around_root: &[Tenancy<'_>]) -> bool {
    around_root.get(1).map(|outer| outer.tenant) == tenant.spec.parent.as_deref()
}

/// Whether the Tenant's deletion cascades to its namespaces. Deleting the Tenant CRD never does, and
/// nor does deleting a Tenant whose root another waits to adopt.
pub(crate) fn takes_namespaces_along(model: &Model, tenant: Tenant<'_>) -> bool {
    let object = &tenant.entry.object;
    let mut claimants =
        model.tenants.by_root.get(tenant.root()).filter_map(|it| model.tenants.live(it));
    tenant.spec.deletion_policy == DeletionPolicy::Delete
        && object.has_finalizer(keys::TENANT_FINALIZER)
        && object.was_deleted_under(model.definition(Stream::Tenants))
        && !claimants.any(|successor| successor.spec.adopt_root)
}

/// Returns the Tenant that the namespace is being deleted with. Only the nearest tenant counts, so
/// a nested tenant keeps its namespaces.
pub(crate) fn deleted_with<'a>(model: &'a Model, node: &'a Node) -> Option<Tenant<'a>> {
    let around = model.tenants.are_in_use().then(|| around_node(model, node))?;
    around.first()?.object(model).filter(|&tenant| takes_namespaces_along(model, tenant))
}

pub(crate) fn is_being_deleted(model: &Model, node: &Node) -> bool {
    deleted_with(model, node).is_some()
}

/// Returns when the grace period ends for a namespace that is being deleted with its Tenant.
pub(crate) fn grace_end(model: &Model, node: &Node) -> Option<Timestamp> {
    deletion::grace_end(model, node, deleted_with(model, node)?.entry.object.deleted_at.as_ref()?)
}
