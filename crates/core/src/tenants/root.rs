//! A tenant's root namespace: making it, adopting it, placing it, and the end of its subtree.

use coppice_api::{Name, keys, tenant::DeletionPolicy};
use serde_json::json;

use super::{Tenancy, Tenant, around, around_node, evidence};
use crate::{
    Stream, Verb,
    forest::{Node, Requested},
    hierarchy::Inherited,
    model::Model,
    plan::{Key, Need, Patch, Since, Write},
};

/// How a tenant stands with the namespace that it names as its root.
pub(super) enum Standing<'a> {
    Held(&'a Node),
    Vacant,
    Adoptable,
    /// A condition's reason and message.
    Refused(&'static str, String),
}

/// The root of a live tenant, once it is that tenant's and for as long as it can have children.
pub(crate) fn root_of<'a>(model: &'a Model, tenant: &str) -> Option<&'a Node> {
    let node = model.forest.node(model.tenants.live(tenant)?.root())?;
    (node.is_active() && node.root_of() == Some(tenant)).then_some(node)
}

pub(super) fn standing<'a>(model: &'a Model, tenant: Tenant<'a>) -> Standing<'a> {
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

/// An adoption takes no namespace from another tenant, and no tenant into this one unasked.
fn obstacle_to_adoption(model: &Model, tenant: Tenant<'_>, node: &Node) -> Option<String> {
    if !tenant.spec.adopt_root {
        return Some("already exists; set spec.adoptRoot to hand it to this tenant".into());
    }
    let is_parent = |name: &str| tenant.spec.parent.as_deref() == Some(name);
    if let Some(other) = around_node(model, node).first()
        && (other.root == &*node.name || !is_parent(other.tenant))
    {
        return Some(format!("belongs to tenant {:?}; release it from there first", other.tenant));
    }
    let nested = model.tenants.nested(tenant.name);
    let subtree = model.forest.subtree(&node.name);
    let mut inner = (subtree.iter().filter_map(|name| model.forest.node(name)?.root_of()))
        .filter_map(|name| model.tenants.live(name));
    let stranger = inner.find(|inner| !nested.contains(inner.name))?;
    Some(format!("is above the root of tenant {:?}, whose spec.parent must say so", stranger.name))
}

fn claimants<'a>(model: &'a Model, name: &Name) -> impl Iterator<Item = Tenant<'a>> {
    model.tenants.by_root.get(name).filter_map(|tenant| model.tenants.live(tenant))
}

/// Creates the namespace if a Tenant asks for it. It is born in its parent tenant, with its guardrails.
pub(crate) fn create_root(model: &Model, name: &Name) -> Option<Write> {
    let tenant =
        claimants(model, name).find(|&t| matches!(standing(model, t), Standing::Vacant))?;
    let (mut born, mut tenancies) = (Inherited::default(), vec![Tenancy::founding(tenant)]);
    born.add(&model.settings, name, Requested::default());
    if let Some(parent) = tenant.spec.parent.as_ref().and_then(|parent| root_of(model, parent)) {
        let lineage = model.forest.lineage(parent);
        born.add_lineage(model, &lineage);
        born.annotations.insert(keys::INITIAL_PARENT.into(), parent.name.to_string());
        tenancies.extend(around(&lineage));
    }
    born.labels.insert(keys::INCLUDED_NAMESPACE.into(), "true".into());
    born.labels.insert(keys::ROOT_OF.into(), tenant.name.to_string());
    let write = born.create_namespace(model, name, &tenancies)?;
    Some(write.needing(evidence(&tenancies)))
}

pub(crate) fn adopt_root(model: &Model, node: &Node) -> Option<Write> {
    let tenant = claimants(model, &node.name)
        .find(|&t| matches!(standing(model, t), Standing::Adoptable))?;
    let mut patch = Patch::default();
    patch.set("metadata", "labels", json!({keys::ROOT_OF: tenant.name}));
    let key = Key::Namespace(node.name.clone());
    let write = Write::patch(model, &key, &node.namespace.as_ref()?.stamp, patch)?;
    let current = Need::object(&tenant.key(), Since::Marked);
    Some(write.needing(Need::tree(model, Since::Marked)).needing([current]))
}

/// Whether the tenant around a root is the one that `spec.parent` names.
pub(super) fn is_in_place(tenant: Tenant<'_>, around_root: &[Tenancy<'_>]) -> bool {
    around_root.get(1).map(|outer| outer.tenant) == tenant.spec.parent.as_deref()
}

/// The parent that a tenant's root must be given, which is empty for none, and the Tenant that says so.
pub(crate) fn wanted_parent(model: &Model, node: &Node) -> Option<(Name, Key)> {
    let tenant = model.tenants.live(node.root_of()?).filter(|t| *t.root() == node.name)?;
    let lineage = model.forest.lineage(node);
    let can_move =
        lineage.is_whole() && node.subnamespace_of().is_none() && node.external().is_none();
    if !can_move || is_in_place(tenant, &around(&lineage)) {
        return None;
    }
    let Some(parent) = &tenant.spec.parent else { return Some((Name::default(), tenant.key())) };
    let target = root_of(model, parent)?;
    let is_below = model.forest.declared_chain(target).iter().any(|above| above.name == node.name);
    (!is_below).then(|| (target.name.clone(), tenant.key()))
}

/// Whether the Tenant's deletion asks for that of its namespaces. That of its CRD never does.
pub(super) fn takes_namespaces_along(model: &Model, tenant: Tenant<'_>) -> bool {
    let object = &tenant.entry.object;
    tenant.spec.deletion_policy == DeletionPolicy::Delete
        && object.has_finalizer(keys::TENANT_FINALIZER)
        && object.was_deleted_under(model.definition(Stream::Tenants))
}

/// Only the nearest tenant has a say, so a nested one keeps its namespaces.
pub(crate) fn is_being_deleted(model: &Model, node: &Node) -> bool {
    let nearest = || around_node(model, node).first()?.object(model);
    model.tenants.are_in_use() && nearest().is_some_and(|t| takes_namespaces_along(model, t))
}

/// From the leaves up, so that nothing is orphaned. A child that is stuck terminating stops nothing.
pub(crate) fn delete_member(model: &Model, node: &Node) -> Option<Write> {
    let mut children = node.children.iter().filter_map(|child| model.forest.node(child));
    if !node.is_active() || !is_being_deleted(model, node) || !children.all(Node::terminating) {
        return None;
    }
    let verb = Verb::Delete(node.name.clone(), node.namespace.as_ref()?.stamp.clone());
    let write = Write::new(model, &Key::Namespace(node.name.clone()), verb)?
        .needing(Need::tree(model, Since::Marked))
        .needing(Need::definition(model, Stream::Tenants))
        .needing(evidence(&around_node(model, node)));
    Some(write)
}
