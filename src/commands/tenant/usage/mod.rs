//! `usage`

mod report;
mod show;

use std::{collections::BTreeSet, process::ExitCode};

use anyhow::{Context, Result};
use coppice_api::{Name, Resource, tenant::Tenant};
use coppice_client::{Cluster, Detail, Path};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use super::{find, parse_tenant};
use crate::cli::{
    flags::Switch,
    output::{self, note, print, warn},
    read::{PARALLEL_READS, if_allowed, typed},
};
use report::Census;

#[derive(clap::Args)]
pub struct Args {
    /// The tenant to show, with each of its namespaces [default: all that you may see]
    #[arg(value_parser = parse_tenant)]
    tenant: Option<Name>,

    /// Show each namespace too, with what its subtree uses
    #[arg(long, switch())]
    namespaces: bool,

    /// Print data in place of text
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Json,
    Yaml,
    Csv,
}

/// From this many namespaces on, one list of the cluster is tried in place of one for each.
const MANY_NAMESPACES: usize = 50;

pub async fn main(cluster: &Cluster, args: Args) -> Result<ExitCode> {
    let objects = match &args.tenant {
        Some(name) => vec![find::one(cluster, name).await?],
        None => find::all(cluster).await?,
    };
    let tenants: Vec<Tenant> = objects.iter().map(typed).collect::<Result<_>>()?;
    let namespaces = BTreeSet::from_iter(tenants.iter().flat_map(|it| &it.status.namespaces));
    let mut census = Census::default();
    for resource in Census::resources() {
        count(cluster, &resource, &namespaces, &mut census).await?;
    }
    let usage = Vec::from_iter(tenants.iter().map(|tenant| census.of_tenant(tenant)));
    for tenant in usage.iter().filter(|tenant| !tenant.unreadable.is_empty()) {
        let names = Vec::from_iter(tenant.unreadable.iter().map(Name::as_str)).join(", ");
        warn(&format!(
            "tenant {:?} may use more, since you may not read all of {names}",
            tenant.name
        ));
    }
    let is_shown = |name: &Name| usage.iter().any(|tenant| tenant.name == *name);
    for parent in usage.iter().filter_map(|it| it.parent.as_ref()).filter(|it| !is_shown(it)) {
        note(&format!(
            "The quotas of the enclosing tenant {parent:?} apply too, and are not shown."
        ));
    }

    let with_namespaces = args.namespaces || args.tenant.is_some();
    match args.output {
        Some(Format::Json) => output::Format::Json.print(&json!({"tenants": usage}))?,
        Some(Format::Yaml) => output::Format::Yaml.print(&json!({"tenants": usage}))?,
        Some(Format::Csv) => print(&show::csv(&usage, with_namespaces)?)?,
        None if usage.is_empty() => note("No tenants found"),
        None => print(&show::text(&usage, with_namespaces))?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn count(
    cluster: &Cluster,
    resource: &Resource,
    namespaces: &BTreeSet<&Name>,
    census: &mut Census,
) -> Result<()> {
    let failed = || format!("cannot list {}", resource.group_resource());
    if namespaces.len() >= MANY_NAMESPACES {
        let all =
            cluster.list(Path::of(resource, None), Detail::Whole, |it| census.add(resource, &it));
        if if_allowed(all.await).with_context(failed)?.is_some() {
            return Ok(());
        }
    }
    let read = async |&namespace: &&Name| {
        let mut objects = Vec::new();
        let listed =
            cluster.list(Path::of(resource, Some(namespace)), Detail::Whole, |it| objects.push(it));
        if_allowed(listed.await).map(|listed| (namespace.clone(), listed.map(|_| objects)))
    };
    let mut answers = stream::iter(namespaces).map(read).buffer_unordered(PARALLEL_READS);
    while let Some((namespace, objects)) = answers.try_next().await.with_context(failed)? {
        match objects {
            Some(objects) => objects.iter().for_each(|it| census.add(resource, it)),
            None => census.skip(namespace),
        }
    }
    Ok(())
}
