//! The ownership graph. No function recurses, and each pass is linear in nodes and edges.

use std::ops::{Index, IndexMut};

use coppice_api::Name;
use serde_json::Value;

use crate::{Address, HashMap, Object};

/// The most roots recorded per node. Without a cap, widely shared nodes would cost quadratic space.
const MAX_ROOTS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(usize);

/// A value for each node of one graph.
#[derive(Debug)]
pub(crate) struct PerNode<T>(Vec<T>);

#[derive(Debug)]
pub(crate) struct Graph {
    nodes: PerNode<Node>,
    by_uid: HashMap<Name, NodeId>,
}

#[derive(Debug)]
pub(crate) struct Node {
    body: Body,
    pub owners: Vec<Edge>,
    pub dependents: Vec<Edge>,
}

#[derive(Debug)]
enum Body {
    Seen(Object),
    /// An owner that was not listed. Its namespace is guessed from its first dependent.
    Virtual(Address),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub to: NodeId,
    pub bond: Bond,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bond {
    /// An ownerReference.
    Owner { controller: bool, block_owner_deletion: bool },
    /// An implied dependency that affects selection and order, and is never written to an object.
    Soft,
}

#[expect(clippy::indexing_slicing, reason = "ids come only from the graph that sized the table")]
impl<T> Index<NodeId> for PerNode<T> {
    type Output = T;

    fn index(&self, id: NodeId) -> &T {
        &self.0[id.0]
    }
}

#[expect(clippy::indexing_slicing, reason = "as for Index")]
impl<T> IndexMut<NodeId> for PerNode<T> {
    fn index_mut(&mut self, id: NodeId) -> &mut T {
        &mut self.0[id.0]
    }
}

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}

impl Edge {
    pub fn is_hard(&self) -> bool {
        self.bond != Bond::Soft
    }
}

impl Node {
    fn new(body: Body) -> Self {
        Self { body, owners: Vec::new(), dependents: Vec::new() }
    }

    pub fn object(&self) -> Option<&Object> {
        match &self.body {
            Body::Seen(object) => Some(object),
            Body::Virtual(_) => None,
        }
    }

    pub fn address(&self) -> &Address {
        match &self.body {
            Body::Seen(object) => &object.address,
            Body::Virtual(address) => address,
        }
    }

    /// Returns the owners from the node's ownerReferences, in their order.
    pub fn hard_owners(&self) -> impl Iterator<Item = NodeId> {
        self.owners.iter().filter(|edge| edge.is_hard()).map(|edge| edge.to)
    }

    pub fn hard_dependents(&self) -> impl Iterator<Item = NodeId> {
        self.dependents.iter().filter(|edge| edge.is_hard()).map(|edge| edge.to)
    }
}

impl Graph {
    /// Builds the graph. Two API groups can serve one object, so only the first with a UID is kept.
    pub fn new(objects: Vec<Object>) -> Self {
        let nodes = PerNode(Vec::with_capacity(objects.len()));
        let mut graph = Self { nodes, by_uid: HashMap::default() };
        graph.by_uid.reserve(objects.len());
        for object in objects {
            let (uid, references) = (object.uid.clone(), object.owners().len());
            let id = graph.node(uid, || Body::Seen(object));
            graph.nodes[id].owners.reserve_exact(references);
        }
        for id in graph.ids() {
            let Some(object) = graph[id].object() else { continue };
            let read = |reference: &Value| {
                let flag = |name: &str| reference.get(name) == Some(&Value::Bool(true));
                let (controller, block_owner_deletion) =
                    (flag("controller"), flag("blockOwnerDeletion"));
                let uid = reference.get("uid").and_then(Value::as_str).unwrap_or_default();
                let unseen = || (uid.into(), Address::referred_to(reference, object.namespace()));
                (
                    graph.find(uid).ok_or_else(unseen),
                    Bond::Owner { controller, block_owner_deletion },
                )
            };
            for (owner, bond) in object.owners().iter().map(read).collect::<Vec<_>>() {
                let owner = owner.unwrap_or_else(|(uid, at)| graph.node(uid, || Body::Virtual(at)));
                graph.join(id, owner, bond);
            }
        }
        graph
    }

    fn node(&mut self, uid: Name, body: impl FnOnce() -> Body) -> NodeId {
        *self.by_uid.entry(uid).or_insert_with(|| {
            self.nodes.0.push(Node::new(body()));
            NodeId(self.nodes.0.len() - 1)
        })
    }

    pub fn join(&mut self, dependent: NodeId, owner: NodeId, bond: Bond) {
        self.nodes[dependent].owners.push(Edge { to: owner, bond });
        self.nodes[owner].dependents.push(Edge { to: dependent, bond });
    }

    pub fn find(&self, uid: &str) -> Option<NodeId> {
        self.by_uid.get(uid).copied()
    }

    pub fn ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.0.len()).map(NodeId)
    }

    pub fn objects(&self) -> impl Iterator<Item = (NodeId, &Object)> {
        self.ids().filter_map(|id| Some((id, self[id].object()?)))
    }

    /// The objects of some kinds, by address.
    pub fn directory(&self, kinds: &[(&str, &str)]) -> HashMap<Address, NodeId> {
        let objects = self.objects().filter(|(_, object)| kinds.contains(&object.id()));
        objects.map(|(id, object)| (object.address.clone(), id)).collect()
    }

    pub fn table<T>(&self, value: impl FnMut(NodeId) -> T) -> PerNode<T> {
        PerNode(self.ids().map(value).collect())
    }

    /// Marks the seeds, and every node that is reachable from them through `next`.
    pub fn closure<'a, I: Iterator<Item = NodeId>>(
        &'a self,
        seeds: impl IntoIterator<Item = NodeId>,
        next: impl Fn(&'a Node) -> I,
    ) -> PerNode<bool> {
        let (mut reached, mut open) = (self.table(|_| false), Vec::from_iter(seeds));
        while let Some(id) = open.pop() {
            if !std::mem::replace(&mut reached[id], true) {
                open.extend(next(&self[id]));
            }
        }
        reached
    }

    /// Returns, for each node, the nearest of these roots above it, along both hard and soft edges.
    pub fn membership(&self, roots: &[NodeId]) -> PerNode<Vec<NodeId>> {
        let mut membership = self.table(|_| Vec::new());
        roots.iter().for_each(|&root| membership[root] = vec![root]);
        for &root in roots {
            let mut open = vec![root];
            while let Some(id) = open.pop() {
                for &Edge { to, .. } in &self[id].dependents {
                    let known = &mut membership[to];
                    if known.len() < MAX_ROOTS && !known.contains(&root) && !known.contains(&to) {
                        known.push(root);
                        open.push(to);
                    }
                }
            }
        }
        membership
    }
}
