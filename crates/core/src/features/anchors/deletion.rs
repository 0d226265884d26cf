//! What becomes of a subnamespace when its anchor is deleted.
//!
//! Under a grace period, the deadline is stored on the Namespace before the anchor is let go. So a
//! crash leaves one of the two, and either leads to the same outcome.

use coppice_api::{AnchorState, Name, keys};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Claim;
use crate::{
    plan::{Key, Patch, Since, SyncRequirement, View, Write, evidence},
    query::{deletion, tenancy},
    state::{Model, forest::Node},
    types::{Stream, Verb},
};

/// What the deletion of an anchor means for its namespace.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CascadeAction {
    /// A CRD is being deleted or the parent is unmanaged, so the namespace always stays.
    Uninstalled,
    Spared,
    /// An anchor in another parent takes the namespace.
    Reparented,
    Deferred(Timestamp),
    Deleted,
}

impl Claim<'_> {
    fn cascade_action(self) -> CascadeAction {
        let Self { model, anchor, child, .. } = self;
        let deleted_at = anchor.deleted_at.as_deref().unwrap_or_default();
        if !self.is_installed() || !self.parent.managed {
            CascadeAction::Uninstalled
        } else if self.state() != AnchorState::Ok || child.external().is_some() {
            CascadeAction::Spared
        } else if child.terminating() {
            CascadeAction::Deleted
        } else if deletion::next_parent(model, child).is_some() {
            CascadeAction::Reparented
        } else if deletion::protection(model, child).is_some() {
            CascadeAction::Spared
        } else if let Some(deadline) = deletion::grace_end(model, child, deleted_at) {
            CascadeAction::Deferred(deadline)
        } else if child.children.is_empty() || model.forest.cascade_allowed(child) {
            CascadeAction::Deleted
        } else {
            CascadeAction::Spared
        }
    }

    /// Whether a terminating anchor must keep its finalizer. Adds the sync barriers for removing it.
    pub(super) fn is_still_needed(self, view: View<'_>, needs: &mut Vec<SyncRequirement>) -> bool {
        match self.cascade_action() {
            CascadeAction::Uninstalled => false,
            // Kubernetes looks at a terminating namespace only every few seconds, so each level that
            // waited for the one below to go would add that much. This waits until it is under way.
            CascadeAction::Deleted
                if self.parent.terminating()
                    && self.child.terminating()
                    && self.child.anchors.is_empty() =>
            {
                needs.extend(SyncRequirement::tree(self.model, Since::Marked));
                false
            }
            CascadeAction::Reparented | CascadeAction::Deleted => true,
            CascadeAction::Deferred(deadline) => self.child.deletion().deadline != Some(deadline),
            CascadeAction::Spared => {
                needs.extend(SyncRequirement::tree(self.model, Since::Marked));
                // A create of the namespace may be in flight, from this leader or from the last.
                self.state() == AnchorState::Missing && view.progress.is_busy(&self.child.name)
                    || self.undecided_until(view).is_some()
            }
        }
    }

    /// Deletes an anchor whose own namespace is terminating. Kubernetes would too, but only after
    /// five seconds for each level of a cascade.
    pub(super) fn delete_with_parent(self) -> Option<Write> {
        let is_due = self.parent.terminating()
            && !self.anchor.terminating()
            && self.anchor.has_finalizer(keys::ANCHOR_FINALIZER)
            && self.cascade_action() == CascadeAction::Deleted;
        let delete = || Verb::Delete(self.child.name.clone(), self.anchor.preconditions.clone());
        let write = Write::new(self.model, &self.key(), is_due.then(delete)?)?;
        Some(write.needing(SyncRequirement::tree(self.model, Since::Marked)))
    }

    /// Returns until when a deleted anchor waits for a create of its namespace that was never answered.
    pub(super) fn undecided_until(self, view: View<'_>) -> Option<Timestamp> {
        let was_requested = self.anchor.terminating()
            && self.anchor.status.status == Some(AnchorState::Missing)
            && self.child.namespace.is_none();
        Some(view.progress.late_creates_until()).filter(|&end| was_requested && view.now < end)
    }
}

/// Deletes a namespace whose anchor was deleted, gives it a deadline, or hands it to a new anchor.
pub(crate) fn plan_deletion(view: View<'_>, node: &Node) -> Option<Write> {
    let (model, namespace, stored) = (view.model, node.namespace.as_ref()?, node.deletion());
    let parent = namespace.subnamespace_of.as_ref();
    let claim = parent.and_then(|parent| Claim::find(model, parent, &node.name));
    let is_anchored = claim.is_some_and(|claim| !claim.anchor.terminating());
    let held = claim.filter(|it| !is_anchored && it.anchor.has_finalizer(keys::ANCHOR_FINALIZER));
    let is_defined = || model.definition(Stream::Anchors).is_some();

    let key = Key::Namespace(node.name.clone());
    let delete = || {
        let verb = Verb::Delete(node.name.clone(), namespace.preconditions.clone());
        let pinning = evidence::of_tenants(&tenancy::around_node(model, node));
        Some(Write::new(model, &key, verb)?.needing(pinning))
    };
    let annotate = |annotations: Value| {
        let mut patch = Patch::default();
        patch.set("metadata", "annotations", annotations);
        Write::patch(model, &key, &namespace.preconditions, patch)
    };
    let next_parent = deletion::next_parent(model, node).filter(|_| !is_anchored && is_defined());
    let write = match (held.map(Claim::cascade_action), deletion::deadline(model, node)) {
        _ if next_parent.is_some() => annotate(
            json!({keys::SUBNAMESPACE_OF: next_parent, keys::DELETE_AFTER: null, keys::REPARENTING: null}),
        ),
        (Some(CascadeAction::Deleted), _) => delete(),
        (Some(CascadeAction::Deferred(deadline)), _) if stored.deadline != Some(deadline) => {
            annotate(json!({keys::DELETE_AFTER: deadline.to_string()}))
        }
        (_, None) if stored.deadline.is_some() => annotate(json!({keys::DELETE_AFTER: null})),
        _ if stored.reparenting.is_some() && deletion::agreed_parent(node).is_none() => {
            annotate(json!({keys::REPARENTING: null}))
        }
        (None, Some(deadline)) if deadline <= view.now && is_defined() => {
            deletion::obstacle(model, node).is_none().then(delete)?
        }
        _ => None,
    };
    Some(write?.needing(anchors_are_current(model, node, parent)))
}

/// Returns the sync barriers for the tree, and for each anchor that could hold the namespace.
fn anchors_are_current(model: &Model, node: &Node, parent: Option<&Name>) -> Vec<SyncRequirement> {
    let parents = parent.into_iter().chain(deletion::agreed_parent(node));
    (parents.map(|parent| SyncRequirement::object(&Key::anchor(parent, &node.name), Since::Marked)))
        .chain(SyncRequirement::tree(model, Since::Marked))
        .chain(SyncRequirement::definition(model, Stream::Anchors))
        .collect()
}
