//! `publish`

use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use coppice_api::{
    Name, Resource, Selector,
    json::text,
    package::{Package, PackageSpec, PartSpec, Release, SharedController},
};
use coppice_client::Cluster;
use coppice_core::packages::{self, PackageError, Remark};
use coppice_manifests::Origin;
use serde_json::{Value, json};

use super::{parse_package, preflight, rights};
use crate::cli::{
    files::FileArgs,
    flags::{Switch, parse_namespace},
    output::{object_list, warn},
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

    /// Run one controller for the whole cluster, in place of one for each install
    #[arg(long, switch())]
    shared: bool,

    /// Where that controller runs [default: the namespace that it was rendered for]
    #[arg(short, long, value_parser = parse_namespace, requires = "shared")]
    namespace: Option<Name>,

    /// The labels of the namespaces that may install it [default: every managed namespace]
    #[arg(short = 'l', long, value_parser = Selector::parse)]
    selector: Option<Selector>,

    /// Keep the CRDs when their last claim goes
    #[arg(long, switch())]
    retain: bool,

    #[command(flatten)]
    write: WriteArgs,
}

/// A Package that has been read and checked.
pub(super) struct Draft {
    pub spec: PackageSpec,
    /// Where each of its objects came from.
    pub origins: Vec<Origin>,
    /// The objects with the namespace's name still in them, as version 0.1.0 published them.
    verbatim: Vec<Value>,
}

pub async fn main(connect: impl AsyncFnOnce() -> Result<Cluster>, args: Args) -> Result<ExitCode> {
    let release = Release::new(&args.name, &args.version)?;
    let cannot = || format!("cannot publish {release}");
    let draft = read(&args, &release).with_context(cannot)?;
    let summary =
        draft.spec.shared.as_ref().map(|it| rights::summary(&draft.spec.objects, &it.namespace));
    let (name, mut spec) = (release.name(), draft.spec.clone());
    let parts = packages::split(&mut spec).with_context(cannot)?;
    let address = Address { resource: Resource::packages(), namespace: None, name: &name };
    let change = json!({"spec": spec});
    if args.write.dry_run == DryRun::Client {
        args.write.explain(&summary.unwrap_or_default());
        let package = merged(address.blank(), &change);
        return args.write.show(&format!("Published {release}"), &with_parts(package, &parts));
    }

    let cluster = connect().await?;
    let writer = Writer::new(&cluster, args.write);
    let (package, said) = match cluster.get(address.path()).await.with_context(cannot)? {
        Some(stored) => {
            let Package { metadata, spec: mut published, .. } = typed(&stored)?;
            if published.objects == draft.verbatim {
                published.objects.clone_from(&spec.objects);
            }
            ensure!(
                published == spec,
                "{release} is already published with other content, and a Package cannot be changed; choose another version"
            );
            if metadata.deletion_timestamp.is_some() {
                warn(&format!(
                    "{release} is being deleted, and stays only for as long as its controller runs"
                ));
            }
            (stored, format!("{release} is already published"))
        }
        None => {
            preflight::check(&cluster, &draft, !parts.is_empty()).await.with_context(cannot)?;
            args.write.explain(&summary.unwrap_or_default());
            (
                writer.save(&address, None, &change).await.with_context(cannot)?,
                format!("Published {release}"),
            )
        }
    };
    let is_completed =
        (save_parts(writer.dependent(), &package, &parts).await).with_context(|| {
            format!("{release} is not published in full, and will not be used; run this again")
        })?;
    writer.say(&if is_completed { format!("Published {release}") } else { said });
    writer.finish(&with_parts(package, &parts))
}

fn part_address(name: &Name) -> Address<'_> {
    Address { resource: Resource::package_parts(), namespace: None, name }
}

fn with_parts(package: Value, parts: &[(Name, PartSpec)]) -> Value {
    let part = |(name, spec): &(Name, PartSpec)| {
        merged(part_address(name).blank(), &json!({"spec": spec}))
    };
    match parts {
        [] => package,
        parts => object_list(&Vec::from_iter([package].into_iter().chain(parts.iter().map(part)))),
    }
}

/// Creates the parts that are missing, and returns whether there were any. The Package comes first
/// and owns them, so an interrupted command leaves nothing that its deletion would not remove.
async fn save_parts(
    writer: Writer<'_>,
    package: &Value,
    parts: &[(Name, PartSpec)],
) -> Result<bool> {
    let [api_version, kind, name, uid] =
        ["/apiVersion", "/kind", "/metadata/name", "/metadata/uid"].map(|at| text(package, at));
    let owner = json!({"apiVersion": api_version, "kind": kind, "name": name, "uid": uid});
    let mut has_written = false;
    for (name, spec) in parts {
        let (address, change) =
            (part_address(name), json!({"metadata": {"ownerReferences": [owner]}, "spec": spec}));
        let stored = writer.cluster.get(address.path()).await?;
        // The part of an earlier Package of this name is about to be collected, unless it is adopted.
        if stored.as_ref().is_some_and(|it| text(it, "/metadata/ownerReferences/0/uid") == uid) {
            continue;
        }
        writer.save(&address, stored.as_ref(), &change).await?;
        has_written = true;
    }
    Ok(has_written)
}

fn read(args: &Args, release: &Release) -> Result<Draft> {
    ensure!(args.files.is_given(), "give the package's manifests with -f FILE, -f DIR or -f -");
    let (objects, mut origins): (Vec<Value>, Vec<Origin>) =
        args.files.read()?.into_iter().map(|manifest| (manifest.object, manifest.origin)).unzip();
    let rendered_for = packages::rendered_for(&objects);
    let mut spec = PackageSpec::default();
    spec.objects = objects;
    (spec.package, spec.version, spec.retain) = (args.name.clone(), release.version(), args.retain);
    spec.namespace_selector = args.selector.clone().unwrap_or_default().into();

    let (mut remarks, mut verbatim) = (Vec::new(), Vec::new());
    if args.shared {
        let home = args.namespace.clone().or(rendered_for);
        remarks = share(
            &mut spec,
            home.context("the manifests name no namespace; choose one with --namespace")?,
        );
        packages::check(&spec).map_err(|error| refusal(error, &origins, ""))?;
    } else {
        packages::check(&spec).map_err(|error| {
            let advice = if is_cluster_wide(&spec, &error) { CLUSTER_WIDE } else { "" };
            refusal(error, &origins, advice)
        })?;
        packages::make_portable(&mut spec.objects);
        if let Some(namespace) = &rendered_for {
            verbatim.clone_from(&spec.objects);
            remarks = packages::follow_install(&mut spec.objects, namespace);
            packages::make_portable(&mut spec.objects);
        }
    }
    for Remark { index, text, .. } in remarks {
        origins.get(index).into_iter().for_each(|origin| warn(&format!("{origin}: {text}")));
    }
    let mut are_kept = spec.objects.iter().map(|object| !object.is_null());
    origins.retain(|_| are_kept.next() == Some(true));
    spec.objects.retain(|object| !object.is_null());
    if verbatim.is_empty() {
        verbatim.clone_from(&spec.objects);
    }
    Ok(Draft { spec, origins, verbatim })
}

const CLUSTER_WIDE: &str = "\nThis operator is built to run once for the whole cluster. To publish it as it is, add --shared";

fn share(spec: &mut PackageSpec, home: Name) -> Vec<Remark> {
    let remarks = packages::share(&mut spec.objects, &home);
    let mut shared = SharedController::default();
    shared.namespace = home;
    spec.shared = Some(shared);
    remarks
}

/// Whether a shared package could hold some of the objects that have been refused.
fn is_cluster_wide(spec: &PackageSpec, error: &PackageError) -> bool {
    let (PackageError::Objects(refused), mut spec) = (error, spec.clone()) else { return false };
    share(&mut spec, "default".into());
    !matches!(packages::check(&spec), Err(PackageError::Objects(still)) if still.len() >= refused.len())
}

fn refusal(error: PackageError, origins: &[Origin], advice: &str) -> anyhow::Error {
    let PackageError::Objects(refused) = error else { return error.into() };
    let line = |(index, why): &(usize, String)| Some(format!("\n{}: {why}", origins.get(*index)?));
    anyhow!(
        "some objects are refused:{}{advice}",
        refused.iter().filter_map(line).collect::<String>()
    )
}
