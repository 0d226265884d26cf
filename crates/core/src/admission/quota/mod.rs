//! The admission rules for HierarchicalResourceQuotas, and for the usage that counts against them.

mod charge;
mod ledger;

use std::sync::Arc;

use coppice_api::{QuotaSpec, Resource, ResourceList};
use serde_json::json;

use super::{
    Admitted,
    context::{AdmissionContext, AdmissionResult, Known, Subject, deny, refuse_invalid},
};
use crate::{
    json::field,
    plan::Key,
    types::{Outcome, Request, Stream, Verb},
};
pub use charge::Charge;
use charge::Excess;
use ledger::{Exceeded, find_room};

/// Validates the spec by a dry run of a ResourceQuota, since the API server knows what is valid.
pub(super) fn validate_spec(context: &AdmissionContext<'_>) -> AdmissionResult {
    let spec = context.pending.review.object.get("spec").cloned().unwrap_or_default();
    let unreadable = field::<QuotaSpec>(&context.pending.review.object, "spec").err();
    let cause = context.try_spec(&Resource::resource_quotas(), context.namespace, &spec)?;
    let cause = cause.or(unreadable.map(|error| error.to_string()));
    refuse_invalid(Vec::from_iter(cause.map(|cause| ("spec.hard".into(), cause))))?;
    let is_inert = !context.model.settings.manages(context.namespace);
    let warning = is_inert
        .then(|| "this namespace is not managed by HNC, so the quota has no effect".to_owned());
    Ok(Admitted { warnings: Vec::from_iter(warning), ..Admitted::default() })
}

pub(super) fn validate_usage(context: &AdmissionContext<'_>) -> AdmissionResult {
    context.require_synced([Stream::Quotas, Stream::ResourceQuotas])?;
    let review = &context.pending.review;
    let Some(charge) = Charge::of(context.pending) else {
        return deny(400, "the ResourceQuota has no resourceVersion");
    };

    if let Some(part) = narrowed(context, &charge)? {
        // Reserve the part that fits for the retry, so that other namespaces do not compete for it.
        let exceeded = find_room(context, &part)?;
        return refuse(&exceeded);
    }
    let exceeded = find_room(context, &charge)?;
    let excesses: Vec<&Excess<'_>> = exceeded.iter().flat_map(|(_, excesses)| excesses).collect();
    if excesses.is_empty() {
        return Ok(Admitted::default());
    }
    if charge.is_batch() && !review.dry_run && excesses.iter().all(|e| e.used < e.limit) {
        narrow(context, &charge, &excesses)?;
    }
    refuse(&exceeded)
}

fn refuse(exceeded: &Exceeded<'_>) -> AdmissionResult {
    let Some((quota, excesses)) = exceeded.first() else {
        return deny(403, "exceeded hierarchical quota together with other requests; try again");
    };
    let mut message =
        format!("exceeded hierarchical quota in namespace {:?}: {:?}", quota.namespace, quota.name);
    for Excess { resource: r, requested, used, limit } in excesses {
        message.push_str(&format!(
            ", requested: {r}={requested}, used: {r}={used}, limited: {r}={limit}"
        ));
    }
    deny(403, message)
}

/// Briefly lowers the ResourceQuota's `status.hard` to the room that is left. A denial fails a
/// whole batch even if part fits, but the API server then checks each object against `status.hard`
/// again and retries.
fn narrow(
    context: &AdmissionContext<'_>,
    charge: &Charge,
    excesses: &[&Excess<'_>],
) -> AdmissionResult<()> {
    let (namespace, name) = (context.namespace, &context.metadata.name);
    let write = || {
        let mut hard = ResourceList::new();
        for Excess { resource, used, limit, .. } in excesses {
            let own = charge.before.get(*resource).copied().unwrap_or_default();
            let room = own.saturating_add(limit.saturating_sub(*used));
            hard.entry((*resource).clone())
                .and_modify(|least| *least = room.min(*least))
                .or_insert(room);
        }
        let patch = json!({"metadata": {"resourceVersion": charge.revision.to_string()}, "status": {"hard": hard}});
        Request {
            resource: Arc::new(Resource::resource_quotas()),
            namespace: Some(namespace.clone()),
            verb: Verb::PatchStatus(name.clone(), patch.into()),
        }
    };
    context.send(narrowing(context, charge), write).map(drop)
}

fn narrowing(context: &AdmissionContext<'_>, charge: &Charge) -> Subject {
    let (namespace, name) = (context.namespace.clone(), context.metadata.name.clone());
    Subject::Write(Key::GeneratedQuota { namespace, name }, charge.revision)
}

/// Returns the charge that the API server will retry, if this review has lowered `status.hard`.
fn narrowed(context: &AdmissionContext<'_>, charge: &Charge) -> AdmissionResult<Option<Charge>> {
    let Some(Known::Outcome(Outcome::Written(revision))) =
        context.known(&narrowing(context, charge))
    else {
        return Ok(None);
    };
    context.wait_unless(context.model.has_reached(Stream::ResourceQuotas, *revision))?;
    let stored = context.model.quotas.generated(context.namespace, &context.metadata.name);
    let mut after = charge.after.clone();
    for (resource, &hard) in stored.iter().flat_map(|stored| &stored.status.hard) {
        after.entry(resource.clone()).and_modify(|amount| *amount = hard.min(*amount));
    }
    let mut part = charge.clone();
    (part.revision, part.after) = (*revision, after);
    Ok(Some(part))
}
