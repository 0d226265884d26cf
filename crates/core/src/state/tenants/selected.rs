//! What a Tenant's rules put in selected namespaces only.

use std::collections::BTreeMap;

use coppice_api::{
    LabelSelector, Name, Selector, StringMap, keys, rules::RuleQuota, tenant::TenantSpec,
};

use super::{grants::Grant, rules};
use crate::state::objects::KnownKind;

/// The RoleBindings and ResourceQuotas, by their names.
#[derive(Debug, Default)]
pub(crate) struct Selected {
    pub bindings: BTreeMap<Name, Selective<Grant>>,
    pub quotas: BTreeMap<Name, Selective<RuleQuota>>,
}

#[derive(Debug)]
pub(crate) struct Selective<T> {
    pub item: T,
    /// The selectors of the rules that have the item. An invalid one is left out, and selects nothing.
    pub selectors: Vec<Selector>,
}

fn add<T>(all: &mut BTreeMap<Name, Selective<T>>, name: &str, item: T, selector: &LabelSelector) {
    let entry = all.entry(name.into()).or_insert(Selective { item, selectors: Vec::new() });
    entry.selectors.extend(selector.compile());
}

impl Selected {
    pub fn of(tenant: &Name, spec: &TenantSpec) -> Self {
        let mut all = Self::default();
        let stem =
            format!("{}{tenant}.{}", keys::TENANT_OBJECT_PREFIX, keys::SELECTED_OBJECT_INFIX);
        for (selector, binding) in rules::bindings(spec) {
            let Some(selector) = selector else { continue };
            for grant in Grant::all_in(binding) {
                add(&mut all.bindings, &format!("{stem}{}", grant.digest()), grant, selector);
            }
        }
        for (selector, quota) in rules::quotas(spec) {
            let Some(selector) = selector else { continue };
            add(&mut all.quotas, &format!("{stem}{}", quota.name), quota.clone(), selector);
        }
        all
    }

    /// Returns the names of the objects of one kind.
    pub fn names(&self, kind: KnownKind) -> impl Iterator<Item = &Name> {
        let bindings = (kind == KnownKind::RoleBinding).then(|| self.bindings.keys());
        let quotas = (kind == KnownKind::ResourceQuota).then(|| self.quotas.keys());
        bindings.into_iter().flatten().chain(quotas.into_iter().flatten())
    }

    /// Whether a namespace with these labels gets the object, or `None` if no rule has the object.
    pub fn reaches(&self, kind: KnownKind, name: &str, labels: &StringMap) -> Option<bool> {
        let selectors = match kind {
            KnownKind::RoleBinding => &self.bindings.get(name)?.selectors,
            KnownKind::ResourceQuota => &self.quotas.get(name)?.selectors,
            _ => return None,
        };
        Some(selectors.iter().any(|it| it.matches(labels)))
    }

    /// Returns the roles that may reach a subject or a namespace which they did not in `old`.
    pub fn roles_beyond<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = &'a Name> {
        let is_wider = |(name, new): &(&Name, &Selective<Grant>)| {
            let old = old.bindings.get(*name);
            old.is_none_or(|old| new.selectors.iter().any(|it| !old.selectors.contains(it)))
        };
        self.bindings.iter().filter(is_wider).map(|(_, it)| &it.item.role)
    }
}
