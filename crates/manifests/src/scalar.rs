//! Interprets YAML scalars as kubectl does, which follows YAML 1.1 as Go's library reads it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

/// Interprets a scalar that has neither quotes nor a tag.
pub fn plain(text: &str) -> Result<Value, String> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => false.into(),
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ if is_not_finite(text) => return Err(format!("JSON has no number {text}; quote it")),
        _ => numeral(text).unwrap_or_else(|| text.into()),
    })
}

/// Interprets a scalar that has one of YAML's own tags, such as `!!str`.
pub fn tagged(tag: &str, text: &str) -> Result<Value, String> {
    let fits: fn(&Value) -> bool = match tag {
        "null" => Value::is_null,
        "bool" => Value::is_boolean,
        "int" => Value::is_i64,
        "float" => Value::is_number,
        "binary" => {
            let decoded = BASE64_STANDARD.decode(text.replace(['\r', '\n'], ""));
            let bytes = decoded.map_err(|_| "the !!binary value is not base64")?;
            return Ok(String::from_utf8_lossy(&bytes).into());
        }
        _ => return Ok(text.into()),
    };
    Some(plain(text)?).filter(fits).ok_or_else(|| format!("the value is not a !!{tag}"))
}

/// Converts a mapping key to a string, as JSON requires. `on: x` therefore has the key `true`.
pub fn key(value: Value) -> Result<String, &'static str> {
    match value {
        Value::String(text) => Ok(text),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        Value::Null => Err("a key is empty or null; quote it"),
        // An unrendered template such as `{{ name }}` parses as a mapping used as a key.
        _ => Err("a key is a list or a mapping; quote a value that begins with {{"),
    }
}

/// Converts a whole float to an integer, since kubectl sends `1.0` to the API server as `1`.
pub fn number(float: f64) -> Value {
    let is_whole = float.fract() == 0.0 && float.abs() < i64::MAX as f64;
    if is_whole { (float as i64).into() } else { float.into() }
}

fn is_not_finite(text: &str) -> bool {
    matches!(text, ".nan" | ".NaN" | ".NAN")
        || matches!(text.strip_prefix(['+', '-']).unwrap_or(text), ".inf" | ".Inf" | ".INF")
}

fn numeral(text: &str) -> Option<Value> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c))
        || text.starts_with("._")
    {
        return None;
    }
    let text = text.replace('_', "").to_ascii_lowercase();
    let float = || text.parse().ok().filter(|float: &f64| float.is_finite()).map(number);
    integer(&text).or_else(float)
}

fn integer(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)];
    let (digits, radix) = prefixed
        .iter()
        .find_map(|(prefix, radix)| Some((unsigned.strip_prefix(prefix)?, *radix)))?;
    let size = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    let signed = if text.starts_with('-') { -i128::from(size) } else { size.into() };
    Some(i64::try_from(signed).map_or_else(|_| number(signed as f64), Value::from))
}
