//! Runs the user's command against the sandbox.

use std::{
    env,
    ffi::{OsStr, OsString},
    io::{self, IsTerminal},
    os::unix::process::ExitStatusExt,
    process::{Command, ExitCode},
};

use anyhow::Result;
use rustix::process::{Pid, Signal, kill_process};
use tokio::task::spawn_blocking;

use super::setup::Sandbox;
use crate::cli::signals::stop_signals;

/// Runs the command and returns a shell's exit code: the command's own, 128 plus its signal, 127 if
/// it is not found, or 126 if it cannot be run.
pub async fn run(sandbox: &Sandbox, program: &OsStr, arguments: &[OsString]) -> Result<ExitCode> {
    let supervisor = sandbox.plane.supervisor();
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path =
        env::join_paths([sandbox.tools.clone()].into_iter().chain(env::split_paths(&inherited)))?;
    let mut command = Command::new(program);
    command.args(arguments).env("PATH", path).env("KUBECONFIG", sandbox.plane.kubeconfig());
    // kubectl caches discovery for each server, so keep this one out of the user's cache.
    command.env("KUBECACHEDIR", supervisor.dir().join("kubectl-cache"));

    // Only the foreground process group may read from a terminal. Without a terminal, use the
    // sandbox's group, so that the command's children are stopped with it.
    let interactive = io::stdin().is_terminal();
    if !interactive {
        supervisor.enlist(&mut command);
    }
    let mut stopped = stop_signals()?;
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => {
            eprintln!("error: cannot run {}: {error}", program.display());
            return Ok(ExitCode::from(if error.kind() == io::ErrorKind::NotFound {
                127
            } else {
                126
            }));
        }
    };
    supervisor.set_guest(Some(child.id()))?;

    let pid = Pid::from_child(&child);
    let mut exit = spawn_blocking(move || child.wait());
    let status = loop {
        tokio::select! {
            biased;
            status = &mut exit => break status??,
            // The terminal has already sent Ctrl-C to the command, so do not forward it.
            signal = stopped() => if !(interactive && signal == Signal::INT) {
                let _ = kill_process(pid, signal);
            }
        }
    };
    supervisor.set_guest(None)?;
    let code = (status.code()).or(status.signal().map(|signal| 128 + signal));
    Ok(code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
}
