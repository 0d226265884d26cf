//! Reconciles SubnamespaceAnchors: their status, and the creation and deletion of their namespaces.

mod deletion;
mod expiry;

use coppice_api::{AnchorState, Condition, Mode, Name, is_dns_label, keys};
use jiff::Timestamp;
use serde_json::json;

use crate::{
    plan::{Key, Patch, Since, SyncCheck, SyncRequirement, View, Write, evidence},
    query::{
        deletion::next_parent,
        quota, tenancy,
        tree::{self, Inherited},
    },
    state::{
        Anchor, Model, WatchedKind,
        forest::{Node, Requested},
        host_kinds, referent_kinds,
    },
    types::{
        KindId, Stream,
        conditions::{self, READY, not_ready, quoted},
    },
};
pub(crate) use deletion::plan_deletion;

const CREATING: &str = "Creating";
const PROPAGATING: &str = "Propagating";

/// An anchor, with the namespace that holds it and the namespace that it requests.
#[derive(Clone, Copy)]
struct Claim<'a> {
    model: &'a Model,
    anchor: &'a Anchor,
    parent: &'a Node,
    child: &'a Node,
}

impl<'a> Claim<'a> {
    fn find(model: &'a Model, parent: &str, name: &str) -> Option<Self> {
        let parent = model.forest.node(parent)?;
        Some(Self {
            model,
            anchor: parent.anchors.get(name)?,
            parent,
            child: model.forest.node(name)?,
        })
    }

    fn key(self) -> Key {
        Key::anchor(&self.parent.name, &self.child.name)
    }

    fn state(self) -> AnchorState {
        let stored = self.anchor.status.status;
        match &self.child.namespace {
            _ if !self.child.managed || !is_dns_label(&self.child.name) => AnchorState::Forbidden,
            Some(ns) if ns.subnamespace_of.as_ref() == Some(&self.parent.name) => AnchorState::Ok,
            // `Conflict` is sticky, or an old anchor could take a name as soon as it was freed.
            None if stored != Some(AnchorState::Conflict) => AnchorState::Missing,
            _ => AnchorState::Conflict,
        }
    }

    fn is_installed(self) -> bool {
        let definition = self.model.definition(Stream::Anchors);
        let is_intact = !self.anchor.terminating() || self.anchor.was_deleted_under(definition);
        self.model.tree_is_defined() && definition.is_some() && is_intact
    }

    /// Whether the namespace may be created. The anchor must first have the finalizer and say
    /// `Missing`, so that a crash cannot orphan the namespace.
    fn awaits_namespace(self) -> bool {
        self.is_installed()
            && self.parent.is_active()
            && !self.anchor.terminating()
            && self.anchor.has_finalizer(keys::ANCHOR_FINALIZER)
            && self.anchor.status.status == Some(AnchorState::Missing)
            && self.state() == AnchorState::Missing
            && !tenancy::is_being_deleted(self.model, self.parent)
    }
}

/// Creates the namespace that an anchor requests, with its tree labels and inherited metadata.
pub(crate) fn create_namespace(model: &Model, child: &Node) -> Option<Write> {
    let claim = (child.claimants.iter())
        .filter_map(|parent| Claim::find(model, parent, &child.name))
        .find(|claim| claim.awaits_namespace())?;
    let spec = claim.anchor.spec.as_ref().ok()?;
    let requested = Requested { labels: &spec.labels, annotations: &spec.annotations };
    let mut inherited = Inherited::default();
    inherited.add(&model.settings, &child.name, requested);
    let lineage = model.forest.lineage(claim.parent);
    inherited.add_lineage(model, &lineage);
    let parent = claim.parent.name.to_string();
    (inherited.annotations).insert(keys::SUBNAMESPACE_OF.into(), parent);

    let tenancies = tenancy::around(&lineage);
    let write = (inherited.create_namespace(model, &child.name, &tenancies)?)
        .resting_on((!tenancies.is_empty()).then_some(Stream::Tenants));
    Some(write.needing([SyncRequirement::object(&claim.key(), Since::Marked)]))
}

/// Reconciles the anchor's finalizer and status.
pub(crate) fn plan(view: View<'_>, parent: &Name, name: &Name) -> Option<Write> {
    let claim = Claim::find(view.model, parent, name)?;
    claim.parent.namespace.as_ref()?;
    if let Some(deletion) = claim.delete_with_parent().or_else(|| claim.expire(view.now)) {
        return Some(deletion);
    }
    let Claim { model, anchor, .. } = claim;
    let mut patch = Patch::default();
    let mut needs = Vec::new();

    let hold = if anchor.terminating() {
        claim.is_still_needed(view, &mut needs)
    } else {
        let defined = model.definition(Stream::Anchors).is_some();
        defined && claim.parent.managed && claim.state() != AnchorState::Forbidden
    };
    if let Some(finalizers) = anchor.finalizers_with(keys::ANCHOR_FINALIZER, hold) {
        patch.set("metadata", "finalizers", json!(finalizers));
    }

    // On a terminating anchor, a stored `Missing` must mean that its namespace has yet to be seen.
    let state = claim.state();
    if claim.parent.managed && (hold && state != AnchorState::Missing || !anchor.terminating()) {
        if anchor.status.status != Some(state) {
            patch.set("status", "status", json!(state));
            // `Conflict` is sticky, so confirm that the conflicting namespace is not already gone.
            if state == AnchorState::Conflict {
                needs.push(SyncRequirement {
                    check: SyncCheck::Marker(Stream::Namespaces),
                    since: Since::Marked,
                });
            }
        }
        set_conditions(view, claim, &mut patch, &mut needs);
    }
    let mut write = Write::patch(model, &claim.key(), &anchor.preconditions, patch)?.needing(needs);
    write.announcements.extend(claim.announce_expiry(view.now));
    Some(write)
}

/// Returns when an anchor must be planned again, even if nothing changes.
pub(crate) fn next_deadline(view: View<'_>, parent: &Name, name: &Name) -> Option<Timestamp> {
    let claim = Claim::find(view.model, parent, name)?;
    claim.undecided_until(view).or_else(|| claim.next_stage(view.now))
}

fn set_conditions(
    view: View<'_>,
    claim: Claim<'_>,
    patch: &mut Patch,
    needs: &mut Vec<SyncRequirement>,
) {
    let Claim { model, anchor, .. } = claim;
    let stored = &anchor.status.conditions;
    let current = (stored.iter())
        .find(|c| c.r#type == READY && c.observed_generation == Some(anchor.generation))
        .filter(|_| anchor.status.status == Some(claim.state()));
    let was_ready = current.is_some_and(|condition| condition.status == "True");
    let was_stuck = |c: &&Condition| ![READY, CREATING, PROPAGATING].contains(&c.reason.as_str());

    let ready = match (obstacle(view, claim), current.filter(was_stuck)) {
        // Findings are incomplete during warm-up, so keep the condition that the last run stored.
        (_, Some(stuck)) if view.progress.is_warming_up() => stuck.clone(),
        (Some(obstacle), _) => obstacle,
        (None, _) if claim.state() == AnchorState::Missing => {
            not_ready(CREATING, "The namespace is being created")
        }
        // Once an anchor is ready, later changes that are still propagating do not make it unready.
        (None, _) if !was_ready && !is_settled(view, claim.child) => not_ready(
            PROPAGATING,
            "Labels, quota and copies are on their way; if this lasts, see the HNCConfiguration's conditions",
        ),
        (None, _) => {
            if !was_ready {
                needs.extend(evidence::completeness(model, claim.child));
            }
            conditions::holds(READY, READY, "The namespace has its labels, quota and copies")
        }
    };

    let expiring = conditions::dated(Vec::from_iter(claim.expiring(view.now)), stored, view.now);
    let wanted_at = |generation: i64| {
        [conditions::observed(ready.clone(), generation, stored, view.now), expiring.clone()]
            .concat()
    };
    if wanted_at(anchor.generation) != *stored
        || anchor.status.status != Some(claim.state())
        || anchor.status.observed_generation != Some(anchor.generation)
    {
        // There is no status subresource, so this write itself increments the generation.
        let next = anchor.generation.saturating_add(1);
        patch.set("status", "conditions", json!(wanted_at(next)));
        patch.set("status", "observedGeneration", json!(next));
    }
}

/// Whether the caches that matter to the namespace are synced, and no write or quota is pending.
pub(crate) fn is_settled(view: View<'_>, child: &Node) -> bool {
    let model = view.model;
    let is_in_a_tenant = !tenancy::around_node(model, child).is_empty();
    let propagates = |id: KindId| model.kinds.get(id).is_some_and(|kind| kind.mode != Mode::Ignore);
    let matters = |stream: &Stream| match WatchedKind::of(*stream) {
        None => is_in_a_tenant || matches!(stream, Stream::Objects(id) if propagates(*id)),
        Some(
            WatchedKind::Package
            | WatchedKind::PackagePart
            | WatchedKind::Install
            | WatchedKind::TenantOwner
            | WatchedKind::Anchor
            | host_kinds!()
            | WatchedKind::Volume
            | referent_kinds!(),
        ) => false,
        Some(WatchedKind::Tenant) => is_in_a_tenant,
        Some(WatchedKind::GeneratedQuota) => !quota::applicable(model, child).is_empty(),
        Some(
            WatchedKind::Namespace
            | WatchedKind::Hierarchy
            | WatchedKind::Definition
            | WatchedKind::Config
            | WatchedKind::Quota,
        ) => true,
    };
    model.kinds_are_known()
        && model.streams.keys().copied().filter(matters).all(|stream| model.is_synced(stream))
        && !view.progress.is_busy(&child.name)
        && !quota::is_pending(model, child)
}

/// Returns the condition for whatever keeps the anchor from being ready, other than pending work.
fn obstacle(view: View<'_>, claim: Claim<'_>) -> Option<Condition> {
    let Claim { model, child, .. } = claim;
    let (name, parent) = (quoted(&child.name), &claim.parent.name);
    let annotate = format!("annotate it with {}={parent}", keys::SUBNAMESPACE_OF);
    let (reason, message) = match claim.state() {
        AnchorState::Forbidden => {
            ("Forbidden", format!("No managed namespace can be named {name}; delete this anchor"))
        }
        AnchorState::Conflict if next_parent(model, child) == Some(parent) => (
            "Reparenting",
            format!("Namespace {name} moves here once its anchor in its present parent is deleted"),
        ),
        AnchorState::Conflict => (
            "Conflict",
            format!(
                "Namespace {name} exists or existed apart from this anchor, which will never \
                 create it; recreate the anchor once the name is free, or to adopt the namespace, {annotate}"
            ),
        ),
        _ if claim.anchor.terminating() || child.terminating() => {
            ("Terminating", format!("Namespace {name} is being deleted"))
        }
        _ if child.external().is_some() => (
            "External",
            format!(
                "Namespace {name} has no parent while it is annotated with {}",
                keys::EXTERNAL_MANAGER
            ),
        ),
        _ => {
            if let Err(cause) = &claim.anchor.spec {
                let message = format!("The spec cannot be read; correct it: {cause}");
                return Some(not_ready("Unreadable", &message));
            }

            let mut found = view.findings.problems(&child.name);
            let problem = tree::halt(model, &model.forest.lineage(child))
                .or_else(|| found.find(|problem| !problem.reason.is_about_descendants()))?;
            return Some(not_ready(&problem.reason.name(), &problem.message));
        }
    };
    Some(not_ready(reason, &message))
}
