//! Walks from a namespace up to its root.

use coppice_api::Name;

use super::{Forest, Node};
use crate::types::Tick;

/// A namespace and its ancestors, up to the root or to the namespace that causes a halt.
#[derive(Debug)]
pub(crate) struct Lineage<'a> {
    pub node: &'a Node,
    /// The ancestors, nearest first.
    pub ancestors: Vec<&'a Node>,
    /// Why the walk stopped before it reached a root.
    pub halt: Option<Halt<'a>>,
}

#[derive(Debug)]
pub(crate) enum Halt<'a> {
    ParentMissing(&'a Name),
    /// The parent is terminating. Its sources will be deleted with it, but their copies must stay.
    ParentTerminating(&'a Name),
    ParentUnmanaged(&'a Name),
    /// The namespaces in the cycle, each followed by its parent.
    Cycle(Vec<&'a Name>),
    Unreadable(&'a str),
}

impl<'a> Lineage<'a> {
    /// The namespace, then its ancestors.
    pub fn chain(&self) -> impl Iterator<Item = &'a Node> {
        std::iter::once(self.node).chain(self.ancestors.iter().copied())
    }

    pub fn top(&self) -> &'a Node {
        self.ancestors.last().copied().unwrap_or(self.node)
    }

    /// Whether the top namespace's parent has yet to be restored, so copies from above must stay.
    pub fn awaits_ancestors(&self) -> bool {
        self.top().awaited_parent().is_some()
    }

    /// Whether the lineage reaches a real root.
    pub fn is_whole(&self) -> bool {
        self.halt.is_none() && !self.awaits_ancestors()
    }

    /// Returns the tick of the last event that could change which sources reach the namespace.
    pub fn changed_at(&self) -> Tick {
        let reshaped = self.chain().map(|node| node.reshaped_at);
        reshaped.fold(self.node.relabelled_at, Tick::max)
    }
}

impl Forest {
    pub fn lineage<'a>(&'a self, node: &'a Node) -> Lineage<'a> {
        let mut halt = None;
        let (mut chain, cycle) = climb(node, |node| {
            self.step_up(node).unwrap_or_else(|reason| {
                halt = Some(reason);
                None
            })
        });
        if let Some(entry) = cycle {
            let members = chain.iter().skip(entry).map(|node| &node.name);
            halt = Some(Halt::Cycle(members.collect()));
            chain.truncate(entry + 1);
        }
        chain.remove(0);
        Lineage { node, ancestors: chain, halt }
    }

    /// Returns the namespace and its declared ancestors, each once, even past a halt.
    pub fn declared_chain<'a>(&'a self, node: &'a Node) -> Vec<&'a Node> {
        let existing = |node: &&Node| node.namespace.is_some() && node.managed;
        climb(node, |node| self.node(node.parent.as_ref()?).filter(existing)).0
    }

    /// Whether the namespace or an ancestor allows cascading deletion.
    pub fn cascade_allowed(&self, node: &Node) -> bool {
        (self.declared_chain(node).into_iter()).any(Node::allows_cascade)
    }

    fn step_up<'a>(&'a self, node: &'a Node) -> Result<Option<&'a Node>, Halt<'a>> {
        if let Some(reason) = node.unreadable() {
            return Err(Halt::Unreadable(reason));
        }
        let Some(name) = &node.parent else {
            return Ok(None);
        };
        match self.node(name) {
            Some(parent) if !parent.managed => Err(Halt::ParentUnmanaged(name)),
            Some(parent) if parent.terminating() => Err(Halt::ParentTerminating(name)),
            Some(parent) if parent.namespace.is_some() => Ok(Some(parent)),
            _ => Err(Halt::ParentMissing(name)),
        }
    }
}

/// Follows `up` until it ends or repeats. Returns each node once, and where a cycle begins.
///
/// This is Brent's method, which needs no set of visited nodes.
fn climb<'a>(
    start: &'a Node,
    mut up: impl FnMut(&'a Node) -> Option<&'a Node>,
) -> (Vec<&'a Node>, Option<usize>) {
    let mut chain = vec![start];
    let (mut current, mut checkpoint, mut checkpoint_index) = (start, start, 0);
    while let Some(next) = up(current) {
        let index = chain.len();
        chain.push(next);
        if std::ptr::eq(next, checkpoint) {
            let period = index - checkpoint_index;
            let mut pairs = chain.iter().zip(chain.iter().skip(period));
            let entry = pairs.position(|(&a, &b)| std::ptr::eq(a, b));
            chain.truncate(entry.unwrap_or(0) + period);
            return (chain, entry);
        }
        if index.is_power_of_two() {
            (checkpoint, checkpoint_index) = (next, index);
        }
        current = next;
    }
    (chain, None)
}
