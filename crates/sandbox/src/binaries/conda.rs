//! The programs as conda-forge builds them.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use super::{ETCD, ETCD_VERSION, KUBERNETES_PROGRAMS, KUBERNETES_VERSION};
use crate::Warden;

pub(super) const INSTALLERS: [&str; 3] = ["micromamba", "mamba", "conda"];

/// Returns a folder inside `scratch` that holds the programs.
pub(super) fn install(name: &str, installer: &Path, scratch: &Warden) -> Result<PathBuf> {
    let prefix = scratch.dir().join(format!("{name}-environment"));
    let mut create = Command::new(installer);
    create
        .args(["create", "--yes", "--quiet", "--override-channels"])
        .args(["--channel", "conda-forge", "--prefix"])
        .arg(&prefix)
        .arg(format!("kubernetes-server={KUBERNETES_VERSION}"))
        .arg(format!("kubernetes-client={KUBERNETES_VERSION}"))
        .arg(format!("etcd={ETCD_VERSION}"));
    scratch.spawn(name, &mut create)?.finish()?;

    // They need nothing else from the environment, which is three times their size.
    let programs = scratch.dir().join(name);
    fs::create_dir(&programs)?;
    for program in KUBERNETES_PROGRAMS.into_iter().chain([ETCD]) {
        fs::copy(prefix.join("bin").join(program), programs.join(program))
            .with_context(|| format!("{name} did not install {program}"))?;
    }
    Ok(programs)
}
