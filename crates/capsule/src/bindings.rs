//! Translates `additionalRoleBindings` and the bindings of rules.

use coppice_api::{
    Resource,
    json::{elements, text},
    rbac::role_ref,
};
use serde_json::{Value, json};

use crate::{
    configuration::Configuration,
    elements_mut,
    references::{Context, NAMESPACE, map_strings},
    report::Remarks,
    typed,
};

/// Translates the Tenant's bindings, and returns the entries for `spec.objects` that some of their
/// subjects need. `original` is Capsule's Tenant.
pub fn translate(
    tenant: &mut Value,
    original: &Value,
    configuration: &Configuration,
    remarks: &mut Remarks,
) -> Vec<Value> {
    let mut objects = Vec::new();
    let mut translate_list = |list: &mut Value, path: &str, selector: Option<Value>| {
        let (Value::Array(bindings), mut index) = (list, 0..) else { return };
        bindings.retain_mut(|binding| {
            let path = format!("{path}[{}]", index.next().unwrap_or_default());
            let local = take_local_accounts(binding, original);
            let literal = |text: &str| Context::literal(original).render(text);
            if let Err(why) = map_strings(binding, &literal, &literal) {
                remarks.unsupported(&path, why);
                return false;
            }
            configuration.rename_roles(binding.get_mut("clusterRoleName"));
            if local.is_empty() {
                return true;
            }
            remarks.note(&path, "a ServiceAccount of each namespace is bound in spec.objects");
            objects.extend(local.iter().map(|account| entry(binding, account, selector.as_ref())));
            !elements(binding, "/subjects").is_empty()
        });
    };
    if let Some(list) = tenant.pointer_mut("/spec/additionalRoleBindings") {
        translate_list(list, "spec.additionalRoleBindings", None);
    }
    for (index, rule) in elements_mut(tenant, "/spec/rules").iter_mut().enumerate() {
        let selector = rule.get("namespaceSelector").cloned();
        if let Some(list) = rule.pointer_mut("/permissions/bindings") {
            translate_list(list, &format!("spec.rules[{index}].permissions.bindings"), selector);
        }
    }
    objects
}

/// Removes the subjects that stand for another ServiceAccount in each namespace, which a Tenant's
/// bindings cannot have, and returns their names.
fn take_local_accounts(binding: &mut Value, original: &Value) -> Vec<String> {
    let Some(Value::Array(subjects)) = binding.get_mut("subjects") else { return Vec::new() };
    let mut names = Vec::new();
    subjects.retain(|subject| {
        let [name, home] =
            ["/name", "/namespace"].map(|at| Context::filled(original).render(text(subject, at)));
        let is_local = text(subject, "/kind") == "ServiceAccount"
            && home.is_ok_and(|home| home.is_empty() || home == NAMESPACE);
        let name = name.ok().filter(|_| is_local);
        names.extend(name.clone());
        name.is_none()
    });
    names
}

fn entry(binding: &Value, account: &str, selector: Option<&Value>) -> Value {
    let role = text(binding, "/clusterRoleName");
    let manifest = json!({
        "metadata": {"name": format!("{role}:{account}")},
        "roleRef": role_ref("ClusterRole", role),
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": NAMESPACE}],
    });
    let manifest = typed(&Resource::role_bindings(), manifest);
    let fields = [
        ("namespaceSelector", selector),
        ("manifest", Some(&manifest)),
        ("labels", binding.get("labels")),
        ("annotations", binding.get("annotations")),
    ];
    fields.into_iter().filter_map(|(key, value)| Some((key, value?.clone()))).collect()
}
