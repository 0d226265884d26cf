//! Coppice beside the real workload controllers, volume binder and scheduler.

mod cordon;
mod guardrails;
mod isolation;
mod moves;
mod nodes;
mod quota;
mod rules;
mod why;

use std::sync::LazyLock;

use crate::harness::*;

const CLAIM: Kind = Kind("v1", "persistentvolumeclaims", "PersistentVolumeClaim");
const DAEMON_SET: Kind = Kind("apps/v1", "daemonsets", "DaemonSet");
const NODE: Kind = Kind("v1", "nodes", "Node");
const STATEFUL_SET: Kind = Kind("apps/v1", "statefulsets", "StatefulSet");
const VOLUME: Kind = Kind("v1", "persistentvolumes", "PersistentVolume");

const IMAGE: &str = "registry.example.com/app";

/// The tests keep apart by the names of their namespaces and storage classes.
fn cluster() -> &'static Cluster {
    static CLUSTER: LazyLock<Cluster> = LazyLock::new(Cluster::with_workloads);
    &CLUSTER
}

fn with(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

/// A patch for the Pod template of a workload.
fn pod_spec(spec: Value) -> Value {
    json!({"spec": {"template": {"spec": spec}}})
}

fn template(app: &str) -> Value {
    let containers = json!([{"name": "main", "image": IMAGE}]);
    // The namespace controller sleeps for half of this before it looks at the Pods again.
    let spec = json!({"containers": containers, "terminationGracePeriodSeconds": 1});
    json!({"metadata": {"labels": {"app": app}}, "spec": spec})
}

fn deployment(app: &str, replicas: u32) -> Value {
    let selector = json!({"matchLabels": {"app": app}});
    json!({"spec": {"replicas": replicas, "selector": selector, "template": template(app)}})
}

/// Each Pod has a claim of this class, named `data-<pod>`.
fn stateful_set(app: &str, replicas: u32, class: &str) -> Value {
    let resources = json!({"requests": {"storage": "1Gi"}});
    let spec = json!({"storageClassName": class, "accessModes": ["ReadWriteOnce"], "resources": resources});
    let claims = json!([{"metadata": {"name": "data"}, "spec": spec}]);
    with(deployment(app, replicas), json!({"spec": {"volumeClaimTemplates": claims}}))
}

fn job(app: &str, parallelism: u32) -> Value {
    let job = json!({"spec": {"parallelism": parallelism, "template": template(app)}});
    with(job, pod_spec(json!({"restartPolicy": "Never"})))
}

impl Api {
    /// A static PersistentVolume, of a driver that nothing here runs.
    fn volume(&self, name: &str, class: &str) {
        let spec = json!({
            "storageClassName": class,
            "accessModes": ["ReadWriteOnce"],
            "capacity": {"storage": "1Gi"},
            "csi": {"driver": "disks.example.com", "volumeHandle": name},
        });
        self.create(VOLUME, name, json!({"spec": spec}));
    }

    /// Creates a yearly CronJob that is overdue, so that it starts a Job at once.
    fn overdue_cron_job(&self, address: &str, app: &str) {
        let spec = json!({"schedule": "@yearly", "jobTemplate": job(app, 1)});
        self.create(CRON_JOB, address, json!({"spec": spec}));
        let status = json!({"status": {"lastScheduleTime": "2020-01-01T00:00:00Z"}});
        self.patch(CRON_JOB, &format!("{address}/status"), status);
    }

    fn scale(&self, kind: Kind, address: &str, replicas: u32) -> Result<Value, Refusal> {
        self.try_patch(kind, &format!("{address}/scale"), json!({"spec": {"replicas": replicas}}))
    }

    /// Like `db=Running web=Pending`: the label `app` and the phase of each Pod.
    fn pods(&self, namespace: &str) -> String {
        let describe = |pod: &Value| {
            let (app, phase) = (&pod["metadata"]["labels"]["app"], &pod["status"]["phase"]);
            format!("{}={}", text(app), text(phase))
        };
        let mut pods: Vec<String> = self.list(POD, namespace).iter().map(describe).collect();
        pods.sort();
        pods.join(" ")
    }

    fn names(&self, kind: Kind, namespace: &str) -> Vec<String> {
        self.list(kind, namespace).iter().map(|it| text(&it["metadata"]["name"])).collect()
    }

    /// Waits until this client can read an Event that holds `fragment`.
    #[track_caller]
    fn wait_for_event(&self, namespace: &str, fragment: &str) {
        let unless_found = || {
            let events = self.list(EVENT, namespace);
            let messages: Vec<String> = events.iter().map(|it| text(&it["message"])).collect();
            (!messages.iter().any(|it| it.contains(fragment))).then_some(messages)
        };
        eventually(unless_found, None);
    }
}
