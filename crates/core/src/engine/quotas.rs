//! Applies the events of quotas, whose effects travel up the tree as well as down.

use coppice_api::Name;
use jiff::Timestamp;

use super::{Engine, requeues::Requeue, schedule::Cause, share::Flow};
use crate::{
    plan::Key,
    query::quota::{self, QuotaId},
    state::quotas::{Generated, Limit},
};

impl Engine {
    pub(super) fn set_quota(
        &mut self,
        namespace: Name,
        name: Name,
        to: Option<Box<Limit>>,
        flow: &Flow,
        now: Timestamp,
    ) {
        for reserved in to.iter().flat_map(|limit| limit.reservations()) {
            let (namespace, name) = (reserved.namespace.clone(), reserved.name.clone());
            self.mark(Key::GeneratedQuota { namespace, name }, Cause::Report, flow);
        }
        if self.model.quotas.set_limit(&namespace, &name, to, now) {
            self.requeue(Requeue::Subtree(namespace.clone()), flow);
        }
        self.quota_changed(&QuotaId::Hierarchical(namespace.clone(), name.clone()));
        // Admission updates the quota's ledger all the time, which must not count as a hot loop.
        self.mark(Key::Quota { namespace, name }, Cause::Report, flow);
    }

    pub(super) fn set_generated_quota(
        &mut self,
        namespace: Name,
        name: Name,
        to: Option<Box<Generated>>,
        flow: &Flow,
        now: Timestamp,
    ) {
        let is_pending = |engine: &Self| {
            engine
                .model
                .forest
                .node(&namespace)
                .is_some_and(|node| quota::is_pending(&engine.model, node))
        };
        let was_pending = is_pending(self);
        let came_or_went = to.is_some() != self.model.quotas.generated(&namespace, &name).is_some();
        self.model.quotas.set_generated(&namespace, &name, to, now);
        if came_or_went || was_pending && !is_pending(self) {
            self.requeue(Requeue::Namespace(namespace.clone()), flow);
        }
        self.mark_quotas_above(&namespace, flow);
        self.quota_changed(&QuotaId::Flat(namespace.clone(), name.clone()));
        // This does not count as drift, so a removed limit is restored without hot loop backoff.
        self.mark(Key::GeneratedQuota { namespace, name }, Cause::Report, flow);
    }

    /// Marks the quotas whose sums include the namespace.
    pub(super) fn mark_quotas_above(&mut self, namespace: &Name, flow: &Flow) {
        let node = self.model.forest.node(namespace);
        let above = node.map(|node| quota::applicable(&self.model, node)).unwrap_or_default();
        let keys = above
            .iter()
            .map(|q| Key::Quota { namespace: q.namespace.clone(), name: q.name.clone() });
        for key in keys.collect::<Vec<Key>>() {
            self.mark(key, Cause::Report, flow);
        }
    }
}
