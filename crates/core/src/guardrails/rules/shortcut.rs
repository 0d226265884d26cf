//! A few tests that let most new Pods skip the lines, which cost the API server three times as much.
//!
//! A Pod that passes them all has no fault under any of the namespace's tenants, whoever creates it.
//! One that fails a test is judged by the lines, so a test may be too strict but never too loose.
//! Each test has four columns: a subject, a key, an expression that none of the subject's values may
//! match, and one that each must match.

use std::collections::BTreeMap;

use coppice_api::StringMap;

use super::{Effect, Line, Property, metadata::covers, stored};

/// The suffix of the guardrail that holds the tests, after the name of the effect.
pub const SHORTCUT: &str = ".pod-shortcut";
const EVERYTHING: &str = "^";

/// What a test reads from a Pod.
#[derive(Clone, Copy, Debug, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Subject {
    /// The references in full.
    Images,
    /// The references that are not written in full.
    ShortImages,
    /// The QoS class.
    QosClass,
    /// The scheduler's name.
    Scheduler,
    /// The value of the label with the test's key, or without a key all the labels' keys.
    Labels,
    /// As for labels.
    Annotations,
    /// The test's key, if the Pod lacks that label.
    MissingLabel,
    /// As for a label.
    MissingAnnotation,
}

struct Test {
    subject: Subject,
    key: String,
    forbidden: String,
    required: String,
}

/// Returns the tests for the rules in a namespace's annotations, or `None` if there is no shortcut.
pub(crate) fn shortcut(annotations: &StringMap, effect: Effect) -> Option<String> {
    let mut tests = Vec::new();
    for (_, _, property, lines) in stored::read(annotations).filter(|it| it.1 == effect) {
        match property {
            Property::Requests | Property::Limits => return None,
            Property::Images => {
                let found = of_values(Subject::Images, "", &lines);
                let forbidden = found.first().map(|it| it.forbidden.clone()).unwrap_or_default();
                tests.extend(found.into_iter().chain([forbid(
                    Subject::ShortImages,
                    "",
                    forbidden,
                )]));
            }
            Property::QosClasses => tests.extend(of_values(Subject::QosClass, "", &lines)),
            Property::Schedulers => tests.extend(of_values(Subject::Scheduler, "", &lines)),
            Property::Labels => tests.extend(of_keys(Subject::Labels, lines)),
            Property::Annotations => tests.extend(of_keys(Subject::Annotations, lines)),
            Property::RequiredLabels => tests.extend(of_missing(Subject::MissingLabel, lines)),
            Property::RequiredAnnotations => {
                tests.extend(of_missing(Subject::MissingAnnotation, lines))
            }
            Property::ServiceTypes
            | Property::LoadBalancers
            | Property::NodePorts
            | Property::ExternalNames
            | Property::Hostnames => {}
        }
    }
    tests.retain(|it| !it.forbidden.is_empty() || !it.required.is_empty());
    let line = |it: &Test| [it.subject.into(), &*it.key, &it.forbidden, &it.required].join("\t");
    Some(Vec::from_iter(tests.iter().map(line)).join("\n"))
}

fn forbid(subject: Subject, key: &str, forbidden: String) -> Test {
    Test { subject, key: key.into(), forbidden, required: String::new() }
}

/// Returns an expression for what any of these lines lists, whether or not it is negated.
fn union<'a>(lines: impl IntoIterator<Item = &'a Line>) -> String {
    let mut parts = Vec::new();
    for Line { names, regex, .. } in lines {
        let names = Vec::from_iter(names.iter().map(|it| regex::escape(it)));
        parts.extend((!names.is_empty()).then(|| format!("^(?:{})$", names.join("|"))));
        parts.extend((!regex.is_empty()).then(|| format!("(?:{regex})")));
    }
    parts.join("|")
}

/// A value is admitted if no line refuses it before the first that refuses everything, and a line
/// before that one allows it without conditions. The first test has all that is forbidden.
fn of_values(subject: Subject, key: &str, lines: &[Line]) -> Vec<Test> {
    let is_last =
        |it: &Line| it.refuses() && it.negate && it.names.is_empty() && it.regex.is_empty();
    let (has_end, before) =
        (lines.iter().any(is_last), || lines.iter().take_while(|it| !is_last(it)));
    let is_unconditional = |it: &&Line| {
        let is_everywhere = !key.is_empty() || it.scope.is_empty() && it.detail.is_empty();
        !it.refuses() && !it.negate && it.audience.is_empty() && is_everywhere
    };
    let required = if has_end { union(before().filter(is_unconditional)) } else { String::new() };
    if has_end && required.is_empty() {
        return vec![forbid(subject, key, EVERYTHING.into())];
    }
    let forbidden = union(before().filter(|it| it.refuses() && !it.negate));
    let negated = before().filter(|it| it.refuses() && it.negate);
    let negated =
        negated.map(|it| Test { required: union([it]), ..forbid(subject, key, String::new()) });
    [Test { required, ..forbid(subject, key, forbidden) }].into_iter().chain(negated).collect()
}

fn for_pods(lines: Vec<Line>) -> impl Iterator<Item = Line> {
    lines.into_iter().filter(|it| covers(&it.scope, ("", "Pod")))
}

fn of_keys(subject: Subject, lines: Vec<Line>) -> Vec<Test> {
    let mut by_key = BTreeMap::<String, Vec<Line>>::new();
    for_pods(lines).for_each(|line| by_key.entry(line.detail.clone()).or_default().push(line));
    let tests = |(key, lines): (String, Vec<Line>)| match key.starts_with('^') {
        true => Vec::from_iter(lines.iter().any(Line::refuses).then(|| forbid(subject, "", key))),
        false => of_values(subject, &key, &lines),
    };
    by_key.into_iter().flat_map(tests).collect()
}

fn of_missing(subject: Subject, lines: Vec<Line>) -> impl Iterator<Item = Test> {
    for_pods(lines).map(move |it| forbid(subject, &it.detail, EVERYTHING.into()))
}
