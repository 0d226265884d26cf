//! Parses any JSON that an API server can store, even where serde_json would reject it.

use std::{collections::BTreeMap, fmt};

use coppice_api::keys;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::{Map, Value, json, value::RawValue};

/// How deep `salvage` descends: enough to get inside a list's item, while reparsing stays cheap.
const LEVELS: u8 = 8;

/// Parses JSON. A part that the server can store but serde_json rejects, such as nesting past 128
/// levels, becomes a placeholder, so that one object cannot fail a list or a watch.
pub fn parse_json(bytes: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(bytes).or_else(|_| Ok(salvage(serde_json::from_slice(bytes)?, LEVELS)))
}

/// Like [`parse_json`], but saves time by skipping the field at `path`. The result may still
/// contain that field, if the fallback parser was needed.
pub(crate) fn parse_skipping(bytes: &[u8], path: &[&str]) -> serde_json::Result<Value> {
    let mut reader = serde_json::Deserializer::from_slice(bytes);
    let json = Skipping(path).deserialize(&mut reader);
    json.and_then(|json| reader.end().map(|()| json)).or_else(|_| parse_json(bytes))
}

struct Skipping<'a>(&'a [&'a str]);

impl<'de> DeserializeSeed<'de> for Skipping<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<Value, D::Error> {
        reader.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Skipping<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut reader: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = reader.next_key::<String>()? {
            let value = match self.0 {
                [last] if *last == key => {
                    reader.next_value::<IgnoredAny>()?;
                    continue;
                }
                [first, rest @ ..] if *first == key => reader.next_value_seed(Skipping(rest))?,
                _ => reader.next_value()?,
            };
            fields.insert(key, value);
        }
        Ok(fields.into())
    }
}

fn salvage(raw: &RawValue, levels: u8) -> Value {
    let part = |raw: &RawValue| {
        serde_json::from_str(raw.get()).unwrap_or_else(|_| salvage(raw, levels - 1))
    };
    let object = || serde_json::from_str::<BTreeMap<String, &RawValue>>(raw.get()).ok();
    let array = || serde_json::from_str::<Vec<&RawValue>>(raw.get()).ok();
    if let Some(fields) = (levels > 0).then(object).flatten() {
        fields.into_iter().map(|(name, value)| (name, part(value))).collect()
    } else if let Some(items) = (levels > 0).then(array).flatten() {
        items.into_iter().map(part).collect()
    } else {
        json!({keys::UNREADABLE: true})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_field_at_the_path_is_skipped() {
        let read = |json: &str| parse_skipping(json.as_bytes(), &["a", "b"]).map(|j| j.to_string());
        assert_eq!(
            read(r#"{"a":{"b":[1],"c":{"b":2}},"b":3}"#).unwrap(),
            r#"{"a":{"c":{"b":2}},"b":3}"#
        );
        assert_eq!(read(r#"{"a":null}"#).unwrap(), r#"{"a":null}"#);
        assert!(read("{} {}").unwrap_err().is_syntax());
    }

    #[test]
    fn only_the_part_that_cannot_be_read_is_lost() {
        let deep = format!("{}{}", "[".repeat(9_000), "]".repeat(9_000));
        let list =
            format!(r#"{{"items": [{{"a": 1e999, "b": {deep}}}, {{"c": 393.35362306983956}}]}}"#);
        let list = parse_json(list.as_bytes()).unwrap();
        assert_eq!(list["items"][0]["a"], json!({keys::UNREADABLE: true}));
        assert!(list["items"][0]["b"].to_string().contains(keys::UNREADABLE));
        assert_eq!(list["items"][1].to_string(), r#"{"c":393.35362306983956}"#);
        assert!(parse_json(br#"{"items": ["#).unwrap_err().is_eof());
    }
}
