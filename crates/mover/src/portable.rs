//! Strips the fields that the source cluster assigned, so an object can be created elsewhere.

use coppice_api::json::{elements, text};
use coppice_api::{keys, platforms};
use serde_json::{Map, Value, json};

use crate::{Object, cluster_api, object::*};

const JOB_LABELS: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];
const LOCAL_ANNOTATIONS: [&str; 16] = [
    keys::MOVE,
    keys::APPROVED_BY,
    keys::APPROVED_AT,
    keys::APPROVED_FROM,
    keys::APPROVED_OVER,
    cluster_api::DELETE_FOR_MOVE,
    platforms::PULL_SECRET_REF,
    "control-plane.alpha.kubernetes.io/leader",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "kubernetes.io/service-account.uid",
    "pv.kubernetes.io/bind-completed",
    "pv.kubernetes.io/bound-by-controller",
    "volume.beta.kubernetes.io/storage-provisioner",
    "volume.kubernetes.io/selected-node",
    "volume.kubernetes.io/storage-provisioner",
];

/// Returns the body of the create request for an object, without its owner references.
pub(crate) fn portable(object: &Object) -> Value {
    let fields = object.json.as_object().into_iter().flatten();
    let is_sent =
        |field: &str| field != "metadata" && (field != "status" || !object.kind.has_status);
    let mut fields: Map<String, Value> =
        fields.filter(|(field, _)| is_sent(field)).map(|(k, v)| (k.clone(), v.clone())).collect();
    fields.insert("metadata".into(), metadata(object));
    let mut json = Value::Object(fields);
    match object.id() {
        NAMESPACE => remove(&mut json, "", &["spec"]),
        SERVICE => release_addresses(object, &mut json),
        JOB if !object.is_set("/spec/manualSelector") => {
            remove(&mut json, "/spec", &["selector"]);
            remove(&mut json, "/metadata/labels", &JOB_LABELS);
            remove(&mut json, "/spec/template/metadata/labels", &JOB_LABELS);
        }
        POD => {
            let assigned =
                ["nodeName", "priority", "preemptionPolicy", "overhead", "ephemeralContainers"];
            remove(&mut json, "/spec", &assigned);
        }
        ACCOUNT => {
            let linked = object.annotation(platforms::PULL_SECRET_REF);
            let prefix = format!("{}-token-", object.name());
            if let Some(secrets) = json.get_mut("secrets").and_then(Value::as_array_mut) {
                secrets.retain(|secret| !text(secret, "/name").starts_with(&prefix));
            }
            platforms::drop_pull_secret_references(&mut json, linked);
        }
        SECRET if object.text("/type") == "kubernetes.io/service-account-token" => {
            remove(&mut json, "/data", &["token", "ca.crt"]);
        }
        VOLUME => {
            remove(&mut json, "/spec/claimRef", &["uid", "resourceVersion"]);
            // The target labels it again, with the tenant that its claim is in there.
            remove(&mut json, "/metadata/labels", &[keys::TENANT]);
            if json.pointer("/metadata/labels") == Some(&json!({})) {
                remove(&mut json, "/metadata", &["labels"]);
            }
        }
        _ => {}
    }
    json
}

fn metadata(object: &Object) -> Value {
    let mut metadata = Map::from_iter([("name".to_owned(), json!(object.name()))]);
    if object.kind.namespaced {
        metadata.insert("namespace".into(), json!(object.namespace()));
    }
    for field in ["labels", "annotations"] {
        let mut entries =
            object.metadata(field).and_then(Value::as_object).cloned().unwrap_or_default();
        entries.retain(|key, _| !LOCAL_ANNOTATIONS.contains(&&**key) && !is_derived(object, key));
        metadata.extend((!entries.is_empty()).then(|| (field.into(), entries.into())));
    }
    // A Service's or Ingress's finalizers guard a load balancer of the source cluster, and no
    // controller on the target would remove them.
    let is_balanced = [SERVICE, ("networking.k8s.io", "Ingress")].contains(&object.id());
    let finalizers: Vec<&str> =
        object.finalizers().filter(|it| !is_balanced && !is_native(it)).collect();
    metadata.extend((!finalizers.is_empty()).then(|| ("finalizers".into(), json!(finalizers))));
    metadata.into()
}

/// Whether `key` is a Namespace label or annotation that Coppice recomputes on the target.
fn is_derived(object: &Object, key: &str) -> bool {
    let is_external =
        || object.annotation(keys::EXTERNAL_MANAGER).is_some_and(|by| by != keys::GROUP);
    object.id() == NAMESPACE
        && keys::is_reserved(key)
        && !keys::SAFEGUARDS.contains(&key)
        && ![keys::SUBNAMESPACE_OF, keys::ROOT_OF, keys::EXTERNAL_MANAGER].contains(&key)
        && !(keys::tree_label_ancestor(key).is_some() && is_external())
}

/// Whether Kubernetes or Coppice manages this finalizer, separately in each cluster.
pub(crate) fn is_native(finalizer: &str) -> bool {
    let domain = finalizer.split('/').next().unwrap_or_default();
    ["orphan", "foregroundDeletion", keys::GROUP, keys::OWN_GROUP].contains(&domain)
        || domain
            .strip_suffix("kubernetes.io")
            .is_some_and(|it| ["", "batch.", "resource.", "service."].contains(&it))
}

pub(crate) fn remove(json: &mut Value, pointer: &str, fields: &[&str]) {
    if let Some(holder) = json.pointer_mut(pointer).and_then(Value::as_object_mut) {
        holder.retain(|field, _| !fields.contains(&&**field));
    }
}

fn release_addresses(service: &Object, json: &mut Value) {
    if service.text("/spec/clusterIP") != "None" {
        remove(json, "/spec", &["clusterIP", "clusterIPs"]);
    }
    for field in ["ipFamilies", "healthCheckNodePort"] {
        if !is_chosen(service, field) {
            remove(json, "/spec", &[field]);
        }
    }
    let chosen = chosen_node_ports(service);
    for port in json.pointer_mut("/spec/ports").and_then(Value::as_array_mut).into_iter().flatten()
    {
        if !port.get("nodePort").and_then(Value::as_u64).is_some_and(|it| chosen.contains(&it)) {
            remove(port, "", &["nodePort"]);
        }
    }
}

fn last_applied(object: &Object) -> Value {
    let applied = object.annotation(keys::LAST_APPLIED);
    applied.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

/// Whether a field manager owns this field. The API server allocates IPs and ports after it records
/// `managedFields`, so an allocated value has no manager.
fn is_managed(object: &Object, pointer: &str) -> bool {
    object.elements("/metadata/managedFields").iter().any(|entry| entry.pointer(pointer).is_some())
}

fn is_chosen(service: &Object, field: &str) -> bool {
    is_managed(service, &format!("/fieldsV1/f:spec/f:{field}"))
        || last_applied(service).pointer(&format!("/spec/{field}")).is_some()
}

pub(crate) fn node_ports(service: &Object) -> impl Iterator<Item = u64> {
    let ports = service.elements("/spec/ports").iter().map(|port| port.get("nodePort"));
    ports
        .chain([service.json.pointer("/spec/healthCheckNodePort")])
        .filter_map(|port| port?.as_u64())
}

/// Returns the node ports that a user set explicitly. The target allocates the others anew.
pub(crate) fn chosen_node_ports(service: &Object) -> Vec<u64> {
    let applied = last_applied(service);
    let chosen = |port: &Value| {
        let (number, node_port) = (port.get("port")?, port.get("nodePort")?);
        let key = format!(r#"k:{{"port":{number},"protocol":"{}"}}"#, text(port, "/protocol"));
        let was_applied = elements(&applied, "/spec/ports")
            .iter()
            .any(|it| it.get("nodePort") == Some(node_port));
        let is_owned = is_managed(service, &format!("/fieldsV1/f:spec/f:ports/{key}/f:nodePort"));
        node_port.as_u64().filter(|_| was_applied || is_owned)
    };
    let health = (service.json.pointer("/spec/healthCheckNodePort").and_then(Value::as_u64))
        .filter(|_| is_chosen(service, "healthCheckNodePort"));
    service.elements("/spec/ports").iter().filter_map(chosen).chain(health).collect()
}

/// The status that is written after the create, unless it would describe the source cluster.
pub(crate) fn status(object: &Object) -> Option<Value> {
    let is_local = match object.id() {
        NAMESPACE | POD | SERVICE | CLAIM | VOLUME | RESOURCE_QUOTA => true,
        ("networking.k8s.io", "Ingress") | ("resource.k8s.io", "ResourceClaim") => true,
        JOB => return object.is_finished_job().then(|| finished_status(object)),
        _ => object.kind.is_coppices() || !object.kind.has_status,
    };
    object.json.get("status").filter(|it| !is_local && **it != json!({})).cloned()
}

/// Returns a finished Job's status as today's Job controller would have written it. Kubernetes 1.30
/// and older wrote ones that newer API servers reject.
fn finished_status(job: &Object) -> Value {
    let mut status = job.json.get("status").cloned().unwrap_or_default();
    let (last, interim) = match job.has_condition("Complete") {
        true => ("Complete", "SuccessCriteriaMet"),
        false => ("Failed", "FailureTarget"),
    };
    let mut conditions = job.elements("/status/conditions").to_vec();
    let end = conditions.iter().find(|it| text(it, "/type") == last).cloned();
    if let Some(mut earlier) = end.filter(|_| !job.has_condition(interim)) {
        json_patch::merge(&mut earlier, &json!({"type": interim}));
        conditions.retain(|it| text(it, "/type") != interim);
        conditions.insert(0, earlier);
    }
    remove(&mut status, "", &["active", "ready", "terminating", "uncountedTerminatedPods"]);
    let started = job.json.pointer("/status/startTime").or(job.metadata("creationTimestamp"));
    json_patch::merge(&mut status, &json!({"conditions": conditions, "startTime": started}));
    status
}
