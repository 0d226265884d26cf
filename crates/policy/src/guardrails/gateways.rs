//! The guardrails for Gateways, ListenerSets and routes.

use coppice_core::{guardrails::GATEWAY_CLASSES, hosts::HostKind};
use serde_json::Value;

use super::{
    CREATE_OR_UPDATE,
    check::Policy,
    hosts::{IS_A_SERVICE, all_parents, hosts},
    network::check_hosts,
};
use crate::cel::rule_for;

pub fn gateways() -> Value {
    let kinds = HostKind::ALL.iter().filter(|&&it| it != HostKind::Ingress);
    let rules = Vec::from_iter(kinds.map(|it| rule_for(&it.resource(), &CREATE_OR_UPDATE)));
    let class = |object: &str| {
        format!(
            "request.kind.kind == 'Gateway' ? [{object}.?spec.?gatewayClassName.orValue('')] : []"
        )
    };
    let policy = Policy::inside(&rules).allow(GATEWAY_CLASSES, "gateway class", class);
    check_hosts(policy.track("hosts", own_hosts)).finish()
}

/// A route without hostnames takes those of its listeners. If all of these are in its own namespace,
/// the same rules have checked them.
fn own_hosts(object: &str) -> String {
    let is_checked = format!(
        "{IS_A_SERVICE} || parent.?namespace.orValue(request.namespace) == request.namespace"
    );
    format!(
        "{}.filter(host, host != '' || !(size({object}.?spec.?parentRefs.orValue([])) > 0 && {}))",
        hosts(object),
        all_parents(object, &is_checked)
    )
}
