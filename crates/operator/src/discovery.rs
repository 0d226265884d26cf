//! Asks the server which kinds it has. Two requests, and a group that is down fails only itself.

use std::{collections::HashSet, sync::Arc};

use coppice_api::{
    Resource,
    json::{elements, text},
};
use coppice_client::{ApiError, Cluster};
use coppice_core::{ApiKind, Catalog};
use serde_json::Value;

const STORAGE_VERBS: [&str; 5] = ["list", "watch", "create", "update", "delete"];

pub async fn discover(cluster: &Cluster) -> Result<Catalog, ApiError> {
    let mut catalog = Catalog::default();
    for group in cluster.api_groups().await? {
        add_group(&mut catalog, &group);
    }
    Ok(catalog)
}

/// Versions come in order of preference, and each kind is taken at the first that has it.
fn add_group(catalog: &mut Catalog, group: &Value) {
    let name = text(group, "/metadata/name");
    let mut seen: HashSet<&str> = HashSet::new();
    for version in elements(group, "/versions") {
        if text(version, "/freshness") == "Stale" {
            catalog.unavailable.push(name.to_owned());
        }
        for resource in elements(version, "/resources") {
            let (plural, kind) =
                (text(resource, "/resource"), text(resource, "/responseKind/kind"));
            if !seen.insert(plural) {
                continue;
            }
            let verbs = elements(resource, "/verbs");
            catalog.kinds.push(Arc::new(ApiKind {
                resource: Arc::new(Resource::new(name, text(version, "/version"), plural, kind)),
                singular: text(resource, "/singularResource").to_owned(),
                namespaced: text(resource, "/scope") == "Namespaced",
                is_stored: (STORAGE_VERBS.iter()).all(|needed| verbs.iter().any(|v| v == needed)),
                has_status_subresource: (elements(resource, "/subresources").iter())
                    .any(|subresource| text(subresource, "/subresource") == "status"),
            }));
        }
    }
}
