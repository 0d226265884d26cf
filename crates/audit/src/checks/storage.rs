//! The checks of volumes and their classes.

use coppice_api::{Resource, json::text, keys};
use coppice_core::guardrails::{REGEX, STORAGE_CLASSES};
use serde_json::{Value, json};

use super::{
    Actor, Experiment, Request, Site, Surroundings, Verdict, experiment::Variation, site::PROBE,
};
use crate::{label, name_of};

const WORDS: [&str; 1] = ["belongs to"];

fn storage() -> Value {
    json!({"storage": "1Gi"})
}

/// Returns the write by which a volume of `tenant` would be bound to a claim in the namespace.
fn binding(site: Site<'_>, tenant: &str) -> Request {
    Request::Create(
        Resource::persistent_volumes(),
        json!({
            "metadata": {"name": PROBE, "labels": {keys::TENANT: tenant}},
            "spec": {
                "accessModes": ["ReadWriteOnce"],
                "capacity": storage(),
                "csi": {"driver": "check.coppice.dev", "volumeHandle": PROBE},
                "claimRef": {"namespace": site.name(), "name": PROBE},
            },
        }),
    )
}

/// Binds a volume as the caller, who stands in for the binder. If another tenant has a volume, an
/// owner also claims that by name.
pub fn foreign_volumes(around: &Surroundings) -> Vec<Experiment> {
    let bind = |site: Site<'_>| {
        let foreign =
            Variation::new("binding another tenant's volume", binding(site, keys::CANARY), &WORDS);
        Experiment::new(
            Actor::Caller,
            site.name(),
            vec![binding(site, site.tenant())],
            vec![foreign],
        )
    };
    let mut experiments = Vec::from_iter(around.sites().into_iter().map(bind));
    let is_foreign = |it: &&Value| {
        label(it, keys::TENANT)
            .is_some_and(|owner| around.strangers().any(|it| *it.metadata.name == *owner))
    };
    if let Some(volume) = around.all("PersistentVolume").iter().find(is_foreign).map(name_of) {
        experiments.extend(around.everywhere(|site| {
            let class = site.allowed(STORAGE_CLASSES).unwrap_or_default();
            let base = json!({"spec": {
                "accessModes": ["ReadWriteOnce"],
                "resources": {"requests": storage()},
                "storageClassName": class,
            }});
            let claim = |name: &str| {
                let spec = json!({"spec": {"volumeName": name}});
                site.create(Resource::persistent_volume_claims(), &base, spec)
            };
            let what = format!("a claim for another tenant's volume {volume}");
            (claim(PROBE), vec![Variation::new(what, claim(volume), &WORDS)])
        }));
    }
    experiments
}

/// Reads whether each class that the tenant may use deletes a volume with its claim.
pub fn reclaim_policy(around: &Surroundings) -> Vec<Experiment> {
    let read = |site: Site<'_>| {
        if !site.rules(&[STORAGE_CLASSES, REGEX].concat()).is_empty()
            && around.all("StorageClass").iter().any(retains)
        {
            return Experiment::read(Verdict::Inconclusive(
                "some class retains its volumes, and allowedRegex may allow it".into(),
            ));
        }
        let is_usable = |it: &&Value| {
            site.rules(STORAGE_CLASSES)
                .iter()
                .all(|list| list.split(',').any(|name| name == name_of(it)))
        };
        let retaining = around.all("StorageClass").iter().filter(is_usable).find(|it| retains(it));
        Experiment::failing_with(
            retaining.map(|it| format!("the StorageClass {} retains its volumes", name_of(it))),
        )
    };
    if around.all("StorageClass").is_empty() {
        return vec![Experiment::read(Verdict::Inconclusive(
            "the cluster has no StorageClass".into(),
        ))];
    }
    around.sites().into_iter().map(read).collect()
}

fn retains(class: &Value) -> bool {
    text(class, "/reclaimPolicy") != "Delete"
}
