//! Names, and Kubernetes' rules for them.

use std::{borrow::Borrow, fmt, ops::Deref};

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

/// The name of a namespace or an object, cheap to clone. A short one needs no allocation.
///
/// The name is not validated, because a stored `spec.parent` can hold anything.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(transparent)]
pub struct Name(#[cfg_attr(test, schemars(with = "String"))] SmolStr);

impl Name {
    /// Returns the name as a string slice.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the name, or `None` for the empty string, which Kubernetes APIs use for "unset".
    pub fn non_empty(name: &str) -> Option<Self> {
        (!name.is_empty()).then(|| name.into())
    }
}

impl From<&str> for Name {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Writes the name quoted and escaped, which is how messages show it.
impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Whether `name` is an RFC 1123 label, as a namespace's name must be.
pub fn is_dns_label(name: &str) -> bool {
    name.len() <= 63 && is_dns_part(name)
}

/// Whether `name` is an RFC 1123 subdomain, as the names of most kinds must be.
pub fn is_dns_subdomain(name: &str) -> bool {
    name.len() <= 253 && name.split('.').all(is_dns_part)
}

/// Whether `key` is a valid label key.
pub fn is_qualified_name(key: &str) -> bool {
    let (prefix, name) = match key.split_once('/') {
        Some((prefix, name)) => (Some(prefix), name),
        None => (None, key),
    };
    prefix.is_none_or(is_dns_subdomain) && !name.is_empty() && is_label_value(name)
}

/// Whether `value` is a valid label value.
pub fn is_label_value(value: &str) -> bool {
    value.is_empty() || value.len() <= 63 && is_word(value, |c| c.is_ascii_alphanumeric(), "-_.")
}

/// Whether `name` stays one segment in a request's path, as the name of every object must.
pub fn is_path_segment(name: &str) -> bool {
    !["", ".", ".."].contains(&name) && !name.contains(['/', '%'])
}

fn is_dns_part(part: &str) -> bool {
    is_word(part, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-")
}

/// Whether `text` begins and ends with a letter, and holds only letters and `joiners`.
fn is_word(text: &str, is_letter: fn(char) -> bool, joiners: &str) -> bool {
    text.starts_with(is_letter)
        && text.ends_with(is_letter)
        && text.chars().all(|c| is_letter(c) || joiners.contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dns_labels() {
        for good in ["a", "team-1", "0", &"x".repeat(63)] {
            assert!(is_dns_label(good), "{good}");
        }
        for bad in ["", "A", "a.b", "-a", "a-", "a b", "é", &"x".repeat(64)] {
            assert!(!is_dns_label(bad), "{bad}");
        }
    }

    #[test]
    fn qualified_names() {
        for good in ["a", "A_b.c", "example.com/Team"] {
            assert!(is_qualified_name(good), "{good}");
        }
        for bad in ["", "/a", "a/", "a/b/c", "Example.com/a", "a..b/c", "_a"] {
            assert!(!is_qualified_name(bad), "{bad}");
        }
    }
}
