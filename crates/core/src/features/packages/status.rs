//! The finalizer and status of an install, and the status of a Package.

use coppice_api::{
    Condition, Name, keys,
    package::{DefinitionState, DefinitionStatus},
};
use serde_json::json;

use crate::{
    plan::{Key, Patch, Since, SyncCheck, SyncRequirement, View, Write, objects},
    state::{
        Health,
        objects::{KnownKind, Level, Object},
        packages::{Bundle, CrdState, Install, InstallId, InstallState, title},
    },
    types::{
        ObjectKey, Stream,
        conditions::{self, READY, not_ready},
    },
};

const PROVISIONING: &str = "Provisioning";

pub(crate) fn plan_install(view: View<'_>, id: &InstallId) -> Option<Write> {
    let (model, key) = (view.model, id.key());
    let install = model.packages.install(id)?;
    let verdict = model.packages.resolution.verdicts.get(id)?;
    let mut patch = Patch::default();
    let holds = match verdict {
        InstallState::Released => false,
        _ => install.terminating() || model.settings.manages(&id.namespace),
    };
    if let Some(finalizers) = install.finalizers_with(keys::INSTALL_FINALIZER, holds) {
        patch.set("metadata", "finalizers", json!(finalizers));
        // A namespace that is not cached yet looks deleted, so sync before removing the finalizer.
        let known =
            SyncRequirement { check: SyncCheck::Marker(Stream::Namespaces), since: Since::Marked };
        return Some(
            Write::patch(model, &key, &install.preconditions, patch)?
                .needing((!holds).then_some(known)),
        );
    }

    let mut needs = Vec::new();
    let ready = match verdict {
        InstallState::Unknown | InstallState::Released => return None,
        InstallState::Refused(reason, message) => not_ready(reason, message),
        InstallState::Draining(message) => not_ready("ObjectsRemain", message),
        InstallState::Waiting(name, why) => {
            let failure = view.findings.about(&Key::Definition(name.clone()));
            not_ready(
                "WaitingForDefinition",
                &format!("Waiting for CRD {name}: {}", failure.unwrap_or(why)),
            )
        }
        InstallState::InPlace(package) => {
            let bundle = model.packages.bundle(package)?;
            if install.record() == Some(&bundle.record) {
                readiness(view, id, install, bundle)?
            } else {
                // The record grants access, so the Package's selector must see current labels.
                patch.set("status", "installed", json!(bundle.record));
                needs.extend(SyncRequirement::tree(model, Since::Marked));
                needs.push(SyncRequirement::object(&Key::Package(package.clone()), Since::Marked));
                not_ready(PROVISIONING, "The CRDs are in place, and access to them is on its way")
            }
        }
    };
    let stored = &install.status;
    patch.set_readiness(
        ready,
        install.generation,
        (stored.observed_generation, &stored.conditions),
        view.now,
    );
    Some(Write::patch_status(model, &key, &install.preconditions, patch)?.needing(needs))
}

/// Returns the install's `Ready` condition, or `None` to keep the stored one.
fn readiness(
    view: View<'_>,
    id: &InstallId,
    install: &Install,
    bundle: &Bundle,
) -> Option<Condition> {
    let model = view.model;
    let access = [KnownKind::Role, KnownKind::RoleBinding]
        .into_iter()
        .flat_map(|kind| Level::ALL.map(|level| (kind, Name::from(level.name()))));
    let is_live = |kind: KnownKind| {
        model.kinds.find(kind).filter(|(id, _)| *model.health(Stream::Objects(*id)) == Health::Live)
    };
    let mut awaited =
        is_live(KnownKind::ClusterRoleBinding).is_none().then(|| "ClusterRoleBindings".to_owned());
    for (provided, name) in access.chain(bundle.objects.keys().cloned()) {
        let object = title(provided, &name);
        let Some((kind, watched)) = is_live(provided) else {
            awaited.get_or_insert(object);
            continue;
        };
        let origin = watched.objects.get(&id.namespace, &name).and_then(Object::inherited_from);
        let key = ObjectKey { kind, namespace: id.namespace.clone(), name };
        if objects::plan(view, &key).write.is_some() {
            awaited.get_or_insert(object.clone());
        } else if let Some(origin) = origin {
            let message = format!(
                "{object} is inherited from namespace {origin:?}; rename or exclude it there"
            );
            return Some(not_ready("CannotWriteObject", &message));
        }
        if let Some(failure) = view.findings.about(&Key::Object(key)) {
            return Some(not_ready("CannotWriteObject", &format!("{object}: {failure}")));
        }
    }
    let current = (install.status.conditions.iter())
        .find(|c| c.observed_generation == Some(install.generation));
    // Once an install is ready, later changes that are still pending do not make it unready.
    let stands = current.is_some_and(|c| c.status == "True" || view.progress.is_warming_up());
    let release = &bundle.release;
    match awaited {
        Some(_) if stands => None,
        Some(object) => Some(not_ready(PROVISIONING, &format!("Waiting for {object}"))),
        None if install.is_paused() => Some(conditions::holds(
            READY,
            "Paused",
            &format!("{release} is installed, and its controller is held at no replicas"),
        )),
        None => Some(conditions::holds(READY, READY, &format!("{release} is installed"))),
    }
}

pub(crate) fn plan_package(view: View<'_>, name: &Name) -> Option<Write> {
    let package = view.model.packages.package(name)?;
    let (stored, mut patch) = (&package.status, Patch::default());
    let ready = match &package.spec {
        Ok(_) => conditions::holds(READY, "Published", "Namespaces may install it"),
        Err(cause) => not_ready("Invalid", &format!("Delete it, and publish it again: {cause}")),
    };
    let names = package.spec.iter().flat_map(|bundle| bundle.definitions.keys());
    let last_known =
        |name: &Name| stored.definitions.iter().find(|known| known.name == *name).cloned();
    let definitions: Vec<DefinitionStatus> = names
        .filter_map(|name| definition_status(view, name).or_else(|| last_known(name)))
        .collect();
    patch.set_list(("status", "definitions"), &stored.definitions, &definitions);
    patch.set_readiness(
        ready,
        package.generation,
        (stored.observed_generation, &stored.conditions),
        view.now,
    );
    Write::patch_status(view.model, &Key::Package(name.clone()), &package.preconditions, patch)
}

/// Returns a CRD's entry in a Package's status. It has no count of claims, because each change
/// rewrites the whole Package, which may be a megabyte.
fn definition_status(view: View<'_>, name: &Name) -> Option<DefinitionStatus> {
    use DefinitionState::*;
    let crd_state = match view.model.packages.resolution.targets.get(name) {
        Some(target) => &target.crd_state,
        None if view.model.definitions.contains_key(name) => &CrdState::Foreign,
        None => &CrdState::Absent,
    };
    let (state, message) = match crd_state {
        CrdState::Unknown | CrdState::Counting => return None,
        CrdState::Absent => (Absent, "The first install creates it"),
        CrdState::Foreign => (Foreign, "Someone else made it, so it is never changed or deleted"),
        CrdState::Claimed => (Claimed, "At least one install claims it"),
        CrdState::Frozen => (Kept, "The CRD of PackageInstalls is gone; run `coppice install`"),
        CrdState::Kept(why) => (Kept, why.as_str()),
        CrdState::Closing | CrdState::Deletable => {
            (Removing, "It has no claim and no object, and takes no new object")
        }
        CrdState::Terminating => (Removing, "It is being deleted"),
    };
    let message = match view.findings.about(&Key::Definition(name.clone())) {
        Some(failure) => format!("{message}, but {failure}"),
        None => message.to_owned(),
    };
    Some(DefinitionStatus { name: name.clone(), state, message })
}
