//! `coppice tenant`. Like the plugin, it acts with the caller's permissions, and leaves validation
//! to admission.

mod check;
mod cordon;
mod create;
mod describe;
mod find;
mod list;
mod offboard;
mod usage;

use std::process::ExitCode;

use anyhow::Result;
use coppice_api::{Name, Resource, is_dns_label};
use coppice_client::{Cluster, Connection};

use crate::cli::{connection::KubectlArgs, output::warn, writer::Address};
use cordon::Cordon;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    connection: KubectlArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List your tenants, or all of them if you may
    List(list::Args),
    /// Show a tenant's owners, namespaces, settings and conditions
    Describe(describe::Args),
    /// Show what tenants use, rolled up their trees and against their quotas
    Usage(usage::Args),
    /// Create a tenant, and wait until it is ready
    Create(Box<create::Args>),
    /// Prove a tenant's isolation with access reviews and dry runs, and write nothing
    Check(check::Args),
    /// Show all that someone holds in a tenant, and remove it
    Offboard(offboard::Args),
    /// Stop a team from changing anything in its tenant
    Cordon(cordon::Args),
    /// Let a team change things again
    Uncordon(cordon::Args),
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let connection = Connection { on_warning: Some(warn), ..args.connection.into() };
    let cluster = match &args.command {
        Command::Create(args) if args.is_offline() => Cluster::without_contact(&connection).await?,
        _ => Cluster::connect(&connection).await?,
    };
    match args.command {
        Command::List(args) => list::main(&cluster, args).await,
        Command::Describe(args) => describe::main(&cluster, args).await,
        Command::Usage(args) => usage::main(&cluster, args).await,
        Command::Create(args) => create::main(&cluster, *args).await,
        Command::Check(args) => check::main(&cluster, args).await,
        Command::Offboard(args) => offboard::main(&cluster, args).await,
        Command::Cordon(args) => cordon::main(&cluster, Cordon::Raise, args).await,
        Command::Uncordon(args) => cordon::main(&cluster, Cordon::Lift, args).await,
    }
}

fn address(name: &str) -> Address<'_> {
    Address { resource: Resource::tenants(), namespace: None, name }
}

fn parse_tenant(text: &str) -> Result<Name, &'static str> {
    is_dns_label(text).then(|| text.into()).ok_or("not a valid tenant name")
}
