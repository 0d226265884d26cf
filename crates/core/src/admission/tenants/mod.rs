//! The admission rules for tenants: their borders, the namespaces that join them, and who may write
//! a Tenant.

mod borders;
mod collisions;
mod defaults;
mod delegation;
mod host_ledger;
mod hostnames;
mod joining;
mod nested_rules;
mod new_namespaces;
mod roles;
mod rule_grants;
mod rules;
mod spec;
mod templates;
mod volumes;
mod warnings;

use std::collections::BTreeSet;

use coppice_api::{
    Name, Resource,
    tenant::{Subject, SubjectKind},
};

use super::{
    Access,
    context::{AdmissionContext, AdmissionResult, GARBAGE_COLLECTOR, deny},
};
use crate::{query::tenancy::Tenancy, state::tenants::Tenant, types::Stream};
pub(crate) use defaults::fill_in;
pub(crate) use host_ledger::LEDGER;
pub(crate) use hostnames::validate_hostnames;
pub(crate) use joining::place;
pub(crate) use spec::validate;
pub(crate) use volumes::{validate_binding, validate_claim};

/// The streams that say who owns which tenant.
const OWNERSHIP: [Stream; 2] = [Stream::Tenants, Stream::TenantOwners];

impl<'a> AdmissionContext<'a> {
    fn may_everywhere(&self, verb: &'static str, resource: &Resource) -> AdmissionResult<bool> {
        self.may_in(&Name::default(), verb, resource)
    }

    fn may_in(
        &self,
        namespace: &Name,
        verb: &'static str,
        resource: &Resource,
    ) -> AdmissionResult<bool> {
        let (resource, namespace) = (resource.group_resource(), namespace.clone());
        self.may(Access { verb, resource, namespace, name: None })
    }

    /// Whether the caller is a tenant administrator. The garbage collector never counts: it has
    /// every permission, and acts for whoever set an owner reference.
    fn administers_tenants(&self) -> AdmissionResult<bool> {
        Ok(self.pending.review.user != GARBAGE_COLLECTOR
            && self.may_everywhere("update", &Resource::tenants())?)
    }

    fn require_tenant_rights(&self, what: &str) -> AdmissionResult<()> {
        if self.administers_tenants()? {
            return Ok(());
        }
        deny(403, format!("{what} needs the right to update every Tenant"))
    }

    /// Returns every subject by which an entry of `owners` can match the caller.
    fn caller(&self) -> impl Iterator<Item = Subject> {
        let subject = |kind: SubjectKind, name: &str| Subject { kind, name: name.into() };
        let as_user = [SubjectKind::User, SubjectKind::ServiceAccount]
            .map(|kind| subject(kind, &self.pending.review.user));
        as_user
            .into_iter()
            .chain(self.pending.groups.iter().map(move |g| subject(SubjectKind::Group, g)))
    }

    fn owned_tenants(&self) -> BTreeSet<&'a Name> {
        self.caller().flat_map(|subject| self.model.tenants.by_owner.get(&subject)).collect()
    }

    /// Returns the ClusterRoles that the caller holds as an owner of any of these tenants.
    fn roles_held_in<'t>(&self, tenants: &[Tenant<'t>]) -> BTreeSet<&'t Name> {
        let ownerships = self.caller().flat_map(|subject| {
            tenants.iter().filter_map(move |tenant| tenant.entry.grants.owners.get(&subject))
        });
        ownerships.flat_map(|ownership| &ownership.roles).collect()
    }

    pub fn is_an_owner(&self) -> bool {
        !self.owned_tenants().is_empty()
    }

    fn live_tenants(&self, tenancies: &[Tenancy<'a>]) -> AdmissionResult<Vec<Tenant<'a>>> {
        self.require_synced(tenancies.first().map(|_| Stream::Tenants))?;
        Ok(tenancies.iter().filter_map(|tenancy| tenancy.live(self.model)).collect())
    }

    fn owns_any(&self, tenants: &[Tenant<'_>]) -> bool {
        let owned = self.owned_tenants();
        tenants.iter().any(|tenant| owned.contains(tenant.name))
    }
}
