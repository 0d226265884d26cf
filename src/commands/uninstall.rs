//! `coppice uninstall`

use std::process::ExitCode;

use anyhow::Result;
use coppice_api::Name;
use coppice_client::Cluster;
use coppice_install::{Report, Successor, Writer, uninstall};

use super::install::DryRun;
use crate::cli::{DEFAULT_NAMESPACE, connection::ConnectionArgs, flags::parse_namespace};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// The controller's namespace
    #[arg(long, default_value = DEFAULT_NAMESPACE, value_parser = parse_namespace)]
    namespace: Name,

    /// Hand the cluster back to the HNC that `install --take-over` stopped
    #[arg(long)]
    restore_hnc: bool,

    #[command(flatten)]
    dry_run: DryRun,

    #[command(flatten)]
    connection: ConnectionArgs,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let cluster = Cluster::connect(&args.connection.into()).await?;
    let print = |report: Report<'_>| args.dry_run.print(&args.namespace, report);
    let writer = Writer::new(&cluster, args.dry_run.effect(), &print);
    let successor = if args.restore_hnc { Successor::Hnc } else { Successor::Nobody };
    uninstall(&writer, &args.namespace, successor).await?;
    Ok(ExitCode::SUCCESS)
}
