//! One line of compiled rules: what it matches, and why it refuses that, if it does.

use std::fmt;

use coppice_api::rules::Matcher;
use regex::Regex;

use super::{Site, expand};

/// A message quotes its reason, and the API server drops one that is too long.
const MAX_REASON: usize = 300;

/// The position of each field of a line among its tab-separated columns.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Column {
    /// Empty if the line allows.
    Reason,
    /// Separated by commas.
    Names,
    /// Empty for none.
    Regex,
    /// `not`, or empty.
    Negation,
    /// Each item has a space on both sides. Empty for everywhere.
    Scope,
    /// Depends on the property.
    Detail,
    /// Separated by commas. Empty for everyone.
    Audience,
}

/// Matches some values of a property, and allows or refuses them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Line {
    /// Why a value that matches is refused. Empty if it is allowed.
    pub reason: String,
    pub names: Vec<String>,
    pub regex: String,
    pub negate: bool,
    /// Where the line applies. Empty for everywhere.
    pub scope: Vec<String>,
    /// Depends on the property.
    pub detail: String,
    /// The callers that the line applies to. Empty for everyone.
    pub audience: Vec<String>,
}

impl Line {
    pub(super) fn of_everything() -> Self {
        Self { negate: true, ..Self::default() }
    }

    /// A value that cannot be listed between commas and tabs goes into the expression.
    pub(super) fn of_values(values: impl IntoIterator<Item = String>) -> Self {
        let (names, odd): (Vec<String>, Vec<String>) =
            values.into_iter().partition(|it| !it.is_empty() && !it.contains([',', '\t', '\n']));
        let odd = Vec::from_iter(odd.iter().map(|it| regex::escape(it)));
        let regex = if odd.is_empty() { String::new() } else { format!("^(?:{})$", odd.join("|")) };
        Self { names, regex, ..Self::default() }
    }

    pub(super) fn of_matcher(matcher: &Matcher, site: Site<'_>) -> Self {
        let line = Self::of_values(matcher.exact.iter().map(|it| expand(it, site)));
        let regex = match (&*line.regex, expand(&matcher.exp, site)) {
            ("", exp) => exp,
            (odd, exp) if exp.is_empty() => odd.into(),
            (odd, exp) => format!("{odd}|(?:{exp})"),
        };
        Self { regex, negate: matcher.negate, ..line }
    }

    pub(super) fn because(self, reason: String) -> Self {
        Self { reason, ..self }
    }

    /// Whether the line refuses what it matches.
    pub fn refuses(&self) -> bool {
        !self.reason.is_empty()
    }

    pub(super) fn has_the_reach_of(&self, other: &Self) -> bool {
        (&self.scope, &self.detail, &self.audience)
            == (&other.scope, &other.detail, &other.audience)
    }

    pub(super) fn depends_on_the_role(&self) -> bool {
        self.audience.iter().any(|it| ["Team", "TenantOwner", "Administrator"].contains(&&**it))
    }

    /// An expression that cannot be compiled matches whatever would then be refused.
    pub(super) fn matches(&self, value: &str) -> bool {
        let is_listed = self.names.iter().any(|it| it == value);
        if is_listed || self.regex.is_empty() {
            return is_listed != self.negate;
        }
        Regex::new(&self.regex).map_or(self.refuses(), |it| it.is_match(value) != self.negate)
    }

    pub(super) fn read(text: &str) -> Option<Self> {
        let [reason, names, regex, negation, scope, detail, audience] =
            Vec::from_iter(text.split('\t')).try_into().ok()?;
        let list = |text: &str| text.split_terminator(',').map(String::from).collect();
        Some(Self {
            reason: reason.into(),
            names: list(names),
            regex: regex.into(),
            negate: !negation.is_empty(),
            scope: scope.split_whitespace().map(String::from).collect(),
            detail: detail.into(),
            audience: list(audience),
        })
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { reason, names, regex, negate, scope, detail, audience } = self;
        let reason = match reason.char_indices().nth(MAX_REASON) {
            Some((end, _)) => format!("{}...", reason.get(..end).unwrap_or_default()),
            None => reason.clone(),
        };
        let scope = if scope.is_empty() { String::new() } else { format!(" {} ", scope.join(" ")) };
        let negation = if *negate { "not" } else { "" };
        let columns =
            [&*reason, &names.join(","), regex, negation, &scope, detail, &audience.join(",")];
        // An expression means the same with these escapes, and no other column can match with them.
        let columns = columns.map(|it| it.replace('\t', "\\t").replace('\n', "\\n"));
        f.write_str(&columns.join("\t"))
    }
}
