//! The wire form of the `hnc.x-k8s.io` kinds.
//!
//! Reading is lenient, so that one odd object cannot fail a list. Empty fields are not written.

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
    pub name: Name,
    pub namespace: Option<Name>,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub creation_timestamp: Option<String>,
    pub deletion_timestamp: Option<String>,
    pub labels: StringMap,
    pub annotations: StringMap,
    pub finalizers: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct KeyValue {
    pub key: String,
    pub value: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    pub r#type: String,
    pub status: String,
    pub reason: String,
    pub message: String,
    pub last_transition_time: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
}

/// A HierarchyConfiguration: a namespace's place in its tree.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Hierarchy {
    pub metadata: Metadata,
    pub spec: HierarchySpec,
    pub status: HierarchyStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct HierarchySpec {
    #[serde(skip_serializing_if = "str::is_empty")]
    pub parent: Name,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allow_cascading_deletion: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<KeyValue>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub annotations: Vec<KeyValue>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct HierarchyStatus {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Name>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

/// A SubnamespaceAnchor: a request for a child namespace of the same name.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Anchor {
    pub metadata: Metadata,
    pub spec: AnchorSpec,
    pub status: AnchorStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct AnchorSpec {
    pub labels: Vec<KeyValue>,
    pub annotations: Vec<KeyValue>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct AnchorStatus {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<AnchorState>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum AnchorState {
    /// The namespace does not exist yet.
    Missing,
    /// The namespace exists and belongs to this anchor.
    Ok,
    /// The name is, or was, someone else's.
    Conflict,
    /// No managed namespace can have this name.
    Forbidden,
    /// The schema allows any string, and anyone who may edit the anchor can store one.
    #[serde(other)]
    Unknown,
}

/// The spec of the HNCConfiguration: which kinds propagate.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ConfigSpec {
    pub resources: Vec<ConfigEntry>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ConfigEntry {
    pub group: String,
    pub resource: String,
    pub mode: Mode,
}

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
    /// Nothing is touched, which is also the safe reading of a mode that we do not know.
    #[serde(other)]
    Ignore,
}

impl Mode {
    pub fn propagates(self) -> bool {
        matches!(self, Self::Propagate | Self::AllowPropagate)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ConfigStatus {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<ResourceStatus>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceStatus {
    pub group: String,
    pub version: String,
    pub resource: String,
    pub mode: Mode,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub num_propagated_objects: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub num_source_objects: Option<usize>,
}
