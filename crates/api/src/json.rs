//! Reads JSON that may not have the expected form.

use serde_json::Value;

/// Returns the string at a JSON pointer, or `""` if there is none.
pub fn text<'a>(json: &'a Value, pointer: &str) -> &'a str {
    (json.pointer(pointer).and_then(Value::as_str)).unwrap_or_default()
}

/// Returns the elements of the array at a JSON pointer, or an empty slice if there is none.
pub fn elements<'a>(json: &'a Value, pointer: &str) -> &'a [Value] {
    (json.pointer(pointer).and_then(Value::as_array)).map_or(&[], Vec::as_slice)
}
