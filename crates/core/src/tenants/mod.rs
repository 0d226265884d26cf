//! Tenants: subtrees that have owners.
//!
//! A label makes a namespace a tenant's root, and the tree decides the rest, so membership needs no
//! Tenant and no UID. The Tenant says what its root holds (`objects`), propagation takes that down,
//! and `metadata` puts the guardrails on each member. With the Tenant gone, what restricts stays.

mod grants;
mod index;
mod metadata;
mod objects;
mod owners;
mod root;
mod status;
mod store;

use coppice_api::{Name, keys, tenant::TenantSpec};

use crate::{
    forest::{Lineage, Node},
    model::Model,
    plan::{Key, Need, Since},
};
pub(crate) use grants::Grants;
pub(crate) use metadata::{expand, fixed_keys, is_guardrail, metadata, own_metadata};
pub(crate) use objects::{
    cluster_object_name, names, provide, provide_for_cluster, tenant_named_in,
};
pub(crate) use owners::{OwnerObject, plan_owner};
pub(crate) use root::{
    adopt_root, create_root, delete_member, is_being_deleted, missing_parent, root_of,
    wanted_parent,
};
pub(crate) use status::{RESERVATION_LIFE, committed, plan_tenant};
pub(crate) use store::{Entry, TenantObject, Tenants};

/// A Tenant whose spec can be read.
#[derive(Clone, Copy)]
pub(crate) struct Tenant<'a> {
    pub name: &'a Name,
    pub spec: &'a TenantSpec,
    pub entry: &'a Entry,
}

impl<'a> Tenant<'a> {
    pub fn root(self) -> &'a Name {
        self.spec.root(self.name)
    }

    pub fn key(self) -> Key {
        Key::Tenant(self.name.clone())
    }

    pub fn is_live(&self) -> bool {
        !self.entry.object.terminating()
    }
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

/// The Tenants are as we last saw them.
pub(crate) fn evidence(tenancies: &[Tenancy<'_>]) -> Vec<Need> {
    let current = |t: &Tenancy<'_>| Need::object(&Key::Tenant(t.tenant.into()), Since::Marked);
    tenancies.iter().map(current).collect()
}
