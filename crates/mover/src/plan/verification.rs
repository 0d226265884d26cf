//! Verifies that the target stores all that was sent, and nothing more.

use serde_json::{Value, json};

use super::{CopyBatch, CopyItem, Target, target::is_preinstalled};
use crate::{
    Object,
    object::{CLAIM, NAMESPACE},
    portable::{portable, remove},
};

impl CopyBatch<'_> {
    /// Returns one sentence for each object that is missing or altered in a later listing.
    pub fn discrepancies(&self, later: &Target) -> Vec<String> {
        let sent: crate::HashSet<_> =
            self.layers().into_iter().flatten().map(|copy_item| copy_item.id).collect();
        let fault = |(id, object)| {
            let at = self.plan.destination(id);
            let stored = later.objects.get(&at);
            let Some(stored) =
                stored.filter(|it| !it.is_terminating() && Some(&it.uid) == self.uids[id].as_ref())
            else {
                return Some(format!("{at} is no longer there"));
            };
            // Coppice may change a Namespace's labels, and the target its default account.
            let is_negotiated = stored.id() == NAMESPACE || is_preinstalled(stored);
            if !sent.contains(&id) || is_negotiated || self.plan.request.consent.accept_changes {
                return None;
            }
            let copy_item = CopyItem { id, object };
            let mut manifest = self.manifest(copy_item);
            let unchecked = json!({"metadata": {"finalizers": null}, "status": null});
            json_patch::merge(&mut manifest, &unchecked);
            let changed =
                shortfall(&manifest, &stored.json).map(|field| format!("differs in {field}"));
            let fault = changed.or_else(|| {
                let mut content = self.chosen_content(copy_item, stored);
                json_patch::merge(&mut content, &unchecked);
                addition(&manifest, &content).map(|field| format!("has gained {field}"))
            })?;
            Some(format!("{at} {fault}; if the target is meant to change it, add --accept-changes"))
        };
        self.plan.carried().filter_map(fault).collect()
    }

    /// Returns a stored object without the fields that the move has left to the target.
    fn chosen_content(&self, copy_item: CopyItem<'_>, stored: &Object) -> Value {
        let mut content = portable(stored);
        let pause = self.hold(copy_item).map(|hold| hold.pause);
        for patch in self.plan.edits.get(&copy_item.id).into_iter().flatten().chain(&pause) {
            json_patch::merge(&mut content, patch);
        }
        if stored.id() == CLAIM {
            remove(&mut content, "/spec", &["volumeName"]);
        }
        // A cluster fills in its default class where the object names none.
        for class in ["ingressClassName", "storageClassName"] {
            if !stored.kind.is_custom
                && copy_item.object.json.pointer(&format!("/spec/{class}")).is_none()
            {
                remove(&mut content, "/spec", &[class]);
            }
        }
        content
    }
}

/// The path of a field that `found` has, and `sent` lacks or has with another value. An API server
/// may spell out an empty value that was left out, so those do not count.
pub(super) fn addition(sent: &Value, found: &Value) -> Option<String> {
    match found {
        Value::Bool(false) if sent.is_null() => None,
        Value::String(text) if text.is_empty() && sent.is_null() => None,
        Value::Object(fields) => fields.iter().find_map(|(key, value)| {
            Some(format!(".{key}{}", addition(sent.get(key).unwrap_or(&Value::Null), value)?))
        }),
        Value::Array(items) => items.iter().enumerate().find_map(|(index, item)| {
            let Some(ours) = sent.get(index) else { return Some(format!("[{index}]")) };
            Some(format!("[{index}]{}", addition(ours, item)?))
        }),
        _ => (sent != found && !found.is_null()).then(String::new),
    }
}

/// The path of a field that `found` lacks, or has with another value.
pub(super) fn shortfall(sent: &Value, found: &Value) -> Option<String> {
    match (sent, found) {
        _ if sent == found => None,
        (Value::Null, _) => None,
        (Value::Object(fields), _) => fields.iter().find_map(|(key, value)| {
            Some(format!(".{key}{}", shortfall(value, found.get(key).unwrap_or(&Value::Null))?))
        }),
        (Value::Array(items), _) => {
            let mut theirs = found.as_array().into_iter().flatten();
            let lacking =
                items.iter().position(|item| !theirs.any(|it| shortfall(item, it).is_none()))?;
            Some(format!("[{lacking}]"))
        }
        _ => Some(String::new()),
    }
}
