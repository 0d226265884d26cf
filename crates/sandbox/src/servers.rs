//! The command lines of the servers. Each runs in the control plane's folder.

use std::{env, path::Path, process::Command};

use crate::{Binaries, pki};

pub(crate) const ETCD_DATA: &str = "etcd";
pub(crate) const TOKENS: &str = "tokens.csv";
pub(crate) const MANAGER_KUBECONFIG: &str = "manager.kubeconfig";
pub(crate) const SCHEDULER_KUBECONFIG: &str = "scheduler.kubeconfig";

const CONTROLLERS: &str =
    "namespace,garbagecollector,resourcequota,clusterrole-aggregation,serviceaccount";

/// The extra API server flags for running workloads. Repeating a list flag appends to its value.
pub(crate) const WORKLOAD_APISERVER_FLAGS: [&str; 2] = [
    "--authorization-mode=Node",
    // Only the node lifecycle controller would take the not-ready taint off a new Node.
    "--disable-admission-plugins=TaintNodesByCondition",
];

/// The extra controllers for running workloads. The node lifecycle controller is left out, since it
/// evicts Pods from a Node that sends no heartbeat.
pub(crate) const WORKLOAD_CONTROLLERS: &str = "--controllers=\
    deployment,replicaset,replicationcontroller,statefulset,daemonset,job,cronjob,\
    ttl-after-finished,disruption,podgc,root-ca-cert-publisher,\
    endpoint,endpointslice,endpointslicemirroring,\
    persistentvolume-binder,pvc-protection,pv-protection,ephemeral-volume";

pub(crate) fn loopback_url(port: u16) -> String {
    format!("https://127.0.0.1:{port}")
}

/// Builds a server's command, without the user's `ETCD_*` and proxy environment variables.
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

pub(crate) fn etcd(binaries: &Binaries, port: u16, peer_port: u16) -> Command {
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

pub(crate) fn apiserver(binaries: &Binaries, port: u16, etcd_port: u16) -> Command {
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
        // As in a real cluster, so that only admission stands between a team and a privileged Pod.
        ("allow-privileged", "true"),
    ];
    server(&binaries.apiserver, &flags)
}

pub(crate) fn controller_manager(binaries: &Binaries) -> Command {
    let flags = [
        ("kubeconfig", MANAGER_KUBECONFIG),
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

pub(crate) fn scheduler(program: &Path) -> Command {
    let flags =
        [("kubeconfig", SCHEDULER_KUBECONFIG), ("leader-elect", "false"), ("secure-port", "0")];
    server(program, &flags)
}
