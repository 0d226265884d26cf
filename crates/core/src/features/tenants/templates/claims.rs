//! Which entries ask for an object, and which objects a change can affect.

use std::collections::BTreeSet;

use coppice_api::{Name, Resource};

use super::{
    entry::Entry,
    watches::{entries, object_watches, recorded_name, singles_of, watch_of},
};
use crate::{
    query::{
        sources::Sources,
        tenancy::{self, Tenancy},
    },
    state::{Kind, Model, temporary::Purpose},
    types::{KindId, ObjectId, ObjectKey},
};

/// The entries that ask for one object.
pub(super) struct Claims<'a> {
    /// The first wins. Outer tenants come first, so an owner's entry cannot displace theirs.
    pub standing: Vec<Entry<'a>>,
    /// Those that give way to a source, each with its namespace. A tenant cannot keep out what it
    /// inherits, however early its template is.
    pub displaced: Vec<(Entry<'a>, &'a Name)>,
}

impl<'a> Claims<'a> {
    pub fn of(model: &'a Model, key: &ObjectKey, resource: &Resource) -> Self {
        let id = key.id();
        let tenants = model.templates.by_single.get(&(recorded_name(resource), id.clone()));
        let singles = (tenants.filter_map(|it| model.tenants.live(it)).flat_map(entries))
            .filter(|it| it.is_single() && it.is_of(resource) && it.is_valid())
            .filter(|it| it.single_id(id.namespace.is_some()) == id);
        let mut claims = Self { standing: singles.collect(), displaced: Vec::new() };
        let names_it =
            |it: Entry<'_>| it.is_of(resource) && it.id_in(&key.namespace).as_ref() == Some(&id);
        for entry in entries_in(model, &key.namespace, names_it) {
            match source_above(model, key, resource, entry.root) {
                Some(home) => claims.displaced.push((entry, home)),
                None => claims.standing.push(entry),
            }
        }
        claims
    }

    pub fn winner(&self) -> Option<Entry<'a>> {
        self.standing.first().copied()
    }
}

pub(super) fn propagated<'a>(model: &'a Model, resource: &Resource) -> Option<(KindId, &'a Kind)> {
    model.kinds.iter().find(|(_, it)| it.mode.propagates() && it.api.is_same_kind(resource))
}

/// Returns the namespace above `root` whose source propagates to this object's place.
fn source_above<'a>(
    model: &'a Model,
    key: &ObjectKey,
    resource: &Resource,
    root: &Name,
) -> Option<&'a Name> {
    let (_, kind) = propagated(model, resource)?;
    let lineage = model.forest.lineage(model.forest.node(&key.namespace)?);
    let home = Sources::of(kind).wanted(model, &lineage, &key.name)?.from?;
    let mut below = lineage.chain().take_while(|node| node.name != *home);
    below.any(|node| node.name == *root).then_some(home)
}

/// Returns the tenants that a namespace is in, outermost first.
pub(super) fn tenancies<'a>(model: &'a Model, namespace: &str) -> Vec<Tenancy<'a>> {
    let node = model.forest.node(namespace);
    node.into_iter().flat_map(|node| tenancy::around_node(model, node)).rev().collect()
}

/// Returns the entries with `scope: Namespace` that select a namespace, among those that `matter`.
fn entries_in<'a>(
    model: &'a Model,
    namespace: &Name,
    matter: impl Fn(Entry<'_>) -> bool,
) -> Vec<Entry<'a>> {
    let Some(node) = model.forest.node(namespace) else { return Vec::new() };
    let tenants = tenancies(model, namespace).into_iter().filter_map(|it| it.live(model));
    let all = tenants.flat_map(entries).filter(|it| !it.is_single() && matter(*it));
    all.filter(|it| it.selects(node) && it.is_valid()).collect()
}

fn wanted_in(
    model: &Model,
    namespace: &Name,
    matter: impl Fn(Entry<'_>) -> bool,
) -> Vec<ObjectKey> {
    let key = |entry: Entry<'_>| {
        entry.served(&model.kinds.catalog).filter(|it| it.namespaced)?;
        Some(ObjectKey::new(watch_of(model, entry, Purpose::Templated)?.0, entry.id_in(namespace)?))
    };
    entries_in(model, namespace, matter).into_iter().filter_map(key).collect()
}

/// Returns the keys of the objects that a namespace holds or should hold, and of those with
/// `scope: Tenant` that may list it.
pub(crate) fn keys_in(model: &Model, namespace: &Name) -> Vec<ObjectKey> {
    if model.templates.watches.is_empty() {
        return Vec::new();
    }
    let mut keys = wanted_in(model, namespace, |_| true);
    let first = ObjectId { namespace: Some(namespace.clone()), name: Name::default() };
    for (kind, watch) in object_watches(model) {
        let held =
            watch.applied.range(&first..).take_while(|(id, _)| id.namespace == first.namespace);
        keys.extend(held.map(|(id, _)| ObjectKey::new(kind, id.clone())));
    }
    keys.extend(tenancies(model, namespace).iter().flat_map(|it| singles_of(model, it.tenant)));
    keys
}

/// Returns the keys of all the objects that a tenant asks for.
pub(crate) fn keys_of(model: &Model, tenant: &Name) -> Vec<ObjectKey> {
    let is_its = |entry: Entry<'_>| entry.tenant == tenant;
    // A namespace that has just joined is not annotated yet, and a broken tree cuts members off.
    let root = tenancy::root_of(model, tenant);
    let mut namespaces = BTreeSet::from_iter(model.tenants.members(tenant).cloned());
    namespaces.extend(root.into_iter().flat_map(|it| model.forest.subtree(&it.name)));
    let local = namespaces.iter().flat_map(|it| wanted_in(model, it, is_its));
    local.chain(singles_of(model, tenant)).collect()
}

/// Returns the keys of the templates that want the place of a copy.
pub(crate) fn rivals_of(model: &Model, copy: &ObjectKey) -> Vec<ObjectKey> {
    let kind = model.kinds.get(copy.kind).filter(|_| !model.templates.watches.is_empty());
    let Some(kind) = kind else { return Vec::new() };
    wanted_in(model, &copy.namespace, |entry| {
        entry.is_of(&kind.api.resource) && entry.id_in(&copy.namespace) == Some(copy.id())
    })
}
