//! Fits a partial restore into a team that still exists. It adds what is missing, and changes
//! nothing that is there.

use std::collections::BTreeSet;

use coppice_api::{LabelSelector, Name, StringMap};
use serde::Deserialize;
use serde_json::json;

use super::{Disposition, Obstacle, Plan, Target, Verdict};
use crate::{
    Object, Part,
    graph::NodeId,
    object::{ANCHOR, NAMESPACE, POD, VOLUME},
    select::Tree,
};

impl Plan {
    pub(super) fn keep_the_living(&mut self, target: &Target) {
        self.leave_existing(target);
        self.leave_idle_anchors(target);
        self.check_volumes(target);
        self.require_parents(target);
    }

    /// Whether a restored workload would adopt Pods that run. It would delete them if it were paused.
    pub(super) fn adopts_pods(&self, workload: &Object, target: &Target) -> bool {
        let selector =
            workload.json.pointer("/spec/selector").filter(|_| !self.options.only.is_empty());
        let Some(selector) = selector.and_then(|it| {
            match workload.id() {
                ("", "ReplicationController") => {
                    LabelSelector::deserialize(json!({"matchLabels": it})).ok()
                }
                ("apps" | "batch", _) => LabelSelector::deserialize(it).ok(),
                _ => None,
            }?
            .compile()
            .ok()
        }) else {
            return false;
        };
        let is_living =
            |pod: &&Object| pod.namespace() == workload.namespace() && !pod.is_terminating();
        let mut labels =
            target.others(POD).filter(is_living).filter_map(|pod| pod.metadata("labels"));
        labels.any(|it| StringMap::deserialize(it).is_ok_and(|labels| selector.matches(&labels)))
    }

    fn leave_existing(&mut self, target: &Target) {
        // An object that is named by itself stays in the plan, and is reported as a clash.
        let is_named = |object: &Object| {
            let mut parts = self.options.only.iter();
            parts.any(|part| matches!(part, Part::Object(pattern) if pattern.matches(object)))
        };
        let existing = self.carried().filter(|(_, it)| !is_named(it)).filter_map(|(id, ours)| {
            let theirs =
                target.objects.get(&self.destination(id)).filter(|it| !it.is_terminating())?;
            let is_new = target.has_created(theirs) || target.is_in_a_new_namespace(theirs);
            (!is_new).then(|| (id, ours.kind.namespaced && ours.digest() != theirs.digest()))
        });
        for (id, differs) in existing.collect::<Vec<(NodeId, bool)>>() {
            self.verdicts[id] =
                Some(Verdict::new(Disposition::Left, "it is on the target already"));
            if differs {
                let at = self.graph[id].address();
                self.note(format!("{at} differs from the backup, and stays as it is; delete it first to restore it"));
            }
        }
    }

    /// Leaves out each anchor whose namespace is not restored. It would create an empty namespace,
    /// or delete a living one on an abort.
    fn leave_idle_anchors(&mut self, target: &Target) {
        let restored: BTreeSet<Name> = self
            .carried()
            .filter(|(_, it)| it.id() == NAMESPACE)
            .map(|(_, it)| it.name().clone())
            .collect();
        let idle =
            self.carried().filter(|(_, it)| it.id() == ANCHOR && !restored.contains(it.name()));
        for (id, name) in idle.map(|(id, it)| (id, it.name().clone())).collect::<Vec<_>>() {
            self.verdicts[id] =
                Some(Verdict::new(Disposition::Left, "its namespace is not restored"));
            self.note(match target.get(NAMESPACE, "", &name) {
                Some(_) => format!(
                    "namespace {name:?} lacks its anchor; `kubectl hns undelete {name}` creates it"
                ),
                None => format!("the subnamespace {name:?} is not restored; add --only {name}"),
            });
        }
    }

    fn check_volumes(&mut self, target: &Target) {
        let is_needed = |id: NodeId| self.graph[id].dependents.iter().any(|it| self.carries(it.to));
        let kept = self.graph.objects().filter(|&(id, it)| {
            it.id() == VOLUME && self.fate(id) == Some(Disposition::Left) && is_needed(id)
        });
        let reserved = kept.filter_map(|(_, it)| target.objects.get(&it.address));
        let blockers = reserved.filter(|it| it.is_set("/spec/claimRef/uid")).map(|it| {
            Obstacle::BoundClaim.because(format!(
                "{} is reserved for an earlier claim; once it is Released, remove its spec.claimRef.uid",
                it.address
            ))
        });
        self.blockers.extend(blockers.collect::<Vec<_>>());
    }

    fn require_parents(&mut self, target: &Target) {
        let tree = Tree::of(self.carried().map(|(_, object)| object));
        let mut needed: BTreeSet<&Name> = self.carried().map(|(_, it)| it.namespace()).collect();
        let restored =
            || self.carried().filter(|(_, it)| it.id() == NAMESPACE).map(|(_, it)| it.name());
        needed.extend(restored().filter_map(|name| tree.lineage(name).nth(1)));
        restored().for_each(|name| _ = needed.remove(name));
        // A parent above the backup's top is replaced by `--parent`.
        let is_saved = |name: &Name| {
            self.graph.objects().any(|(_, it)| it.id() == NAMESPACE && it.name() == name)
        };
        let is_missing =
            |name: &Name| target.get(NAMESPACE, "", name).is_none_or(Object::is_terminating);
        let blockers =
            needed.into_iter().filter(|name| is_missing(name) && is_saved(name)).map(|name| {
                let message = format!("the target has no namespace {name:?}; add --only {name}");
                Obstacle::MissingDependency.because(message)
            });
        self.blockers.extend(blockers.collect::<Vec<_>>());
    }
}
