//! Top-level teams, which take turns and are limited as a whole. A team is an outermost tenant, or
//! else a tree.

use coppice_api::StringMap;

use super::sources;
use crate::state::{Model, forest::Node, objects::Offer};

/// How often one sum may try a selector, so that it cannot hold the engine for long.
const MAX_MATCHES: usize = 100_000;

/// Returns the namespace and its ancestors, up to the root of its team.
pub(crate) fn chain<'a>(model: &'a Model, node: &'a Node) -> Vec<&'a Node> {
    let mut chain = model.forest.declared_chain(node);
    if let Some(root) = chain.iter().rposition(|node| node.root_of().is_some()) {
        chain.truncate(root + 1);
    }
    chain
}

pub(crate) fn root<'a>(model: &'a Model, node: &'a Node) -> &'a Node {
    chain(model, node).pop().unwrap_or(node)
}

/// Returns the sources in a namespace that propagate, of every kind.
pub(crate) fn offers<'a>(model: &'a Model, node: &'a Node) -> impl Iterator<Item = &'a Offer> {
    model.kinds.iter().flat_map(|(_, kind)| {
        let sources = kind.objects.sources_in(&node.name);
        sources.filter_map(|(_, source)| sources::offer(kind.mode, source).ok())
    })
}

/// Returns the bytes of all the copies of a source in `home`.
pub(crate) fn bytes_of_source(model: &Model, home: &Node, offer: &Offer) -> u64 {
    let (subtree, none) = (model.forest.subtree(&home.name), StringMap::new());
    let labels = |name: &str| model.forest.namespace(name).map_or(&none, |it| &it.labels);
    let is_selected =
        |name: &str| offer.selector.selects_everything() || offer.selector.matches(labels(name));
    bytes(offer, subtree.iter().skip(1).filter(|name| is_selected(name)).count())
}

pub(crate) fn bytes(offer: &Offer, copies: usize) -> u64 {
    (offer.content.size as u64).saturating_mul(copies as u64)
}

/// Returns the bytes that this many namespaces get from the templates of the tenant rooted at `node`.
pub(crate) fn bytes_of_templates(model: &Model, node: &Node, namespaces: usize) -> u64 {
    let each = node.root_of().and_then(|tenant| model.templates.bytes.get(tenant));
    each.map_or(0, |it| it.saturating_mul(namespaces as u64))
}

/// Returns the bytes that the sources of a team multiply into. The sum is exact only if it is over
/// `enough`: below that, a source with a selector may count as if it had none.
pub(crate) fn bytes_of_team(model: &Model, root: &Node, enough: u64) -> u64 {
    let (mut total, mut selective) = (0, Vec::new());
    for (home, descendants) in parents(model, root) {
        total += bytes_of_templates(model, home, descendants + 1);
        for offer in offers(model, home) {
            total += bytes(offer, descendants);
            selective.extend((!offer.selector.selects_everything()).then_some((
                home,
                offer,
                descendants,
            )));
        }
    }
    selective.sort_by_key(|&(_, offer, descendants)| bytes(offer, descendants));
    let mut matches = 0;
    while total > enough
        && matches < MAX_MATCHES
        && let Some((home, offer, descendants)) = selective.pop()
    {
        total -= bytes(offer, descendants).saturating_sub(bytes_of_source(model, home, offer));
        matches += descendants;
    }
    total
}

/// Returns the team's namespaces that have descendants, and how many. A tenant in a plain tree is a
/// team of its own, and counts only among the descendants.
fn parents<'a>(model: &'a Model, root: &'a Node) -> impl Iterator<Item = (&'a Node, usize)> {
    struct Visit<'a> {
        node: &'a Node,
        parent: usize,
        is_ours: bool,
        descendants: usize,
    }
    let mut visits = vec![Visit { node: root, parent: 0, is_ours: true, descendants: 0 }];
    let mut next = 0;
    while let Some(&Visit { node, is_ours, .. }) = visits.get(next) {
        let children = node.children.iter().filter(|&child| *child != root.name);
        visits.extend(children.filter_map(|child| model.forest.node(child)).map(|node| {
            let is_ours = is_ours && (root.root_of().is_some() || node.root_of().is_none());
            Visit { node, parent: next, is_ours, descendants: 0 }
        }));
        next += 1;
    }
    // Children come after their parents, so each has its whole count when it is popped.
    std::iter::from_fn(move || {
        let visit = visits.pop()?;
        if let Some(parent) = visits.get_mut(visit.parent) {
            parent.descendants += 1 + visit.descendants;
        }
        Some(visit)
    })
    .filter(|visit| visit.is_ours && visit.descendants > 0)
    .map(|visit| (visit.node, visit.descendants))
}
