//! The cache of HierarchicalResourceQuotas, and of the generated ResourceQuotas that enforce them.

use std::collections::BTreeMap;

use coppice_api::{Ledger, Metadata, Name, QuotaSpec, QuotaStatus, Reservation, keys};
use jiff::Timestamp;
use serde_json::Value;

use super::facts::Custom;
use crate::{
    json::field,
    types::{Fingerprint, ObjectId, Preconditions, ResourceVersion},
};

/// A HierarchicalResourceQuota.
pub(crate) type Limit = Custom<QuotaSpec, QuotaStatus>;

/// A ResourceQuota whose name marks it as generated.
#[derive(Debug)]
pub(crate) struct Generated {
    pub preconditions: Preconditions,
    pub terminating: bool,
    pub spec: QuotaSpec,
    pub status: QuotaStatus,
    /// Whether it has the label that admission selects, and the annotation that stops propagation.
    pub is_marked: bool,
    /// Whether `spec.scopes` is set. Coppice never writes that field, and no update can clear it.
    pub has_scopes: bool,
    pub seen_at: Timestamp,
}

impl Generated {
    pub fn read(json: &Value, metadata: &Metadata, preconditions: Preconditions) -> Self {
        let is_true = |value: Option<&String>| value.is_some_and(|value| value == "true");
        Self {
            preconditions,
            terminating: metadata.deletion_timestamp.is_some(),
            spec: field(json, "spec").unwrap_or_default(),
            status: field(json, "status").unwrap_or_default(),
            is_marked: is_true(metadata.labels.get(keys::GENERATED_QUOTA))
                && is_true(metadata.annotations.get(keys::NONE)),
            has_scopes: json.pointer("/spec/scopes").is_some(),
            seen_at: Timestamp::UNIX_EPOCH,
        }
    }
}

impl Limit {
    pub fn ledger(&self) -> Option<&Ledger> {
        self.status.ledger.as_ref().filter(|ledger| *ledger.uid == *self.preconditions.uid)
    }

    pub fn reservations(&self) -> &[Reservation] {
        self.ledger().map_or(&[], |ledger| &ledger.reservations)
    }
}

type ByNamespace<T> = BTreeMap<Name, BTreeMap<Name, Box<T>>>;

#[derive(Debug, Default)]
pub(crate) struct Quotas {
    limits: ByNamespace<Limit>,
    /// The fingerprint of all HierarchicalResourceQuotas.
    fingerprint: Fingerprint,
    generated: ByNamespace<Generated>,
    /// When this replica first saw a reservation on each version of a ResourceQuota, so that expiry
    /// compares no two clocks.
    reserved_at: BTreeMap<(Name, Name), BTreeMap<ResourceVersion, Timestamp>>,
}

impl Quotas {
    pub fn has_limits(&self) -> bool {
        !self.limits.is_empty()
    }

    /// Whether so few namespaces have a hierarchical quota that one cluster-wide list is about as
    /// fast as a list in one namespace.
    pub fn has_few_limits(&self) -> bool {
        self.limits.len() <= 16
    }

    pub fn limit(&self, namespace: &str, name: &str) -> Option<&Limit> {
        Some(self.limits.get(namespace)?.get(name)?)
    }

    pub fn limits(&self, namespace: &str) -> impl Iterator<Item = (&Name, &Limit)> + use<'_> {
        self.limits.get(namespace).into_iter().flatten().map(|(name, limit)| (name, &**limit))
    }

    pub fn generated(&self, namespace: &str, name: &str) -> Option<&Generated> {
        Some(self.generated.get(namespace)?.get(name)?)
    }

    pub fn all_generated(
        &self,
        namespace: &str,
    ) -> impl Iterator<Item = (&Name, &Generated)> + use<'_> {
        self.generated.get(namespace).into_iter().flatten().map(|(name, quota)| (name, &**quota))
    }

    pub fn limit_ids(&self) -> Vec<ObjectId> {
        ids(&self.limits)
    }

    pub fn generated_ids(&self) -> Vec<ObjectId> {
        ids(&self.generated)
    }

    /// Returns the fingerprint of the hierarchical quotas in one namespace, or in all.
    pub fn fingerprint(&self, namespace: Option<&Name>) -> Fingerprint {
        let revision = |limit: &Limit| limit.preconditions.revision;
        match namespace {
            Some(namespace) => self.limits(namespace).map(|(_, limit)| revision(limit)).collect(),
            None => self.fingerprint,
        }
    }

    /// Returns when a reservation on this version of the ResourceQuota was first seen.
    pub fn reserved_since(
        &self,
        namespace: &Name,
        name: &Name,
        revision: ResourceVersion,
    ) -> Option<Timestamp> {
        self.reserved_at.get(&(namespace.clone(), name.clone()))?.get(&revision).copied()
    }

    /// Stores or removes a hierarchical quota, and returns whether its spec has changed.
    pub fn set_limit(
        &mut self,
        namespace: &Name,
        name: &Name,
        to: Option<Box<Limit>>,
        now: Timestamp,
    ) -> bool {
        let changed =
            self.limit(namespace, name).map(|old| &old.spec) != to.as_ref().map(|new| &new.spec);
        for Reservation { namespace, name, revision, .. } in
            to.iter().flat_map(|new| new.reservations())
        {
            if self
                .generated(namespace, name)
                .is_none_or(|quota| quota.preconditions.revision.0 <= *revision)
            {
                let versions = self.reserved_at.entry((namespace.clone(), name.clone()));
                versions.or_default().entry(ResourceVersion(*revision)).or_insert(now);
            }
        }
        let versions = [self.limit(namespace, name), to.as_deref()]
            .map(|l| l.map(|l| l.preconditions.revision));
        versions.into_iter().flatten().for_each(|revision| self.fingerprint.toggle(revision));
        set(&mut self.limits, namespace, name, to);
        changed
    }

    pub fn set_generated(
        &mut self,
        namespace: &Name,
        name: &Name,
        mut to: Option<Box<Generated>>,
        now: Timestamp,
    ) {
        let key = (namespace.clone(), name.clone());
        let reserved = self.reserved_at.remove(&key);
        if let Some(new) = &mut to {
            new.seen_at = now;
            let still =
                reserved.map(|mut versions| versions.split_off(&new.preconditions.revision));
            self.reserved_at
                .extend(still.filter(|still| !still.is_empty()).map(|still| (key, still)));
        }
        set(&mut self.generated, namespace, name, to);
    }
}

fn set<T>(all: &mut ByNamespace<T>, namespace: &Name, name: &Name, to: Option<Box<T>>) {
    let objects = all.entry(namespace.clone()).or_default();
    match to {
        Some(new) => objects.insert(name.clone(), new),
        None => objects.remove(name),
    };
    if objects.is_empty() {
        all.remove(namespace);
    }
}

fn ids<T>(all: &ByNamespace<T>) -> Vec<ObjectId> {
    let id = |namespace: &Name, name: &Name| ObjectId {
        namespace: Some(namespace.clone()),
        name: name.clone(),
    };
    all.iter()
        .flat_map(|(namespace, objects)| objects.keys().map(move |name| id(namespace, name)))
        .collect()
}
