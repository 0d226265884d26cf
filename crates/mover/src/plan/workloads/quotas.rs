//! Adds up what the workloads need against each quota. A dry run charges nothing, so each would fit
//! by itself.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{Name, Quantity, ResourceList, keys, usage};

use super::DryRun;
use crate::{
    Disposition, Object,
    object::{QUOTA, RESOURCE_QUOTA},
    plan::{Plan, Target},
    select::Tree,
};

fn is_quota(object: &Object) -> bool {
    object.id() == QUOTA
        || object.id() == RESOURCE_QUOTA && object.label(keys::GENERATED_QUOTA).is_none()
}

/// Returns a sentence for each limit of `quota` that `dry_runs` would exceed, on top of `used`.
fn excesses(quota: &Object, used: &ResourceList, dry_runs: &[&DryRun]) -> Vec<String> {
    let mut needs: BTreeMap<String, (Quantity, &DryRun, Quantity)> = BTreeMap::new();
    for &it in dry_runs.iter().filter(|it| it.count > 0) {
        for (resource, each) in usage::of(&it.place.resource, &it.manifest, &quota.json) {
            let amount = each.saturating_mul(it.count);
            let (total, largest, most) =
                needs.entry(resource).or_insert((Quantity::ZERO, it, amount));
            *total = total.saturating_add(amount);
            if amount > *most {
                (*largest, *most) = (it, amount);
            }
        }
    }
    let excess = |(resource, hard): (String, Quantity)| {
        let &(total, largest, _) = needs.get(&resource).filter(|it| it.0 > Quantity::ZERO)?;
        let room = hard
            .saturating_sub(used.get(&resource).copied().unwrap_or_default())
            .max(Quantity::ZERO);
        let why =
            format!("the workloads need {resource}={total}, and {} leaves {room}", quota.address);
        (total > room).then(|| largest.failure(&why))
    };
    usage::amounts(&quota.json, "/spec/hard").into_iter().filter_map(excess).collect()
}

/// Checks each quota against the dry runs that it would count. `used` gives its other usage.
fn check<'a>(
    quotas: impl Iterator<Item = &'a Object>,
    used: fn(&Object) -> ResourceList,
    tree: &Tree,
    dry_runs: &[&DryRun],
) -> Vec<String> {
    let mut below: BTreeMap<&Name, Vec<&DryRun>> = BTreeMap::new();
    for &dry_run in dry_runs {
        let above: BTreeSet<&Name> = tree.lineage(&dry_run.workload.namespace).collect();
        above.into_iter().for_each(|name| below.entry(name).or_default().push(dry_run));
    }
    let counted = |quota: &Object| {
        let mut counted = below.get(quota.namespace()).cloned().unwrap_or_default();
        counted.retain(|it| quota.id() == QUOTA || it.workload.namespace == *quota.namespace());
        excesses(quota, &used(quota), &counted)
    };
    quotas.filter(|it| is_quota(it)).flat_map(counted).collect()
}

fn recorded_usage(quota: &Object) -> ResourceList {
    usage::amounts(&quota.json, "/status/used")
}

impl Plan {
    /// Checks the team's own quotas, and those above its new parent. Admission may still add
    /// defaults to the Pods, so this finds only what is certain.
    pub(super) fn foreseen_excesses(&self, dry_runs: &[DryRun], target: &Target) -> Vec<String> {
        let mut dry_runs: Vec<&DryRun> = dry_runs.iter().collect();
        let arrives = |id| self.fate(id).is_some_and(|fate| fate != Disposition::Left);
        let own = self.graph.objects().filter(|&(id, _)| arrives(id)).map(|(_, object)| object);
        let tree = Tree::of(self.graph.objects().map(|(_, object)| object));
        let mut failures = check(own, |_| ResourceList::new(), &tree, &dry_runs);

        dry_runs.retain(|it| !it.is_stored_in(target));
        let tree = Tree::of(target.objects.values());
        let above: BTreeSet<&Name> =
            self.request.parent.iter().flat_map(|it| tree.lineage(it)).collect();
        for quota in target.others(QUOTA).filter(|it| above.contains(it.namespace())) {
            failures.extend(excesses(quota, &recorded_usage(quota), &dry_runs));
        }
        failures
    }
}

impl Target {
    /// Returns a sentence for each quota that has no room for all of these. Their manifests should
    /// be as the target's admission has completed them.
    pub fn exceeded_quotas(&self, admitted: &[DryRun]) -> Vec<String> {
        let tree = Tree::of(self.objects.values());
        check(self.objects.values(), recorded_usage, &tree, &Vec::from_iter(admitted))
    }
}
