//! Fills in a new Pod's node selector, tolerations, requests and limits.

use std::collections::BTreeMap;

use coppice_api::{
    Quantity,
    json::elements,
    options::Toleration,
    rules::{ResourcePolicy, ResourceRule, ResourceRules, Target},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Layer, set};

type Side = fn(&ResourceRules) -> &BTreeMap<String, ResourceRule>;
/// Limits come second, since they may follow from the requests.
const SIDES: [(&str, Side); 2] = [("requests", |it| &it.requests), ("limits", |it| &it.limits)];

pub(super) fn fill_in(layers: &[Layer<'_>], pod: &mut Value) {
    let Some(spec) = pod.get_mut("spec") else { return };
    for tenant in layers.iter().map(|it| it.spec) {
        let options = &tenant.pod_options;
        for (key, value) in tenant.node_selector.iter().filter(|_| options.add_node_selector) {
            if spec.get("nodeSelector").and_then(|it| it.get(key)).is_none() {
                set(spec, json!({"nodeSelector": {key: value}}));
            }
        }
        for toleration in &options.additional_tolerations {
            let mut all = elements(spec, "/tolerations").to_vec();
            if !all.iter().any(|it| Toleration::deserialize(it).is_ok_and(|it| it == *toleration)) {
                all.push(json!(toleration));
                set(spec, json!({"tolerations": all}));
            }
        }
    }
    for (field, target) in
        [("containers", Target::Containers), ("initContainers", Target::InitContainers)]
    {
        let containers = spec.get_mut(field).and_then(Value::as_array_mut).into_iter().flatten();
        containers.for_each(|container| resources(layers, target, container));
    }
    resources(layers, Target::Pod, spec);
}

/// `holder` is a container, or the Pod's spec.
fn resources(layers: &[Layer<'_>], target: Target, holder: &mut Value) {
    for ((side, of), layer) in
        SIDES.into_iter().flat_map(|side| layers.iter().map(move |it| (side, it)))
    {
        let mut last = BTreeMap::new();
        for pods in layer.rules.iter().map(|it| &it.rule.enforce.workloads) {
            // What suits one container is too little for a whole Pod, so that target must be named.
            let fits = |rule: &ResourceRule| {
                target != Target::Pod || rule.policy != ResourcePolicy::Default
            };
            let applies = |rule: &ResourceRule| {
                pods.targets.contains(&target) || pods.targets.is_empty() && fits(rule)
            };
            last.extend(of(&pods.resources).iter().filter(|(_, rule)| applies(rule)));
        }
        for (name, rule) in last {
            let amount = |side: &str| {
                Quantity::deserialize(holder.get("resources")?.get(side)?.get(name)?).ok()
            };
            let (request, present) = (amount("requests"), amount(side));
            let wanted = match rule.policy {
                ResourcePolicy::Remove => None,
                ResourcePolicy::MatchRequest => request.or(present),
                // A limit below the request would make the Pod invalid.
                ResourcePolicy::Default => present.or(rule.value.max(request)),
                ResourcePolicy::Ratio => {
                    present.or(request.zip(rule.value).map(|(it, ratio)| it.scaled_by(ratio)))
                }
                _ => present,
            };
            if wanted != present {
                set(holder, json!({"resources": {side: {name: wanted}}}));
            }
        }
    }
}
