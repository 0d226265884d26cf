//! Who may do what, according to RBAC. Other authorizers and admission are not considered.

mod offboarding;
mod rbac;
mod routes;
mod subject;

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    fmt,
};

use coppice_api::{GroupResource, Name};
use serde::Serialize;

pub use offboarding::{Offboarding, Removal};
use rbac::Binding;
pub use rbac::{Origin, Rbac, Reference};
pub use routes::Route;
pub use subject::{Subject, SubjectError};

/// The kinds whose content a Pod can mount, whatever its creator may read.
const MOUNTABLE: [&str; 2] = ["configmaps", "secrets"];

/// A request whose authorization is in question.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Permission {
    /// The RBAC verb.
    pub verb: String,
    /// The API group, which is empty for the core group.
    pub group: String,
    /// The plural, followed by a slash and the subresource if there is one.
    pub resource: String,
    /// The namespace, which is empty for a request that is in none.
    pub namespace: Name,
    /// The object's name, or `None` for every object.
    pub name: Option<Name>,
}

impl Permission {
    /// Returns the permission to use `verb` on every object of the resource in a namespace.
    pub fn new(verb: &str, resource: &GroupResource, namespace: &str) -> Self {
        let (group, resource) = (resource.group.clone(), resource.plural.clone());
        Self { verb: verb.into(), group, resource, namespace: namespace.into(), name: None }
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.resource)?;
        if !self.group.is_empty() {
            write!(f, ".{}", self.group)?;
        }
        if !self.namespace.is_empty() {
            write!(f, " in {:?}", self.namespace)?;
        }
        Ok(())
    }
}

/// A role that a subject holds through one binding.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Grant {
    /// The step without which the grant is of no use for the question, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<Detour>,
    /// The subject as the binding names it.
    pub subject: Subject,
    /// Where the binding comes from.
    pub origin: Origin,
    /// The binding.
    pub binding: Reference,
    /// The role that it binds.
    pub role: Reference,
}

/// An indirect step to a permission.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Detour {
    /// How the step is taken.
    pub route: Route,
    /// The subject that it leads to. Without one, a Pod mounts the object.
    pub account: Option<Subject>,
}

impl fmt::Display for Detour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.account {
            Some(account) => write!(f, "{account}, by {}", self.route),
            None => write!(f, "a volume, by {}", self.route),
        }
    }
}

/// A grant, with all the namespaces that its binding has been copied to.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Holding {
    /// The grant, with the binding that is the source if that applies too.
    #[serde(flatten)]
    pub grant: Grant,
    /// The namespaces in which it holds. It is empty for a ClusterRoleBinding.
    pub namespaces: Vec<Name>,
}

impl Binding {
    fn grant(&self, subject: &Subject, via: Option<Detour>) -> Grant {
        let (binding, role) = (self.at.clone(), self.role.clone());
        Grant { via, subject: subject.clone(), origin: self.origin.clone(), binding, role }
    }
}

impl Rbac {
    /// Returns every grant of the permission. After those comes one shortest detour for each other
    /// subject that can get there.
    pub fn who_can(&self, wanted: &Permission) -> Vec<Grant> {
        let right = [&*wanted.group, &wanted.resource, &wanted.verb];
        let allows = |it: &&Binding| {
            self.rules(it).iter().any(|rule| rule.allows(right, wanted.name.as_deref()))
        };
        let direct = self.bindings_in(&wanted.namespace).filter(allows);
        let mut grants = Vec::from_iter(
            direct.flat_map(|it| it.subjects.iter().map(|subject| it.grant(subject, None))),
        );
        grants.sort();
        grants.dedup();
        let mut seen: BTreeSet<Subject> = grants.iter().map(|it| it.subject.clone()).collect();
        let mut open = VecDeque::from_iter(seen.iter().cloned());
        let mut add = |binding: &Binding, via: Detour, open: &mut VecDeque<Subject>| {
            for subject in binding.subjects.iter().filter(|&it| seen.insert(it.clone())) {
                grants.push(binding.grant(subject, Some(via.clone())));
                open.push_back(subject.clone());
            }
        };
        if wanted.verb == "get" && wanted.group.is_empty() && MOUNTABLE.contains(&&*wanted.resource)
        {
            for binding in self.bindings_in(&wanted.namespace) {
                let route = Route::into_a_pod(self.rules(binding));
                route
                    .into_iter()
                    .for_each(|route| add(binding, Detour { route, account: None }, &mut open));
            }
        }
        while let Some(target) = open.pop_front() {
            for binding in self.bindings_in("") {
                if let Some(route) = Route::to_person(self.rules(binding), &target) {
                    add(binding, Detour { route, account: Some(target.clone()) }, &mut open);
                }
            }
            let Some((namespace, name)) = target.accounts() else { continue };
            let bindings: Vec<&Binding> = match namespace {
                Some(namespace) => self.bindings_in(namespace).collect(),
                None => self.bindings().collect(),
            };
            for binding in bindings {
                if let Some(route) = Route::to_account(self.rules(binding), name) {
                    add(binding, Detour { route, account: Some(target.clone()) }, &mut open);
                }
            }
        }
        grants
    }

    /// Returns what a subject holds: by name, through a group that its name implies, and through
    /// each subject that it can act as.
    pub fn access(&self, subject: &Subject) -> Vec<Holding> {
        let mut by_subject: BTreeMap<&Subject, Vec<&Binding>> = BTreeMap::new();
        for binding in self.bindings() {
            binding.subjects.iter().for_each(|it| by_subject.entry(it).or_default().push(binding));
        }
        let mut open = VecDeque::from([(subject.clone(), None)]);
        let mut grants = Vec::new();
        while let Some((actor, via)) = open.pop_front() {
            let held = Vec::from_iter(by_subject.extract_if(.., |named, _| named.includes(&actor)));
            for (named, bindings) in held {
                for binding in bindings {
                    grants.push(binding.grant(named, Option::clone(&via)));
                    let reached = self.subjects_reached(binding, by_subject.keys().copied());
                    let new = Vec::from_iter(
                        reached.filter(|(_, it)| open.iter().all(|(known, _)| known != it)),
                    );
                    open.extend(new.into_iter().map(|(route, it)| {
                        (it.clone(), Some(Detour { route, account: Some(it) }))
                    }));
                }
            }
        }
        holdings(grants)
    }

    /// Returns those among `named` that a binding lets its subjects act as.
    fn subjects_reached<'a>(
        &self,
        binding: &Binding,
        named: impl Iterator<Item = &'a Subject>,
    ) -> impl Iterator<Item = (Route, Subject)> {
        let (rules, home) = (self.rules(binding), &binding.at.namespace);
        let reaches_any = home.is_empty() || Route::to_account(rules, None).is_some();
        named.take_while(move |_| reaches_any).filter_map(move |target| {
            if let Some(route) = Route::to_person(rules, target).filter(|_| home.is_empty()) {
                return Some((route, target.clone()));
            }
            let (namespace, name) = target.accounts()?;
            let route = (home.is_empty() || namespace.is_none_or(|it| *it == **home))
                .then(|| Route::to_account(rules, name))??;
            Some((route, target.clone()))
        })
    }
}

/// Merges the grants of a source and of its copies.
fn holdings(grants: Vec<Grant>) -> Vec<Holding> {
    let mut merged: BTreeMap<_, Holding> = BTreeMap::new();
    for grant in grants {
        let origin = match &grant.origin {
            Origin::Ancestor(source) => Origin::Namespace(source.clone()),
            other => other.clone(),
        };
        let namespace = Name::non_empty(&grant.binding.namespace);
        let key = (
            grant.via.clone(),
            grant.subject.is_built_in(),
            grant.subject.clone(),
            origin,
            grant.binding.name.clone(),
        );
        let holding = merged
            .entry(key)
            .or_insert_with(|| Holding { grant: grant.clone(), namespaces: Vec::new() });
        if matches!(grant.origin, Origin::Namespace(_)) {
            holding.grant = grant;
        }
        holding.namespaces.extend(namespace);
    }
    merged.into_values().collect()
}
