//! The RBAC permissions that a plan needs, beyond those that listing has already proved.

use std::{collections::BTreeSet, fmt};

use coppice_api::{Name, Resource};

use super::Plan;
use crate::{
    Place, Purpose,
    object::{TENANT, VOLUME},
    portable::status,
};

/// One RBAC permission, to be checked with an access review.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Right {
    /// The resource that the verb applies to.
    pub resource: Resource,
    /// The subresource, such as `status`. Empty for the resource itself.
    pub subresource: &'static str,
    /// The RBAC verb, such as `patch`.
    pub verb: &'static str,
    /// The namespace in which the permission is needed. Empty for the whole cluster.
    pub namespace: Name,
}

impl Right {
    /// Builds a permission on the resource itself, with no subresource.
    pub fn new(verb: &'static str, resource: &Resource, namespace: &Name) -> Self {
        Self { resource: resource.clone(), subresource: "", verb, namespace: namespace.clone() }
    }
}

impl fmt::Display for Right {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.resource.group_resource())?;
        if !self.subresource.is_empty() {
            write!(f, "/{}", self.subresource)?;
        }
        if !self.namespace.is_empty() {
            write!(f, " in {:?}", self.namespace)?;
        }
        Ok(())
    }
}

impl Plan {
    /// Returns the permissions needed to pause and delete the source's objects.
    pub fn rights_in_source(&self) -> BTreeSet<Right> {
        let mut rights = BTreeSet::new();
        for (id, object) in self.carried().filter(|_| self.request.purpose == Purpose::Move) {
            let verbs: &[&'static str] = match object.id() {
                _ if self.fate(id) == Some(super::Disposition::Moved) => &["patch", "delete"],
                TENANT | VOLUME => &["patch"],
                _ => &[],
            };
            rights.extend(
                verbs
                    .iter()
                    .map(|verb| Right::new(verb, &object.kind.resource, object.namespace())),
            );
        }
        rights
    }

    /// Returns the permissions needed on the target, including those for an abort.
    pub fn rights_on_target(&self) -> BTreeSet<Right> {
        let mut rights = BTreeSet::new();
        for (id, object) in self.carried() {
            let right =
                |verb| Right::new(verb, &object.kind.resource, &self.destination(id).namespace);
            rights.extend(["create", "update", "patch", "delete"].map(right));
            rights
                .extend(status(object).map(|_| Right { subresource: "status", ..right("patch") }));
        }
        if self.request.purpose == Purpose::Move {
            let right = |Place { resource, namespace, .. }| {
                Right::new("create", &resource, &namespace.unwrap_or_default())
            };
            rights.extend(self.dry_runs().into_iter().map(|it| right(it.place)));
        }
        rights
    }
}
