//! Hierarchical quotas. Kubernetes does the counting, in a ResourceQuota that Coppice keeps in each
//! namespace, and Coppice adds the counts up the tree.

mod generated;
mod reservations;
mod status;

pub(crate) use generated::{GeneratedQuotas, failure_findings};
pub(crate) use reservations::plan_cleanup;
pub(crate) use status::plan_status;
