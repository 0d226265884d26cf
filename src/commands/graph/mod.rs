//! `coppice graph`, and the drawings that `coppice move` shares with it.

pub(crate) mod diagram;
mod forest;
mod formats;
mod live;

use std::process::ExitCode;

use anyhow::Result;
use coppice_api::{Name, json::text};
use coppice_client::Cluster;
use coppice_core::Query;

use super::{plan, run::parse_settings};
use crate::cli::{
    connection::KubectlArgs,
    files::FileArgs,
    flags::parse_namespace,
    output::{print, warn},
};
pub(crate) use formats::Drawing;

#[derive(clap::Args)]
pub struct Args {
    /// Draw only these subtrees [default: every managed namespace]
    #[arg(value_name = "NAMESPACE", value_parser = parse_namespace)]
    roots: Vec<Name>,

    #[arg(short, long, value_name = "FORMAT", default_value = "mermaid")]
    output: Drawing,

    #[command(
        flatten,
        next_help_heading = "A new cluster with these manifests, in place of a live one"
    )]
    files: FileArgs,

    /// The controller's flags
    #[arg(last = true, value_name = "FLAGS", requires = "paths")]
    flags: Vec<String>,

    #[command(flatten)]
    connection: KubectlArgs,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let query = if args.files.is_given() {
        let settings = parse_settings(&args.flags)?;
        let manifests = args.files.read()?;
        anyhow::ensure!(!manifests.is_empty(), "the manifests hold no object");
        let forecast = plan::offline(settings, &"default".into(), Vec::new(), manifests, false)?;
        forecast
            .refused
            .iter()
            .for_each(|it| warn(&format!("{}: {} is refused: {}", it.origin, it.id, it.message)));
        let mut query = Query::default();
        forecast.outcome.iter().for_each(|object| query.add(text(object, "/kind"), object));
        query
    } else {
        live::read(&Cluster::connect(&args.connection.into()).await?, &args.roots).await?
    };
    print(&args.output.of(&forest::diagram(query, &args.roots)?)?)?;
    Ok(ExitCode::SUCCESS)
}
