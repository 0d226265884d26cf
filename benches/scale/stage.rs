//! A control plane with Coppice installed, a tree in it, and a controller that comes and goes.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    path::PathBuf,
    process::Command,
    sync::LazyLock,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use coppice_sandbox::{
    Binaries, ControlPlane, Credentials, Finder, Process, Progress, free_port, is_ready,
};
use serde_json::json;

use crate::{
    Effort,
    client::{Call, Client, TIMEOUT, field, series},
    machine, network,
    tree::*,
};

pub const COPPICE: &str = env!("CARGO_BIN_EXE_coppice");
const HOME: &str = "coppice-system";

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
    webhook_port: u16,
    account: Credentials,
    plane: ControlPlane,
}

#[derive(PartialEq)]
enum Parents {
    Set,
    Unset,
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
        Self::installed(ControlPlane::start(binaries()?, &[])?, shape, effort)
    }

    /// Like [`Self::running`], beside the workload controllers, the scheduler and two Nodes.
    pub fn with_workloads(shape: Shape, effort: Effort) -> Result<Self> {
        let scheduler = Finder::from_env().scheduler(binaries()?, Progress::Shown)?;
        let plane = ControlPlane::start_with_workloads(binaries()?, &scheduler, &[], &[])?;
        let mut stage = Self::installed(plane, shape, effort)?;
        stage.restart().map(|()| stage)
    }

    /// The same namespaces and sources, on a control plane that has nothing of Coppice's.
    pub fn bare(shape: Shape, effort: Effort) -> Result<Self> {
        let mut stage = Self::empty(ControlPlane::start(binaries()?, &[])?, shape, effort)?;
        let subject = json!({"kind": "ServiceAccount", "namespace": HOME, "name": "coppice"});
        let binding = json!({"roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}, "subjects": [subject]});
        stage.user.send(&NAMESPACES.create("", HOME, json!({})))?;
        stage.user.send(&ACCOUNTS.create(HOME, "coppice", json!({})))?;
        stage.user.send(&CLUSTER_BINDINGS.create("", "floor", binding))?;
        stage.log_in()?;
        stage.plant(Parents::Unset)?;
        Ok(stage)
    }

    fn empty(plane: ControlPlane, shape: Shape, effort: Effort) -> Result<Self> {
        let user = Client::new(plane.admin().clone())?;
        Ok(Self {
            shape,
            effort,
            direct: user.clone(),
            user,
            controller: None,
            peak_memory: 0.0,
            webhook_port: free_port()?,
            account: plane.admin().clone(),
            plane,
        })
    }

    fn installed(plane: ControlPlane, shape: Shape, effort: Effort) -> Result<Self> {
        let mut stage = Self::empty(plane, shape, effort)?;
        stage.install()?;
        stage.plant(Parents::Set)?;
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
        let mut install = self.command(COPPICE, &["install", "--webhook-url", &self.webhook_url()]);
        self.plane.supervisor().spawn("install", &mut install)?.finish()?;
        self.log_in()?;
        let resources = json!({"spec": {"resources": [{"resource": "secrets"}]}});
        let config = CONFIGS.create("", "config", resources);
        wait_for("the new kinds", || Ok(self.direct.send(&config).is_ok()))?;
        self.start()?;
        self.settle()?;
        self.stop()
    }

    fn log_in(&mut self) -> Result<()> {
        let path = format!("{}/coppice/token", ACCOUNTS.path(HOME));
        let request = Call::new("POST", path, json!({"spec": {"expirationSeconds": 86400}}));
        self.account =
            self.account.with_token(field(&self.user.send(&request)?, "token").to_owned());
        self.account.write_kubeconfig(&self.kubeconfig())?;
        self.direct = Client::new(self.account.clone())?;
        wait_for("the account's rights", || Ok(self.direct.get(&SECRETS.path(HOME)).is_ok()))
    }

    fn kubeconfig(&self) -> PathBuf {
        self.plane.supervisor().dir().join("coppice.kubeconfig")
    }

    fn webhook_url(&self) -> String {
        format!("https://127.0.0.1:{}", self.webhook_port)
    }

    /// Restarts the controller this far from the API server, for its requests and its webhooks.
    pub fn move_away(&mut self, round_trip: Duration) -> Result<()> {
        self.stop()?;
        let (near, webhooks) = (free_port()?, free_port()?);
        let server = self.account.url.rsplit(':').next().context("no port")?.parse()?;
        network::delay(near, server, round_trip)?;
        network::delay(self.webhook_port, webhooks, round_trip)?;
        let mut account = self.account.clone();
        account.url = format!("https://127.0.0.1:{near}");
        account.write_kubeconfig(&self.kubeconfig())?;
        self.controller =
            Some(self.replica(&[&format!("--webhook-bind-address=127.0.0.1:{webhooks}")])?);
        self.settle()
    }

    /// Creates a Tenant, and returns its owner once they have their rights.
    pub fn tenant(&self, name: &str) -> Result<Client> {
        let user = format!("{name}-owner");
        let spec = json!({"isolation": "Baseline", "owners": [{"kind": "User", "name": user}]});
        self.user.send(&TENANTS.create("", name, json!({"spec": spec})))?;
        let owner = self.user.as_user(&user);
        wait_for("the owner's access", || {
            Ok(owner.get(&format!("{}/default", ACCOUNTS.path(name))).is_ok())
        })?;
        self.settle().map(|()| owner)
    }

    /// Creates a subnamespace as `creator`, and waits until they can use it.
    pub fn subnamespace(&self, creator: &Client, parent: &str, name: &str) -> Result<()> {
        creator.send(&ANCHORS.create(parent, name, json!({})))?;
        wait_for("a subnamespace", || {
            Ok(creator.get(&format!("{}/default", ACCOUNTS.path(name))).is_ok())
        })
    }

    fn plant(&self, parents: Parents) -> Result<()> {
        let (shape, direct) = (self.shape, &self.direct);
        let named_default = format!("{}?fieldSelector=metadata.name=default", ACCOUNTS.path(""));
        let accounts = direct.count(&named_default, "ADDED", shape.size())?;
        direct.send_all(shape.size(), |index| NAMESPACES.create("", &name(index), json!({})))?;
        direct.send_all(if parents == Parents::Set { shape.size() - 1 } else { 0 }, |before| {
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
        let mut run = self.command(COPPICE, &["run", "--webhook-url", &self.webhook_url()]);
        run.env("KUBECONFIG", self.kubeconfig());
        run.arg(format!("--health-probe-bind-address=127.0.0.1:{probe_port}")).args(flags);
        Ok(Replica { process: self.plane.supervisor().spawn("coppice", &mut run)?, probe_port })
    }

    pub fn proxy(&self, user: &str) -> Result<Process> {
        let (supervisor, mut proxy) =
            (self.plane.supervisor(), self.command(COPPICE, &["proxy", "--as", user]));
        supervisor.spawn("proxy", proxy.env("TMPDIR", supervisor.dir()))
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
