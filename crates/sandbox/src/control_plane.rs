//! etcd, kube-apiserver, kube-controller-manager and kube-scheduler, wired together.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use ureq::{
    Agent,
    tls::{Certificate, RootCerts},
};

use crate::{
    Binaries, Process, ProcessSupervisor, free_port,
    node::Node,
    pki,
    servers::{self, ETCD_DATA},
};

const START_TIMEOUT: Duration = Duration::from_secs(120);
const ETCD: &str = "etcd";
const APISERVER: &str = "kube-apiserver";
const ETCD_SNAPSHOT: &str = "etcd-snapshot";
const AUTHENTICATED: &str = "system:authenticated";
const NODES: [&str; 2] = ["node-1", "node-2"];

/// The API server's address, and one user's credentials for it.
#[derive(Clone)]
pub struct Credentials {
    /// The API server's base URL, such as `https://127.0.0.1:12345`.
    pub url: String,
    /// The certificate of the CA that signed the serving certificate, in PEM.
    pub ca_pem: String,
    /// The user's bearer token.
    pub token: String,
}

impl Credentials {
    /// Returns credentials for the same server with another bearer token.
    pub fn with_token(&self, token: String) -> Self {
        Self { token, ..self.clone() }
    }

    /// Writes a kubeconfig with these credentials to `path`, replacing any file there.
    pub fn write_kubeconfig(&self, path: &Path) -> Result<()> {
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "sandbox",
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox"}}],
            "users": [{"name": "sandbox", "user": {"token": self.token}}],
            "clusters": [{"name": "sandbox", "cluster": {
                "server": self.url,
                "certificate-authority-data": BASE64_STANDARD.encode(&self.ca_pem),
            }}],
        });
        Ok(fs::write(path, format!("{kubeconfig:#}\n"))?)
    }

    /// Returns an HTTP client that trusts this server, and does not treat 4xx or 5xx as errors.
    pub fn agent(&self) -> Result<Agent> {
        let roots = RootCerts::from([Certificate::from_pem(self.ca_pem.as_bytes())?]);
        let config = Agent::config_builder()
            .tls_config(pki::client_tls(roots))
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(Duration::from_secs(60)));
        Ok(config.build().into())
    }
}

/// A running control plane. Dropping it stops it and removes its files.
pub struct ControlPlane {
    admin: Credentials,
    etcd: Command,
    apiserver: Command,
    /// The servers that are clients of the API server, by name.
    clients: Vec<(&'static str, Command)>,
    nodes: Vec<Node>,
    // Fields drop in order, so the processes exit before the supervisor removes their folder.
    processes: Vec<Process>,
    supervisor: ProcessSupervisor,
}

impl ControlPlane {
    /// Starts a control plane, and returns once the API server and its controllers work.
    /// `apiserver_flags` are appended to the default flags.
    pub fn start(binaries: &Binaries, apiserver_flags: &[String]) -> Result<Self> {
        Self::start_with(binaries, apiserver_flags, &[])
    }

    /// Like [`Self::start`], with extra flags for the controller manager too.
    pub fn start_with(
        binaries: &Binaries,
        apiserver_flags: &[String],
        manager_flags: &[&str],
    ) -> Result<Self> {
        Self::launch(binaries, None, apiserver_flags, manager_flags)
    }

    /// Like [`Self::start_with`], and adds the workload and volume controllers, the given
    /// kube-scheduler and two Nodes. Their Pods are reported as running, but no container starts.
    pub fn start_with_workloads(
        binaries: &Binaries,
        scheduler: &Path,
        apiserver_flags: &[String],
        manager_flags: &[&str],
    ) -> Result<Self> {
        Self::launch(binaries, Some(scheduler), apiserver_flags, manager_flags)
    }

    fn launch(
        binaries: &Binaries,
        scheduler: Option<&Path>,
        apiserver_flags: &[String],
        manager_flags: &[&str],
    ) -> Result<Self> {
        let supervisor = ProcessSupervisor::new(&env::temp_dir())?;
        let dir = supervisor.dir();
        let (etcd_port, peer_port, api_port) = (free_port()?, free_port()?, free_port()?);
        let admin = Credentials {
            url: servers::loopback_url(api_port),
            ca_pem: pki::write(dir)?,
            token: pki::random_token()?,
        };
        let mut tokens = format!("{},admin,admin,system:masters\n", admin.token);
        let mut add_user = |name: &str, group: &str| {
            let token = pki::random_token()?;
            tokens.push_str(&format!("{token},{name},{name},{group}\n"));
            anyhow::Ok(admin.with_token(token))
        };

        let mut etcd = servers::etcd(binaries, etcd_port, peer_port);
        let mut apiserver = servers::apiserver(binaries, api_port, etcd_port);
        let mut manager = servers::controller_manager(binaries);
        add_user("system:kube-controller-manager", AUTHENTICATED)?
            .write_kubeconfig(&dir.join(servers::MANAGER_KUBECONFIG))?;
        let (mut clients, mut nodes) = (Vec::new(), Vec::new());
        if let Some(scheduler) = scheduler {
            apiserver.args(servers::WORKLOAD_APISERVER_FLAGS);
            manager.arg(servers::WORKLOAD_CONTROLLERS);
            add_user("system:kube-scheduler", AUTHENTICATED)?
                .write_kubeconfig(&dir.join(servers::SCHEDULER_KUBECONFIG))?;
            clients.push(("kube-scheduler", servers::scheduler(scheduler)));
            for name in NODES {
                nodes.push((name, add_user(&format!("system:node:{name}"), "system:nodes")?));
            }
        }
        fs::write(dir.join(servers::TOKENS), tokens)?;
        etcd.current_dir(dir);
        apiserver.args(apiserver_flags).current_dir(dir);
        manager.args(manager_flags);
        clients.push(("kube-controller-manager", manager));

        let mut plane = Self {
            admin,
            etcd,
            apiserver,
            clients,
            nodes: Vec::new(),
            processes: Vec::new(),
            supervisor,
        };
        plane.admin.write_kubeconfig(&plane.kubeconfig())?;
        plane.start_servers()?;
        for (name, credentials) in nodes {
            plane.nodes.push(Node::start(name, credentials, plane.supervisor.dir())?);
        }
        plane.wait_for("/api/v1/namespaces/default/serviceaccounts/default", "uid")?;
        // The `admin` role is empty until the roles that it aggregates have been collected.
        let admin_role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/admin";
        plane.wait_for(admin_role, "\"pods/log\"")?;
        Ok(plane)
    }

    /// The credentials of a cluster administrator.
    pub fn admin(&self) -> &Credentials {
        &self.admin
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.supervisor.dir().join("kubeconfig")
    }

    /// Returns the supervisor, for other processes and files that should share its lifetime.
    pub fn supervisor(&self) -> &ProcessSupervisor {
        &self.supervisor
    }

    #[doc(hidden)]
    pub fn warden(&self) -> &ProcessSupervisor {
        self.supervisor()
    }

    /// Fails if one of the servers has exited.
    pub fn check(&mut self) -> Result<()> {
        self.processes.iter_mut().try_for_each(Process::check)
    }

    /// Kills the API server, and returns once a new one is ready at the same address.
    pub fn restart_apiserver(&mut self) -> Result<()> {
        self.processes.retain(|process| process.name != APISERVER);
        self.start_apiserver()
    }

    /// Saves etcd's data, replacing any earlier snapshot. Requests stall while etcd restarts.
    pub fn snapshot_etcd(&mut self) -> Result<()> {
        // Stop etcd, since its files are consistent only while it is not writing.
        self.processes.retain(|process| process.name != ETCD);
        let dir = self.supervisor.dir();
        let saved = replace_folder(&dir.join(ETCD_DATA), &dir.join(ETCD_SNAPSHOT));
        self.start_etcd()?;
        // The API server caches etcd's health check, so only a read shows that etcd is back.
        self.wait_for("/api/v1/namespaces/default", "uid")?;
        saved
    }

    /// Kills the servers and takes etcd back to the snapshot, so that its revision goes backwards.
    /// Returns once a new API server is ready at the same address.
    pub fn restore_etcd(&mut self) -> Result<()> {
        let snapshot = self.supervisor.dir().join(ETCD_SNAPSHOT);
        ensure!(snapshot.exists(), "there is no snapshot of etcd to restore");
        self.processes.clear();
        replace_folder(&snapshot, &self.supervisor.dir().join(ETCD_DATA))?;
        self.start_servers()
    }

    fn start_servers(&mut self) -> Result<()> {
        self.start_etcd()?;
        self.start_apiserver()?;
        for (name, command) in &mut self.clients {
            self.processes
                .push(self.supervisor.spawn(name, command.current_dir(self.supervisor.dir()))?);
        }
        Ok(())
    }

    fn start_etcd(&mut self) -> Result<()> {
        self.processes.push(self.supervisor.spawn(ETCD, &mut self.etcd)?);
        Ok(())
    }

    fn start_apiserver(&mut self) -> Result<()> {
        self.processes.push(self.supervisor.spawn(APISERVER, &mut self.apiserver)?);
        self.wait_for("/readyz", "ok")
    }

    /// Waits until a GET of `path` succeeds and its body contains `text`.
    fn wait_for(&mut self, path: &str, text: &str) -> Result<()> {
        let agent = self.admin.agent()?;
        let deadline = Instant::now() + START_TIMEOUT;
        while Instant::now() < deadline {
            self.check()?;
            let response = agent
                .get(format!("{}{path}", self.admin.url))
                .header("Authorization", format!("Bearer {}", self.admin.token))
                .call();
            if let Ok(mut response) = response
                && response.status().is_success()
                && let Ok(body) = response.body_mut().read_to_string()
                && body.contains(text)
            {
                return Ok(());
            }
            thread::sleep(Duration::from_millis(50));
        }
        let last_words = self.processes.last().map(Process::last_words);
        bail!(
            "the control plane did not serve {path} within {START_TIMEOUT:?}{}",
            last_words.unwrap_or_default()
        )
    }
}

/// Makes `to` a copy of the folder `from`.
fn replace_folder(from: &Path, to: &Path) -> Result<()> {
    if to.exists() {
        fs::remove_dir_all(to)?;
    }
    fs::create_dir(to)?;
    fs::set_permissions(to, fs::metadata(from)?.permissions())?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let copy = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            replace_folder(&entry.path(), &copy)?;
        } else {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}
