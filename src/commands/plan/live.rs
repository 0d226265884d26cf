//! Reads from a cluster the objects that a forecast needs. Its only other requests are dry runs.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use coppice_api::{Name, Resource};
use coppice_client::{ApiError, Cluster, Detail, Path};
use coppice_core::{Options, Settings};
use coppice_forecast::{Forecast, Id, Manifest, Part, Scope, Snapshot};
use coppice_install::deployed_config;
use coppice_operator::discover;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use crate::cli::{
    DEFAULT_NAMESPACE,
    read::{PARALLEL_READS, if_allowed},
};

/// With more lists of one kind than this, one cluster-wide list is cheaper.
const MAX_LISTED_SINGLY: usize = 16;

/// The result of a dry run of one manifest.
#[derive(Default)]
struct Finding {
    stored: Option<(Resource, Value)>,
    note: Option<String>,
}

pub async fn forecast(
    cluster: &Cluster,
    settings: Option<(Settings, Options)>,
    mut manifests: Vec<Manifest>,
) -> Result<Forecast> {
    let catalog = discover(cluster).await?;
    let is_installed = catalog.kinds.iter().any(|it| *it.resource == Resource::tenants());
    ensure!(is_installed, "this cluster has no Coppice; run `coppice install`, or add --offline");
    let mut notes = BTreeSet::new();
    let (settings, options) = match settings {
        Some(given) => given,
        None => if_allowed(deployed_config(cluster).await)?.flatten().unwrap_or_else(|| {
            notes.insert(
                "the controller's flags cannot be read, so none is assumed; give them after --"
                    .to_owned(),
            );
            (Settings::new(DEFAULT_NAMESPACE.into()), Options::default())
        }),
    };
    let mut snapshot = Snapshot::unread(catalog).with_options(options);

    let dry_runs =
        stream::iter(&mut manifests).map(|manifest| try_out(cluster, &snapshot, manifest));
    let findings: Vec<Finding> = dry_runs.buffered(PARALLEL_READS).try_collect().await?;
    for Finding { stored, note } in findings {
        stored.into_iter().for_each(|(resource, object)| snapshot.add(&resource, object));
        notes.extend(note);
    }

    let scenario = super::scenario(settings, manifests);
    // The loop ends, since each round reads something new from a finite cluster.
    loop {
        match scenario.forecast(&snapshot) {
            Ok(forecast) => {
                // The command is about to exit, and freeing each object would take a tenth of its time.
                std::mem::forget(snapshot);
                return Ok(Forecast { notes: &forecast.notes | &notes, ..forecast });
            }
            Err(gaps) => fill(cluster, &mut snapshot, gaps).await?,
        }
    }
}

/// Dry-runs a manifest, since only the server knows its schemas, defaults and third-party webhooks.
async fn try_out(
    cluster: &Cluster,
    snapshot: &Snapshot,
    manifest: &mut Manifest,
) -> Result<Finding> {
    let Some((resource, id)) = manifest.address(snapshot) else { return Ok(Finding::default()) };
    let Id { namespace, name, .. } = &id;
    let collection = Path::of(&resource, Name::non_empty(namespace).as_deref());
    let dry = |path: Path| path.with("dryRun", "All").with("fieldValidation", "Strict");
    let stored = cluster
        .get(collection.clone().join(name))
        .await
        .with_context(|| format!("cannot read {id}; with few rights, use --base"))?;
    let result = match stored.as_ref().map(|stored| (stored, manifest.patch_for(&id, stored))) {
        None => cluster.create(dry(collection), &manifest.body(&id)).await,
        Some((_, Some(patch))) => cluster.merge_patch(dry(collection.join(name)), &patch).await,
        Some((stored, None)) => Ok(stored.clone()),
    };
    let mut note = None;
    match result {
        Ok(result) => manifest.record_acceptance(stored.as_ref(), result),
        Err(ApiError::Refused { code: 403, message })
            if message.contains(" resource \"") && message.contains("cannot ") =>
        {
            note = Some(format!(
                "you may not write every {}, so the server has not checked them all",
                id.kind
            ));
        }
        Err(ApiError::Refused { code: 429 | 500.., .. }) => {
            note = Some(format!("the server has failed to check {id}"))
        }
        Err(ApiError::Refused { code, message }) => manifest.record_refusal(code, message),
        Err(silence) => return Err(silence).with_context(|| format!("cannot check {id}")),
    }
    let without_managers = |mut object: Value| {
        json_patch::merge(&mut object, &serde_json::json!({"metadata": {"managedFields": null}}));
        (resource, object)
    };
    Ok(Finding { stored: stored.map(without_managers), note })
}

async fn fill(cluster: &Cluster, snapshot: &mut Snapshot, gaps: BTreeSet<Scope>) -> Result<()> {
    // These decide which further kinds are needed. Reading them first saves simulating the large
    // kinds once more for each such discovery.
    let deciding = [
        Resource::config(),
        Resource::tenants(),
        Resource::packages(),
        Resource::package_installs(),
        Resource::definitions(),
    ];
    let (first, rest): (Vec<Scope>, Vec<Scope>) =
        gaps.into_iter().partition(|it| deciding.contains(&it.resource));
    let gaps = if first.is_empty() { rest } else { first };
    let scopes =
        gaps.chunk_by(|one, other| one.resource == other.resource).flat_map(|parts| match parts {
            [first, ..] if parts.len() > MAX_LISTED_SINGLY || first.part == Part::All => {
                vec![Scope { part: Part::All, ..first.clone() }]
            }
            few => few.to_vec(),
        });
    let list = async |scope: Scope| {
        let path = match &scope.part {
            Part::All => Path::of(&scope.resource, None),
            Part::Labelled(key) => Path::of(&scope.resource, None).with("labelSelector", key),
            Part::In(namespace) => Path::of(&scope.resource, Some(namespace)),
        };
        let mut objects = Vec::new();
        (cluster.list(path, Detail::Whole, |object| objects.push(object)).await)
            .context("a plan reads all that the controller does; with fewer rights, use --base")?;
        anyhow::Ok((scope, objects))
    };
    let mut lists = stream::iter(scopes).map(list).buffered(PARALLEL_READS);
    while let Some((scope, objects)) = lists.try_next().await? {
        objects.into_iter().for_each(|object| snapshot.add(&scope.resource, object));
        snapshot.mark_read(scope);
    }
    Ok(())
}
