//! Compares a generated ResourceQuota with its desired state.
//!
//! These objects are patched in place, where others are replaced whole, because quota admission
//! reserves usage against their resourceVersions and HNC's must be adopted by name.

use coppice_api::{Name, QuotaSpec};
use serde_json::Value;

use crate::{
    json::field,
    plan::{Key, Patch, Phase, View, Write, map_changes},
    state::{Model, quotas::Generated},
    types::{Stream, Verb},
};

/// Returns the write that makes the ResourceQuota what it should be, if it needs one.
pub(crate) fn plan_generated_quota(view: View<'_>, namespace: &Name, name: &Name) -> Option<Write> {
    let (model, mut producers) = (view.model, view.producers.iter());
    let node = model.forest.node(namespace).filter(|node| node.is_active())?;
    let lineage = model.tree_is_defined().then(|| model.forest.lineage(node))?;
    let desired = producers
        .find_map(|producer| producer.desired(model, Stream::ResourceQuotas, &lineage, name))
        .filter(|desired| !desired.stays)?;
    let key = Key::GeneratedQuota { namespace: namespace.clone(), name: name.clone() };
    let (write, phase) = match (desired.fields, model.quotas.generated(namespace, name)) {
        (Some(fields), None) => (Write::create(model, &key, fields)?, Phase::Restrict),
        (Some(fields), Some(stored)) => (update(model, &key, fields, stored)?, Phase::Restrict),
        (None, Some(stored)) if !stored.terminating => {
            let delete = Verb::Delete(name.clone(), stored.preconditions.clone());
            (Write::new(model, &key, delete)?, Phase::Loosen)
        }
        (None, _) => return None,
    };
    Some(Write { phase, ..write }.needing(desired.needs).resting_on(desired.rests_on))
}

fn update(model: &Model, key: &Key, fields: Value, stored: &Generated) -> Option<Write> {
    let spec: QuotaSpec = field(&fields, "spec").ok()?;
    // Kubernetes does not count usage again when only the scope changes, so the quota is replaced.
    if stored.has_scopes || stored.spec.scope_selector != spec.scope_selector {
        let mut write = Write::create(model, key, fields).filter(|_| !stored.terminating)?;
        if let Verb::Create(body) = write.request.verb {
            write.request.verb = Verb::Replace(key.id().name, stored.preconditions.clone(), body);
        }
        return Some(write);
    }
    let changes = map_changes(&stored.spec.hard, spec.hard);
    if changes.is_empty() && stored.is_marked {
        return None;
    }
    let mut patch = Patch::default();
    for (name, marks) in fields.get("metadata")?.as_object()? {
        patch.set("metadata", name, marks.clone());
    }
    patch.set("spec", "hard", Value::Object(changes));
    Write::patch(model, key, &stored.preconditions, patch)
}
