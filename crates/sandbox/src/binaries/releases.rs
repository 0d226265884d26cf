//! Downloads the programs from the official Kubernetes, etcd and Helm releases.

use std::{
    env,
    fs::{self, File, Permissions},
    io::{self, Read, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use ring::digest;
use ureq::{Agent, tls::RootCerts};

use super::{
    Bundle, ETCD, ETCD_VERSION, HELM, HELM_VERSION, KUBERNETES_PROGRAMS, KUBERNETES_VERSION,
    SCHEDULER,
};
use crate::{
    Progress,
    pki::{client_tls, hex},
};

/// The base URLs of the projects' release downloads.
#[derive(Clone, Debug)]
pub struct Mirrors {
    /// The equivalent of `https://dl.k8s.io/release`, from `COPPICE_KUBERNETES_MIRROR`.
    pub kubernetes: String,
    /// The equivalent of etcd's GitHub release downloads, from `COPPICE_ETCD_MIRROR`.
    pub etcd: String,
    /// The equivalent of `https://get.helm.sh`, from `COPPICE_HELM_MIRROR`.
    pub helm: String,
}

impl Mirrors {
    /// Returns the official URLs, unless a variable such as `COPPICE_KUBERNETES_MIRROR` is set.
    pub(super) fn from_env() -> Self {
        let url = |variable: &str, default: &str| match env::var(variable) {
            Ok(url) if !url.is_empty() => url.trim_end_matches('/').to_owned(),
            _ => default.to_owned(),
        };
        let etcd = "https://github.com/etcd-io/etcd/releases/download";
        Self {
            kubernetes: url("COPPICE_KUBERNETES_MIRROR", "https://dl.k8s.io/release"),
            etcd: url("COPPICE_ETCD_MIRROR", etcd),
            helm: url("COPPICE_HELM_MIRROR", "https://get.helm.sh"),
        }
    }
}

/// Returns a folder inside `scratch` that holds the programs.
pub(super) fn download(
    bundle: Bundle,
    mirrors: &Mirrors,
    scratch: &Path,
    progress: Progress,
) -> Result<PathBuf> {
    let arch = match (env::consts::OS, env::consts::ARCH) {
        ("linux", "x86_64") => "amd64",
        ("linux", "aarch64") => "arm64",
        (os, arch) => bail!("no Kubernetes servers are released for {os} on {arch}"),
    };
    let downloader = Downloader::new(progress);
    let programs = scratch.join("releases");
    fs::create_dir(&programs)?;
    let unpack = |url: &str, checksum: &str, program: &str| {
        let archive = scratch.join(format!("{program}.tar.gz"));
        downloader.file(url, checksum, &archive)?;
        extract(&archive, program, &programs).with_context(|| format!("cannot unpack {url}"))
    };
    let kubernetes = |program: &str| {
        let url =
            format!("{}/v{KUBERNETES_VERSION}/bin/linux/{arch}/{program}", mirrors.kubernetes);
        let checksum = downloader.checksum(&format!("{url}.sha256"))?;
        downloader.file(&url, &checksum, &programs.join(program))
    };

    match bundle {
        Bundle::Kubernetes => {
            KUBERNETES_PROGRAMS.into_iter().try_for_each(kubernetes)?;

            let base = format!("{}/v{ETCD_VERSION}", mirrors.etcd);
            let name = format!("etcd-v{ETCD_VERSION}-linux-{arch}.tar.gz");
            let checksums = downloader.text(&format!("{base}/SHA256SUMS"))?;
            let checksum = (checksums.lines())
                .find(|line| line.trim_end().ends_with(&name))
                .and_then(|line| line.split_whitespace().next())
                .with_context(|| format!("{base}/SHA256SUMS does not list {name}"))?;
            unpack(&format!("{base}/{name}"), checksum, ETCD)?;
        }
        Bundle::Scheduler => kubernetes(SCHEDULER)?,
        Bundle::Helm => {
            let url = format!("{}/helm-v{HELM_VERSION}-linux-{arch}.tar.gz", mirrors.helm);
            unpack(&url, &downloader.checksum(&format!("{url}.sha256sum"))?, HELM)?;
        }
    }

    for program in fs::read_dir(&programs)? {
        fs::set_permissions(program?.path(), Permissions::from_mode(0o755))?;
    }
    Ok(programs)
}

/// Extracts one file's content, so that no path in the archive decides where anything is written.
fn extract(archive: &Path, program: &str, folder: &Path) -> Result<()> {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(File::open(archive)?));
    for member in archive.entries()? {
        let mut member = member?;
        if member.header().entry_type().is_file() && member.path()?.ends_with(program) {
            io::copy(&mut member, &mut File::create(folder.join(program))?)?;
            return Ok(());
        }
    }
    bail!("it holds no {program}")
}

struct Downloader {
    agent: Agent,
    progress: Progress,
}

impl Downloader {
    fn new(progress: Progress) -> Self {
        let config = Agent::config_builder()
            .tls_config(client_tls(RootCerts::PlatformVerifier))
            .timeout_connect(Some(Duration::from_secs(20)))
            .timeout_global(Some(Duration::from_secs(30 * 60)));
        let agent = config.build().into();
        Self { agent, progress }
    }

    fn get(&self, url: &str) -> Result<ureq::Body> {
        let response = self.agent.get(url).call();
        Ok(response.with_context(|| url.to_owned())?.into_body())
    }

    fn text(&self, url: &str) -> Result<String> {
        (self.get(url)?.read_to_string()).with_context(|| url.to_owned())
    }

    /// Downloads a checksum file and returns the checksum, ignoring any file name after it.
    fn checksum(&self, url: &str) -> Result<String> {
        Ok(self.text(url)?.split_whitespace().next().unwrap_or_default().to_owned())
    }

    fn file(&self, url: &str, sha256: &str, to: &Path) -> Result<()> {
        let body = self.get(url)?;
        let step = format!("Downloading {}", url.rsplit('/').next().unwrap_or(url));
        let mut reader = (self.progress).transfer(&step, body.content_length(), body.into_reader());
        let mut file = File::create(to)?;
        let mut hash = digest::Context::new(&digest::SHA256);
        let mut buffer = vec![0; 1 << 16];
        loop {
            let read = reader.read(&mut buffer).with_context(|| url.to_owned())?;
            let Some(chunk @ [_, ..]) = buffer.get(..read) else {
                break;
            };
            hash.update(chunk);
            file.write_all(chunk)?;
        }
        let found = hex(hash.finish().as_ref());
        ensure!(
            found.eq_ignore_ascii_case(sha256),
            "{url} has the checksum {found}, not the published {sha256:?}"
        );
        Ok(())
    }
}
