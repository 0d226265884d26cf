//! `approve`

use std::{ops::ControlFlow, process::ExitCode};

use anyhow::{Context, Result, bail};
use coppice_api::{
    Name, Resource,
    json::text,
    keys,
    package::{Install, Package},
};
use coppice_client::{Cluster, Detail, Path};
use coppice_core::packages::PackagedDefinition;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{
    assessment::{Assessor, Fate},
    parse_package,
    published::Published,
};
use crate::cli::{
    read::{Named, get, list},
    retry::{lost_race, retrying},
    wait::{UNOBSERVED, WaitArgs},
    writer::{Address, WriteArgs, Writer},
};

#[derive(clap::Args)]
pub struct Args {
    /// The package's name
    #[arg(value_parser = parse_package)]
    name: Name,

    /// The published version that the cluster is to have
    #[arg(long)]
    version: String,

    #[command(flatten)]
    wait: WaitArgs,

    #[command(flatten)]
    write: WriteArgs,
}

pub async fn main(cluster: &Cluster, args: Args) -> Result<ExitCode> {
    let package = Published::read(cluster, &args.name, &args.version).await?;
    let (release, name, writer) =
        (&package.release, package.release.name(), Writer::new(cluster, args.write));
    let cannot = || format!("cannot approve {release}");
    let Accepted { from, over } =
        accepted(cluster, &package, args.write).await.with_context(cannot)?;
    let review = cluster
        .create(Path::raw("/apis/authentication.k8s.io/v1/selfsubjectreviews"), &json!({}))
        .await?;
    let (user, time) =
        (text(&review, "/status/userInfo/username"), next_time(cluster, &args.name).await?);
    let approval = json!({
        keys::APPROVED_BY: user,
        keys::APPROVED_AT: format!("{time:.0}"),
        keys::APPROVED_FROM: (!from.is_empty()).then(|| from.join(",")),
        keys::APPROVED_OVER: (!over.is_empty()).then(|| over.join(",")),
    });

    let address = Address { resource: Resource::packages(), namespace: None, name: &name };
    let record = async || {
        let stored = cluster.get(address.path()).await?;
        let stored = stored
            .filter(|it| it.pointer("/metadata/uid") == package.stored.pointer("/metadata/uid"));
        writer.annotate(&address, &stored.context("it has been deleted")?, &approval).await
    };
    let approved = retrying(lost_race, record).await.with_context(cannot)?;
    writer.say(&format!("Approved {release} as {user}"));
    if package.home.is_some()
        && args.wait.wait
        && !writer.is_dry()
        && is_claimed(cluster, &args.name).await?
    {
        let serves = args.wait.until(async || progress(cluster, &address).await).await;
        serves.with_context(|| format!("{release} does not serve yet"))?;
        writer.say(&format!("{release} serves every claim"));
    }
    writer.finish(&approved)
}

/// The identities of the CRDs for which an approval stands in for a check.
#[derive(Default)]
struct Accepted {
    /// Those that the Package is no upgrade of.
    from: Vec<String>,
    /// Those whose objects it harms. Any other is still checked, so no harm is accepted unseen.
    over: Vec<String>,
}

/// Shows what the Package does to the cluster's CRDs.
async fn accepted(cluster: &Cluster, package: &Published, write: WriteArgs) -> Result<Accepted> {
    let (assessor, mut accepted) = (Assessor::new(cluster, package).await?, Accepted::default());
    for (name, spec) in package.definitions() {
        let stored = cluster.get(Path::of(&Resource::definitions(), None).join(name)).await?;
        let Some(stored) = stored.and_then(PackagedDefinition::read) else { continue };
        let found = assessor.assess(name, Some(&stored.spec), Some(spec)).await?;
        if let Some(why) = &found.impossible {
            bail!("CRD {name} cannot be replaced: {why}");
        }
        if found.fate == Fate::Changed {
            write.explain(&found.to_string());
        }
        let is_no_upgrade = stored.release.as_ref() >= Some(&package.release);
        accepted.from.extend(is_no_upgrade.then(|| stored.identity.clone()));
        accepted.over.extend((!found.harmed.is_empty()).then_some(stored.identity));
    }
    Ok(accepted)
}

/// The last approval of a package decides, so this one must be later whatever the clock says.
async fn next_time(cluster: &Cluster, package: &Name) -> Result<Timestamp> {
    let all: Vec<Named> = list(cluster, Resource::packages(), None, Detail::Metadata).await?;
    let versions =
        all.iter().map(|it| &it.metadata).filter(|it| it.name.split('.').next() == Some(package));
    let times =
        versions.filter_map(|it| it.annotations.get(keys::APPROVED_AT)?.parse::<Timestamp>().ok());
    Ok(times
        .filter_map(|it| it.checked_add(SignedDuration::from_secs(1)).ok())
        .fold(Timestamp::now(), Timestamp::max))
}

async fn is_claimed(cluster: &Cluster, package: &Name) -> Result<bool> {
    let installs: Vec<Install> =
        list(cluster, Resource::package_installs(), None, Detail::Whole).await?;
    let is_served =
        |it: &Install| it.status.served_by.is_some() && it.metadata.deletion_timestamp.is_none();
    Ok(installs.iter().any(|it| it.spec.package == *package && is_served(it)))
}

async fn progress(cluster: &Cluster, address: &Address<'_>) -> Result<ControlFlow<(), String>> {
    let package: Package = get(cluster, address.path()).await?.context("it has been deleted")?;
    let find = |r#type: &str| package.status.conditions.iter().find(|it| it.r#type == r#type);
    Ok(match find("Blocked").or_else(|| find("Serving")) {
        Some(it) if it.reason == "Serving" => ControlFlow::Break(()),
        Some(it) => ControlFlow::Continue(format!("{}: {}", it.reason, it.message)),
        None => ControlFlow::Continue(UNOBSERVED.into()),
    })
}
