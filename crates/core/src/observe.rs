//! Turns the server's JSON into the few facts that the model keeps.

use std::sync::Arc;

use coppice_api::{
    AnchorSpec, AnchorStatus, ConfigSpec, ConfigStatus, HierarchySpec, HierarchyStatus, Metadata,
    Mode, Name, Resource, StringMap, keys, package::PackageSpec,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    ApiKind, KindId, Revision, Settings, Stamp, Stream,
    packages::{Bundle, Install, PackageObject},
    propagation::{self, Object, ProvidedKind},
    quota::{Generated, Limit},
    tenants::{self, OwnerObject, TenantObject},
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

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ObjectId {
    pub namespace: Option<Name>,
    pub name: Name,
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

#[derive(Debug)]
pub(crate) struct Namespace {
    pub stamp: Stamp,
    pub terminating: bool,
    pub labels: StringMap,
    pub managed_annotations: StringMap,
    /// The guardrails, and the annotations that they list as a tenant's.
    pub tenant_annotations: StringMap,
    pub subnamespace_of: Option<Name>,
    pub expected_parent: Option<Name>,
    pub initial_parent: Option<Name>,
    pub external: bool,
}

impl Namespace {
    pub fn root_of(&self) -> Option<&str> {
        self.labels.get(keys::ROOT_OF).map(String::as_str)
    }

    /// The tenants that it was last known to be in, each with its root.
    pub fn tenancies(&self) -> impl Iterator<Item = (&str, &str)> {
        keys::tenancies(&self.tenant_annotations)
    }

    pub fn labels_apart_from_tenants(&self) -> impl Iterator<Item = (&String, &String)> {
        let [mut theirs, _] = tenants::fixed_keys(&self.tenant_annotations);
        theirs.extend([keys::TENANT, keys::CORDONED]);
        self.labels.iter().filter(move |(key, _)| !theirs.contains(&key.as_str()))
    }
}

#[derive(Debug)]
pub(crate) struct Definition {
    pub revision: Revision,
    pub created_at: Option<String>,
    pub terminating: bool,
    /// Whether it came from a Package.
    pub is_packaged: bool,
}

pub(crate) type Hierarchy = Custom<HierarchySpec, HierarchyStatus>;
pub(crate) type Anchor = Custom<AnchorSpec, AnchorStatus>;
pub(crate) type Config = Custom<ConfigSpec, ConfigStatus>;

/// An object of one of our own kinds.
#[derive(Debug)]
pub(crate) struct Custom<Spec, Status> {
    pub stamp: Stamp,
    pub generation: i64,
    pub created_at: Option<String>,
    pub deleted_at: Option<String>,
    pub finalizers: Vec<String>,
    /// The reason if it cannot be read, as when it was stored under another schema.
    pub spec: Result<Spec, String>,
    /// Empty if it cannot be read: it is ours to rewrite.
    pub status: Status,
}

impl<Spec: Default + DeserializeOwned, Status: Default + DeserializeOwned> Custom<Spec, Status> {
    fn read(json: &Value, metadata: Metadata, stamp: Stamp) -> Box<Self> {
        Box::new(Self {
            stamp,
            generation: metadata.generation,
            created_at: metadata.creation_timestamp,
            deleted_at: metadata.deletion_timestamp,
            finalizers: metadata.finalizers,
            spec: field(json, "spec").map_err(|error| error.to_string()),
            status: field(json, "status").unwrap_or_default(),
        })
    }
}

impl<Spec, Status> Custom<Spec, Status> {
    pub fn terminating(&self) -> bool {
        self.deleted_at.is_some()
    }

    /// Whether someone deleted it, and not its CRD. If a CRD is removed by force, its half-deleted
    /// objects come back with the next one.
    pub fn was_deleted_under(&self, definition: Option<&Definition>) -> bool {
        self.terminating() && definition.is_some_and(|crd| self.deleted_at >= crd.created_at)
    }

    /// Whether two versions differ in nothing that we act on.
    pub fn asks_the_same_as(&self, other: &Self) -> bool
    where
        Spec: PartialEq,
    {
        (&self.stamp.uid, &self.spec, &self.deleted_at, &self.finalizers)
            == (&other.stamp.uid, &other.spec, &other.deleted_at, &other.finalizers)
    }

    pub fn has_finalizer(&self, finalizer: &str) -> bool {
        self.finalizers.iter().any(|held| held == finalizer)
    }

    /// The finalizers with ours present or not, if that is a change that the server would allow.
    pub fn finalizers_with(&self, finalizer: &'static str, wanted: bool) -> Option<Vec<&str>> {
        if self.has_finalizer(finalizer) == wanted || wanted && self.terminating() {
            return None;
        }
        let others = (self.finalizers.iter().map(String::as_str)).filter(|&f| f != finalizer);
        Some(others.chain(wanted.then_some(finalizer)).collect())
    }
}

/// A top-level field, or its default if there is none.
pub(crate) fn field<T: Default + DeserializeOwned>(
    json: &Value,
    name: &str,
) -> serde_json::Result<T> {
    let found = Option::<T>::deserialize(json.get(name).unwrap_or(&Value::Null))?;
    Ok(found.unwrap_or_default())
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
                let read = || propagation::read(kind, &self.settings, json, metadata, stamp);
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
