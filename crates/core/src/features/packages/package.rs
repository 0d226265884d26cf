//! The finalizer and status of a Package, and the writes of a shared Package's controller.

use coppice_api::{
    Condition, Name, keys,
    package::{DefinitionState, DefinitionStatus},
};
use serde_json::json;

use super::{definition::current_claims, resolve::missing_parts};
use crate::{
    plan::{Key, Patch, Since, SyncRequirement, View, Write, apply},
    state::{
        Model,
        packages::{
            Awaited, Blockage, Content, ControllerState, CrdState, Migration, PackageObject,
            Standing,
        },
    },
    types::{
        ObjectKey, Stream, Verb,
        conditions::{self, READY, holds, not_ready},
    },
};

const BLOCKED: &str = "Blocked";
const SERVING: &str = "Serving";

pub(crate) fn plan_applied(model: &Model, key: &ObjectKey) -> Option<Write> {
    let write = apply::plan(model, key, model.packages.resolution.intents.get(key)?)?;
    if let Verb::Read(_) = write.request.verb {
        return Some(write);
    }
    // The tree says whether a team has got hold of the controller's namespace.
    Some(write.needing(current_claims(model)).needing(SyncRequirement::tree(model, Since::Marked)))
}

pub(crate) fn plan_package(view: View<'_>, name: &Name) -> Option<Write> {
    let (model, key, plain) = (view.model, Key::Package(name.clone()), Standing::default());
    let package = model.packages.package(name)?;
    let standing = model.packages.resolution.standings.get(name).unwrap_or(&plain);
    let (stored, generation, mut patch) = (&package.status, package.generation, Patch::default());
    // Deleting Coppice's own CRD must not hang. The controller's objects then stay.
    let has_objects =
        model.definition(Stream::Packages).map_or(Some(false), |_| standing.has_objects);
    if let Some(finalizers) =
        has_objects.and_then(|it| package.finalizers_with(keys::INSTALL_FINALIZER, it))
    {
        patch.set("metadata", "finalizers", json!(finalizers));
        return Some(
            Write::patch(model, &key, &package.preconditions, patch)?
                .needing(current_claims(model)),
        );
    }

    let names = package.spec.iter().flat_map(|outline| &outline.definitions).map(|it| &it.name);
    let last_known =
        |name: &Name| stored.definitions.iter().find(|known| known.name == *name).cloned();
    let definitions: Vec<DefinitionStatus> = names
        .filter_map(|name| definition_status(view, name).or_else(|| last_known(name)))
        .collect();
    patch.set_list(("status", "definitions"), &stored.definitions, &definitions);

    let kept = |r#type: &str| stored.conditions.iter().find(|it| it.r#type == r#type).cloned();
    let blocked = match &standing.blockage {
        Blockage::None => None,
        Blockage::Unknown => kept(BLOCKED),
        Blockage::Blocked(reason, message) => Some(holds(BLOCKED, reason, message)),
    };
    let serving = match &standing.controller {
        Some(controller) => serving(view, &controller.state).or_else(|| kept(SERVING)),
        None => kept(SERVING).filter(|_| standing.blockage == Blockage::Unknown),
    };
    let ready = readiness(model, name, package).or_else(|| kept(READY))?;
    let mut all = conditions::observed(ready, generation, &stored.conditions, view.now);
    all.extend(conditions::current(
        blocked.into_iter().chain(serving),
        generation,
        &stored.conditions,
        view.now,
    ));
    patch.set_conditions(all, generation, (stored.observed_generation, &stored.conditions));
    Write::patch_status(model, &key, &package.preconditions, patch)
}

/// Returns `None` while it is not known whether the Package's parts exist.
fn readiness(model: &Model, name: &Name, package: &PackageObject) -> Option<Condition> {
    Some(match (&package.spec, model.packages.content(name)) {
        (Err(cause), _) | (_, Some(Content::Whole(Err(cause)))) => {
            not_ready("Invalid", &format!("Delete it, and publish it again: {cause}"))
        }
        _ if package.terminating() => not_ready(
            "Terminating",
            "It stays until its controller is gone, or another version is approved",
        ),
        (Ok(outline), _) => match missing_parts(model, outline)? {
            0 => holds(READY, "Published", "Namespaces may install it"),
            _ => not_ready(
                "Incomplete",
                "Some of its PackageParts are missing; run `coppice package publish` again",
            ),
        },
    })
}

/// Describes what a controller waits for, or else why that write has failed.
pub(super) fn describe(view: View<'_>, Awaited { what, key }: &Awaited) -> Result<String, String> {
    let failure = key.clone().and_then(|key| view.findings.about(&Key::Applied(key)));
    failure.map_or_else(|| Ok(what.clone()), |failure| Err(format!("{what}: {failure}")))
}

/// Returns the `Serving` condition, or `None` to keep the stored one.
fn serving(view: View<'_>, state: &ControllerState) -> Option<Condition> {
    let lacks = |reason: &str, message: &str| Condition {
        r#type: SERVING.into(),
        ..not_ready(reason, message)
    };
    let awaiting = |write: Option<&Awaited>, progress: &dyn Fn(String) -> Condition| {
        match write.map_or(Ok(String::new()), |it| describe(view, it)) {
            // A restart has yet to find the failures that the stored condition reports.
            Ok(_) if view.progress.is_warming_up() => None,
            Ok(what) => Some(progress(what)),
            Err(failure) => Some(lacks("CannotWriteObject", &failure)),
        }
    };
    match state {
        ControllerState::Unknown => None,
        ControllerState::Pending(why) => Some(lacks("WaitingForDefinition", why)),
        ControllerState::Applying(write) => {
            awaiting(Some(write), &|what| lacks("Provisioning", &format!("Waiting for {what}")))
        }
        ControllerState::Serving => {
            Some(holds(SERVING, SERVING, "Its controller serves every claim"))
        }
        ControllerState::NamespaceOwned(why) => Some(lacks("NamespaceOwned", why)),
        ControllerState::Draining(why) => Some(holds(
            SERVING,
            "ObjectsRemain",
            &format!("It has no claim, but its controller stays: {why}"),
        )),
        ControllerState::Removing(write) => awaiting(write.as_ref(), &|_| {
            lacks("Removing", "No claim or object needs its controller, which is being removed")
        }),
        ControllerState::NamespaceRemains(why) => Some(lacks("NamespaceRemains", why)),
    }
}

/// Returns a CRD's entry in a Package's status. It has no count of claims, because each change
/// rewrites the whole Package, which may be a megabyte.
fn definition_status(view: View<'_>, name: &Name) -> Option<DefinitionStatus> {
    use DefinitionState::*;
    let (target, key) =
        (view.model.packages.resolution.targets.get(name), Key::Definition(name.clone()));
    let failure = view.findings.about(&key);
    let crd_state = match target {
        // The CRD is about to be written, and that write decides its state.
        Some(it)
            if failure.is_none() && (it.successor.is_some() || it.migration == Migration::Done) =>
        {
            return None;
        }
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
    let message = match (failure, target.map(|it| &it.migration)) {
        (Some(failure), _) => format!("{message}, but {failure}"),
        (_, Some(Migration::Running(Some(failure)))) => {
            format!("{message}, but its objects cannot be moved to the storage version: {failure}")
        }
        (_, Some(Migration::Running(None))) => {
            format!("{message}, and its objects are being moved to the storage version")
        }
        _ => message.to_owned(),
    };
    Some(DefinitionStatus { name: name.clone(), state, message })
}
