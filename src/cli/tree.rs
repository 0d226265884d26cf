//! Reads the tree into a [`Query`]: with a few lists, or a level at a time for a caller who may
//! read only their own subtree.

use std::collections::BTreeSet;

use anyhow::Result;
use coppice_api::{Name, Resource};
use coppice_client::{ApiError, Cluster, Detail};
use coppice_core::Query;
use futures_util::{StreamExt, future::try_join_all, stream};
use serde_json::Value;

use super::{
    output::warn,
    read::{PARALLEL_READS, is_forbidden, list},
};

/// Objects, each with its kind.
pub type Objects = Vec<(String, Value)>;

/// Lists several kinds at once, in one namespace or in all.
pub async fn list_all(
    cluster: &Cluster,
    kinds: impl IntoIterator<Item = Resource>,
    namespace: Option<&str>,
) -> Result<Objects, ApiError> {
    let lists = kinds.into_iter().map(async |resource| {
        let detail =
            if resource == Resource::namespaces() { Detail::Metadata } else { Detail::Whole };
        let objects: Vec<Value> = list(cluster, resource.clone(), namespace, detail).await?;
        Ok::<Objects, ApiError>(objects.into_iter().map(|it| (resource.kind.clone(), it)).collect())
    });
    Ok(try_join_all(lists).await?.into_iter().flatten().collect())
}

/// Reads these kinds in the whole cluster.
pub async fn of_cluster(
    cluster: &Cluster,
    kinds: impl IntoIterator<Item = Resource>,
) -> Result<Query, ApiError> {
    let mut query = Query::default();
    for (kind, object) in list_all(cluster, kinds, None).await? {
        query.add(&kind, &object);
    }
    Ok(query)
}

/// Calls `read` for each root and then for each recorded child. A namespace that is forbidden is
/// passed to `on_forbidden`, and the query gets only its name.
pub async fn walk(
    roots: &[Name],
    read: impl AsyncFn(&Name) -> Result<Objects, ApiError>,
    on_forbidden: impl Fn(&Name, ApiError) -> Result<()>,
) -> Result<Query> {
    let (mut query, mut seen) = (Query::default(), BTreeSet::from_iter(roots.iter().cloned()));
    let mut level = Vec::from_iter(seen.iter().cloned());
    while !level.is_empty() {
        let reads = stream::iter(&level).map(|name| read(name)).buffered(PARALLEL_READS);
        for (name, objects) in level.iter().zip(reads.collect::<Vec<_>>().await) {
            query.add_name(name.clone());
            match objects {
                Ok(objects) => objects.iter().for_each(|(kind, object)| query.add(kind, object)),
                Err(error) if is_forbidden(&error) => on_forbidden(name, error)?,
                Err(error) => return Err(error.into()),
            }
        }
        let children = level.iter().filter_map(|name| query.get(name)).flat_map(|it| it.children());
        level = children.filter(|&child| seen.insert(child.clone())).cloned().collect();
    }
    Ok(query)
}

/// Returns the kinds that record each namespace's place in the tree.
pub fn edges() -> [Resource; 2] {
    [Resource::hierarchies(), Resource::anchors()]
}

/// Reads only the shape of the subtrees under `roots`.
pub async fn below(cluster: &Cluster, roots: &[Name]) -> Result<Query> {
    let on_forbidden = |name: &Name, error: ApiError| {
        if roots.contains(name) {
            return Err(error.into());
        }
        warn(&format!("you may not see what is below namespace {name:?}"));
        Ok(())
    };
    walk(roots, async |name| list_all(cluster, edges(), Some(name)).await, on_forbidden).await
}
