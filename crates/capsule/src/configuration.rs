//! The settings in the CapsuleConfiguration that affect each Tenant.

use coppice_api::{json::text, keys};
use serde_json::{Value, json};

use crate::{ByName, gaps::CONFIGURATION, report::Report, schema::Schema};

/// The replacement for Capsule's provisioner role, which lets its holder edit the Namespace.
const NAMESPACE_EDITOR: &str = "coppice-namespace-editor";

pub struct Configuration {
    pub force_tenant_prefix: bool,
    /// Capsule's ClusterRoles, which are uninstalled with it, each with Coppice's replacement.
    roles: [(String, &'static str); 2],
}

impl Configuration {
    /// Reads the only CapsuleConfiguration, or of several the one named `default`, as Capsule does.
    pub fn choose(all: &ByName, report: &mut Report) -> Self {
        let string = json!({"type": "string"});
        let rbac =
            json!({"type": "object", "properties": {"deleter": string, "provisioner": string}});
        let fields = json!({"forceTenantPrefix": {"type": "boolean"}, "rbac": rbac});
        let schema = Schema::new(json!({"type": "object", "properties": fields}), CONFIGURATION);

        let mut chosen = Value::Null;
        for (name, object) in all {
            let mut remarks = object.remarks(report);
            if all.len() == 1 || *name == "default" {
                chosen = schema.fit(object.value.clone(), &mut remarks);
            } else {
                remarks.unsupported("", "of several, only the one named default is read");
            }
        }
        let role = |field: &str| match text(&chosen, &format!("/spec/rbac/{field}")) {
            "" => format!("capsule-namespace-{field}"),
            name => name.to_owned(),
        };
        Self {
            force_tenant_prefix: chosen.pointer("/spec/forceTenantPrefix") == Some(&true.into()),
            roles: [
                (role("deleter"), keys::NAMESPACE_DELETER),
                (role("provisioner"), NAMESPACE_EDITOR),
            ],
        }
    }

    /// Replaces Capsule's ClusterRoles with Coppice's, in one name or in a list of names.
    pub fn rename_roles(&self, roles: Option<&mut Value>) {
        match roles {
            Some(Value::Array(roles)) => roles.iter_mut().for_each(|r| self.rename_roles(Some(r))),
            Some(role) => {
                if let Some((_, ours)) = self.roles.iter().find(|(theirs, _)| role == theirs) {
                    *role = (*ours).into();
                }
            }
            None => {}
        }
    }
}
