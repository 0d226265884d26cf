//! The API types of the `hnc.x-k8s.io` kinds.
//!
//! Parsing is lenient, so that one malformed object cannot fail a list. Empty fields are omitted.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Name;

/// Labels or annotations.
pub type StringMap = BTreeMap<String, String>;

/// The part of an object's metadata that Coppice reads.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    /// The object's name.
    pub name: Name,
    /// The object's namespace, or `None` if it is cluster-scoped.
    pub namespace: Option<Name>,
    /// The UID, which tells the object from an earlier one with the same name.
    pub uid: String,
    /// The resourceVersion, which changes with every write.
    pub resource_version: String,
    /// The generation, which a status echoes as `observedGeneration`.
    pub generation: i64,
    /// When the object was created, in RFC 3339 format.
    pub creation_timestamp: Option<String>,
    /// The deletion time in RFC 3339 format, which is set only while the object is terminating.
    pub deletion_timestamp: Option<String>,
    /// The object's labels.
    pub labels: StringMap,
    /// The object's annotations.
    pub annotations: StringMap,
    /// The finalizers that must be removed before a deletion completes.
    pub finalizers: Vec<String>,
}

/// A managed label or annotation, which a namespace's descendants inherit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct KeyValue {
    /// The key of the label or annotation.
    pub key: String,
    /// The value to set. If several ancestors set the key, the highest wins.
    pub value: String,
}

/// A status condition, in the form of Kubernetes' `metav1.Condition`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    /// The type of the condition in CamelCase, such as `Ready`.
    pub r#type: String,
    /// `True`, `False` or `Unknown`.
    pub status: String,
    /// A CamelCase identifier for the cause, for programs to match on.
    pub reason: String,
    /// An explanation for people. For a problem, it names the cause and the fix.
    pub message: String,
    /// When the status or the reason last changed, in RFC 3339 format.
    pub last_transition_time: String,
    /// The `metadata.generation` that the condition was computed from, on kinds that record it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
}

/// A HierarchyConfiguration: a namespace's place in its tree.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Hierarchy {
    /// The object's metadata. Its name is always `hierarchy`.
    pub metadata: Metadata,
    /// The namespace's parent, and the settings for its subtree.
    pub spec: HierarchySpec,
    /// The namespace's children and problems, as last observed.
    pub status: HierarchyStatus,
}

/// The spec of a HierarchyConfiguration.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct HierarchySpec {
    /// The name of the parent namespace, or empty for a root.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub parent: Name,
    /// Whether this namespace and its descendants can be deleted along with their subnamespaces.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allow_cascading_deletion: bool,
    /// The managed labels to set on this namespace and its descendants.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<KeyValue>,
    /// The managed annotations to set on this namespace and its descendants.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub annotations: Vec<KeyValue>,
}

/// The status of a HierarchyConfiguration.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct HierarchyStatus {
    /// The names of the namespace's direct children, sorted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Name>,
    /// The namespace's current problems. Empty when nothing is wrong.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

/// A SubnamespaceAnchor: a request for a child namespace of the same name.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Anchor {
    /// The object's metadata. Its namespace is the parent, and its name is the child's.
    pub metadata: Metadata,
    /// The managed labels and annotations for the subnamespace.
    pub spec: AnchorSpec,
    /// The state of the subnamespace, as last observed.
    pub status: AnchorStatus,
}

/// The spec of a SubnamespaceAnchor, which may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct AnchorSpec {
    /// The managed labels to set on the subnamespace and its descendants.
    pub labels: Vec<KeyValue>,
    /// The managed annotations to set on the subnamespace and its descendants.
    pub annotations: Vec<KeyValue>,
}

/// The status of a SubnamespaceAnchor.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct AnchorStatus {
    /// The `metadata.generation` that this status describes, or -1 before the first reconcile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The state of the subnamespace, or `None` before the first reconcile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<AnchorState>,
    /// `Ready`, and `Reconciling` or `Stalled` while `Ready` is false.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

/// The state of the namespace that an anchor requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum AnchorState {
    /// The namespace does not exist yet.
    Missing,
    /// The namespace exists and belongs to this anchor.
    Ok,
    /// The name is, or was, taken by a namespace that does not belong to this anchor.
    Conflict,
    /// No managed namespace can have this name.
    Forbidden,
    /// Any other value. The schema allows any string, and whoever edits the anchor can store one.
    #[serde(other)]
    Unknown,
}

/// The spec of the HNCConfiguration: which kinds propagate.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ConfigSpec {
    /// One entry for each kind. Roles and RoleBindings always propagate, and must not be listed.
    pub resources: Vec<ConfigEntry>,
}

/// One kind in the HNCConfiguration's spec, with its propagation mode.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ConfigEntry {
    /// The API group. If it is empty, any group matches, and the core group is tried first.
    pub group: String,
    /// The plural or singular resource name of a namespaced kind, such as `secrets`.
    pub resource: String,
    /// Whether and how objects of this kind propagate.
    pub mode: Mode,
}

/// The propagation mode of a kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Mode {
    /// Every source is copied unless a selector says otherwise.
    #[default]
    Propagate,
    /// Only sources that opt in are copied.
    AllowPropagate,
    /// Copies are deleted.
    Remove,
    /// The kind is left alone. An unknown mode is read as this one, because that is safe.
    #[serde(other)]
    Ignore,
}

impl Mode {
    /// Whether this mode creates copies.
    pub fn propagates(self) -> bool {
        matches!(self, Self::Propagate | Self::AllowPropagate)
    }
}

/// The status of the HNCConfiguration.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ConfigStatus {
    /// The kinds that are in effect, including Roles and RoleBindings.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<ResourceStatus>,
    /// The problems with the configuration, and a summary of those of all namespaces.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

/// One kind in the HNCConfiguration's status.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceStatus {
    /// The API group, which is empty for the core group.
    pub group: String,
    /// The API version that Coppice uses for the kind.
    pub version: String,
    /// The plural resource name.
    pub resource: String,
    /// The propagation mode that is in effect.
    pub mode: Mode,
    /// The number of copies in the cluster, or `None` in mode `Ignore`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub num_propagated_objects: Option<usize>,
    /// The number of sources in the cluster, or `None` in the modes `Ignore` and `Remove`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub num_source_objects: Option<usize>,
}
