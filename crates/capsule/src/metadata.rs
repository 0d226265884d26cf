//! The labels and annotations of an imported object.

use std::collections::BTreeSet;

use coppice_api::keys;
use serde_json::Value;

use crate::{GROUP, OWNER_LABEL, is_ours, name, report::Remarks, schema::join, set};

/// The annotation by which a second import tells the results of the first from other objects.
const IMPORTED_FROM: &str = "coppice.dev/imported-from";
const CAPSULE: &str = "capsule";

/// The keys that record which tool applied the old object. If the new object kept them, that tool
/// could prune it.
const TRACKING: [&str; 4] = [
    "argocd.argoproj.io/tracking-id",
    keys::LAST_APPLIED,
    "meta.helm.sh/release-name",
    "meta.helm.sh/release-namespace",
];

/// Returns the names of the objects that no import created, which an import must not overwrite.
pub fn not_imported(objects: &[Value]) -> BTreeSet<&str> {
    let is_imported = |object: &Value| {
        let annotations = object.pointer("/metadata/annotations");
        annotations.and_then(|all| all.get(IMPORTED_FROM)).is_some_and(|from| from == CAPSULE)
    };
    objects.iter().filter(|object| !is_imported(object)).map(name).collect()
}

/// Keeps the user's own keys, and marks the object as imported.
pub fn tidy(object: &mut Value, remarks: &mut Remarks) {
    let Some(Value::Object(metadata)) = object.get_mut("metadata") else { return };
    metadata.retain(|field, value| {
        let Value::Object(map) = value else { return true };
        map.retain(|key, _| !TRACKING.contains(&key.as_str()));
        map.retain(|key, _| {
            let loss = match keys::prefix(key) {
                Some(prefix) if prefix.ends_with(GROUP) => "Coppice does not act on this key",
                _ if is_ours(key) => "this key is Coppice's own, and would take effect",
                _ => return true,
            };
            remarks.unsupported(&join(&join("metadata", field), key), loss);
            false
        });
        !map.is_empty()
    });
    set(object, &["metadata", "annotations", IMPORTED_FROM], CAPSULE.into());
}

/// Replaces a TenantOwner's Capsule tenant label with Coppice's, unless that would make it an owner
/// of one of `strangers`, the Tenants that no import created.
pub fn relabel_owner(owner: &mut Value, strangers: &BTreeSet<&str>, remarks: &mut Remarks) {
    let Some(Value::Object(labels)) = owner.pointer_mut("/metadata/labels") else { return };
    match labels.get(OWNER_LABEL).and_then(Value::as_str) {
        Some(tenant) if strangers.contains(tenant) => remarks.unsupported(
            &join("metadata.labels", OWNER_LABEL),
            "Coppice's Tenant by this name is another one, and does not get this owner",
        ),
        _ => {
            let tenant = labels.remove(OWNER_LABEL);
            labels.extend(tenant.map(|tenant| (keys::TENANT.into(), tenant)));
        }
    }
}
