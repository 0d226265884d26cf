//! The producer of a tenant's objects: what its root holds, and its owners' rights in the cluster.

use std::{borrow::Cow, collections::BTreeSet, fmt::Display};

use coppice_api::{
    Name, Resource, keys,
    rbac::{role_ref, subject},
    tenant::QuotaScope,
};
use serde_json::{Value, json};

use super::strict;
use crate::{
    plan::{DesiredObject, Key, Producer, Since, SyncRequirement},
    query::tenancy::{Tenancy, around, cluster_object_name, is_in_place, members, tenant_named_in},
    state::{
        Model,
        forest::{Lineage, Node},
        objects::{KnownKind, Provider},
        tenants::{Grant, Tenant, in_rbac, rules},
    },
    types::Stream,
};

/// Returns the specs that the Tenant lists for objects of one kind.
fn items(tenant: Tenant<'_>, kind: KnownKind) -> &[Value] {
    let quotas = &tenant.spec.resource_quotas;
    let quotas_for = |scope: QuotaScope| if quotas.scope == scope { &*quotas.items } else { &[] };
    match kind {
        KnownKind::LimitRange => &tenant.spec.limit_ranges.items,
        KnownKind::NetworkPolicy => &tenant.spec.network_policies.items,
        KnownKind::HierarchicalQuota => quotas_for(QuotaScope::Tenant),
        KnownKind::ResourceQuota => quotas_for(QuotaScope::Namespace),
        KnownKind::Role
        | KnownKind::RoleBinding
        | KnownKind::ClusterRole
        | KnownKind::ClusterRoleBinding
        | KnownKind::ServiceAccount
        | KnownKind::ConfigMap
        | KnownKind::Service
        | KnownKind::Deployment => &[],
    }
}

/// Returns those specs, the rules' shared quotas and the spec that the isolation level adds, each
/// with its object's name.
pub(super) fn named_items<'a>(
    model: &Model,
    tenant: Tenant<'a>,
    kind: KnownKind,
) -> impl Iterator<Item = (Name, Cow<'a, Value>)> {
    let name = move |suffix: &dyn Display| {
        Name::from(&*format!("{}.{suffix}", cluster_object_name(tenant.name)))
    };
    let implied =
        strict::restriction(model, tenant, kind).map(|it| (name(&"isolation"), Cow::Owned(it)));
    let listed = items(tenant, kind).iter().enumerate();
    let shared = rules::quotas(tenant.spec)
        .filter(move |(selector, _)| selector.is_none() && kind == KnownKind::HierarchicalQuota)
        .map(move |(_, it)| {
            (name(&format!("quota.{}", it.name)), Cow::Owned(rules::quota_spec(it)))
        });
    listed
        .map(move |(index, item)| (name(&index), Cow::Borrowed(item)))
        .chain(shared)
        .chain(implied)
}

fn tenant_rooted_at<'a>(model: &'a Model, node: &Node) -> Option<Tenant<'a>> {
    model.tenants.live(node.root_of()?).filter(|tenant| *tenant.root() == node.name)
}

/// Produces the RoleBindings, limits and NetworkPolicies in a tenant's root, and the ClusterRole of
/// its owners.
pub(crate) struct TenantObjects;

impl Producer for TenantObjects {
    fn provider(&self) -> Option<Provider> {
        Some(Provider::Tenant)
    }

    /// Returns the names of the objects that the namespace should hold as a tenant's root.
    fn names(&self, model: &Model, node: &Node, kind: Stream) -> Vec<Name> {
        let Some(kind) = model.kinds.known_in(kind) else { return Vec::new() };
        match (tenant_rooted_at(model, node), kind) {
            (None, _) => Vec::new(),
            (Some(tenant), KnownKind::RoleBinding) => {
                tenant.entry.grants.bindings.keys().cloned().collect()
            }
            (Some(tenant), _) => named_items(model, tenant, kind).map(|(name, _)| name).collect(),
        }
    }

    /// Returns `None` unless the name belongs to the tenant whose root this namespace is.
    fn desired(
        &self,
        model: &Model,
        kind: Stream,
        lineage: &Lineage<'_>,
        name: &str,
    ) -> Option<DesiredObject> {
        let kind = model.kinds.known_in(kind)?;
        let owner =
            tenant_named_in(name).filter(|&tenant| lineage.node.root_of() == Some(tenant))?;
        if !Provider::Tenant.kinds().contains(&kind) {
            return None;
        }
        let mut desired = DesiredObject::nothing(self);
        desired.needs.push(SyncRequirement::object(&Key::Tenant(owner.into()), Since::Marked));
        let Some(tenant) = tenant_rooted_at(model, lineage.node) else {
            desired.stays = kind != KnownKind::RoleBinding;
            return Some(desired);
        };
        if kind != KnownKind::RoleBinding {
            let item = named_items(model, tenant, kind).find(|(named, _)| **named == *name);
            desired.fields = item.map(|(_, spec)| json!({"spec": restriction(kind, &spec)}));
        } else if let Some(grant) = tenant.entry.grants.bindings.get(name) {
            desired.fields = Some(binding(grant));
            desired.needs.extend(grant.via.iter().map(owner_evidence));
            desired.is_premature = awaits_root(model, tenant, &around(lineage));
        } else if !tenant.entry.withdrawn.contains(name) {
            desired.rests_on.extend(unlisted_owners(model));
        }
        Some(desired)
    }

    /// Returns the owners' ClusterRole or ClusterRoleBinding. Admission confines what these rights
    /// can create, and none of them reaches another team's objects.
    fn desired_in_cluster(&self, model: &Model, kind: Stream, name: &str) -> Option<DesiredObject> {
        let kind = model.kinds.known_in(kind)?;
        let mut desired = DesiredObject::nothing(self);
        let Some(tenant) = name.strip_prefix(keys::TENANT_OBJECT_PREFIX) else {
            return Some(desired);
        };
        desired.needs.push(SyncRequirement::object(&Key::Tenant(tenant.into()), Since::Marked));
        let Some(tenant) = model.tenants.live(tenant) else { return Some(desired) };
        desired.rests_on.extend(unlisted_owners(model));
        let owners = &tenant.entry.grants.owners;
        if owners.is_empty() {
            return Some(desired);
        }
        desired.fields = Some(if kind == KnownKind::ClusterRoleBinding {
            desired.needs.extend(owners.values().flat_map(|owner| &owner.via).map(owner_evidence));
            let subjects: Vec<Value> =
                owners.keys().map(|owner| subject(&in_rbac(owner))).collect();
            json!({"roleRef": role_ref("ClusterRole", name), "subjects": subjects})
        } else {
            json!({"rules": owners_rules(model, tenant)})
        });
        Some(desired)
    }
}

pub(super) fn binding(grant: &Grant) -> Value {
    let mut metadata = grant.metadata.as_deref().cloned().unwrap_or_default();
    metadata.labels.retain(|key, _| !keys::is_reserved(key));
    metadata.annotations.retain(|key, _| !keys::is_reserved(key));
    json!({
        "metadata": {"labels": metadata.labels, "annotations": metadata.annotations},
        "roleRef": role_ref("ClusterRole", &grant.role),
        "subjects": [subject(&grant.subject)],
    })
}

/// Whether the root has yet to get its place in the tree or its quotas, which grants wait for.
pub(super) fn awaits_root(model: &Model, tenant: Tenant<'_>, around_root: &[Tenancy<'_>]) -> bool {
    let is_known = |(name, _): (Name, _)| model.quotas.limit(tenant.root(), &name).is_some();
    !is_in_place(tenant, around_root)
        || !named_items(model, tenant, KnownKind::HierarchicalQuota).all(is_known)
}

/// Adapts a ResourceQuota's spec for a hierarchical quota, which takes a `scopeSelector` and no
/// `scopes`, and a fraction only as a string.
fn restriction(kind: KnownKind, spec: &Value) -> Value {
    let mut spec = spec.clone();
    let hard = spec.get_mut("hard").filter(|_| kind == KnownKind::HierarchicalQuota);
    for amount in hard.and_then(Value::as_object_mut).into_iter().flat_map(|it| it.values_mut()) {
        if amount.is_f64() {
            *amount = amount.to_string().into();
        }
    }
    if kind == KnownKind::HierarchicalQuota
        && let Some(Value::Array(scopes)) = spec.as_object_mut().and_then(|s| s.remove("scopes"))
        && !scopes.is_empty()
    {
        let given = spec.pointer("/scopeSelector/matchExpressions").and_then(Value::as_array);
        let implied = scopes.iter().map(|scope| json!({"scopeName": scope, "operator": "Exists"}));
        let all: Vec<Value> = given.into_iter().flatten().cloned().chain(implied).collect();
        json_patch::merge(&mut spec, &json!({"scopeSelector": {"matchExpressions": all}}));
    }
    spec
}

fn owners_rules(model: &Model, tenant: Tenant<'_>) -> Vec<Value> {
    let rule = |resource: Resource, verbs: &[&str], names: Vec<&Name>| {
        let mut rule =
            json!({"apiGroups": [resource.group], "resources": [resource.plural], "verbs": verbs});
        let names = (!names.is_empty()).then_some(names);
        json_patch::merge(&mut rule, &json!({"resourceNames": names}));
        rule
    };
    // To wait for a deletion, kubectl lists and watches that one name.
    let mut members: BTreeSet<&Name> = members(model, tenant).map(|node| &node.name).collect();
    members.insert(tenant.root());
    let mut rules = vec![
        rule(Resource::namespaces(), &["list", "watch"], Vec::from_iter(members)),
        rule(Resource::namespaces(), &["create"], Vec::new()),
        rule(Resource::tenants(), &["create", keys::OWNER_VERB], Vec::new()),
        rule(Resource::tenants(), &["get", "list", "watch"], vec![tenant.name]),
    ];
    let nested = Vec::from_iter(model.tenants.nested(tenant.name));
    // A rule without names would be for every Tenant.
    if !nested.is_empty() {
        rules.push(rule(
            Resource::tenants(),
            &["get", "list", "watch", "update", "patch", "delete"],
            nested,
        ));
    }
    rules
}

/// Returns the TenantOwner stream until it is listed. Before that, its grants would look revoked.
fn unlisted_owners(model: &Model) -> Option<Stream> {
    (!model.has_been_listed(Stream::TenantOwners)).then_some(Stream::TenantOwners)
}

fn owner_evidence(owner: &Name) -> SyncRequirement {
    SyncRequirement::object(&Key::TenantOwner(owner.clone()), Since::Marked)
}
