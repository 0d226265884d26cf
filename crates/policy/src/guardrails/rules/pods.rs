//! How a Pod's images, QoS class, scheduler and resources are judged.

use coppice_api::rules::Target;
use coppice_core::guardrails::rules::{Column, Property};

use super::{Group, Judge, added, column, in_scope, matches_text};
use crate::guardrails::{
    IS_NEW,
    check::{Policy, Subject, quoted},
    workloads::IMAGE,
};

const CONTAINERS: [(&str, Target); 3] = [
    ("containers", Target::Containers),
    ("initContainers", Target::InitContainers),
    ("ephemeralContainers", Target::EphemeralContainers),
];

pub fn judges(policy: Policy) -> (Policy, Group) {
    let fixed = |property: Property, noun: &str, value: &str| Judge {
        property,
        values: value.into(),
        matches: matches_text(&["v"]),
        subject: format!("'the {noun} ' + {}", quoted("v")),
    };
    let scheduler = |pod: &str| {
        fixed(
            Property::Schedulers,
            "scheduler",
            &format!("{pod}.spec.?schedulerName.orValue('default-scheduler')"),
        )
    };
    // An update can change neither the class nor the scheduler. A template has no class yet, and
    // admission has yet to fill in its resources.
    let mut judges = match policy.subject {
        Subject::Object => {
            let fixed = [
                fixed(Property::QosClasses, "QoS class", "dyn(object).status.qosClass"),
                scheduler("dyn(object)"),
            ];
            let on_create =
                |it: Judge| Judge { values: format!("({IS_NEW} ? [{}] : [])", it.values), ..it };
            fixed.map(on_create).into_iter().chain([requests(), limits()]).collect()
        }
        Subject::Template => {
            let judge = scheduler("variables.template");
            vec![Judge { values: format!("[{}]", judge.values), ..judge }]
        }
    };
    judges.push(images());
    let policy = policy
        .track("references", references)
        .define(
            "newReferences",
            &format!("({}).map(v, v + [{}])", added("references"), in_full("v[0]")),
        )
        .track("resources", resources);
    (policy, ("variables.kind == '/Pod'".into(), judges))
}

/// CEL for the image, the pull policy, the target and the name of each container and image volume.
fn references(pod: &str) -> String {
    let containers = CONTAINERS.map(|(field, target)| {
        format!(
            "dyn({pod}).spec.?{field}.orValue([]).map(c, [string(c.image), string(c.imagePullPolicy), ' {} ', string(c.name)])",
            target.name()
        )
    });
    format!(
        "{} + dyn({pod}).spec.?volumes.orValue([]).map(v, has(v.image), \
         [string(v.image.reference), string(v.image.pullPolicy), ' {} ', string(v.name)])",
        containers.join(" + "),
        Target::Volumes.name()
    )
}

/// CEL for an image's reference with its registry and tag.
pub fn in_full(image: &str) -> String {
    format!(
        "!{image}.contains('docker.io/') && {image}.matches('^[^/]*[.:][^/]*/.*:') ? {image} \
         : [{image}.split('/', 2)].map(parts, {IMAGE})[0] + ({image}.matches(':[^/]*$') ? '' : ':latest')"
    )
}

fn images() -> Judge {
    let policies = column(Column::Detail);
    Judge {
        property: Property::Images,
        values: "variables.newReferences".into(),
        matches: format!(
            "{} && (v[0] == v[4] ? {} : {}) && ({policies} == '' || {policies}.contains(v[1]))",
            in_scope("v[2]"),
            matches_text(&["v[0]"]),
            matches_text(&["v[0]", "v[4]"]),
        ),
        subject: format!("'the image ' + {}", quoted("v[0]")),
    }
}

/// CEL for the name, the target, the requests and the limits of each container, and of the Pod.
fn resources(pod: &str) -> String {
    let entry = |name: &str, target: Target, holder: &str| {
        let side = |side: &str| format!("dyn({holder}.?resources.?{side}.orValue({{}}))");
        format!(
            "[dyn({name}), dyn(' {} '), {}, {}]",
            target.name(),
            side("requests"),
            side("limits")
        )
    };
    let [containers, init, _] = CONTAINERS.map(|(field, target)| {
        format!(
            "dyn({pod}).spec.?{field}.orValue([]).map(c, {})",
            entry("'container \"' + c.name + '\"'", target, "c")
        )
    });
    let own = entry("'the Pod'", Target::Pod, &format!("dyn({pod}).spec"));
    format!("{containers} + {init} + (has(dyn({pod}).spec.resources) ? [{own}] : [])")
}

/// `is_wrong` is CEL for whether the line's policy is violated.
fn amounts(property: Property, noun: &str, is_wrong: &str) -> Judge {
    let (name, is_in_scope) = (column(Column::Detail), in_scope("v[1]"));
    let is_first = format!(
        "[l].all(own, lines.filter(l, {name} == own[{}] && {is_in_scope})[?0].orValue([]) == own)",
        Column::Detail as usize
    );
    let is_unchanged = format!(
        "variables.resourcesBefore.exists(old, old[0] == v[0] && old[2][?{name}] == v[2][?{name}] && old[3][?{name}] == v[3][?{name}])"
    );
    Judge {
        property,
        values: "variables.resources".into(),
        matches: format!("({is_wrong}) && {is_first} && !{is_unchanged}"),
        subject: format!("'the {noun} of ' + v[0]"),
    }
}

/// The API server gives a container with only a limit that limit as its request.
fn requests() -> Judge {
    let (policy, name) = (column(Column::Names), column(Column::Detail));
    amounts(
        Property::Requests,
        "requests",
        &format!("{policy} == 'Remove' && {name} in v[2] && v[2][?{name}] != v[3][?{name}]"),
    )
}

fn limits() -> Judge {
    let [policy, name, ratio] = [Column::Names, Column::Detail, Column::Regex].map(column);
    let [request, limit] =
        [2, 3].map(|side| format!("quantity(string(v[{side}][{name}])).asApproximateFloat()"));
    let (has_request, has_limit) = (format!("{name} in v[2]"), format!("{name} in v[3]"));
    let is_unset_for_the_pod =
        format!("v[1] == ' {} ' && !({has_request}) && !({has_limit})", Target::Pod.name());
    let is_wrong = format!(
        "{policy} == 'Remove' ? {has_limit} \
         : {policy} == 'MatchRequest' ? {has_request} && !({has_limit} && (v[2][{name}] == v[3][{name}] || {request} == {limit})) \
         : {policy} == 'Ratio' && !({is_unset_for_the_pod}) \
         && !({has_request} && {has_limit} && {request} > 0.0 && {limit} <= {request} * double({ratio}) * 1.000000001)"
    );
    amounts(Property::Limits, "limits", &is_wrong)
}
