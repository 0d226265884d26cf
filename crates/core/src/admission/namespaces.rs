//! Namespaces. Who may set tree labels and `managed-by` is a policy's business.

use coppice_api::{Metadata, Name, StringMap, is_dns_label, keys};
use serde_json::{Value, json};

use super::{
    Admitted,
    hearing::{Hearing, Ruling, deny},
};
use crate::{plan::Key, state::forest::Node, types::conditions::quoted};

pub(super) fn subnamespace_of(metadata: &Metadata) -> Option<Name> {
    Name::non_empty(metadata.annotations.get(keys::SUBNAMESPACE_OF)?)
}

/// Corrects a new namespace's tree labels, and marks a managed one as such.
pub(super) fn mutate(hearing: &Hearing<'_>) -> Ruling {
    let (metadata, settings) = (hearing.metadata, &hearing.model.settings);
    let Metadata { name, labels, annotations, .. } = metadata;
    let (mut new_labels, mut new_annotations) = (labels.clone(), annotations.clone());
    // With `generateName` there is no name to judge yet.
    let managed = !name.is_empty() && settings.manages(name);
    if managed {
        new_labels.entry(keys::INCLUDED_NAMESPACE.into()).or_insert_with(|| "true".into());
    }
    if hearing.is_create() {
        hearing.refuse_external_name(name)?;
        // No other webhook hears of a plain namespace. An owner's is yet to get its label.
        if subnamespace_of(metadata).is_none()
            && !labels.contains_key(keys::TENANT)
            && !hearing.is_an_owner()
        {
            hearing.judge_tenants_orphans(name, None)?;
        }
        new_labels.remove(keys::TERMINATING);
    }
    if hearing.is_create() && !keys::is_external(annotations) {
        new_labels.retain(|key, _| keys::tree_label_ancestor(key).is_none());
        if managed && is_dns_label(name) {
            new_labels.insert(keys::tree_label(name), "0".into());
            let expected = keys::labelled_parent(labels)
                .filter(|&p| subnamespace_of(metadata).as_deref() != Some(p));
            new_annotations
                .extend(expected.map(|parent| (keys::EXPECTED_PARENT.into(), parent.into())));
        }
    }

    // A restore that is run again brings the same labels, which are still not right yet.
    let forest = &hearing.model.forest;
    let is_cut_off = |old: &&Metadata| {
        old.annotations.contains_key(keys::EXPECTED_PARENT)
            || forest.node(name).is_some_and(|node| forest.lineage(node).awaits_ancestors())
    };
    if let Some(old) =
        hearing.case.old.as_ref().filter(is_cut_off).filter(|_| !keys::is_external(annotations))
    {
        let is_tree = |key: &String| keys::tree_label_ancestor(key).is_some();
        new_labels.retain(|key, _| !is_tree(key));
        new_labels.extend(old.labels.clone().into_iter().filter(|(key, _)| is_tree(key)));
    }

    let patch = replace_metadata(metadata, new_labels, new_annotations);
    let undone = managed && !keys::is_external(annotations);
    let mut warnings = if undone { managed_key_warnings(hearing) } else { Vec::new() };
    let is_included = |metadata: &Metadata| metadata.labels.contains_key(keys::INCLUDED_NAMESPACE);
    if managed && !is_included(metadata) && hearing.case.old.as_ref().is_some_and(is_included) {
        warnings.push(format!("{} stays on every managed namespace", keys::INCLUDED_NAMESPACE));
    }
    Ok(Admitted { patch, warnings })
}

/// The JSON Patch that gives an object these labels and annotations.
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

fn managed_key_warnings(hearing: &Hearing<'_>) -> Vec<String> {
    let (settings, new, blank) = (&hearing.model.settings, hearing.metadata, Metadata::default());
    let old = hearing.case.old.as_ref().unwrap_or(&blank);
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

pub(super) fn judge(hearing: &Hearing<'_>) -> Ruling {
    let (name, new) = (hearing.namespace, hearing.metadata);
    let (managed, external) =
        (hearing.model.settings.manages(name), keys::is_external(&new.annotations));
    let Some(old) = &hearing.case.old else {
        if managed && external {
            refuse_labels_of_namespaces(hearing)?;
        } else if let Some(parent) = subnamespace_of(new).filter(|_| managed) {
            judge_new_subnamespace(hearing, &parent)?;
        }
        return hearing.judge_membership().map(|()| Admitted::default());
    };
    if !managed || new.deletion_timestamp.is_some() {
        return Ok(Admitted::default());
    }

    hearing.current(Key::Namespace(name.clone()))?;
    hearing.current(Key::Hierarchy(name.clone()))?;
    let node = hearing.node()?;
    if hearing.is_delete() {
        judge_deletion(hearing, node)?;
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
            refuse_labels_of_namespaces(hearing)?;
        }
        if subnamespace_of(new) != subnamespace_of(old) {
            judge_annotation(hearing, node, subnamespace_of(new))?;
        }
    }
    Ok(Admitted::default())
}

fn judge_new_subnamespace(hearing: &Hearing<'_>, parent: &Name) -> Ruling<()> {
    hearing.require_managed(parent)?;
    if !is_dns_label(parent) || parent == hearing.namespace {
        return deny(409, format!("illegal parent: {}", quoted(parent)));
    }
    // Nobody has rights in a namespace that does not exist, but for those who have them everywhere.
    // So a backup's namespaces restore in any order, and a tenant cannot wait for a future parent.
    hearing.require_admin(parent)?;
    if hearing.existing(parent)?.is_some() {
        hearing.judge_adoptions(hearing.namespace, parent)?;
    }
    Ok(())
}

fn judge_annotation<'a>(hearing: &Hearing<'a>, node: &'a Node, parent: Option<Name>) -> Ruling<()> {
    match parent {
        Some(parent) if node.parent.as_ref() != Some(&parent) => {
            hearing.judge_move(node, Some(&parent))
        }
        Some(_) => Ok(()),
        // Without the annotation the HierarchyConfiguration decides, so it must have caught up.
        None if node.parent.is_none() || !hearing.model.tree_is_defined() => Ok(()),
        None => {
            let lasts = node.hierarchy.as_ref().is_some_and(|record| !record.terminating());
            hearing
                .wait_unless(lasts && node.spec().map(|spec| &spec.parent) == node.parent.as_ref())
        }
    }
}

fn judge_deletion(hearing: &Hearing<'_>, node: &Node) -> Ruling<()> {
    let (forest, name) = (&hearing.model.forest, &node.name);
    if let Some(parent) = node.subnamespace_of() {
        hearing.current(Key::anchor(parent, name))?;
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
        return hearing.judge_orphaning(node);
    }
    let message = format!(
        "namespace {name:?} contains subnamespaces; delete them first, or set allowCascadingDeletion on it or an ancestor"
    );
    let first = subnamespaces.iter().take(2).map(|child| Key::Namespace(child.name.clone()));
    hearing.deny_confirmed(first.chain(hearing.cascade_settings(node)), 403, message)
}

/// With such a label the external tree would pass for part of another, to every selector.
fn refuse_labels_of_namespaces(hearing: &Hearing<'_>) -> Ruling<()> {
    let was_external = hearing.case.old.as_ref().filter(|old| keys::is_external(&old.annotations));
    for key in hearing.metadata.labels.keys() {
        let is_new = was_external.is_none_or(|old| !old.labels.contains_key(key));
        if let Some(named) =
            keys::tree_label_ancestor(key).filter(|&n| is_new && n != &**hearing.namespace)
            && hearing.existing(&named.into())?.is_some()
        {
            return deny(
                403,
                format!("cannot set or modify tree label {key:?}: it names an existing namespace"),
            );
        }
    }
    Ok(())
}

impl Hearing<'_> {
    pub fn refuse_external_name(&self, name: &Name) -> Ruling<()> {
        match self.model.forest.external_root_naming(name) {
            Some(root) => {
                deny(409, format!("the name {name:?} is taken by the external tree above {root:?}"))
            }
            None => Ok(()),
        }
    }
}
