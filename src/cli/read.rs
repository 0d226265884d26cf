//! Reads objects for a caller who may lack permission to read some of them.

use anyhow::{Context, Result, bail};
use coppice_api::{Metadata, Name, Resource, keys};
use coppice_client::{ApiError, Cluster, Detail, Path};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

pub const PARALLEL_READS: usize = 16;

/// An object of any kind.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Named {
    pub metadata: Metadata,
}

pub fn namespace_path(name: &str) -> Path {
    Path::of(&Resource::namespaces(), None).join(name)
}

pub fn hierarchy_path(namespace: &str) -> Path {
    Path::of(&Resource::hierarchies(), Some(namespace)).join(keys::HIERARCHY_NAME)
}

pub fn anchor_path(parent: &str, child: &str) -> Path {
    Path::of(&Resource::anchors(), Some(parent)).join(child)
}

pub fn is_forbidden(error: &ApiError) -> bool {
    error.code() == Some(403)
}

/// Turns a Forbidden error into `None`.
pub fn if_allowed<T>(result: Result<T, ApiError>) -> Result<Option<T>, ApiError> {
    match result {
        Err(error) if is_forbidden(&error) => Ok(None),
        result => result.map(Some),
    }
}

pub fn typed<T: DeserializeOwned>(object: &Value) -> Result<T> {
    T::deserialize(object).context("the server sent an object that cannot be read")
}

pub async fn get<T: DeserializeOwned>(cluster: &Cluster, path: Path) -> Result<Option<T>> {
    cluster.get(path).await?.as_ref().map(typed).transpose()
}

/// Returns a namespace's metadata, or `None` if reading it is forbidden. Fails if it is not found.
pub async fn namespace(cluster: &Cluster, name: &Name) -> Result<Option<Metadata>> {
    match if_allowed(cluster.get(namespace_path(name)).await)? {
        Some(Some(object)) => Ok(Some(typed::<Named>(&object)?.metadata)),
        Some(None) => bail!("namespace {name:?} not found"),
        None => Ok(None),
    }
}

/// Lists a resource. An object that cannot be parsed is skipped, so that it cannot hide the rest.
pub async fn list<T: DeserializeOwned>(
    cluster: &Cluster,
    resource: Resource,
    namespace: Option<&str>,
    detail: Detail,
) -> Result<Vec<T>, ApiError> {
    let mut items = Vec::new();
    let each = |item| items.extend(serde_json::from_value(item));
    match cluster.list(Path::of(&resource, namespace), detail, each).await {
        Ok(_) => Ok(items),
        Err(ApiError::Refused { code: 404, .. }) => Err(ApiError::Refused {
            code: 404,
            message: format!(
                "this cluster has no {}; run `coppice install`",
                resource.group_resource()
            ),
        }),
        Err(error) => Err(error),
    }
}
