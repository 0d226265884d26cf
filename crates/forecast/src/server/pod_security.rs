//! Pod Security admission, with the Pod Security Standards of Kubernetes 1.34.

use coppice_api::{
    json::{elements, text},
    tenant::PodSecurity,
};
use serde_json::Value;

use super::label;

const CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];
const SELINUX_TYPES: [&str; 5] =
    ["", "container_t", "container_init_t", "container_kvm_t", "container_engine_t"];
const SYSCTLS: [&str; 12] = [
    "kernel.shm_rmid_forced",
    "net.ipv4.ip_local_port_range",
    "net.ipv4.ip_local_reserved_ports",
    "net.ipv4.ip_unprivileged_port_start",
    "net.ipv4.ping_group_range",
    "net.ipv4.tcp_fin_timeout",
    "net.ipv4.tcp_keepalive_intvl",
    "net.ipv4.tcp_keepalive_probes",
    "net.ipv4.tcp_keepalive_time",
    "net.ipv4.tcp_rmem",
    "net.ipv4.tcp_syncookies",
    "net.ipv4.tcp_wmem",
];
const VOLUMES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];
const HANDLERS: [&str; 5] =
    ["livenessProbe", "readinessProbe", "startupProbe", "lifecycle/postStart", "lifecycle/preStop"];
const APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";

/// Returns why the namespace's level refuses the Pod. An older version of a level is not simulated.
pub(crate) fn refusal(namespace: &Value, pod: &Value) -> Option<String> {
    let level = PodSecurity::from_label(label(namespace, PodSecurity::ENFORCE)?)?;
    if label(namespace, PodSecurity::VERSION).is_some_and(|it| it != PodSecurity::LATEST) {
        return None;
    }
    let pod = Pod(pod);
    let baseline = (level >= PodSecurity::Baseline).then(|| pod.baseline());
    let restricted = (level >= PodSecurity::Restricted).then(|| pod.restricted());
    let checks = baseline.into_iter().flatten().chain(restricted.into_iter().flatten());
    let violated =
        Vec::from_iter(checks.filter_map(|(name, is_violated)| is_violated.then_some(name)));
    (!violated.is_empty()).then(|| {
        format!("violates PodSecurity \"{}:latest\": {}", level.label(), violated.join(", "))
    })
}

#[derive(Clone, Copy)]
struct Pod<'a>(&'a Value);

fn is_true(holder: &Value, pointer: &str) -> bool {
    holder.pointer(pointer) == Some(&Value::Bool(true))
}

fn added(container: &Value) -> impl Iterator<Item = &str> {
    elements(container, "/securityContext/capabilities/add").iter().filter_map(Value::as_str)
}

impl<'a> Pod<'a> {
    fn containers(self) -> impl Iterator<Item = &'a Value> {
        ["/spec/containers", "/spec/initContainers"]
            .into_iter()
            .flat_map(move |it| elements(self.0, it))
    }

    /// Whether the security context of the Pod, or of any container, has a field that is `wrong`.
    fn sets(self, field: &str, wrong: impl Fn(&Value) -> bool) -> bool {
        let pointer = format!("/securityContext/{field}");
        let holders = self.0.get("spec").into_iter().chain(self.containers());
        holders.filter_map(|it| it.pointer(&pointer)).any(|it| !it.is_null() && wrong(it))
    }

    /// Whether some container has no value for a field, neither its own nor the Pod's.
    fn omits(self, field: &str) -> bool {
        let lacks = |it: &Value| {
            it.pointer(&format!("/securityContext/{field}")).is_none_or(Value::is_null)
        };
        self.0.get("spec").is_none_or(lacks) && self.containers().any(lacks)
    }

    fn baseline(self) -> [(&'static str, bool); 12] {
        let (pod, is_on) = (self.0, |it: &Value| *it == true);
        let is_unconfined = |it: &Value| it == "Unconfined";
        let annotations = pod.pointer("/metadata/annotations").and_then(Value::as_object);
        let mut profiles =
            annotations.into_iter().flatten().filter(|(key, _)| key.starts_with(APP_ARMOR));
        let is_confined =
            |it: &str| it.is_empty() || it == "runtime/default" || it.starts_with("localhost/");
        let names_a_host = |container: &Value| {
            let mut actions = HANDLERS
                .iter()
                .flat_map(|it| [format!("/{it}/httpGet/host"), format!("/{it}/tcpSocket/host")]);
            actions.any(|it| !text(container, &it).is_empty())
        };
        let is_custom = |it: &Value| {
            !SELINUX_TYPES.contains(&text(it, "/type"))
                || !text(it, "/user").is_empty()
                || !text(it, "/role").is_empty()
        };
        let mut ports = self.containers().flat_map(|it| elements(it, "/ports"));
        [
            (
                "host namespaces",
                ["/spec/hostNetwork", "/spec/hostPID", "/spec/hostIPC"]
                    .iter()
                    .any(|it| is_true(pod, it)),
            ),
            ("privileged", self.sets("privileged", is_on)),
            ("hostProcess", self.sets("windowsOptions/hostProcess", is_on)),
            (
                "non-default capabilities",
                self.containers().flat_map(added).any(|it| !CAPABILITIES.contains(&it)),
            ),
            (
                "hostPath volumes",
                elements(pod, "/spec/volumes").iter().any(|it| it.get("hostPath").is_some()),
            ),
            ("hostPort", ports.any(|it| it.get("hostPort").and_then(Value::as_i64) > Some(0))),
            ("probe or lifecycle host", self.containers().any(names_a_host)),
            (
                "forbidden AppArmor profile",
                self.sets("appArmorProfile/type", is_unconfined)
                    || profiles.any(|(_, it)| !is_confined(text(it, ""))),
            ),
            ("seLinuxOptions", self.sets("seLinuxOptions", is_custom)),
            ("procMount", self.sets("procMount", |it| it != "Default")),
            ("seccompProfile", self.sets("seccompProfile/type", is_unconfined)),
            (
                "forbidden sysctls",
                elements(pod, "/spec/securityContext/sysctls")
                    .iter()
                    .any(|it| !SYSCTLS.contains(&text(it, "/name"))),
            ),
        ]
    }

    fn restricted(self) -> [(&'static str, bool); 6] {
        let is_linux = text(self.0, "/spec/os/name") != "windows";
        let volumes = elements(self.0, "/spec/volumes").iter().filter_map(Value::as_object);
        let mut types = volumes.flat_map(|it| it.keys()).filter(|it| *it != "name");
        let may_escalate = |it: &Value| {
            it.pointer("/securityContext/allowPrivilegeEscalation") != Some(&Value::Bool(false))
        };
        let keeps_capabilities = |it: &Value| {
            !elements(it, "/securityContext/capabilities/drop").contains(&"ALL".into())
                || added(it).any(|it| it != "NET_BIND_SERVICE")
        };
        [
            ("restricted volume types", types.any(|it| !VOLUMES.contains(&it.as_str()))),
            ("allowPrivilegeEscalation != false", is_linux && self.containers().any(may_escalate)),
            ("unrestricted capabilities", is_linux && self.containers().any(keeps_capabilities)),
            (
                "runAsNonRoot != true",
                self.omits("runAsNonRoot") || self.sets("runAsNonRoot", |it| *it == false),
            ),
            ("runAsUser=0", self.sets("runAsUser", |it| *it == 0)),
            ("no seccompProfile", is_linux && self.omits("seccompProfile")),
        ]
    }
}
