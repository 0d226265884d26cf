//! Subnamespaces: their anchors' states, and what deleting an anchor deletes.

use crate::harness::*;

const TEAM: &str = "team.example.com/name";

fn is_live(k: &Api, namespace: &str) -> bool {
    k.get(NAMESPACE, namespace)["status"]["phase"] == "Active"
}

#[test]
fn when_kubectl_wait_returns_the_subnamespace_is_complete() {
    let k = shared();
    k.namespace("a1");
    for i in 0..20 {
        k.bind(&format!("a1/user{i}"), "view");
    }
    let spec = json!({"labels": [{"key": TEAM, "value": "red"}]});
    k.create(ANCHOR, "a1/a1-sub", json!({"metadata": {"labels": {"own": "x"}}, "spec": spec}));
    k.kubectl("wait subns/a1-sub -n a1 --for=condition=Ready --timeout=120s").success();

    assert_eq!(k.list(BINDING, "a1-sub").len(), 20);
    assert_eq!(k.tree_labels("a1-sub"), "a1-sub=0 a1=1");
    let metadata = k.get(NAMESPACE, "a1-sub")["metadata"].take();
    assert_eq!(metadata["annotations"], json!({SUBNAMESPACE_OF: "a1"}));
    assert_eq!(json!([metadata["labels"][TEAM], metadata["labels"]["own"]]), json!(["red", null]));
    assert_eq!(k.hierarchy("a1-sub")["spec"], json!({"parent": "a1", "labels": spec["labels"]}));
    assert_eq!(k.get(ANCHOR, "a1/a1-sub")["metadata"]["finalizers"], json!(["hnc.x-k8s.io"]));
    eventually(
        || k.hierarchy("a1")["metadata"]["finalizers"].take(),
        json!(["hnc.x-k8s.io/hasSubnamespace"]),
    );

    let table = k.kubectl("get subns -n a1").success();
    let rows: Vec<Vec<&str>> =
        table.lines().map(|row| row.split_whitespace().take(4).collect()).collect();
    assert_eq!(rows, [["NAME", "STATUS", "READY", "REASON"], ["a1-sub", "Ok", "True", "Ready"]]);

    // An edit is waited for too, and an empty list replaces the child's.
    k.patch(ANCHOR, "a1/a1-sub", json!({"spec": {"labels": null}}));
    k.kubectl("wait subns/a1-sub -n a1 --for=condition=Ready --timeout=120s").success();
    assert_eq!(k.get(NAMESPACE, "a1-sub")["metadata"]["labels"][TEAM], Value::Null);
    assert_eq!(k.hierarchy("a1-sub")["spec"], json!({"parent": "a1"}));
}

#[test]
fn a_leaf_goes_with_its_anchor_and_comes_back_without_it() {
    let k = shared();
    k.namespace("a2");
    k.subnamespace("a2", "a2-sub");
    let first = k.uid(NAMESPACE, "a2-sub");
    k.exempt().delete(NAMESPACE, "a2-sub");
    eventually(|| is_live(k, "a2-sub") && k.uid(NAMESPACE, "a2-sub") != first, true);

    k.kubectl("delete subns a2-sub -n a2 --timeout=120s").success();
    assert!(!k.exists(NAMESPACE, "a2-sub"));
    eventually(|| k.hierarchy("a2")["metadata"]["finalizers"].take(), Value::Null);
}

#[test]
fn without_cascading_deletion_a_subnamespace_with_children_outlives_its_anchor() {
    let k = shared();
    k.namespace("a3");
    k.subnamespace("a3", "a3-mid");
    k.subnamespace("a3-mid", "a3-leaf");
    k.exempt().delete(ANCHOR, "a3/a3-mid");
    eventually(|| k.conditions("a3-mid"), "BadConfiguration/SubnamespaceAnchorMissing");
    assert!(is_live(k, "a3-mid") && is_live(k, "a3-leaf"));

    // Without the annotation it is a full namespace under the same parent.
    k.annotate(NAMESPACE, "a3-mid", SUBNAMESPACE_OF, None);
    eventually(|| k.conditions("a3-mid"), "");
    assert_eq!(k.tree_labels("a3-leaf"), "a3-leaf=0 a3-mid=1 a3=2");
}

#[test]
fn a_cascade_deletes_subnamespaces_and_orphans_full_namespaces() {
    let k = shared();
    k.namespace("a4");
    k.bind("a4/alice", "view");
    for (parent, child) in [("a4", "a4-a"), ("a4-a", "a4-b"), ("a4-b", "a4-c")] {
        k.subnamespace(parent, child);
    }
    k.chain(&["a4-b", "a4-full"]);
    k.subnamespace("a4-full", "a4-kept");
    k.try_set_spec("a4", json!({"allowCascadingDeletion": true})).unwrap();

    k.delete(NAMESPACE, "a4");
    eventually(|| ["a4", "a4-a", "a4-b", "a4-c"].map(|ns| k.exists(NAMESPACE, ns)), [false; 4]);
    assert_eq!(k.conditions("a4-full"), "ActivitiesHalted/ParentMissing");
    assert!(is_live(k, "a4-kept"));
    assert_eq!(k.holders(BINDING, "alice", &["a4-full", "a4-kept"]), "a4-full a4-kept");
}

#[test]
fn a_conflict_never_takes_the_name_until_it_is_recreated() {
    let mut k = exclusive();
    k.chain(&["a5", "a5-witness"]);
    k.namespace("a5-taken");
    k.exempt().create(ANCHOR, "a5/a5-taken", json!({}));
    eventually(|| k.anchor_state("a5/a5-taken"), "Conflict False Conflict");
    let message = text(&k.get(ANCHOR, "a5/a5-taken")["status"]["conditions"][0]["message"]);
    assert_contains(&message, "will never create it; recreate the anchor");
    assert_contains(&message, "hnc.x-k8s.io/subnamespace-of=a5");

    k.kubectl("delete namespace a5-taken").success();
    k.start(&[]);
    k.annotate(ANCHOR, "a5/a5-taken", "touched", Some("yes"));
    k.flush("a5", "a5-witness");
    assert!(!k.exists(NAMESPACE, "a5-taken"));
    assert_eq!(k.anchor_state("a5/a5-taken"), "Conflict False Conflict");

    k.kubectl("delete subns a5-taken -n a5 --timeout=120s").success();
    k.subnamespace("a5", "a5-taken");
}

#[test]
fn a_conflict_spares_the_namespace_and_adopts_it_once_it_is_annotated() {
    let k = shared();
    ["a6", "a6-other", "a6-taken"].iter().for_each(|name| k.namespace(name));
    for parent in ["a6", "a6-other"] {
        k.exempt().create(ANCHOR, &format!("{parent}/a6-taken"), json!({}));
        eventually(|| k.anchor_state(&format!("{parent}/a6-taken")), "Conflict False Conflict");
    }
    k.annotate(NAMESPACE, "a6-taken", SUBNAMESPACE_OF, Some("a6"));
    eventually(|| k.anchor_state("a6/a6-taken"), "Ok True Ready");
    assert_eq!(k.tree_labels("a6-taken"), "a6-taken=0 a6=1");

    k.kubectl("delete subns a6-taken -n a6-other --timeout=120s").success();
    assert!(is_live(k, "a6-taken"));
}

#[test]
fn a_name_that_no_managed_namespace_can_have_is_forbidden() {
    let k = shared();
    k.namespace("a7");
    for name in ["a7/kube-system", "a7/z-anchor", "a7/not.a.label"] {
        k.exempt().create(ANCHOR, name, json!({}));
        eventually(|| k.anchor_state(name), "Forbidden False Forbidden");
        assert_eq!(k.get(ANCHOR, name)["metadata"]["finalizers"], Value::Null);
    }
    assert!(!k.exists(NAMESPACE, "z-anchor"));
}

#[test]
fn an_anchor_says_why_its_namespace_cannot_be_created() {
    let k = shared();
    k.namespace("a8");
    let too_large = json!([{"key": TEAM, "value": "x".repeat(300_000)}]);
    k.create(ANCHOR, "a8/a8-sub", json!({"spec": {"annotations": too_large}}));
    eventually(|| k.anchor_state("a8/a8-sub"), "Missing False CannotUpdateNamespace");
    assert_contains(
        &text(&k.get(ANCHOR, "a8/a8-sub")["status"]["conditions"][0]["message"]),
        "Too long",
    );

    k.patch(ANCHOR, "a8/a8-sub", json!({"spec": {"annotations": null}}));
    eventually(|| k.anchor_state("a8/a8-sub"), "Ok True Ready");
}

#[test]
fn an_anchor_that_is_deleted_at_once_leaves_no_namespace() {
    let k = shared();
    k.namespace("a-hasty");
    let names = Vec::from_iter((0..20).map(|it| format!("a-hasty-{it}")));
    for name in &names {
        let anchor = k.create(ANCHOR, &format!("a-hasty/{name}"), json!({}));
        assert_eq!(anchor["metadata"]["finalizers"], json!(["hnc.x-k8s.io"]));
        k.delete(ANCHOR, &format!("a-hasty/{name}"));
    }
    eventually(|| k.list(ANCHOR, "a-hasty").len(), 0);
    assert_eq!(names.iter().find(|name| is_live(k, name)), None);
}
