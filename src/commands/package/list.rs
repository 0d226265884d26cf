//! `list`

use std::process::ExitCode;

use anyhow::Result;
use coppice_api::{
    Condition, Name, Resource,
    package::{DefinitionStatus, Install, Package, Release, ServedBy, SharedController},
};
use coppice_client::{Cluster, Detail};
use serde::Serialize;

use super::install::readiness;
use crate::cli::{
    flags::parse_namespace,
    output::{ReadArgs, note, printable, table},
    read::{self, if_allowed, list},
    wait::{current_readiness, summary},
};

#[derive(clap::Args)]
pub struct Args {
    /// Show the installs of one namespace [default: of all, or if you may not, of your context's]
    #[arg(short, long, value_parser = parse_namespace)]
    namespace: Option<Name>,

    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Serialize)]
struct Listing<'a> {
    packages: Vec<Published<'a>>,
    installs: Vec<Claimant<'a>>,
}

#[derive(Serialize)]
struct Published<'a> {
    package: &'a Name,
    version: &'a str,
    retain: bool,
    ready: Option<&'a Condition>,
    definitions: &'a [DefinitionStatus],
    #[serde(skip_serializing_if = "Option::is_none")]
    shared: Option<&'a SharedController>,
    /// `Blocked` and `Serving`, where the Package has them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    conditions: Vec<&'a Condition>,
}

#[derive(Serialize)]
struct Claimant<'a> {
    namespace: &'a str,
    name: &'a Name,
    package: &'a Name,
    version: &'a str,
    ready: Option<&'a Condition>,
    /// The CRDs that the install claims.
    definitions: Vec<&'a str>,
    #[serde(rename = "servedBy", skip_serializing_if = "Option::is_none")]
    served_by: Option<&'a ServedBy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    available: Option<&'a Condition>,
}

pub async fn main(cluster: &Cluster, args: Args) -> Result<ExitCode> {
    if let Some(name) = &args.namespace {
        read::namespace(cluster, name).await?;
    }
    let installs_in = async |namespace: Option<&str>| {
        list::<Install>(cluster, Resource::package_installs(), namespace, Detail::Whole).await
    };
    let installs = match (&args.namespace, installs_in(args.namespace.as_deref()).await) {
        (None, Err(error)) if error.code() == Some(403) => {
            note(&format!(
                "Showing namespace {:?} alone; choose another with -n",
                cluster.default_namespace()
            ));
            installs_in(Some(cluster.default_namespace())).await?
        }
        (_, installs) => installs?,
    };
    // Teams may lack permission to list Packages, and then see only their installs.
    let packages = list::<Package>(cluster, Resource::packages(), None, Detail::Whole).await;
    let mut packages = if_allowed(packages)?.unwrap_or_default();
    packages.sort_by_key(|it| (it.spec.package.clone(), it.metadata.name.parse::<Release>().ok()));

    let listing = Listing {
        packages: packages.iter().map(published).collect(),
        installs: installs.iter().map(claimant).collect(),
    };
    if packages.is_empty() && installs.is_empty() && args.read.output.is_none() {
        note("No packages found");
    }
    args.read.show(&listing, || listing.text())
}

fn published(Package { metadata, spec, status }: &Package) -> Published<'_> {
    Published {
        package: &spec.package,
        version: &spec.version,
        retain: spec.retain,
        ready: current_readiness(metadata, &status.conditions),
        definitions: &status.definitions,
        shared: spec.shared.as_ref(),
        conditions: status
            .conditions
            .iter()
            .filter(|it| ["Blocked", "Serving"].contains(&&*it.r#type))
            .collect(),
    }
}

fn claimant(install: &Install) -> Claimant<'_> {
    let held = install.status.installed.iter().flat_map(|record| &record.definitions);
    Claimant {
        namespace: install.metadata.namespace.as_deref().unwrap_or_default(),
        name: &install.metadata.name,
        package: &install.spec.package,
        version: &install.spec.version,
        ready: readiness(install),
        definitions: held.map(|used| used.name.as_str()).collect(),
        served_by: install.status.served_by.as_ref(),
        available: install.status.conditions.iter().find(|it| it.r#type == "Available"),
    }
}

impl Listing<'_> {
    fn text(&self) -> String {
        let row =
            |cells: &[&str]| -> Vec<String> { cells.iter().map(|&cell| cell.to_owned()).collect() };
        let packages = self.packages.iter().flat_map(|it| {
            let of = |crd: &DefinitionStatus| {
                row(&[it.package, it.version, &crd.name, &format!("{:?}", crd.state), &crd.message])
            };
            let why = it.ready.map_or("", |ready| &ready.message);
            let bare = it
                .definitions
                .is_empty()
                .then(|| row(&[it.package, it.version, "<none>", &summary(it.ready), why]));
            it.definitions.iter().map(of).chain(bare).collect::<Vec<_>>()
        });
        let installs = self.installs.iter().map(|it| {
            let claims =
                if it.definitions.is_empty() { "<none>".into() } else { it.definitions.join(",") };
            let version = match it.served_by {
                Some(served_by) => format!("{} (shared)", served_by.version),
                None => it.version.to_owned(),
            };
            row(&[it.namespace, it.name, it.package, &version, &summary(it.ready), &claims])
        });
        let remarks = self.packages.iter().flat_map(|it| {
            let unready =
                it.ready.filter(|ready| ready.status != "True" && !it.definitions.is_empty());
            let all = unready.into_iter().chain(it.conditions.iter().copied());
            all.map(|c| format!("{} {}: {}\n", it.package, it.version, printable(&c.message)))
        });
        let tables = [
            (!self.packages.is_empty())
                .then(|| table(&["PACKAGE", "VERSION", "CRD", "STATE", "WHY"], packages)),
            (!self.installs.is_empty()).then(|| {
                table(&["NAMESPACE", "INSTALL", "PACKAGE", "VERSION", "READY", "CLAIMS"], installs)
            }),
            Some(remarks.collect::<String>()).filter(|text| !text.is_empty()),
        ];
        tables.into_iter().flatten().collect::<Vec<String>>().join("\n")
    }
}
