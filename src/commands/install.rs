//! `coppice install`

use std::{
    io::{Write, stdout},
    process::ExitCode,
};

use anyhow::Result;
use coppice_api::{Name, tenant::Isolation};
use coppice_client::Cluster;
use coppice_install::{
    Change, Effect, Installation, Placement, Report, Writer, deployed_image, install_with,
    manifests_with, take_over,
};
use coppice_policy::WebhookUrl;
use serde_json::Value;

use super::run::parse_flags;
use crate::cli::{
    DEFAULT_NAMESPACE,
    connection::ConnectionArgs,
    flags::parse_namespace,
    output::{Format, printable_lines},
};

const DEFAULT_IMAGE: &str = concat!("coppice:", env!("CARGO_PKG_VERSION"));

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Leave out the Deployment, for a controller that runs outside the cluster at this address
    #[arg(long, value_name = "https://HOST:PORT")]
    webhook_url: Option<WebhookUrl>,

    /// The Deployment's image, which must have `coppice` on its PATH [default: the one of yours that it has, or coppice:VERSION]
    #[arg(long, conflicts_with = "webhook_url")]
    image: Option<String>,

    /// The controller's namespace
    #[arg(long, default_value = DEFAULT_NAMESPACE, value_parser = parse_namespace)]
    namespace: Name,

    /// The isolation level of a Tenant that names none [default: as it is, or None]
    #[arg(long, value_name = "None|Baseline|Strict", conflicts_with = "take_over")]
    default_isolation: Option<Isolation>,

    /// Replace HNC, and keep its flags and all that it has stored
    #[arg(long)]
    take_over: bool,

    /// With --take-over, the flags to use in place of those in HNC's Deployment
    #[arg(last = true, requires = "take_over", value_name = "HNC_FLAG")]
    flags: Vec<String>,

    #[command(flatten)]
    dry_run: DryRun,

    /// With --dry-run, print the manifests, which needs no cluster
    #[arg(short, long, value_name = "FORMAT", requires = "dry_run", conflicts_with = "take_over")]
    output: Option<Format>,

    #[command(flatten)]
    connection: ConnectionArgs,
}

#[derive(Clone, Copy, clap::Args, Debug)]
pub struct DryRun {
    /// List what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl DryRun {
    pub fn effect(self) -> Effect {
        if self.dry_run { Effect::DryRun } else { Effect::Real }
    }

    /// Prints one report. The namespace is omitted for objects in `home`, the controller's own.
    pub fn print(self, home: &str, report: Report<'_>) {
        let (kind, namespace, name, change) = match report {
            Report::Object { kind, namespace, name, change } => (kind, namespace, name, change),
            Report::Note(note) => return say(note),
        };
        let change = match change {
            Change::Created => "created",
            Change::Configured => "configured",
            Change::Unchanged => "unchanged",
            Change::Deleted => "deleted",
            Change::Scaled(replicas) => &format!("scaled to {replicas}"),
            Change::Released => "finalizer removed",
            Change::Annotated => "annotated",
        };
        let place = if ["", home].contains(&namespace) { "" } else { &format!(" -n {namespace}") };
        let mark = if self.dry_run { " (dry run)" } else { "" };
        say(&format!("{}/{name}{place} {change}{mark}", kind.to_lowercase()));
    }
}

/// Prints a line and ignores a closed pipe, so that it cannot leave an installation half done.
fn say(line: &str) {
    let _ = writeln!(stdout(), "{}", printable_lines(line));
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let mut installation = Installation {
        namespace: args.namespace,
        placement: match args.webhook_url {
            Some(url) => Placement::Outside(url),
            None => Placement::Deployment {
                image: args.image.as_deref().unwrap_or(DEFAULT_IMAGE).into(),
            },
        },
    };
    let set = Vec::from_iter(args.default_isolation.map(|it| format!("--default-isolation={it}")));
    if let Some(format) = args.output {
        stdout().write_all(documents(&manifests_with(&installation, &set)?, format)?.as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }

    let cluster = Cluster::connect(&args.connection.into()).await?;
    // Keep a custom image, so that a rerun cannot replace it with a default that was never pushed.
    if let (Placement::Deployment { image }, None) = (&mut installation.placement, &args.image)
        && let Some(deployed) = deployed_image(&cluster, &installation.namespace).await?
        && !deployed.starts_with("coppice:")
    {
        *image = deployed;
    }
    let Installation { namespace, placement } = &installation;
    let print = |report: Report<'_>| args.dry_run.print(namespace, report);
    let writer = Writer::new(&cluster, args.dry_run.effect(), &print);
    let flags = match args.take_over {
        true => take_over(&writer, &installation, &args.flags, parse_flags).await?,
        false => install_with(&writer, &installation, &set, parse_flags).await?,
    };
    if let Placement::Outside(url) = placement
        && (args.take_over || !flags.is_empty())
    {
        let own = [format!("--namespace={namespace}"), format!("--webhook-url={url}")];
        let words: Vec<String> = own.iter().chain(&flags).map(|word| quoted(word)).collect();
        say(&format!("start the controller with:\ncoppice run {}", words.join(" ")));
    }
    Ok(ExitCode::SUCCESS)
}

/// Serializes one document for each object, as `kubectl apply -f -` takes them.
fn documents(objects: &[Value], format: Format) -> Result<String> {
    Ok(match format {
        Format::Yaml => serde_saphyr::to_string_multiple(objects)?,
        Format::Json => objects.iter().map(|object| format!("{object:#}\n")).collect(),
    })
}

/// Quotes a word for a POSIX shell.
fn quoted(word: &str) -> String {
    match word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=./:".contains(c)) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}
