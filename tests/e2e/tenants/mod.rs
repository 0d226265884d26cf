//! Tenants and their owners.

mod borders;
mod deletion;
mod nesting;
mod objects;
mod outage;
mod owners;
mod roots;
mod rule_grants;
mod self_service;
mod templates;

use crate::harness::*;

const LABEL: &str = "coppice.dev/tenant";
const ROOT_OF: &str = "coppice.dev/root-of";
const NEEDS_RIGHTS: &str = "needs the right to update every Tenant";
const LIMIT_RANGE: Kind = Kind("v1", "limitranges", "LimitRange");
const CLUSTER_BINDING: Kind = Kind(BINDING.0, "clusterrolebindings", "ClusterRoleBinding");

fn user(name: &str) -> Value {
    json!({"kind": "User", "name": name})
}

/// An owner who may also edit the tenant's Namespaces, which few are given.
fn editor(name: &str) -> Value {
    let roles = ["admin", "coppice-namespace-deleter", "coppice-namespace-editor"];
    json!({"kind": "User", "name": name, "clusterRoles": roles})
}

fn labelled(labels: Value) -> Value {
    json!({"metadata": {"labels": labels}})
}

/// One restriction of each kind.
fn restricted() -> Value {
    json!({
        "networkPolicies": {"items": [{"podSelector": {}, "ingress": [{"ports": [{"port": 80}]}]}]},
        "limitRanges": {"items": [{"limits": [{"type": "Container", "max": {"cpu": "0.5"}}]}]},
        "resourceQuotas": {"items": [{"hard": {"services": 2}}]},
        "namespaceOptions": {"additionalMetadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}},
        "containerRegistries": {"allowed": ["registry.example.com"]},
    })
}

impl Api {
    fn respec(&self, tenant: &str, spec: Value) -> Result<Value, Refusal> {
        self.try_patch(TENANT, tenant, json!({"spec": spec}))
    }

    fn status(&self, tenant: &str) -> Value {
        self.get(TENANT, tenant)["status"].take()
    }

    fn is_admin_of(&self, namespace: &str) -> bool {
        self.may("update", "hnc.x-k8s.io/hierarchyconfigurations", namespace)
    }

    fn wait_to_own(&self, root: &str) {
        eventually(|| self.is_admin_of(root) && self.may("create", "/namespaces", ""), true);
    }

    /// Creates a namespace as its owner, and waits for access to it.
    #[track_caller]
    fn join(&self, name: &str) {
        self.namespace(name);
        eventually(|| self.is_admin_of(name) && self.may("delete", "/namespaces", name), true);
        let annotations = || self.get(NAMESPACE, name)["metadata"]["annotations"].take();
        eventually(|| annotations()["coppice.dev/initial-parent"].take(), Value::Null);
    }

    /// Whether the namespace has all that [`restricted`] asks for.
    fn is_restricted(&self, namespace: &str, tenant: &str) -> bool {
        let object = format!("{namespace}/coppice.tenant.{tenant}.0");
        let metadata = self.get(NAMESPACE, namespace)["metadata"].take();
        self.exists(NETWORK_POLICY, &object)
            && self.exists(LIMIT_RANGE, &object)
            && self.exists(RESOURCE_QUOTA, &format!("{namespace}/hrq.hnc.x-k8s.io"))
            && metadata["labels"]["pod-security.kubernetes.io/enforce"] == "baseline"
            && metadata["annotations"][format!("{tenant}.guardrails.coppice.dev/registries")]
                .is_string()
    }

    fn is_going(&self, namespace: &str) -> bool {
        let namespace = self.get(NAMESPACE, namespace);
        namespace.is_null() || namespace["metadata"]["deletionTimestamp"].is_string()
    }
}
