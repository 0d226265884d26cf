//! The versions of objects.

use std::{fmt, num::ParseIntError, str::FromStr};

use serde_json::{Value, json};

/// A resourceVersion. Two can be compared only within one stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Revision(pub u64);

impl FromStr for Revision {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        text.parse().map(Self)
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One version of one object. Every update and delete is conditional on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub uid: Box<str>,
    pub revision: Revision,
}

impl Stamp {
    /// As an object's metadata, or as the preconditions of a delete.
    pub fn preconditions(&self) -> Value {
        json!({"uid": self.uid, "resourceVersion": self.revision.to_string()})
    }
}
