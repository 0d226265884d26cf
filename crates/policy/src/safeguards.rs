//! The policies that keep protected namespaces, and guard the keys that concern deletion.

use coppice_api::{Resource, keys};
use serde_json::{Value, json};

use crate::{
    cel::{NAMESPACES, condition, literal, rule, rule_for},
    config::Inputs,
    identity::controller_user,
    policies::{MAY_EVERYWHERE, namespace_variables, require, variables},
};

/// Denies deleting a protected Namespace. Not even the controller is exempt, except from the
/// annotation that it keeps itself and may not have removed yet.
pub(crate) fn protection(inputs: &Inputs) -> Value {
    let (protect, controller) = (keys::PROTECT, literal(controller_user(&inputs.namespace)));
    let (annotations, pins) = ("variables.oldAnnotations", keys::guardrail("", "fixed-"));
    let tenants = format!(
        "{annotations}.map(k, k.contains('{pins}') && '{protect}' in {annotations}[k].split(','), k.split('{pins}')[0])"
    );
    let mut all = namespace_variables();
    all.extend(variables(&[
        ("tenants", &tenants),
        ("name", "'\"' + oldObject.metadata.name + '\"'"),
        ("holder", &format!("{annotations}[?'{}'].orValue('')", keys::PROTECTED_BY)),
    ]));
    let is_guarded = format!(
        "!has(oldObject.metadata.deletionTimestamp) && oldObject.metadata.?annotations[?'{}'].orValue('') != 'true'",
        keys::ALLOW_DELETION
    );
    let fact = format!("'namespace ' + variables.name + ' is protected by {protect}'");
    json!({
        "matchConstraints": {"resourceRules": [rule_for(&Resource::namespaces(), &["DELETE"])]},
        "matchConditions": [condition("guarded", &is_guarded)],
        "variables": all,
        "validations": [
            require(
                &format!("!('{protect}' in variables.oldLabels) && !('{protect}' in {annotations})"),
                &format!(
                    "{fact} + '; anyone who may update ' + (variables.tenants.size() > 0 \
                     ? 'Tenant \"' + variables.tenants[0] + '\"' : 'Namespace ' + variables.name) + ' can lift that' \
                     + (variables.tenants.size() > 0 ? '; if that Tenant is gone, create it again without the key' : '')"
                ),
            ),
            require(
                &format!("variables.holder == '' || request.userInfo.username == {controller}"),
                &format!(
                    "{fact} + ' on \"' + variables.holder + '\"; anyone who may update Namespace \"' + variables.holder \
                     + '\", or the Tenant that pins it there, can lift that'"
                ),
            ),
        ],
    })
}

/// Checks the values of the safeguards, and who may change the keys that follow from them.
pub(crate) fn keys() -> Value {
    let is_kept = |field: &str, old: &str, key: &str| {
        format!("variables.{field}[?'{key}'] == variables.{old}[?'{key}']")
    };
    let is_not_set = |field: &str, old: &str, key: &str| {
        format!("!('{key}' in variables.{field}) || {}", is_kept(field, old, key))
    };
    let value = |key: &str, pattern: &str, wanted: &str| {
        let is_valid =
            [("labels", "oldLabels"), ("annotations", "oldAnnotations")].map(|(field, old)| {
                format!(
                    "({} || variables.{field}['{key}'].matches('^({pattern})$'))",
                    is_not_set(field, old, key)
                )
            });
        require(&is_valid.join(" && "), &format!("'{key} must be {wanted}'"))
    };
    let not_annotated = |key: &str| is_not_set("annotations", "oldAnnotations", key);
    let derived = |key: &str| {
        require(&not_annotated(key), &format!("'only Coppice sets the annotation {key}'"))
    };
    let for_administrators = |allowed: String, what: String| {
        require(
            &format!("{allowed} || variables.mayEverywhere"),
            &format!("'{what} needs the right to update every namespace'"),
        )
    };
    let mut all = namespace_variables();
    all.extend(variables(&[("mayEverywhere", MAY_EVERYWHERE)]));
    json!({
        "matchConstraints": {"resourceRules": [rule("", NAMESPACES, &["CREATE", "UPDATE"])]},
        "variables": all,
        "validations": [
            value(keys::PROTECT, "self|subtree", "self or subtree"),
            value(keys::DELETION_GRACE, "([0-9]{1,6}[dhms]){1,4}", "a duration such as 90m, 24h or 7d"),
            derived(keys::DELETE_AFTER),
            derived(keys::REPARENTING),
            derived(keys::PROTECTED_BY),
            for_administrators(
                is_kept("annotations", "oldAnnotations", keys::PROTECTED_BY),
                format!("removing {}", keys::PROTECTED_BY),
            ),
            for_administrators(not_annotated(keys::ALLOW_DELETION), format!("setting {}", keys::ALLOW_DELETION)),
        ],
    })
}
