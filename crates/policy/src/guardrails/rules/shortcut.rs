//! CEL for the tests that let most new Pods skip the lines.

use coppice_api::keys;
use coppice_core::guardrails::rules::{Effect, SHORTCUT, Subject};

use super::pods::in_full;
use crate::guardrails::{IS_NEW, check::Policy};

/// Defines `passesShortcut`, for a request that is for a Pod.
pub fn define(policy: Policy, effect: Effect) -> Policy {
    let written = "dyn(object).spec.containers.map(c, c.image) + dyn(object).spec.?initContainers.orValue([]).map(c, c.image) \
        + dyn(object).spec.?volumes.orValue([]).map(v, has(v.image), v.image.reference)";
    let of_map = |map: &str| {
        format!(
            "(t[1] == '' ? variables.{map}.map(k, k) : t[1] in variables.{map} ? [variables.{map}[t[1]]] : [])"
        )
    };
    let missing = |map: &str| format!("(t[1] in variables.{map} ? [] : [''])");
    let subjects = [
        (Subject::Labels, of_map("labels")),
        (Subject::Annotations, of_map("annotations")),
        (Subject::Images, "variables.fullImages".into()),
        (
            Subject::ShortImages,
            "variables.writtenImages.filter(image, !(image in variables.fullImages))".into(),
        ),
        (Subject::MissingLabel, missing("labels")),
        (Subject::MissingAnnotation, missing("annotations")),
        (Subject::QosClass, "[dyn(object).status.qosClass]".into()),
    ];
    let values = subjects
        .map(|(subject, values)| format!("t[0] == '{}' ? dyn({values}) : ", <&str>::from(subject)))
        .concat();
    let passes = format!(
        "({values}[dyn(object).spec.?schedulerName.orValue('default-scheduler')])\
         .all(v, (t[2] == '' || !v.matches(t[2])) && (t[3] == '' || v.matches(t[3])))"
    );
    let tests = format!(
        "variables.carrier[?namespaceObject.metadata.labels[?'{}'].orValue('') + '{}{SHORTCUT}']",
        keys::TENANT,
        keys::guardrail("", effect.into())
    );
    policy
        .define("writtenImages", written)
        .define("fullImages", &format!("variables.writtenImages.map(image, {})", in_full("image")))
        .define(
            "passesShortcut",
            &format!(
                "{IS_NEW} && [{tests}].all(tests, tests.hasValue() && (tests.value() == '' \
                 || tests.value().split('\\n').map(t, t.split('\\t')).all(t, {passes})))"
            ),
        )
}
