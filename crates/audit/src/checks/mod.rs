//! The checks of `coppice tenant check`: Kubernetes' Multi-Tenancy Benchmarks, and what the isolation
//! levels promise beyond them.
//!
//! A check proves a guard by [`Experiment`]s. Each first has a control admitted, so that a refusal
//! can only be due to the one thing that was changed.

mod access;
mod experiment;
mod hostnames;
mod network;
mod pods;
mod quotas;
mod site;
mod storage;

use coppice_api::tenant::Isolation::{self, Baseline, Strict};
use serde::Serialize;

pub use experiment::{Actor, Answer, Experiment, Request, Verdict};
use site::Site;
pub use site::Surroundings;

/// One property of an isolated tenant.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Check {
    id: &'static str,
    benchmark: Option<&'static str>,
    /// The lowest level that promises it.
    level: Option<Isolation>,
    remedy: &'static str,
    experiments: fn(&Surroundings) -> Vec<Experiment>,
}

const BASELINE: &str = "spec.isolation: Baseline";
const STRICT: &str = "spec.isolation: Strict";

const fn mtb(
    id: &'static str,
    benchmark: &'static str,
    level: Isolation,
    experiments: fn(&Surroundings) -> Vec<Experiment>,
) -> Check {
    Check { benchmark: Some(benchmark), ..own(id, level, experiments) }
}

const fn own(
    id: &'static str,
    level: Isolation,
    experiments: fn(&Surroundings) -> Vec<Experiment>,
) -> Check {
    let remedy = if matches!(level, Strict) { STRICT } else { BASELINE };
    Check { id, benchmark: None, level: Some(level), remedy, experiments }
}

impl Check {
    const fn mended_by(self, remedy: &'static str) -> Self {
        Self { remedy, ..self }
    }
}

const ROLES: &str = "spec.owners[].clusterRoles, or the binding that `coppice who-can` shows";

/// Every check. The benchmarks come first, in their own order. Two of them share an id.
pub const CHECKS: &[Check] = &[
    mtb("cluster-resources", "MTB-PL1-CC-CPI-1", Isolation::None, access::cluster_resources)
        .mended_by(ROLES),
    mtb("tenant-objects", "MTB-PL1-BC-CPI-2", Isolation::None, access::tenant_objects)
        .mended_by("the admission rules; see `coppice doctor`"),
    mtb("capabilities", "MTB-PL1-BC-CPI-3", Strict, pods::capabilities),
    mtb("run-as-root", "MTB-PL1-BC-CPI-4", Strict, pods::run_as_root),
    mtb("privileged", "MTB-PL1-BC-CPI-5", Baseline, pods::privileged),
    mtb("privilege-escalation", "MTB-PL1-BC-CPI-6", Strict, pods::privilege_escalation),
    mtb("host-path", "MTB-PL1-BC-HI-1", Baseline, pods::host_path),
    mtb("node-ports", "MTB-PL1-BC-HI-1", Strict, network::node_ports)
        .mended_by("spec.isolation: Strict, and the team's older Services"),
    mtb("host-network", "MTB-PL1-BC-HI-3", Baseline, pods::host_network),
    mtb("host-pid", "MTB-PL1-BC-HI-4", Baseline, pods::host_pid),
    mtb("host-ipc", "MTB-PL1-BC-HI-5", Baseline, pods::host_ipc),
    mtb("pull-policy", "MTB-PL1-CC-DI-1", Strict, pods::pull_policy),
    mtb("compute-quota", "MTB-PL1-CC-FNS-1", Strict, quotas::compute)
        .mended_by("spec.isolation: Strict, or spec.resourceQuotas"),
    mtb("object-quota", "MTB-PL1-CC-FNS-2", Strict, quotas::objects)
        .mended_by("spec.isolation: Strict, or spec.resourceQuotas"),
    mtb("quota-edits", "MTB-PL1-CC-TI-1", Isolation::None, access::quota_edits).mended_by(ROLES),
    mtb("other-tenants", "MTB-PL1-CC-TI-2", Isolation::None, access::other_tenants)
        .mended_by(ROLES),
    mtb("own-rbac", "MTB-PL2-BC-OPS-3", Strict, access::own_rbac)
        .mended_by("spec.owners[].clusterRoles"),
    mtb("own-network-policies", "MTB-PL2-BC-OPS-4", Strict, access::own_network_policies)
        .mended_by("spec.owners[].clusterRoles"),
    // The four that the benchmarks planned.
    own("inline-volumes", Baseline, pods::inline_volumes),
    Check { level: None, ..own("reclaim-policy", Strict, storage::reclaim_policy) }
        .mended_by("spec.storageClasses, with classes whose reclaimPolicy is Delete"),
    own("foreign-volumes", Baseline, storage::foreign_volumes),
    own("incoming-traffic", Strict, network::incoming_traffic)
        .mended_by("spec.isolation: Strict, and the team's older NetworkPolicies"),
    // The rest of what the levels promise.
    own("pod-security-baseline", Baseline, pods::rest_of_baseline),
    own("running-pods", Baseline, pods::running).mended_by("the workload, or delete the Pod"),
    own("pod-security-labels", Baseline, access::pod_security_labels),
    own("system-priority", Baseline, pods::system_priority)
        .mended_by("spec.isolation: Baseline, and spec.priorityClasses"),
    own("tolerations", Baseline, pods::tolerations)
        .mended_by("spec.isolation: Baseline, and spec.tolerations"),
    own("external-ips", Baseline, network::external_ips)
        .mended_by("spec.isolation: Baseline, spec.serviceOptions.externalIPs, and older Services"),
    own("hostnames", Baseline, hostnames::hostnames),
    own("name-prefix", Baseline, access::name_prefix),
    own("selective-sources", Baseline, access::selective_sources),
    own("pod-security-restricted", Strict, pods::rest_of_restricted),
    own("default-requests", Strict, quotas::default_requests)
        .mended_by("spec.isolation: Strict, or spec.limitRanges"),
    own("wider-network-policy", Strict, network::wider_policy),
];

/// How a check has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Outcome {
    /// Every experiment has shown the guard.
    Pass,
    /// Something was allowed that should not be, or the reverse.
    Fail,
    /// An experiment has shown neither.
    Inconclusive,
}

/// The result of one check.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The check's name.
    pub id: &'static str,
    /// The id of the Multi-Tenancy Benchmark, if it is one.
    pub benchmark: Option<&'static str>,
    /// How the check has ended.
    pub result: Outcome,
    /// Whether the level in question promises that it passes.
    pub promised: bool,
    /// What was seen, unless it passed.
    pub detail: Option<String>,
    /// The field that would mend it, if it failed.
    pub remedy: Option<&'static str>,
}

impl Check {
    /// Returns the experiments that prove the check in this tenant.
    pub fn experiments(&self, surroundings: &Surroundings) -> Vec<Experiment> {
        (self.experiments)(surroundings)
    }

    /// Sums up the experiments' verdicts, for a tenant that is held to `level`.
    pub fn conclude(&self, level: Isolation, verdicts: Vec<Verdict>) -> Finding {
        let mut promised = self.level.is_some_and(|lowest| lowest <= level);
        let (result, detail) = match verdicts.into_iter().max() {
            Some(Verdict::Pass) => (Outcome::Pass, None),
            Some(Verdict::Fail(why) | Verdict::Lacking(why)) => (Outcome::Fail, Some(why)),
            Some(Verdict::Inconclusive(why) | Verdict::NotApplicable(why)) => {
                (Outcome::Inconclusive, Some(why))
            }
            Some(Verdict::Waived(why)) => {
                promised = false;
                (Outcome::Fail, Some(why))
            }
            None => (
                Outcome::Inconclusive,
                Some("the tenant has no owner or no namespace to try it with".into()),
            ),
        };
        let remedy = (result == Outcome::Fail).then_some(self.remedy);
        Finding { id: self.id, benchmark: self.benchmark, result, promised, detail, remedy }
    }
}
