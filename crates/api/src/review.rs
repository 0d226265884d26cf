//! The API types of a SelfSubjectNamespaceReview, which tells callers which namespaces are theirs.

use serde::{Deserialize, Serialize};

use crate::{ConfigEntry, Name};

/// The question of a SelfSubjectNamespaceReview.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct ReviewSpec {
    /// A namespace that may be missing. Empty to ask about none.
    pub namespace: Name,
}

/// The answer to a SelfSubjectNamespaceReview.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReviewStatus {
    /// The managed namespaces in which a RoleBinding names the caller or one of their groups.
    pub namespaces: Vec<Name>,
    /// The latest resourceVersion that the controller had seen on Namespaces and RoleBindings.
    pub resource_version: String,
    /// Whether `spec.namespace` does not exist, and the caller may create namespaces.
    pub missing: bool,
    /// The kinds that the HNCConfiguration gives a mode other than `Ignore`.
    pub resources: Vec<ConfigEntry>,
}
