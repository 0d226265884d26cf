//! The API types of Packages and PackageInstalls.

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
    /// The object's metadata. Its name has the form `PACKAGE.VERSION`.
    pub metadata: Metadata,
    /// The package's content, and who may install it.
    pub spec: PackageSpec,
    /// Whether the package is valid, and the state of its CRDs.
    pub status: PackageStatus,
}

/// The spec of a [`Package`], which is immutable.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct PackageSpec {
    /// The name that all versions of the package share.
    pub package: Name,
    /// A semantic version such as `1.2.3`, in lower case and without build metadata.
    pub version: String,
    /// Whether the package's CRDs are kept after the last install is gone.
    pub retain: bool,
    /// Selects the namespaces that may install the package. Empty selects all managed namespaces.
    pub namespace_selector: LabelSelector,
    /// The manifests of the CRDs and of the controller, unless they are in `content`.
    pub objects: Vec<Value>,
    /// Where the manifests are, if they are too large for one object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<PackageContent>,
    /// If set, one controller serves the whole cluster. Otherwise each install gets its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared: Option<SharedController>,
}

/// The index of a [`Package`] whose manifests are stored in PackageParts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct PackageContent {
    /// The names of the PackageParts, in order. Each ends in a digest of the part's data.
    pub parts: Vec<Name>,
    /// The package's CRDs, so that they are known without reading the parts.
    pub definitions: Vec<UsedDefinition>,
}

/// The spec of a PackagePart, which is immutable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct PartSpec {
    /// A piece of the gzipped JSON list of a Package's manifests, in base64.
    pub data: String,
}

/// The controller of a shared package.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct SharedController {
    /// The namespace in which it runs.
    pub namespace: Name,
}

/// The shared controller that serves an install.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct ServedBy {
    /// The controller's version, which may differ from the one that the install asks for.
    pub version: String,
    /// The namespace in which it runs.
    pub namespace: Name,
}

impl ServedBy {
    /// Describes the controller of this release in this namespace.
    pub fn new(release: &Release, namespace: &Name) -> Self {
        Self { version: release.version(), namespace: namespace.clone() }
    }
}

/// The status of a [`Package`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct PackageStatus {
    /// The `metadata.generation` that this status describes, or -1 before the first reconcile.
    pub observed_generation: i64,
    /// `Ready`, which is true if the package can be installed, `Blocked` and `Serving`.
    pub conditions: Vec<Condition>,
    /// The state of each of the package's CRDs in the cluster.
    pub definitions: Vec<DefinitionStatus>,
}

/// The status of one of a Package's CRDs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct DefinitionStatus {
    /// The name of the CRD.
    pub name: Name,
    /// Whether the CRD exists, and whether an install uses it.
    pub state: DefinitionState,
    /// Explains why the CRD is in that state.
    pub message: String,
}

/// The state of one of a Package's CRDs in the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum DefinitionState {
    /// The CRD does not exist.
    Absent,
    /// The CRD exists, and Coppice did not create it.
    Foreign,
    /// At least one install uses the CRD.
    Claimed,
    /// No install claims the CRD, but something prevents its deletion.
    Kept,
    /// No install claims the CRD, and the controller is deleting it.
    Removing,
}

/// A PackageInstall: a namespace's request for a Package.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Install {
    /// The object's metadata.
    pub metadata: Metadata,
    /// The package and the version to install.
    pub spec: InstallSpec,
    /// What is installed in the namespace, as last observed.
    pub status: InstallStatus,
}

/// The spec of a PackageInstall.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct InstallSpec {
    /// The name of the package, as in the Package's `spec.package`. It is immutable.
    pub package: Name,
    /// The exact version to install, with or without a leading `v`.
    pub version: String,
    /// Whether the Deployments of the package's controller are kept at zero replicas.
    pub paused: bool,
}

/// The status of a PackageInstall.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct InstallStatus {
    /// The `metadata.generation` that this status describes, or -1 before the first reconcile.
    pub observed_generation: i64,
    /// `Ready`, `Reconciling` or `Stalled` while `Ready` is false, and `Available`.
    pub conditions: Vec<Condition>,
    /// What is currently installed, or `None` if nothing is.
    pub installed: Option<Installed>,
    /// The controller that serves the install, if the package is shared.
    pub served_by: Option<ServedBy>,
}

/// What an install currently holds. It stays if the Package is deleted or a spec change is refused.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Installed {
    /// The name of the Package.
    pub package: Name,
    /// A digest of the Package, which tells it from one published later under the same name.
    pub digest: String,
    /// The CRDs that the install uses.
    pub definitions: Vec<UsedDefinition>,
    /// The controller's objects, as `Kind/name`.
    pub objects: Vec<String>,
}

/// A CRD that an install uses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct UsedDefinition {
    /// The name of the CRD.
    pub name: Name,
    /// The API versions of the CRD that the install uses.
    pub versions: Vec<String>,
}

/// The record, in a CRD's annotation, that one PackageInstall uses the CRD.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Claim {
    /// The namespace of the PackageInstall.
    pub namespace: Name,
    /// The name of the PackageInstall.
    pub name: Name,
    /// The UID of the PackageInstall, which tells it from a later one with the same name.
    pub uid: Name,
}

/// A package at one version. If two releases share a CRD, the greater decides its schema.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    version: Version,
    package: Name,
}

/// Why a package name and a version do not make a [`Release`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReleaseError {
    /// The package name is not a DNS label.
    #[error(
        "{0:?} is not a package name, which is at most 63 lower-case letters, digits and dashes"
    )]
    Name(String),
    /// The version is not semantic, or cannot be part of an object's name.
    #[error("{0:?} is not a version such as 1.2.3 or 1.2.3-rc.1, in lower case and without a +")]
    Version(String),
}

impl Release {
    /// Validates a package name and a version. A leading `v` in the version is dropped.
    pub fn new(package: &str, version: &str) -> Result<Self, ReleaseError> {
        if !is_dns_label(package) {
            return Err(ReleaseError::Name(package.into()));
        }
        let bare = version.strip_prefix('v').unwrap_or(version);
        // The version becomes part of the Package's name, so it must be valid there.
        match bare.parse() {
            Ok(version) if bare.len() <= 63 && is_dns_subdomain(bare) => {
                Ok(Self { version, package: package.into() })
            }
            _ => Err(ReleaseError::Version(version.into())),
        }
    }

    /// Returns the package's name, without the version.
    pub fn package(&self) -> &Name {
        &self.package
    }

    /// Returns the version, without a leading `v`.
    pub fn version(&self) -> String {
        self.version.to_string()
    }

    /// Returns the name of the Package object. It is unambiguous, as a package's name has no dot.
    pub fn name(&self) -> Name {
        format!("{}.{}", self.package, self.version).as_str().into()
    }
}

/// Parses the name of a Package object, `PACKAGE.VERSION`.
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
