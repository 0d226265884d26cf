//! Sends and reports the writes of `install` and `uninstall`. A dry run only reports them.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use coppice_api::{json::text, keys};
use coppice_client::{ApiError, Cluster};
use http::Method;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::{name_of, namespace_of, path_of, read, title};

const TIMEOUT: Duration = Duration::from_secs(60);
/// How long an API server may go on calling a webhook whose configuration is gone.
const FORGETTING_TIME: Duration = Duration::from_secs(15);
const PAUSE: Duration = Duration::from_millis(100);

/// Whether a [`Writer`] sends its writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Writes are sent to the API server.
    Real,
    /// Writes are reported, but never sent.
    DryRun,
}

/// A progress report from a [`Writer`] to its listener.
#[derive(Clone, Copy, Debug)]
pub enum Report<'a> {
    /// The result of a write to one object.
    Object {
        /// The object's kind, such as `Deployment`.
        kind: &'a str,
        /// The object's namespace, which is empty if it is cluster-scoped.
        namespace: &'a str,
        /// The object's name.
        name: &'a str,
        /// What the write did.
        change: Change,
    },
    /// A warning or advice for the user.
    Note(&'a str),
}

/// What a write did to an object, or would do in a dry run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// The object was created.
    Created,
    /// The object existed, and was updated.
    Configured,
    /// The object was already up to date.
    Unchanged,
    /// The object was deleted.
    Deleted,
    /// The Deployment was scaled to this number of replicas.
    Scaled(u64),
    /// Coppice's finalizer was removed.
    Released,
    /// An annotation that a later Coppice or Helm command reads was updated.
    Annotated,
}

/// Writes to a cluster, and reports each write to a listener.
pub struct Writer<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) effect: Effect,
    listener: &'a dyn Fn(Report<'_>),
}

impl<'a> Writer<'a> {
    /// Returns a writer that calls `listener` for each write and each note.
    pub fn new(cluster: &'a Cluster, effect: Effect, listener: &'a dyn Fn(Report<'_>)) -> Self {
        Self { cluster, effect, listener }
    }

    pub(super) fn report(&self, object: &Value, change: Change) {
        let (kind, namespace, name) =
            (text(object, "/kind"), namespace_of(object), name_of(object));
        (self.listener)(Report::Object { kind, namespace, name, change });
    }

    pub(super) fn note(&self, note: &str) {
        (self.listener)(Report::Note(note));
    }

    pub(super) async fn apply(&self, object: &Value) -> Result<()> {
        // Wait for a terminating object to go. An apply would succeed, and then be deleted with it.
        let mut before = read(self.cluster, object).await?;
        self.wait_while(async || {
            if before.as_ref().is_some_and(is_going) {
                before = read(self.cluster, object).await?;
            }
            let going = before.as_ref().filter(|stored| is_going(stored));
            Ok(going.map(|_| format!("{} is still being deleted", title(object))))
        })
        .await?;

        let path = path_of(object).with("fieldManager", "coppice-install").with("force", "true");
        let body = Some(("application/apply-patch+yaml", object));
        let request = || self.cluster.call(Method::PATCH, path.clone(), "application/json", body);
        let after = (self.send(request).await)
            .with_context(|| format!("cannot apply {}", title(object)))?;
        let version = "/metadata/resourceVersion";
        let change = match (before, after) {
            (None, _) => Change::Created,
            (Some(old), Some(new)) if text(&old, version) == text(&new, version) => {
                Change::Unchanged
            }
            (Some(old), None) if holds(&old, object) => Change::Unchanged,
            _ => Change::Configured,
        };
        self.report(object, change);
        Ok(())
    }

    pub(super) async fn patch(&self, object: &Value, patch: &Value, change: Change) -> Result<()> {
        (self.send(|| self.cluster.merge_patch(path_of(object), patch)).await)
            .with_context(|| format!("cannot change {}", title(object)))?;
        self.report(object, change);
        Ok(())
    }

    pub(super) async fn scale(&self, deployment: &Value, replicas: u64) -> Result<()> {
        let patch = json!({"spec": {"replicas": replicas}});
        self.patch(deployment, &patch, Change::Scaled(replicas)).await
    }

    /// Deletes an object. One that is missing or already terminating is skipped without a report.
    pub(super) async fn delete(&self, object: &Value) -> Result<()> {
        if read(self.cluster, object).await?.is_none_or(|stored| is_going(&stored)) {
            return Ok(());
        }
        let options = json!({"propagationPolicy": "Background"});
        match self.send(|| self.cluster.delete(path_of(object), &options)).await {
            Err(error) if error.code() != Some(404) => {
                return Err(error).with_context(|| format!("cannot delete {}", title(object)));
            }
            _ => self.report(object, Change::Deleted),
        }
        Ok(())
    }

    /// Polls until `obstacle` returns `None`. A dry run does not wait, since it changed nothing.
    pub(super) async fn wait_while(
        &self,
        mut obstacle: impl AsyncFnMut() -> Result<Option<String>>,
    ) -> Result<()> {
        let deadline = Instant::now() + TIMEOUT;
        while self.effect == Effect::Real
            && let Some(obstacle) = obstacle().await?
        {
            if Instant::now() > deadline {
                bail!("gave up after {TIMEOUT:?}: {obstacle}");
            }
            sleep(PAUSE).await;
        }
        Ok(())
    }

    /// Sends a request, retrying while a deleted webhook is still called. A dry run returns `None`.
    async fn send<F: Future<Output = Result<Value, ApiError>>>(
        &self,
        request: impl Fn() -> F,
    ) -> Result<Option<Value>, ApiError> {
        if self.effect == Effect::DryRun {
            return Ok(None);
        }
        let deadline = Instant::now() + FORGETTING_TIME;
        loop {
            match request().await {
                Err(error) if is_from_a_dead_webhook(&error) && Instant::now() < deadline => {
                    sleep(PAUSE).await;
                }
                result => return result.map(Some),
            }
        }
    }
}

fn is_going(object: &Value) -> bool {
    !text(object, "/metadata/deletionTimestamp").is_empty()
}

/// Whether a call to a webhook in HNC's domain failed. Coppice's webhooks share HNC's names.
fn is_from_a_dead_webhook(error: &ApiError) -> bool {
    let message = error.to_string();
    let webhook = message.split_once("failed calling webhook \"").map(|(_, rest)| rest.split('"'));
    webhook.and_then(|mut parts| parts.next()).is_some_and(|name| name.ends_with(keys::GROUP))
}

/// Whether `stored` has every field of `wanted`. It may have more, such as defaults.
pub(crate) fn holds(stored: &Value, wanted: &Value) -> bool {
    match (stored, wanted) {
        (Value::Object(stored), Value::Object(wanted)) => (wanted.iter())
            .all(|(field, wanted)| holds(stored.get(field).unwrap_or(&Value::Null), wanted)),
        (Value::Array(stored), Value::Array(wanted)) => {
            stored.len() == wanted.len() && stored.iter().zip(wanted).all(|(s, w)| holds(s, w))
        }
        _ => stored == wanted,
    }
}
