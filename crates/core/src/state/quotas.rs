//! The cache of HierarchicalResourceQuotas, of the generated ResourceQuotas that enforce them, and
//! of the room in all others.

use std::collections::BTreeMap;

use coppice_api::{
    Ledger, Metadata, Name, Quantity, QuotaSpec, QuotaStatus, Reservation, ResourceList, keys,
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::facts::Custom;
use crate::{
    json::field,
    types::{Fingerprint, ObjectId, Preconditions, ResourceVersion},
};

/// A HierarchicalResourceQuota.
pub(crate) type Limit = Custom<QuotaSpec, LimitStatus>;

#[derive(Debug, Default, Deserialize)]
#[serde(from = "Value")]
pub(crate) struct LimitStatus {
    pub stored: QuotaStatus,
    /// This is `status.ledger.allowances`. [`Ledger`] is released, and cannot gain a field.
    allowances: Vec<Allowance>,
    /// When this replica first saw the present `status.used`.
    pub counted_at: Timestamp,
}

impl From<Value> for LimitStatus {
    fn from(status: Value) -> Self {
        let allowances = status.get("ledger").and_then(|it| field(it, "allowances").ok());
        let stored = QuotaStatus::deserialize(status).unwrap_or_default();
        Self { stored, allowances: allowances.unwrap_or_default(), counted_at: Timestamp::MIN }
    }
}

/// The usage that a generated ResourceQuota may reach without a reservation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Allowance {
    pub namespace: Name,
    pub name: Name,
    pub uid: Box<str>,
    /// The allowance lasts until the ResourceQuota is voided at this resourceVersion or a later one.
    pub revision: u64,
    pub used: ResourceList,
}

/// Returns the resourceVersion at which a ResourceQuota was last voided.
pub(crate) fn voided_at(metadata: &Metadata) -> u64 {
    metadata.annotations.get(keys::VOIDED).and_then(|it| it.parse().ok()).unwrap_or_default()
}

/// A ResourceQuota that Coppice has not generated. It matters only to the copies that it refuses.
#[derive(Debug)]
pub(crate) struct Plain {
    pub revision: ResourceVersion,
    /// What is left of each resource.
    pub room: Box<[(Name, Quantity)]>,
}

impl Plain {
    /// A team could list any number of resources.
    const MAX_RESOURCES: usize = 64;

    pub fn read(json: &Value, revision: ResourceVersion) -> Self {
        let QuotaStatus { hard, used, .. } = field(json, "status").unwrap_or_default();
        let room = hard.keys().filter_map(|it| Some((Name::from(&**it), room(&hard, &used, it)?)));
        Self { revision, room: room.take(Self::MAX_RESOURCES).collect() }
    }
}

/// Returns what is left of a resource, if it is limited.
pub(crate) fn room(hard: &ResourceList, used: &ResourceList, resource: &str) -> Option<Quantity> {
    Some(hard.get(resource)?.saturating_sub(used.get(resource).copied().unwrap_or_default()))
}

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
    pub voided_at: u64,
    /// When this replica saw `voided_at` change.
    pub void_seen_at: Option<Timestamp>,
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
            voided_at: voided_at(metadata),
            void_seen_at: None,
            seen_at: Timestamp::UNIX_EPOCH,
        }
    }
}

impl Limit {
    pub fn ledger(&self) -> Option<&Ledger> {
        self.status.stored.ledger.as_ref().filter(|ledger| *ledger.uid == *self.preconditions.uid)
    }

    pub fn allowances(&self) -> &[Allowance] {
        self.ledger().map_or(&[], |_| &self.status.allowances)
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
    plain: BTreeMap<(Name, Name), Plain>,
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

    pub fn limited_namespaces(&self) -> impl Iterator<Item = &Name> {
        self.limits.keys()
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

    pub fn plain(&self, namespace: &Name, name: &Name) -> Option<&Plain> {
        self.plain.get(&(namespace.clone(), name.clone()))
    }

    /// Returns the ids of the ResourceQuotas, generated or not.
    pub fn resource_quota_ids(&self) -> Vec<ObjectId> {
        let plain = self.plain.keys().cloned();
        let plain = plain.map(|(namespace, name)| ObjectId { namespace: Some(namespace), name });
        ids(&self.generated).into_iter().chain(plain).collect()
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
        mut to: Option<Box<Limit>>,
        now: Timestamp,
    ) -> bool {
        if let Some((new, old)) =
            to.as_mut().map(|it| &mut it.status).zip(self.limit(namespace, name))
        {
            let is_same = new.stored.used == old.status.stored.used;
            new.counted_at = if is_same { old.status.counted_at } else { now };
        }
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

    pub fn set_plain(&mut self, namespace: &Name, name: &Name, to: Option<Plain>) {
        let key = (namespace.clone(), name.clone());
        match to {
            Some(quota) => self.plain.insert(key, quota),
            None => self.plain.remove(&key),
        };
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
            new.void_seen_at = self.generated(namespace, name).and_then(|old| {
                if old.voided_at == new.voided_at { old.void_seen_at } else { Some(now) }
            });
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
