//! Whether the controller can watch each kind that it always needs.
//!
//! The controller reports a broken watch itself, but not while it is down, nor if that watch is of
//! the object that it reports on.

use coppice_api::Resource;
use coppice_client::{ApiError, Cluster, Detail, Path};
use coppice_policy::controller_user;
use serde_json::{Value, json};

pub(super) struct BrokenWatch {
    pub resource: Resource,
    pub cause: Cause,
}

pub(super) enum Cause {
    /// The controller's ServiceAccount lacks this verb.
    Forbidden(&'static str),
    /// The server cannot list the kind for anyone.
    Unlistable(ApiError),
}

pub(super) async fn broken(cluster: &Cluster, namespace: &str) -> Vec<BrokenWatch> {
    let mut found = Vec::new();
    for resource in [
        Resource::namespaces(),
        Resource::definitions(),
        Resource::hierarchies(),
        Resource::anchors(),
        Resource::config(),
        Resource::quotas(),
        Resource::resource_quotas(),
        Resource::tenants(),
        Resource::tenant_owners(),
        Resource::packages(),
        Resource::package_installs(),
        Resource::roles(),
        Resource::role_bindings(),
    ] {
        let cause = cause(cluster, namespace, &resource).await;
        found.extend(cause.map(|cause| BrokenWatch { resource, cause }));
    }
    found
}

async fn cause(cluster: &Cluster, namespace: &str, resource: &Resource) -> Option<Cause> {
    for verb in ["list", "watch"] {
        let groups = [
            "system:authenticated".to_owned(),
            "system:serviceaccounts".to_owned(),
            format!("system:serviceaccounts:{namespace}"),
        ];
        let attributes =
            json!({"verb": verb, "group": resource.group, "resource": resource.plural});
        let review = json!({"spec": {
            "user": controller_user(namespace),
            "groups": groups,
            "resourceAttributes": attributes,
        }});
        let path = Path::raw("/apis/authorization.k8s.io/v1/subjectaccessreviews");
        // Whoever may only read cannot ask, and still has the controller's own report.
        let answer = cluster.create(path, &review).await.unwrap_or_default();
        if answer.pointer("/status/allowed") == Some(&Value::Bool(false)) {
            return Some(Cause::Forbidden(verb));
        }
    }
    let listed = cluster.list(Path::of(resource, None), Detail::Metadata, drop).await;
    listed.err().filter(is_the_servers_fault).map(Cause::Unlistable)
}

pub(super) fn is_the_servers_fault(error: &ApiError) -> bool {
    error.code().is_none_or(|code| code == 429 || code >= 500)
}
