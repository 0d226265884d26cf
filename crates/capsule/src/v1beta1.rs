//! Upgrades a v1beta1 Tenant, which has the same fields but keeps newer settings in annotations.

use coppice_api::{json::text, parse_bool};
use serde_json::Value;

use crate::{elements_mut, proxy, report::Remarks, schema::join, set};

const ROLES: &str = "clusterrolenames.capsule.clastix.io/";

/// Moves the settings into the spec. An annotation that is not understood stays, and is reported.
pub fn upgrade(tenant: &mut Value, remarks: &mut Remarks) {
    let Some(Value::Object(annotations)) = tenant.pointer_mut("/metadata/annotations") else {
        return;
    };
    let mut annotations = std::mem::take(annotations);
    annotations.retain(|key, value| {
        let Some(value) = value.as_str() else { return true };
        if let Some(owner) = key.strip_prefix(ROLES) {
            // Dropping the annotation would give `admin` to an owner who should have less.
            if !give_roles(tenant, owner, value) {
                remarks.invalid(&join("metadata.annotations", key), "names none of the owners");
            }
            return false;
        }
        if key.starts_with("capsule.clastix.io/enable-") && key.ends_with("class-listing") {
            remarks.note("proxySettings", proxy::CLASSES);
            return false;
        }
        let Some((path, value)) = setting(key, value) else { return true };
        set(tenant, &[&["spec"], path].concat(), value);
        false
    });
    set(tenant, &["metadata", "annotations"], annotations.into());
}

fn setting(key: &str, value: &str) -> Option<(&'static [&'static str], Value)> {
    const OPTIONS: &str = "namespaceOptions";
    Some(match key.strip_prefix("capsule.clastix.io/")? {
        "cordon" => (&["cordoned"], parse_bool(value).ok()?.into()),
        // The annotation takes effect whatever its value.
        "protected" => (&["preventDeletion"], true.into()),
        "deny-wildcard" => {
            (&["ingressOptions", "allowWildcardHostnames"], (!parse_bool(value).ok()?).into())
        }
        "forbidden-namespace-labels" => (&[OPTIONS, "forbiddenLabels", "denied"], list(value)),
        "forbidden-namespace-labels-regexp" => {
            (&[OPTIONS, "forbiddenLabels", "deniedRegex"], value.into())
        }
        "forbidden-namespace-annotations" => {
            (&[OPTIONS, "forbiddenAnnotations", "denied"], list(value))
        }
        "forbidden-namespace-annotations-regexp" => {
            (&[OPTIONS, "forbiddenAnnotations", "deniedRegex"], value.into())
        }
        _ => return None,
    })
}

/// Sets the roles of the owner that `whom` names, by index or like `user.ann__AT__example.com`.
/// Returns whether such an owner exists.
fn give_roles(tenant: &mut Value, whom: &str, roles: &str) -> bool {
    let (whom, mut found) = (whom.replace("__AT__", "@"), false);
    for (index, owner) in elements_mut(tenant, "/spec/owners").iter_mut().enumerate() {
        let subject = format!("{}.{}", text(owner, "/kind"), text(owner, "/name")).to_lowercase();
        if whom == subject || whom == index.to_string() {
            set(owner, &["clusterRoles"], list(roles));
            found = true;
        }
    }
    found
}

fn list(text: &str) -> Value {
    text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect()
}
