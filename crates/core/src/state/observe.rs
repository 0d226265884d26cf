//! Turns the server's JSON into the few facts that the model keeps.

use std::sync::Arc;

use coppice_api::{Metadata, Mode, Resource, keys};
use serde_json::Value;

use super::{
    kinds::ApiKind,
    objects::{self, KnownKind},
    watched::{Facts, KindSpec, Raw, WatchedKind},
};
use crate::{
    json::field,
    types::{KindId, ObjectId, Preconditions, ResourceVersion, Settings, Stream},
};

/// What to watch, and how to read it. Reading needs no engine, so it runs outside any lock.
#[derive(Clone, Debug)]
pub struct Watch {
    pub stream: Stream,
    pub resource: Arc<Resource>,
    settings: Arc<Settings>,
    kind: Option<(Arc<ApiKind>, Mode)>,
}

/// One version of one object, as far as the engine cares.
#[derive(Debug)]
pub struct Observed {
    pub(crate) id: ObjectId,
    pub(crate) revision: ResourceVersion,
    /// `None` for an object that plays no part.
    pub(crate) facts: Option<Facts>,
}

impl Observed {
    /// For the items of a list, which are held until it ends. The engine reads again what it needs.
    pub fn without_content(mut self) -> Self {
        if let Some(Facts::Object(object)) = &mut self.facts {
            object.drop_content();
        }
        self
    }
}

/// The server sent something that has no usable identity.
#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("an object's metadata cannot be read: {0}")]
    Metadata(#[from] serde_json::Error),
    #[error("the resourceVersion {0:?} is not a number")]
    Revision(String),
}

impl Watch {
    pub(crate) fn new(kind: WatchedKind, settings: &Arc<Settings>) -> Self {
        let KindSpec { stream, resource, .. } = *kind.spec();
        Self { stream, resource: resource().into(), settings: Arc::clone(settings), kind: None }
    }

    pub(crate) fn of_kind(
        id: KindId,
        api: &Arc<ApiKind>,
        mode: Mode,
        settings: &Arc<Settings>,
    ) -> Self {
        let (resource, settings) = (Arc::clone(&api.resource), Arc::clone(settings));
        Self {
            stream: Stream::Objects(id),
            resource,
            settings,
            kind: Some((Arc::clone(api), mode)),
        }
    }

    /// The label that an object must have to be of interest, if not all are.
    pub fn required_label(&self) -> Option<&'static str> {
        let (api, mode) = self.kind.as_ref()?;
        is_narrowed(api, *mode).then_some(keys::PROVIDER)
    }

    /// Whether metadata alone is enough.
    pub fn metadata_only(&self) -> bool {
        WatchedKind::of(self.stream).is_some_and(|kind| kind.spec().metadata_only)
    }

    /// Fails only if the object has no identity. Anything else that is wrong with it is a fact.
    pub fn read(&self, json: Value) -> Result<Observed, DecodeError> {
        let metadata: Metadata = field(&json, "metadata")?;
        let revision = (metadata.resource_version.parse())
            .map_err(|_| DecodeError::Revision(metadata.resource_version.clone()))?;
        let id = ObjectId { namespace: metadata.namespace.clone(), name: metadata.name.clone() };
        let preconditions = Preconditions { uid: metadata.uid.as_str().into(), revision };
        let facts = self.facts(json, metadata, preconditions);
        Ok(Observed { id, revision, facts })
    }

    fn facts(
        &self,
        json: Value,
        metadata: Metadata,
        preconditions: Preconditions,
    ) -> Option<Facts> {
        let Some((kind, _)) = &self.kind else {
            let decode = WatchedKind::of(self.stream)?.spec().decode;
            return decode(Raw { settings: &self.settings, json: &json, metadata, preconditions });
        };
        let managed = metadata.namespace.as_ref().is_none_or(|ns| self.settings.manages(ns));
        let read = || objects::read(kind, &self.settings, json, metadata, preconditions);
        managed.then(read).map(Facts::Object)
    }
}

/// Whether only what Coppice provides is watched. Any ClusterRoleBinding may give a role everywhere.
pub(crate) fn is_narrowed(api: &ApiKind, mode: Mode) -> bool {
    mode == Mode::Ignore && KnownKind::of(&api.resource) != Some(KnownKind::ClusterRoleBinding)
}

pub(crate) fn is_own_definition(name: &str) -> bool {
    name.split_once('.').is_some_and(|(_, group)| keys::is_our_group(group))
}
