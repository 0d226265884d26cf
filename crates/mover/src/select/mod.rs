//! Selects the objects that a request covers. Each selection adds its soft edges to the graph.

mod cluster_api;
mod only;
mod subtree;

use std::collections::BTreeSet;

use coppice_api::Name;

use crate::{Object, Options, Request, Selection, graph::Graph, plan::Plan};
pub(crate) use subtree::{Tree, picks, root_of};

impl Selection {
    /// Returns the namespaces to list, or `None` for all. `everywhere` holds the objects of the
    /// kinds that are listed across the cluster.
    pub fn namespaces(&self, everywhere: &[Object]) -> Option<BTreeSet<Name>> {
        match self {
            Self::Subtree { top, .. } => Some(Tree::of(everywhere).below(top)),
            Self::ClusterApi { namespace } => {
                Some(cluster_api::namespaces(namespace.as_ref()?, everywhere))
            }
        }
    }
}

/// Returns a plan in which every selected object has a verdict.
pub(crate) fn select(request: Request, options: Options, mut objects: Vec<Object>) -> Plan {
    let mut plan = match request.selection.clone() {
        Selection::Subtree { top, tenant } => {
            let tree = Tree::of(&objects);
            objects.extend(subtree::missing_hierarchy(&request, &top, &objects));
            subtree::select(
                Plan::blank(request, options, Graph::new(objects)),
                &tree,
                &top,
                tenant.as_ref(),
            )
        }
        Selection::ClusterApi { namespace } => {
            objects.extend(cluster_api::missing_namespaces(&objects));
            cluster_api::select(
                Plan::blank(request, options, Graph::new(objects)),
                namespace.as_ref(),
            )
        }
    };
    only::narrow(&mut plan);
    plan
}
