//! Compares two cluster states. The report has names and reasons, but never an object's content.

mod access;
mod derived;
mod quotas;
mod stored;
mod trouble;

use std::{collections::BTreeSet, sync::Arc};

use coppice_api::{Name, Quantity};
use serde::Serialize;
use serde_json::Value;

use crate::{
    Id, Snapshot, kinds::DEFINITION, rehearsal::Round, simulator::Simulator, snapshot::Objects,
};

/// The predicted effects of a [`Scenario`](crate::Scenario).
#[derive(Debug, Serialize)]
pub struct Forecast {
    /// The accepted manifests and pruned objects, in the order in which they took effect.
    pub objects: Vec<Applied>,
    /// The namespaces that are created, deleted, moved or updated.
    pub namespaces: Vec<Placement>,
    /// The changes to copies.
    pub copies: Vec<Derived>,
    /// The changes to the objects that Coppice generates for tenants, packages and quotas.
    pub provided: Vec<Derived>,
    /// The roles that subjects gain or lose, or keep with different rules.
    pub access: Vec<Access>,
    /// The quota limits that become exceeded, or are exceeded by more than before.
    pub quotas: Vec<Excess>,
    /// The writes that are still rejected after retries.
    pub refused: Vec<Refused>,
    /// The new problems of objects that are stored but do not work.
    pub broken: Vec<Breakage>,
    /// Warnings and assumptions to show to the user.
    pub notes: BTreeSet<String>,
    /// Every object of the simulated cluster after the change. It is never serialized.
    #[serde(skip)]
    pub outcome: Vec<Arc<Value>>,
}

/// What happens to an object, a namespace or a subject's access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    /// The object is created.
    Create,
    /// The namespace gets a different parent.
    Move,
    /// The object changes. For an [`Access`], the role's rules change.
    Update,
    /// A copy takes the place of a user's own object.
    Overwrite,
    /// The object is deleted.
    Delete,
    /// The manifest changes nothing.
    Keep,
    /// The subject gains the role.
    Gain,
    /// The subject loses the role.
    Lose,
}

/// A manifest that is accepted, or an object that is pruned.
#[derive(Debug, Serialize)]
pub struct Applied {
    /// One of `Create`, `Update`, `Keep` and `Delete`.
    pub action: Action,
    /// The object that the manifest describes.
    #[serde(flatten)]
    pub id: Id,
    /// The manifest's file and line.
    pub origin: String,
}

/// A manifest that is rejected, or an object that cannot be pruned.
#[derive(Debug, Serialize)]
pub struct Refused {
    /// The object that the manifest describes.
    #[serde(flatten)]
    pub id: Id,
    /// The manifest's file and line.
    pub origin: String,
    /// The reason that validation or admission gives.
    pub message: String,
}

/// A namespace that is created, deleted or moved, or whose labels or annotations Coppice changes.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Placement {
    /// One of `Create`, `Delete`, `Move` and `Update`.
    pub action: Action,
    /// The namespace's name.
    pub name: Name,
    /// The parent after the change, or `None` for a root or a deleted namespace.
    pub parent: Option<Name>,
    /// The parent before the change, or `None` for a root or a new namespace.
    pub former_parent: Option<Name>,
}

/// A change to a copy, or to another object that Coppice generates.
#[derive(Debug, Serialize)]
pub struct Derived {
    /// One of `Create`, `Update`, `Overwrite` and `Delete`.
    pub action: Action,
    /// The copy or generated object.
    #[serde(flatten)]
    pub id: Id,
    /// The source's namespace for a copy, and otherwise `tenant`, `template`, `package` or `quota`.
    pub from: Name,
}

/// A change in one subject's access through one role.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Access {
    /// `Gain`, `Lose`, or `Update` if the subject keeps a role whose rules change.
    pub action: Action,
    /// The subject whose access changes.
    pub subject: Subject,
    /// The role that the binding refers to.
    pub role: Role,
    /// The namespace in which the role is bound. It is empty for a ClusterRoleBinding.
    pub namespace: Name,
}

/// A subject of a RoleBinding or ClusterRoleBinding.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Subject {
    /// `User`, `Group` or `ServiceAccount`.
    pub kind: Name,
    /// The subject's name, which is `namespace/name` for a ServiceAccount.
    pub name: Name,
}

/// The `roleRef` of a binding.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Role {
    /// `Role` or `ClusterRole`.
    pub kind: Name,
    /// The role's name.
    pub name: Name,
}

/// A quota limit that usage exceeds.
#[derive(Debug, Serialize)]
pub struct Excess {
    /// The HierarchicalResourceQuota or ResourceQuota.
    #[serde(flatten)]
    pub id: Id,
    /// The key in `spec.hard`, such as `requests.cpu`.
    pub resource: String,
    /// The usage, including the Pods that new or changed workloads would create.
    pub used: Quantity,
    /// The limit in `spec.hard`.
    pub hard: Quantity,
}

/// A condition that reports a problem, or a workload whose Pods would be denied.
#[derive(Debug, Serialize)]
pub struct Breakage {
    /// The object that has the problem.
    #[serde(flatten)]
    pub id: Id,
    /// The condition's reason, or `PodsRefused` for a workload.
    pub reason: String,
    /// The condition's message, or why the Pods would be denied.
    pub message: String,
}

impl Forecast {
    /// Whether a write is rejected, an object breaks or a quota is exceeded.
    pub fn fails(&self) -> bool {
        !(self.refused.is_empty() && self.broken.is_empty() && self.quotas.is_empty())
    }

    /// Whether any object is created or updated by a manifest, or is pruned.
    pub fn has_changes(&self) -> bool {
        self.objects.iter().any(|it| it.action != Action::Keep)
    }
}

/// The simulated cluster at one point in time, saved for comparison with a later one.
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

/// The old and new versions of an object that was written.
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

/// Returns a note about the writes that the live cluster's controller already has pending.
pub(crate) fn backlog(snapshot: &Snapshot, settled: &State) -> Option<String> {
    let pairs = snapshot.read.as_ref().map(|_| written(&snapshot.objects, &settled.objects))?;
    // Skip CRDs, since an unused one is only waiting for its grace period to end.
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
    mut notes: BTreeSet<String>,
) -> Forecast {
    let after = State::of(simulator);
    let pairs = written(&before.objects, &after.objects);
    notes.extend(derived::remarks(&pairs));
    notes.extend(trouble::warnings(&pairs, &simulator.server));
    notes.extend(stored::notes(&pairs, simulator));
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
