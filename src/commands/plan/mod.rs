//! `coppice plan`

mod live;
mod show;

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use coppice_api::{Name, json::text};
use coppice_client::Cluster;
use coppice_core::Settings;
use coppice_forecast::{Forecast, Manifest, Rulebook, Scenario, Snapshot};
use coppice_install::{Installation, Placement, manifests};
use coppice_policy::{admission_rules, controller_user, hook_at};
use jiff::Timestamp;
use serde_json::Value;

use super::run::parse_flags;
use crate::cli::{
    connection::KubectlArgs,
    files::FileArgs,
    flags::parse_namespace,
    output::{Format, print},
};

pub const RULEBOOK: Rulebook =
    Rulebook { objects: admission_rules, hook_at, controller: controller_user };

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: FileArgs,

    /// The namespace of the objects that name none [default: that of the kubeconfig's context]
    #[arg(short, long, value_parser = parse_namespace)]
    namespace: Option<Name>,

    /// Start from a new cluster with Coppice installed, and contact none
    #[arg(long)]
    offline: bool,

    /// Start from these manifests, and contact no cluster
    #[arg(long, value_name = "FILE|DIR")]
    base: Option<PathBuf>,

    /// Delete what the base has and the manifests lack, as a GitOps tool would
    #[arg(long, requires = "base")]
    prune: bool,

    /// Exit with 2 if there are changes, and nothing is refused or broken
    #[arg(long)]
    detailed_exitcode: bool,

    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Output,

    /// The controller's flags [default: those that it runs with, or offline none]
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<String>,

    #[command(flatten)]
    connection: KubectlArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Text,
    Json,
    Yaml,
    Markdown,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    ensure!(args.files.is_given(), "say what to apply: -f FILE, -f DIR or -f -");
    let files = args.files.read_state()?;
    ensure!(!files.is_empty() || args.prune, "the manifests hold no object");
    let settings = parse_flags(&args.flags).context("the controller's flags")?.settings;
    let forecast = if args.offline || args.base.is_some() {
        let base = args
            .base
            .map(|path| args.files.alike(&path).read_state())
            .transpose()?
            .unwrap_or_default();
        let namespace = args.namespace.unwrap_or("default".into());
        offline(settings, &namespace, base, files, args.prune)?
    } else {
        let cluster = Cluster::connect(&args.connection.into())
            .await
            .context("without a cluster, add --offline")?;
        let namespace = args.namespace.unwrap_or_else(|| cluster.default_namespace().into());
        let given = (!args.flags.is_empty()).then_some(settings);
        live::forecast(&cluster, given, to_apply(files, &namespace)).await?
    };
    match args.output {
        Output::Text => print(&show::text(&forecast))?,
        Output::Markdown => print(&show::markdown(&forecast))?,
        Output::Json => Format::Json.print(&forecast)?,
        Output::Yaml => Format::Yaml.print(&forecast)?,
    }
    Ok(match () {
        () if forecast.fails() => ExitCode::FAILURE,
        () if args.detailed_exitcode && forecast.has_changes() => ExitCode::from(2),
        () => ExitCode::SUCCESS,
    })
}

fn to_apply(files: Vec<coppice_manifests::Manifest>, namespace: &Name) -> Vec<Manifest> {
    files
        .into_iter()
        .map(|it| Manifest::new(it.object, it.origin.to_string(), namespace.clone()))
        .collect()
}

fn scenario(settings: Settings, manifests: Vec<Manifest>) -> Scenario {
    Scenario {
        settings: settings.into(),
        rulebook: RULEBOOK,
        now: Timestamp::now(),
        base: Vec::new(),
        manifests,
        prune: false,
    }
}

/// Returns the objects that `coppice install` creates.
pub fn installation(settings: &Settings) -> Result<Vec<Value>> {
    let placement = Placement::Deployment { image: "coppice".into() };
    manifests(&Installation { namespace: settings.namespace.clone(), placement })
}

pub fn offline(
    settings: Settings,
    namespace: &Name,
    base: Vec<coppice_manifests::Manifest>,
    files: Vec<coppice_manifests::Manifest>,
    prune: bool,
) -> Result<Forecast> {
    let mut snapshot = Snapshot::new_cluster(installation(&settings)?);
    // An object with a UID was dumped from a cluster, as copies can be, so it skips admission.
    let (dumped, written): (Vec<_>, Vec<_>) =
        base.into_iter().partition(|it| !text(&it.object, "/metadata/uid").is_empty());
    dumped.into_iter().for_each(|it| snapshot.restore(it.object));
    let scenario = Scenario {
        base: to_apply(written, namespace),
        prune,
        ..scenario(settings, to_apply(files, namespace))
    };
    scenario.forecast(&snapshot).ok().context("the plan needs objects that are in no file")
}
