//! Works out which watches the Tenants' templates need, and finds an entry's.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use coppice_api::{Name, Resource};

use super::entry::Entry;
use crate::{
    state::{
        ApiKind, Model,
        temporary::{Purpose, TemporaryWatch, WatchId},
        tenants::Tenant,
    },
    types::{KindId, ObjectKey},
};

/// Returns how `status.objectKinds` names a kind.
pub(super) fn recorded_name(resource: &Resource) -> String {
    match resource.group.as_str() {
        "" => resource.kind.clone(),
        group => format!("{}.{group}", resource.kind),
    }
}

pub(super) fn recorded_kind<'a>(model: &'a Model, name: &str) -> Option<&'a Arc<ApiKind>> {
    let named = name.split_once('.').unwrap_or((name, ""));
    let mut kinds = model.kinds.catalog.kinds.iter();
    kinds.find(|it| it.is_stored && named == (&it.resource.kind, &it.resource.group))
}

/// Whether discovery can tell that the group lacks a kind.
pub(super) fn is_discovered(model: &Model, group: &str) -> bool {
    let catalog = &model.kinds.catalog;
    !catalog.kinds.is_empty() && catalog.unavailable.iter().all(|it| it != group)
}

pub(super) fn entries(tenant: Tenant<'_>) -> impl Iterator<Item = Entry<'_>> {
    Entry::all(tenant.name, tenant.spec)
}

/// Returns the Tenants that have templates or have had some, whether or not their specs can be read.
pub(crate) fn tenants_using(model: &Model) -> impl Iterator<Item = &Name> {
    model.tenants.entries().filter(|(_, it)| it.object.uses_templates()).map(|(name, _)| name)
}

/// The watches that the templates need.
#[derive(Default)]
pub(crate) struct Demand {
    /// Each watch, with the tenants that need it.
    pub watches: BTreeMap<WatchId, BTreeSet<Name>>,
    pub lacks_a_kind: bool,
}

pub(crate) fn demand(model: &Model) -> Demand {
    let mut demand = Demand::default();
    for name in tenants_using(model) {
        let mut need = |resource: &Arc<Resource>, purpose: Purpose| {
            let id = WatchId { resource: Arc::clone(resource), purpose };
            demand.watches.entry(id).or_default().insert(name.clone());
        };
        let mut named = BTreeSet::new();
        for entry in
            model.tenants.live(name).into_iter().flat_map(entries).filter(|it| it.is_valid())
        {
            let Some(kind) = entry.served(&model.kinds.catalog) else {
                demand.lacks_a_kind = true;
                continue;
            };
            let resource = entry.resource(kind);
            need(&resource, Purpose::Templated);
            entry.source().into_iter().for_each(|id| need(&resource, Purpose::Source(id)));
            named.insert(recorded_name(&resource));
        }
        let recorded =
            model.tenants.entry(name).into_iter().flat_map(|it| &it.object.status.object_kinds);
        for former in recorded.filter(|it| !named.contains(*it)) {
            match recorded_kind(model, former) {
                Some(kind) => need(&kind.resource, Purpose::Templated),
                None => demand.lacks_a_kind |= !is_discovered(model, group_of(former)),
            }
        }
    }
    demand
}

pub(super) fn group_of(recorded: &str) -> &str {
    recorded.split_once('.').map_or("", |(_, group)| group)
}

/// Returns the watches of the objects that come from templates.
pub(crate) fn object_watches(model: &Model) -> impl Iterator<Item = (KindId, &TemporaryWatch)> {
    let ids = model.templates.watches.iter().filter(|(_, id)| id.purpose == Purpose::Templated);
    ids.filter_map(|(&kind, _)| Some((kind, model.temporary.get(kind)?)))
}

/// Returns the watch of an entry's objects or of its source.
pub(super) fn watch_of<'a>(
    model: &'a Model,
    entry: Entry<'_>,
    purpose: Purpose,
) -> Option<(KindId, &'a TemporaryWatch)> {
    let resource = entry.resource(entry.served(&model.kinds.catalog)?);
    model.temporary.find(&WatchId { resource, purpose })
}

/// Returns the keys of a tenant's objects with `scope: Tenant`.
pub(crate) fn singles_of(model: &Model, tenant: &str) -> Vec<ObjectKey> {
    let all = model.tenants.live(tenant).into_iter().flat_map(entries);
    let mut keys = Vec::new();
    for entry in all.filter(|it| it.is_single() && it.is_valid()) {
        let Some(kind) = entry.served(&model.kinds.catalog) else { continue };
        // The watch of another version shows the same object, and must not take it for unwanted.
        let watches = object_watches(model).filter(|(_, it)| entry.is_of(&it.state.resource));
        keys.extend(watches.map(|(id, _)| ObjectKey::new(id, entry.single_id(kind.namespaced))));
    }
    keys
}

pub(crate) fn singles(model: &Model) -> BTreeMap<ObjectKey, BTreeSet<Name>> {
    let mut all = BTreeMap::<ObjectKey, BTreeSet<Name>>::new();
    for tenant in tenants_using(model) {
        for key in singles_of(model, tenant) {
            all.entry(key).or_default().insert(tenant.clone());
        }
    }
    all
}
