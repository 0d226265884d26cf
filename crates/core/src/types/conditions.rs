//! The reasons of status conditions, and the functions that turn problems into conditions.

use std::collections::BTreeMap;

use coppice_api::Condition;
use jiff::Timestamp;

pub(crate) const READY: &str = "Ready";
/// The schema allows 32,768 bytes, and a character takes up to four.
const MAX_MESSAGE_CHARS: usize = 8_000;
/// How many objects or keys a message names before it only counts them.
pub(crate) const EXAMPLES: usize = 5;

/// The reason of a HierarchyConfiguration's condition. If several of one type apply, the condition
/// shows the one that is declared first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::VariantArray)]
pub(crate) enum Reason {
    DeletingCRD,
    Unreadable,
    InCycle,
    IllegalParent,
    ParentMissing,
    AncestorHaltActivities,

    AnchorDeleted,

    SubnamespaceAnchorMissing,
    ParentNotRestored,
    IllegalManagedLabel,
    IllegalManagedAnnotation,
    IllegalTreeLabel,

    CannotUpdateNamespace,
    UnreadableQuota,
    CannotUpdateQuota,
    CannotUpdateObject,
    CannotPropagateObject,
    CannotWriteResourceQuota,
    /// The HierarchyConfiguration itself cannot be written, so only an anchor can show this.
    CannotUpdateHierarchy,

    OwnObjectKept,
    BlockedByDescendant,

    UnreadableSource,
    InvalidSelector,
    HasFinalizer,
    CreatedByRancher,
}

/// The types of condition on a HierarchyConfiguration, most severe first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Type {
    ActivitiesHalted,
    PendingDeletion,
    BadConfiguration,
    PropagationFailed,
    NameCollision,
    SourceFrozen,
}

impl Type {
    pub const ALL: [Self; 6] = [
        Self::ActivitiesHalted,
        Self::PendingDeletion,
        Self::BadConfiguration,
        Self::PropagationFailed,
        Self::NameCollision,
        Self::SourceFrozen,
    ];

    /// The condition types that report on propagated objects.
    pub const OF_OBJECTS: [Self; 3] =
        [Self::PropagationFailed, Self::NameCollision, Self::SourceFrozen];

    pub fn name(self) -> String {
        format!("{self:?}")
    }
}

impl Reason {
    pub fn name(self) -> String {
        format!("{self:?}")
    }

    /// Whether the problem is in a descendant of the namespace that reports it.
    pub fn is_about_descendants(self) -> bool {
        matches!(
            self,
            Self::CannotPropagateObject
                | Self::CannotWriteResourceQuota
                | Self::BlockedByDescendant
        ) || self.r#type() == Type::SourceFrozen
    }

    pub fn r#type(self) -> Type {
        use Reason::*;
        match self {
            DeletingCRD
            | Unreadable
            | InCycle
            | IllegalParent
            | ParentMissing
            | AncestorHaltActivities => Type::ActivitiesHalted,
            AnchorDeleted => Type::PendingDeletion,
            SubnamespaceAnchorMissing
            | ParentNotRestored
            | IllegalManagedLabel
            | IllegalManagedAnnotation
            | IllegalTreeLabel => Type::BadConfiguration,
            CannotUpdateNamespace
            | CannotUpdateObject
            | CannotPropagateObject
            | UnreadableQuota
            | CannotUpdateQuota
            | CannotWriteResourceQuota
            | CannotUpdateHierarchy => Type::PropagationFailed,
            OwnObjectKept | BlockedByDescendant => Type::NameCollision,
            UnreadableSource | InvalidSelector | HasFinalizer | CreatedByRancher => {
                Type::SourceFrozen
            }
        }
    }
}

/// A problem to report in a condition. The message names the cause and the fix.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub reason: Reason,
    pub message: String,
}

impl Problem {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { reason, message }
    }
}

/// Returns one condition for each type, with the messages of all the problems of that type.
pub(crate) fn from_problems(mut problems: Vec<Problem>) -> Vec<Condition> {
    problems.sort_by_key(|problem| problem.reason);
    let mut by_type: BTreeMap<Type, (Reason, Vec<String>)> = BTreeMap::new();
    for Problem { reason, message } in problems {
        let (_, messages) = by_type.entry(reason.r#type()).or_insert((reason, vec![]));
        messages.push(message);
    }
    (by_type.into_iter())
        .map(|(r#type, (reason, all))| holds(&r#type.name(), &reason.name(), &all.join("; ")))
        .collect()
}

/// Returns a condition with status `True` and no `lastTransitionTime` yet.
pub(crate) fn holds(r#type: &str, reason: &str, message: &str) -> Condition {
    Condition {
        r#type: r#type.into(),
        status: "True".into(),
        reason: reason.into(),
        message: shorten(message, MAX_MESSAGE_CHARS),
        ..Condition::default()
    }
}

pub(crate) fn not_ready(reason: &str, message: &str) -> Condition {
    Condition { status: "False".into(), ..holds(READY, reason, message) }
}

/// The reasons for `Ready=False` that time, or another manifest of the same apply, will resolve.
const PASSING: [&str; 12] = [
    "Creating",
    "Reparenting",
    "Propagating",
    "Provisioning",
    "WaitingForDefinition",
    "PackageNotFound",
    "PackageIncomplete",
    "Incomplete",
    "ParentMissing",
    "AncestorHaltActivities",
    "RootTerminating",
    "Terminating",
];

pub(crate) fn is_ready(stored: &[Condition]) -> bool {
    stored.iter().any(|c| c.r#type == READY && c.status == "True")
}

/// Returns `ready` and, unless it is true, the `Reconciling` or `Stalled` condition that kstatus
/// uses to tell progress from failure.
pub(crate) fn observed(
    ready: Condition,
    generation: i64,
    stored: &[Condition],
    now: Timestamp,
) -> Vec<Condition> {
    let r#type = if PASSING.contains(&&*ready.reason) { "Reconciling" } else { "Stalled" };
    let abnormal = (ready.status != "True").then(|| holds(r#type, &ready.reason, &ready.message));
    current([ready].into_iter().chain(abnormal), generation, stored, now)
}

/// Sets each condition's `observedGeneration` and `lastTransitionTime`.
pub(crate) fn current(
    conditions: impl IntoIterator<Item = Condition>,
    generation: i64,
    stored: &[Condition],
    now: Timestamp,
) -> Vec<Condition> {
    let observe = |it: Condition| Condition { observed_generation: Some(generation), ..it };
    dated(conditions.into_iter().map(observe).collect(), stored, now)
}

/// Sets each `lastTransitionTime`. A condition with the same status and reason as before keeps its
/// stored time, so an unchanged condition causes no write.
pub(crate) fn dated(
    mut conditions: Vec<Condition>,
    stored: &[Condition],
    now: Timestamp,
) -> Vec<Condition> {
    for new in &mut conditions {
        let same = |old: &&Condition| {
            (&old.r#type, &old.status, &old.reason) == (&new.r#type, &new.status, &new.reason)
        };
        new.last_transition_time = match stored.iter().find(same) {
            Some(old) => old.last_transition_time.clone(),
            None => format!("{now:.0}"),
        };
    }
    conditions
}

/// Truncates `text` to `max_chars` characters, and adds an ellipsis if it was longer.
pub(crate) fn shorten(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}...", text.get(..end).unwrap_or_default()),
        None => text.to_owned(),
    }
}

/// Quotes and truncates a user's text for use in a message.
pub(crate) fn quoted(text: &str) -> String {
    format!("{:?}", shorten(text, 320))
}

/// Joins the first few of `total` items, and says how many are left out.
pub(crate) fn examples(items: impl Iterator<Item = String>, total: usize, joiner: &str) -> String {
    let shown: Vec<String> = items.take(EXAMPLES).collect();
    match total.saturating_sub(shown.len()) {
        0 => shown.join(joiner),
        more => format!("{}{joiner}and {more} more", shown.join(joiner)),
    }
}
