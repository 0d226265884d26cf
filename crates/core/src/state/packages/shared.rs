//! Turns a release that was rendered for Helm or kubectl into the objects of a shared package.

use base64::prelude::{BASE64_STANDARD, Engine};
use coppice_api::{Name, keys, rbac};
use serde_json::{Value, json};

use super::{
    namespaces::{self, Remark},
    portable::{reduce_metadata, spell_out_rbac},
};
use crate::json::{elements, text};

/// The roles that reach every namespace's users, whether or not it has a claim.
const COMMON_ROLES: [&str; 4] = ["admin", "edit", "view", "cluster-reader"];
const EVERYONE: [&str; 3] =
    ["system:authenticated", "system:unauthenticated", "system:serviceaccounts"];

/// Prepares a release for a controller in `home`, and returns what its publisher should know. An
/// object that is left out becomes `null`, so that the others keep their indexes.
pub fn share(objects: &mut [Value], home: &Name) -> Vec<Remark> {
    let mut remarks = namespaces::relocate(objects, home);
    remarks.extend(normalize(objects, home));
    remarks.extend(namespaces::narrow_watches(objects, home));
    remarks
}

/// The part of [`share`] that the controller repeats, since a Package may be written by hand.
pub(super) fn normalize(objects: &mut [Value], home: &Name) -> Vec<Remark> {
    let (opening, mut remarks) = (roles_for_own_kinds(objects), Vec::new());
    for (index, object) in objects.iter_mut().enumerate().filter(|(_, it)| it.is_object()) {
        let mut remark =
            |object: &Value, what: &str| remarks.push(Remark::new(index, object, what));
        let hook = text(object, "/metadata/annotations/helm.sh~1hook");
        if !hook.is_empty() && !hook.contains("install") {
            remark(object, &format!("is left out, since Helm would run it only for {hook}"));
            *object = Value::Null;
            continue;
        }
        let namespace = Name::non_empty(text(object, "/metadata/namespace"));
        reduce_metadata(object);
        json_patch::merge(object, &json!({"metadata": {"namespace": namespace}}));
        let opens_own_kinds = opening.iter().any(|role| role == text(object, "/roleRef/name"));
        let (kind, api_version) =
            (text(object, "/kind").to_owned(), text(object, "/apiVersion").to_owned());
        match (api_version.split('/').next().unwrap_or_default(), kind.as_str()) {
            (rbac::GROUP, "ClusterRole") if stop_aggregation(object) => remark(
                object,
                "does not aggregate to admin, edit or view; a claim gives that access",
            ),
            (rbac::GROUP, "ClusterRoleBinding") if opens_own_kinds && drop_everyone(object) => {
                remark(object, "is not for every user; a claim gives that access")
            }
            ("v1", "Secret") => encode_strings(object),
            // A Job that removed itself would be created, and run, again and again.
            ("batch", "Job") => {
                json_patch::merge(object, &json!({"spec": {"ttlSecondsAfterFinished": null}}))
            }
            _ => {}
        }
        if text(object, "/apiVersion").starts_with(rbac::GROUP) {
            spell_out_rbac(object);
            place_accounts(object, home);
        }
        drop_placeholders(object);
        object.sort_all_objects();
    }
    remarks
}

/// Returns the names of the ClusterRoles that give a right on the package's API groups, or may
/// aggregate one.
fn roles_for_own_kinds(objects: &[Value]) -> Vec<String> {
    let of_kind = |kind: &'static str| objects.iter().filter(move |it| text(it, "/kind") == kind);
    let groups: Vec<&str> =
        of_kind("CustomResourceDefinition").map(|it| text(it, "/spec/group")).collect();
    let opens = |role: &&Value| {
        let mut named =
            elements(role, "/rules").iter().flat_map(|rule| elements(rule, "/apiGroups"));
        named.any(|group| group == "*" || groups.contains(&text(group, "")))
    };
    let may_inherit = of_kind("ClusterRole").any(|it| opens(&it));
    let opening = of_kind("ClusterRole")
        .filter(|it| opens(it) || may_inherit && it.get("aggregationRule").is_some());
    opening.map(|role| text(role, "/metadata/name").into()).collect()
}

/// Removes the labels by which a role adds to a common one, and returns whether it had any.
fn stop_aggregation(role: &mut Value) -> bool {
    let Some(Value::Object(labels)) = role.pointer_mut("/metadata/labels") else { return false };
    let before = labels.len();
    labels.retain(|key, _| {
        let target = key.split_once("/aggregate-to-").map(|(_, role)| role);
        let is_builtin =
            matches!(keys::prefix(key), Some(rbac::GROUP | "authorization.openshift.io"));
        !(is_builtin && target.is_some_and(|role| COMMON_ROLES.contains(&role)))
    });
    labels.len() < before
}

/// Removes the groups that hold every user from a binding, and returns whether it had any.
fn drop_everyone(binding: &mut Value) -> bool {
    let is_everyone =
        |it: &mut Value| text(it, "/kind") == "Group" && EVERYONE.contains(&text(it, "/name"));
    let subjects = binding.get_mut("subjects").and_then(Value::as_array_mut);
    subjects.is_some_and(|all| all.extract_if(.., is_everyone).count() > 0)
}

fn place_accounts(binding: &mut Value, home: &Name) {
    let own = Name::non_empty(text(binding, "/metadata/namespace"))
        .filter(|_| text(binding, "/kind") == "RoleBinding");
    for subject in binding.get_mut("subjects").and_then(Value::as_array_mut).into_iter().flatten() {
        if text(subject, "/kind") == "ServiceAccount" && text(subject, "/namespace").is_empty() {
            json_patch::merge(subject, &json!({"namespace": own.as_ref().unwrap_or(home)}));
        }
    }
}

/// Moves `stringData` to `data`, as the API server does.
pub(crate) fn encode_strings(secret: &mut Value) {
    if let Some(Value::Object(strings)) =
        secret.as_object_mut().and_then(|it| it.remove("stringData"))
    {
        let encode =
            |(key, value): (String, Value)| (key, BASE64_STANDARD.encode(text(&value, "")));
        json_patch::merge(
            secret,
            &json!({"data": Value::from_iter(strings.into_iter().map(encode))}),
        );
    }
}

/// Removes each `caBundle` that is too short to be a certificate, and is there for another
/// controller to replace.
fn drop_placeholders(object: &mut Value) {
    let webhooks =
        (0..elements(object, "/webhooks").len()).map(|it| format!("/webhooks/{it}/clientConfig"));
    for holder in
        webhooks.chain(["/spec/conversion/webhook/clientConfig", "/spec"].map(String::from))
    {
        if let Some(Value::Object(fields)) = object.pointer_mut(&holder) {
            fields.retain(|field, value| field != "caBundle" || text(value, "").len() > 64);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RBAC: &str = "rbac.authorization.k8s.io/v1";

    fn shared(mut objects: Vec<Value>) -> (Vec<Value>, Vec<String>) {
        let remarks = share(&mut objects, &"ops".into());
        let once = objects.clone();
        assert_eq!((normalize(&mut objects, &"ops".into()).len(), &objects), (0, &once));
        (objects, remarks.into_iter().map(|it| it.text).collect())
    }

    #[test]
    fn a_release_gives_no_access_to_a_namespace_without_a_claim() {
        let labels = json!({"rbac.authorization.k8s.io/aggregate-to-edit": "true", "example.com/aggregate-to-view": "true"});
        let subjects = json!([{"kind": "Group", "name": "system:authenticated"}, {"kind": "ServiceAccount", "name": "a"}]);
        let binding = |role: &str| json!({"apiVersion": RBAC, "kind": "ClusterRoleBinding", "metadata": {"name": role}, "roleRef": {"name": role}, "subjects": subjects});
        let (objects, remarks) = shared(vec![
            json!({"kind": "CustomResourceDefinition", "spec": {"group": "example.com"}}),
            json!({"apiVersion": RBAC, "kind": "ClusterRole", "metadata": {"name": "own", "labels": labels}, "rules": [{"apiGroups": ["example.com"]}]}),
            binding("own"),
            binding("other"),
            json!({"apiVersion": RBAC, "kind": "ClusterRole", "metadata": {"name": "sum"}, "aggregationRule": {}}),
            binding("sum"),
        ]);
        assert_eq!(
            objects[1]["metadata"]["labels"],
            json!({"example.com/aggregate-to-view": "true"})
        );
        assert_eq!(
            objects[2]["subjects"],
            json!([{"kind": "ServiceAccount", "name": "a", "namespace": "ops"}])
        );
        assert_eq!(elements(&objects[3], "/subjects").len(), 2);
        assert_eq!(objects[5]["subjects"], objects[2]["subjects"]);
        assert_eq!(remarks.len(), 3, "{remarks:?}");
    }

    #[test]
    fn only_the_hooks_of_an_install_stay_and_they_run_once() {
        let job = |hook: &str| json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j", "annotations": {"helm.sh/hook": hook}}, "spec": {"ttlSecondsAfterFinished": 0}});
        let (objects, remarks) = shared(vec![job("pre-install,pre-upgrade"), job("pre-delete")]);
        assert_eq!((&objects[0]["spec"], &objects[1]), (&json!({}), &Value::Null));
        assert_eq!(remarks, ["Job \"j\" is left out, since Helm would run it only for pre-delete"]);
    }

    #[test]
    fn what_the_server_or_an_injector_would_change_is_settled_beforehand() {
        let (objects, _) = shared(vec![
            json!({"apiVersion": "v1", "kind": "Secret", "stringData": {"a": "b"}}),
            json!({"webhooks": [{"clientConfig": {"caBundle": "Cg=="}}]}),
        ]);
        assert_eq!(
            (&objects[0]["data"], &objects[0]["stringData"]),
            (&json!({"a": "Yg=="}), &Value::Null)
        );
        assert_eq!(objects[1]["webhooks"][0]["clientConfig"], json!({}));
    }
}
