//! Creates, adopts and moves a tenant's root namespace, and deletes the tenant's subtree.

use coppice_api::{Name, keys};
use serde_json::json;

use crate::{
    plan::{Key, Patch, Since, SyncRequirement, View, Write, evidence::of_tenants},
    query::{
        deletion,
        tenancy::{
            Standing, Tenancy, around, around_node, grace_end, is_being_deleted, is_in_place,
            root_of, standing,
        },
        tree::Inherited,
    },
    state::{
        Model,
        forest::{Node, Requested},
        tenants::Tenant,
    },
    types::{Stream, Verb},
};

fn claimants<'a>(model: &'a Model, name: &Name) -> impl Iterator<Item = Tenant<'a>> {
    model.tenants.by_root.get(name).filter_map(|tenant| model.tenants.live(tenant))
}

/// Creates the root that a Tenant requests, already in its parent tenant and with its guardrails.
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
    Some(write.needing(of_tenants(&tenancies)))
}

pub(crate) fn adopt_root(model: &Model, node: &Node) -> Option<Write> {
    let tenant = claimants(model, &node.name)
        .find(|&t| matches!(standing(model, t), Standing::Adoptable))?;
    let mut patch = Patch::default();
    patch.set("metadata", "labels", json!({keys::ROOT_OF: tenant.name}));
    let key = Key::Namespace(node.name.clone());
    let write = Write::patch(model, &key, &node.namespace.as_ref()?.preconditions, patch)?;
    let current = SyncRequirement::object(&tenant.key(), Since::Marked);
    let former = of_tenants(&around_node(model, node));
    Some(
        write
            .needing(SyncRequirement::tree(model, Since::Marked))
            .needing([current])
            .needing(former),
    )
}

/// Returns the parent that a tenant's root must move to, and the key of its Tenant. An empty name
/// means no parent.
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

/// Deletes a namespace along with its Tenant, leaves first so that nothing is orphaned. A child
/// that is stuck terminating does not block its parent.
pub(crate) fn delete_member(view: View<'_>, node: &Node) -> Option<Write> {
    let model = view.model;
    let mut children = node.children.iter().filter_map(|child| model.forest.node(child));
    if !node.is_active() || !is_being_deleted(model, node) || !children.all(Node::terminating) {
        return None;
    }
    let deadline = grace_end(model, node).max(node.deletion().deadline);
    if deadline > Some(view.now) || deletion::protection(model, node).is_some() {
        return None;
    }
    let verb = Verb::Delete(node.name.clone(), node.namespace.as_ref()?.preconditions.clone());
    let write = Write::new(model, &Key::Namespace(node.name.clone()), verb)?
        .needing(SyncRequirement::tree(model, Since::Marked))
        .needing(SyncRequirement::definition(model, Stream::Tenants))
        .needing(of_tenants(&around_node(model, node)));
    Some(write)
}
