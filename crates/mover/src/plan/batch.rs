//! Builds the requests that copy each object, filling in UIDs as the target assigns them.

use coppice_api::json::{elements, text};
use coppice_api::{Name, keys};
use serde_json::{Value, json};

use super::{
    Delivery, Plan, Target,
    target::{is_preinstalled, supersedes},
};
use crate::{
    Digest, HashMap, Hold, Object, Place, Removal,
    graph::{NodeId, PerNode},
    object::{ACCOUNT, NAMESPACE},
    portable::{portable, remove},
};

/// The state of a plan's copy step, which tracks the UIDs that the target has assigned.
pub struct CopyBatch<'a> {
    pub(super) plan: &'a Plan,
    pub(super) target: &'a Target,
    /// The source's pauses by UID, which record each paused object's earlier values.
    holds: HashMap<&'a Name, &'a Hold>,
    /// The UID that each node has on the target, as far as it is known.
    pub(super) uids: PerNode<Option<Name>>,
}

/// One object to be copied to the target.
#[derive(Clone, Copy)]
pub struct CopyItem<'a> {
    pub(super) id: NodeId,
    /// The object as it was read from the source.
    pub object: &'a Object,
}

/// Returns a digest of a source object that changes whenever its copy would need an update.
pub(super) fn fingerprint(object: &Object) -> Digest {
    let finalizers: Vec<&str> =
        object.finalizers().filter(|it| !crate::portable::is_native(it)).collect();
    Digest::of(json!([object.digest(), object.owners(), finalizers, object.is_finished_job()]))
}

/// The id of the move that has created an object, and the fingerprint of its original.
pub(crate) fn mark_of(object: &Object) -> Option<(&str, &str)> {
    // A propagated copy inherits its source's annotations, and a ReplicaSet its Deployment's.
    let is_derived = object.label(keys::INHERITED_FROM).is_some()
        || crate::exemption::is_made_by_workload(object);
    object.annotation(keys::MOVE).filter(|_| !is_derived)?.split_once('/')
}

impl<'a> CopyBatch<'a> {
    pub(super) fn new(plan: &'a Plan, target: &'a Target, holds: &'a [Hold]) -> Self {
        let uids = plan.graph.table(|id| {
            let theirs = match plan.carries(id) {
                true => target.objects.get(&plan.destination(id)),
                false => target.owner(plan.graph[id].address()),
            };
            Some(theirs?.uid.clone())
        });
        Self { plan, target, holds: holds.iter().map(|hold| (&hold.uid, hold)).collect(), uids }
    }

    /// Returns the objects to copy, in layers that can each be written concurrently. A shared
    /// object that is already on the target is left out, and stays unchanged there.
    pub fn layers(&self) -> Vec<Vec<CopyItem<'a>>> {
        let copy_item = |&id: &NodeId| {
            let copy_item = CopyItem { id, object: self.plan.graph[id].object()? };
            let is_due = |theirs: &Object| {
                self.target.has_created(theirs) || self.may_replace(copy_item, theirs)
            };
            self.surveyed(copy_item).is_none_or(is_due).then_some(copy_item)
        };
        self.plan.layers.iter().map(|layer| layer.iter().filter_map(copy_item).collect()).collect()
    }

    /// Returns the object that had this item's name on the target when the target was listed.
    pub fn surveyed(&self, copy_item: CopyItem<'_>) -> Option<&'a Object> {
        self.target.objects.get(&self.plan.destination(copy_item.id))
    }

    /// Returns the deletions for objects that an earlier attempt copied and the source now lacks.
    pub fn stale(&self) -> Vec<Removal> {
        let wanted: crate::HashSet<_> =
            self.plan.carried().map(|(id, _)| self.plan.destination(id)).collect();
        let is_stale = |it: &&Object| {
            self.target.has_created(it) && !is_preinstalled(it) && !wanted.contains(&it.address)
        };
        self.target.objects.values().filter(is_stale).map(Removal::of_stale).collect()
    }

    /// Returns where the item goes on the target.
    pub fn place(&self, copy_item: CopyItem<'_>) -> Place {
        let namespace = Name::non_empty(&self.plan.destination(copy_item.id).namespace);
        Place { namespace, ..copy_item.object.place() }
    }

    /// Records the item's UID on the target, so that later objects can refer to it.
    pub fn record(&mut self, copy_item: CopyItem<'_>, uid: Name) {
        self.uids[copy_item.id] = Some(uid);
    }

    pub(super) fn hold(&self, copy_item: CopyItem<'_>) -> Option<Hold> {
        self.holds
            .get(&copy_item.object.uid)
            .map(|&hold| hold.clone())
            .or_else(|| Hold::of(copy_item.object))
            .filter(|_| !self.plan.adopts_pods(copy_item.object, self.target))
    }

    /// Returns the pauses to undo on the target after the commit.
    pub fn holds(&self) -> Vec<Hold> {
        let lifted = |copy_item: CopyItem<'_>| {
            let hold = self
                .hold(copy_item)
                .filter(|_| !self.plan.stays_paused(copy_item.id, copy_item.object))?;
            let (place, uid) = (self.place(copy_item), self.uids[copy_item.id].clone()?);
            Some(Hold { place, uid, managed_fields: self.managers(&hold.managed_fields), ..hold })
        };
        self.layers().into_iter().flatten().filter_map(lifted).collect()
    }

    /// Returns the object to create: paused, annotated with the move's id, and with references to
    /// those of its owners that already exist on the target.
    pub fn manifest(&self, copy_item: CopyItem<'_>) -> Value {
        let mut json = portable(copy_item.object);
        let pause = self.hold(copy_item).map(|hold| hold.pause);
        for patch in self.plan.edits.get(&copy_item.id).into_iter().flatten().chain(&pause) {
            json_patch::merge(&mut json, patch);
        }
        self.redirect_body(copy_item, &mut json);
        let mark = format!("{}/{}", self.target.id, fingerprint(copy_item.object).0);
        let owners = Some(self.owners(copy_item)).filter(|owners| !owners.is_empty());
        let metadata = json!({"annotations": {keys::MOVE: mark}, "ownerReferences": owners});
        json_patch::merge(&mut json, &json!({"metadata": metadata}));
        json
    }

    pub(super) fn owners(&self, copy_item: CopyItem<'_>) -> Vec<Value> {
        let owners =
            copy_item.object.owners().iter().zip(self.plan.graph[copy_item.id].hard_owners());
        let redirected = owners.filter_map(|(reference, owner)| {
            let mut reference = reference.clone();
            json_patch::merge(&mut reference, &json!({"uid": self.uids[owner].as_ref()?}));
            Some(reference)
        });
        redirected.collect()
    }

    /// Applies [`Self::redirect`] outside `metadata`, except to a ConfigMap's or Secret's text.
    pub(super) fn redirect_body(&self, copy_item: CopyItem<'_>, json: &mut Value) -> Vec<NodeId> {
        let fields = json.as_object_mut().filter(|_| copy_item.may_refer()).into_iter().flatten();
        fields
            .filter(|(field, _)| *field != "metadata")
            .flat_map(|(_, it)| self.redirect(it))
            .collect()
    }

    /// Rewrites each reference to a known object with that object's UID on the target, or removes
    /// the UID if it has none yet, and returns the objects that have none. The recursion is safe
    /// because the parser limits the depth.
    pub(super) fn redirect(&self, json: &mut Value) -> Vec<NodeId> {
        let graph = &self.plan.graph;
        let referent = (json.get("uid").and_then(|uid| graph.find(uid.as_str()?)))
            .filter(|&id| *graph[id].address().name == *text(json, "/name"));
        let mut awaited = Vec::new();
        if let Some(id) = referent {
            json_patch::merge(json, &json!({"uid": self.uids[id]}));
            awaited.extend(self.uids[id].is_none().then_some(id));
        }
        match json {
            Value::Object(fields) => {
                fields.values_mut().for_each(|it| awaited.extend(self.redirect(it)))
            }
            Value::Array(items) => {
                items.iter_mut().for_each(|it| awaited.extend(self.redirect(it)))
            }
            _ => {}
        }
        awaited
    }

    /// Rewrites `managedFields` for the target, since they identify each ownerReference by UID.
    pub(super) fn managers(&self, original: &Value) -> Value {
        let mut managers = original.clone();
        for entry in managers.as_array_mut().into_iter().flatten() {
            let owned = entry.pointer_mut("/fieldsV1/f:metadata/f:ownerReferences");
            let Some(owned) = owned.and_then(Value::as_object_mut) else { continue };
            let redirect = |(key, fields): (String, Value)| match key.split('"').nth(3) {
                Some(uid) => {
                    let uid = self.uids[self.plan.graph.find(uid)?].as_ref()?;
                    Some((format!("k:{}", json!({"uid": uid})), fields))
                }
                None => Some((key, fields)),
            };
            *owned = std::mem::take(owned).into_iter().filter_map(redirect).collect();
        }
        managers
    }

    /// Returns the deletion of an earlier attempt's copy that cannot be updated in place, or `None`
    /// if the object is not safe to delete and recreate.
    pub fn remake(&self, theirs: &Object) -> Option<Removal> {
        let is_leaf = theirs.kind.namespaced && !theirs.kind.is_coppices();
        (is_leaf && self.target.has_created(theirs)).then(|| Removal::of_stale(theirs))
    }

    /// Whether `theirs` is what the target has seeded a new namespace with, and may give way.
    fn may_replace(&self, copy_item: CopyItem<'_>, theirs: &Object) -> bool {
        let home = self.target.get(NAMESPACE, "", theirs.namespace());
        theirs.kind.namespaced
            && home.is_none_or(|it| self.target.has_created(it))
            && supersedes(copy_item.object, theirs)
    }

    /// Decides what to do about `theirs`, the object that already has this name on the target.
    pub fn meet(&self, copy_item: CopyItem<'_>, theirs: &Object) -> Delivery {
        if self.target.has_created(theirs) {
            if mark_of(theirs)
                .is_some_and(|(_, original)| *original == *fingerprint(copy_item.object).0)
            {
                return Delivery::Done;
            }
        } else if !self.may_replace(copy_item, theirs) {
            return Delivery::Taken;
        }
        let mut manifest = self.manifest(copy_item);
        if theirs.id() == ACCOUNT && !self.target.has_created(theirs) {
            merge_accounts(&mut manifest, theirs);
        }
        let mut finalizers = elements(&manifest, "/metadata/finalizers").to_vec();
        finalizers.extend(
            theirs.finalizers().filter(|it| crate::portable::is_native(it)).map(Value::from),
        );
        let version = theirs.text("/metadata/resourceVersion");
        let metadata =
            json!({"uid": theirs.uid, "resourceVersion": version, "finalizers": finalizers});
        json_patch::merge(&mut manifest, &json!({"metadata": metadata}));
        // The target's Coppice keeps the status, and warns about any edit of it.
        if let Some(fields) = manifest.as_object_mut().filter(|_| theirs.kind.is_coppices()) {
            fields.remove("status");
            fields.extend(theirs.json.get("status").map(|it| ("status".into(), it.clone())));
        }
        Delivery::Replace(manifest)
    }
}

/// Merges in the target's own ServiceAccount, whose values win on a conflict.
fn merge_accounts(manifest: &mut Value, theirs: &Object) {
    let mut kept = portable(theirs);
    for list in ["secrets", "imagePullSecrets"] {
        let mut entries = theirs.elements(&format!("/{list}")).to_vec();
        for entry in elements(manifest, &format!("/{list}")) {
            if !entries.iter().any(|known| text(known, "/name") == text(entry, "/name")) {
                entries.push(entry.clone());
            }
        }
        json_patch::merge(&mut kept, &json!({list: entries}));
    }
    remove(&mut kept, "/metadata", &["finalizers"]);
    json_patch::merge(manifest, &kept);
}
