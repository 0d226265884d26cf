//! Which tenants a namespace is in.
//!
//! A label makes a namespace a tenant's root, and the tree decides the rest, so membership needs no
//! Tenant and no UID. When the Tenant is gone, its restrictions therefore stay.

mod members;
mod metadata;
mod root;

use coppice_api::{Name, keys};

use crate::state::{
    Model,
    forest::{Lineage, Node},
    tenants::Tenant,
};
pub(crate) use members::{awaited, committed, members};
pub(crate) use metadata::{expand, metadata, own_metadata};
pub(crate) use root::{
    Standing, is_being_deleted, is_in_place, missing_parent, root_of, standing,
    takes_namespaces_along,
};

pub(crate) fn cluster_object_name(tenant: &str) -> Name {
    [keys::TENANT_OBJECT_PREFIX, tenant].concat().as_str().into()
}

/// The tenant that an object of this name would be for.
pub(crate) fn tenant_named_in(object: &str) -> Option<&str> {
    object.strip_prefix(keys::TENANT_OBJECT_PREFIX)?.split('.').next()
}

/// That a namespace is in a tenant, whose Tenant may be gone.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tenancy<'a> {
    pub tenant: &'a str,
    pub root: &'a str,
    /// The namespace that says so: the root, or the highest one that is left of a broken tree.
    witness: Option<&'a Node>,
}

impl<'a> Tenancy<'a> {
    /// For a root that is yet to be made.
    pub fn founding(tenant: Tenant<'a>) -> Self {
        Self { tenant: tenant.name, root: tenant.root(), witness: None }
    }

    /// A Tenant of the same name with another root is another tenant.
    pub fn object(self, model: &'a Model) -> Option<Tenant<'a>> {
        model.tenants.get(self.tenant).filter(|tenant| **tenant.root() == *self.root)
    }

    pub fn live(self, model: &'a Model) -> Option<Tenant<'a>> {
        self.object(model).filter(Tenant::is_live)
    }
}

/// The tenants around a namespace, nearest first.
///
/// A missing parent or a cycle sets nobody free: above the break, what was last written holds.
pub(crate) fn around<'a>(lineage: &Lineage<'a>) -> Vec<Tenancy<'a>> {
    let rooted = |node: &'a Node| {
        Some(Tenancy { tenant: node.root_of()?, root: &node.name, witness: Some(node) })
    };
    let mut found: Vec<Tenancy<'a>> = lineage.chain().filter_map(rooted).collect();
    if let Some(top) = lineage.top().namespace.as_ref().filter(|_| !lineage.is_whole()) {
        let mut remembered: Vec<Tenancy<'a>> = (top.tenancies())
            .filter(|(tenant, _)| found.iter().all(|known| known.tenant != *tenant))
            .map(|(tenant, root)| Tenancy { tenant, root, witness: Some(lineage.top()) })
            .collect();
        let nearest = top.labels.get(keys::TENANT).map(String::as_str);
        remembered.sort_by_key(|tenancy| Some(tenancy.tenant) != nearest);
        found.extend(remembered);
    }
    found
}

pub(crate) fn around_node<'a>(model: &'a Model, node: &'a Node) -> Vec<Tenancy<'a>> {
    around(&model.forest.lineage(node))
}
