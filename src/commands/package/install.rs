//! `install` and `uninstall`

use std::{ops::ControlFlow, process::ExitCode};

use anyhow::{Context, Result, bail, ensure};
use coppice_api::{
    Condition, Name, Resource,
    json::text,
    package::{Install, Release},
};
use coppice_client::Cluster;
use serde_json::{Value, json};

use super::parse_package;
use crate::cli::{
    flags::parse_namespace,
    read::typed,
    retry::{lost_race, retrying},
    wait::{UNOBSERVED, WaitArgs, current_readiness},
    writer::{Address, WriteArgs, Writer},
};

#[derive(clap::Args)]
pub struct UninstallArgs {
    /// The package's name, which is also the PackageInstall's
    #[arg(value_parser = parse_package)]
    name: Name,

    /// The namespace [default: that of the kubeconfig's context]
    #[arg(short, long, value_parser = parse_namespace)]
    namespace: Option<Name>,

    #[command(flatten)]
    wait: WaitArgs,

    #[command(flatten)]
    write: WriteArgs,
}

#[derive(clap::Args)]
pub struct InstallArgs {
    /// The exact version
    #[arg(long)]
    version: String,

    #[command(flatten)]
    target: UninstallArgs,
}

impl UninstallArgs {
    fn address<'a>(&'a self, cluster: &'a Cluster) -> (&'a str, Address<'a>) {
        let namespace = self.namespace.as_deref().unwrap_or(cluster.default_namespace());
        let resource = Resource::package_installs();
        (namespace, Address { resource, namespace: Some(namespace), name: &self.name })
    }
}

pub(super) fn readiness(install: &Install) -> Option<&Condition> {
    current_readiness(&install.metadata, &install.status.conditions)
}

fn obstacle(install: &Install) -> String {
    readiness(install)
        .map_or(UNOBSERVED.into(), |ready| format!("{}: {}", ready.reason, ready.message))
}

pub async fn install(cluster: &Cluster, args: InstallArgs) -> Result<ExitCode> {
    let (release, args) = (Release::new(&args.target.name, &args.version)?, args.target);
    let (writer, (namespace, address)) = (Writer::new(cluster, args.write), args.address(cluster));
    let change = json!({"spec": {"package": args.name, "version": release.version()}});
    let save = async || {
        let stored = cluster.get(address.path()).await?;
        if let Some(stored) = &stored {
            let (held, old) = (text(stored, "/spec/package"), typed::<Install>(stored)?);
            ensure!(
                *held == *args.name,
                "the PackageInstall of that name is for the package {held:?}"
            );
            ensure!(
                old.metadata.deletion_timestamp.is_none(),
                "it is still being uninstalled: {}",
                obstacle(&old)
            );
        }
        writer.save(&address, stored.as_ref(), &change).await
    };
    let mut install = (retrying(lost_race, save).await)
        .with_context(|| format!("cannot install {release} in namespace {namespace:?}"))?;
    if args.wait.wait && !writer.is_dry() {
        let ready = args.wait.until(async || progress(cluster, &address).await).await;
        install = ready.with_context(|| {
            format!("namespace {namespace:?} asks for {release}, but does not have it")
        })?;
        let installed: Install = typed(&install)?;
        writer.say(&match readiness(&installed).filter(|_| installed.status.served_by.is_some()) {
            Some(ready) => {
                format!("Claimed {} for namespace {namespace:?}. {}", args.name, ready.message)
            }
            None => format!("Installed {release} in namespace {namespace:?}"),
        });
    } else {
        writer.say(&format!("Asked for {release} in namespace {namespace:?}"));
    }
    writer.finish(&install)
}

async fn progress(cluster: &Cluster, address: &Address<'_>) -> Result<ControlFlow<Value, String>> {
    /// The `Ready` reasons that waiting cannot fix.
    const REFUSALS: [&str; 8] = [
        "Conflict",
        "DefinitionRefused",
        "NamespaceOwned",
        "NamespaceUnmanaged",
        "NotSelected",
        "PackageInvalid",
        "PackageNotFound",
        "TooManyClaims",
    ];
    let object = cluster.get(address.path()).await?.context("it has been uninstalled")?;
    let install: Install = typed(&object)?;
    Ok(match readiness(&install) {
        Some(ready) if ready.status == "True" => ControlFlow::Break(object),
        Some(ready) if REFUSALS.contains(&&*ready.reason) => bail!("{}", obstacle(&install)),
        _ => ControlFlow::Continue(obstacle(&install)),
    })
}

pub async fn uninstall(cluster: &Cluster, args: UninstallArgs) -> Result<ExitCode> {
    let (writer, (namespace, address)) = (Writer::new(cluster, args.write), args.address(cluster));
    let name = &args.name;
    let stored = (cluster.get(address.path()).await?)
        .with_context(|| format!("namespace {namespace:?} has no install named {name:?}"))?;
    let uid = text(&stored, "/metadata/uid");
    (writer.delete(&address, Some(uid)).await)
        .with_context(|| format!("cannot uninstall {name}"))?;
    if args.wait.wait && !writer.is_dry() {
        let look = async || {
            let left =
                cluster.get(address.path()).await?.filter(|it| text(it, "/metadata/uid") == uid);
            Ok(match left {
                Some(left) => ControlFlow::Continue(obstacle(&typed(&left)?)),
                None => ControlFlow::Break(()),
            })
        };
        (args.wait.until(look).await)
            .with_context(|| format!("{name} is still being uninstalled"))?;
        writer.say(&format!("Uninstalled {name} from namespace {namespace:?}"));
    } else {
        writer.say(&format!("Uninstalling {name} from namespace {namespace:?}"));
    }
    writer.finish(&stored)
}
