//! What an object costs in a quota, as Kubernetes counts it.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Quantity, Resource, ResourceList,
    json::{elements, text},
};

const STORAGE_CLASS: &str = ".storageclass.storage.k8s.io/";

/// Reads the map of quantities at `pointer`. It is empty if it is absent or invalid.
pub fn amounts(json: &Value, pointer: &str) -> ResourceList {
    json.pointer(pointer).and_then(|it| ResourceList::deserialize(it).ok()).unwrap_or_default()
}

fn combine(total: &mut ResourceList, more: &ResourceList, by: fn(Quantity, Quantity) -> Quantity) {
    for (resource, &amount) in more {
        let sum = total.entry(resource.clone()).or_default();
        *sum = by(*sum, amount);
    }
}

/// Adds `more` to `total`.
pub fn add(total: &mut ResourceList, more: &ResourceList) {
    combine(total, more, Quantity::saturating_add);
}

/// Returns the plural and the group of the kind whose objects count towards a quota's resource.
pub fn kind_counted_by(resource: &str) -> (&str, &str) {
    let name = match resource.strip_prefix("count/") {
        Some(name) => name,
        None if resource == "requests.storage" || resource.contains(STORAGE_CLASS) => {
            "persistentvolumeclaims"
        }
        None if resource.starts_with("services.") => "services",
        None if resource.contains(['.', '-']) || ["cpu", "memory"].contains(&resource) => "pods",
        None => resource,
    };
    name.split_once('.').unwrap_or((name, ""))
}

/// Returns what `object` counts against `quota`, which may be hierarchical. The result is empty if
/// the object is outside the quota's scopes.
pub fn of(kind: &Resource, object: &Value, quota: &Value) -> ResourceList {
    let plural = if kind.group.is_empty() { kind.plural.as_str() } else { "" };
    let implied = elements(quota, "/spec/scopes")
        .iter()
        .map(|it| json!({"scopeName": it, "operator": "Exists"}));
    let mut scopes =
        implied.chain(elements(quota, "/spec/scopeSelector/matchExpressions").iter().cloned());
    if !scopes.all(|scope| plural == "pods" && is_in_scope(object, &scope)) {
        return ResourceList::new();
    }
    let mut usage =
        ResourceList::from([(format!("count/{}", kind.group_resource()), Quantity::ONE)]);
    match plural {
        "" => return usage,
        "pods" if ["Succeeded", "Failed"].contains(&text(object, "/status/phase")) => return usage,
        "pods" => {
            for (resource, amount) in demand(object, "requests") {
                usage.extend([(format!("requests.{resource}"), amount), (resource, amount)]);
            }
            usage.extend(
                demand(object, "limits")
                    .into_iter()
                    .map(|(it, amount)| (format!("limits.{it}"), amount)),
            );
        }
        "services" => {
            let r#type = text(object, "/spec/type");
            let allocates =
                object.pointer("/spec/allocateLoadBalancerNodePorts") != Some(&Value::Bool(false));
            let ports = elements(object, "/spec/ports").iter();
            let ports = ports.filter(|port| {
                ["NodePort", "LoadBalancer"].contains(&r#type)
                    && (allocates || port.get("nodePort").is_some())
            });
            let counts = [
                ("nodeports", ports.count() as i64),
                ("loadbalancers", i64::from(r#type == "LoadBalancer")),
            ];
            usage.extend(counts.map(|(what, count)| {
                (format!("services.{what}"), Quantity::ONE.saturating_mul(count))
            }));
        }
        "persistentvolumeclaims" => {
            let size =
                amounts(object, "/spec/resources/requests").remove("storage").unwrap_or_default();
            let class = [text(object, "/spec/storageClassName"), STORAGE_CLASS].concat();
            usage.extend([
                ("requests.storage".to_owned(), size),
                (format!("{class}requests.storage"), size),
                (format!("{class}{plural}"), Quantity::ONE),
            ]);
        }
        _ => {}
    }
    usage.insert(plural.to_owned(), Quantity::ONE);
    usage
}

/// Returns a Pod's effective requests or limits: the larger of its containers plus sidecars, and
/// any one init step.
fn demand(pod: &Value, side: &str) -> ResourceList {
    let own = |container: &Value| amounts(container, &format!("/resources/{side}"));
    let (mut running, mut peak) = (ResourceList::new(), ResourceList::new());
    for container in elements(pod, "/spec/initContainers") {
        let mut step = running.clone();
        add(&mut step, &own(container));
        combine(&mut peak, &step, Quantity::max);
        if text(container, "/restartPolicy") == "Always" {
            running = step;
        }
    }
    elements(pod, "/spec/containers").iter().for_each(|it| add(&mut running, &own(it)));
    combine(&mut peak, &running, Quantity::max);
    peak.extend(amounts(pod, &format!("/spec/resources/{side}")));
    add(&mut peak, &amounts(pod, "/spec/overhead"));
    peak
}

fn is_in_scope(pod: &Value, scope: &Value) -> bool {
    let has_deadline = pod.pointer("/spec/activeDeadlineSeconds").is_some();
    let asks = |side| {
        ["cpu", "memory"]
            .iter()
            .any(|it| demand(pod, side).get(*it).is_some_and(|it| *it > Quantity::ZERO))
    };
    let class = text(pod, "/spec/priorityClassName");
    let is_listed = elements(scope, "/values").iter().any(|it| it == class);
    match (text(scope, "/scopeName"), text(scope, "/operator")) {
        ("Terminating", _) => has_deadline,
        ("NotTerminating", _) => !has_deadline,
        ("BestEffort", _) => !asks("requests") && !asks("limits"),
        ("NotBestEffort", _) => asks("requests") || asks("limits"),
        ("PriorityClass", "In") => is_listed,
        ("PriorityClass", "NotIn") => !is_listed,
        ("PriorityClass", operator) => class.is_empty() == (operator == "DoesNotExist"),
        _ => false,
    }
}

/// Returns a resource that the quota limits and that one of the Pod's containers does not specify.
pub fn unstated<'a>(pod: &Value, hard: &'a ResourceList) -> Option<&'a String> {
    hard.keys().find(|key| {
        let (side, resource) = key.split_once('.').unwrap_or(("requests", key));
        let mut containers =
            ["/spec/containers", "/spec/initContainers"].iter().flat_map(|it| elements(pod, it));
        ["cpu", "memory"].contains(&resource)
            && pod.pointer("/spec/resources").is_none()
            && containers.any(|it| it.pointer(&format!("/resources/{side}/{resource}")).is_none())
    })
}

/// Returns a Pod built from a workload's template, and the replica count, or 0 if that is unknown.
pub fn pod_of(kind: (&str, &str), workload: &Value) -> Option<(Value, i64)> {
    let replicas = workload.pointer("/spec/replicas").and_then(Value::as_i64).unwrap_or(1);
    let (at, count) = match kind {
        ("apps", "Deployment" | "StatefulSet" | "ReplicaSet") | ("", "ReplicationController") => {
            ("/spec/template", replicas)
        }
        ("apps", "DaemonSet") | ("batch", "Job") => ("/spec/template", 0),
        ("batch", "CronJob") => ("/spec/jobTemplate/spec/template", 0),
        _ => return None,
    };
    let template = workload.pointer(at)?;
    let metadata = json!({
        "name": text(workload, "/metadata/name"),
        "namespace": text(workload, "/metadata/namespace"),
        "labels": template.pointer("/metadata/labels").unwrap_or(&json!({})),
        "annotations": template.pointer("/metadata/annotations").unwrap_or(&json!({})),
    });
    Some((
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template.get("spec")?}),
        count,
    ))
}
