//! RBAC's escalation check for a RoleBinding: whether a role grants no more than the roles held.

use std::collections::BTreeSet;

use coppice_api::{Name, Resource, rbac::PolicyRule};

use crate::{
    admission::{
        Access,
        context::{AdmissionContext, AdmissionResult, Subject, deny, unchecked},
    },
    json::field,
    types::{Outcome, Request, Verb, conditions::quoted},
};

impl AdmissionContext<'_> {
    /// Denies the request unless a caller with the roles `held` could bind `role` in the namespace.
    pub(super) fn require_to_bind(
        &self,
        role: &Name,
        held: &BTreeSet<&Name>,
        namespace: &Name,
    ) -> AdmissionResult<()> {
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
            Some([group, resource, verb]) => deny(
                403,
                format!(
                    "cannot grant the ClusterRole {}: your roles as an owner do not allow {} on {} of group {}",
                    quoted(role),
                    quoted(verb),
                    quoted(resource),
                    quoted(group)
                ),
            ),
            None => Ok(()),
        }
    }

    fn rules_of(&self, role: &Name) -> AdmissionResult<Option<Vec<PolicyRule>>> {
        let resource = Resource::cluster_roles().into();
        let read = || Request { resource, namespace: None, verb: Verb::Read(role.clone()) };
        match self.send(Subject::Role(role.clone()), read)? {
            Outcome::Read(body) => Ok(field(&body.clone().into_json(), "rules").ok()),
            Outcome::Refused(404, _) => Ok(None),
            failure => unchecked(failure),
        }
    }
}
