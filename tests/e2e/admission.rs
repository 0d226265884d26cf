//! The admission rules, as users with no rights beyond their own namespaces meet them.

use crate::harness::*;

/// Makes `user` an admin of the namespace, and returns a client that acts as them.
fn admin_of(k: &Api, namespace: &str, user: &str) -> Api {
    k.bind(&format!("{namespace}/{user}"), "admin");
    let client = k.as_user(user);
    eventually(|| client.may("update", "hnc.x-k8s.io/hierarchyconfigurations", namespace), true);
    client
}

#[test]
fn copies_are_protected_even_while_coppice_is_down() {
    let mut k = exclusive();
    k.chain(&["d1-a", "d1-b"]);
    k.config_map("d1-a/x", "", json!({}));
    eventually(|| k.origin(CONFIG_MAP, "d1-b/x"), "d1-a");
    let user = admin_of(&k, "d1-b", "d1");
    eventually(|| user.dry_run().try_delete(CONFIG_MAP, "d1-b/x").is_err(), true);
    k.stop();

    let modified = r#"cannot modify object propagated from namespace "d1-a""#;
    for (patch, fragment) in [
        (json!({"data": {"k": "mine"}}), modified),
        (json!({"data": null}), modified),
        (json!({"immutable": true}), modified),
        (json!({"metadata": {"labels": {"a": "b"}}}), modified),
        (json!({"metadata": {"annotations": {"a": "b"}}}), modified),
        (json!({"metadata": {"labels": {INHERITED_FROM: null}}}), "cannot modify the label"),
    ] {
        assert_refused(user.try_patch(CONFIG_MAP, "d1-b/x", patch), 403, fragment);
    }
    assert_refused(
        user.try_delete(CONFIG_MAP, "d1-b/x"),
        403,
        "cannot delete object propagated from namespace",
    );
    let forged = json!({"metadata": {"labels": {INHERITED_FROM: "d1-a"}}});
    assert_refused(
        user.try_create(CONFIG_MAP, "d1-b/forged", forged.clone()),
        403,
        "cannot create objects with the label",
    );

    // The team's own work goes on, and so does the deletion of its namespace.
    user.config_map("d1-b/own", "", json!({}));
    assert_refused(user.try_patch(CONFIG_MAP, "d1-b/own", forged), 403, "cannot modify the label");
    user.delete(CONFIG_MAP, "d1-b/own");
    k.kubectl("delete namespace d1-b --timeout=120s").success();
}

#[test]
fn a_change_of_parent_needs_the_consent_of_both_trees() {
    let k = shared();
    k.chain(&["d2-root", "d2-left", "d2-team"]);
    k.chain(&["d2-root", "d2-right"]);
    k.chain(&["d2-other", "d2-there"]);
    k.namespace("d2-alone");
    let not_admin_of =
        |namespace: &str| format!("is not authorized to modify the subtree of {namespace}");
    let user = admin_of(k, "d2-team", "d2").dry_run();
    admin_of(k, "d2-alone", "d2");

    user.try_set_spec("d2-team", json!({"parent": "d2-left", "allowCascadingDeletion": true}))
        .unwrap();
    user.try_set_parent("d2-alone", "d2-team").unwrap();
    assert_refused(user.try_set_parent("d2-alone", "d2-there"), 401, &not_admin_of("d2-there"));
    for parent in ["", "d2-right", "d2-alone"] {
        assert_refused(user.try_set_parent("d2-team", parent), 401, &not_admin_of("d2-root"));
    }

    admin_of(k, "d2-root", "d2");
    user.try_set_parent("d2-team", "").unwrap();
    user.try_set_parent("d2-team", "d2-right").unwrap();
    assert_refused(user.try_set_parent("d2-team", "d2-there"), 401, &not_admin_of("d2-there"));
    admin_of(k, "d2-there", "d2");
    user.try_set_parent("d2-team", "d2-there").unwrap();
}

#[test]
fn a_parent_that_would_break_the_tree_is_refused() {
    let k = shared();
    k.chain(&["d3-a", "d3-b"]);
    k.subnamespace("d3-b", "d3-sub");
    k.create(
        NAMESPACE,
        "d3-external",
        json!({"metadata": {"annotations": {"hnc.x-k8s.io/managed-by": "other"}}}),
    );
    for (namespace, parent, code, fragment) in [
        ("d3-a", "d3-a", 409, "illegal parent"),
        ("d3-a", "d3-sub", 409, "illegal parent"),
        ("d3-sub", "d3-a", 409, "illegal parent"),
        ("d3-a", "d3-absent", 403, r#"requested parent "d3-absent" does not exist"#),
        ("d3-a", "a/../b?c", 403, "does not exist"),
        ("d3-a", "kube-system", 403, "is not managed by HNC"),
        ("kube-system", "d3-a", 403, "is not managed by HNC"),
        ("d3-external", "d3-a", 403, "cannot have a parent"),
    ] {
        assert_refused(k.try_set_parent(namespace, parent), code, fragment);
    }
}

#[test]
fn below_a_halt_nothing_changes_and_an_orphan_needs_its_new_parents_consent() {
    let k = shared();
    k.chain(&["d4-gone", "d4-orphan", "d4-below"]);
    k.namespace("d4-new");
    let user = admin_of(k, "d4-orphan", "d4");
    k.kubectl("delete namespace d4-gone --timeout=120s").success();
    assert_refused(k.try_set_parent("d4-below", ""), 403, r#"Ancestor "d4-orphan" is halted"#);
    assert_refused(user.try_set_parent("d4-orphan", "d4-new"), 401, "the subtree of d4-new");
    user.set_parent("d4-orphan", "");
}

#[test]
fn a_new_namespace_is_marked_as_managed_on_its_way_in() {
    let k = shared().dry_run();
    let label =
        |name: &str| k.create(NAMESPACE, name, json!({}))["metadata"]["labels"][INCLUDED].take();
    assert_eq!([label("d5"), label("z-d5")], [json!("true"), Value::Null]);
}
