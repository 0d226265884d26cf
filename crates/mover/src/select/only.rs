//! Narrows a restore to some parts of its backup.

use crate::{
    Object, Obstacle, Part,
    object::{ANCHOR, NAMESPACE},
    plan::Plan,
};

impl Part {
    fn covers(&self, object: &Object) -> bool {
        match self {
            Self::Namespace(name) => {
                object.namespace() == name
                    || [NAMESPACE, ANCHOR].contains(&object.id()) && object.name() == name
            }
            Self::Object(pattern) => pattern.matches(object),
        }
    }
}

pub(super) fn narrow(plan: &mut Plan) {
    let (graph, only) = (&plan.graph, &plan.options.only);
    if only.is_empty() {
        return;
    }
    for part in only.iter().filter(|part| !graph.objects().any(|(_, it)| part.covers(it))) {
        let message = format!("--only {part} matches nothing in the backup");
        plan.blockers.push(Obstacle::Selection.because(message));
    }
    let named = graph.objects().filter(|(_, it)| only.iter().any(|part| part.covers(it)));
    // An install needs its Package, and a claim its volume.
    let wanted = graph.closure(named.map(|(id, _)| id), |node| {
        let needs = node.owners.iter().filter(|edge| !edge.is_hard()).map(|edge| edge.to);
        needs.filter(|&id| {
            graph[id].object().is_some_and(|it| !it.kind.namespaced && it.id() != NAMESPACE)
        })
    });
    for id in graph.ids().filter(|&id| !wanted[id]) {
        plan.verdicts[id] = None;
    }
    plan.lost.clear();
}
