//! Runs the command that follows `--`, and prints what a user pastes into a shell.

use std::{
    io::{self, IsTerminal},
    os::unix::process::ExitStatusExt,
    path::Path,
    process::{Command, ExitCode},
};

use anyhow::Result;
use rustix::process::{Pid, Signal, kill_process};
use tokio::task::spawn_blocking;

use super::signals::stop_signals;

/// Runs the command and returns a shell's exit code: the command's own, 128 plus its signal, 127 if
/// it is not found, or 126 if it cannot be run. `on_start` gets its process id.
pub async fn run(
    mut command: Command,
    on_start: impl FnOnce(u32) -> Result<()>,
) -> Result<ExitCode> {
    let mut stopped = stop_signals()?;
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => {
            eprintln!("error: cannot run {}: {error}", command.get_program().display());
            let is_missing = error.kind() == io::ErrorKind::NotFound;
            return Ok(ExitCode::from(if is_missing { 127 } else { 126 }));
        }
    };
    on_start(child.id())?;

    let pid = Pid::from_child(&child);
    let mut exit = spawn_blocking(move || child.wait());
    let status = loop {
        tokio::select! {
            biased;
            status = &mut exit => break status??,
            // The terminal has already sent Ctrl-C to the command, so do not forward it.
            signal = stopped() => if !(io::stdin().is_terminal() && signal == Signal::INT) {
                let _ = kill_process(pid, signal);
            }
        }
    };
    let code = (status.code()).or(status.signal().map(|signal| 128 + signal));
    Ok(code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
}

/// Quotes a path for a shell, since TMPDIR can contain any character.
pub fn quote(path: &Path) -> String {
    let path = path.to_string_lossy();
    if (path.chars()).all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) {
        return path.into_owned();
    }
    format!("'{}'", path.replace('\'', r"'\''"))
}
