//! The objects that Tenants refer to. All that matters of them is that they exist.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{
    Name, StringMap, is_dns_label, is_dns_subdomain,
    tenant::{AllowList, SubjectKind, TenantSpec},
};
use serde_json::Value;

use super::watched::WatchedKind;
use crate::types::{ObjectId, ResourceVersion};

/// The part of a quota's key that follows the name of a StorageClass.
const STORAGE_CLASS_SUFFIX: &str = ".storageclass.storage.k8s.io/";

/// An object that a Tenant names. A Node has no name here, since a Tenant selects those by label.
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
        for binding in &spec.additional_role_bindings {
            all.insert(global(ClusterRole, &binding.cluster_role_name));
            let accounts =
                binding.subjects.iter().filter(|it| it.kind == SubjectKind::ServiceAccount);
            all.extend(accounts.filter_map(|it| account(it.namespace.as_ref()?, &it.name)));
        }
        for (_, kind, list) in class_lists(spec) {
            let names = list.iter().flat_map(|list| &list.allowed);
            all.extend(names.filter(|name| is_dns_subdomain(name)).map(|name| global(kind, name)));
        }
        let counted = quota_keys(spec).filter_map(|key| key.split_once(STORAGE_CLASS_SUFFIX));
        all.extend(counted.map(|(class, _)| global(StorageClass, class)));
        all.extend((!spec.node_selector.is_empty()).then(|| global(Node, "")));
        all
    }
}

/// Returns each of a spec's lists of classes, with its field and the kind of its entries.
pub(crate) fn class_lists(spec: &TenantSpec) -> [(&str, WatchedKind, Option<&AllowList>); 4] {
    let ingress_classes = spec.ingress_options.allowed_classes.as_ref();
    [
        ("storageClasses", WatchedKind::StorageClass, spec.storage_classes.as_ref()),
        ("priorityClasses", WatchedKind::PriorityClass, spec.priority_classes.as_ref()),
        ("runtimeClasses", WatchedKind::RuntimeClass, spec.runtime_classes.as_ref()),
        ("ingressOptions.allowedClasses", WatchedKind::IngressClass, ingress_classes),
    ]
}

/// Returns the resources that a spec's quotas limit.
pub(crate) fn quota_keys(spec: &TenantSpec) -> impl Iterator<Item = &str> {
    let limits = spec.resource_quotas.items.iter().filter_map(|it| it.get("hard"));
    limits.filter_map(Value::as_object).flat_map(|hard| hard.keys().map(String::as_str))
}

#[derive(Debug)]
pub(crate) struct Referent {
    pub revision: ResourceVersion,
    /// The labels of a Node. They are not kept for other kinds.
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
