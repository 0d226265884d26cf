//! `publish`

use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use coppice_api::{
    Name, Resource, Selector,
    json::text,
    package::{Package, PackageSpec, Release},
};
use coppice_client::{ApiError, Cluster, Path};
use coppice_core::packages::{self, PackageError};
use coppice_manifests::Origin;
use serde_json::{Value, json};

use super::parse_package;
use crate::cli::{
    files::FileArgs,
    flags::Switch,
    read::typed,
    writer::{Address, DryRun, WriteArgs, Writer, merged},
};

#[derive(clap::Args)]
pub struct Args {
    /// The package's name
    #[arg(value_parser = parse_package)]
    name: Name,

    /// A semantic version, such as 1.2.3
    #[arg(long)]
    version: String,

    #[command(flatten)]
    files: FileArgs,

    /// The labels of the namespaces that may install it [default: every managed namespace]
    #[arg(short = 'l', long, value_parser = Selector::parse)]
    selector: Option<Selector>,

    /// Keep the CRDs when their last claim goes
    #[arg(long, switch())]
    retain: bool,

    #[command(flatten)]
    write: WriteArgs,
}

pub async fn main(connect: impl AsyncFnOnce() -> Result<Cluster>, args: Args) -> Result<ExitCode> {
    let release = Release::new(&args.name, &args.version)?;
    let (spec, origins) = read(&args, &release)?;
    let name = release.name();
    let address = Address { resource: Resource::packages(), namespace: None, name: &name };
    let change = json!({"spec": spec});
    if args.write.dry_run == DryRun::Client {
        return args.write.show(&format!("Published {release}"), &merged(address.blank(), &change));
    }

    let cluster = connect().await?;
    let writer = Writer::new(&cluster, args.write);
    let cannot = || format!("cannot publish {release}");
    if let Some(stored) = cluster.get(address.path()).await.with_context(cannot)? {
        ensure!(
            typed::<Package>(&stored)?.spec == spec,
            "{release} is already published with other content, and a Package cannot be changed; choose another version"
        );
        writer.say(&format!("{release} is already published"));
        return writer.finish(&stored);
    }
    let mut refused = Vec::new();
    for (object, origin) in spec.objects.iter().zip(&origins) {
        refused.extend(try_out(&cluster, object).await?.map(|why| format!("{origin}: {why}")));
    }
    ensure!(refused.is_empty(), "{}:\n{}", cannot(), refused.join("\n"));
    let package = writer.save(&address, None, &change).await.with_context(cannot)?;
    writer.say(&format!("Published {release}"));
    writer.finish(&package)
}

/// Reads and checks the manifests. Returns the Package's spec, and the origin of each object.
fn read(args: &Args, release: &Release) -> Result<(PackageSpec, Vec<Origin>)> {
    ensure!(args.files.is_given(), "give the package's manifests with -f FILE, -f DIR or -f -");
    let (objects, origins): (Vec<Value>, Vec<Origin>) =
        args.files.read()?.into_iter().map(|manifest| (manifest.object, manifest.origin)).unzip();
    let mut spec = PackageSpec::default();
    spec.objects = objects;
    (spec.package, spec.version, spec.retain) = (args.name.clone(), release.version(), args.retain);
    spec.namespace_selector = args.selector.clone().unwrap_or_default().into();
    match packages::check(&spec) {
        Ok(()) => {
            packages::make_portable(&mut spec.objects);
            Ok((spec, origins))
        }
        Err(PackageError::Objects(refused)) => {
            let line =
                |(index, why): &(usize, String)| Some(format!("{}: {why}", origins.get(*index)?));
            let lines: Vec<String> = refused.iter().filter_map(line).collect();
            bail!("cannot publish {release}:\n{}", lines.join("\n"))
        }
        Err(error) => bail!("cannot publish {release}: {error}"),
    }
}

/// Dry-runs a create, and returns why the object is invalid, if it is. A Package is immutable, so
/// this must be found before publishing.
async fn try_out(cluster: &Cluster, object: &Value) -> Result<Option<String>> {
    let (api_version, kind) = (text(object, "/apiVersion"), text(object, "/kind"));
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    // Adding "s" gives the plural of every kind that a package may hold.
    let resource = Resource::new(group, version, &format!("{}s", kind.to_lowercase()), kind);
    let namespace = (resource != Resource::definitions()).then_some("default");
    let path =
        Path::of(&resource, namespace).with("dryRun", "All").with("fieldValidation", "Strict");
    match cluster.create(path, object).await {
        Err(ApiError::Refused { code: 400 | 422, message }) => Ok(Some(message)),
        // Other errors say nothing of validity: the name may be taken, or the create forbidden.
        Ok(_) | Err(ApiError::Refused { .. }) => Ok(None),
        Err(error) => Err(error.into()),
    }
}
