//! The wire form of a HierarchicalResourceQuota.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Metadata, Name, Quantity};

pub type ResourceList = BTreeMap<String, Quantity>;

/// A limit on what a namespace and its descendants use together.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Quota {
    pub metadata: Metadata,
    pub spec: QuotaSpec,
    pub status: QuotaStatus,
}

/// Also the part of a ResourceQuota's spec that Coppice writes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct QuotaSpec {
    pub hard: ResourceList,
    #[serde(skip_serializing_if = "ScopeSelector::is_empty")]
    pub scope_selector: ScopeSelector,
}

/// Which objects count. Empty, all do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct ScopeSelector {
    pub match_expressions: Vec<ScopeRequirement>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct ScopeRequirement {
    pub scope_name: String,
    pub operator: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
}

impl ScopeSelector {
    pub fn is_empty(&self) -> bool {
        self.match_expressions.is_empty()
    }
}

/// Also the status of a ResourceQuota, which has only the first two fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct QuotaStatus {
    pub hard: ResourceList,
    pub used: ResourceList,
    pub requests_summary: String,
    pub limits_summary: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ledger: Option<Ledger>,
}

/// Usage that has been admitted and may not be stored yet. Replicas agree by compare-and-swap on it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Ledger {
    /// The quota's own. A ledger that came from a backup means nothing here.
    pub uid: String,
    /// ResourceQuotas up to this resourceVersion account for all that has left the ledger.
    pub settled: u64,
    pub reservations: Vec<Reservation>,
}

/// What a ResourceQuota may come to hold, for as long as it stays at one resourceVersion.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Reservation {
    pub namespace: Name,
    pub name: Name,
    pub revision: u64,
    pub used: ResourceList,
}
