//! What Coppice reads and writes in a cluster: resource types, keys, names and selectors.
//!
//! The hierarchy kinds are HNC's, in `hnc.x-k8s.io/v1alpha2`, and every HNC field keeps its
//! meaning. The other kinds are in `coppice.dev/v1alpha1`.

#[cfg(test)]
mod crd_tests;
pub mod discovery;
pub mod expiry;
mod isolation;
pub mod json;
pub mod keys;
mod names;
pub mod options;
pub mod package;
#[doc(hidden)]
pub mod platforms;
mod quantity;
mod quota;
pub mod rbac;
mod resource;
pub mod review;
pub mod rules;
mod selector;
pub mod templates;
pub mod tenant;
mod types;
#[doc(hidden)]
pub mod usage;

pub use names::{
    Name, is_dns_label, is_dns_subdomain, is_label_value, is_path_segment, is_qualified_name,
};
pub use quantity::{Quantity, QuantityError};
pub use quota::{
    Ledger, Quota, QuotaSpec, QuotaStatus, Reservation, ResourceList, ScopeRequirement,
    ScopeSelector,
};
pub use resource::{GroupResource, Resource};
pub use selector::{LabelSelector, Selector, SelectorError, parse_bool};
pub use types::{
    Anchor, AnchorSpec, AnchorState, AnchorStatus, Condition, ConfigEntry, ConfigSpec,
    ConfigStatus, Hierarchy, HierarchySpec, HierarchyStatus, KeyValue, Metadata, Mode,
    ResourceStatus, StringMap,
};

/// The CustomResourceDefinitions of these types. Each string is a YAML list of CRDs.
pub const DEFINITIONS: &[&str] = &[
    include_str!("../crds/crds.yaml"),
    include_str!("../crds/tenant-crds.yaml"),
    include_str!("../crds/package-crds.yaml"),
];
