//! Installs the programs from conda-forge.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use super::{Bundle, ETCD_VERSION, HELM_VERSION, KUBERNETES_VERSION};
use crate::ProcessSupervisor;

pub(super) const INSTALLERS: [&str; 3] = ["micromamba", "mamba", "conda"];

/// Returns a folder inside `scratch` that holds the programs.
pub(super) fn install(
    bundle: Bundle,
    name: &str,
    installer: &Path,
    scratch: &ProcessSupervisor,
) -> Result<PathBuf> {
    let prefix = scratch.dir().join(format!("{name}-environment"));
    let mut create = Command::new(installer);
    create
        .args(["create", "--yes", "--quiet", "--override-channels"])
        .args(["--channel", "conda-forge", "--prefix"])
        .arg(&prefix)
        .args(packages(bundle));
    scratch.spawn(name, &mut create)?.finish()?;

    // Keep only the programs. They need nothing else from the environment, which is three times
    // their size.
    let programs = scratch.dir().join(name);
    fs::create_dir(&programs)?;
    for program in bundle.programs() {
        fs::copy(prefix.join("bin").join(program), programs.join(program))
            .with_context(|| format!("{name} did not install {program}"))?;
    }
    Ok(programs)
}

fn packages(bundle: Bundle) -> Vec<String> {
    match bundle {
        Bundle::Kubernetes => vec![
            format!("kubernetes-server={KUBERNETES_VERSION}"),
            format!("kubernetes-client={KUBERNETES_VERSION}"),
            format!("etcd={ETCD_VERSION}"),
        ],
        Bundle::Scheduler => vec![format!("kubernetes-server={KUBERNETES_VERSION}")],
        Bundle::Helm => vec![format!("kubernetes-helm={HELM_VERSION}")],
    }
}
