//! The rules for labels and annotations.

use std::collections::BTreeMap;

use coppice_api::{
    StringMap, is_qualified_name, keys,
    rules::{KeyRule, MetadataRule, Rule, RuleAction},
    tenant::ExtraMetadata,
};
use regex::Regex;

use super::{
    Effect, Line, Named, Property, Site, lines,
    properties::{Part, entry},
};

/// An object's labels, or its annotations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Map {
    Labels,
    Annotations,
}

impl Map {
    pub const BOTH: [Self; 2] = [Self::Labels, Self::Annotations];

    pub fn noun(self) -> &'static str {
        match self {
            Self::Labels => "label",
            Self::Annotations => "annotation",
        }
    }

    pub fn of(self, metadata: &ExtraMetadata) -> &StringMap {
        match self {
            Self::Labels => &metadata.labels,
            Self::Annotations => &metadata.annotations,
        }
    }

    pub fn of_mut(self, metadata: &mut ExtraMetadata) -> &mut StringMap {
        match self {
            Self::Labels => &mut metadata.labels,
            Self::Annotations => &mut metadata.annotations,
        }
    }

    pub fn rules(self, part: &MetadataRule) -> &BTreeMap<String, KeyRule> {
        match self {
            Self::Labels => &part.labels,
            Self::Annotations => &part.annotations,
        }
    }
}

/// The key and the value of a label or an annotation.
pub(crate) type Pair = (Map, String, String);

pub(crate) fn pairs(metadata: &ExtraMetadata) -> Vec<Pair> {
    let of = |map: Map| {
        map.of(metadata).iter().map(move |(key, value)| (map, key.clone(), value.clone()))
    };
    Map::BOTH.into_iter().flat_map(of).collect()
}

/// Fills in `{{ tenant.name }}` and `{{ namespace }}`.
pub(crate) fn expand(template: &str, site: Site<'_>) -> String {
    crate::guardrails::expand(template, site.tenant, site.namespace)
}

pub(super) fn is_literal(key: &str) -> bool {
    is_qualified_name(&key.to_ascii_lowercase())
}

/// Returns the key itself, or an expression that begins with `^`.
pub(super) fn key_pattern(key: &str) -> String {
    if is_literal(key) {
        return key.into();
    }
    let (mut pattern, mut before) = (String::new(), '/');
    for next in key.chars() {
        let is_wildcard = next == '*' && (before.is_alphanumeric() || "/-_".contains(before));
        pattern.extend(is_wildcard.then_some('.').into_iter().chain([next]));
        before = next;
    }
    format!("^(?:{pattern})$")
}

/// Returns the group in `v1`, `apps` or `apps/v1`.
pub(super) fn group_of(entry: &str) -> &str {
    entry.split('/').next().filter(|it| *it != "v1").unwrap_or_default()
}

/// Returns each `GROUP/KIND` that this part of a rule names. Either half may be `*`.
pub(crate) fn scope(part: &MetadataRule) -> Vec<String> {
    let mut groups = Vec::from_iter(part.api_groups.iter().map(|it| group_of(it)));
    groups.extend(groups.is_empty().then_some(""));
    let kinds =
        |group: &str| Vec::from_iter(part.kinds.iter().map(|kind| format!("{group}/{kind}")));
    groups.into_iter().flat_map(kinds).collect()
}

pub(super) fn covers(scope: &[String], (group, kind): (&str, &str)) -> bool {
    scope.iter().filter_map(|it| it.split_once('/')).any(|(theirs, their_kind)| {
        [group, "*"].contains(&theirs)
            && (their_kind == kind || their_kind == "*" && (group, kind) != ("", "Namespace"))
    })
}

/// Whether this part of a rule applies to a group and kind.
pub(crate) fn is_about(part: &MetadataRule, kind: (&str, &str)) -> bool {
    covers(&scope(part), kind)
}

/// Returns the keys that a rule fills in for a kind. An audit fills in nothing.
pub(crate) fn entries<'a>(
    rule: &'a Rule,
    kind: (&'a str, &'a str),
    map: Map,
) -> impl Iterator<Item = (&'a String, &'a KeyRule)> {
    let parts = rule.enforce.metadata.iter().filter(|_| rule.enforce.action != RuleAction::Audit);
    let all = parts.filter(move |it| is_about(it, kind)).flat_map(move |it| map.rules(it));
    all.filter(|(key, it)| it.fills_in() && is_literal(key) && !keys::is_reserved(key))
}

/// Returns each key's rule with a line that has its scope and key, the last part's first.
fn keyed<'a>(named: &'a Named<'_>, map: Map) -> impl Iterator<Item = (Line, &'a KeyRule)> {
    named.rule.enforce.metadata.iter().rev().flat_map(move |part| {
        let reach =
            |key: &str| Line { scope: scope(part), detail: key_pattern(key), ..Line::default() };
        map.rules(part).iter().map(move |(key, rule)| (reach(key), rule))
    })
}

pub(super) fn values(named: &Named<'_>, site: Site<'_>, map: Map) -> Part {
    let mut part = Part::default();
    for (reach, rule) in keyed(named, map) {
        let within =
            |line: Line| Line { scope: reach.scope.clone(), detail: reach.detail.clone(), ..line };
        if let Some(value) = rule.managed.as_ref().map(|it| expand(it, site)) {
            let other =
                Line::of_everything().because(format!("{} sets it to {value:?}", named.field));
            part.overriding.extend([Line::of_values([value]), other].map(within));
        }
        let default = rule.default.as_ref().map(|it| Line::of_values([expand(it, site)]));
        part.matching.extend(default.map(within));

        let mut entries = Vec::from_iter(rule.values.iter().map(|it| entry(it, site)));
        if *rule == KeyRule::default() {
            entries.push((Line::of_everything(), "every value".into()));
        }
        named.judge(entries, &reach, &mut part);
    }
    part
}

pub(super) fn required(named: &Named<'_>, map: Map) -> Part {
    let action = named.rule.enforce.action;
    let counts = |reach: &Line, rule: &KeyRule| {
        rule.required && action != RuleAction::Deny && is_literal(&reach.detail)
    };
    let line = |(reach, rule): (Line, &KeyRule)| Line {
        reason: format!("{} requires it", named.field),
        names: Vec::from_iter(
            (rule.fills_in() && action != RuleAction::Audit).then(|| "filled".into()),
        ),
        ..reach
    };
    let lines = keyed(named, map).filter(|(reach, rule)| counts(reach, rule)).map(line);
    Part { matching: lines.collect(), ..Part::default() }
}

/// Returns why the rules refuse metadata that Coppice would write for a caller with these tags,
/// since no policy checks that request. `all` is the whole of it, if the object is new.
pub(crate) fn fault(
    rules: &[Named<'_>],
    site: Site<'_>,
    (kind, caller): ((&str, &str), &[String]),
    set: &[Pair],
    all: Option<&ExtraMetadata>,
) -> Option<String> {
    let applicable = |property: Property| {
        let mut lines = lines(rules, site, Effect::Refuse, property);
        lines.retain(|it| {
            covers(&it.scope, kind)
                && (it.audience.is_empty() || it.audience.iter().any(|tag| caller.contains(tag)))
        });
        lines
    };
    let has_key = |line: &Line, key: &str| match line.detail.starts_with('^') {
        true => Regex::new(&line.detail).map_or(line.refuses(), |it| it.is_match(key)),
        false => line.detail == key,
    };
    [
        (Map::Labels, Property::Labels, Property::RequiredLabels),
        (Map::Annotations, Property::Annotations, Property::RequiredAnnotations),
    ]
    .into_iter()
    .find_map(|(map, values, required)| {
        let (noun, lines) = (map.noun(), applicable(values));
        let mut chosen = set.iter().filter(|it| it.0 == map && !keys::is_reserved(&it.1));
        let refused = chosen.find_map(|(_, key, value)| {
            let line = lines.iter().find(|it| has_key(it, key) && it.matches(value))?;
            line.refuses()
                .then(|| format!("the {noun} {key:?} may not be {value:?}; {}", line.reason))
        });
        refused.or_else(|| {
            let present = map.of(all?);
            let line =
                applicable(required).into_iter().find(|it| !present.contains_key(&it.detail))?;
            Some(format!("the {noun} {:?} is missing; {}", line.detail, line.reason))
        })
    })
}
