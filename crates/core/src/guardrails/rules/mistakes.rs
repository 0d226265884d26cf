//! Finds what is invalid in `spec.rules`, beyond what the CRD's schema can say.

use std::net::IpAddr;

use coppice_api::{
    Quantity, is_dns_subdomain, is_label_value, is_qualified_name, keys, platforms,
    rules::{
        Audience, AudienceKind, CustomAudience, Enforce, KeyRule, Matcher, MetadataRule,
        ResourcePolicy, ResourceRule, Rule, RuleAction,
    },
};
use regex_syntax::ast::{self, AssertionKind, Ast, ClassSetItem, RepetitionKind, RepetitionRange};

use super::{
    Map, Site, expand,
    metadata::{group_of, is_literal, key_pattern},
};

const EXAMPLE: Site<'_> = Site { tenant: "t", namespace: "n" };
/// RE2 allows no larger count in a repetition.
const MAX_REPEAT: u32 = 1000;

#[derive(Default)]
struct Found(Vec<(String, String)>);

/// Returns each invalid field of the rules' selectors, audiences and `enforce`, and what is wrong.
pub fn mistakes(rules: &[Rule]) -> Vec<(String, String)> {
    let mut found = Found::default();
    for (index, rule) in rules.iter().enumerate() {
        let field = format!("spec.rules[{index}]");
        let selector = rule.namespace_selector.compile().err().map(|it| it.to_string());
        found.note(format!("{field}.namespaceSelector"), selector);
        found.each(&format!("{field}.audience"), &rule.audience, audience);
        found.enforce(&format!("{field}.enforce"), &rule.enforce);
    }
    found.0
}

impl Found {
    fn note(&mut self, field: String, why: Option<String>) {
        self.0.extend(why.map(|why| (field, why)));
    }

    fn each<T>(&mut self, field: &str, items: &[T], fault: impl Fn(&T) -> Option<String>) {
        for (index, item) in items.iter().enumerate() {
            self.note(format!("{field}[{index}]"), fault(item));
        }
    }

    fn enforce(&mut self, field: &str, enforce: &Enforce) {
        let (pods, services, hosts) = (&enforce.workloads, &enforce.services, &enforce.ingress);
        let at = |path: &str| format!("{field}.{path}");
        self.each(&at("workloads.registries"), &pods.registries, |it| matcher(&it.reference));
        self.each(&at("workloads.schedulers"), &pods.schedulers, matcher);
        for (side, rules) in
            [("requests", &pods.resources.requests), ("limits", &pods.resources.limits)]
        {
            for (name, rule) in rules {
                self.note(at(&format!("workloads.resources.{side}[{name}]")), resource(name, rule));
            }
        }
        self.each(&at("services.loadBalancers.cidrs"), &services.load_balancers.cidrs, |it| {
            (!is_range(it)).then(|| "must be an IP address or a CIDR range".into())
        });
        self.each(&at("services.nodePorts.ports"), &services.node_ports.ports, |it| {
            (it.from > it.to).then(|| "from must not be above to".into())
        });
        self.each(
            &at("services.externalNames.hostnames"),
            &services.external_names.hostnames,
            matcher,
        );
        self.each(&at("ingress.hostnames"), &hosts.hostnames, matcher);
        let lacks_hosts = hosts.hostnames.is_empty() && !hosts.types.is_empty();
        self.note(at("ingress"), lacks_hosts.then(|| "types needs hostnames".into()));

        self.each(&at("metadata"), &enforce.metadata, kinds);
        for (index, part) in enforce.metadata.iter().enumerate() {
            for map in Map::BOTH {
                for (key, rule) in map.rules(part) {
                    let field = at(&format!("metadata[{index}].{}s[{key}]", map.noun()));
                    self.each(&format!("{field}.values"), &rule.values, matcher);
                    self.note(field, key_rule(map, key, rule, enforce.action));
                }
            }
        }
    }
}

fn audience(Audience { kind, name, .. }: &Audience) -> Option<String> {
    let wanted = match kind {
        AudienceKind::Custom if CustomAudience::from_name(name).is_none() => {
            "Team, TenantOwner, Administrator or Controller"
        }
        AudienceKind::ServiceAccount if !name.starts_with("system:serviceaccount:") => {
            "of the form system:serviceaccount:<namespace>:<name>"
        }
        _ if name.contains(char::is_control) => "free of control characters",
        _ => return None,
    };
    Some(format!("the name must be {wanted}"))
}

fn matcher(Matcher { exact, exp, .. }: &Matcher) -> Option<String> {
    if exact.is_empty() && exp.is_empty() {
        return Some("needs exact or exp".into());
    }
    expression(&expand(exp, EXAMPLE))
}

fn resource(name: &str, rule: &ResourceRule) -> Option<String> {
    let why = match (rule.policy, rule.value) {
        _ if !is_qualified_name(name) => "is not the name of a resource",
        (ResourcePolicy::Default | ResourcePolicy::Ratio, None) => "this policy needs a value",
        (ResourcePolicy::Ratio, _) if !["cpu", "memory", "ephemeral-storage"].contains(&name) => {
            "Ratio is for cpu, memory and ephemeral-storage"
        }
        (ResourcePolicy::Ratio, Some(ratio)) if ratio < Quantity::ONE => {
            "a ratio must be at least 1"
        }
        (ResourcePolicy::Default | ResourcePolicy::Ratio, _) | (_, None) => return None,
        _ => "only Default and Ratio take a value",
    };
    Some(why.into())
}

fn is_range(text: &str) -> bool {
    let (address, length) = text.split_once('/').unwrap_or((text, "0"));
    let bits = match address.parse() {
        Ok(IpAddr::V4(_)) => 32,
        // The API server's CEL refuses an IPv4 address that is written as IPv6.
        Ok(IpAddr::V6(it)) if it.to_ipv4_mapped().is_none() => 128,
        _ => return false,
    };
    length.parse::<u8>().is_ok_and(|it| it <= bits && it.to_string() == length)
}

fn kinds(part: &MetadataRule) -> Option<String> {
    let is_group = |it: &str| ["", "*"].contains(&it) || is_dns_subdomain(it);
    let is_kind = |it: &str| {
        it == "*"
            || it.starts_with(|c: char| c.is_ascii_uppercase())
                && it.chars().all(|c| c.is_ascii_alphanumeric())
    };
    if let Some(group) = part.api_groups.iter().find(|it| !is_group(group_of(it))) {
        Some(format!("{group:?} is not an API group such as v1, apps or *"))
    } else if let Some(kind) = part.kinds.iter().find(|it| !is_kind(it)) {
        Some(format!("{kind:?} is not a kind such as Deployment or *"))
    } else {
        (part.labels.is_empty() && part.annotations.is_empty())
            .then(|| "needs labels or annotations".into())
    }
}

fn key_rule(map: Map, key: &str, rule: &KeyRule, action: RuleAction) -> Option<String> {
    if !is_literal(key) {
        let needs_a_key = rule.required || rule.fills_in();
        let why =
            needs_a_key.then(|| "required, default and managed need a key, not a pattern".into());
        return why.or_else(|| expression(&key_pattern(key)));
    }
    if keys::is_reserved(key) {
        return Some("the key is reserved".into());
    }
    if rule.required && action == RuleAction::Deny {
        return Some("required counts only under allow and audit".into());
    }
    let mut values = rule.default.iter().chain(&rule.managed).filter(|_| map == Map::Labels);
    let invalid = values.find(|value| {
        !is_qualified_name(key)
            || !is_label_value(&expand(value, EXAMPLE))
            || platforms::exempts_from_webhooks(key, value)
    });
    invalid.map(|value| format!("{value:?} is not a value that Coppice can set for this label"))
}

/// The API server runs the expression in RE2, and Coppice in Rust, so both must take it.
fn expression(text: &str) -> Option<String> {
    let fault = match ast::parse::Parser::new().parse(text) {
        Err(error) => error.kind().to_string(),
        Ok(tree) if ast::visit(&tree, Re2(text)).is_err() => "it uses syntax that RE2 lacks".into(),
        Ok(_) => regex::Regex::new(text)
            .err()
            .map(|_| "it is too large, or names an unknown class")?
            .into(),
    };
    Some(format!("is not a valid regular expression: {fault}"))
}

/// Fails on Rust's additions to RE2's syntax.
struct Re2<'a>(&'a str);

impl Re2<'_> {
    fn source(&self, span: &ast::Span) -> &str {
        self.0.get(span.start.offset..span.end.offset).unwrap_or_default()
    }

    fn has_other_flags(&self, flags: &ast::Flags) -> bool {
        self.source(&flags.span).contains(['x', 'u', 'R'])
    }

    fn is_unicode_escape(&self, span: &ast::Span) -> bool {
        [r"\u", r"\U"].iter().any(|it| self.source(span).starts_with(it))
    }
}

impl ast::Visitor for Re2<'_> {
    type Output = ();
    type Err = ();

    fn finish(self) -> Result<(), ()> {
        Ok(())
    }

    fn visit_pre(&mut self, node: &Ast) -> Result<(), ()> {
        use {AssertionKind::*, RepetitionRange::*};
        let is_foreign = match node {
            Ast::Flags(it) => self.has_other_flags(&it.flags),
            Ast::Group(it) => it.flags().is_some_and(|it| self.has_other_flags(it)),
            Ast::Literal(it) => self.is_unicode_escape(&it.span),
            Ast::Assertion(it) => !matches!(
                it.kind,
                StartLine | EndLine | StartText | EndText | WordBoundary | NotWordBoundary
            ),
            Ast::Repetition(it) => match it.op.kind {
                _ if matches!(*it.ast, Ast::Repetition(_)) => true,
                RepetitionKind::Range(Exactly(most) | AtLeast(most) | Bounded(_, most)) => {
                    most > MAX_REPEAT
                }
                _ => false,
            },
            _ => false,
        };
        if is_foreign { Err(()) } else { Ok(()) }
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), ()> {
        let is_foreign =
            matches!(item, ClassSetItem::Bracketed(_)) || self.is_unicode_escape(item.span());
        if is_foreign { Err(()) } else { Ok(()) }
    }

    fn visit_class_set_binary_op_pre(&mut self, _: &ast::ClassSetBinaryOp) -> Result<(), ()> {
        Err(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn first(enforce: Value) -> String {
        let found = mistakes(&[from_value(json!({"enforce": enforce})).unwrap()]);
        found.first().map(|(field, why)| format!("{field}: {why}")).unwrap_or_default()
    }

    #[test]
    fn an_expression_must_mean_the_same_to_the_api_server() {
        let with = |exp: &str| first(json!({"workloads": {"schedulers": [{"exp": exp}]}}));
        for valid in [r"^(?i)a[^/]+\.b{2,9}\b$", "^{{ namespace }}-", "[[:alpha:]-]+?"] {
            assert_eq!(with(valid), "", "{valid}");
        }
        for foreign in ["(?x)a", "(?u:a)", "a**", "a{1001}", r"\<a", "[a&&b]", "[a[b]]", r"\u0041"]
        {
            assert!(with(foreign).ends_with("syntax that RE2 lacks"), "{foreign}");
        }
        assert!(
            with("a)|(b").contains("schedulers[0]: is not a valid regular expression: unopened")
        );
        assert!(with("{{ .tenant.spec.data }}").contains("not a valid regular expression"));
    }

    #[test]
    fn each_mistake_names_its_field() {
        let label = |key: &str, rule: Value| json!({"metadata": [{"kinds": ["Pod"], "labels": {key: rule}}]});
        let limit =
            |name: &str, rule: Value| json!({"workloads": {"resources": {"limits": {name: rule}}}});
        for (enforce, expected) in [
            (
                json!({"workloads": {"registries": [{"negate": true}]}}),
                "registries[0]: needs exact or exp",
            ),
            (
                json!({"services": {"loadBalancers": {"cidrs": ["::/0", "10.0.0.0/08"]}}}),
                "cidrs[1]: must be an IP",
            ),
            (
                json!({"services": {"nodePorts": {"ports": [{"from": 2, "to": 1}]}}}),
                "ports[0]: from must not",
            ),
            (json!({"ingress": {"types": ["Ingress"]}}), "ingress: types needs hostnames"),
            (json!({"metadata": [{"kinds": ["pods"]}]}), "\"pods\" is not a kind"),
            (
                json!({"metadata": [{"apiGroups": ["*.k8s.io"], "kinds": ["*"]}]}),
                "is not an API group",
            ),
            (
                label("a/*", json!({"default": "x"})),
                "labels[a/*]: required, default and managed need a key",
            ),
            (label("a", json!({"required": true})), "required counts only under allow"),
            (label("a", json!({"managed": "no spaces"})), "is not a value that Coppice can set"),
            (label(keys::TENANT, json!({})), "the key is reserved"),
            (
                limit("cpu", json!({"policy": "Ratio", "value": "0.5"})),
                "limits[cpu]: a ratio must be at least 1",
            ),
            (limit("cpu", json!({"policy": "Default"})), "needs a value"),
            (
                limit("cpu", json!({"policy": "Remove", "value": 1})),
                "only Default and Ratio take a value",
            ),
            (limit("a.io/gpu", json!({"policy": "Ratio", "value": 2})), "Ratio is for cpu"),
        ] {
            assert!(
                first(enforce.clone()).contains(expected),
                "{enforce}: {}",
                first(enforce.clone())
            );
        }
    }
}
