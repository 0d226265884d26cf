//! Labels and annotations that a tenant forbids or requires.

use coppice_api::{keys, tenant::PodSecurity};
use coppice_core::guardrails::{
    FORBIDDEN_ANNOTATIONS, FORBIDDEN_LABELS, REQUIRED_ANNOTATIONS, REQUIRED_LABELS,
    SELECTED_LABELS, TEAMS_ROOM,
};
use serde_json::{Value, json};

use super::{
    CREATE_OR_UPDATE, IS_NEW,
    check::{Check, Fit, IS_LISTED, Items, Policy, listing, quoted},
    in_a_tenant, is_tenant_administrator,
};
use crate::{
    cel::{NAMESPACES, condition, key_of, literal, rule},
    config::Inputs,
    identity::controller_user,
    policies::{MAY_EVERYWHERE, require},
    tenants::pod_security_floor,
};

pub fn namespaces(inputs: &Inputs) -> Value {
    let spec = json!({
        "matchConstraints": {
            "resourceRules": [rule("", NAMESPACES, &CREATE_OR_UPDATE)],
            "objectSelector": in_a_tenant(),
        },
        // The controller is exempt, since a webhook checks the anchor or Tenant that it acts on.
        "matchConditions": [
            inputs.not_the_controller(),
            condition("not-a-tenant-administrator", &format!("!{}", is_tenant_administrator())),
        ],
    });
    let policy = Policy::new(spec, &format!("({IS_NEW} ? object : oldObject)"));
    let mut policy = exempt_the_platform(policy, inputs);
    for (field, noun, forbids, requires) in [
        ("labels", "namespace label", FORBIDDEN_LABELS, REQUIRED_LABELS),
        ("annotations", "namespace annotation", FORBIDDEN_ANNOTATIONS, REQUIRED_ANNOTATIONS),
    ] {
        let required = Check::required(requires, noun, field, Fit::Match).sparing_keys(field);
        policy = track_keys(policy, field)
            .check(
                forbidden(forbids, noun, field)
                    .unless(&is_fixed(field))
                    .unless(&is_from_isolation()),
            )
            .check(required.unless(&is_reserved("v[0]")));
    }
    leave_room(policy.check(selected_labels())).finish()
}

/// Tracks an object's `labels` or `annotations`, and the keys among them that [`is_fixed`] needs.
pub fn track_keys(policy: Policy, field: &str) -> Policy {
    let suffix = keys::guardrail("", &format!("fixed-{field}"));
    let lists = format!(
        "variables.guardrails.map(k, k.endsWith('{suffix}'), variables.carrier[k].split(','))"
    );
    policy.track_map(field, &format!("metadata.?{field}")).define(&format!("{field}Fixed"), &lists)
}

/// CEL for whether a tenant sets the key `v` on the Namespace.
pub fn is_fixed(field: &str) -> String {
    format!("variables.{field}Fixed.exists(fixed, v in fixed)")
}

/// Keeps a team from choosing its rules. The webhook that places a new namespace checks that one.
fn selected_labels() -> Check {
    let complaint = format!(
        "'does not allow changing the label ' + {} + '; its rules select namespaces by it, so only a tenant administrator may'",
        quoted("v")
    );
    Check {
        items: Items::Keys,
        exemption: Some("variables.isPlatform"),
        ..Check::flag(
            SELECTED_LABELS,
            "t.items",
            &format!("{IS_NEW} || variables.labels[?v] == variables.labelsBefore[?v]"),
            complaint,
        )
    }
}

/// CEL for whether the key `v` is a Pod Security label as the isolation level sets it.
pub fn is_from_isolation() -> String {
    format!(
        "'{}' in variables.labels && (v == '{}' || v == '{}' && variables.labels[?v].orValue('') == {})",
        keys::ISOLATION,
        PodSecurity::VERSION,
        PodSecurity::ENFORCE,
        pod_security_floor("variables.labels")
    )
}

/// Limits a team's annotations to [`TEAMS_ROOM`] bytes, so that guardrail annotations still fit.
fn leave_room(policy: Policy) -> Policy {
    let size = |map: &str| {
        format!(
            "variables.{map}.map(k, !k.contains('{}'), size(k) + size(bytes(variables.{map}[k]))).sum()",
            keys::GUARDRAILS
        )
    };
    let same = "variables.annotations == variables.annotationsBefore";
    policy.define("size", &format!("{same} ? 0 : {}", size("annotations"))).validate(require(
        &format!(
            "variables.size <= {TEAMS_ROOM} || variables.size <= {}",
            size("annotationsBefore")
        ),
        &format!(
            "'tenant \"' + {}.orValue('') + '\" does not allow ' + string(variables.size) \
             + ' bytes of annotations; it allows {TEAMS_ROOM}, and keeps the rest for guardrails'",
            key_of("object", "labels", keys::TENANT)
        ),
    ))
}

/// Defines `isPlatform`, which [`forbidden`] needs. Platform controllers must write the keys that
/// teams may not. Coppice has the same permissions but is not exempt, since it writes for teams.
pub fn exempt_the_platform(policy: Policy, inputs: &Inputs) -> Policy {
    let controller = literal(controller_user(&inputs.namespace));
    let is_platform = format!("request.userInfo.username != {controller} && {MAY_EVERYWHERE}");
    policy.define("isPlatform", &is_platform)
}

/// Forbids adding or changing the rule's keys in the map that the variable `map` holds.
pub fn forbidden(rule: &'static str, noun: &str, map: &str) -> Check {
    let (now, before) = (format!("variables.{map}"), format!("variables.{map}Before"));
    Check {
        rule,
        items: Items::Names,
        values: format!("({now} == {before} ? {{}} : {now})"),
        passes: format!("{now}[?v] == {before}[?v] || !{IS_LISTED} || {}", is_reserved("v")),
        exemption: Some("variables.isPlatform"),
        complaint: format!(
            "'does not allow the {noun} ' + {} + '; it allows any but ' + {}",
            quoted("v"),
            listing()
        ),
    }
}

/// CEL for [`keys::is_reserved`].
pub fn is_reserved(key: &str) -> String {
    let [hnc, own, name] =
        [keys::GROUP, keys::OWN_GROUP, keys::NAMESPACE_NAME].map(|text| text.replace('.', "[.]"));
    format!("{key}.matches({})", literal(format!("^([^/]*{hnc}/|([^/]*[.])?{own}/|{name}$)")))
}
