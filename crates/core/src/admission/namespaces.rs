//! The admission rules for Namespaces. A ValidatingAdmissionPolicy decides who may set tree labels
//! and `managed-by`.

use coppice_api::{Metadata, Name, StringMap, is_dns_label, keys};
use serde_json::{Value, json};

use super::{
    Admitted,
    context::{AdmissionContext, AdmissionResult, deny},
};
use crate::{plan::Key, state::forest::Node, types::conditions::quoted};

pub(super) fn subnamespace_of(metadata: &Metadata) -> Option<Name> {
    Name::non_empty(metadata.annotations.get(keys::SUBNAMESPACE_OF)?)
}

/// Corrects a new namespace's tree labels, and marks a managed one as such.
pub(super) fn mutate(context: &AdmissionContext<'_>) -> AdmissionResult {
    let (metadata, settings) = (context.metadata, &context.model.settings);
    let Metadata { name, labels, annotations, .. } = metadata;
    let (mut new_labels, mut new_annotations) = (labels.clone(), annotations.clone());
    // With `generateName`, the namespace has no name yet.
    let managed = !name.is_empty() && settings.manages(name);
    if managed {
        new_labels.entry(keys::INCLUDED_NAMESPACE.into()).or_insert_with(|| "true".into());
    }
    if context.is_create() {
        context.refuse_external_name(name)?;
        // No other webhook is called for a plain namespace, so its orphans are checked here. A
        // tenant owner's namespace is not plain: it has yet to get its tenant label.
        if subnamespace_of(metadata).is_none()
            && !labels.contains_key(keys::TENANT)
            && !context.is_an_owner()
        {
            context.validate_tenants_orphans(name, None)?;
        }
        new_labels.remove(keys::TERMINATING);
        // A deadline from a backup would delete the namespace as soon as it was restored.
        for key in [keys::DELETE_AFTER, keys::REPARENTING, keys::PROTECTED_BY] {
            new_annotations.remove(key);
        }
    }
    if context.is_create() && !keys::is_external(annotations) {
        new_labels.retain(|key, _| keys::tree_label_ancestor(key).is_none());
        if managed && is_dns_label(name) {
            new_labels.insert(keys::tree_label(name), "0".into());
            let expected = keys::labelled_parent(labels)
                .filter(|&p| subnamespace_of(metadata).as_deref() != Some(p));
            new_annotations
                .extend(expected.map(|parent| (keys::EXPECTED_PARENT.into(), parent.into())));
        }
    }

    // A repeated restore brings back tree labels for ancestors that are still missing, so keep the
    // stored ones.
    let forest = &context.model.forest;
    let is_cut_off = |old: &&Metadata| {
        old.annotations.contains_key(keys::EXPECTED_PARENT)
            || forest.node(name).is_some_and(|node| forest.lineage(node).awaits_ancestors())
    };
    if let Some(old) =
        context.pending.old.as_ref().filter(is_cut_off).filter(|_| !keys::is_external(annotations))
    {
        let is_tree = |key: &String| keys::tree_label_ancestor(key).is_some();
        new_labels.retain(|key, _| !is_tree(key));
        new_labels.extend(old.labels.clone().into_iter().filter(|(key, _)| is_tree(key)));
    }

    let patch = replace_metadata(metadata, new_labels, new_annotations);
    let undone = managed && !keys::is_external(annotations);
    let mut warnings = if undone { managed_key_warnings(context) } else { Vec::new() };
    let is_included = |metadata: &Metadata| metadata.labels.contains_key(keys::INCLUDED_NAMESPACE);
    if managed && !is_included(metadata) && context.pending.old.as_ref().is_some_and(is_included) {
        warnings.push(format!("{} stays on every managed namespace", keys::INCLUDED_NAMESPACE));
    }
    Ok(Admitted { patch, warnings })
}

/// Returns the JSON Patch that gives an object these labels and annotations.
pub(super) fn replace_metadata(
    old: &Metadata,
    labels: StringMap,
    annotations: StringMap,
) -> Vec<Value> {
    let changes = [("labels", &old.labels, labels), ("annotations", &old.annotations, annotations)];
    (changes.into_iter().filter(|(_, old, new)| *old != new))
        .map(|(field, _, new)| json!({"op": "add", "path": format!("/metadata/{field}"), "value": new}))
        .collect()
}

fn managed_key_warnings(context: &AdmissionContext<'_>) -> Vec<String> {
    let (settings, new, blank) = (&context.model.settings, context.metadata, Metadata::default());
    let old = context.pending.old.as_ref().unwrap_or(&blank);
    let edited = |old: &StringMap, new: &StringMap| -> Vec<String> {
        let removed = old.keys().filter(|&key| !new.contains_key(key));
        new.keys().filter(|&key| old.get(key) != new.get(key)).chain(removed).cloned().collect()
    };
    let labels =
        edited(&old.labels, &new.labels).into_iter().filter(|key| settings.manages_label(key));
    let annotations = edited(&old.annotations, &new.annotations)
        .into_iter()
        .filter(|key| settings.manages_annotation(key));
    (labels.chain(annotations))
        .map(|key| format!("{key:?} is managed, so this edit will be undone; set it in the HierarchyConfiguration or the anchor"))
        .collect()
}

pub(super) fn validate(context: &AdmissionContext<'_>) -> AdmissionResult {
    let (name, new) = (context.namespace, context.metadata);
    let (managed, external) =
        (context.model.settings.manages(name), keys::is_external(&new.annotations));
    let Some(old) = &context.pending.old else {
        if managed && external {
            refuse_labels_of_namespaces(context)?;
        } else if let Some(parent) = subnamespace_of(new).filter(|_| managed) {
            validate_new_subnamespace(context, &parent)?;
        }
        return context.validate_membership().map(|()| Admitted::default());
    };
    if !managed || new.deletion_timestamp.is_some() {
        return Ok(Admitted::default());
    }

    context.current(Key::Namespace(name.clone()))?;
    context.current(Key::Hierarchy(name.clone()))?;
    let node = context.node()?;
    if context.is_delete() {
        validate_deletion(context, node)?;
    } else if let Some(parent) = node.parent.as_ref().filter(|_| external) {
        let (parent, manager) = (quoted(parent), keys::EXTERNAL_MANAGER);
        return deny(
            403,
            format!(
                "namespace {name:?} is a child of {parent}, and only a root can have {manager}"
            ),
        );
    } else {
        if external {
            refuse_labels_of_namespaces(context)?;
        }
        if subnamespace_of(new) != subnamespace_of(old) {
            validate_annotation(context, node, subnamespace_of(new))?;
        }
    }
    Ok(Admitted::default())
}

fn validate_new_subnamespace(context: &AdmissionContext<'_>, parent: &Name) -> AdmissionResult<()> {
    context.require_managed(parent)?;
    if !is_dns_label(parent) || parent == context.namespace {
        return deny(409, format!("illegal parent: {}", quoted(parent)));
    }
    // Only users with cluster-wide rights are admins of a namespace that does not exist. So a
    // backup's namespaces restore in any order, and a tenant cannot claim a future parent.
    context.require_admin(parent)?;
    if context.existing(parent)?.is_some() {
        context.validate_adoptions(context.namespace, parent)?;
    }
    Ok(())
}

fn validate_annotation<'a>(
    context: &AdmissionContext<'a>,
    node: &'a Node,
    parent: Option<Name>,
) -> AdmissionResult<()> {
    match parent {
        Some(parent) if node.parent.as_ref() != Some(&parent) => {
            context.validate_move(node, Some(&parent))
        }
        Some(_) => Ok(()),
        // Without the annotation the HierarchyConfiguration decides, so wait for its `parent`.
        None if node.parent.is_none() || !context.model.tree_is_defined() => Ok(()),
        None => {
            let lasts = node.hierarchy.as_ref().is_some_and(|record| !record.terminating());
            context
                .wait_unless(lasts && node.spec().map(|spec| &spec.parent) == node.parent.as_ref())
        }
    }
}

fn validate_deletion(context: &AdmissionContext<'_>, node: &Node) -> AdmissionResult<()> {
    let (forest, name) = (&context.model.forest, &node.name);
    context.confirm_safeguards(node)?;
    context.refuse_protected(node)?;
    if let Some(parent) = node.subnamespace_of() {
        context.current(Key::anchor(parent, name))?;
        if forest.anchor_of(node).is_some_and(|anchor| !anchor.terminating()) {
            return deny(
                403,
                format!(
                    "namespace {name:?} is a subnamespace; delete its anchor in {parent:?} instead"
                ),
            );
        }
    }
    let children = node.children.iter().filter_map(|child| forest.node(child));
    let subnamespaces: Vec<&Node> =
        children.filter(|child| child.subnamespace_of().is_some()).collect();
    if subnamespaces.is_empty() || forest.cascade_allowed(node) {
        subnamespaces.first().map(|first| context.refuse_to_skip_grace(node, first)).transpose()?;
        return context.validate_orphaning(node);
    }
    let message = format!(
        "namespace {name:?} contains subnamespaces; delete them first, or set allowCascadingDeletion on it or an ancestor"
    );
    let first = subnamespaces.iter().take(2).map(|child| Key::Namespace(child.name.clone()));
    context.deny_confirmed(first.chain(context.cascade_settings(node)), 403, message)
}

/// Denies a new tree label on an external namespace if it names an existing namespace. Selectors
/// would take the external tree for part of that namespace's subtree.
fn refuse_labels_of_namespaces(context: &AdmissionContext<'_>) -> AdmissionResult<()> {
    let was_external =
        context.pending.old.as_ref().filter(|old| keys::is_external(&old.annotations));
    for key in context.metadata.labels.keys() {
        let is_new = was_external.is_none_or(|old| !old.labels.contains_key(key));
        if let Some(named) =
            keys::tree_label_ancestor(key).filter(|&n| is_new && n != &**context.namespace)
            && context.existing(&named.into())?.is_some()
        {
            return deny(
                403,
                format!("cannot set or modify tree label {key:?}: it names an existing namespace"),
            );
        }
    }
    Ok(())
}

impl AdmissionContext<'_> {
    pub fn refuse_external_name(&self, name: &Name) -> AdmissionResult<()> {
        match self.model.forest.external_root_naming(name) {
            Some(root) => {
                deny(409, format!("the name {name:?} is taken by the external tree above {root:?}"))
            }
            None => Ok(()),
        }
    }
}
