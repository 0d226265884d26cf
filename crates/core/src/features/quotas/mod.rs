//! Hierarchical quotas. Kubernetes does the counting, in a ResourceQuota that Coppice keeps in each
//! namespace, and Coppice adds the counts up the tree.

mod generated;
mod status;

pub(crate) use generated::{complaints, plan_generated};
pub(crate) use status::plan_status;
