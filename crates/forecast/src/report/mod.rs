//! The difference between two states, in names and reasons. It holds nothing of any object's content.

mod access;
mod derived;
mod quotas;
mod trouble;

use std::{collections::BTreeSet, sync::Arc};

use coppice_api::{Name, Quantity};
use serde::Serialize;
use serde_json::Value;

use crate::{
    Id, Snapshot, kinds::DEFINITION, rehearsal::Round, simulator::Simulator, snapshot::Objects,
};

#[derive(Debug, Serialize)]
pub struct Forecast {
    /// The manifests, in the order in which they are taken.
    pub objects: Vec<Applied>,
    pub namespaces: Vec<Placement>,
    pub copies: Vec<Derived>,
    /// What Coppice makes for tenants, packages and quotas.
    pub provided: Vec<Derived>,
    pub access: Vec<Access>,
    pub quotas: Vec<Excess>,
    pub refused: Vec<Refused>,
    pub broken: Vec<Breakage>,
    pub notes: BTreeSet<String>,
    /// Every object, afterwards.
    #[serde(skip)]
    pub outcome: Vec<Arc<Value>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Create,
    Move,
    Update,
    /// A copy takes the place of a user's own object.
    Overwrite,
    Delete,
    Keep,
    Gain,
    Lose,
}

#[derive(Debug, Serialize)]
pub struct Applied {
    pub action: Action,
    #[serde(flatten)]
    pub id: Id,
    pub origin: String,
}

#[derive(Debug, Serialize)]
pub struct Refused {
    #[serde(flatten)]
    pub id: Id,
    pub origin: String,
    pub message: String,
}

/// A namespace that comes, goes, moves, or has its labels or annotations changed by Coppice.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Placement {
    pub action: Action,
    pub name: Name,
    pub parent: Option<Name>,
    pub former_parent: Option<Name>,
}

#[derive(Debug, Serialize)]
pub struct Derived {
    pub action: Action,
    #[serde(flatten)]
    pub id: Id,
    /// A copy's source namespace. Otherwise `tenant`, `package` or `quota`.
    pub from: Name,
}

/// With `Update`, the subject keeps a role whose rules change.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Access {
    pub action: Action,
    pub subject: Subject,
    pub role: Role,
    /// Empty for the whole cluster.
    pub namespace: Name,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Subject {
    pub kind: Name,
    /// A service account's is `namespace/name`.
    pub name: Name,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Role {
    pub kind: Name,
    pub name: Name,
}

#[derive(Debug, Serialize)]
pub struct Excess {
    #[serde(flatten)]
    pub id: Id,
    pub resource: String,
    /// With the Pods that workloads would make.
    pub used: Quantity,
    pub hard: Quantity,
}

#[derive(Debug, Serialize)]
pub struct Breakage {
    #[serde(flatten)]
    pub id: Id,
    pub reason: String,
    pub message: String,
}

impl Forecast {
    pub fn fails(&self) -> bool {
        !(self.refused.is_empty() && self.broken.is_empty() && self.quotas.is_empty())
    }

    pub fn has_changes(&self) -> bool {
        self.objects.iter().any(|it| it.action != Action::Keep)
    }
}

/// What must be kept of a moment, to compare a later one with it.
pub(crate) struct State {
    objects: Objects,
    excesses: Vec<Excess>,
    breakages: Vec<Breakage>,
}

impl State {
    pub fn of(simulator: &Simulator<'_>) -> Self {
        Self {
            objects: simulator.server.objects.clone(),
            excesses: quotas::excesses(&simulator.server),
            breakages: trouble::breakages(simulator),
        }
    }
}

/// One object that has been written.
struct Pair<'a> {
    id: &'a Id,
    before: Option<&'a Value>,
    after: Option<&'a Value>,
}

fn written<'a>(before: &'a Objects, after: &'a Objects) -> Vec<Pair<'a>> {
    let gone = before.0.iter().filter(|(id, _)| after.get(id).is_none());
    let gone = gone.map(|(id, old)| Pair { id, before: Some(old), after: None });
    let present = after.0.iter().map(|(id, new)| (id, before.get(id), new));
    let changed = present.filter(|(_, old, new)| old.is_none_or(|old| !Arc::ptr_eq(old, new)));
    changed
        .map(|(id, old, new)| Pair { id, before: old.map(|it| &**it), after: Some(new) })
        .chain(gone)
        .collect()
}

/// A word on the writes that a live cluster's controller owes it already.
pub(crate) fn backlog(snapshot: &Snapshot, settled: &State) -> Option<String> {
    let pairs = snapshot.read.as_ref().map(|_| written(&snapshot.objects, &settled.objects))?;
    // An unused CRD is only waiting out its grace.
    let owed =
        pairs.iter().filter(|pair| !pair.id.is(DEFINITION)).filter_map(derived::object).count();
    (owed > 0).then(|| {
        format!(
            "Coppice has yet to write {owed} of its objects, and is taken to succeed; if that lasts, see `coppice doctor`"
        )
    })
}

pub(crate) fn compare(
    before: &State,
    simulator: &Simulator<'_>,
    round: Round,
    notes: BTreeSet<String>,
) -> Forecast {
    let after = State::of(simulator);
    let pairs = written(&before.objects, &after.objects);
    let own: BTreeSet<&Id> =
        round.applied.iter().filter(|it| it.action != Action::Keep).map(|it| &it.id).collect();
    let derived = pairs
        .iter()
        .filter(|pair| !own.contains(pair.id) || derived::involves_a_copy(pair))
        .filter_map(derived::object);
    let (copies, provided): (Vec<_>, Vec<_>) = derived.partition(|(is_copy, _)| *is_copy);
    let sorted = |all: Vec<(bool, Derived)>| {
        let mut all: Vec<Derived> = all.into_iter().map(|(_, it)| it).collect();
        all.sort_by(|one, other| one.id.cmp(&other.id));
        all
    };
    Forecast {
        namespaces: derived::namespaces(&pairs, &before.objects, &after.objects, &own),
        copies: sorted(copies),
        provided: sorted(provided),
        access: access::changes(&pairs, &before.objects, &simulator.server),
        outcome: after.objects.0.values().cloned().collect(),
        quotas: quotas::worse(&before.excesses, after.excesses),
        broken: trouble::new(&before.breakages, after.breakages),
        objects: round.applied,
        refused: round.refused,
        notes,
    }
}
