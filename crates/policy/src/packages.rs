//! The policies that protect a PackageInstall's objects and its status.

use coppice_api::{Resource, keys};
use serde_json::{Value, json};

use crate::{
    cel::{EVERY_WRITE, rule, rule_for},
    config::Inputs,
    policies::{TEARDOWN, authorizer, harmless_update, require},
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
