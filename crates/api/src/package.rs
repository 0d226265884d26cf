//! The wire form of Packages and PackageInstalls.

use std::{fmt, str::FromStr};

use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Condition, LabelSelector, Metadata, Name, is_dns_label, is_dns_subdomain};

/// One version of some CRDs and their controller, which namespaces may install.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Package {
    pub metadata: Metadata,
    pub spec: PackageSpec,
    pub status: PackageStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct PackageSpec {
    pub package: Name,
    pub version: String,
    pub retain: bool,
    pub namespace_selector: LabelSelector,
    pub objects: Vec<Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct PackageStatus {
    pub observed_generation: i64,
    pub conditions: Vec<Condition>,
    pub definitions: Vec<DefinitionStatus>,
}

/// What has become of one of a Package's CRDs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct DefinitionStatus {
    pub name: Name,
    pub state: DefinitionState,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum DefinitionState {
    Absent,
    /// Someone else made it.
    Foreign,
    Claimed,
    /// Nothing claims it, and it stays.
    Kept,
    Removing,
}

/// A namespace's request for a Package.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Install {
    pub metadata: Metadata,
    pub spec: InstallSpec,
    pub status: InstallStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct InstallSpec {
    pub package: Name,
    pub version: String,
    /// Whether the controller's Deployments are held at no replicas.
    pub paused: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct InstallStatus {
    pub observed_generation: i64,
    pub conditions: Vec<Condition>,
    pub installed: Option<Installed>,
}

/// What an install holds. It outlasts the Package, and a change of spec that is refused.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Installed {
    /// The name of the Package.
    pub package: Name,
    /// Tells that Package from a later one of its name.
    pub digest: String,
    pub definitions: Vec<UsedDefinition>,
    /// The controller's objects, as `Kind/name`.
    pub objects: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct UsedDefinition {
    pub name: Name,
    pub versions: Vec<String>,
}

/// One install, as a CRD's annotation records it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Claim {
    pub namespace: Name,
    pub name: Name,
    pub uid: Name,
}

/// A package at one version. The later of two decides the schema of a CRD that they share.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    version: Version,
    package: Name,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReleaseError {
    #[error(
        "{0:?} is not a package name, which is at most 63 lower-case letters, digits and dashes"
    )]
    Name(String),
    #[error("{0:?} is not a version such as 1.2.3 or 1.2.3-rc.1, in lower case and without a +")]
    Version(String),
}

impl Release {
    /// A `v` before the version is dropped.
    pub fn new(package: &str, version: &str) -> Result<Self, ReleaseError> {
        if !is_dns_label(package) {
            return Err(ReleaseError::Name(package.into()));
        }
        let bare = version.strip_prefix('v').unwrap_or(version);
        // It becomes part of an object's name.
        match bare.parse() {
            Ok(version) if bare.len() <= 63 && is_dns_subdomain(bare) => {
                Ok(Self { version, package: package.into() })
            }
            _ => Err(ReleaseError::Version(version.into())),
        }
    }

    pub fn package(&self) -> &Name {
        &self.package
    }

    pub fn version(&self) -> String {
        self.version.to_string()
    }

    /// The name of its Package. A package's name has no dot, so no two releases share one.
    pub fn name(&self) -> Name {
        format!("{}.{}", self.package, self.version).as_str().into()
    }
}

/// From the name of a Package.
impl FromStr for Release {
    type Err = ReleaseError;

    fn from_str(name: &str) -> Result<Self, ReleaseError> {
        let (package, version) = name.split_once('.').unwrap_or((name, ""));
        Self::new(package, version)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.package, self.version)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_are_ordered_by_semver_and_named_without_ambiguity() {
        let names = ["z.1.2.0-rc.2", "z.1.2.0-rc.10", "a.1.2.0", "b.1.2.0", "a.1.10.0"];
        let releases = names.map(|name| name.parse::<Release>().unwrap());
        assert!(releases.is_sorted());
        assert_eq!(releases.map(|release| release.name().to_string()), names);
        assert_eq!(Release::new("a", "v1.2.0").unwrap().name().as_str(), "a.1.2.0");
    }

    #[test]
    fn what_cannot_be_part_of_a_name_is_refused() {
        for version in ["1.2", "1.2.3+build", "1.2.3-RC1", "1.2.3-a-", "latest", ""] {
            assert_eq!(Release::new("a", version), Err(ReleaseError::Version(version.into())));
        }
        assert_eq!(Release::new("a.1", "1.0.0"), Err(ReleaseError::Name("a.1".into())));
    }
}
