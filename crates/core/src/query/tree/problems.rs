//! What can be wrong with a namespace's place in the tree.

use coppice_api::{KeyValue, Name, keys};

use super::metadata::{Fault, annotation_fault, external_depth, label_fault};
use crate::{
    query::deletion,
    state::{
        Model,
        forest::{Halt, Lineage, Node},
    },
    types::conditions::{Problem, Reason, examples, quoted},
};

/// The most namespaces of a cycle that a message names.
const MAX_CYCLE_NAMES: usize = 64;

/// Returns why the namespace is halted, so that no copy is created in it or removed from it.
pub(crate) fn halt(model: &Model, lineage: &Lineage<'_>) -> Option<Problem> {
    if !model.tree_is_defined() {
        let message = "The HierarchyConfiguration CRD is being deleted; \
                       everything stays as it is until Coppice is installed again";
        return Some(Problem::new(Reason::DeletingCRD, message));
    }
    let own = describe(lineage.halt.as_ref()?);
    if lineage.ancestors.is_empty() {
        return Some(own);
    }
    let (ancestor, reason) = (&lineage.top().name, own.reason.name());
    let message = format!("Ancestor {ancestor:?} is halted ({reason}); mend that namespace first");
    Some(Problem::new(Reason::AncestorHaltActivities, message))
}

fn describe(halt: &Halt<'_>) -> Problem {
    let parent = |reason: Reason, name: &Name, state: &str| {
        Problem::new(reason, format!("Parent {} {state}", quoted(name)))
    };
    match halt {
        Halt::ParentMissing(name) => {
            parent(Reason::ParentMissing, name, "does not exist; create it, or change the parent")
        }
        Halt::ParentTerminating(name) => parent(
            Reason::ParentMissing,
            name,
            "does not exist any more, or is being deleted; change the parent",
        ),
        Halt::ParentUnmanaged(name) => {
            parent(Reason::IllegalParent, name, "is an unmanaged namespace; change the parent")
        }
        Halt::Cycle(members) => Problem::new(
            Reason::InCycle,
            format!("Change one parent to break this cycle: {}", cycle(members)),
        ),
        Halt::Unreadable(cause) => Problem::new(
            Reason::Unreadable,
            format!("The spec cannot be read; correct it: {cause}"),
        ),
    }
}

/// Formats a cycle as `a <- b <- a`, from its smallest name. `a <- b` means that a is b's parent.
fn cycle(members: &[&Name]) -> String {
    let mut names: Vec<&str> = members.iter().rev().map(|name| name.as_str()).collect();
    let smallest = names.iter().copied().enumerate().min_by_key(|&(_, n)| n);
    let (index, first) = smallest.unwrap_or_default();
    names.rotate_left(index);
    if names.len() > MAX_CYCLE_NAMES {
        names.truncate(MAX_CYCLE_NAMES);
        names.push("...");
    }
    names.push(first);
    names.join(" <- ")
}

/// Returns the namespace's configuration errors, none of which halts it.
pub(crate) fn misconfigurations(model: &Model, node: &Node) -> Vec<Problem> {
    let (settings, requested) = (&model.settings, model.forest.requested(node));
    let skipped = |reason: Reason, entries: &[KeyValue], fault: Fault, flag: &str| {
        let faults: Vec<String> = (entries.iter())
            .filter_map(|e| Some(format!("{} {}", quoted(&e.key), fault(settings, e)?)))
            .collect();
        let way_out = format!("Correct or remove the entry, or allow its key with {flag}");
        listing(reason, faults, &way_out)
    };
    let problems = [
        pending_deletion(model, node).or_else(|| missing_anchor(model, node)),
        unrestored_parent(node),
        skipped(
            Reason::IllegalManagedLabel,
            requested.labels,
            label_fault,
            "--managed-namespace-label",
        ),
        skipped(
            Reason::IllegalManagedAnnotation,
            requested.annotations,
            annotation_fault,
            "--managed-namespace-annotation",
        ),
        illegal_tree_labels(node),
    ];
    problems.into_iter().flatten().collect()
}

fn pending_deletion(model: &Model, node: &Node) -> Option<Problem> {
    let (deadline, name) = (deletion::deadline(model, node)?, &node.name);
    let delay = deletion::obstacle(model, node).map(|why| format!(". It is held up, since {why}"));
    let message = format!(
        "Its anchor was deleted, so this namespace will be deleted after {deadline}; to keep it, \
         run `kubectl hns undelete {name}`{}",
        delay.unwrap_or_default()
    );
    Some(Problem::new(Reason::AnchorDeleted, message))
}

fn missing_anchor(model: &Model, node: &Node) -> Option<Problem> {
    let parent = node.subnamespace_of()?;
    model.forest.anchor_of(node).is_none().then(|| {
        let message = format!(
            "The anchor is missing in parent {}; create it, or remove the annotation {}",
            quoted(parent),
            keys::SUBNAMESPACE_OF
        );
        Problem::new(Reason::SubnamespaceAnchorMissing, message)
    })
}

fn unrestored_parent(node: &Node) -> Option<Problem> {
    let message = format!(
        "This namespace was a child of {}; give it that parent, or remove the annotation {} and \
         with it the copies that it still holds from there",
        quoted(node.awaited_parent()?),
        keys::EXPECTED_PARENT
    );
    Some(Problem::new(Reason::ParentNotRestored, message))
}

fn illegal_tree_labels(node: &Node) -> Option<Problem> {
    let faults = (node.external()?.labels.iter())
        .filter(|(key, _)| keys::tree_label_ancestor(key).is_some_and(|of| of != &*node.name))
        .filter(|(key, value)| external_depth(key, value).is_none())
        .map(|(key, value)| format!("The label {key:?} holds {value:?}, which is not a depth"));
    let way_out = "Descendants do not get it until it is corrected";
    listing(Reason::IllegalTreeLabel, faults.collect(), way_out)
}

fn listing(reason: Reason, faults: Vec<String>, way_out: &str) -> Option<Problem> {
    let total = faults.len();
    let faults = examples(faults.into_iter(), total, ", ");
    (total > 0).then(|| Problem::new(reason, format!("{faults}. {way_out}")))
}
