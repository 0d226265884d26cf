//! Resolves the name of a kind as a user types it.

use anyhow::{Result, bail};
use coppice_api::{
    Resource,
    discovery::{self, ApiResource, GroupVersion},
};
use coppice_client::Cluster;

/// Resolves the name of a namespaced kind.
pub async fn resolve(cluster: &Cluster, typed: &str) -> Result<Resource> {
    match find(cluster, typed).await? {
        (resource, true) => Ok(resource),
        (resource, false) => bail!("{} are not namespaced; use `kubectl get`", resource.plural),
    }
}

/// Resolves a plural, singular, kind or short name, with or without its group, and says whether it is
/// namespaced. Discovery is in the server's order of preference, so the first match is kubectl's.
pub async fn find(cluster: &Cluster, typed: &str) -> Result<(Resource, bool)> {
    let wanted = typed.to_lowercase();
    let is_meant = |served: &ApiResource<'_>| {
        let Resource { group, version, .. } = &served.resource;
        served.names().any(|name| {
            wanted == name
                || wanted == format!("{name}.{group}")
                || wanted == format!("{name}.{version}.{group}")
                // HNC's aggregated API named resources as `GROUP.NAME`.
                || wanted == format!("{group}.{name}")
        })
    };
    let groups = cluster.api_groups().await?;
    match discovery::versions(&groups).flat_map(GroupVersion::resources).find(is_meant) {
        Some(found) => Ok((found.resource, found.namespaced)),
        None => bail!("the server doesn't have a resource type {typed:?}"),
    }
}
