//! `coppice install`: applies everything that the controller needs, and waits for nothing of it.

mod manifests;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use coppice_api::{Name, Resource};
use http::Method;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::{
    Cluster, Path, WebhookUrl,
    admission::rules::{self, Inputs, Rule},
    cluster::{elements, text},
};

pub use manifests::manifests;

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct Installation {
    pub namespace: Name,
    pub placement: Placement,
}

/// Where the controller runs.
#[derive(Clone, Debug)]
pub enum Placement {
    Deployment { image: String },
    Outside(WebhookUrl),
}

/// What became of one object.
#[derive(Clone, Debug)]
pub struct Applied {
    pub kind: String,
    pub name: String,
    pub change: Change,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Created,
    Configured,
    Unchanged,
}

impl Applied {
    fn new(object: &Value, change: Change) -> Self {
        let [kind, name] = ["/kind", "/metadata/name"].map(|at| text(object, at).to_owned());
        Self { kind, name, change }
    }
}

pub async fn install(
    cluster: &Cluster,
    installation: &Installation,
    mut report: impl FnMut(Applied),
) -> Result<()> {
    let Installation { namespace, placement } = installation;
    let stored = (rules::read_all(cluster).await).context("cannot read the admission rules")?;
    let mut inputs = Inputs::recover(namespace, &stored);

    if let Placement::Outside(url) = placement {
        inputs.url = Some(url.clone());
    }
    let objects = manifests::fixed(installation)?;

    for object in &objects {
        report(Applied::new(object, apply(cluster, object).await?));
    }
    for rule in Rule::all() {
        // Applying what `run` wrote would change nothing but the record of who wrote it.
        let object = rule.object(&inputs);
        let current =
            stored.iter().any(|(r, s)| *r == rule && rule.corrected(s, &inputs).is_none());
        let change = if current { Change::Unchanged } else { apply(cluster, &object).await? };
        report(Applied::new(&object, change));
    }
    for definition in objects.iter().filter(|o| text(o, "/kind") == Resource::definitions().kind) {
        let established =
            |c: &Value| text(c, "/type") == "Established" && text(c, "/status") == "True";
        let is_served = |crd: Option<&Value>| {
            crd.is_some_and(|crd| elements(crd, "/status/conditions").iter().any(established))
        };
        wait_until(cluster, definition, "is not being served", is_served).await?;
    }
    Ok(())
}

/// The kinds that we ship all form their plurals regularly.
fn path_of(object: &Value) -> Path {
    let (api_version, kind) = (text(object, "/apiVersion"), text(object, "/kind"));
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let singular = kind.to_lowercase();
    let plural = match singular.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None => format!("{singular}s"),
    };
    let namespace = Name::non_empty(text(object, "/metadata/namespace"));
    let resource = Resource::new(group, version, &plural, kind);
    Path::of(&resource, namespace.as_deref()).join(text(object, "/metadata/name"))
}

async fn apply(cluster: &Cluster, object: &Value) -> Result<Change> {
    // Applying to an object that is on its way out would succeed, and leave nothing.
    let stays = |stored: Option<&Value>| {
        stored.is_none_or(|s| text(s, "/metadata/deletionTimestamp").is_empty())
    };
    let before = wait_until(cluster, object, "is still being deleted", stays).await?;

    let path = path_of(object).with("fieldManager", "coppice-install").with("force", "true");
    let body = Some(("application/apply-patch+yaml", object));
    let after = (cluster.call(Method::PATCH, path, "application/json", body).await)
        .with_context(|| format!("cannot apply {}", title(object)))?;
    let version = "/metadata/resourceVersion";
    Ok(match before {
        None => Change::Created,
        Some(before) if text(&before, version) == text(&after, version) => Change::Unchanged,
        Some(_) => Change::Configured,
    })
}

async fn wait_until(
    cluster: &Cluster,
    object: &Value,
    complaint: &str,
    is_done: impl Fn(Option<&Value>) -> bool,
) -> Result<Option<Value>> {
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        let stored = (cluster.get(path_of(object)).await)
            .with_context(|| format!("cannot read {}", title(object)))?;
        if is_done(stored.as_ref()) {
            return Ok(stored);
        }
        sleep(Duration::from_millis(50)).await;
    }
    bail!("{} {complaint} after {PATIENCE:?}", title(object))
}

fn title(object: &Value) -> String {
    format!("{} {}", text(object, "/kind"), text(object, "/metadata/name"))
}
