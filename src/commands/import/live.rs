//! Reads what an import needs from a cluster. A list that fails ends the import, since the rest
//! would look complete.

use anyhow::{Context, Result, ensure};
use coppice_api::{
    Resource,
    json::{elements, text},
};
use coppice_capsule::{Existing, GROUP, Input, Object};
use coppice_client::{Cluster, Detail, Path};
use serde_json::Value;

pub async fn read(cluster: &Cluster) -> Result<Input> {
    let groups = cluster.api_groups().await?;
    let resources = capsule_resources(&groups);
    ensure!(!resources.is_empty(), "this cluster has no kinds in {GROUP}; to read files, use -f");
    let mut objects = Vec::new();
    for resource in resources {
        let listed = list(cluster, resource).await?;
        objects.extend(listed.into_iter().map(|value| Object { value, origin: None }));
    }
    let existing = Existing {
        namespaces: list(cluster, Resource::namespaces()).await?,
        hierarchies: list(cluster, Resource::hierarchies()).await?,
        tenants: list(cluster, Resource::tenants()).await?,
        owners: list(cluster, Resource::tenant_owners()).await?,
    };
    Ok(Input { objects, existing: Some(existing) })
}

/// Each kind at the first version that has it, which is the one that the server prefers.
fn capsule_resources(groups: &[Value]) -> Vec<Resource> {
    let mut resources: Vec<Resource> = Vec::new();
    let capsule = groups.iter().filter(|group| text(group, "/metadata/name") == GROUP);
    for version in capsule.flat_map(|group| elements(group, "/versions")) {
        for found in elements(version, "/resources") {
            let (plural, kind) = (text(found, "/resource"), text(found, "/responseKind/kind"));
            if resources.iter().all(|known| known.plural != plural) {
                resources.push(Resource::new(GROUP, text(version, "/version"), plural, kind));
            }
        }
    }
    resources.sort();
    resources
}

async fn list(cluster: &Cluster, resource: Resource) -> Result<Vec<Value>> {
    let mut items = Vec::new();
    match cluster.list(Path::of(&resource, None), Detail::Whole, |item| items.push(item)).await {
        // An import can be looked at before Coppice is installed.
        Err(error) if error.code() == Some(404) && resource.group != GROUP => Ok(items),
        Err(error) => Err(error).context(format!("cannot list {}", resource.group_resource())),
        Ok(_) => Ok(items),
    }
}
