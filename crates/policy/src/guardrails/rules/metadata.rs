//! How the labels and annotations of any kind are judged.

use coppice_api::keys;
use coppice_core::guardrails::rules::{Column, Property};

use super::{Group, Judge, column, matches_text};
use crate::{
    cel::{key_of, literal},
    guardrails::{
        IS_NEW,
        check::{Policy, Subject, quoted},
        metadata::{is_fixed, is_from_isolation, is_reserved, track_keys},
    },
    tenants::provided_kinds,
};

pub fn judges(policy: Policy) -> (Policy, Group) {
    let subject = policy.subject;
    let policy = track_keys(track_keys(policy, "labels"), "annotations").define(
        "kinds",
        "[variables.kind.split('/')].map(it, [' ' + variables.kind + ' ', ' */' + it[1] + ' '] \
         + (variables.kind == '/Namespace' ? [] : [' ' + it[0] + '/* ', ' */* ']))[0]",
    );
    let judges = [
        ("labels", "label", Property::Labels, Property::RequiredLabels),
        ("annotations", "annotation", Property::Annotations, Property::RequiredAnnotations),
    ]
    .map(|(field, noun, values, required)| {
        [value(field, noun, values), presence(field, noun, required, subject)]
    });
    let is_judged = match subject {
        Subject::Object => format!("(!variables.isController || {})", comes_from_the_team()),
        Subject::Template => "true".into(),
    };
    (policy, (is_judged, judges.into_iter().flatten().collect()))
}

/// CEL for whether the controller writes this for someone inside the tenant of the annotation `k`.
/// What comes from further up is not judged, or a nested tenant could keep its policy out. Nor are
/// the tenant's own templates, which have the same author as its rules.
fn comes_from_the_team() -> String {
    let label = |key: &str| key_of("object", "labels", key);
    let root_of = |tenant: &str| {
        format!(
            "variables.carrier[?{tenant} + '{}'].orValue('')",
            keys::guardrail("", keys::ROOT_RULE)
        )
    };
    let depth = |namespace: &str, otherwise: &str| {
        format!(
            "int(namespaceObject.metadata.labels[?{namespace} + '{}'].orValue('{otherwise}'))",
            keys::TREE_SUFFIX
        )
    };
    // A team may put any label or name on a source, and its copies keep them. Only on these kinds is
    // the name reserved.
    let is_provided = format!(
        "object.metadata.name.startsWith('{}') && request.resource.resource in {}",
        keys::TENANT_OBJECT_PREFIX,
        literal(Vec::from_iter(provided_kinds().map(|it| it.plural)))
    );
    let [source, author] = [keys::INHERITED_FROM, keys::TEMPLATE_OF].map(label);
    let own = depth(&root_of("k.split('.', 2)[0]"), "-1");
    format!(
        "variables.kind != '/Namespace' && !({is_provided}) && ({source}.hasValue() ? {} <= {own} : {} < {own})",
        depth(&format!("{source}.value()"), "1000000"),
        depth(&root_of(&format!("{author}.orValue('')")), "1000000"),
    )
}

fn is_about_the_kind() -> String {
    format!("variables.kinds.exists(kind, {}.contains(kind))", column(Column::Scope))
}

fn value(field: &str, noun: &str, property: Property) -> Judge {
    let (key, now) = (column(Column::Detail), format!("variables.{field}"));
    let marks_a_copy = format!("v == '{}' && {now}[v] == '{}'", keys::MANAGED_BY, keys::GROUP);
    let is_ours = format!(
        "{} || v == '{}' || {marks_a_copy} || variables.kind == '/Namespace' && ({} || {})",
        is_reserved("v"),
        keys::LAST_APPLIED,
        is_fixed(field),
        is_from_isolation()
    );
    Judge {
        property,
        values: format!("({now} == {now}Before ? {{}} : {now})"),
        // The exceptions come last, and only for a line that refuses, so that they are seldom reached.
        matches: format!(
            "({key} == v || {key}.startsWith('^') && v.matches({key})) && {} && {} \
             && ({} == '' || {now}[?v] != {now}Before[?v] && !({is_ours}))",
            matches_text(&[&format!("{now}[v]")]),
            is_about_the_kind(),
            column(Column::Reason),
        ),
        subject: format!(
            "'the {noun} ' + {} + ' to be ' + {}",
            quoted("v"),
            quoted(&format!("{now}[v]"))
        ),
    }
}

fn presence(field: &str, noun: &str, property: Property, subject: Subject) -> Judge {
    let key = column(Column::Detail);
    let is_needed = match subject {
        // A namespace does not work without the two objects that Kubernetes puts in it. Coppice's own
        // writes pass no webhook, so nothing is filled in for them.
        Subject::Object => format!(
            "({IS_NEW} || v in variables.{field}Before) && !variables.isController && !(variables.isKubernetes \
             && (variables.kind + ' ' + object.metadata.?name.orValue('')) in ['/ServiceAccount default', '/ConfigMap kube-root-ca.crt'])"
        ),
        Subject::Template => format!("{} == ''", column(Column::Names)),
    };
    Judge {
        property,
        values: format!("lines.map(l, !({key} in variables.{field}), {key})"),
        matches: format!("{key} == v && {} && {is_needed}", is_about_the_kind()),
        subject: format!("'the {noun} ' + {} + ' to be missing'", quoted("v")),
    }
}
