//! Turns the server's JSON into the few facts that the model keeps.

use std::sync::Arc;

use coppice_api::{Metadata, Mode, Name, Resource, keys, package::PackageSpec};
use serde_json::Value;

use super::{
    facts::{Anchor, Config, Custom, Definition, Hierarchy, Namespace},
    kinds::ApiKind,
    objects::{self, Object, ProvidedKind},
    packages::{Bundle, Install, PackageObject},
    quotas::{Generated, Limit},
    tenants::{self, OwnerObject, TenantObject},
};
use crate::{
    json::field,
    types::{KindId, ObjectId, Revision, Settings, Stamp, Stream},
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
    pub(crate) revision: Revision,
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

#[derive(Debug)]
pub(crate) enum Facts {
    Namespace(Box<Namespace>),
    Hierarchy(Box<Hierarchy>),
    Anchor(Box<Anchor>),
    Config(Box<Config>),
    Quota(Box<Limit>),
    GeneratedQuota(Box<Generated>),
    Tenant(Box<TenantObject>),
    TenantOwner(Box<OwnerObject>),
    Package(Box<PackageObject>),
    Install(Box<Install>),
    Definition(Definition),
    Object(Object),
}

impl Watch {
    pub(crate) fn new(stream: Stream, resource: Resource, settings: &Arc<Settings>) -> Self {
        Self { stream, resource: resource.into(), settings: Arc::clone(settings), kind: None }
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
        matches!(self.stream, Stream::Namespaces | Stream::Definitions)
    }

    /// Fails only if the object has no identity. Anything else that is wrong with it is a fact.
    pub fn read(&self, json: Value) -> Result<Observed, DecodeError> {
        let metadata: Metadata = field(&json, "metadata")?;
        let revision = (metadata.resource_version.parse())
            .map_err(|_| DecodeError::Revision(metadata.resource_version.clone()))?;
        let id = ObjectId { namespace: metadata.namespace.clone(), name: metadata.name.clone() };
        let stamp = Stamp { uid: metadata.uid.as_str().into(), revision };
        let facts = self.facts(json, metadata, stamp);
        Ok(Observed { id, revision, facts })
    }

    fn facts(&self, json: Value, metadata: Metadata, stamp: Stamp) -> Option<Facts> {
        let name = metadata.name.as_str();
        match self.stream {
            Stream::Namespaces => Some(Facts::Namespace(self.namespace(metadata, stamp))),
            Stream::Hierarchies => (name == keys::HIERARCHY_NAME)
                .then(|| Facts::Hierarchy(Custom::read(&json, metadata, stamp))),
            Stream::Anchors => Some(Facts::Anchor(Custom::read(&json, metadata, stamp))),
            Stream::Config => (name == keys::CONFIG_NAME)
                .then(|| Facts::Config(Custom::read(&json, metadata, stamp))),
            Stream::Quotas => Some(Facts::Quota(Custom::read(&json, metadata, stamp))),
            Stream::ResourceQuotas => (name.starts_with(keys::GENERATED_QUOTA_NAME))
                .then(|| Facts::GeneratedQuota(Box::new(Generated::read(&json, &metadata, stamp)))),
            Stream::Tenants => Some(Facts::Tenant(Custom::read(&json, metadata, stamp))),
            Stream::TenantOwners => {
                let labels = metadata.labels.clone();
                let object = *Custom::read(&json, metadata, stamp);
                Some(Facts::TenantOwner(Box::new(OwnerObject { object, labels })))
            }
            Stream::Packages => Some(Facts::Package(package(&json, metadata, stamp))),
            Stream::Installs => Some(Facts::Install(Custom::read(&json, metadata, stamp))),
            Stream::Definitions => Some(Facts::Definition(Definition {
                revision: stamp.revision,
                is_packaged: metadata.annotations.contains_key(keys::PACKAGE),
                created_at: metadata.creation_timestamp,
                terminating: metadata.deletion_timestamp.is_some(),
            })),
            Stream::Objects(_) => {
                let (kind, _) = self.kind.as_ref()?;
                let managed =
                    metadata.namespace.as_ref().is_none_or(|ns| self.settings.manages(ns));
                let read = || objects::read(kind, &self.settings, json, metadata, stamp);
                managed.then(read).map(Facts::Object)
            }
        }
    }

    fn namespace(&self, metadata: Metadata, stamp: Stamp) -> Box<Namespace> {
        let mut annotations = metadata.annotations;
        let annotation = |key: &str| Name::non_empty(annotations.get(key)?);
        let subnamespace_of = annotation(keys::SUBNAMESPACE_OF);
        let expected_parent = annotation(keys::EXPECTED_PARENT);
        let initial_parent = annotation(keys::INITIAL_PARENT);
        let external = keys::is_external(&annotations);
        let [_, fixed] = tenants::fixed_keys(&annotations);
        let tenant_annotations = (annotations.iter())
            .filter(|(key, _)| {
                keys::guardrail_parts(key).is_some() || fixed.contains(&key.as_str())
            })
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect();
        annotations.retain(|key, _| self.settings.manages_annotation(key));
        Box::new(Namespace {
            stamp,
            terminating: metadata.deletion_timestamp.is_some(),
            labels: metadata.labels,
            managed_annotations: annotations,
            tenant_annotations,
            subnamespace_of,
            expected_parent,
            initial_parent,
            external,
        })
    }
}

fn package(json: &Value, metadata: Metadata, stamp: Stamp) -> Box<PackageObject> {
    let name = metadata.name.clone();
    let Custom { stamp, generation, created_at, deleted_at, finalizers, spec, status } =
        *Custom::<PackageSpec, _>::read(json, metadata, stamp);
    let spec = spec.and_then(|spec| match Bundle::read(spec) {
        Ok(bundle) if bundle.record.package == name => Ok(bundle),
        Ok(bundle) => Err(format!("it must be named {}", bundle.record.package)),
        Err(error) => Err(error.to_string()),
    });
    Box::new(Custom { stamp, generation, created_at, deleted_at, finalizers, spec, status })
}

/// Whether only what Coppice provides is watched. Any ClusterRoleBinding may give a role everywhere.
pub(crate) fn is_narrowed(api: &ApiKind, mode: Mode) -> bool {
    mode == Mode::Ignore
        && ProvidedKind::of(&api.resource) != Some(ProvidedKind::ClusterRoleBinding)
}

pub(crate) fn is_own_definition(name: &str) -> bool {
    name.split_once('.').is_some_and(|(_, group)| keys::is_our_group(group))
}
