//! The namespaces and their parent links.
//!
//! Links are kept as declared, so cycles and missing parents are ordinary states. Nothing derived
//! is cached: a [`Lineage`] is computed on demand. Nothing recurses, since users control the depth.

mod lineage;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use coppice_api::{KeyValue, Name, StringMap, keys};

use super::{
    deletion::{Deletion, Safeguards},
    facts::{Anchor, Hierarchy, Namespace},
};
use crate::types::{IndexMap, Settings, Tick};
pub(crate) use lineage::{Halt, Lineage};

#[derive(Debug)]
pub(crate) struct Forest {
    settings: Arc<Settings>,
    nodes: IndexMap<Name, Node>,
    /// The namespaces whose stored HierarchyConfiguration has conditions.
    troubled: BTreeSet<Name>,
    external: BTreeSet<Name>,
    /// The namespaces that have a safeguard or a deadline.
    guarded: BTreeSet<Name>,
    edits: u64,
}

/// Everything cached under one namespace name. The Namespace itself may not exist.
#[derive(Debug, Default)]
pub(crate) struct Node {
    pub name: Name,
    pub managed: bool,
    pub namespace: Option<Box<Namespace>>,
    pub hierarchy: Option<Box<Hierarchy>>,
    /// The anchors in this namespace.
    pub anchors: BTreeMap<Name, Box<Anchor>>,
    /// The namespaces that hold an anchor for this name.
    pub claimants: BTreeSet<Name>,
    pub parent: Option<Name>,
    pub children: BTreeSet<Name>,
    /// When something that the subtree inherits last changed.
    reshaped_at: Tick,
    relabelled_at: Tick,
}

/// The namespaces to requeue after a change to the forest.
#[derive(Debug)]
pub(crate) struct Impact {
    pub reach: Reach,
    /// The old and the new parent, if they differ.
    pub parents: Vec<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    /// Only derived fields changed, as when the watch delivers the controller's own write.
    Nothing,
    Namespace,
    Subtree,
}

/// The managed labels and annotations that a namespace asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Requested<'a> {
    pub labels: &'a [KeyValue],
    pub annotations: &'a [KeyValue],
}

/// The fields of a node that its subtree depends on. A change to any of them requeues the subtree.
#[derive(Default, PartialEq)]
struct Shape {
    uid: Option<Box<str>>,
    terminating: bool,
    parent: Option<Name>,
    is_subnamespace: bool,
    root_of: Option<Name>,
    awaited_parent: Option<Name>,
    unreadable: Option<String>,
    allows_cascade: bool,
    safeguards: Safeguards,
    requested: [Vec<KeyValue>; 2],
    external: Option<[StringMap; 2]>,
}

impl Node {
    /// Returns a subnamespace's parent, which overrides the one in its HierarchyConfiguration.
    pub fn subnamespace_of(&self) -> Option<&Name> {
        let namespace = self.namespace.as_ref()?;
        let ignored = namespace.external || namespace.terminating;
        namespace.subnamespace_of.as_ref().filter(|_| !ignored)
    }

    /// Returns the parent that the namespace had in a backup, or before the CRD was deleted, unless
    /// it has that parent again.
    pub fn awaited_parent(&self) -> Option<&Name> {
        let expected = self.namespace.as_ref()?.expected_parent.as_ref();
        expected.filter(|&expected| self.parent.as_ref() != Some(expected))
    }

    /// Returns the tenant whose root this namespace is.
    pub fn root_of(&self) -> Option<&str> {
        self.namespace.as_ref().filter(|_| self.managed)?.root_of()
    }

    /// Returns the Namespace if it is external, so that another system sets its tree labels.
    pub fn external(&self) -> Option<&Namespace> {
        self.namespace.as_deref().filter(|ns| ns.external)
    }

    pub fn deletion(&self) -> &Deletion {
        self.namespace.as_ref().and_then(|ns| ns.deletion.as_deref()).unwrap_or(Deletion::NONE)
    }

    pub fn terminating(&self) -> bool {
        self.namespace.as_ref().is_some_and(|ns| ns.terminating)
    }

    /// Whether the namespace exists, is managed and is not terminating, so Coppice may write in it.
    pub fn is_active(&self) -> bool {
        self.managed && self.namespace.is_some() && !self.terminating()
    }

    pub fn spec(&self) -> Option<&coppice_api::HierarchySpec> {
        self.hierarchy.as_ref()?.spec.as_ref().ok()
    }

    fn unreadable(&self) -> Option<&String> {
        self.hierarchy.as_ref()?.spec.as_ref().err()
    }

    fn allows_cascade(&self) -> bool {
        self.spec().is_some_and(|s| s.allow_cascading_deletion)
    }

    fn declared_parent(&self) -> Option<&Name> {
        if !self.managed || self.namespace.as_ref()?.external {
            return None;
        }
        let in_spec = || Some(&self.spec()?.parent).filter(|parent| !parent.is_empty());
        self.subnamespace_of().or_else(in_spec).or(self.namespace.as_ref()?.initial_parent.as_ref())
    }

    fn is_vacant(&self) -> bool {
        self.namespace.is_none()
            && self.hierarchy.is_none()
            && self.anchors.is_empty()
            && self.claimants.is_empty()
            && self.children.is_empty()
    }
}

impl Forest {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self {
            settings,
            nodes: IndexMap::default(),
            troubled: BTreeSet::new(),
            external: BTreeSet::new(),
            guarded: BTreeSet::new(),
            edits: 0,
        }
    }

    pub fn node(&self, name: &str) -> Option<&Node> {
        self.nodes.get(name)
    }

    /// Returns a number that changes whenever the forest does.
    pub fn edits(&self) -> u64 {
        self.edits
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.nodes.values()
    }

    pub fn names(&self) -> Vec<Name> {
        self.nodes.keys().cloned().collect()
    }

    pub fn namespace(&self, name: &str) -> Option<&Namespace> {
        self.node(name)?.namespace.as_deref()
    }

    pub fn anchor(&self, parent: &str, name: &str) -> Option<&Anchor> {
        Some(self.node(parent)?.anchors.get(name)?)
    }

    /// The anchor of a subnamespace.
    pub fn anchor_of(&self, node: &Node) -> Option<&Anchor> {
        self.anchor(node.subnamespace_of()?, &node.name)
    }

    /// Whether the namespace is being deleted, or its anchor is.
    pub fn is_going(&self, node: &Node) -> bool {
        node.terminating() || self.anchor_of(node).is_some_and(Anchor::terminating)
    }

    /// The nodes whose stored HierarchyConfiguration has conditions, in order of name.
    pub fn troubled(&self) -> impl Iterator<Item = &Node> {
        self.troubled.iter().filter_map(|name| self.node(name))
    }

    /// Whether any namespace has a safeguard or a deadline. If none has, no walk need look for one.
    pub fn has_safeguards(&self) -> bool {
        !self.guarded.is_empty()
    }

    /// Returns an external root whose tree labels list `name` as an ancestor.
    pub fn external_root_naming(&self, name: &Name) -> Option<&Name> {
        let label = keys::tree_label(name);
        let has_label =
            |root: &Name| self.namespace(root).is_some_and(|ns| ns.labels.contains_key(&label));
        self.external.iter().find(|&root| root != name && has_label(root))
    }

    /// Returns the managed labels and annotations that a namespace requests. While a subnamespace
    /// has an anchor, the anchor's lists override those in its HierarchyConfiguration.
    pub fn requested<'a>(&'a self, node: &'a Node) -> Requested<'a> {
        let anchored = self.anchor_of(node).and_then(|a| a.spec.as_ref().ok());
        let lists = (anchored.map(|spec| (&spec.labels, &spec.annotations)))
            .or_else(|| node.spec().map(|spec| (&spec.labels, &spec.annotations)));
        lists.map_or_else(Requested::default, |(labels, annotations)| Requested {
            labels,
            annotations,
        })
    }

    /// The namespace and its descendants, parents first.
    pub fn subtree(&self, root: &Name) -> Vec<Name> {
        let mut found = vec![root.clone()];
        let mut visited = 0;
        while let Some(name) = found.get(visited) {
            let children = self.node(name).into_iter().flat_map(|node| &node.children);
            // Each node has one parent, so any reachable cycle goes through the root.
            found.extend(children.filter(|&child| child != root).cloned());
            visited += 1;
        }
        found
    }

    pub fn set_namespace(&mut self, name: &Name, to: Option<Box<Namespace>>, at: Tick) -> Impact {
        set_membership(&mut self.external, name, to.as_ref().is_some_and(|ns| ns.external));
        set_membership(
            &mut self.guarded,
            name,
            to.as_ref().is_some_and(|ns| ns.deletion.is_some()),
        );
        self.edit(name, at, |forest| forest.entry(name).namespace = to)
    }

    pub fn set_hierarchy(&mut self, name: &Name, to: Option<Box<Hierarchy>>, at: Tick) -> Impact {
        let has_conditions = to.as_ref().is_some_and(|h| !h.status.conditions.is_empty());
        set_membership(&mut self.troubled, name, has_conditions);
        self.edit(name, at, |forest| forest.entry(name).hierarchy = to)
    }

    /// Stores or removes an anchor, and returns the impact on the namespace that the anchor names.
    pub fn set_anchor(
        &mut self,
        parent: &Name,
        name: &Name,
        to: Option<Box<Anchor>>,
        at: Tick,
    ) -> Impact {
        let impact = self.edit(name, at, |forest| {
            if let Some(anchor) = to {
                forest.entry(parent).anchors.insert(name.clone(), anchor);
                forest.entry(name).claimants.insert(parent.clone());
            } else {
                forest.entry(parent).anchors.remove(name);
                forest.entry(name).claimants.remove(parent);
            }
        });
        self.prune(parent);
        impact
    }

    fn edit(&mut self, name: &Name, at: Tick, change: impl FnOnce(&mut Self)) -> Impact {
        let (shape, labels) = (self.shape(name), self.own_labels(name));
        change(self);
        self.edits += 1;
        let parents = self.relink(name);
        let reach = if self.shape(name) != shape {
            self.entry(name).reshaped_at = at;
            Reach::Subtree
        } else if self.own_labels(name) != labels {
            self.entry(name).relabelled_at = at;
            Reach::Namespace
        } else {
            Reach::Nothing
        };
        self.prune(name);
        Impact { reach, parents }
    }

    /// Links the node to its declared parent. Returns the old and the new parent, if they differ.
    fn relink(&mut self, name: &Name) -> Vec<Name> {
        let node = self.entry(name);
        let new = node.declared_parent().cloned();
        let old = std::mem::replace(&mut node.parent, new.clone());
        if old == new {
            return Vec::new();
        }
        if let Some(old) = &old {
            self.entry(old).children.remove(name);
            self.prune(old);
        }
        if let Some(new) = &new {
            self.entry(new).children.insert(name.clone());
        }
        old.into_iter().chain(new).collect()
    }

    fn shape(&self, name: &str) -> Shape {
        let Some(node) = self.node(name) else {
            return Shape::default();
        };
        let requested = self.requested(node);
        Shape {
            uid: node.namespace.as_ref().map(|ns| ns.preconditions.uid.clone()),
            terminating: node.terminating(),
            parent: node.parent.clone(),
            awaited_parent: node.awaited_parent().cloned(),
            is_subnamespace: node.subnamespace_of().is_some(),
            root_of: node.root_of().map(Name::from),
            unreadable: node.unreadable().cloned(),
            allows_cascade: node.allows_cascade(),
            safeguards: node.deletion().safeguards,
            requested: [requested.labels.to_vec(), requested.annotations.to_vec()],
            external: (node.external())
                .map(|ns| [ns.labels.clone(), ns.managed_annotations.clone()]),
        }
    }

    /// Returns the namespace's labels, without those that Coppice derives.
    pub fn own_labels(&self, name: &str) -> StringMap {
        let derived = |key: &str| {
            key == keys::INCLUDED_NAMESPACE
                || keys::tree_label_ancestor(key).is_some()
                || self.settings.manages_label(key)
        };
        let labels =
            self.namespace(name).into_iter().flat_map(Namespace::labels_apart_from_tenants);
        (labels.filter(|(key, _)| !derived(key)))
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect()
    }

    fn entry(&mut self, name: &Name) -> &mut Node {
        self.nodes.entry(name.clone()).or_insert_with(|| Node {
            name: name.clone(),
            managed: self.settings.manages(name),
            ..Node::default()
        })
    }

    fn prune(&mut self, name: &str) {
        if self.node(name).is_some_and(Node::is_vacant) {
            self.nodes.swap_remove(name);
        }
    }
}

fn set_membership(set: &mut BTreeSet<Name>, name: &Name, is_member: bool) {
    if is_member {
        set.insert(name.clone());
    } else {
        set.remove(name);
    }
}
