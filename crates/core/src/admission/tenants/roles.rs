//! Whether a role grants no more than others do, as RBAC judges it for a RoleBinding.

use std::collections::BTreeSet;

use coppice_api::{Name, Resource};
use serde::Deserialize;

use crate::{
    admission::{
        Access,
        hearing::{Hearing, Ruling, Subject, deny, unchecked},
    },
    json::field,
    types::{Outcome, Request, Verb, conditions::quoted},
};

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rule {
    api_groups: Vec<String>,
    resources: Vec<String>,
    verbs: Vec<String>,
    /// Empty for all.
    resource_names: Vec<String>,
}

impl Rule {
    fn allows(&self, [group, resource, verb]: [&String; 3], name: Option<&String>) -> bool {
        let has = |list: &[String], item: &str| list.iter().any(|it| it == "*" || it == item);
        let of_any_kind =
            resource.split_once('/').map(|(_, subresource)| format!("*/{subresource}"));
        has(&self.verbs, verb)
            && has(&self.api_groups, group)
            && (has(&self.resources, resource)
                || of_any_kind.is_some_and(|r| self.resources.contains(&r)))
            && (self.resource_names.is_empty()
                || name.is_some_and(|n| self.resource_names.contains(n)))
    }

    /// Something that this allows and none of `held` does.
    fn excess(&self, held: &[Rule]) -> Option<String> {
        let mut names: Vec<Option<&String>> = self.resource_names.iter().map(Some).collect();
        names.extend(names.is_empty().then_some(None));
        let kinds = self.api_groups.iter().flat_map(|g| self.resources.iter().map(move |r| (g, r)));
        let mut rights = kinds.flat_map(|(g, r)| self.verbs.iter().map(move |verb| [g, r, verb]));
        let is_held =
            |right| names.iter().all(|&name| held.iter().any(|rule| rule.allows(right, name)));
        let [group, resource, verb] = rights.find(|&right| !is_held(right))?;
        Some(format!("{} on {} of group {}", quoted(verb), quoted(resource), quoted(group)))
    }
}

impl Hearing<'_> {
    /// Refuses unless someone who holds the roles `held` could bind this one in the namespace.
    pub(super) fn require_to_bind(
        &self,
        role: &Name,
        held: &BTreeSet<&Name>,
        namespace: &Name,
    ) -> Ruling<()> {
        let resource = Resource::cluster_roles().group_resource();
        let bind = Access {
            verb: "bind",
            resource,
            namespace: namespace.clone(),
            name: Some(role.clone()),
        };
        if held.contains(role) || self.may(bind)? {
            return Ok(());
        }
        let Some(wanted) = self.rules_of(role)? else {
            return deny(
                403,
                format!("cannot grant the ClusterRole {}: it does not exist", quoted(role)),
            );
        };
        let mut rules = Vec::new();
        for role in held {
            rules.extend(self.rules_of(role)?.unwrap_or_default());
        }
        match wanted.iter().find_map(|rule| rule.excess(&rules)) {
            Some(excess) => deny(
                403,
                format!(
                    "cannot grant the ClusterRole {}: your roles as an owner do not allow {excess}",
                    quoted(role)
                ),
            ),
            None => Ok(()),
        }
    }

    fn rules_of(&self, role: &Name) -> Ruling<Option<Vec<Rule>>> {
        let resource = Resource::cluster_roles().into();
        let read = || Request { resource, namespace: None, verb: Verb::Read(role.clone()) };
        match self.send(Subject::Role(role.clone()), read)? {
            Outcome::Read(body) => Ok(field(&body.clone().into_json(), "rules").ok()),
            Outcome::Refused(404, _) => Ok(None),
            failure => unchecked(failure),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::Rule;

    fn exceeds(wanted: Value) -> bool {
        let held: Vec<Rule> = from_value(json!([
            {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]},
            {"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]},
            {"apiGroups": [""], "resources": ["secrets"], "verbs": ["*"], "resourceNames": ["a"]},
            {"apiGroups": ["*"], "resources": ["*/scale"], "verbs": ["update"]},
        ]))
        .unwrap();
        let mut rule = json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]});
        json_patch::merge(&mut rule, &wanted);
        from_value::<Rule>(rule).unwrap().excess(&held).is_some()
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
