//! Fills in a tenant's default classes.

use coppice_api::{
    json::{elements, text},
    options::ClassKind,
};
use serde_json::{Value, json};

use super::{Layer, set};

/// Each class with the group and kind that name one, their field, and their legacy annotation.
#[rustfmt::skip]
const FIELDS: [(ClassKind, (&str, &str), &str, &str); 5] = [
    (ClassKind::Storage, ("", "PersistentVolumeClaim"), "storageClassName", "volume.beta.kubernetes.io/storage-class"),
    (ClassKind::Ingress, ("networking.k8s.io", "Ingress"), "ingressClassName", "kubernetes.io/ingress.class"),
    (ClassKind::Gateway, ("gateway.networking.k8s.io", "Gateway"), "gatewayClassName", ""),
    (ClassKind::Priority, ("", "Pod"), "priorityClassName", ""),
    (ClassKind::Runtime, ("", "Pod"), "runtimeClassName", ""),
];

pub(super) fn fill_in(
    layers: &[Layer<'_>],
    kind: (&str, &str),
    old: Option<&Value>,
    object: &mut Value,
) {
    for (class, _, field, annotation) in FIELDS.into_iter().filter(|it| it.1 == kind) {
        let Some(default) = layers.iter().find_map(|it| it.spec.default_class(class)) else {
            continue;
        };
        let pointer = format!("/spec/{field}");
        let is_annotated =
            object.pointer("/metadata/annotations").is_some_and(|it| it.get(annotation).is_some());
        // For a claim the empty name is a choice too, of a volume without a class.
        let is_named =
            object.pointer(&pointer).is_some_and(|it| *it != "" || class == ClassKind::Storage);
        let wanted = match old {
            _ if is_annotated => continue,
            None if is_named && is_chosen(object, field) => continue,
            None => default.as_str(),
            // A manifest that replaces the object does not know what was filled in.
            Some(old) if !is_named && !text(old, &pointer).is_empty() => text(old, &pointer),
            Some(_) => continue,
        };
        if text(object, &pointer) != wanted {
            set(object, json!({"spec": {field: wanted}}));
            // The API server's own admission runs again after a change, and looks these up anew.
            if class == ClassKind::Priority {
                set(object, json!({"spec": {"priority": null, "preemptionPolicy": null}}));
            }
        }
    }
}

/// Whether the caller sent the field. The API server fills in the cluster's default class before
/// any webhook runs, but after it has recorded the caller's fields.
fn is_chosen(object: &Value, field: &str) -> bool {
    let (managers, pointer) =
        (elements(object, "/metadata/managedFields"), format!("/fieldsV1/f:spec/f:{field}"));
    managers.is_empty() || managers.iter().any(|it| it.pointer(&pointer).is_some())
}
