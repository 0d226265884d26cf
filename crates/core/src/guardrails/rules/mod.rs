//! Compiles `spec.rules` for one namespace, so that a policy only has to find the first match.
//!
//! This is a stored format. For each [`Effect`] that a tenant uses in the namespace:
//!
//! - The guardrail `rules` or `audits` is [`ANY_ROLE`], or [`ROLES`] if an audience depends on the
//!   caller's permissions.
//! - The guardrail `rules.images`, and so on for each [`Property`], holds one line after
//!   another, the last rule's first. The first line that matches a value decides.
//!
//! The nearest tenant also has the [`SHORTCUT`] for all of them.

mod line;
mod metadata;
mod mistakes;
mod properties;
mod shortcut;
mod stored;

use std::{borrow::Cow, collections::BTreeSet};

use coppice_api::{
    LabelSelector, StringMap, keys,
    rules::{Audience, AudienceKind, CustomAudience, KeyRule, MetadataRule, Rule, RuleAction},
    tenant::{ExtraMetadata, TenantSpec},
};
use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

pub use line::Column;
use line::Line;
pub(crate) use metadata::{Map, Pair, entries, expand, fault, is_about, pairs, scope};
pub use mistakes::mistakes;
pub(crate) use shortcut::shortcut;
pub use shortcut::{SHORTCUT, Subject};
pub use stored::describe;

/// The roles that the policies tell apart. A caller has the last one that fits.
pub const ROLES: [&str; 3] = ["Other", "TenantOwner", "Administrator"];
/// Stands for all [`ROLES`] where they make no difference.
pub const ANY_ROLE: &str = "Any";

/// The users of Kubernetes' own components, which are not of any team.
pub const KUBERNETES_USERS: [&str; 3] =
    ["system:apiserver", "system:kube-controller-manager", "system:kube-scheduler"];
/// The prefix of their service accounts' user names.
pub const KUBERNETES_ACCOUNTS: &str = "system:serviceaccount:kube-system:";
/// The group of the kubelets.
pub const NODES: &str = "system:nodes";

/// What a fault leads to. Each effect is judged without the other's rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[non_exhaustive]
pub enum Effect {
    /// The rules that allow or deny.
    #[strum(serialize = "rules")]
    Refuse,
    /// The rules that audit. They warn of what they would deny.
    #[strum(serialize = "audits")]
    Warn,
}

impl Effect {
    /// Every effect.
    pub const ALL: &[Self] = &[Self::Refuse, Self::Warn];

    /// Returns the label of the namespaces that have such rules.
    pub fn label(self) -> &'static str {
        match self {
            Self::Refuse => keys::HAS_RULES,
            Self::Warn => keys::HAS_AUDITS,
        }
    }

    fn of(action: RuleAction) -> Self {
        if action == RuleAction::Audit { Self::Warn } else { Self::Refuse }
    }
}

/// Something of an object that rules judge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Property {
    /// The scope is the targets, and the detail the pull policies.
    Images,
    /// A Pod's QoS class.
    QosClasses,
    /// A Pod's `schedulerName`.
    Schedulers,
    /// The scope is the targets, the detail the resource, and the name the policy.
    Requests,
    /// As for requests. The expression is a ratio.
    Limits,
    /// A Service's `spec.type`.
    ServiceTypes,
    /// The names are CIDR ranges.
    LoadBalancers,
    /// The names are ranges, as `FROM-TO`.
    NodePorts,
    /// A Service's `spec.externalName`.
    ExternalNames,
    /// The scope is the kinds.
    Hostnames,
    /// The scope is the kinds, as `GROUP/KIND`. The detail is the key, or an expression if it
    /// begins with `^`.
    Labels,
    /// As for labels.
    Annotations,
    /// As for labels. A line has a name if admission fills its key in.
    RequiredLabels,
    /// As for required labels.
    RequiredAnnotations,
}

/// A rule, with the field that a message names it by.
#[derive(Clone, Debug)]
pub(crate) struct Named<'a> {
    pub field: String,
    pub rule: Cow<'a, Rule>,
}

/// The names that take the place of `{{ tenant.name }}` and `{{ namespace }}`.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub tenant: &'a str,
    pub namespace: &'a str,
}

/// Whether a rule covers a namespace with these labels. A broken selector loosens nothing.
pub(crate) fn selects(rule: &Rule, labels: &StringMap) -> bool {
    let selector = rule.namespace_selector.compile();
    selector.map_or(rule.enforce.action != RuleAction::Allow, |it| it.matches(labels))
}

/// Returns the rules that `is_selected` picks, and then the additional metadata of Pods and Services
/// as two more.
pub(crate) fn of<'a>(spec: &'a TenantSpec, is_selected: impl Fn(&Rule) -> bool) -> Vec<Named<'a>> {
    let listed = spec.rules.iter().enumerate().filter(|(_, rule)| is_selected(rule));
    let listed = listed.map(|(index, rule)| Named {
        field: format!("spec.rules[{index}]"),
        rule: Cow::Borrowed(rule),
    });
    let added = [
        ("spec.podOptions", "Pod", &spec.pod_options.additional_metadata),
        ("spec.serviceOptions", "Service", spec.service_metadata()),
    ];
    let added = added.into_iter().filter(|it| *it.2 != ExtraMetadata::default());
    let added = added.map(|(field, kind, metadata)| Named {
        field: field.into(),
        rule: Cow::Owned(managing(kind, metadata)),
    });
    listed.chain(added).collect()
}

fn managing(kind: &str, metadata: &ExtraMetadata) -> Rule {
    let managed = |(key, value): (&String, &String)| {
        let mut rule = KeyRule::default();
        rule.managed = Some(value.clone());
        (key.clone(), rule)
    };
    let (mut rule, mut part) = (Rule::default(), MetadataRule::default());
    part.kinds.push(kind.into());
    part.labels = metadata.labels.iter().map(managed).collect();
    part.annotations = metadata.annotations.iter().map(managed).collect();
    rule.enforce.metadata.push(part);
    rule
}

/// Returns the label keys that a Tenant's rules and templates select namespaces by, apart from the
/// reserved ones.
pub(crate) fn selected_labels(spec: &TenantSpec) -> BTreeSet<&str> {
    let of_rules = spec.rules.iter().map(|it| &it.namespace_selector);
    let tested = of_rules
        .chain(spec.objects.iter().map(|it| &it.namespace_selector))
        .flat_map(LabelSelector::keys);
    tested.filter(|key| !keys::is_reserved(key)).collect()
}

/// Whether a rule applies to a caller with these tags.
pub(crate) fn addresses(rule: &Rule, caller: &[String]) -> bool {
    rule.audience.is_empty() || rule.audience.iter().any(|it| caller.contains(&tag(it)))
}

/// Returns how a line names an audience.
fn tag(audience: &Audience) -> String {
    let Audience { kind, name, .. } = audience;
    match (kind, CustomAudience::from_name(name)) {
        (AudienceKind::Custom, Some(known)) => format!("{known:?}"),
        (AudienceKind::Custom, None) => "Nobody".into(),
        (AudienceKind::Group, _) => caller_tag("Group", name),
        _ => caller_tag("User", name),
    }
}

pub(crate) fn caller_tag(kind: &str, name: &str) -> String {
    let name = name.replace('%', "%25").replace(',', "%2C");
    format!("{kind}:{}", name.replace('\t', "%09").replace('\n', "%0A"))
}

/// Returns a property's lines, in the order in which to try them.
fn lines(rules: &[Named<'_>], site: Site<'_>, effect: Effect, property: Property) -> Vec<Line> {
    let rules = rules.iter().rev().filter(|it| Effect::of(it.rule.enforce.action) == effect);
    let (mut first, mut all, mut last) = (Vec::new(), Vec::new(), Vec::<Line>::new());
    for named in rules {
        let audience = Vec::from_iter(named.rule.audience.iter().map(tag));
        let addressed = |line: Line| Line { audience: audience.clone(), ..line };
        let part = properties::part(named, site, property);
        first.extend(part.overriding.into_iter().map(addressed));
        all.extend(part.matching.into_iter().map(addressed));
        for line in part.otherwise.into_iter().map(addressed) {
            match last.iter_mut().find(|it| it.has_the_reach_of(&line)) {
                Some(known) => known.reason = format!("{}, and {}", line.reason, known.reason),
                None => last.push(line),
            }
        }
    }
    let mut lines = [first, all, last].concat();
    // What nothing after it refuses needs no line to allow it.
    let needed = lines.iter().rposition(Line::refuses).map_or(0, |at| at + 1);
    lines.truncate(needed);
    lines
}

/// Returns the annotations that hold these rules.
pub(crate) fn annotations(rules: &[Named<'_>], site: Site<'_>) -> StringMap {
    let mut all = StringMap::new();
    for &effect in Effect::ALL.iter().filter(|_| !rules.is_empty()) {
        let (key, mut by_role) = (keys::guardrail(site.tenant, effect.into()), None);
        for property in Property::iter() {
            let lines = lines(rules, site, effect, property);
            if !lines.is_empty() {
                let text = Vec::from_iter(lines.iter().map(Line::to_string)).join("\n");
                all.insert(format!("{key}.{}", <&str>::from(property)), text);
                *by_role.get_or_insert(false) |= lines.iter().any(Line::depends_on_the_role);
            }
        }
        all.extend(by_role.map(|it| (key, if it { ROLES.join(",") } else { ANY_ROLE.into() })));
    }
    all
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    #[test]
    fn the_stored_format_stays_as_it_is() {
        let spec: TenantSpec = from_value(json!({
            "rules": [
                {"enforce": {"action": "allow",
                    "workloads": {"targets": ["pod/containers"], "registries": [{"exact": ["a", "b,\tc"], "exp": "^{{ namespace }}/"}]},
                    "services": {"nodePorts": {"ports": [{"from": 1, "to": 2}]}}}},
                {"audience": [{"kind": "Group", "name": "a,b"}, {"kind": "Custom", "name": "CapsuleUser"}],
                 "enforce": {"action": "audit", "metadata": [{"apiGroups": ["apps/v1"], "kinds": ["*"], "labels": {"x.io/*": {}}}]}},
            ],
            "podOptions": {"additionalMetadata": {"annotations": {"of": "{{tenant.name}}"}}},
        }))
        .unwrap();
        let all = annotations(&of(&spec, |_| true), Site { tenant: "t", namespace: "n" });
        let rule = |key: &str| keys::guardrail_parts(key).unwrap().1.to_owned();
        let found: Value = all.iter().map(|(key, it)| (rule(key), json!(it))).collect();
        let expected = json!({
            "rules": "Any",
            "rules.images": "\ta\t^(?:b,\\tc)$|(?:^n/)\t\t pod/containers \t\t\n\
                spec.rules[0] allows \"a\", \"b,\\tc\", whatever matches \"^n/\"\t\t\tnot\t pod/containers \t\t",
            "rules.node-ports": "\t1-2\t\t\t\t\t\nspec.rules[0] allows 1-2\t\t\tnot\t\t\t",
            "rules.annotations": "\tt\t\t\t /Pod \tof\t\nspec.podOptions sets it to \"t\"\t\t\tnot\t /Pod \tof\t",
            "audits": "Other,TenantOwner,Administrator",
            "audits.labels": "spec.rules[1] audits every value\t\t\tnot\t apps/* \t^(?:x.io/.*)$\tGroup:a%2Cb,Team",
        });
        assert_eq!(found, expected);

        let tests = "annotations\tof\t\t^(?:t)$\nimages\t\t^\t\nshort-images\t\t^\t";
        assert_eq!(shortcut(&all, Effect::Refuse).unwrap(), tests);
        assert_eq!(shortcut(&all, Effect::Warn).unwrap(), "");

        let for_pods = [
            r#"tenant "t", annotation "of": spec.podOptions sets it to "t""#,
            r#"tenant "t", images: spec.rules[0] allows "a", "b,\tc", whatever matches "^n/""#,
        ];
        assert_eq!(describe(&all, ("", "Pod")), for_pods);
        let audit = r#"tenant "t", label "^(?:x.io/.*)$", for Group:a%2Cb or Team: spec.rules[1] audits every value"#;
        assert_eq!(describe(&all, ("apps", "Deployment")), [audit]);
        assert_eq!(describe(&all, ("", "Secret")), [""; 0]);
    }
}
