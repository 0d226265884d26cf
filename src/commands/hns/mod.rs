//! `kubectl hns`, which acts with the caller's permissions and leaves validation to admission.

mod anchor;
mod completion;
mod config;
mod describe;
mod get;
mod handover;
mod headroom;
mod hrq;
mod render;
mod set;
mod tree;
mod undelete;

use std::{ffi::OsString, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use coppice_api::Name;
use coppice_client::{Cluster, Connection};
use serde_json::json;

use crate::cli::{
    PLUGIN,
    connection::KubectlArgs,
    flags::parse_namespace,
    output::{ReadArgs, warn},
};
pub(crate) use completion::complete;
pub(crate) use tree::tree;

/// Work with trees of namespaces
#[derive(Parser)]
#[command(name = PLUGIN, bin_name = "kubectl hns", version, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,

    /// The namespace to work in, in place of the context's
    #[arg(short, long, global = true, value_parser = parse_namespace)]
    namespace: Option<Name>,

    #[command(flatten)]
    connection: KubectlArgs,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Online(Online),
    /// Print a completion script for a shell
    Completion { shell: clap_complete::Shell },
    /// Print the plugin's version
    Version(ReadArgs),
}

/// The commands that need a cluster.
#[derive(Subcommand)]
enum Online {
    /// Show namespaces with their descendants and conditions
    Tree(tree::Args),
    /// Show a namespace's parent, children, conditions and events
    Describe(describe::Args),
    /// List objects in the namespace given with -n and in its descendants
    Get(get::Args),
    /// Show hierarchical quotas, and how much they leave a namespace
    Hrq(hrq::Args),
    /// Create a subnamespace of the namespace given with -n
    Create(anchor::CreateArgs),
    /// Delete a subnamespace of the namespace given with -n
    Delete(anchor::DeleteArgs),
    /// Keep a subnamespace whose anchor was deleted, before its grace period ends
    Undelete(undelete::Args),
    /// Change a namespace's parent, or whether it may be deleted with its subnamespaces
    Set(set::Args),
    /// Hand a subnamespace to another parent
    Reparent(handover::ReparentArgs),
    /// Make a full namespace a subnamespace of the namespace given with -n
    Adopt(handover::Args),
    /// Make a subnamespace a full namespace, under the same parent
    Release(handover::Args),
    /// Show or change which kinds propagate
    #[command(subcommand)]
    Config(config::Command),
}

/// Runs a plugin command. `program` describes the running binary, for its completions.
pub async fn main(cli: Cli, program: fn() -> clap::Command) -> Result<ExitCode> {
    match cli.command {
        Command::Online(command) => {
            let connection = Connection { on_warning: Some(warn), ..cli.connection.into() };
            let cluster = match &command {
                Online::Create(args) if args.is_offline() => {
                    Cluster::without_contact(&connection).await?
                }
                _ => Cluster::connect(&connection).await?,
            };
            let namespace = cli.namespace.unwrap_or_else(|| cluster.default_namespace().into());
            command.run(&cluster, &namespace).await
        }
        Command::Completion { shell } => completion::script(shell, program()),
        Command::Version(args) => {
            let version = env!("CARGO_PKG_VERSION");
            args.show(&json!({"version": version}), || format!("{PLUGIN} version {version}\n"))
        }
    }
}

impl Online {
    async fn run(self, cluster: &Cluster, namespace: &Name) -> Result<ExitCode> {
        match self {
            Self::Tree(args) => tree::main(cluster, namespace, args).await,
            Self::Describe(args) => describe::main(cluster, args).await,
            Self::Get(args) => get::main(cluster, namespace, args).await,
            Self::Hrq(args) => hrq::main(cluster, namespace, args).await,
            Self::Create(args) => anchor::create(cluster, namespace, args).await,
            Self::Delete(args) => anchor::delete(cluster, namespace, args).await,
            Self::Undelete(args) => undelete::main(cluster, args).await,
            Self::Set(args) => set::main(cluster, args).await,
            Self::Reparent(args) => handover::reparent(cluster, args).await,
            Self::Adopt(args) => handover::adopt(cluster, namespace, args).await,
            Self::Release(args) => handover::release(cluster, args).await,
            Self::Config(command) => config::main(cluster, command).await,
        }
    }
}

/// Whether these arguments to `coppice` name a plugin command, either first or after flags.
pub fn is_addressed(args: &[OsString]) -> bool {
    let is_ours = |arg: &OsString| arg.to_str().is_some_and(Command::has_subcommand);
    match args {
        [_, first, rest @ ..] if first.as_encoded_bytes().starts_with(b"-") => {
            rest.iter().any(is_ours)
        }
        [_, first, ..] => is_ours(first),
        _ => false,
    }
}

/// Returns the plugin's commands, each with the global flags, for another program to list.
pub fn subcommands() -> Vec<clap::Command> {
    let plugin = Cli::command();
    let whole = |command: &clap::Command| {
        // Sort these after the program's own commands, and before `help`.
        command.clone().args(plugin.get_arguments()).display_order(100)
    };
    plugin.get_subcommands().map(whole).collect()
}
