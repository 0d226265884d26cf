//! Tests the rules that need no API server, and graphs that would take too long to create in one.

mod edges;
mod workloads;

use coppice_api::Resource;
use serde_json::{Value, json};

use crate::{
    graph::Graph,
    order::layers,
    portable::{portable, status},
    *,
};

/// Builds an object in the namespace `team`. `title`, like `apps/Deployment/name`, is also its UID.
fn object(title: &str, owners: &[&str], mut json: Value) -> Object {
    let parts = |title: &str| -> [String; 3] {
        title.split('/').map(str::to_owned).collect::<Vec<_>>().try_into().unwrap()
    };
    let reference = |&owner: &&str| {
        let [group, kind, name] = parts(owner);
        let version = format!("{group}/v1");
        json!({"apiVersion": version.trim_start_matches('/'), "kind": kind, "name": name, "uid": owner, "controller": true})
    };
    let [group, kind, name] = parts(title);
    let owners: Value = owners.iter().map(reference).collect();
    json_patch::merge(
        &mut json,
        &json!({"metadata": {"namespace": "team", "name": name, "uid": title, "ownerReferences": owners}}),
    );
    let kind = Kind {
        resource: Resource::new(&group, "v1", &format!("{}s", kind.to_lowercase()), &kind),
        namespaced: kind != "Namespace",
        has_status: true,
        is_custom: group.ends_with("x-k8s.io"),
        labels: Vec::new(),
    };
    Object::new(kind.into(), json).unwrap()
}

fn plan(selection: Selection, mut objects: Vec<Object>) -> Plan {
    objects.push(object("/Namespace/team", &[], json!({})));
    let request =
        Request { selection, purpose: Purpose::Move, parent: None, consent: Consent::default() };
    Plan::new(request, Snapshot { objects, ..Snapshot::default() })
}

/// Puts an object in another namespace, or with `""` makes it cluster-scoped.
fn moved_to(namespace: &str, object: Object) -> Object {
    let mut json = object.json.clone();
    json["metadata"]["namespace"] = json!(namespace);
    let kind = Kind { namespaced: !namespace.is_empty(), ..Kind::clone(&object.kind) };
    Object::new(kind.into(), json).unwrap()
}

fn target(objects: Vec<Object>) -> Target {
    Target::new(Catalog::default(), Snapshot { objects, ..Snapshot::default() }, "id".into())
}

fn subtree(objects: Vec<Object>) -> Plan {
    plan(Selection::Subtree { top: "team".into(), tenant: None }, objects)
}

fn named(plan: &Plan, fate: Disposition) -> String {
    let entries =
        plan.report().objects.into_iter().filter(|it| it.fate == fate && **it.kind != *"Namespace");
    entries.map(|it| it.name.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_cycle_of_any_length_is_layered_with_one_edge_left_over() {
    let title = |index: usize| format!("/Secret/s{}", index % 30_000);
    let graph = Graph::new(
        (0..30_000).map(|it| object(&title(it), &[&title(it + 1)], json!({}))).collect(),
    );
    let mut depths = graph.table(|_| None);
    for (depth, layer) in layers(&graph, |_| true).into_iter().enumerate() {
        layer.into_iter().for_each(|id| depths[id] = Some(depth));
    }
    let looks_ahead = |&id: &_| {
        graph[id].hard_owners().any(|owner| depths[owner].unwrap() >= depths[id].unwrap())
    };
    assert_eq!(graph.ids().filter(looks_ahead).count(), 1);
}

#[test]
fn a_node_knows_its_nearest_roots_and_an_unseen_owner_is_one_virtual_node() {
    let graph = Graph::new(vec![
        object("/Secret/outer", &[], json!({})),
        object("/Secret/inner", &["/Secret/outer", "/Secret/unseen"], json!({})),
        object("/Secret/other", &["/Secret/unseen"], json!({})),
        object("/Secret/shared", &["/Secret/inner", "/Secret/other"], json!({})),
    ]);
    let [outer, inner, other, shared, unseen] = ["outer", "inner", "other", "shared", "unseen"]
        .map(|it| graph.find(&format!("/Secret/{it}")).unwrap());
    assert_eq!(graph.membership(&[outer, inner, other])[shared], [inner, other]);
    assert!(graph[unseen].object().is_none() && graph[unseen].dependents.len() == 2);
}

#[test]
fn only_what_kubernetes_can_make_again_is_regenerated() {
    let slice =
        |by: &str| json!({"metadata": {"labels": {"endpointslice.kubernetes.io/managed-by": by}}});
    let plan = subtree(vec![
        object("apps/StatefulSet/db", &[], json!({})),
        object("/Pod/db-0", &["apps/StatefulSet/db"], json!({})),
        object("/PersistentVolumeClaim/data", &["apps/StatefulSet/db"], json!({})),
        object("/ConfigMap/scratch", &["/Pod/db-0"], json!({})),
        object("/Pod/done", &[], json!({"status": {"phase": "Succeeded"}})),
        object("/Service/selecting", &[], json!({"spec": {"selector": {"a": "b"}}})),
        object("/Endpoints/selecting", &[], json!({})),
        object("/Endpoints/by-hand", &[], json!({})),
        object(
            "discovery.k8s.io/EndpointSlice/made",
            &[],
            slice("endpointslice-controller.k8s.io"),
        ),
        object("discovery.k8s.io/EndpointSlice/written", &[], slice("me")),
        object("coordination.k8s.io/Lease/leader", &[], json!({})),
        object("/Event/news", &[], json!({})),
        object(
            "/Secret/going",
            &[],
            json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}),
        ),
    ]);
    assert_eq!(named(&plan, Disposition::Moved), "written by-hand data selecting db");
    assert_eq!(named(&plan, Disposition::Regenerated), "scratch made selecting leader db-0");
    assert_eq!(named(&plan, Disposition::Left), "news done going");
}

#[test]
fn nothing_is_deleted_that_would_take_along_what_stays() {
    let labelled = json!({"metadata": {"labels": {cluster_api::MOVE: ""}}});
    let plan = plan(
        Selection::ClusterApi { namespace: None },
        vec![
            object("addons.cluster.x-k8s.io/ClusterResourceSet/set", &[], json!({})),
            object("/Secret/stays", &[], json!({})),
            object(
                "/Secret/shared",
                &["addons.cluster.x-k8s.io/ClusterResourceSet/set", "/Secret/stays"],
                json!({}),
            ),
            object("/Secret/below", &["/Secret/shared"], json!({})),
            object("/Secret/top", &[], labelled.clone()),
            object("/Secret/labelled", &["/Secret/top"], labelled),
            object("/Secret/unlabelled", &["/Secret/labelled"], json!({})),
        ],
    );
    assert_eq!(named(&plan, Disposition::Moved), "set");
    assert_eq!(named(&plan, Disposition::Copied), "below labelled shared top");
    assert_eq!(named(&plan, Disposition::Left), "stays unlabelled");
}

#[test]
fn a_token_is_issued_anew_and_a_running_job_starts_again() {
    let token = json!({
        "type": "kubernetes.io/service-account-token",
        "metadata": {"annotations": {"kubernetes.io/service-account.uid": "1", "kubernetes.io/service-account.name": "a"}},
        "data": {"token": "x", "ca.crt": "x", "own": "x"},
    });
    let sent = portable(&object("/Secret/a", &[], token));
    assert_eq!(
        json!([sent["data"], sent["metadata"]["annotations"]]),
        json!([{"own": "x"}, {"kubernetes.io/service-account.name": "a"}])
    );

    let spec =
        json!({"manualSelector": true, "selector": {"matchLabels": {"controller-uid": "mine"}}});
    let job = object("batch/Job/a", &[], json!({"spec": spec, "status": {"active": 1}}));
    assert_eq!((&portable(&job)["spec"], status(&job)), (&spec, None));
    assert_eq!(
        subtree(vec![job]).notes,
        ["Job team/a has not finished, and starts again on the target"]
    );
}

#[test]
fn a_stateful_set_keeps_its_claims_while_it_is_scaled_down() {
    let spec = |replicas: u8, policy: &str| json!({"spec": {"replicas": replicas, "persistentVolumeClaimRetentionPolicy": {"whenScaled": policy}}});
    let hold = Hold::of(&object("apps/StatefulSet/db", &[], spec(2, "Delete"))).unwrap();
    assert_eq!([hold.pause, hold.restore], [spec(0, "Retain"), spec(2, "Delete")]);
}

#[test]
fn a_controller_has_stopped_only_once_its_pods_have() {
    let install = json!({"status": {"installed": {"objects": ["Deployment/operator"]}}});
    let mut objects = vec![
        object("coppice.dev/PackageInstall/x", &[], install),
        object("apps/Deployment/operator", &[], json!({"spec": {"replicas": 0}})),
        object(
            "apps/ReplicaSet/set",
            &["apps/Deployment/operator"],
            json!({"spec": {"replicas": 0}}),
        ),
    ];
    assert_eq!(subtree(objects.clone()).commotion(), None);
    objects.push(object("/Pod/last", &["apps/ReplicaSet/set"], json!({})));
    assert_eq!(
        subtree(objects).commotion().unwrap(),
        "Pod team/last, of a package's controller, has not stopped"
    );
}

#[test]
fn a_new_parents_object_is_in_the_way_only_if_it_propagates() {
    let opt_in = json!({"metadata": {"annotations": {"propagate.hnc.x-k8s.io/all": "true"}}});
    for (mode, source, clashes) in [
        ("Propagate", json!({}), true),
        ("AllowPropagate", opt_in, true),
        ("AllowPropagate", json!({}), false),
        ("Ignore", json!({}), false),
    ] {
        let modes =
            json!({"status": {"resources": [{"group": "", "resource": "secrets", "mode": mode}]}});
        let objects = vec![
            moved_to("", object("hnc.x-k8s.io/HNCConfiguration/config", &[], modes)),
            moved_to("org", object("/Secret/key", &[], source)),
        ];
        let mut plan = subtree(vec![object("/Secret/key", &[], json!({}))]);
        plan.request.parent = Some("org".into());
        plan.check_target(&target(objects));
        let found = plan.blockers.iter().any(|it| it.message.contains("hands down on the target"));
        assert_eq!(found, clashes, "{mode}");
    }
}

/// Journals that users have stored must open in every later release.
#[test]
fn a_journal_of_format_1_opens_whole() {
    let resource =
        json!({"group": "batch", "version": "v1", "plural": "cronjobs", "kind": "CronJob"});
    let hold = json!({
        "place": {"resource": resource, "namespace": "team", "name": "x"}, "uid": "2",
        "pause": {"spec": {"suspend": true}}, "restore": {"spec": {"suspend": null}}, "managedFields": [],
    });
    let consent = json!({
        "volumes": "Rebind", "controllersStopped": [{"kind": "widgets", "name": null}], "discard": [],
        "dropMissingOwners": true, "acceptChanges": false,
    });
    let mut stored = json!({
        "format": 1, "id": "a1", "phase": "Starting", "target": "1", "namespaces": ["team"], "kinds": [resource],
        "request": {"selection": {"subtree": {"top": "team", "tenant": "t"}}, "purpose": "Move", "parent": "p", "consent": consent},
        "sourceHolds": [hold], "targetHolds": [hold], "doomed": {"2": "0f"},
    });
    assert_eq!(json!(Journal::decode(&stored.to_string()).unwrap()), stored);
    stored["format"] = json!(2);
    assert!(
        Journal::decode(&stored.to_string())
            .unwrap_err()
            .to_string()
            .starts_with("it has format 2")
    );
}

/// After the commit, a journal's digests are all that says whether an object may be deleted.
#[test]
fn a_digest_is_the_same_in_every_release() {
    let digest =
        object("/ConfigMap/x", &[], json!({"data": {"k": "v"}, "status": {"a": 1}})).digest();
    assert_eq!(json!(digest), "1e33199742a577e8e874");
}

#[test]
fn a_templates_objects_are_made_again_unless_one_holds_data() {
    let labels = json!({"coppice.dev/provider": "template", "coppice.dev/template-of": "team"});
    let templated = |title| object(title, &[], json!({"metadata": {"labels": labels}}));
    let plan =
        subtree(["/ConfigMap/settings", "/PersistentVolumeClaim/data"].map(templated).into());
    assert_eq!(named(&plan, Disposition::Regenerated), "settings");
    assert!(plan.blockers.iter().any(|it| it.message.contains("would make an empty one")));
}
