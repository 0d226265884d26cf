//! Which requests the webhooks for hostnames see. Other edits of an object do not need Coppice.

use coppice_core::hosts::HostKind;
use serde_json::{Value, json};

use crate::{cel::rule_for, guardrails::hosts::hosts};

/// The rules match kinds that the cluster does not serve yet, so no request slips through later.
pub(crate) fn rules() -> Value {
    let rule = |kind: &HostKind| rule_for(&kind.resource(), &["CREATE", "UPDATE"]);
    json!(Vec::from_iter(HostKind::ALL.iter().map(rule)))
}

/// CEL for whether a create names a host, and for whether an update changes the hosts.
pub(crate) fn new_hosts() -> [String; 2] {
    let [new, old] =
        ["object", "oldObject"].map(|it| format!("{}.filter(host, host != '')", hosts(it)));
    [format!("size({new}) > 0"), format!("{new} != {old}")]
}

/// Like [`new_hosts`], for paths too.
pub(crate) fn new_paths() -> [String; 2] {
    let of_each_rule = [
        "rule.?host.orValue('')",
        "rule.?http.?paths.orValue([]).map(it, it.?path.orValue(''))",
        "rule.?matches.orValue([])",
        "size(rule.?backendRefs.orValue([])) > 0",
    ];
    let fields = of_each_rule.map(|it| format!("?rules.orValue([]).map(rule, {it})"));
    let changes = fields.iter().map(String::as_str).chain(["?path"]);
    let changes =
        Vec::from_iter(changes.map(|it| format!("object.?spec.{it} != oldObject.?spec.{it}")));
    let [_, changes_hosts] = new_hosts();
    [
        format!("size({}) > 0", hosts("object")),
        format!("{changes_hosts} || {}", changes.join(" || ")),
    ]
}
