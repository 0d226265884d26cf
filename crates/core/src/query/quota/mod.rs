//! Which hierarchical quotas apply to a namespace, and how much of each is used.

mod generated;
mod shortage;
mod usage;

use coppice_api::{Name, QuotaSpec};

use crate::state::{Model, forest::Node, quotas::Limit};
pub(crate) use generated::{is_pending, wanted};
pub(crate) use shortage::{QuotaId, Shortage};
pub(crate) use usage::{Allowances, Tally};

/// A HierarchicalResourceQuota that applies to a namespace.
#[derive(Clone, Copy)]
pub(crate) struct Applicable<'a> {
    pub namespace: &'a Name,
    pub name: &'a Name,
    pub limit: &'a Limit,
    pub spec: &'a QuotaSpec,
}

/// Returns the quotas that apply to a namespace, highest first. A halt does not suspend quotas, so
/// this follows the declared parents.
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
