//! Where sources go.

use crate::harness::*;

const SELECT: &str = "propagate.hnc.x-k8s.io/select";
const TREE_SELECT: &str = "propagate.hnc.x-k8s.io/treeSelect";

#[test]
fn a_role_binding_gives_and_takes_access_in_every_descendant() {
    let k = shared();
    k.chain(&["p1-a", "p1-b", "p1-c"]);
    k.chain(&["p1-a", "p1-d"]);
    let rules = json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]);
    k.create(ROLE, "p1-a/reader", json!({"rules": rules}));
    let subjects = |names: &[&str]| {
        names.iter().map(|n| json!({"kind": "User", "name": n})).collect::<Vec<_>>()
    };
    // The names of RBAC objects can hold what means something in a URL.
    let binding = "p1-a/who? #1: a,b=c";
    k.create(BINDING, binding, json!({"roleRef": {"kind": "Role", "name": "reader"}, "subjects": subjects(&["ann", "bob"])}));
    let reach =
        |user: &str| ["p1-b", "p1-c", "p1-d"].map(|ns| k.as_user(user).may("get", "/pods", ns));
    eventually(|| reach("bob"), [true; 3]);

    k.patch(BINDING, binding, json!({"subjects": subjects(&["ann"])}));
    eventually(|| reach("bob"), [false; 3]);
    k.set_parent("p1-b", "");
    eventually(|| reach("ann"), [false, false, true]);
    k.delete(BINDING, binding);
    eventually(|| reach("ann"), [false; 3]);
}

#[test]
fn selectors_choose_destinations() {
    let k = shared();
    k.chain(&["p2-r", "p2-a", "p2-b"]);
    k.chain(&["p2-r", "p2-c"]);
    k.label(NAMESPACE, "p2-b", "env", Some("prod"));
    let holders = |name: &str| k.holders(CONFIG_MAP, name, &["p2-a", "p2-b", "p2-c"]);
    let cases = [
        ("equal", json!({SELECT: "env=prod"}), "p2-b"),
        ("notin", json!({SELECT: "env notin (prod)"}), "p2-a p2-c"),
        ("depth", json!({SELECT: "p2-r.tree.hnc.x-k8s.io/depth=1"}), "p2-a p2-c"),
        ("subtree", json!({TREE_SELECT: "p2-a"}), "p2-a p2-b"),
        ("except", json!({TREE_SELECT: "p2-a, !p2-b"}), "p2-a"),
        ("both", json!({TREE_SELECT: "p2-a", SELECT: "!env"}), "p2-a"),
        (
            "none",
            json!({"propagate.hnc.x-k8s.io/none": "T", "propagate.hnc.x-k8s.io/all": "true"}),
            "",
        ),
        ("not-none", json!({"propagate.hnc.x-k8s.io/none": "false"}), "p2-a p2-b p2-c"),
        ("empty", json!({SELECT: "", TREE_SELECT: ""}), "p2-a p2-b p2-c"),
    ];
    cases.iter().for_each(|(name, selectors, _)| {
        k.exempt().config_map(&format!("p2-r/{name}"), "", selectors.clone())
    });
    k.flush("p2-r", "p2-b");
    for (name, _, expected) in cases {
        eventually(|| (name, holders(name)), (name, expected.to_owned()));
    }

    k.label(NAMESPACE, "p2-b", "env", None);
    k.label(NAMESPACE, "p2-c", "env", Some("prod"));
    eventually(|| holders("equal"), "p2-c");
    k.annotate(CONFIG_MAP, "p2-r/subtree", TREE_SELECT, Some("!p2-a"));
    eventually(|| holders("subtree"), "p2-c");
}

#[test]
fn some_objects_never_propagate() {
    let k = shared();
    k.chain(&["p3-a", "p3-b"]);
    let all = json!({"propagate.hnc.x-k8s.io/all": "true", "kubernetes.io/service-account.name": "default"});
    let of_type = |r#type: &str| json!({"metadata": {"annotations": all}, "type": r#type});
    k.create(SECRET, "p3-a/token", of_type("kubernetes.io/service-account-token"));
    k.create(SECRET, "p3-a/release", of_type("helm.sh/release.v1"));
    k.create(
        SECRET,
        "p3-a/rancher",
        json!({"metadata": {"labels": {"cattle.io/creator": "norman"}}}),
    );
    k.create(
        SECRET,
        "p3-a/witness",
        json!({"metadata": {"labels": {"cattle.io/creator": "someone"}}}),
    );
    k.config_map("p3-a/kube-root-ca.crt", "", all.clone());
    k.config_map("p3-a/istio-ca-root-cert", "", all.clone());
    k.config_map("p3-a/openshift", "", json!({"openshift.io/description": ""}));

    eventually(|| k.origin(SECRET, "p3-b/witness"), "p3-a");
    k.flush("p3-a", "p3-b");
    assert_eq!([k.list(SECRET, "p3-b").len(), k.list(CONFIG_MAP, "p3-b").len()], [1, 0]);
}

#[test]
fn a_frozen_source_keeps_its_copies_and_gets_no_more() {
    let k = shared();
    let freezes = [
        (
            "p4",
            json!({"finalizers": ["example.com/hold"]}),
            "HasFinalizer",
            "CannotPropagateObject ConfigMap/x: Objects with finalizers cannot be propagated",
        ),
        (
            "p5",
            json!({"annotations": {TREE_SELECT: "a,"}}),
            "InvalidSelector",
            "CannotParseSelector ConfigMap/x: propagate.hnc.x-k8s.io/treeSelect does not parse",
        ),
    ];
    for (root, freeze, reason, event) in freezes {
        let names = ["stays", "leaves", "joins"].map(|name| format!("{root}-{name}"));
        let [stays, leaves, joins] = names.each_ref().map(String::as_str);
        let (source, holders) =
            (format!("{root}/x"), || k.holders(CONFIG_MAP, "x", &[stays, leaves, joins]));
        k.chain(&[root, stays]);
        k.chain(&[root, leaves]);
        k.config_map(&source, "old", json!({}));
        eventually(holders, format!("{stays} {leaves}"));

        k.exempt().patch(CONFIG_MAP, &source, json!({"metadata": freeze, "data": {"k": "new"}}));
        eventually(|| k.conditions(root), format!("SourceFrozen/{reason}"));
        assert_contains(&k.messages(root), "configmaps/x");
        eventually(|| k.events(root).starts_with(event), true);
        eventually(|| k.get(CONFIG_MAP, &format!("{stays}/x"))["data"]["k"].take(), "new");

        k.chain(&[root, joins]);
        k.set_parent(leaves, "");
        k.flush(root, joins);
        eventually(holders, stays);

        k.delete(CONFIG_MAP, &source);
        eventually(holders, "");
        eventually(|| k.conditions(root), "");
    }
}

#[test]
fn a_copy_that_is_deleted_or_edited_past_admission_is_restored() {
    let k = shared();
    k.chain(&["p6-a", "p6-b"]);
    k.config_map("p6-a/x", "right", json!({}));
    let value = || k.get(CONFIG_MAP, "p6-b/x")["data"].take();
    eventually(value, json!({"k": "right"}));

    let exempt = k.exempt();
    exempt.patch(CONFIG_MAP, "p6-b/x", json!({"data": {"k": "wrong", "extra": ""}}));
    eventually(value, json!({"k": "right"}));
    exempt.delete(CONFIG_MAP, "p6-b/x");
    eventually(value, json!({"k": "right"}));
}
