//! The rules for a nested Tenant that an owner writes. Coppice reconciles it with its own
//! permissions, so it may ask for nothing that its author could not get directly.

use std::collections::BTreeSet;

use coppice_api::{
    Name, Resource, StringMap,
    tenant::{DeletionPolicy, ExtraMetadata, NamespaceOptions, TenantSpec},
};
use serde_json::Value;

use super::{
    OWNERSHIP, joining::is_named_after, new_namespaces::NewNamespace,
    rule_grants::new_restriction_count, rules::rule_bytes,
};
use crate::{
    admission::context::{AdmissionContext, AdmissionResult, deny},
    guardrails::{self, RESTRICTION_COUNTS},
    plan::Key,
    query::{
        tenancy::{self, Tenancy},
        tree::Inherited,
    },
    state::{
        forest::Node,
        tenants::{Grants, Selected, Tenant},
    },
    types::{conditions::quoted, serialise},
};

/// This and `MAX_BYTES` keep nested tenants from filling a Namespace's annotations, which would
/// leave no room for an enclosing tenant's next guardrail.
const MAX_DEPTH: usize = 8;
const MAX_BYTES: usize = 8 << 10;
/// The model holds each Tenant whole, at several times the size of its JSON.
const MAX_SPEC_BYTES: usize = 256 << 10;

/// The tenant that the new one is nested in.
struct Host<'a> {
    root: &'a Node,
    tenancies: Vec<Tenancy<'a>>,
    /// The host tenant and its enclosing tenants.
    tenants: Vec<Tenant<'a>>,
}

pub(super) fn reserved<T>(what: &str) -> AdmissionResult<T> {
    deny(403, format!("{what} needs the right to update every Tenant"))
}

impl<'a> AdmissionContext<'a> {
    /// Returns the host, if the caller owns it or an enclosing tenant and none of them is cordoned.
    fn host(&self, parent: &Name) -> AdmissionResult<Host<'a>> {
        self.require_synced(OWNERSHIP)?;
        self.current(Key::Tenant(parent.clone()))?;
        let root = tenancy::root_of(self.model, parent);
        let tenancies = root.map(|root| tenancy::around_node(self.model, root)).unwrap_or_default();
        let tenants = self.live_tenants(&tenancies)?;
        tenants.iter().try_for_each(|tenant| self.current(tenant.key()))?;
        let Some(root) = root.filter(|_| self.owns_any(&tenants)) else {
            return deny(
                403,
                format!("you are not an owner of tenant {parent:?}, or it has no root"),
            );
        };
        match tenants.iter().find(|tenant| tenant.spec.cordoned) {
            Some(&tenant) => self.refuse_for(tenant, "it is cordoned"),
            None => Ok(Host { root, tenancies, tenants }),
        }
    }

    /// Checks the deletion of a nested Tenant, which RBAC has already authorized.
    pub(super) fn validate_delegated_deletion(&self, spec: &TenantSpec) -> AdmissionResult<()> {
        let outer = spec.parent.as_ref().map(|parent| self.model.tenants.chain(parent));
        if let Some(&tenant) = outer.iter().flatten().find(|tenant| tenant.spec.cordoned) {
            return self.refuse_for(tenant, "it is cordoned");
        }
        if spec.objects.iter().any(|it| it.reaches_outside()) {
            return reserved("deleting a Tenant whose spec.objects has scope Tenant or copyFrom");
        }
        if let Some(host) = spec.parent.as_ref().and_then(|p| tenancy::root_of(self.model, p)) {
            self.require_admin_of(host)?;
        }
        let root = tenancy::root_of(self.model, &self.metadata.name);
        match root.filter(|_| spec.deletion_policy == DeletionPolicy::Delete) {
            Some(root) => {
                self.require_in(root, "delete", &Resource::namespaces(), "its deletionPolicy")
            }
            None => Ok(()),
        }
    }

    /// Requires an admin of the root, as RBAC lets even a read-only owner write a nested
    /// Tenant.
    fn require_admin_of(&self, root: &Node) -> AdmissionResult<()> {
        if self.may_in(&root.name, "update", &Resource::hierarchies())? {
            return Ok(());
        }
        deny(403, format!("changing a nested Tenant needs an admin of {:?}", root.name))
    }

    fn require_in(
        &self,
        root: &Node,
        verb: &'static str,
        resource: &Resource,
        field: &str,
    ) -> AdmissionResult<()> {
        if self.may_in(&root.name, verb, resource)? {
            return Ok(());
        }
        deny(
            403,
            format!("{field} needs the right to {verb} {} in {:?}", resource.plural, root.name),
        )
    }

    pub(super) fn validate_delegated(
        &self,
        parent: &Name,
        old: &TenantSpec,
        new: &TenantSpec,
    ) -> AdmissionResult<()> {
        if !self.is_create() && old.parent != new.parent {
            return reserved("changing spec.parent");
        }
        let host = self.host(parent)?;
        if !self.is_create() {
            self.require_admin_of(host.root)?;
        }
        if self.is_create() && host.tenancies.len() >= MAX_DEPTH {
            return reserved(&format!("nesting more than {MAX_DEPTH} tenants"));
        }
        let [before, after] = [old, new].map(|spec| annotation_bytes(&self.metadata.name, spec));
        if after > before.max(MAX_BYTES) {
            return reserved(&format!(
                "more than {MAX_BYTES} bytes of guardrails and additional metadata"
            ));
        }
        let review = &self.pending.review;
        let [before, after] =
            [&review.old_object, &review.object].map(|it| serialise(&it.get("spec")).0.len());
        if after > before.max(MAX_SPEC_BYTES) {
            return reserved(&format!("a spec of more than {MAX_SPEC_BYTES} bytes"));
        }
        if let Some(field) = new.reserved_change(old) {
            return reserved(field);
        }
        let mut quotas =
            new.resource_quotas.items.iter().filter(|q| !old.resource_quotas.items.contains(q));
        let counted = |quota: &Value| {
            RESTRICTION_COUNTS
                .into_iter()
                .find(|key| quota.get("hard").and_then(|h| h.get(key)).is_some())
        };
        if let Some(key) = quotas.find_map(counted).or_else(|| new_restriction_count(old, new)) {
            return reserved(&format!("a limit on {key}"));
        }
        for (field, kind, has_changed) in [
            (
                "spec.networkPolicies",
                Resource::network_policies(),
                new.network_policies != old.network_policies,
            ),
            ("spec.limitRanges", Resource::limit_ranges(), new.limit_ranges != old.limit_ranges),
        ] {
            if has_changed {
                self.require_in(host.root, "create", &kind, field)?;
            }
        }
        if new.deletion_policy == DeletionPolicy::Delete
            && old.deletion_policy != new.deletion_policy
        {
            self.require_in(host.root, "delete", &Resource::namespaces(), "spec.deletionPolicy")?;
        }
        self.validate_grants(&host, old, new)?;
        self.validate_nested_rules(&host.tenants, old, new)?;
        self.validate_owners_objects(&host.root.name, &host.tenants, [old, new])?;

        let set = chosen_keys(new);
        let [before, after] = [old, new].map(|spec| {
            (
                &spec.namespace_options.additional_metadata,
                &spec.namespace_options.additional_metadata_list,
            )
        });
        if before != after {
            // An owner may label a namespace as they create it, but not always later.
            if self.existing(new.root(&self.metadata.name))?.is_some() {
                self.require_in(
                    host.root,
                    "patch",
                    &Resource::namespaces(),
                    "changing the additional metadata",
                )?;
            }
            for &tenant in &host.tenants {
                self.refuse_banned_keys(tenant, &set)?;
                if let Some(fault) = required_fault(tenant.spec, old, new) {
                    return self.refuse_for(tenant, &fault);
                }
            }
        }
        if self.is_create() { self.validate_new_tenant(&host, new, &set) } else { Ok(()) }
    }

    fn validate_grants(
        &self,
        host: &Host<'a>,
        old: &TenantSpec,
        new: &TenantSpec,
    ) -> AdmissionResult<()> {
        let (name, store) = (&self.metadata.name, &self.model.tenants);
        let grants = |spec: &TenantSpec| Grants::of(name, spec, store.picked_by(name, spec));
        let (before, after) =
            (if self.is_create() { Grants::default() } else { grants(old) }, grants(new));

        for (owner, _) in after.owners.iter().filter(|(o, _)| !before.owners.contains_key(o)) {
            let is_ours = |(namespace, _): (&str, &str)| self.is_within(host, namespace);
            // An owner's new namespaces join the tenant, so system users and groups, and service
            // accounts from outside the host, may not be made owners.
            if owner.name.starts_with("system:") && !owner.service_account().is_some_and(is_ours) {
                return reserved(&format!("making {} an owner", quoted(&owner.name)));
            }
        }
        let added = after.bindings.iter().filter(|(name, _)| !before.bindings.contains_key(*name));
        let mut roles: BTreeSet<&Name> = added.map(|(_, grant)| &grant.role).collect();
        let [were_selected, selected] = [old, new].map(|spec| Selected::of(name, spec));
        roles.extend(selected.roles_beyond(&were_selected));
        if !roles.is_empty() {
            self.require_in(host.root, "create", &Resource::role_bindings(), "granting a role")?;
        }
        let held = self.roles_held_in(&host.tenants);
        roles.into_iter().try_for_each(|role| self.require_to_bind(role, &held, &host.root.name))
    }

    fn is_within(&self, host: &Host<'_>, namespace: &str) -> bool {
        let node = self.model.forest.node(namespace);
        let around = node.map(|node| tenancy::around_node(self.model, node)).unwrap_or_default();
        around.iter().any(|tenancy| *tenancy.root == *host.root.name)
    }

    fn validate_new_tenant(
        &self,
        host: &Host<'a>,
        spec: &TenantSpec,
        set: &ExtraMetadata,
    ) -> AdmissionResult<()> {
        let (model, name) = (self.model, &self.metadata.name);
        // The API server will reject the create itself if the Tenant already exists.
        self.current(Key::Tenant(name.clone()))?;
        if model.tenants.entry(name).is_some() {
            return Ok(());
        }
        // Some names would let the Tenant attract another team's new namespaces by prefix, pass for
        // a deleted tenant, or take in that one's nested Tenants or volumes.
        let stems = name.match_indices('-').filter_map(|(end, _)| name.get(..end));
        let is_foreign = |tenant: &Tenant<'_>| !self.is_within(host, tenant.root());
        let mut others = stems.filter_map(|stem| model.tenants.get(stem));
        let nested = model.tenants.by_parent.get(name).filter_map(|child| model.tenants.get(child));
        if others.any(|t| is_foreign(&t) && host.tenants.iter().all(|outer| outer.name != t.name))
            || nested.into_iter().any(|tenant| is_foreign(&tenant))
            || model.tenants.members(name).any(|member| !self.is_within(host, member))
            || model.volumes.by_tenant.get(name).next().is_some()
                && model.tenants.members(name).next().is_none()
                && !host.tenants.iter().any(|outer| is_named_after(name, outer.name))
        {
            return reserved(&format!("the name {name:?} points to another team, and"));
        }

        let root = spec.root(name);
        self.current(Key::Namespace(root.clone()))?;
        if let Some(node) = self.existing(root)? {
            let is_its_own = node.root_of() == Some(name)
                && tenancy::around_node(model, node).get(1).map(|t| t.tenant)
                    == spec.parent.as_deref();
            return if is_its_own {
                Ok(())
            } else {
                deny(409, format!("namespace {root:?} already exists"))
            };
        }
        self.refuse_external_name(root)?;
        self.validate_adoptions(root, &host.root.name)?;
        self.limit_new_descendants(&model.forest.declared_chain(host.root), 1)?;

        let mut born = Inherited::default();
        born.add_lineage(model, &model.forest.lineage(host.root));
        let own = tenancy::own_metadata(spec, name, root, &born.labels);
        born.labels.extend(own.labels);
        born.annotations.extend(own.annotations);
        born.add_defaults(model, root, &host.tenancies);
        born.add_tenants(model, root, &host.tenancies);
        let all = ExtraMetadata { labels: born.labels, annotations: born.annotations };
        self.validate_new_namespace(&NewNamespace {
            name: root,
            tenancies: &host.tenancies,
            keys: Some([set, &all]),
        })
    }
}

/// Returns the most bytes that the spec can add to a namespace's annotations. Keys count twice,
/// because the annotations also list the keys that the tenant sets.
fn annotation_bytes(tenant: &str, spec: &TenantSpec) -> usize {
    let options = &spec.namespace_options;
    let (guardrails, longest_name) = (guardrails::annotations(tenant, spec), "n".repeat(63));
    let entries = options.additional_metadata_list.iter().map(|entry| &entry.metadata);
    let maps =
        entries.chain([&options.additional_metadata]).flat_map(|m| [&m.labels, &m.annotations]);
    let bytes = |(key, value): (&String, &String)| {
        2 * key.len() + tenancy::expand(value, tenant, &longest_name).len()
    };
    maps.chain([&guardrails]).flatten().map(bytes).sum::<usize>() + rule_bytes(tenant, spec)
}

/// Returns how a change of a nested tenant's metadata would violate what `outer` requires. Coppice
/// writes those keys itself, so no admission policy checks them.
fn required_fault(outer: &TenantSpec, old: &TenantSpec, new: &TenantSpec) -> Option<String> {
    let [old, new] = [old, new].map(|spec| &spec.namespace_options);
    let mut options = NamespaceOptions::default();
    let required = &outer.namespace_options.required_metadata;
    type Part = fn(&ExtraMetadata) -> &StringMap;
    let among_required = |part: Part, sets: &[&ExtraMetadata]| -> StringMap {
        let is_set = |key: &String| sets.iter().any(|set| part(set).contains_key(key));
        part(required).clone().into_iter().filter(|(key, _)| is_set(key)).collect()
    };
    let [labels, annotations]: [Part; 2] = [|m| &m.labels, |m| &m.annotations];

    // A required key may not depend on a selector, since it is removed if that stops matching.
    let selected = Vec::from_iter(new.additional_metadata_list.iter().map(|entry| &entry.metadata));
    let mut keys =
        [labels, annotations].into_iter().flat_map(|part| among_required(part, &selected));
    if let Some((key, _)) = keys.next() {
        return Some(format!(
            "it requires {}, which only additionalMetadata may set",
            quoted(&key)
        ));
    }
    let sets = [&old.additional_metadata, &new.additional_metadata];
    options.required_metadata = ExtraMetadata {
        labels: among_required(labels, &sets),
        annotations: among_required(annotations, &sets),
    };
    guardrails::metadata_fault(&options, &ExtraMetadata::default(), &new.additional_metadata)
}

/// Returns every label and annotation that the spec may put on a namespace.
pub(super) fn chosen_keys(spec: &TenantSpec) -> ExtraMetadata {
    let options = &spec.namespace_options;
    let mut all = options.additional_metadata.clone();
    for entry in &options.additional_metadata_list {
        all.labels.extend(entry.metadata.labels.clone());
        all.annotations.extend(entry.metadata.annotations.clone());
    }
    all
}
