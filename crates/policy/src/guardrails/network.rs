//! The guardrails for Ingresses and Services.

use coppice_api::keys;
use coppice_core::guardrails::{
    EXTERNAL_IPS, FORBIDDEN_SERVICE_ANNOTATIONS, FORBIDDEN_SERVICE_LABELS, HOSTNAMES,
    INGRESS_CLASSES, NO_WILDCARDS, SERVICE_TYPES,
};
use serde_json::Value;

use super::{
    CREATE_OR_UPDATE,
    check::{Check, Items, Policy, classes, quoted},
    metadata::{exempt_the_platform, forbidden},
};
use crate::{cel::rule, config::Inputs};

pub fn ingresses() -> Value {
    let wildcards = Check {
        rule: NO_WILDCARDS,
        items: Items::Names,
        values: "variables.hosts".into(),
        passes: "!v.startsWith('*')".into(),
        exemption: None,
        complaint: format!(
            "'does not allow the wildcard hostname ' + {} + '; it allows only full names'",
            quoted("v")
        ),
    };
    let resources = ["ingresses", "ingresses/status"];
    Policy::inside(&[rule("networking.k8s.io", resources, &CREATE_OR_UPDATE)])
        .allow(
            INGRESS_CLASSES,
            "ingress class",
            classes("ingressClassName", "kubernetes.io/ingress.class"),
        )
        .track("hosts", hosts)
        .check(wildcards.sparing("hosts"))
        .check(Check::allowed(HOSTNAMES, "hostname", "variables.hosts").sparing("hosts"))
        .finish()
}

/// CEL for an Ingress's hosts. A rule without a host and a default backend both serve any name, and
/// are listed as an empty host.
fn hosts(ingress: &str) -> String {
    // CEL cannot flatten lists before Kubernetes 1.33, so join and split. No host contains a space.
    format!(
        "{ingress}.spec.?rules.orValue([]).map(r, r.?host.orValue('')) \
         + (has({ingress}.spec.defaultBackend) ? [''] : []) \
         + {ingress}.spec.?tls.orValue([]).map(tls, tls.?hosts.orValue([]).join(' '))\
         .join(' ').split(' ').filter(host, host != '')"
    )
}

pub fn services(inputs: &Inputs) -> Value {
    let external_ips = Check {
        // `isIP` rejects an ambiguous address, such as 010.0.0.1.
        passes:
            "isIP(v) && t.items.exists(range, range != '' && cidr(range).containsIP(string(v)))"
                .into(),
        ..Check::allowed(EXTERNAL_IPS, "external IP", "variables.ips")
    };
    let marks_a_copy =
        format!("v == '{}' && variables.labels[v] == '{}'", keys::MANAGED_BY, keys::GROUP);
    let policy = Policy::inside(&[rule("", ["services", "services/status"], &CREATE_OR_UPDATE)]);
    exempt_the_platform(policy, inputs)
        .allow(SERVICE_TYPES, "Service type", |service| format!("[{service}.spec.type]"))
        .track("ips", |service| format!("{service}.spec.?externalIPs.orValue([])"))
        .check(external_ips.sparing("ips"))
        .track_map("labels", "metadata.?labels")
        .track_map("annotations", "metadata.?annotations")
        .check(forbidden(FORBIDDEN_SERVICE_LABELS, "Service label", "labels").unless(&marks_a_copy))
        .check(forbidden(FORBIDDEN_SERVICE_ANNOTATIONS, "Service annotation", "annotations"))
        .finish()
}
