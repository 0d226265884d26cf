//! Whether the controller can watch each kind that it always needs.
//!
//! The controller reports a broken watch itself, but it cannot while it is down, or if the broken
//! watch is for the object that holds the report.

use coppice_api::Resource;
use coppice_client::{Action, ApiError, Cluster, Detail, Path};
use coppice_policy::controller_user;
use k8s_openapi::api::authentication::v1::UserInfo;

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
    for resource in coppice_core::watched_resources() {
        let cause = cause(cluster, namespace, &resource).await;
        found.extend(cause.map(|cause| BrokenWatch { resource, cause }));
    }
    found
}

async fn cause(cluster: &Cluster, namespace: &str, resource: &Resource) -> Option<Cause> {
    let groups = vec![
        "system:authenticated".to_owned(),
        "system:serviceaccounts".to_owned(),
        format!("system:serviceaccounts:{namespace}"),
    ];
    let controller = UserInfo {
        username: Some(controller_user(namespace)),
        groups: Some(groups),
        ..UserInfo::default()
    };
    for verb in ["list", "watch"] {
        let action = Action::new(verb, &resource.group_resource());
        // A read-only user cannot create access reviews, and relies on the controller's own report.
        if !cluster.allows(Some(&controller), action).await.unwrap_or(true) {
            return Some(Cause::Forbidden(verb));
        }
    }
    let listed = cluster.list(Path::of(resource, None), Detail::Metadata, drop).await;
    listed.err().filter(is_the_servers_fault).map(Cause::Unlistable)
}

pub(super) fn is_the_servers_fault(error: &ApiError) -> bool {
    error.code().is_none_or(|code| code == 429 || code >= 500)
}
