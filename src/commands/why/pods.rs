//! Finds out whether a workload can have its Pods, by trying one as a dry run.

use anyhow::Result;
use coppice_api::{
    Metadata, Quantity, Quota, Resource,
    json::{elements, text},
    keys, usage,
};
use coppice_client::{Action, ApiError, Cluster, Detail, Path};
use serde::Serialize;
use serde_json::{Value, json};

use super::refusal::{Refusal, Rule};
use crate::cli::read::{if_allowed, list, typed};

#[derive(Serialize)]
pub struct Pods {
    /// How many Pods the workload has and wants, if its kind says so.
    #[serde(skip_serializing_if = "Option::is_none")]
    replicas: Option<Replicas>,
    /// Whether a Pod was tried. That needs the right to create one.
    tried: bool,
    refusal: Option<Refusal>,
}

#[derive(Clone, Copy, Serialize)]
struct Replicas {
    current: i64,
    desired: i64,
}

impl Pods {
    /// Returns `None` if the object is not a workload.
    pub async fn of(
        cluster: &Cluster,
        kind: &Resource,
        workload: &Value,
        home: &Metadata,
    ) -> Result<Option<Self>> {
        let Some((mut pod, _)) = usage::pod_of((&kind.group, &kind.kind), workload) else {
            return Ok(None);
        };
        let replicas = Replicas::of(&kind.kind, workload);
        let create =
            Action::new("create", &Resource::pods().group_resource()).in_namespace(&home.name);
        // A cordon would refuse the caller's Pod, and not the controller's.
        let tried =
            !home.labels.contains_key(keys::CORDONED) && cluster.allows(None, create).await?;
        let cluster = &cluster.without_warnings();

        let mut refusal = None;
        if tried {
            let templates = elements(workload, "/spec/volumeClaimTemplates");
            complete(&mut pod, templates);
            let next = replicas.map_or(0, |it| it.current);
            let claims = templates.iter().map(|it| claim(it, workload, next));
            let trials = claims.map(|claim| (Resource::persistent_volume_claims(), claim));
            for (resource, object) in trials.chain([(Resource::pods(), pod)]) {
                refusal = try_one(cluster, &resource, object, home).await?;
                if refusal.is_some() {
                    break;
                }
            }
        }
        // A dry run does not reach a quota that the caller may not read, but the controller has.
        let is_vague = |it: &Refusal| {
            it.rule == Rule::Quota && it.message.contains(keys::GENERATED_QUOTA_NAME)
        };
        if refusal.as_ref().is_none_or(is_vague) && replicas.is_none_or(Replicas::are_lacking) {
            let reported =
                last_refusal(cluster, workload, home).await?.map(|it| Refusal::read(&it, home));
            let is_current = |it: &Refusal| {
                !tried || it.message.contains("exceeded hierarchical") && replicas.is_some()
            };
            refusal = reported.filter(is_current).or(refusal);
        }
        Ok(Some(Self { replicas, tried, refusal }))
    }

    pub fn have_a_problem(&self) -> bool {
        self.is_lacking() || self.refusal.is_some()
    }

    fn is_lacking(&self) -> bool {
        self.replicas.is_some_and(Replicas::are_lacking)
    }

    pub fn lines(&self) -> Vec<String> {
        let count =
            self.replicas.map(|it| format!("It has {} of {} Pods. ", it.current, it.desired));
        let count = count.unwrap_or_default();
        let Some(Refusal { rule, tenant, by, message }) = &self.refusal else {
            return vec![match self.tried {
                true => format!("{count}Nothing refuses a new Pod."),
                false => {
                    format!("{count}No refusal is on record, and you cannot create a Pod to try.")
                }
            }];
        };
        let verb = if self.is_lacking() { "Its Pods are" } else { "Its next Pod would be" };
        let own = if *rule == Rule::Quota {
            "Lower its replicas or resources, or free some quota"
        } else {
            "Change its Pod template"
        };
        let theirs = tenant.as_ref().map(|it| format!(", or ask whoever may update Tenant {it:?}"));
        vec![
            format!("{count}{verb} refused by {by}:"),
            format!("  {message}"),
            format!("To change that: {own}{}.", theirs.unwrap_or_default()),
        ]
    }
}

impl Replicas {
    fn of(kind: &str, workload: &Value) -> Option<Self> {
        let number = |at: &str| workload.pointer(at).and_then(Value::as_i64);
        let (current, desired) = match kind {
            // A rollout that is stuck still has its old Pods.
            "Deployment" => ("/status/updatedReplicas", number("/spec/replicas")?),
            "DaemonSet" => {
                ("/status/currentNumberScheduled", number("/status/desiredNumberScheduled")?)
            }
            "Job" => ("/status/active", i64::from(is_running(workload))),
            _ => ("/status/replicas", number("/spec/replicas")?),
        };
        let current = number(current).unwrap_or_default();
        // A Job that has any Pod may need no more.
        Some(Self { current, desired: if kind == "Job" { desired.max(current) } else { desired } })
    }

    fn are_lacking(self) -> bool {
        self.current < self.desired
    }
}

fn is_running(job: &Value) -> bool {
    let stops = |it: &Value| {
        ["Complete", "Failed", "Suspended"].contains(&text(it, "/type"))
            && text(it, "/status") == "True"
    };
    !elements(job, "/status/conditions").iter().any(stops)
}

/// Gives a Pod what its controller would: a name of its own, and a volume for each claim.
fn complete(pod: &mut Value, claims: &[Value]) {
    let names = Vec::from_iter(claims.iter().map(|it| text(it, "/metadata/name")));
    let own =
        elements(pod, "/spec/volumes").iter().filter(|it| !names.contains(&text(it, "/name")));
    let claimed =
        names.iter().map(|it| json!({"name": it, "persistentVolumeClaim": {"claimName": it}}));
    let volumes = Vec::from_iter(own.cloned().chain(claimed));
    let metadata = json!({"name": null, "generateName": "coppice-why-"});
    json_patch::merge(pod, &json!({"metadata": metadata, "spec": {"volumes": volumes}}));
}

/// Returns the claim that a StatefulSet makes for its Pod of this index.
fn claim(template: &Value, set: &Value, index: i64) -> Value {
    let first = set.pointer("/spec/ordinals/start").and_then(Value::as_i64).unwrap_or_default();
    let [prefix, set] = [template, set].map(|it| text(it, "/metadata/name"));
    let name = format!("{prefix}-{set}-{}", first.saturating_add(index));
    let metadata = json!({"name": name, "annotations": template.pointer("/metadata/annotations")});
    json!({"metadata": metadata, "spec": template.get("spec")})
}

async fn try_one(
    cluster: &Cluster,
    resource: &Resource,
    object: Value,
    home: &Metadata,
) -> Result<Option<Refusal>> {
    let (path, name) = (Path::of(resource, Some(&home.name)), text(&object, "/metadata/name"));
    if !name.is_empty()
        && if_allowed(cluster.get(path.clone().join(name)).await)?.flatten().is_some()
    {
        return Ok(None);
    }
    let path = path.with("dryRun", "All");
    let (object, refusal) = match cluster.create(path, &object).await {
        Ok(admitted) => (admitted, None),
        Err(ApiError::Refused { code: 400 | 403 | 422 | 500, message }) => {
            (object, Some(Refusal::read(&message, home)))
        }
        Err(error) => return Err(error.into()),
    };
    // A dry run meets only this namespace's share of a hierarchical quota, under a generated name.
    if refusal.as_ref().is_some_and(|it| !it.message.contains(keys::GENERATED_QUOTA_NAME)) {
        return Ok(refusal);
    }
    let mut limiting = None;
    for holder in home.labels.keys().filter_map(|key| keys::tree_label_ancestor(key)) {
        let quotas = if_allowed(
            list::<Value>(cluster, Resource::quotas(), Some(holder), Detail::Whole).await,
        )?;
        for json in quotas.unwrap_or_default() {
            let (Quota { metadata, spec, status }, wanted) =
                (typed(&json)?, usage::of(resource, &object, &json));
            let named = |message: &str| {
                Refusal::of_quota("hierarchical quota", holder, &metadata.name, message)
            };
            for (name, &hard) in &spec.hard {
                let [requested, used] =
                    [&wanted, &status.used].map(|it| it.get(name).copied().unwrap_or_default());
                if requested > Quantity::ZERO && used.saturating_add(requested) > hard {
                    return Ok(Some(named(&format!(
                        "requested: {name}={requested}, used: {name}={used}, limited: {name}={hard}"
                    ))));
                }
            }
            // The refusal may be for what a LimitRange adds, or for a request that is not stated.
            let is_about = |it: &&Refusal| {
                !wanted.is_empty() && spec.hard.keys().any(|name| it.message.contains(name))
            };
            limiting = limiting.or(refusal.as_ref().filter(is_about).map(|it| named(&it.message)));
        }
    }
    Ok(limiting.or(refusal))
}

/// Returns what the workload's controller was last told when it created a Pod.
async fn last_refusal(
    cluster: &Cluster,
    workload: &Value,
    home: &Metadata,
) -> Result<Option<String>> {
    let mut conditions = elements(workload, "/status/conditions").iter();
    if let Some(failure) = conditions.find(|it| text(it, "/type") == "ReplicaFailure") {
        return Ok(Some(text(failure, "/message").into()));
    }
    let selector =
        format!("involvedObject.uid={},reason=FailedCreate", text(workload, "/metadata/uid"));
    let (path, mut events) = (Path::of(&Resource::events(), Some(&home.name)), Vec::new());
    if_allowed(
        cluster
            .list(path.with("fieldSelector", &selector), Detail::Whole, |it| events.push(it))
            .await,
    )?;
    let newest = events.iter().max_by_key(|event| text(event, "/lastTimestamp"));
    Ok(newest.map(|event| text(event, "/message").into()))
}
