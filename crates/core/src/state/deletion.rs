//! What a Namespace's labels and annotations say about its deletion.

use std::time::Duration;

use coppice_api::{Name, StringMap, keys};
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

/// Parses up to four terms such as `7d` or `1h30m`, as the policy `coppice-safeguards` allows.
fn parse_grace(value: &str) -> Option<Duration> {
    let seconds = |term: &str| {
        let mut units = [('d', 86_400), ('h', 3_600), ('m', 60), ('s', 1)].into_iter();
        let (digits, unit) =
            units.find_map(|(name, unit)| Some((term.strip_suffix(name)?, unit)))?;
        let is_plain = digits.len() <= 6 && digits.bytes().all(|byte| byte.is_ascii_digit());
        Some(digits.parse::<u64>().ok().filter(|_| is_plain)? * unit)
    };
    let terms: Vec<&str> = value.split_inclusive(char::is_alphabetic).collect();
    let total = terms.iter().copied().map(seconds).sum::<Option<u64>>();
    total.filter(|_| (1..=4).contains(&terms.len())).map(Duration::from_secs)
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
                .map_or(Duration::ZERO, |it| parse_grace(it).unwrap_or(Duration::MAX)),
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
            keys::DELETION_GRACE if parse_grace(value).is_none() => {
                Some("a duration such as 90m, 24h or 7d")
            }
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

#[cfg(test)]
mod tests {
    use super::parse_grace;

    #[test]
    fn a_grace_period_is_whole_numbers_with_units() {
        let seconds = |text: &str| parse_grace(text).map(|it| it.as_secs());
        assert_eq!(["0s", "1h30m", "7d"].map(seconds), [0, 5_400, 604_800].map(Some));
        for text in
            ["", "24", "h", "1.5h", "-1h", "+1h", "5ms", "1 h", "1234567s", "1s1s1s1s1s", "1é"]
        {
            assert_eq!(seconds(text), None, "{text}");
        }
    }
}
