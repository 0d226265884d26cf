//! Turns the server's JSON into the few facts that the model keeps.

use std::sync::Arc;

use coppice_api::{Metadata, Mode, Name, Resource, keys};
use serde_json::Value;

use super::{
    kinds::ApiKind,
    objects::{self, KnownKind},
    temporary::{Decoder, WatchId},
    watched::{Facts, KindSpec, Raw, WatchedKind},
};
use crate::{
    json::field,
    types::{KindId, ObjectId, Preconditions, ResourceVersion, Settings, Stream},
};

/// A watch to run, and the decoder for its objects. Decoding needs no engine, and so no lock.
#[derive(Clone, Debug)]
pub struct Watch {
    /// The stream to name in this watch's events.
    pub stream: Stream,
    /// The resource to list and watch, across all namespaces.
    pub resource: Arc<Resource>,
    settings: Arc<Settings>,
    kind: Option<(Arc<ApiKind>, Mode)>,
    temporary: Option<Decoder>,
}

/// One version of one object, reduced to what the engine needs.
#[derive(Debug)]
pub struct Observed {
    pub(crate) id: ObjectId,
    pub(crate) revision: ResourceVersion,
    /// The decoded fields, or `None` if Coppice ignores the object.
    pub(crate) facts: Option<Facts>,
}

impl Observed {
    /// Drops a source's manifest to save memory, since a list's items are all held until it ends.
    /// The engine reads the source again when it needs the content.
    pub fn without_content(mut self) -> Self {
        if let Some(Facts::Object(object)) = &mut self.facts {
            object.take_manifest();
        }
        self
    }
}

/// The API server sent an object that cannot be identified.
#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    /// The object's `metadata` does not parse.
    #[error("an object's metadata cannot be read: {0}")]
    Metadata(#[from] serde_json::Error),
    /// The object has this resourceVersion, which is not a number.
    #[error("the resourceVersion {0:?} is not a number")]
    Revision(String),
}

impl Watch {
    pub(crate) fn new(kind: WatchedKind, settings: &Arc<Settings>) -> Self {
        let KindSpec { stream, resource, .. } = *kind.spec();
        let (resource, settings) = (resource().into(), Arc::clone(settings));
        Self { stream, resource, settings, kind: None, temporary: None }
    }

    pub(crate) fn temporary(kind: KindId, id: &WatchId, settings: &Arc<Settings>) -> Self {
        let (resource, settings) = (Arc::clone(&id.resource), Arc::clone(settings));
        let (stream, temporary) = (Stream::Objects(kind), Some(id.decoder()));
        Self { stream, resource, settings, kind: None, temporary }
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
            temporary: None,
        }
    }

    /// Returns the label key to use as the watch's selector, or `None` to watch all objects.
    pub fn required_label(&self) -> Option<&'static str> {
        match self.temporary {
            Some(Decoder::Applied(label)) => return Some(label),
            Some(Decoder::Templated(_)) => return Some(keys::TEMPLATE_OF),
            _ => {}
        }
        let (api, mode) = self.kind.as_ref()?;
        is_narrowed(api, *mode).then_some(keys::PROVIDER)
    }

    /// Returns the namespace and the name, if the watch follows one object and ignores any other.
    pub fn only(&self) -> Option<(&Name, &Name)> {
        let Some(Decoder::Source(_, id)) = &self.temporary else { return None };
        Some((id.namespace.as_ref()?, &id.name))
    }

    /// Whether a metadata-only watch is enough.
    pub fn metadata_only(&self) -> bool {
        WatchedKind::of(self.stream).is_some_and(|kind| kind.spec().metadata_only)
            || matches!(self.temporary, Some(Decoder::Applied(_) | Decoder::Migration))
    }

    /// Decodes an object, and fails only if its metadata or resourceVersion is unusable. Any other
    /// defect is recorded in the result.
    pub fn read(&self, json: Value) -> Result<Observed, DecodeError> {
        let mut observed = self.read_whole(json)?;
        if let Some(Facts::Object(object)) = &mut observed.facts {
            object.drop_large_parts();
        }
        Ok(observed)
    }

    pub(crate) fn read_whole(&self, json: Value) -> Result<Observed, DecodeError> {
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
        if let Some(decoder) = &self.temporary {
            return decoder.facts(&json, &metadata, preconditions);
        }
        let Some((kind, _)) = &self.kind else {
            let decode = WatchedKind::of(self.stream)?.spec().decode;
            return decode(Raw { settings: &self.settings, json: &json, metadata, preconditions });
        };
        let managed = metadata.namespace.as_ref().is_none_or(|ns| self.settings.manages(ns));
        let read = || objects::read(kind, &self.settings, json, metadata, preconditions);
        managed.then(read).map(Facts::Object)
    }
}

/// Whether the kind's watch selects only provided objects. ClusterRoleBindings are all watched,
/// since any of them can grant a role in every namespace.
pub(crate) fn is_narrowed(api: &ApiKind, mode: Mode) -> bool {
    mode == Mode::Ignore && KnownKind::of(&api.resource) != Some(KnownKind::ClusterRoleBinding)
}

pub(crate) fn is_own_definition(name: &str) -> bool {
    name.split_once('.').is_some_and(|(_, group)| keys::is_our_group(group))
}
