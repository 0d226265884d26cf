//! Reports the objects that Coppice itself creates, changes and deletes.

use std::collections::BTreeSet;

use coppice_api::json::text;
use coppice_api::{Name, expiry::parse_period, keys};
use serde_json::Value;

use super::{Action, Derived, Pair, Placement};
use crate::{
    Id,
    kinds::{ANCHOR, DEFINITION, HIERARCHY, NAMESPACE},
    server::{agree, is_terminating, label},
    snapshot::Objects,
};

/// Whether two versions of an object differ, ignoring the status and bookkeeping metadata.
fn differs(old: &Value, new: &Value) -> bool {
    let same_entries = |field: &str| {
        let [old, new] = [old, new].map(|it| it.pointer(field).unwrap_or(&Value::Null));
        agree(old, new, &[keys::MARKER, keys::VOIDED, keys::CLAIMS])
    };
    !(agree(old, new, &["metadata", "status"])
        && same_entries("/metadata/labels")
        && same_entries("/metadata/annotations"))
}

fn is_copy(object: &Value) -> bool {
    label(object, keys::INHERITED_FROM).is_some()
}

pub(super) fn involves_a_copy(pair: &Pair<'_>) -> bool {
    pair.before.into_iter().chain(pair.after).any(is_copy)
}

/// Returns whether the object is a copy and how it changed, if it is one that Coppice generates.
pub(super) fn object(pair: &Pair<'_>) -> Option<(bool, Derived)> {
    let (before, after) = (
        pair.before,
        pair.after.filter(|it| !is_terminating(it) || pair.before.is_some_and(is_terminating)),
    );
    // A user's own object may have replaced a deleted copy, which still counts as a delete.
    let after = after.filter(|it| is_copy(it) || !before.is_some_and(is_copy));
    let object = after.or(before)?;
    let origin = label(object, keys::INHERITED_FROM);
    let is_packaged = label(object, keys::SHARED_PACKAGE).is_some()
        || pair.id.is(DEFINITION) && label(object, keys::MANAGED_BY) == Some(keys::COPPICE);
    let from = (origin.or_else(|| label(object, keys::PROVIDER)))
        .or_else(|| label(object, keys::GENERATED_QUOTA).map(|_| "quota"))
        .or(is_packaged.then_some("package"))?;
    let action = match (before, after) {
        (None, _) => Action::Create,
        (_, None) => Action::Delete,
        (Some(old), Some(new)) if is_copy(new) && !is_copy(old) => Action::Overwrite,
        (Some(old), Some(new)) => differs(old, new).then_some(Action::Update)?,
    };
    Some((origin.is_some(), Derived { action, id: pair.id.clone(), from: from.into() }))
}

fn parent(objects: &Objects, name: &str) -> Option<Name> {
    Name::non_empty(text(
        objects.get(&Id::new(HIERARCHY, name, keys::HIERARCHY_NAME))?,
        "/spec/parent",
    ))
}

fn deadline(namespace: &Value) -> Option<&Value> {
    namespace.get("metadata")?.get("annotations")?.get(keys::DELETE_AFTER)
}

/// Whether a namespace is deleted although its name stays: it is created anew, or gets a deadline.
fn is_lost(old: &Value, new: &Value) -> bool {
    text(old, "/metadata/uid") != text(new, "/metadata/uid")
        || deadline(old).is_none() && deadline(new).is_some()
}

/// Whether an anchor that exists gets an expiry, or an earlier one.
fn expires_sooner(Pair { id, before, after }: &Pair<'_>) -> bool {
    let period = |anchor: &Value| {
        parse_period(anchor.pointer("/metadata/annotations")?.get(keys::EXPIRE_AFTER)?.as_str()?)
    };
    let sooner =
        |(old, new)| period(new).is_some_and(|new| period(old).is_none_or(|old| new < old));
    id.is(ANCHOR) && before.zip(*after).is_some_and(sooner)
}

/// Returns a note for each namespace that is deleted although its name stays.
pub(super) fn remarks(pairs: &[Pair<'_>]) -> impl Iterator<Item = String> {
    let expiring = pairs.iter().filter(|pair| expires_sooner(pair));
    let expiring =
        expiring.map(|it| format!("namespace {} is deleted once it has expired", it.id.name));
    let lost = pairs.iter().filter(|pair| pair.id.is(NAMESPACE)).filter_map(
        |Pair { id, before, after }| {
            let (name, (_, new)) =
                (&id.name, before.zip(*after).filter(|(old, new)| is_lost(old, new))?);
            Some(match deadline(new) {
                Some(_) => {
                    format!("namespace {name} is deleted only once its grace period has ended")
                }
                None => format!("namespace {name} is deleted, and an empty one takes its name"),
            })
        },
    );
    lost.chain(expiring)
}

pub(super) fn namespaces(
    pairs: &[Pair<'_>],
    before: &Objects,
    after: &Objects,
    own: &BTreeSet<&Id>,
) -> Vec<Placement> {
    let touched = pairs.iter().filter_map(|Pair { id, .. }| match id.kind_id() {
        NAMESPACE => Some(&id.name),
        HIERARCHY => Some(&id.namespace),
        _ => None,
    });
    let expiring =
        BTreeSet::from_iter(pairs.iter().filter(|it| expires_sooner(it)).map(|it| &it.id.name));
    let placement = |name: &Name| {
        let (id, parent, former_parent) =
            (Id::new(NAMESPACE, "", name), parent(after, name), parent(before, name));
        let action = match [before, after].map(|it| it.get(&id).filter(|it| !is_terminating(it))) {
            [None, None] => return None,
            [None, _] => Action::Create,
            [_, None] => Action::Delete,
            [Some(old), Some(new)] if is_lost(old, new) || expiring.contains(name) => {
                Action::Delete
            }
            _ if parent != former_parent => Action::Move,
            [Some(old), Some(new)] => {
                (!own.contains(&id) && differs(old, new)).then_some(Action::Update)?
            }
        };
        let parent = parent.filter(|_| action != Action::Delete);
        Some(Placement { action, name: name.clone(), parent, former_parent })
    };
    touched
        .chain(expiring.iter().copied())
        .collect::<BTreeSet<&Name>>()
        .into_iter()
        .filter_map(placement)
        .collect()
}
