//! Pauses an object so that its controller does not act on it, and unpauses it again.

use coppice_api::{Name, Resource, json::text, keys};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Object, Place, cluster_api, object::*};

/// The pause of one object, with everything needed to undo it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hold {
    /// Where to send the patches.
    pub place: Place,
    /// The object's UID, which every patch has as its precondition.
    pub uid: Name,
    /// The merge patch that pauses the object.
    pub pause: Value,
    /// The merge patch that brings the earlier values back.
    pub restore: Value,
    /// The original `managedFields`, since both patches take ownership of the fields they set.
    pub managed_fields: Value,
}

/// Whether the object is paused in the source too. A team's workloads run there until the commit.
pub(crate) fn is_held_in_source(object: &Object) -> bool {
    cluster_api::ROOTS.contains(&object.id())
        || [INSTALL, CRON_JOB].contains(&object.id())
        || object.id() == JOB && !object.is_finished_job()
}

fn pause(object: &Object) -> Option<Value> {
    let drops_claims =
        || object.text("/spec/persistentVolumeClaimRetentionPolicy/whenScaled") == "Delete";
    let spec = match object.id() {
        cluster_api::CLASS | cluster_api::RESOURCE_SET => {
            let value = object.annotation(cluster_api::PAUSED).unwrap_or_default();
            return Some(json!({"metadata": {"annotations": {cluster_api::PAUSED: value}}}));
        }
        // That controller serves other teams too.
        INSTALL if object.served_by().is_some() => return None,
        cluster_api::CLUSTER | INSTALL => json!({"paused": true}),
        JOB | CRON_JOB => json!({"suspend": true}),
        STATEFUL_SET if drops_claims() => {
            json!({"replicas": 0, "persistentVolumeClaimRetentionPolicy": {"whenScaled": "Retain"}})
        }
        // No node has this label.
        DAEMON_SET => json!({"template": {"spec": {"nodeSelector": {keys::MOVE: "paused"}}}}),
        POD => {
            let gates = object.elements("/spec/schedulingGates").iter().cloned();
            json!({"schedulingGates": Value::from_iter(gates.chain([json!({"name": keys::MOVE})]))})
        }
        DEPLOYMENT | REPLICA_SET | STATEFUL_SET | ("", "ReplicationController") => {
            json!({"replicas": 0})
        }
        // An abort deletes these objects, which must not delete their storage or namespaces.
        VOLUME => json!({"persistentVolumeReclaimPolicy": "Retain"}),
        TENANT => json!({"preventDeletion": null, "deletionPolicy": null}),
        _ => return None,
    };
    Some(json!({"spec": spec}))
}

/// What `json` has in the fields that `patch` sets.
fn present(json: Option<&Value>, patch: &Value) -> Value {
    match patch.as_object() {
        Some(fields) => (fields.iter())
            .map(|(key, inner)| (key, present(json.and_then(|it| it.get(key)), inner)))
            .collect(),
        None => json.cloned().unwrap_or_default(),
    }
}

impl Hold {
    /// Returns the pause for an object, or `None` if it cannot be paused or already is.
    pub(crate) fn of(object: &Object) -> Option<Self> {
        let pause = pause(object)?;
        let restore = present(Some(&object.json), &pause);
        (restore != pause).then(|| Self {
            place: object.place(),
            uid: object.uid.clone(),
            pause,
            restore,
            managed_fields: object.metadata("managedFields").cloned().unwrap_or_default(),
        })
    }

    /// Returns the merge patch that pauses the object, with its UID as a precondition.
    pub fn taking(&self) -> Value {
        self.pinned(self.pause.clone())
    }

    /// Returns the merge patches that undo the pause, in the order in which to send them.
    pub fn lifting(&self) -> Vec<Value> {
        let managers = (self.managed_fields.is_array())
            .then(|| json!({"metadata": {"managedFields": self.managed_fields}}));
        [self.restore.clone()].into_iter().chain(managers).map(|patch| self.pinned(patch)).collect()
    }

    /// Returns the resource in which the paused object's controller keeps a history of templates,
    /// if the pause has changed the template.
    pub fn history(&self) -> Option<Resource> {
        let revisions = Resource::new("apps", "v1", "controllerrevisions", "ControllerRevision");
        self.pause.pointer("/spec/template").map(|_| revisions)
    }

    /// Whether an entry of that history is the paused template, which a rollback would bring back.
    pub fn has_left(&self, revision: &Value) -> bool {
        let selector = revision.pointer("/data/spec/template/spec/nodeSelector");
        text(revision, "/metadata/ownerReferences/0/uid") == &*self.uid
            && selector.is_some_and(|selector| selector.get(keys::MOVE).is_some())
    }

    fn pinned(&self, mut patch: Value) -> Value {
        json_patch::merge(&mut patch, &json!({"metadata": {"uid": self.uid}}));
        patch
    }
}
