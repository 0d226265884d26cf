//! `list`

use std::{cmp::Reverse, collections::BTreeMap, process::ExitCode};

use anyhow::Result;
use coppice_api::{Name, tenant::Tenant};
use coppice_client::Cluster;
use serde::Serialize;

use super::{
    describe::{isolation, size, state},
    find,
};
use crate::cli::{
    flags::Switch,
    output::{ReadArgs, age, note, object_list, table},
    read::typed,
    wait::{readiness, summary},
};

#[derive(clap::Args)]
pub struct Args {
    /// List the tenants' namespaces, each with its nearest tenant
    #[arg(long, switch())]
    namespaces: bool,

    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Serialize)]
struct Member<'a> {
    namespace: &'a Name,
    tenant: &'a Name,
}

pub async fn main(cluster: &Cluster, args: Args) -> Result<ExitCode> {
    let objects = find::all(cluster).await?;
    let tenants: Vec<Tenant> = objects.iter().map(typed).collect::<Result<_>>()?;
    if tenants.is_empty() && args.read.output.is_none() {
        note("No tenants found");
        return Ok(ExitCode::SUCCESS);
    }
    if args.namespaces {
        let members = members(&tenants);
        let row = |member: &Member| vec![member.namespace.to_string(), member.tenant.to_string()];
        return args.read.show(&members, || table(&["NAME", "TENANT"], members.iter().map(row)));
    }
    let headings = ["NAME", "STATE", "ROOT", "PARENT", "NAMESPACES", "READY", "AGE", "ISOLATION"];
    args.read.show(&object_list(&objects), || table(&headings, tenants.iter().map(row)))
}

fn row(tenant: &Tenant) -> Vec<String> {
    let Tenant { metadata, spec, .. } = tenant;
    vec![
        metadata.name.to_string(),
        state(tenant),
        spec.root(&metadata.name).to_string(),
        spec.parent.as_deref().unwrap_or("<none>").into(),
        size(tenant),
        summary(readiness(tenant)),
        age(metadata.creation_timestamp.as_deref().unwrap_or_default()),
        isolation(tenant),
    ]
}

/// Maps each namespace to its nearest tenant, which is the smallest one that contains it.
fn members(tenants: &[Tenant]) -> Vec<Member<'_>> {
    let mut outermost_first = Vec::from_iter(tenants);
    outermost_first.sort_by_key(|tenant| Reverse(tenant.status.namespaces.len()));
    let mut nearest = BTreeMap::new();
    for Tenant { metadata, status, .. } in outermost_first {
        nearest.extend(status.namespaces.iter().map(|namespace| (namespace, &metadata.name)));
    }
    nearest.into_iter().map(|(namespace, tenant)| Member { namespace, tenant }).collect()
}
