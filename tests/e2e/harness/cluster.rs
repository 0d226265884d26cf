//! A control plane with Coppice installed and running.

use std::{
    fs,
    ops::{Deref, DerefMut},
    path::PathBuf,
    process::Command,
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
};

use base64::prelude::{BASE64_STANDARD, Engine};
use coppice_sandbox::{
    Binaries, ControlPlane, Credentials, Finder, Process, Progress, free_port, is_ready,
};
use tempfile::TempDir;

use super::*;

const VALIDATING_NAME: &str = "coppice-validating-webhook-configuration";

pub struct Cluster {
    api: Api,
    pub webhook_url: String,
    pub probe_port: u16,
    pub controller: Option<Process>,
    pub plane: ControlPlane,
    audit_log: PathBuf,
    /// The API server reads it again if it is restarted.
    _audit_policy: TempDir,
}

pub struct Replica {
    pub api: Api,
    _process: Process,
}

pub fn binaries() -> &'static Binaries {
    static BINARIES: LazyLock<Binaries> =
        LazyLock::new(|| Finder::from_env().find(Progress::Hidden).unwrap());
    &BINARIES
}

/// For tests that touch only namespaces of their own.
pub fn shared() -> &'static Cluster {
    static SHARED: LazyLock<Cluster> = LazyLock::new(|| {
        let mut cluster = Cluster::new();
        cluster.start(&[
            "--crd-removal-grace=1s",
            "--excluded-namespace=excluded",
            "--included-namespace-regex=[a-y].*",
            "--managed-namespace-label=team.example.com/.*",
            "--managed-namespace-annotation=team.example.com/.*",
            "--unpropagated-label=local-label",
            "--unpropagated-annotation=local-annotation",
            "--nopropagation-label=cattle.io/creator=norman",
        ]);
        let kinds = ["configmaps", "secrets", "services", "serviceaccounts", "jobs"];
        cluster.configure(kinds.map(|kind| json!({"resource": kind})).into());
        cluster.wait_for_rules();
        cluster
    });
    &SHARED
}

/// For tests that stop the controller or change what is cluster-wide. Each finds Coppice installed,
/// running without flags, and propagating ConfigMaps.
pub fn exclusive() -> impl DerefMut<Target = Cluster> {
    static EXCLUSIVE: LazyLock<Mutex<Cluster>> = LazyLock::new(|| Mutex::new(Cluster::new()));
    let mut cluster: MutexGuard<'static, Cluster> =
        EXCLUSIVE.lock().unwrap_or_else(PoisonError::into_inner);
    cluster.stop();
    cluster.install();
    cluster.start(&[]);
    cluster.configure(json!([{"resource": "configmaps"}]));
    cluster.wait_for_rules();
    cluster
}

impl Deref for Cluster {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Cluster {
    /// Installed, but not running.
    pub fn new() -> Self {
        let cluster = Self::bare(&[]);
        cluster.install();
        cluster
    }

    /// Installed and running, beside the workload controllers, the scheduler and two Nodes.
    pub fn with_workloads() -> Self {
        let scheduler = Finder::from_env().scheduler(binaries(), Progress::Hidden).unwrap();
        let mut cluster = Self::launch(&[], Some(scheduler));
        cluster.install();
        cluster.start(&[]);
        cluster
    }

    /// With nothing installed, and with these further flags for the API server.
    pub fn bare(apiserver_flags: &[String]) -> Self {
        Self::launch(apiserver_flags, None)
    }

    fn launch(apiserver_flags: &[String], scheduler: Option<PathBuf>) -> Self {
        let scratch = TempDir::new().unwrap();
        let (policy, audit_log) = (scratch.path().join("policy.json"), "audit.log");
        let verbs = ["create", "update", "patch", "delete", "deletecollection"];
        let rules = json!([{"level": "Metadata", "users": [CONTROLLER], "verbs": verbs, "omitStages": ["RequestReceived"]}]);
        fs::write(
            &policy,
            json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}).to_string(),
        )
        .unwrap();
        let flags = [
            format!("--audit-policy-file={}", policy.display()),
            format!("--audit-log-path={audit_log}"),
        ];

        // Kubernetes' periodic recount can miss a create that is in flight, and so let one more in.
        let no_recounts = ["--resource-quota-sync-period=24h"];
        let flags = [&flags, apiserver_flags].concat();
        let plane = match scheduler {
            Some(it) => ControlPlane::start_with_workloads(binaries(), &it, &flags, &no_recounts),
            None => ControlPlane::start_with(binaries(), &flags, &no_recounts),
        };
        let plane = plane.unwrap();
        Self {
            api: Api::new(plane.admin()),
            webhook_url: format!("https://127.0.0.1:{}", free_port().unwrap()),
            probe_port: free_port().unwrap(),
            controller: None,
            audit_log: plane.supervisor().dir().join(audit_log),
            plane,
            _audit_policy: scratch,
        }
    }

    /// A program with the administrator's kubeconfig.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).env("KUBECONFIG", self.plane.kubeconfig());
        command.env("KUBECACHEDIR", self.plane.supervisor().dir().join("kubectl-cache"));
        command
    }

    pub fn kubectl(&self, args: &str) -> Output {
        output(&mut self.command(&binaries().kubectl, &args.split(' ').collect::<Vec<_>>()))
    }

    pub fn hns(&self, args: &str) -> Output {
        output(&mut self.command(PLUGIN, &args.split(' ').collect::<Vec<_>>()))
    }

    pub fn coppice(&self, args: &str) -> Output {
        output(&mut self.command(COPPICE, &args.split(' ').collect::<Vec<_>>()))
    }

    pub fn install(&self) -> String {
        output(&mut self.command(COPPICE, &["install", "--webhook-url", &self.webhook_url]))
            .success()
    }

    /// A kubeconfig for this token.
    pub fn kubeconfig(&self, token: &str) -> PathBuf {
        let path =
            self.plane.supervisor().dir().join(format!("{}.kubeconfig", free_port().unwrap()));
        self.plane.admin().with_token(token.into()).write_kubeconfig(&path).unwrap();
        path
    }

    pub fn token(&self, namespace: &str, account: &str) -> String {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
        text(
            &self.call("POST", &path, &json!({"spec": {"expirationSeconds": 86400}})).unwrap()["status"]
                ["token"],
        )
    }

    /// Starts the controller under its ServiceAccount, in place of any that runs.
    pub fn start(&mut self, flags: &[&str]) {
        let kubeconfig = self.kubeconfig(&self.token("coppice-system", "coppice"));
        self.start_as_admin(&[&["--kubeconfig", kubeconfig.to_str().unwrap()], flags].concat());
    }

    pub fn start_as_admin(&mut self, flags: &[&str]) {
        self.spawn(flags);
        let controller = self.controller.as_mut().unwrap();
        eventually(|| controller.check().map(|()| is_ready(self.probe_port)).unwrap(), true);
        eventually(|| self.exists(CONFIG, "config"), true);
        // The API server learns of a new certificate or address a moment after it is stored.
        let reached = |refusal: Refusal| !refusal.message.contains("failed calling webhook");
        if !flags.contains(&"--no-webhooks") {
            eventually(
                || self.dry_run().try_set_parent("default", "").err().is_none_or(reached),
                true,
            );
        }
    }

    /// Does not wait for it.
    pub fn spawn(&mut self, flags: &[&str]) {
        self.stop();
        let probes = format!("--health-probe-bind-address=127.0.0.1:{}", self.probe_port);
        let mut run = self.command(
            COPPICE,
            &[&["run", "--webhook-url", &self.webhook_url, &probes], flags].concat(),
        );
        let _ = fs::remove_file(self.plane.supervisor().dir().join("coppice.log"));
        self.controller = Some(self.plane.supervisor().spawn("coppice", &mut run).unwrap());
    }

    /// A further process that admits. It and the first take turns to point the webhooks at themselves.
    pub fn replica(&self) -> Replica {
        let (url, probe_port) =
            (format!("https://127.0.0.1:{}", free_port().unwrap()), free_port().unwrap());
        let probes = format!("--health-probe-bind-address=127.0.0.1:{probe_port}");
        let mut run =
            self.command(COPPICE, &["run", "--webhooks-only", "--webhook-url", &url, &probes]);
        let _process = self.plane.supervisor().spawn("replica", &mut run).unwrap();
        eventually(|| is_ready(probe_port), true);
        Replica { api: self.webhooks_at(&url), _process }
    }

    /// A client that calls the webhooks as the API server would.
    pub fn webhooks_at(&self, url: &str) -> Api {
        Api::new(&self.webhook_credentials(url))
    }

    pub fn webhook_credentials(&self, url: &str) -> Credentials {
        let encoded =
            text(&self.get(SECRET, "coppice-system/coppice-webhook-cert")["data"]["ca.crt"]);
        let ca_pem = String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap();
        Credentials { url: url.into(), ca_pem, token: "none".into() }
    }

    /// With SIGKILL.
    pub fn stop(&mut self) {
        self.controller = None;
    }

    pub fn log(&self) -> String {
        self.controller.as_ref().unwrap().log()
    }

    /// Waits until the API server has put the webhooks and the policies in force for ConfigMaps.
    pub fn wait_for_rules(&self) {
        let labelled = json!({"metadata": {"labels": {INHERITED_FROM: "nowhere"}}});
        let code = |result: Result<Value, Refusal>| result.err().map(|refusal| refusal.code);
        eventually(
            || code(self.dry_run().try_create(CONFIG_MAP, "default/probe", labelled.clone())),
            Some(403),
        );
        let _ = self.try_create(CONFIG_MAP, "default/source", json!({}));
        eventually(
            || code(self.dry_run().try_patch(CONFIG_MAP, "default/source", labelled.clone())),
            Some(403),
        );
    }

    /// Lets tests store what admission would refuse, until the next install.
    pub fn remove_webhooks(&self) {
        self.delete(VALIDATING, VALIDATING_NAME);
        eventually(|| self.dry_run().try_set_parent("default", "no-such-parent").is_ok(), true);
    }

    /// Every write that the controller has attempted, markers and the Lease aside, like `create secrets a/x`.
    pub fn writes(&self) -> Vec<String> {
        let log = fs::read_to_string(&self.audit_log).unwrap();
        let describe = |entry: Value| {
            let at = &entry["objectRef"];
            let [verb, resource, namespace, name] =
                [&entry["verb"], &at["resource"], &at["namespace"], &at["name"]].map(text);
            let marker = namespace == "coppice-system"
                && ["namespaces", "hierarchyconfigurations", "leases"].contains(&&*resource);
            (!marker && !resource.ends_with("reviews"))
                .then(|| format!("{verb} {resource} {namespace}/{name}"))
        };
        log.lines().filter_map(|line| describe(serde_json::from_str(line).ok()?)).collect()
    }
}
