//! The API types of a HierarchicalResourceQuota.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Metadata, Name, Quantity};

/// Amounts by resource name, such as `limits.cpu` or `secrets`.
pub type ResourceList = BTreeMap<String, Quantity>;

/// A HierarchicalResourceQuota: a limit on what a namespace and its descendants use together.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Quota {
    /// The object's metadata. Its namespace is the top of the limited subtree.
    pub metadata: Metadata,
    /// The limits for the subtree.
    pub spec: QuotaSpec,
    /// The limits in effect and the subtree's usage, as last observed.
    pub status: QuotaStatus,
}

/// The spec of a HierarchicalResourceQuota, and the part of a ResourceQuota's that Coppice writes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct QuotaSpec {
    /// The limit for each resource.
    pub hard: ResourceList,
    /// Restricts the quota to matching objects, as in a ResourceQuota.
    #[serde(skip_serializing_if = "ScopeSelector::is_empty")]
    pub scope_selector: ScopeSelector,
}

/// Selects the objects that count against a quota. An empty selector matches all objects.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct ScopeSelector {
    /// The requirements that an object must all meet to be counted.
    pub match_expressions: Vec<ScopeRequirement>,
}

/// One requirement of a [`ScopeSelector`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct ScopeRequirement {
    /// The quota scope, such as `PriorityClass` or `BestEffort`.
    pub scope_name: String,
    /// `In`, `NotIn`, `Exists` or `DoesNotExist`.
    pub operator: String,
    /// The values for `In` and `NotIn`. Empty for the other operators.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
}

impl ScopeSelector {
    /// Whether the selector has no requirements, so that every object counts.
    pub fn is_empty(&self) -> bool {
        self.match_expressions.is_empty()
    }
}

/// The status of a HierarchicalResourceQuota, or of a ResourceQuota (`hard` and `used` only).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct QuotaStatus {
    /// The limits that are in effect.
    pub hard: ResourceList,
    /// The total usage of each limited resource, which can exceed the limit.
    pub used: ResourceList,
    /// Usage and limits of all but `limits.*`, for the REQUEST column of `kubectl get`.
    pub requests_summary: String,
    /// Usage and limits of `limits.*`, for the LIMIT column of `kubectl get`.
    pub limits_summary: String,
    /// The reservations for admitted usage. Only Coppice may write them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ledger: Option<Ledger>,
}

/// Usage that has been admitted and may not be stored yet. Replicas update the ledger with a
/// resourceVersion precondition, so they cannot admit the same capacity twice.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Ledger {
    /// The quota's UID. A ledger with another UID, such as one from a backup, is ignored.
    pub uid: String,
    /// The ResourceQuota resourceVersion that accounts for every reservation removed so far. A
    /// replica's cache must reach it before the replica trusts its own sum.
    pub settled: u64,
    /// The admitted status updates of generated ResourceQuotas that may still be in flight.
    pub reservations: Vec<Reservation>,
}

/// The usage that a ResourceQuota may reach. It counts until that resourceVersion changes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Reservation {
    /// The namespace of the generated ResourceQuota.
    pub namespace: Name,
    /// The name of the generated ResourceQuota.
    pub name: Name,
    /// The resourceVersion that the admitted update has as its precondition.
    pub revision: u64,
    /// The `status.used` that the admitted update would store.
    pub used: ResourceList,
}
