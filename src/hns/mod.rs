//! `kubectl hns`. It uses the CRDs with the caller's own rights, and leaves judging to the server.

mod render;
mod survey;

use std::{
    io::{Write, stdout},
    process::ExitCode,
};

use anyhow::{Result, bail};
use clap::{Parser, Subcommand};
use coppice_api::{Name, Resource};
use coppice_controller::{Cluster, Connection, Path};
use serde_json::json;

use crate::{connection::ConnectionArgs, parse_namespace};
use survey::Survey;

/// Work with trees of namespaces
#[derive(Parser)]
#[command(name = "kubectl-hns", bin_name = "kubectl hns", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,

    /// The namespace to work in, in place of the context's
    #[arg(short, long, global = true, value_parser = parse_namespace)]
    namespace: Option<Name>,

    #[command(flatten)]
    connection: ConnectionArgs,

    /// Act as this user
    #[arg(long = "as", global = true, value_name = "USER")]
    impersonate: Option<String>,

    /// Act as a member of this group (repeatable)
    #[arg(long = "as-group", global = true, value_name = "GROUP", requires = "impersonate")]
    impersonate_groups: Vec<String>,
}

#[derive(Subcommand)]
enum Command {
    /// Show namespaces with their descendants and conditions
    Tree {
        #[arg(value_name = "NAMESPACE", value_parser = parse_namespace)]
        #[arg(required_unless_present = "all_namespaces")]
        roots: Vec<Name>,

        /// Show every tree in the cluster
        #[arg(short = 'A', long)]
        all_namespaces: bool,
    },
    /// Create a subnamespace of the namespace given with -n
    Create {
        #[arg(value_parser = parse_namespace)]
        child: Name,
    },
}

pub async fn main(cli: Cli) -> Result<ExitCode> {
    let connection = Connection {
        impersonate: cli.impersonate,
        impersonate_groups: cli.impersonate_groups,
        ..cli.connection.into()
    };
    let cluster = Cluster::connect(&connection).await?;
    match cli.command {
        Command::Tree { roots, all_namespaces } => {
            let roots = (!all_namespaces).then_some(roots);
            write!(stdout(), "{}", tree(&cluster, roots).await?)?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Create { child } => {
            let parent = (cli.namespace).unwrap_or_else(|| cluster.default_namespace().into());
            create(&cluster, &parent, &child).await
        }
    }
}

/// The trees under `roots`, or all of them.
pub async fn tree(cluster: &Cluster, roots: Option<Vec<Name>>) -> Result<String> {
    let survey = match (Survey::of_cluster(cluster).await, &roots) {
        (Err(error), Some(roots)) if error.code() == Some(403) => {
            Survey::below(cluster, roots).await?
        }
        (survey, _) => survey?,
    };
    let roots = roots.unwrap_or_else(|| survey.roots());
    if let Some(missing) = roots.iter().find(|&root| survey.get(root).is_none()) {
        bail!("namespace {missing:?} not found");
    }
    Ok(render::trees(&survey, &roots))
}

/// Both outcomes go to standard output, where scripts written for HNC look for them.
async fn create(cluster: &Cluster, parent: &Name, child: &Name) -> Result<ExitCode> {
    let anchors = Resource::anchors();
    let anchor = json!({"apiVersion": anchors.api_version(), "kind": anchors.kind, "metadata": {"name": child}});
    if let Err(error) = cluster.create(Path::of(&anchors, Some(parent)), &anchor).await {
        writeln!(stdout(), "Could not create subnamespace anchor.\nReason: {error}")?;
        return Ok(ExitCode::FAILURE);
    }
    writeln!(
        stdout(),
        "Successfully created {child:?} subnamespace anchor in {parent:?} namespace"
    )?;
    Ok(ExitCode::SUCCESS)
}
