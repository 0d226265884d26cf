//! Simulates the built-in Kubernetes controllers that Coppice depends on.

use std::{collections::BTreeSet, sync::Arc};

use coppice_api::json::{elements, text};
use coppice_api::usage::{self, amounts};
use coppice_api::{Quantity, ResourceList};
use serde_json::{Value, json};

use super::Server;
use crate::{
    Id,
    kinds::{self, NAMESPACE, RESOURCE_QUOTA},
};

pub(super) fn establish(definition: &mut Value) {
    let mut stored = elements(definition, "/status/storedVersions").to_vec();
    let current = kinds::defined_by(definition).map(|kind| json!(kind.resource.version));
    stored.extend(current.filter(|version| !stored.contains(version)));
    let conditions = [json!({"type": "Established", "status": "True"})];
    json_patch::merge(
        definition,
        &json!({"status": {"storedVersions": stored, "conditions": conditions}}),
    );
}

impl Server<'_> {
    /// Creates a new namespace's default ServiceAccount, and `kube-root-ca.crt` if the namespace
    /// `default` has one. Both count against quotas.
    pub(super) fn furnish(&mut self, namespace: &Id) {
        if !namespace.is(NAMESPACE) {
            return;
        }
        let authority = ("ConfigMap", "kube-root-ca.crt");
        let is_published =
            self.list(("", authority.0), Some("default")).any(|(id, _)| *id.name == *authority.1);
        for (kind, name) in
            [("ServiceAccount", "default")].into_iter().chain(is_published.then_some(authority))
        {
            let metadata = json!({"namespace": namespace.name, "name": name});
            let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": metadata});
            self.set_created(&mut object);
            self.commit(&Id::new(("", kind), &namespace.name, name), Some(object));
        }
    }

    /// Runs one pass of emptying deleted namespaces and CRDs. Returns whether anything changed.
    pub fn collect_garbage(&mut self) -> bool {
        let before = self.revision;
        for holder in self.emptying.clone() {
            let contents = self.contents(&holder);
            contents.iter().for_each(|id| self.delete(id));
            if contents.is_empty() {
                self.emptying.remove(&holder);
                self.commit(&holder, None);
            }
        }
        self.revision != before
    }

    fn contents(&self, holder: &Id) -> Vec<Id> {
        let (kinds, namespace) = match holder.is(NAMESPACE) {
            true => (self.catalog.kinds.clone(), Some(&*holder.name)),
            false => (
                Vec::from_iter(self.objects.get(holder).and_then(|it| kinds::defined_by(it))),
                None,
            ),
        };
        let objects = kinds
            .iter()
            .flat_map(|it| self.objects.of((&it.resource.group, &it.resource.kind), namespace));
        objects.map(|(id, _)| id.clone()).collect()
    }

    /// Updates the status of a namespace's ResourceQuotas after an object in it has changed.
    pub(super) fn recount(&mut self, id: &Id, before: Option<&Value>, after: Option<&Value>) {
        let quotas: Vec<(Id, Arc<Value>)> = self
            .objects
            .of(RESOURCE_QUOTA, Some(&id.namespace))
            .map(|(id, it)| (id.clone(), Arc::clone(it)))
            .collect();
        for (at, quota) in quotas {
            // A quota's status update comes back here, and must not trigger the other quotas.
            if id.is(RESOURCE_QUOTA) && at != *id && before.is_some() && after.is_some() {
                continue;
            }
            let status = self.counted(&at, &quota, id, before, after);
            if [("/status/hard", &status.0), ("/status/used", &status.1)]
                .iter()
                .any(|(field, it)| amounts(&quota, field) != **it)
            {
                let mut quota = Value::clone(&quota);
                json_patch::merge(&mut quota, &json!({"status": null}));
                json_patch::merge(
                    &mut quota,
                    &json!({"status": {"hard": status.0, "used": status.1}}),
                );
                self.commit(&at, Some(quota));
            }
        }
    }

    /// Returns the quota's `hard` and `used`. Existing totals are adjusted rather than recounted.
    fn counted(
        &self,
        at: &Id,
        quota: &Value,
        id: &Id,
        before: Option<&Value>,
        after: Option<&Value>,
    ) -> (ResourceList, ResourceList) {
        let (hard, mut used) = (amounts(quota, "/spec/hard"), amounts(quota, "/status/used"));
        used.retain(|resource, _| hard.contains_key(resource));
        if let Some(kind) = self.kind(id.kind_id()).filter(|_| at != id) {
            let [less, more] = [before, after]
                .map(|it| it.map(|it| usage::of(&kind.resource, it, quota)).unwrap_or_default());
            for (resource, total) in &mut used {
                let amount = |list: &ResourceList| list.get(resource).copied().unwrap_or_default();
                *total = total.saturating_add(amount(&more)).saturating_sub(amount(&less));
            }
        }
        let uncounted: BTreeSet<&String> =
            hard.keys().filter(|it| !used.contains_key(*it)).collect();
        for resource in uncounted {
            let mut kinds = self.catalog.kinds.iter().map(|it| &it.resource);
            let kind =
                kinds.find(|it| (&*it.plural, &*it.group) == usage::kind_counted_by(resource));
            let charges = kind.into_iter().flat_map(|kind| {
                let objects =
                    self.list((&kind.group, &kind.kind), Some(text(quota, "/metadata/namespace")));
                objects.filter_map(|(_, object)| usage::of(kind, object, quota).remove(resource))
            });
            used.insert(resource.clone(), charges.fold(Quantity::ZERO, Quantity::saturating_add));
        }
        (hard, used)
    }
}
