//! The hostnames that Ingresses use.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use coppice_api::{
    Name,
    json::{elements, text},
};
use serde_json::Value;

use crate::types::{ObjectId, Preconditions};

/// How many deleted Ingresses are remembered. Forgetting one only delays the release of its hosts.
const MAX_DELETED: usize = 256;
const WILDCARD: &str = "*";

/// A hostname or a wildcard. Those of one domain sort together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Host {
    domain: Name,
    label: Name,
}

impl Host {
    pub fn new(host: &str) -> Self {
        let (label, domain) = host.split_once('.').unwrap_or((host, ""));
        Self { domain: domain.into(), label: label.into() }
    }

    pub fn is_wildcard(&self) -> bool {
        *self.label == *WILDCARD
    }

    /// Whether some request could match both. As in an Ingress, `*` stands for one label.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.domain == other.domain
            && (self.label == other.label || self.is_wildcard() || other.is_wildcard())
    }
}

/// Returns the hosts that an Ingress uses. A wildcard under `tls` only describes a certificate,
/// which tenants often share.
pub(crate) fn hosts_of(ingress: &Value) -> BTreeSet<&str> {
    let routed = elements(ingress, "/spec/rules").iter().map(|rule| text(rule, "/host"));
    let secured = elements(ingress, "/spec/tls").iter().flat_map(|tls| elements(tls, "/hosts"));
    let secured = secured.filter_map(Value::as_str).filter(|host| !host.starts_with(WILDCARD));
    routed.chain(secured).filter(|host| !host.is_empty()).collect()
}

#[derive(Debug)]
pub(crate) struct Ingress {
    pub preconditions: Preconditions,
    pub generation: i64,
    pub hosts: Vec<Host>,
}

#[derive(Debug, Default)]
pub(crate) struct Ingresses {
    all: BTreeMap<ObjectId, Box<Ingress>>,
    by_host: BTreeMap<Host, BTreeSet<ObjectId>>,
    /// The UIDs of the Ingresses that were deleted last.
    deleted: VecDeque<Box<str>>,
}

impl Ingresses {
    pub fn get(&self, id: &ObjectId) -> Option<&Ingress> {
        Some(self.all.get(id)?)
    }

    pub fn ids(&self) -> Vec<ObjectId> {
        self.all.keys().cloned().collect()
    }

    pub fn was_deleted(&self, uid: &str) -> bool {
        self.deleted.iter().any(|it| **it == *uid)
    }

    /// Returns each stored host that overlaps this one, with an Ingress that uses it.
    pub fn overlapping(&self, host: &Host) -> Vec<(&Host, &ObjectId)> {
        let labelled = |label: &str| Host { domain: host.domain.clone(), label: label.into() };
        let entries: Vec<(&Host, &BTreeSet<ObjectId>)> = if host.is_wildcard() {
            self.by_host.range(labelled("")..).take_while(|(it, _)| it.overlaps(host)).collect()
        } else {
            let keys = [host.clone(), labelled(WILDCARD)];
            keys.iter().filter_map(|key| self.by_host.get_key_value(key)).collect()
        };
        entries.into_iter().flat_map(|(host, ids)| ids.iter().map(move |id| (host, id))).collect()
    }

    pub fn set(&mut self, id: ObjectId, to: Option<Box<Ingress>>) {
        if let Some(old) = self.all.remove(&id) {
            for host in &old.hosts {
                if self.by_host.get_mut(host).is_some_and(|ids| ids.remove(&id) && ids.is_empty()) {
                    self.by_host.remove(host);
                }
            }
            if to.is_none() {
                self.deleted.truncate(MAX_DELETED - 1);
                self.deleted.push_front(old.preconditions.uid);
            }
        }
        for host in to.iter().flat_map(|new| &new.hosts) {
            self.by_host.entry(host.clone()).or_default().insert(id.clone());
        }
        self.all.extend(to.map(|new| (id, new)));
    }
}
