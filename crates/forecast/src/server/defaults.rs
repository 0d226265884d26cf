//! The API server's defaulting, as far as a copy, a guardrail or a quota depends on it.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use coppice_api::json::{elements, text};
use coppice_api::{Quantity, keys};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Server, schema, set_metadata};
use crate::{
    Id,
    kinds::{BINDING, CLUSTER_BINDING, NAMESPACE, POD, RBAC, SECRET},
};

/// Recursively sets each field of `defaults` that is missing or null in `json`.
fn assume(json: &mut Value, defaults: &Value) {
    let (Some(fields), Some(defaults)) = (json.as_object_mut(), defaults.as_object()) else {
        return;
    };
    for (field, default) in defaults {
        match fields.get_mut(field) {
            Some(present) if !present.is_null() => assume(present, default),
            _ => _ = fields.insert(field.clone(), default.clone()),
        }
    }
}

fn each<'a>(json: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    json.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten()
}

fn drop_empty(fields: Option<&mut Map<String, Value>>) {
    let is_empty = |it: &Value| it.is_null() || *it == json!({}) || *it == json!([]);
    fields.into_iter().for_each(|fields| fields.retain(|_, value| !is_empty(value)));
}

impl Server<'_> {
    pub fn fill_in_defaults(&self, id: &Id, object: &mut Value, old: Option<&Value>) {
        for map in ["/metadata/labels", "/metadata/annotations"] {
            let values =
                object.pointer_mut(map).and_then(Value::as_object_mut).into_iter().flatten();
            values.filter(|(_, value)| value.is_null()).for_each(|(_, value)| *value = "".into());
        }
        drop_empty(object.get_mut("metadata").and_then(Value::as_object_mut));
        if keys::is_our_group(&id.group) {
            self.schema(id).into_iter().for_each(|it| schema::fill_in(object, it));
        } else if ["", RBAC].contains(&&*id.group) {
            drop_empty(object.as_object_mut());
        }
        match id.kind_id() {
            NAMESPACE => set_metadata(object, json!({"labels": {keys::NAMESPACE_NAME: id.name}})),
            BINDING | CLUSTER_BINDING => {
                for subject in each(object, "/subjects") {
                    let group = (text(subject, "/kind") != "ServiceAccount").then_some(RBAC);
                    json_patch::merge(subject, &json!({"apiGroup": group}));
                }
                assume(object, &json!({"roleRef": {"apiGroup": RBAC}}));
            }
            SECRET => {
                let plain = object.as_object_mut().and_then(|it| it.remove("stringData"));
                for (key, value) in plain.as_ref().and_then(Value::as_object).into_iter().flatten()
                {
                    let encoded = value
                        .as_str()
                        .map_or_else(|| value.clone(), |it| BASE64_STANDARD.encode(it).into());
                    json_patch::merge(object, &json!({"data": {key: encoded}}));
                }
                assume(object, &json!({"type": "Opaque"}));
            }
            ("", "Service") => assume(object, &json!({"spec": {"type": "ClusterIP"}})),
            POD => self.complete_pod(&id.namespace, object, old.is_none()),
            _ => {}
        }
    }

    /// Does what the API server does to a new Pod after the mutating webhooks.
    pub fn finish_pod(&self, namespace: &str, pod: &mut Value) {
        self.complete_pod(namespace, pod, true);
        let class = qos_class(pod);
        json_patch::merge(pod, &json!({"status": {"qosClass": class}}));
    }

    pub fn complete_pod(&self, namespace: &str, pod: &mut Value, is_new: bool) {
        let ranges = self
            .list(("", "LimitRange"), Some(namespace))
            .flat_map(|(_, it)| elements(it, "/spec/limits"));
        let ranges: Vec<&Value> =
            ranges.filter(|it| is_new && text(it, "/type") == "Container").collect();
        for list in ["/spec/containers", "/spec/initContainers"] {
            for container in each(pod, list) {
                let limits = container.pointer("/resources/limits").cloned().unwrap_or(json!({}));
                let policy = pull_policy(text(container, "/image"));
                assume(
                    container,
                    &json!({"imagePullPolicy": policy, "resources": {"requests": limits}}),
                );
                let fallbacks = [
                    ("limits", "default"),
                    ("limits", "max"),
                    ("requests", "defaultRequest"),
                    ("requests", "default"),
                    ("requests", "max"),
                    ("requests", "min"),
                ];
                for (range, (side, field)) in
                    ranges.iter().flat_map(|range| fallbacks.map(|it| (range, it)))
                {
                    assume(
                        container,
                        &json!({"resources": {side: range.get(field).unwrap_or(&json!({}))}}),
                    );
                }
            }
        }
        for image in each(pod, "/spec/volumes").filter_map(|volume| volume.get_mut("image")) {
            let policy = pull_policy(text(image, "/reference"));
            assume(image, &json!({"pullPolicy": policy}));
        }
    }
}

fn qos_class(pod: &Value) -> &'static str {
    let containers =
        ["/spec/containers", "/spec/initContainers"].into_iter().flat_map(|at| elements(pod, at));
    let own = pod.get("spec").filter(|it| it.get("resources").is_some());
    let holders: Vec<&Value> = own.map_or_else(|| containers.collect(), |spec| vec![spec]);
    let pairs = Vec::from_iter(holders.into_iter().flat_map(|holder| {
        ["cpu", "memory"].map(|name| {
            ["requests", "limits"].map(|side| {
                let amount = holder.pointer(&format!("/resources/{side}/{name}"))?;
                Quantity::deserialize(amount).ok().filter(|it| *it > Quantity::ZERO)
            })
        })
    }));
    if pairs.iter().all(|pair| *pair == [None, None]) {
        "BestEffort"
    } else if pairs.iter().all(|[request, limit]| limit.is_some() && request.or(*limit) == *limit) {
        "Guaranteed"
    } else {
        "Burstable"
    }
}

fn pull_policy(image: &str) -> &'static str {
    let (name, digest) = image.split_once('@').map_or((image, None), |(name, it)| (name, Some(it)));
    match name.rsplit('/').next().and_then(|last| last.split_once(':')) {
        Some((_, "latest")) => "Always",
        None if digest.is_none() => "Always",
        _ => "IfNotPresent",
    }
}
