//! Sorts requests by what the proxy may have to do for them.

use coppice_api::{Name, Resource, is_dns_label, is_dns_subdomain};
use http::Method;

/// A resource here has no `kind`, since a path does not say it.
#[derive(Debug, PartialEq)]
pub(crate) enum Route {
    /// A list or a watch of a whole collection.
    Collection(Resource),
    /// The same under the deprecated prefix `watch/`.
    Watch(Resource),
    /// A read or a delete of a namespace, or of something in it.
    Within(Name, Target),
    CreateNamespace,
    PatchNamespace(Name),
    AccessReview,
    Other,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Target {
    Collection(Resource),
    Object(Resource, String),
}

impl Route {
    pub fn of(method: &Method, path: &str) -> Self {
        Self::find(method, &Vec::from_iter(path.trim_end_matches('/').split('/')))
            .unwrap_or(Self::Other)
    }

    fn find(method: &Method, segments: &[&str]) -> Option<Self> {
        let (group, version, rest) = match *segments {
            ["", "api", version, ref rest @ ..] => ("", version, rest),
            ["", "apis", group, version, ref rest @ ..] if is_dns_subdomain(group) => {
                (group, version, rest)
            }
            _ => return None,
        };
        let resource = |plural: &str| {
            let is_valid = is_dns_label(version) && is_dns_label(plural);
            is_valid.then(|| Resource::new(group, version, plural, ""))
        };
        let within = |namespace: &str, target: Target| {
            is_dns_label(namespace).then(|| Self::Within(namespace.into(), target))
        };
        match (method.as_str(), group, rest) {
            ("GET", _, &[plural]) => resource(plural).map(Self::Collection),
            ("GET", _, &["watch", plural]) => resource(plural).map(Self::Watch),
            ("GET" | "DELETE", "", &["namespaces", name]) => {
                within(name, Target::Object(resource("namespaces")?, name.into()))
            }
            ("GET", _, &["namespaces", namespace, plural]) => {
                within(namespace, Target::Collection(resource(plural)?))
            }
            ("GET" | "DELETE", _, &["namespaces", namespace, plural, name]) => {
                within(namespace, Target::Object(resource(plural)?, name.into()))
            }
            ("POST", "", ["namespaces"]) => Some(Self::CreateNamespace),
            ("PATCH", "", &["namespaces", name]) => {
                is_dns_label(name).then(|| Self::PatchNamespace(name.into()))
            }
            ("POST", "authorization.k8s.io", ["selfsubjectaccessreviews"]) => {
                Some(Self::AccessReview)
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn route(request: &str) -> Route {
        let (method, path) = request.split_once(' ').unwrap();
        Route::of(&method.parse().unwrap(), path)
    }

    #[test]
    fn collections_and_namespaces_are_recognised() {
        let jobs = || Resource::new("batch", "v1", "jobs", "");
        assert_eq!(route("GET /apis/batch/v1/jobs/"), Route::Collection(jobs()));
        assert_eq!(route("GET /apis/batch/v1/watch/jobs"), Route::Watch(jobs()));
        assert_eq!(
            route("DELETE /apis/batch/v1/namespaces/a/jobs/b"),
            Route::Within("a".into(), Target::Object(jobs(), "b".into()))
        );
        assert_eq!(route("PATCH /api/v1/namespaces/a"), Route::PatchNamespace("a".into()));
    }

    #[test]
    fn all_else_passes_through() {
        for request in [
            "GET /apis/batch/v1",
            "GET /openapi/v3/apis/batch/v1",
            "GET /api/v1/namespaces/a/pods/b/log",
            "GET /api/v1/namespaces/../secrets",
            "GET /api/v1/%70ods",
            "GET /apis//v1/pods",
            "DELETE /api/v1/pods",
            "DELETE /api/v1/namespaces/a/pods",
            "POST /apis/example.com/v1/namespaces",
        ] {
            assert_eq!(route(request), Route::Other, "{request}");
        }
    }
}
