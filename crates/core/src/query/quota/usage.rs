//! Adds up a subtree's quota usage, with the ledger that makes the total safe for admission.
//!
//! To admit an object, the API server updates the status of the namespace's ResourceQuota, with its
//! resourceVersion as a precondition. Before the webhook allows that, it reserves the new usage in
//! the ledger of each hierarchical quota above, by compare-and-swap. The reservation counts until
//! the ResourceQuota's resourceVersion changes: by then the usage is stored, or never will be.

use std::collections::BTreeMap;

use coppice_api::{Ledger, Name, Quantity, Reservation, ResourceList};

use super::Applicable;
use crate::{
    state::Model,
    types::{ResourceVersion, Stream},
};

/// The usage of one hierarchical quota across its subtree.
pub(crate) struct Tally<'a> {
    model: &'a Model,
    quota: Applicable<'a>,
    /// The quota's ledger, without the reservations that have ended.
    pub ledger: Ledger,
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
        Self { model, quota, ledger }
    }

    /// Whether the cached ResourceQuotas include the usage of every reservation that has ended.
    pub fn is_complete(&self) -> bool {
        self.model.has_reached(Stream::ResourceQuotas, ResourceVersion(self.ledger.settled))
    }

    /// Returns the stored and reserved usage of the subtree, apart from one namespace.
    pub fn committed_outside(&self, namespace: &Name) -> ResourceList {
        self.sum(&self.ledger.reservations, Some(namespace))
    }

    /// Adds a reservation. Only one write per resourceVersion can succeed, so only the largest
    /// amount needs to be reserved.
    pub fn reserve(&mut self, mut new: Reservation) {
        new.used.retain(|resource, _| self.quota.spec.hard.contains_key(resource));
        let same = |old: &&mut Reservation| {
            (&old.namespace, &old.name, old.revision) == (&new.namespace, &new.name, new.revision)
        };
        match self.ledger.reservations.iter_mut().find(same) {
            Some(old) => {
                for (resource, amount) in new.used {
                    let most = old.used.entry(resource).or_default();
                    *most = amount.max(*most);
                }
            }
            None => self.ledger.reservations.push(new),
        }
    }

    pub fn sum(&self, reservations: &[Reservation], without: Option<&Name>) -> ResourceList {
        let spec = self.quota.spec;
        let mut reserved: BTreeMap<&Name, Vec<&ResourceList>> = BTreeMap::new();
        for reservation in reservations {
            reserved.entry(&reservation.namespace).or_default().push(&reservation.used);
        }
        let mut total: ResourceList =
            spec.hard.keys().map(|key| (key.clone(), Quantity::ZERO)).collect();
        for namespace in self.model.forest.subtree(self.quota.namespace) {
            if Some(&namespace) == without {
                continue;
            }
            // ResourceQuotas of one scope count the same objects.
            let stored = (self.model.quotas.all_generated(&namespace))
                .filter(|(_, quota)| quota.spec.scope_selector == spec.scope_selector)
                .map(|(_, quota)| &quota.status.used);
            let counts: Vec<&ResourceList> =
                stored.chain(reserved.remove(&namespace).unwrap_or_default()).collect();
            for (resource, total) in &mut total {
                let most = counts.iter().filter_map(|used| used.get(resource)).max();
                *total = total.saturating_add(most.copied().unwrap_or_default());
            }
        }
        total
    }
}
