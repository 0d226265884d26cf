//! The guardrails for Ingresses, Services and NetworkPolicies.

use coppice_api::{Resource, keys, tenant::Isolation};
use coppice_core::guardrails::{
    ADDED_SERVICE_ANNOTATIONS, ADDED_SERVICE_LABELS, EXTERNAL_IPS, FORBIDDEN_SERVICE_ANNOTATIONS,
    FORBIDDEN_SERVICE_LABELS, HOSTNAMES, INGRESS_CLASSES, ISOLATION, NO_NODE_PORTS, NO_WILDCARDS,
    SERVICE_TYPES,
};
use serde_json::{Value, json};

use super::{
    CREATE_OR_UPDATE, IS_NEW,
    check::{Check, Policy, classes, matches_a_wildcard, quoted},
    hosts,
    metadata::{exempt_the_platform, forbidden},
};
use crate::{
    cel::{condition, literal, rule, rule_for},
    config::Inputs,
    identity::controller_user,
    policies::unchanged,
};

pub fn ingresses() -> Value {
    let resources = ["ingresses", "ingresses/status"];
    let policy = Policy::inside(&[rule("networking.k8s.io", resources, &CREATE_OR_UPDATE)]).allow(
        INGRESS_CLASSES,
        "ingress class",
        classes("ingressClassName", "kubernetes.io/ingress.class"),
    );
    check_hosts(policy.track("hosts", hosts::of_ingress)).finish()
}

/// Checks the list that the policy tracks as `hosts`.
pub fn check_hosts(policy: Policy) -> Policy {
    let complaint = format!(
        "'does not allow the wildcard hostname ' + {} + '; it allows only full names'",
        quoted("v")
    );
    let wildcards = Check::flag(NO_WILDCARDS, "variables.hosts", "!v.startsWith('*')", complaint);
    let hostnames =
        Check::allowed(HOSTNAMES, "hostname", "variables.hosts").unless(&matches_a_wildcard("v"));
    policy.check(wildcards.sparing("hosts")).check(hostnames.sparing("hosts"))
}

pub fn services(inputs: &Inputs) -> Value {
    let external_ips = Check {
        // `isIP` rejects an ambiguous address, such as 010.0.0.1.
        passes:
            "isIP(v) && t.items.exists(range, range != '' && cidr(range).containsIP(string(v)))"
                .into(),
        ..Check::allowed(EXTERNAL_IPS, "external IP", "variables.ips")
    };
    let complaint = "'does not allow a node port for ' + v + '; use ClusterIP, or LoadBalancer \
        with allocateLoadBalancerNodePorts: false and externalTrafficPolicy: Cluster'";
    let no_node_ports =
        Check::flag(NO_NODE_PORTS, "variables.nodePorts", "false", complaint.into());
    let marks_a_copy =
        format!("v == '{}' && variables.labels[v] == '{}'", keys::MANAGED_BY, keys::GROUP);
    let policy = Policy::inside(&[rule("", ["services", "services/status"], &CREATE_OR_UPDATE)]);
    exempt_the_platform(policy, inputs)
        .allow(SERVICE_TYPES, "Service type", |service| format!("[{service}.spec.type]"))
        .track("nodePorts", node_ports)
        .check(no_node_ports.sparing("nodePorts"))
        .track("ips", |service| format!("{service}.spec.?externalIPs.orValue([])"))
        .check(external_ips.sparing("ips"))
        .track_map("labels", "metadata.?labels")
        .track_map("annotations", "metadata.?annotations")
        .check(
            forbidden(FORBIDDEN_SERVICE_LABELS, "Service label", "labels")
                .unless(&marks_a_copy)
                .unless_in(ADDED_SERVICE_LABELS),
        )
        .check(
            forbidden(FORBIDDEN_SERVICE_ANNOTATIONS, "Service annotation", "annotations")
                .unless_in(ADDED_SERVICE_ANNOTATIONS),
        )
        .finish()
}

/// CEL for a list with one description for each node port that a Service has or will get. An update
/// may keep those that it has.
fn node_ports(service: &str) -> String {
    let allocates = format!("{service}.spec.?allocateLoadBalancerNodePorts.orValue(true)");
    format!(
        "{service}.spec.?ports.orValue([]).map(port, {service}.spec.type == 'NodePort' \
         || {service}.spec.type == 'LoadBalancer' && ({allocates} || has(port.nodePort)), \
         'port ' + string(port.port) + (has(port.nodePort) ? ':' + string(port.nodePort) : '') \
         + ' of this ' + {service}.spec.type + ' Service') \
         + ({service}.spec.type == 'LoadBalancer' && {service}.spec.?externalTrafficPolicy.orValue('') == 'Local' \
         ? ['the health check'] : [])"
    )
}

/// Keeps a team's NetworkPolicies from admitting traffic from outside a `Strict` tenant.
pub fn network_policies(inputs: &Inputs) -> Value {
    let (prefix, tenant) = (keys::TENANT_OBJECT_PREFIX, keys::TENANT);
    // A copy's source was checked in its own namespace. Another policy reserves the prefix.
    let is_copy = format!(
        "'{}' in object.metadata.?labels.orValue({{}}) && (request.userInfo.username == {} || object.metadata.name.startsWith('{prefix}'))",
        keys::INHERITED_FROM,
        literal(controller_user(&inputs.namespace))
    );
    let spec = json!({
        "matchConstraints": {
            "resourceRules": [rule_for(&Resource::network_policies(), &CREATE_OR_UPDATE)],
            "namespaceSelector": {"matchLabels": {keys::ISOLATION: Isolation::Strict}},
        },
        "matchConditions": [
            condition("not-a-copy", &format!("!({is_copy})")),
            condition("new-ingress", &format!("{IS_NEW} || !({} && {} && {})", unchanged("spec.?ingress"), unchanged("spec.?podSelector"), unchanged("spec.?policyTypes"))),
        ],
    });
    let selects = |key: &str, values: &str| {
        format!(
            "peer.namespaceSelector.?matchLabels[?'{key}'].orValue('') in {values} \
             || peer.namespaceSelector.?matchExpressions.orValue([]).exists(term, term.key == '{key}' \
             && term.operator == 'In' && term.values.all(value, value in {values}))"
        )
    };
    let is_inside = format!(
        "!has(peer.ipBlock) && (!has(peer.namespaceSelector) || {} || {})",
        selects(tenant, &format!("[string(t.name), namespaceObject.metadata.labels['{tenant}']]")),
        selects(keys::NAMESPACE_NAME, "[namespaceObject.metadata.name]"),
    );
    let passes = format!(
        "t.items != ['{}'] || object.metadata.name.startsWith('{prefix}' + t.name + '.') \
         || v.?from.orValue([]).size() > 0 && v.from.all(peer, {is_inside})",
        Isolation::Strict
    );
    let complaint = format!(
        "'does not allow ingress from outside the tenant, or what could become that; give each rule a `from` with \
         a podSelector alone, or add {tenant}=' + t.name + ' to its namespaceSelector. Only the Tenant\\'s spec.networkPolicies can admit more'"
    );
    Policy::new(spec, "namespaceObject")
        .check(Check::flag(ISOLATION, "object.spec.?ingress.orValue([])", &passes, complaint))
        .finish()
}
