//! Who holds which role in a tenant.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use coppice_api::{
    Name, keys,
    tenant::{Binding, BindingSubject, ExtraMetadata, Owner, Subject, SubjectKind, TenantSpec},
};

use super::{owner::OwnerObject, rules};
use crate::types::Digest;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Grants {
    pub owners: BTreeMap<Subject, Ownership>,
    /// The grants, keyed by the name of their RoleBinding.
    pub bindings: BTreeMap<Name, Grant>,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Ownership {
    pub roles: BTreeSet<Name>,
    /// The TenantOwner that makes the subject an owner, or `None` if the Tenant's spec names it.
    pub via: Option<Name>,
}

/// One role for one subject. Each has its own RoleBinding, so a grant is always a create and a
/// revocation a delete. Each then runs in the right phase, and touches no other subject's access.
#[derive(Debug, PartialEq)]
pub(crate) struct Grant {
    pub subject: BindingSubject,
    pub role: Name,
    pub metadata: Option<Arc<ExtraMetadata>>,
    pub via: Option<Name>,
}

impl Grant {
    pub fn all_in(binding: &Binding) -> impl Iterator<Item = Self> {
        let metadata = Some(Arc::new(binding.metadata.clone()));
        binding.subjects.iter().map(move |subject| {
            let namespace = subject.namespace.clone();
            let namespace = namespace.filter(|_| subject.kind == SubjectKind::ServiceAccount);
            let subject = BindingSubject { namespace, ..subject.clone() };
            let (role, metadata) = (binding.cluster_role_name.clone(), metadata.clone());
            Self { subject, role, metadata, via: None }
        })
    }

    /// Returns the end of its RoleBinding's name.
    pub fn digest(&self) -> Digest {
        Digest::of(&(&self.subject, &self.role))
    }
}

impl Grants {
    pub fn of(tenant: &Name, spec: &TenantSpec, picked: BTreeMap<&Name, &OwnerObject>) -> Self {
        let mut grants = Self::default();
        for (_, binding) in rules::bindings(spec).filter(|(selector, _)| selector.is_none()) {
            Grant::all_in(binding).for_each(|grant| grants.bind(tenant, grant));
        }
        let picked = (picked.into_iter())
            .filter_map(|(name, owner)| Some((owner.object.spec.as_ref().ok()?, Some(name))));
        for (owner, via) in spec.owners.iter().map(|owner| (owner, None)).chain(picked) {
            grants.add_owner(tenant, owner, via);
        }
        grants
    }

    fn add_owner(&mut self, tenant: &Name, owner: &Owner, via: Option<&Name>) {
        let Ok(subject) = owner.subject() else { return };
        for role in &owner.cluster_roles {
            let (subject, metadata) = (in_rbac(&subject), None);
            self.bind(tenant, Grant { subject, role: role.clone(), metadata, via: via.cloned() });
        }
        let first = || Ownership { roles: BTreeSet::new(), via: via.cloned() };
        let ownership = self.owners.entry(subject).or_insert_with(first);
        ownership.roles.extend(owner.cluster_roles.iter().cloned());
    }

    fn bind(&mut self, tenant: &Name, grant: Grant) {
        let name = format!("{}{tenant}.{}", keys::TENANT_OBJECT_PREFIX, grant.digest());
        self.bindings.entry(name.as_str().into()).or_insert(grant);
    }

    /// Returns the owners as `status.owners` lists them.
    pub fn listed(&self) -> Vec<Owner> {
        let list = |(subject, ownership): (&Subject, &Ownership)| Owner {
            kind: subject.kind.to_string(),
            name: subject.name.clone(),
            cluster_roles: ownership.roles.iter().cloned().collect(),
        };
        self.owners.iter().map(list).collect()
    }
}

pub(crate) fn in_rbac(subject: &Subject) -> BindingSubject {
    let kind = subject.kind;
    match subject.service_account().filter(|_| kind == SubjectKind::ServiceAccount) {
        Some((namespace, name)) => {
            BindingSubject { kind, name: name.into(), namespace: Some(namespace.into()) }
        }
        None => BindingSubject { kind, name: subject.name.clone(), namespace: None },
    }
}
