//! Reports the objects that are stored but do not work.

use std::collections::BTreeSet;

use coppice_api::{
    json::{elements, text},
    keys, usage,
};
use serde_json::{Value, json};

use super::{Breakage, Pair};
use crate::{
    Id,
    admission::{Caller, Probe},
    kinds::{KindId, POD, TENANT},
    server::{Server, set_metadata},
    simulator::Simulator,
};

const MISSING_REFERENCES: &str = "MissingReferences";
const INEFFECTIVE_SETTINGS: &str = "IneffectiveSettings";
/// The reasons of `ObjectsFailed` that may only mean that the files do not have the whole cluster.
const NOT_IN_THE_FILES: [&str; 2] = ["KindNotServed", "SourceNotFound"];
pub(super) const WORKLOADS: [KindId; 8] = [
    POD,
    ("", "ReplicationController"),
    ("apps", "DaemonSet"),
    ("apps", "Deployment"),
    ("apps", "ReplicaSet"),
    ("apps", "StatefulSet"),
    ("batch", "CronJob"),
    ("batch", "Job"),
];

/// Returns the Pod that a workload would create next, or that would replace a Pod of no workload,
/// as admission would judge it. It comes with its creator.
pub(super) fn next_pod(
    simulator: &Simulator<'_>,
    id: &Id,
    object: &Value,
) -> Option<(Value, Caller)> {
    let (mut pod, creator) =
        (template(id, object)?, if id.is(POD) { Caller::OWNER } else { Caller::KUBERNETES });
    simulator.prepare_pod(&id.namespace, &mut pod, creator);
    Some((pod, creator))
}

fn template(id: &Id, object: &Value) -> Option<Value> {
    WORKLOADS.iter().find(|&&kind| id.is(kind))?;
    let mut owners = elements(object, "/metadata/ownerReferences").iter();
    let is_a_part = owners.any(|it| WORKLOADS.iter().any(|(_, kind)| *kind == text(it, "/kind")));
    let has_ended = ["Succeeded", "Failed"].contains(&text(object, "/status/phase"))
        || object.pointer("/status/completionTime").is_some();
    if is_a_part || has_ended {
        return None;
    }
    if !id.is(POD) {
        let (mut pod, _) = usage::pod_of(id.kind_id(), object)?;
        let owner = json!({"kind": id.kind, "name": id.name, "controller": true});
        set_metadata(&mut pod, json!({"namespace": id.namespace, "ownerReferences": [owner]}));
        return Some(pod);
    }
    let mut pod = object.clone();
    json_patch::merge(&mut pod, &json!({"spec": {"nodeName": null, "ephemeralContainers": null}}));
    Some(pod)
}

/// Returns a note for each warning that a written Tenant has. Files need not define all that a
/// Tenant names, so what is missing counts only in a live cluster.
pub(super) fn warnings(pairs: &[Pair<'_>], server: &Server<'_>) -> Vec<String> {
    let is_shown = |it: &&Value| match text(it, "/type") {
        MISSING_REFERENCES => server.snapshot.read.is_some(),
        r#type => r#type == INEFFECTIVE_SETTINGS || lacks_a_file(it, server),
    };
    let tenants =
        pairs.iter().filter(|it| it.id.is(TENANT)).filter_map(|it| Some((it.id, it.after?)));
    let conditions = tenants.flat_map(|(id, it)| {
        elements(it, "/status/conditions").iter().filter(is_shown).map(move |it| (id, it))
    });
    conditions.map(|(id, it)| format!("{id}: {}", text(it, "/message"))).collect()
}

fn lacks_a_file(condition: &Value, server: &Server<'_>) -> bool {
    text(condition, "/type") == "ObjectsFailed"
        && NOT_IN_THE_FILES.contains(&text(condition, "/reason"))
        && server.snapshot.read.is_none()
}

pub(super) fn breakages(simulator: &Simulator<'_>) -> Vec<Breakage> {
    let server = &simulator.server;
    let mut all = Vec::new();
    for (id, object) in &server.objects.0 {
        let conditions = if keys::is_our_group(&id.group) {
            elements(object, "/status/conditions")
        } else {
            &[]
        };
        for condition in conditions {
            let is_bad = match (&*id.name, text(condition, "/type")) {
                (_, "Ready" | "Serving") => text(condition, "/status") == "False",
                // No Pod runs in a plan.
                (_, "Available") => false,
                // These condition types only repeat another condition.
                (_, "Reconciling" | "Stalled") | (keys::CONFIG_NAME, "NamespaceCondition") => false,
                // The plan lists such a namespace as deleted.
                (_, "PendingDeletion") => false,
                // An expiry has been asked for.
                (_, "Expiring") => false,
                // These are notes, since the Tenant works.
                (_, MISSING_REFERENCES | INEFFECTIVE_SETTINGS) => false,
                _ => !lacks_a_file(condition, server),
            };
            let [reason, message] =
                ["/reason", "/message"].map(|at| text(condition, at).to_owned());
            all.extend(is_bad.then(|| Breakage { id: id.clone(), reason, message }));
        }
        if let Some((pod, creator)) = next_pod(simulator, id, object) {
            let refusal = simulator.refusal_of_pod(Probe {
                kind: POD,
                namespace: &id.namespace,
                object: &pod,
                creator,
            });
            all.extend(refusal.map(|message| Breakage {
                id: id.clone(),
                reason: "PodsRefused".into(),
                message,
            }));
        }
    }
    all
}

/// Splits a message into its problems, so that one that only got shorter is not reported as new.
fn items(breakage: &Breakage) -> impl Iterator<Item = (&Id, &str)> {
    let parts = breakage.message.split("; ").flat_map(|part| part.split(". "));
    parts.filter(|part| !part.starts_with("and ")).map(|part| (&breakage.id, part))
}

pub(super) fn new(before: &[Breakage], mut after: Vec<Breakage>) -> Vec<Breakage> {
    let known: BTreeSet<(&Id, &str)> = before.iter().flat_map(items).collect();
    after.retain(|breakage| items(breakage).any(|item| !known.contains(&item)));
    after
}
