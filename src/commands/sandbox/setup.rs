//! Starts the control plane, installs Coppice, and runs it under its own ServiceAccount.

use std::{env, fs, os::unix::fs::symlink, path::PathBuf, process::Command, time::Duration};

use anyhow::{Context, Result, bail};
use coppice_api::Resource;
use coppice_client::{Cluster, Connection, Path};
use coppice_install::{Effect, Installation, Placement, Writer, install};
use coppice_policy::{SERVICE_ACCOUNT, WebhookUrl};
use coppice_sandbox::{Binaries, ControlPlane, Process, Progress, free_port, is_ready};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::{
    cli::{DEFAULT_NAMESPACE, PLUGIN},
    commands::run::parse_flags,
};

const TIMEOUT: Duration = Duration::from_secs(120);
const TOKEN_SECONDS: u64 = 365 * 24 * 60 * 60;

pub struct Sandbox {
    /// A client with a cluster administrator's credentials.
    pub cluster: Cluster,
    /// A folder with `kubectl`, `kubectl-hns` and `coppice`.
    pub tools: PathBuf,
    controller: Process,
    pub plane: ControlPlane,
}

impl Sandbox {
    /// Starts the control plane and the controller. With a `scheduler`, it also runs workloads.
    pub async fn start(binaries: &Binaries, scheduler: Option<PathBuf>) -> Result<Self> {
        let plane = Progress::Shown.step("Starting Kubernetes", || match &scheduler {
            Some(scheduler) => ControlPlane::start_with_workloads(binaries, scheduler, &[], &[]),
            None => ControlPlane::start(binaries, &[]),
        })?;
        let _shown = Progress::Shown.begin("Starting Coppice");
        let tools = link_tools(&plane, binaries).context("cannot provide kubectl")?;
        let connection =
            Connection { kubeconfig: Some(plane.kubeconfig()), ..Connection::default() };
        let cluster = Cluster::connect(&connection).await?;

        let url = format!("https://127.0.0.1:{}", free_port()?);
        let installation = Installation {
            namespace: DEFAULT_NAMESPACE.into(),
            placement: Placement::Outside(url.parse::<WebhookUrl>().map_err(anyhow::Error::msg)?),
        };
        install(&Writer::new(&cluster, Effect::Real, &|_| {}), &installation, parse_flags).await?;

        let kubeconfig = plane.supervisor().dir().join("coppice.kubeconfig");
        (plane.admin().with_token(controller_token(&cluster).await?))
            .write_kubeconfig(&kubeconfig)?;
        let probe_port = free_port()?;
        let mut run = Command::new(tools.join("coppice"));
        run.args(["run", "--webhook-url", &url, "--kubeconfig"])
            .arg(kubeconfig)
            .arg(format!("--health-probe-bind-address=127.0.0.1:{probe_port}"));
        let controller = plane.supervisor().spawn("coppice", &mut run)?;

        let mut sandbox = Self { cluster, tools, controller, plane };
        sandbox.wait_for("the controller", async |_| Ok(is_ready(probe_port))).await?;
        Ok(sandbox)
    }

    /// Fails if the controller or a control plane process has exited.
    pub fn check(&mut self) -> Result<()> {
        self.plane.check()?;
        self.controller.check()
    }

    pub async fn wait_for(
        &mut self,
        what: &str,
        is_done: impl AsyncFn(&Cluster) -> Result<bool>,
    ) -> Result<()> {
        let deadline = Instant::now() + TIMEOUT;
        while !is_done(&self.cluster).await? {
            self.check()?;
            if Instant::now() > deadline {
                bail!("{what} was not ready within {TIMEOUT:?}{}", self.controller.last_words());
            }
            sleep(Duration::from_millis(25)).await;
        }
        Ok(())
    }
}

/// Links the tools into one directory. This binary is also the plugin, which need not be built.
fn link_tools(plane: &ControlPlane, binaries: &Binaries) -> Result<PathBuf> {
    let (tools, this) = (plane.supervisor().dir().join("bin"), env::current_exe()?);
    fs::create_dir(&tools)?;
    symlink(&binaries.kubectl, tools.join("kubectl"))?;
    symlink(&this, tools.join(PLUGIN))?;
    symlink(&this, tools.join("coppice"))?;
    Ok(tools)
}

async fn controller_token(cluster: &Cluster) -> Result<String> {
    let accounts = Resource::new("", "v1", "serviceaccounts", "ServiceAccount");
    let path = Path::of(&accounts, Some(DEFAULT_NAMESPACE)).join(SERVICE_ACCOUNT).join("token");
    let request = json!({"spec": {"expirationSeconds": TOKEN_SECONDS}});
    let issued = cluster.create(path, &request).await?;
    let token = issued.pointer("/status/token").and_then(Value::as_str);
    Ok(token.context("the API server issued no token")?.to_owned())
}
