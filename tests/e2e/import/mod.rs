//! `coppice import capsule`, and the reader of manifests behind it.

mod files;
mod migration;
mod reading;

use std::{
    fs::File,
    io::{Seek, Write},
    process::Command,
};

use crate::harness::*;

/// Runs a command with this on its standard input.
fn fed(mut command: Command, input: impl AsRef<[u8]>) -> Output {
    let mut file: File = tempfile::tempfile().unwrap();
    file.write_all(input.as_ref()).unwrap();
    file.rewind().unwrap();
    output(command.stdin(file))
}

fn import_text(flags: &[&str], input: impl AsRef<[u8]>) -> Output {
    let mut command = Command::new(COPPICE);
    command.args(["import", "capsule", "-f", "-"]).args(flags);
    fed(command, input)
}

fn kubectl_fed(cluster: &Cluster, args: &str, input: impl AsRef<[u8]>) -> Output {
    fed(cluster.command(&binaries().kubectl, &args.split(' ').collect::<Vec<_>>()), input)
}
