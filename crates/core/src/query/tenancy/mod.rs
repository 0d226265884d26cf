//! Which tenants a namespace is in.
//!
//! A label makes a namespace a tenant's root, and the tree decides the other members. Membership
//! needs neither the Tenant nor its UID, so restrictions stay after the Tenant is deleted.

mod classes;
mod isolation;
pub(crate) mod lint;
mod members;
mod metadata;
mod root;
pub(crate) mod rules;

use coppice_api::{Name, keys};

pub(crate) use crate::guardrails::expand;
use crate::state::{
    Model,
    forest::{Lineage, Node},
    tenants::Tenant,
};
pub(crate) use classes::knows_classes;
pub(crate) use isolation::{
    default_requests, guards_volumes, isolation, isolation_of, membership, volume_owner,
};
pub(crate) use members::{awaited, committed, members};
pub(crate) use metadata::{metadata, own_metadata};
pub(crate) use root::{
    Standing, deleted_with, grace_end, is_being_deleted, is_in_place, missing_parent, root_of,
    standing, takes_namespaces_along,
};

pub(crate) fn cluster_object_name(tenant: &str) -> Name {
    [keys::TENANT_OBJECT_PREFIX, tenant].concat().as_str().into()
}

/// Returns the tenant's name from the name of an object that was created for a tenant.
pub(crate) fn tenant_named_in(object: &str) -> Option<&str> {
    object.strip_prefix(keys::TENANT_OBJECT_PREFIX)?.split('.').next()
}

/// A namespace's membership of a tenant. The Tenant object may no longer exist.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tenancy<'a> {
    pub tenant: &'a str,
    pub root: &'a str,
    /// The namespace that records the membership: the root, or the top of a broken tree.
    witness: Option<&'a Node>,
}

impl<'a> Tenancy<'a> {
    /// Returns the membership of a tenant's root that has yet to be created.
    pub fn founding(tenant: Tenant<'a>) -> Self {
        Self { tenant: tenant.name, root: tenant.root(), witness: None }
    }

    /// Returns the Tenant. One with the same name but another root is a different tenant.
    pub fn object(self, model: &'a Model) -> Option<Tenant<'a>> {
        model.tenants.get(self.tenant).filter(|tenant| **tenant.root() == *self.root)
    }

    pub fn live(self, model: &'a Model) -> Option<Tenant<'a>> {
        self.object(model).filter(Tenant::is_live)
    }
}

/// Returns the tenants that a namespace is in, nearest first.
///
/// A missing parent or a cycle does not release a namespace from its tenants. Above the break, the
/// membership that was last written to the top namespace still applies.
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
