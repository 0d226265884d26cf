//! Turns manifests that were rendered for one namespace into manifests that work in any.

use std::collections::BTreeSet;

use coppice_api::{Resource, keys, rbac};
use serde_json::{Value, json};

use crate::{
    json::{elements, text},
    state::objects::is_claim,
    types::conditions::quoted,
};

/// Returns the namespace that the manifests were rendered for, or `""` if they name none.
pub(super) fn home(objects: &[Value]) -> &str {
    let is_at_home = |object: &&Value| match text(object, "/metadata/namespace") {
        "" => false,
        namespace => text(object, "/kind") == "Deployment" || !namespace.starts_with("kube-"),
    };
    let rank = |object: &&Value| text(object, "/kind") != "Deployment";
    objects
        .iter()
        .filter(is_at_home)
        .min_by_key(rank)
        .map_or("", |it| text(it, "/metadata/namespace"))
}

/// Rejects Helm hooks and objects for other namespaces, since an install would change their meaning
/// by keeping them permanently in its own namespace.
pub(super) fn check_portable(object: &Value, home: &str) -> Result<(), String> {
    let namespace = text(object, "/metadata/namespace");
    if *text(object, "/kind") == *Resource::definitions().kind {
        Ok(())
    } else if !["", home].contains(&namespace) {
        Err(format!(
            "is meant for namespace {}, and a package stays within the one that installs it",
            quoted(namespace)
        ))
    } else if object.pointer("/metadata/annotations/helm.sh~1hook").is_some() {
        Err("is a Helm hook, which would stay for good; render with --no-hooks".into())
    } else {
        Ok(())
    }
}

/// Removes the fields that tie manifests to the namespace, cluster or tool that they were made for.
pub fn make_portable(objects: &mut [Value]) {
    let address = |object: &Value, at: &str| {
        ["name", "namespace"].map(|field| text(object, &format!("{at}/{field}")).to_owned())
    };
    let is_account = |object: &Value| text(object, "/kind") == "ServiceAccount";
    let accounts: BTreeSet<[String; 2]> =
        objects.iter().filter(|o| is_account(o)).map(|o| address(o, "/metadata")).collect();
    for object in objects {
        let [_, home] = address(object, "/metadata");
        let subjects = object.get_mut("subjects").and_then(Value::as_array_mut);
        for subject in subjects.into_iter().flatten().filter(|subject| is_account(subject)) {
            // `helm template` names the release's namespace in a subject, and often nowhere else.
            let [name, namespace] = address(subject, "");
            if namespace == home
                || accounts.contains(&[name.clone(), namespace])
                || accounts.contains(&[name, String::new()])
            {
                json_patch::merge(subject, &json!({"namespace": null}));
            }
        }
        reduce_metadata(object);
        if text(object, "/apiVersion").starts_with(rbac::GROUP) {
            spell_out_rbac(object);
        }
        object.sort_all_objects();
    }
}

pub(super) fn reduce_metadata(object: &mut Value) {
    let mut metadata = json!({"name": text(object, "/metadata/name")});
    for field in ["labels", "annotations"] {
        let entries = object.pointer(&format!("/metadata/{field}")).and_then(Value::as_object);
        for (key, value) in entries.into_iter().flatten() {
            if !is_claim(key) && !keys::is_reserved(key) && key != keys::MANAGED_BY {
                json_patch::merge(&mut metadata, &json!({field: {key: value}}));
            }
        }
    }
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|field, value| field != "status" && !value.is_null());
        fields.insert("metadata".into(), metadata);
    }
}

/// Normalizes an RBAC object as the API server stores it, because grants are compared exactly.
pub(super) fn spell_out_rbac(object: &mut Value) {
    let is_set = |value: &Value| !value.is_null() && *value != json!([]) && value != "";
    for list in ["rules", "subjects"] {
        let entries = object.get_mut(list).and_then(Value::as_array_mut);
        for entry in entries.into_iter().flatten().filter_map(Value::as_object_mut) {
            entry.retain(|_, value| is_set(value));
            if entry.get("kind").is_some_and(|kind| kind != "ServiceAccount") {
                entry.insert("apiGroup".into(), rbac::GROUP.into());
            }
        }
    }
    if let Some(role) = object.get_mut("roleRef").and_then(Value::as_object_mut) {
        role.insert("apiGroup".into(), rbac::GROUP.into());
    }
    if elements(object, "/subjects").is_empty() {
        json_patch::merge(object, &json!({"subjects": null}));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_packages_own_accounts_follow_it_to_another_namespace() {
        let account = |name, namespace| json!({"kind": "ServiceAccount", "name": name, "namespace": namespace});
        let mut objects = [
            json!({"kind": "ServiceAccount", "metadata": {"name": "operator"}}),
            json!({
                "apiVersion": "rbac.authorization.k8s.io/v1",
                "kind": "RoleBinding",
                "metadata": {"name": "b", "namespace": "built", "uid": "1", "annotations": null,
                    "labels": {"app": "x", "app.kubernetes.io/managed-by": "Helm"}},
                "roleRef": {"kind": "Role", "name": "r"},
                "subjects": [account("operator", "default"), account("default", "built"), account("scraper", "monitoring")],
            }),
        ];
        make_portable(&mut objects);
        let namespaces: Vec<_> =
            elements(&objects[1], "/subjects").iter().map(|s| text(s, "/namespace")).collect();
        assert_eq!(namespaces, ["", "", "monitoring"]);
        assert_eq!(objects[1]["metadata"], json!({"name": "b", "labels": {"app": "x"}}));

        let once = objects.clone();
        make_portable(&mut objects);
        assert_eq!(objects, once);
    }
}
