//! The guardrails for Pods, their node placement and their storage.

use coppice_core::guardrails::{
    NODE_SELECTOR, PRIORITY_CLASSES, PULL_POLICIES, REGISTRIES, RUNTIME_CLASSES, STORAGE_CLASSES,
};
use serde_json::{Value, json};

use super::{
    CREATE_OR_UPDATE,
    check::{Check, Fit, Items, Policy, classes, quoted},
    in_a_tenant,
};
use crate::cel::{condition, rule};

/// CEL for an image's registry, where `parts` is its reference split at the first slash. As in the
/// reference grammar, the first part is a host only if it cannot be part of a repository name.
const REGISTRY: &str = "parts.size() == 2 && parts[0] != 'index.docker.io' \
    && parts[0].matches('^localhost$|[.:A-Z]') ? parts[0] : 'docker.io'";

pub fn pods() -> Value {
    let optional = |field: &'static str| {
        move |pod: &str| format!("[{pod}.spec.?{field}.orValue('')].filter(name, name != '')")
    };
    let registries = "variables.pulled.map(pull, pull[1].split('/', 2))";
    Policy::inside(&[rule("", ["pods", "pods/ephemeralcontainers"], &CREATE_OR_UPDATE)])
        .track("pulls", pulls)
        // Compare per container, so an existing Pod cannot get a new image from a forbidden
        // registry that it already uses.
        .define(
            "pulled",
            "variables.pulls == variables.pullsBefore ? [] \
             : variables.pulls.filter(pull, !(pull in variables.pullsBefore))",
        )
        .define("registries", &format!("{registries}.map(parts, {REGISTRY})"))
        .check(Check::allowed(REGISTRIES, "registry", "variables.registries"))
        .check(Check::allowed(PULL_POLICIES, "pull policy", "variables.pulled.map(pull, pull[2])"))
        .allow(PRIORITY_CLASSES, "priority class", optional("priorityClassName"))
        .allow(RUNTIME_CLASSES, "runtime class", optional("runtimeClassName"))
        .track_map("selector", "spec.?nodeSelector")
        .check(Check::required(NODE_SELECTOR, "nodeSelector", "selector", Fit::Equal))
        .finish()
}

/// CEL for the name, the image and the pull policy of each container and image volume.
fn pulls(pod: &str) -> String {
    let containers = ["containers", "initContainers", "ephemeralContainers"].map(|field| {
        format!(
            "{pod}.spec.?{field}.orValue([]).map(c, \
             [string(c.name), string(c.image), string(c.imagePullPolicy)])"
        )
    });
    format!(
        "{} + {pod}.spec.?volumes.orValue([]).map(v, has(v.image), \
         ['volume ' + v.name, string(v.image.reference), string(v.image.pullPolicy)])",
        containers.join(" + ")
    )
}

/// Denies assigning a node by name, which bypasses the scheduler and so the Pod's `nodeSelector`.
pub fn placement() -> Value {
    let node = "request.kind.kind == 'Binding' ? dyn(object).target.name \
        : dyn(object).spec.?nodeName.orValue('')";
    // Exempt only Bindings. A privileged caller, such as a controller, may create a Pod for a team.
    let is_scheduler = "request.kind.kind == 'Binding' && authorizer.group('')\
        .resource(request.resource.resource).subresource(request.?subResource.orValue(''))\
        .check('create').allowed()";
    let spec = json!({
        "matchConstraints": {
            "resourceRules": [rule("", ["pods", "pods/binding", "bindings"], &["CREATE"])],
            "namespaceSelector": in_a_tenant(),
        },
        "matchConditions": [
            condition("names-a-node", &format!("({node}) != ''")),
            condition("not-a-scheduler", &format!("!({is_scheduler})")),
        ],
    });
    Policy::new(spec, "namespaceObject")
        .check(Check {
            rule: NODE_SELECTOR,
            items: Items::Names,
            values: format!("[{node}]"),
            passes: "false".into(),
            exemption: None,
            complaint: format!(
                "'does not allow naming the node ' + {} + '; it has a nodeSelector, so the scheduler must choose'",
                quoted("v")
            ),
        })
        .finish()
}

pub fn claims() -> Value {
    let resources = ["persistentvolumeclaims", "persistentvolumeclaims/status"];
    let read = classes("storageClassName", "volume.beta.kubernetes.io/storage-class");
    Policy::inside(&[rule("", resources, &CREATE_OR_UPDATE)])
        .allow(STORAGE_CLASSES, "storage class", read)
        .finish()
}
