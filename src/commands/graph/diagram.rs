//! A diagram that is independent of the output format: trees of boxes, and extra arrows.

use serde::Serialize;

#[derive(Serialize)]
pub struct Diagram {
    pub(super) title: String,
    /// The nodes in depth-first order, with each parent before its descendants.
    pub(super) nodes: Vec<Node>,
    pub(super) arrows: Vec<Arrow>,
}

#[derive(Default, Serialize)]
pub struct Node {
    pub name: String,
    pub parent: Option<usize>,
    /// How the node is attached to its parent.
    pub bond: Bond,
    pub facts: Vec<Fact>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Bond {
    /// The node is deleted with its parent, as a subnamespace or an owned object is.
    Firm,
    #[default]
    Loose,
}

#[derive(Clone, Copy, Serialize)]
pub struct Arrow {
    pub from: usize,
    pub to: usize,
    pub bond: Bond,
}

#[derive(Serialize)]
pub struct Fact {
    pub topic: Topic,
    pub text: String,
    /// How full a quota is, from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Topic {
    Tenant,
    Owner,
    Quota,
    Package,
    Disposition,
    Problem,
}

impl Topic {
    pub fn says(self, text: String) -> Fact {
        Fact { topic: self, text, share: None }
    }
}

impl Node {
    pub(super) fn has(&self, topic: Topic) -> bool {
        self.facts.iter().any(|fact| fact.topic == topic)
    }
}

impl Diagram {
    /// Orders `nodes`, whose parents are indexes into it. In a cycle, one link becomes an arrow.
    pub fn new(title: String, nodes: Vec<Node>, mut arrows: Vec<Arrow>) -> Self {
        let mut children = vec![Vec::new(); nodes.len()];
        for (index, node) in nodes.iter().enumerate() {
            node.parent
                .and_then(|it| children.get_mut(it))
                .into_iter()
                .for_each(|all| all.push(index));
        }
        let (roots, others): (Vec<usize>, Vec<usize>) =
            (0..nodes.len()).partition(|&it| nodes.get(it).is_some_and(|it| it.parent.is_none()));
        let mut places = vec![0; nodes.len()];
        let (mut waiting, mut ordered) = (Vec::from_iter(nodes.into_iter().map(Some)), Vec::new());
        for start in roots.into_iter().chain(others) {
            let mut open = vec![(start, None)];
            while let Some((index, parent)) = open.pop() {
                let Some(node) = waiting.get_mut(index).and_then(Option::take) else { continue };
                arrows.extend(node.parent.filter(|_| parent.is_none()).map(|from| Arrow {
                    from,
                    to: index,
                    bond: node.bond,
                }));
                places.get_mut(index).into_iter().for_each(|place| *place = ordered.len());
                open.extend(
                    children
                        .get(index)
                        .into_iter()
                        .flatten()
                        .rev()
                        .map(|&child| (child, Some(ordered.len()))),
                );
                ordered.push(Node { parent, ..node });
            }
        }
        let moved =
            |it: Arrow| Some(Arrow { from: *places.get(it.from)?, to: *places.get(it.to)?, ..it });
        Self { title, nodes: ordered, arrows: arrows.into_iter().filter_map(moved).collect() }
    }

    /// Returns the arrows from parents to children, followed by the extra arrows.
    pub(super) fn all_arrows(&self) -> impl Iterator<Item = Arrow> {
        let branches = self
            .nodes
            .iter()
            .enumerate()
            .filter_map(|(to, it)| Some(Arrow { from: it.parent?, to, bond: it.bond }));
        branches.chain(self.arrows.iter().copied())
    }
}
