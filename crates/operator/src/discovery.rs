//! API discovery, which asks the server which kinds it serves.

use std::sync::Arc;

use coppice_api::discovery::{self, ApiResource};
use coppice_client::{ApiError, Cluster};
use coppice_core::{ApiKind, Catalog};

/// Returns the kinds that the server serves, using two requests. An API group that is down is
/// reported as unavailable, and does not affect the others.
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
