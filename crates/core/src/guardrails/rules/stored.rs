//! Reads the rules that a Namespace's annotations hold, for those who cannot read the Tenant.

use coppice_api::{StringMap, keys};
use strum::IntoEnumIterator;

use super::{Effect, Line, Property, metadata::covers};
use crate::hosts::HostKind;

/// Returns what a line is about, if it applies to this group and kind.
fn topic(property: Property, line: &Line, kind: (&str, &str)) -> Option<String> {
    use Property::*;
    let name = <&str>::from(property).replace('-', " ");
    let key = |noun: &str| covers(&line.scope, kind).then(|| format!("{noun} {:?}", line.detail));
    match property {
        Images | QosClasses | Schedulers | Requests | Limits => {
            (kind == ("", "Pod")).then_some(name)
        }
        ServiceTypes | LoadBalancers | NodePorts | ExternalNames => {
            (kind == ("", "Service")).then_some(name)
        }
        Hostnames => {
            let has_hosts = HostKind::ALL
                .iter()
                .map(|it| it.resource())
                .any(|it| (&*it.group, &*it.kind) == kind);
            (has_hosts && (line.scope.is_empty() || line.scope.iter().any(|it| it == kind.1)))
                .then_some(name)
        }
        Labels | RequiredLabels => key("label"),
        Annotations | RequiredAnnotations => key("annotation"),
    }
}

/// Returns the lines of each tenant, effect and property.
pub(super) fn read(
    annotations: &StringMap,
) -> impl Iterator<Item = (&str, Effect, Property, Vec<Line>)> {
    annotations.iter().filter_map(|(key, text)| {
        let (tenant, name) = keys::guardrail_parts(key)?;
        let (effect, property) = name.split_once('.')?;
        let effect = *Effect::ALL.iter().find(|it| <&str>::from(**it) == effect)?;
        let property = Property::iter().find(|it| <&str>::from(it) == property)?;
        Some((tenant, effect, property, text.split('\n').filter_map(Line::read).collect()))
    })
}

/// Returns a sentence for each rule that could refuse an object of this group and kind, or warn of it.
pub fn describe(annotations: &StringMap, kind: (&str, &str)) -> Vec<String> {
    let sentences = read(annotations).flat_map(|(tenant, _, property, lines)| {
        lines.into_iter().filter(Line::refuses).filter_map(move |line| {
            let (topic, audience) = (topic(property, &line, kind)?, line.audience.join(" or "));
            let audience = if audience.is_empty() { audience } else { format!(", for {audience}") };
            Some(format!("tenant {tenant:?}, {topic}{audience}: {}", line.reason))
        })
    });
    sentences.collect()
}
