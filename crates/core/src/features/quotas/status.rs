//! Reconciles the status of a HierarchicalResourceQuota.

use std::time::Duration;

use coppice_api::Name;
use serde_json::{Value, json};

use crate::{
    plan::{
        Key, Patch, Plan, Write,
        findings::{Finding, Subject},
        map_changes,
    },
    query::quota::{Applicable, Tally},
    state::Model,
    types::{after, conditions::Reason},
};

/// How often `status.used` may be rewritten. Admission does not read it, and a write for each Pod
/// would slow a rollout.
const COUNT_INTERVAL: Duration = Duration::from_millis(500);

pub(crate) fn plan_status(model: &Model, namespace: &Name, name: &Name) -> Plan {
    let active = model.forest.node(namespace).is_some_and(|node| node.is_active());
    let Some(limit) = model.quotas.limit(namespace, name).filter(|_| active) else {
        return Plan::default();
    };
    let key = Key::Quota { namespace: namespace.clone(), name: name.clone() };
    let spec = match &limit.spec {
        Ok(spec) => spec,
        Err(cause) => {
            let (resource, uid) =
                (coppice_api::Resource::quotas().into(), Some(limit.preconditions.uid.clone()));
            let finding = Finding {
                namespace: namespace.clone(),
                reason: Reason::UnreadableQuota,
                subject: Some(Subject { resource, name: name.clone(), uid }),
                message: format!("The spec cannot be read: {cause}"),
            };
            return Plan { write: None, findings: vec![finding] };
        }
    };

    let tally = Tally::new(model, Applicable { namespace, name, limit, spec });
    let (used, stored, mut patch) = (tally.used(), &limit.status.stored, Patch::default());
    let summary = |of_limits: bool| {
        let lines = (spec.hard.iter().zip(used.values()))
            .filter(|((resource, _), _)| resource.starts_with("limits.") == of_limits)
            .map(|((resource, hard), used)| format!("{resource}: {used}/{hard}"));
        lines.collect::<Vec<_>>().join(", ")
    };
    let summaries = [
        ("requestsSummary", &stored.requests_summary, summary(false)),
        ("limitsSummary", &stored.limits_summary, summary(true)),
    ];
    for (field, _, wanted) in summaries.into_iter().filter(|(_, stored, wanted)| *stored != wanted)
    {
        patch.set("status", field, json!((!wanted.is_empty()).then_some(wanted)));
    }
    for (field, stored, wanted) in
        [("hard", &stored.hard, spec.hard.clone()), ("used", &stored.used, used)]
    {
        let changes = map_changes(stored, wanted);
        if !changes.is_empty() {
            patch.set("status", field, Value::Object(changes));
        }
    }
    if tally.is_untidy() {
        patch.set("status", "ledger", tally.ledger());
    }
    let mut write = Write::patch(model, &key, &limit.preconditions, patch);
    if let Some(write) = write.as_mut().filter(|_| stored.hard == spec.hard) {
        write.not_before = Some(after(limit.status.counted_at, COUNT_INTERVAL));
    }
    Plan { write, findings: Vec::new() }
}
