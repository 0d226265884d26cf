//! Resolves the name of a kind as a user types it.

use anyhow::{Result, bail};
use coppice_api::{
    Resource,
    discovery::{self, ApiResource, GroupVersion},
};
use coppice_client::Cluster;

/// Resolves a plural, singular, kind or short name, with or without its group. Discovery is in the
/// server's order of preference, so the first match is the one that kubectl would choose.
pub async fn resolve(cluster: &Cluster, typed: &str) -> Result<Resource> {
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
        Some(found) if found.namespaced => Ok(found.resource),
        Some(found) => bail!("{} are not namespaced; use `kubectl get`", found.resource.plural),
        None => bail!("the server doesn't have a resource type {typed:?}"),
    }
}
