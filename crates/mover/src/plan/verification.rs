//! Verifies that the target stores all that was sent. Defaults and webhooks may have added fields.

use serde_json::{Value, json};

use super::{CopyBatch, CopyItem, Target, target::is_preinstalled};
use crate::object::NAMESPACE;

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
            let mut manifest = self.manifest(CopyItem { id, object });
            let unchecked = json!({"metadata": {"finalizers": null}, "status": null});
            json_patch::merge(&mut manifest, &unchecked);
            let field = shortfall(&manifest, &stored.json)?;
            Some(format!(
                "{at} differs in {field}; if the target is meant to change it, add --accept-changes"
            ))
        };
        self.plan.carried().filter_map(fault).collect()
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
