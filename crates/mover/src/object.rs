//! An object as it was read, and the ways to name it.

use std::{fmt, sync::Arc};

use coppice_api::json::{elements, text};
use coppice_api::{Name, Resource, is_path_segment, keys};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Kind, portable::portable};

/// A group and a kind.
pub(crate) type KindId = (&'static str, &'static str);

pub(crate) const NAMESPACE: KindId = ("", "Namespace");
pub(crate) const ACCOUNT: KindId = ("", "ServiceAccount");
pub(crate) const CLAIM: KindId = ("", "PersistentVolumeClaim");
pub(crate) const CONFIG_MAP: KindId = ("", "ConfigMap");
pub(crate) const POD: KindId = ("", "Pod");
pub(crate) const SECRET: KindId = ("", "Secret");
pub(crate) const SERVICE: KindId = ("", "Service");
pub(crate) const VOLUME: KindId = ("", "PersistentVolume");
pub(crate) const RESOURCE_QUOTA: KindId = ("", "ResourceQuota");
pub(crate) const STORAGE_CLASS: KindId = ("storage.k8s.io", "StorageClass");
pub(crate) const DEPLOYMENT: KindId = ("apps", "Deployment");
pub(crate) const REPLICA_SET: KindId = ("apps", "ReplicaSet");
pub(crate) const DAEMON_SET: KindId = ("apps", "DaemonSet");
pub(crate) const STATEFUL_SET: KindId = ("apps", "StatefulSet");
pub(crate) const CRON_JOB: KindId = ("batch", "CronJob");
pub(crate) const JOB: KindId = ("batch", "Job");
pub(crate) const RBAC: &str = "rbac.authorization.k8s.io";
pub(crate) const BINDING: KindId = (RBAC, "RoleBinding");
pub(crate) const ANCHOR: KindId = (keys::GROUP, "SubnamespaceAnchor");
pub(crate) const HIERARCHY: KindId = (keys::GROUP, "HierarchyConfiguration");
pub(crate) const QUOTA: KindId = (keys::GROUP, "HierarchicalResourceQuota");
pub(crate) const INSTALL: KindId = (keys::OWN_GROUP, "PackageInstall");
pub(crate) const PACKAGE: KindId = (keys::OWN_GROUP, "Package");
pub(crate) const PART: KindId = (keys::OWN_GROUP, "PackagePart");
pub(crate) const TENANT: KindId = (keys::OWN_GROUP, "Tenant");
pub(crate) const TENANT_OWNER: KindId = (keys::OWN_GROUP, "TenantOwner");

/// The result of listing a cluster's objects once.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// The objects of every kind that was listed.
    pub objects: Vec<Object>,
    /// The group versions whose discovery has failed.
    pub unavailable: Vec<String>,
    /// The kinds that could not be listed, each with the API server's error.
    pub unlisted: Vec<(Resource, String)>,
}

/// A Kubernetes object as untyped JSON, so that unknown fields survive a move.
#[derive(Clone, Debug)]
pub struct Object {
    /// The object's kind, at the version at which it was read.
    pub kind: Arc<Kind>,
    /// The object's group, kind, namespace and name.
    pub address: Address,
    /// The object's UID, or a placeholder made from its address if it has none.
    pub uid: Name,
    /// The whole object, always with `apiVersion` and `kind`.
    pub json: Value,
}

/// Identifies an object independently of its cluster and its API version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    /// The namespace, which is empty for a cluster-scoped object.
    pub namespace: Name,
    /// The kind, such as `Secret`.
    pub kind: Name,
    /// The API group, which is empty for the core group.
    pub group: Name,
    /// The object's `metadata.name`.
    pub name: Name,
}

/// The parts of the request path for one object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// The resource, at the version to request.
    pub resource: Resource,
    /// The namespace, or `None` for a cluster-scoped object.
    pub namespace: Option<Name>,
    /// The object's `metadata.name`.
    pub name: Name,
}

/// A short hash of an object's content, used to detect changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest(pub(crate) Name);

impl Digest {
    pub(crate) fn of(mut json: Value) -> Self {
        json.sort_all_objects();
        let hash = blake3::hash(json.to_string().as_bytes()).to_hex();
        Self(hash.get(..20).unwrap_or_default().into())
    }
}

impl Address {
    pub(crate) fn new((group, kind): (&str, &str), namespace: &str, name: &str) -> Self {
        let [namespace, kind, group, name] = [namespace, kind, group, name].map(Name::from);
        Self { namespace, kind, group, name }
    }

    /// Resolves a reference that has an `apiVersion`, a `kind` and a `name` within a namespace.
    pub(crate) fn referred_to(reference: &Value, namespace: &str) -> Self {
        let group = text(reference, "/apiVersion").split_once('/').map_or("", |(group, _)| group);
        Self::new((group, text(reference, "/kind")), namespace, text(reference, "/name"))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (id, namespace) = (("", &*self.resource.kind), self.namespace.as_deref());
        Address::new(id, namespace.unwrap_or_default(), &self.name).fmt(f)
    }
}

impl Object {
    /// Wraps an object, or fails if its name or namespace is unsafe in a request's path.
    pub fn new(kind: Arc<Kind>, mut json: Value) -> Result<Self, String> {
        let [namespace, name, uid] =
            ["/metadata/namespace", "/metadata/name", "/metadata/uid"].map(|at| text(&json, at));
        let address = Address::new(kind.id(), if kind.namespaced { namespace } else { "" }, name);
        if !is_path_segment(name) || kind.namespaced && !is_path_segment(namespace) {
            return Err(format!("{:?} has a name that no object can have", address.to_string()));
        }
        let uid = Name::non_empty(uid).unwrap_or_else(|| format!("{address:?}").as_str().into());
        // The list items of a built-in kind have neither `apiVersion` nor `kind`.
        let types = json!({"apiVersion": kind.resource.api_version(), "kind": kind.resource.kind});
        json_patch::merge(&mut json, &types);
        Ok(Self { kind, address, uid, json })
    }

    /// Builds an empty object that the target needs and the source does not have.
    pub(crate) fn blank(resource: Resource, namespace: Option<&Name>, name: &str) -> Option<Self> {
        let namespaced = namespace.is_some();
        let kind =
            Kind { resource, namespaced, has_status: true, is_custom: false, labels: vec![] };
        Self::new(kind.into(), json!({"metadata": {"namespace": namespace, "name": name}})).ok()
    }

    pub(crate) fn id(&self) -> (&str, &str) {
        self.kind.id()
    }

    /// Returns the object's `metadata.name`.
    pub fn name(&self) -> &Name {
        &self.address.name
    }

    pub(crate) fn namespace(&self) -> &Name {
        &self.address.namespace
    }

    /// Returns where to send requests about this object.
    pub fn place(&self) -> Place {
        let (resource, name) = (self.kind.resource.clone(), self.name().clone());
        Place { resource, namespace: Name::non_empty(self.namespace()), name }
    }

    pub(crate) fn text(&self, pointer: &str) -> &str {
        text(&self.json, pointer)
    }

    pub(crate) fn elements(&self, pointer: &str) -> &[Value] {
        elements(&self.json, pointer)
    }

    pub(crate) fn is_set(&self, pointer: &str) -> bool {
        self.json.pointer(pointer).is_some_and(|value| !value.is_null() && *value != false)
    }

    /// Returns a metadata field. Planning calls this for every object, so it avoids the allocation
    /// of a JSON pointer lookup.
    pub(crate) fn metadata(&self, field: &str) -> Option<&Value> {
        self.json.get("metadata")?.get(field)
    }

    pub(crate) fn labels(&self) -> Option<&Map<String, Value>> {
        self.metadata("labels")?.as_object()
    }

    pub(crate) fn label(&self, key: &str) -> Option<&str> {
        self.labels()?.get(key)?.as_str()
    }

    pub(crate) fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata("annotations")?.get(key)?.as_str()
    }

    /// Returns a key that may be a label or an annotation.
    pub(crate) fn label_or_annotation(&self, key: &str) -> Option<&str> {
        self.label(key).or_else(|| self.annotation(key))
    }

    pub(crate) fn owners(&self) -> &[Value] {
        self.metadata("ownerReferences").and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn finalizers(&self) -> impl Iterator<Item = &str> {
        let finalizers = self.metadata("finalizers").and_then(Value::as_array);
        finalizers.into_iter().flatten().filter_map(Value::as_str)
    }

    /// Whether the object has a `deletionTimestamp`.
    pub fn is_terminating(&self) -> bool {
        self.metadata("deletionTimestamp").is_some_and(Value::is_string)
    }

    pub(crate) fn has_condition(&self, r#type: &str) -> bool {
        let holds = |it: &Value| (text(it, "/type"), text(it, "/status")) == (r#type, "True");
        self.elements("/status/conditions").iter().any(holds)
    }

    /// Returns the version that serves a claim on a shared package.
    pub(crate) fn served_by(&self) -> Option<&str> {
        Some(self.text("/status/servedBy/version"))
            .filter(|it| self.id() == INSTALL && !it.is_empty())
    }

    pub(crate) fn is_finished_job(&self) -> bool {
        self.id() == JOB && (self.has_condition("Complete") || self.has_condition("Failed"))
    }

    /// Hashes the content that a move copies, except for the status, owner references and
    /// finalizers, which change during a deletion.
    pub(crate) fn digest(&self) -> Digest {
        let mut content = portable(self);
        json_patch::merge(&mut content, &json!({"metadata": {"finalizers": null}, "status": null}));
        Digest::of(content)
    }
}
