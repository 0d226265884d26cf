//! Checks that a team's workloads could run on the target, before its source is deleted.
//!
//! Only the target's admission knows for sure, and only once the namespaces exist there. So the plan
//! checks what can be known beforehand, and a dry run before the commit checks the rest.

mod needs;
mod quotas;

use coppice_api::{Name, Resource, json::text, keys, usage};
use serde_json::{Value, json};

use super::{Disposition, Obstacle, Plan, Target};
use crate::{Address, HashSet, Object, Place, Purpose, object::*, portable::portable};

/// The owner's UID in a dry run. The source's UIDs mean nothing on the target.
const NO_UID: &str = "00000000-0000-0000-0000-000000000000";

/// A Pod or a claim that a workload would create, to be sent as a dry run.
#[derive(Clone)]
#[non_exhaustive]
pub struct DryRun {
    /// Where to send it. The name is empty, since the API server generates one.
    pub place: Place,
    /// The object to send.
    pub manifest: Value,
    workload: Address,
    /// How many the workload needs now.
    count: i64,
}

impl DryRun {
    fn new(resource: Resource, workload: &Object, mut manifest: Value, count: i64) -> Self {
        let metadata = json!({"name": null, "generateName": format!("{}-", workload.name()), "namespace": workload.namespace()});
        json_patch::merge(
            &mut manifest,
            &json!({"apiVersion": "v1", "kind": resource.kind, "metadata": metadata}),
        );
        let place = Place {
            resource,
            namespace: Some(workload.namespace().clone()),
            name: Name::default(),
        };
        Self { place, manifest, workload: workload.address.clone(), count }
    }

    fn is_a_bare_pod(&self) -> bool {
        *self.workload.kind == *POD.1 && self.place.resource.kind == POD.1
    }

    /// Returns the user who will create the real one, if that is one of Kubernetes' controllers.
    pub fn creator(&self) -> Option<String> {
        let controller = match (&*self.workload.kind, &*self.place.resource.kind) {
            ("Pod", "Pod") => return None,
            ("StatefulSet", _) => "statefulset",
            (_, "PersistentVolumeClaim") => "ephemeral-volume",
            ("DaemonSet", _) => "daemon-set",
            ("Job" | "CronJob", _) => "job",
            ("ReplicationController", _) => "replication",
            _ => "replicaset",
        };
        Some(format!("system:serviceaccount:kube-system:{controller}-controller"))
    }

    /// Whether a refusal does not matter, as a workload that is scaled to zero needs no quota.
    pub fn is_moot(&self, refusal: &str) -> bool {
        let is_scaled_down =
            self.count <= 0 && ![JOB.1, CRON_JOB.1].contains(&&*self.workload.kind);
        is_scaled_down && refusal.contains("exceeded") && refusal.contains("quota")
    }

    /// Whether the target has admitted it already, as it has a Pod without a controller.
    pub fn is_stored_in(&self, target: &Target) -> bool {
        self.is_a_bare_pod() && target.objects.contains_key(&self.workload)
    }

    /// Says that the workload cannot run because of `why`, and how to move it all the same.
    pub fn failure(&self, why: &str) -> String {
        let Address { kind, namespace, name, .. } = &self.workload;
        let flag = if self.is_a_bare_pod() { "--discard" } else { "--skip-pod-check" };
        format!(
            "{} could not run on the target: {why}; mend that, or add {flag} {kind}/{namespace}/{name}",
            self.workload
        )
    }
}

/// The admission check that refused a Pod. The API server says so only in words.
#[derive(Clone, Copy)]
enum Cause {
    PodSecurity,
    Guardrail,
    UnstatedResource,
    LimitRange,
}

impl Cause {
    fn of(message: &str) -> Option<Self> {
        let phrases = [
            ("violates PodSecurity", Self::PodSecurity),
            ("coppice-guardrail", Self::Guardrail),
            ("must specify", Self::UnstatedResource),
            ("usage per ", Self::LimitRange),
            ("ratio per ", Self::LimitRange),
        ];
        phrases.into_iter().find_map(|(phrase, cause)| message.contains(phrase).then_some(cause))
    }
}

fn pods() -> Resource {
    Resource::new("", "v1", "pods", POD.1)
}

fn claims() -> Resource {
    Resource::new("", "v1", "persistentvolumeclaims", CLAIM.1)
}

/// Returns an ownerReference like the one that a workload's Pods have, which policies may require.
fn controller_of(workload: &Object) -> Value {
    let kind = match workload.id() {
        DEPLOYMENT => REPLICA_SET.1,
        CRON_JOB => JOB.1,
        (_, kind) => kind,
    };
    let version = workload.kind.resource.api_version();
    json!({"apiVersion": version, "kind": kind, "name": workload.name(), "uid": NO_UID, "controller": true})
}

/// Returns the Pod and the claims that a workload needs. `saved` has the claims that exist.
fn dry_runs_of(workload: &Object, saved: &HashSet<&Address>) -> Vec<DryRun> {
    let pod = match workload.id() {
        POD => Some((portable(workload), 1)),
        _ if workload.is_finished_job() => None,
        _ => usage::pod_of(workload.id(), &portable(workload)),
    };
    let Some((mut pod, replicas)) = pod else { return Vec::new() };
    let replicas = match workload.id() {
        // The target's nodes decide, but it needs at least one.
        DAEMON_SET => 1,
        // A Job waits for quota, so its parallelism may well be more than it ever gets.
        JOB => workload.json.pointer("/status/active").and_then(Value::as_i64).unwrap_or(0),
        _ => replicas,
    };
    if workload.id() != POD {
        json_patch::merge(
            &mut pod,
            &json!({"metadata": {"ownerReferences": [controller_of(workload)]}}),
        );
    }
    let mut volumes = coppice_api::json::elements(&pod, "/spec/volumes").to_vec();
    let ephemeral = volumes.iter().filter_map(|it| it.pointer("/ephemeral/volumeClaimTemplate"));
    let mut templates: Vec<(Value, i64)> = ephemeral.map(|it| (it.clone(), replicas)).collect();

    let first = workload.json.pointer("/spec/ordinals/start").and_then(Value::as_i64).unwrap_or(0);
    for template in workload.elements("/spec/volumeClaimTemplates") {
        let name = text(template, "/metadata/name");
        let stem = format!("{name}-{}-", workload.name());
        let in_namespace = saved.iter().filter(|at| at.namespace == *workload.namespace());
        let ordinals =
            in_namespace.filter_map(|at| at.name.strip_prefix(&stem)?.parse::<i64>().ok());
        let existing = ordinals.filter(|it| (first..first.saturating_add(replicas)).contains(it));
        let lacking = replicas.saturating_sub(existing.count() as i64);
        templates.extend((lacking > 0).then(|| (template.clone(), lacking)));
        volumes.retain(|volume| text(volume, "/name") != name);
        volumes.push(
            json!({"name": name, "persistentVolumeClaim": {"claimName": format!("{stem}{first}")}}),
        );
    }
    json_patch::merge(&mut pod, &json!({"spec": {"volumes": volumes}}));
    let claim = |(template, count): (Value, i64)| DryRun::new(claims(), workload, template, count);
    [DryRun::new(pods(), workload, pod, replicas)]
        .into_iter()
        .chain(templates.into_iter().map(claim))
        .collect()
}

impl Plan {
    /// Returns the Pods and claims that the copied workloads would create.
    pub fn dry_runs(&self) -> Vec<DryRun> {
        // In a partial restore, the claims that are not carried belong to the living team.
        let exists = |id| self.carries(id) || !self.options.only.is_empty();
        let claims = self.graph.objects().filter(|&(id, it)| it.id() == CLAIM && exists(id));
        let saved = claims.map(|(_, it)| &it.address).collect();
        let skipped = &self.options.skip_pod_check;
        let checked =
            self.carried().filter(|(_, it)| !skipped.iter().any(|pattern| pattern.matches(it)));
        checked.flat_map(|(_, workload)| dry_runs_of(workload, &saved)).collect()
    }

    /// Whether anything that is copied starts Pods.
    pub fn has_workloads(&self) -> bool {
        self.carried().any(|(_, it)| it.id() == POD || usage::pod_of(it.id(), &it.json).is_some())
    }

    /// Records that a workload could not run. That stops only a move, as only that deletes it.
    fn cannot_run(&mut self, message: String) {
        match self.request.purpose {
            Purpose::Move => self.block(Obstacle::MissingDependency, message),
            _ => self.note(message),
        }
    }

    pub(super) fn check_workloads(&mut self, target: &Target) {
        let dry_runs = self.dry_runs();
        let mut failures = self.unmet_needs(&dry_runs, target);
        failures.extend(self.foreseen_excesses(&dry_runs, target));
        failures.into_iter().for_each(|failure| self.cannot_run(failure));
    }

    /// Takes the source's refusal of a dry run, which the target would repeat if its cause moves
    /// too. A running Pod can be older than its namespace's rules.
    pub fn refused_in_source(&mut self, dry_run: &DryRun, message: &str) {
        let home = &dry_run.workload.namespace;
        let selected = |kind: &'static str| {
            let objects = self.graph.objects().filter(move |(_, it)| *it.address.kind == *kind);
            objects.filter_map(|(id, it)| Some((self.fate(id)? != Disposition::Left, it)))
        };
        let all_arrive =
            |kind| selected(kind).filter(|(_, it)| it.namespace() == home).all(|it| it.0);
        let moves_along = match Cause::of(message) {
            Some(Cause::PodSecurity) => {
                let mut namespaces = selected(NAMESPACE.1).filter(|(_, it)| it.name() == home);
                namespaces.any(|(_, it)| it.label("pod-security.kubernetes.io/enforce").is_some())
            }
            Some(Cause::Guardrail) => selected(TENANT.1)
                .any(|(_, it)| message.contains(&format!("tenant {:?}", it.name()))),
            Some(Cause::UnstatedResource) => {
                let mut quotas =
                    selected(RESOURCE_QUOTA.1).filter(|(_, it)| it.namespace() == home);
                let is_own = |(arrives, it): (bool, &Object)| {
                    arrives
                        && it.label(keys::GENERATED_QUOTA).is_none()
                        && message.contains(&format!("quota: {}:", it.name()))
                };
                let keeps_its_place = self.request.parent.is_none() && self.lost.is_empty();
                quotas.any(is_own) || keeps_its_place && all_arrive(RESOURCE_QUOTA.1)
            }
            Some(Cause::LimitRange) => all_arrive("LimitRange"),
            None => false,
        };
        if moves_along {
            self.cannot_run(dry_run.failure(message));
        }
    }
}
