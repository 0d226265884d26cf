//! `coppice plan`

mod live;
mod show;

use std::{collections::BTreeSet, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use coppice_api::{Name, json::text};
use coppice_client::Cluster;
use coppice_core::{Options, Settings};
use coppice_forecast::{Action, Forecast, Manifest, Rulebook, Scenario, Snapshot};
use coppice_install::{Installation, Placement, manifests};
use coppice_policy::{admission_rules, controller_user, hook_at};
use jiff::Timestamp;
use serde_json::Value;

use super::run::parse_settings;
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

    /// Start from these manifests, and contact no cluster (repeatable)
    #[arg(long, value_name = "FILE|DIR|-", value_delimiter = ',')]
    base: Vec<PathBuf>,

    /// Delete what the base has and the manifests lack, as a GitOps tool would
    #[arg(long, requires = "base")]
    prune: bool,

    /// Exit with 1 if the plan has a change of this kind (repeatable)
    #[arg(long, value_name = "CHANGE", value_delimiter = ',')]
    fail_on: Vec<Risk>,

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

/// A kind of change that is allowed, but that a reviewer should see first.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Risk {
    /// A namespace is deleted, at once or after its grace period
    NamespaceDeletion,
    /// A subject gains a role somewhere, or holds one whose rules change
    AccessGain,
}

impl Risk {
    /// Returns why the forecast fails for this kind of change, if it has one.
    fn found_in(self, forecast: &Forecast) -> Option<String> {
        let (flag, what, names): (_, _, BTreeSet<&Name>) = match self {
            Self::NamespaceDeletion => {
                let deleted = forecast.namespaces.iter().filter(|it| it.action == Action::Delete);
                ("namespace-deletion", "deletes", deleted.map(|it| &it.name).collect())
            }
            Self::AccessGain => {
                let gains = forecast.access.iter().filter(|it| it.action != Action::Lose);
                ("access-gain", "gives access to", gains.map(|it| &it.subject.name).collect())
            }
        };
        let names = (!names.is_empty()).then(|| show::names(&names))?;
        Some(format!("the plan fails on {flag}, since it {what} {names}"))
    }
}

pub async fn main(args: Args) -> Result<ExitCode> {
    ensure!(args.files.is_given(), "say what to apply: -f FILE, -f DIR or -f -");
    let base = args.files.alike(args.base);
    ensure!(
        !(base.reads_stdin() && args.files.reads_stdin()),
        "only one of -f and --base can be -"
    );
    let files = args.files.read_state()?;
    ensure!(!files.is_empty() || args.prune, "the manifests hold no object");
    let settings = parse_settings(&args.flags).context("the controller's flags")?;
    let mut forecast = if args.offline || base.is_given() {
        let namespace = args.namespace.unwrap_or("default".into());
        offline(settings, &namespace, base.read_state()?, files, args.prune)?
    } else {
        let cluster = Cluster::connect(&args.connection.into())
            .await
            .context("without a cluster, add --offline")?;
        let namespace = args.namespace.unwrap_or_else(|| cluster.default_namespace().into());
        let given = (!args.flags.is_empty()).then_some(settings);
        live::forecast(&cluster, given, to_apply(files, &namespace)).await?
    };
    let risks: BTreeSet<String> =
        args.fail_on.iter().filter_map(|it| it.found_in(&forecast)).collect();
    forecast.notes.extend(risks.iter().cloned());
    match args.output {
        Output::Text => print(&show::text(&forecast))?,
        Output::Markdown => print(&show::markdown(&forecast))?,
        Output::Json => Format::Json.print(&forecast)?,
        Output::Yaml => Format::Yaml.print(&forecast)?,
    }
    ensure!(risks.is_empty(), "{}", Vec::from_iter(risks).join("; "));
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

pub fn scenario(settings: Settings, manifests: Vec<Manifest>) -> Scenario {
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
    (settings, options): (Settings, Options),
    namespace: &Name,
    base: Vec<coppice_manifests::Manifest>,
    files: Vec<coppice_manifests::Manifest>,
    prune: bool,
) -> Result<Forecast> {
    let mut snapshot = Snapshot::new_cluster(installation(&settings)?).with_options(options);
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
