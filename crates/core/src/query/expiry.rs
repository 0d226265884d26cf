//! When a subnamespace expires, and what keeps it after that.

use coppice_api::keys;
use jiff::Timestamp;

use super::deletion;
use crate::state::{Model, forest::Node};

pub(crate) fn deadline(model: &Model, node: &Node) -> Option<Timestamp> {
    model.forest.anchor_of(node)?.expires_at
}

/// Returns why the subnamespace stays. The controller is exempt from admission and nobody is there to
/// consent, so this covers all that admission asks of whoever deletes an anchor.
pub(crate) fn obstacle(model: &Model, node: &Node, now: Timestamp) -> Option<String> {
    deletion::obstacle(model, node).or_else(|| {
        let subtree = model.forest.subtree(&node.name);
        subtree.iter().filter_map(|name| model.forest.node(name)).find_map(|it| {
            let (name, namespace) = (&it.name, it.namespace.as_ref()?);
            if let Some(tenant) = namespace.root_of() {
                return Some(format!("namespace {name:?} is the root of tenant {tenant:?}"));
            }
            if let Some(later) = deadline(model, it).filter(|&deadline| deadline > now) {
                return Some(format!("namespace {name:?} is below it, and has until {later}"));
            }
            let is_cordoned = namespace.labels.contains_key(keys::CORDONED);
            is_cordoned.then(|| format!("the tenant of namespace {name:?} is cordoned"))
        })
    })
}
