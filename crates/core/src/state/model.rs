//! The model: the cache of all watched objects, with the sync state of each watch.
//!
//! Only watch events update the model, and responses to our own writes do not. So the cache of each
//! stream is always a state that the cluster really was in.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use coppice_api::{Name, Resource};
use jiff::Timestamp;

use super::{
    facts::{Config, Definition},
    forest::Forest,
    hosts::Hosts,
    kinds::Kinds,
    objects::{ContentCache, Store},
    optional::OptionalKinds,
    packages::Packages,
    quotas::Quotas,
    referents::Referents,
    templates::Templates,
    temporary::{TemporaryWatch, TemporaryWatches},
    tenants::Tenants,
    volumes::Volumes,
    watched::WatchedKind,
};
use crate::types::{Fingerprint, ObjectId, Options, ResourceVersion, Settings, Stream, after};

/// The streams that define the tree. CRDs are among them, since parent links can be trusted only
/// while the HierarchyConfiguration CRD is known to exist.
pub(crate) const TREE: [Stream; 3] = [Stream::Namespaces, Stream::Hierarchies, Stream::Definitions];
/// A watch that is back within this time, as after a restart of the API server, is not reported.
const BRIEF_INTERRUPTION: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Health {
    /// The first list has not finished. An unsynced cache is never treated as empty.
    Syncing,
    Live,
    Stale(String),
    Gone,
}

#[derive(Debug)]
pub(crate) struct StreamState {
    pub resource: Arc<Resource>,
    /// The resource's `plural.group`, which is also the name of its CRD.
    full_name: Name,
    pub health: Health,
    /// The resourceVersion up to which the watch has delivered every change.
    pub position: ResourceVersion,
    /// When the watch was last live, or when it was requested if that was after startup.
    pub live_until: Option<Timestamp>,
}

impl StreamState {
    pub fn new(resource: Arc<Resource>, now: Option<Timestamp>) -> Self {
        let full_name = resource.group_resource().to_string().as_str().into();
        Self {
            resource,
            full_name,
            health: Health::Syncing,
            position: ResourceVersion::default(),
            live_until: now,
        }
    }

    /// Returns when a stale watch counts as broken, which is at once if it has never synced.
    pub fn broken_from(&self) -> Option<Timestamp> {
        let has_worked = self.live_until.filter(|_| self.position > ResourceVersion::default());
        matches!(self.health, Health::Stale(_))
            .then(|| has_worked.map_or(Timestamp::MIN, |at| after(at, BRIEF_INTERRUPTION)))
    }
}

#[derive(Debug)]
pub(crate) struct Model {
    pub settings: Arc<Settings>,
    pub options: Options,
    pub streams: BTreeMap<Stream, StreamState>,
    pub forest: Forest,
    pub config: Option<Box<Config>>,
    pub kinds: Kinds,
    pub contents: ContentCache,
    pub quotas: Quotas,
    pub tenants: Tenants,
    pub packages: Packages,
    pub templates: Templates,
    pub temporary: TemporaryWatches,
    pub optional: OptionalKinds,
    pub hosts: Hosts,
    pub volumes: Volumes,
    pub referents: Referents,
    /// When a namespace that awaits its parent last lost its HierarchyConfiguration. The controller
    /// delays recreating that object, so that a restore can create it first.
    pub made_way_at: Option<Timestamp>,
    pub definitions: BTreeMap<Name, Definition>,
}

impl Model {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self {
            forest: Forest::new(Arc::clone(&settings)),
            settings,
            options: Options::default(),
            streams: BTreeMap::new(),
            config: None,
            kinds: Kinds::default(),
            contents: ContentCache::default(),
            quotas: Quotas::default(),
            tenants: Tenants::default(),
            packages: Packages::default(),
            templates: Templates::default(),
            temporary: TemporaryWatches::default(),
            optional: OptionalKinds::default(),
            hosts: Hosts::default(),
            volumes: Volumes::default(),
            referents: Referents::default(),
            made_way_at: None,
            definitions: BTreeMap::new(),
        }
    }

    pub fn temporary(&self, stream: Stream) -> Option<&TemporaryWatch> {
        let Stream::Objects(kind) = stream else { return None };
        self.temporary.get(kind)
    }

    fn state(&self, stream: Stream) -> Option<&StreamState> {
        self.streams.get(&stream).or_else(|| Some(&self.temporary(stream)?.state))
    }

    pub fn state_mut(&mut self, stream: Stream) -> Option<&mut StreamState> {
        match (self.streams.get_mut(&stream), stream) {
            (None, Stream::Objects(kind)) => Some(&mut self.temporary.get_mut(kind)?.state),
            (state, _) => state,
        }
    }

    pub fn resource(&self, stream: Stream) -> Option<&Arc<Resource>> {
        Some(&self.state(stream)?.resource)
    }

    /// Whether a kind that is watched on demand has been asked for.
    pub fn watches(&self, kind: WatchedKind) -> bool {
        self.streams.contains_key(&kind.stream())
    }

    pub fn health(&self, stream: Stream) -> &Health {
        self.state(stream).map_or(&Health::Gone, |state| &state.health)
    }

    pub fn has_reached(&self, stream: Stream, revision: ResourceVersion) -> bool {
        self.state(stream).is_some_and(|state| state.position >= revision)
    }

    /// Whether the stream has synced at least once. A kind that is not served counts as synced.
    pub fn has_been_listed(&self, stream: Stream) -> bool {
        self.has_reached(stream, ResourceVersion(1)) || *self.health(stream) == Health::Gone
    }

    /// Whether the stream's watch is live, or its kind is not served and so has no objects.
    pub fn is_synced(&self, stream: Stream) -> bool {
        matches!(self.health(stream), Health::Live | Health::Gone)
    }

    /// Whether the tree's streams, which every decision depends on, are synced.
    pub fn tree_is_live(&self) -> bool {
        TREE.into_iter().all(|stream| self.is_synced(stream))
    }

    /// Whether the tree is synced, and every other kind's first list has finished or failed.
    pub fn is_ready(&self) -> bool {
        self.tree_is_live() && self.kinds_have_settled()
    }

    /// Whether the propagated kinds are known. Until the HNCConfiguration syncs, only RBAC's are.
    pub fn kinds_are_known(&self) -> bool {
        self.has_been_listed(Stream::Config) && self.kinds.are_resolved()
    }

    /// Whether the first list of every watched kind has finished or failed.
    pub fn kinds_have_settled(&self) -> bool {
        let mut states = self.streams.values();
        self.kinds.are_resolved() && states.all(|state| state.health != Health::Syncing)
    }

    /// The name of the CRD of one of our own kinds.
    pub fn definition_name(&self, stream: Stream) -> Option<&Name> {
        Some(&self.streams.get(&stream)?.full_name)
    }

    /// Returns the CRD of one of Coppice's own kinds, unless it is terminating or gone.
    pub fn definition(&self, stream: Stream) -> Option<&Definition> {
        let definition = self.definitions.get(self.definition_name(stream)?)?;
        (!definition.terminating && *self.health(stream) != Health::Gone).then_some(definition)
    }

    /// Whether the HierarchyConfiguration CRD exists and is not terminating. Deleting it removes
    /// every parent link though no user asked for that, so reconciliation stops.
    pub fn tree_is_defined(&self) -> bool {
        self.definition(Stream::Hierarchies).is_some()
    }

    /// Returns an object's cached resourceVersion.
    pub fn revision_of(&self, stream: Stream, id: &ObjectId) -> Option<ResourceVersion> {
        let Some(objects) = self.objects(stream) else {
            return match self.temporary(stream) {
                Some(watch) => watch.revision_of(id),
                None => (WatchedKind::of(stream)?.spec().version_of)(self, id),
            };
        };
        Some(
            objects
                .get(id.namespace.as_deref().unwrap_or_default(), &id.name)?
                .preconditions
                .revision,
        )
    }

    /// Returns the ids of all the stream's cached objects.
    pub fn ids(&self, stream: Stream) -> Vec<ObjectId> {
        let Some(objects) = self.objects(stream) else {
            let fixed = WatchedKind::of(stream).map(|kind| (kind.spec().ids)(self));
            return fixed.or_else(|| Some(self.temporary(stream)?.ids())).unwrap_or_default();
        };
        let id = |(namespace, name): (&Name, &Name)| ObjectId {
            namespace: Name::non_empty(namespace),
            name: name.clone(),
        };
        objects.all().map(id).collect()
    }

    /// Returns the fingerprint of the cached sources, quotas or installs in one namespace, or all.
    pub fn fingerprint(&self, stream: Stream, namespace: Option<&Name>) -> Option<Fingerprint> {
        match self.objects(stream) {
            Some(objects) => Some(objects.fingerprint(namespace)),
            None => Some(WatchedKind::of(stream)?.spec().fingerprint?(self, namespace)),
        }
    }

    /// The objects of a kind that propagates or is provided.
    fn objects(&self, stream: Stream) -> Option<&Store> {
        let Stream::Objects(kind) = stream else { return None };
        Some(&self.kinds.get(kind)?.objects)
    }
}
