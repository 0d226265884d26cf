//! The usage that one review asks for.

use coppice_api::{
    Name, Quantity, QuotaSpec, QuotaStatus, Reservation, ResourceList, ScopeSelector,
};
use serde_json::Value;

use crate::{
    admission::{Hook, PendingReview},
    json::field,
    query::quota::Applicable,
    types::ResourceVersion,
};

/// The update by which the API server charges a namespace for one or more new objects.
#[derive(Clone, Debug)]
pub struct Charge {
    /// The namespace and the name of the ResourceQuota.
    pub(super) namespace: Name,
    pub(super) name: Name,
    pub(super) revision: ResourceVersion,
    scope_selector: ScopeSelector,
    pub(super) hard: ResourceList,
    pub(super) before: ResourceList,
    pub(super) after: ResourceList,
}

/// A resource for which a quota has no room.
pub(super) struct Excess<'a> {
    pub resource: &'a String,
    pub requested: Quantity,
    pub used: Quantity,
    pub limit: Quantity,
}

impl Charge {
    /// Returns the charge that a review is about, if it is one of quota usage.
    pub fn of(pending: &PendingReview) -> Option<Self> {
        let (review, old) = (&pending.review, pending.old.as_ref());
        let old = old.filter(|_| review.hook == Hook::Usage)?;
        let used = |json: &Value| field::<QuotaStatus>(json, "status").unwrap_or_default().used;
        let spec: QuotaSpec = field(&review.object, "spec").unwrap_or_default();
        Some(Self {
            namespace: old.namespace.clone()?,
            name: old.name.clone(),
            revision: old.resource_version.parse().ok()?,
            scope_selector: spec.scope_selector,
            hard: spec.hard,
            before: used(&review.old_object),
            after: used(&review.object),
        })
    }

    pub(super) fn counts_against(&self, quota: &Applicable<'_>) -> bool {
        quota.spec.scope_selector == self.scope_selector && !self.growth_within(quota).is_empty()
    }

    /// Returns the resources that grow and that the quota limits, and by how much.
    pub(super) fn growth_within(&self, quota: &Applicable<'_>) -> ResourceList {
        let all = quota.spec.hard.keys().map(|resource| (resource.clone(), self.growth(resource)));
        all.filter(|(_, growth)| *growth > Quantity::ZERO).collect()
    }

    pub(super) fn reservation(&self) -> Reservation {
        let Self { namespace, name, revision, after, .. } = self.clone();
        Reservation { namespace, name, revision: revision.0, used: after }
    }

    fn growth(&self, resource: &str) -> Quantity {
        let amount = |list: &ResourceList| list.get(resource).copied().unwrap_or_default();
        amount(&self.after).saturating_sub(amount(&self.before))
    }

    pub(super) fn excesses<'a>(
        &self,
        quota: Applicable<'a>,
        elsewhere: &ResourceList,
    ) -> Vec<Excess<'a>> {
        let excess = |(resource, &limit): (&'a String, &Quantity)| {
            let limit = limit.rounded_up_to_thousandths();
            let amounts = [elsewhere, &self.before]
                .map(|list| list.get(resource).copied().unwrap_or_default());
            let (requested, used) = (self.growth(resource), amounts[0].saturating_add(amounts[1]));
            (requested > Quantity::ZERO && used.saturating_add(requested) > limit)
                .then_some(Excess { resource, requested, used, limit })
        };
        quota.spec.hard.iter().filter_map(excess).collect()
    }

    /// Whether the charge covers several objects. The API server batches concurrent requests.
    pub(super) fn is_batch(&self) -> bool {
        const COUNTS: [&str; 7] = [
            "configmaps",
            "persistentvolumeclaims",
            "pods",
            "replicationcontrollers",
            "resourcequotas",
            "secrets",
            "services",
        ];
        let counts = self
            .after
            .keys()
            .filter(|key| key.starts_with("count/") || COUNTS.contains(&key.as_str()));
        counts.into_iter().any(|resource| self.growth(resource) > Quantity::ONE)
    }
}
