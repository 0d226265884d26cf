//! What the user has asked for.

use std::{fmt, str::FromStr};

use coppice_api::Name;
use serde::{Deserialize, Serialize};

use crate::Object;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub selection: Selection,
    pub purpose: Purpose,
    /// The namespace of the target under which the subtree goes.
    pub parent: Option<Name>,
    pub consent: Consent,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Selection {
    /// With a `tenant`, the Tenants whose roots are in it come along.
    Subtree { top: Name, tenant: Option<Name> },
    /// In one namespace, or in all.
    ClusterApi { namespace: Option<Name> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// The only one that writes to the source's objects.
    Move,
    Copy,
    Backup,
    Restore,
}

/// The choices that a plan does not make by itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Consent {
    pub volumes: Option<Volumes>,
    pub controllers_stopped: Vec<Pattern>,
    pub discard: Vec<Pattern>,
    pub drop_missing_owners: bool,
    pub accept_changes: bool,
}

/// What becomes of a bound volume claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Volumes {
    Empty,
    Rebind,
}

/// `KIND`, `KIND/NAME` or `KIND/NAMESPACE/NAME`, where a kind is spelt as kubectl takes it, short names aside.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pattern {
    kind: String,
    name: Option<Name>,
}

impl Consent {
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

impl Pattern {
    pub(crate) fn matches(&self, object: &Object) -> bool {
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
