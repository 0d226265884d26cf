//! The entries of a Tenant's `spec.objects`.

use serde::Deserialize;
use serde_json::Value;

use crate::{LabelSelector, tenant::ExtraMetadata};

/// An object that the controller keeps for a tenant, from a manifest or as a copy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ObjectTemplate {
    /// Selects the namespaces. An empty selector matches all of the tenant's.
    pub namespace_selector: LabelSelector,
    /// Whether each selected namespace gets the object, or the tenant gets it once.
    pub scope: TemplateScope,
    /// The object, as untyped JSON. An entry has either this or `copy_from`.
    pub manifest: Option<Value>,
    /// The object to copy.
    pub copy_from: Option<CopySource>,
    /// Labels and annotations to set on the object, in place of any with the same key.
    #[serde(flatten)]
    pub metadata: ExtraMetadata,
}

impl ObjectTemplate {
    /// Whether the entry reads or writes outside the tenant's namespaces, which only a tenant
    /// administrator may ask for.
    pub fn reaches_outside(&self) -> bool {
        self.scope != TemplateScope::Namespace || self.copy_from.is_some()
    }
}

/// How many objects an [`ObjectTemplate`] makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum TemplateScope {
    /// One in each selected namespace.
    #[default]
    Namespace,
    /// One for the whole tenant, wherever the manifest says.
    Tenant,
}

/// The object that an [`ObjectTemplate`] copies.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct CopySource {
    /// The source's `apiVersion`.
    pub api_version: String,
    /// The source's kind, which must be namespaced.
    pub kind: String,
    /// The source's namespace.
    pub namespace: String,
    /// The name of the source, and of its copies.
    pub name: String,
}
