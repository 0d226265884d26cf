//! The policies for `spec.rules`, which read the lines of [`coppice_core::guardrails::rules`].
//!
//! A message cannot ask the authorizer, so one variable holds the faults for every role that the
//! caller might have, each as `\nROLE\tMESSAGE`. The role is looked up only if there is a fault.

mod caller;
mod metadata;
mod pods;
mod services;
mod shortcut;

use coppice_api::keys;
use coppice_core::guardrails::rules::{ANY_ROLE, Column, Effect, Property, ROLES};
use serde_json::{Value, json};

use super::{
    CREATE_OR_UPDATE, IS_NEW,
    check::{Policy, Subject},
};
use crate::{
    cel::{NAMESPACES, rule},
    config::Inputs,
    policies::require,
};

/// The API server drops a message of over 5 KiB, and a character may take four bytes.
const MAX_MESSAGE: usize = 1200;

/// The writes of a Pod that the policy for Pods sees.
pub const POD_WRITES: [&str; 2] = ["pods", "pods/ephemeralcontainers"];

/// How one property is judged. Each `String` is CEL, where `v` is a value and `l` one of `lines`.
struct Judge {
    property: Property,
    values: String,
    matches: String,
    /// The value in words, as in `the image "nginx"`.
    subject: String,
}

/// The properties of some kinds, with CEL for whether the request is for one of those.
type Group = (String, Vec<Judge>);

fn column(column: Column) -> String {
    format!("l[{}]", column as usize)
}

/// CEL for whether the line's names or its expression match any of these texts.
fn matches_text(texts: &[&str]) -> String {
    let [names, regex, negation] = [Column::Names, Column::Regex, Column::Negation].map(column);
    let any = |test: &dyn Fn(&str) -> String| {
        Vec::from_iter(texts.iter().map(|it| test(it))).join(" || ")
    };
    format!(
        "({names} != '' && ({}) || {regex} != '' && ({})) == ({negation} == '')",
        any(&|text| format!("{text} in {names}.split(',')")),
        any(&|text| format!("{text}.matches({regex})")),
    )
}

/// CEL for whether the line applies to `item`, which must have a space on both sides.
fn in_scope(item: &str) -> String {
    let scope = column(Column::Scope);
    format!("({scope} == '' || {scope}.contains({item}))")
}

/// CEL for the items of a tracked list that the old object did not have.
fn added(list: &str) -> String {
    format!(
        "variables.{list}Before == [] ? variables.{list} : variables.{list}.filter(v, !(v in variables.{list}Before))"
    )
}

impl Judge {
    /// CEL for the faults under the annotation `k`, for a caller with the role `role`.
    fn faults(&self, key: &str, verb: &str, is_addressed: &str) -> String {
        let Self { values, matches, subject, .. } = self;
        let lines = format!(
            "variables.carrier[{key}].split('\\n').map(l, l.split('\\t')).filter(l, {is_addressed})"
        );
        let reason = format!("lines.map(l, {matches}, {})[?0].orValue('')", column(Column::Reason));
        let message = format!(
            "'\\n' + role + '\\ttenant \"' + k.split('.', 2)[0] + '\" {verb} ' + {subject} + '; ' + why"
        );
        format!(
            "[{lines}].map(lines, {values}.map(v, [{reason}].map(why, why != '', {message}).join('')).join(''))[0]"
        )
    }
}

/// Defines the variable `name` as all the faults under the rules of one effect. Each property has a
/// variable too, since the time that the API server takes to compile an expression grows with the
/// square of its size.
fn define_faults(mut policy: Policy, name: &str, effect: Effect, groups: &[Group]) -> Policy {
    let verb = if effect == Effect::Warn { "warns of" } else { "does not allow" };
    let (is_addressed, suffix) =
        (caller::is_addressed(policy.subject), keys::guardrail("", effect.into()));
    let roles = match policy.subject {
        Subject::Object => "variables.carrier[k].split(',')".to_owned(),
        Subject::Template => format!("['{ANY_ROLE}']"),
    };
    let mut parts = Vec::new();
    for (is_relevant, judge) in
        groups.iter().flat_map(|(cel, all)| all.iter().map(move |it| (cel, it)))
    {
        let property = <&str>::from(judge.property);
        let (part, key) =
            (format!("{name}_{}", property.replace('-', "_")), format!("k + '.{property}'"));
        let faults = format!(
            "variables.carrier.map(k, k.endsWith('{suffix}') && ({key}) in variables.carrier && {is_relevant}, \
             {roles}.map(role, {}).join('')).join('')",
            judge.faults(&key, verb, &is_addressed)
        );
        policy = policy.define(&part, &faults);
        parts.push(format!(
            "(variables.rules.contains('{suffix}.{property}') ? variables.{part} : '')"
        ));
    }
    policy.define(name, &parts.join(" + "))
}

/// CEL for one message with all the faults in the variable `name` that hold for a role.
fn message(name: &str, role: &str, preface: &str) -> String {
    format!(
        "variables.{name} == '' ? '' : [variables.{name}.split('\\n').map(f, f.split('\\t', 2))\
         .map(f, f[0] in ['{ANY_ROLE}', '{role}'], f[1]).join('. ')]\
         .map(text, '{preface}' + (size(text) > {MAX_MESSAGE} ? text.substring(0, {MAX_MESSAGE}) + '...' : text))[0]"
    )
}

/// Builds the policy that refuses, or the one that warns.
pub fn policy(inputs: &Inputs, effect: Effect) -> Value {
    // A status can change labels too. The scope is limited, because a `namespaceSelector` matches
    // every cluster-scoped object.
    let subresources = ["*", "*/status", "*/ephemeralcontainers", "*/resize"];
    let mut everything = rule("*", subresources, &CREATE_OR_UPDATE);
    json_patch::merge(&mut everything, &json!({"scope": "Namespaced"}));
    let mut excluded = unstored();
    excluded.extend((effect == Effect::Refuse).then(|| rule("", POD_WRITES, &["*"])));
    let spec = json!({
        "failurePolicy": if effect == Effect::Warn { "Ignore" } else { "Fail" },
        "matchConstraints": {
            "resourceRules": [everything, rule("", NAMESPACES, &CREATE_OR_UPDATE)],
            "excludeResourceRules": excluded,
            "namespaceSelector": {"matchLabels": {effect.label(): "true"}},
        },
        "matchConditions": null,
    });
    let carrier = format!(
        "(request.kind.kind != 'Namespace' || request.kind.group != '' ? dyn(namespaceObject) \
         : {IS_NEW} ? dyn(object) : dyn(oldObject))"
    );
    let (policy, pods) = pods::judges(caller::define(Policy::new(spec, &carrier), inputs));
    let (policy, services) = services::judges(policy);
    let (policy, hosts) = services::hostnames(policy);
    let (policy, metadata) = metadata::judges(policy);
    let policy = define_faults(policy, "allFaults", effect, &[pods, services, hosts, metadata]);
    let is_spared = "variables.kind == '/Pod' && variables.passesShortcut";
    validate(shortcut::define(policy, effect), is_spared).finish()
}

/// Adds the rules that allow or deny to the policy for Pods. Every policy that a Pod meets adds a
/// tenth to the time to admit it, whatever it checks.
pub fn check_pods(policy: Policy, inputs: &Inputs) -> Policy {
    let (policy, pods) = pods::judges(caller::define(policy, inputs));
    let (policy, metadata) = metadata::judges(policy);
    let policy = define_faults(policy, "allFaults", Effect::Refuse, &[pods, metadata]);
    let is_spared = format!(
        "!('{}' in namespaceObject.metadata.labels) || variables.passesShortcut",
        keys::HAS_RULES
    );
    validate(shortcut::define(policy, Effect::Refuse), &is_spared)
}

fn validate(policy: Policy, is_spared: &str) -> Policy {
    let policy = policy.define("faults", &format!("{is_spared} ? '' : variables.allFaults"));
    let for_role = |policy: Policy, role: &str| {
        let has = |role: &str| format!("variables.faults.contains('\\n{role}\\t')");
        let passes = format!(
            "variables.faults == '' || !{} && !{} || variables.role != '{role}' || {}",
            has(ANY_ROLE),
            has(role),
            caller::IS_EXEMPT
        );
        policy.validate(require(&passes, &message("faults", role, "")))
    };
    ROLES.into_iter().fold(policy, for_role)
}

/// The kinds that only report or ask something.
fn unstored() -> Vec<Value> {
    vec![
        rule("", ["events", "bindings"], &["*"]),
        rule("events.k8s.io", ["events"], &["*"]),
        rule("authorization.k8s.io", ["*"], &["*"]),
    ]
}

/// Adds warnings of what the rules will say of the Pods that a template makes. Nobody reads the
/// warnings that its controller gets.
pub fn warn_of_template(policy: Policy) -> Policy {
    let (policy, pods) = pods::judges(policy.define("kind", "'/Pod'"));
    let (policy, metadata) = metadata::judges(policy);
    let groups = [pods, metadata];
    let effects = [
        ("refusals", Effect::Refuse, "its Pods will be refused: "),
        ("audits", Effect::Warn, "in its Pods, "),
    ];
    effects.into_iter().fold(policy, |policy, (name, effect, preface)| {
        let passes = format!("variables.{name} == ''");
        define_faults(policy, name, effect, &groups)
            .validate(require(&passes, &message(name, ANY_ROLE, preface)))
    })
}
