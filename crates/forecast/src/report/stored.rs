//! Reports the objects that are admitted or stored, and that the rules frown on.

use std::{collections::BTreeMap, sync::Arc};

use coppice_api::{StringMap, keys, tenant::PodSecurity};
use coppice_core::guardrails::rules;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Pair,
    trouble::{WORKLOADS, next_pod},
};
use crate::{
    Id,
    admission::{Caller, Probe},
    apply::bare,
    kinds::{KindId, NAMESPACE, POD},
    server::{Server, label},
    simulator::Simulator,
};

/// The ways into a namespace that guardrails other than `spec.rules` can close.
const ENTRANCES: [KindId; 2] = [("", "Service"), ("networking.k8s.io", "NetworkPolicy")];

fn map(namespace: &Value, at: &str) -> StringMap {
    namespace.pointer(at).and_then(|it| StringMap::deserialize(it).ok()).unwrap_or_default()
}

fn guardrails(namespace: &Value) -> StringMap {
    let all =
        ["/metadata/labels", "/metadata/annotations"].into_iter().flat_map(|at| map(namespace, at));
    all.filter(|(key, _)| {
        key.starts_with(PodSecurity::ENFORCE) || keys::guardrail_parts(key).is_some()
    })
    .collect()
}

/// Returns the objects of a namespace that its rules have a say in.
fn ruled<'a>(
    server: &'a Server<'_>,
    id: &'a Id,
    namespace: &Value,
) -> Vec<(&'a Id, &'a Arc<Value>)> {
    let annotations = map(namespace, "/metadata/annotations");
    let namespaced =
        server.catalog.kinds.iter().filter(|it| it.namespaced && it.resource.kind != "Event");
    let kinds = namespaced.map(|it| (&*it.resource.group, &*it.resource.kind)).filter(|kind| {
        ENTRANCES.contains(kind)
            || WORKLOADS.contains(kind)
            || !rules::describe(&annotations, *kind).is_empty()
    });
    kinds.flat_map(|kind| server.list(kind, Some(&id.name))).collect()
}

/// Returns a note for each object that stays though new rules forbid it, and for each of those or
/// of the changed objects that a rule audits. Reading the workloads gets their Pods checked too.
pub(super) fn notes(pairs: &[Pair<'_>], simulator: &Simulator<'_>) -> Vec<String> {
    let mut objects =
        BTreeMap::from_iter(pairs.iter().filter_map(|it| Some((it.id, (it.after?, false)))));
    for Pair { id, before, after } in pairs.iter().filter(|it| it.id.is(NAMESPACE)) {
        if let Some((_, after)) =
            before.zip(*after).filter(|(old, new)| guardrails(old) != guardrails(new))
        {
            objects.extend(
                ruled(&simulator.server, id, after).into_iter().map(|(id, it)| (id, (&**it, true))),
            );
        }
    }
    let is_the_teams = |it: &Value| {
        [keys::INHERITED_FROM, keys::PROVIDER, keys::GENERATED_QUOTA]
            .iter()
            .all(|key| label(it, key).is_none())
            && it.pointer("/metadata/ownerReferences/0/controller").is_none()
            && it.pointer("/metadata/name").is_none_or(|name| name != keys::HIERARCHY_NAME)
    };
    let mut notes = Vec::new();
    for (id, (object, has_new_rules)) in objects.into_iter().filter(|(_, (it, _))| is_the_teams(it))
    {
        let Some(home) = simulator.server.namespace(&id.namespace) else { continue };
        let is_audited = label(home, keys::HAS_AUDITS).is_some();
        if !has_new_rules && !is_audited {
            continue;
        }
        let stripped = bare(object.clone());
        let own = Probe {
            kind: id.kind_id(),
            namespace: &id.namespace,
            object: &stripped,
            creator: creator(id),
        };
        // A Pod that would be refused is reported as broken.
        let refusal =
            (has_new_rules && !id.is(POD)).then(|| simulator.refusal_by_policy(own)).flatten();
        notes.extend(
            refusal.map(|why| format!("{id} stays, but could not be created again: {why}")),
        );

        let pod = is_audited.then(|| next_pod(simulator, id, object)).flatten();
        let pod = pod.as_ref().map(|(pod, creator)| Probe {
            kind: POD,
            object: pod,
            creator: *creator,
            ..own
        });
        let probes = (!id.is(POD)).then_some(own).into_iter().chain(pod);
        notes.extend(probes.filter_map(|it| simulator.audit(it)).map(|why| format!("{id}: {why}")));
    }
    notes
}

fn creator(id: &Id) -> Caller {
    match (id.kind_id(), &*id.name) {
        (("", "ServiceAccount"), "default") | (("", "ConfigMap"), "kube-root-ca.crt") => {
            Caller::KUBERNETES
        }
        _ => Caller::OWNER,
    }
}
