//! A control plane with Coppice installed, a tree in it, and a controller that comes and goes.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    process::Command,
    sync::LazyLock,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use coppice_sandbox::{Binaries, ControlPlane, Finder, Process, Progress, free_port, is_ready};
use serde_json::json;

use crate::{
    Effort,
    client::{Call, Client, TIMEOUT, field, series},
    machine,
    tree::*,
};

pub const COPPICE: &str = env!("CARGO_BIN_EXE_coppice");

pub struct Stage {
    pub shape: Shape,
    pub effort: Effort,
    /// An administrator, who is subject to admission.
    pub user: Client,
    /// The controller's account, which is not. The floor uses it.
    pub direct: Client,
    pub controller: Option<Replica>,
    /// Of the controllers that have been stopped.
    peak_memory: f64,
    webhook_url: String,
    plane: ControlPlane,
}

pub struct Replica {
    pub process: Process,
    probe_port: u16,
}

/// How many writes the API server has been sent, by resource.
pub struct Writes(BTreeMap<String, f64>);

pub fn binaries() -> Result<&'static Binaries> {
    static FOUND: LazyLock<Result<Binaries>> =
        LazyLock::new(|| Finder::from_env().find(Progress::Shown));
    FOUND.as_ref().map_err(|error| anyhow::anyhow!("{error:#}"))
}

pub fn wait_for(what: &str, mut is_done: impl FnMut() -> Result<bool>) -> Result<()> {
    let began = Instant::now();
    while !is_done()? {
        ensure!(began.elapsed() < TIMEOUT, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(50));
    }
    Ok(())
}

impl Stage {
    /// Namespaces, parents and sources exist, and no controller has seen them.
    pub fn new(shape: Shape, effort: Effort) -> Result<Self> {
        let plane = ControlPlane::start(binaries()?, &[])?;
        let user = Client::new(plane.admin().clone())?;
        let mut stage = Self {
            shape,
            effort,
            direct: user.clone(),
            user,
            controller: None,
            peak_memory: 0.0,
            webhook_url: format!("https://127.0.0.1:{}", free_port()?),
            plane,
        };
        stage.install()?;
        stage.plant()?;
        Ok(stage)
    }

    /// With every copy made.
    pub fn running(shape: Shape, effort: Effort) -> Result<Self> {
        let mut stage = Self::new(shape, effort)?;
        stage.start()?;
        stage.settle()?;
        Ok(stage)
    }

    /// The controller runs once, so that the floor meets the same admission rules.
    fn install(&mut self) -> Result<()> {
        let mut install = self.command(COPPICE, &["install", "--webhook-url", &self.webhook_url]);
        self.plane.supervisor().spawn("install", &mut install)?.finish()?;
        let path = format!("{}/coppice/token", ACCOUNTS.path("coppice-system"));
        let issued = self.user.send(&Call::new(
            "POST",
            path,
            json!({"spec": {"expirationSeconds": 86400}}),
        ))?;
        let account = self.plane.admin().with_token(field(&issued, "token").to_owned());
        account.write_kubeconfig(&self.plane.supervisor().dir().join("coppice.kubeconfig"))?;
        self.direct = Client::new(account)?;

        let config =
            CONFIGS.create("", "config", json!({"spec": {"resources": [{"resource": "secrets"}]}}));
        wait_for("the account's rights", || Ok(self.direct.send(&config).is_ok()))?;
        self.start()?;
        self.settle()?;
        self.stop()
    }

    fn plant(&self) -> Result<()> {
        let (shape, direct) = (self.shape, &self.direct);
        let named_default = format!("{}?fieldSelector=metadata.name=default", ACCOUNTS.path(""));
        let accounts = direct.count(&named_default, "ADDED", shape.size())?;
        direct.send_all(shape.size(), |index| NAMESPACES.create("", &name(index), json!({})))?;
        direct.send_all(shape.size() - 1, |before| {
            let parent = shape.parent(before + 1).map(name);
            HIERARCHIES.create(&name(before + 1), "hierarchy", json!({"spec": {"parent": parent}}))
        })?;
        direct.send_all(2 * SOURCES, |number| source(&name(ROOT), number))?;
        accounts.wait()?;
        self.settle()
    }

    pub fn command(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).env("KUBECONFIG", self.plane.kubeconfig());
        command.env("KUBECACHEDIR", self.plane.supervisor().dir().join("kubectl-cache"));
        command
    }

    /// Does not wait for it.
    pub fn start(&mut self) -> Result<()> {
        self.controller = Some(self.replica(&[])?);
        Ok(())
    }

    pub fn replica(&self, flags: &[&str]) -> Result<Replica> {
        let probe_port = free_port()?;
        let mut run = self.command(COPPICE, &["run", "--webhook-url", &self.webhook_url]);
        run.env("KUBECONFIG", self.plane.supervisor().dir().join("coppice.kubeconfig"));
        run.arg(format!("--health-probe-bind-address=127.0.0.1:{probe_port}")).args(flags);
        Ok(Replica { process: self.plane.supervisor().spawn("coppice", &mut run)?, probe_port })
    }

    pub fn restart(&mut self) -> Result<()> {
        self.stop()?;
        self.start()?;
        self.settle()
    }

    pub fn stop(&mut self) -> Result<()> {
        self.peak_memory = self.peak_memory()?;
        self.controller = None;
        Ok(())
    }

    /// One collection of the API server's garbage can take half as long as a small fan-out.
    pub fn short_rounds(&self) -> usize {
        usize::from(self.effort.rounds)
            * if self.effort.timed && self.shape.size() <= 1_000 { 3 } else { 1 }
    }

    pub fn controller(&self) -> Result<&Replica> {
        self.controller.as_ref().context("no controller runs")
    }

    /// In MiB, of any controller so far.
    pub fn peak_memory(&self) -> Result<f64> {
        let running = self.controller.as_ref().map(|c| machine::peak_resident(c.process.id()));
        Ok(self.peak_memory.max(running.transpose()?.unwrap_or_default()))
    }

    /// Waits until neither the controller nor anything else has work left.
    pub fn settle(&self) -> Result<()> {
        self.controller.iter().try_for_each(Replica::settle)?;
        if self.effort.timed { machine::wait_until_quiet() } else { Ok(()) }
    }

    pub fn server_cpu_seconds(&self) -> Result<f64> {
        Ok(series(&self.user.get("/metrics")?, "process_cpu_seconds_total").map(|(_, s)| s).sum())
    }

    pub fn writes(&self) -> Result<Writes> {
        Writes::read(&self.user)
    }
}

impl Replica {
    pub fn metrics(&self) -> Result<String> {
        let request = ureq::get(format!("http://127.0.0.1:{}/metrics", self.probe_port));
        Ok(request.config().proxy(None).build().call()?.body_mut().read_to_string()?)
    }

    pub fn metric(&self, name: &str) -> Result<f64> {
        Ok(series(&self.metrics()?, name).map(|(_, value)| value).sum())
    }

    pub fn settle(&self) -> Result<()> {
        wait_for("the controller", || {
            machine::resident(self.process.id())
                .with_context(|| format!("the controller died{}", self.process.last_words()))?;
            Ok(is_ready(self.probe_port) && self.metric("coppice_queue_depth")? == 0.0)
        })
    }
}

impl Writes {
    /// By the API server's own count. Its Lease and ours, reviews and tokens are left out.
    pub fn read(client: &Client) -> Result<Self> {
        let (page, mut writes) = (client.get("/metrics")?, BTreeMap::new());
        for (labels, count) in series(&page, "apiserver_request_total") {
            let label = |key: &str| labels.split(&format!(",{key}=\"")).nth(1)?.split('"').next();
            let resource = label("resource").unwrap_or_default();
            let is_write =
                matches!(label("verb"), Some("POST" | "PUT" | "PATCH" | "APPLY" | "DELETE"));
            let is_noise =
                ["leases", "serviceaccounts"].contains(&resource) || resource.ends_with("reviews");
            if is_write && !is_noise {
                *writes.entry(resource.to_owned()).or_default() += count;
            }
        }
        Ok(Self(writes))
    }

    pub fn since(mut self, earlier: &Self) -> Self {
        self.0
            .iter_mut()
            .for_each(|(resource, count)| *count -= earlier.0.get(resource).unwrap_or(&0.0));
        self.0.retain(|_, count| *count > 0.0);
        self
    }

    pub fn of(&self, kind: Kind) -> usize {
        self.0.get(kind.1).map_or(0, |&count| count as usize)
    }

    pub fn total(&self) -> usize {
        self.0.values().sum::<f64>() as usize
    }
}

impl std::fmt::Display for Writes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}", self.0)
    }
}
