//! Finds the kind that a user means.

use anyhow::{Result, bail};
use coppice_api::{
    Resource,
    discovery::{self, ApiResource, GroupVersion},
};
use coppice_client::Cluster;

/// Takes a plural, singular, kind or short name, alone or with its group. Groups and versions come
/// in the server's order of preference, so the first match is the one that kubectl would take.
pub async fn resolve(cluster: &Cluster, typed: &str) -> Result<Resource> {
    let wanted = typed.to_lowercase();
    let is_meant = |served: &ApiResource<'_>| {
        let Resource { group, version, .. } = &served.resource;
        served.names().any(|name| {
            wanted == name
                || wanted == format!("{name}.{group}")
                || wanted == format!("{name}.{version}.{group}")
                // HNC's aggregated API named them in this way.
                || wanted == format!("{group}.{name}")
        })
    };
    let groups = cluster.api_groups().await?;
    match discovery::versions(&groups).flat_map(GroupVersion::resources).find(is_meant) {
        Some(found) if found.namespaced => Ok(found.resource),
        Some(found) => bail!("{} are not namespaced; use `kubectl get`", found.resource.plural),
        None => bail!("the server doesn't have a resource type {typed:?}"),
    }
}
