//! The versions of objects.

use std::{fmt, num::ParseIntError, str::FromStr};

use serde_json::{Value, json};

/// A resourceVersion. Two can be compared only within one stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceVersion(pub u64);

impl FromStr for ResourceVersion {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        text.parse().map(Self)
    }
}

impl fmt::Display for ResourceVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One version of one object. Every update and delete is conditional on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Preconditions {
    pub uid: Box<str>,
    pub revision: ResourceVersion,
}

impl Preconditions {
    /// As an object's metadata, or as the preconditions of a delete.
    pub fn to_json(&self) -> Value {
        json!({"uid": self.uid, "resourceVersion": self.revision.to_string()})
    }

    #[doc(hidden)]
    pub fn preconditions(&self) -> Value {
        self.to_json()
    }
}
