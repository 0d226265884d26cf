//! The admission rules for HierarchicalResourceQuotas, and for the usage that counts against them.

use std::sync::Arc;

use coppice_api::{Quantity, QuotaSpec, QuotaStatus, Reservation, Resource, ResourceList};
use serde_json::{Value, json};

use super::{
    Admitted,
    context::{AdmissionContext, AdmissionResult, Known, Subject, deny, refuse_invalid, unchecked},
};
use crate::{
    json::field,
    plan::Key,
    query::quota::{Applicable, Tally, applicable},
    types::{Outcome, Request, ResourceVersion, Stream, Verb},
};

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

/// The update by which the API server charges a namespace for one or more new objects.
struct Charge {
    revision: ResourceVersion,
    before: ResourceList,
    after: ResourceList,
}

/// A resource for which a quota has no room.
struct Excess<'a> {
    resource: &'a String,
    requested: Quantity,
    used: Quantity,
    limit: Quantity,
}

impl Charge {
    fn growth(&self, resource: &str) -> Quantity {
        let amount = |list: &ResourceList| list.get(resource).copied().unwrap_or_default();
        amount(&self.after).saturating_sub(amount(&self.before))
    }

    fn excesses<'a>(&self, quota: Applicable<'a>, elsewhere: &ResourceList) -> Vec<Excess<'a>> {
        let excess = |(resource, &limit): (&'a String, &Quantity)| {
            let limit = limit.rounded_up_to_thousandths();
            let amounts = [elsewhere, &self.before]
                .map(|list| list.get(resource).copied().unwrap_or_default());
            let (requested, used) = (self.growth(resource), amounts[0].saturating_add(amounts[1]));
            (requested > Quantity::ZERO && used.saturating_add(requested) > limit)
                .then_some(Excess { resource, requested, used, limit })
        };
        quota.spec.hard.iter().filter_map(excess).collect()
    }

    /// Whether the charge covers several objects. The API server batches concurrent requests.
    fn is_batch(&self) -> bool {
        const COUNTS: [&str; 7] = [
            "configmaps",
            "persistentvolumeclaims",
            "pods",
            "replicationcontrollers",
            "resourcequotas",
            "secrets",
            "services",
        ];
        let counts = self
            .after
            .keys()
            .filter(|key| key.starts_with("count/") || COUNTS.contains(&key.as_str()));
        counts.into_iter().any(|resource| self.growth(resource) > Quantity::ONE)
    }
}

pub(super) fn validate_usage(context: &AdmissionContext<'_>) -> AdmissionResult {
    context.require_synced([Stream::Quotas, Stream::ResourceQuotas])?;
    let review = &context.pending.review;
    let used = |json: &Value| field::<QuotaStatus>(json, "status").unwrap_or_default().used;
    let revision = context.pending.old.as_ref().and_then(|old| old.resource_version.parse().ok());
    let Some(revision) = revision else {
        return deny(400, "the ResourceQuota has no resourceVersion");
    };
    let charge = Charge { revision, before: used(&review.old_object), after: used(&review.object) };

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

type Exceeded<'a> = Vec<(Applicable<'a>, Vec<Excess<'a>>)>;

/// Reserves the charge with every quota above, or returns those that have no room, highest first.
fn find_room<'a>(context: &AdmissionContext<'a>, charge: &Charge) -> AdmissionResult<Exceeded<'a>> {
    let [_, QuotaSpec { scope_selector, .. }] = context.specs();
    let (mut unreserved, mut exceeded) = (None, Vec::new());
    for quota in applicable(context.model, context.node()?) {
        let grows = quota.spec.hard.keys().any(|resource| charge.growth(resource) > Quantity::ZERO);
        if !grows
            || quota.spec.scope_selector != scope_selector
            || context.has_written(&key_of(quota))?
        {
            continue;
        }
        let tally = Tally::new(context.model, quota);
        context.wait_unless(tally.is_complete())?;
        let excesses = charge.excesses(quota, &tally.committed_outside(context.namespace));
        exceeded.extend((!excesses.is_empty()).then_some((quota, excesses)));
        unreserved.get_or_insert((quota, tally));
    }
    match unreserved.filter(|_| exceeded.is_empty() && !context.pending.review.dry_run) {
        Some((quota, tally)) => reserve(context, charge, quota, tally),
        None => Ok(exceeded),
    }
}

fn key_of(quota: Applicable<'_>) -> Key {
    Key::Quota { namespace: quota.namespace.clone(), name: quota.name.clone() }
}

/// Writes the reservation to the quota's ledger, and never returns `Ok`. After the write the rule
/// runs again, and goes on to the next quota.
fn reserve<T>(
    context: &AdmissionContext<'_>,
    charge: &Charge,
    quota: Applicable<'_>,
    mut tally: Tally<'_>,
) -> AdmissionResult<T> {
    let preconditions = &quota.limit.preconditions;
    let write = || {
        tally.reserve(Reservation {
            namespace: context.namespace.clone(),
            name: context.metadata.name.clone(),
            revision: charge.revision.0,
            used: charge.after.clone(),
        });
        let patch =
            json!({"metadata": preconditions.to_json(), "status": {"ledger": tally.ledger}});
        Request {
            resource: Arc::new(Resource::quotas()),
            namespace: Some(quota.namespace.clone()),
            verb: Verb::Patch(quota.name.clone(), patch.into()),
        }
    };
    match context.send(Subject::Write(key_of(quota), preconditions.revision), write)? {
        // Another writer came first. Usage is summed again once the cache shows its write.
        Outcome::Refused(404 | 409, _) => Err(Box::new(context.behind())),
        failure => unchecked(failure),
    }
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
    Ok(Some(Charge { revision: *revision, before: charge.before.clone(), after }))
}
