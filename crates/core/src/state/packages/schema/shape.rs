//! The spec of a CRD.

use std::{cmp::Ordering, sync::Arc};

use bytes::Bytes;
use coppice_api::Resource;
use serde_json::Value;

use crate::{
    json::{elements, text},
    types::{Digest, serialise},
};

/// The spec of a CRD. Its schemas take ten times the memory when parsed, so they are kept as text.
#[derive(Clone)]
pub(crate) struct Shape {
    json: Bytes,
    without_schemas: Arc<Value>,
    pub digest: Digest,
}

impl Shape {
    pub fn new(mut spec: Value) -> Self {
        spec.sort_all_objects();
        let (json, digest) = serialise(&spec);
        let versions = spec.get_mut("versions").and_then(Value::as_array_mut).into_iter().flatten();
        for version in versions.filter_map(Value::as_object_mut) {
            version.remove("schema");
        }
        Self { json: json.into_boxed_slice().into(), without_schemas: spec.into(), digest }
    }

    /// Parses the whole spec.
    pub fn spec(&self) -> Value {
        serde_json::from_slice(&self.json).unwrap_or_default()
    }

    /// Returns a string that is outside the schemas.
    pub fn text(&self, pointer: &str) -> &str {
        text(&self.without_schemas, pointer)
    }

    pub fn is_namespaced(&self) -> bool {
        self.text("/scope") == "Namespaced"
    }

    pub fn converts(&self) -> bool {
        converts(&self.without_schemas)
    }

    pub fn has_version(&self, name: &str) -> bool {
        version(&self.without_schemas, name).is_some()
    }

    pub fn served(&self) -> impl Iterator<Item = &str> {
        flagged(&self.without_schemas, "served").map(|version| text(version, "/name"))
    }

    pub fn serves(&self, version: &str) -> bool {
        self.served().any(|served| served == version)
    }

    pub fn storage(&self) -> Option<&str> {
        flagged(&self.without_schemas, "storage").next().map(|version| text(version, "/name"))
    }

    /// Returns the resource at which the objects can best be read, which needs no conversion.
    pub fn resource(&self) -> Option<Resource> {
        self.resource_near(self.storage().unwrap_or_default())
    }

    /// Returns the resource at this version or, if that is not served, at the first that is.
    pub fn resource_near(&self, version: &str) -> Option<Resource> {
        let version = self.served().find(|it| *it == version).or_else(|| self.served().next())?;
        let [group, plural, kind] =
            ["/group", "/names/plural", "/names/kind"].map(|at| self.text(at));
        Some(Resource::new(group, version, plural, kind))
    }

    /// Returns the names that no other CRD of the group may have.
    pub fn names(&self) -> Vec<String> {
        let [kind, plural] = ["/names/kind", "/names/plural"].map(|at| self.text(at).to_owned());
        let or = |at: &str, default: String| match self.text(at) {
            "" => default,
            given => given.to_owned(),
        };
        let derived = [
            or("/names/listKind", format!("{kind}List")),
            or("/names/singular", kind.to_lowercase()),
        ];
        let short = elements(&self.without_schemas, "/names/shortNames").iter();
        [kind, plural]
            .into_iter()
            .chain(derived)
            .chain(short.map(|it| text(it, "").into()))
            .collect()
    }
}

pub(super) fn version<'a>(spec: &'a Value, name: &str) -> Option<&'a Value> {
    elements(spec, "/versions").iter().find(|version| text(version, "/name") == name)
}

pub(super) fn flagged<'a>(spec: &'a Value, flag: &'static str) -> impl Iterator<Item = &'a Value> {
    elements(spec, "/versions").iter().filter(move |it| it.get(flag) == Some(&Value::Bool(true)))
}

pub(super) fn converts(spec: &Value) -> bool {
    text(spec, "/conversion/strategy") == "Webhook"
}

impl std::fmt::Debug for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.text("/names/kind"), self.digest)
    }
}

impl PartialEq for Shape {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Eq for Shape {}

impl PartialOrd for Shape {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Shape {
    fn cmp(&self, other: &Self) -> Ordering {
        self.digest.cmp(&other.digest)
    }
}
