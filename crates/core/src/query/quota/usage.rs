//! Adds up a subtree's quota usage, with the ledger that makes the total safe for admission.
//!
//! To admit an object, the API server updates the status of the namespace's ResourceQuota, with its
//! resourceVersion as a precondition. Before the webhook allows that, it reserves the new usage in
//! the ledger of each hierarchical quota above, by compare-and-swap. The reservation counts until
//! the ResourceQuota's resourceVersion changes: by then the usage is stored, or never will be.
//!
//! Far from the limit, that write also gives namespaces an allowance: usage that they may reach
//! without another write. An allowance counts until its ResourceQuota is voided. The API server
//! shows the webhook the version that it will update, so no replica can miss that, however it lags.

use std::collections::BTreeMap;

use coppice_api::{Ledger, Name, Quantity, Reservation, ResourceList};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Applicable;
use crate::{
    state::{
        Model,
        quotas::{Allowance, Generated},
    },
    types::{ResourceVersion, Stream},
};

/// This bounds the size of a ledger, and how many allowances one request may have to void.
const MAX_ALLOWANCES: usize = 64;
/// An allowance has room for this many charges like the one that it came with.
const CHARGES_ALLOWED: std::ops::RangeInclusive<i64> = 2..=1_000;

/// Whether a sum counts the allowances that have not been spent.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Allowances {
    Counted,
    LeftOut,
}

/// The usage of one hierarchical quota across its subtree.
pub(crate) struct Tally<'a> {
    model: &'a Model,
    quota: Applicable<'a>,
    subtree: Vec<Name>,
    /// The quota's ledger and its allowances, without the entries that have ended.
    ledger: Ledger,
    allowances: Vec<Allowance>,
}

fn amount(list: &ResourceList, resource: &str) -> Quantity {
    list.get(resource).copied().unwrap_or_default()
}

fn raise(list: &mut ResourceList, to: impl IntoIterator<Item = (String, Quantity)>) {
    for (resource, amount) in to {
        let most = list.entry(resource).or_default();
        *most = amount.max(*most);
    }
}

impl<'a> Tally<'a> {
    pub fn new(model: &'a Model, quota: Applicable<'a>) -> Self {
        let blank =
            || Ledger { uid: quota.limit.preconditions.uid.to_string(), ..Ledger::default() };
        let mut ledger = quota.limit.ledger().cloned().unwrap_or_else(blank);
        ledger.reservations.retain(|Reservation { namespace, name, revision, .. }| {
            let current =
                model.quotas.generated(namespace, name).map(|q| q.preconditions.revision.0);
            let open = current == Some(*revision)
                || !model.has_reached(Stream::ResourceQuotas, ResourceVersion(*revision));
            if !open {
                // Readers of this ledger must sync to the usage that replaced the reservation.
                ledger.settled = ledger.settled.max(current.unwrap_or_default());
            }
            open
        });
        let mut allowances = quota.limit.allowances().to_vec();
        allowances.retain(|Allowance { namespace, name, uid, revision, .. }| {
            let current = model.quotas.generated(namespace, name);
            let open = match current.filter(|it| it.preconditions.uid == *uid) {
                Some(current) => current.voided_at < *revision,
                None => !model.has_reached(Stream::ResourceQuotas, ResourceVersion(*revision)),
            };
            if let Some(current) = current.filter(|_| !open) {
                ledger.settled = ledger.settled.max(current.preconditions.revision.0);
            }
            open
        });
        Self { model, quota, subtree: model.forest.subtree(quota.namespace), ledger, allowances }
    }

    /// Returns the merge patch for `status.ledger`.
    pub fn ledger(&self) -> Value {
        let mut ledger = json!(self.ledger);
        if let Some(fields) = ledger.as_object_mut() {
            fields.insert(
                "allowances".into(),
                json!(Some(&self.allowances).filter(|it| !it.is_empty())),
            );
        }
        ledger
    }

    /// Whether the stored ledger has entries that have ended, or belongs to another quota.
    pub fn is_untidy(&self) -> bool {
        let limit = self.quota.limit;
        limit.status.stored.ledger.as_ref().is_some_and(|stored| *stored != self.ledger)
            || limit.allowances() != self.allowances
    }

    pub fn allowances(&self) -> impl Iterator<Item = (&Allowance, Option<&'a Generated>)> {
        self.allowances.iter().map(|it| (it, self.model.quotas.generated(&it.namespace, &it.name)))
    }

    /// Returns when this replica last saw a ResourceQuota of the subtree being voided.
    pub fn last_void(&self) -> Option<Timestamp> {
        let stored = self.subtree.iter().flat_map(|it| self.model.quotas.all_generated(it));
        stored.filter_map(|(_, it)| it.void_seen_at).max()
    }

    pub fn is_full(&self) -> bool {
        self.allowances.len() >= MAX_ALLOWANCES
    }

    pub fn contains(&self, namespace: &Name) -> bool {
        self.subtree.contains(namespace)
    }

    /// Whether the cached ResourceQuotas include the usage of every reservation that has ended.
    pub fn is_complete(&self) -> bool {
        self.model.has_reached(Stream::ResourceQuotas, ResourceVersion(self.ledger.settled))
    }

    /// Returns the stored and reserved usage of the subtree, apart from one namespace.
    pub fn committed_outside(&self, namespace: &Name, allowances: Allowances) -> ResourceList {
        self.sum(self.promises(allowances), Some(namespace))
    }

    /// Returns the stored usage of the subtree.
    pub fn used(&self) -> ResourceList {
        self.sum([].into_iter(), None)
    }

    fn promises(&self, allowances: Allowances) -> impl Iterator<Item = (&Name, &ResourceList)> {
        let allowed = self.allowances.iter().filter(move |_| allowances == Allowances::Counted);
        let reserved = self.ledger.reservations.iter().map(|it| (&it.namespace, &it.used));
        reserved.chain(allowed.map(|it| (&it.namespace, &it.used)))
    }

    /// Adds a reservation. Only one write per resourceVersion can succeed, so only the largest
    /// amount needs to be reserved.
    pub fn reserve(&mut self, mut new: Reservation) {
        new.used.retain(|resource, _| self.quota.spec.hard.contains_key(resource));
        let same = |old: &&mut Reservation| {
            (&old.namespace, &old.name, old.revision) == (&new.namespace, &new.name, new.revision)
        };
        match self.ledger.reservations.iter_mut().find(same) {
            Some(old) => raise(&mut old.used, new.used),
            None => self.ledger.reservations.push(new),
        }
    }

    /// Returns the room that each namespace may have ahead of its usage, for charges that grow by
    /// `growth`. Together they get at most half of what is left, and near the limit nothing.
    pub fn headroom(&self, growth: &ResourceList) -> Option<ResourceList> {
        let (hard, committed) =
            (&self.quota.spec.hard, self.sum(self.promises(Allowances::Counted), None));
        let shares = 2 * self.subtree.len().min(MAX_ALLOWANCES) as i64;
        let fit = growth.iter().map(|(resource, &each)| {
            amount(hard, resource).saturating_sub(amount(&committed, resource)).share_of(each)
                as i64
        });
        let charges = (fit.min()? / shares).min(*CHARGES_ALLOWED.end());
        let headroom =
            growth.iter().map(|(resource, each)| (resource.clone(), each.saturating_mul(charges)));
        CHARGES_ALLOWED.contains(&charges).then(|| headroom.collect())
    }

    /// Allows the ResourceQuota `name` in `namespace` this headroom above `used`. In a small subtree
    /// the other namespaces get theirs too, which saves each of them a write.
    pub fn allow(
        &mut self,
        namespace: &Name,
        name: &Name,
        used: &ResourceList,
        headroom: &ResourceList,
    ) {
        let is_small = self.subtree.len() <= MAX_ALLOWANCES;
        let others = self.subtree.iter().filter(|&other| is_small && other != namespace);
        for holder in [namespace].into_iter().chain(others) {
            let stored = self.model.quotas.generated(holder, name);
            // A ResourceQuota from another cluster's backup can look voided for a long time to come.
            let Some(stored) = stored.filter(|it| it.voided_at < it.preconditions.revision.0)
            else {
                continue;
            };
            let (uid, revision) = (&stored.preconditions.uid, stored.preconditions.revision.0);
            let used = if holder == namespace { used } else { &stored.status.used };
            let used = headroom
                .iter()
                .map(|(it, room)| (it.clone(), amount(used, it).saturating_add(*room)));
            let has_space = !self.is_full();
            match self
                .allowances
                .iter_mut()
                .find(|it| (&it.namespace, &it.name, &it.uid) == (holder, name, uid))
            {
                Some(old) => raise(&mut old.used, used),
                None if has_space => {
                    let (namespace, name, uid) = (holder.clone(), name.clone(), uid.clone());
                    self.allowances.push(Allowance {
                        namespace,
                        name,
                        uid,
                        revision,
                        used: used.collect(),
                    });
                }
                None => {}
            }
        }
    }

    fn sum<'p>(
        &self,
        promises: impl Iterator<Item = (&'p Name, &'p ResourceList)>,
        without: Option<&Name>,
    ) -> ResourceList {
        let spec = self.quota.spec;
        let mut reserved: BTreeMap<&Name, Vec<&ResourceList>> = BTreeMap::new();
        for (namespace, used) in promises {
            reserved.entry(namespace).or_default().push(used);
        }
        let mut total: ResourceList =
            spec.hard.keys().map(|key| (key.clone(), Quantity::ZERO)).collect();
        for namespace in self.subtree.iter().filter(|&it| Some(it) != without) {
            // ResourceQuotas of one scope count the same objects.
            let stored = (self.model.quotas.all_generated(namespace))
                .filter(|(_, quota)| quota.spec.scope_selector == spec.scope_selector)
                .map(|(_, quota)| &quota.status.used);
            let counts: Vec<&ResourceList> =
                stored.chain(reserved.remove(namespace).unwrap_or_default()).collect();
            for (resource, total) in &mut total {
                let most = counts.iter().filter_map(|used| used.get(resource)).max();
                *total = total.saturating_add(most.copied().unwrap_or_default());
            }
        }
        total
    }
}
