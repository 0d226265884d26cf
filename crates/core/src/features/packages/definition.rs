//! Plans the write that brings a CRD to its target. Claims are updated in the same write.

use coppice_api::{Name, Resource, StringMap, keys};
use serde_json::{Value, json};

use crate::{
    plan::{Key, Patch, Since, SyncCheck, SyncRequirement, Write, map_changes},
    state::{
        Model,
        packages::{Bundle, CrdState, Fence, Migration, Offered, Stored, Target},
    },
    types::{Stream, Verb},
};

pub(super) fn manifest(
    name: &Name,
    offered: &Offered,
    labels: &StringMap,
    annotations: &StringMap,
) -> Value {
    let kind = Resource::definitions();
    json!({
        "apiVersion": kind.api_version(),
        "kind": kind.kind,
        "metadata": {"name": name, "labels": labels, "annotations": annotations},
        "spec": offered.shape.spec(),
    })
}

pub(crate) fn plan_definition(model: &Model, name: &Name) -> Option<Write> {
    let (store, key) = (&model.packages, Key::Definition(name.clone()));
    let target = store.resolution.targets.get(name)?;
    let successor = (target.successor.as_ref().and_then(|package| store.bundle(package)))
        .and_then(|bundle| Some((bundle, bundle.definitions.get(name)?)));
    let write = match (&target.crd_state, target.stored(model)) {
        (CrdState::Unknown | CrdState::Absent | CrdState::Terminating, _)
        | (CrdState::Foreign, None) => {
            return None;
        }
        (_, None) => {
            let [labels, annotations] = marks(target, None, successor);
            let body = manifest(name, successor?.1, &labels, &annotations);
            Write::new(model, &key, Verb::Create(body.into()))?
        }
        (CrdState::Deletable, Some(stored)) => {
            Write::new(model, &key, Verb::Delete(name.clone(), stored.preconditions.clone()))?
        }
        (_, Some(stored)) => {
            let (seen, mut migrated) = (&stored.preconditions, Patch::default());
            if target.migration == Migration::Done {
                migrated.set("status", "storedVersions", json!([stored.shape.storage()]));
            }
            Write::patch_status(model, &key, seen, migrated)
                .or_else(|| Write::patch(model, &key, seen, changes(target, stored, successor)))?
        }
    };
    Some(write.needing(current_claims(model)))
}

/// Returns the sync barriers that confirm that every install and every approval is known.
pub(super) fn current_claims(model: &Model) -> impl Iterator<Item = SyncRequirement> {
    let all = |stream: Stream| SyncRequirement {
        check: SyncCheck::Sources(stream, None),
        since: Since::Marked,
    };
    let lists = [Stream::Installs, Stream::Packages].map(all);
    lists.into_iter().chain(SyncRequirement::definition(model, Stream::Installs))
}

fn changes(target: &Target, stored: &Stored, successor: Option<(&Bundle, &Offered)>) -> Patch {
    let mut patch = Patch::default();
    // If someone takes over a closed CRD, only the rule that closed it is removed.
    if !matches!(target.crd_state, CrdState::Frozen | CrdState::Foreign) {
        let [labels, annotations] = marks(target, Some(stored), successor);
        for (field, changes) in [
            ("labels", map_changes(&stored.metadata.labels, labels)),
            ("annotations", map_changes(&stored.metadata.annotations, annotations)),
        ] {
            if !changes.is_empty() {
                patch.set("metadata", field, changes.into());
            }
        }
    }
    let fence = match target.crd_state {
        CrdState::Closing => Some(&Fence::Removal),
        CrdState::Frozen | CrdState::Foreign => None,
        _ => target.fence.as_ref(),
    };
    let is_outdated = stored.has_needless_leftovers() && target.crd_state != CrdState::Foreign;
    if successor.is_some() || fence != stored.fence.as_ref() || is_outdated {
        let mut spec =
            stored.spec_for(successor.map_or(&stored.shape, |(_, offered)| &offered.shape));
        fence.into_iter().for_each(|fence| fence.close(&mut spec));
        let part = |pointer: &str| spec.pointer(pointer).cloned().unwrap_or_default();
        let names = ["singular", "listKind", "shortNames", "categories"]
            .map(|name| (name, part(&format!("/names/{name}"))));
        patch.set("spec", "names", names.into_iter().collect());
        patch.set("spec", "versions", part("/versions"));
        if let Some((_, offered)) = successor {
            // A merge patch keeps the `caBundle` that another controller has filled in.
            let mut conversion = json!({"strategy": "None", "webhook": null});
            if offered.shape.converts() {
                conversion = part("/conversion");
                if let Some(Value::Object(client)) = conversion.pointer_mut("/webhook/clientConfig")
                {
                    ["url", "service"]
                        .into_iter()
                        .for_each(|it| _ = client.entry(it).or_insert(Value::Null));
                }
            }
            patch.set("spec", "conversion", conversion);
        }
    }
    patch
}

/// Returns the labels and the annotations that the CRD should have.
fn marks(
    target: &Target,
    stored: Option<&Stored>,
    successor: Option<(&Bundle, &Offered)>,
) -> [StringMap; 2] {
    let metadata = stored.map(|stored| stored.metadata.clone()).unwrap_or_default();
    let (mut labels, mut annotations) = (metadata.labels, metadata.annotations);
    if let Some((bundle, offered)) = successor {
        let earlier =
            annotations.get(keys::PACKAGE_KEYS).and_then(|it| serde_json::from_str(it).ok());
        let [old_labels, old_annotations]: [Vec<String>; 2] = earlier.unwrap_or_default();
        labels.retain(|key, _| !old_labels.contains(key));
        annotations.retain(|key, _| !old_annotations.contains(key));
        labels.extend(offered.labels.clone());
        labels.insert(keys::MANAGED_BY.into(), keys::COPPICE.into());
        annotations.extend(offered.annotations.clone());
        annotations.insert(keys::PACKAGE.into(), bundle.record.package.to_string());
        let given = [&offered.labels, &offered.annotations].map(|map| Vec::from_iter(map.keys()));
        annotations.insert(keys::PACKAGE_KEYS.into(), json!(given).to_string());
    }
    labels.retain(|key, _| !key.starts_with(keys::CLAIMED_BY));
    let namespaces = target.claims.iter().map(|claim| &*claim.namespace);
    labels.extend(
        namespaces.map(|namespace| ([keys::CLAIMED_BY, namespace].concat(), "true".into())),
    );
    annotations.insert(keys::CLAIMS.into(), json!(target.claims).to_string());
    if target.retain {
        annotations.insert(keys::RETAIN.into(), "true".into());
    }
    if stored.is_some() && !target.claims.is_empty() {
        annotations.insert(keys::CLAIMED_UID.into(), metadata.uid);
    }
    [labels, annotations]
}
