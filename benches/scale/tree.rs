//! The scene: namespaces, and the requests that make their objects.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::client::Call;

pub const ROOT: usize = 0;
/// How many RoleBindings the root holds, and how many Secrets.
pub const SOURCES: usize = 5;
const HNC: &str = "/apis/hnc.x-k8s.io/v1alpha2";
const INHERITED_FROM: &str = "hnc.x-k8s.io/inherited-from";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A root with this many children, each with as many again.
    Tree(usize),
    /// A root with this many children.
    Flat(usize),
    /// This many levels below the root.
    Chain(usize),
}

impl Shape {
    /// Namespaces are numbered from the root, which is 0.
    pub fn size(self) -> usize {
        match self {
            Self::Tree(width) => 1 + width + width * width,
            Self::Flat(count) | Self::Chain(count) => 1 + count,
        }
    }

    pub fn parent(self, index: usize) -> Option<usize> {
        let before = index.checked_sub(1)?;
        Some(match self {
            Self::Tree(width) => before / width,
            Self::Flat(_) => ROOT,
            Self::Chain(_) => before,
        })
    }

    pub fn children(self, index: usize) -> Vec<String> {
        let children = (0..self.size()).filter(|&child| self.parent(child) == Some(index));
        children.map(name).collect()
    }

    /// The namespaces with children are the first this many.
    pub fn parents(self) -> usize {
        self.parent(self.size() - 1).map_or(0, |last| last + 1)
    }

    /// The labels that Coppice gives the namespace `own`, as a child of `parent`.
    pub fn labels(self, own: &str, parent: Option<usize>) -> Value {
        let ancestors = std::iter::successors(parent, |&index| self.parent(index)).map(name);
        let depths = std::iter::once(own.to_owned()).chain(ancestors).enumerate();
        let labels =
            depths.map(|(depth, of)| (format!("{of}.tree.hnc.x-k8s.io/depth"), depth.to_string()));
        labels.chain([("hnc.x-k8s.io/included-namespace".into(), "true".into())]).collect()
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tree(width) => write!(f, "a tree of width {width}"),
            Self::Flat(_) => write!(f, "a flat tree"),
            Self::Chain(_) => write!(f, "a chain"),
        }?;
        write!(f, ", {} namespaces", self.size())
    }
}

pub fn name(index: usize) -> String {
    format!("team-{index:05}")
}

/// An API root, a plural and a kind.
#[derive(Clone, Copy)]
pub struct Kind(&'static str, pub &'static str, &'static str);

pub const NAMESPACES: Kind = Kind("/api/v1", "namespaces", "Namespace");
pub const SECRETS: Kind = Kind("/api/v1", "secrets", "Secret");
pub const ACCOUNTS: Kind = Kind("/api/v1", "serviceaccounts", "ServiceAccount");
pub const RESOURCE_QUOTAS: Kind = Kind("/api/v1", "resourcequotas", "ResourceQuota");
pub const ROLES: Kind = Kind("/apis/rbac.authorization.k8s.io/v1", "roles", "Role");
pub const BINDINGS: Kind = Kind(ROLES.0, "rolebindings", "RoleBinding");
pub const HIERARCHIES: Kind = Kind(HNC, "hierarchyconfigurations", "HierarchyConfiguration");
pub const ANCHORS: Kind = Kind(HNC, "subnamespaceanchors", "SubnamespaceAnchor");
pub const CONFIGS: Kind = Kind(HNC, "hncconfigurations", "HNCConfiguration");
pub const QUOTAS: Kind = Kind(HNC, "hierarchicalresourcequotas", "HierarchicalResourceQuota");
pub const TENANTS: Kind = Kind("/apis/coppice.dev/v1alpha1", "tenants", "Tenant");
pub const TENANT_OWNERS: Kind = Kind(TENANTS.0, "tenantowners", "TenantOwner");
pub const CLUSTER_ROLES: Kind = Kind(ROLES.0, "clusterroles", "ClusterRole");
pub const CLUSTER_BINDINGS: Kind = Kind(ROLES.0, "clusterrolebindings", "ClusterRoleBinding");
pub const LIMIT_RANGES: Kind = Kind("/api/v1", "limitranges", "LimitRange");
pub const NETWORK_POLICIES: Kind =
    Kind("/apis/networking.k8s.io/v1", "networkpolicies", "NetworkPolicy");
pub const CONFIG_MAPS: Kind = Kind("/api/v1", "configmaps", "ConfigMap");
pub const DEPLOYMENTS: Kind = Kind("/apis/apps/v1", "deployments", "Deployment");
pub const PODS: Kind = Kind("/api/v1", "pods", "Pod");

/// What the controller lists when it starts.
pub const WATCHED: [Kind; 9] = [
    NAMESPACES,
    HIERARCHIES,
    ANCHORS,
    RESOURCE_QUOTAS,
    ROLES,
    BINDINGS,
    SECRETS,
    TENANTS,
    TENANT_OWNERS,
];
/// Once there is a tenant, it also lists the objects of these kinds that it has provided.
pub const PROVIDED: [Kind; 6] =
    [LIMIT_RANGES, NETWORK_POLICIES, RESOURCE_QUOTAS, QUOTAS, CLUSTER_ROLES, CLUSTER_BINDINGS];

impl Kind {
    /// An empty namespace is all of them, or none.
    pub fn path(self, namespace: &str) -> String {
        match namespace {
            "" => format!("{}/{}", self.0, self.1),
            _ => format!("{}/namespaces/{namespace}/{}", self.0, self.1),
        }
    }

    pub fn copies(self, namespace: &str) -> String {
        format!("{}?labelSelector={INHERITED_FROM}", self.path(namespace))
    }

    pub fn provided(self) -> String {
        format!("{}?labelSelector=coppice.dev/provider", self.path(""))
    }

    pub fn create(self, namespace: &str, name: &str, mut object: Value) -> Call {
        let version = self.0.trim_start_matches("/apis/").trim_start_matches("/api/");
        let identity = json!({"apiVersion": version, "kind": self.2, "metadata": {"name": name}});
        json_patch::merge(&mut object, &identity);
        Call::new("POST", self.path(namespace), object)
    }

    /// A create that can be sent again and again.
    pub fn generate(self, namespace: &str, object: Value) -> Call {
        let mut call = self.create(namespace, "", object);
        json_patch::merge(
            &mut call.body,
            &json!({"metadata": {"name": null, "generateName": "one-"}}),
        );
        call
    }

    pub fn patch(self, namespace: &str, name: &str, patch: Value) -> Call {
        Call::new("PATCH", format!("{}/{name}", self.path(namespace)), patch)
    }

    pub fn delete(self, namespace: &str, name: &str) -> Call {
        let options = json!({"propagationPolicy": "Background"});
        Call::new("DELETE", format!("{}/{name}", self.path(namespace)), options)
    }
}

pub fn binding(namespace: &str, user: &str) -> Call {
    let (role, subject) =
        (json!({"kind": "ClusterRole", "name": "view"}), json!({"kind": "User", "name": user}));
    BINDINGS.create(namespace, user, json!({"roleRef": role, "subjects": [subject]}))
}

pub fn secret(namespace: &str, name: &str, kibibytes: usize) -> Call {
    let data =
        BASE64_STANDARD.encode(name.bytes().cycle().take(kibibytes << 10).collect::<Vec<u8>>());
    SECRETS.create(namespace, name, json!({"type": "Opaque", "data": {"key": data}}))
}

/// One of the root's `2 * SOURCES` objects, made in `namespace`.
pub fn source(namespace: &str, number: usize) -> Call {
    match number % 2 {
        0 => binding(namespace, &format!("user-{number}")),
        _ => secret(namespace, &format!("secret-{number}"), 4),
    }
}

/// The same create, as that of a copy from the root.
pub fn as_copy(mut create: Call) -> Call {
    let labels =
        json!({INHERITED_FROM: name(ROOT), "app.kubernetes.io/managed-by": "hnc.x-k8s.io"});
    json_patch::merge(&mut create.body, &json!({"metadata": {"labels": labels}}));
    create
}
