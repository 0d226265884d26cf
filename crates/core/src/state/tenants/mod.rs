//! The Tenants and TenantOwners, with the roles that they grant.

mod annotations;
mod grants;
mod index;
mod owner;
pub(crate) mod rules;
mod selected;
mod store;

use coppice_api::{
    Name,
    tenant::{Isolation, TenantSpec},
};

pub(crate) use annotations::{FIXED, fixed_keys, is_guardrail, pinned_by, raised_pod_security};
pub(crate) use grants::{Grant, Grants, in_rbac};
pub(crate) use index::Index;
pub(crate) use owner::OwnerObject;
pub(crate) use selected::Selected;
use store::Entry;
pub(crate) use store::{TenantObject, Tenants};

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

    /// Returns the level that the Tenant itself asks for, or gets by default.
    pub fn isolation(self) -> Isolation {
        self.spec.isolation.unwrap_or_default()
    }

    pub fn is_live(&self) -> bool {
        !self.entry.object.terminating()
    }
}
