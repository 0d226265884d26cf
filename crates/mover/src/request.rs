//! What the user has asked for.

use std::{fmt, str::FromStr};

use coppice_api::{Name, is_dns_label};
use serde::{Deserialize, Serialize};

use crate::Object;

/// The arguments of a move, which the journal stores so that the move can be resumed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// Which objects to move.
    pub selection: Selection,
    /// Whether to move, copy, back up or restore them.
    pub purpose: Purpose,
    /// The target's namespace to attach the subtree under. With `None`, its top becomes a root.
    pub parent: Option<Name>,
    /// The user's answers to problems that would otherwise block the move.
    pub consent: Consent,
}

/// The set of objects that a request covers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Selection {
    /// A namespace and its descendants, with everything in them.
    Subtree {
        /// The namespace at the top of the subtree.
        top: Name,
        /// The Tenant to move. If set, every Tenant whose root is in the subtree is included.
        tenant: Option<Name>,
    },
    /// The objects that `clusterctl move` selects.
    ClusterApi {
        /// The namespace to select from, or `None` for all namespaces.
        namespace: Option<Name>,
    },
}

/// What a request does with the selected objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// Creates the objects on the target and deletes them from the source. No other purpose writes
    /// to the source's objects.
    Move,
    /// Creates the objects on the target, and keeps them in the source.
    Copy,
    /// Saves the objects to a directory.
    Backup,
    /// Creates the objects from a backup on the target.
    Restore,
}

/// The choices that the user must make explicitly, because a plan does not assume them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Consent {
    /// What bound PersistentVolumeClaims get. With `None`, such a claim blocks the move.
    pub volumes: Option<Volumes>,
    /// The objects whose controllers the user has stopped, so their finalizers do not block.
    pub controllers_stopped: Vec<Pattern>,
    /// The objects to leave behind, even though they are then lost.
    pub discard: Vec<Pattern>,
    /// Whether to drop the owner references that cannot be resolved on the target.
    pub drop_missing_owners: bool,
    /// Whether verification accepts objects that the target's admission has altered.
    pub accept_changes: bool,
}

/// The arguments that [`Request`] and [`Consent`] have no field for, since they were released.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Options {
    /// The parts of a backup to restore, into a team that may still exist. If empty, all of it.
    pub only: Vec<Part>,
    /// The workloads that may move although their Pods could not run on the target.
    pub skip_pod_check: Vec<Pattern>,
}

/// A part of a backup, written as `NAMESPACE` or `KIND/NAMESPACE/NAME`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Part {
    /// A namespace with its anchor and its objects, but without its descendants.
    Namespace(Name),
    /// One object.
    Object(Pattern),
}

/// What a bound PersistentVolumeClaim gets on the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Volumes {
    /// A new volume with no data.
    Empty,
    /// A copy of its PersistentVolume, and so the same storage.
    Rebind,
}

/// Matches objects by `KIND`, `KIND/NAME` or `KIND/NAMESPACE/NAME`. The kind is written as for
/// kubectl, except that short names are not accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pattern {
    kind: String,
    name: Option<Name>,
}

impl Consent {
    /// Adds the choices in `more`. Its `volumes`, if set, replaces the current one.
    pub fn extend(&mut self, more: Self) {
        self.volumes = more.volumes.or(self.volumes);
        self.controllers_stopped.extend(more.controllers_stopped);
        self.discard.extend(more.discard);
        self.drop_missing_owners |= more.drop_missing_owners;
        self.accept_changes |= more.accept_changes;
    }

    pub(crate) fn discards(&self, object: &Object) -> bool {
        self.discard.iter().any(|pattern| pattern.matches(object))
    }
}

impl Options {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl FromStr for Part {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split('/').filter(|part| !part.is_empty()).count() {
            1 if is_dns_label(text) => Ok(Self::Namespace(text.into())),
            3 => text.parse().map(Self::Object),
            _ => Err("not of the form NAMESPACE or KIND/NAMESPACE/NAME"),
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Namespace(name) => name.fmt(f),
            Self::Object(pattern) => pattern.fmt(f),
        }
    }
}

impl Pattern {
    /// Whether the pattern names this object.
    pub fn matches(&self, object: &Object) -> bool {
        let resource = &object.kind.resource;
        let (word, group) = self.kind.split_once('.').unwrap_or((&self.kind, &resource.group));
        [&resource.kind, &resource.plural].iter().any(|name| name.eq_ignore_ascii_case(word))
            && group == resource.group
            && self.name.as_ref().is_none_or(|name| match name.split_once('/') {
                Some(both) => both == (object.namespace(), object.name()),
                None => name == object.name(),
            })
    }
}

impl FromStr for Pattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (kind, name) = text.split_once('/').map_or((text, None), |(k, n)| (k, Some(n)));
        if kind.is_empty() || name == Some("") {
            return Err("not of the form KIND, KIND/NAME or KIND/NAMESPACE/NAME");
        }
        Ok(Self { kind: kind.into(), name: name.map(Name::from) })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.kind)?;
        self.name.iter().try_for_each(|name| write!(f, "/{name}"))
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Subtree { top, .. } => write!(f, "the subtree {top:?}"),
            Self::ClusterApi { namespace: Some(name) } => {
                write!(f, "the Cluster API objects of {name:?}")
            }
            Self::ClusterApi { namespace: None } => f.write_str("all Cluster API objects"),
        }
    }
}
