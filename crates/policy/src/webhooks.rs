//! The webhook configurations. Each webhook is as narrow as its match conditions can make it, since
//! one that fails closed turns an outage of ours into a refusal.

use std::time::Duration;

use coppice_api::{Resource, keys};
use coppice_core::admission::Hook;
use serde_json::{Value, json};

use crate::{
    cel::{EVERY_WRITE, NAMESPACES, condition, key_of, rule, rule_for},
    config::Inputs,
    endpoint::SERVICE,
    tenants,
};

/// In order: the second undoes what the first makes of a namespace that only looks restored.
const MUTATING: [Hook; 2] = [Hook::NamespaceLabels, Hook::Joining];

/// The API server gives a create 10 s for its quota, queueing and up to four calls included. It has
/// five workers for every namespace's creates, and a call holds one of them.
pub const USAGE_TIMEOUT: Duration = Duration::from_secs(2);

pub const HOOKS: [Hook; 11] = [
    Hook::Hierarchy,
    Hook::Anchor,
    Hook::Namespace,
    Hook::Config,
    Hook::Source,
    Hook::Copy,
    Hook::Quota,
    Hook::Usage,
    Hook::Tenant,
    Hook::NamespaceLabels,
    Hook::Joining,
];

/// The names and paths are HNC's, where it has the webhook.
fn identify(hook: Hook) -> (&'static str, &'static str) {
    match hook {
        Hook::Hierarchy => {
            ("hierarchyconfigurations", "/validate-hnc-x-k8s-io-v1alpha2-hierarchyconfigurations")
        }
        Hook::Anchor => {
            ("subnamespaceanchors", "/validate-hnc-x-k8s-io-v1alpha2-subnamespaceanchors")
        }
        Hook::Namespace => ("namespaces", "/validate-v1-namespace"),
        Hook::NamespaceLabels => ("namespacelabel", "/mutate-namespace"),
        Hook::Config => ("hncconfigurations", "/validate-hnc-x-k8s-io-v1alpha2-hncconfigurations"),
        Hook::Source => ("objects", "/validate-objects"),
        Hook::Copy => ("copies", "/validate-copies"),
        Hook::Quota => ("hrq", "/validate-hnc-x-k8s-io-v1alpha2-hrq"),
        Hook::Tenant => ("tenants", "/validate-tenants"),
        Hook::Joining => ("joining", "/mutate-joining"),
        Hook::Usage => {
            ("resourcesquotasstatus", "/validate-hnc-x-k8s-io-v1alpha2-resourcequotasstatus")
        }
    }
}

pub fn name_of(hook: Hook) -> &'static str {
    identify(hook).0
}

pub fn path_of(hook: Hook) -> &'static str {
    identify(hook).1
}

pub(crate) fn validating(inputs: &Inputs) -> Value {
    let hooks = HOOKS.into_iter().filter(|hook| !MUTATING.contains(hook));
    let deletions =
        [(Hook::Hierarchy, Resource::hierarchies()), (Hook::Anchor, Resource::anchors())]
            .map(|(hook, resource)| webhook(inputs, hook, deletions(&resource)));
    hooks.map(|hook| webhook(inputs, hook, particulars(inputs, hook))).chain(deletions).collect()
}

pub(crate) fn mutating(inputs: &Inputs) -> Value {
    MUTATING.into_iter().map(|hook| webhook(inputs, hook, particulars(inputs, hook))).collect()
}

fn webhook(inputs: &Inputs, hook: Hook, (relevant, particulars): (String, Value)) -> Value {
    let (name, path) = identify(hook);
    let group =
        if matches!(hook, Hook::Tenant | Hook::Joining) { keys::OWN_GROUP } else { keys::GROUP };
    let client = match &inputs.url {
        Some(url) => json!({"url": format!("{url}{path}")}),
        None => {
            json!({"service": {"namespace": inputs.namespace, "name": SERVICE, "port": 443, "path": path}})
        }
    };
    let writes = matches!(hook, Hook::Usage | Hook::Namespace | Hook::Anchor | Hook::Tenant);
    let mut webhook = json!({
        "name": format!("{name}.{group}"),
        "clientConfig": client,
        "admissionReviewVersions": ["v1"],
        "sideEffects": if writes { "NoneOnDryRun" } else { "None" },
        "matchPolicy": "Equivalent",
        "matchConditions": [inputs.not_the_controller(), condition("relevant", &relevant)],
        "namespaceSelector": {},
        "objectSelector": {},
        "failurePolicy": "Fail",
        "timeoutSeconds": 10,
    });
    json_patch::merge(&mut webhook, &json!({"clientConfig": {"caBundle": inputs.ca_bundle}}));
    json_patch::merge(&mut webhook, &particulars);
    webhook
}

/// CEL that chooses by operation.
fn when(create: &str, update: &str, delete: &str) -> String {
    format!(
        "request.operation == 'CREATE' ? ({create}) : request.operation == 'UPDATE' ? ({update}) : ({delete})"
    )
}

fn changed(paths: &[&str]) -> String {
    paths
        .iter()
        .map(|path| format!("object.{path} != oldObject.{path}"))
        .collect::<Vec<_>>()
        .join(" || ")
}

/// Which requests the webhook hears, as CEL, and the fields in which it differs from the default.
fn particulars(inputs: &Inputs, hook: Hook) -> (String, Value) {
    // Finalizers must come off in a halted namespace too, and while Coppice is down.
    let new_spec = |resource: Resource| {
        (
            when("true", &changed(&["?spec"]), "false"),
            json!({"rules": [rule_for(&resource, &["CREATE", "UPDATE"])]}),
        )
    };
    let copies = |operator: &str| json!({"matchExpressions": [{"key": keys::INHERITED_FROM, "operator": operator}]});
    match hook {
        Hook::Hierarchy => new_spec(Resource::hierarchies()),
        Hook::Anchor => new_spec(Resource::anchors()),
        Hook::Namespace => {
            (moves_or_deletes(inputs), json!({"rules": [rule("", NAMESPACES, &EVERY_WRITE)]}))
        }
        Hook::NamespaceLabels => (
            when("true", &changed(&["metadata.?labels", "metadata.?annotations"]), "false"),
            json!({
                "rules": [rule("", ["namespaces"], &["CREATE", "UPDATE"])],
                "failurePolicy": "Ignore",
                "reinvocationPolicy": "Never",
                "timeoutSeconds": 2,
            }),
        ),
        Hook::Joining => (
            format!(
                "{}.hasValue() || {}.hasValue() || {}",
                key_of("object", "labels", keys::TENANT),
                key_of("object", "annotations", keys::SUBNAMESPACE_OF),
                tenants::is_confined()
            ),
            json!({"rules": [rule("", ["namespaces"], &["CREATE"])], "reinvocationPolicy": "Never"}),
        ),
        // An administrator can delete one while Coppice is down.
        Hook::Tenant => (
            when("true", &changed(&["?spec"]), &format!("!{}", tenants::administers_tenants())),
            json!({"rules": [rule_for(&Resource::tenants(), &EVERY_WRITE)]}),
        ),
        Hook::Config => new_spec(Resource::config()),
        Hook::Quota => new_spec(Resource::quotas()),
        // It fails open: the controller copes with whatever it would have refused.
        Hook::Source => (
            when("true", &changed(&["metadata.?labels", "metadata.?annotations"]), "false"),
            json!({
                "rules": inputs.propagated_kinds(&["CREATE", "UPDATE"]),
                "namespaceSelector": inputs.in_managed_namespaces(),
                "objectSelector": copies("DoesNotExist"),
                "failurePolicy": "Ignore",
                "timeoutSeconds": 2,
            }),
        ),
        Hook::Copy => (
            "true".to_owned(),
            json!({
                "rules": inputs.propagated_kinds(&["CREATE"]),
                "namespaceSelector": inputs.in_managed_namespaces(),
                "objectSelector": copies("Exists"),
            }),
        ),
        // Recounts must not need us, or usage could not fall while we are down.
        Hook::Usage => (
            "request.userInfo.username == 'system:apiserver'".to_owned(),
            json!({
                "rules": [rule("", ["resourcequotas/status"], &["UPDATE"])],
                "namespaceSelector": inputs.in_managed_namespaces(),
                "objectSelector": {"matchLabels": {keys::GENERATED_QUOTA: "true"}},
                "failurePolicy": inputs.tuning.quota_failure_policy,
                "timeoutSeconds": USAGE_TIMEOUT.as_secs(),
            }),
        ),
    }
}

/// A webhook of their own, since deletes alone are free in a terminating namespace.
fn deletions(resource: &Resource) -> (String, Value) {
    // The label is for people. Kubernetes' own clean-up must not depend on our having written it.
    let on_its_own = "!has(oldObject.metadata.deletionTimestamp) && !(request.userInfo.username in \
        ['system:serviceaccount:kube-system:namespace-controller', 'system:kube-controller-manager'])";
    let particulars = json!({
        "name": format!("delete.{}", resource.group_resource()),
        "rules": [rule_for(resource, &["DELETE"])],
        "namespaceSelector": {"matchExpressions": [{"key": keys::TERMINATING, "operator": "DoesNotExist"}]},
    });
    (on_its_own.to_owned(), particulars)
}

/// CEL for whether a request to a Namespace changes the tree.
fn moves_or_deletes(inputs: &Inputs) -> String {
    let annotation = |object: &str, key: &str| key_of(object, "annotations", key);
    let places = [keys::SUBNAMESPACE_OF, keys::EXTERNAL_MANAGER];
    let placed = places.map(|key| format!("{}.hasValue()", annotation("object", key)));
    let moved = places
        .map(|key| format!("{} != {}", annotation("object", key), annotation("oldObject", key)));
    let relabelled = format!("{} && {}", placed[1], changed(&["metadata.?labels"]));
    let is_live = "!has(oldObject.metadata.deletionTimestamp)";
    let update = format!("{is_live} && ({} || {relabelled})", moved.join(" || "));
    let name = "(request.operation == 'DELETE' ? oldObject : object).metadata.name";
    let joins = format!("request.operation == 'CREATE' && {}", tenants::claims_a_tenant("object"));
    format!(
        "{joins} || {} && ({})",
        inputs.manages(name),
        when(&placed.join(" || "), &update, is_live)
    )
}
