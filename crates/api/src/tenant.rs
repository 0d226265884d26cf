//! The API types of Tenants and TenantOwners. Field names follow Capsule's wherever it has them.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

pub use crate::isolation::{Isolation, IsolationError, PodSecurity};
use crate::{
    Condition, LabelSelector, Metadata, Name, StringMap, is_dns_label, is_dns_subdomain, keys,
    options::{Additions, GatewayOptions, PodOptions},
    rules::Rule,
    templates::ObjectTemplate,
};

/// A team: the subtree under one root namespace, with its owners and its limits.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Tenant {
    /// The object's metadata. Tenants are cluster-scoped.
    pub metadata: Metadata,
    /// The tenant's root namespace, owners, quotas and guardrails.
    pub spec: TenantSpec,
    /// The tenant's state, namespaces and owners, as last observed.
    pub status: TenantStatus,
}

/// The spec of a [`Tenant`]. The guardrails of every enclosing tenant apply as well.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase", remote = "Self")]
#[non_exhaustive]
pub struct TenantSpec {
    /// See [`TenantSpec::root`].
    root: Option<Name>,
    /// Whether an existing namespace may become the root, together with its subtree.
    pub adopt_root: bool,
    /// The name of the Tenant that this one is nested in.
    pub parent: Option<Name>,
    /// What happens to the namespaces when the Tenant is deleted.
    pub deletion_policy: DeletionPolicy,
    /// Whether admission denies the deletion of this Tenant.
    pub prevent_deletion: bool,
    /// Whether this tenant and those nested in it are read-only for the team.
    pub cordoned: bool,
    /// Whether the controller stops recreating the root. A move sets this in the source cluster.
    pub retired: bool,
    /// Whether each new namespace's name must begin with the Tenant's name and a dash.
    pub force_tenant_prefix: bool,
    /// The isolation level. `None` takes the controller's default.
    pub isolation: Option<Isolation>,
    /// Whether a volume stays with the tenant that used it, also without isolation.
    pub enforce_volume_ownership: bool,

    /// The users, groups and service accounts that own the tenant.
    pub owners: Vec<Owner>,
    /// Selects further owners from the cluster's TenantOwners.
    pub permissions: Permissions,
    /// Roles for subjects who are not owners, bound in every namespace of the tenant.
    pub additional_role_bindings: Vec<Binding>,

    /// Limits the number of namespaces, and controls their labels and annotations.
    pub namespace_options: NamespaceOptions,
    /// The resource quotas for the tenant's namespaces.
    pub resource_quotas: ResourceQuotas,
    /// The LimitRanges that the controller keeps in every namespace of the tenant.
    pub limit_ranges: Items,
    /// The NetworkPolicies that the controller keeps in every namespace of the tenant.
    pub network_policies: Items,
    /// Objects of any kind that the controller keeps in the namespaces, or once for the tenant.
    pub objects: Vec<ObjectTemplate>,

    /// The registries that Pods may pull images from. `None` allows all.
    pub container_registries: Option<AllowList>,
    /// The pull policies that containers and image volumes may use. An empty list allows all.
    pub image_pull_policies: Vec<String>,
    /// Labels that every Pod must have in its own `nodeSelector`.
    pub node_selector: StringMap,
    /// The keys of the taints that Pods may tolerate, where `*` is all. `None` leaves it to the
    /// isolation level.
    pub tolerations: Option<AllowList>,
    /// The StorageClasses that PersistentVolumeClaims may use. `None` allows all.
    pub storage_classes: Option<AllowList>,
    /// The PriorityClasses that Pods may use. `None` allows all.
    pub priority_classes: Option<AllowList>,
    /// The RuntimeClasses that Pods may use. `None` allows all.
    pub runtime_classes: Option<AllowList>,
    /// Limits the classes and hostnames of Ingresses.
    pub ingress_options: IngressOptions,
    /// Limits the types, external IPs, labels and annotations of Services.
    pub service_options: ServiceOptions,
    /// Limits the classes of Gateways.
    pub gateway_options: GatewayOptions,
    /// What admission adds to each Pod.
    pub pod_options: PodOptions,
    /// What holds in selected namespaces, or for some callers.
    pub rules: Vec<Rule>,

    #[serde(skip)]
    pub(crate) additions: Additions,
}

impl<'de> Deserialize<'de> for TenantSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spec = Value::deserialize(deserializer)?;
        let additions = Additions::deserialize(&spec).map_err(de::Error::custom)?;
        Ok(Self { additions, ..Self::deserialize(&spec).map_err(de::Error::custom)? })
    }
}

impl TenantSpec {
    /// Returns the root namespace: `spec.root`, or by default `tenant`, the Tenant's name.
    pub fn root<'a>(&'a self, tenant: &'a Name) -> &'a Name {
        self.root.as_ref().unwrap_or(tenant)
    }

    /// Returns the first field whose change from `old` needs a tenant administrator. An owner of
    /// the enclosing tenant may not make such a change.
    pub fn reserved_change(&self, old: &Self) -> Option<&'static str> {
        // The pattern has no `..`, so a new field fails to compile until it is put in a group.
        let Self {
            // Only a tenant administrator may set these.
            adopt_root,
            permissions: Permissions { match_owners },

            // Admission checks these against what the owner could do without the nested Tenant.
            root: _,
            parent: _,
            deletion_policy: _,
            owners: _,
            additional_role_bindings: _,
            namespace_options: _,
            rules: _,
            additions: _,
            resource_quotas: _,
            limit_ranges: _,
            network_policies: _,
            objects,

            // An owner may set these, since the enclosing tenant's rules still apply too.
            prevent_deletion: _,
            cordoned: _,
            retired: _,
            force_tenant_prefix: _,
            isolation: _,
            enforce_volume_ownership: _,
            tolerations: _,
            container_registries: _,
            image_pull_policies: _,
            node_selector: _,
            storage_classes: _,
            priority_classes: _,
            runtime_classes: _,
            ingress_options: _,
            service_options: _,
            gateway_options: _,
            pod_options: _,
        } = self;
        if *adopt_root && !old.adopt_root {
            return Some("spec.adoptRoot");
        }
        let outside = |it: &&ObjectTemplate| it.reaches_outside();
        if objects.iter().filter(outside).ne(old.objects.iter().filter(outside)) {
            return Some("changing an entry of spec.objects with scope Tenant or copyFrom");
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
    /// Keeps the namespaces with their restrictions, and removes the tenant's RoleBindings.
    #[default]
    Retain,
    /// Deletes the namespaces.
    Delete,
}

/// An entry of `spec.owners` or `status.owners`, and the spec of a TenantOwner.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    /// The subject's kind, unvalidated. [`Owner::subject`] checks it.
    pub kind: String,
    /// The user or group name, or `system:serviceaccount:NAMESPACE:NAME`.
    pub name: Name,
    /// The ClusterRoles bound to the owner in every namespace of the tenant.
    pub cluster_roles: Vec<Name>,
}

impl Default for Owner {
    fn default() -> Self {
        let cluster_roles = ["admin", keys::NAMESPACE_DELETER].map(Name::from).into();
        Self { kind: String::new(), name: Name::default(), cluster_roles }
    }
}

/// An RBAC subject that can own a tenant. Subjects sort by kind, then by name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Subject {
    /// Whether the subject is a user, a group or a service account.
    pub kind: SubjectKind,
    /// The subject's name. For a service account, this is its full user name.
    pub name: Name,
}

/// The kind of an RBAC subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum SubjectKind {
    /// A group that the authenticator reports.
    Group,
    /// A ServiceAccount in some namespace.
    ServiceAccount,
    /// A user name that the authenticator reports.
    User,
}

/// Why an [`Owner`] does not name a valid subject.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SubjectError {
    /// The kind is not `User`, `Group` or `ServiceAccount`.
    #[error("the kind is {0:?}, and must be User, Group or ServiceAccount")]
    Kind(String),
    /// The name is empty.
    #[error("the name is empty")]
    NoName,
    /// The kind is `ServiceAccount`, and the name is not a service account's user name.
    #[error("the name {0:?} is not of the form system:serviceaccount:<namespace>:<name>")]
    ServiceAccount(Name),
}

impl Owner {
    /// Validates the kind and the name, and returns the subject that they identify.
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
    /// Returns the namespace and the name, if the subject's name is a service account's user name.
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

/// A Tenant's `spec.permissions`, which selects owners from the cluster's TenantOwners.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Permissions {
    /// Label selectors for TenantOwners. One that matches any of them owns the tenant.
    pub match_owners: Vec<LabelSelector>,
}

/// A role for subjects who are not owners.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Binding {
    /// The ClusterRole to bind in every namespace of the tenant.
    pub cluster_role_name: Name,
    /// The subjects that get the role, each in a RoleBinding of its own.
    pub subjects: Vec<BindingSubject>,
    /// The labels and annotations to set on the RoleBindings.
    #[serde(flatten)]
    pub metadata: ExtraMetadata,
}

/// A subject as it is written in a RoleBinding.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct BindingSubject {
    /// Whether the subject is a user, a group or a service account.
    pub kind: SubjectKind,
    /// The subject's name. For a service account, this is the name of the object.
    pub name: Name,
    /// The namespace of a service account.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<Name>,
}

/// Labels and annotations that a Tenant sets on an object, or requires of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ExtraMetadata {
    /// The labels, by key.
    pub labels: StringMap,
    /// The annotations, by key.
    pub annotations: StringMap,
}

/// A Tenant's rules for the number and the metadata of its namespaces.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct NamespaceOptions {
    /// The maximum number of namespaces in the subtree, including the root. `None` is unlimited.
    pub quota: Option<u32>,
    /// The labels and annotations that the controller sets on every namespace of the tenant.
    pub additional_metadata: ExtraMetadata,
    /// Labels and annotations for selected namespaces. For a key set twice, `additional_metadata`
    /// wins, and then the earlier entry.
    pub additional_metadata_list: Vec<SelectedMetadata>,
    /// The keys that a new namespace must have, each with a regular expression for its value.
    pub required_metadata: ExtraMetadata,
    /// The label keys that the team may not add to a Namespace or change there.
    pub forbidden_labels: DenyList,
    /// The annotation keys that the team may not add to a Namespace or change there.
    pub forbidden_annotations: DenyList,
}

/// Labels and annotations for those of a tenant's namespaces that match a selector.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct SelectedMetadata {
    /// Selects the namespaces. An empty selector matches all of the tenant's.
    pub namespace_selector: LabelSelector,
    /// The labels and annotations to set on the selected namespaces.
    #[serde(flatten)]
    pub metadata: ExtraMetadata,
}

/// A Tenant's `spec.resourceQuotas`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ResourceQuotas {
    /// Whether the limits apply to the whole tenant or to each namespace.
    pub scope: QuotaScope,
    /// ResourceQuota specs. The controller creates one quota for each.
    pub items: Vec<Value>,
}

/// What a tenant's resource quotas apply to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum QuotaScope {
    /// The namespaces share each limit, through a HierarchicalResourceQuota in the root.
    #[default]
    Tenant,
    /// Each namespace gets its own ResourceQuota with the full limit.
    Namespace,
}

/// The specs of objects that the controller keeps in each namespace of a tenant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Items {
    /// One spec for each object, as untyped JSON.
    pub items: Vec<Value>,
}

/// The values that a guardrail allows. A match on either field is enough, and an empty list with no
/// expression allows nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct AllowList {
    /// The allowed values, compared exactly.
    pub allowed: Vec<String>,
    /// An unanchored RE2 expression that allows the values it matches. Empty if unset.
    pub allowed_regex: String,
}

/// The label or annotation keys that a guardrail forbids. A match on either field is enough.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct DenyList {
    /// The forbidden keys, compared exactly.
    pub denied: Vec<String>,
    /// An unanchored RE2 expression that forbids the keys it matches. Empty if unset.
    pub denied_regex: String,
}

/// A Tenant's guardrails for Ingresses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct IngressOptions {
    /// The IngressClasses that Ingresses may use. `None` allows all.
    pub allowed_classes: Option<AllowList>,
    /// The hosts that Ingresses, Gateways and routes may have. `None` allows all.
    pub allowed_hostnames: Option<AllowList>,
    /// Whether a host may begin with `*`. It must still pass `allowed_hostnames`.
    pub allow_wildcard_hostnames: bool,
}

/// A Tenant's guardrails for Services.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct ServiceOptions {
    /// The Service types that the team may use.
    pub allowed_services: AllowedServices,
    /// Limits the addresses in a Service's `spec.externalIPs`. `None` allows all.
    #[serde(rename = "externalIPs")]
    pub external_ips: Option<ExternalIps>,
    /// The label keys that the team may not add to a Service or change there.
    pub forbidden_labels: DenyList,
    /// The annotation keys that the team may not add to a Service or change there.
    pub forbidden_annotations: DenyList,
}

/// The Service types that a team may use. A type is allowed unless it is set to `false`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct AllowedServices {
    /// Whether Services of type `NodePort` are allowed.
    pub node_port: Option<bool>,
    /// Whether Services of type `ExternalName` are allowed.
    pub external_name: Option<bool>,
    /// Whether Services of type `LoadBalancer` are allowed.
    pub load_balancer: Option<bool>,
}

/// The guardrail for a Service's `spec.externalIPs`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ExternalIps {
    /// The allowed IP addresses and CIDR ranges. An empty list allows none.
    pub allowed: Vec<String>,
}

/// The status of a [`Tenant`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct TenantStatus {
    /// The `metadata.generation` that this status describes, or -1 before the first reconcile.
    pub observed_generation: i64,
    /// The tenant's state, or `None` before the first reconcile.
    pub state: Option<TenantState>,
    /// The isolation level that holds, given the controller's default and the enclosing tenants.
    pub isolation: Option<Isolation>,
    /// The name of the root namespace.
    pub root: Name,
    /// The number of entries in `namespaces`.
    pub size: usize,
    /// All namespaces in the subtree, sorted, including those of nested tenants.
    pub namespaces: Vec<Name>,
    /// The owners from `spec.owners` and from TenantOwners, sorted by kind and name.
    pub owners: Vec<Owner>,
    /// The namespaces that admission has counted against the quota and that may not exist yet.
    pub reservations: Vec<NameReservation>,
    /// The kinds that `spec.objects` has ever had, sorted, as `Kind` or `Kind.group`.
    pub object_kinds: Vec<String>,
    /// `Ready`, and `Reconciling` or `Stalled` while `Ready` is false. `MissingReferences`,
    /// `IneffectiveSettings` and `ObjectsFailed` are there while they are true.
    pub conditions: Vec<Condition>,
}

/// The value of a Tenant's `status.state`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum TenantState {
    /// The tenant is neither cordoned nor being deleted.
    Active,
    /// The tenant, or an enclosing tenant, is read-only for its team.
    Cordoned,
    /// The Tenant is being deleted.
    Terminating,
}

/// A namespace that has been admitted and may not exist yet.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct NameReservation {
    /// The name of the admitted namespace.
    pub name: Name,
    /// The Tenant's resourceVersion at the time, which tells a retry from the first attempt.
    pub revision: u64,
}

/// The status of a TenantOwner.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct TenantOwnerStatus {
    /// The `metadata.generation` that this status describes, or -1 before the first reconcile.
    pub observed_generation: i64,
    /// The names of all Tenants that the subject owns by any means, sorted.
    pub tenants: Vec<Name>,
    /// `Ready`, which is true if the spec names a valid subject, and otherwise also `Stalled`.
    pub conditions: Vec<Condition>,
}
