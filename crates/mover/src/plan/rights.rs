//! The rights that a plan needs, beyond those that reading has already shown.

use std::{collections::BTreeSet, fmt};

use coppice_api::{Name, Resource};

use super::Plan;
use crate::{
    Purpose,
    object::{TENANT, VOLUME},
    portable::status,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Right {
    pub resource: Resource,
    pub subresource: &'static str,
    pub verb: &'static str,
    /// Empty for the whole cluster.
    pub namespace: Name,
}

impl Right {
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

    /// An abort is part of what must be possible.
    pub fn rights_on_target(&self) -> BTreeSet<Right> {
        let mut rights = BTreeSet::new();
        for (id, object) in self.carried() {
            let right =
                |verb| Right::new(verb, &object.kind.resource, &self.destination(id).namespace);
            rights.extend(["create", "update", "patch", "delete"].map(right));
            rights
                .extend(status(object).map(|_| Right { subresource: "status", ..right("patch") }));
        }
        rights
    }
}
