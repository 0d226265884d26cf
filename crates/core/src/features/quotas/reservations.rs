//! Cleans up after requests that quota admission has allowed, and that were never stored.

use std::time::Duration;

use coppice_api::{Name, keys};
use serde_json::json;

use crate::{
    plan::{Key, Patch, Write},
    state::{Model, quotas::Generated},
    types::after,
};

/// How long a reservation lasts. An admitted write is stored within milliseconds, and if a slow one
/// is voided, the API server retries it through admission.
const RESERVATION_LIFE: Duration = Duration::from_millis(1500);

/// Returns the write that undoes what admission has left on a generated ResourceQuota.
pub(crate) fn plan_cleanup(model: &Model, namespace: &Name, name: &Name) -> Option<Write> {
    model.forest.node(namespace).filter(|node| node.is_active())?;
    let key = &Key::GeneratedQuota { namespace: namespace.clone(), name: name.clone() };
    let stored @ Generated { preconditions, spec, status, .. } =
        model.quotas.generated(namespace, name)?;
    let mut patch = Patch::default();
    if spec.hard != status.hard && spec.hard.keys().eq(status.hard.keys()) {
        patch.set("status", "hard", json!(spec.hard));
        let mut write = Write::patch_status(model, key, preconditions, patch)?;
        write.not_before = Some(after(stored.seen_at, RESERVATION_LIFE));
        return Some(write);
    }
    // The admitted write is conditional on this resourceVersion, so any update voids it for good.
    let since = model.quotas.reserved_since(namespace, name, preconditions.revision)?;
    patch.set("metadata", "annotations", json!({keys::VOIDED: preconditions.revision.to_string()}));
    let mut write = Write::patch(model, key, preconditions, patch)?;
    write.not_before = Some(after(since, RESERVATION_LIFE));
    Some(write)
}
