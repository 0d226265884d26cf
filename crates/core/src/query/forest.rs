//! A read-only view of the namespaces, for commands that show or walk the tree.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{
    Anchor, AnchorState, Condition, Hierarchy, Metadata, Name, Quota, package::Install,
    tenant::Tenant,
};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    json::field,
    state::{WatchedKind, host_kinds, referent_kinds},
    types::conditions::Reason,
};

/// The namespaces, each with the Coppice objects that belong to it.
///
/// A team cannot list everything, so a query holds whatever it has been given and reports the
/// statuses that the controller has recorded. It derives nothing that needs the whole cluster.
#[derive(Debug, Default)]
pub struct Query(BTreeMap<Name, NamespaceView>);

/// What a [`Query`] has been given about one namespace.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct NamespaceView {
    /// The Namespace's own metadata, if it exists and was read.
    pub metadata: Option<Metadata>,
    /// The namespace's HierarchyConfiguration.
    pub hierarchy: Option<Hierarchy>,
    /// The SubnamespaceAnchors in the namespace.
    pub anchors: Vec<Anchor>,
    /// The HierarchicalResourceQuotas in the namespace.
    pub quotas: Vec<Quota>,
    /// The PackageInstalls in the namespace.
    pub installs: Vec<Install>,
    /// The Tenants that name the namespace as their root.
    pub tenants: Vec<Tenant>,
}

/// Which edges a walk down the tree follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Edges {
    /// The parent that each namespace declares, which is right even while the controller is down.
    Declared,
    /// The children that the controller has recorded, which include those that were not read.
    Recorded,
}

impl Query {
    /// Adds an object of this kind. One that does not parse is skipped, so it cannot hide the rest.
    pub fn add(&mut self, kind: &str, object: &Value) {
        self.try_add(kind, object);
    }

    fn try_add(&mut self, kind: &str, object: &Value) -> Option<()> {
        fn read<T: DeserializeOwned>(object: &Value) -> Option<T> {
            T::deserialize(object).ok()
        }
        let metadata: Metadata = field(object, "metadata").ok()?;
        let home = metadata.namespace.clone();
        match WatchedKind::named(kind)? {
            WatchedKind::Namespace => {
                self.entry(metadata.name.clone()).metadata = Some(metadata.clone())
            }
            WatchedKind::Tenant => {
                let tenant: Tenant = read(object)?;
                self.entry(tenant.spec.root(&metadata.name).clone()).tenants.push(tenant);
            }
            WatchedKind::Hierarchy => self.entry(home?).hierarchy = read(object),
            WatchedKind::Anchor => self.entry(home?).anchors.extend(read(object)),
            WatchedKind::Quota => self.entry(home?).quotas.extend(read(object)),
            WatchedKind::Install => self.entry(home?).installs.extend(read(object)),
            WatchedKind::Config
            | WatchedKind::GeneratedQuota
            | WatchedKind::TenantOwner
            | WatchedKind::Package
            | WatchedKind::PackagePart
            | WatchedKind::Definition
            | host_kinds!()
            | WatchedKind::Volume
            | referent_kinds!() => {}
        }
        Some(())
    }

    /// Adds a namespace of which only the name is known.
    pub fn add_name(&mut self, name: Name) {
        self.entry(name);
    }

    fn entry(&mut self, name: Name) -> &mut NamespaceView {
        self.0.entry(name).or_default()
    }

    /// The namespace of this name.
    pub fn get(&self, name: &str) -> Option<&NamespaceView> {
        self.0.get(name)
    }

    /// Every namespace, in order of name.
    pub fn iter(&self) -> impl Iterator<Item = (&Name, &NamespaceView)> {
        self.0.iter()
    }

    /// Keeps only the namespaces for which `keep` returns true.
    pub fn retain(&mut self, keep: impl Fn(&NamespaceView) -> bool) {
        self.0.retain(|_, view| keep(view));
    }

    /// Keeps only `roots` and their descendants.
    pub fn subtrees(mut self, roots: &[Name], edges: Edges) -> Self {
        let mut children: BTreeMap<Name, Vec<Name>> = BTreeMap::new();
        for (name, view) in &self.0 {
            match (edges, view.parent()) {
                (Edges::Declared, None) => {}
                (Edges::Declared, Some(parent)) => {
                    children.entry(parent.clone()).or_default().push(name.clone());
                }
                (Edges::Recorded, _) => {
                    children
                        .entry(name.clone())
                        .or_default()
                        .extend(view.children().into_iter().cloned());
                }
            }
        }
        let (mut kept, mut waiting) = (BTreeMap::new(), roots.to_vec());
        while let Some(name) = waiting.pop() {
            waiting.extend(children.remove(&name).unwrap_or_default());
            kept.extend(self.0.remove_entry(&name));
        }
        Self(kept)
    }

    /// The namespaces that are nobody's recorded child, and the members of cycles.
    pub fn roots(&self) -> Vec<Name> {
        let children: BTreeSet<&Name> = self.0.values().flat_map(NamespaceView::children).collect();
        let roots =
            self.iter().filter(|(name, view)| !children.contains(name) || view.is_in_cycle());
        roots.map(|(name, _)| name.clone()).collect()
    }
}

impl NamespaceView {
    /// Returns the parent that the namespace's HierarchyConfiguration declares.
    pub fn parent(&self) -> Option<&Name> {
        Some(&self.hierarchy.as_ref()?.spec.parent).filter(|parent| !parent.is_empty())
    }

    /// Returns the children in the HierarchyConfiguration's status, and those of ready anchors. An
    /// anchor can be ready a moment before that status is updated.
    pub fn children(&self) -> BTreeSet<&Name> {
        let mut children = self.subnamespaces();
        children.extend(self.hierarchy.iter().flat_map(|it| &it.status.children));
        children
    }

    /// Returns the children that the namespace's anchors have created.
    pub fn subnamespaces(&self) -> BTreeSet<&Name> {
        let ready = self.anchors.iter().filter(|it| it.status.status == Some(AnchorState::Ok));
        ready.map(|anchor| &anchor.metadata.name).collect()
    }

    /// Returns the children whose anchors expire, each with its deadline.
    pub fn expiries(&self) -> BTreeMap<&Name, Timestamp> {
        let ready = self.anchors.iter().filter(|it| it.status.status == Some(AnchorState::Ok));
        ready.filter_map(|it| Some((&it.metadata.name, it.metadata.expires_at()?))).collect()
    }

    /// Returns the conditions of the namespace's HierarchyConfiguration.
    pub fn conditions(&self) -> &[Condition] {
        self.hierarchy.as_ref().map_or(&[], |it| &it.status.conditions)
    }

    /// Whether the controller reports that the namespace is its own ancestor.
    pub fn is_in_cycle(&self) -> bool {
        self.conditions().iter().any(|condition| condition.reason == Reason::InCycle.name())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn query(records: &[(&str, &str, &[&str])]) -> Query {
        let mut query = Query::default();
        for (name, parent, children) in records {
            let record = json!({
                "metadata": {"name": "hierarchy", "namespace": name},
                "spec": {"parent": parent},
                "status": {"children": children},
            });
            query.add("HierarchyConfiguration", &record);
        }
        query
    }

    fn names(query: &Query) -> Vec<&str> {
        query.iter().map(|(name, _)| name.as_str()).collect()
    }

    #[test]
    fn a_subtree_follows_the_edges_that_are_asked_for() {
        // The controller has not yet seen that "old" has left and "new" has come.
        let records: [(&str, &str, &[&str]); 3] =
            [("team", "", &["old"]), ("old", "", &[]), ("new", "team", &[])];
        let below = |edges| query(&records).subtrees(&["team".into()], edges);
        assert_eq!(names(&below(Edges::Declared)), ["new", "team"]);
        assert_eq!(names(&below(Edges::Recorded)), ["old", "team"]);
    }

    #[test]
    fn a_walk_ends_in_a_cycle() {
        for edges in [Edges::Declared, Edges::Recorded] {
            let cycle = query(&[("a", "b", &["b"]), ("b", "a", &["a"]), ("c", "", &[])]);
            assert_eq!(names(&cycle.subtrees(&["a".into()], edges)), ["a", "b"]);
        }
    }

    #[test]
    fn an_unreadable_object_hides_no_other() {
        let mut query = query(&[("team", "", &["dev"])]);
        let metadata = json!({"name": "x", "namespace": "team"});
        query.add("SubnamespaceAnchor", &json!({"metadata": metadata, "spec": 7}));
        let team = query.get("team").unwrap();
        assert_eq!((team.anchors.len(), team.children().len()), (0, 1));
    }
}
