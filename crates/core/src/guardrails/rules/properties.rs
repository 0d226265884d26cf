//! The lines that one rule contributes to each property.

use std::collections::BTreeMap;

use coppice_api::rules::{
    HostnameRule, Matcher, ResourcePolicy, ResourceRule, RuleAction, Target, WorkloadRule,
};

use super::{Line, Map, Named, Property, Site, expand, metadata};
use crate::guardrails::as_range;

/// One rule's lines for one property.
#[derive(Default)]
pub(super) struct Part {
    /// These come before every rule's other lines.
    pub overriding: Vec<Line>,
    pub matching: Vec<Line>,
    /// These come after every rule's other lines, and refuse what an `allow` has left out.
    pub otherwise: Vec<Line>,
}

/// A line that has no verdict yet, and what it matches in words.
pub(super) type Entry = (Line, String);

impl Named<'_> {
    /// Gives each entry the rule's verdict, within the scope and the detail of `reach`.
    pub(super) fn judge(&self, entries: Vec<Entry>, reach: &Line, part: &mut Part) {
        let (field, action) = (&self.field, self.rule.enforce.action);
        let within =
            |line: Line| Line { scope: reach.scope.clone(), detail: reach.detail.clone(), ..line };
        if action == RuleAction::Allow && !entries.is_empty() {
            let allowed =
                Vec::from_iter(entries.iter().map(|(_, words)| words.as_str())).join(", ");
            part.otherwise
                .push(within(Line::of_everything().because(format!("{field} allows {allowed}"))));
        }
        part.matching.extend(entries.into_iter().map(|(line, words)| match action {
            RuleAction::Allow => within(line),
            RuleAction::Audit => within(line.because(format!("{field} audits {words}"))),
            _ => within(line.because(format!("{field} denies {words}"))),
        }));
    }

    fn judged(&self, entries: Vec<Entry>, scope: Vec<String>) -> Part {
        let mut part = Part::default();
        self.judge(entries, &Line { scope, ..Line::default() }, &mut part);
        part
    }
}

pub(super) fn entry(matcher: &Matcher, site: Site<'_>) -> Entry {
    let exact = matcher.exact.iter().map(|it| format!("{:?}", expand(it, site)));
    let exp = (!matcher.exp.is_empty())
        .then(|| format!("whatever matches {:?}", expand(&matcher.exp, site)));
    let words = Vec::from_iter(exact.chain(exp)).join(", ");
    let words = if matcher.negate { format!("all but {words}") } else { words };
    (Line::of_matcher(matcher, site), words)
}

fn listed(values: impl IntoIterator<Item = String>) -> Vec<Entry> {
    let line = Line::of_values(values);
    let words = line.names.join(", ");
    Vec::from_iter((!words.is_empty()).then_some((line, words)))
}

pub(super) fn part(named: &Named<'_>, site: Site<'_>, property: Property) -> Part {
    let enforce = &named.rule.enforce;
    let (pods, services) = (&enforce.workloads, &enforce.services);
    let matched = |all: &[Matcher]| all.iter().map(|it| entry(it, site)).collect();
    let entries = match property {
        Property::Images => return images(named, site),
        Property::Requests => return resources(named, &pods.resources.requests),
        Property::Limits => return resources(named, &pods.resources.limits),
        Property::Hostnames => return hostnames(named, site),
        Property::Labels => return metadata::values(named, site, Map::Labels),
        Property::Annotations => return metadata::values(named, site, Map::Annotations),
        Property::RequiredLabels => return metadata::required(named, Map::Labels),
        Property::RequiredAnnotations => return metadata::required(named, Map::Annotations),
        Property::QosClasses => listed(pods.qos_classes.clone()),
        Property::Schedulers => matched(&pods.schedulers),
        Property::ServiceTypes => listed(services.types.clone()),
        Property::LoadBalancers => {
            listed(services.load_balancers.cidrs.iter().map(|it| as_range(it)))
        }
        Property::NodePorts => {
            listed(services.node_ports.ports.iter().map(|it| format!("{}-{}", it.from, it.to)))
        }
        Property::ExternalNames => matched(&services.external_names.hostnames),
    };
    named.judged(entries, Vec::new())
}

fn targets(WorkloadRule { targets, .. }: &WorkloadRule) -> Vec<String> {
    targets.iter().map(|it| Target::name(*it).into()).collect()
}

/// An entry that allows only some pull policies is followed by a line that refuses the others.
fn images(named: &Named<'_>, site: Site<'_>) -> Part {
    let pods = &named.rule.enforce.workloads;
    let entries = pods.registries.iter().map(|it| entry(&it.reference, site));
    let mut part = named.judged(entries.collect(), targets(pods));
    let lines = std::mem::take(&mut part.matching);
    for (line, matcher) in lines.into_iter().zip(&pods.registries) {
        if !line.refuses() && !matcher.policy.is_empty() {
            let policies = matcher.policy.join(" or ");
            let reason = format!("{} allows it only with the pull policy {policies}", named.field);
            part.matching.push(Line { detail: policies, ..line.clone() });
            part.matching.push(line.because(reason));
        } else {
            part.matching.push(line);
        }
    }
    part
}

/// Here the first line for a resource decides whether or not it matches, so a line that allows
/// stands for a policy which checks nothing.
fn resources(named: &Named<'_>, rules: &BTreeMap<String, ResourceRule>) -> Part {
    let line = |(name, rule): (&String, &ResourceRule)| {
        let ratio = rule.value.filter(|_| rule.policy == ResourcePolicy::Ratio);
        let wanted = match (rule.policy, ratio) {
            (ResourcePolicy::Remove, _) => Some("none".into()),
            (ResourcePolicy::MatchRequest, _) => Some("the same as the request".into()),
            (_, ratio) => ratio
                .map(|it| format!("a request, and a limit of at most {} times that", it.as_f64())),
        };
        Line {
            reason: wanted
                .map(|it| format!("for {name}, {} requires {it}", named.field))
                .unwrap_or_default(),
            names: vec![format!("{:?}", rule.policy)],
            regex: ratio.map(|it| it.as_f64().to_string()).unwrap_or_default(),
            scope: targets(&named.rule.enforce.workloads),
            detail: name.clone(),
            ..Line::default()
        }
    };
    Part { matching: rules.iter().map(line).collect(), ..Part::default() }
}

fn hostnames(named: &Named<'_>, site: Site<'_>) -> Part {
    let HostnameRule { types, hostnames, .. } = &named.rule.enforce.ingress;
    let mut scope = types.clone();
    scope.extend(types.iter().any(|it| it == "ListenerSet").then(|| "XListenerSet".into()));
    let mut part =
        named.judged(hostnames.iter().map(|it| entry(it, site)).collect(), scope.clone());
    // A wildcard would serve the host that is denied.
    for line in part.matching.iter_mut().filter(|it| it.refuses() && !it.negate) {
        let domains = |host: &String| {
            Vec::from_iter(
                host.match_indices('.').filter_map(|(at, _)| Some(format!("*{}", host.get(at..)?))),
            )
        };
        let wildcards = Vec::from_iter(line.names.iter().flat_map(domains));
        line.names.extend(wildcards);
    }
    let reason = format!("{} needs each host to be named", named.field);
    let unnamed = Line { scope, ..Line::of_values([String::new()]) }.because(reason);
    part.overriding.extend((!hostnames.is_empty()).then_some(unnamed));
    part
}
