//! The parts of Namespaces, CRDs and our own kinds that the model keeps.

use coppice_api::{
    AnchorSpec, AnchorStatus, ConfigSpec, ConfigStatus, HierarchySpec, HierarchyStatus, Metadata,
    Name, StringMap, keys,
    tenant::{Isolation, PodSecurity},
};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{deletion::Deletion, tenants};
use crate::{
    json::field,
    types::{Preconditions, ResourceVersion},
};

#[derive(Debug)]
pub(crate) struct Namespace {
    pub preconditions: Preconditions,
    pub terminating: bool,
    pub labels: StringMap,
    pub managed_annotations: StringMap,
    /// The guardrail annotations, and the annotations that they list as set by a tenant.
    pub tenant_annotations: StringMap,
    pub subnamespace_of: Option<Name>,
    pub expected_parent: Option<Name>,
    pub initial_parent: Option<Name>,
    pub external: bool,
    pub deletion: Option<Box<Deletion>>,
}

impl Namespace {
    pub fn root_of(&self) -> Option<&str> {
        self.labels.get(keys::ROOT_OF).map(String::as_str)
    }

    /// Returns the label with the namespace's nearest tenant.
    pub fn tenant(&self) -> Option<&str> {
        self.labels.get(keys::TENANT).map(String::as_str)
    }

    /// Returns the level that the namespace is labelled with.
    pub fn isolation(&self) -> Isolation {
        self.labels.get(keys::ISOLATION).and_then(|it| it.parse().ok()).unwrap_or_default()
    }

    /// Returns the tenants that the namespace's annotations record, each with its root.
    pub fn tenancies(&self) -> impl Iterator<Item = (&str, &str)> {
        keys::tenancies(&self.tenant_annotations)
    }

    pub fn labels_apart_from_tenants(&self) -> impl Iterator<Item = (&String, &String)> {
        let [mut theirs, _] = tenants::fixed_keys(&self.tenant_annotations);
        theirs.extend(keys::FROM_TENANTS);
        if self.labels.contains_key(keys::ISOLATION) {
            let raised = tenants::raised_pod_security(&self.tenant_annotations);
            theirs.extend(
                (raised == self.labels.get(PodSecurity::ENFORCE)).then_some(PodSecurity::ENFORCE),
            );
            theirs.push(PodSecurity::VERSION);
        }
        self.labels.iter().filter(move |(key, _)| !theirs.contains(&key.as_str()))
    }
}

#[derive(Debug)]
pub(crate) struct Definition {
    pub revision: ResourceVersion,
    pub created_at: Option<String>,
    pub terminating: bool,
    /// Whether the CRD came from a Package.
    pub is_packaged: bool,
}

pub(crate) type Hierarchy = Custom<HierarchySpec, HierarchyStatus>;
pub(crate) type Anchor = Custom<AnchorSpec, AnchorStatus>;
pub(crate) type Config = Custom<ConfigSpec, ConfigStatus>;

/// An object of one of our own kinds.
#[derive(Debug)]
pub(crate) struct Custom<Spec, Status> {
    pub preconditions: Preconditions,
    pub generation: i64,
    pub created_at: Option<String>,
    pub deleted_at: Option<String>,
    /// This matters only on an anchor.
    pub expires_at: Option<Timestamp>,
    pub finalizers: Vec<String>,
    /// The spec, or why it cannot be parsed, as when it was stored under another schema.
    pub spec: Result<Spec, String>,
    /// The status, or the default if it cannot be parsed, since the controller will rewrite it.
    pub status: Status,
}

impl<Spec: Default + DeserializeOwned, Status: Default + DeserializeOwned> Custom<Spec, Status> {
    pub fn read(json: &Value, metadata: Metadata, preconditions: Preconditions) -> Box<Self> {
        Box::new(Self {
            preconditions,
            generation: metadata.generation,
            expires_at: metadata.expires_at(),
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

    /// Whether the object itself was deleted, as opposed to its CRD. If a CRD is force-removed, its
    /// half-deleted objects reappear when it is created again.
    pub fn was_deleted_under(&self, definition: Option<&Definition>) -> bool {
        self.terminating() && definition.is_some_and(|crd| self.deleted_at >= crd.created_at)
    }

    /// Whether two versions have the same UID, spec, deletion timestamp and finalizers.
    pub fn asks_the_same_as(&self, other: &Self) -> bool
    where
        Spec: PartialEq,
    {
        (&self.preconditions.uid, &self.spec, &self.deleted_at, &self.finalizers)
            == (&other.preconditions.uid, &other.spec, &other.deleted_at, &other.finalizers)
    }

    pub fn has_finalizer(&self, finalizer: &str) -> bool {
        self.finalizers.iter().any(|held| held == finalizer)
    }

    /// Returns the finalizers with `finalizer` added or removed. Returns `None` if nothing changes,
    /// or if it would be added to a terminating object, which the API server forbids.
    pub fn finalizers_with(&self, finalizer: &'static str, wanted: bool) -> Option<Vec<&str>> {
        if self.has_finalizer(finalizer) == wanted || wanted && self.terminating() {
            return None;
        }
        let others = (self.finalizers.iter().map(String::as_str)).filter(|&f| f != finalizer);
        Some(others.chain(wanted.then_some(finalizer)).collect())
    }
}
