//! Coppice's policies and webhook configurations, matched and evaluated as the API server would.

use coppice_api::{GroupResource, LabelSelector, Resource, Selector, StringMap, keys};
use coppice_core::{
    Settings,
    admission::Hook,
    json::{elements, text},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::cel::{Cel, CelError, Scope};

/// The controller's functions for building admission rules, so that none is duplicated here.
#[derive(Clone, Copy)]
pub struct Rulebook {
    /// Builds the policies, bindings and webhook configurations for these flags and kinds.
    pub objects: fn(&Settings, Vec<GroupResource>) -> Vec<Value>,
    /// Returns the hook that is served at a URL path.
    pub hook_at: fn(&str) -> Option<Hook>,
    /// Returns the controller's username, which most rules exempt, given its namespace.
    pub controller: fn(&str) -> String,
}

/// One write request under admission.
#[derive(Clone, Copy)]
pub(crate) struct Attempt<'a> {
    pub author: Author,
    pub resource: &'a Resource,
    pub new: Option<&'a Value>,
    pub old: Option<&'a Value>,
    /// The Namespace that the object is in, or `None` for a cluster-scoped object.
    pub home: Option<&'a Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Author {
    Administrator,
    Controller,
}

pub(super) struct Rule {
    pub effect: Effect,
    /// A policy's spec, or a webhook.
    body: Value,
    matches: Vec<Value>,
    excludes: Vec<Value>,
    objects: Selector,
    namespaces: Selector,
    exempts_controller: bool,
    controller: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Mutate(Hook),
    Policy,
    /// A policy that has `spec.rules`, whose verdict may depend on who the caller is.
    Rules,
    /// The policy that warns of what `spec.rules` audits.
    Audits,
    Validate(Hook),
}

/// The user who applies the manifests.
#[derive(Clone, Copy)]
pub(crate) struct Caller {
    pub name: &'static str,
    /// Whether the user may use a verb in a namespace, or cluster-wide if the namespace is empty.
    pub may: fn(verb: &str, namespace: &str) -> bool,
}

impl Caller {
    pub const ADMINISTRATOR: Self = Self { name: "administrator", may: |_, _| true };
    /// Stands in for whoever has created a tenant's stored objects.
    pub const OWNER: Self =
        Self { name: "owner", may: |verb, _| [keys::OWNER_VERB, "get"].contains(&verb) };
    /// Creates the Pods of workloads.
    pub const KUBERNETES: Self = Self { name: "system:kube-controller-manager", may: |_, _| false };
}

/// Builds the rules that can deny or mutate a write. Of the policies that only warn, this
/// keeps the one for audits.
pub(super) fn compile(
    book: Rulebook,
    cel: &Cel,
    settings: &Settings,
    kinds: Vec<GroupResource>,
) -> Vec<Rule> {
    let (mut scope, controller) = (cel.scope(), (book.controller)(&settings.namespace));
    scope.bind("request", &json!({"userInfo": {"username": controller}}));
    let rule = |effect: Effect, body: &Value, matching: &Value, list: &str| {
        let selector = |field: &str| {
            matching.get(field).and_then(|it| LabelSelector::deserialize(it).ok()?.compile().ok())
        };
        let first = body.pointer("/matchConditions/0/expression").and_then(Value::as_str);
        Rule {
            effect,
            body: body.clone(),
            matches: elements(matching, list).to_vec(),
            excludes: elements(matching, "/excludeResourceRules").to_vec(),
            objects: selector("objectSelector").unwrap_or_default(),
            namespaces: selector("namespaceSelector").unwrap_or_default(),
            exempts_controller: first.is_some_and(|it| matches!(scope.holds(it), Ok(false))),
            controller: controller.clone(),
        }
    };
    let (objects, mut rules) = ((book.objects)(settings, kinds), Vec::new());
    for object in &objects {
        let effect = if text(object, "/kind").starts_with("Mutating") {
            Effect::Mutate
        } else {
            Effect::Validate
        };
        for webhook in elements(object, "/webhooks") {
            let hook = (book.hook_at)(text(webhook, "/clientConfig/service/path"));
            rules.extend(hook.map(|hook| rule(effect(hook), webhook, webhook, "/rules")));
        }
        let denies = |binding: &Value| {
            text(binding, "/spec/policyName") == text(object, "/metadata/name")
                && text(binding, "/spec/validationActions/0") == "Deny"
        };
        if let (Some(spec), Some(matching)) =
            (object.get("spec"), object.pointer("/spec/matchConstraints"))
        {
            let has_rules =
                elements(spec, "/variables").iter().any(|it| text(it, "/name") == "faults");
            let effect = match objects.iter().any(denies) {
                true => Some(if has_rules { Effect::Rules } else { Effect::Policy }),
                false => has_rules.then_some(Effect::Audits),
            };
            rules.extend(effect.map(|effect| rule(effect, spec, matching, "/resourceRules")));
        }
    }
    rules.sort_by_key(|rule| matches!(rule.effect, Effect::Validate(_)));
    rules
}

impl Attempt<'_> {
    fn operation(&self) -> &'static str {
        match (self.old, self.new) {
            (None, _) => "CREATE",
            (_, None) => "DELETE",
            _ => "UPDATE",
        }
    }

    fn is_named_by(&self, rule: &Value) -> bool {
        let has = |list: &str, item: &str| {
            let entries = rule.get(list).and_then(Value::as_array).into_iter().flatten();
            entries.filter_map(Value::as_str).any(|it| [item, "*", "*/*"].contains(&it))
        };
        has("resources", &self.resource.plural)
            && has("apiGroups", &self.resource.group)
            && has("operations", self.operation())
            && (self.home.is_some() || text(rule, "/scope") != "Namespaced")
    }
}

fn selects(selector: &Selector, object: &Value) -> bool {
    let labels =
        || object.pointer("/metadata/labels").and_then(|it| StringMap::deserialize(it).ok());
    selector.selects_everything() || selector.matches(&labels().unwrap_or_default())
}

impl Rule {
    /// Returns the CEL scope for this rule's expressions, if the rule matches the request.
    pub fn scope_for<'a>(&self, cel: &'a Cel, attempt: Attempt<'_>) -> Option<Scope<'a>> {
        let Attempt { author, resource, new, old, home } = attempt;
        let namespace = home.or(new.or(old).filter(|_| resource.plural == "namespaces"));
        let is_matched = !(author == Author::Controller && self.exempts_controller)
            && self.matches.iter().any(|rule| attempt.is_named_by(rule))
            && !self.excludes.iter().any(|rule| attempt.is_named_by(rule))
            && new.into_iter().chain(old).any(|object| selects(&self.objects, object))
            && namespace.is_none_or(|namespace| selects(&self.namespaces, namespace));
        let mut scope = is_matched.then(|| cel.scope())?;
        let request = json!({
            "operation": attempt.operation(),
            "namespace": home.map_or("", |it| text(it, "/metadata/name")),
            "userInfo": {"username": if author == Author::Controller { &self.controller } else { cel.caller.name }},
            "kind": {"group": resource.group, "kind": resource.kind},
            "resource": {"group": resource.group, "resource": resource.plural},
        });
        for (name, json) in [
            ("request", Some(&request)),
            ("object", new),
            ("oldObject", old),
            ("namespaceObject", home),
        ] {
            scope.bind(name, json.unwrap_or(&Value::Null));
        }
        let mut conditions = elements(&self.body, "/matchConditions").iter();
        (!conditions.any(|it| matches!(scope.holds(text(it, "/expression")), Ok(false))))
            .then_some(scope)
    }

    /// Returns the message of the policy's first failed validation.
    pub fn denial(&self, mut scope: Scope<'_>) -> Option<String> {
        for variable in elements(&self.body, "/variables") {
            scope.define(text(variable, "/name"), text(variable, "/expression"));
        }
        elements(&self.body, "/validations").iter().find_map(|validation| {
            match scope.holds(text(validation, "/expression")) {
                Ok(true) => None,
                Ok(false) => Some(
                    scope
                        .text(text(validation, "/messageExpression"))
                        .unwrap_or_else(|| "a policy of Coppice's refuses it".into()),
                ),
                Err(CelError::Argument(why) | CelError::Other(why)) => {
                    Some(format!("a policy of Coppice's cannot read it: {why}"))
                }
            }
        })
    }
}
