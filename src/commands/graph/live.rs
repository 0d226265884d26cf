//! Reads the objects to draw: with six cluster-wide lists, or one namespace at a time for a caller
//! who may read only their own subtree.

use anyhow::{Result, bail};
use coppice_api::{Name, Resource, keys};
use coppice_client::{ApiError, Cluster, Path};
use coppice_core::Query;

use crate::cli::{
    output::warn,
    read::{if_allowed, namespace_path},
    tree::{Objects, list_all, of_cluster, walk},
};

fn namespaced() -> [Resource; 4] {
    [Resource::hierarchies(), Resource::anchors(), Resource::quotas(), Resource::package_installs()]
}

pub async fn read(cluster: &Cluster, roots: &[Name]) -> Result<Query> {
    let kinds = [Resource::namespaces(), Resource::tenants()].into_iter().chain(namespaced());
    let on_forbidden = |name: &Name, _| {
        if roots.contains(name) {
            bail!("you may not read namespace {name:?}");
        }
        warn(&format!("you may not read namespace {name:?}, so it is left out"));
        Ok(())
    };
    match if_allowed(of_cluster(cluster, kinds).await)? {
        Some(query) => Ok(query),
        None if roots.is_empty() => bail!(
            "you may not read the whole cluster; name your subtree, as in `coppice graph NAMESPACE`"
        ),
        None => walk(roots, async |name| one(cluster, name).await, on_forbidden).await,
    }
}

async fn one(cluster: &Cluster, name: &Name) -> Result<Objects, ApiError> {
    let Some(namespace) = cluster.get(namespace_path(name)).await? else {
        return Ok(Objects::new());
    };
    let mut found = list_all(cluster, namespaced(), Some(name)).await?;
    if let Some(tenant) =
        namespace.pointer("/metadata/labels").and_then(|it| it.get(keys::ROOT_OF)?.as_str())
    {
        match if_allowed(cluster.get(Path::of(&Resource::tenants(), None).join(tenant)).await)? {
            Some(object) => found.extend(object.map(|it| (Resource::tenants().kind, it))),
            None => warn(&format!("you may not read Tenant {tenant:?}, so it is left out")),
        }
    }
    found.push((Resource::namespaces().kind, namespace));
    Ok(found)
}
