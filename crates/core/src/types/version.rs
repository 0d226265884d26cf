//! ResourceVersions, and the preconditions that writes carry.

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

/// The UID and resourceVersion of an object. Updates and deletes send them as preconditions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Preconditions {
    /// The object's `metadata.uid`.
    pub uid: Box<str>,
    /// The object's `metadata.resourceVersion`.
    pub revision: ResourceVersion,
}

impl Preconditions {
    /// Returns JSON that serves both as object metadata and as the `preconditions` of a delete.
    pub fn to_json(&self) -> Value {
        json!({"uid": self.uid, "resourceVersion": self.revision.to_string()})
    }

    #[doc(hidden)]
    pub fn preconditions(&self) -> Value {
        self.to_json()
    }
}
