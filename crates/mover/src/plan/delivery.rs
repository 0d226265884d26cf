//! The steps after a create: patching what a create cannot set, and waiting for Coppice.

use coppice_api::json::text;
use serde_json::{Value, json};

use super::{CopyBatch, CopyItem, verification::shortfall};
use crate::{
    Object,
    object::{CONFIG_MAP, INSTALL, SECRET, TENANT},
    portable::{portable, status},
};

/// What to do when the target already has an object with the same name.
pub enum Delivery {
    /// Nothing, because an earlier attempt has created an up-to-date copy.
    Done,
    /// Update the existing object with this manifest.
    Replace(Value),
    /// Fail, because someone else has created the object.
    Taken,
}

impl CopyBatch<'_> {
    /// Whether the item refers to an object that is created later, and so needs a final patch.
    pub fn looks_ahead(&self, copy_item: CopyItem<'_>) -> bool {
        let in_status = status(copy_item.object).map(|mut status| self.redirect(&mut status));
        let in_body = copy_item
            .may_refer()
            .then(|| self.redirect_body(copy_item, &mut portable(copy_item.object)));
        let named = in_status.into_iter().chain(in_body).flatten();
        let mut referents = self.plan.graph[copy_item.id].hard_owners().chain(named);
        referents.any(|id| self.plan.carries(id) && self.uids[id].is_none())
    }

    /// The merge patch that closes a cycle of owners.
    pub fn owners_patch(&self, copy_item: CopyItem<'_>, stored: &Object) -> Option<Value> {
        let owners = self.owners(copy_item);
        (!owners.iter().all(|owner| stored.owners().contains(owner)))
            .then(|| json!({"metadata": {"uid": stored.uid, "ownerReferences": owners}}))
    }

    /// The merge patch that completes the references to objects which came later.
    pub fn references_patch(&self, copy_item: CopyItem<'_>, stored: &Object) -> Option<Value> {
        let original = copy_item.may_refer().then(|| portable(copy_item.object))?;
        let mut redirected = original.clone();
        self.redirect_body(copy_item, &mut redirected);
        let mut manifest = (redirected != original).then(|| self.manifest(copy_item))?;
        let fields = manifest.as_object_mut()?;
        fields.retain(|field, sent| {
            redirected.get(field) != original.get(field)
                && shortfall(sent, stored.json.get(field).unwrap_or(&Value::Null)).is_some()
        });
        (!fields.is_empty())
            .then(|| fields.insert("metadata".into(), json!({"uid": stored.uid})))?;
        Some(manifest)
    }

    /// The merge patch for the status subresource.
    pub fn status_patch(&self, copy_item: CopyItem<'_>, stored: &Object) -> Option<Value> {
        let mut status = status(copy_item.object)?;
        self.redirect(&mut status);
        // Generations restart on the target. Translate `observedGeneration`, so that a controller
        // does not mistake a later generation for one that it has observed.
        let [old, new] =
            [copy_item.object, stored].map(|it| it.metadata("generation").and_then(Value::as_i64));
        let restate = |holder: &mut Value| {
            if let (Some(observed), Some(new)) = (holder.get_mut("observedGeneration"), new) {
                *observed = json!(if observed.as_i64() == old { new } else { new - 1 });
            }
        };
        restate(&mut status);
        status
            .get_mut("conditions")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
            .for_each(restate);
        (stored.json.get("status") != Some(&status))
            .then(|| json!({"metadata": {"uid": stored.uid}, "status": status}))
    }

    /// Returns the merge patch that restores the original `managedFields`. Every other write takes
    /// ownership of some fields.
    pub fn managers_patch(&self, copy_item: CopyItem<'_>, stored: &Object) -> Option<Value> {
        let original = match self.hold(copy_item) {
            Some(hold) => hold.managed_fields,
            None => copy_item.object.metadata("managedFields")?.clone(),
        };
        let managers = self.managers(&original);
        (managers.is_array() && stored.metadata("managedFields") != Some(&managers))
            .then(|| json!({"metadata": {"uid": stored.uid, "managedFields": managers}}))
    }
}

impl CopyItem<'_> {
    pub(super) fn may_refer(self) -> bool {
        ![CONFIG_MAP, SECRET].contains(&self.object.id())
    }

    /// Whether later layers must wait until Coppice on the target has reconciled this object.
    pub fn must_be_ready(self) -> bool {
        self.object.id() == TENANT && self.object.has_condition("Ready")
            || self.object.id() == INSTALL && self.object.is_set("/status/installed")
    }
}

impl Object {
    /// Returns why one of Coppice's objects is not `Ready` at its current generation, if it is not.
    pub fn unreadiness(&self) -> Option<String> {
        let is_current = |it: &&Value| {
            text(it, "/type") == "Ready"
                && it.get("observedGeneration") == self.metadata("generation")
        };
        let why = match self.elements("/status/conditions").iter().find(is_current) {
            Some(ready) if text(ready, "/status") == "True" => return None,
            Some(ready) => text(ready, "/message"),
            None => "Coppice has not reported on it",
        };
        Some(format!("{} is not ready on the target: {why}", self.address))
    }
}
