//! `create` and `delete`

use std::{process::ExitCode, time::Duration};

use anyhow::{Context, Result, bail};
use coppice_api::{
    Anchor, AnchorSpec, AnchorState, KeyValue, Name,
    expiry::{PERIOD_FORMAT, parse_period},
    json::text,
    keys,
};
use coppice_client::{Cluster, Failure};
use serde_json::{Value, json};

use super::set::{self, SpecChange};
use crate::cli::{
    flags::{Switch, parse_duration, parse_namespace},
    read::{Named, if_allowed, typed},
    retry::{Backoff, retrying},
    writer::{Address, DryRun, WriteArgs, Writer},
};

#[derive(clap::Args)]
pub struct CreateArgs {
    /// The subnamespace's name
    #[arg(value_parser = parse_namespace)]
    child: Name,

    /// Delete the subnamespace again after this long, such as 72h or 7d
    #[arg(long, value_name = "DURATION", value_parser = parse_expiry)]
    expire_after: Option<String>,

    /// Return only once the namespace has its labels and copies
    #[arg(long, switch())]
    wait: bool,

    /// How long to --wait
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = parse_duration)]
    timeout: Duration,

    #[command(flatten)]
    write: WriteArgs,
}

#[derive(clap::Args)]
pub struct DeleteArgs {
    /// The subnamespace's name
    #[arg(value_parser = parse_namespace)]
    child: Name,

    /// First allow the subnamespace to be deleted with all of its own subnamespaces
    #[arg(short, long = "allowCascadingDeletion", switch())]
    allow_cascading_deletion: bool,

    #[command(flatten)]
    write: WriteArgs,
}

fn parse_expiry(text: &str) -> Result<String, String> {
    let period = parse_period(text).filter(|period| !period.is_zero());
    period.map(|_| text.to_owned()).ok_or_else(|| format!("expected {PERIOD_FORMAT}"))
}

impl CreateArgs {
    pub fn is_offline(&self) -> bool {
        self.write.dry_run == DryRun::Client
    }
}

/// Returns the fields of a new anchor with this spec.
pub fn content(AnchorSpec { labels, annotations }: &AnchorSpec) -> Value {
    let unless_empty = |list: &[KeyValue]| (!list.is_empty()).then(|| json!(list));
    json!({"spec": {"labels": unless_empty(labels), "annotations": unless_empty(annotations)}})
}

/// Returns the fields of an anchor that expires after this period.
pub fn expiring(period: &str) -> Value {
    json!({"metadata": {"annotations": {keys::EXPIRE_AFTER: period}}})
}

pub async fn create(cluster: &Cluster, parent: &Name, args: CreateArgs) -> Result<ExitCode> {
    let (writer, child) = (Writer::new(cluster, args.write), &args.child);
    let address = Address::anchor(parent, child);
    let fields = args.expire_after.as_deref().map_or_else(|| json!({}), expiring);
    let mut anchor = match writer.save(&address, None, &fields).await {
        Ok(anchor) => anchor,
        Err(error) => return writer.fail("create subnamespace anchor", &error),
    };
    writer.say(&format!(
        "Successfully created {child:?} subnamespace anchor in {parent:?} namespace"
    ));
    if let Some(deadline) = typed::<Named>(&anchor)?.metadata.expires_at() {
        writer.say(&format!("It expires at {deadline}"));
    }
    if args.wait && !writer.is_dry() {
        let ready = until_ready(cluster, &address, args.timeout).await;
        anchor = ready.with_context(|| format!("namespace {child:?} is not ready"))?;
        writer.say(&format!("Namespace {child:?} is ready"));
    }
    writer.finish(&anchor)
}

async fn until_ready(cluster: &Cluster, address: &Address<'_>, limit: Duration) -> Result<Value> {
    let mut backoff = Backoff::new(limit);
    loop {
        let object = cluster.get(address.path()).await?.context("its anchor was deleted")?;
        let Anchor { metadata, status, .. } = typed(&object)?;
        let ready = (status.conditions.iter())
            .find(|c| c.r#type == "Ready" && c.observed_generation == Some(metadata.generation));
        let is_final = ready.is_some_and(|it| ["Conflict", "Forbidden"].contains(&&*it.reason));
        let obstacle = match ready {
            Some(ready) if ready.status == "True" => return Ok(object),
            Some(ready) if is_final => bail!("{}: {}", ready.reason, ready.message),
            Some(ready) => format!("{}: {}", ready.reason, ready.message),
            None => "the controller has not reported on its anchor".to_owned(),
        };
        if !backoff.wait().await {
            bail!("timed out after {limit:?}: {obstacle}");
        }
    }
}

pub async fn delete(cluster: &Cluster, parent: &Name, args: DeleteArgs) -> Result<ExitCode> {
    let (writer, child) = (Writer::new(cluster, args.write), &args.child);
    match remove(writer, parent, &args).await {
        Ok(anchor) => {
            writer.say(&format!(
                "Successfully deleted {child:?} subnamespace anchor in {parent:?} namespace"
            ));
            writer.finish(&anchor)
        }
        Err(error) => writer.fail("delete subnamespace anchor", &error),
    }
}

/// Deletes the anchor, and returns it as it was before.
async fn remove(writer: Writer<'_>, parent: &Name, args: &DeleteArgs) -> Result<Value> {
    let child = &args.child;
    let address = Address::anchor(parent, child);
    let anchor = match writer.cluster.get(address.path()).await {
        Ok(found) => found.with_context(|| format!("anchor {child:?} not found in {parent:?}"))?,
        Err(error) if args.allow_cascading_deletion => return Err(error.into()),
        // Deleting an anchor does not require permission to get it.
        Err(error) => if_allowed(Err(error))?.unwrap_or_else(|| address.blank()),
    };
    let uid = Some(text(&anchor, "/metadata/uid")).filter(|uid| !uid.is_empty());

    // In any other state than `Ok`, a namespace with that name does not belong to this anchor.
    let owns_child = typed::<Anchor>(&anchor)?.status.status == Some(AnchorState::Ok);
    if args.allow_cascading_deletion && owns_child {
        writer.require("delete", &address).await?;
        set::apply(writer, child, &SpecChange { parent: None, cascading_deletion: Some(true) })
            .await?;
        let not_seen_yet = |failure: &Failure| failure.to_string().contains("is not a leaf");
        retrying(not_seen_yet, async || writer.dependent().delete(&address, uid).await).await?;
    } else {
        writer.delete(&address, uid).await?;
    }
    Ok(anchor)
}
