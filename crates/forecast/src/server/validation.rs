//! The API server's built-in validation, as far as it affects Coppice.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use coppice_api::{
    Metadata, Resource, is_dns_label, is_dns_subdomain, is_label_value, is_path_segment,
    is_qualified_name, keys,
};
use coppice_core::{
    is_forbidden_update,
    json::{elements, text},
};
use serde::Deserialize;
use serde_json::Value;

use super::{Refusal, Server, is_terminating, schema};
use crate::{
    Id,
    admission::Cel,
    kinds::{self, BINDING, CLUSTER_BINDING, DEFINITION, NAMESPACE, RBAC, SECRET},
};

impl Server<'_> {
    pub fn check_namespace(&self, id: &Id) -> Result<(), Refusal> {
        let name = &id.namespace;
        match self.namespace(name) {
            _ if name.is_empty() => Ok(()),
            None => Err(Refusal::new(404, format!("namespace {name:?} does not exist"))),
            Some(it) if is_terminating(it) => {
                Err(Refusal::new(403, format!("namespace {name:?} is being deleted")))
            }
            Some(_) => Ok(()),
        }
    }

    /// Whether the resource's version is served. With a live cluster, the dry run has already
    /// checked a built-in kind. Offline, built-in groups are assumed to serve only `v1` and `v2`.
    pub fn serves(&self, resource: &Resource) -> bool {
        let definition = Id::new(DEFINITION, "", &resource.group_resource().to_string());
        let is_it = |it: &Value| {
            text(it, "/name") == resource.version && it.get("served") == Some(&Value::Bool(true))
        };
        let is_built_in = || kinds::built_in().any(|it| it.resource.group == resource.group);
        match self.objects.get(&definition) {
            Some(definition) => elements(definition, "/spec/versions").iter().any(is_it),
            None => {
                ["v1", "v2"].contains(&&*resource.version)
                    || self.snapshot.read.is_some()
                    || !is_built_in()
            }
        }
    }

    pub fn validate(
        &self,
        cel: &Cel,
        id: &Id,
        object: &Value,
        old: Option<&Value>,
    ) -> Result<(), Refusal> {
        let is_fixed = |old: &Value| {
            self.kind(id.kind_id()).is_some_and(|it| is_forbidden_update(&it.resource, old, object))
        };
        let in_schema = || {
            let (path, why) = schema::fault(
                cel,
                object,
                old,
                self.schema(id).filter(|_| keys::is_our_group(&id.group))?,
            )?;
            Some(if path.is_empty() {
                why
            } else {
                format!("{}: {why}", path.trim_start_matches('.'))
            })
        };
        let fault = metadata_fault(id, object)
            .or_else(|| content_fault(id, object))
            .or_else(in_schema)
            .or_else(|| {
                let field =
                    if *id.group == *RBAC { "roleRef" } else { "a field that is immutable" };
                old.is_some_and(is_fixed)
                    .then(|| format!("cannot change {field}; delete it, and create it again"))
            });
        fault.map_or(Ok(()), |why| Err(Refusal::new(422, format!("it is invalid: {why}"))))
    }
}

fn metadata_fault(id: &Id, object: &Value) -> Option<String> {
    let is_named = match id.kind_id() {
        NAMESPACE | ("", "Service") => is_dns_label(&id.name),
        (RBAC, _) => is_path_segment(&id.name),
        _ => is_dns_subdomain(&id.name),
    };
    if !is_named {
        return Some(format!("metadata.name: {:?} is not a valid name", id.name));
    }
    let Ok(metadata) = Metadata::deserialize(object.get("metadata")?) else {
        return Some(
            "metadata: a label, an annotation or a finalizer is not a string; quote it".into(),
        );
    };
    let mut keys = metadata.annotations.keys();
    if let Some(key) = keys.find(|key| !is_qualified_name(&key.to_ascii_lowercase())) {
        return Some(format!("metadata.annotations: {key:?} is not a valid key"));
    }
    let (key, _) = metadata
        .labels
        .iter()
        .find(|(key, value)| !is_qualified_name(key) || !is_label_value(value))?;
    Some(format!("metadata.labels: {key:?} has an invalid key or value"))
}

/// Validates a Secret, ConfigMap or binding. Messages omit values, which may be secret.
fn content_fault(id: &Id, object: &Value) -> Option<String> {
    let mut data = object.get("data").and_then(Value::as_object).into_iter().flatten();
    match id.kind_id() {
        SECRET => {
            let is_encoded =
                |it: &str| BASE64_STANDARD.decode(it.replace(['\r', '\n'], "")).is_ok();
            let (key, _) = data
                .find(|(_, value)| !value.is_null() && !value.as_str().is_some_and(is_encoded))?;
            Some(format!("the value of {key:?} is not a string, or in data not base64"))
        }
        ("", "ConfigMap") => {
            let (key, _) = data.find(|(_, value)| !value.is_string() && !value.is_null())?;
            Some(format!("data: the value of {key:?} is not a string; quote it"))
        }
        BINDING | CLUSTER_BINDING => {
            let is_whole = ["Role", "ClusterRole"].contains(&text(object, "/roleRef/kind"))
                && !text(object, "/roleRef/name").is_empty();
            let is_someone = |it: &Value| {
                ["User", "Group", "ServiceAccount"].contains(&text(it, "/kind"))
                    && !text(it, "/name").is_empty()
            };
            let why = match is_whole {
                false => "roleRef: it needs a name, and the kind Role or ClusterRole",
                true if elements(object, "/subjects").iter().all(is_someone) => return None,
                true => "subjects: each needs a name, and the kind User, Group or ServiceAccount",
            };
            Some(why.into())
        }
        _ => None,
    }
}
