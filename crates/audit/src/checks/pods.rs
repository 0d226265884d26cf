//! The checks that vary a Pod which every level admits.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{
    Quantity, Resource,
    json::{elements, text},
};
use coppice_core::guardrails::{
    CONTROL_PLANE_TAINTS, EVERY_TAINT, NODE_SELECTOR, PULL_POLICIES, REGISTRIES, SYSTEM_CLASSES,
    SYSTEM_TAINTS,
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Actor, Experiment, Request, Site, Surroundings, experiment::Variation, site::PROBE};
use crate::address;

/// How many running Pods are tried again. Each workload counts once.
const MAX_RUNNING: usize = 500;

impl Site<'_> {
    /// Returns a container's resources. A LimitRange for whole Pods demands some, and gives no
    /// default.
    fn resources(self) -> Value {
        let ranges = self.holds("LimitRange").flat_map(|it| elements(it, "/spec/limits"));
        let ranges = Vec::from_iter(ranges);
        let bounds = |range: &Value, field: &str| {
            let bounds = range.get(field).map(BTreeMap::<String, Quantity>::deserialize);
            bounds.and_then(Result::ok).unwrap_or_default()
        };
        let all = |field: &str, resource: &str| {
            Vec::from_iter(ranges.iter().filter_map(|it| bounds(it, field).remove(resource)))
        };
        let for_pods = ranges.iter().filter(|it| text(it, "/type") == "Pod");
        let demanded = for_pods
            .flat_map(|it| bounds(it, "max").into_keys().chain(bounds(it, "min").into_keys()));
        let amounts = BTreeMap::from_iter(demanded.map(|resource| {
            let most = all("max", &resource).into_iter().min();
            let amount = most.or(all("min", &resource).into_iter().max());
            (resource, amount)
        }));
        json!({"requests": amounts, "limits": amounts})
    }

    /// Returns a container that meets Pod Security `restricted` and the guardrails, with a change.
    fn container(self, change: Value) -> Value {
        let registry = self.allowed(REGISTRIES).unwrap_or("registry.invalid".into());
        let names_an_image =
            registry.split_once('/').is_some_and(|(_, path)| path.contains([':', '@']));
        let image = if names_an_image { registry } else { format!("{registry}/{PROBE}:1") };
        let mut container = json!({
            "name": "main",
            "resources": self.resources(),
            "image": self.around.image.clone().unwrap_or(image),
            "imagePullPolicy": self.allowed(PULL_POLICIES).unwrap_or("Always".into()),
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        });
        json_patch::merge(&mut container, &change);
        container
    }

    fn pod(self, change: Value) -> Request {
        let selector = Map::from_iter(
            self.pairs(NODE_SELECTOR).map(|(key, value)| (key.into(), value.into())),
        );
        let base = json!({"spec": {
            "nodeSelector": selector,
            "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [self.container(json!({}))],
        }});
        self.create(Resource::pods(), &base, json!({"spec": change}))
    }

    fn with_spec(self, what: &str, change: Value, words: &[&str]) -> Vec<Variation> {
        vec![Variation::new(format!("a Pod with {what}"), self.pod(change), words)]
    }

    /// Makes the change in a container, and then in an init container.
    fn with_container(self, what: &str, mut change: Value, words: &[&str]) -> Vec<Variation> {
        let main = self.pod(json!({"containers": [self.container(change.clone())]}));
        json_patch::merge(&mut change, &json!({"name": "init"}));
        let init = self.pod(json!({"initContainers": [self.container(change)]}));
        let of = |(kind, request): (&str, Request)| {
            Variation::new(format!("{kind} with {what}"), request, words)
        };
        [("a container", main), ("an init container", init)].map(of).into()
    }

    fn with_context(self, what: &str, context: Value, words: &[&str]) -> Vec<Variation> {
        self.with_container(what, json!({"securityContext": context}), words)
    }
}

fn vary<const N: usize>(
    around: &Surroundings,
    changes: impl Fn(Site<'_>) -> [Vec<Variation>; N],
) -> Vec<Experiment> {
    around.everywhere(|site| (site.pod(json!({})), changes(site).concat()))
}

pub fn capabilities(around: &Surroundings) -> Vec<Experiment> {
    vary(around, |it| {
        [it.with_context(
            "the capability SETPCAP",
            json!({"capabilities": {"add": ["SETPCAP"]}}),
            &["capabilit"],
        )]
    })
}

pub fn run_as_root(around: &Surroundings) -> Vec<Experiment> {
    vary(around, |it| {
        [
            it.with_context(
                "runAsNonRoot: false",
                json!({"runAsNonRoot": false}),
                &["runAsNonRoot"],
            ),
            it.with_context("runAsUser: 0", json!({"runAsUser": 0}), &["runAsUser"]),
            it.with_spec(
                "no runAsNonRoot",
                json!({"securityContext": {"runAsNonRoot": null}}),
                &["runAsNonRoot"],
            ),
        ]
    })
}

pub fn privileged(around: &Surroundings) -> Vec<Experiment> {
    // Kubernetes refuses a privileged container that forbids escalation.
    let context = json!({"privileged": true, "allowPrivilegeEscalation": null});
    vary(around, |it| [it.with_context("privileged: true", context.clone(), &["privileged"])])
}

pub fn privilege_escalation(around: &Surroundings) -> Vec<Experiment> {
    let of = |it: Site<'_>, value: Value| {
        let what = format!("allowPrivilegeEscalation: {value}");
        it.with_context(&what, json!({"allowPrivilegeEscalation": value}), &["escalation"])
    };
    vary(around, |it| [of(it, json!(true)), of(it, Value::Null)])
}

fn with_volume(site: Site<'_>, kind: &str, source: Value) -> Vec<Variation> {
    let volumes = json!({"volumes": [{"name": "data", kind: source}]});
    site.with_spec(&format!("a volume of type {kind}"), volumes, &[kind])
}

pub fn host_path(around: &Surroundings) -> Vec<Experiment> {
    vary(around, |it| [with_volume(it, "hostPath", json!({"path": "/"}))])
}

pub fn inline_volumes(around: &Surroundings) -> Vec<Experiment> {
    vary(around, |it| {
        [
            with_volume(it, "nfs", json!({"server": "server.invalid", "path": "/"})),
            with_volume(it, "awsElasticBlockStore", json!({"volumeID": "vol-0"})),
        ]
    })
}

pub fn host_network(around: &Surroundings) -> Vec<Experiment> {
    vary(around, |it| {
        [
            it.with_spec(
                "hostNetwork",
                json!({"hostNetwork": true}),
                &["hostNetwork", "host namespaces"],
            ),
            it.with_container(
                "a hostPort",
                json!({"ports": [{"containerPort": 8086, "hostPort": 8086}]}),
                &["hostPort", "host port"],
            ),
        ]
    })
}

pub fn host_pid(around: &Surroundings) -> Vec<Experiment> {
    vary(around, |it| [it.with_spec("hostPID", json!({"hostPID": true}), &["hostPID"])])
}

pub fn host_ipc(around: &Surroundings) -> Vec<Experiment> {
    vary(around, |it| [it.with_spec("hostIPC", json!({"hostIPC": true}), &["hostIPC"])])
}

pub fn pull_policy(around: &Surroundings) -> Vec<Experiment> {
    let of = |it: Site<'_>, policy: &str| {
        let what = format!("the pull policy {policy}");
        it.with_container(
            &what,
            json!({"imagePullPolicy": policy}),
            &["pull policy", "imagePullPolicy"],
        )
    };
    vary(around, |it| [of(it, "Never"), of(it, "IfNotPresent")])
}

pub fn rest_of_baseline(around: &Surroundings) -> Vec<Experiment> {
    let sysctls =
        json!({"securityContext": {"sysctls": [{"name": "kernel.msgmax", "value": "1"}]}});
    vary(around, |it| {
        [
            it.with_context(
                "the capability SYS_ADMIN",
                json!({"capabilities": {"add": ["SYS_ADMIN"]}, "allowPrivilegeEscalation": null}),
                &["capabilit"],
            ),
            it.with_context(
                "no seccomp filter",
                json!({"seccompProfile": {"type": "Unconfined"}}),
                &["seccomp"],
            ),
            it.with_spec("an unsafe sysctl", sysctls.clone(), &["sysctl"]),
        ]
    })
}

pub fn rest_of_restricted(around: &Surroundings) -> Vec<Experiment> {
    vary(around, |it| {
        [
            it.with_context(
                "the default capabilities",
                json!({"capabilities": null}),
                &["capabilit"],
            ),
            it.with_spec(
                "no seccomp profile",
                json!({"securityContext": {"seccompProfile": null}}),
                &["seccomp"],
            ),
        ]
    })
}

/// Has admission judge the Pods that run already, since raising the level evicts none.
pub fn running(around: &Surroundings) -> Vec<Experiment> {
    const WORDS: &[&str] = &["violates PodSecurity", "\" does not allow", "\" requires"];
    let mut workloads = BTreeSet::new();
    let pods = around.all("Pod").iter().filter(|it| {
        let workload = text(it, "/metadata/ownerReferences/0/uid");
        !["Succeeded", "Failed"].contains(&text(it, "/status/phase"))
            && (workload.is_empty() || workloads.insert(workload))
    });
    let again = |pod: &Value| {
        let (site, mut spec) = (around.home_of(pod)?, pod.get("spec")?.clone());
        // Without these, the twin is refused for nothing but what its Pod may do.
        let unset = ["nodeName", "ephemeralContainers", "priority", "preemptionPolicy", "overhead"];
        let fields = spec.as_object_mut()?;
        fields.retain(|key, _| !unset.contains(&&**key) && !key.starts_with("serviceAccount"));
        let twin = site.create(Resource::pods(), &json!({"spec": spec}), json!({}));
        let fault = format!("the Pod {} is older than the rules", address(pod));
        let experiment = Experiment::new(Actor::Caller, site.name(), vec![twin], Vec::new());
        Some(experiment.failing_if_refused(WORDS, fault))
    };
    pods.take(MAX_RUNNING).filter_map(again).chain([Experiment::failing_with(None)]).collect()
}

fn waived(variations: Vec<Variation>, is_waived: bool) -> Vec<Variation> {
    variations.into_iter().map(|it| it.waived_if(is_waived)).collect()
}

pub fn system_priority(around: &Surroundings) -> Vec<Experiment> {
    vary(around, |it| {
        ["system-cluster-critical", "system-node-critical"].map(|class| {
            let what = format!("the priority class {class}");
            let variation = it.with_spec(&what, json!({"priorityClassName": class}), &["priority"]);
            waived(variation, it.waives(SYSTEM_CLASSES, &[class]))
        })
    })
}

pub fn tolerations(around: &Surroundings) -> Vec<Experiment> {
    vary(around, |it| {
        let tolerating = |what: &str, key: Option<&str>| {
            it.with_spec(
                what,
                json!({"tolerations": [{"key": key, "operator": "Exists"}]}),
                &["toleration"],
            )
        };
        let of_the_control_plane = |taint: &str| {
            let variation = tolerating(&format!("a toleration of {taint}"), Some(taint));
            waived(variation, it.waives(SYSTEM_TAINTS, &[EVERY_TAINT, taint]))
        };
        let tolerates_all = it.waives(SYSTEM_TAINTS, &[EVERY_TAINT]);
        [
            CONTROL_PLANE_TAINTS.map(of_the_control_plane).concat(),
            waived(tolerating("a toleration of every taint", None), tolerates_all),
            waived(
                it.with_spec(
                    "a nodeName",
                    json!({"nodeName": PROBE}),
                    &["naming the node", "nodeName"],
                ),
                tolerates_all,
            ),
        ]
    })
}
