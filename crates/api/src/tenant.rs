//! The wire form of Tenants and TenantOwners. The field names are Capsule's wherever it has them.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Condition, LabelSelector, Metadata, Name, StringMap, is_dns_label, is_dns_subdomain, keys,
};

/// A team: the subtree under one root namespace, with its owners and its limits.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Tenant {
    pub metadata: Metadata,
    pub spec: TenantSpec,
    pub status: TenantStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct TenantSpec {
    /// See [`TenantSpec::root`].
    root: Option<Name>,
    pub adopt_root: bool,
    pub parent: Option<Name>,
    pub deletion_policy: DeletionPolicy,
    pub prevent_deletion: bool,
    pub cordoned: bool,
    pub retired: bool,
    pub force_tenant_prefix: bool,

    pub owners: Vec<Owner>,
    pub permissions: Permissions,
    pub additional_role_bindings: Vec<Binding>,

    pub namespace_options: NamespaceOptions,
    pub resource_quotas: ResourceQuotas,
    pub limit_ranges: Items,
    pub network_policies: Items,

    pub container_registries: Option<AllowList>,
    pub image_pull_policies: Vec<String>,
    pub node_selector: StringMap,
    pub storage_classes: Option<AllowList>,
    pub priority_classes: Option<AllowList>,
    pub runtime_classes: Option<AllowList>,
    pub ingress_options: IngressOptions,
    pub service_options: ServiceOptions,
}

impl TenantSpec {
    /// The root namespace of the Tenant with this name.
    pub fn root<'a>(&'a self, tenant: &'a Name) -> &'a Name {
        self.root.as_ref().unwrap_or(tenant)
    }

    /// The first field whose change from `old` only a tenant administrator may make, and not the
    /// owner of the tenant that this one is nested in.
    pub fn reserved_change(&self, old: &Self) -> Option<&'static str> {
        // The pattern has no `..`, so that a new field does not build until it is in one group.
        let Self {
            // Only an administrator may ask for these.
            adopt_root,
            permissions: Permissions { match_owners },

            // Admission checks these against what the owner could do without the nested Tenant.
            root: _,
            parent: _,
            deletion_policy: _,
            owners: _,
            additional_role_bindings: _,
            namespace_options: _,
            resource_quotas: _,
            network_policies: _,

            // An owner may set these, since the outer tenant's own rules still hold beside them.
            prevent_deletion: _,
            cordoned: _,
            retired: _,
            force_tenant_prefix: _,
            container_registries: _,
            image_pull_policies: _,
            node_selector: _,
            storage_classes: _,
            priority_classes: _,
            runtime_classes: _,
            ingress_options: _,
            service_options: _,

            // An owner may set this too, though `admin` cannot create a LimitRange.
            limit_ranges: _,
        } = self;
        if *adopt_root && !old.adopt_root {
            return Some("spec.adoptRoot");
        }
        // A TenantOwner brings roles of its own, and can be given more at any time.
        let is_new = |selector: &LabelSelector| !old.permissions.match_owners.contains(selector);
        match_owners.iter().any(is_new).then_some("spec.permissions.matchOwners")
    }
}

/// What becomes of the namespaces when the Tenant is deleted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum DeletionPolicy {
    #[default]
    Retain,
    Delete,
}

/// An entry of `spec.owners` or `status.owners`, and the spec of a TenantOwner.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    /// As it was written. [`Owner::subject`] says whether it means anything.
    pub kind: String,
    pub name: Name,
    pub cluster_roles: Vec<Name>,
}

impl Default for Owner {
    fn default() -> Self {
        let cluster_roles = ["admin", keys::NAMESPACE_DELETER].map(Name::from).into();
        Self { kind: String::new(), name: Name::default(), cluster_roles }
    }
}

/// Someone who can own a tenant. The order is by kind, then by name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Subject {
    pub kind: SubjectKind,
    /// A service account's is its user name.
    pub name: Name,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum SubjectKind {
    Group,
    ServiceAccount,
    User,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SubjectError {
    #[error("the kind is {0:?}, and must be User, Group or ServiceAccount")]
    Kind(String),
    #[error("the name is empty")]
    NoName,
    #[error("the name {0:?} is not of the form system:serviceaccount:<namespace>:<name>")]
    ServiceAccount(Name),
}

impl Owner {
    pub fn subject(&self) -> Result<Subject, SubjectError> {
        let kind = match self.kind.as_str() {
            "Group" => SubjectKind::Group,
            "ServiceAccount" => SubjectKind::ServiceAccount,
            "User" => SubjectKind::User,
            other => return Err(SubjectError::Kind(other.into())),
        };
        let subject = Subject { kind, name: self.name.clone() };
        if self.name.is_empty() {
            Err(SubjectError::NoName)
        } else if kind == SubjectKind::ServiceAccount && subject.service_account().is_none() {
            Err(SubjectError::ServiceAccount(subject.name))
        } else {
            Ok(subject)
        }
    }
}

impl Subject {
    /// The namespace and the name, if the subject's name is a service account's.
    pub fn service_account(&self) -> Option<(&str, &str)> {
        let (namespace, name) =
            self.name.strip_prefix("system:serviceaccount:")?.split_once(':')?;
        (is_dns_label(namespace) && is_dns_subdomain(name)).then_some((namespace, name))
    }
}

impl fmt::Display for SubjectKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Permissions {
    pub match_owners: Vec<LabelSelector>,
}

/// A role for subjects who are not owners.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Binding {
    pub cluster_role_name: Name,
    pub subjects: Vec<BindingSubject>,
    #[serde(flatten)]
    pub metadata: ExtraMetadata,
}

/// A subject as RBAC writes it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct BindingSubject {
    pub kind: SubjectKind,
    pub name: Name,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<Name>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ExtraMetadata {
    pub labels: StringMap,
    pub annotations: StringMap,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct NamespaceOptions {
    /// The most namespaces in the subtree, the root included.
    pub quota: Option<u32>,
    pub additional_metadata: ExtraMetadata,
    pub additional_metadata_list: Vec<SelectedMetadata>,
    /// Each value is a regular expression.
    pub required_metadata: ExtraMetadata,
    pub forbidden_labels: DenyList,
    pub forbidden_annotations: DenyList,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct SelectedMetadata {
    pub namespace_selector: LabelSelector,
    #[serde(flatten)]
    pub metadata: ExtraMetadata,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ResourceQuotas {
    pub scope: QuotaScope,
    pub items: Vec<Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum QuotaScope {
    /// The namespaces share each limit.
    #[default]
    Tenant,
    /// Each has it to itself.
    Namespace,
}

/// The specs of objects that each namespace holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Items {
    pub items: Vec<Value>,
}

/// A match on either is enough, and with neither nothing passes. The expression is not anchored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct AllowList {
    pub allowed: Vec<String>,
    pub allowed_regex: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct DenyList {
    pub denied: Vec<String>,
    pub denied_regex: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct IngressOptions {
    pub allowed_classes: Option<AllowList>,
    pub allowed_hostnames: Option<AllowList>,
    pub allow_wildcard_hostnames: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct ServiceOptions {
    pub allowed_services: AllowedServices,
    #[serde(rename = "externalIPs")]
    pub external_ips: Option<ExternalIps>,
    pub forbidden_labels: DenyList,
    pub forbidden_annotations: DenyList,
}

/// Only `false` bans a type.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct AllowedServices {
    pub node_port: Option<bool>,
    pub external_name: Option<bool>,
    pub load_balancer: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ExternalIps {
    /// Addresses and CIDR ranges.
    pub allowed: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct TenantStatus {
    pub observed_generation: i64,
    pub state: Option<TenantState>,
    pub root: Name,
    pub size: usize,
    pub namespaces: Vec<Name>,
    pub owners: Vec<Owner>,
    pub reservations: Vec<NameReservation>,
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum TenantState {
    Active,
    Cordoned,
    Terminating,
}

/// A namespace that has been admitted and may not exist yet.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct NameReservation {
    pub name: Name,
    /// The Tenant's resourceVersion when it was made, which tells a second try from the first.
    pub revision: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct TenantOwnerStatus {
    pub observed_generation: i64,
    pub tenants: Vec<Name>,
    pub conditions: Vec<Condition>,
}
