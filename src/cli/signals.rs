//! The signals that ask a command to stop.

use anyhow::Result;

/// Returns a function that waits for SIGINT or SIGTERM, which then no longer kill the process.
pub(crate) fn stop_signals() -> Result<impl AsyncFnMut() -> rustix::process::Signal> {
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
