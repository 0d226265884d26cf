//! Reads JSON that may not have the expected form.

use serde_json::Value;

/// The string at a JSON pointer, or the empty one.
pub fn text<'a>(json: &'a Value, pointer: &str) -> &'a str {
    (json.pointer(pointer).and_then(Value::as_str)).unwrap_or_default()
}

/// The elements of the array at a JSON pointer, if there is one.
pub fn elements<'a>(json: &'a Value, pointer: &str) -> &'a [Value] {
    (json.pointer(pointer).and_then(Value::as_array)).map_or(&[], Vec::as_slice)
}
