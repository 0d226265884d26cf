//! What keeps a namespace from being deleted, and for how long.

use std::{fmt, time::Duration};

use coppice_api::{Name, keys};
use jiff::Timestamp;

use super::tenancy;
use crate::{
    state::{
        Model,
        deletion::{Protect, Safeguards},
        forest::Node,
        tenants::pinned_by,
    },
    types::after,
};

/// Why a namespace cannot be deleted. It displays as a sentence that says who can lift it.
pub(crate) struct Protection<'a> {
    pub covered: &'a Node,
    /// The namespace that has the key.
    pub holder: &'a Node,
    /// The tenant that pins the key there.
    pub tenant: Option<&'a str>,
}

impl<'a> Protection<'a> {
    pub fn from(holder: &'a Node, covered: &'a Node) -> Self {
        let pinned = |ns| pinned_by(ns, keys::PROTECT);
        let tenant = holder.namespace.as_ref().and_then(|ns| pinned(&ns.tenant_annotations));
        Self { covered, holder, tenant }
    }
}

impl fmt::Display for Protection<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (covered, holder) = (&self.covered.name, &self.holder.name);
        write!(f, "namespace {covered:?} is protected by {}", keys::PROTECT)?;
        if holder != covered {
            write!(f, " on {holder:?}")?;
        }
        match self.tenant {
            Some(tenant) => write!(f, "; anyone who may update Tenant {tenant:?} can lift that"),
            None => write!(f, "; anyone who may update Namespace {holder:?} can lift that"),
        }
    }
}

/// Returns the safeguards that each Tenant pins on the namespace, which may not be written yet.
fn pins<'a>(model: &'a Model, node: &'a Node) -> impl Iterator<Item = (&'a str, Safeguards)> {
    let around = model.tenants.are_in_use().then(|| tenancy::around_node(model, node));
    around.into_iter().flatten().filter_map(move |it| {
        let (spec, labels) = (it.object(model)?.spec, &node.namespace.as_ref()?.labels);
        let pinned = tenancy::own_metadata(spec, it.tenant, &node.name, labels);
        Some((it.tenant, Safeguards::read(&pinned.labels, &pinned.annotations)))
    })
}

/// Returns the ancestors that protect their whole subtrees, nearest first.
pub(crate) fn protectors<'a>(model: &'a Model, node: &'a Node) -> impl Iterator<Item = &'a Node> {
    let chain = model.forest.has_safeguards().then(|| model.forest.declared_chain(node));
    let ancestors = chain.into_iter().flatten().skip(1);
    ancestors.filter(|it| it.deletion().safeguards.protect == Some(Protect::Subtree))
}

/// Returns the protection that the Namespaces record for this one.
pub(crate) fn recorded_protection<'a>(model: &'a Model, node: &'a Node) -> Option<Protection<'a>> {
    let own = node.deletion().safeguards.protect.map(|_| node);
    let holder = own.or_else(|| protectors(model, node).next())?;
    (!node.deletion().is_allowed).then(|| Protection::from(holder, node))
}

/// Returns the protection of the namespace, or of a subnamespace that would be deleted with it.
pub(crate) fn protection<'a>(model: &'a Model, node: &'a Node) -> Option<Protection<'a>> {
    let recorded = guarded_cascade(model, node).find_map(|it| recorded_protection(model, it));
    recorded.or_else(|| {
        let (tenant, _) = pins(model, node).find(|(_, pinned)| pinned.protect.is_some())?;
        let pinned = Protection { covered: node, holder: node, tenant: Some(tenant) };
        (!node.deletion().is_allowed).then_some(pinned)
    })
}

/// Returns the namespace, and the subnamespaces that its deletion would reach. Only their
/// safeguards matter to the callers, so this is empty if there are none anywhere.
fn guarded_cascade<'a>(model: &'a Model, top: &'a Node) -> impl Iterator<Item = &'a Node> {
    let mut open = Vec::from_iter(model.forest.has_safeguards().then_some(top));
    std::iter::from_fn(move || {
        let node = open.pop()?;
        // Each node has one parent, so any cycle goes through the top.
        let below = node.children.iter().filter(|&child| *child != top.name);
        let below = below.filter_map(|child| model.forest.node(child));
        open.extend(below.filter(|child| child.subnamespace_of().is_some()));
        Some(node)
    })
}

/// Returns the longest grace period of the namespace, its ancestors, and the subnamespaces that
/// would be deleted with it.
pub(crate) fn grace(model: &Model, node: &Node) -> Duration {
    let chain = model.forest.has_safeguards().then(|| model.forest.declared_chain(node));
    let chain = chain.unwrap_or_default();
    // The subnamespaces of one whose grace period has ended have had theirs too.
    let has_ended = chain.iter().any(|it| it.terminating() && it.deletion().deadline.is_some());
    if has_ended || node.deletion().is_allowed {
        return Duration::ZERO;
    }
    let recorded = chain.into_iter().chain(guarded_cascade(model, node));
    let all = recorded.map(|it| it.deletion().safeguards).chain(pins(model, node).map(|it| it.1));
    all.map(|safeguards| safeguards.grace).max().unwrap_or_default()
}

/// Returns a namespace whose own key gives this one a grace period.
pub(crate) fn grace_holder<'a>(model: &'a Model, node: &'a Node) -> Option<&'a Node> {
    let mut all = model.forest.declared_chain(node).into_iter().chain(guarded_cascade(model, node));
    all.find(|it| !it.deletion().safeguards.grace.is_zero())
}

/// Returns when the namespace may be deleted if its anchor or Tenant was at `deleted_at`, or `None`
/// if it has no grace period.
pub(crate) fn grace_end(model: &Model, node: &Node, deleted_at: &str) -> Option<Timestamp> {
    let grace = Some(grace(model, node)).filter(|grace| !grace.is_zero())?;
    // A deletionTimestamp is rounded down to the second.
    let end = after(deleted_at.parse().unwrap_or(Timestamp::MAX), grace.saturating_add(SECOND));
    Timestamp::from_second(end.as_second()).ok()
}

const SECOND: Duration = Duration::from_secs(1);

/// Returns the deadline of a subnamespace whose anchor was deleted, and has not come back.
pub(crate) fn deadline(model: &Model, node: &Node) -> Option<Timestamp> {
    let is_anchored = || model.forest.anchor_of(node).is_some_and(|it| !it.terminating());
    let is_pending =
        |_: &Timestamp| node.managed && node.subnamespace_of().is_some() && !is_anchored();
    node.deletion().deadline.filter(is_pending)
}

/// Returns why a namespace is not deleted at its deadline. Nobody consents then, so the deletion
/// may leave no orphan.
pub(crate) fn obstacle(model: &Model, node: &Node) -> Option<String> {
    if let Some(protection) = protection(model, node) {
        return Some(protection.to_string());
    }
    let forest = &model.forest;
    let (subtree, cascades) = (forest.subtree(&node.name), forest.cascade_allowed(node));
    let goes_along = |it: &Node| cascades && forest.anchor_of(it).is_some();
    let mut below = subtree.iter().skip(1).filter_map(|name| forest.node(name));
    let Node { name, .. } = below.find(|it| it.is_active() && !goes_along(it))?;
    Some(format!("namespace {name:?} is below it, and must be deleted or moved first"))
}

/// Returns the parent that admission has agreed to, unless the namespace has been moved since.
pub(crate) fn agreed_parent(node: &Node) -> Option<&Name> {
    let consent = node.deletion().reparenting.as_ref()?;
    (node.managed && node.subnamespace_of() == Some(&consent.from)).then_some(&consent.to)
}

/// Returns the agreed parent if its anchor is there, and it can take the namespace.
pub(crate) fn next_parent<'a>(model: &'a Model, node: &Node) -> Option<&'a Name> {
    let parent = model.forest.node(agreed_parent(node)?).filter(|parent| parent.is_active())?;
    let is_anchored = parent.anchors.get(&node.name).is_some_and(|it| !it.terminating());
    let is_below = model.forest.declared_chain(parent).iter().any(|it| it.name == node.name);
    (is_anchored && !is_below).then_some(&parent.name)
}
