//! How Services and hostnames are judged.

use coppice_core::guardrails::rules::{Column, Property};

use super::{Group, Judge, added, column, in_scope, matches_text};
use crate::guardrails::{
    check::{Policy, quoted},
    hosts::{has_hosts, hosts},
};

const SOURCE_RANGES: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";

/// Tracks a list of texts, and judges those that are new.
fn judge(
    policy: Policy,
    property: Property,
    read: impl Fn(&str) -> String,
    matches: String,
    subject: String,
) -> (Policy, Judge) {
    let list = <&str>::from(property).replace('-', "_");
    let judge = Judge { property, values: format!("({})", added(&list)), matches, subject };
    (policy.track(&list, |object| read(&format!("dyn({object})"))), judge)
}

fn named(noun: &str) -> String {
    format!("'the {noun} ' + {}", quoted("v"))
}

pub fn judges(policy: Policy) -> (Policy, Group) {
    let [reason, names, negation] = [Column::Reason, Column::Names, Column::Negation].map(column);
    let any_range =
        |test: &str| format!("({negation} != '' || {names}.split(',').exists(range, {test}))");
    // A line that refuses must catch a wider range too, and whatever is no range at all. In
    // Kubernetes 1.31, `containsCIDR` misses a range that starts at another address.
    let starts_in = |inner: &str, outer: &str| {
        format!("cidr({outer}).containsIP(string({inner}.split('/')[0]))")
    };
    let addresses = any_range(&format!(
        "!isCIDR(v) ? {reason} != '' : {reason} != '' ? {inside} || {} \
         : {inside} && int(range.split('/')[1]) <= int(v.split('/')[1])",
        starts_in("range", "v"),
        inside = starts_in("v", "range"),
    ));
    let ports =
        any_range("int(range.split('-')[0]) <= int(v) && int(v) <= int(range.split('-')[1])");
    let open = format!(
        "(v == '' ? 'a load balancer without loadBalancerIP or loadBalancerSourceRanges' : {})",
        named("load balancer range")
    );
    let is_listed = matches_text(&["v"]);

    let of_type = |service: &str| format!("[string({service}.spec.type)]");
    let (policy, types) =
        judge(policy, Property::ServiceTypes, of_type, is_listed.clone(), named("Service type"));
    let (policy, balancers) = judge(policy, Property::LoadBalancers, ranges, addresses, open);
    let (policy, ports) =
        judge(policy, Property::NodePorts, node_ports, ports, "'the node port ' + v".into());
    let (policy, names) =
        judge(policy, Property::ExternalNames, external_names, is_listed, named("external name"));
    (policy, ("variables.kind == '/Service'".into(), vec![types, balancers, ports, names]))
}

/// CEL for a load balancer's address and source ranges. With neither it is open to any address,
/// which is listed as the empty text.
fn ranges(service: &str) -> String {
    let given = format!(
        "([{service}.spec.?loadBalancerIP.orValue('')].map(ip, ip != '', ip + (ip.contains(':') ? '/128' : '/32')) \
         + {service}.spec.?loadBalancerSourceRanges.orValue([]) \
         + {service}.metadata.?annotations[?'{SOURCE_RANGES}'].orValue('').split(','))\
         .map(range, range.trim() != '', range.trim())"
    );
    format!(
        "{service}.spec.type != 'LoadBalancer' ? [] : [{given}].map(all, all == [] ? [''] : all)[0]"
    )
}

/// The API server has chosen the missing ones by now.
fn node_ports(service: &str) -> String {
    format!(
        "({service}.spec.?ports.orValue([]).map(port, port.?nodePort.orValue(0)) \
         + [{service}.spec.?healthCheckNodePort.orValue(0)]).map(port, port != 0, string(port))"
    )
}

fn external_names(service: &str) -> String {
    format!(
        "{service}.spec.type != 'ExternalName' ? [] : [{service}.spec.?externalName.orValue('')]\
         .map(name, name.endsWith('.') ? name.substring(0, size(name) - 1) : string(name))"
    )
}

pub fn hostnames(policy: Policy) -> (Policy, Group) {
    let matches =
        format!("{} && {}", in_scope("' ' + request.kind.kind + ' '"), matches_text(&["v"]));
    let subject = format!("(v == '' ? 'serving every host' : {})", named("hostname"));
    let (policy, judge) = judge(policy, Property::Hostnames, hosts, matches, subject);
    (policy, (has_hosts(), vec![judge]))
}
