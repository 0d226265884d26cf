//! One watch request, read an event at a time.

use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use http::Method;
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    cluster::{ApiError, Cluster, Detail, within},
    json,
    path::Path,
};

/// The default `timeoutSeconds`. The server then ends the watch, so a longer silence means that the
/// connection is dead.
const TERM: Duration = Duration::from_secs(60);
/// How long a watch may stay silent beyond its `timeoutSeconds` before it counts as dead.
pub const WATCH_GRACE: Duration = Duration::from_secs(5);

/// The type of a watch event.
#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum ChangeType {
    /// The object was created, or has started to match the selector.
    Added,
    /// The object was updated.
    Modified,
    /// The object was deleted, or no longer matches the selector.
    Deleted,
    /// The event only reports the resourceVersion that the watch has reached.
    Bookmark,
    /// The watch has failed. [`Changes::next`] returns this as an error, and never as an event.
    Error,
}

/// One watch event.
pub struct Change {
    /// What happened to the object.
    pub r#type: ChangeType,
    /// The object after the change, or its last state if it was deleted.
    pub object: Value,
}

impl Change {
    fn parse(line: &[u8], skipped: &[&str]) -> serde_json::Result<Self> {
        let mut json = json::parse_skipping(line, skipped)?;
        let mut take = |field: &str| json.get_mut(field).map(Value::take).unwrap_or_default();
        Ok(Self { r#type: serde_json::from_value(take("type"))?, object: take("object") })
    }
}

/// An open watch, from which events are read one at a time.
pub struct Changes {
    body: Body,
    time_limit: Duration,
    /// The path of a field to skip when parsing each event.
    skipped: &'static [&'static str],
    partial: Vec<u8>,
    unread: Bytes,
}

impl Changes {
    /// Starts a watch with bookmarks on `path`. The server ends it after a minute.
    pub async fn open(cluster: &Cluster, path: Path, detail: Detail) -> Result<Self, ApiError> {
        Self::open_for(TERM, cluster, path, detail).await
    }

    /// Like [`Self::open`], but the server ends the watch after `term`.
    pub async fn open_for(
        term: Duration,
        cluster: &Cluster,
        path: Path,
        detail: Detail,
    ) -> Result<Self, ApiError> {
        let path = (path.with("watch", "true").with("allowWatchBookmarks", "true"))
            .with("timeoutSeconds", &term.as_secs().to_string());
        // Skip the rate limit, since time spent in its queue would look like a dead connection.
        let (cluster, time_limit) = (cluster.unthrottled(), term + WATCH_GRACE);
        let response = within(time_limit, async {
            Ok(cluster.open(Method::GET, path, detail.of_object(), None).await?)
        });
        let body = response.await?.into_body();
        Ok(Self { body, time_limit, skipped: &[], partial: Vec::new(), unread: Bytes::new() })
    }

    /// Skips each object's `managedFields`, to save the work of decoding them.
    pub fn without_managed_fields(self) -> Self {
        Self { skipped: &["object", "metadata", "managedFields"], ..self }
    }

    /// Returns the next event, or `None` when the server has ended the watch.
    pub async fn next(&mut self) -> Result<Option<Change>, ApiError> {
        loop {
            if let Some(line) = self.take_line() {
                let change =
                    Change::parse(&line, self.skipped).map_err(|e| ApiError::no_answer(&e))?;
                if let ChangeType::Error = change.r#type {
                    let code = change.object.get("code").and_then(Value::as_u64);
                    let code = code.and_then(|code| code.try_into().ok()).unwrap_or(500);
                    return Err(ApiError::refusal(code, Some(&change.object)));
                }
                return Ok(Some(change));
            }
            let frame = async {
                (self.body.frame().await.transpose()).map_err(|e| ApiError::no_answer(&e))
            };
            let Some(frame) = within(self.time_limit, frame).await? else {
                return Ok(None);
            };
            self.unread = frame.into_data().unwrap_or_default();
        }
    }

    fn take_line(&mut self) -> Option<Bytes> {
        let Some(end) = memchr::memchr(b'\n', &self.unread) else {
            self.partial.extend_from_slice(&std::mem::take(&mut self.unread));
            return None;
        };
        let line = self.unread.split_to(end + 1);
        if self.partial.is_empty() {
            return Some(line);
        }
        self.partial.extend_from_slice(&line);
        Some(std::mem::take(&mut self.partial).into())
    }
}
