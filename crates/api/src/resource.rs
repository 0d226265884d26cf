//! How a kind is addressed.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::keys;

/// A kind, whatever its version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupResource {
    pub group: String,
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

/// A kind at one version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Resource {
    pub group: String,
    pub version: String,
    pub plural: String,
    pub kind: String,
}

impl Resource {
    pub fn new(group: &str, version: &str, plural: &str, kind: &str) -> Self {
        Self {
            group: group.into(),
            version: version.into(),
            plural: plural.into(),
            kind: kind.into(),
        }
    }

    pub fn namespaces() -> Self {
        Self::new("", "v1", "namespaces", "Namespace")
    }

    pub fn events() -> Self {
        Self::new("", "v1", "events", "Event")
    }

    pub fn secrets() -> Self {
        Self::new("", "v1", "secrets", "Secret")
    }

    pub fn config_maps() -> Self {
        Self::new("", "v1", "configmaps", "ConfigMap")
    }

    pub fn services() -> Self {
        Self::new("", "v1", "services", "Service")
    }

    pub fn service_accounts() -> Self {
        Self::new("", "v1", "serviceaccounts", "ServiceAccount")
    }

    pub fn limit_ranges() -> Self {
        Self::new("", "v1", "limitranges", "LimitRange")
    }

    pub fn network_policies() -> Self {
        Self::new("networking.k8s.io", "v1", "networkpolicies", "NetworkPolicy")
    }

    pub fn roles() -> Self {
        Self::rbac("roles", "Role")
    }

    pub fn role_bindings() -> Self {
        Self::rbac("rolebindings", "RoleBinding")
    }

    pub fn cluster_roles() -> Self {
        Self::rbac("clusterroles", "ClusterRole")
    }

    pub fn cluster_role_bindings() -> Self {
        Self::rbac("clusterrolebindings", "ClusterRoleBinding")
    }

    pub fn deployments() -> Self {
        Self::new("apps", "v1", "deployments", "Deployment")
    }

    pub fn leases() -> Self {
        Self::new("coordination.k8s.io", "v1", "leases", "Lease")
    }

    pub fn definitions() -> Self {
        let (plural, kind) = ("customresourcedefinitions", "CustomResourceDefinition");
        Self::new("apiextensions.k8s.io", "v1", plural, kind)
    }

    pub fn hierarchies() -> Self {
        Self::hnc("hierarchyconfigurations", "HierarchyConfiguration")
    }

    pub fn anchors() -> Self {
        Self::hnc("subnamespaceanchors", "SubnamespaceAnchor")
    }

    pub fn quotas() -> Self {
        Self::hnc("hierarchicalresourcequotas", "HierarchicalResourceQuota")
    }

    pub fn resource_quotas() -> Self {
        Self::new("", "v1", "resourcequotas", "ResourceQuota")
    }

    pub fn config() -> Self {
        Self::hnc("hncconfigurations", "HNCConfiguration")
    }

    pub fn tenants() -> Self {
        Self::new(keys::OWN_GROUP, keys::OWN_VERSION, "tenants", "Tenant")
    }

    pub fn tenant_owners() -> Self {
        Self::new(keys::OWN_GROUP, keys::OWN_VERSION, "tenantowners", "TenantOwner")
    }

    pub fn packages() -> Self {
        Self::new(keys::OWN_GROUP, keys::OWN_VERSION, "packages", "Package")
    }

    pub fn package_installs() -> Self {
        Self::new(keys::OWN_GROUP, keys::OWN_VERSION, "packageinstalls", "PackageInstall")
    }

    fn rbac(plural: &str, kind: &str) -> Self {
        Self::new("rbac.authorization.k8s.io", "v1", plural, kind)
    }

    fn hnc(plural: &str, kind: &str) -> Self {
        Self::new(keys::GROUP, keys::VERSION, plural, kind)
    }

    pub fn api_version(&self) -> String {
        match self.group.as_str() {
            "" => self.version.clone(),
            group => format!("{group}/{}", self.version),
        }
    }

    pub fn group_resource(&self) -> GroupResource {
        GroupResource { group: self.group.clone(), plural: self.plural.clone() }
    }
}
