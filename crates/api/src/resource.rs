//! The group, version and names by which the API server identifies a resource.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::keys;

/// An API resource, independent of its version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupResource {
    /// The API group, which is empty for the core group.
    pub group: String,
    /// The plural resource name, such as `secrets`.
    pub plural: String,
}

impl fmt::Display for GroupResource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.group.as_str() {
            "" => f.write_str(&self.plural),
            group => write!(f, "{}.{group}", self.plural),
        }
    }
}

/// An API resource at one version, with its kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Resource {
    /// The API group, which is empty for the core group.
    pub group: String,
    /// The API version, such as `v1`.
    pub version: String,
    /// The plural resource name that request paths use, such as `secrets`.
    pub plural: String,
    /// The kind that manifests use, such as `Secret`.
    pub kind: String,
}

impl Resource {
    /// Builds a resource from its parts, without validating them.
    pub fn new(group: &str, version: &str, plural: &str, kind: &str) -> Self {
        Self {
            group: group.into(),
            version: version.into(),
            plural: plural.into(),
            kind: kind.into(),
        }
    }

    /// Namespaces, in core `v1`.
    pub fn namespaces() -> Self {
        Self::new("", "v1", "namespaces", "Namespace")
    }

    /// Events, in core `v1` rather than `events.k8s.io`.
    pub fn events() -> Self {
        Self::new("", "v1", "events", "Event")
    }

    /// Secrets, in core `v1`.
    pub fn secrets() -> Self {
        Self::new("", "v1", "secrets", "Secret")
    }

    /// ConfigMaps, in core `v1`.
    pub fn config_maps() -> Self {
        Self::new("", "v1", "configmaps", "ConfigMap")
    }

    /// Services, in core `v1`.
    pub fn services() -> Self {
        Self::new("", "v1", "services", "Service")
    }

    /// ServiceAccounts, in core `v1`.
    pub fn service_accounts() -> Self {
        Self::new("", "v1", "serviceaccounts", "ServiceAccount")
    }

    /// LimitRanges, in core `v1`.
    pub fn limit_ranges() -> Self {
        Self::new("", "v1", "limitranges", "LimitRange")
    }

    /// NetworkPolicies, in `networking.k8s.io/v1`.
    pub fn network_policies() -> Self {
        Self::new("networking.k8s.io", "v1", "networkpolicies", "NetworkPolicy")
    }

    /// Ingresses, in `networking.k8s.io/v1`.
    pub fn ingresses() -> Self {
        Self::new("networking.k8s.io", "v1", "ingresses", "Ingress")
    }

    /// Pods, in core `v1`.
    pub fn pods() -> Self {
        Self::new("", "v1", "pods", "Pod")
    }

    /// PersistentVolumes, in core `v1`.
    pub fn persistent_volumes() -> Self {
        Self::new("", "v1", "persistentvolumes", "PersistentVolume")
    }

    /// PersistentVolumeClaims, in core `v1`.
    pub fn persistent_volume_claims() -> Self {
        Self::new("", "v1", "persistentvolumeclaims", "PersistentVolumeClaim")
    }

    /// Roles, in `rbac.authorization.k8s.io/v1`.
    pub fn roles() -> Self {
        Self::rbac("roles", "Role")
    }

    /// RoleBindings, in `rbac.authorization.k8s.io/v1`.
    pub fn role_bindings() -> Self {
        Self::rbac("rolebindings", "RoleBinding")
    }

    /// ClusterRoles, in `rbac.authorization.k8s.io/v1`.
    pub fn cluster_roles() -> Self {
        Self::rbac("clusterroles", "ClusterRole")
    }

    /// ClusterRoleBindings, in `rbac.authorization.k8s.io/v1`.
    pub fn cluster_role_bindings() -> Self {
        Self::rbac("clusterrolebindings", "ClusterRoleBinding")
    }

    /// Deployments, in `apps/v1`.
    pub fn deployments() -> Self {
        Self::new("apps", "v1", "deployments", "Deployment")
    }

    /// Leases, in `coordination.k8s.io/v1`.
    pub fn leases() -> Self {
        Self::new("coordination.k8s.io", "v1", "leases", "Lease")
    }

    /// CustomResourceDefinitions, in `apiextensions.k8s.io/v1`.
    pub fn definitions() -> Self {
        let (plural, kind) = ("customresourcedefinitions", "CustomResourceDefinition");
        Self::new("apiextensions.k8s.io", "v1", plural, kind)
    }

    /// HierarchyConfigurations, in HNC's group.
    pub fn hierarchies() -> Self {
        Self::hnc("hierarchyconfigurations", "HierarchyConfiguration")
    }

    /// SubnamespaceAnchors, in HNC's group.
    pub fn anchors() -> Self {
        Self::hnc("subnamespaceanchors", "SubnamespaceAnchor")
    }

    /// HierarchicalResourceQuotas, in HNC's group.
    pub fn quotas() -> Self {
        Self::hnc("hierarchicalresourcequotas", "HierarchicalResourceQuota")
    }

    /// Kubernetes' own ResourceQuotas, in core `v1`.
    pub fn resource_quotas() -> Self {
        Self::new("", "v1", "resourcequotas", "ResourceQuota")
    }

    /// HNCConfigurations, in HNC's group.
    pub fn config() -> Self {
        Self::hnc("hncconfigurations", "HNCConfiguration")
    }

    /// Tenants, in Coppice's group.
    pub fn tenants() -> Self {
        Self::new(keys::OWN_GROUP, keys::OWN_VERSION, "tenants", "Tenant")
    }

    /// TenantOwners, in Coppice's group.
    pub fn tenant_owners() -> Self {
        Self::new(keys::OWN_GROUP, keys::OWN_VERSION, "tenantowners", "TenantOwner")
    }

    /// Packages, in Coppice's group.
    pub fn packages() -> Self {
        Self::new(keys::OWN_GROUP, keys::OWN_VERSION, "packages", "Package")
    }

    /// PackageParts, in Coppice's group.
    pub fn package_parts() -> Self {
        Self::new(keys::OWN_GROUP, keys::OWN_VERSION, "packageparts", "PackagePart")
    }

    /// PackageInstalls, in Coppice's group.
    pub fn package_installs() -> Self {
        Self::new(keys::OWN_GROUP, keys::OWN_VERSION, "packageinstalls", "PackageInstall")
    }

    /// SelfSubjectNamespaceReviews, in Coppice's group.
    pub fn namespace_reviews() -> Self {
        let (plural, kind) = ("selfsubjectnamespacereviews", "SelfSubjectNamespaceReview");
        Self::new(keys::OWN_GROUP, keys::OWN_VERSION, plural, kind)
    }

    fn rbac(plural: &str, kind: &str) -> Self {
        Self::new("rbac.authorization.k8s.io", "v1", plural, kind)
    }

    fn hnc(plural: &str, kind: &str) -> Self {
        Self::new(keys::GROUP, keys::VERSION, plural, kind)
    }

    /// Returns the `apiVersion` of a manifest: `group/version`, or the version for the core group.
    pub fn api_version(&self) -> String {
        match self.group.as_str() {
            "" => self.version.clone(),
            group => format!("{group}/{}", self.version),
        }
    }

    /// Returns the group and the plural, without the version.
    pub fn group_resource(&self) -> GroupResource {
        GroupResource { group: self.group.clone(), plural: self.plural.clone() }
    }
}
