//! `coppice package`

mod approve;
mod assessment;
mod diff;
mod install;
mod list;
mod preflight;
mod publish;
mod published;
mod rights;

use std::process::ExitCode;

use anyhow::Result;
use coppice_api::{Name, is_dns_label};
use coppice_client::{Cluster, Connection};

use crate::cli::{connection::KubectlArgs, output::warn};
use install::{InstallArgs, UninstallArgs};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    connection: KubectlArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make CRDs and their controller a Package that namespaces may install
    Publish(publish::Args),
    /// Install a package in a namespace, or change its version there
    Install(InstallArgs),
    /// Remove a namespace's claim on a package, and none of anyone's objects
    Uninstall(UninstallArgs),
    /// Show the packages, and who claims which CRD
    List(list::Args),
    /// Show what an upgrade would change, and which stored objects and installs are in its way
    Diff(diff::Args),
    /// Decide that an upgrade goes ahead, or that a shared package's controller is upgraded
    Approve(approve::Args),
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let connection = Connection { on_warning: Some(warn), ..args.connection.into() };
    let connect = async || Cluster::connect(&connection).await;
    match args.command {
        Command::Publish(args) => publish::main(connect, args).await,
        Command::Install(args) => install::install(&connect().await?, args).await,
        Command::Uninstall(args) => install::uninstall(&connect().await?, args).await,
        Command::Diff(args) => diff::main(&connect().await?, args).await,
        Command::Approve(args) => approve::main(&connect().await?, args).await,
        Command::List(args) => list::main(&connect().await?, args).await,
    }
}

fn parse_package(text: &str) -> Result<Name, &'static str> {
    let valid = is_dns_label(text).then(|| text.into());
    valid.ok_or("not a package name, which is at most 63 lower-case letters, digits and dashes")
}
