//! Shorthand for tenants.

use super::*;

impl Api {
    /// Creates a Tenant that the user `<name>-owner` owns, unless the spec names owners, and waits
    /// until it is ready. Returns a client that acts as that user.
    #[track_caller]
    pub fn tenant(&self, name: &str, mut spec: Value) -> Api {
        let user = format!("{name}-owner");
        let owns = spec["owners"].is_null();
        if owns {
            spec["owners"] = json!([{"kind": "User", "name": user}]);
        }
        let root = spec["root"].as_str().unwrap_or(name).to_owned();
        self.create(TENANT, name, json!({"spec": spec}));
        eventually(|| self.readiness(TENANT, name), "True Ready");
        let owner = self.as_user(&user);
        let has_rights =
            || owner.may("create", "/pods", &root) && owner.may("create", "/namespaces", "");
        eventually(|| !owns || has_rights(), true);
        owner
    }

    /// Like `False RootTaken`: the status and reason of `Ready`, once it is for this generation.
    pub fn readiness(&self, kind: Kind, address: &str) -> String {
        let object = self.get(kind, address);
        let ready = condition(&object, "Ready");
        match object["status"]["observedGeneration"] == object["metadata"]["generation"] {
            true => format!("{} {}", text(&ready["status"]), text(&ready["reason"])),
            false => "not observed".into(),
        }
    }

    /// The label `coppice.dev/tenant` of a namespace.
    pub fn tenant_of(&self, namespace: &str) -> String {
        text(&self.get(NAMESPACE, namespace)["metadata"]["labels"]["coppice.dev/tenant"])
    }
}

fn condition(object: &Value, r#type: &str) -> Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == r#type).cloned().unwrap_or_default()
}
