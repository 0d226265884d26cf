//! The spec of a NetworkPolicy.

use coppice_api::{
    LabelSelector, is_dns_label,
    json::{elements, text},
};
use ipnet::IpNet;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Checked, ensure, list, map, object, string};

pub(super) fn schema() -> Value {
    let term = object(json!({"key": string(), "operator": string(), "values": list(string())}));
    let selector = object(json!({"matchLabels": map(string()), "matchExpressions": list(term)}));
    let block = object(json!({"cidr": string(), "except": list(string())}));
    let peers = list(object(
        json!({"podSelector": selector, "namespaceSelector": selector, "ipBlock": block}),
    ));
    let protocol = json!({"enum": ["TCP", "UDP", "SCTP"]});
    let ports =
        list(object(json!({"protocol": protocol, "port": {}, "endPort": {"type": "integer"}})));
    object(json!({
        "podSelector": selector,
        "policyTypes": {"type": "array", "maxItems": 2, "items": {"enum": ["Ingress", "Egress"]}},
        "ingress": list(object(json!({"from": peers, "ports": ports}))),
        "egress": list(object(json!({"to": peers, "ports": ports}))),
    }))
}

pub(super) fn check(spec: &Value) -> Checked {
    check_selector(spec, "podSelector")?;
    for (rules, peers) in [("/ingress", "/from"), ("/egress", "/to")] {
        for rule in elements(spec, rules) {
            elements(rule, "/ports").iter().try_for_each(check_port)?;
            elements(rule, peers).iter().try_for_each(check_peer)?;
        }
    }
    Ok(())
}

fn check_selector(holder: &Value, field: &str) -> Checked {
    let Some(selector) = holder.get(field) else { return Ok(()) };
    let parsed = LabelSelector::deserialize(selector).map_err(|why| format!("{field}: {why}"))?;
    parsed.compile().map(drop).map_err(|why| format!("{field}: {why}"))
}

fn check_port(entry: &Value) -> Checked {
    let number = |field: &str| entry.get(field)?.as_i64().filter(|it| (1..=65_535).contains(it));
    let is_name = |name: &str| {
        is_dns_label(name)
            && name.len() <= 15
            && !name.contains("--")
            && name.contains(char::is_alphabetic)
    };
    if let Some(port) = entry.get("port") {
        let is_valid = number("port").is_some() || port.as_str().is_some_and(is_name);
        ensure(is_valid, || {
            format!("the port {port} is neither from 1 to 65535, nor a valid name")
        })?;
    }
    let is_range = number("port").zip(number("endPort")).is_some_and(|(first, last)| first <= last);
    ensure(is_range || entry.get("endPort").is_none(), || {
        "endPort needs a numbered port, and must be from that to 65535".into()
    })
}

fn check_peer(peer: &Value) -> Checked {
    let selectors = ["podSelector", "namespaceSelector"];
    selectors.iter().try_for_each(|field| check_selector(peer, field))?;
    let selects = selectors.iter().any(|field| peer.get(field).is_some());
    ensure(selects != peer.get("ipBlock").is_some(), || {
        "a peer needs either selectors or an ipBlock".into()
    })?;
    let Some(block) = peer.get("ipBlock") else { return Ok(()) };
    let parse = |cidr: &str| cidr.parse::<IpNet>().map_err(|_| format!("{cidr:?} is not a CIDR"));
    let whole = parse(text(block, "/cidr"))?;
    for part in elements(block, "/except") {
        let part = parse(text(part, ""))?;
        let is_inside = whole.contains(&part) && whole.prefix_len() < part.prefix_len();
        ensure(is_inside, || format!("the exception {part} is not a strict subset of {whole}"))?;
    }
    Ok(())
}
