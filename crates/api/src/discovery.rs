//! Reads the API server's aggregated discovery, which is a list of groups.

use serde_json::Value;

use crate::{
    Resource,
    json::{elements, text},
};

/// One version of one API group.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct GroupVersion<'a> {
    /// The API group, which is empty for the core group.
    pub group: &'a str,
    /// The API version, such as `v1`.
    pub version: &'a str,
    /// Whether the API server has failed to reach the aggregated API that serves this version.
    pub is_stale: bool,
    resources: &'a [Value],
}

/// A resource, as one version of its group serves it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ApiResource<'a> {
    /// The group, version, plural and kind.
    pub resource: Resource,
    /// The singular name, which may be empty.
    pub singular: &'a str,
    /// Whether the resource is namespaced, as opposed to cluster-scoped.
    pub namespaced: bool,
    /// Whether the resource has the `status` subresource.
    pub has_status: bool,
    short_names: &'a [Value],
    verbs: &'a [Value],
}

/// Every version of every group, in the server's order of preference.
pub fn versions(groups: &[Value]) -> impl Iterator<Item = GroupVersion<'_>> {
    groups.iter().flat_map(|group| {
        elements(group, "/versions").iter().map(move |version| GroupVersion {
            group: text(group, "/metadata/name"),
            version: text(version, "/version"),
            is_stale: text(version, "/freshness") == "Stale",
            resources: elements(version, "/resources"),
        })
    })
}

/// Every resource once, at the first version that serves it, which is the preferred one.
pub fn preferred(groups: &[Value]) -> impl Iterator<Item = ApiResource<'_>> {
    let mut seen = std::collections::BTreeSet::new();
    let all = versions(groups).flat_map(GroupVersion::resources);
    all.filter(move |served| seen.insert(served.resource.group_resource()))
}

impl<'a> GroupVersion<'a> {
    /// Returns the resources that this version serves.
    pub fn resources(self) -> impl Iterator<Item = ApiResource<'a>> {
        self.resources.iter().map(move |entry| {
            let [plural, kind] = ["/resource", "/responseKind/kind"].map(|at| text(entry, at));
            let mut subresources = elements(entry, "/subresources").iter();
            ApiResource {
                resource: Resource::new(self.group, self.version, plural, kind),
                singular: text(entry, "/singularResource"),
                namespaced: text(entry, "/scope") == "Namespaced",
                has_status: subresources.any(|it| text(it, "/subresource") == "status"),
                short_names: elements(entry, "/shortNames"),
                verbs: elements(entry, "/verbs"),
            }
        })
    }
}

impl ApiResource<'_> {
    /// Whether the resource supports all of these verbs.
    pub fn supports(&self, verbs: &[&str]) -> bool {
        verbs.iter().all(|needed| self.verbs.iter().any(|verb| verb == needed))
    }

    /// Returns the plural, singular, kind and short names, in lower case.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let long = [&*self.resource.plural, self.singular, &self.resource.kind];
        let short = self.short_names.iter().filter_map(Value::as_str);
        long.into_iter().chain(short).filter(|name| !name.is_empty()).map(str::to_lowercase)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_resource_is_taken_at_the_first_version_that_serves_it() {
        let served =
            |plural: &str| json!({"resource": plural, "verbs": ["list"], "shortNames": ["X"]});
        let groups = [json!({"metadata": {"name": "g"}, "versions": [
            {"version": "v2", "resources": [served("as")]},
            {"version": "v1", "resources": [served("as"), served("bs")], "freshness": "Stale"},
        ]})];
        let found = Vec::from_iter(preferred(&groups));
        let addresses = found.iter().map(|it| (&*it.resource.plural, &*it.resource.version));
        assert_eq!(Vec::from_iter(addresses), [("as", "v2"), ("bs", "v1")]);
        assert_eq!(Vec::from_iter(found[0].names()), ["as", "x"]);
        assert!(found[0].supports(&["list"]) && !found[0].supports(&["list", "watch"]));
        assert_eq!(Vec::from_iter(versions(&groups).map(|it| it.is_stale)), [false, true]);
    }
}
