//! The objects that Tenants refer to. All that matters of them is that they exist, and for Nodes
//! and classes their labels.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{
    Name, Selector, StringMap, is_dns_label, is_dns_subdomain,
    options::ClassKind,
    tenant::{SubjectKind, TenantSpec},
};
use serde_json::Value;

use super::{tenants::rules, watched::WatchedKind};
use crate::types::{ObjectId, ResourceVersion};

/// The part of a quota's key that follows the name of a StorageClass.
const STORAGE_CLASS_SUFFIX: &str = ".storageclass.storage.k8s.io/";

/// An object that a Tenant names. The name is empty for the Nodes or classes that it selects by label.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Reference {
    pub kind: WatchedKind,
    pub id: ObjectId,
}

impl Reference {
    pub fn to(kind: WatchedKind, id: &ObjectId) -> Self {
        let name = if kind == WatchedKind::Node { Name::default() } else { id.name.clone() };
        Self { kind, id: ObjectId { namespace: id.namespace.clone(), name } }
    }

    /// Returns the reference of a Tenant that selects among the kind's objects by label.
    pub fn selecting(kind: WatchedKind) -> Self {
        Self { kind, id: ObjectId { namespace: None, name: Name::default() } }
    }

    pub fn is_a_selector(&self) -> bool {
        self.id.name.is_empty() && (self.kind == WatchedKind::Node || self.kind.class().is_some())
    }

    /// Returns all that a spec names. A name that no object could have is left out.
    pub fn all_in(spec: &TenantSpec) -> BTreeSet<Self> {
        use WatchedKind::*;
        let global = |kind: WatchedKind, name: &str| Self {
            kind,
            id: ObjectId { namespace: None, name: name.into() },
        };
        let account = |namespace: &str, name: &str| {
            let id = ObjectId { namespace: Some(namespace.into()), name: name.into() };
            (is_dns_label(namespace) && is_dns_subdomain(name))
                .then_some(Self { kind: ServiceAccount, id })
        };
        let mut all = BTreeSet::new();
        for owner in &spec.owners {
            all.extend(owner.cluster_roles.iter().map(|role| global(ClusterRole, role)));
            let subject = owner.subject().ok().filter(|it| it.kind != SubjectKind::Group);
            all.extend(
                subject
                    .iter()
                    .filter_map(|it| it.service_account())
                    .filter_map(|(ns, name)| account(ns, name)),
            );
        }
        for (_, binding) in rules::bindings(spec) {
            all.insert(global(ClusterRole, &binding.cluster_role_name));
            let accounts =
                binding.subjects.iter().filter(|it| it.kind == SubjectKind::ServiceAccount);
            all.extend(accounts.filter_map(|it| account(it.namespace.as_ref()?, &it.name)));
        }
        for &class in ClassKind::ALL {
            let (kind, classes) = (WatchedKind::of_class(class), spec.classes(class));
            let Some((kind, (list, options))) = kind.zip(classes) else { continue };
            let names = list.allowed.iter().map(String::as_str).chain(options.default.as_deref());
            all.extend(names.filter(|name| is_dns_subdomain(name)).map(|name| global(kind, name)));
            all.extend(class_selector(spec, class).map(|_| Self::selecting(kind)));
        }
        let counted = quota_keys(spec).filter_map(|key| key.split_once(STORAGE_CLASS_SUFFIX));
        all.extend(counted.map(|(class, _)| global(StorageClass, class)));
        all.extend((!spec.node_selector.is_empty()).then(|| global(Node, "")));
        all
    }
}

/// Returns a spec's selector for a kind of class. One that is empty or invalid selects nothing.
pub(crate) fn class_selector(spec: &TenantSpec, class: ClassKind) -> Option<Selector> {
    spec.classes(class)?.1.selector.compile().ok().filter(|it| !it.selects_everything())
}

/// Returns the resources that a spec's quotas limit.
pub(crate) fn quota_keys(spec: &TenantSpec) -> impl Iterator<Item = &str> {
    let limits = spec.resource_quotas.items.iter().filter_map(|it| it.get("hard"));
    let of_rules = rules::quotas(spec).flat_map(|(_, quota)| quota.spec.hard.keys());
    limits
        .filter_map(Value::as_object)
        .flat_map(|hard| hard.keys())
        .chain(of_rules)
        .map(String::as_str)
}

#[derive(Debug)]
pub(crate) struct Referent {
    pub revision: ResourceVersion,
    /// The labels of a Node or a class. They are not kept for other kinds.
    pub labels: StringMap,
}

#[derive(Debug, Default)]
pub(crate) struct Referents(BTreeMap<WatchedKind, BTreeMap<ObjectId, Referent>>);

impl Referents {
    pub fn get(&self, kind: WatchedKind, id: &ObjectId) -> Option<&Referent> {
        self.0.get(&kind)?.get(id)
    }

    pub fn of(&self, kind: WatchedKind) -> impl Iterator<Item = (&ObjectId, &Referent)> {
        self.0.get(&kind).into_iter().flatten()
    }

    /// Whether the reference, which is in `spec`, leads to an object.
    pub fn resolve(&self, reference: &Reference, spec: &TenantSpec) -> bool {
        let is_selected = |node: &Referent| {
            spec.node_selector.iter().all(|(key, value)| node.labels.get(key) == Some(value))
        };
        match reference.kind {
            WatchedKind::Node => self.of(reference.kind).any(|(_, node)| is_selected(node)),
            kind if reference.is_a_selector() => {
                let selector = kind.class().and_then(|class| class_selector(spec, class));
                self.of(kind)
                    .any(|(_, it)| selector.as_ref().is_some_and(|s| s.matches(&it.labels)))
            }
            kind => self.get(kind, &reference.id).is_some(),
        }
    }

    /// Stores or removes an object, and returns whether a reference may now resolve differently.
    pub fn set(&mut self, kind: WatchedKind, id: &ObjectId, to: Option<Referent>) -> bool {
        let objects = self.0.entry(kind).or_default();
        let has_changed =
            objects.remove(id).map(|it| it.labels).as_ref() != to.as_ref().map(|it| &it.labels);
        objects.extend(to.map(|new| (id.clone(), new)));
        has_changed
    }
}
