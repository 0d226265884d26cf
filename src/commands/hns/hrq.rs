//! `hrq`

use std::process::ExitCode;

use anyhow::{Result, bail};
use coppice_api::{Name, Quota, Resource, json::text};
use coppice_client::{Cluster, Detail, Path};
use serde_json::{Value, json};

use super::headroom::Headroom;
use crate::cli::{
    flags::Switch,
    output::{ReadArgs, age, object_list, print, table},
    read::{list, typed},
    writer::merged,
};

#[derive(clap::Args)]
pub struct Args {
    /// Only the quotas with these names
    #[arg(value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    names: Vec<String>,

    /// Show the quotas of every namespace
    #[arg(short = 'A', long, switch())]
    all_namespaces: bool,

    /// Add a column of labels
    #[arg(long, switch())]
    show_labels: bool,

    #[command(flatten)]
    read: ReadArgs,
}

pub async fn main(cluster: &Cluster, namespace: &Name, args: Args) -> Result<ExitCode> {
    let objects = find(cluster, namespace, &args).await?;
    let quotas: Vec<Quota> = objects.iter().map(typed).collect::<Result<_>>()?;
    let headroom = if args.names.is_empty() && !args.all_namespaces {
        Headroom::of(cluster, namespace, &quotas).await?
    } else {
        None
    };
    if quotas.is_empty() && headroom.is_none() && args.read.output.is_none() {
        print("No resources found\n")?;
        return Ok(ExitCode::FAILURE);
    }
    let data = merged(object_list(&objects), &json!({"headroom": headroom}));
    args.read.show(&data, || {
        let own = (!quotas.is_empty()).then(|| listing(&quotas, &args));
        let inherited = headroom.map(|headroom| headroom.text(namespace));
        own.into_iter().chain(inherited).collect::<Vec<_>>().join("\n")
    })
}

async fn find(cluster: &Cluster, namespace: &Name, args: &Args) -> Result<Vec<Value>> {
    let scope = (!args.all_namespaces).then_some(namespace.as_str());
    if args.all_namespaces || args.names.is_empty() {
        let mut all: Vec<Value> = list(cluster, Resource::quotas(), scope, Detail::Whole).await?;
        let is_named =
            |quota: &Value| args.names.iter().any(|n| n == text(quota, "/metadata/name"));
        all.retain(|quota| args.names.is_empty() || is_named(quota));
        let is_found = |name: &&_| all.iter().any(|quota| *name == text(quota, "/metadata/name"));
        if let Some(name) = args.names.iter().find(|name| !is_found(name)) {
            bail!("hierarchical quota {name:?} not found in any namespace");
        }
        return Ok(all);
    }
    let mut named = Vec::new();
    for name in &args.names {
        match cluster.get(Path::of(&Resource::quotas(), scope).join(name)).await? {
            Some(quota) => named.push(quota),
            None => bail!("hierarchical quota {name:?} not found in namespace {namespace:?}"),
        }
    }
    Ok(named)
}

fn listing(quotas: &[Quota], args: &Args) -> String {
    let mut headings = Vec::from_iter(args.all_namespaces.then_some("NAMESPACE"));
    headings.extend(["NAME", "AGE", "REQUEST", "LIMIT"]);
    headings.extend(args.show_labels.then_some("LABELS"));
    let row = |Quota { metadata, status, .. }: &Quota| {
        let namespace = metadata.namespace.as_ref().filter(|_| args.all_namespaces);
        let mut cells = Vec::from_iter(namespace.map(Name::to_string));
        cells.extend([
            metadata.name.to_string(),
            age(metadata.creation_timestamp.as_deref().unwrap_or_default()),
            status.requests_summary.clone(),
            status.limits_summary.clone(),
        ]);
        let labels: Vec<_> =
            metadata.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let labels = if labels.is_empty() { "<none>".to_owned() } else { labels.join(",") };
        cells.extend(args.show_labels.then_some(labels));
        cells
    };
    table(&headings, quotas.iter().map(row))
}
