//! Recognizes what managed platforms and service meshes add to a cluster, as opposed to a team.

use serde_json::Value;

use crate::StringMap;

/// The annotation that keeps AKS from adding terms to a webhook's `namespaceSelector`.
pub const AKS_ENFORCER_OPT_OUT: &str = "admissions.enforcer/disabled";
/// The namespace labels, as key and value, that AKS's added selector terms exempt from webhooks.
pub const WEBHOOK_EXEMPTING_LABELS: [(&str, &str); 2] =
    [("control-plane", "true"), ("kubernetes.azure.com/managedby", "aks")];
/// The annotation on a ServiceAccount that names the pull Secret that OpenShift has made for it.
pub const PULL_SECRET_REF: &str = "openshift.io/internal-registry-pull-secret-ref";

/// The annotations in which OpenShift gives a namespace its own UIDs, groups and SELinux categories.
pub const OPENSHIFT_ALLOCATIONS: [&str; 3] = [
    "openshift.io/sa.scc.uid-range",
    "openshift.io/sa.scc.supplemental-groups",
    "openshift.io/sa.scc.mcs",
];

const OPENSHIFT_BINDINGS: [&str; 3] =
    ["system:image-pullers", "system:image-builders", "system:deployers"];
/// The labels of what Kyverno's generate rules and trust-manager put in namespaces.
const GENERATOR_LABELS: [&str; 2] =
    ["generate.kyverno.io/policy-name", "trust.cert-manager.io/bundle"];
const AUTHORITIES: [&str; 4] =
    ["kube-root-ca.crt", "istio-ca-root-cert", "istio-ca-crl", "openshift-service-ca.crt"];
const PULL_SECRET_ANNOTATIONS: [&str; 3] = [
    "openshift.io/internal-registry-auth-token.service-account",
    "openshift.io/token-secret.name",
    "kubernetes.io/service-account.name",
];
const RANCHER_CREATOR: (&str, &str) = ("cattle.io/creator", "norman");
const RANCHER_PREFIXES: [&str; 2] =
    ["authz.cluster.cattle.io/", "resourcequota.management.cattle.io/"];

fn name_of(object: &Value) -> &str {
    object.pointer("/metadata/name").and_then(Value::as_str).unwrap_or_default()
}

fn key_of<'a>(object: &'a Value, field: &str, key: &str) -> Option<&'a str> {
    object.get("metadata")?.get(field)?.get(key)?.as_str()
}

fn list_at<'a>(object: &'a Value, pointer: &str) -> &'a [Value] {
    object.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// Whether a namespace with this label would be skipped by every webhook on AKS.
pub fn exempts_from_webhooks(key: &str, value: &str) -> bool {
    WEBHOOK_EXEMPTING_LABELS.contains(&(key, value))
}

/// Whether a ConfigMap holds the CA bundle that Kubernetes, OpenShift or Istio publishes in every
/// namespace. Istio's can be renamed, so it is also recognized by its label and its content.
pub fn is_authority(config_map: &Value) -> bool {
    let holds = |key: &str| config_map.get("data").is_some_and(|data| data.get(key).is_some());
    AUTHORITIES.contains(&name_of(config_map))
        || key_of(config_map, "labels", "istio.io/config") == Some("true")
            && (holds("root-cert.pem") || holds("ca-crl.pem"))
}

/// Whether a Secret holds one ServiceAccount's token for OpenShift's registry.
pub fn is_pull_secret_of_an_account(secret: &Value) -> bool {
    let is_account = |owner: &Value| owner.get("kind").is_some_and(|kind| kind == "ServiceAccount");
    secret.get("type").is_some_and(|it| it == "kubernetes.io/dockercfg")
        && (list_at(secret, "/metadata/ownerReferences").iter().any(is_account)
            || PULL_SECRET_ANNOTATIONS
                .iter()
                .any(|key| key_of(secret, "annotations", key).is_some()))
}

/// Removes a ServiceAccount's references to its OpenShift-generated pull Secret, which exists only
/// in the original namespace, and returns whether there were any. `linked` is the value of the
/// account's [`PULL_SECRET_REF`] annotation, which older OpenShift versions do not set.
pub fn drop_pull_secret_references(account: &mut Value, linked: Option<&str>) -> bool {
    let prefix = format!("{}-dockercfg-", name_of(account));
    let is_generated = |entry: &Value| {
        entry.get("name").and_then(Value::as_str).is_some_and(|name| {
            linked == Some(name) || name.strip_prefix(&prefix).is_some_and(is_random)
        })
    };
    let mut dropped = false;
    for field in ["imagePullSecrets", "secrets"] {
        let Some(entries) = account.get_mut(field).and_then(Value::as_array_mut) else { continue };
        dropped |= entries.extract_if(.., |entry| is_generated(entry)).count() > 0;
        if entries.is_empty() {
            account.as_object_mut().map(|fields| fields.remove(field));
        }
    }
    dropped
}

/// Whether `suffix` could come from `generateName`, which uses no vowels so as to spell no word.
fn is_random(suffix: &str) -> bool {
    suffix.len() == 5 && suffix.chars().all(|c| "bcdfghjklmnpqrstvwxz2456789".contains(c))
}

/// Whether a ServiceAccount is one of the two that OpenShift adds to every namespace.
pub fn is_openshift_account(account: &Value) -> bool {
    ["builder", "deployer"].contains(&name_of(account))
        && (key_of(account, "annotations", PULL_SECRET_REF).is_some()
            || drop_pull_secret_references(&mut account.clone(), None))
}

/// Whether an object is a project's RoleBinding, Secret, quota or NetworkPolicy, which Rancher puts
/// in each of that project's namespaces.
pub fn is_of_a_rancher_project(object: &Value) -> bool {
    let labels = object.pointer("/metadata/labels").and_then(Value::as_object);
    let mut keys = labels.into_iter().flat_map(|labels| labels.keys());
    key_of(object, "annotations", "management.cattle.io/project-scoped-secret-copy").is_some()
        || keys.any(|key| RANCHER_PREFIXES.iter().any(|prefix| key.starts_with(prefix)))
        || ["np-default", "hn-nodes"].contains(&name_of(object))
            && key_of(object, "labels", RANCHER_CREATOR.0) == Some(RANCHER_CREATOR.1)
}

/// Whether an object is one that a known platform puts in each new namespace.
pub fn is_seeded(object: &Value) -> bool {
    OPENSHIFT_BINDINGS.contains(&name_of(object))
        || is_openshift_account(object)
        || is_of_a_rancher_project(object)
        || GENERATOR_LABELS.iter().any(|key| key_of(object, "labels", key).is_some())
}

/// Whether an object has the label that Rancher gives to all that it creates, for a project or at a
/// user's request.
pub fn is_created_by_rancher(labels: &StringMap) -> bool {
    labels.get(RANCHER_CREATOR.0).is_some_and(|creator| creator == RANCHER_CREATOR.1)
}
