//! Labels each PersistentVolume with its tenant. The label outlasts the claim and its namespace.

use coppice_api::{Name, keys};
use serde_json::json;

use crate::{
    plan::{Key, Patch, Since, SyncRequirement, Write},
    query::tenancy::volume_owner,
    state::Model,
};

pub(crate) fn plan_volume(model: &Model, name: &Name) -> Option<Write> {
    let volume = model.volumes.get(name)?;
    let (owner, mut patch) = (volume_owner(model, volume), Patch::default());
    if owner != volume.tenant.as_deref() {
        patch.set("metadata", "labels", json!({keys::TENANT: owner}));
    }
    let home = volume.claimed_from.iter().map(|it| Key::Namespace(it.clone()));
    let write = Write::patch(model, &Key::Volume(name.clone()), &volume.preconditions, patch)?;
    Some(write.needing(home.map(|key| SyncRequirement::object(&key, Since::Marked))))
}
