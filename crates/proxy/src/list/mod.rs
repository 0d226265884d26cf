//! Answers a list with what the caller may see, and records it for a watch that follows.

mod snapshot;

use std::{num::NonZeroUsize, time::Duration};

use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use coppice_api::Name;
use http::header;
use serde_json::json;

use crate::{
    caller::Caller,
    collection::{Collection, Scope},
    cursor::Cursor,
    failure::Result,
    forward::{JSON, warn},
    history::{Position, Positions, Step, TrailId},
    limits::Permit,
    page::Envelope,
    visible::INCOMPLETE,
};
pub(crate) use snapshot::{Reader, Snapshot};

/// How often a list is begun again if a Namespace changes meanwhile.
const RETRIES: usize = 3;
const RETRY_PAUSE: Duration = Duration::from_millis(25);

/// A response that counts against the caller's budget until it has been sent.
struct Held(Vec<u8>, #[expect(dead_code, reason = "it is held for its Drop")] Vec<Permit>);

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Returns `None` if the caller may list the kind in none of their namespaces.
pub(crate) async fn serve(
    caller: &Caller,
    collection: &Collection,
    from: Option<&Cursor>,
) -> Result<Option<Response>> {
    let limit = collection.query.limit()?.unwrap_or(NonZeroUsize::MAX);
    let exact = from.map(|it| it.version).or(collection.query.exact_version()?);
    let mut retries = 0..RETRIES;
    let (visible, parts, snapshot) = loop {
        let visible = caller.visible(Duration::ZERO).await?;
        visible.vouch_for(&collection.query)?;
        let parts = collection.parts(&visible);
        let reader = Reader { caller, collection, visible: &visible, parts: &parts };
        let snapshot = reader.read(exact, from, limit).await?;
        if exact.is_some() || snapshot.is_consistent() || retries.next().is_none() {
            break (visible, parts, snapshot);
        }
        tokio::time::sleep(RETRY_PAUSE).await;
    };
    if snapshot.parts.is_empty() && from.is_none() && collection.scope == Scope::Namespaced {
        return Ok(None);
    }

    let trail = record(caller, collection, &parts, &snapshot, from);
    let Snapshot { envelope, version, parts, next, permits } = snapshot;
    let mut metadata = json!({});
    let token = next.map(|next| Cursor { trail, ..next }.encode());
    let version = version.map(|version| version.to_string());
    json_patch::merge(&mut metadata, &json!({"resourceVersion": version, "continue": token}));
    let envelope = envelope
        .unwrap_or_else(|| Envelope::of_list(&collection.resource, collection.query.detail));
    let items = Vec::from_iter(parts.into_iter().flat_map(|part| part.items));
    let body = Bytes::from_owner(Held(envelope.join(&metadata, &items), permits));
    let mut response = ([(header::CONTENT_TYPE, JSON)], body).into_response();
    if !visible.is_complete {
        warn(response.headers_mut(), INCOMPLETE);
    }
    Ok(Some(response))
}

/// Records a page. The parts that later pages will show are on record from the first, since a client
/// may watch without asking for those.
fn record(
    caller: &Caller,
    collection: &Collection,
    parts: &[Name],
    snapshot: &Snapshot,
    from: Option<&Cursor>,
) -> Option<TrailId> {
    let (key, version) = (collection.key(caller), snapshot.version?);
    let order = |cursor: &Cursor| collection.order(&cursor.part);
    let (start, end) = (from.map(order).unwrap_or_default(), snapshot.next.as_ref().map(order));
    let add_page = |positions: &mut Positions| {
        // A part of this page that has refused is new to the client if it ever allows it. One of
        // which the client has objects stays, so that the watch expires.
        positions.retain(|part, position| {
            let place = collection.order(part);
            position.objects > 0 || place < start || end.as_ref().is_some_and(|end| place >= *end)
        });
        for part in &snapshot.parts {
            part.add_to(positions, version);
        }
    };
    let mut history = caller.history();
    if let Some(from) = from {
        add_page(history.of_list(key, from.trail?)?);
        return from.trail;
    }
    let mut positions = parts.iter().map(|it| (it.clone(), Position::at(version))).collect();
    add_page(&mut positions);
    Some(history.begin(key, positions, Step::Sent(version)))
}
