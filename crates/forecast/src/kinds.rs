//! The kinds that a cluster serves, for use when discovery is not available.

use std::sync::Arc;

use coppice_api::{Resource, keys};
use coppice_core::{
    ApiKind,
    json::{elements, text},
};
use serde_json::Value;

/// A group and a kind.
pub(crate) type KindId = (&'static str, &'static str);

pub(crate) const RBAC: &str = "rbac.authorization.k8s.io";
pub(crate) const NAMESPACE: KindId = ("", "Namespace");
pub(crate) const POD: KindId = ("", "Pod");
pub(crate) const RESOURCE_QUOTA: KindId = ("", "ResourceQuota");
pub(crate) const SECRET: KindId = ("", "Secret");
pub(crate) const BINDING: KindId = (RBAC, "RoleBinding");
pub(crate) const CLUSTER_ROLE: KindId = (RBAC, "ClusterRole");
pub(crate) const CLUSTER_BINDING: KindId = (RBAC, "ClusterRoleBinding");
pub(crate) const DEFINITION: KindId = ("apiextensions.k8s.io", "CustomResourceDefinition");
pub(crate) const HIERARCHY: KindId = (keys::GROUP, "HierarchyConfiguration");
pub(crate) const ANCHOR: KindId = (keys::GROUP, "SubnamespaceAnchor");
pub(crate) const TENANT: KindId = (keys::OWN_GROUP, "Tenant");
pub(crate) const QUOTA: KindId = (keys::GROUP, "HierarchicalResourceQuota");

/// Each entry is an API version, its namespaced kinds and its cluster-scoped kinds.
const BUILT_IN: [(&str, &str, &str); 15] = [
    (
        "v1",
        "ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate \
      ReplicationController ResourceQuota Secret Service ServiceAccount",
        "Namespace Node PersistentVolume",
    ),
    (
        "admissionregistration.k8s.io/v1",
        "",
        "MutatingWebhookConfiguration ValidatingWebhookConfiguration \
      ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding",
    ),
    ("apiextensions.k8s.io/v1", "", "CustomResourceDefinition"),
    ("apiregistration.k8s.io/v1", "", "APIService"),
    ("apps/v1", "DaemonSet Deployment ReplicaSet StatefulSet", ""),
    ("autoscaling/v2", "HorizontalPodAutoscaler", ""),
    ("batch/v1", "CronJob Job", ""),
    ("coordination.k8s.io/v1", "Lease", ""),
    ("discovery.k8s.io/v1", "EndpointSlice", ""),
    ("networking.k8s.io/v1", "Ingress NetworkPolicy", "IngressClass"),
    ("node.k8s.io/v1", "", "RuntimeClass"),
    ("policy/v1", "PodDisruptionBudget", ""),
    ("rbac.authorization.k8s.io/v1", "Role RoleBinding", "ClusterRole ClusterRoleBinding"),
    ("scheduling.k8s.io/v1", "", "PriorityClass"),
    ("storage.k8s.io/v1", "", "CSIDriver StorageClass"),
];

pub(crate) fn built_in() -> impl Iterator<Item = Arc<ApiKind>> {
    BUILT_IN.into_iter().flat_map(|(api_version, namespaced, global)| {
        let kinds = [(namespaced, true), (global, false)].into_iter();
        kinds.flat_map(move |(names, scope)| {
            names.split_whitespace().map(move |it| guess(api_version, it, scope))
        })
    })
}

/// The built-in kinds whose status subresource matters to Coppice.
const WITH_STATUS: [&str; 7] = [
    "CustomResourceDefinition",
    "Deployment",
    "Namespace",
    "PersistentVolumeClaim",
    "Pod",
    "ResourceQuota",
    "Service",
];

/// Guesses a kind's discovery entry, using the usual rules to form its plural.
pub(crate) fn guess(api_version: &str, kind: &str, namespaced: bool) -> Arc<ApiKind> {
    let ((group, version), singular) = (split(api_version), kind.to_lowercase());
    let plural = match singular.strip_suffix('y') {
        _ if singular == "endpoints" => singular.clone(),
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if singular.ends_with(['s', 'x']) => format!("{singular}es"),
        _ => format!("{singular}s"),
    };
    let resource = Resource::new(group, version, &plural, kind).into();
    let has_status_subresource = WITH_STATUS.contains(&kind);
    Arc::new(ApiKind { resource, singular, namespaced, is_stored: true, has_status_subresource })
}

/// Returns the kind that a CRD defines, at its storage version.
pub(crate) fn defined_by(definition: &Value) -> Option<Arc<ApiKind>> {
    let versions = elements(definition, "/spec/versions");
    let stored = versions.iter().find(|it| it.get("storage") == Some(&Value::Bool(true)))?;
    let [group, plural, kind] =
        ["/spec/group", "/spec/names/plural", "/spec/names/kind"].map(|at| text(definition, at));
    Some(Arc::new(ApiKind {
        resource: Resource::new(group, text(stored, "/name"), plural, kind).into(),
        singular: kind.to_lowercase(),
        namespaced: text(definition, "/spec/scope") == "Namespaced",
        is_stored: true,
        has_status_subresource: stored.pointer("/subresources/status").is_some(),
    }))
}

/// Splits an `apiVersion` into its group and version.
pub(crate) fn split(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}
