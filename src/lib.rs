//! The binaries `coppice` and `kubectl-hns`: arguments and output, and nothing else.

mod connection;
mod hns;
mod install;
mod run;
mod sandbox;

use std::{env, ffi::OsString, io, path::Path, process::ExitCode};

use anyhow::Result;
use clap::{Parser, Subcommand, error::ErrorKind};

const PLUGIN: &str = "kubectl-hns";
const DEFAULT_NAMESPACE: &str = "coppice-system";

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
    /// Run the controller
    Run(Box<run::Args>),
}

/// The `coppice` binary. Under the plugin's name it is the plugin, so one file can be both.
#[doc(hidden)]
pub fn main() -> ExitCode {
    let args: Vec<OsString> = env::args_os().collect();
    if args.first().is_some_and(|name| Path::new(name).ends_with(PLUGIN)) {
        return plugin_main();
    }
    let cli = Cli::try_parse_from(run::with_double_dashes(args));
    execute(cli, ExitCode::from(2), async |cli| match cli.command {
        Command::Sandbox(args) => sandbox::main(args).await,
        Command::Install(args) => install::main(args).await,
        Command::Run(args) => run::main(*args).await,
    })
}

/// The `kubectl-hns` binary.
#[doc(hidden)]
pub fn plugin_main() -> ExitCode {
    execute(hns::Cli::try_parse(), ExitCode::FAILURE, hns::main)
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
    let result = (tokio::runtime::Runtime::new().map_err(anyhow::Error::from))
        .and_then(|runtime| runtime.block_on(command(args)));
    result.unwrap_or_else(|error| {
        // As with `| head`, the reader has seen enough.
        let closed = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
        if !error.downcast_ref().is_some_and(closed) {
            eprintln!("error: {error:#}");
        }
        ExitCode::FAILURE
    })
}

/// Keeps clap's complaint and its tip, and drops the usage.
fn one_sentence(error: &clap::Error) -> String {
    let text = error.to_string();
    let paragraphs = text.split("\n\n").map(str::trim);
    let wanted = paragraphs.filter(|p| p.starts_with("error:") || p.starts_with("tip: a similar"));
    let joined = wanted.map(|p| p.trim_start_matches("tip: ")).collect::<Vec<_>>().join("; ");
    joined.lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

fn parse_namespace(text: &str) -> Result<coppice_api::Name, &'static str> {
    let valid = coppice_api::is_dns_label(text);
    valid.then(|| text.into()).ok_or("not a valid namespace name")
}

/// Resolves to the signal that asks us to stop. From this call on, those no longer kill us.
fn stop_signals() -> Result<impl AsyncFnMut() -> rustix::process::Signal> {
    use rustix::process::Signal;
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move || {
        tokio::select! {
            _ = interrupt.recv() => Signal::INT,
            _ = terminate.recv() => Signal::TERM,
        }
    })
}
