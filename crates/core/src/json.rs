//! Helpers that read JSON which may not have the expected form.

pub use coppice_api::json::{elements, text};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

/// Deserializes a top-level field. A missing or null field gives the default.
pub(crate) fn field<T: Default + DeserializeOwned>(
    json: &Value,
    name: &str,
) -> serde_json::Result<T> {
    let found = Option::<T>::deserialize(json.get(name).unwrap_or(&Value::Null))?;
    Ok(found.unwrap_or_default())
}
