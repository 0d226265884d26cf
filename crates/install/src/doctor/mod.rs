//! `coppice doctor`: reads an installation, changes nothing, and hands what it saw to the checks.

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
    pub name: &'static str,
    /// What is so, if nothing is wrong.
    pub summary: String,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub problem: String,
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
    /// The API server's answer to a request that the webhooks must hear.
    trial: Result<Value, ApiError>,
    issued: Option<Certificate>,
    deployment: Option<Value>,
    leadership: Leadership,
    broken_watches: Vec<BrokenWatch>,
    config: Option<Value>,
    /// The HierarchyConfigurations that have conditions.
    troubled: Vec<Value>,
    /// The anchors that will never get their namespace.
    refused_anchors: Vec<Value>,
    /// The Tenants and TenantOwners that say that they are not ready.
    unready: Vec<Value>,
}

enum Leadership {
    NoLease,
    Held(String),
    /// Not renewed for a whole term. The holder is empty if it gave the Lease up.
    Abandoned(String),
}

pub async fn doctor(cluster: &Cluster, namespace: &Name, lease: &str) -> Result<Vec<Check>> {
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
    // Our own namespace is never managed, so a webhook that hears this refuses it.
    let anchor = json!({
        "apiVersion": Resource::anchors().api_version(),
        "kind": Resource::anchors().kind,
        "metadata": {"name": "coppice-doctor"},
    });
    let secret = own(Resource::secrets()).join(CERTIFICATE_SECRET);
    let deployment = own(Resource::deployments()).join("coppice");
    let has_conditions = |record: &Value| record.pointer("/status/conditions/0").is_some();
    let is_refused = |a: &Value| ["Conflict", "Forbidden"].contains(&text(a, "/status/status"));
    // A move leaves its Tenant like that on purpose.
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
        trial: cluster.create(own(Resource::anchors()).with("dryRun", "All"), &anchor).await,
        issued: cluster.get(secret).await?.as_ref().map(Certificate::from_secret),
        deployment: cluster.get(deployment).await?,
        leadership: observe_lease(cluster, leases(namespace).join(lease)).await?,
        broken_watches: watches::broken(cluster, namespace).await,
        config: cluster.get(Path::of(&Resource::config(), None).join(keys::CONFIG_NAME)).await?,
        troubled: those(cluster, Resource::hierarchies(), has_conditions).await?,
        refused_anchors: those(cluster, Resource::anchors(), is_refused).await?,
        unready,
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
        // The checks of the CRDs and of the watches say so.
        Err(error) if error.code() != Some(404) && !watches::is_the_servers_fault(&error) => {
            Err(error)
        }
        _ => Ok(found),
    }
}

/// Waits for a renewal, since this machine's clock says nothing about the leader's.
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
