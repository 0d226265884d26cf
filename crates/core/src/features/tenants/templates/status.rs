//! What a Tenant records and reports about its templates.

use std::collections::BTreeSet;

use coppice_api::{Condition, Name, keys};

use super::{
    claims::keys_of,
    entry::Entry,
    objects::{is_recorded, plan_object},
    render::is_too_large,
    watches::{
        entries, group_of, is_discovered, recorded_kind, recorded_name, singles_of, watch_of,
        watches_of,
    },
};
use crate::{
    plan::{Key, Patch, View},
    query::tenancy,
    state::{
        Health, Model,
        temporary::Purpose,
        tenants::{Tenant, TenantObject},
    },
    types::{
        ObjectKey, Stream,
        conditions::{self, Reason, examples, quoted},
    },
};

const OBJECTS_FAILED: &str = "ObjectsFailed";

/// Whether the Tenant must stay until its objects are removed. Deleting its CRD must not hang.
pub(crate) fn needs_finalizer(model: &Model, name: &Name, object: &TenantObject) -> bool {
    if !object.uses_templates() || model.definition(Stream::Tenants).is_none() {
        return false;
    }
    let may_remain = |recorded: &String| {
        if recorded_kind(model, recorded).is_none() {
            return !is_discovered(model, group_of(recorded));
        }
        let mut served = watches_of(model, recorded).filter(|(_, it)| !it.is_gone()).peekable();
        served.peek().is_none()
            || served.any(|(kind, watch)| {
                let mut own = watch.applied.iter().filter(|(_, it)| it.owner == *name);
                watch.state.health != Health::Live
                    || own.any(|(id, _)| {
                        plan_object(model, &ObjectKey::new(kind, id.clone())).write.is_some()
                    })
            })
    };
    !object.terminating() || object.status.object_kinds.iter().any(may_remain)
}

/// Adds the entries' kinds to `status.objectKinds`. None is ever taken out, since an object can
/// still appear from a create that was never answered.
pub(crate) fn set_kinds(model: &Model, tenant: Tenant<'_>, patch: &mut Patch) {
    let stored = &tenant.entry.object.status.object_kinds;
    let served =
        entries(tenant).filter(|it| it.is_valid()).filter_map(|it| it.served(&model.kinds.catalog));
    let all: BTreeSet<String> =
        served.map(|it| recorded_name(&it.resource)).chain(stored.clone()).collect();
    patch.set_list(("status", "objectKinds"), stored, &Vec::from_iter(all));
}

/// The reasons of the condition. If several apply, it has the one that is declared first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Failure {
    InvalidEntry,
    WriteRefused,
    NameTaken,
    KindNotServed,
    SourceNotFound,
}

/// What keeps all of an entry's objects from being made.
#[derive(PartialEq)]
enum Obstacle {
    /// Discovery, a list or the Tenant's record of the kind has yet to finish.
    Pending,
    Found(Failure, String),
}

fn obstacle(view: View<'_>, entry: Entry<'_>) -> Option<Obstacle> {
    let model = view.model;
    let found = |failure, cause: String| {
        Some(Obstacle::Found(failure, format!("{}: {cause}", entry.field())))
    };
    let not_served = || {
        let (kind, group, version) = (quoted(entry.kind), quoted(entry.group), entry.version);
        let cause = format!(
            "the kind {kind} of group {group} is not served at {version}, so install its CRD or correct the entry"
        );
        found(Failure::KindNotServed, cause)
    };
    if let Some(fault) = entry.fault() {
        return found(Failure::InvalidEntry, fault);
    }
    let Some(kind) = entry.served(&model.kinds.catalog) else {
        // An aggregated API that is down may stay so.
        let is_known = !model.kinds.catalog.kinds.is_empty();
        return if is_known { not_served() } else { Some(Obstacle::Pending) };
    };
    if !kind.namespaced && !entry.is_single() {
        let cause = format!("a {} is cluster-scoped, so it needs scope Tenant", entry.kind);
        return found(Failure::InvalidEntry, cause);
    }
    if let Some(manifest) = entry.template.manifest.as_ref().filter(|_| entry.is_single())
        && is_too_large(manifest, entry.listed(model).len())
    {
        let cause = "its repeated items are too large, so shorten them or select fewer namespaces";
        return found(Failure::InvalidEntry, cause.into());
    }
    for purpose in [Purpose::Templated].into_iter().chain(entry.source().map(Purpose::Source)) {
        let Some((_, watch)) = watch_of(model, entry, purpose.clone()) else {
            return Some(Obstacle::Pending);
        };
        let is_broken = watch.state.broken_from().is_some_and(|at| at <= view.now);
        match (&watch.state.health, purpose) {
            (Health::Gone, _) => return not_served(),
            (Health::Stale(cause), _) if is_broken => {
                let cause = format!("Coppice waits until it can list the kind: {cause}");
                return found(Failure::KindNotServed, cause);
            }
            (Health::Syncing | Health::Stale(_), _) => return Some(Obstacle::Pending),
            (Health::Live, Purpose::Source(id))
                if watch.applied.get(&id).is_none_or(|it| it.terminating) =>
            {
                let cause =
                    format!("{} {id} does not exist, so create it or correct copyFrom", entry.kind);
                return found(Failure::SourceNotFound, cause);
            }
            (Health::Live, _) => {}
        }
    }
    (!is_recorded(model, entry, &kind.resource)).then_some(Obstacle::Pending)
}

/// Returns why a Tenant that is being deleted cannot find its objects of a kind.
fn lost_kind(view: View<'_>, recorded: &str) -> Option<Obstacle> {
    let model = view.model;
    let mut broken = watches_of(model, recorded).filter_map(|(_, it)| it.state.broken_from());
    let is_silent = model.kinds.catalog.unavailable.iter().any(|it| it == group_of(recorded));
    let cause = format!(
        "{recorded} cannot be listed, so mend its API, or remove the finalizer {} to leave its objects behind",
        keys::TEMPLATE_FINALIZER
    );
    (is_silent || broken.any(|at| at <= view.now))
        .then_some(Obstacle::Found(Failure::KindNotServed, cause))
}

/// Whether an object needs a write or a finding that it has not had yet.
fn is_untried(view: View<'_>, key: ObjectKey) -> bool {
    view.findings.about(&Key::Templated(key.clone())).is_none() && {
        let plan = plan_object(view.model, &key);
        plan.write.is_some() || !plan.findings.is_empty()
    }
}

/// Whether the Tenant's readiness must wait for something besides the jobs in its root.
pub(crate) fn are_pending(view: View<'_>, tenant: Tenant<'_>) -> bool {
    entries(tenant).any(|it| obstacle(view, it) == Some(Obstacle::Pending))
        || singles_of(view.model, tenant.name).into_iter().any(|key| is_untried(view, key))
}

/// Returns the condition for the objects that cannot be made. It leaves `Ready` alone.
pub(crate) fn condition(view: View<'_>, tenant: Tenant<'_>) -> Option<Condition> {
    let object = &tenant.entry.object;
    let (mut found, mut is_pending) = (Vec::new(), false);
    let obstacles: Vec<Obstacle> = match tenant.is_live() {
        true => entries(tenant).filter_map(|it| obstacle(view, it)).collect(),
        false => object.status.object_kinds.iter().filter_map(|it| lost_kind(view, it)).collect(),
    };
    for obstacle in &obstacles {
        match obstacle {
            Obstacle::Found(failure, message) => found.push((*failure, message)),
            Obstacle::Pending => is_pending = true,
        }
    }
    let filed_under = tenancy::cluster_object_name(tenant.name);
    found.extend(view.findings.all(&filed_under).map(|it| match it.reason {
        Reason::OwnObjectKept => (Failure::NameTaken, &it.message),
        _ => (Failure::WriteRefused, &it.message),
    }));
    found.sort_by_key(|(failure, _)| *failure);
    let message = examples(found.iter().map(|&(_, it)| it.clone()), found.len(), "; ");
    let current = found.first().map(|(failure, _)| Condition {
        observed_generation: Some(object.generation),
        ..conditions::holds(OBJECTS_FAILED, &format!("{failure:?}"), &message)
    });

    // A restart forgets the findings, so the stored condition stands until each write has been tried.
    let stands = |stored: &&Condition| {
        stored.observed_generation == Some(object.generation)
            && current.as_ref().is_none_or(|it| it.message != stored.message)
            && (is_pending
                || keys_of(view.model, tenant.name).into_iter().any(|key| is_untried(view, key)))
    };
    let stored = object.status.conditions.iter().find(|it| it.r#type == OBJECTS_FAILED);
    stored.filter(stands).cloned().or(current)
}
