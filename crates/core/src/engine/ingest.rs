//! Applies events to the model, and marks the keys that they affect.

use std::collections::HashSet;

use coppice_api::{Name, keys};
use jiff::Timestamp;

use super::{Engine, protocol::Event, requeues::Requeue, schedule::Cause, share::Flow};
use crate::{
    plan::Key,
    query::{quota::QuotaId, tenancy},
    state::{
        Facts, Health, Observed, WatchedKind,
        forest::{Impact, Reach},
        host_kinds,
        hosts::HolderId,
        objects::{Class, Object, Provider},
        packages::InstallId,
        referent_kinds,
    },
    types::{KindId, ObjectId, ObjectKey, ResourceVersion, Stream, conditions::is_ready},
};

impl Engine {
    /// Applies one event. Call [`Engine::next`] afterwards for the actions that follow from it.
    pub fn handle(&mut self, event: Event, now: Timestamp) {
        self.tick.0 += 1;
        self.now = now;
        match event {
            Event::Listing(stream) => self.barriers.list_began(stream, self.tick),
            Event::Listed(stream, _, revision) if self.shows_rollback(stream, revision) => {
                self.start_over();
            }
            // Ignore late events from a watch that was stopped when the engine started over.
            Event::Changed(stream, _) | Event::Removed(stream, _) | Event::Resumed(stream)
                if !self.model.is_synced(stream) && !self.model.has_been_listed(stream) => {}
            // And from one that was stopped since its kind is no longer served.
            Event::Listed(stream, ..) | Event::Changed(stream, _)
                if self.model.resource(stream).is_none() && stream.is_optional() => {}
            Event::Listed(stream, objects, revision) => {
                if let Some(kind) = WatchedKind::of(stream).filter(|&it| !self.model.knows(it)) {
                    self.mark_class_users(kind, &Flow::Resync);
                }
                // Stored conditions about a kind are kept until its first list, so refresh.
                if !self.warming_up
                    && !self.model.has_been_listed(stream)
                    && self.model.temporary(stream).is_none()
                {
                    self.mark_reports();
                }
                self.replace_all(stream, objects, now);
                self.advance(stream, revision, now);
                self.set_health(stream, Health::Live);
                self.barriers.list_ended(stream);
            }
            Event::Changed(stream, object) => self.watched(stream, object, now),
            Event::Removed(stream, object) => {
                self.watched(stream, Observed { facts: None, ..object }, now);
            }
            Event::Interrupted(stream, cause) => self.set_health(stream, Health::Stale(cause)),
            Event::Resumed(stream) => self.set_health(stream, Health::Live),
            Event::Gone(stream) if stream.is_optional() => self.lose_optional(stream),
            Event::Gone(stream) => {
                self.replace_all(stream, Vec::new(), now);
                self.set_health(stream, Health::Gone);
                self.discovery.suspect_change(now);
            }
            Event::Discovered(catalog) => self.discovered(Some(catalog), now),
            Event::DiscoveryFailed => self.discovered(None, now),
            Event::Answered(ticket, outcome) => self.answered(ticket, outcome, now),
            Event::Appointed(role) => self.appoint(role),
        }
    }

    fn watched(&mut self, stream: Stream, object: Observed, now: Timestamp) {
        let Observed { id, revision, facts } = object;
        let flow = match WatchedKind::of(stream) {
            // The name of such an object identifies the tenant or namespace that it affects.
            Some(WatchedKind::Namespace | WatchedKind::Anchor) => Flow::from(&id.name),
            Some(WatchedKind::Tenant) => Flow::Tenant(id.name.clone()),
            Some(
                WatchedKind::Hierarchy
                | WatchedKind::Config
                | WatchedKind::Quota
                | WatchedKind::GeneratedQuota
                | WatchedKind::TenantOwner
                | WatchedKind::Package
                | WatchedKind::PackagePart
                | WatchedKind::Install
                | WatchedKind::Definition
                | host_kinds!()
                | WatchedKind::Volume
                | referent_kinds!(),
            )
            | None => id.namespace.as_ref().map_or(Flow::Cluster, Flow::from),
        };
        self.apply(stream, id, facts, &flow, now);
        self.settle_owners(&flow);
        self.advance(stream, revision, now);
    }

    /// Replaces a stream's cache with a list. Cached objects that the list lacks count as deleted.
    pub(super) fn replace_all(&mut self, stream: Stream, objects: Vec<Observed>, now: Timestamp) {
        let listed: HashSet<&ObjectId> = objects.iter().map(|object| &object.id).collect();
        let mut vanished = self.model.ids(stream);
        vanished.retain(|id| !listed.contains(id));
        for id in vanished {
            self.apply(stream, id, None, &Flow::Resync, now);
        }
        for Observed { id, revision, facts } in objects {
            if facts.is_some() && self.model.revision_of(stream, &id) != Some(revision) {
                self.apply(stream, id, facts, &Flow::Resync, now);
            }
        }
        self.settle_owners(&Flow::Resync);
    }

    fn advance(&mut self, stream: Stream, revision: ResourceVersion, now: Timestamp) {
        if let Some(state) = self.model.state_mut(stream) {
            state.position = revision;
        }
        if stream == Stream::Definitions {
            self.discovery.suspect_change(now);
        }
    }

    pub(super) fn set_health(&mut self, stream: Stream, health: Health) {
        let Some(state) = self.model.state_mut(stream).filter(|s| s.health != health) else {
            return;
        };
        let old = std::mem::replace(&mut state.health, health);
        if matches!(old, Health::Live | Health::Gone) {
            state.live_until = Some(self.now);
        }
        let came_or_went = old == Health::Gone || state.health == Health::Gone;
        if stream == WatchedKind::PackagePart.stream() {
            self.mark_packages(&Flow::Cluster);
        }
        if self.model.temporary(stream).is_some() {
            self.model.packages.is_unresolved = true;
            self.template_watch_changed(stream);
            return self.schedule.wake_parked();
        }
        if came_or_went && WatchedKind::of(stream).is_some() {
            self.requeue(Requeue::Everything, &Flow::Resync);
        }
        self.health_changed();
    }

    /// Wakes the jobs and statuses that wait for a kind to be resolved or its watch to recover.
    pub(super) fn health_changed(&mut self) {
        self.schedule.wake_parked();
        self.model.packages.is_unresolved |= self.model.packages.are_in_use();
        self.mark(Key::Config, Cause::Report, &Flow::Cluster);
        self.mark_tenant_reports(false, &Flow::Resync);
        self.mark_access(None, &Flow::Resync);
        self.mark_installs(None, &Flow::Resync);
        let waiting = self.model.forest.nodes().filter(|node| {
            let anchor = self.model.forest.anchor_of(node);
            anchor.is_some_and(|a| !is_ready(&a.status.conditions))
        });
        for name in waiting.map(|node| node.name.clone()).collect::<Vec<Name>>() {
            self.mark_claims(&name, Cause::Report, &Flow::from(&name));
        }
    }

    /// Stores the object's facts, or forgets it if there are none.
    fn apply(
        &mut self,
        stream: Stream,
        id: ObjectId,
        facts: Option<Facts>,
        flow: &Flow,
        now: Timestamp,
    ) {
        /// Unwraps the facts if they are the given variant, which is the one for this stream.
        macro_rules! only {
            ($sort:path) => {
                facts.and_then(|facts| if let $sort(inner) = facts { Some(inner) } else { None })
            };
        }
        let (forest, tick) = (&mut self.model.forest, self.tick);
        let (namespace, name) = (id.namespace.clone().unwrap_or_default(), id.name.clone());
        let Some(kind) = WatchedKind::of(stream) else {
            return match stream {
                Stream::Objects(kind) if self.model.templates.watches.contains_key(&kind) => {
                    self.set_templated(kind, id, facts, flow)
                }
                Stream::Objects(kind) if self.model.temporary(stream).is_some() => {
                    self.set_watched(kind, id, facts)
                }
                Stream::Objects(kind) => {
                    self.set_object(kind, namespace, name, only!(Facts::Object), flow)
                }
                _ => {}
            };
        };
        match kind {
            WatchedKind::Namespace => {
                let namespace = only!(Facts::Namespace);
                self.set_member(&name, namespace.as_deref(), flow);
                self.mark_volumes(Some(&name), flow);
                if namespace.is_none() {
                    self.sent_by_team.remove(&name);
                }
                let impact = self.model.forest.set_namespace(&name, namespace, tick);
                if let Some(parent) = self.model.forest.node(&name).and_then(|n| n.parent.clone()) {
                    self.mark_if_being_deleted(&parent, flow);
                }
                // The HierarchyConfiguration records the parent, and may have waited for this
                // event.
                self.mark(Key::Hierarchy(name.clone()), Cause::Report, flow);
                self.mark_claims(&name, Cause::Input, flow);
                self.mark(Key::Namespace(name.clone()), Cause::Drift, flow);
                self.spread(&name, impact, flow);
            }
            WatchedKind::Hierarchy if &*name != keys::HIERARCHY_NAME => {}
            WatchedKind::Hierarchy => {
                if facts.is_none()
                    && forest.node(&namespace).is_some_and(|n| n.awaited_parent().is_some())
                {
                    self.model.made_way_at = Some(now);
                }
                let impact = forest.set_hierarchy(&namespace, only!(Facts::Hierarchy), tick);
                self.mark(Key::Config, Cause::Report, &Flow::Cluster);
                self.mark(Key::Hierarchy(namespace.clone()), Cause::Drift, flow);
                if self
                    .model
                    .forest
                    .namespace(&namespace)
                    .is_some_and(|n| n.initial_parent.is_some())
                {
                    self.mark(Key::Namespace(namespace.clone()), Cause::Input, flow);
                }
                self.spread(&namespace, impact, flow);
            }
            WatchedKind::Anchor => {
                let parent = namespace;
                let impact = forest.set_anchor(&parent, &name, only!(Facts::Anchor), tick);
                self.mark(Key::anchor(&parent, &name), Cause::Drift, flow);
                // The old and the new anchor of a namespace that is being reparented wait for each
                // other.
                if self.model.forest.node(&name).is_some_and(|n| n.deletion().reparenting.is_some())
                {
                    self.mark_claims(&name, Cause::Input, flow);
                }
                self.mark(Key::Namespace(name.clone()), Cause::Input, flow);
                self.mark(Key::Hierarchy(name.clone()), Cause::Report, flow);
                // In a cascade, the parent's own anchor may be waiting for this one to go.
                if self.model.forest.node(&parent).is_some_and(|it| it.terminating()) {
                    self.mark_claims(&parent, Cause::Input, flow);
                }
                self.mark(Key::Hierarchy(parent), Cause::Report, flow);
                self.spread(&name, impact, flow);
            }
            WatchedKind::Config if &*name != keys::CONFIG_NAME => {}
            WatchedKind::Config => {
                self.model.config = only!(Facts::Config);
                self.mark(Key::Config, Cause::Drift, &Flow::Cluster);
            }
            WatchedKind::Quota => self.set_quota(namespace, name, only!(Facts::Quota), flow, now),
            WatchedKind::GeneratedQuota if !name.starts_with(keys::GENERATED_QUOTA_NAME) => {
                self.model.quotas.set_plain(&namespace, &name, only!(Facts::PlainQuota));
                self.quota_changed(&QuotaId::Flat(namespace, name));
            }
            WatchedKind::GeneratedQuota => {
                self.set_generated_quota(namespace, name, only!(Facts::GeneratedQuota), flow, now);
            }
            WatchedKind::Tenant => self.set_tenant(name, only!(Facts::Tenant), flow, now),
            WatchedKind::TenantOwner => {
                self.set_tenant_owner(name, only!(Facts::TenantOwner), flow);
            }
            WatchedKind::Package => self.set_package(name, only!(Facts::Package), flow),
            WatchedKind::PackagePart => self.set_part(&id, only!(Facts::Referent), flow),
            WatchedKind::Install => {
                self.set_install(InstallId { namespace, name }, only!(Facts::Install), flow);
            }
            WatchedKind::Definition => {
                self.look_up_defined_by(&name);
                self.set_definition(name, only!(Facts::Definition));
            }
            host_kinds!() => {
                if let Some(kind) = kind.host_kind() {
                    self.model.hosts.set(HolderId { kind, object: id }, only!(Facts::Holder));
                }
            }
            WatchedKind::Volume => {
                self.model.volumes.set(&name, only!(Facts::Volume));
                self.mark(Key::Volume(name), Cause::Drift, flow);
            }
            referent_kinds!() => self.set_referent(kind, &id, only!(Facts::Referent), flow),
        }
    }

    /// Marks the namespaces at or above `name` that have a deadline, as it may hold them up.
    fn mark_deadlines_above(&mut self, name: &Name, flow: &Flow) {
        let forest = &self.model.forest;
        let Some(node) = forest.node(name).filter(|_| forest.has_safeguards()) else { return };
        let mut chain = forest.declared_chain(node);
        chain.retain(|node| node.deletion().deadline.is_some());
        for name in chain.into_iter().map(|node| node.name.clone()).collect::<Vec<Name>>() {
            self.mark(Key::Hierarchy(name.clone()), Cause::Report, flow);
            self.mark(Key::Namespace(name), Cause::Input, flow);
        }
    }

    fn spread(&mut self, name: &Name, impact: Impact, flow: &Flow) {
        self.mark_deadlines_above(name, flow);
        let store = &mut self.model.packages;
        store.is_unresolved |=
            store.concern(name) || impact.parents.iter().any(|it| store.concern(it));
        match impact.reach {
            Reach::Nothing => {}
            Reach::Namespace => self.requeue(Requeue::Namespace(name.clone()), flow),
            Reach::Subtree => self.requeue(Requeue::Subtree(name.clone()), flow),
        }
        for parent in impact.parents {
            // Whether the parent has any children matters to its anchor and its frozen sources.
            if (self.model.forest.node(&parent)).is_some_and(|node| node.children.len() <= 1) {
                self.requeue(Requeue::Namespace(parent.clone()), flow);
            }
            self.mark_quotas_above(&parent, flow);
            self.mark_deadlines_above(&parent, flow);
            self.mark_if_being_deleted(&parent, flow);
            self.mark(Key::Hierarchy(parent), Cause::Report, flow);
        }
    }

    fn set_object(
        &mut self,
        kind: KindId,
        namespace: Name,
        name: Name,
        mut to: Option<Object>,
        flow: &Flow,
    ) {
        let Some(objects) = self.model.kinds.get_mut(kind).map(|kind| &mut kind.objects) else {
            return;
        };
        if !namespace.is_empty() && !self.model.settings.manages(&namespace) {
            return;
        }
        let node = self.model.forest.node(&namespace);
        let is_leaf = node.is_none_or(|node| node.children.is_empty());
        let digest = |object: &Object| Some(object.offer()?.content.digest);
        let before = objects.get(&namespace, &name).and_then(digest);
        if let Some(outdated) = before.filter(|_| before != to.as_ref().and_then(digest)) {
            self.model.contents.remove(outdated);
        }
        if let Some((digest, manifest)) =
            to.as_mut().and_then(Object::take_manifest).filter(|_| !is_leaf)
        {
            self.model.contents.insert(digest, manifest);
        }
        // Most objects in a cluster are in a namespace with no parent or children and need no
        // write. A job for each would double their cost.
        let is_inert = is_leaf
            && node.is_none_or(|node| node.parent.is_none())
            && objects.get(&namespace, &name).is_none()
            && self.model.packages.installs_in(&namespace).next().is_none()
            && to.as_ref().is_some_and(Object::is_sound_source);
        let holders = objects.get(&namespace, &name).and_then(|old| old.holders.as_ref());
        let regrants = holders != to.as_ref().and_then(|new| new.holders.as_ref());
        // The object's install may have been deleted while the controller was down, and may have
        // left objects of other kinds behind too.
        if to.as_ref().and_then(Object::provider) == Some(Provider::Package) {
            self.discovery.also_watch(Provider::Package.watches());
        }
        let counts = (objects.sources, objects.copies);
        let reoffered = objects.set(&namespace, &name, to);
        if counts != (objects.sources, objects.copies) {
            match self.schedule.job(&Key::Config) {
                // The queued job will write the new counts, which is not drift.
                Some(_) => self.hot_loops.forget(&Key::Config),
                None => self.mark(Key::Config, Cause::Report, &Flow::Cluster),
            }
        }
        if let Some(tenant) = tenancy::tenant_named_in(&name).filter(|_| namespace.is_empty()) {
            self.mark(Key::Tenant(tenant.into()), Cause::Report, flow);
        }
        // The grants of a tenant's rules wait for its restrictions to reach their namespace.
        if tenancy::tenant_named_in(&name).is_some()
            && self.model.kinds.get(kind).is_some_and(|it| it.class == Class::Restriction)
        {
            for key in Vec::from_iter(self.schedule.parked_in(&namespace).cloned()) {
                self.mark(key, Cause::Input, flow);
            }
        }
        if regrants {
            self.mark_access(Name::non_empty(&namespace).as_ref(), flow);
        }
        let key = ObjectKey { kind, namespace, name };
        if is_inert && self.schedule.job(&Key::Object(key.clone())).is_none() {
            return;
        }
        self.mark(Key::Object(key.clone()), Cause::Drift, flow);
        self.mark_installs(Some(&key.namespace), flow);
        if reoffered {
            self.requeue(Requeue::Copies(key), flow);
        }
    }
}
