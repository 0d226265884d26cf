//! `--cluster-api`, between clusters that have no Coppice.

use std::{fs, thread};

use super::*;

const CORE: &str = "cluster.x-k8s.io/v1beta2";
const CLUSTER: Kind = Kind(CORE, "clusters", "Cluster");
const CLASS: Kind = Kind(CORE, "clusterclasses", "ClusterClass");
const MACHINE: Kind = Kind(CORE, "machines", "Machine");
const RESOURCE_SET: Kind =
    Kind("addons.cluster.x-k8s.io/v1beta2", "clusterresourcesets", "ClusterResourceSet");
const SET_BINDING: Kind =
    Kind(RESOURCE_SET.0, "clusterresourcesetbindings", "ClusterResourceSetBinding");
const TEMPLATE: Kind = Kind("infra.example.com/v1", "templates", "Template");
const IDENTITY: Kind = Kind("infra.example.com/v1", "identities", "Identity");
const PROVIDER: Kind = Kind("clusterctl.cluster.x-k8s.io/v1alpha3", "providers", "Provider");
const PAUSED: &str = "cluster.x-k8s.io/paused";
const BLOCK_MOVE: &str = "clusterctl.cluster.x-k8s.io/block-move";

fn define(cluster: &Api, kind @ Kind(api_version, plural, name): Kind) {
    let (group, version) = api_version.split_once('/').unwrap();
    let mut labels = json!({"clusterctl.cluster.x-k8s.io": ""});
    if name == IDENTITY.2 {
        labels["clusterctl.cluster.x-k8s.io/move-hierarchy"] = json!("");
    }
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let spec = json!({
        "group": group,
        "scope": if name == IDENTITY.2 { "Cluster" } else { "Namespaced" },
        "names": {"plural": plural, "kind": name},
        "versions": [{"name": version, "served": true, "storage": true, "subresources": {"status": {}}, "schema": schema}],
    });
    cluster.create(
        CRD,
        &format!("{plural}.{group}"),
        json!({"metadata": {"labels": labels}, "spec": spec}),
    );
    let address = if name == IDENTITY.2 { "probe" } else { "default/probe" };
    eventually(|| cluster.dry_run().try_create(kind, address, json!({})).err(), None);
}

fn ready_cluster(source: &Api, address: &str, spec: Value) -> Value {
    source.create(
        CLUSTER,
        address,
        json!({"metadata": {"finalizers": ["cluster.cluster.x-k8s.io"]}, "spec": spec}),
    );
    let conditions = json!([{"type": "ControlPlaneInitialized", "status": "True"}]);
    let status =
        json!({"initialization": {"infrastructureProvisioned": true}, "conditions": conditions});
    source.patch(CLUSTER, &format!("{address}/status"), json!({"status": status}))
}

fn provider(cluster: &Api, version: &str) {
    let _ = cluster.try_create(NAMESPACE, "infra-system", json!({}));
    let _ = cluster.try_delete(PROVIDER, "infra-system/infra");
    let record =
        json!({"providerName": "infra", "type": "InfrastructureProvider", "version": version});
    cluster.create(PROVIDER, "infra-system/infra", record);
}

fn plant(source: &Api) {
    ["fleet", "classes", "others"].iter().for_each(|name| source.namespace(name));
    provider(source, "v1.10.0");
    let identity = source.create(IDENTITY, "cloud", json!({}));
    source.create(SECRET, "infra-system/credentials", owned_by(&[&identity]));
    let template = json!({"apiVersion": TEMPLATE.0, "kind": "Template", "name": "small"});
    source.create(
        CLASS,
        "classes/remote",
        json!({"spec": {"infrastructure": {"templateRef": template}}}),
    );
    source.create(TEMPLATE, "classes/small", json!({}));
    ["fleet/own", "fleet/lent"]
        .iter()
        .for_each(|address| drop(source.create(CLASS, address, json!({}))));
    let class =
        |namespace, name| json!({"topology": {"classRef": {"namespace": namespace, "name": name}}});
    ready_cluster(source, "others/borrower", class("fleet", "lent"));
    ready_cluster(source, "fleet/idle", with(class("fleet", "own"), json!({"paused": true})));
    let cluster = ready_cluster(source, "fleet/prod", class("classes", "remote"));

    let finalizers = json!({"metadata": {"finalizers": ["machine.cluster.x-k8s.io"], "annotations": {BLOCK_MOVE: ""}}});
    let machine = source.create(MACHINE, "fleet/m", with(owned_by(&[&cluster]), finalizers));
    let reference = json!({"kind": "Machine", "name": "m", "uid": machine["metadata"]["uid"]});
    source.patch(
        CLUSTER,
        "fleet/prod/status",
        json!({"status": {"first": reference, "observedGeneration": 1}}),
    );
    source.create(
        SERVICE,
        "fleet/unlisted",
        with(owned_by(&[&machine]), json!({"spec": {"clusterIP": "None"}})),
    );
    let set = source.create(RESOURCE_SET, "fleet/cni", json!({}));
    source.create(
        SET_BINDING,
        "fleet/prod",
        with(owned_by(&[&set]), json!({"spec": {"clusterName": "prod"}})),
    );
    for name in ["prod-kubeconfig", "prod-apiserver-etcd-client", "prod-notes"] {
        source.create(SECRET, &format!("fleet/{name}"), json!({}));
    }
    source.create(
        CONFIG_MAP,
        "fleet/labelled",
        json!({"metadata": {"labels": {"clusterctl.cluster.x-k8s.io/move": ""}}}),
    );
}

/// One test, since global objects and providers bear on every move from a cluster.
#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn a_cluster_api_graph_moves_as_clusterctl_selects_it() {
    let [source, target] = [(); 2].map(|()| Cluster::bare(&[]));
    for kind in [CLUSTER, CLASS, MACHINE, RESOURCE_SET, SET_BINDING, TEMPLATE, IDENTITY, PROVIDER] {
        [&source, &target].iter().for_each(|cluster| define(cluster, kind));
    }
    plant(&source);
    let pair = Pair { source, target };
    is_refused_until_all_is_ready(&pair);
    moves(&pair);
    restores_what_clusterctl_has_written(&pair);
}

fn is_refused_until_all_is_ready(pair @ Pair { source, target }: &Pair) {
    let service = Kind("apiregistration.k8s.io/v1", "apiservices", "APIService");
    let spec = json!({
        "group": "down.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1,
        "service": {"namespace": "default", "name": "absent"},
    });
    source.create(service, "v1.down.example.com", json!({"spec": spec}));
    provider(target, "v1.9.0");
    let refusal = || pair.run("--cluster-api -n fleet --dry-run").stderr;
    eventually(|| refusal().contains("down.example.com/v1 does not answer"), true);
    assert_contains(&refusal(), "Machine fleet/m cannot move yet: it has no node");
    assert_contains(&refusal(), "needs the InfrastructureProvider infra at v1.10.0 or later");

    source.delete(service, "v1.down.example.com");
    source.patch(MACHINE, "fleet/m/status", json!({"status": {"nodeRef": {"name": "n"}}}));
    provider(target, "v1.10.1");
    eventually(refusal, "");
}

fn moves(pair @ Pair { source, target }: &Pair) {
    let identity = target.create(IDENTITY, "cloud", json!({}));
    let (tapped, api) = (Tapped::new(pair), Api::clone(source));
    let announced = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&announced);
    tapped.meddle(move |call, _| {
        if call.mentions("propagationPolicy") && call.mentions("/machines/m") {
            log.lock().unwrap().push(api.get(MACHINE, "fleet/m")["metadata"]["annotations"].take());
        }
        Fate::Served
    });
    let moved = thread::scope(|scope| {
        let mover = scope.spawn(|| tapped.run("--cluster-api -n fleet --yes -o json"));
        eventually(|| source.get(CLUSTER, "fleet/prod")["spec"]["paused"].take(), true);
        eventually(|| source.get(CLASS, "fleet/own")["metadata"]["annotations"][PAUSED].take(), "");
        // The second reading after the pause comes only if it waits.
        eventually(|| tapped.proxies[0].count("list clusters") > 2, true);
        assert!(!target.exists(NAMESPACE, "fleet"));
        source.patch(
            MACHINE,
            "fleet/m",
            json!({"metadata": {"annotations": {BLOCK_MOVE: null, "keep": "me"}}}),
        );
        mover.join().unwrap()
    });
    assert_contains(&moved.stderr, "Waiting: Machine fleet/m has the annotation");
    let plan = document(&moved);
    let (shared, global) =
        ("copied: it is shared with something that stays", "copied: it is cluster-scoped");
    for (kind, address, expected) in [
        (CLUSTER, "fleet/prod", "moved: it is a root"),
        (CLASS, "fleet/own", "moved: it is a root"),
        (MACHINE, "fleet/m", "moved: it belongs to Cluster fleet/prod"),
        (SERVICE, "fleet/unlisted", "moved: it belongs to Cluster fleet/prod"),
        (SET_BINDING, "fleet/prod", "moved: it belongs to "),
        (SECRET, "fleet/prod-kubeconfig", "moved: it belongs to Cluster fleet/prod"),
        (SECRET, "fleet/prod-apiserver-etcd-client", "moved: it belongs to Cluster fleet/prod"),
        (CONFIG_MAP, "fleet/labelled", "moved: it has the move label"),
        (SECRET, "fleet/prod-notes", "left: it belongs to no root"),
        (CLASS, "fleet/lent", shared),
        (CLASS, "classes/remote", shared),
        (TEMPLATE, "classes/small", shared),
        (IDENTITY, "/cloud", global),
        (SECRET, "infra-system/credentials", global),
        (CLUSTER, "others/borrower", "none"),
    ] {
        let found = verdict(&plan, &format!("{} {address}", kind.2));
        assert!(found.starts_with(expected), "{address}: {found}");
        let places = [source, target].map(|cluster| cluster.exists(kind, address));
        assert_eq!(
            places,
            [
                !found.starts_with("moved"),
                found.starts_with("moved") || found.starts_with("copied")
            ],
            "{address}"
        );
    }

    assert_eq!(
        *announced.lock().unwrap(),
        [json!({"keep": "me", "clusterctl.cluster.x-k8s.io/delete-for-move": ""})]
    );
    let [prod, idle] = ["fleet/prod", "fleet/idle"].map(|address| target.get(CLUSTER, address));
    assert_eq!(json!([prod["spec"]["paused"], idle["spec"]["paused"]]), json!([null, true]));
    assert_eq!(prod["status"]["first"]["uid"], target.uid(MACHINE, "fleet/m"));
    for (cluster, class) in [(target, "fleet/own"), (target, "fleet/lent"), (source, "fleet/lent")]
    {
        assert_eq!(cluster.get(CLASS, class)["metadata"]["annotations"][PAUSED], Value::Null);
    }
    let machine = target.get(MACHINE, "fleet/m");
    let expected =
        with(owned_by(&[&prod]), json!({"metadata": {"finalizers": ["machine.cluster.x-k8s.io"]}}));
    assert_eq!(with(machine.clone(), expected), machine);
    assert_contains(
        &machine["metadata"]["managedFields"].to_string(),
        &text(&prod["metadata"]["uid"]),
    );
    assert_eq!(
        owner_uids(&target.get(SECRET, "infra-system/credentials")),
        [text(&identity["metadata"]["uid"])]
    );
    assert_eq!(target.get(IDENTITY, "cloud"), identity);
}

fn restores_what_clusterctl_has_written(Pair { source, target }: &Pair) {
    let (folder, mut cluster) = (TempDir::new().unwrap(), source.get(CLUSTER, "others/borrower"));
    cluster["spec"]["paused"] = json!(true);
    let machine = source.create(MACHINE, "others/m", owned_by(&[&cluster]));
    for (name, object) in
        [("Cluster_others_borrower.yaml", &cluster), ("Machine_others_m.yaml", &machine)]
    {
        fs::write(folder.path().join(name), object.to_string()).unwrap();
    }
    target.coppice(&format!("move --yes --from-directory {}", folder.path().display())).success();
    let restored = target.get(CLUSTER, "others/borrower");
    assert_eq!(
        (&restored["spec"]["paused"], &restored["status"]),
        (&Value::Null, &cluster["status"])
    );
    assert_eq!(owner_uids(&target.get(MACHINE, "others/m")), [text(&restored["metadata"]["uid"])]);
}
