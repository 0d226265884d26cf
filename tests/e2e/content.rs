//! What a copy holds.

use crate::harness::*;

/// Changes a label on the source and waits for the copy to follow.
fn relabel(k: &Api, kind: Kind, source: &str, copy: &str) -> Value {
    k.label(kind, source, "edited", Some("yes"));
    eventually(|| k.get(kind, copy)["metadata"]["labels"]["edited"].take(), "yes");
    k.get(kind, copy)
}

#[test]
fn a_copy_gains_two_labels_and_leaves_out_other_tools_claims() {
    let k = shared();
    k.chain(&["t1-a", "t1-b"]);
    let owner = json!({"apiVersion": "v1", "kind": "Namespace", "name": "t1-a", "uid": k.uid(NAMESPACE, "t1-a")});
    let metadata = json!({
        "ownerReferences": [owner],
        "labels": {
            "app": "shop",
            "app.kubernetes.io/managed-by": "Helm",
            "argocd.argoproj.io/instance": "x",
            "kustomize.toolkit.fluxcd.io/name": "x",
            "hnc.x-k8s.io/other": "x",
            "local-label": "x",
        },
        "annotations": {
            "note": "kept",
            "argocd.argoproj.io/tracking-id": "x",
            "helm.toolkit.fluxcd.io/driftDetection": "x",
            "meta.helm.sh/release-name": "x",
            "kubectl.kubernetes.io/last-applied-configuration": "{}",
            "propagate.hnc.x-k8s.io/all": "true",
            "local-annotation": "x",
        },
    });
    k.create(CONFIG_MAP, "t1-a/x", json!({"metadata": metadata, "data": {"a": "1", "b": "2"}}));
    eventually(|| k.origin(CONFIG_MAP, "t1-b/x"), "t1-a");
    let metadata = k.get(CONFIG_MAP, "t1-b/x")["metadata"].take();
    assert_eq!(
        metadata["labels"],
        json!({"app": "shop", "app.kubernetes.io/managed-by": "hnc.x-k8s.io", INHERITED_FROM: "t1-a"})
    );
    assert_eq!(metadata["annotations"], json!({"note": "kept"}));
    assert_eq!(metadata["ownerReferences"], Value::Null);

    // What leaves the source leaves the copy, and another controller's finalizer stays on it.
    k.patch(CONFIG_MAP, "t1-b/x", json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    k.patch(
        CONFIG_MAP,
        "t1-a/x",
        json!({"metadata": {"annotations": {"note": null}}, "data": {"b": null}}),
    );
    eventually(|| k.get(CONFIG_MAP, "t1-b/x")["data"].take(), json!({"a": "1"}));
    let metadata = k.get(CONFIG_MAP, "t1-b/x")["metadata"].take();
    assert_eq!(
        json!([metadata["annotations"], metadata["finalizers"]]),
        json!([null, ["example.com/hold"]])
    );
}

#[test]
fn a_service_copy_gets_and_keeps_addresses_of_its_own() {
    let k = shared();
    k.chain(&["t2-a", "t2-b"]);
    let spec =
        json!({"type": "LoadBalancer", "externalTrafficPolicy": "Local", "ports": [{"port": 80}]});
    let source = k.create(SERVICE, "t2-a/web", json!({"spec": spec}));
    k.create(SERVICE, "t2-a/headless", json!({"spec": {"clusterIP": "None"}}));
    eventually(|| k.get(SERVICE, "t2-b/headless")["spec"]["clusterIP"].take(), "None");
    eventually(|| k.origin(SERVICE, "t2-b/web"), "t2-a");

    let copy = k.get(SERVICE, "t2-b/web");
    for field in ["/spec/clusterIP", "/spec/ports/0/nodePort", "/spec/healthCheckNodePort"] {
        assert!(
            copy.pointer(field).is_some_and(|own| Some(own) != source.pointer(field)),
            "{field}"
        );
    }
    assert_eq!(relabel(k, SERVICE, "t2-a/web", "t2-b/web")["spec"], copy["spec"]);
}

#[test]
fn a_service_account_copy_has_its_own_secrets() {
    let k = shared();
    k.chain(&["t3-a", "t3-b"]);
    k.create(
        ACCOUNT,
        "t3-a/bot",
        json!({"secrets": [{"name": "of-a"}], "imagePullSecrets": [{"name": "pull"}]}),
    );
    eventually(|| k.get(ACCOUNT, "t3-b/bot")["imagePullSecrets"].take(), json!([{"name": "pull"}]));
    assert_eq!(k.get(ACCOUNT, "t3-b/bot")["secrets"], Value::Null);

    let exempt = k.exempt();
    exempt.patch(ACCOUNT, "t3-b/bot", json!({"secrets": [{"name": "of-b"}]}));
    assert_eq!(relabel(k, ACCOUNT, "t3-a/bot", "t3-b/bot")["secrets"], json!([{"name": "of-b"}]));

    // Kubernetes gives every namespace this one, so it is nobody's collision.
    eventually(
        || [k.origin(ACCOUNT, "t3-a/default"), k.origin(ACCOUNT, "t3-b/default")],
        ["own"; 2],
    );
    k.flush("t3-a", "t3-b");
    assert_eq!(k.conditions("t3-b"), "");
}

#[test]
fn a_job_copy_selects_its_own_pods() {
    let k = shared();
    k.chain(&["t4-a", "t4-b"]);
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": "task"}]});
    k.create(JOB, "t4-a/task", json!({"spec": {"template": {"spec": pod}}}));
    eventually(|| k.origin(JOB, "t4-b/task"), "t4-a");
    let copy = relabel(k, JOB, "t4-a/task", "t4-b/task");
    assert_eq!(
        copy["spec"]["selector"]["matchLabels"]["batch.kubernetes.io/controller-uid"],
        copy["metadata"]["uid"]
    );

    k.delete(JOB, "t4-a/task");
    let writes =
        || k.writes().into_iter().filter(|w| w.ends_with("jobs t4-b/task")).collect::<Vec<_>>();
    eventually(writes, ["create jobs t4-b/task", "update jobs t4-b/task", "delete jobs t4-b/task"]);
}
