//! Asks the server which kinds it has.

use std::sync::Arc;

use coppice_api::discovery::{self, ApiResource};
use coppice_client::{ApiError, Cluster};
use coppice_core::{ApiKind, Catalog};

/// Takes two requests. A group that is down is listed as unavailable, and fails no other.
pub async fn discover(cluster: &Cluster) -> Result<Catalog, ApiError> {
    let groups = cluster.api_groups().await?;
    let stale = discovery::versions(&groups).filter(|version| version.is_stale);
    Ok(Catalog {
        kinds: discovery::preferred(&groups).map(api_kind).collect(),
        unavailable: stale.map(|version| version.group.to_owned()).collect(),
    })
}

fn api_kind(served: ApiResource<'_>) -> Arc<ApiKind> {
    Arc::new(ApiKind {
        singular: served.singular.to_owned(),
        namespaced: served.namespaced,
        is_stored: served.supports(&["list", "watch", "create", "update", "delete"]),
        has_status_subresource: served.has_status,
        resource: Arc::new(served.resource),
    })
}
