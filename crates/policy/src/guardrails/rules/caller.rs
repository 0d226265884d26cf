//! CEL for who the caller is, as the audience of a rule tells callers apart.

use coppice_api::{Resource, keys};
use coppice_core::guardrails::rules::Column;

use super::column;
use crate::{
    cel::literal,
    config::Inputs,
    guardrails::{
        check::{Policy, Subject},
        cordon::is_kubernetes,
        is_tenant_administrator,
    },
    identity::controller_user,
    policies::authorizer,
};

/// CEL for whether the caller may label a Namespace as they like. A webhook checks the anchor or
/// the Tenant that the controller acts on.
pub const IS_EXEMPT: &str =
    "variables.kind == '/Namespace' && (variables.isController || variables.isAdministrator)";

/// Defines `kind` and `role`. The controller writes for teams, so its own permissions do not count.
pub fn define(policy: Policy, inputs: &Inputs) -> Policy {
    let tenants = authorizer(&Resource::tenants());
    let nearest = format!(
        "(variables.kind == '/Namespace' ? dyn(object) : dyn(namespaceObject)).metadata.labels[?'{}'].orValue('')",
        keys::TENANT
    );
    // Every owner holds the one verb, and may read the Tenants that they own or enclose.
    let is_owner = format!(
        "{tenants}.check('{}').allowed() && {tenants}.name({nearest}).check('get').allowed()",
        keys::OWNER_VERB
    );
    let tag = |kind: &str, name: &str| {
        format!("'{kind}:' + {name}.replace('%', '%25').replace(',', '%2C')")
    };
    let tags = format!(
        "request.userInfo.?groups.orValue([]).map(group, {}) + [{}] + (variables.isController ? ['Controller'] : [])",
        tag("Group", "group"),
        tag("User", "request.userInfo.username"),
    );
    let controller = literal(controller_user(&inputs.namespace));
    policy
        .define("kind", "request.kind.group + '/' + request.kind.kind")
        .define("isController", &format!("request.userInfo.username == {controller}"))
        .define("isKubernetes", &is_kubernetes())
        .define("isAdministrator", &is_tenant_administrator())
        .define("isOwner", &is_owner)
        .define(
            "role",
            "variables.isController ? 'Other' : variables.isAdministrator ? 'Administrator' \
             : variables.isOwner ? 'TenantOwner' : 'Other'",
        )
        .define("tags", &tags)
}

/// CEL for whether the line `l` applies to the caller, if they have the role `role`.
pub fn is_addressed(subject: Subject) -> String {
    let audience = column(Column::Audience);
    match subject {
        Subject::Template => format!("{audience} == ''"),
        Subject::Object => format!(
            "({audience} == '' || {audience}.split(',').exists(tag, tag == role || tag in variables.tags \
             || tag == 'Team' && role != 'Administrator' && !variables.isKubernetes))"
        ),
    }
}
