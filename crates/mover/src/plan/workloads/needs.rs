//! The classes and objects that a Pod names, and that the target must have.

use coppice_api::{
    json::{elements, text},
    keys,
};
use serde_json::Value;

use super::DryRun;
use crate::{
    Address, Disposition, HashSet, Object, Purpose,
    graph::NodeId,
    object::*,
    plan::{Plan, Target},
};

const DEFAULT_CLASS: &str = "storageclass.kubernetes.io/is-default-class";

/// Returns the namespaced objects without which a Pod cannot start.
fn references(pod: &Value) -> Vec<(KindId, &str)> {
    let mut sources: Vec<&Value> = elements(pod, "/spec/volumes").iter().collect();
    sources.extend(
        elements(pod, "/spec/volumes").iter().flat_map(|it| elements(it, "/projected/sources")),
    );
    for container in
        ["/spec/containers", "/spec/initContainers"].iter().flat_map(|at| elements(pod, at))
    {
        sources.extend(elements(container, "/envFrom"));
        sources.extend(elements(container, "/env").iter().filter_map(|it| it.get("valueFrom")));
    }
    let mut found = vec![(ACCOUNT, text(pod, "/spec/serviceAccountName"))];
    found.extend(
        elements(pod, "/spec/imagePullSecrets").iter().map(|it| (SECRET, text(it, "/name"))),
    );
    for (key, reference) in sources.into_iter().filter_map(Value::as_object).flatten() {
        let mut kinds =
            [("secret", SECRET), ("configMap", CONFIG_MAP), ("persistentVolumeClaim", CLAIM)]
                .into_iter();
        let kind = kinds.find_map(|(prefix, kind)| key.starts_with(prefix).then_some(kind));
        let name =
            ["name", "secretName", "claimName"].iter().find_map(|it| reference.get(it)?.as_str());
        found.extend(
            kind.zip(name).filter(|_| reference.get("optional") != Some(&Value::Bool(true))),
        );
    }
    found
}

impl Plan {
    pub(super) fn unmet_needs(&self, dry_runs: &[DryRun], target: &Target) -> Vec<String> {
        let directory = self.graph.directory(&[ACCOUNT, SECRET, CONFIG_MAP, CLAIM]);
        let is_default =
            |it: &Object| it.id() == STORAGE_CLASS && it.annotation(DEFAULT_CLASS) == Some("true");
        let loses_default = self.graph.objects().any(|(_, it)| is_default(it))
            && !target.objects.values().any(is_default);
        let mut failures = Vec::new();
        for dry_run in dry_runs {
            let manifest = &dry_run.manifest;
            let mut lacking = Vec::new();
            for (kind, at) in [
                (("scheduling.k8s.io", "PriorityClass"), "/spec/priorityClassName"),
                (("node.k8s.io", "RuntimeClass"), "/spec/runtimeClassName"),
                (STORAGE_CLASS, "/spec/storageClassName"),
            ] {
                let name = text(manifest, at);
                if !name.is_empty()
                    && target.lacks(kind, name)
                    && !(kind == STORAGE_CLASS && target.has_free_volume(name))
                {
                    lacking.push(format!("it lacks the {} {name}", kind.1));
                }
            }
            if dry_run.place.resource.kind == CLAIM.1
                && manifest.pointer("/spec/storageClassName").is_none()
                && loses_default
            {
                lacking.push("it has no default StorageClass".to_owned());
            }
            for (kind, name) in references(manifest) {
                let at = Address::new(kind, &dry_run.workload.namespace, name);
                let is_lost = directory.get(&at).is_some_and(|&id| !self.reaches(id, target));
                lacking.extend(is_lost.then(|| format!("it will lack {at}")));
            }
            failures.extend(lacking.iter().map(|why| dry_run.failure(why)));
        }
        failures
    }

    /// Returns a sentence for each workload that needs an inherited object which a later listing of
    /// the target lacks. A dry run does not look for a Pod's Secrets and ConfigMaps.
    pub fn lacking_in(&self, later: &Target) -> Vec<String> {
        if self.request.purpose != Purpose::Move {
            return Vec::new();
        }
        let copies =
            self.graph.objects().filter(|(_, it)| it.label(keys::INHERITED_FROM).is_some());
        let absent: HashSet<&Address> = copies
            .map(|(_, it)| &it.address)
            .filter(|at| !later.objects.contains_key(at))
            .collect();
        let mut failures = Vec::new();
        for dry_run in self.dry_runs() {
            let needed = references(&dry_run.manifest).into_iter();
            let needed =
                needed.map(|(kind, name)| Address::new(kind, &dry_run.workload.namespace, name));
            let lacking = needed.filter(|at| absent.contains(at));
            failures
                .extend(lacking.map(|at| dry_run.failure(&format!("it has not inherited {at}"))));
        }
        failures
    }

    /// Whether the target will have an object that the source has, in one way or another.
    fn reaches(&self, id: NodeId, target: &Target) -> bool {
        let Some(object) = self.graph[id].object() else { return false };
        let is_inherited = |parent: &_| {
            target
                .get(object.id(), parent, object.name())
                .is_some_and(|it| target.may_hand_down(it))
        };
        let is_regenerated = self.fate(id) == Some(Disposition::Regenerated)
            && (object.label(keys::INHERITED_FROM).is_none()
                || target.mode(&object.kind.resource).propagates());
        self.carries(id)
            || is_regenerated
            || target.objects.contains_key(&object.address)
            || self.request.parent.as_deref().is_some_and(is_inherited)
    }
}

impl Target {
    /// Whether a volume that was created beforehand can serve a claim, which then needs no class.
    pub(in crate::plan) fn has_free_volume(&self, class: &str) -> bool {
        self.others(VOLUME)
            .any(|it| it.text("/spec/storageClassName") == class && !it.is_set("/spec/claimRef"))
    }
}
