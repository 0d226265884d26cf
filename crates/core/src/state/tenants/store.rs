//! The Tenants and TenantOwners, and who owns what.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{
    Name, Selector, StringMap, keys,
    tenant::{NameReservation, Subject, SubjectKind, TenantSpec, TenantStatus},
};
use jiff::Timestamp;

use super::{
    Tenant,
    grants::Grants,
    index::{Index, Term},
    owner::OwnerObject,
    selected::Selected,
};
use crate::{
    guardrails,
    state::{
        facts::{Custom, Namespace},
        referents::Reference,
    },
};

pub(crate) type TenantObject = Custom<TenantSpec, TenantStatus>;

/// A Tenant, with the guardrails and grants that are derived from it.
#[derive(Debug)]
pub(crate) struct Entry {
    pub object: Box<TenantObject>,
    pub guardrails: StringMap,
    pub grants: Grants,
    pub selected: Selected,
    /// The RoleBindings that the spec stopped granting while the TenantOwners were not synced.
    pub withdrawn: BTreeSet<Name>,
    /// When this replica first saw each reservation, so that expiry compares no two clocks.
    pub reserved_at: BTreeMap<NameReservation, Timestamp>,
    /// The selectors for the Tenant's TenantOwners. `terms` are their keys in `Tenants::by_term`.
    selectors: Vec<Selector>,
    terms: Vec<Term>,
}

#[derive(Debug, Default)]
pub(crate) struct Tenants {
    tenants: BTreeMap<Name, Entry>,
    owners: BTreeMap<Name, Box<OwnerObject>>,
    /// Tenants, by `spec.root` and by `spec.parent`.
    pub by_root: Index<Name>,
    pub by_parent: Index<Name>,
    /// Tenants, by the objects that they name.
    pub by_reference: Index<Reference>,
    /// Live Tenants, by their owners.
    pub by_owner: Index<Subject>,
    /// Namespaces, by the tenants that their annotations name.
    members: Index<Name>,
    by_term: Index<Term>,
    owners_by_term: Index<Term>,
    owners_by_subject: Index<Subject>,
    /// The Tenants whose owners must be recomputed.
    unsettled: BTreeSet<Name>,
}

/// The Tenants and TenantOwners that [`Tenants::settle`] found to be affected.
#[derive(Default)]
pub(crate) struct Settled {
    /// The Tenants whose grants have changed.
    pub tenants: Vec<Name>,
    /// The Tenants whose selectors may match other TenantOwners than before.
    pub reselected: BTreeSet<Name>,
    pub owners: BTreeSet<Name>,
}

impl Tenants {
    pub fn entry(&self, name: &str) -> Option<&Entry> {
        self.tenants.get(name)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Name, &Entry)> {
        self.tenants.iter()
    }

    pub fn get(&self, name: &str) -> Option<Tenant<'_>> {
        let (name, entry) = self.tenants.get_key_value(name)?;
        Some(Tenant { name, spec: entry.object.spec.as_ref().ok()?, entry })
    }

    pub fn live(&self, name: &str) -> Option<Tenant<'_>> {
        self.get(name).filter(Tenant::is_live)
    }

    pub fn owner(&self, name: &str) -> Option<&OwnerObject> {
        Some(self.owners.get(name)?)
    }

    pub fn owners(&self) -> impl Iterator<Item = (&Name, &OwnerObject)> {
        self.owners.iter().map(|(name, owner)| (name, &**owner))
    }

    /// Whether any Tenant exists, or any namespace is still annotated as a member of one.
    pub fn are_in_use(&self) -> bool {
        !self.tenants.is_empty() || !self.members.is_empty()
    }

    /// Returns the namespaces annotated as members of this tenant, at any depth, sorted.
    pub fn members(&self, tenant: &str) -> impl Iterator<Item = &Name> + use<'_> {
        self.members.get(tenant)
    }

    /// Returns the Tenant and its enclosing Tenants by `spec.parent`, nearest first and each once.
    pub fn chain(&self, name: &str) -> Vec<Tenant<'_>> {
        let (mut chain, mut seen, mut next) = (Vec::new(), BTreeSet::new(), self.get(name));
        while let Some(tenant) = next.filter(|tenant| seen.insert(tenant.name)) {
            chain.push(tenant);
            next = tenant.spec.parent.as_ref().and_then(|parent| self.get(parent));
        }
        chain
    }

    /// Returns the Tenants nested in this one by `spec.parent`, at any depth, sorted.
    pub fn nested(&self, name: &Name) -> BTreeSet<&Name> {
        let (mut found, mut open) = (BTreeSet::new(), Vec::from_iter(self.by_parent.get(name)));
        while let Some(next) = open.pop() {
            if next != name && found.insert(next) {
                open.extend(self.by_parent.get(next));
            }
        }
        found
    }

    /// The tenants that a service account of this namespace owns.
    pub fn owned_from(&self, namespace: &str) -> impl Iterator<Item = &Name> {
        let prefix = Name::from(&*format!("system:serviceaccount:{namespace}:"));
        [SubjectKind::ServiceAccount, SubjectKind::User].into_iter().flat_map(move |kind| {
            let prefix = prefix.clone();
            (self.by_owner.onwards(Subject { kind, name: prefix.clone() }))
                .take_while(move |(owner, _)| {
                    owner.kind == kind && owner.name.starts_with(&*prefix)
                })
                .flat_map(|(_, tenants)| tenants)
        })
    }

    /// Returns the TenantOwners that a Tenant with this name and spec selects.
    pub fn picked_by(&self, name: &Name, spec: &TenantSpec) -> BTreeMap<&Name, &OwnerObject> {
        let mut picked = BTreeMap::new();
        for selector in selectors(name, spec) {
            picked.extend(self.matching(&selector));
        }
        picked
    }

    pub fn matching<'a>(
        &'a self,
        selector: &Selector,
    ) -> impl Iterator<Item = (&'a Name, &'a OwnerObject)> {
        let terms = self.owners_by_term.rarest(selector).into_iter();
        let candidates = terms.flat_map(|term| self.owners_by_term.get(&term));
        let candidates = candidates.filter_map(|name| Some((name, self.owner(name)?)));
        candidates.filter(|(_, owner)| owner.is_picked_by(selector))
    }

    /// Indexes a namespace by tenant. Returns the tenants that it joined or left, or all of its
    /// tenants if it is terminating.
    pub fn set_member(
        &mut self,
        name: &Name,
        old: Option<&Namespace>,
        new: Option<&Namespace>,
    ) -> BTreeSet<Name> {
        let [before, after] = [old, new].map(|namespace| -> BTreeSet<Name> {
            namespace.iter().flat_map(|ns| ns.tenancies()).map(|(t, _)| t.into()).collect()
        });
        self.members.refile(name, before.iter().cloned(), after.iter().cloned());
        let is_going = new.is_some_and(|namespace| namespace.terminating);
        if is_going { &before | &after } else { &before ^ &after }
    }

    /// Stores or removes a Tenant, and returns whether more than its status has changed.
    pub fn set_tenant(
        &mut self,
        name: &Name,
        to: Option<Box<TenantObject>>,
        now: Timestamp,
    ) -> bool {
        let old = self.tenants.remove(name);
        let reserved_at = (to.iter().flat_map(|object| &object.status.reservations))
            .map(|new| {
                (new.clone(), *old.as_ref().and_then(|o| o.reserved_at.get(new)).unwrap_or(&now))
            })
            .collect();
        let (old, to) = match (old, to) {
            (Some(old), Some(object)) if old.object.asks_the_same_as(&object) => {
                self.tenants.insert(name.clone(), Entry { object, reserved_at, ..old });
                return false;
            }
            different => different,
        };

        let [before, after] = [old.as_ref().map(|old| &old.object), to.as_ref()]
            .map(|object| object.and_then(|object| object.spec.as_ref().ok()));
        let [old_root, root] = [before, after].map(|spec| Some(spec?.root(name).clone()));
        self.by_root.refile(name, old_root, root);
        let [old_parent, parent] = [before, after].map(|spec| spec?.parent.clone());
        self.by_parent.refile(name, old_parent, parent);

        let [named, names] =
            [before, after].map(|it| it.map(Reference::all_in).unwrap_or_default());
        self.by_reference.refile(name, named, names);

        let selectors = after.map(|spec| selectors(name, spec)).unwrap_or_default();
        let guardrails = after.map(|spec| guardrails::annotations(name, spec)).unwrap_or_default();
        let selected = after.map(|spec| Selected::of(name, spec)).unwrap_or_default();
        let (old_terms, grants, withdrawn) =
            old.map(|old| (old.terms, old.grants, old.withdrawn)).unwrap_or_default();
        self.by_term.refile(name, old_terms, []);
        let terms: Vec<Term> = selectors.iter().flat_map(|s| self.by_term.rarest(s)).collect();
        self.by_term.refile(name, [], terms.iter().cloned());

        self.unsettled.insert(name.clone());
        match to {
            Some(object) => {
                let entry = Entry {
                    object,
                    guardrails,
                    grants,
                    selected,
                    withdrawn,
                    reserved_at,
                    selectors,
                    terms,
                };
                self.tenants.insert(name.clone(), entry);
            }
            None => self.by_owner.refile(name, grants.owners.into_keys(), []),
        }
        true
    }

    /// Returns the TenantOwners whose subject is one of this Tenant's owners.
    pub fn owner_objects_of(&self, tenant: &str) -> Vec<Name> {
        let subjects = self.entry(tenant).into_iter().flat_map(|entry| entry.grants.owners.keys());
        subjects.flat_map(|subject| self.owners_by_subject.get(subject)).cloned().collect()
    }

    pub fn set_owner(&mut self, name: &Name, to: Option<Box<OwnerObject>>) {
        let old = self.owners.remove(name);
        if old.as_ref().zip(to.as_ref()).is_none_or(|(old, new)| !old.asks_the_same_as(new)) {
            let [before, after] = [&old, &to].map(|owner| {
                let terms = owner.as_ref().map(|o| Term::all_of(&o.labels)).unwrap_or_default();
                let picks = |tenant: &&Name| {
                    let mut selectors = self.entry(tenant).into_iter().flat_map(|e| &e.selectors);
                    selectors.any(|s| owner.as_ref().is_some_and(|owner| owner.is_picked_by(s)))
                };
                let candidates = terms.iter().flat_map(|term| self.by_term.get(term));
                let picking: Vec<Name> = candidates.filter(picks).cloned().collect();
                self.unsettled.extend(picking);
                terms
            });
            self.owners_by_term.refile(name, before, after);
            let [before, after] = [&old, &to].map(|owner| owner.as_ref()?.subject().ok());
            self.owners_by_subject.refile(name, before, after);
        }
        self.owners.extend(to.map(|owner| (name.clone(), owner)));
    }

    /// Recomputes the grants that may have changed. A list calls this once, not for each item.
    pub fn settle(&mut self, knows_owners: bool) -> Settled {
        let mut settled = Settled { reselected: self.unsettled.clone(), ..Settled::default() };
        for name in std::mem::take(&mut self.unsettled) {
            let of = |tenant: Tenant<'_>| {
                Grants::of(&name, tenant.spec, self.picked_by(&name, tenant.spec))
            };
            let new = self.live(&name).map(of).unwrap_or_default();
            let Some(entry) = self.tenants.get_mut(&name).filter(|entry| entry.grants != new)
            else {
                continue;
            };
            let old = std::mem::replace(&mut entry.grants, new);
            if !knows_owners {
                entry.withdrawn.extend(old.bindings.keys().cloned());
                entry.withdrawn.retain(|name| !entry.grants.bindings.contains_key(name));
            }
            let [before, after]: [BTreeSet<&Subject>; 2] =
                [&old, &entry.grants].map(|grants| grants.owners.keys().collect());
            let came_or_went = before.symmetric_difference(&after);
            (settled.owners)
                .extend(came_or_went.flat_map(|&s| self.owners_by_subject.get(s)).cloned());
            self.by_owner.refile(&name, before.into_iter().cloned(), after.into_iter().cloned());
            settled.tenants.push(name);
        }
        settled
    }
}

/// Returns a Tenant's selectors for TenantOwners. An invalid selector selects nobody.
fn selectors(name: &Name, spec: &TenantSpec) -> Vec<Selector> {
    let by_label = Selector::parse(&format!("{}={name}", keys::TENANT));
    let given = spec.permissions.match_owners.iter().map(|selector| selector.compile());
    given.chain([by_label]).flatten().collect()
}
