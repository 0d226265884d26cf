//! From a cluster's objects to the diagram of its namespaces.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use coppice_api::{
    Anchor, AnchorState, Condition, Hierarchy, Name, Quota, keys, package::Install, tenant::Tenant,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::diagram::{Bond, Diagram, Fact, Node, Topic};
use crate::cli::read::Named;

#[derive(Default)]
pub struct Forest(BTreeMap<Name, Entry>);

#[derive(Default)]
struct Entry {
    /// Whether it is a managed namespace, or the root that a Tenant lacks.
    is_drawn: bool,
    parent: Option<Name>,
    bond: Bond,
    facts: Vec<Fact>,
}

/// An object that cannot be read is left out, so that it cannot hide the rest.
fn read<T: DeserializeOwned>(object: &Value) -> Option<T> {
    T::deserialize(object).ok()
}

fn unreadiness(what: &str, conditions: &[Condition]) -> Option<Fact> {
    let ready = conditions.iter().find(|it| it.r#type == "Ready" && it.status != "True")?;
    Some(Topic::Problem.says(format!("{what} is not ready ({}): {}", ready.reason, ready.message)))
}

impl Forest {
    pub fn add(&mut self, kind: &str, object: &Value) {
        match kind {
            "Namespace" => read(object).map(|it| self.namespace(it)),
            "HierarchyConfiguration" => read(object).map(|it| self.hierarchy(it)),
            "SubnamespaceAnchor" => read(object).map(|it| self.anchor(it)),
            "HierarchicalResourceQuota" => read(object).map(|it| self.quota(it)),
            "PackageInstall" => read(object).map(|it| self.install(it)),
            "Tenant" => read(object).map(|it| self.tenant(it)),
            _ => None,
        };
    }

    fn entry(&mut self, name: Option<Name>) -> &mut Entry {
        self.0.entry(name.unwrap_or_default()).or_default()
    }

    fn namespace(&mut self, Named { metadata }: Named) {
        let entry = self.entry(Some(metadata.name));
        entry.is_drawn |= metadata.labels.contains_key(keys::INCLUDED_NAMESPACE);
        entry.bond = if metadata.annotations.contains_key(keys::SUBNAMESPACE_OF) {
            Bond::Firm
        } else {
            Bond::Loose
        };
        entry.facts.extend(
            metadata.deletion_timestamp.map(|_| Topic::Problem.says("It is being deleted".into())),
        );
    }

    fn hierarchy(&mut self, Hierarchy { metadata, spec, status }: Hierarchy) {
        let entry = self.entry(metadata.namespace);
        entry.parent = Name::non_empty(&spec.parent);
        let line = |it: &Condition| {
            Topic::Problem.says(format!("{} ({}): {}", it.r#type, it.reason, it.message))
        };
        entry.facts.extend(status.conditions.iter().map(line));
    }

    /// One that has its namespace would only repeat that namespace's conditions.
    fn anchor(&mut self, Anchor { metadata, status, .. }: Anchor) {
        let fact = unreadiness(&format!("Anchor {}", metadata.name), &status.conditions);
        self.entry(metadata.namespace)
            .facts
            .extend(fact.filter(|_| status.status != Some(AnchorState::Ok)));
    }

    fn quota(&mut self, Quota { metadata, spec, status }: Quota) {
        let facts = spec.hard.into_iter().map(|(resource, hard)| {
            let used = status.used.get(&resource).copied().unwrap_or_default();
            let share = if used >= hard { 1.0 } else { used.share_of(hard).clamp(0.0, 1.0) };
            Fact { share: Some(share), ..Topic::Quota.says(format!("{resource} {used}/{hard}")) }
        });
        self.entry(metadata.namespace).facts.extend(facts);
    }

    fn install(&mut self, Install { metadata, spec, status }: Install) {
        let facts = &mut self.entry(metadata.namespace).facts;
        facts.push(Topic::Package.says(format!("package {} {}", spec.package, spec.version)));
        facts.extend(unreadiness(&format!("Install {}", metadata.name), &status.conditions));
    }

    fn tenant(&mut self, Tenant { metadata, spec, status }: Tenant) {
        let (name, entry) = (&metadata.name, self.entry(Some(spec.root(&metadata.name).clone())));
        entry.is_drawn = true;
        let cordon = if spec.cordoned { ", cordoned" } else { "" };
        entry.facts.push(Topic::Tenant.says(format!("tenant {name}{cordon}")));
        entry.facts.extend(
            status.owners.iter().map(|it| Topic::Owner.says(format!("{} {}", it.kind, it.name))),
        );
        entry.facts.extend(spec.namespace_options.quota.map(|limit| Fact {
            share: Some((status.size as f64 / (limit as f64).max(1.0)).min(1.0)),
            ..Topic::Quota.says(format!("namespaces {}/{limit}", status.size))
        }));
        entry.facts.extend(unreadiness(&format!("Tenant {name}"), &status.conditions));
    }

    pub fn diagram(mut self, roots: &[Name]) -> Result<Diagram> {
        self.0.retain(|_, entry| entry.is_drawn);
        for root in roots {
            ensure!(self.0.contains_key(root), "there is no managed namespace {root:?}");
        }
        if !roots.is_empty() {
            let kept = self.below(roots);
            self.0.retain(|name, _| kept.contains(name));
        }
        let names: Vec<Name> = self.0.keys().cloned().collect();
        let node = |(name, Entry { parent, bond, mut facts, .. }): (Name, Entry)| {
            facts.sort_by_key(|fact| fact.topic);
            Node {
                name: name.to_string(),
                parent: parent.and_then(|it| names.binary_search(&it).ok()),
                bond,
                facts,
            }
        };
        Ok(Diagram::new("Namespaces".into(), self.0.into_iter().map(node).collect(), Vec::new()))
    }

    fn below(&self, roots: &[Name]) -> BTreeSet<Name> {
        let mut children: BTreeMap<&Name, Vec<&Name>> = BTreeMap::new();
        for (name, parent) in
            self.0.iter().filter_map(|(name, it)| Some((name, it.parent.as_ref()?)))
        {
            children.entry(parent).or_default().push(name);
        }
        let (mut found, mut open) = (BTreeSet::new(), Vec::from_iter(roots));
        while let Some(name) = open.pop() {
            found.insert(name.clone());
            open.extend(children.remove(name).into_iter().flatten());
        }
        found
    }
}
