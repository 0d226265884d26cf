//! Reads what is drawn: in six lists, or a namespace at a time for those who may see only their own.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use coppice_api::{
    Name, Resource,
    json::{elements, text},
    keys,
};
use coppice_client::{ApiError, Cluster, Detail, Path};
use futures_util::{StreamExt, TryStreamExt, future::try_join_all, stream};
use serde_json::Value;

use super::forest::Forest;
use crate::cli::{
    output::warn,
    read::{PARALLEL_READS, if_allowed, list, namespace_path},
};

/// Each object with its kind.
type Found = Vec<(String, Value)>;

fn namespaced() -> [Resource; 4] {
    [Resource::hierarchies(), Resource::anchors(), Resource::quotas(), Resource::package_installs()]
}

async fn list_all(
    cluster: &Cluster,
    kinds: impl IntoIterator<Item = Resource>,
    namespace: Option<&str>,
) -> Result<Found, ApiError> {
    let lists = kinds.into_iter().map(async |resource| {
        let objects: Vec<Value> = list(cluster, resource.clone(), namespace, Detail::Whole).await?;
        Ok::<Found, ApiError>(objects.into_iter().map(|it| (resource.kind.clone(), it)).collect())
    });
    Ok(try_join_all(lists).await?.into_iter().flatten().collect())
}

pub async fn read(cluster: &Cluster, roots: &[Name], forest: &mut Forest) -> Result<()> {
    let kinds = [Resource::namespaces(), Resource::tenants()].into_iter().chain(namespaced());
    let found = match if_allowed(list_all(cluster, kinds, None).await)? {
        Some(found) => found,
        None if roots.is_empty() => bail!(
            "you may not read the whole cluster; name your subtree, as in `coppice graph NAMESPACE`"
        ),
        None => below(cluster, roots).await?,
    };
    found.iter().for_each(|(kind, object)| forest.add(kind, object));
    Ok(())
}

async fn below(cluster: &Cluster, roots: &[Name]) -> Result<Found> {
    let (mut found, mut seen) = (Found::new(), BTreeSet::from_iter(roots.iter().cloned()));
    let mut level = Vec::from_iter(seen.iter().cloned());
    while !level.is_empty() {
        let reads = stream::iter(&level)
            .map(|name| async move { anyhow::Ok((name, if_allowed(one(cluster, name).await)?)) });
        let mut next = Vec::new();
        for (name, objects) in reads.buffered(PARALLEL_READS).try_collect::<Vec<_>>().await? {
            match objects {
                None if roots.contains(name) => bail!("you may not read namespace {name:?}"),
                None => warn(&format!("you may not read namespace {name:?}, so it is left out")),
                Some(objects) => {
                    let children =
                        objects.iter().flat_map(|(_, it)| elements(it, "/status/children"));
                    next.extend(
                        children
                            .map(|it| Name::from(text(it, "")))
                            .filter(|it| seen.insert(it.clone())),
                    );
                    found.extend(objects);
                }
            }
        }
        level = next;
    }
    Ok(found)
}

async fn one(cluster: &Cluster, name: &Name) -> Result<Found, ApiError> {
    let Some(namespace) = cluster.get(namespace_path(name)).await? else { return Ok(Found::new()) };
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
