//! Makes selectors use Coppice's tenant label. Once Capsule is gone, new namespaces lack Capsule's
//! label, and anyone who may edit a namespace can forge it.

use coppice_api::keys;
use serde_json::{Value, json};

use crate::{NAMESPACE_LABEL, OWNER_LABEL, elements_mut, report::Remarks, schema::join};

/// The labels that Capsule puts on every object in a tenant's namespaces, and Coppice does not.
const OBJECT_LABELS: [&str; 2] = [OWNER_LABEL, "capsule.clastix.io/managed-by"];

/// Rewords the `namespaceSelector` of an entry that selects among the namespaces of `tenant`. One
/// that names only that tenant is removed, since it selects them all.
pub fn reword_entry(entry: &mut Value, tenant: &str) {
    let Value::Object(fields) = entry else { return };
    let Some(selector) = fields.get_mut("namespaceSelector") else { return };
    reword(selector, NAMESPACE_LABEL);
    if *selector == json!({"matchLabels": {keys::TENANT: tenant}}) || *selector == json!({}) {
        fields.remove("namespaceSelector");
    }
}

/// Rewrites the namespace selectors in network policies, and returns whether any has changed.
pub fn reword_policies(value: &mut Value, path: &str, remarks: &mut Remarks) -> bool {
    let is_selector = ["matchLabels", "matchExpressions"].iter().any(|it| value.get(it).is_some());
    let children: Vec<(String, &mut Value)> = match value {
        _ if path.ends_with(".namespaceSelector")
            || path.ends_with(".namespaces") && is_selector =>
        {
            return reword(value, NAMESPACE_LABEL);
        }
        _ if path.ends_with(".podSelector") => {
            for label in OBJECT_LABELS.iter().filter(|label| reword(&mut value.clone(), label)) {
                remarks
                    .unsupported(path, format!("kept, but new Pods do not get the label {label}"));
            }
            return false;
        }
        Value::Array(items) => (0..).map(|index| format!("{path}[{index}]")).zip(items).collect(),
        Value::Object(fields) => fields.iter_mut().map(|(key, v)| (join(path, key), v)).collect(),
        _ => return false,
    };
    let changes = children.into_iter().map(|(path, child)| reword_policies(child, &path, remarks));
    changes.filter(|changed| *changed).count() > 0
}

/// Replaces the key `theirs` with Coppice's tenant label, and returns whether the selector had it.
pub fn reword(selector: &mut Value, theirs: &str) -> bool {
    let mut found = false;
    if let Some(Value::Object(labels)) = selector.get_mut("matchLabels")
        && let Some(tenant) = labels.remove(theirs)
    {
        labels.insert(keys::TENANT.into(), tenant);
        found = true;
    }
    let terms = elements_mut(selector, "/matchExpressions").iter_mut();
    for key in terms.filter_map(|term| term.get_mut("key")).filter(|key| *key == theirs) {
        *key = keys::TENANT.into();
        found = true;
    }
    found
}
