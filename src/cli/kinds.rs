//! Finds the kind that a user means.

use anyhow::{Result, bail};
use coppice_api::{
    Resource,
    json::{elements, text},
};
use coppice_client::Cluster;
use serde_json::Value;

/// Takes a plural, singular, kind or short name, alone or with its group. Groups and versions come
/// in the server's order of preference, so the first match is the one that kubectl would take.
pub async fn resolve(cluster: &Cluster, typed: &str) -> Result<Resource> {
    let wanted = typed.to_lowercase();
    for group in cluster.api_groups().await? {
        let group_name = text(&group, "/metadata/name");
        for version in elements(&group, "/versions") {
            let version_name = text(version, "/version");
            let is_meant = |resource: &&Value| {
                names(resource).any(|name| {
                    wanted == name
                        || wanted == format!("{name}.{group_name}")
                        || wanted == format!("{name}.{version_name}.{group_name}")
                        // How HNC's aggregated API named them.
                        || wanted == format!("{group_name}.{name}")
                })
            };
            if let Some(found) = elements(version, "/resources").iter().find(is_meant) {
                let (plural, kind) = (text(found, "/resource"), text(found, "/responseKind/kind"));
                if text(found, "/scope") != "Namespaced" {
                    bail!("{plural} are not namespaced; use `kubectl get`");
                }
                return Ok(Resource::new(group_name, version_name, plural, kind));
            }
        }
    }
    bail!("the server doesn't have a resource type {typed:?}")
}

fn names(resource: &Value) -> impl Iterator<Item = String> {
    let long = ["/resource", "/singularResource", "/responseKind/kind"].map(|f| text(resource, f));
    let short = elements(resource, "/shortNames").iter().filter_map(Value::as_str);
    long.into_iter().chain(short).filter(|name| !name.is_empty()).map(str::to_lowercase)
}
