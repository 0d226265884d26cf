//! The quotas that are over a limit, or will be once the workloads have their Pods.

use std::{collections::BTreeMap, sync::Arc};

use coppice_api::usage::{self, amounts};
use coppice_api::{Name, keys};
use serde_json::Value;

use super::Excess;
use crate::{
    Id,
    kinds::{POD, QUOTA, RESOURCE_QUOTA},
    server::{Server, label},
};

/// Returns the Pod and replica count of each changed workload. The old version's count is negative.
fn coming_pods<'a>(server: &'a Server<'_>) -> impl Iterator<Item = (&'a Id, Value, i64)> {
    server.objects.0.iter().flat_map(move |(id, workload)| {
        let running = server.snapshot.objects.get(id);
        let is_new = running.is_none_or(|it| !Arc::ptr_eq(it, workload));
        let versions = [(Some(workload), 1), (running, -1)].into_iter().filter(move |_| is_new);
        versions.filter_map(move |(version, sign): (_, i64)| {
            let (mut pod, count) = usage::pod_of(id.kind_id(), version?)?;
            server.complete_pod(&id.namespace, &mut pod, true);
            Some((id, pod, count.max(0) * sign))
        })
    })
}

pub(super) fn excesses(server: &Server<'_>) -> Vec<Excess> {
    let coming: Vec<(&Id, Value, i64)> = coming_pods(server).collect();
    let mut below: BTreeMap<Name, Vec<&(&Id, Value, i64)>> = BTreeMap::new();
    for entry in &coming {
        let labels = server
            .namespace(&entry.0.namespace)
            .and_then(|it| it.pointer("/metadata/labels")?.as_object());
        let above =
            labels.into_iter().flatten().filter_map(|(key, _)| keys::tree_label_ancestor(key));
        for name in above.filter(|it| **it != *entry.0.namespace).chain([&*entry.0.namespace]) {
            below.entry(name.into()).or_default().push(entry);
        }
    }
    let own = server
        .objects
        .of(RESOURCE_QUOTA, None)
        .filter(|(_, it)| label(it, keys::GENERATED_QUOTA).is_none());
    let mut all = Vec::new();
    for (id, quota) in server.objects.of(QUOTA, None).chain(own) {
        let mut used = amounts(quota, "/status/used");
        let pods = below
            .get(&id.namespace)
            .into_iter()
            .flatten()
            .filter(|it| id.is(QUOTA) || it.0.namespace == id.namespace);
        for ((_, pod, count), kind) in pods.filter_map(|it| Some((it, server.kind(POD)?))) {
            let each = usage::of(&kind.resource, pod, quota).into_iter();
            usage::add(
                &mut used,
                &each.map(|(resource, it)| (resource, it.saturating_mul(*count))).collect(),
            );
        }
        all.extend(amounts(quota, "/spec/hard").into_iter().filter_map(|(resource, hard)| {
            let used = *used.get(&resource).filter(|used| **used > hard)?;
            Some(Excess { id: id.clone(), resource, used, hard })
        }));
    }
    all
}

/// Keeps the excesses that are new or have grown.
pub(super) fn worse(before: &[Excess], mut after: Vec<Excess>) -> Vec<Excess> {
    let over = |it: &Excess| it.used.saturating_sub(it.hard);
    let known: BTreeMap<_, _> =
        before.iter().map(|it| ((&it.id, &it.resource), over(it))).collect();
    after.retain(|it| known.get(&(&it.id, &it.resource)).is_none_or(|earlier| over(it) > *earlier));
    after
}
