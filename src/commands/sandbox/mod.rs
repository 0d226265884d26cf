//! `coppice sandbox`, which runs Coppice on a real control plane and removes both when it exits.

mod example;
mod guest;
mod setup;

use std::{
    ffi::OsString,
    io::{Write, stdout},
    path::PathBuf,
    process::ExitCode,
    time::Duration,
};

use anyhow::Result;
use coppice_sandbox::{Finder, Progress};
use tokio::time::timeout;

use super::hns;
use crate::cli::{guest::quote, signals::stop_signals};
use example::{ROOT, SUGGESTIONS};
use setup::Sandbox;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Take etcd, kube-apiserver, kube-controller-manager, kube-scheduler and kubectl from this
    /// folder [env: COPPICE_BIN_DIR]
    #[arg(long, value_name = "DIR")]
    bin_dir: Option<PathBuf>,

    /// Also start the workload and volume controllers and the scheduler, with two Nodes. Pods are
    /// scheduled and reported as running, but no container starts
    #[arg(long)]
    workloads: bool,

    /// Run this with KUBECONFIG and PATH set, then stop and exit with its status
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let mut finder = Finder::from_env();
    finder.folder = args.bin_dir.or(finder.folder);
    // During startup, a signal simply kills this process, and the sandbox's supervisor cleans up.
    let binaries = finder.find(Progress::Shown)?;
    let scheduler = args.workloads.then(|| finder.scheduler(&binaries, Progress::Shown));
    let mut sandbox = Sandbox::start(&binaries, scheduler.transpose()?).await?;
    example::plant(&mut sandbox).await?;
    if let Some((program, arguments)) = args.command.split_first() {
        return guest::run(&sandbox, program, arguments).await;
    }

    let mut stopped = stop_signals()?;
    let tree = hns::tree(&sandbox.cluster, Some(vec![ROOT.into()])).await?;
    let (kubeconfig, tools) = (quote(&sandbox.plane.kubeconfig()), quote(&sandbox.tools));
    writeln!(
        stdout(),
        "\n{tree}\nThe sandbox is ready. In another terminal:\n\n\
         export KUBECONFIG={kubeconfig}\nexport PATH={tools}:\"$PATH\"\n\n\
         Then try:\n\n{}\nPress Ctrl-C to stop it and remove everything.",
        SUGGESTIONS
    )?;
    while timeout(Duration::from_millis(500), stopped()).await.is_err() {
        sandbox.check()?;
    }
    Ok(ExitCode::SUCCESS)
}
