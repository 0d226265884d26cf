//! What a plan knows about a workload's Pods before its first write.

use super::*;

fn workload(title: &str, replicas: u8, mut pod: Value) -> Object {
    let container = json!({"name": "c", "resources": {"requests": {"cpu": "1"}}});
    pod.as_object_mut().unwrap().entry("containers").or_insert(json!([container]));
    object(title, &[], json!({"spec": {"replicas": replicas, "template": {"spec": pod}}}))
}

fn web(pod: Value) -> Object {
    workload("apps/Deployment/web", 3, pod)
}

/// The blockers about workloads, each without its subject and its advice.
fn failures(plan: &Plan) -> Vec<&str> {
    let causes = plan
        .blockers
        .iter()
        .filter_map(|it| it.message.split_once("could not run on the target: "));
    causes.map(|(_, why)| why.split("; mend that").next().unwrap()).collect()
}

fn checked(source: Vec<Object>, theirs: Vec<Object>) -> Plan {
    let mut plan = subtree(source);
    plan.check_target(&target(theirs));
    plan
}

#[test]
fn a_class_that_the_target_lacks_blocks_the_plan() {
    let mut db = workload("apps/StatefulSet/db", 2, json!({"runtimeClassName": "vm"}));
    db.json["spec"]["volumeClaimTemplates"] =
        json!([{"metadata": {"name": "data"}, "spec": {"storageClassName": "ssd"}}]);
    let source = vec![web(json!({"priorityClassName": "first"})), db];
    assert_eq!(
        failures(&checked(source.clone(), vec![])),
        [
            "it lacks the PriorityClass first",
            "it lacks the RuntimeClass vm",
            "it lacks the StorageClass ssd"
        ]
    );
    let classes = [
        "scheduling.k8s.io/PriorityClass/first",
        "node.k8s.io/RuntimeClass/vm",
        "storage.k8s.io/StorageClass/ssd",
    ];
    let classes = classes.map(|title| moved_to("", object(title, &[], json!({}))));
    assert_eq!(failures(&checked(source, classes.into())), [""; 0]);
}

#[test]
fn the_flag_lets_only_the_named_workload_pass_and_a_copy_is_only_warned() {
    let lacking = json!({"priorityClassName": "first"});
    let mut plan =
        subtree(vec![web(lacking.clone()), workload("apps/DaemonSet/agent", 0, lacking.clone())]);
    plan.options.skip_pod_check.push("deployment/web".parse().unwrap());
    plan.check_target(&target(vec![]));
    let messages =
        Vec::from_iter(plan.blockers.iter().filter(|it| it.reason == Obstacle::MissingDependency));
    assert!(
        matches!(&messages[..], [it] if it.message.ends_with("--skip-pod-check DaemonSet/team/agent")),
        "{messages:?}"
    );

    let mut plan = subtree(vec![web(lacking)]);
    plan.request.purpose = Purpose::Copy;
    plan.check_target(&target(vec![]));
    assert!(
        failures(&plan).is_empty() && plan.notes[0].contains("it lacks the PriorityClass first")
    );
}

#[test]
fn an_object_that_a_pod_needs_must_reach_the_target() {
    let copy = |title: &str| {
        object(title, &[], json!({"metadata": {"labels": {"hnc.x-k8s.io/inherited-from": "org"}}}))
    };
    let env = json!([{"valueFrom": {"configMapKeyRef": {"name": "spare", "optional": true}}}]);
    let pod = json!({
        "imagePullSecrets": [{"name": "registry"}],
        "volumes": [{"configMap": {"name": "own"}}],
        "containers": [{"envFrom": [{"configMapRef": {"name": "settings"}}], "env": env}],
    });
    let mut source =
        ["/Secret/registry", "/ConfigMap/settings", "/ConfigMap/spare"].map(copy).to_vec();
    source.extend([web(pod), object("/ConfigMap/own", &[], json!({}))]);
    assert_eq!(
        failures(&checked(source, vec![])),
        ["it will lack Secret team/registry", "it will lack ConfigMap team/settings"]
    );
}

#[test]
fn the_workloads_are_added_up_against_each_quota() {
    let quota =
        |cpu: u8| object("/ResourceQuota/q", &[], json!({"spec": {"hard": {"requests.cpu": cpu}}}));
    let source =
        |cpu: u8| vec![web(json!({})), workload("apps/Deployment/api", 2, json!({})), quota(cpu)];
    assert_eq!(failures(&checked(source(5), vec![])), [""; 0]);
    assert_eq!(
        failures(&checked(source(4), vec![])),
        ["the workloads need requests.cpu=5, and ResourceQuota team/q leaves 4"]
    );

    let above = json!({"spec": {"hard": {"pods": 10}}, "status": {"used": {"pods": 8}}});
    let mut plan = subtree(vec![web(json!({}))]);
    plan.request.parent = Some("org".into());
    plan.check_target(&target(vec![moved_to(
        "org",
        object("hnc.x-k8s.io/HierarchicalResourceQuota/q", &[], above),
    )]));
    assert_eq!(
        failures(&plan),
        ["the workloads need pods=3, and HierarchicalResourceQuota org/q leaves 2"]
    );
}

#[test]
fn the_sources_refusal_counts_only_if_its_cause_moves_along() {
    let range =
        |labels: Value| object("/LimitRange/small", &[], json!({"metadata": {"labels": labels}}));
    let too_large = "maximum cpu usage per Container is 1, but limit is 2";
    for (message, discards, blocks) in [
        (too_large, false, true),
        (too_large, true, false),
        ("exceeded quota: q, requested: pods=1", false, false),
        ("admission webhook \"policy.example.com\" denied the request", false, false),
        ("violates PodSecurity \"restricted:latest\"", false, false),
    ] {
        let mut plan = subtree(vec![web(json!({})), range(json!({}))]);
        if discards {
            let id = plan.graph.find("/LimitRange/small").unwrap();
            plan.verdicts[id] = Some(plan::Verdict::discarded());
        }
        plan.refused_in_source(&plan.dry_runs()[0], message);
        assert_eq!(failures(&plan) == [message], blocks, "{message}");
    }
}

#[test]
fn workloads_wait_for_the_bindings_that_their_namespace_inherits() {
    let child = json!({"metadata": {
        "annotations": {"hnc.x-k8s.io/subnamespace-of": "team"}, "labels": {"team.tree.hnc.x-k8s.io/depth": "1"},
    }});
    let rbac = "rbac.authorization.k8s.io";
    let modes = json!({"status": {"resources": [{"group": rbac, "resource": "rolebindings", "mode": "Propagate"}]}});
    let binding = object(&format!("{rbac}/RoleBinding/app"), &[], json!({}));
    let mut theirs = vec![
        object("/Namespace/team", &[], json!({})),
        object("/Namespace/dev", &[], child),
        moved_to("", object("hnc.x-k8s.io/HNCConfiguration/config", &[], modes)),
        binding.clone(),
    ];
    let plan = subtree(vec![theirs[1].clone()]);
    assert_eq!(
        plan.awaited_in(&target(theirs.clone())).unwrap(),
        "RoleBinding dev/app has not been propagated on the target"
    );
    theirs.push(moved_to("dev", binding));
    assert_eq!(plan.awaited_in(&target(theirs)), None);
}

#[test]
fn a_daemon_set_and_a_running_job_count_against_a_quota() {
    let mut job = workload("batch/Job/batch", 0, json!({}));
    job.json["status"] = json!({"active": 2});
    let quota = object("/ResourceQuota/q", &[], json!({"spec": {"hard": {"pods": "5"}}}));
    let source = vec![web(json!({})), workload("apps/DaemonSet/agent", 0, json!({})), job, quota];
    assert_eq!(
        failures(&checked(source, vec![])),
        ["the workloads need pods=6, and ResourceQuota team/q leaves 5"]
    );
}

#[test]
fn a_dry_run_is_like_the_controllers_pod_and_an_idle_workload_needs_no_quota() {
    let plan = subtree(vec![workload("apps/Deployment/idle", 0, json!({})), web(json!({}))]);
    let [idle, busy] = &plan.dry_runs()[..] else { panic!() };
    assert_eq!(busy.manifest["metadata"]["ownerReferences"][0]["kind"], "ReplicaSet");
    assert_eq!(busy.creator().unwrap(), "system:serviceaccount:kube-system:replicaset-controller");
    assert_eq!([idle, busy].map(|it| it.is_moot("exceeded quota: q")), [true, false]);
    assert!(!idle.is_moot("violates PodSecurity"));
}

#[test]
fn an_inherited_secret_must_arrive_before_the_commit() {
    let labels = json!({"metadata": {"labels": {"hnc.x-k8s.io/inherited-from": "org"}}});
    let secret = object("/Secret/db", &[], labels);
    let pod = json!({"containers": [{"name": "c", "envFrom": [{"secretRef": {"name": "db"}}]}]});
    let plan = subtree(vec![web(pod), secret.clone()]);
    assert!(plan.lacking_in(&target(vec![]))[0].contains("it has not inherited Secret team/db"));
    assert_eq!(plan.lacking_in(&target(vec![secret])), [""; 0]);
}

#[test]
fn a_claim_without_a_class_needs_a_free_volume() {
    let spec = json!({"spec": {"storageClassName": "", "volumeName": "disk"}});
    let blocked = |theirs| {
        let mut objects = vec![object("/PersistentVolumeClaim/data", &[], spec.clone())];
        objects.push(object("/Namespace/team", &[], json!({})));
        let mut request = subtree(vec![]).request;
        request.consent.volumes = Some(Volumes::Empty);
        let mut plan = Plan::new(request, Snapshot { objects, ..Snapshot::default() });
        plan.check_target(&target(theirs));
        plan.blockers.iter().any(|it| it.message.contains("needs a free volume"))
    };
    let free = moved_to("", object("/PersistentVolume/free", &[], json!({"spec": {}})));
    assert_eq!([blocked(vec![]), blocked(vec![free])], [true, false]);
}

#[test]
fn a_restored_workload_that_finds_its_pods_is_not_paused_and_an_abort_spares_them() {
    let mut db = workload("apps/StatefulSet/db", 1, json!({}));
    db.json["spec"]["selector"] = json!({"matchLabels": {"app": "db"}});
    let pod = |owners| object("/Pod/db-0", owners, json!({"metadata": {"labels": {"app": "db"}}}));
    let mut plan = subtree(vec![db.clone()]);
    plan.options.only.push("team".parse().unwrap());
    let sent = |theirs| {
        let target = target(theirs);
        let batch = plan.copy_batch(&target, &[]);
        let item = batch.layers().concat().into_iter().find(|it| **it.object.name() == *"db");
        batch.manifest(item.unwrap())["spec"]["replicas"].clone()
    };
    assert_eq!([sent(vec![]), sent(vec![pod(&[])])], [0, 1]);

    db.json["metadata"]["annotations"] = json!({"coppice.dev/move": "id/x"});
    let aborted = |objects| {
        let (snapshot, id) = (Snapshot { objects, ..Snapshot::default() }, "id".into());
        let plan = DeletionPlan::plan(snapshot, DeletionScope::Created(&id), &Consent::default());
        plan.unwrap().layers.iter().flatten().map(Removal::propagation).collect::<Vec<_>>()
    };
    assert_eq!(aborted(vec![db.clone()]), ["Background"]);
    assert_eq!(aborted(vec![db, pod(&["apps/StatefulSet/db"])]), ["Orphan"]);
}
