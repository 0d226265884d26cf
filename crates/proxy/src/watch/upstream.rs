//! The watches at the API server, one for each part.

use std::collections::BTreeMap;

use axum::body::Body;
use bytes::{Bytes, BytesMut};
use coppice_api::Name;
use coppice_client::Path;
use futures_util::{
    StreamExt,
    future::try_join_all,
    stream::{self, BoxStream},
};
use http_body_util::BodyExt;

use super::End;
use crate::{
    caller::Caller,
    collection::{Collection, Scope},
    event::Event,
    failure::{Result, if_allowed},
    limits::Permit,
};

pub(super) struct Upstream {
    body: Body,
    unread: BytesMut,
    columns: Option<Bytes>,
    _permit: Permit,
}

/// Watches each part from its version, and returns those that the caller may watch.
pub(super) async fn open_all(
    caller: &Caller,
    collection: &Collection,
    parts: Vec<(Name, u64)>,
) -> Result<BTreeMap<Name, Upstream>> {
    // Refuse before anything is sent.
    let permits =
        parts.iter().map(|_| caller.session.watches.take(1)).collect::<Result<Vec<_>>>()?;
    let requests = parts.into_iter().zip(permits).map(|((part, version), _permit)| async move {
        let body = open(caller, collection, &part, version).await?;
        let upstream =
            |body: Body| Upstream { body, unread: BytesMut::new(), columns: None, _permit };
        Result::<_>::Ok(body.map(|body| (part, upstream(body))))
    });
    Ok(try_join_all(requests.collect::<Vec<_>>()).await?.into_iter().flatten().collect())
}

async fn open(
    caller: &Caller,
    collection: &Collection,
    part: &Name,
    version: u64,
) -> Result<Option<Body>> {
    let watch = |path: Path| async move {
        let path = path.with("watch", "true").with("allowWatchBookmarks", "true");
        let path = path.with("resourceVersion", &version.to_string());
        if_allowed(caller.open(path, collection.query.detail.of_object()).await)
    };
    match watch(collection.path(part)).await? {
        // A RoleBinding in a namespace allows watching that Namespace only at this older path.
        None if collection.scope == Scope::Namespaces => {
            watch(collection.select(Path::raw("/api/v1/watch/namespaces").join(part), part)).await
        }
        body => Ok(body),
    }
}

impl Upstream {
    /// Returns the part's events, and then why there are no more.
    pub fn events(self, part: Name) -> BoxStream<'static, Result<(Name, Event), End>> {
        let next = |(mut upstream, part): (Self, Name)| async move {
            let event = upstream.next().await.map(|event| (part.clone(), event));
            Some((event, (upstream, part)))
        };
        stream::unfold((self, part), next).boxed()
    }

    async fn next(&mut self) -> Result<Event, End> {
        let mut searched = 0;
        loop {
            if let Some(end) =
                memchr::memchr(b'\n', self.unread.get(searched..).unwrap_or_default())
            {
                let line = self.unread.split_to(searched + end + 1).freeze();
                if self.unread.is_empty() {
                    // Or each quiet watch would keep room for the largest object that it has seen.
                    self.unread = BytesMut::new();
                }
                return Ok(Event::parse(&line, &mut self.columns)?);
            }
            searched = self.unread.len();
            let frame = self.body.frame().await.and_then(Result::ok).ok_or(End::Closed)?;
            self.unread.extend_from_slice(&frame.into_data().unwrap_or_default());
        }
    }
}
