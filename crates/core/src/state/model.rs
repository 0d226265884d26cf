//! Everything that the watches have shown, and how far each can be trusted.
//!
//! Only watches feed it. The answers to our own writes do not, so each stream's part is always
//! a state that the cluster really was in.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use coppice_api::{Name, Resource};
use jiff::Timestamp;

use super::{
    facts::{Config, Definition},
    forest::Forest,
    kinds::Kinds,
    objects::Store,
    packages::Packages,
    quotas::Quotas,
    tenants::Tenants,
    watched::WatchedKind,
};
use crate::types::{Fingerprint, ObjectId, ResourceVersion, Settings, Stream, after};

/// The streams that give the tree. Its edges mean nothing unless their CRD is known to be there.
pub(crate) const TREE: [Stream; 3] = [Stream::Namespaces, Stream::Hierarchies, Stream::Definitions];
/// A watch that is back within this time, as after a restart of the API server, is not reported.
const BRIEF_INTERRUPTION: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Health {
    /// Not listed yet. Unknown is not empty.
    Syncing,
    Live,
    Stale(String),
    Gone,
}

#[derive(Debug)]
pub(crate) struct StreamState {
    pub resource: Arc<Resource>,
    /// With its group, as a CRD is named.
    full_name: Name,
    pub health: Health,
    /// Every change up to here has been seen.
    pub position: ResourceVersion,
    /// When it was last live, or was first asked for if that was after the start.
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

    /// From when it counts as broken, if it is stale. One that has never worked is broken at once.
    pub fn broken_from(&self) -> Option<Timestamp> {
        let has_worked = self.live_until.filter(|_| self.position > ResourceVersion::default());
        matches!(self.health, Health::Stale(_))
            .then(|| has_worked.map_or(Timestamp::MIN, |at| after(at, BRIEF_INTERRUPTION)))
    }
}

#[derive(Debug)]
pub(crate) struct Model {
    pub settings: Arc<Settings>,
    pub streams: BTreeMap<Stream, StreamState>,
    pub forest: Forest,
    pub config: Option<Box<Config>>,
    pub kinds: Kinds,
    pub quotas: Quotas,
    pub tenants: Tenants,
    pub packages: Packages,
    /// When a namespace that awaits its parent last lost its HierarchyConfiguration.
    pub made_way_at: Option<Timestamp>,
    pub definitions: BTreeMap<Name, Definition>,
}

impl Model {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self {
            forest: Forest::new(Arc::clone(&settings)),
            settings,
            streams: BTreeMap::new(),
            config: None,
            kinds: Kinds::default(),
            quotas: Quotas::default(),
            tenants: Tenants::default(),
            packages: Packages::default(),
            made_way_at: None,
            definitions: BTreeMap::new(),
        }
    }

    pub fn resource(&self, stream: Stream) -> Option<&Arc<Resource>> {
        Some(&self.streams.get(&stream)?.resource)
    }

    pub fn health(&self, stream: Stream) -> &Health {
        (self.streams.get(&stream)).map_or(&Health::Gone, |state| &state.health)
    }

    pub fn has_reached(&self, stream: Stream, revision: ResourceVersion) -> bool {
        (self.streams.get(&stream)).is_some_and(|state| state.position >= revision)
    }

    /// A kind that is gone has no objects, which is as good as a list.
    pub fn has_been_listed(&self, stream: Stream) -> bool {
        self.has_reached(stream, ResourceVersion(1)) || *self.health(stream) == Health::Gone
    }

    /// Whether the model follows the stream, or knows that its kind has no objects.
    pub fn is_synced(&self, stream: Stream) -> bool {
        matches!(self.health(stream), Health::Live | Health::Gone)
    }

    /// Whether the streams that every decision rests on can be trusted.
    pub fn tree_is_live(&self) -> bool {
        TREE.into_iter().all(|stream| self.is_synced(stream))
    }

    /// Whether the tree is known, and every other kind has been listed or has failed to be.
    pub fn is_ready(&self) -> bool {
        self.tree_is_live() && self.kinds_have_settled()
    }

    /// Whether we know which kinds propagate. Without the HNCConfiguration we know only of RBAC.
    pub fn kinds_are_known(&self) -> bool {
        self.has_been_listed(Stream::Config) && self.kinds.are_resolved()
    }

    /// Whether every configured kind has been listed, or has failed to be.
    pub fn kinds_have_settled(&self) -> bool {
        let mut states = self.streams.values();
        self.kinds.are_resolved() && states.all(|state| state.health != Health::Syncing)
    }

    /// The name of the CRD of one of our own kinds.
    pub fn definition_name(&self, stream: Stream) -> Option<&Name> {
        Some(&self.streams.get(&stream)?.full_name)
    }

    /// The CRD of one of our own kinds, unless it is going or gone.
    pub fn definition(&self, stream: Stream) -> Option<&Definition> {
        let definition = self.definitions.get(self.definition_name(stream)?)?;
        (!definition.terminating && *self.health(stream) != Health::Gone).then_some(definition)
    }

    /// Without its CRD the tree's edges vanish though nobody cut them, so everything stands still.
    pub fn tree_is_defined(&self) -> bool {
        self.definition(Stream::Hierarchies).is_some()
    }

    /// The resourceVersion at which the model holds an object.
    pub fn revision_of(&self, stream: Stream, id: &ObjectId) -> Option<ResourceVersion> {
        let Some(objects) = self.objects(stream) else {
            return (WatchedKind::of(stream)?.spec().version_of)(self, id);
        };
        Some(
            objects
                .get(id.namespace.as_deref().unwrap_or_default(), &id.name)?
                .preconditions
                .revision,
        )
    }

    /// Every object of the stream that the model holds.
    pub fn ids(&self, stream: Stream) -> Vec<ObjectId> {
        let Some(objects) = self.objects(stream) else {
            return WatchedKind::of(stream).map_or_else(Vec::new, |kind| (kind.spec().ids)(self));
        };
        let id = |(namespace, name): (&Name, &Name)| ObjectId {
            namespace: Name::non_empty(namespace),
            name: name.clone(),
        };
        objects.all().map(id).collect()
    }

    /// Sums up the sources, quotas or installs that the model holds in one namespace, or in all.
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
