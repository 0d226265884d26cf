//! Namespaces, for a user who may edit any but has no rights over the tree.

use crate::harness::*;

const MANAGED_BY: &str = "hnc.x-k8s.io/managed-by";

fn editor(k: &Api, name: &str) -> Api {
    k.allow(name, "/namespaces", "");
    k.as_user(name)
}

fn labels(labels: Value) -> Value {
    json!({"metadata": {"labels": labels}})
}

fn depth(name: &str) -> String {
    format!("{name}.tree.hnc.x-k8s.io/depth")
}

#[test]
fn tree_labels_cannot_be_edited_by_any_route() {
    let k = shared();
    k.chain(&["f1-a", "f1-b"]);
    let user = editor(k, "f1");
    for (patch, fragment) in [
        (json!({depth("other"): "2"}), "cannot set or modify tree label other.tree"),
        (json!({depth("f1-a"): "2"}), "cannot set or modify tree label f1-a.tree"),
        (json!({depth("f1-a"): null}), "cannot remove tree label f1-a.tree"),
        (json!({INCLUDED: "false"}), "cannot change or remove the label"),
        (json!({"coppice.dev/terminating": "true"}), "cannot change the label"),
    ] {
        for path in ["/api/v1/namespaces/f1-b", "/api/v1/namespaces/f1-b/status"] {
            assert_refused(user.call("PATCH", path, &labels(patch.clone())), 403, fragment);
        }
        let mut whole = k.get(NAMESPACE, "f1-b");
        for (key, value) in patch.as_object().unwrap() {
            whole["metadata"]["labels"][key] = value.clone();
        }
        whole["metadata"]["labels"].as_object_mut().unwrap().retain(|_, value| !value.is_null());
        assert_refused(user.call("PUT", "/api/v1/namespaces/f1-b/finalize", &whole), 403, fragment);
    }
    assert_refused(
        user.try_patch(NAMESPACE, "kube-public", labels(json!({depth("f1-a"): "1"}))),
        403,
        "tree label",
    );
    user.label(NAMESPACE, "f1-b", "own", Some("yes"));
}

#[test]
fn the_included_label_is_on_managed_namespaces_and_no_others() {
    let user = editor(shared(), "f2").dry_run();
    let label =
        |name: &str| user.create(NAMESPACE, name, json!({}))["metadata"]["labels"][INCLUDED].take();
    assert_eq!([label("f2"), label("z-f2")], [json!("true"), Value::Null]);
    assert_refused(
        user.try_create(NAMESPACE, "f2", labels(json!({INCLUDED: "yes"}))),
        403,
        "on every managed namespace",
    );
    assert_refused(
        user.try_create(NAMESPACE, "z-f2", labels(json!({INCLUDED: "true"}))),
        403,
        "is not managed by HNC",
    );
    assert_eq!(
        user.patch(NAMESPACE, "default", labels(json!({INCLUDED: null})))["metadata"]["labels"]
            [INCLUDED],
        "true"
    );
    let generated = json!({"metadata": {"generateName": "f2-", "labels": {depth("other"): "1"}}});
    let created = user.call("POST", "/api/v1/namespaces", &generated).unwrap();
    assert_eq!(created["metadata"]["labels"][depth("other")], Value::Null);
}

#[test]
fn external_roots_are_for_those_with_rights_over_every_tree() {
    let k = shared();
    k.chain(&["f3-root", "f3-child"]);
    let user = editor(k, "f3");
    k.admin_of("f3-root", "f3");
    let external = json!({"metadata": {"annotations": {MANAGED_BY: "other"}}});
    assert_refused(
        user.try_patch(NAMESPACE, "f3-root", external.clone()),
        403,
        "in every namespace",
    );
    assert_refused(
        user.try_create(NAMESPACE, "f3-new", external.clone()),
        403,
        "in every namespace",
    );

    let manager = editor(k, "f3-manager");
    k.allow("f3-manager", "hnc.x-k8s.io/hierarchyconfigurations", "");
    assert_refused(
        manager.try_patch(NAMESPACE, "f3-child", external.clone()),
        403,
        "only a root can have",
    );
    manager.patch(NAMESPACE, "f3-root", external);
    let place = |client: &Api, under: &str| {
        client.try_patch(NAMESPACE, "f3-root", labels(json!({depth(under): "1"})))
    };
    assert_refused(place(&user, "f3-org"), 403, "cannot set or modify tree label");
    assert_refused(place(&manager, "default"), 403, "it names an existing namespace");
    place(&manager, "f3-org").unwrap();

    eventually(|| k.tree_labels("f3-child"), "f3-child=0 f3-root=1 f3-org=2");
    assert_refused(
        user.try_create(NAMESPACE, "f3-org", json!({})),
        409,
        "taken by the external tree",
    );
    assert_refused(
        user.try_create(ANCHOR, "f3-root/f3-org", json!({})),
        409,
        "taken by the external tree",
    );
    manager.patch(
        NAMESPACE,
        "f3-root",
        json!({"metadata": {"annotations": {MANAGED_BY: null}, "labels": {depth("f3-org"): null}}}),
    );
}

#[test]
fn a_subnamespace_and_its_parent_are_not_deleted_by_accident() {
    let k = shared();
    k.chain(&["f4-top", "f4-parent"]);
    k.subnamespace("f4-parent", "f4-sub");
    let user = editor(k, "f4").dry_run();
    assert_refused(user.try_delete(NAMESPACE, "f4-sub"), 403, "is a subnamespace");
    assert_refused(user.try_delete(NAMESPACE, "f4-parent"), 403, "contains subnamespaces");
    user.delete(NAMESPACE, "f4-top");
    k.try_set_spec("f4-top", json!({"allowCascadingDeletion": true})).unwrap();
    user.delete(NAMESPACE, "f4-parent");
}

#[test]
fn setting_a_managed_key_directly_draws_a_warning() {
    let k = shared();
    k.namespace("f5");
    editor(k, "f5");
    for verb in ["label", "annotate"] {
        let warned =
            k.kubectl(&format!("{verb} namespace f5 team.example.com/name=x --as f5")).stderr;
        assert_contains(
            &warned,
            r#"Warning: "team.example.com/name" is managed, so this edit will be undone"#,
        );
    }
    assert_contains(
        &k.kubectl(&format!("label namespace f5 {INCLUDED}- --as f5")).stderr,
        "stays on every managed",
    );
    assert_eq!(k.kubectl("label namespace f5 own=x --as f5").stderr, "");
}
