//! Replacing HNC's CRDs with ours.

use anyhow::{Result, bail};
use coppice_api::{
    Resource,
    json::{elements, text},
};
use coppice_client::{Cluster, Detail};
use serde_json::Value;

use crate::{list, read, title, writer::Writer};

pub(crate) fn is_definition(object: &Value) -> bool {
    text(object, "/kind") == Resource::definitions().kind
}

pub(crate) fn is_served(definition: &Value) -> bool {
    let established = |c: &Value| text(c, "/type") == "Established" && text(c, "/status") == "True";
    elements(definition, "/status/conditions").iter().any(established)
}

pub(crate) async fn wait_until_served(writer: &Writer<'_>, objects: &[Value]) -> Result<()> {
    for definition in objects.iter().filter(|object| is_definition(object)) {
        let obstacle = async || {
            let stored = read(writer.cluster, definition).await?.unwrap_or_default();
            Ok((!is_served(&stored)).then(|| format!("{} is not being served", title(definition))))
        };
        writer.wait_while(obstacle).await?;
    }
    Ok(())
}

/// Fails if a stored object has a field that Coppice's CRD would prune, as with a fork of HNC.
pub(crate) async fn check_nothing_is_lost(cluster: &Cluster, definition: &Value) -> Result<()> {
    let [group, version, plural, kind] =
        ["/spec/group", "/spec/versions/0/name", "/spec/names/plural", "/spec/names/kind"]
            .map(|at| text(definition, at));
    let resource = Resource::new(group, version, plural, kind);
    let schema = definition.pointer("/spec/versions/0/schema/openAPIV3Schema");
    for mut object in list(cluster, &resource, None, Detail::Whole).await? {
        let title = title(&object);
        // Metadata is never pruned, and the controller recomputes the status.
        if let Some(fields) = object.as_object_mut() {
            fields.retain(|field, _| !["metadata", "status"].contains(&field.as_str()));
        }
        if let Some(field) = schema.and_then(|schema| unknown_field(&object, schema)) {
            bail!("{title} has the field {field}, which Coppice's CRD lacks and would drop");
        }
    }
    Ok(())
}

/// The path of the first field that the schema does not know.
fn unknown_field(json: &Value, schema: &Value) -> Option<String> {
    match json {
        _ if schema.get("x-kubernetes-preserve-unknown-fields") == Some(&Value::Bool(true)) => None,
        Value::Object(fields) => fields.iter().find_map(|(name, value)| {
            let named = schema.get("properties").and_then(|properties| properties.get(name));
            let rest = match named.or(schema.get("additionalProperties")) {
                Some(schema) => unknown_field(value, schema)?,
                None => String::new(),
            };
            Some(format!(".{name}{rest}"))
        }),
        Value::Array(items) => items.iter().enumerate().find_map(|(index, item)| {
            Some(format!("[{index}]{}", unknown_field(item, schema.get("items")?)?))
        }),
        _ => None,
    }
}
