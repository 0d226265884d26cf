//! What arrives, and what is left of the source.

use std::fs;

use super::*;
use crate::chart::Helm;

const WORKER: Kind = Kind(V1, "workers", "Worker");
const CLAIM: Kind = Kind("v1", "persistentvolumeclaims", "PersistentVolumeClaim");
const VOLUME: Kind = Kind("v1", "persistentvolumes", "PersistentVolume");

fn finished_job(cluster: &Api, address: &str, conditions: [&str; 2], mut status: Value) {
    cluster.create(JOB, address, json!({"spec": job_spec()}));
    status["startTime"] = json!("2026-01-01T00:00:00Z");
    status["conditions"] = conditions.map(|it| json!({"type": it, "status": "True"})).into();
    cluster.patch(JOB, &format!("{address}/status"), json!({"status": status}));
}

fn install_release(cluster: &Cluster, namespace: &str) {
    let chart = TempDir::new().unwrap();
    fs::create_dir(chart.path().join("templates")).unwrap();
    fs::write(chart.path().join("Chart.yaml"), "{apiVersion: v2, name: site, version: 1.0.0}")
        .unwrap();
    let template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: site}\ndata: {k: v}\n";
    fs::write(chart.path().join("templates/site.yaml"), template).unwrap();
    let path = chart.path().to_str().unwrap();
    Helm::on(cluster).run(&["install", "site", path, "-n", namespace]).success();
}

fn plant_shop(source: &Cluster) {
    let owner = json!({"metadata": {"labels": {"coppice.dev/tenant": "shop"}}, "spec": {"kind": "User", "name": "on-call"}});
    source.create(TENANT_OWNER, "shop-on-call", owner);
    let limits = json!({
        "preventDeletion": true,
        "namespaceOptions": {"quota": 4, "additionalMetadata": {"labels": {"cost": "shop"}}},
        "networkPolicies": {"items": [{"podSelector": {}}]},
    });
    source.tenant("shop", limits);
    source.subnamespace("shop", "shop-web");
    source.subnamespace("shop-web", "shop-web-dev");
    source.tenant("shop-lab", json!({"parent": "shop"}));
    source.label(NAMESPACE, "shop-web", "tier", Some("front"));
    source.create(QUOTA, "shop/all", json!({"spec": {"hard": {"services": "4"}}}));
    source.bind("shop/auditor", "view");

    source.publish(
        "worker.1.0.0",
        &[vec![crd(WORKER, &["size"])], operator(WORKER, "a")].concat(),
        json!({}),
    );
    source.install_package("shop-web/worker", "worker.1.0.0");
    let worker =
        json!({"metadata": {"finalizers": ["example.com/real-thing"]}, "spec": {"size": "xl"}});
    source.create_soon(WORKER, "shop-web/one", worker);
    let worker = source.patch(WORKER, "shop-web/one/status", json!({"status": {"size": "grown"}}));
    source.create(
        SECRET,
        "shop-web/made",
        with(owned_by(&[&worker]), json!({"stringData": {"k": "v"}})),
    );

    let mut deployment = operator(WORKER, "web").pop().unwrap();
    (deployment["metadata"], deployment["spec"]["replicas"]) = (json!({}), json!(3));
    let deployment = source.create(DEPLOYMENT, "shop-web/web", deployment);
    let set = Kind("apps/v1", "replicasets", "ReplicaSet");
    let spec = json!({"selector": deployment["spec"]["selector"], "template": deployment["spec"]["template"]});
    source.create(set, "shop-web/web-1", with(owned_by(&[&deployment]), json!({"spec": spec})));
    for (name, spec) in [
        ("plain", json!({"type": "NodePort", "selector": {"app": "web"}, "ports": [{"port": 80}]})),
        ("fixed", json!({"type": "NodePort", "ports": [{"port": 80, "nodePort": 30011}]})),
        ("headless", json!({"clusterIP": "None"})),
    ] {
        let service =
            || source.try_create(SERVICE, &format!("shop-web/{name}"), json!({"spec": spec}));
        eventually(|| service().err(), None);
    }
    let done = json!({"succeeded": 1, "completionTime": "2026-01-01T00:01:00Z"});
    finished_job(source, "shop-web-dev/done", ["SuccessCriteriaMet", "Complete"], done);
    finished_job(source, "shop-web-dev/failed", ["FailureTarget", "Failed"], json!({"failed": 1}));
    source.create(CRON_JOB, "shop-web-dev/nightly", cron_job());
    source.create(
        CRON_JOB,
        "shop-web-dev/off",
        with(cron_job(), json!({"spec": {"suspend": true}})),
    );
    source.patch(ACCOUNT, "shop-web/default", json!({"imagePullSecrets": [{"name": "registry"}]}));
    source.create(
        POD,
        "shop-web/bare",
        json!({"spec": {"nodeName": "n", "terminationGracePeriodSeconds": 0, "containers": [{"name": "c", "image": "i"}]}}),
    );
    source.config_map("shop-web/kube-root-ca.crt", "the source's", json!({}));
    let of_puller = json!({"annotations": {"kubernetes.io/service-account.name": "puller"}});
    let issued = json!({"metadata": of_puller, "type": "kubernetes.io/dockercfg", "stringData": {".dockercfg": "{}"}});
    source.create(SECRET, "shop-web/puller-dockercfg-x7k2p", issued);
    let pulls_with = json!([{"name": "puller-dockercfg-x7k2p"}, {"name": "puller-dockercfg-ghcr"}]);
    source.create(ACCOUNT, "shop-web/puller", json!({"imagePullSecrets": pulls_with}));
    install_release(source, "shop-web");
}

#[test]
fn a_tenant_arrives_whole_and_its_operator_never_sees_it_go() {
    let (pair @ Pair { source, target }, tapped) = (pair(), Tapped::new(pair()));
    plant_shop(source);
    let carried = [
        (WORKER, "shop-web/one"),
        (SECRET, "shop-web/made"),
        (DEPLOYMENT, "shop-web/web"),
        (CRON_JOB, "shop-web-dev/nightly"),
        (CRON_JOB, "shop-web-dev/off"),
        (CONFIG_MAP, "shop-web/site"),
        (BINDING, "shop/auditor"),
        (TENANT, "shop"),
        (TENANT, "shop-lab"),
        (PACKAGE, "worker.1.0.0"),
        (JOB, "shop-web-dev/done"),
        (JOB, "shop-web-dev/failed"),
        (SERVICE, "shop-web/plain"),
    ];
    let before = carried.map(|(kind, address)| source.get(kind, address));
    assert_contains(&failure(pair.run("shop --dry-run")), "add --tenant shop");

    // At each write: the replicas of the controller in the source and on the target.
    let (seen, uids) =
        (Arc::new(Mutex::new(Vec::new())), before.clone().map(|it| text(&it["metadata"]["uid"])));
    let (log, apis) = (Arc::clone(&seen), [source, target].map(|it| Api::clone(it)));
    tapped.meddle(move |call, is_target| {
        if call.is_write() && call.mentions("/workers") {
            let replicas = apis
                .each_ref()
                .map(|it| it.get(DEPLOYMENT, "shop-web/operator")["spec"]["replicas"].take());
            log.lock().unwrap().push(if is_target {
                json!(replicas)
            } else {
                json!([replicas[0], 0])
            });
        }
        if is_target && uids.iter().any(|uid| call.mentions(uid)) {
            Fate::Refused(400)
        } else {
            Fate::Served
        }
    });
    let moved = tapped.run("--tenant shop --yes -o json");
    let plan = document(&moved);
    assert_eq!(plan["outcome"], "done", "{moved:?}");
    let seen = seen.lock().unwrap();
    assert!(seen.len() > 3 && seen.iter().all(|replicas| *replicas == json!([0, 0])), "{seen:?}");
    for (title, expected) in [
        ("Worker shop-web/one", "moved: it is in the subtree"),
        ("Package /worker.1.0.0", "copied: an install needs it"),
        ("TenantOwner /shop-on-call", "copied: it owns tenant shop"),
        ("RoleBinding shop-web/auditor", "regenerated: it is a copy"),
        ("ReplicaSet shop-web/web-1", "regenerated: its workload makes it"),
        ("Deployment shop-web/operator", "regenerated: a tenant or a package provides it"),
    ] {
        assert_eq!(verdict(&plan, title), expected, "{title}");
    }

    for ((kind, address), before) in carried.into_iter().zip(&before) {
        let after = target.get(kind, address);
        let fields: &[&str] = match kind.2 {
            "Job" => &["/status", "/spec/suspend", "/metadata/managedFields"],
            "Service" => &["/spec/selector", "/metadata/managedFields"],
            "Tenant" | "Package" => &["/spec"],
            "Secret" => &["/data"],
            _ => &[
                "/spec",
                "/data",
                "/subjects",
                "/status",
                "/metadata/labels",
                "/metadata/finalizers",
                "/metadata/managedFields",
            ],
        };
        for field in fields {
            assert_eq!(after.pointer(field), before.pointer(field), "{field} of {address}");
        }
    }
    assert_eq!(
        owner_uids(&target.get(SECRET, "shop-web/made")),
        [target.uid(WORKER, "shop-web/one")]
    );
    assert_eq!(target.get(SERVICE, "shop-web/fixed")["spec"]["ports"][0]["nodePort"], 30011);
    assert_eq!(target.get(SERVICE, "shop-web/headless")["spec"]["clusterIP"], "None");
    assert_eq!(target.get(POD, "shop-web/bare")["spec"]["nodeName"], Value::Null);
    assert_eq!(target.get(ACCOUNT, "shop-web/default")["imagePullSecrets"][0]["name"], "registry");
    assert!(!target.exists(CONFIG_MAP, "shop-web/kube-root-ca.crt"));
    assert!(!target.exists(SECRET, "shop-web/puller-dockercfg-x7k2p"));
    let pulls_with = &target.get(ACCOUNT, "shop-web/puller")["imagePullSecrets"];
    assert_eq!(pulls_with, &json!([{"name": "puller-dockercfg-ghcr"}]));
    assert_contains(&Helm::on(target).run(&["list", "-n", "shop-web"]).success(), "deployed");

    eventually(|| target.tree_labels("shop-web-dev"), "shop-web-dev=0 shop-web=1 shop=2");
    eventually(|| target.tree_labels("shop-lab"), "shop-lab=0 shop=1");
    eventually(|| target.anchor_state("shop-web/shop-web-dev"), "Ok True Ready");
    let labels = target.get(NAMESPACE, "shop-web")["metadata"]["labels"].take();
    assert_eq!(
        [&labels["tier"], &labels["cost"], &labels["coppice.dev/tenant"]],
        ["front", "shop", "shop"]
    );
    eventually(|| target.origin(BINDING, "shop-web-dev/auditor"), "shop");
    eventually(
        || target.as_user("on-call").may("create", "example.com/workers", "shop-web-dev"),
        true,
    );
    eventually(|| target.get(QUOTA, "shop/all")["status"]["used"]["services"].take(), "4");
    eventually(|| target.get(DEPLOYMENT, "shop-web/operator")["spec"]["replicas"].take(), 1);

    eventually(|| source.readiness(TENANT, "shop"), "False Retired");
    for namespace in ["shop-web-dev", "shop-web", "shop-lab", "shop"] {
        eventually(|| source.exists(NAMESPACE, namespace), false);
    }
    assert!(source.exists(PACKAGE, "worker.1.0.0") && source.exists(TENANT_OWNER, "shop-on-call"));
    assert!(!pair.has_journal("shop"));
}

#[test]
fn a_subnamespace_loses_what_it_inherited_and_takes_a_new_parent() {
    let pair @ Pair { source, target } = pair();
    source.namespace("org");
    source.bind("org/boss", "admin");
    source.create(QUOTA, "org/cap", json!({"spec": {"hard": {"pods": "9"}}}));
    target.namespace("new-org");
    target.bind("new-org/new-boss", "admin");
    for name in ["org-a", "org-b"] {
        source.subnamespace("org", name);
        eventually(|| source.origin(BINDING, &format!("{name}/boss")), "org");
    }
    source.chain(&["org-a", "org-a-full"]);

    let shown = pair.run("org-a --parent new-org --yes").success();
    let lost = "The team will lose:\n  HierarchicalResourceQuota cap, from \"org\"\n  RoleBinding boss, from \"org\"\n";
    assert_contains(&shown, lost);
    eventually(|| target.anchor_state("new-org/org-a"), "Ok True Ready");
    eventually(|| target.origin(BINDING, "org-a-full/new-boss"), "new-org");
    assert_eq!(target.origin(BINDING, "org-a/boss"), "none");

    pair.run("org-b --yes").success();
    eventually(
        || (target.tree_labels("org-b"), target.conditions("org-b")),
        ("org-b=0".into(), String::new()),
    );
    for name in ["org-a", "org-a-full", "org-b"] {
        eventually(|| source.exists(NAMESPACE, name), false);
    }
    assert!(source.list(ANCHOR, "org").is_empty() && source.exists(BINDING, "org/boss"));
}

#[test]
fn a_dry_run_and_a_refused_question_write_nothing_and_a_copy_changes_no_original() {
    let (Pair { source, target }, tapped) = (pair(), Tapped::new(pair()));
    source.namespace("kept");
    let original = source.create(CRON_JOB, "kept/nightly", cron_job());
    tapped.meddle(|call, _| if call.is_write() { Fate::Refused(400) } else { Fate::Served });
    assert_contains(&tapped.run("kept --dry-run").success(), "Plan: 2 moved");
    assert_contains(&failure(tapped.run("kept")), "add --yes");
    let answering = |answer: &str, args: &str| {
        let file = tapped.folder.path().join("answer");
        fs::write(&file, answer).unwrap();
        output(tapped.command(args).stdin(fs::File::open(file).unwrap()))
    };
    assert_contains(&failure(answering("no\n", "kept")), "cancelled");
    assert!(!target.exists(NAMESPACE, "kept"));

    // Every write fails once in a way that leaves open whether it was carried out.
    let mut fates =
        [Fate::Unanswered, Fate::Served, Fate::Misreported(500), Fate::Refused(429), Fate::Served]
            .into_iter()
            .cycle();
    tapped
        .meddle(move |call, _| if call.is_write() { fates.next().unwrap() } else { Fate::Served });
    assert_contains(
        &answering("y\n", "kept --keep-source").success(),
        "Copied the subtree \"kept\"",
    );
    assert_eq!(source.get(CRON_JOB, "kept/nightly"), original);
    assert_eq!(target.get(CRON_JOB, "kept/nightly")["spec"], original["spec"]);
}

#[test]
fn a_bound_claim_needs_a_choice_and_its_disk_is_never_given_up() {
    let pair @ Pair { source, target } = pair();
    for (name, choice) in [("disk-empty", "empty"), ("disk-rebound", "rebind")] {
        source.namespace(name);
        let (address, size) = (format!("{name}/data"), json!({"storage": "1Gi"}));
        let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": size}, "volumeName": name});
        let claim = source.create(CLAIM, &address, json!({"spec": spec}));
        let spec = json!({
            "accessModes": ["ReadWriteOnce"], "capacity": size, "csi": {"driver": "d", "volumeHandle": name},
            "persistentVolumeReclaimPolicy": "Delete",
            "claimRef": {"namespace": name, "name": "data", "uid": claim["metadata"]["uid"]},
        });
        source.create(VOLUME, name, json!({"spec": spec}));
        assert_contains(&failure(pair.run(&format!("{name} --yes"))), "objects are not data");

        pair.run(&format!("{name} --yes --volumes {choice}")).success();
        assert_eq!(source.get(VOLUME, name)["spec"]["persistentVolumeReclaimPolicy"], "Retain");
        let (claim, volume) = (target.get(CLAIM, &address), target.get(VOLUME, name));
        let found = json!([
            claim["spec"]["volumeName"],
            volume["spec"]["claimRef"],
            volume["spec"]["persistentVolumeReclaimPolicy"]
        ]);
        let rebound = json!([name, {"namespace": name, "name": "data"}, "Delete"]);
        assert_eq!(found, if choice == "rebind" { rebound } else { json!([null, null, null]) });
    }
}
