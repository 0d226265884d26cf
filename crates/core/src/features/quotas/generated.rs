//! Keeps the ResourceQuotas that carry out the hierarchical quotas.

use std::time::Duration;

use coppice_api::{Name, QuotaSpec, Resource, keys};
use serde_json::{Value, json};

use crate::{
    plan::{
        Key, Patch, Phase, Since, SyncRequirement, Write,
        evidence::of_quotas,
        findings::{Finding, Subject},
        map_changes,
    },
    query::{
        quota::{Applicable, applicable, wanted},
        tenancy,
    },
    state::{Model, forest::Node, quotas::Generated},
    types::{Verb, after, conditions::Reason},
};

/// An admitted write lands within milliseconds. If we void one that is merely slow, the API server
/// asks again.
const RESERVATION_LIFE: Duration = Duration::from_millis(1500);

pub(crate) fn plan_generated(model: &Model, namespace: &Name, name: &Name) -> Option<Write> {
    let node = model.forest.node(namespace).filter(|node| node.is_active())?;
    let key = Key::GeneratedQuota { namespace: namespace.clone(), name: name.clone() };
    let stored = model.quotas.generated(namespace, name);
    let write = model.tree_is_defined().then(|| converge(model, &key, node, stored)).flatten();
    write.or_else(|| tidy(model, &key, stored?))
}

fn converge(model: &Model, key: &Key, node: &Node, stored: Option<&Generated>) -> Option<Write> {
    let name = key.id().name;
    let marks = [("labels", keys::GENERATED_QUOTA), ("annotations", keys::NONE)];
    let mut patch = Patch::default();
    marks.iter().for_each(|(field, mark)| patch.set("metadata", field, json!({*mark: "true"})));
    let whole = |spec: &QuotaSpec, mut patch: Patch| {
        patch.set("spec", "hard", json!(spec.hard));
        if !spec.scope_selector.is_empty() {
            patch.set("spec", "scopeSelector", json!(spec.scope_selector));
        }
        Write::create(model, key, patch.into_object())
    };

    let (mut write, phase) = match (wanted(model, node).remove(&name), stored) {
        (None, None) => return None,
        (None, Some(stored)) if stored.terminating || is_cut_off(model, node) => {
            return None;
        }
        (None, Some(stored)) => (
            Write::new(model, key, Verb::Delete(name, stored.preconditions.clone()))?,
            Phase::Loosen,
        ),
        (Some(spec), None) => (whole(&spec, patch)?, Phase::Restrict),
        // Kubernetes would not count again for a new scope alone.
        (Some(spec), Some(stored))
            if stored.has_scopes || stored.spec.scope_selector != spec.scope_selector =>
        {
            let mut write = whole(&spec, patch).filter(|_| !stored.terminating)?;
            if let Verb::Create(body) = write.request.verb {
                write.request.verb = Verb::Replace(name, stored.preconditions.clone(), body);
            }
            (write, Phase::Restrict)
        }
        (Some(spec), Some(stored)) => {
            let changes = map_changes(&stored.spec.hard, spec.hard);
            if changes.is_empty() && stored.is_marked {
                return None;
            }
            patch.set("spec", "hard", Value::Object(changes));
            (Write::patch(model, key, &stored.preconditions, patch)?, Phase::Restrict)
        }
    };
    write.phase = phase;
    Some(write.needing(SyncRequirement::tree(model, Since::Marked)).needing(of_quotas(
        model,
        node,
        Since::Marked,
    )))
}

/// Whether a quota may apply that cannot be seen from here: in a restore, or above a tenant's orphan.
fn is_cut_off(model: &Model, node: &Node) -> bool {
    let lineage = model.forest.lineage(node);
    lineage.awaits_ancestors() || lineage.halt.is_some() && !tenancy::around(&lineage).is_empty()
}

/// Undoes what admission has left behind.
fn tidy(model: &Model, key: &Key, stored: &Generated) -> Option<Write> {
    let (id, Generated { preconditions, spec, status, .. }) = (key.id(), stored);
    let mut patch = Patch::default();
    if spec.hard != status.hard && spec.hard.keys().eq(status.hard.keys()) {
        patch.set("status", "hard", json!(spec.hard));
        let mut write = Write::patch_status(model, key, preconditions, patch)?;
        write.not_before = Some(after(stored.seen_at, RESERVATION_LIFE));
        return Some(write);
    }
    // The admitted write is conditional on this version, so once that is gone it can never land.
    let since =
        model.quotas.reserved_since(id.namespace.as_ref()?, &id.name, preconditions.revision)?;
    patch.set("metadata", "annotations", json!({keys::VOIDED: preconditions.revision.to_string()}));
    let mut write = Write::patch(model, key, preconditions, patch)?;
    write.not_before = Some(after(since, RESERVATION_LIFE));
    Some(write)
}

/// Tells the namespace, and each quota above it, that its ResourceQuota cannot be written.
pub(crate) fn complaints(
    model: &Model,
    namespace: &Name,
    name: &Name,
    cause: &str,
) -> Vec<Finding> {
    let message = format!(
        "could not create/update lower-level ResourceQuota {name:?} in namespace {namespace:?}: {cause}"
    );
    let on_quota = |quota: Applicable<'_>| Finding {
        namespace: quota.namespace.clone(),
        reason: Reason::CannotWriteResourceQuota,
        subject: Some(Subject {
            resource: Resource::quotas().into(),
            name: quota.name.clone(),
            uid: Some(quota.limit.preconditions.uid.clone()),
        }),
        message: message.clone(),
    };
    let above = model.forest.node(namespace).map(|node| applicable(model, node));
    let mut findings: Vec<Finding> = above.into_iter().flatten().map(on_quota).collect();
    let reason = Reason::CannotUpdateQuota;
    findings.push(Finding { namespace: namespace.clone(), reason, subject: None, message });
    findings
}
