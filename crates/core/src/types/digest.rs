//! Hashes of object content, and of sets of resourceVersions.

use std::{
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
};

use super::version::ResourceVersion;

/// A hash of an object's content. The cache keeps this in place of a copy's content.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Digest([u8; 16]);

impl Digest {
    pub fn of(value: &impl serde::Serialize) -> Self {
        serialise(value).1
    }

    pub fn in_full(self) -> String {
        format!("{:032x}", u128::from_be_bytes(self.0))
    }

    pub fn parse(text: &str) -> Option<Self> {
        Some(Self(u128::from_str_radix(text, 16).ok()?.to_be_bytes()))
    }
}

pub(crate) fn serialise(value: &impl serde::Serialize) -> (Vec<u8>, Digest) {
    let json = serde_json::to_vec(value).unwrap_or_default();
    let digest = Digest(blake3::hash(&json).as_bytes().first_chunk().copied().unwrap_or_default());
    (json, digest)
}

/// Prints the first half of the digest, which is short enough for an object name.
impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().take(8).try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// An unordered hash of a set of object versions. Each write gets its own resourceVersion, so the
/// resourceVersions alone identify the set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Fingerprint(u64);

impl Fingerprint {
    /// Adds the version, or removes it if it was added before.
    pub fn toggle(&mut self, revision: ResourceVersion) {
        let mut hasher = DefaultHasher::new();
        revision.hash(&mut hasher);
        self.0 ^= hasher.finish();
    }
}

impl FromIterator<ResourceVersion> for Fingerprint {
    fn from_iter<I: IntoIterator<Item = ResourceVersion>>(revisions: I) -> Self {
        let mut fingerprint = Self::default();
        revisions.into_iter().for_each(|r| fingerprint.toggle(r));
        fingerprint
    }
}
