//! The watches that run only while a package or a Tenant's template needs them. Nothing else waits
//! for one, and the package or the Tenant reports its failure.

use std::{collections::BTreeMap, sync::Arc};

use coppice_api::{Metadata, Resource};
use serde_json::Value;

use super::{
    applied::Applied,
    model::{Health, StreamState},
    packages::{Check, Shape, Upgrade},
    templates,
    watched::Facts,
};
use crate::types::{Digest, KindId, ObjectId, Preconditions, ResourceVersion};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct WatchId {
    pub resource: Arc<Resource>,
    pub purpose: Purpose,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Purpose {
    /// Follows the applied objects, which have this label.
    Applied(&'static str),
    /// Checks a CRD's objects against a new spec. With the version of the closed CRD, it is the
    /// second check, which needs a list of its own.
    Check { old: Shape, new: Shape, closed_at: Option<ResourceVersion> },
    /// Finds the objects to rewrite in the storage version of the CRD with this identity.
    Migration(Digest),
    /// Follows the objects that come from templates.
    Templated,
    /// Follows the one object that a template copies.
    Source(ObjectId),
}

/// How a temporary watch decodes its objects.
#[derive(Clone, Debug)]
pub(crate) enum Decoder {
    Applied(&'static str),
    Check(Arc<Check>),
    Migration,
    Templated(Arc<Resource>),
    Source(Arc<Resource>, ObjectId),
}

/// What is kept of a CRD's object.
#[derive(Debug)]
pub(crate) struct Scanned {
    pub preconditions: Preconditions,
    pub harms: Vec<String>,
    needs_rewrite: bool,
}

impl WatchId {
    pub fn is_for_templates(&self) -> bool {
        matches!(self.purpose, Purpose::Templated | Purpose::Source(_))
    }

    pub fn decoder(&self) -> Decoder {
        match &self.purpose {
            Purpose::Applied(label) => Decoder::Applied(label),
            Purpose::Check { old, new, .. } => {
                Decoder::Check(Upgrade::of(old, new).check(Resource::clone(&self.resource)).into())
            }
            Purpose::Migration(_) => Decoder::Migration,
            Purpose::Templated => Decoder::Templated(Arc::clone(&self.resource)),
            Purpose::Source(id) => Decoder::Source(Arc::clone(&self.resource), id.clone()),
        }
    }
}

impl Decoder {
    pub fn facts(
        &self,
        json: &Value,
        metadata: &Metadata,
        preconditions: Preconditions,
    ) -> Option<Facts> {
        let (harms, needs_rewrite) = match self {
            Self::Applied(label) => {
                return Applied::read(label, metadata, preconditions).map(Facts::Applied);
            }
            Self::Templated(resource) => {
                return templates::read_object(resource, json, metadata, preconditions)
                    .map(Facts::Applied);
            }
            Self::Source(resource, id) => {
                return templates::read_source((resource, id), json, metadata, preconditions)
                    .map(Facts::Applied);
            }
            Self::Check(check) => {
                let impact = check.impact(json);
                (impact.harms, impact.relies_on_default)
            }
            Self::Migration => (Vec::new(), true),
        };
        Some(Facts::Scanned(Scanned { preconditions, harms, needs_rewrite }))
    }
}

#[derive(Debug)]
pub(crate) struct TemporaryWatch {
    pub state: StreamState,
    pub applied: BTreeMap<ObjectId, Applied>,
    pub harmed: BTreeMap<ObjectId, Scanned>,
    /// The objects that must be rewritten, and that nobody has written since the first list.
    pub to_rewrite: BTreeMap<ObjectId, Preconditions>,
}

impl TemporaryWatch {
    pub fn is_gone(&self) -> bool {
        self.state.health == Health::Gone
    }

    pub fn revision_of(&self, id: &ObjectId) -> Option<ResourceVersion> {
        let applied = self.applied.get(id).map(|it| &it.preconditions);
        let harmed = self.harmed.get(id).map(|it| &it.preconditions);
        Some(applied.or(harmed).or(self.to_rewrite.get(id))?.revision)
    }

    pub fn ids(&self) -> Vec<ObjectId> {
        self.applied
            .keys()
            .chain(self.harmed.keys())
            .chain(self.to_rewrite.keys())
            .cloned()
            .collect()
    }

    /// Stores or removes an object, and returns whether that can matter to a package.
    pub fn set(&mut self, id: ObjectId, facts: Option<Facts>) -> bool {
        let was_known = self.revision_of(&id).is_some();
        self.applied.remove(&id);
        self.harmed.remove(&id);
        self.to_rewrite.remove(&id);
        match facts {
            Some(Facts::Applied(applied)) => _ = self.applied.insert(id.clone(), applied),
            Some(Facts::Scanned(scanned)) => {
                if scanned.needs_rewrite && self.state.position == ResourceVersion::default() {
                    self.to_rewrite.insert(id.clone(), scanned.preconditions.clone());
                }
                self.harmed.extend((!scanned.harms.is_empty()).then(|| (id.clone(), scanned)));
            }
            _ => {}
        }
        was_known || self.revision_of(&id).is_some()
    }
}

#[derive(Debug, Default)]
pub(crate) struct TemporaryWatches {
    ids: BTreeMap<WatchId, KindId>,
    watches: BTreeMap<KindId, TemporaryWatch>,
}

impl TemporaryWatches {
    pub fn get(&self, kind: KindId) -> Option<&TemporaryWatch> {
        self.watches.get(&kind)
    }

    pub fn get_mut(&mut self, kind: KindId) -> Option<&mut TemporaryWatch> {
        self.watches.get_mut(&kind)
    }

    pub fn find(&self, id: &WatchId) -> Option<(KindId, &TemporaryWatch)> {
        let kind = *self.ids.get(id)?;
        Some((kind, self.get(kind)?))
    }

    pub fn add(&mut self, id: WatchId, kind: KindId, state: StreamState) {
        let (applied, harmed, to_rewrite) = Default::default();
        self.watches.insert(kind, TemporaryWatch { state, applied, harmed, to_rewrite });
        self.ids.insert(id, kind);
    }

    /// Removes the watches that are not wanted, and returns them.
    pub fn retain(&mut self, is_wanted: impl Fn(&WatchId) -> bool) -> Vec<KindId> {
        let ended = self.ids.extract_if(.., |id, _| !is_wanted(id)).map(|(_, kind)| kind);
        ended.inspect(|kind| _ = self.watches.remove(kind)).collect()
    }
}
