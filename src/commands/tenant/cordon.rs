//! `cordon` and `uncordon`

use std::{collections::BTreeSet, ops::ControlFlow, process::ExitCode};

use anyhow::{Context, Result};
use coppice_api::{Name, keys, tenant::Tenant};
use coppice_client::Cluster;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::{address, find, parse_tenant};
use crate::cli::{
    output::note,
    read::{Named, PARALLEL_READS, if_allowed, namespace_path, typed},
    retry::{lost_race, retrying},
    wait::{UNOBSERVED, WaitArgs, is_observed},
    writer::{WriteArgs, Writer},
};

#[derive(clap::Args)]
pub struct Args {
    /// The tenant's name
    #[arg(value_parser = parse_tenant)]
    tenant: Name,

    #[command(flatten)]
    wait: WaitArgs,

    #[command(flatten)]
    write: WriteArgs,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cordon {
    Raise,
    Lift,
}

impl Cordon {
    fn verb(self) -> &'static str {
        match self {
            Self::Raise => "cordon",
            Self::Lift => "uncordon",
        }
    }

    fn is_shown_by(self, is_cordoned: bool) -> bool {
        is_cordoned == (self == Self::Raise)
    }
}

pub async fn main(cluster: &Cluster, cordon: Cordon, args: Args) -> Result<ExitCode> {
    let (writer, name, verb) = (Writer::new(cluster, args.write), &args.tenant, cordon.verb());
    let change = json!({"spec": {"cordoned": (cordon == Cordon::Raise).then_some(true)}});
    let save = async || {
        let stored = find::one(cluster, name).await?;
        match cordon.is_shown_by(typed::<Tenant>(&stored)?.spec.cordoned) {
            true => Ok(stored),
            false => writer.save(&address(name), Some(&stored), &change).await,
        }
    };
    let mut tenant = (retrying(lost_race, save).await)
        .with_context(|| format!("cannot {verb} tenant {name:?}"))?;
    if args.wait.wait && !writer.is_dry() {
        tenant = (until_in_force(cluster, cordon, &args).await)
            .with_context(|| format!("tenant {name:?} is {verb}ed, but that is not in force"))?;
    }
    writer.say(&format!("Tenant {name:?} is {verb}ed"));
    writer.finish(&tenant)
}

/// Waits for each member's cordon label to change, since admission reads it and not the Tenant.
async fn until_in_force(cluster: &Cluster, cordon: Cordon, args: &Args) -> Result<Value> {
    let mut settled = BTreeSet::new();
    if cordon == Cordon::Lift {
        settled = held_by_others(cluster, &args.tenant).await?;
    }
    let look = async || {
        let object = find::one(cluster, &args.tenant).await?;
        let tenant: Tenant = typed(&object)?;
        anyhow::ensure!(cordon.is_shown_by(tenant.spec.cordoned), "someone has changed it back");
        if !is_observed(&tenant) {
            return Ok(ControlFlow::Continue(UNOBSERVED.into()));
        }
        let members = &tenant.status.namespaces;
        let read = async |name: &Name| {
            let label = is_labelled(cluster, name).await?;
            anyhow::Ok(label.is_none_or(|label| cordon.is_shown_by(label)).then(|| name.clone()))
        };
        let open = members.iter().filter(|name| !settled.contains(*name));
        let answers: Vec<_> =
            stream::iter(open).map(read).buffered(PARALLEL_READS).try_collect().await?;
        settled.extend(answers.into_iter().flatten());
        Ok(match members.iter().find(|name| !settled.contains(*name)) {
            Some(name) => ControlFlow::Continue(format!("it has not reached namespace {name:?}")),
            None => ControlFlow::Break(object),
        })
    };
    args.wait.until(look).await
}

/// Returns the namespaces that stay cordoned because of an enclosing or a nested tenant.
async fn held_by_others(cluster: &Cluster, name: &Name) -> Result<BTreeSet<Name>> {
    let tenants: Vec<Tenant> =
        find::all(cluster).await?.iter().map(typed).collect::<Result<_>>()?;
    let (own, others): (Vec<_>, Vec<_>) = tenants.iter().partition(|t| t.metadata.name == *name);
    let members: BTreeSet<&Name> = own.iter().flat_map(|own| &own.status.namespaces).collect();
    let mut held = BTreeSet::new();
    for Tenant { metadata, status, .. } in others.into_iter().filter(|t| t.spec.cordoned) {
        if status.namespaces.iter().any(|namespace| members.contains(namespace)) {
            note(&format!("The namespaces of tenant {:?} stay cordoned", metadata.name));
            held.extend(status.namespaces.iter().cloned());
        }
    }
    Ok(held)
}

/// Whether a namespace has the cordon label, or `None` if it is unreadable, terminating or gone.
async fn is_labelled(cluster: &Cluster, namespace: &Name) -> Result<Option<bool>> {
    let object = if_allowed(cluster.get(namespace_path(namespace)).await)?.flatten();
    let metadata = object.as_ref().map(typed::<Named>).transpose()?.map(|named| named.metadata);
    let staying = metadata.filter(|metadata| metadata.deletion_timestamp.is_none());
    Ok(staying.map(|metadata| metadata.labels.contains_key(keys::CORDONED)))
}
