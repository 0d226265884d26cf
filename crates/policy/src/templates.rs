//! The policy that protects the objects that come from a Tenant's `spec.objects`.

use coppice_api::keys;
use serde_json::{Value, json};

use crate::{
    cel::{EVERY_WRITE, key_of, rule},
    config::Inputs,
    policies::{IS_COLLECTOR, MAY_EVERYWHERE, TEARDOWN, harmless_update, require, variables},
};

/// The marks also let Coppice delete an object, so a team must not be able to set them. An object
/// that has only inherited them, as Endpoints do from a Service, is not the one that they name.
pub(crate) fn objects(inputs: &Inputs) -> Value {
    let is_marked = |object: &str| {
        format!(
            "{}.orValue('') == request.kind.kind + '/' + variables.home + '/' + {object}.metadata.name",
            key_of(object, "annotations", keys::TEMPLATE_OBJECT)
        )
    };
    let is_ours = format!(
        "request.operation != 'CREATE' && {} || request.operation != 'DELETE' && {}",
        is_marked("oldObject"),
        is_marked("object")
    );
    json!({
        "matchConstraints": {
            "resourceRules": [rule("*", ["*"], &EVERY_WRITE)],
            "objectSelector": {"matchExpressions": [{"key": keys::TEMPLATE_OF, "operator": "Exists"}]},
        },
        "variables": variables(&[
            ("home", "request.?namespace.orValue('')"),
            ("isOurs", &is_ours),
            ("mayEverywhere", MAY_EVERYWHERE),
        ]),
        "validations": [require(
            &format!(
                "!variables.isOurs || variables.home != '' && {TEARDOWN} || {IS_COLLECTOR} \
                 || request.operation == 'UPDATE' && {} || variables.mayEverywhere",
                harmless_update(inputs)
            ),
            "'this object comes from spec.objects of a Tenant; change the Tenant'",
        )],
    })
}
