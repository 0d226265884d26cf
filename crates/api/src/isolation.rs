//! A Tenant's isolation level, and the Pod Security levels that it builds on.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// How far a tenant is kept from the nodes and from other teams. Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum Isolation {
    /// Only RBAC and the Tenant's own guardrails apply.
    #[default]
    None,
    /// Nothing reaches a node, or another team's hostnames, volumes and names.
    Baseline,
    /// Also restricts Pods, node ports, resources and incoming traffic.
    Strict,
}

/// The text is not the name of an [`Isolation`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected None, Baseline or Strict")]
#[non_exhaustive]
pub struct IsolationError;

impl Isolation {
    /// Returns the loosest Pod Security level that a namespace may enforce.
    pub fn pod_security(self) -> PodSecurity {
        match self {
            Self::None => PodSecurity::Privileged,
            Self::Baseline => PodSecurity::Baseline,
            Self::Strict => PodSecurity::Restricted,
        }
    }
}

impl fmt::Display for Isolation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl FromStr for Isolation {
    type Err = IsolationError;

    fn from_str(text: &str) -> Result<Self, IsolationError> {
        let mut all = [Self::None, Self::Baseline, Self::Strict].into_iter();
        all.find(|level| level.to_string().eq_ignore_ascii_case(text)).ok_or(IsolationError)
    }
}

/// A level of Kubernetes' Pod Security Standards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum PodSecurity {
    /// Allows everything.
    Privileged,
    /// Denies the known ways from a Pod to its node.
    Baseline,
    /// Also requires a Pod to drop its privileges.
    Restricted,
}

impl PodSecurity {
    /// The Namespace label with the level that admission enforces.
    pub const ENFORCE: &str = "pod-security.kubernetes.io/enforce";
    /// The Namespace label with the Kubernetes version whose definition of that level applies.
    pub const VERSION: &str = "pod-security.kubernetes.io/enforce-version";
    /// The version that follows the cluster's.
    pub const LATEST: &str = "latest";

    /// Reads the value of a Namespace label.
    pub fn from_label(value: &str) -> Option<Self> {
        [Self::Privileged, Self::Baseline, Self::Restricted]
            .into_iter()
            .find(|it| it.label() == value)
    }

    /// Returns the level as the value of a Namespace label.
    pub fn label(self) -> &'static str {
        match self {
            Self::Privileged => "privileged",
            Self::Baseline => "baseline",
            Self::Restricted => "restricted",
        }
    }
}
