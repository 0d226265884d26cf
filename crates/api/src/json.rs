//! Reads JSON that may not have the expected form.

use serde_json::Value;

/// Returns the string at a JSON pointer, or `""` if there is none.
pub fn text<'a>(json: &'a Value, pointer: &str) -> &'a str {
    (find(json, pointer).and_then(Value::as_str)).unwrap_or_default()
}

/// Returns the elements of the array at a JSON pointer, or an empty slice if there is none.
pub fn elements<'a>(json: &'a Value, pointer: &str) -> &'a [Value] {
    (find(json, pointer).and_then(Value::as_array)).map_or(&[], Vec::as_slice)
}

/// Works like [`Value::pointer`], which allocates two strings for each step.
fn find<'a>(json: &'a Value, pointer: &str) -> Option<&'a Value> {
    let step = |json: &'a Value, key: &str| match json {
        Value::Array(items) => items.get(key.parse::<usize>().ok()?),
        json => json.get(key),
    };
    if pointer.contains('~') {
        json.pointer(pointer)
    } else {
        pointer.split('/').skip(1).try_fold(json, step)
    }
}
