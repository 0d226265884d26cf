//! `coppice doctor`: gathers facts about an installation for the checks, and changes nothing.

mod checks;
mod watches;

use std::time::Duration;

use anyhow::{Context, Result};
use coppice_api::{Name, Resource, json::text, keys};
use coppice_client::{ApiError, Cluster, Detail, Path};
use coppice_core::election::TERM;
use coppice_operator::{CERTIFICATE_SECRET, Certificate, lease_record, leases, read_all};
use coppice_policy::Rule;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::{manifests, trouble_with_hnc};
use watches::BrokenWatch;

/// The outcome of one check.
#[derive(Debug, Serialize)]
pub struct Check {
    /// The short name of what was checked, such as `webhooks`.
    pub name: &'static str,
    /// The healthy state in a few words, or else the number of problems.
    pub summary: String,
    /// The problems found. It is empty if the check passed.
    pub findings: Vec<Finding>,
}

impl Check {
    /// Whether the findings are risks that an administrator may accept, and not faults.
    pub fn is_advisory(&self) -> bool {
        [checks::ISOLATION, checks::TENANT_SPECS].contains(&self.name)
    }
}

/// One problem that a check found.
#[derive(Debug, Serialize)]
pub struct Finding {
    /// What is wrong.
    pub problem: String,
    /// What the user can do about it.
    pub remedy: String,
}

struct Facts {
    namespace: Name,
    now: Timestamp,
    version: Value,
    trouble_with_hnc: Option<String>,
    /// Each of our CRDs by name, if it exists.
    definitions: Vec<(String, Option<Value>)>,
    rules: Vec<(Rule, Value)>,
    /// The response to a dry-run request that a working webhook denies.
    dry_run: Result<Value, ApiError>,
    issued: Option<Certificate>,
    deployment: Option<Value>,
    leadership: Leadership,
    broken_watches: Vec<BrokenWatch>,
    config: Option<Value>,
    /// The HierarchyConfigurations that have conditions.
    troubled: Vec<Value>,
    /// The anchors in the state `Conflict` or `Forbidden`.
    refused_anchors: Vec<Value>,
    /// The Tenants, TenantOwners, Packages and PackageInstalls that are not ready.
    unready: Vec<Value>,
    /// The Tenants with no isolation by default, or with settings that have no effect.
    doubtful: Vec<Value>,
}

enum Leadership {
    NoLease,
    Held(String),
    /// The Lease was not renewed for its whole duration. The holder is empty if it was released.
    Abandoned(String),
}

/// Runs every check on the installation in `namespace`. `lease` names the leader election Lease.
pub async fn doctor(cluster: &Cluster, namespace: &Name, lease: &str) -> Result<Vec<Check>> {
    crate::home::confirm(cluster, namespace).await?;
    let facts = gather(cluster, namespace, lease).await.context("cannot read the installation")?;
    Ok(checks::all(&facts))
}

async fn gather(cluster: &Cluster, namespace: &Name, lease: &str) -> Result<Facts> {
    let own = |resource: Resource| Path::of(&resource, Some(namespace));
    let mut definitions = Vec::new();
    for definition in manifests::definitions()? {
        let name = text(&definition, "/metadata/name").to_owned();
        let stored = cluster.get(Path::of(&Resource::definitions(), None).join(&name)).await?;
        definitions.push((name, stored));
    }
    // The controller's namespace is never managed, so a working webhook denies this anchor.
    let anchor = json!({
        "apiVersion": Resource::anchors().api_version(),
        "kind": Resource::anchors().kind,
        "metadata": {"name": "coppice-doctor"},
    });
    let secret = own(Resource::secrets()).join(CERTIFICATE_SECRET);
    let deployment = own(Resource::deployments()).join("coppice");
    let has_conditions = |record: &Value| record.pointer("/status/conditions/0").is_some();
    let is_refused = |a: &Value| ["Conflict", "Forbidden"].contains(&text(a, "/status/status"));
    // A move retires its Tenant on purpose, so that is not a problem.
    let is_retired = |object: &Value| text(object, "/status/conditions/0/reason") == "Retired";
    let is_unready = |object: &Value| checks::unreadiness(object).is_some() && !is_retired(object);
    let mut unready = Vec::new();
    for kind in
        [Resource::tenants, Resource::tenant_owners, Resource::packages, Resource::package_installs]
    {
        unready.extend(those(cluster, kind(), is_unready).await?);
    }
    Ok(Facts {
        namespace: namespace.clone(),
        now: Timestamp::now(),
        version: cluster.get(Path::raw("/version")).await?.unwrap_or_default(),
        trouble_with_hnc: trouble_with_hnc(cluster).await?,
        definitions,
        rules: read_all(cluster).await?,
        dry_run: cluster.create(own(Resource::anchors()).with("dryRun", "All"), &anchor).await,
        issued: cluster.get(secret).await?.as_ref().map(Certificate::from_secret),
        deployment: cluster.get(deployment).await?,
        leadership: observe_lease(cluster, leases(namespace).join(lease)).await?,
        broken_watches: watches::broken(cluster, namespace).await,
        config: cluster.get(Path::of(&Resource::config(), None).join(keys::CONFIG_NAME)).await?,
        troubled: those(cluster, Resource::hierarchies(), has_conditions).await?,
        refused_anchors: those(cluster, Resource::anchors(), is_refused).await?,
        unready,
        doubtful: those(cluster, Resource::tenants(), |it| {
            checks::is_doubtful(it) && !is_retired(it)
        })
        .await?,
    })
}

async fn those(
    cluster: &Cluster,
    kind: Resource,
    is_wanted: impl Fn(&Value) -> bool,
) -> Result<Vec<Value>, ApiError> {
    let mut found = Vec::new();
    let keep = |object: Value| found.extend(is_wanted(&object).then_some(object));
    match cluster.list(Path::of(&kind, None), Detail::Whole, keep).await {
        // The CRD and watch checks report a 404 or a server failure, so ignore those here.
        Err(error) if error.code() != Some(404) && !watches::is_the_servers_fault(&error) => {
            Err(error)
        }
        _ => Ok(found),
    }
}

/// Polls the Lease for a renewal, since the local clock cannot be compared with the leader's.
async fn observe_lease(cluster: &Cluster, path: Path) -> Result<Leadership, ApiError> {
    let (give_up_at, mut first) = (Instant::now() + TERM, None);
    loop {
        let Some(now) = cluster.get(path.clone()).await?.as_ref().map(lease_record) else {
            return Ok(Leadership::NoLease);
        };
        if *first.get_or_insert_with(|| now.clone()) != now && !now.holder.is_empty() {
            return Ok(Leadership::Held(now.holder));
        }
        if Instant::now() > give_up_at {
            return Ok(Leadership::Abandoned(now.holder));
        }
        sleep(Duration::from_millis(200)).await;
    }
}
