//! Reads whatever JSON a server can hold.

use std::collections::BTreeMap;

use coppice_api::keys;
use serde_json::{Value, json, value::RawValue};

/// Enough to get inside an item of a list, and few enough that reading again stays cheap.
const LEVELS: u8 = 8;

/// The server stores JSON that our parser refuses, such as nesting past 128 levels. Such a part is
/// replaced with a stand-in, so that one object cannot fail a list or a watch.
pub(crate) fn parse(bytes: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(bytes).or_else(|_| Ok(salvage(serde_json::from_slice(bytes)?, LEVELS)))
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
    fn only_the_part_that_cannot_be_read_is_lost() {
        let deep = format!("{}{}", "[".repeat(9_000), "]".repeat(9_000));
        let list =
            format!(r#"{{"items": [{{"a": 1e999, "b": {deep}}}, {{"c": 393.35362306983956}}]}}"#);
        let list = parse(list.as_bytes()).unwrap();
        assert_eq!(list["items"][0]["a"], json!({keys::UNREADABLE: true}));
        assert!(list["items"][0]["b"].to_string().contains(keys::UNREADABLE));
        assert_eq!(list["items"][1].to_string(), r#"{"c":393.35362306983956}"#);
        assert!(parse(br#"{"items": ["#).unwrap_err().is_eof());
    }
}
