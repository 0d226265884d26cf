//! Adds up what namespaces use, as a quota would count it.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{
    Name, Quantity, Quota, Resource, ResourceList, json::text, tenant::Tenant, usage,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The resources that are reported, by their names in a quota.
pub const RESOURCES: [&str; 6] =
    ["requests.cpu", "requests.memory", "limits.cpu", "limits.memory", "requests.storage", "pods"];

#[derive(Default)]
pub struct Census {
    used: BTreeMap<Name, ResourceList>,
    /// The lowest limits of each namespace's hierarchical quotas.
    hard: BTreeMap<Name, ResourceList>,
    parents: BTreeMap<Name, Name>,
    unreadable: BTreeSet<Name>,
}

#[derive(Serialize)]
pub struct TenantUsage {
    pub name: Name,
    pub parent: Option<Name>,
    pub used: ResourceList,
    pub hard: ResourceList,
    /// Parents come before their children.
    pub namespaces: Vec<NamespaceUsage>,
    /// The namespaces in which the caller may not list all that counts.
    pub unreadable: Vec<Name>,
}

#[derive(Serialize)]
pub struct NamespaceUsage {
    pub name: Name,
    pub parent: Option<Name>,
    #[serde(skip)]
    pub depth: usize,
    /// What the namespace and its descendants use.
    pub used: ResourceList,
    /// What the namespace uses by itself.
    pub own: ResourceList,
    pub hard: ResourceList,
}

/// Returns the name under which a resource is reported. A quota can spell some in two ways.
fn reported(resource: &str) -> Option<&'static str> {
    match resource {
        "cpu" => Some("requests.cpu"),
        "memory" => Some("requests.memory"),
        "count/pods" => Some("pods"),
        _ => RESOURCES.into_iter().find(|&it| it == resource),
    }
}

impl Census {
    pub fn resources() -> [Resource; 4] {
        [
            Resource::pods(),
            Resource::persistent_volume_claims(),
            Resource::quotas(),
            Resource::hierarchies(),
        ]
    }

    pub fn add(&mut self, resource: &Resource, object: &Value) {
        let namespace = Name::from(text(object, "/metadata/namespace"));
        if *resource == Resource::hierarchies() {
            self.parents.insert(namespace, text(object, "/spec/parent").into());
        } else if *resource == Resource::quotas() {
            // A quota with a scope limits only some of the Pods.
            let quota =
                Quota::deserialize(object).ok().filter(|it| it.spec.scope_selector.is_empty());
            let hard = self.hard.entry(namespace).or_default();
            for (name, limit) in quota.into_iter().flat_map(|it| it.spec.hard) {
                if let Some(name) = reported(&name) {
                    hard.entry(name.into()).and_modify(|it| *it = limit.min(*it)).or_insert(limit);
                }
            }
        } else {
            let mut counted = usage::of(resource, object, &Value::Null);
            counted.retain(|name, _| RESOURCES.contains(&name.as_str()));
            usage::add(self.used.entry(namespace).or_default(), &counted);
        }
    }

    pub fn skip(&mut self, namespace: Name) {
        self.unreadable.insert(namespace);
    }

    pub fn of_tenant(&self, Tenant { metadata, spec, status }: &Tenant) -> TenantUsage {
        let (root, members) = (spec.root(&metadata.name), BTreeSet::from_iter(&status.namespaces));
        let mut children: BTreeMap<&Name, Vec<&Name>> = BTreeMap::new();
        for &member in members.iter().rev().filter(|&&it| it != root) {
            // A member whose parent cannot be read still counts towards the tenant.
            let parent = self.parents.get(member).filter(|it| members.contains(it));
            children.entry(parent.unwrap_or(root)).or_default().push(member);
        }
        let (mut namespaces, mut open) = (Vec::<NamespaceUsage>::new(), vec![(root, None, 0)]);
        while let Some((name, parent, depth)) = open.pop() {
            let mut own: ResourceList = RESOURCES.map(|it| (it.into(), Quantity::ZERO)).into();
            own.extend(self.used.get(name).cloned().unwrap_or_default());
            let hard = self.hard.get(name).cloned().unwrap_or_default();
            namespaces.push(NamespaceUsage {
                name: name.clone(),
                parent,
                depth,
                used: own.clone(),
                own,
                hard,
            });
            let below = children.remove(name).unwrap_or_default();
            open.extend(below.into_iter().map(|child| (child, Some(name.clone()), depth + 1)));
            // The members of a cycle are below nothing, so they go under the root.
            if open.is_empty()
                && let Some((_, stranded)) = children.pop_first()
            {
                open.extend(stranded.into_iter().map(|it| (it, Some(root.clone()), 1)));
            }
        }
        let mut sums: BTreeMap<Name, ResourceList> = BTreeMap::new();
        for NamespaceUsage { name, parent, used, .. } in namespaces.iter_mut().rev() {
            usage::add(used, &sums.remove(name).unwrap_or_default());
            parent.iter().for_each(|it| usage::add(sums.entry(it.clone()).or_default(), used));
        }
        let (used, hard) =
            namespaces.first().map(|it| (it.used.clone(), it.hard.clone())).unwrap_or_default();
        let unreadable =
            members.into_iter().filter(|&it| self.unreadable.contains(it)).cloned().collect();
        TenantUsage {
            name: metadata.name.clone(),
            parent: spec.parent.clone(),
            used,
            hard,
            namespaces,
            unreadable,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pods_by_namespace(parents: &[(&str, &str)]) -> String {
        let mut census = Census::default();
        for (namespace, parent) in parents {
            let metadata = json!({"namespace": namespace});
            census.add(
                &Resource::hierarchies(),
                &json!({"metadata": metadata, "spec": {"parent": parent}}),
            );
            for phase in ["Running", "Succeeded"] {
                census.add(
                    &Resource::pods(),
                    &json!({"metadata": metadata, "status": {"phase": phase}}),
                );
            }
        }
        let status = json!({"namespaces": Vec::from_iter(parents.iter().map(|it| it.0))});
        let tenant =
            Tenant::deserialize(json!({"metadata": {"name": "top"}, "status": status})).unwrap();
        let all = census.of_tenant(&tenant).namespaces;
        Vec::from_iter(all.iter().map(|it| format!("{}={}", it.name, it.used["pods"]))).join(" ")
    }

    #[test]
    fn running_pods_add_up_the_tree() {
        let tree = [("top", ""), ("b", "top"), ("a", "top"), ("deep", "a")];
        assert_eq!(pods_by_namespace(&tree), "top=4 a=2 deep=1 b=1");
    }

    #[test]
    fn a_broken_tree_loses_nothing() {
        let tree = [("top", ""), ("a", "b"), ("b", "a"), ("orphan", "gone")];
        assert_eq!(pods_by_namespace(&tree), "top=4 orphan=1 b=2 a=1");
    }

    #[test]
    fn the_lowest_limit_counts_however_it_is_spelt() {
        let mut census = Census::default();
        let scope =
            json!({"matchExpressions": [{"scopeName": "Terminating", "operator": "Exists"}]});
        for spec in [
            json!({"hard": {"cpu": "2"}}),
            json!({"hard": {"requests.cpu": "3", "secrets": "1"}}),
            json!({"hard": {"cpu": "1"}, "scopeSelector": scope}),
        ] {
            census
                .add(&Resource::quotas(), &json!({"metadata": {"namespace": "top"}, "spec": spec}));
        }
        assert_eq!(json!(census.hard), json!({"top": {"requests.cpu": "2"}}));
    }
}
