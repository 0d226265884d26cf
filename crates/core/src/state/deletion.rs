//! What a Namespace's labels and annotations say about its deletion.

use std::time::Duration;

use coppice_api::{
    Name, StringMap,
    expiry::{PERIOD_FORMAT, parse_period},
    keys,
};
use jiff::Timestamp;

/// What `coppice.dev/protect` covers, the narrower first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Protect {
    Itself,
    Subtree,
}

/// The protection and the grace period that are set on one namespace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Safeguards {
    pub protect: Option<Protect>,
    pub grace: Duration,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Deletion {
    pub safeguards: Safeguards,
    /// Whether the namespace is exempt from its own safeguards and from its ancestors'.
    pub is_allowed: bool,
    pub protected_by: Option<Name>,
    pub deadline: Option<Timestamp>,
    pub reparenting: Option<Reparenting>,
}

/// Consent to move a subnamespace. It lapses if the namespace gets any other parent first.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Reparenting {
    pub from: Name,
    pub to: Name,
}

impl Protect {
    fn parse(value: &str) -> Option<Self> {
        match value {
            "self" => Some(Self::Itself),
            "subtree" => Some(Self::Subtree),
            _ => None,
        }
    }
}

impl Safeguards {
    /// Reads both maps, so that a key in the wrong one does not fail silently. A value that has
    /// got past admission and cannot be parsed counts as the strongest.
    pub fn read(labels: &StringMap, annotations: &StringMap) -> Self {
        let read = |map: &StringMap| Self {
            protect: map
                .get(keys::PROTECT)
                .map(|it| Protect::parse(it).unwrap_or(Protect::Subtree)),
            grace: (map.get(keys::DELETION_GRACE))
                .map_or(Duration::ZERO, |it| parse_period(it).unwrap_or(Duration::MAX)),
        };
        read(labels).and(read(annotations))
    }

    /// Returns the stronger of each safeguard.
    pub fn and(self, other: Self) -> Self {
        Self { protect: self.protect.max(other.protect), grace: self.grace.max(other.grace) }
    }

    /// Returns what the value of `key` must be, if `key` is a safeguard's and `value` is not that.
    pub fn fault(key: &str, value: &str) -> Option<&'static str> {
        match key {
            keys::PROTECT if Protect::parse(value).is_none() => Some("self or subtree"),
            keys::DELETION_GRACE if parse_period(value).is_none() => Some(PERIOD_FORMAT),
            _ => None,
        }
    }
}

impl Deletion {
    pub const NONE: &Self = &Self {
        safeguards: Safeguards { protect: None, grace: Duration::ZERO },
        is_allowed: false,
        protected_by: None,
        deadline: None,
        reparenting: None,
    };

    /// Returns `None` for a namespace with none of the keys, which most are.
    pub fn read(labels: &StringMap, annotations: &StringMap) -> Option<Box<Self>> {
        let annotation = |key: &str| annotations.get(key).map(String::as_str);
        let reparenting = annotation(keys::REPARENTING).and_then(|it| it.split_once('/'));
        let read = Self {
            safeguards: Safeguards::read(labels, annotations),
            is_allowed: annotation(keys::ALLOW_DELETION) == Some("true"),
            protected_by: annotation(keys::PROTECTED_BY).map(Name::from),
            deadline: annotation(keys::DELETE_AFTER).and_then(|it| it.parse().ok()),
            reparenting: reparenting
                .map(|(from, to)| Reparenting { from: from.into(), to: to.into() }),
        };
        (read != *Self::NONE).then(|| Box::new(read))
    }
}
