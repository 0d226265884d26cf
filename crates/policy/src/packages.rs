//! The policies that protect Packages, and a PackageInstall's objects and status.

use coppice_api::{Resource, keys};
use serde_json::{Value, json};

use crate::{
    cel::{EVERY_WRITE, key_of, rule, rule_for},
    config::Inputs,
    policies::{TEARDOWN, authorizer, harmless_update, require, variables},
};

/// Protects the objects that have the package provider label. That label also allows Coppice to
/// delete an object, so a team must not be able to set it.
pub(crate) fn objects(inputs: &Inputs) -> Value {
    let kinds = [
        Resource::roles(),
        Resource::role_bindings(),
        Resource::service_accounts(),
        Resource::config_maps(),
        Resource::services(),
        Resource::deployments(),
    ];
    // Exempt callers with cluster-wide permission, such as restore tools and built-in controllers.
    let may_everywhere = "authorizer.group(request.resource.group).resource(request.resource.resource)\
        .check(request.operation.lowerAscii()).allowed()";
    inputs.where_managed(json!({
        "matchConstraints": {
            "resourceRules": kinds.map(|kind| rule_for(&kind, &EVERY_WRITE)),
            "objectSelector": {"matchLabels": {keys::PROVIDER: "package"}},
        },
        "validations": [require(
            &format!("{TEARDOWN} || request.operation == 'UPDATE' && {} || {may_everywhere}", harmless_update(inputs)),
            &format!("'objects labelled {}=package come from a PackageInstall; change or delete that'", keys::PROVIDER),
        )],
    }))
}

/// Protects the status of a PackageInstall. Access is granted from `status.installed`, so writing
/// it would bypass a Package's selector.
pub(crate) fn records() -> Value {
    json!({
        "matchConstraints": {"resourceRules": [rule(keys::OWN_GROUP, ["packageinstalls/status"], &["UPDATE"])]},
        "validations": [require(
            &format!("{}.check('update').allowed()", authorizer(&Resource::packages())),
            "'only Coppice writes the status of a PackageInstall'",
        )],
    })
}

/// Coppice creates a shared package's objects with its own rights. They may be of any kind and grant
/// any right, so only someone who has every right is sure to be able to create them.
pub(crate) fn publishing() -> Value {
    let [new, old] =
        ["object", "oldObject"].map(|it| move |key: &str| key_of(it, "annotations", key));
    let approval = [keys::APPROVED_BY, keys::APPROVED_AT, keys::APPROVED_FROM, keys::APPROVED_OVER];
    let differences = approval.map(|key| format!("{} != {}", new(key), old(key))).join(" || ");
    json!({
        "matchConstraints": {"resourceRules": [rule_for(&Resource::packages(), &["CREATE", "UPDATE"])]},
        "variables": variables(&[("approves", &format!("request.operation == 'UPDATE' && ({differences})"))]),
        "validations": [
            require(
                "!has(object.spec.shared) || request.operation == 'UPDATE' && !variables.approves \
                 || authorizer.group('*').resource('*').check('*').allowed()",
                "'only a cluster administrator may publish or approve a shared package, since Coppice creates its objects'",
            ),
            require(
                &format!("!variables.approves || {}.orValue(request.userInfo.username) == request.userInfo.username", new(keys::APPROVED_BY)),
                &format!("'an approval is recorded under your own name: {} must be ' + request.userInfo.username", keys::APPROVED_BY),
            ),
        ],
    })
}
