//! The hostnames and paths that Ingresses, Gateways and routes use.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    ops::RangeInclusive,
    sync::Arc,
};

use coppice_api::{Name, Selector, StringMap};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    hosts::{HostKind, allowed_routes},
    types::{ObjectId, Preconditions},
};

/// How many deleted objects are remembered. Forgetting one only delays the release of its hosts.
const MAX_DELETED: usize = 256;

/// A hostname or a wildcard. Those within one domain sort together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Host {
    /// The labels apart from a `*`, last first, each followed by a dot.
    labels: Name,
    wildcard: Wildcard,
}

/// What a host's `*` stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Wildcard {
    None,
    /// As in an Ingress and in OpenShift's Route.
    OneLabel,
    /// As in the Gateway API.
    AnyLabels,
}

impl Host {
    pub fn new(kind: HostKind, host: &str) -> Self {
        let (name, wildcard) = match (host.strip_prefix("*."), kind) {
            (None, _) => (host, Wildcard::None),
            (Some(domain), HostKind::Ingress | HostKind::OpenShiftRoute) => {
                (domain, Wildcard::OneLabel)
            }
            (Some(domain), _) => (domain, Wildcard::AnyLabels),
        };
        let labels = String::from_iter(name.rsplit('.').flat_map(|label| [label, "."]));
        Self { labels: labels.as_str().into(), wildcard }
    }

    pub fn is_wildcard(&self) -> bool {
        self.wildcard != Wildcard::None
    }

    /// Whether both are written alike.
    pub fn reads_as(&self, other: &Self) -> bool {
        self.labels == other.labels && self.is_wildcard() == other.is_wildcard()
    }

    /// Whether both are written alike, and this one matches all that the other does.
    pub fn stands_for(&self, other: &Self) -> bool {
        self.reads_as(other) && self.wildcard >= other.wildcard
    }

    /// How many labels the names that match have.
    fn depths(&self) -> RangeInclusive<usize> {
        let own = self.labels.matches('.').count();
        match self.wildcard {
            Wildcard::None => own..=own,
            Wildcard::OneLabel => own + 1..=own + 1,
            Wildcard::AnyLabels => own + 1..=usize::MAX,
        }
    }

    /// Whether some request could match both.
    pub fn overlaps(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.depths(), other.depths());
        (self.labels.starts_with(&*other.labels) || other.labels.starts_with(&*self.labels))
            && ours.start() <= theirs.end()
            && theirs.start() <= ours.end()
    }
}

/// The hash of a host and a path. A route has as many as its hosts times its paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct PathHash(u64);

impl PathHash {
    pub fn of((host, path): &(String, String)) -> Self {
        let hash = blake3::hash(format!("{host} {path}").as_bytes());
        Self(u64::from_be_bytes(hash.as_bytes().first_chunk().copied().unwrap_or_default()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct HolderId {
    pub kind: HostKind,
    pub object: ObjectId,
}

impl HolderId {
    /// Returns the id that sorts before all others of its kind.
    fn first(kind: HostKind) -> Self {
        Self { kind, object: ObjectId { namespace: None, name: Name::default() } }
    }

    pub fn namespace(&self) -> &str {
        self.object.namespace.as_deref().unwrap_or_default()
    }
}

/// An object that uses hostnames.
#[derive(Debug)]
pub(crate) struct Holder {
    pub preconditions: Preconditions,
    pub generation: i64,
    pub hosts: Vec<Host>,
    pub paths: Vec<PathHash>,
    /// The hosts of the listeners that take routes from the selected namespaces.
    allowed_routes: Vec<(Host, Selector)>,
}

impl Holder {
    pub fn read(
        kind: HostKind,
        json: &Value,
        generation: i64,
        preconditions: Preconditions,
    ) -> Self {
        Self {
            preconditions,
            generation,
            hosts: kind.hosts(json).iter().map(|it| Host::new(kind, it)).collect(),
            paths: kind.paths(json).iter().map(PathHash::of).collect(),
            allowed_routes: allowed_routes(json)
                .map(|(host, selector)| (Host::new(kind, host), selector))
                .collect(),
        }
    }

    /// Whether a listener for `host` takes routes from a namespace with these labels.
    pub fn allows_routes(&self, host: &Host, labels: &StringMap) -> bool {
        self.allowed_routes.iter().any(|(own, selector)| own == host && selector.matches(labels))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Hosts {
    all: BTreeMap<Arc<HolderId>, Box<Holder>>,
    by_host: BTreeMap<Host, BTreeSet<Arc<HolderId>>>,
    by_path: BTreeSet<(PathHash, Arc<HolderId>)>,
    /// The UIDs of the objects that were deleted last.
    deleted: VecDeque<Box<str>>,
}

impl Hosts {
    pub fn get(&self, id: &HolderId) -> Option<&Holder> {
        Some(self.all.get(id)?)
    }

    pub fn ids(&self, kind: HostKind) -> Vec<ObjectId> {
        let ids = self.all.range(HolderId::first(kind)..).map(|(id, _)| id);
        ids.take_while(|id| id.kind == kind).map(|id| id.object.clone()).collect()
    }

    pub fn was_deleted(&self, uid: &str) -> bool {
        self.deleted.iter().any(|it| **it == *uid)
    }

    /// Returns each stored host that overlaps this one, with an object that uses it.
    pub fn overlapping(&self, host: &Host) -> Vec<(&Host, &HolderId)> {
        let from = |labels: &str| {
            self.by_host.range(Host { labels: labels.into(), wildcard: Wildcard::None }..)
        };
        let domains = host.labels.match_indices('.').filter_map(|(at, _)| host.labels.get(..=at));
        let around = domains.flat_map(|it| from(it).take_while(move |(of, _)| *of.labels == *it));
        let within = from(&host.labels)
            .take_while(|(it, _)| host.is_wildcard() && it.labels.starts_with(&*host.labels))
            .filter(|(it, _)| it.labels != host.labels);
        let entries = around.chain(within).filter(|(it, _)| it.overlaps(host));
        entries.flat_map(|(host, ids)| ids.iter().map(move |id| (host, &**id))).collect()
    }

    /// Returns the objects that serve a host and path.
    pub fn serving(&self, path: PathHash) -> impl Iterator<Item = &HolderId> {
        let from = self.by_path.range((path, Arc::new(HolderId::first(HostKind::Ingress)))..);
        from.take_while(move |(it, _)| *it == path).map(|(_, id)| &**id)
    }

    pub fn set(&mut self, id: HolderId, to: Option<Box<Holder>>) {
        let id = Arc::new(id);
        if let Some(old) = self.all.remove(&id) {
            for host in &old.hosts {
                if self.by_host.get_mut(host).is_some_and(|ids| ids.remove(&id) && ids.is_empty()) {
                    self.by_host.remove(host);
                }
            }
            for &path in &old.paths {
                self.by_path.remove(&(path, Arc::clone(&id)));
            }
            if to.is_none() {
                self.deleted.truncate(MAX_DELETED - 1);
                self.deleted.push_front(old.preconditions.uid);
            }
        }
        let Some(new) = to else { return };
        for host in &new.hosts {
            self.by_host.entry(host.clone()).or_default().insert(Arc::clone(&id));
        }
        self.by_path.extend(new.paths.iter().map(|&path| (path, Arc::clone(&id))));
        self.all.insert(id, new);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::types::ResourceVersion;

    #[test]
    fn hosts_overlap_if_a_request_could_match_both() {
        use HostKind::{HttpRoute, Ingress};
        let names = ["a.x", "b.x", "a.a.x", "a.a.a.x", "a.ax", "x", "*.x", "*.a.x", "*.ax"];
        let all = Vec::from_iter(names.iter().flat_map(|&it| [(Ingress, it), (HttpRoute, it)]));
        let matches = |(kind, host): (HostKind, &str), name: &str| match host.strip_prefix('*') {
            None => host == name,
            Some(end) => {
                name.strip_suffix(end).is_some_and(|start| kind != Ingress || !start.contains('.'))
            }
        };
        let mut store = Hosts::default();
        for &(kind, host) in &all {
            let json = json!({"spec": {"rules": [{"host": host}], "hostnames": [host]}});
            let preconditions = Preconditions { uid: host.into(), revision: ResourceVersion(1) };
            let id = HolderId { kind, object: ObjectId { namespace: None, name: host.into() } };
            store.set(id, Some(Holder::read(kind, &json, 1, preconditions).into()));
        }
        for &ours in &all {
            let requests = || names.iter().filter(|it| !it.starts_with('*') && matches(ours, it));
            let expected = all.iter().filter(|&&theirs| requests().any(|it| matches(theirs, it)));
            let found = store.overlapping(&Host::new(ours.0, ours.1));
            let found =
                BTreeSet::from_iter(found.iter().map(|(_, id)| (id.kind, &*id.object.name)));
            assert_eq!(found, expected.copied().collect(), "{ours:?}");
        }
    }
}
