//! Sources and copies.

use crate::harness::*;

fn selectors(pairs: &[(&str, &str)]) -> Value {
    let annotations =
        pairs.iter().map(|(key, value)| (format!("propagate.hnc.x-k8s.io/{key}"), json!(value)));
    json!({"metadata": {"annotations": annotations.collect::<Value>()}})
}

#[test]
fn selectors_are_checked_only_where_they_change() {
    let k = shared();
    k.namespace("o1");
    let user = k.admin_of("o1", "o1");
    for (pairs, fragment) in [
        (&[("selector", "a")][..], "invalid annotation"),
        (&[("select", "a!=b")], "select does not parse"),
        (&[("treeSelect", "a,")], "treeSelect does not parse"),
        (&[("none", "maybe")], "neither true nor false"),
        (&[("select", "a"), ("all", "true")], "only one of"),
    ] {
        assert_refused(user.try_create(CONFIG_MAP, "o1/x", selectors(pairs)), 400, fragment);
    }
    user.dry_run().create(CONFIG_MAP, "o1/x", selectors(&[("select", "a"), ("all", "")]));

    k.exempt().create(CONFIG_MAP, "o1/x", selectors(&[("select", "a!=b"), ("all", "true")]));
    user.label(CONFIG_MAP, "o1/x", "edited", Some("yes"));
    user.delete(CONFIG_MAP, "o1/x");

    user.config_map("o1/y", "", json!({}));
    let warning = |names: &str| {
        k.kubectl(&format!("annotate configmap y -n o1 --as o1 --overwrite propagate.hnc.x-k8s.io/treeSelect={names}")).stderr
    };
    assert_contains(
        &warning("o1,!o1-typo"),
        r#"names the namespace "o1-typo", which does not exist"#,
    );
    assert_eq!(warning("o1"), "");
}

#[test]
fn a_source_may_not_run_into_a_descendants_object() {
    let k = shared();
    k.chain(&["o2-a", "o2-b", "o2-c"]);
    k.label(NAMESPACE, "o2-c", "env", Some("prod"));
    k.config_map("o2-c/x", "", json!({}));
    k.flush("o2-a", "o2-c");
    let user = k.admin_of("o2-a", "o2");
    let refusal =
        r#"would overwrite objects in the following descendant namespaces: configmaps/x in "o2-c""#;
    assert_refused(user.try_create(CONFIG_MAP, "o2-a/x", json!({})), 409, refusal);
    user.dry_run().config_map("o2-a/x", "", json!({"coppice.dev/overwrite": "true"}));

    user.create(CONFIG_MAP, "o2-a/x", selectors(&[("select", "!env")]));
    let widen = || user.try_patch(CONFIG_MAP, "o2-a/x", selectors(&[("select", "env=prod")]));
    assert_refused(widen(), 409, refusal);
    k.delete(CONFIG_MAP, "o2-c/x");
    widen().unwrap();
}

#[test]
fn a_copy_can_be_created_only_as_coppice_would_write_it() {
    let k = shared();
    k.chain(&["o3-a", "o3-b"]);
    k.namespace("o3-stranger");
    k.config_map("o3-a/x", "secret", json!({}));
    k.config_map("o3-a/private", "secret", json!({"propagate.hnc.x-k8s.io/none": "true"}));
    eventually(|| k.origin(CONFIG_MAP, "o3-b/x"), "o3-a");
    let user = k.admin_of("o3-b", "o3");
    k.admin_of("o3-stranger", "o3");
    let labels = json!({INHERITED_FROM: "o3-a", "app.kubernetes.io/managed-by": "hnc.x-k8s.io"});
    let copy = |value: &str| json!({"metadata": {"labels": labels}, "data": {"k": value}});
    let mut owned = copy("secret");
    owned["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": "1"}]);
    for (address, object) in [
        ("o3-b/x", copy("forged")),
        ("o3-b/y", copy("secret")),
        ("o3-b/private", copy("secret")),
        ("o3-stranger/x", copy("secret")),
        ("o3-b/x", owned),
    ] {
        assert_refused(
            user.try_create(CONFIG_MAP, address, object),
            403,
            "cannot create objects with the label",
        );
    }
    // It has passed admission, and finds that the controller was first.
    assert_refused(user.try_create(CONFIG_MAP, "o3-b/x", copy("secret")), 409, "already exists");

    user.annotate(CONFIG_MAP, "o3-b/x", "local-annotation", Some("unpropagated keys are free"));
}
