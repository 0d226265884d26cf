//! Lists and watches one stream for as long as the core wants it.
//!
//! This implements list and watch itself, because the core needs what kube's watcher hides: when a
//! list began, its resourceVersion, and whether the watch is failing.

use std::{sync::Arc, time::Duration};

use coppice_api::json::text;
use coppice_client::{ApiError, Change, ChangeType, Changes, Cluster, Detail, Path, WATCH_GRACE};
use coppice_core::{Event, Observed, Outcome, Request, ResourceVersion, Verb, Watch};
use serde_json::Value;
use tokio::{
    sync::mpsc::Sender,
    time::{Instant, sleep, sleep_until},
};
use tracing::{info, warn};

use crate::requests::{self, revision};

/// The informers' `timeoutSeconds`. It is short, since a dead watch delays revocations until then.
const MODEL_TERM: Duration = Duration::from_secs(10);
/// How often an idle watch checks whether etcd was restored to an older resourceVersion.
const ROLLBACK_CHECK: Duration = Duration::from_secs(25);
const FIRST_RETRY: Duration = Duration::from_millis(200);
const LAST_RETRY: Duration = Duration::from_secs(3);

struct Informer {
    cluster: Cluster,
    watch: Watch,
    events: Sender<Event>,
    /// The resourceVersion to resume the watch from. `None` means that a list is needed.
    position: Option<ResourceVersion>,
    /// The last error reported to the core, until the watch recovers.
    trouble: Option<String>,
    retry_in: Duration,
    /// When the server last confirmed that it has reached `position`.
    confirmed_at: Instant,
}

pub(crate) async fn follow(cluster: Cluster, watch: Watch, events: Sender<Event>) {
    let (retry_in, confirmed_at) = (FIRST_RETRY, Instant::now());
    let mut informer =
        Informer { cluster, watch, events, position: None, trouble: None, retry_in, confirmed_at };
    loop {
        let (position, began) = (informer.position, Instant::now());
        let result = match position {
            None => informer.list().await,
            Some(position) => informer.watch_from(position).await,
        };
        if let Err(error) = result {
            if error.code().is_none() && began.elapsed() >= MODEL_TERM + WATCH_GRACE {
                informer.went_silent(began);
            }
            informer.recover(error).await;
        }
    }
}

fn request(watch: &Watch) -> (Path, Detail) {
    let detail = if watch.metadata_only() { Detail::Metadata } else { Detail::Whole };
    if let Some((namespace, name)) = watch.only() {
        let path = Path::of(&watch.resource, Some(namespace));
        return (path.with("fieldSelector", &format!("metadata.name={name}")), detail);
    }
    let path = Path::of(&watch.resource, None);
    match watch.required_label() {
        Some(label) => (path.with("labelSelector", label), detail),
        None => (path, detail),
    }
}

fn read(watch: &Watch, object: Value) -> Result<Observed, ApiError> {
    watch.read(object).map_err(|error| ApiError::NoAnswer(error.to_string()))
}

pub(crate) async fn list(
    cluster: &Cluster,
    watch: &Watch,
) -> Result<(Vec<Observed>, ResourceVersion), ApiError> {
    let ((path, detail), mut objects) = (request(watch), Vec::new());
    let listed = cluster
        .list(path, detail, |item| objects.push(read(watch, item).map(Observed::without_content)))
        .await?;
    Ok((objects.into_iter().collect::<Result<_, _>>()?, revision(&listed)?))
}

impl Informer {
    async fn tell(&self, event: Event) {
        // Sending fails only if the driver has ended, and then this task is about to be aborted.
        let _ = self.events.send(event).await;
    }

    async fn list(&mut self) -> Result<(), ApiError> {
        self.tell(Event::Listing(self.watch.stream)).await;
        let (objects, position) = list(&self.cluster, &self.watch).await?;
        info!(kind = %self.watch.resource.group_resource(), count = objects.len(), "listed");
        (self.position, self.trouble, self.confirmed_at) = (Some(position), None, Instant::now());
        self.tell(Event::Listed(self.watch.stream, objects, position)).await;
        Ok(())
    }

    async fn watch_from(&mut self, position: ResourceVersion) -> Result<(), ApiError> {
        let (stream, (path, detail), began) =
            (self.watch.stream, request(&self.watch), Instant::now());
        let path = path.with("resourceVersion", &position.to_string());
        let opened = Changes::open_for(MODEL_TERM, &self.cluster, path, detail).await;
        // Relist after an outage: etcd may have been restored and have passed our resourceVersion
        // again. A watch from there would be accepted, and would miss the changes in between.
        if opened.as_ref().is_err_and(|error| error.code().is_none_or(|code| code >= 500)) {
            self.position = None;
        }
        let mut changes = opened?.without_managed_fields();
        if self.trouble.take().is_some() {
            self.tell(Event::Resumed(stream)).await;
        }
        while let Some(Change { r#type, object }) = changes.next().await? {
            let reached = revision(text(&object, "/metadata/resourceVersion"))?;
            match r#type {
                ChangeType::Added | ChangeType::Modified => {
                    self.tell(Event::Changed(stream, read(&self.watch, object)?)).await;
                }
                ChangeType::Deleted => {
                    self.tell(Event::Removed(stream, read(&self.watch, object)?)).await
                }
                ChangeType::Bookmark | ChangeType::Error => {}
            }
            (self.position, self.retry_in) = (Some(reached), FIRST_RETRY);
            self.confirmed_at = Instant::now();
        }
        if self.confirmed_at.elapsed() >= ROLLBACK_CHECK {
            self.check_for_rollback().await?;
        }
        // Pause to avoid a tight loop if the server ends every watch at once.
        sleep_until(began + FIRST_RETRY).await;
        Ok(())
    }

    /// Detects an etcd restore. The server accepts a watch from a resourceVersion that etcd has not
    /// reached, and then sends nothing.
    async fn check_for_rollback(&mut self) -> Result<(), ApiError> {
        let resource = Arc::clone(&self.watch.resource);
        let request = Request { resource, namespace: None, verb: Verb::ListOne };
        match requests::send(&self.cluster.unthrottled(), request).await {
            Outcome::Listed(current, _) if Some(current) < self.position => {
                self.position = None;
                return Err(ApiError::NoAnswer(format!(
                    "etcd has gone back to revision {current}"
                )));
            }
            Outcome::Listed(..) => self.confirmed_at = Instant::now(),
            _ => {}
        }
        Ok(())
    }

    /// Reconnects only when a fixed watch stalls, since another kind may be served by an
    /// aggregated API that hangs independently.
    fn went_silent(&self, since: Instant) {
        if self.watch.stream.is_fixed()
            && !self.watch.stream.is_optional()
            && let Err(error) = self.cluster.reconnect(since)
        {
            warn!(%error, "cannot replace the connections");
        }
    }

    async fn recover(&mut self, error: ApiError) {
        let (stream, cause) = (self.watch.stream, error.to_string());
        // Relist on 404, 410 (resourceVersion too old) and 504 (the watch cache is behind it).
        if matches!(error.code(), Some(404 | 410 | 504)) {
            self.position = None;
        }
        if error.code() != Some(410) && self.trouble.as_ref() != Some(&cause) {
            warn!(kind = %self.watch.resource.group_resource(), %error, "cannot watch");
            self.trouble = Some(cause.clone());
            self.tell(match error.code() {
                Some(404) => Event::Gone(stream),
                _ => Event::Interrupted(stream, cause),
            })
            .await;
        }
        sleep(self.retry_in).await;
        self.retry_in = LAST_RETRY.min(self.retry_in * 2);
    }
}
