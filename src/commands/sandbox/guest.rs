//! Runs the user's command against the sandbox.

use std::{
    env,
    ffi::{OsStr, OsString},
    io::{self, IsTerminal},
    process::{Command, ExitCode},
};

use anyhow::Result;

use super::setup::Sandbox;
use crate::cli::guest;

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
    if !io::stdin().is_terminal() {
        supervisor.enlist(&mut command);
    }
    let code = guest::run(command, |pid| supervisor.set_guest(Some(pid))).await?;
    supervisor.set_guest(None).map(|()| code)
}
