//! Works out which watches the Tenants' templates need, and finds an entry's.

use std::{collections::BTreeSet, sync::Arc};

use coppice_api::{Name, Resource};

use super::entry::Entry;
use crate::{
    state::{
        ApiKind, Model,
        templates::Demand,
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

pub(crate) fn demand(model: &Model, tenant: &str) -> Demand {
    let (mut demand, mut named) = (Demand::default(), BTreeSet::new());
    let watch =
        |resource: &Arc<Resource>, purpose| WatchId { resource: Arc::clone(resource), purpose };
    for entry in model.tenants.live(tenant).into_iter().flat_map(entries).filter(|it| it.is_valid())
    {
        let Some(kind) = entry.served(&model.kinds.catalog) else {
            demand.lacks_a_kind = true;
            continue;
        };
        let (resource, name) = (entry.resource(kind), recorded_name(&kind.resource));
        let purposes = [Purpose::Templated].into_iter().chain(entry.source().map(Purpose::Source));
        demand.watches.extend(purposes.map(|it| watch(&resource, it)));
        demand
            .singles
            .extend(entry.is_single().then(|| (name.clone(), entry.single_id(kind.namespaced))));
        named.insert(name);
    }
    let recorded =
        model.tenants.entry(tenant).into_iter().flat_map(|it| &it.object.status.object_kinds);
    for former in recorded.filter(|it| !named.contains(*it)) {
        match recorded_kind(model, former) {
            Some(kind) => _ = demand.watches.insert(watch(&kind.resource, Purpose::Templated)),
            None => demand.lacks_a_kind |= !is_discovered(model, group_of(former)),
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

/// Returns the watches of a kind, which is named as in `status.objectKinds`, one for each version.
pub(super) fn watches_of<'a>(
    model: &'a Model,
    recorded: &str,
) -> impl Iterator<Item = (KindId, &'a TemporaryWatch)> {
    let named = recorded.split_once('.').unwrap_or((recorded, ""));
    object_watches(model)
        .filter(move |(_, it)| named == (&it.state.resource.kind, &it.state.resource.group))
}

/// Returns the keys of the objects with `scope: Tenant` that are in a demand.
pub(crate) fn singles_in(model: &Model, demand: &Demand) -> Vec<ObjectKey> {
    let keys = demand.singles.iter().flat_map(|(kind, id)| {
        watches_of(model, kind).map(|(kind, _)| ObjectKey::new(kind, id.clone()))
    });
    keys.collect()
}

pub(crate) fn singles_of(model: &Model, tenant: &str) -> Vec<ObjectKey> {
    model.templates.demand_of(tenant).map(|it| singles_in(model, it)).unwrap_or_default()
}
