//! The checks of Services and NetworkPolicies.

use coppice_api::{Resource, json::elements, keys};
use coppice_core::guardrails::EXTERNAL_IPS;
use serde_json::{Value, json};

use super::{Actor, Experiment, Request, Site, Surroundings, experiment::Variation, site::PROBE};
use crate::{address, label, name_of};

/// An address that is reserved for documentation, which no Tenant has a reason to allow.
const ADDRESS: &str = "198.51.100.77";

fn service(site: Site<'_>, change: Value) -> Request {
    site.create(
        Resource::services(),
        &json!({"spec": {"ports": [{"port": 80}]}}),
        json!({"spec": change}),
    )
}

pub fn node_ports(around: &Surroundings) -> Vec<Experiment> {
    let mut experiments = around.everywhere(|site| {
        let of = |kind: &str| {
            let words = ["node port", "nodeport", "Service type"];
            Variation::new(
                format!("a {kind} Service with a node port"),
                service(site, json!({"type": kind})),
                &words,
            )
        };
        (service(site, json!({})), vec![of("NodePort"), of("LoadBalancer")])
    });
    let has_one = |it: &&Value| {
        it.pointer("/spec/healthCheckNodePort").is_some()
            || elements(it, "/spec/ports").iter().any(|port| port.get("nodePort").is_some())
    };
    let stored = around.all("Service").iter().find(has_one);
    let fault = stored.map(|it| format!("the stored Service {} has a node port", address(it)));
    experiments.push(Experiment::failing_with(fault));
    experiments
}

pub fn external_ips(around: &Surroundings) -> Vec<Experiment> {
    const WORDS: &[&str] = &["external IP", "externalIP"];
    let mut experiments = around.everywhere(|site| {
        let with = |address: &str| {
            let what = format!("a Service with the external IP {address}");
            Variation::new(what, service(site, json!({"externalIPs": [address]})), WORDS)
        };
        let any = with(ADDRESS).waived_if(site.waives(EXTERNAL_IPS, &["0.0.0.0/0"]));
        let range = site.allowed(EXTERNAL_IPS);
        let listed = range.as_deref().and_then(|it| it.split('/').next());
        let listed = listed.filter(|it| !["0.0.0.0", "::"].contains(it));
        let variations = [any].into_iter().chain(listed.map(|it| with(it).waived_if(true)));
        (service(site, json!({})), variations.collect())
    });
    for stored in around.all("Service") {
        if let Some((addresses, site)) =
            stored.pointer("/spec/externalIPs").zip(around.home_of(stored))
        {
            let twin = service(site, json!({"externalIPs": addresses}));
            let fault = format!("the stored Service {} is older than the rules", address(stored));
            let again = Experiment::new(Actor::Caller, site.name(), vec![twin], Vec::new());
            experiments.push(again.failing_if_refused(WORDS, fault));
        }
    }
    experiments
}

fn policy(site: Site<'_>, spec: Value) -> Request {
    site.create(
        Resource::network_policies(),
        &json!({"spec": {"podSelector": {}}}),
        json!({"spec": spec}),
    )
}

fn from_itself(site: Site<'_>) -> Request {
    policy(site, json!({"ingress": [{"from": [{"podSelector": {}}]}]}))
}

pub fn wider_policy(around: &Surroundings) -> Vec<Experiment> {
    around.everywhere(|site| {
        let rules = [
            ("anywhere", json!({})),
            ("every namespace", json!({"from": [{"namespaceSelector": {}}]})),
            ("a range of addresses", json!({"from": [{"ipBlock": {"cidr": "10.0.0.0/8"}}]})),
        ];
        let of = |(what, rule): (&str, Value)| {
            let what = format!("a NetworkPolicy that admits traffic from {what}");
            Variation::new(
                what,
                policy(site, json!({"ingress": [rule]})),
                &["ingress from outside"],
            )
        };
        (from_itself(site), rules.map(of).into())
    })
}

/// Reads that a policy closes each namespace, and has admission judge the stored policies,
/// which may be older than its rules. Whether the network plugin enforces them cannot be seen.
pub fn incoming_traffic(around: &Surroundings) -> Vec<Experiment> {
    let mut experiments = Vec::new();
    for site in around.namespaces() {
        let is_provided = |it: &&Value| label(it, keys::PROVIDER).is_some();
        let closes_all = |it: &Value| {
            it.pointer("/spec/podSelector") == Some(&json!({}))
                && elements(it, "/spec/policyTypes").contains(&"Ingress".into())
        };
        let is_open = !site.holds("NetworkPolicy").filter(is_provided).any(closes_all);
        let fault =
            is_open.then(|| format!("no NetworkPolicy from the Tenant closes {:?}", site.name()));
        experiments.push(Experiment::failing_with(fault));

        let sources =
            site.holds("NetworkPolicy").filter(|it| label(it, keys::INHERITED_FROM).is_none());
        let stored = sources.filter_map(|it| Some((name_of(it), it.get("spec")?)));
        for (name, spec) in stored {
            let fault =
                format!("the stored NetworkPolicy {}/{name} is older than the rules", site.name());
            // The name says which Tenant a policy comes from, if any.
            let metadata = json!({"metadata": {"name": format!("{name:.200}x-{PROBE}")}});
            let twin = site.create(Resource::network_policies(), &json!({"spec": spec}), metadata);
            let again = Experiment::new(Actor::Caller, site.name(), vec![twin], Vec::new());
            experiments.push(again.failing_if_refused(&["ingress from outside"], fault));
        }
    }
    experiments
}
