//! Applies the events of Tenants and TenantOwners, and marks the objects that follow from them.

use coppice_api::{Name, keys, options::CollisionScope, tenant::Isolation};
use jiff::Timestamp;

use super::{Engine, requeues::Requeue, schedule::Cause, share::Flow};
use crate::{
    features::tenants::templates,
    hosts::HostKind,
    plan::Key,
    query::tenancy,
    state::{
        Namespace, WatchedKind,
        referents::{Reference, Referent, class_selector},
        tenants::{OwnerObject, Tenant, TenantObject},
    },
    types::{CREATE_TIMEOUT, ObjectId, ObjectKey, Stream, after, conditions::is_ready},
};

impl Engine {
    pub(super) fn set_tenant(
        &mut self,
        name: Name,
        mut to: Option<Box<TenantObject>>,
        flow: &Flow,
        now: Timestamp,
    ) {
        if let Some(spec) = to.as_mut().and_then(|object| object.spec.as_mut().ok()) {
            spec.isolation.get_or_insert(self.model.options.default_isolation);
        }
        self.set_templates(&name, to.as_deref());
        let (before, owners) = (self.ties(&name), self.model.tenants.owner_objects_of(&name));
        if self.model.tenants.set_tenant(&name, to, now) {
            self.watch_for(&name);
            for Ties { root, outer } in [before, self.ties(&name)].into_iter().flatten() {
                self.requeue(Requeue::Subtree(root), flow);
                for outer in outer {
                    self.mark_tenant(&outer, Cause::Input, flow);
                    // It may have been waiting to adopt its root until this Tenant named it.
                    if let Some(root) = self.model.tenants.get(&outer).map(|t| t.root().clone()) {
                        self.mark(Key::Namespace(root), Cause::Input, flow);
                    }
                }
            }
            // Members that a broken tree has cut off are not in the root's subtree.
            let members: Vec<Name> = self.model.tenants.members(&name).cloned().collect();
            members.into_iter().for_each(|member| self.requeue(Requeue::Namespace(member), flow));
            self.mark_nested(&name, flow);
            self.mark_tenant(&name, Cause::Input, flow);
            owners.into_iter().for_each(|o| self.mark(Key::TenantOwner(o), Cause::Report, flow));
        }
        let entry = self.model.tenants.entry(&name);
        if entry.is_some_and(|entry| entry.reserved_at.values().any(|&since| since == now)) {
            self.timers.insert((after(now, CREATE_TIMEOUT), Key::Tenant(name.clone())));
        }
        // Admission writes reservations to the Tenant, which must not count as a hot loop.
        self.mark(Key::Tenant(name), Cause::Report, flow);
    }

    /// Starts the watches that a Tenant's spec calls for.
    fn watch_for(&mut self, name: &str) {
        let Some(tenant) = self.model.tenants.get(name) else { return };
        let mut kinds =
            Vec::from_iter(Reference::all_in(tenant.spec).into_iter().map(|it| it.kind));
        kinds.extend(tenant.spec.enforce_volume_ownership.then_some(WatchedKind::Volume));
        let checks_paths = tenant.spec.hostname_collision_scope() != CollisionScope::Disabled;
        self.watch_for_isolation(tenant.isolation());
        if checks_paths {
            self.watch_hosts();
        }
        kinds.into_iter().for_each(|kind| self.demand(kind));
    }

    fn watch_for_isolation(&mut self, level: Isolation) {
        if level > Isolation::None {
            self.watch_hosts();
            self.demand(WatchedKind::Volume);
        }
    }

    fn watch_hosts(&mut self) {
        if !self.model.watches(WatchedKind::Ingress) {
            HostKind::ALL.iter().for_each(|&kind| self.demand(WatchedKind::of_hosts(kind)));
        }
    }

    pub(super) fn set_referent(
        &mut self,
        kind: WatchedKind,
        id: &ObjectId,
        to: Option<Referent>,
        flow: &Flow,
    ) {
        if let Some(class) = kind.class() {
            let (store, old) = (&self.model.tenants, self.model.referents.get(kind, id));
            let is_affected = |tenant: &&Name| {
                let selector = store.get(tenant).and_then(|it| class_selector(it.spec, class));
                let selects = |it: Option<&Referent>| {
                    it.zip(selector.as_ref()).is_some_and(|(it, by)| by.matches(&it.labels))
                };
                selects(old) != selects(to.as_ref())
            };
            let selecting = store.by_reference.get(&Reference::selecting(kind));
            for tenant in selecting.filter(is_affected).cloned().collect::<Vec<Name>>() {
                self.mark_guardrails(tenant, flow);
            }
        }
        if self.model.referents.set(kind, id, to) {
            let naming = self.model.tenants.by_reference.get(&Reference::to(kind, id));
            for tenant in naming.cloned().collect::<Vec<Name>>() {
                self.mark(Key::Tenant(tenant), Cause::Report, flow);
            }
        }
    }

    /// Marks what has waited for the first list of a kind of class.
    pub(super) fn mark_class_users(&mut self, kind: WatchedKind, flow: &Flow) {
        if kind.class().is_some() {
            let selecting = self.model.tenants.by_reference.get(&Reference::selecting(kind));
            for tenant in selecting.cloned().collect::<Vec<Name>>() {
                self.mark_guardrails(tenant, flow);
            }
            self.mark_tenant_reports(true, flow);
        }
    }

    /// Marks the Namespaces that record a tenant's guardrails, and the Tenant.
    fn mark_guardrails(&mut self, tenant: Name, flow: &Flow) {
        for member in self.model.tenants.members(&tenant).cloned().collect::<Vec<Name>>() {
            self.mark(Key::Namespace(member), Cause::Input, flow);
        }
        self.mark(Key::Tenant(tenant), Cause::Report, flow);
    }

    /// Marks the volumes that are claimed from one namespace, or all volumes.
    pub(super) fn mark_volumes(&mut self, namespace: Option<&Name>, flow: &Flow) {
        let names: Vec<Name> = match namespace {
            Some(namespace) => self.model.volumes.by_namespace.get(namespace).cloned().collect(),
            None => self.model.volumes.names().cloned().collect(),
        };
        names.into_iter().for_each(|name| self.mark(Key::Volume(name), Cause::Input, flow));
    }

    fn ties(&self, name: &str) -> Option<Ties> {
        let chain = self.model.tenants.chain(name);
        let outer = chain.iter().skip(1).map(|tenant| tenant.name.clone()).collect();
        Some(Ties { root: chain.first()?.root().clone(), outer })
    }

    pub(super) fn set_tenant_owner(
        &mut self,
        name: Name,
        to: Option<Box<OwnerObject>>,
        flow: &Flow,
    ) {
        self.model.tenants.set_owner(&name, to);
        self.mark(Key::TenantOwner(name), Cause::Drift, flow);
    }

    /// Marks what follows from a change of owners, once the event that caused it has been applied.
    pub(super) fn settle_owners(&mut self, flow: &Flow) {
        let knows_owners = self.model.has_been_listed(Stream::TenantOwners);
        let settled = self.model.tenants.settle(knows_owners);
        (settled.reselected.into_iter())
            .for_each(|it| self.mark(Key::Tenant(it), Cause::Report, flow));
        for name in settled.tenants {
            if let Some(root) = self.model.tenants.get(&name).map(|t| t.root().clone()) {
                self.requeue(Requeue::Namespace(root), flow);
            }
            self.mark_tenant(&name, Cause::Input, flow);
        }
        (settled.owners.into_iter())
            .for_each(|o| self.mark(Key::TenantOwner(o), Cause::Report, flow));
    }

    /// Updates the index of tenants' members. Call it before the change is applied to the forest.
    pub(super) fn set_member(&mut self, name: &Name, to: Option<&Namespace>, flow: &Flow) {
        // A namespace stays isolated after its Tenant is deleted.
        self.watch_for_isolation(to.map(Namespace::isolation).unwrap_or_default());
        if to.is_some_and(|it| it.labels.contains_key(keys::HOSTNAME_COLLISIONS)) {
            self.watch_hosts();
        }
        let old = self.model.forest.namespace(name);
        let standing = |namespace: Option<&Namespace>| {
            namespace.and_then(|ns| Some((Name::from(ns.root_of()?), ns.terminating)))
        };
        let (before, after) = (standing(old), standing(to));
        for tenant in self.model.tenants.set_member(name, old, to) {
            self.mark_tenant(&tenant, Cause::Report, flow);
            self.mark_templated(templates::singles_of(&self.model, &tenant), flow);
        }
        for (tenant, _) in [&before, &after].into_iter().flatten().filter(|_| before != after) {
            self.mark_nested(tenant, flow);
        }
    }

    /// Marks the Tenant and its cluster-scoped objects.
    pub(super) fn mark_tenant(&mut self, name: &Name, cause: Cause, flow: &Flow) {
        let object = tenancy::cluster_object_name(name);
        let keys: Vec<ObjectKey> = self.model.kinds.cluster_keys(&object).collect();
        keys.into_iter().for_each(|key| self.mark(Key::Object(key), cause, flow));
        self.mark(Key::Tenant(name.clone()), cause, flow);
    }

    /// Requeues the roots of nested tenants, which may be waiting for this tenant's root.
    fn mark_nested(&mut self, name: &Name, flow: &Flow) {
        let store = &self.model.tenants;
        let nested = store.by_parent.get(name).filter_map(|name| store.get(name));
        for root in nested.map(Tenant::root).cloned().collect::<Vec<Name>>() {
            self.requeue(Requeue::Namespace(root), flow);
        }
    }

    /// Marks a namespace that is deleted with its tenant, as it may be waiting for a child to go,
    /// and that Tenant, which says what it waits for.
    pub(super) fn mark_if_being_deleted(&mut self, name: &Name, flow: &Flow) {
        let node = self.model.forest.node(name);
        if let Some(tenant) = node.and_then(|node| tenancy::deleted_with(&self.model, node)) {
            self.mark(Key::Tenant(tenant.name.clone()), Cause::Report, flow);
            self.mark(Key::Namespace(name.clone()), Cause::Input, flow);
        }
    }

    pub(super) fn mark_all_tenants(&mut self, flow: &Flow) {
        let (store, kinds) = (&self.model.tenants, &self.model.kinds);
        let tenants: Vec<Name> = store.entries().map(|(name, _)| name.clone()).collect();
        let roots: Vec<Name> =
            tenants.iter().filter_map(|name| Some(store.get(name)?.root().clone())).collect();
        let held = kinds.iter().flat_map(|(_, kind)| kind.objects.names(""));
        let held = held.flat_map(|name| kinds.cluster_keys(name)).map(Key::Object);
        let owners = store.owners().map(|(name, _)| Key::TenantOwner(name.clone()));
        for key in held.chain(owners).collect::<Vec<Key>>() {
            self.mark(key, Cause::Input, flow);
        }
        tenants.iter().for_each(|name| self.mark_tenant(name, Cause::Input, flow));
        roots.into_iter().for_each(|root| self.requeue(Requeue::Namespace(root), flow));
    }

    /// Marks the Tenants that are waiting to become ready, or with `all` every one.
    pub(super) fn mark_tenant_reports(&mut self, all: bool, flow: &Flow) {
        let waiting = self
            .model
            .tenants
            .entries()
            .filter(|(_, entry)| all || !is_ready(&entry.object.status.conditions));
        for name in waiting.map(|(name, _)| name.clone()).collect::<Vec<Name>>() {
            self.mark(Key::Tenant(name), Cause::Report, flow);
        }
    }
}

/// What a Tenant affects besides its own objects.
struct Ties {
    root: Name,
    /// The enclosing tenants, whose owners have rights on this Tenant.
    outer: Vec<Name>,
}
