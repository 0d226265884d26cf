//! The guardrails for Pods, their node placement and their storage.

use coppice_api::keys;
use coppice_core::guardrails::{
    ADDS_NODE_SELECTOR, CONTROL_PLANE_TAINTS, EVERY_TAINT, NODE_SELECTOR, PRIORITY_CLASS_REQUIRED,
    PRIORITY_CLASSES, PULL_POLICIES, REGISTRIES, RUNTIME_CLASS_REQUIRED, RUNTIME_CLASSES,
    STORAGE_CLASSES, SYSTEM_CLASSES, SYSTEM_TAINTS, TOLERATIONS, VOLUME_TYPES,
};
use serde_json::{Value, json};

use super::{
    CREATE_OR_UPDATE, IS_NEW,
    check::{Check, Fit, Policy, classes, listing, matches_a_wildcard, quoted},
    in_a_tenant, rules,
};
use crate::{
    cel::{condition, literal, rule},
    config::Inputs,
};

/// CEL for an image's full reference, where `parts` is the reference split at the first slash. As in
/// the reference grammar, the first part is a host only if it cannot be part of a repository name.
pub const IMAGE: &str = "parts.size() == 1 ? 'docker.io/library/' + parts[0] \
    : parts[0] in ['docker.io', 'index.docker.io'] \
    ? (parts[1].contains('/') ? 'docker.io/' : 'docker.io/library/') + parts[1] \
    : (parts[0].matches('^localhost$|[.:A-Z]') ? '' : 'docker.io/') + parts[0] + '/' + parts[1]";

/// CEL for the key of the taint `v`, which is `KEY` or `KEY=VALUE`.
const TAINT_KEY: &str = "v.split('=', 2)[0]";

pub fn pods(inputs: &Inputs) -> Value {
    let policy = check_pods(Policy::inside(&[rule("", rules::POD_WRITES, &CREATE_OR_UPDATE)]))
        .check(node_selector().sparing_keys("selector"))
        .check(class_required(PRIORITY_CLASS_REQUIRED, "priority"))
        .check(class_required(RUNTIME_CLASS_REQUIRED, "runtime"));
    rules::check_pods(policy, inputs).finish()
}

/// The webhook that fills in a default class fails open, so a new Pod may come without one.
fn class_required(rule: &'static str, class: &str) -> Check {
    let unnamed = format!("({IS_NEW} && size(variables.{class}_classes) == 0 ? [''] : [])");
    let complaint = format!(
        "'requires a named {class} class, and Coppice has not filled in its default; name one, or try again'"
    );
    Check::flag(rule, &unnamed, "false", complaint)
}

/// Warns whoever writes a workload of what its controller will be told.
pub fn templates() -> Value {
    let rules = [
        rule("", ["replicationcontrollers"], &CREATE_OR_UPDATE),
        rule(
            "apps",
            ["daemonsets", "deployments", "replicasets", "statefulsets"],
            &CREATE_OR_UPDATE,
        ),
        rule("batch", ["cronjobs", "jobs"], &CREATE_OR_UPDATE),
    ];
    // Nobody reads the warnings that a controller gets.
    let is_a_users =
        "!object.metadata.?ownerReferences.orValue([]).exists(it, it.?controller.orValue(false))";
    let spec = json!({
        "failurePolicy": "Ignore",
        "matchConstraints": {"resourceRules": rules, "namespaceSelector": in_a_tenant()},
        "matchConditions": [condition("not-controlled", is_a_users)],
    });
    let template = "request.kind.kind == 'CronJob' ? dyn(object).spec.jobTemplate.spec.template \
        : dyn(object).spec.template";
    // A claim without a class gets the default one, which is not known here.
    let claimed = |_: &str| {
        "dyn(object).spec.?volumeClaimTemplates.orValue([])\
         .map(claim, has(claim.spec.storageClassName), claim.spec.storageClassName)"
            .to_owned()
    };
    let nodes = "[variables.template.spec.?nodeName.orValue('')].filter(name, name != '')";
    let policy = check_pods(Policy::new(spec, "namespaceObject").of_template(template));
    let is_added = format!(
        "!(v[0] in variables.selector) && (t.name + '{}') in variables.carrier",
        keys::guardrail("", ADDS_NODE_SELECTOR)
    );
    let policy = policy.check(node_selector().unless(&is_added));
    let policy = rules::warn_of_template(policy.allow(STORAGE_CLASSES, "storage class", claimed));
    named_nodes(nodes).into_iter().fold(policy, Policy::check).finish()
}

fn node_selector() -> Check {
    Check::required(NODE_SELECTOR, "nodeSelector", "selector", Fit::Equal)
}

fn check_pods(policy: Policy) -> Policy {
    let optional = |field: &'static str| {
        move |pod: &str| format!("[{pod}.spec.?{field}.orValue('')].filter(name, name != '')")
    };
    let references = "variables.pulled.map(pull, pull[1].split('/', 2))";
    let system_classes = "variables.priority_classes.filter(name, name.startsWith('system-'))";
    let system_taints = format!(
        "variables.taints.filter(v, v == '{EVERY_TAINT}' || {TAINT_KEY} in {})",
        literal(CONTROL_PLANE_TAINTS)
    );
    policy
        .track("pulls", pulls)
        // Compare per container, so an existing Pod cannot get a new image from a forbidden
        // registry that it already uses.
        .define(
            "pulled",
            "variables.pulls == variables.pullsBefore ? [] \
             : variables.pulls.filter(pull, !(pull in variables.pullsBefore))",
        )
        .define("images", &format!("{references}.map(parts, {IMAGE})"))
        .check(registries())
        .check(Check::allowed(PULL_POLICIES, "pull policy", "variables.pulled.map(pull, pull[2])"))
        .allow(PRIORITY_CLASSES, "priority class", optional("priorityClassName"))
        .check(
            Check::allowed(SYSTEM_CLASSES, "system priority class", system_classes)
                .sparing("priority_classes"),
        )
        .track("taints", taints)
        .check(tolerations(TOLERATIONS, "variables.taints"))
        .check(tolerations(SYSTEM_TAINTS, &system_taints))
        .allow(VOLUME_TYPES, "volume type", volume_types)
        .allow(RUNTIME_CLASSES, "runtime class", optional("runtimeClassName"))
        .track_map("selector", "spec.?nodeSelector")
}

/// An entry with a path allows the repositories at and below that path.
fn registries() -> Check {
    let registry = "v.split('/', 2)[0]";
    let below = "t.items.exists(path, path.contains('/') && ['/', ':', '@'].exists(end, (v + '/').startsWith(path + end)))";
    let has_paths = format!("t.items.exists(path, path.startsWith({registry} + '/'))");
    Check {
        passes: format!(
            "{registry} in t.items || t.regex != '' && {registry}.matches(t.regex) || {} || {below}",
            matches_a_wildcard(registry)
        ),
        complaint: format!(
            "'does not allow the ' + ({has_paths} ? 'image ' + {} : 'registry ' + {}) + '; it allows ' + {}",
            quoted("v"),
            quoted(registry),
            listing()
        ),
        ..Check::allowed(REGISTRIES, "registry", "variables.images")
    }
}

/// CEL for the taints that a Pod tolerates: `KEY=VALUE` for one value, and `KEY` for more. Those of
/// a node's conditions are left out, since Kubernetes adds tolerations for them itself.
fn taints(pod: &str) -> String {
    format!(
        "{pod}.spec.?tolerations.orValue([]).map(it, !it.?key.orValue('').startsWith('node.kubernetes.io/'), \
         it.?key.orValue('') == '' ? '{EVERY_TAINT}' : it.?operator.orValue('') in ['', 'Equal'] \
         ? string(it.key) + '=' + it.?value.orValue('') : string(it.key))"
    )
}

fn tolerations(rule: &'static str, taints: &str) -> Check {
    // The value is beside the point unless the list has one for this key.
    let has_values = format!("t.items.exists(item, item.startsWith({TAINT_KEY} + '='))");
    let complaint = format!(
        "'does not allow a toleration of ' + (v == '{EVERY_TAINT}' ? 'every taint' : 'the taint ' \
         + ({has_values} ? {} : {})) + '; it allows ' + {}",
        quoted("v"),
        quoted(TAINT_KEY),
        listing()
    );
    let passes = format!(
        "{TAINT_KEY} in t.items || v in t.items || '{EVERY_TAINT}' in t.items \
         || t.regex != '' && {TAINT_KEY}.matches(t.regex)"
    );
    Check::flag(rule, taints, &passes, complaint).sparing("taints")
}

/// CEL for the type of each volume, which is its one field besides the name. The token's volume is
/// in nearly every Pod and always allowed, and leaving it out saves those Pods the check.
fn volume_types(pod: &str) -> String {
    format!(
        "{pod}.spec.?volumes.orValue([]).map(volume, !has(volume.projected), dyn(volume).filter(key, key != 'name').join(''))\
         .filter(name, name != '')"
    )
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

/// Denies assigning a node by name, which bypasses the scheduler and so the Pod's `nodeSelector`
/// and the node's taints.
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
    let policy = Policy::new(spec, "namespaceObject");
    named_nodes(&format!("[{node}]")).into_iter().fold(policy, Policy::check).finish()
}

fn named_nodes(nodes: &str) -> [Check; 3] {
    let named = |rule: &'static str, passes: &str, why: &str| {
        let complaint = format!(
            "'does not allow naming the node ' + {} + '; {why}, so the scheduler must choose'",
            quoted("v")
        );
        Check::flag(rule, nodes, passes, complaint)
    };
    let tolerates_all = format!("'{EVERY_TAINT}' in t.items");
    [
        named(NODE_SELECTOR, "false", "it has a nodeSelector"),
        named(SYSTEM_TAINTS, &tolerates_all, "it is isolated"),
        named(TOLERATIONS, &tolerates_all, "it limits tolerations"),
    ]
}

pub fn claims() -> Value {
    let resources = ["persistentvolumeclaims", "persistentvolumeclaims/status"];
    let read = classes("storageClassName", "volume.beta.kubernetes.io/storage-class");
    Policy::inside(&[rule("", resources, &CREATE_OR_UPDATE)])
        .allow(STORAGE_CLASSES, "storage class", read)
        .finish()
}
