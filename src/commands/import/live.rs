//! Reads what an import needs from a cluster. Any failed list fails the import, since a partial
//! result would look complete.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use coppice_api::{Resource, discovery, keys};
use coppice_capsule::{Existing, GROUP, Input, Object, source_kinds};
use coppice_client::{Cluster, Detail, Path};
use serde_json::{Value, json};

pub async fn read(cluster: &Cluster) -> Result<Input> {
    let groups = cluster.api_groups().await?;
    let served = discovery::preferred(&groups).map(|served| served.resource);
    let resources: BTreeSet<Resource> = served.filter(|it| it.group == GROUP).collect();
    ensure!(!resources.is_empty(), "this cluster has no kinds in {GROUP}; to read files, use -f");
    let mut objects = Vec::new();
    for resource in resources {
        let listed = list(cluster, resource).await?;
        objects.extend(listed.into_iter().map(|value| Object { value, origin: None }));
    }
    let mut sources = Vec::new();
    for (api_version, kind) in source_kinds(&objects) {
        let group = keys::prefix(api_version).unwrap_or_default();
        let mut served = discovery::preferred(&groups).map(|served| served.resource);
        let Some(resource) = served.find(|it| it.group == group && it.kind == kind) else {
            continue;
        };
        let source = |item: Value| {
            sources.push(
                json!({"apiVersion": api_version, "kind": kind, "metadata": item.get("metadata")}),
            );
        };
        let listed = cluster.list(Path::of(&resource, None), Detail::Metadata, source).await;
        listed.with_context(|| format!("cannot list {}", resource.group_resource()))?;
    }
    let existing = Existing {
        sources,
        namespaces: list(cluster, Resource::namespaces()).await?,
        hierarchies: list(cluster, Resource::hierarchies()).await?,
        tenants: list(cluster, Resource::tenants()).await?,
        owners: list(cluster, Resource::tenant_owners()).await?,
    };
    Ok(Input { objects, existing: Some(existing) })
}

async fn list(cluster: &Cluster, resource: Resource) -> Result<Vec<Value>> {
    let mut items = Vec::new();
    match cluster.list(Path::of(&resource, None), Detail::Whole, |item| items.push(item)).await {
        // Coppice's CRDs may be missing, since an import can be previewed before installation.
        Err(error) if error.code() == Some(404) && resource.group != GROUP => Ok(items),
        Err(error) => Err(error).context(format!("cannot list {}", resource.group_resource())),
        Ok(_) => Ok(items),
    }
}
