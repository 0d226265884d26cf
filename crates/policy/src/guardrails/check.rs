//! Builds guardrail checks of the form: for each tenant `t` with the rule, each value `v` passes.
//!
//! `t` has the fields `name`, `items` (the names or the pairs) and `regex`. Text from a Tenant is
//! only ever the value of one of these fields, and never part of a CEL expression.

use coppice_api::{json::text, keys};
use coppice_core::guardrails::REGEX;
use serde_json::{Value, json};

use super::{IS_NEW, in_a_tenant};
use crate::{cel::condition, policies::require};

/// CEL for whether `v` is one of the names of `t`, or matches its regex.
pub const IS_LISTED: &str = "(v in t.items || t.regex != '' && v.matches(t.regex))";

/// CEL for whether a name of `t` is a wildcard for the first label of the host `host`.
pub fn matches_a_wildcard(host: &str) -> String {
    format!("{host}.contains('.') && ('*.' + {host}.split('.', 2)[1]) in t.items")
}

/// The check for one guardrail rule. Each `String` field is a CEL expression.
pub struct Check {
    pub rule: &'static str,
    pub items: Items,
    pub values: String,
    pub passes: String,
    /// The text that follows the tenant's name in the denial message.
    pub complaint: String,
    /// CEL for whether the caller is exempt. It is separate from `passes` because the message
    /// expression repeats `passes`, and a message expression cannot use the authorizer.
    pub exemption: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub enum Items {
    Names,
    /// Names that are also the values to check.
    Keys,
    /// Each item is a list that holds a key and a value.
    Pairs,
}

impl Check {
    /// Requires each of `values` to be on the rule's list. An empty value means "none", and fails.
    pub fn allowed(rule: &'static str, noun: &str, values: &str) -> Self {
        let what = format!(
            "(v == '' ? 'requires a named {noun}' : 'does not allow the {noun} ' + {})",
            quoted("v")
        );
        Self {
            rule,
            items: Items::Names,
            values: values.into(),
            passes: format!("v != '' && {IS_LISTED}"),
            complaint: format!("{what} + '; it allows ' + {}", listing()),
            exemption: None,
        }
    }

    /// Requires `passes` of each of `values` in the tenants that have the rule, whatever it lists.
    pub fn flag(rule: &'static str, values: &str, passes: &str, complaint: String) -> Self {
        Self {
            rule,
            items: Items::Names,
            values: values.into(),
            passes: passes.into(),
            complaint,
            exemption: None,
        }
    }

    /// Requires the map in the variable `map` to have each of the rule's keys, with a value that
    /// fits.
    pub fn required(rule: &'static str, noun: &str, map: &str, fit: Fit) -> Self {
        let found = format!("variables.{map}[?v[0]]");
        let wanted = "v[1].replace('%0A', '\\n').replace('%25', '%')";
        let (fits, verb) = match fit {
            Fit::Equal => (format!("{found}.value() == {wanted}"), "be"),
            Fit::Match => (format!("{found}.value().matches({wanted})"), "match"),
        };
        Self {
            rule,
            items: Items::Pairs,
            values: "t.items".into(),
            passes: format!("{found}.hasValue() && {fits}"),
            complaint: format!(
                "'requires the {noun} ' + {} + ' to {verb} ' + {} + '; it is ' + ({found}.hasValue() ? {} : 'missing')",
                quoted("v[0]"),
                quoted(wanted),
                quoted(&format!("{found}.value()")),
            ),
            exemption: None,
        }
    }

    /// Checks an update only for the keys that it changes in `map`, from [`Policy::track_map`].
    pub fn sparing_keys(self, map: &str) -> Self {
        let is_unchanged = format!("variables.{map}[?v[0]] == variables.{map}Before[?v[0]]");
        Self { passes: format!("!({IS_NEW}) && {is_unchanged} || {}", self.passes), ..self }
    }

    /// Also lets a value pass if the CEL expression `excuse` is true.
    pub fn unless(self, excuse: &str) -> Self {
        Self { passes: format!("{} || {excuse}", self.passes), ..self }
    }

    /// Also lets a value pass if the tenant lists it in another rule.
    pub fn unless_in(self, rule: &str) -> Self {
        let suffix = keys::guardrail("", rule);
        self.unless(&format!("v in variables.carrier[?t.name + '{suffix}'].orValue('').split(',')"))
    }

    /// Allows the values that the old object already had in `list`, from [`Policy::track`].
    pub fn sparing(self, list: &str) -> Self {
        // Skip an unchanged list, so that the check's CEL cost cannot get the update denied.
        let values = format!("(variables.{list} == variables.{list}Before ? [] : {})", self.values);
        Self { values, ..self }.unless(&format!("v in variables.{list}Before"))
    }

    fn variable(&self) -> String {
        format!("{}_rules", self.rule.replace('-', "_"))
    }

    /// CEL for the list of the tenants `t` that have this rule.
    fn tenants(&self) -> String {
        let suffix = keys::guardrail("", self.rule);
        let items = match self.items {
            Items::Names | Items::Keys => "split(',')",
            Items::Pairs => "split('\\n').map(line, line.split('=', 2))",
        };
        format!(
            "variables.guardrails.map(k, k.endsWith('{suffix}'), {{\
             'name': dyn(k.replace('{suffix}', '')), \
             'items': dyn(variables.carrier[k].{items}), \
             'regex': dyn(variables.carrier[?k + '{REGEX}'].orValue(''))}})"
        )
    }

    fn validation(&self, preface: &str) -> Value {
        let Self { values, passes, complaint, .. } = self;
        let tenants = format!("variables.{}", self.variable());
        let is_content = format!("{values}.all(v, {passes})");
        let first_fault = format!("[{values}.filter(v, !({passes}))[0]]");
        let message = format!("'{preface}tenant \"' + t.name + '\" ' + {complaint}");
        let or_exempt = self.exemption.map(|cel| format!(" || {cel}")).unwrap_or_default();
        // The API server evaluates the message too, whether or not the request is denied. Most
        // requests have nothing to check, so both find that out first, without a loop.
        let mut is_moot =
            format!("!variables.rules.contains('{}')", keys::guardrail("", self.rule));
        if matches!(self.items, Items::Names) {
            is_moot += &format!(" || size({values}) == 0");
        }
        require(
            &format!("{is_moot} || {tenants}.all(t, {is_content}){or_exempt}"),
            &format!(
                "{is_moot} ? '' : {tenants}.map(t, !{is_content}, {first_fault}.map(v, {message})[0])[0]"
            ),
        )
    }
}

#[derive(Clone, Copy)]
pub enum Fit {
    Equal,
    Match,
}

/// CEL that quotes and truncates a string for a message. The API server drops a message that has a
/// line break or is over 5 KiB.
pub fn quoted(text: &str) -> String {
    format!("strings.quote({text}.size() > 400 ? {text}.substring(0, 400) + '...' : {text})")
}

/// CEL that formats the names and the regex of `t` for a message.
pub fn listing() -> String {
    let (names, regex) = (quoted("t.items.join(', ')"), quoted("t.regex"));
    format!(
        "(t.items == [''] ? (t.regex == '' ? 'none' : '') : {names} + (t.regex == '' ? '' : ' and ')) \
         + (t.regex == '' ? '' : 'whatever matches ' + {regex})"
    )
}

/// A builder for a policy's spec. CEL variables are lazy, so an unused one costs nothing.
pub struct Policy {
    spec: Value,
    pub subject: Subject,
    variables: Vec<Value>,
    validations: Vec<Value>,
}

/// What a policy's checks read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    /// The object of the request. What it had before an update is not checked again.
    Object,
    /// The template in the variable `template`. Each Pod that is made from it is new.
    Template,
}

impl Policy {
    /// Starts a policy that applies to every caller's writes inside a tenant's namespaces.
    pub fn inside(rules: &[Value]) -> Self {
        let spec = json!({
            "matchConstraints": {"resourceRules": rules, "namespaceSelector": in_a_tenant()},
            "matchConditions": null,
        });
        Self::new(spec, "namespaceObject")
    }

    /// Starts a policy. `namespace` is CEL for the Namespace whose annotations hold the rules.
    pub fn new(spec: Value, namespace: &str) -> Self {
        Self { spec, subject: Subject::Object, variables: Vec::new(), validations: Vec::new() }
            .define("carrier", &format!("{namespace}.metadata.?annotations.orValue({{}})"))
            .define("rules", "variables.carrier.map(k, string(k)).join(' ')")
            .define(
                "guardrails",
                &format!("variables.carrier.filter(k, k.contains('{}'))", keys::GUARDRAILS),
            )
    }

    /// Makes the checks read the Pod template that this CEL expression finds.
    pub fn of_template(self, template: &str) -> Self {
        Self { subject: Subject::Template, ..self }.define("template", template)
    }

    /// The first definition of a name holds, since two checks may share a rule.
    pub fn define(mut self, name: &str, expression: &str) -> Self {
        if self.variables.iter().all(|it| text(it, "/name") != name) {
            self.variables.push(condition(name, expression));
        }
        self
    }

    /// Defines `name` as a list read from `object`, and `<name>Before` from `oldObject`.
    pub fn track(self, name: &str, read: impl Fn(&str) -> String) -> Self {
        self.track_or(name, read, "[]")
    }

    /// Like [`Self::track`], for the map at a path such as `metadata.?labels`.
    pub fn track_map(self, name: &str, path: &str) -> Self {
        self.track_or(name, |object| format!("{object}.{path}.orValue({{}})"), "{}")
    }

    fn track_or(self, name: &str, read: impl Fn(&str) -> String, empty: &str) -> Self {
        let (now, before) = match self.subject {
            Subject::Object => {
                (read("object"), format!("{IS_NEW} ? {empty} : ({})", read("oldObject")))
            }
            Subject::Template => (read("variables.template"), format!("dyn({empty})")),
        };
        self.define(name, &now).define(&format!("{name}Before"), &before)
    }

    pub fn check(self, check: Check) -> Self {
        let preface =
            if self.subject == Subject::Template { "its Pods will be refused: " } else { "" };
        self.define(&check.variable(), &check.tenants()).validate(check.validation(preface))
    }

    pub fn validate(mut self, validation: Value) -> Self {
        self.validations.push(validation);
        self
    }

    /// Requires each new value that `read` finds to be on the rule's list.
    pub fn allow(self, rule: &'static str, noun: &str, read: impl Fn(&str) -> String) -> Self {
        let list = rule.replace('-', "_");
        let check = Check::allowed(rule, noun, &format!("variables.{list}"));
        self.track(&list, read).check(check.sparing(&list))
    }

    pub fn finish(mut self) -> Value {
        if let Some(spec) = self.spec.as_object_mut() {
            spec.insert("variables".into(), self.variables.into());
            spec.insert("validations".into(), self.validations.into());
        }
        self.spec
    }
}

/// Reads the classes that an object names in a field and in a legacy annotation. Both count, since
/// controllers differ on which takes precedence.
pub fn classes(field: &str, annotation: &str) -> impl Fn(&str) -> String {
    move |object| {
        let field = format!("{object}.spec.?{field}");
        let annotation = format!("{object}.metadata.?annotations[?'{annotation}']");
        format!(
            "{field}.hasValue() && {annotation}.hasValue() ? [{field}.value(), {annotation}.value()] \
             : [{field}.or({annotation}).orValue('')]"
        )
    }
}
