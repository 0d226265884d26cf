//! The finalizer and status of an install.

use coppice_api::{
    Condition, Name, keys,
    package::{Release, ServedBy},
};
use serde_json::json;

use super::package::describe;
use crate::{
    plan::{Key, Patch, Since, SyncCheck, SyncRequirement, View, Write, objects},
    state::{
        Health, Model,
        objects::{KnownKind, Level, Object},
        packages::{Bundle, ControllerState, Install, InstallId, InstallState, title},
    },
    types::{
        ObjectKey, Stream,
        conditions::{self, READY, examples, not_ready},
    },
};

const PROVISIONING: &str = "Provisioning";
const AVAILABLE: &str = "Available";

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

    let (mut needs, mut served_by) = (Vec::new(), install.status.served_by.clone());
    if let Some((name, _)) =
        install.claimed().and_then(|it| model.packages.resolution.controller_of(it))
    {
        served_by = model.packages.bundle(name).map_or(served_by, controller_of);
    }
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
            served_by = controller_of(bundle);
            if install.record() == Some(&bundle.record) {
                let stored = install.status.conditions.iter().find(|it| it.r#type == READY);
                let is_current =
                    |it: &&Condition| it.observed_generation == Some(install.generation);
                readiness(view, id, install, bundle)
                    .or_else(|| stored.filter(is_current).cloned())?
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
    if served_by != stored.served_by {
        patch.set("status", "servedBy", json!(served_by));
    }
    let (generation, known) = (install.generation, &stored.conditions);
    let mut all = conditions::observed(ready, generation, known, view.now);
    all.extend(conditions::current(availability(model, id, install), generation, known, view.now));
    patch.set_conditions(all, generation, (stored.observed_generation, known));
    Some(Write::patch_status(model, &key, &install.preconditions, patch)?.needing(needs))
}

fn controller_of(bundle: &Bundle) -> Option<ServedBy> {
    Some(ServedBy::new(&bundle.release, bundle.home.as_ref()?))
}

/// Returns the `Available` condition, unless the controller has no Deployment.
fn availability(model: &Model, id: &InstallId, install: &Install) -> Option<Condition> {
    let deployments = match install.claimed() {
        Some(package) => model
            .packages
            .resolution
            .controller_of(package)
            .and_then(|(_, it)| it.deployments.clone()),
        None => own_deployments(model, id, install),
    };
    let Some(deployments) = deployments else {
        return install.status.conditions.iter().find(|it| it.r#type == AVAILABLE).cloned();
    };
    let lacking = Vec::from_iter(deployments.iter().filter(|(_, is_available)| !is_available));
    let names = examples(lacking.iter().map(|(name, _)| name.to_string()), lacking.len(), ", ");
    let namespace = install.status.served_by.as_ref().map_or(&id.namespace, |it| &it.namespace);
    let (reason, message) = match lacking.len() {
        0 if deployments.is_empty() => return None,
        0 => {
            return Some(conditions::holds(
                AVAILABLE,
                AVAILABLE,
                "The controller's Deployments are available",
            ));
        }
        _ if install.is_paused() && install.claimed().is_none() => {
            ("Paused", "The install is paused".to_owned())
        }
        _ => (
            "DeploymentUnavailable",
            format!(
                "Deployment {names} in namespace {namespace:?} has too few Pods available; describe it to see why"
            ),
        ),
    };
    Some(Condition { r#type: AVAILABLE.into(), ..not_ready(reason, &message) })
}

/// Returns `None` while the Deployments are not known.
fn own_deployments(model: &Model, id: &InstallId, install: &Install) -> Option<Vec<(Name, bool)>> {
    let titles = install.record().into_iter().flat_map(|record| &record.objects);
    let state = |name: &str| {
        let (kind, watched) = model.kinds.find(KnownKind::Deployment)?;
        let is_available =
            watched.objects.get(&id.namespace, name).is_some_and(Object::is_available);
        model.has_been_listed(Stream::Objects(kind)).then(|| (name.into(), is_available))
    };
    titles.filter_map(|title| title.strip_prefix("Deployment/")).map(state).collect()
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
    let shared = model.packages.resolution.controller_of(bundle.release.package());
    match shared.filter(|_| bundle.home.is_some()).map(|(_, controller)| &controller.state) {
        None | Some(ControllerState::Serving) => {}
        Some(ControllerState::NamespaceOwned(why)) => {
            return Some(not_ready("NamespaceOwned", why));
        }
        Some(ControllerState::Applying(write)) => match describe(view, write) {
            Ok(object) => _ = awaited.get_or_insert(object),
            Err(failure) => return Some(not_ready("CannotWriteObject", &failure)),
        },
        Some(_) => return None,
    }
    let current = (install.status.conditions.iter())
        .find(|c| c.r#type == READY && c.observed_generation == Some(install.generation));
    // Once an install is ready, later changes that are still pending do not make it unready.
    let stands = current.is_some_and(|c| c.status == "True" || view.progress.is_warming_up());
    let release = &bundle.release;
    match awaited {
        Some(_) if stands => None,
        Some(object) => Some(not_ready(PROVISIONING, &format!("Waiting for {object}"))),
        None if bundle.home.is_some() => {
            Some(conditions::holds(READY, READY, &claim_message(install, release)))
        }
        None if install.is_paused() => Some(conditions::holds(
            READY,
            "Paused",
            &format!("{release} is installed, and its controller is held at no replicas"),
        )),
        None => Some(conditions::holds(READY, READY, &format!("{release} is installed"))),
    }
}

fn claim_message(install: &Install, serving: &Release) -> String {
    let spec = install.spec.as_ref().ok();
    let asked = spec.and_then(|spec| Release::new(&spec.package, &spec.version).ok());
    let newer = asked.filter(|asked| asked > serving).map(|it| {
        format!(
            "; for {1}, an administrator must run `coppice package approve {0} --version {1}`",
            it.package(),
            it.version()
        )
    });
    let paused =
        if install.is_paused() { "; it serves others too, so it is not paused" } else { "" };
    format!(
        "The shared controller of {serving} serves this claim{}{paused}",
        newer.unwrap_or_default()
    )
}
