//! Plans the write that brings a CRD to its target. Claims are updated in the same write.

use coppice_api::{Name, Resource, StringMap, keys};
use serde_json::{Value, json};

use crate::{
    plan::{Key, Patch, Since, SyncCheck, SyncRequirement, Write, map_changes},
    state::{
        Model,
        packages::{Bundle, CrdState, Offered, Stored, Target, close},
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
        "spec": offered.shape.spec,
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
            Write::patch(model, &key, &stored.preconditions, changes(target, stored, successor))?
        }
    };
    let installs =
        SyncRequirement { check: SyncCheck::Sources(Stream::Installs, None), since: Since::Marked };
    Some(write.needing([installs]).needing(SyncRequirement::definition(model, Stream::Installs)))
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
    let closes = target.crd_state == CrdState::Closing;
    if successor.is_some() || closes != stored.is_closed {
        let mut spec = successor.map_or(&stored.shape, |(_, offered)| &offered.shape).spec.clone();
        if closes {
            close(&mut spec);
        }
        let part = |pointer: &str| spec.pointer(pointer).cloned().unwrap_or_default();
        let names = ["singular", "listKind", "shortNames", "categories"]
            .map(|name| (name, part(&format!("/names/{name}"))));
        patch.set("spec", "names", names.into_iter().collect());
        patch.set("spec", "versions", part("/versions"));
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
