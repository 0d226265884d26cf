//! The Tenants and TenantOwners, with the roles that they grant.

mod annotations;
mod grants;
mod index;
mod owner;
mod store;

use coppice_api::{Name, tenant::TenantSpec};

pub(crate) use annotations::{FIXED, fixed_keys, is_guardrail};
pub(crate) use grants::{Grants, in_rbac};
pub(crate) use owner::OwnerObject;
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

    pub fn is_live(&self) -> bool {
        !self.entry.object.terminating()
    }
}
