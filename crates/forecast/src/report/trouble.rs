//! Reports the objects that are stored but do not work.

use std::collections::BTreeSet;

use coppice_api::json::{elements, text};
use coppice_api::keys;

use super::Breakage;
use crate::{Id, simulator::Simulator, usage};

pub(super) fn breakages(simulator: &Simulator<'_>) -> Vec<Breakage> {
    let server = &simulator.server;
    let mut all = Vec::new();
    for (id, object) in &server.objects.0 {
        let conditions = if keys::is_our_group(&id.group) {
            elements(object, "/status/conditions")
        } else {
            &[]
        };
        for condition in conditions {
            let is_bad = match (&*id.name, text(condition, "/type")) {
                (_, "Ready") => text(condition, "/status") == "False",
                // These condition types only repeat another condition.
                (_, "Reconciling" | "Stalled") | (keys::CONFIG_NAME, "NamespaceCondition") => false,
                _ => true,
            };
            let [reason, message] =
                ["/reason", "/message"].map(|at| text(condition, at).to_owned());
            all.extend(is_bad.then(|| Breakage { id: id.clone(), reason, message }));
        }
        if let Some((mut pod, _)) = usage::pod_of(id.kind_id(), object) {
            server.complete_pod(&id.namespace, &mut pod, true);
            let refusal = simulator.refusal_of_pod(&id.namespace, &pod);
            all.extend(refusal.map(|message| Breakage {
                id: id.clone(),
                reason: "PodsRefused".into(),
                message,
            }));
        }
    }
    all
}

/// Splits a message into its problems, so that one that only got shorter is not reported as new.
fn items(breakage: &Breakage) -> impl Iterator<Item = (&Id, &str)> {
    let parts = breakage.message.split("; ").flat_map(|part| part.split(". "));
    parts.filter(|part| !part.starts_with("and ")).map(|part| (&breakage.id, part))
}

pub(super) fn new(before: &[Breakage], mut after: Vec<Breakage>) -> Vec<Breakage> {
    let known: BTreeSet<(&Id, &str)> = before.iter().flat_map(items).collect();
    after.retain(|breakage| items(breakage).any(|item| !known.contains(&item)));
    after
}
