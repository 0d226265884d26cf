//! The order in which objects are created: owners first, and otherwise by kind.

use std::collections::BTreeMap;

use coppice_api::keys;

use crate::{
    Object,
    graph::{Graph, NodeId},
    object::*,
    portable::chosen_node_ports,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    #[default]
    ClusterScoped,
    Namespace,
    Tree,
    /// PackageInstalls, whose CRDs must be served before any custom resource is created.
    Install,
    /// What Pods and tokens depend on, and Services whose node ports could otherwise be allocated.
    Foundation,
    Configuration,
    Other,
    Autoscaler,
    /// Quotas, LimitRanges and Tenants come late, since they could deny objects that predate their limits.
    Limit,
    /// RoleBindings come after them, so the team gets access only once all its limits apply.
    Access,
    /// Pods come after both, so that the target's admission judges them as it would a new one.
    Pod,
}

impl Rank {
    fn of(object: &Object) -> Self {
        match object.id() {
            NAMESPACE => Self::Namespace,
            TENANT | QUOTA | RESOURCE_QUOTA | ("", "LimitRange") => Self::Limit,
            _ if !object.kind.namespaced => Self::ClusterScoped,
            (keys::GROUP, _) => Self::Tree,
            INSTALL => Self::Install,
            BINDING => Self::Access,
            POD => Self::Pod,
            ACCOUNT | CLAIM | (RBAC, _) | (_, "NetworkPolicy") => Self::Foundation,
            SERVICE if !chosen_node_ports(object).is_empty() => Self::Foundation,
            SECRET | CONFIG_MAP => Self::Configuration,
            ("autoscaling", _) => Self::Autoscaler,
            _ => Self::Other,
        }
    }
}

/// Groups the nodes into layers whose objects can be written concurrently. An owner is in an
/// earlier layer than its dependents, except on the edge that closes a cycle.
pub(crate) fn layers(graph: &Graph, is_member: impl Fn(NodeId) -> bool) -> Vec<Vec<NodeId>> {
    let mut is_entered = graph.table(|_| false);
    let mut positions = graph.table(|_| None::<(Rank, usize)>);
    let mut layers: BTreeMap<(Rank, usize), Vec<NodeId>> = BTreeMap::new();
    let mut path = Vec::new();
    for start in graph.ids() {
        let mut next = Some(start);
        loop {
            if let Some(id) = next.filter(|&id| is_member(id) && !is_entered[id]) {
                is_entered[id] = true;
                path.push((id, graph[id].owners.iter()));
            }
            let Some((id, owners)) = path.last_mut() else { break };
            next = owners.next().map(|edge| edge.to);
            if next.is_none() {
                let (id, node) = (*id, &graph[*id]);
                let above = node.owners.iter().filter_map(|edge| positions[edge.to]);
                let earliest = (node.object().map(Rank::of).unwrap_or_default(), 0);
                let position =
                    above.map(|(rank, depth)| (rank, depth + 1)).fold(earliest, Ord::max);
                positions[id] = Some(position);
                layers.entry(position).or_default().push(id);
                path.pop();
            }
        }
    }
    layers.into_values().collect()
}
