//! The special cases that propagation has for particular kinds.

use coppice_api::{
    Resource,
    json::{elements, text},
    keys, platforms,
    rbac::GROUP as RBAC,
};
use serde_json::{Map, Value, json};

use crate::{state::kinds::ApiKind, types::Digest};

const JOB_LABELS: [&str; 4] = [
    "batch.kubernetes.io/controller-uid",
    "batch.kubernetes.io/job-name",
    "controller-uid",
    "job-name",
];

/// Whether a kind restricts a namespace or grants access to it, which decides the order of writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Restriction,
    Access,
    Other,
}

impl Class {
    pub fn of(resource: &Resource) -> Self {
        match identify(resource) {
            ("networking.k8s.io", "networkpolicies")
            | ("", "resourcequotas" | "limitranges")
            | (keys::GROUP, "hierarchicalresourcequotas") => Self::Restriction,
            (RBAC, _) => Self::Access,
            _ => Self::Other,
        }
    }
}

/// The part of an object that gives access or can be read, and that must not outlast its deletion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Payload {
    Rules,
    Subjects,
    SecretData,
    ConfigMapData,
    /// Data that cannot be emptied, as its object is immutable or has a type that requires it.
    FixedData,
}

impl Payload {
    pub fn of(resource: &Resource, json: &Value) -> Option<Self> {
        let (payload, fields): (Self, &[&str]) = match identify(resource) {
            (RBAC, "roles" | "clusterroles") => (Self::Rules, &["rules"]),
            (RBAC, _) => (Self::Subjects, &["subjects"]),
            ("", "secrets") => (Self::SecretData, &["data"]),
            ("", "configmaps") => (Self::ConfigMapData, &["data", "binaryData"]),
            _ => return None,
        };
        let is_filled =
            |value: &Value| !value.is_null() && *value != json!([]) && *value != json!({});
        let is_fixed = json.get("immutable") == Some(&Value::Bool(true))
            || text(json, "/type").starts_with("kubernetes.io/");
        let payload = if is_fixed { Self::FixedData } else { payload };
        fields.iter().filter_map(|field| json.get(field)).any(is_filled).then_some(payload)
    }

    /// Returns the merge patch that takes it away from a terminating object.
    pub fn removal(self) -> Value {
        match self {
            Self::Rules => json!({"rules": null}),
            Self::Subjects => json!({"subjects": null}),
            Self::SecretData => json!({"data": null}),
            Self::ConfigMapData => json!({"data": null, "binaryData": null}),
            Self::FixedData => json!({"metadata": {"finalizers": []}}),
        }
    }
}

/// Digests of an object's immutable fields, for the kinds that are safe to delete and recreate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Seal {
    fixed: Digest,
    /// The data of a Secret or ConfigMap that is marked `immutable`.
    data: Option<Digest>,
}

impl Seal {
    pub fn of(resource: &Resource, json: &Value) -> Self {
        match identify(resource) {
            (RBAC, "rolebindings" | "clusterrolebindings") => {
                Self { fixed: Digest::of(&json.get("roleRef")), data: None }
            }
            ("apps", "deployments") => {
                let mut selector = json!({});
                json_patch::merge(
                    &mut selector,
                    json.pointer("/spec/selector").unwrap_or(&json!({})),
                );
                if let Some(parts) = selector.as_object_mut() {
                    parts.retain(|_, part| *part != json!({}) && *part != json!([]));
                }
                selector.sort_all_objects();
                Self { fixed: Digest::of(&selector), data: None }
            }
            ("", "services") => {
                let is_headless = json.pointer("/spec/clusterIP").is_some_and(|ip| ip == "None");
                Self { fixed: Digest::of(&is_headless), data: None }
            }
            ("", "secrets" | "configmaps") => Self {
                fixed: Digest::of(&json.get("type")),
                data: (json.get("immutable") == Some(&Value::Bool(true)))
                    .then(|| Digest::of(&[json.get("data"), json.get("binaryData")])),
            },
            _ => Self::default(),
        }
    }

    /// Whether an update to `wanted` would change an immutable field.
    ///
    /// This is computed instead of inferred from a rejected update, because a denial by an
    /// admission policy looks the same and must not get the copy deleted.
    pub fn forbids(&self, wanted: &Self) -> bool {
        self.fixed != wanted.fixed || self.data.is_some() && self.data != wanted.data
    }
}

/// Whether a Deployment has its minimum of available Pods, and that is more than none.
pub(crate) fn is_available(deployment: &Value) -> bool {
    let mut conditions = elements(deployment, "/status/conditions").iter();
    conditions.any(|it| (text(it, "/type"), text(it, "/status")) == ("Available", "True"))
        && deployment.pointer("/spec/replicas").is_none_or(|count| *count != 0)
}

/// Whether the API server would reject the update because it changes an immutable field.
pub fn is_forbidden_update(resource: &Resource, old: &Value, new: &Value) -> bool {
    Seal::of(resource, old).forbids(&Seal::of(resource, new))
}

/// Removes the fields that the API server and other controllers set, so that they are neither
/// copied nor compared. Returns those that an update must send back.
pub(crate) fn take_foreign_fields(kind: &ApiKind, json: &mut Value) -> Option<Value> {
    let mut paths: Vec<Vec<&str>> =
        vec![vec!["metadata", "finalizers"], vec!["metadata", "ownerReferences"]];
    if !kind.has_status_subresource {
        paths.push(vec!["status"]);
    }
    let annotation = |key: &'static str| vec!["metadata", "annotations", key];
    match identify(&kind.resource) {
        ("", "services") => drop_allocations(json),
        ("", "serviceaccounts") => {
            // OpenShift puts its references back after an update that leaves them out.
            let linked = json.pointer("/metadata/annotations");
            let linked = linked.and_then(|all| all.get(platforms::PULL_SECRET_REF)).cloned();
            platforms::drop_pull_secret_references(json, linked.as_ref().and_then(Value::as_str));
            paths.extend([vec!["secrets"], annotation(platforms::PULL_SECRET_REF)]);
        }
        ("apps", "deployments") => paths.push(annotation("deployment.kubernetes.io/revision")),
        ("apps", "daemonsets") => {
            paths.push(annotation("deprecated.daemonset.template.generation"))
        }
        ("batch", "jobs") if json.pointer("/spec/manualSelector") != Some(&json!(true)) => {
            paths.push(vec!["spec", "selector"]);
            for label in JOB_LABELS {
                paths.push(vec!["metadata", "labels", label]);
                paths.push(vec!["spec", "template", "metadata", "labels", label]);
            }
        }
        _ => {}
    }

    let mut foreign = None;
    for path in paths {
        if let Some(value) = take(json, &path) {
            let nest = |inner: Value, &key: &&str| json!({key: inner});
            let nested = path.iter().rev().fold(value, nest);
            json_patch::merge(foreign.get_or_insert(Value::Null), &nested);
        }
    }
    foreign
}

/// Removes allocated IPs and node ports. A Service keeps them through an update that omits them.
fn drop_allocations(service: &mut Value) {
    let Some(spec) = service.get_mut("spec").and_then(Value::as_object_mut) else {
        return;
    };
    if spec.get("clusterIP").and_then(Value::as_str) != Some("None") {
        spec.remove("clusterIP");
        spec.remove("clusterIPs");
    }
    spec.remove("healthCheckNodePort");
    let ports = spec.get_mut("ports").and_then(Value::as_array_mut);
    for port in ports.into_iter().flatten().filter_map(Value::as_object_mut) {
        port.remove("nodePort");
    }
}

fn take(json: &mut Value, path: &[&str]) -> Option<Value> {
    let (last, parents) = path.split_last()?;
    let holder = parents.iter().try_fold(json, |at, key| at.get_mut(key))?;
    Map::remove(holder.as_object_mut()?, *last)
}

fn identify(resource: &Resource) -> (&str, &str) {
    (&resource.group, &resource.plural)
}
