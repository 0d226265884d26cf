//! Finds the Kubernetes programs and Helm, and fetches them once if they are not there.

mod conda;
mod releases;

use std::{
    env,
    fs::{self, File},
    os::unix::fs::PermissionsExt,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, bail};

use crate::{ProcessSupervisor, Progress};
pub use releases::Mirrors;

const KUBERNETES_VERSION: &str = "1.34.3";
const ETCD_VERSION: &str = "3.4.16";
const ETCD: &str = "etcd";
const KUBERNETES_PROGRAMS: [&str; 3] = ["kube-apiserver", "kube-controller-manager", "kubectl"];
const SCHEDULER: &str = "kube-scheduler";
const HELM_VERSION: &str = "4.2.0";
const HELM: &str = "helm";

/// Programs that are fetched and cached together.
#[derive(Clone, Copy)]
enum Bundle {
    Kubernetes,
    Scheduler,
    Helm,
}

impl Bundle {
    fn release(self) -> (&'static str, &'static str) {
        match self {
            Self::Kubernetes => ("Kubernetes", KUBERNETES_VERSION),
            Self::Scheduler => (SCHEDULER, KUBERNETES_VERSION),
            Self::Helm => ("Helm", HELM_VERSION),
        }
    }

    fn programs(self) -> Vec<&'static str> {
        match self {
            Self::Kubernetes => [ETCD].into_iter().chain(KUBERNETES_PROGRAMS).collect(),
            Self::Scheduler => vec![SCHEDULER],
            Self::Helm => vec![HELM],
        }
    }

    fn cache_entry(self) -> String {
        match self {
            Self::Kubernetes => format!("kubernetes-{KUBERNETES_VERSION}-etcd-{ETCD_VERSION}"),
            Self::Scheduler => format!("{SCHEDULER}-{KUBERNETES_VERSION}"),
            Self::Helm => format!("helm-{HELM_VERSION}"),
        }
    }
}

/// Absolute paths of the programs that a sandbox needs.
#[derive(Clone, Debug)]
pub struct Binaries {
    /// The path of `etcd`.
    pub etcd: PathBuf,
    /// The path of `kube-apiserver`.
    pub apiserver: PathBuf,
    /// The path of `kube-controller-manager`.
    pub controller_manager: PathBuf,
    /// The path of `kubectl`.
    pub kubectl: PathBuf,
}

impl Binaries {
    /// Takes each program from the first of `dirs` that has it.
    fn search(dirs: &[PathBuf]) -> Result<Self> {
        let find = |program: &str| which(program, dirs).with_context(|| format!("no {program}"));
        let [apiserver, controller_manager, kubectl] = KUBERNETES_PROGRAMS.map(find);
        Ok(Self {
            etcd: find(ETCD)?,
            apiserver: apiserver?,
            controller_manager: controller_manager?,
            kubectl: kubectl?,
        })
    }
}

/// Finds the programs by trying the sources in these fields, in order.
#[derive(Clone, Debug)]
pub struct Finder {
    /// A folder that the user named. If it is set, the Kubernetes programs must be there or on
    /// `path`, and are never downloaded.
    pub folder: Option<PathBuf>,
    /// The folders to search for the programs, and for micromamba, mamba or conda.
    pub path: Vec<PathBuf>,
    /// The folder in which downloaded programs are kept.
    pub cache: PathBuf,
    /// Where to download releases if no conda installer succeeds.
    pub mirrors: Mirrors,
}

impl Finder {
    /// Reads `COPPICE_BIN_DIR`, `PATH`, `XDG_CACHE_HOME` and the variables of [`Mirrors`].
    pub fn from_env() -> Self {
        let variable = |name: &str| env::var_os(name).filter(|value| !value.is_empty());
        let cache = variable("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .or_else(|| env::home_dir().map(|home| home.join(".cache")))
            .unwrap_or_else(|| ".cache".into());
        Self {
            folder: variable("COPPICE_BIN_DIR").map(PathBuf::from),
            path: env::split_paths(&variable("PATH").unwrap_or_default()).collect(),
            cache: cache.join("coppice"),
            mirrors: Mirrors::from_env(),
        }
    }

    /// Returns the paths of the programs, downloading them into the cache if necessary.
    pub fn find(&self, progress: Progress) -> Result<Binaries> {
        if let Some(folder) = &self.folder {
            if !folder.is_dir() {
                bail!("{} is not a folder", folder.display());
            }
            return Binaries::search(&[std::slice::from_ref(folder), &self.path].concat())
                .with_context(|| {
                    format!("programs are missing from {} and PATH", folder.display())
                });
        }
        Binaries::search(&self.path)
            .or_else(|_| Binaries::search(&[self.cached(Bundle::Kubernetes, progress)?]))
    }

    /// Returns the kube-scheduler that matches `binaries`. It is downloaded only if they came from
    /// the cache, since a scheduler cannot work with an older API server.
    pub fn scheduler(&self, binaries: &Binaries, progress: Progress) -> Result<PathBuf> {
        let entry = path::absolute(self.cache.join(Bundle::Kubernetes.cache_entry()))?;
        if binaries.apiserver.starts_with(entry) {
            return Ok(path::absolute(self.cached(Bundle::Scheduler, progress)?.join(SCHEDULER))?);
        }
        which(SCHEDULER, &[self.folder.as_slice(), &self.path].concat()).with_context(|| {
            let apiserver = binaries.apiserver.display();
            format!("workloads need {SCHEDULER}; put one of the same version beside {apiserver}")
        })
    }

    /// Returns the path of Helm, for testing a chart. It is downloaded even if `folder` is set.
    pub fn helm(&self, progress: Progress) -> Result<PathBuf> {
        let dirs = [self.folder.as_slice(), &self.path].concat();
        match which(HELM, &dirs) {
            Some(helm) => Ok(helm),
            None => Ok(path::absolute(self.cached(Bundle::Helm, progress)?.join(HELM))?),
        }
    }

    /// Returns a folder in the cache that holds the programs.
    fn cached(&self, bundle: Bundle, progress: Progress) -> Result<PathBuf> {
        let entry = self.cache.join(bundle.cache_entry());
        let is_whole = || bundle.programs().iter().all(|name| is_executable(&entry.join(name)));
        if is_whole() {
            return Ok(entry);
        }

        let lock = fs::create_dir_all(&self.cache)
            .and_then(|()| File::create(self.cache.join("lock")))
            .with_context(|| format!("cannot write to the cache {}", self.cache.display()))?;
        if lock.try_lock().is_err() {
            progress.step("Waiting for another sandbox's download", || lock.lock())?;
        }
        if is_whole() {
            return Ok(entry);
        }

        // Download to a scratch folder and rename it, so that the cache entry appears atomically.
        let scratch = ProcessSupervisor::new(&path::absolute(&self.cache)?)?;
        let fetched = self.fetch(bundle, &scratch, progress)?;
        if entry.exists() {
            fs::remove_dir_all(&entry)?;
        }
        fs::rename(fetched, &entry)?;
        Ok(entry)
    }

    /// Returns a folder inside `scratch` that holds the programs.
    fn fetch(
        &self,
        bundle: Bundle,
        scratch: &ProcessSupervisor,
        progress: Progress,
    ) -> Result<PathBuf> {
        let ((title, version), mut failures) = (bundle.release(), String::new());
        for installer in conda::INSTALLERS {
            let Some(program) = which(installer, &self.path) else {
                continue;
            };
            let step = format!("Fetching {title} {version} with {installer}");
            match progress.step(&step, || conda::install(bundle, installer, &program, scratch)) {
                Ok(dir) => return Ok(dir),
                Err(error) => failures.push_str(&format!("\n{error:#}")),
            }
        }
        releases::download(bundle, &self.mirrors, scratch.dir(), progress).or_else(|error| {
            bail!(
                "cannot fetch {title}; put {} on PATH or in COPPICE_BIN_DIR: {error:#}{failures}",
                bundle.programs().join(", ")
            )
        })
    }
}

fn which(program: &str, dirs: &[PathBuf]) -> Option<PathBuf> {
    let mut candidates = dirs.iter().map(|dir| dir.join(program));
    path::absolute(candidates.find(|file| is_executable(file))?).ok()
}

fn is_executable(file: &Path) -> bool {
    fs::metadata(file).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}
