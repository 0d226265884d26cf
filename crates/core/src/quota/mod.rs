//! Hierarchical quotas. Kubernetes does the counting, in a ResourceQuota that we keep in each
//! namespace; we add the counts up the tree.
//!
//! `generated` is the producer of those ResourceQuotas, and `usage` does the sums.

mod generated;
mod store;
mod usage;

use coppice_api::{Name, QuotaSpec};

use crate::{
    Stream,
    forest::Node,
    model::{Health, Model},
    plan::{Need, Probe, Since},
};
pub(crate) use generated::{complaints, is_pending, names, plan_generated};
pub(crate) use store::{Generated, Limit, Quotas};
pub(crate) use usage::{Tally, plan_status};

/// A HierarchicalResourceQuota that applies to a namespace.
#[derive(Clone, Copy)]
pub(crate) struct Applicable<'a> {
    pub namespace: &'a Name,
    pub name: &'a Name,
    pub limit: &'a Limit,
    pub spec: &'a QuotaSpec,
}

/// Highest first. A halt does not suspend quotas, so this follows the parents as declared.
pub(crate) fn applicable<'a>(model: &'a Model, node: &'a Node) -> Vec<Applicable<'a>> {
    if !model.quotas.has_limits() || !node.managed {
        return Vec::new();
    }
    let in_namespace = |holder: &'a Node| {
        model.quotas.limits(&holder.name).filter_map(|(name, limit)| {
            let spec = limit.spec.as_ref().ok()?;
            Some(Applicable { namespace: &holder.name, name, limit, spec })
        })
    };
    model.forest.declared_chain(node).into_iter().rev().flat_map(in_namespace).collect()
}

/// What must be confirmed before "no other quota applies here" is more than "none is known to".
pub(crate) fn evidence(model: &Model, node: &Node, since: Since) -> Vec<Need> {
    if *model.health(Stream::Quotas) == Health::Gone {
        return Vec::new();
    }
    if model.quotas.has_few_limits() {
        return vec![Need { probe: Probe::Sources(Stream::Quotas, None), since }];
    }
    Need::sources(Stream::Quotas, &model.forest.declared_chain(node), since)
}
