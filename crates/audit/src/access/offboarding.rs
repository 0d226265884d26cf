//! What it takes to remove a subject from a tenant, and what is left afterwards.

use std::{
    collections::{BTreeMap, BTreeSet},
    iter::successors,
};

use coppice_api::{
    Name, Resource, StringMap,
    json::{elements, text},
    keys,
    tenant::{BindingSubject, Tenant},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Holding, Origin, Rbac, Subject, rbac::Binding};
use crate::{label, name_of, namespace_of};

/// The plan for removing one subject from a tenant and from those nested in it.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Offboarding {
    /// The writes that take the subject's access away.
    pub removals: Vec<Removal>,
    /// What the subject will still hold in the tenant, from outside it or through someone else.
    pub remaining: Vec<Holding>,
    /// The TenantOwners that stay, because they make the subject an owner of other tenants too.
    #[serde(rename = "sharedTenantOwners")]
    pub shared_owners: Vec<Name>,
    /// How many bindings still name the subject, and go once the controller has seen the removals.
    #[serde(skip)]
    pub pending: usize,
}

/// The write of one object that names the subject.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Removal {
    /// The object's kind and plural.
    #[serde(skip)]
    pub resource: Resource,
    /// The object's kind.
    pub kind: String,
    /// The object's namespace, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<Name>,
    /// The object's name.
    pub name: Name,
    /// What the object gives the subject.
    pub gives: String,
    /// The resourceVersion that the write is conditional on.
    #[serde(skip)]
    pub version: String,
    /// The merge patch to send, or `None` if the object is to be deleted.
    #[serde(skip)]
    pub patch: Option<Value>,
}

impl Removal {
    fn new(resource: Resource, object: &Value, gives: String, patch: Option<Value>) -> Self {
        Self {
            kind: resource.kind.clone(),
            resource,
            namespace: Name::non_empty(namespace_of(object)),
            name: name_of(object).into(),
            gives,
            version: text(object, "/metadata/resourceVersion").into(),
            patch,
        }
    }
}

fn is_owner(entry: &Value, subject: &Subject) -> bool {
    Subject::of_owner(text(entry, "/kind"), text(entry, "/name")) == *subject
}

/// Returns a binding's subjects without this one, or `None` if it is not among them.
fn without(binding: &Value, subject: &Subject, home: &str) -> Option<Vec<Value>> {
    let is_it = |it: &Value| {
        BindingSubject::deserialize(it).is_ok_and(|it| Subject::of_binding(it, home) == *subject)
    };
    let all = elements(binding, "/subjects");
    all.iter().any(is_it).then(|| all.iter().filter(|it| !is_it(it)).cloned().collect())
}

fn from_tenant(tenant: &Value, subject: &Subject) -> Option<Removal> {
    let (mut spec, mut gives) = (json!({}), Vec::new());
    let (theirs, owners): (Vec<&Value>, Vec<&Value>) =
        elements(tenant, "/spec/owners").iter().partition(|it| is_owner(it, subject));
    if !theirs.is_empty() {
        gives.push("ownership".to_owned());
        json_patch::merge(&mut spec, &json!({"owners": owners}));
    }
    let mut revoke = |holder: &Value, pointer: &str| {
        let (mut bindings, had) = (elements(holder, pointer).to_vec(), gives.len());
        bindings.retain_mut(|binding| {
            let Some(others) = without(binding, subject, "") else { return true };
            gives.push(format!("ClusterRole {}", text(binding, "/clusterRoleName")));
            json_patch::merge(binding, &json!({"subjects": others}));
            !others.is_empty()
        });
        (gives.len() > had).then_some(bindings)
    };
    if let Some(bindings) = revoke(tenant, "/spec/additionalRoleBindings") {
        json_patch::merge(&mut spec, &json!({"additionalRoleBindings": bindings}));
    }
    let mut rules = elements(tenant, "/spec/rules").to_vec();
    for rule in &mut rules {
        if let Some(bindings) = revoke(rule, "/permissions/bindings") {
            json_patch::merge(rule, &json!({"permissions": {"bindings": bindings}}));
        }
    }
    if rules != elements(tenant, "/spec/rules") {
        json_patch::merge(&mut spec, &json!({"rules": rules}));
    }
    (!gives.is_empty()).then(|| {
        Removal::new(Resource::tenants(), tenant, gives.join(", "), Some(json!({"spec": spec})))
    })
}

fn picks(tenant: &Tenant, owner: &Value) -> bool {
    let labels = owner
        .pointer("/metadata/labels")
        .and_then(|it| StringMap::deserialize(it).ok())
        .unwrap_or_default();
    let mut selectors = tenant.spec.permissions.match_owners.iter().flat_map(|it| it.compile());
    label(owner, keys::TENANT) == Some(&tenant.metadata.name)
        || !labels.is_empty() && selectors.any(|it| it.matches(&labels))
}

impl Offboarding {
    /// Plans the removal. `tenants` and `owners` are all of the cluster's Tenants and TenantOwners.
    pub fn plan(
        tenant: &Tenant,
        subject: &Subject,
        tenants: &[Value],
        owners: &[Value],
        mut rbac: Rbac,
    ) -> Self {
        let members = BTreeSet::from_iter(&tenant.status.namespaces);
        let typed = tenants.iter().filter_map(|json| Some((Tenant::deserialize(json).ok()?, json)));
        let all = Vec::from_iter(typed);
        let parents = BTreeMap::from_iter(
            all.iter().filter_map(|(it, _)| Some((&it.metadata.name, it.spec.parent.as_ref()?))),
        );
        let is_inside = |it: &Tenant| {
            let chain = successors(Some(&it.metadata.name), |it| parents.get(it).copied());
            chain.take(all.len()).any(|it| *it == tenant.metadata.name)
        };
        let (inside, outside): (Vec<_>, Vec<_>) = all.iter().partition(|(it, _)| is_inside(it));
        let mut removals =
            Vec::from_iter(inside.iter().filter_map(|(_, json)| from_tenant(json, subject)));

        let (mut shared_owners, mut still_owned) = (Vec::new(), BTreeSet::new());
        for owner in
            owners.iter().filter(|it| it.get("spec").is_some_and(|it| is_owner(it, subject)))
        {
            let owned = Vec::from_iter(
                inside.iter().filter(|(it, _)| picks(it, owner)).map(|(it, _)| &it.metadata.name),
            );
            if owned.is_empty() {
                continue;
            } else if outside.iter().any(|(it, _)| picks(it, owner)) {
                shared_owners.push(name_of(owner).into());
                still_owned.extend(owned);
            } else {
                removals.push(Removal::new(
                    Resource::tenant_owners(),
                    owner,
                    "ownership".into(),
                    None,
                ));
            }
        }

        let goes = |binding: &Binding| match &binding.origin {
            // A manifest in `spec.objects` is left for its author to edit.
            Origin::Tenant(_) if label(&binding.json, keys::TEMPLATE_OF).is_some() => false,
            Origin::Tenant(name) => {
                !still_owned.contains(name)
                    && inside.iter().any(|(it, _)| it.metadata.name == *name)
            }
            Origin::Namespace(home) | Origin::Ancestor(home) => members.contains(home),
            // A package's binding mirrors the others, which are listed themselves.
            Origin::Package(_) | Origin::Cluster => false,
        };
        let named =
            Vec::from_iter(rbac.bindings().filter(|it| goes(it) && it.subjects.contains(subject)));
        for binding in named.iter().filter(|it| matches!(it.origin, Origin::Namespace(_))) {
            let patch = json!({"subjects": without(&binding.json, subject, &binding.at.namespace)});
            removals.push(Removal::new(
                Resource::role_bindings(),
                &binding.json,
                binding.role.to_string(),
                Some(patch),
            ));
        }
        let pending = named.len();

        rbac.revoke(subject, |it| {
            goes(it) || matches!(&it.origin, Origin::Package(home) if members.contains(home))
        });
        let mut remaining = rbac.access(subject);
        remaining.retain_mut(|it| {
            let is_global = it.namespaces.is_empty();
            it.namespaces.retain(|namespace| members.contains(namespace));
            // Every user has the cluster's discovery roles, and another tenant's reach nothing here.
            let is_harmless = it.grant.subject.is_built_in()
                && it.grant.role.name.starts_with("system:")
                || matches!(it.grant.origin, Origin::Tenant(_));
            if is_global { !is_harmless } else { !it.namespaces.is_empty() }
        });
        Self { removals, remaining, shared_owners, pending }
    }
}
