//! Answers a watch with the events of the parts that the caller may see.

mod client;
mod joining;
mod merge;
mod upstream;

use std::{sync::Arc, time::Duration};

use axum::response::Response;
use futures_util::future::try_join_all;
use http::request::Parts;

use crate::{
    caller::Caller,
    collection::{Collection, Scope},
    failure::{Failure, Result},
    forward::warn,
    query::Start,
};
use client::Client;
pub(crate) use client::expired;
use joining::Joining;
use merge::Merge;

const LOST_ACCESS: &str = "you may no longer watch one of the namespaces";
const UNKNOWN_VERSION: &str = "coppice proxy cannot resume from this version";

/// Why a merged watch ends.
enum End {
    /// Its time is up, or a connection has closed. The client can resume it.
    Closed,
    Failed(Failure),
}

impl From<Failure> for End {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// Returns `None` if the caller may watch the kind in none of their namespaces.
pub(crate) async fn serve(
    caller: Caller,
    collection: Collection,
    head: &mut Parts,
) -> Result<Option<Response>> {
    let (start, timeout) = (collection.query.start()?, collection.query.timeout()?);
    let collection = Arc::new(collection);
    let visible = caller.visible(Duration::ZERO).await?;
    let parts = collection.parts(&visible);
    let is_namespaced = collection.scope == Scope::Namespaced;

    let mut is_partial = false;
    let (joining, resumed) = if let Start::After(version) = start {
        let Some(positions) = caller.history().resume(collection.key(&caller), version) else {
            if is_namespaced && parts.is_empty() {
                return Ok(None);
            }
            return expired(head, UNKNOWN_VERSION).await.map(Some);
        };
        let asked = positions.iter().map(|(part, at)| (part.clone(), at.version)).collect();
        let opened = upstream::open_all(&caller, &collection, asked).await?;
        // This includes a caller who may list but not watch, whom a 410 would send in circles.
        if is_namespaced && opened.is_empty() {
            return Ok(None);
        }
        // A new list takes away what the client may not see, but not what it may only not watch.
        let read = if collection.scope == Scope::Namespaces { "get" } else { "list" };
        let refused =
            positions.iter().filter(|(part, at)| at.objects > 0 && !opened.contains_key(*part));
        let reviews =
            Vec::from_iter(refused.map(|(part, _)| caller.may(collection.action(read, part))));
        is_partial = !reviews.is_empty();
        if try_join_all(reviews).await?.contains(&false) {
            return expired(head, LOST_ACCESS).await.map(Some);
        }
        let resumed =
            opened.into_iter().filter_map(|(part, it)| Some((*positions.get(&part)?, part, it)));
        (None, Vec::from_iter(resumed))
    } else {
        visible.vouch_for(&collection.query)?;
        let joining = Joining::open(&caller, &collection, visible, &parts).await?;
        let Some(joining) = joining.filter(|it| !is_namespaced || !it.is_empty()) else {
            return Ok(None);
        };
        (Some(joining), Vec::new())
    };

    let (client, mut response) = Client::accept(head).await?;
    if is_partial {
        warn(response.headers_mut(), "the watch leaves out what you may list but not watch");
    }
    let mut merge = Merge::new(caller, collection, client, start);
    resumed.into_iter().for_each(|(position, part, upstream)| merge.add(part, position, upstream));
    tokio::spawn(merge.run(joining, timeout));
    Ok(Some(response))
}
