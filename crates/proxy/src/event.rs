//! Watch events: those of the API server, and those that stand for the items of a list.

use bytes::Bytes;
use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};

use crate::{
    failure::{Failure, Result},
    page::{Envelope, Metadata, Page, is_table},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Type {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

#[derive(Debug)]
pub(crate) struct Event {
    pub r#type: Type,
    /// This is 0 for the row of a list that has been told to leave the objects out.
    pub version: u64,
    /// Whether the object is gone, or is terminating.
    pub is_deletion: bool,
    content: Content,
}

#[derive(Debug)]
enum Content {
    Object(Bytes),
    Rows(Envelope, Vec<Bytes>),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Object {
    kind: String,
    api_version: String,
    metadata: Metadata,
    /// A Status has an HTTP code here, and a custom resource may have anything.
    code: Value,
}

#[derive(Deserialize)]
struct Row {
    object: Option<Object>,
}

fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(Failure::unreadable)
}

fn metadata_of_row(row: &[u8]) -> Result<Metadata> {
    Ok(parse::<Row>(row)?.object.unwrap_or_default().metadata)
}

impl Event {
    /// Parses a line of a watch. Only the first event of a Table has the `columns`, so the caller
    /// keeps them for the next.
    pub fn parse(line: &Bytes, columns: &mut Option<Bytes>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Line<'a> {
            r#type: Type,
            #[serde(borrow)]
            object: &'a RawValue,
        }
        let Line { r#type, object } = parse(line)?;
        let bytes = line.slice_ref(object.get().as_bytes());
        let Object { kind, api_version, mut metadata, code } = parse(&bytes)?;
        if r#type == Type::Error {
            let code = code.as_u64().and_then(|it| StatusCode::from_u16(it.try_into().ok()?).ok());
            return Err(Failure::reported(code.unwrap_or(StatusCode::BAD_GATEWAY), &bytes));
        }
        let version = metadata.version().ok_or_else(|| Failure::unreadable("no version"))?;
        let content = if is_table(&api_version, &kind) {
            let Page { mut envelope, items, .. } = Page::parse(&bytes)?;
            *columns =
                columns.take().or_else(|| envelope.columns.as_deref().map(Bytes::copy_from_slice));
            envelope.columns.clone_from(columns);
            metadata = items.first().map_or(Ok(metadata), |row| metadata_of_row(row))?;
            Content::Rows(envelope, items)
        } else {
            Content::Object(bytes)
        };
        let is_deletion = r#type == Type::Deleted || metadata.deletion_timestamp.is_some();
        Ok(Self { r#type, version, is_deletion, content })
    }

    /// Returns the ADDED event for an item of a list. `object` is the type that the item may lack.
    pub fn added(item: Bytes, list: &Envelope, object: &Envelope) -> Result<Self> {
        let (metadata, content) = if list.is_table() {
            (metadata_of_row(&item)?, Content::Rows(list.clone(), vec![item]))
        } else {
            let Object { kind, metadata, .. } = parse(&item)?;
            let fields = item.strip_prefix(b"{").filter(|_| kind.is_empty());
            let typed = fields.map(|fields| [object.opening().as_bytes(), fields].concat().into());
            (metadata, Content::Object(typed.unwrap_or(item)))
        };
        let version = metadata.version().unwrap_or_default();
        Ok(Self { r#type: Type::Added, version, is_deletion: false, content })
    }

    pub fn bookmark(object: &Envelope, version: u64, annotations: &Value) -> Self {
        let mut bookmark = json!({"kind": object.kind, "apiVersion": object.api_version});
        let metadata = json!({"resourceVersion": version.to_string(), "annotations": annotations});
        json_patch::merge(&mut bookmark, &json!({"metadata": metadata}));
        let content = Content::Object(bookmark.to_string().into());
        Self { r#type: Type::Bookmark, version, is_deletion: false, content }
    }

    pub fn error(failure: &Failure) -> Self {
        let content = Content::Object(failure.status.to_string().into());
        Self { r#type: Type::Error, version: 0, is_deletion: false, content }
    }

    pub fn size(&self) -> usize {
        match &self.content {
            Content::Object(object) => object.len(),
            Content::Rows(_, rows) => rows.iter().map(Bytes::len).sum(),
        }
    }
}

/// Writes the lines of one watch.
#[derive(Default)]
pub(crate) struct Encoder {
    has_sent_columns: bool,
}

impl Encoder {
    pub fn line(&mut self, Event { r#type, version, content, .. }: Event) -> Bytes {
        let object = match content {
            Content::Object(object) => object,
            Content::Rows(mut table, rows) => {
                if std::mem::replace(&mut self.has_sent_columns, true) {
                    table.columns = None;
                }
                table.join(&json!({"resourceVersion": version.to_string()}), &rows).into()
            }
        };
        let opening = format!(r#"{{"type":{},"object":"#, json!(r#type));
        [opening.as_bytes(), &object, b"}\n"].concat().into()
    }
}

#[cfg(test)]
mod tests {
    use coppice_api::Resource;
    use coppice_client::Detail;

    use super::*;

    fn sent(encoder: &mut Encoder, event: Event) -> Value {
        serde_json::from_slice(&encoder.line(event)).unwrap()
    }

    #[test]
    fn an_item_gets_its_kind() {
        let [list, object] =
            [Envelope::of_list, Envelope::of_object].map(|of| of(&Resource::pods(), Detail::Whole));
        let item = r#"{"metadata":{"resourceVersion":"7"},"rows":1,"code":"x"}"#;
        let event = Event::added(item.into(), &list, &object).unwrap();
        assert_eq!(event.version, 7);
        let object = &sent(&mut Encoder::default(), event)["object"];
        assert_eq!((&object["kind"], &object["rows"]), (&json!("Pod"), &json!(1)));
    }

    #[test]
    fn the_first_row_has_the_columns_even_if_a_bookmark_brought_them() {
        let (mut columns, mut encoder) = (None, Encoder::default());
        let mut read = |r#type: &str, columns_sent: Value| {
            let row = json!({"object": {"metadata": {"deletionTimestamp": "now"}}});
            let table = json!({"kind": "Table", "apiVersion": "meta.k8s.io/v1", "metadata": {"resourceVersion": "7"}, "columnDefinitions": columns_sent, "rows": [row]});
            let line = json!({"type": r#type, "object": table}).to_string();
            Event::parse(&line.into(), &mut columns).unwrap()
        };
        read("BOOKMARK", json!(["Name"]));
        for expected in [json!(["Name"]), Value::Null] {
            let event = read("MODIFIED", Value::Null);
            assert!(event.is_deletion);
            assert_eq!(sent(&mut encoder, event)["object"]["columnDefinitions"], expected);
        }
    }

    #[test]
    fn an_error_event_is_a_failure_with_its_code() {
        let line = r#"{"type":"ERROR","object":{"kind":"Status","code":410,"message":"too old"}}"#;
        let failure = Event::parse(&line.into(), &mut None).unwrap_err();
        assert_eq!(
            (failure.code(), &failure.status["message"]),
            (StatusCode::GONE, &json!("too old"))
        );
    }
}
