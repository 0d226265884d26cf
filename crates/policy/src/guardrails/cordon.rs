//! The cordon policy, which makes a tenant read-only for its team while its workloads keep running.

use coppice_api::keys;
use coppice_core::guardrails::{
    CORDONED,
    rules::{KUBERNETES_ACCOUNTS, KUBERNETES_USERS, NODES},
};
use serde_json::{Value, json};

use super::is_tenant_administrator;
use crate::{
    cel::{EVERY_WRITE, NAMESPACES, condition, literal, rule},
    config::Inputs,
    policies::{MAY_EVERYWHERE, equal_maps, require, unchanged, variables},
};

/// CEL for whether the caller is one of Kubernetes' own components.
pub fn is_kubernetes() -> String {
    format!(
        "request.userInfo.username in {} || request.userInfo.username.startsWith('{KUBERNETES_ACCOUNTS}') \
         || '{NODES}' in request.userInfo.?groups.orValue([])",
        literal(KUBERNETES_USERS)
    )
}

pub fn cordon(inputs: &Inputs) -> Value {
    // Limit the scope, because a `namespaceSelector` matches every cluster-scoped object.
    let mut everything = rule("*", ["*/*"], &EVERY_WRITE);
    json_patch::merge(&mut everything, &json!({"scope": "Namespaced"}));

    let same_metadata = ["labels", "annotations", "ownerReferences"]
        .map(|field| unchanged(&format!("metadata.?{field}")))
        .join(" && ");
    // Running workloads may still update a status, renew a Lease, and remove finalizers from a
    // terminating object.
    let is_routine = format!(
        "request.operation == 'UPDATE' && {same_metadata} && (variables.subresource == 'status' \
         || request.resource.group == 'coordination.k8s.io' && request.resource.resource == 'leases' \
         || has(oldObject.metadata.deletionTimestamp) && {})",
        equal_maps("dyn(object)", "dyn(oldObject)", "['metadata', 'status']")
    );
    let is_teardown = "has(variables.carrier.metadata.deletionTimestamp) \
        || request.operation == 'DELETE' && has(oldObject.metadata.deletionTimestamp)";
    let suffix = keys::guardrail("", CORDONED);
    let tenants = format!(
        "variables.carrier.metadata.?annotations.orValue({{}}).map(k, k.endsWith('{suffix}'), k.replace('{suffix}', ''))"
    );

    json!({
        "matchConstraints": {
            "resourceRules": [
                everything,
                rule("", NAMESPACES, &EVERY_WRITE),
                rule("", ["pods/exec", "pods/attach"], &["CONNECT"]),
            ],
            "excludeResourceRules": [
                rule("", ["events", "serviceaccounts/token"], &["*"]),
                rule("events.k8s.io", ["events"], &["*"]),
                rule("authorization.k8s.io", ["*"], &["*"]),
            ],
            "namespaceSelector": {"matchLabels": {keys::CORDONED: "true"}},
        },
        "matchConditions": [
            inputs.not_the_controller(),
            condition("not-kubernetes", &format!("!({})", is_kubernetes())),
        ],
        "variables": variables(&[
            ("isNamespace", "request.resource.group == '' && request.resource.resource == 'namespaces'"),
            ("carrier", "!variables.isNamespace ? dyn(namespaceObject) : request.operation == 'CREATE' ? dyn(object) : dyn(oldObject)"),
            ("subresource", "request.?subResource.orValue('')"),
            ("mayEverywhere", MAY_EVERYWHERE),
            ("tenants", &tenants),
        ]),
        "validations": [require(
            &format!("{is_teardown} || {is_routine} || variables.mayEverywhere || {}", is_tenant_administrator()),
            "'tenant \"' + variables.tenants[0] + '\" is cordoned, so it does not allow ' + request.operation.lowerAscii() \
             + ' on ' + request.resource.resource + (variables.subresource == '' ? '' : '/' + variables.subresource) \
             + '; it allows only reading until it is uncordoned'",
        )],
    })
}
