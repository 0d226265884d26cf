//! The checks that read each namespace's quotas and LimitRanges.

use coppice_api::json::{elements, text};
use serde_json::Value;

use super::{Experiment, Site, Surroundings};

/// Fails for each namespace in which one of `resources` is not covered.
fn each(
    around: &Surroundings,
    what: &str,
    resources: &[&str],
    covers: fn(Site<'_>, &str) -> bool,
) -> Vec<Experiment> {
    let read = |site: Site<'_>| {
        let missing = Vec::from_iter(resources.iter().copied().filter(|it| !covers(site, it)));
        let fault = (!missing.is_empty())
            .then(|| format!("{:?} has no {what} for {}", site.name(), missing.join(", ")));
        Experiment::failing_with(fault)
    };
    around.namespaces().into_iter().map(read).collect()
}

/// Whether an active quota limits the resource, for all objects and not only those in a scope.
fn is_limited(site: Site<'_>, resource: &str) -> bool {
    let keys = ["", "requests.", "limits.", "count/"].map(|prefix| format!("{prefix}{resource}"));
    let is_unscoped = |it: &&Value| {
        it.pointer("/spec/scopeSelector").is_none() && elements(it, "/spec/scopes").is_empty()
    };
    let mut limits =
        site.holds("ResourceQuota").filter(is_unscoped).filter_map(|it| it.pointer("/status/hard"));
    limits.any(|hard| keys.iter().any(|key| hard.get(key).is_some()))
}

pub fn compute(around: &Surroundings) -> Vec<Experiment> {
    each(around, "quota", &["cpu", "memory", "ephemeral-storage"], is_limited)
}

pub fn objects(around: &Surroundings) -> Vec<Experiment> {
    let kinds = [
        "pods",
        "services",
        "replicationcontrollers",
        "resourcequotas",
        "secrets",
        "configmaps",
        "persistentvolumeclaims",
        "services.nodeports",
        "services.loadbalancers",
    ];
    each(around, "quota", &kinds, is_limited)
}

pub fn default_requests(around: &Surroundings) -> Vec<Experiment> {
    each(around, "default request", &["cpu", "memory"], |site, resource| {
        let ranges = site.holds("LimitRange").flat_map(|it| elements(it, "/spec/limits"));
        let mut defaults = ranges
            .filter(|it| text(it, "/type") == "Container")
            .filter_map(|it| it.get("defaultRequest"));
        defaults.any(|it| it.get(resource).is_some())
    })
}
