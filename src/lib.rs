//! The argument parsing and output of the binaries `coppice` and `kubectl-hns`.

mod cli;
mod commands;

use std::{env, ffi::OsString, io, path::Path, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand, error::ErrorKind};

use cli::{
    COMPLETER, PLUGIN,
    flags::{Switch, one_sentence, parse},
    output,
};
use commands::{
    access, doctor, graph, hns, import, install, moving, package, plan, proxy, run, sandbox,
    tenant, uninstall, why,
};

/// Share Kubernetes clusters between teams: a team is a subtree of namespaces
#[derive(Parser)]
#[command(name = "coppice", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Try Coppice on a real control plane on this machine
    Sandbox(sandbox::Args),
    /// Install Coppice in a cluster, or restore what is missing of it
    Install(install::Args),
    /// Remove Coppice from a cluster, and leave all namespaces and copies
    Uninstall(uninstall::Args),
    /// Run the controller
    Run(Box<run::Args>),
    /// Check an installation, and say how to mend what is wrong
    Doctor(doctor::Args),
    /// Create, list, check and cordon tenants, and offboard people
    Tenant(Box<tenant::Args>),
    /// Publish, install and list CRDs that many namespaces share
    Package(Box<package::Args>),
    /// Let kubectl, Helm and k9s work across your namespaces, with only your own rights
    Proxy(Box<proxy::Args>),
    /// Say why an object is in a namespace or is not, or why a workload has no Pods
    Why(Box<why::Args>),
    /// List who may do something in a namespace, and where their access comes from
    WhoCan(Box<access::who_can::Args>),
    /// List all that a user, a group or a service account holds
    Access(Box<access::of_subject::Args>),
    /// Show what applying manifests would do, to a cluster or offline
    Plan(Box<plan::Args>),
    /// Draw the tree with its tenants, quotas, packages and conditions
    Graph(Box<graph::Args>),
    /// Move a subtree or Cluster API objects to another cluster, or back them up
    Move(Box<moving::Args>),
    /// Translate the objects of another tool into manifests for Coppice
    Import(import::Args),
}

/// Runs `coppice`. When invoked under the plugin's name it runs the plugin, so one file is both.
#[doc(hidden)]
pub fn main() -> ExitCode {
    let args: Vec<OsString> = env::args_os().collect();
    if is_named(PLUGIN) || is_named(COMPLETER) {
        return plugin_main();
    }
    if hns::is_addressed(&args) {
        let cli = parse(hns::Cli::command().bin_name("coppice"), args);
        return execute(cli, ExitCode::FAILURE, async |cli| hns::main(cli, all_commands).await);
    }
    // `plan` exits with 2 to report changes, so its usage errors must exit with 1.
    let on_misuse = if args.get(1).is_some_and(|it| it == "plan") { 1 } else { 2 };
    let cli: Result<Cli, _> = parse(all_commands(), run::with_double_dashes(args));
    execute(cli, ExitCode::from(on_misuse), async |cli| match cli.command {
        Command::Sandbox(args) => sandbox::main(args).await,
        Command::Install(args) => install::main(args).await,
        Command::Uninstall(args) => uninstall::main(args).await,
        Command::Run(args) => run::main(*args).await,
        Command::Doctor(args) => doctor::main(args).await,
        Command::Tenant(args) => tenant::main(*args).await,
        Command::Package(args) => package::main(*args).await,
        Command::Proxy(args) => proxy::main(*args).await,
        Command::Why(args) => why::main(*args).await,
        Command::WhoCan(args) => access::who_can::main(*args).await,
        Command::Access(args) => access::of_subject::main(*args).await,
        Command::Plan(args) => plan::main(*args).await,
        Command::Graph(args) => graph::main(*args).await,
        Command::Move(args) => moving::main(*args).await,
        Command::Import(args) => import::main(args).await,
    })
}

/// Runs `kubectl-hns`.
#[doc(hidden)]
pub fn plugin_main() -> ExitCode {
    if is_named(COMPLETER) {
        let words = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        return execute(Ok(words.collect()), ExitCode::FAILURE, async |words| hns::complete(words));
    }
    let cli = hns::Cli::try_parse();
    execute(cli, ExitCode::FAILURE, async |cli| hns::main(cli, hns::Cli::command).await)
}

fn is_named(program: &str) -> bool {
    env::args_os().next().is_some_and(|name| Path::new(&name).ends_with(program))
}

/// Returns every command, for help and completions. The plugin's commands are parsed separately,
/// because their `-n` may come first, and `--namespace` means something else to `run` and
/// `install`.
fn all_commands() -> clap::Command {
    cli::help::grouped(Cli::command().subcommands(hns::subcommands()))
}

fn execute<T>(
    parsed: Result<T, clap::Error>,
    on_misuse: ExitCode,
    command: impl AsyncFnOnce(T) -> Result<ExitCode>,
) -> ExitCode {
    let args = match parsed {
        Ok(args) => args,
        Err(help) if !help.use_stderr() => help.exit(),
        Err(help) if help.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            let _ = help.print();
            return on_misuse;
        }
        Err(error) => {
            eprintln!("{}", one_sentence(&error));
            return on_misuse;
        }
    };
    // One thread keeps up with an API server, and avoids passing each event between threads.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result =
        (runtime.map_err(anyhow::Error::from)).and_then(|runtime| runtime.block_on(command(args)));
    result.unwrap_or_else(|error| {
        // A broken pipe needs no message, since the reader has closed it, as `| head` does.
        let closed = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
        if !error.downcast_ref().is_some_and(closed) {
            eprintln!("error: {}", output::printable_lines(&format!("{error:#}")));
        }
        ExitCode::FAILURE
    })
}

impl Switch for clap::Arg {
    fn switch(self) -> Self {
        (self.action(clap::ArgAction::Set).num_args(0..=1).require_equals(true))
            .value_name("BOOL")
            .default_value("false")
            .default_missing_value("true")
            .hide_default_value(true)
            .value_parser(coppice_api::parse_bool)
    }
}
