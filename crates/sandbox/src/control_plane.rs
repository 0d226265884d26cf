//! etcd, kube-apiserver and kube-controller-manager, wired together.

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

use crate::{Binaries, Process, Warden, free_port, pki};

const START_TIMEOUT: Duration = Duration::from_secs(120);
const ETCD: &str = "etcd";
const APISERVER: &str = "kube-apiserver";
const ETCD_DATA: &str = "etcd";
const ETCD_SNAPSHOT: &str = "etcd-snapshot";
const TOKENS: &str = "tokens.csv";
const CONTROLLERS: &str =
    "namespace,garbagecollector,resourcequota,clusterrole-aggregation,serviceaccount";

/// How to reach the API server as someone.
#[derive(Clone)]
pub struct Credentials {
    pub url: String,
    pub ca_pem: String,
    pub token: String,
}

impl Credentials {
    pub fn with_token(&self, token: String) -> Self {
        Self { token, ..self.clone() }
    }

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

    /// An HTTP client that trusts this server, and hands back refusals as responses.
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

/// A running control plane without nodes. Dropping it stops it and removes its files.
pub struct ControlPlane {
    admin: Credentials,
    etcd: Command,
    apiserver: Command,
    /// The servers that are clients of the API server, by name.
    clients: Vec<(&'static str, Command)>,
    // Dropped in this order: the processes are waited for before their folder goes.
    processes: Vec<Process>,
    warden: Warden,
}

impl ControlPlane {
    /// Returns once the API server and its controllers work. `apiserver_flags` are added to ours.
    pub fn start(binaries: &Binaries, apiserver_flags: &[String]) -> Result<Self> {
        Self::start_with(binaries, apiserver_flags, &[])
    }

    /// The same, with further flags for the controller manager too.
    pub fn start_with(
        binaries: &Binaries,
        apiserver_flags: &[String],
        manager_flags: &[&str],
    ) -> Result<Self> {
        let warden = Warden::new(&env::temp_dir())?;
        let (etcd_port, peer_port, api_port) = (free_port()?, free_port()?, free_port()?);
        let admin = Credentials {
            url: loopback_url(api_port),
            ca_pem: pki::write(warden.dir())?,
            token: pki::random_token()?,
        };
        let manager = admin.with_token(pki::random_token()?);
        let tokens = format!(
            "{},admin,admin,system:masters\n{},system:kube-controller-manager,manager\n",
            admin.token, manager.token
        );
        fs::write(warden.dir().join(TOKENS), tokens)?;
        manager.write_kubeconfig(&warden.dir().join("manager.kubeconfig"))?;

        let mut apiserver = apiserver(binaries, api_port, etcd_port);
        apiserver.args(apiserver_flags).current_dir(warden.dir());
        let mut etcd = etcd(binaries, etcd_port, peer_port);
        etcd.current_dir(warden.dir());
        let mut manager = controller_manager(binaries);
        manager.args(manager_flags);
        let clients = vec![("kube-controller-manager", manager)];
        let mut plane = Self { admin, etcd, apiserver, clients, processes: Vec::new(), warden };
        plane.admin.write_kubeconfig(&plane.kubeconfig())?;
        plane.start_servers()?;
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
        self.warden.dir().join("kubeconfig")
    }

    /// For further processes and files that should end with the control plane.
    pub fn warden(&self) -> &Warden {
        &self.warden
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

    /// Saves etcd's data, in place of any earlier snapshot. Requests wait for a moment meanwhile.
    pub fn snapshot_etcd(&mut self) -> Result<()> {
        // The files agree with each other only while etcd is not writing to them.
        self.processes.retain(|process| process.name != ETCD);
        let dir = self.warden.dir();
        let saved = replace_folder(&dir.join(ETCD_DATA), &dir.join(ETCD_SNAPSHOT));
        self.start_etcd()?;
        // The API server caches its verdict on etcd's health, so only a read shows that it is back.
        self.wait_for("/api/v1/namespaces/default", "uid")?;
        saved
    }

    /// Kills the servers and takes etcd back to the snapshot, so that its revision goes backwards.
    /// Returns once a new API server is ready at the same address.
    pub fn restore_etcd(&mut self) -> Result<()> {
        let snapshot = self.warden.dir().join(ETCD_SNAPSHOT);
        ensure!(snapshot.exists(), "there is no snapshot of etcd to restore");
        self.processes.clear();
        replace_folder(&snapshot, &self.warden.dir().join(ETCD_DATA))?;
        self.start_servers()
    }

    fn start_servers(&mut self) -> Result<()> {
        self.start_etcd()?;
        self.start_apiserver()?;
        for (name, command) in &mut self.clients {
            self.processes.push(self.warden.spawn(name, command.current_dir(self.warden.dir()))?);
        }
        Ok(())
    }

    fn start_etcd(&mut self) -> Result<()> {
        self.processes.push(self.warden.spawn(ETCD, &mut self.etcd)?);
        Ok(())
    }

    fn start_apiserver(&mut self) -> Result<()> {
        self.processes.push(self.warden.spawn(APISERVER, &mut self.apiserver)?);
        self.wait_for("/readyz", "ok")
    }

    /// Waits until `path` can be read and holds `text`.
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

fn loopback_url(port: u16) -> String {
    format!("https://127.0.0.1:{port}")
}

/// A server that none of the user's `ETCD_*` or proxy variables reach.
fn server(program: &Path, flags: &[(&str, &str)]) -> Command {
    let mut command = Command::new(program);
    let foreign = |name: &str| name.starts_with("ETCD_") || name.ends_with("_PROXY");
    for (name, _) in env::vars_os() {
        if foreign(&name.to_string_lossy().to_uppercase()) {
            command.env_remove(name);
        }
    }
    command.args(flags.iter().map(|(flag, value)| format!("--{flag}={value}")));
    command
}

fn etcd(binaries: &Binaries, port: u16, peer_port: u16) -> Command {
    let (url, peer_url) = (loopback_url(port), loopback_url(peer_port));
    let flags = [
        ("data-dir", ETCD_DATA),
        ("listen-client-urls", &url),
        ("advertise-client-urls", &url),
        ("listen-peer-urls", &peer_url),
        ("initial-advertise-peer-urls", &peer_url),
        ("initial-cluster", &format!("default={peer_url}")),
        ("client-cert-auth", "true"),
        ("trusted-ca-file", pki::CA),
        ("cert-file", pki::CERTIFICATE),
        ("key-file", pki::KEY),
        ("peer-client-cert-auth", "true"),
        ("peer-trusted-ca-file", pki::CA),
        ("peer-cert-file", pki::CERTIFICATE),
        ("peer-key-file", pki::KEY),
    ];
    let mut command = server(&binaries.etcd, &flags);
    if cfg!(target_arch = "aarch64") {
        command.env("ETCD_UNSUPPORTED_ARCH", "arm64");
    }
    command
}

fn apiserver(binaries: &Binaries, port: u16, etcd_port: u16) -> Command {
    let flags = [
        ("bind-address", "127.0.0.1"),
        ("advertise-address", "127.0.0.1"),
        // Endpoints cannot hold a loopback address.
        ("endpoint-reconciler-type", "none"),
        ("secure-port", &port.to_string()),
        ("tls-cert-file", pki::CERTIFICATE),
        ("tls-private-key-file", pki::KEY),
        ("etcd-servers", &loopback_url(etcd_port)),
        ("etcd-cafile", pki::CA),
        ("etcd-certfile", pki::CERTIFICATE),
        ("etcd-keyfile", pki::KEY),
        ("token-auth-file", TOKENS),
        ("authorization-mode", "RBAC"),
        ("service-account-issuer", "https://kubernetes.default.svc"),
        ("service-account-key-file", pki::TOKEN_PUBLIC_KEY),
        ("service-account-signing-key-file", pki::TOKEN_SIGNING_KEY),
        ("service-cluster-ip-range", "10.96.0.0/16"),
    ];
    server(&binaries.apiserver, &flags)
}

fn controller_manager(binaries: &Binaries) -> Command {
    let flags = [
        ("kubeconfig", "manager.kubeconfig"),
        ("controllers", CONTROLLERS),
        ("use-service-account-credentials", "true"),
        ("leader-elect", "false"),
        ("secure-port", "0"),
        // Emptying a namespace takes a request or two for every kind.
        ("kube-api-qps", "200"),
        ("kube-api-burst", "400"),
    ];
    server(&binaries.controller_manager, &flags)
}
