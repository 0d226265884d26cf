//! Takes lists and Tables apart and joins them. Items stay the bytes that the API server sent.

use bytes::Bytes;
use coppice_api::Resource;
use coppice_client::Detail;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use crate::failure::{Failure, Result};

const META: &str = "meta.k8s.io/v1";

/// All of a list but its metadata and its items.
#[derive(Clone, Debug)]
pub(crate) struct Envelope {
    pub kind: String,
    pub api_version: String,
    /// A Table's `columnDefinitions`.
    pub columns: Option<Bytes>,
}

#[derive(Debug)]
pub(crate) struct Page {
    pub envelope: Envelope,
    /// An aggregated API such as metrics-server has none.
    pub version: Option<u64>,
    pub token: Option<String>,
    /// The items of a list, or the rows of a Table.
    pub items: Vec<Bytes>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawPage<'a> {
    #[serde(default)]
    kind: String,
    #[serde(default)]
    api_version: String,
    #[serde(default)]
    metadata: Metadata,
    #[serde(borrow)]
    column_definitions: Option<&'a RawValue>,
    #[serde(borrow, alias = "rows")]
    items: Option<Vec<&'a RawValue>>,
}

/// The metadata of a list or of an object.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata {
    resource_version: String,
    r#continue: String,
    pub deletion_timestamp: Option<String>,
}

impl Metadata {
    pub fn version(&self) -> Option<u64> {
        self.resource_version.parse().ok()
    }
}

pub(crate) fn is_table(api_version: &str, kind: &str) -> bool {
    (api_version, kind) == (META, "Table")
}

impl Page {
    pub fn parse(body: &Bytes) -> Result<Self> {
        let RawPage { kind, api_version, metadata, column_definitions, items } =
            serde_json::from_slice(body).map_err(Failure::unreadable)?;
        let bytes = |raw: &RawValue| body.slice_ref(raw.get().as_bytes());
        Ok(Self {
            envelope: Envelope { kind, api_version, columns: column_definitions.map(bytes) },
            version: metadata.version(),
            token: Some(metadata.r#continue).filter(|token| !token.is_empty()),
            items: items.into_iter().flatten().map(bytes).collect(),
        })
    }

    /// Turns the answer to a GET into a list of one, whose version is the object's.
    pub fn of_object(body: &Bytes, resource: &Resource, detail: Detail) -> Result<Self> {
        let page = Self::parse(body)?;
        let item = match detail {
            Detail::Table => return Ok(page),
            Detail::Metadata => body.clone(),
            // The items of a built-in kind's list do not repeat the kind.
            Detail::Whole => {
                let mut object: Value =
                    serde_json::from_slice(body).map_err(Failure::unreadable)?;
                json_patch::merge(&mut object, &json!({"kind": null, "apiVersion": null}));
                object.to_string().into()
            }
        };
        let items = vec![item.slice_ref(item.trim_ascii())];
        Ok(Self { envelope: Envelope::of_list(resource, detail), items, ..page })
    }
}

impl Envelope {
    /// Returns the type of one object in this format.
    pub fn of_object(resource: &Resource, detail: Detail) -> Self {
        let (kind, api_version) = match detail {
            Detail::Whole => (resource.kind.clone(), resource.api_version()),
            Detail::Metadata => ("PartialObjectMetadata".into(), META.into()),
            Detail::Table => ("Table".into(), META.into()),
        };
        Self { kind, api_version, columns: None }
    }

    pub fn of_list(resource: &Resource, detail: Detail) -> Self {
        let mut envelope = Self::of_object(resource, detail);
        if !envelope.is_table() {
            envelope.kind += "List";
        }
        envelope
    }

    pub fn is_table(&self) -> bool {
        is_table(&self.api_version, &self.kind)
    }

    /// Returns the start of an object of this type, up to and with a comma.
    pub fn opening(&self) -> String {
        format!(r#"{{"kind":{},"apiVersion":{},"#, json!(self.kind), json!(self.api_version))
    }

    pub fn join(&self, metadata: &Value, items: &[Bytes]) -> Vec<u8> {
        let mut json = format!(r#"{}"metadata":{metadata},"#, self.opening()).into_bytes();
        let columns = self.columns.as_deref().unwrap_or(b"null");
        json.reserve(columns.len() + items.iter().map(|item| item.len() + 1).sum::<usize>() + 40);
        if self.is_table() {
            json.extend([br#""columnDefinitions":"#, columns, br#","rows":["#].concat());
        } else {
            json.extend(br#""items":["#);
        }
        for (index, item) in items.iter().enumerate() {
            json.extend((index > 0).then_some(b','));
            json.extend_from_slice(item);
        }
        json.extend(b"]}");
        json
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rejoined(json: &'static str) -> String {
        let page = Page::parse(&Bytes::from(json)).unwrap();
        String::from_utf8(page.envelope.join(&json!({}), &page.items)).unwrap()
    }

    #[test]
    fn items_and_columns_keep_their_bytes() {
        for json in [
            r#"{"kind":"XList","apiVersion":"v1","metadata":{},"items":[{"b":1e999,"a":"]"},{}]}"#,
            r#"{"kind":"Table","apiVersion":"meta.k8s.io/v1","metadata":{},"columnDefinitions":[{"name":"N"}],"rows":[{"cells":[1.0]}]}"#,
        ] {
            assert_eq!(rejoined(json), json);
        }
    }

    #[test]
    fn an_object_becomes_a_list_of_one() {
        let body = r#"{"kind":"Namespace","apiVersion":"v1","metadata":{"resourceVersion":"7"}}"#;
        let page = Page::of_object(&body.into(), &Resource::namespaces(), Detail::Whole).unwrap();
        assert_eq!((&*page.envelope.kind, page.version), ("NamespaceList", Some(7)));
        assert_eq!(page.items, [r#"{"metadata":{"resourceVersion":"7"}}"#]);
    }
}
