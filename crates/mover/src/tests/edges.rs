//! What lies around a selection: the platform's additions, and the objects that refer to it.

use super::*;

fn sent(plan: &Plan, name: &str) -> Value {
    let theirs = target(vec![]);
    let batch = plan.copy_batch(&theirs, &[]);
    batch.manifest(
        batch.layers().concat().into_iter().find(|it| **it.object.name() == *name).unwrap(),
    )
}

#[test]
fn whatever_names_a_moved_namespace_from_outside_is_noted() {
    let plan = subtree(vec![]);
    let referents = plan.referents().unwrap();
    let refers = |spec: Value| {
        let object =
            json!({"metadata": {"namespace": "other", "name": "x", "uid": "x"}, "spec": spec});
        referents.search(&Resource::new("example.com", "v1", "things", "Thing"), &object)
    };
    for spec in [
        json!({"subjects": [{"kind": "ServiceAccount", "namespace": "team"}]}),
        json!({"subjects": [{"name": "system:serviceaccounts:team"}]}),
        json!({"owner": "system:serviceaccount:team:ci"}),
        json!({"targetNamespaces": ["a", "team"]}),
        json!({"url": "https://web.team.svc.cluster.local:443/x"}),
        json!({"matchLabels": {"kubernetes.io/metadata.name": "team"}}),
        json!({"matchExpressions": [{"key": "kubernetes.io/metadata.name", "values": ["team"]}]}),
        json!({"matchExpressions": [{"key": "team.tree.hnc.x-k8s.io/depth"}]}),
        json!({"certificate": "team/wildcard"}),
    ] {
        assert_eq!(
            refers(spec.clone()).as_deref(),
            Some(r#"Thing other/x stays behind, and refers to namespace "team""#),
            "{spec}"
        );
    }
    for spec in [
        json!({"name": "team", "image": "team/web"}),
        json!({"namespace": "teams", "url": "web.my-team.svc"}),
    ] {
        assert_eq!(refers(spec), None);
    }
}

#[test]
fn a_reference_to_a_moved_object_in_a_namespace_that_stays_is_noted() {
    let mut plan = plan(
        Selection::ClusterApi { namespace: Some("team".into()) },
        vec![
            object("/Secret/login", &[], json!({"metadata": {"labels": {cluster_api::MOVE: ""}}})),
            object(
                "example.com/Sync/reader",
                &[],
                json!({"spec": {"secretRef": {"name": "login"}}}),
            ),
            object(
                "example.com/Sync/namesake",
                &[],
                json!({"spec": {"configMapRef": {"name": "login"}}}),
            ),
        ],
    );
    plan.note_references(&plan.referents().unwrap());
    assert_eq!(plan.notes, ["Sync team/reader stays behind, and refers to Secret team/login"]);
}

#[test]
fn a_providers_labelled_secret_is_copied() {
    let labelled = json!({"metadata": {"labels": {cluster_api::MOVE: ""}}});
    let provider = object(
        "clusterctl.cluster.x-k8s.io/Provider/cloud",
        &[],
        json!({"type": "InfrastructureProvider"}),
    );
    let objects = [
        provider,
        object("/Secret/login", &[], labelled.clone()),
        object("/Secret/other", &[], json!({})),
        object("/ConfigMap/map", &[], labelled.clone()),
    ];
    let mut objects = objects.map(|it| moved_to("cloud", it)).to_vec();
    objects.push(moved_to("classes", object("/Secret/far", &[], labelled)));
    let plan = plan(Selection::ClusterApi { namespace: Some("team".into()) }, objects);
    assert_eq!(
        [Disposition::Copied, Disposition::Moved, Disposition::Left].map(|fate| named(&plan, fate)),
        ["login", "", ""]
    );
}

#[test]
fn the_sources_allocations_stay_behind() {
    let range = json!({
        "hnc.x-k8s.io/subnamespace-of": "team", "openshift.io/sa.scc.uid-range": "1000660000/10000", "openshift.io/sa.scc.mcs": "s0:c26,c5",
    });
    let contexts = [1000660000, 101].map(|user| json!({"securityContext": {"runAsUser": user}}));
    let pod = json!({
        "metadata": {"annotations": {"openshift.io/scc": "restricted-v2"}},
        "spec": {"securityContext": {"seLinuxOptions": {"level": "s0:c26,c5"}}, "containers": contexts},
    });
    let plan = subtree(vec![
        object("/Namespace/dev", &[], json!({"metadata": {"annotations": range}})),
        moved_to("dev", object("/Pod/worker", &[], pod)),
    ]);
    assert!(!sent(&plan, "dev").to_string().contains("openshift.io"));
    let spec = sent(&plan, "worker")["spec"].take();
    assert_eq!(
        json!([spec["securityContext"], spec["containers"]]),
        json!([{}, [{"securityContext": {}}, {"securityContext": {"runAsUser": 101}}]])
    );

    let allocated = json!({"metadata": {"finalizers": ["resource.kubernetes.io/delete-protection"]}, "status": {"allocation": {}}});
    let claim = object("resource.k8s.io/ResourceClaim/gpu", &[], allocated);
    assert_eq!((status(&claim), &portable(&claim)["metadata"]["finalizers"]), (None, &Value::Null));
}

#[test]
fn a_job_that_finished_on_an_older_kubernetes_gets_its_interim_condition() {
    for (last, interim) in [("Complete", "SuccessCriteriaMet"), ("Failed", "FailureTarget")] {
        let conditions = |types: &[&str]| {
            Value::from_iter(types.iter().map(|it| json!({"type": it, "status": "True"})))
        };
        let job = |status: Value| object("batch/Job/a", &[], json!({"status": status}));
        let new = json!({"conditions": conditions(&[interim, last])});
        assert_eq!(
            status(&job(json!({"conditions": conditions(&[last]), "active": 1}))),
            Some(new.clone())
        );
        assert_eq!(status(&job(new.clone())), Some(new));
    }
}

#[test]
fn a_flag_that_changes_nothing_blocks_the_plan() {
    let blockers = |pattern: &str| {
        let consent = Consent { discard: vec![pattern.parse().unwrap()], ..Consent::default() };
        let selection = Selection::Subtree { top: "team".into(), tenant: None };
        let objects = vec![
            object("/Namespace/team", &[], json!({})),
            object("/Secret/a", &[], json!({})),
            moved_to("other", object("/Secret/b", &[], json!({}))),
        ];
        let request = Request { selection, purpose: Purpose::Backup, parent: None, consent };
        let mut plan = Plan::new(request, Snapshot { objects, ..Snapshot::default() });
        plan.check_flags();
        plan.blockers.into_iter().map(|it| it.message).collect::<String>()
    };
    assert_eq!(blockers("secrets"), "");
    assert!(blockers("Secret/b").starts_with("--discard Secret/b matches no object"));
    assert!(blockers("Namespace/team").contains("cannot leave out Namespace team"));
}
