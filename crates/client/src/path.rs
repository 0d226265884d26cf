//! Builds the URL paths of requests.

use std::fmt;

use coppice_api::Resource;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// The characters to escape. The names of RBAC objects can contain `?`, `#` and spaces.
const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b':');

/// The path and query of a request, with every part escaped.
#[derive(Clone, Debug)]
pub struct Path(String);

impl Path {
    /// Returns the path of a resource's collection, in one namespace or across the cluster.
    pub fn of(resource: &Resource, namespace: Option<&str>) -> Self {
        let scope = namespace.into_iter().flat_map(|ns| ["namespaces", ns]);
        scope.fold(Self::of_version(resource), Self::join).join(&resource.plural)
    }

    /// Returns the path that lists the resources of a resource's group and version.
    pub fn of_version(resource: &Resource) -> Self {
        let root = Self::raw(if resource.group.is_empty() { "/api" } else { "/apis" });
        let segments = [resource.group.as_str(), &resource.version].into_iter();
        segments.filter(|part| !part.is_empty()).fold(root, Self::join)
    }

    /// Returns a fixed path such as `/api`, without escaping it.
    pub fn raw(path: &'static str) -> Self {
        Self(path.to_owned())
    }

    /// Appends a segment, such as a name or a subresource. Call this before adding parameters.
    pub fn join(mut self, segment: &str) -> Self {
        self.0.push('/');
        self.0.extend(utf8_percent_encode(segment, SEGMENT));
        self
    }

    /// Appends a query parameter, and escapes its value.
    pub fn with(self, parameter: &str, value: &str) -> Self {
        let separator = if self.0.contains('?') { '&' } else { '?' };
        let value = utf8_percent_encode(value, SEGMENT);
        Self(format!("{}{separator}{parameter}={value}", self.0))
    }

    /// Narrows a list or a watch to one name, with a field selector.
    pub fn only(self, name: &str) -> Self {
        let name = (name.replace('\\', r"\\").replace(',', r"\,")).replace('=', r"\=");
        self.with("fieldSelector", &format!("metadata.name={name}"))
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<Path> for String {
    fn from(path: Path) -> Self {
        path.0
    }
}
