//! Judges manifests one by one, which costs far less than forecasting what they do together.

use std::{sync::Arc, time::Duration};

use coppice_core::Role;

use crate::{Refused, Scenario, Snapshot, admission::Author, simulator::Simulator};

impl Scenario {
    /// Returns the manifests whose creation a dry run would refuse. It skips unknown kinds.
    pub fn refusals(&self, snapshot: &Snapshot) -> Vec<Refused> {
        let (settings, role) = (Arc::clone(&self.settings), Role::Writer(None));
        let mut simulator = Simulator::new(snapshot, settings, self.rulebook, self.now, role);
        simulator.settle(Duration::from_secs(120));
        let mut refused = Vec::new();
        for manifest in &self.manifests {
            let Some((resource, id)) = manifest.place(&simulator.server.catalog) else { continue };
            let mut object = manifest.object.clone();
            simulator.server.fill_in_defaults(&id, &mut object, None);
            let author = Author::Administrator;
            if let Err(refusal) = simulator.admit(author, &id, &resource, Some(&mut object), None) {
                let (origin, message) = (manifest.origin.clone(), refusal.message);
                refused.push(Refused { id, origin, message });
            }
        }
        refused
    }
}
