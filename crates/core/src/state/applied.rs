//! Objects of any kind that Coppice applies outside the teams' namespaces, such as a shared
//! package's controller. Coppice owns the fields that a manifest sets, and leaves the rest alone.

use std::{collections::BTreeSet, sync::Arc};

use coppice_api::{Metadata, Name, keys};
use serde_json::{Value, json};

use crate::{
    json::text,
    types::{Digest, Preconditions},
};

/// The key and the value of the label by which Coppice knows an object as its own.
pub(crate) type Owner<'a> = (&'static str, &'a Name);

/// The desired state of one object.
pub(crate) struct Manifest {
    pub group: String,
    pub version: String,
    pub kind: String,
    /// Where the object goes if its kind is namespaced.
    pub namespace: Name,
    pub name: Name,
    pub label: &'static str,
    pub owner: Name,
    pub digest: Digest,
    /// The object with Coppice's marks, and without a namespace.
    pub json: Value,
}

impl Manifest {
    pub fn new(mut json: Value, default_namespace: &Name, (label, owner): Owner<'_>) -> Self {
        let namespace = Name::non_empty(text(&json, "/metadata/namespace"));
        let labels = json!({keys::MANAGED_BY: keys::COPPICE, label: owner});
        json_patch::merge(&mut json, &json!({"metadata": {"namespace": null, "labels": labels}}));
        json.sort_all_objects();
        let digest = Digest::of(&json);
        json_patch::merge(
            &mut json,
            &json!({"metadata": {"annotations": {keys::DIGEST: digest.in_full()}}}),
        );
        let fields = json!({keys::APPLIED_FIELDS: fields_of(&json).to_string()});
        json_patch::merge(&mut json, &json!({"metadata": {"annotations": fields}}));
        let api_version = text(&json, "/apiVersion");
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Self {
            group: group.into(),
            version: version.into(),
            kind: text(&json, "/kind").into(),
            namespace: namespace.unwrap_or_else(|| default_namespace.clone()),
            name: text(&json, "/metadata/name").into(),
            label,
            owner: owner.clone(),
            digest,
            json,
        }
    }

    pub fn is_a(&self, group: &str, kind: &str) -> bool {
        self.group == group && self.kind == kind
    }

    pub fn is_a_workload(&self) -> bool {
        ["apps", "batch"].contains(&self.group.as_str()) || self.is_a("", "Pod")
    }

    pub fn is_same_object(&self, other: &Self) -> bool {
        other.is_a(&self.group, &self.kind)
            && self.name == other.name
            && (self.namespace == other.namespace || self.is_a("", "Namespace"))
    }

    /// Returns `Kind/name`.
    pub fn title(&self) -> String {
        format!("{}/{}", self.kind, self.name)
    }
}

impl PartialEq for Manifest {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

/// Never shows the content, which may be a Secret.
impl std::fmt::Debug for Manifest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.title(), self.digest)
    }
}

/// Whether a value sets nothing, as when a chart leaves a field for a controller to fill in.
pub(crate) fn is_unset(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}

/// Whether a list's items are told apart by their names, as containers and webhooks are.
pub(crate) fn is_named(items: &[Value]) -> bool {
    let names: BTreeSet<&str> = items.iter().map(|item| text(item, "/name")).collect();
    !items.is_empty() && names.len() == items.len() && !names.contains("")
}

/// Returns the fields that a manifest sets, without their values.
fn fields_of(json: &Value) -> Value {
    match json {
        Value::Object(fields) => {
            let set = fields.iter().filter(|(_, value)| !is_unset(value));
            set.map(|(key, value)| (key, fields_of(value))).collect()
        }
        Value::Array(items) if is_named(items) => {
            items.iter().map(|item| (text(item, "/name"), fields_of(item))).collect()
        }
        _ => json!({}),
    }
}

/// What should become of one object.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Intent {
    Apply(Arc<Manifest>),
    /// Delete it, if its label has this value.
    Delete(Name),
}

/// A stored object that has the label. A team can label objects too, so only the metadata is
/// watched, and the rest is read only for an object that has a manifest.
#[derive(Debug)]
pub(crate) struct Applied {
    pub preconditions: Preconditions,
    pub owner: Name,
    pub terminating: bool,
    /// The digest of the manifest that was last applied.
    pub digest: Option<Digest>,
    pub body: Option<Box<Value>>,
    /// Whether this version is the API server's answer to Coppice's last write.
    pub is_as_admitted: bool,
}

impl Applied {
    pub fn read(label: &str, metadata: &Metadata, preconditions: Preconditions) -> Option<Self> {
        Some(Self {
            preconditions,
            owner: Name::non_empty(metadata.labels.get(label)?)?,
            terminating: metadata.deletion_timestamp.is_some(),
            digest: metadata.annotations.get(keys::DIGEST).and_then(|it| Digest::parse(it)),
            body: None,
            is_as_admitted: false,
        })
    }

    pub fn is_from(&self, manifest: &Manifest) -> bool {
        self.owner == manifest.owner && self.digest == Some(manifest.digest) && !self.terminating
    }
}
