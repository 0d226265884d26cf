//! Reads RBAC's rules and bindings as the API server does, and writes the parts of a binding.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    json::{elements, text},
    tenant::{BindingSubject, SubjectKind},
};

/// The API group of Roles, ClusterRoles and their bindings.
pub const GROUP: &str = "rbac.authorization.k8s.io";

/// One rule of a Role or a ClusterRole, or of a SelfSubjectRulesReview.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct PolicyRule {
    api_groups: Vec<String>,
    resources: Vec<String>,
    verbs: Vec<String>,
    /// The names of the objects that the rule is limited to. Empty for all.
    pub resource_names: Vec<String>,
}

impl PolicyRule {
    /// Whether the rule allows the verb on the object `name`, or on every object if that is `None`.
    pub fn allows(&self, [group, resource, verb]: [&str; 3], name: Option<&str>) -> bool {
        let lists = |list: &[String], item: &str| list.iter().any(|it| it == item);
        let has = |list: &[String], item: &str| lists(list, "*") || lists(list, item);
        let of_any_kind =
            resource.split_once('/').map(|(_, subresource)| format!("*/{subresource}"));
        has(&self.verbs, verb)
            && has(&self.api_groups, group)
            && (has(&self.resources, resource)
                || of_any_kind.is_some_and(|it| lists(&self.resources, &it)))
            && (self.resource_names.is_empty()
                || name.is_some_and(|name| lists(&self.resource_names, name)))
    }

    /// Returns the objects that the rule names, if it allows the verb on them.
    pub fn names_for(&self, right: [&str; 3]) -> impl Iterator<Item = &str> + use<'_> {
        let is_allowed = self.allows(right, self.resource_names.first().map(String::as_str));
        self.resource_names.iter().map(String::as_str).filter(move |_| is_allowed)
    }

    /// Returns a group, resource and verb that this rule allows and none of `held` does.
    pub fn excess(&self, held: &[Self]) -> Option<[&str; 3]> {
        let mut names: Vec<Option<&str>> = self.resource_names.iter().map(|n| Some(&**n)).collect();
        names.extend(names.is_empty().then_some(None));
        let kinds = self.api_groups.iter().flat_map(|g| self.resources.iter().map(move |r| (g, r)));
        let mut rights =
            kinds.flat_map(|(g, r)| self.verbs.iter().map(move |verb| [&**g, &**r, &**verb]));
        rights.find(|&right| {
            !names.iter().all(|&name| held.iter().any(|rule| rule.allows(right, name)))
        })
    }
}

/// A RoleBinding or a ClusterRoleBinding.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RoleBinding<'a> {
    /// `Role` or `ClusterRole`. Empty if the object is not a binding.
    pub role_kind: &'a str,
    /// The name of the role that the binding grants.
    pub role: &'a str,
    subjects: &'a [Value],
}

impl<'a> RoleBinding<'a> {
    /// Reads a binding. Any other object yields an empty role and no subjects.
    pub fn read(binding: &'a Value) -> Self {
        Self {
            role_kind: text(binding, "/roleRef/kind"),
            role: text(binding, "/roleRef/name"),
            subjects: elements(binding, "/subjects"),
        }
    }

    /// Returns the name of the granted role, if it is a ClusterRole.
    pub fn cluster_role(self) -> Option<&'a str> {
        (self.role_kind == "ClusterRole").then_some(self.role)
    }

    /// Returns the subjects, skipping malformed ones, which the API server would reject.
    pub fn subjects(self) -> impl Iterator<Item = BindingSubject> {
        self.subjects.iter().flat_map(BindingSubject::deserialize)
    }
}

/// Builds a `roleRef` with the API server's defaults, so that what is stored equals what was sent.
pub fn role_ref(kind: &str, name: &str) -> Value {
    json!({"apiGroup": GROUP, "kind": kind, "name": name})
}

/// Builds a binding's subject with the API server's defaults.
pub fn subject(subject: &BindingSubject) -> Value {
    let mut json = json!(subject);
    if let Some(fields) =
        json.as_object_mut().filter(|_| subject.kind != SubjectKind::ServiceAccount)
    {
        fields.insert("apiGroup".into(), GROUP.into());
    }
    json
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::PolicyRule;

    fn exceeds(wanted: Value) -> bool {
        let held: Vec<PolicyRule> = from_value(json!([
            {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]},
            {"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]},
            {"apiGroups": [""], "resources": ["secrets"], "verbs": ["*"], "resourceNames": ["a"]},
            {"apiGroups": ["*"], "resources": ["*/scale"], "verbs": ["update"]},
        ]))
        .unwrap();
        let mut rule = json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]});
        rule.as_object_mut().unwrap().extend(wanted.as_object().unwrap().clone());
        from_value::<PolicyRule>(rule).unwrap().excess(&held).is_some()
    }

    #[test]
    fn rules_are_covered_by_several_together_and_by_wildcards() {
        assert!(!exceeds(json!({"verbs": ["get", "list"], "resourceNames": ["x"]})));
        assert!(!exceeds(json!({"resources": ["secrets"], "resourceNames": ["a"]})));
        assert!(!exceeds(
            json!({"apiGroups": ["apps"], "resources": ["deployments/scale"], "verbs": ["update"]})
        ));
    }

    #[test]
    fn a_wildcard_a_subresource_or_another_name_is_more() {
        for wanted in [
            json!({"verbs": ["*"]}),
            json!({"apiGroups": ["*"]}),
            json!({"resources": ["pods/exec"]}),
            json!({"resources": ["secrets"]}),
            json!({"resources": ["secrets"], "resourceNames": ["a", "b"]}),
        ] {
            assert!(exceeds(wanted.clone()), "{wanted}");
        }
    }
}
