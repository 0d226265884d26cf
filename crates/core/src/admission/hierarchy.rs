//! The admission rules for HierarchyConfigurations.

use coppice_api::{HierarchySpec, KeyValue, Name, Resource, keys};
use serde_json::json;

use super::{
    Admitted,
    context::{AdmissionContext, AdmissionResult, Subject, deny, refuse_invalid},
};
use crate::{
    plan::Key,
    query::tree::{self, Fault, annotation_fault, label_fault},
    state::forest::{Node, Requested},
    types::{Request, ResourceVersion, Verb, conditions::quoted},
};

pub(super) fn validate(context: &AdmissionContext<'_>) -> AdmissionResult {
    let (model, namespace) = (context.model, context.namespace);
    let [old, new]: [HierarchySpec; 2] = context.specs();
    if context.is_delete() {
        return validate_deletion(context).map(|()| Admitted::default());
    }
    let parent = Name::non_empty(&new.parent);
    let moves = old.parent != new.parent;
    context.require_managed(namespace)?;
    parent.iter().filter(|_| moves).try_for_each(|parent| context.require_managed(parent))?;
    let requested = Requested { labels: &new.labels, annotations: &new.annotations };
    context.check_entries(
        Requested { labels: &old.labels, annotations: &old.annotations },
        requested,
    )?;

    let node = context.node()?;
    if node.terminating() {
        return deny(
            403,
            format!("namespace {namespace:?} is being deleted, and its place in the tree is fixed"),
        );
    }
    if moves && context.metadata.deletion_timestamp.is_some() && parent.is_some() {
        return deny(
            409,
            "illegal parent: this HierarchyConfiguration is being deleted, and the parent would go with it",
        );
    }
    if moves {
        context.current(Key::Namespace(namespace.clone()))?;
        context.current(Key::Hierarchy(namespace.clone()))?;
    }
    // Only an ancestor's halt blocks edits, since the namespace at fault must stay repairable.
    let lineage = model.forest.lineage(node);
    if let Some(halt) = tree::halt(model, &lineage).filter(|_| !lineage.ancestors.is_empty()) {
        let top = &lineage.top().name;
        let causes =
            [Some(Key::Hierarchy(top.clone())), lineage.top().parent.clone().map(Key::Namespace)];
        let message = format!("namespace {namespace:?} cannot be changed: {}", halt.message);
        return context.deny_confirmed(causes.into_iter().flatten(), 403, message);
    }
    if moves && parent != node.parent {
        if let Some(owner) = node.subnamespace_of() {
            return deny(
                409,
                format!(
                    "illegal parent: {namespace:?} is a subnamespace of {}; move it with `kubectl hns reparent`",
                    quoted(owner)
                ),
            );
        }
        parent.iter().try_for_each(|_| context.refuse_controllers_namespace(namespace))?;
        context.validate_move(node, parent.as_ref())?;
    }
    if old.allow_cascading_deletion && !new.allow_cascading_deletion {
        context.refuse_to_strand(node)?;
    }
    if context.is_create() && moves && !context.pending.review.dry_run {
        make_way(context, node)?;
    }

    let mut warnings = Vec::new();
    if (&old.labels, &old.annotations) != (&new.labels, &new.annotations) {
        let in_force = model.forest.requested(node);
        if model.forest.anchor_of(node).is_some() && in_force != requested {
            warnings.push("the labels and annotations of a subnamespace come from its anchor; this edit will be undone".into());
        } else {
            warnings = context.outranked(&lineage.ancestors, requested);
        }
    }
    Ok(Admitted { warnings, ..Admitted::default() })
}

/// Deletes the blank HierarchyConfiguration that Coppice created to report an awaited parent. It
/// holds no user data, and would make the restore of the real one fail with "already exists".
fn make_way(context: &AdmissionContext<'_>, node: &Node) -> AdmissionResult<()> {
    let is_blank = node.hierarchy.is_none() || node.spec() == Some(&HierarchySpec::default());
    if node.awaited_parent().is_none() || !is_blank {
        return Ok(());
    }
    let (key, resource) = (Key::Hierarchy(node.name.clone()), Resource::hierarchies());
    let (revision, verb) = match &node.hierarchy {
        Some(stored) if stored.terminating() => return context.wait_unless(false),
        Some(stored) => (
            stored.preconditions.revision,
            Verb::Delete(keys::HIERARCHY_NAME.into(), stored.preconditions.clone()),
        ),
        None if context.has_deleted(&key) => return Ok(()),
        // The controller may be about to create the object, and holds off only after it sees a
        // deletion. So create a blank one, which the next pass deletes.
        None => {
            let metadata = json!({"name": keys::HIERARCHY_NAME});
            let blank = json!({"apiVersion": resource.api_version(), "kind": resource.kind, "metadata": metadata});
            (ResourceVersion::default(), Verb::Create(blank.into()))
        }
    };
    let request =
        || Request { resource: resource.into(), namespace: Some(node.name.clone()), verb };
    context.send(Subject::Write(key, revision), request)?;
    context.wait_unless(false)
}

/// Treats the deletion as a move out of the tree: without its HierarchyConfiguration a namespace is
/// a root. A subnamespace keeps its parent, but would be one edit away from losing it.
fn validate_deletion(context: &AdmissionContext<'_>) -> AdmissionResult<()> {
    let (model, namespace) = (context.model, context.namespace);
    if !model.settings.manages(namespace) || !model.tree_is_defined() {
        return Ok(());
    }
    context.current(Key::Namespace(namespace.clone()))?;
    context.current(Key::Hierarchy(namespace.clone()))?;
    let node = model.forest.node(namespace);
    let Some(node) = node.filter(|node| node.is_active() && node.parent.is_some()) else {
        return Ok(());
    };
    context.require_consent(node, &[])?;
    context.validate_crossing(node, None)?;
    context.require_protection_rights(node, &[])
}

impl AdmissionContext<'_> {
    /// Checks the managed labels and annotations that are new.
    pub fn check_entries(&self, old: Requested<'_>, new: Requested<'_>) -> AdmissionResult<()> {
        let mut causes = Vec::new();
        let lists = [
            ("labels", old.labels, new.labels, label_fault as Fault),
            ("annotations", old.annotations, new.annotations, annotation_fault),
        ];
        for (field, old, new, fault) in lists {
            for (index, entry) in new.iter().enumerate().filter(|(_, entry)| !old.contains(entry)) {
                let why = fault(&self.model.settings, entry);
                causes.extend(why.map(|why| {
                    (format!("spec.{field}[{index}]"), format!("{} {why}", quoted(&entry.key)))
                }));
            }
        }
        refuse_invalid(causes)?;
        self.validate_requested_keys(old, new)
    }

    /// Returns a warning for each entry that an ancestor overrides with another value.
    pub fn outranked(&self, ancestors: &[&Node], own: Requested<'_>) -> Vec<String> {
        let mut warnings = Vec::new();
        for ancestor in ancestors {
            let theirs = self.model.forest.requested(ancestor);
            for (own, theirs) in
                [(own.labels, theirs.labels), (own.annotations, theirs.annotations)]
            {
                let differs =
                    |e: &&KeyValue| theirs.iter().any(|t| t.key == e.key && t.value != e.value);
                let warn = |e: &KeyValue| {
                    format!(
                        "{} has no effect: ancestor {:?} sets it too",
                        quoted(&e.key),
                        ancestor.name
                    )
                };
                warnings.extend(own.iter().filter(differs).map(warn));
            }
        }
        warnings
    }
}
