//! `coppice doctor`

use std::{
    io::{Write, stdout},
    process::ExitCode,
};

use anyhow::Result;
use coppice_api::Name;
use coppice_client::Cluster;
use coppice_install::{Check, Finding, doctor};
use coppice_operator::LEASE;
use serde_json::json;

use crate::cli::{
    DEFAULT_NAMESPACE, connection::ConnectionArgs, flags::parse_namespace, output::printable_lines,
};

/// The most findings that the text output shows for one check.
const SHOWN: usize = 10;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// The controller's namespace
    #[arg(long, default_value = DEFAULT_NAMESPACE, value_parser = parse_namespace)]
    namespace: Name,

    /// The name of the controller's Lease
    #[arg(long, value_name = "NAME", default_value = LEASE)]
    leader_election_id: String,

    /// How to print the checks
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    output: Format,

    #[command(flatten)]
    connection: ConnectionArgs,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let cluster = Cluster::connect(&args.connection.into()).await?;
    let checks = doctor(&cluster, &args.namespace, &args.leader_election_id).await?;
    let healthy = checks.iter().all(|check| check.findings.is_empty() || check.is_advisory());
    let report = match args.output {
        Format::Text => checks.iter().map(describe).collect(),
        Format::Json => format!("{:#}\n", json!({"healthy": healthy, "checks": checks})),
    };
    write!(stdout(), "{report}")?;
    Ok(if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn describe(check @ Check { name, summary, findings }: &Check) -> String {
    let mark = match () {
        () if findings.is_empty() => "ok",
        () if check.is_advisory() => "warn",
        () => "FAIL",
    };
    let mut lines = vec![format!("{mark:<5} {name:<14} {summary}")];
    for Finding { problem, remedy } in findings.iter().take(SHOWN) {
        lines.extend([format!("      - {problem}"), format!("        {remedy}")]);
    }
    if findings.len() > SHOWN {
        lines.push(format!("      and {} more, which -o json lists", findings.len() - SHOWN));
    }
    // Teams can write conditions, so their text must not add lines or send escape sequences.
    lines.iter().map(|line| printable_lines(&line.replace('\n', " ")) + "\n").collect()
}
