//! Runs the watches that the Tenants' templates need, and marks the objects that a change affects.

use std::{mem::take, sync::Arc};

use coppice_api::Name;

use super::{
    Engine, Role, answers::FAILURES_TO_REPORT, protocol::Action, schedule::Cause, share::Flow,
};
use crate::{
    features::tenants::templates,
    plan::Key,
    state::{
        Facts, StreamState, Watch,
        templates::bytes_in_each_namespace,
        temporary::{Purpose, WatchId},
        tenants::TenantObject,
    },
    types::{KindId, ObjectId, ObjectKey, Stream},
};

impl Engine {
    /// Notes a change of a Tenant that matters to its templates. Call it before the model changes.
    pub(super) fn set_templates(&mut self, name: &Name, to: Option<&TenantObject>) {
        let old = self.model.tenants.entry(name).map(|it| &*it.object);
        let is_same = old.zip(to).is_some_and(|(old, new)| {
            old.asks_the_same_as(new) && old.status.object_kinds == new.status.object_kinds
        });
        if is_same || !old.into_iter().chain(to).any(TenantObject::uses_templates) {
            return;
        }
        let store = &mut self.model.templates;
        match to.and_then(|it| it.spec.as_ref().ok()) {
            Some(spec) => store.bytes.insert(name.clone(), bytes_in_each_namespace(spec)),
            None => store.bytes.remove(name),
        };
        // A standby starts from scratch when it is elected.
        store.changed.extend((self.role != Role::Observer).then(|| name.clone()));
    }

    /// Notes a failed write, and returns whether a template's name is taken for good. No watch shows
    /// the object that has it, so at first the cache may only be behind.
    pub(super) fn template_failed(&mut self, key: &Key, cause: &str) -> bool {
        let Key::Templated(_) = key else { return false };
        let failures = self.schedule.job(key).map_or(0, |job| job.failures);
        // The namespace no longer waits for this write.
        if let Some(namespace) = key.lane().filter(|_| failures == 1) {
            self.mark_claims(namespace, Cause::Report, &Flow::from(namespace));
        }
        templates::is_name_taken(cause) && failures >= FAILURES_TO_REPORT
    }

    /// Applies an event of an object that comes from a template, or of a source.
    pub(super) fn set_templated(
        &mut self,
        kind: KindId,
        id: ObjectId,
        facts: Option<Facts>,
        flow: &Flow,
    ) {
        let Some(watch) = self.model.temporary.get_mut(kind) else { return };
        let before = watch.applied.get(&id).map(|it| it.owner.clone());
        if !watch.set(id.clone(), facts) {
            return;
        }
        let after = watch.applied.get(&id).map(|it| it.owner.clone());
        let purpose = self.model.templates.watches.get(&kind).map(|it| &it.purpose);
        if purpose != Some(&Purpose::Templated) {
            return self.template_watch_changed(Stream::Objects(kind));
        }
        self.mark(Key::Templated(ObjectKey::new(kind, id)), Cause::Drift, flow);
        for tenant in before.into_iter().chain(after) {
            self.mark(Key::Tenant(tenant), Cause::Report, flow);
        }
    }

    /// Has the objects of the tenants that need a watch planned again.
    pub(super) fn template_watch_changed(&mut self, stream: Stream) {
        let (store, Stream::Objects(kind)) = (&mut self.model.templates, stream) else { return };
        store.changed_watches.extend(store.watches.contains_key(&kind).then_some(kind));
    }

    pub(super) fn mark_templated(&mut self, keys: Vec<ObjectKey>, flow: &Flow) {
        keys.into_iter().for_each(|key| self.mark(Key::Templated(key), Cause::Input, flow));
    }

    pub(super) fn mark_all_templated(&mut self, flow: &Flow) {
        let tenants = Vec::from_iter(templates::tenants_using(&self.model).cloned());
        self.model.templates.changed.extend(tenants);
        self.mark_stored(|_, _| true, flow);
    }

    fn mark_stored(&mut self, is_affected: impl Fn(KindId, &Name) -> bool, flow: &Flow) {
        let mut keys = Vec::new();
        for (kind, watch) in templates::object_watches(&self.model) {
            let affected = watch.applied.iter().filter(|(_, it)| is_affected(kind, &it.owner));
            keys.extend(affected.map(|(id, _)| ObjectKey::new(kind, id.clone())));
        }
        self.mark_templated(keys, flow);
    }

    /// Marks the Tenants that use templates, since a kind may have come or gone.
    pub(super) fn kinds_discovered(&mut self) {
        for name in Vec::from_iter(templates::tenants_using(&self.model).cloned()) {
            if self.model.templates.demand_of(&name) != Some(&templates::demand(&self.model, &name))
            {
                self.model.templates.changed.insert(name.clone());
            }
            self.mark(Key::Tenant(name), Cause::Report, &Flow::Cluster);
        }
    }

    /// Brings the watches up to date and marks what has changed. Returns whether that was due.
    pub(super) fn resolve_templates(&mut self) -> bool {
        let store = &mut self.model.templates;
        let (mut changed, kinds) = (take(&mut store.changed), take(&mut store.changed_watches));
        if changed.is_empty() && kinds.is_empty() {
            return false;
        }
        changed.iter().for_each(|tenant| self.renew_demand(tenant));
        self.stop_template_watches();
        let store = &self.model.templates;
        for (kind, id) in kinds.iter().filter_map(|&it| Some((it, store.watches.get(&it)?))) {
            changed.extend(store.by_watch.get(id).cloned());
            // An interruption is reported once it has lasted.
            let broken = self.model.temporary.get(kind).and_then(|it| it.state.broken_from());
            if let Some(at) = broken.filter(|&at| self.now < at) {
                self.timers.extend(store.by_watch.get(id).map(|it| (at, Key::Tenant(it.clone()))));
            }
        }
        let is_affected = |kind, tenant: &Name| kinds.contains(&kind) || changed.contains(tenant);
        self.mark_stored(is_affected, &Flow::Cluster);
        for tenant in changed {
            let flow = Flow::Tenant(tenant.clone());
            self.mark_templated(templates::keys_of(&self.model, &tenant), &flow);
            self.mark(Key::Tenant(tenant), Cause::Report, &flow);
        }
        true
    }

    /// Works out what a tenant needs, and starts the watches that do not run yet.
    fn renew_demand(&mut self, tenant: &Name) {
        let (demand, model) = (templates::demand(&self.model, tenant), &mut self.model);
        for id in &demand.watches {
            if model.temporary.find(id).is_none() {
                let kind = model.kinds.issue_id();
                let state = StreamState::new(Arc::clone(&id.resource), Some(self.now));
                model.temporary.add(id.clone(), kind, state);
                model.templates.watches.insert(kind, id.clone());
                self.outbox.push_back(Action::Watch(Watch::temporary(kind, id, &model.settings)));
            }
        }
        if demand.lacks_a_kind && !model.templates.lacks_a_kind() {
            self.discovery.suspect_change(self.now);
        }
        let last = model.templates.set_demand(tenant, demand);
        self.mark_templated(
            templates::singles_in(&self.model, &last),
            &Flow::Tenant(tenant.clone()),
        );
    }

    /// A watch of the objects goes on when no Tenant needs it, to catch a create that lands late.
    fn stop_template_watches(&mut self) {
        let model = &mut self.model;
        let is_over = |kind: &KindId, id: &mut WatchId| {
            model.templates.by_watch.get(id).next().is_none()
                && (id.purpose != Purpose::Templated
                    || model.temporary.get(*kind).is_none_or(|it| it.is_gone()))
        };
        for (kind, id) in Vec::from_iter(model.templates.watches.extract_if(.., is_over)) {
            let stream = Stream::Objects(kind);
            self.model.temporary.retain(|it| *it != id);
            self.work.remove(&stream);
            self.outbox.push_back(Action::Unwatch(stream));
            let found = self.findings.keys().filter(|key| key.stream() == stream);
            for key in Vec::from_iter(found.cloned()) {
                self.mark(key, Cause::Input, &Flow::Cluster);
            }
        }
    }

    /// Drops the body of an object that needs no write, so that the model keeps only its digest.
    pub(super) fn forget_body(&mut self, key: &ObjectKey) {
        let (id, model) = (key.id(), &mut self.model);
        let stored = model.temporary.get(key.kind).and_then(|it| it.applied.get(&id));
        if stored.is_some_and(|it| it.body.is_some())
            && templates::is_compared(model, key)
            && let Some(it) =
                model.temporary.get_mut(key.kind).and_then(|it| it.applied.get_mut(&id))
        {
            it.body = None;
        }
    }
}
