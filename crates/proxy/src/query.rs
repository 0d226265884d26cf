//! What a list or a watch asks for, in its query and its `Accept` header.

use std::{num::NonZeroUsize, time::Duration};

use coppice_api::{Metadata, Selector, json::text, parse_bool};
use coppice_client::{Detail, Path};
use http::{HeaderMap, StatusCode, Uri, header};
use serde::Deserialize;
use serde_json::Value;

use crate::failure::{Failure, Result};

pub(crate) struct Query {
    parameters: Vec<(String, String)>,
    pub detail: Detail,
}

/// Where a watch begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    /// With an ADDED event for each object that exists.
    State,
    /// The same, and then the bookmark that ends the initial events.
    MarkedState,
    Now,
    After(u64),
}

fn invalid(name: &str, why: impl std::fmt::Display) -> Failure {
    Failure::new(StatusCode::BAD_REQUEST, format!("invalid {name}: {why}"))
}

impl Query {
    pub fn new(uri: &Uri, headers: &HeaderMap) -> Self {
        let parameters = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        let accept = headers.get(header::ACCEPT).and_then(|it| it.to_str().ok());
        // A client that prefers protobuf takes JSON too, and goes by the answer's type.
        let first = accept.unwrap_or_default().split(',').find(|it| it.contains("/json"));
        let mut options = first.unwrap_or_default().split(';');
        let detail = match options.find_map(|it| it.trim().strip_prefix("as=")) {
            Some("Table") => Detail::Table,
            Some("PartialObjectMetadata" | "PartialObjectMetadataList") => Detail::Metadata,
            _ => Detail::Whole,
        };
        Self { parameters: parameters.into_owned().collect(), detail }
    }

    /// Returns the first value of a parameter, unless that is empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        let found = self.parameters.iter().find(|(key, _)| key == name);
        found.map(|(_, value)| value.as_str()).filter(|value| !value.is_empty())
    }

    /// Adds to `path` those of these parameters that the caller has given.
    pub fn pass_on<const N: usize>(&self, names: [&str; N], path: Path) -> Path {
        let given = names.into_iter().filter_map(|name| Some((name, self.get(name)?)));
        given.fold(path, |path, (name, value)| path.with(name, value))
    }

    pub fn is_set(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| parse_bool(value) != Ok(false))
    }

    /// Returns a parameter's value, unless that is 0, which Kubernetes takes for unset.
    fn number(&self, name: &str) -> Result<Option<u64>> {
        let number = self.get(name).map(str::parse::<u64>).transpose();
        Ok(number.map_err(|error| invalid(name, error))?.filter(|&number| number > 0))
    }

    pub fn limit(&self) -> Result<Option<NonZeroUsize>> {
        Ok(self.number("limit")?.and_then(|limit| NonZeroUsize::new(limit.try_into().ok()?)))
    }

    pub fn timeout(&self) -> Result<Option<Duration>> {
        Ok(self.number("timeoutSeconds")?.map(Duration::from_secs))
    }

    /// Returns the version that a list must show. Kubernetes also takes a version with a limit as
    /// exact, but an informer that lists so after a 410 would never get past that version.
    pub fn exact_version(&self) -> Result<Option<u64>> {
        let is_exact = self.get("resourceVersionMatch") == Some("Exact");
        Ok(self.number("resourceVersion")?.filter(|_| is_exact))
    }

    pub fn start(&self) -> Result<Start> {
        Ok(match (self.number("resourceVersion")?, self.get("sendInitialEvents")) {
            _ if self.is_set("sendInitialEvents") => Start::MarkedState,
            (Some(version), _) => Start::After(version),
            (None, Some(_)) => Start::Now,
            (None, None) => Start::State,
        })
    }

    /// Returns each term of the field selector: the field, whether it must be equal, and the value.
    fn field_terms(&self) -> impl Iterator<Item = (&str, bool, &str)> {
        let terms = self.get("fieldSelector").into_iter().flat_map(|it| it.split(','));
        terms.filter(|term| !term.is_empty()).map(|term| {
            let (field, value) = term.split_once('=').unwrap_or(("", term));
            match field.strip_suffix('!') {
                Some(field) => (field, false, value),
                None => (field, true, value.strip_prefix('=').unwrap_or(value)),
            }
        })
    }

    /// Returns the value that the field selector requires of a field.
    pub fn required(&self, field: &str) -> Option<&str> {
        self.field_terms().find(|it| (it.0, it.1) == (field, true)).map(|(.., value)| value)
    }

    pub fn has_selectors(&self) -> bool {
        self.get("labelSelector").or(self.get("fieldSelector")).is_some()
    }

    /// Whether the selectors match a Namespace. The API server does this for all that it lists.
    pub fn selects(&self, namespace: &Value) -> Result<bool> {
        let labels = Selector::parse_query(self.get("labelSelector").unwrap_or_default())
            .map_err(|error| invalid("labelSelector", error))?;
        let metadata = namespace.get("metadata").and_then(|it| Metadata::deserialize(it).ok());
        let mut matches = labels.matches(&metadata.unwrap_or_default().labels);
        for (field, is_equal, value) in self.field_terms() {
            let found = match field {
                "metadata.name" => text(namespace, "/metadata/name"),
                "status.phase" => text(namespace, "/status/phase"),
                _ => return Err(invalid("fieldSelector", format!("no field {field:?}"))),
            };
            matches &= (found == value) == is_equal;
        }
        Ok(matches)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn query(text: &str) -> Query {
        Query::new(&format!("/?{text}").parse().unwrap(), &HeaderMap::new())
    }

    #[test]
    fn a_watch_starts_where_the_api_servers_would() {
        for (text, expected) in [
            ("", Start::State),
            ("resourceVersion=0", Start::State),
            ("resourceVersion=7", Start::After(7)),
            ("resourceVersion=7&sendInitialEvents=true", Start::MarkedState),
            ("sendInitialEvents=false", Start::Now),
        ] {
            assert_eq!(query(text).start().unwrap(), expected, "{text}");
        }
        let failure = query("resourceVersion=x").start().unwrap_err();
        assert!(text(&failure.status, "/message").starts_with("invalid resourceVersion"));
    }

    #[test]
    fn the_first_json_type_sets_the_format() {
        let detail = |accept: &str| {
            let headers = HeaderMap::from_iter([(header::ACCEPT, accept.parse().unwrap())]);
            Query::new(&Uri::from_static("/"), &headers).detail
        };
        assert_eq!(detail("application/json;as=Table;v=v1,application/json"), Detail::Table);
        assert_eq!(detail("application/vnd.kubernetes.protobuf;as=Table, */*"), Detail::Whole);
        assert_eq!(detail("application/json; as=PartialObjectMetadataList"), Detail::Metadata);
    }

    #[test]
    fn a_namespace_is_selected_by_labels_name_and_phase() {
        let namespace =
            json!({"metadata": {"name": "a", "labels": {"k": "v"}}, "status": {"phase": "Active"}});
        for (text, expected) in [
            ("labelSelector=k!=w&fieldSelector=status.phase==Active,metadata.name!=b", true),
            ("labelSelector=k!=v", false),
            ("fieldSelector=metadata.name=b", false),
        ] {
            assert_eq!(query(text).selects(&namespace).unwrap(), expected, "{text}");
        }
        let failure = query("fieldSelector=spec.x=1").selects(&namespace).unwrap_err();
        assert_eq!(failure.status["message"], r#"invalid fieldSelector: no field "spec.x""#);
    }
}
