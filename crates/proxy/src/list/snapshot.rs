//! Reads the parts of a collection at one resourceVersion, a page at a time.

use std::num::NonZeroUsize;

use axum::body::Body;
use bytes::Bytes;
use coppice_api::Name;
use coppice_client::{Detail, Path};
use futures_util::future::join_all;
use http::StatusCode;
use http_body_util::BodyExt;
use tokio::time::timeout;

use crate::{
    caller::{CONCURRENCY, Caller, DEADLINE},
    collection::{Collection, Scope},
    cursor::Cursor,
    failure::{Failure, Result, if_allowed},
    history::{Position, Positions},
    limits::Permit,
    page::{Envelope, Page},
    visible::Visible,
};

pub(crate) struct Reader<'a> {
    pub caller: &'a Caller,
    pub collection: &'a Collection,
    pub visible: &'a Visible,
    /// The parts to try, in the API server's order.
    pub parts: &'a [Name],
}

/// One page of a merged list.
#[derive(Default)]
pub(crate) struct Snapshot {
    pub envelope: Option<Envelope>,
    pub version: Option<u64>,
    /// The parts that the caller may see.
    pub parts: Vec<Listed>,
    pub next: Option<Cursor>,
    pub permits: Vec<Permit>,
}

pub(crate) struct Listed {
    pub name: Name,
    /// This is above the snapshot's only for a Namespace that had to be read by a GET.
    pub version: Option<u64>,
    pub items: Vec<Bytes>,
}

/// An answer whose body has yet to be read.
enum Reply {
    List(Body),
    Object(Body),
    /// The caller may see the part, and the selectors match nothing in it.
    Nothing,
    Forbidden,
}

impl Listed {
    /// Counts these items towards the part's position in a snapshot at `version`.
    pub fn add_to(&self, positions: &mut Positions, version: u64) {
        let position = positions.entry(self.name.clone()).or_insert(Position::at(version));
        position.version = self.version.unwrap_or(version).max(version);
        position.objects += self.items.len();
    }
}

impl Snapshot {
    pub fn is_consistent(&self) -> bool {
        self.parts.iter().all(|part| part.version <= self.version)
    }

    /// Whether it is known at which version to ask, or that the API has no versions.
    fn has_begun(&self) -> bool {
        self.version.is_some() || self.envelope.is_some()
    }
}

impl Reader<'_> {
    /// Reads up to `limit` items, at the `exact` version or else at the latest.
    pub async fn read(
        &self,
        exact: Option<u64>,
        from: Option<&Cursor>,
        limit: NonZeroUsize,
    ) -> Result<Snapshot> {
        let mut snapshot = Snapshot { version: exact, ..Snapshot::default() };
        if exact.is_none() && self.collection.scope != Scope::Namespaced {
            snapshot.version = Some(self.latest_version().await?);
        }
        let start = from.map(|it| self.collection.order(&it.part)).unwrap_or_default();
        let skipped = self.parts.partition_point(|part| self.collection.order(part) < start);
        let (mut tried, mut found) = (0, 0);
        loop {
            // Without versions there is no snapshot that a next page could continue.
            let room = |found: usize, snapshot: &Snapshot| match snapshot.version {
                None if snapshot.has_begun() => usize::MAX,
                _ => limit.get().saturating_sub(found),
            };
            // Ask as many parts at once as are likely to fill the page. The first to answer sets
            // the version, so until then the others' answers are of no use.
            let had_begun = snapshot.has_begun();
            let width = match found {
                _ if !had_begun => tried,
                0 => room(found, &snapshot),
                _ => room(found, &snapshot).saturating_mul(tried).div_ceil(found),
            };
            let wave = self.parts.iter().skip(skipped + tried).take(width.clamp(1, CONCURRENCY));
            let (version, asked) = (snapshot.version, room(found, &snapshot));
            let requests =
                wave.map(|part| async move { (part, self.open(part, version, from, asked).await) });
            let replies = join_all(requests.collect::<Vec<_>>()).await;
            if replies.is_empty() {
                return Ok(snapshot);
            }
            for (part, reply) in replies {
                let room = room(found, &snapshot);
                let mut page = self.receive(reply?, &mut snapshot).await?;
                if page.as_ref().is_some_and(|it| it.items.len() > room) && version.is_some() {
                    let reply = self.open(part, version, from, room).await?;
                    page = self.receive(reply, &mut snapshot).await?;
                }
                tried += 1;
                let Some(Page { envelope, version, token, items }) = page else { continue };
                found += items.len();
                if !snapshot.has_begun() {
                    snapshot.version = version;
                }
                // An empty Table may have no columns.
                if snapshot.envelope.is_none() || found == items.len() && found > 0 {
                    snapshot.envelope = Some(envelope);
                }
                snapshot.parts.push(Listed { name: part.clone(), version, items });

                let following = self.parts.get(skipped + tried).filter(|_| found >= limit.get());
                let next = if token.is_some() { Some(part) } else { following };
                match (next, snapshot.version) {
                    (Some(part), Some(version)) => {
                        snapshot.next =
                            Some(Cursor { version, part: part.clone(), token, trail: None });
                        return Ok(snapshot);
                    }
                    _ if token.is_some() => {
                        return Err(Failure::unreadable("it has pages, and no resourceVersion"));
                    }
                    _ if !had_begun => break,
                    _ => {}
                }
            }
        }
    }

    /// Returns a current version of Namespaces or Tenants, even if the caller may list none.
    async fn latest_version(&self) -> Result<u64> {
        let Visible { owned, tenants, version, .. } = self.visible;
        let listable = if self.collection.scope == Scope::Tenants { tenants } else { owned };
        let mut listed = None;
        if let Some(name) = listable.first() {
            let path = Path::of(&self.collection.resource, None).only(name);
            if let Some(body) =
                if_allowed(self.caller.open(path, Detail::Metadata.of_list()).await)?
            {
                listed = Page::parse(&self.collect(body, &mut Vec::new()).await?)?.version;
            }
        }
        let unknown = || Failure::new(StatusCode::SERVICE_UNAVAILABLE, "Coppice does not answer");
        listed.or(*version).ok_or_else(unknown)
    }

    async fn open(
        &self,
        part: &Name,
        version: Option<u64>,
        from: Option<&Cursor>,
        limit: usize,
    ) -> Result<Reply> {
        let mut path = self.collection.path(part);
        // A list without a limit has one that no namespace reaches.
        if let Ok(limit) = i32::try_from(limit) {
            path = path.with("limit", &limit.to_string());
        }
        let token = from.filter(|it| it.part == *part).and_then(|it| it.token.as_deref());
        path = match (token, version) {
            (Some(token), _) => path.with("continue", token),
            (None, Some(version)) => path
                .with("resourceVersion", &version.to_string())
                .with("resourceVersionMatch", "Exact"),
            (None, None) => path,
        };
        match if_allowed(self.caller.open(path, self.collection.query.detail.of_list()).await)? {
            Some(body) => Ok(Reply::List(body)),
            None if self.collection.scope == Scope::Namespaces => match self.get(part).await {
                Err(it) if [StatusCode::FORBIDDEN, StatusCode::NOT_FOUND].contains(&it.code()) => {
                    Ok(Reply::Forbidden)
                }
                reply => reply,
            },
            None => Ok(Reply::Forbidden),
        }
    }

    /// Gets a Namespace. A RoleBinding in it allows that, but no list.
    async fn get(&self, name: &Name) -> Result<Reply> {
        let Collection { resource, query, .. } = self.collection;
        let path = Path::of(resource, None).join(name);
        if query.has_selectors() {
            let body = self.caller.open(path.clone(), Detail::Whole.of_object()).await?;
            let namespace = serde_json::from_slice(&self.collect(body, &mut Vec::new()).await?);
            if !query.selects(&namespace.map_err(Failure::unreadable)?)? {
                return Ok(Reply::Nothing);
            }
        }
        let path = query.pass_on(["includeObject"], path);
        self.caller.open(path, query.detail.of_object()).await.map(Reply::Object)
    }

    async fn receive(&self, reply: Reply, snapshot: &mut Snapshot) -> Result<Option<Page>> {
        let Collection { resource, query, .. } = self.collection;
        let permits = &mut snapshot.permits;
        Ok(Some(match reply {
            Reply::Forbidden => return Ok(None),
            Reply::List(body) => Page::parse(&self.collect(body, permits).await?)?,
            Reply::Object(body) => {
                Page::of_object(&self.collect(body, permits).await?, resource, query.detail)?
            }
            Reply::Nothing => {
                let envelope = Envelope::of_list(resource, query.detail);
                Page { envelope, version: None, token: None, items: Vec::new() }
            }
        }))
    }

    /// Reads a body, within the caller's budget.
    async fn collect(&self, mut body: Body, permits: &mut Vec<Permit>) -> Result<Bytes> {
        let mut chunks = Vec::new();
        while let Some(frame) =
            timeout(DEADLINE, body.frame()).await.map_err(Failure::unreadable)?
        {
            let chunk = frame.map_err(Failure::unreadable)?.into_data().unwrap_or_default();
            permits.push(self.caller.session.list_bytes.take(chunk.len())?);
            chunks.push(chunk);
        }
        Ok(chunks.concat().into())
    }
}
