//! Plans the write that applies a manifest to an object which others may write to as well.

mod merge;

use coppice_api::{Name, keys, rbac};
use serde_json::{Value, json};

use super::{key::Key, patch::Patch, sync::SyncRequirement, write::Write};
use crate::{
    json::{elements, text},
    state::{
        Model,
        applied::{Applied, Intent, Manifest},
        objects::{Part, is_forbidden_update},
    },
    types::{Digest, ObjectKey, Verb},
};

pub(crate) fn plan(model: &Model, object: &ObjectKey, intent: &Intent) -> Option<Write> {
    let (key, name) = (Key::Applied(object.clone()), object.name.clone());
    let present = model.temporary.get(object.kind)?.applied.get(&key.id());
    // A template's object passes to whichever Tenant asks for it next, as after a rename.
    let passes_on = matches!(intent, Intent::Apply(it) if it.label == keys::TEMPLATE_OF);
    let is_open_to =
        |it: &Applied, owner: &Name| (passes_on || it.owner == *owner) && !it.terminating;
    let verb = match (intent, present) {
        (Intent::Delete(owner), Some(it)) if is_open_to(it, owner) => {
            Verb::Delete(name, it.preconditions.clone())
        }
        (Intent::Apply(manifest), None) => Verb::Create(manifest.json.clone().into()),
        (Intent::Apply(manifest), Some(it)) if is_open_to(it, &manifest.owner) => match &it.body {
            Some(stored) => update(model, &key, manifest, it, stored)?,
            // This is never sent, since the object is planned again once it has been read.
            None => {
                let body = SyncRequirement::content(object.clone(), Part::Manifest);
                return Some(Write::new(model, &key, Verb::Read(name))?.needing([body]));
            }
        },
        (Intent::Apply(_) | Intent::Delete(_), _) => return None,
    };
    Write::new(model, &key, verb)
}

fn update(
    model: &Model,
    key: &Key,
    manifest: &Manifest,
    present: &Applied,
    stored: &Value,
) -> Option<Verb> {
    let (name, preconditions) = (manifest.name.clone(), &present.preconditions);
    let annotation =
        |key: &str| text(stored.pointer("/metadata/annotations")?.get(key)?, "").into();
    let mut merged = if present.is_from(manifest) {
        let lasting = lasting_fields(manifest);
        let drift = drift(manifest, stored, &lasting)?.in_full();
        if annotation(keys::ADMITTED) == Some(drift.as_str()) {
            return None;
        }
        // Admission has changed the manifest, and would do so again.
        if present.is_as_admitted {
            let mut patch = Patch::default();
            patch.set("metadata", "annotations", json!({keys::ADMITTED: drift}));
            return Some(Verb::Patch(name, patch.on(preconditions)?));
        }
        merge::repair(stored, &lasting)
    } else {
        let owned: Option<&str> = annotation(keys::APPLIED_FIELDS);
        let owned = owned.and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
        merge::upgrade(stored, &owned, &manifest.json)
    };
    // A Job's template cannot be changed, and a new version is meant to run it again.
    if manifest.is_a("batch", "Job")
        || is_forbidden_update(model.resource(key.stream())?, stored, &merged)
    {
        return Some(Verb::Replace(name, preconditions.clone(), manifest.json.clone().into()));
    }
    json_patch::merge(&mut merged, &json!({"metadata": {"annotations": {keys::ADMITTED: null}}}));
    Some(Verb::Update(name, merged.into()))
}

/// Returns the manifest without a package's first values, which are for others to rotate or scale.
fn lasting_fields(manifest: &Manifest) -> Value {
    let mut json = manifest.json.clone();
    if manifest.label != keys::SHARED_PACKAGE {
        return json;
    }
    if manifest.is_a("", "Secret") {
        json_patch::merge(&mut json, &json!({"data": null}));
    } else if manifest.group == "apps" {
        json_patch::merge(&mut json, &json!({"spec": {"replicas": null}}));
    }
    json
}

/// Returns a digest of what the object has in place of the manifest's values, if it differs.
fn drift(manifest: &Manifest, stored: &Value, desired: &Value) -> Option<Digest> {
    let mut found = merge::differences(stored, desired);
    // Elsewhere others may add to a list, but here that would be a grant.
    for list in ["/rules", "/subjects"].into_iter().filter(|_| manifest.group == rbac::GROUP) {
        let is_aggregated = desired.get("aggregationRule").is_some();
        let [has, wanted] = [stored, desired].map(|it| elements(it, list).len());
        found.extend(stored.pointer(list).filter(|_| !is_aggregated && wanted > 0 && has > wanted));
    }
    (!found.is_empty()).then(|| Digest::of(&found))
}
