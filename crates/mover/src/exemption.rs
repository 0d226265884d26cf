//! Finds the objects that are never copied, since the target recreates them or does not need them.

use coppice_api::json::text;
use coppice_api::{keys, platforms};
use serde_json::Value;

use crate::{
    Address, Disposition, HashSet, Object,
    graph::{Graph, NodeId, PerNode},
    object::*,
    plan::Verdict,
    portable::portable,
};

const SLICE_CONTROLLERS: [&str; 2] =
    ["endpointslice-controller.k8s.io", "endpointslicemirroring-controller.k8s.io"];

pub(crate) fn exemptions(graph: &Graph) -> PerNode<Option<Verdict>> {
    let selects = |(_, it): &(NodeId, &Object)| it.id() == SERVICE && it.is_set("/spec/selector");
    let selecting = graph.objects().filter(selects).map(|(_, service)| &service.address).collect();
    let is_passing_pod = |id: NodeId| {
        let (at, pod) = (graph[id].address(), graph[id].object());
        (&*at.group, &*at.kind) == POD && pod.is_none_or(|pod| exemption(pod, &selecting).is_some())
    };
    graph.table(|id| {
        let object = graph[id].object()?;
        // The target recreates the ephemeral claims of a copied Pod, so those are skipped too.
        let is_claim = [CLAIM, ("resource.k8s.io", "ResourceClaim")].contains(&object.id());
        let is_passing = || {
            !object.owners().is_empty()
                && object.owners().iter().all(is_pod)
                && (is_claim || graph[id].hard_owners().all(is_passing_pod))
        };
        exemption(object, &selecting).or_else(|| {
            is_passing()
                .then(|| Verdict::new(Disposition::Regenerated, "it lasts only as long as a Pod"))
        })
    })
}

fn exemption(object: &Object, selecting: &HashSet<&Address>) -> Option<Verdict> {
    let left = |why: &'static str| Some(Verdict::new(Disposition::Left, why));
    let regenerated = |why: &'static str| Some(Verdict::new(Disposition::Regenerated, why));
    let has_label = |key: &str| object.kind.namespaced && object.label(key).is_some();
    let service = || Address::new(SERVICE, object.namespace(), object.name());
    match object.id() {
        _ if object.is_terminating() => left("it is being deleted"),
        ("", "Event") => left("it tells of the source cluster"),
        _ if has_label(keys::INHERITED_FROM) => regenerated("it is a copy"),
        // The target would make an empty one, so `source` refuses to move it.
        CLAIM if has_label(keys::TEMPLATE_OF) => None,
        _ if has_label(keys::PROVIDER) => regenerated("a tenant or a package provides it"),
        RESOURCE_QUOTA if has_label(keys::GENERATED_QUOTA) => {
            regenerated("it carries out a hierarchical quota")
        }
        HIERARCHY if is_blank(object) => regenerated("it holds no settings"),
        ACCOUNT if **object.name() == *"default" && is_blank(object) => {
            regenerated("every namespace gets one")
        }
        CONFIG_MAP if platforms::is_authority(&object.json) => {
            regenerated("each cluster publishes its own authority")
        }
        SECRET if platforms::is_pull_secret_of_an_account(&object.json) => {
            regenerated("OpenShift makes one for each ServiceAccount")
        }
        ("coordination.k8s.io", "Lease") => regenerated("its next holder makes it"),
        ("", "Endpoints") if selecting.contains(&service()) => regenerated("its Service makes it"),
        ("discovery.k8s.io", "EndpointSlice")
            if (object.label("endpointslice.kubernetes.io/managed-by"))
                .is_some_and(|by| SLICE_CONTROLLERS.contains(&by)) =>
        {
            regenerated("its Service makes it")
        }
        POD if ["Succeeded", "Failed"].contains(&object.text("/status/phase")) => {
            left("it has finished, and would run again")
        }
        POD if object.annotation("kubernetes.io/config.mirror").is_some() => {
            left("it mirrors a node's static Pod")
        }
        _ if is_made_by_workload(object) => regenerated("its workload makes it"),
        _ => None,
    }
}

pub(crate) fn is_made_by_workload(object: &Object) -> bool {
    matches!(object.id(), POD | REPLICA_SET | ("apps", "ControllerRevision"))
        && object.owners().iter().any(is_workload)
}

fn is_workload(owner: &Value) -> bool {
    owner.get("controller") == Some(&Value::Bool(true))
        && (["apps/v1", "batch/v1"].contains(&text(owner, "/apiVersion"))
            || text(owner, "/kind") == "ReplicationController")
}

fn is_pod(owner: &Value) -> bool {
    owner.get("kind").is_some_and(|kind| kind == "Pod") && text(owner, "/apiVersion") == "v1"
}

/// Whether the object has no content to copy apart from its name.
fn is_blank(object: &Object) -> bool {
    fn is_empty(value: &Value) -> bool {
        value.as_object().is_some_and(|fields| fields.values().all(is_empty))
            || value.as_array().is_some_and(Vec::is_empty)
    }
    let mut content = portable(object);
    let names = serde_json::json!({
        "apiVersion": null, "kind": null, "status": null, "metadata": {"name": null, "namespace": null},
    });
    json_patch::merge(&mut content, &names);
    is_empty(&content)
}
