//! Finds room for a charge, and records that in the ledgers. `query::quota::usage` says why it is safe.

use std::{sync::Arc, time::Duration};

use coppice_api::{Quantity, Resource, ResourceList, keys};
use serde_json::json;

use super::charge::{Charge, Excess};
use crate::{
    admission::context::{AdmissionContext, AdmissionResult, Subject, unchecked},
    plan::Key,
    query::quota::{Allowances, Applicable, Tally, applicable, wanted},
    state::{
        Model,
        quotas::{Allowance, Generated, voided_at},
    },
    types::{Outcome, Request, Verb, after},
};

/// In a full ledger, an allowance that has not been used for this long makes way for a new one.
const IDLE: Duration = Duration::from_secs(60);
/// For this long after a void, no allowance is given. The request that needs the room gets it first.
const AFTER_A_VOID: Duration = Duration::from_secs(2);

pub(super) type Exceeded<'a> = Vec<(Applicable<'a>, Vec<Excess<'a>>)>;

/// Makes sure of room for the charge in every quota above, or returns those that have none, highest
/// first.
pub(super) fn find_room<'a>(
    context: &AdmissionContext<'a>,
    charge: &Charge,
) -> AdmissionResult<Exceeded<'a>> {
    let (mut unreserved, mut hoarded, mut exceeded) = (None, None, Vec::new());
    for quota in applicable(context.model, context.node()?) {
        if !charge.counts_against(&quota) || context.has_written(&key_of(quota))? {
            continue;
        }
        let tally = Tally::new(context.model, quota);
        context.wait_unless(tally.is_complete())?;
        let excesses = |allowances: Allowances| {
            charge.excesses(quota, &tally.committed_outside(context.namespace, allowances))
        };
        if let Some(excess) = excesses(Allowances::Counted).pop() {
            exceeded
                .extend(Some((quota, excesses(Allowances::LeftOut))).filter(|it| !it.1.is_empty()));
            hoarded.get_or_insert((tally, excess));
        } else if !is_covered(context, charge, quota, &tally) {
            unreserved.get_or_insert((quota, tally));
        }
    }
    match (hoarded, unreserved) {
        _ if !exceeded.is_empty() || context.pending.review.dry_run => Ok(exceeded),
        (Some((tally, excess)), _) => reclaim(context, &tally, &excess),
        (None, Some((quota, tally))) => reserve(context, charge, quota, tally),
        (None, None) => Ok(exceeded),
    }
}

/// Whether the ledger has room for the charge already, by the version of the ResourceQuota that the
/// charge will update.
fn is_covered(
    context: &AdmissionContext<'_>,
    charge: &Charge,
    quota: Applicable<'_>,
    tally: &Tally<'_>,
) -> bool {
    let Some(stored) = &context.pending.old else { return false };
    let grown = charge.growth_within(&quota);
    let covers = |used: &ResourceList| grown.keys().all(|it| charge.after.get(it) <= used.get(it));
    let is_allowed = !shows_a_lower_limit(context.model, charge)
        && tally.allowances().any(|(it, _)| {
            *it.uid == *stored.uid && voided_at(stored) < it.revision && covers(&it.used)
        });
    let version = (&charge.namespace, &charge.name, charge.revision.0);
    let mut reservations = quota.limit.reservations().iter();
    is_allowed
        || reservations
            .any(|it| (&it.namespace, &it.name, it.revision) == version && covers(&it.used))
}

/// Whether the ResourceQuota under review follows a quota that this replica has yet to see lowered.
fn shows_a_lower_limit(model: &Model, charge: &Charge) -> bool {
    let node = model.forest.node(&charge.namespace);
    let known = node.and_then(|node| wanted(model, node).remove(&charge.name)).unwrap_or_default();
    known
        .hard
        .iter()
        .any(|(resource, limit)| charge.hard.get(resource).is_some_and(|it| it < limit))
}

/// Adds the reservation of a review that is waiting for its turn, if all its quotas have room.
fn take_along(model: &Model, charge: &Charge, quota: Applicable<'_>, tally: &mut Tally<'_>) {
    let fits = |quota: Applicable<'_>, tally: &Tally<'_>| {
        charge
            .excesses(quota, &tally.committed_outside(&charge.namespace, Allowances::Counted))
            .is_empty()
    };
    let mut all =
        model.forest.node(&charge.namespace).map(|it| applicable(model, it)).unwrap_or_default();
    all.retain(|it| charge.counts_against(it));
    let (this, others): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|&it| key_of(it) == key_of(quota));
    if !this.is_empty()
        && fits(quota, tally)
        && others.into_iter().all(|it| fits(it, &Tally::new(model, it)))
    {
        tally.reserve(charge.reservation());
    }
}

/// Voids the largest unspent allowances, as many as make up the excess, and never returns `Ok`.
fn reclaim<T>(
    context: &AdmissionContext<'_>,
    tally: &Tally<'_>,
    &Excess { resource, requested, used, limit }: &Excess<'_>,
) -> AdmissionResult<T> {
    let unspent = |(allowance, stored): &(&Allowance, &Generated)| {
        let amount = |list: &ResourceList| list.get(resource).copied().unwrap_or_default();
        amount(&allowance.used).saturating_sub(amount(&stored.status.used))
    };
    let others = tally.allowances().filter_map(|(allowance, stored)| Some((allowance, stored?)));
    let mut others: Vec<(&Allowance, &Generated)> = others
        .filter(|(it, _)| it.namespace != *context.namespace && tally.contains(&it.namespace))
        .collect();
    others.sort_by_key(unspent);
    let (mut lacking, mut chosen) = (used.saturating_add(requested).saturating_sub(limit), vec![]);
    while lacking > Quantity::ZERO
        && let Some(largest) = others.pop()
    {
        lacking = lacking.saturating_sub(unspent(&largest));
        chosen.push(largest);
    }
    void(context, chosen)
}

/// Ends allowances, and never returns `Ok`. The rule runs again once the cache shows that.
fn void<T>(
    context: &AdmissionContext<'_>,
    allowances: Vec<(&Allowance, &Generated)>,
) -> AdmissionResult<T> {
    let write = |(Allowance { namespace, name, .. }, stored): (&Allowance, &Generated)| {
        let seen = &stored.preconditions;
        let mut patch =
            json!({"metadata": {"annotations": {keys::VOIDED: seen.revision.to_string()}}});
        json_patch::merge(&mut patch, &json!({"metadata": seen.to_json()}));
        let key = Key::GeneratedQuota { namespace: namespace.clone(), name: name.clone() };
        let request = Request {
            resource: Arc::new(Resource::resource_quotas()),
            namespace: Some(namespace.clone()),
            verb: Verb::Patch(name.clone(), patch.into()),
        };
        (Subject::Write(key, seen.revision), request)
    };
    let outcomes = context.send_all(allowances.into_iter().map(write).collect())?;
    let is_over = |it: &Outcome| matches!(it, Outcome::Written(_) | Outcome::Refused(404 | 409, _));
    outcomes.into_iter().find(|it| !is_over(it)).map_or(Err(Box::new(context.behind())), unchecked)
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
    let (namespace, name) = (context.namespace, &context.metadata.name);
    tally.reserve(charge.reservation());
    for waiting in &context.pending.waiting {
        take_along(context.model, waiting, quota, &mut tally);
    }
    let is_calm =
        tally.last_void().is_none_or(|at| after(at, AFTER_A_VOID) < context.received_at());
    if is_calm && let Some(headroom) = tally.headroom(&charge.growth_within(&quota)) {
        let stored =
            tally.allowances().filter_map(|(allowance, stored)| Some((allowance, stored?)));
        let idlest = stored.min_by_key(|(_, stored)| stored.seen_at);
        if let Some((allowance, stored)) = idlest.filter(|_| tally.is_full())
            && after(stored.seen_at, IDLE) < context.received_at()
            && allowance.namespace != *namespace
        {
            return void(context, vec![(allowance, stored)]);
        }
        tally.allow(namespace, name, &charge.after, &headroom);
    }
    let preconditions = &quota.limit.preconditions;
    let write = || {
        let patch =
            json!({"metadata": preconditions.to_json(), "status": {"ledger": tally.ledger()}});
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
