//! Checks that each flag which names objects has an effect, since a typo would otherwise pass.

use super::{Obstacle, Plan};
use crate::{Object, Pattern, graph::NodeId};

impl Plan {
    /// Blocks the plan for each value of a flag that changes nothing. Call it only for a new plan:
    /// an object that a flag names may be gone by the time the move is resumed.
    pub fn check_flags(&mut self) {
        let selected = |pattern: &Pattern| -> Vec<(NodeId, &Object)> {
            let objects = self.graph.objects();
            objects.filter(|&(id, it)| self.fate(id).is_some() && pattern.matches(it)).collect()
        };
        let consent = &self.request.consent;
        let mut idle = Vec::new();
        for (flag, patterns) in [
            ("--discard", &consent.discard),
            ("--controller-stopped", &consent.controllers_stopped),
            ("--skip-pod-check", &self.options.skip_pod_check),
        ] {
            idle.extend(patterns.iter().filter(|it| selected(it).is_empty()).map(|pattern| {
                format!("{flag} {pattern} matches no object of the selection; give a kind or its plural in full")
            }));
        }
        for pattern in &consent.discard {
            let matched = selected(pattern);
            if let Some((_, object)) = matched.iter().find(|&&(id, _)| self.carries(id)) {
                idle.push(format!(
                    "--discard {pattern} cannot leave out {}, which others need; to restore a part of a backup, use --only",
                    object.address
                ));
            }
        }
        self.blockers.extend(idle.into_iter().map(|why| Obstacle::Selection.because(why)));
    }
}
