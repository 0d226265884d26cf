//! Changes of parent, by every route.

use crate::harness::*;

#[test]
fn a_change_of_parent_needs_the_consent_of_both_trees() {
    let k = shared();
    k.chain(&["d2-root", "d2-left", "d2-team"]);
    k.chain(&["d2-root", "d2-right"]);
    k.chain(&["d2-other", "d2-there"]);
    k.namespace("d2-alone");
    let not_admin_of =
        |namespace: &str| format!("is not authorized to modify the subtree of {namespace}");
    let user = k.admin_of("d2-team", "d2").dry_run();
    k.admin_of("d2-alone", "d2");

    user.try_set_spec("d2-team", json!({"parent": "d2-left", "allowCascadingDeletion": true}))
        .unwrap();
    user.try_set_parent("d2-alone", "d2-team").unwrap();
    assert_refused(user.try_set_parent("d2-alone", "d2-there"), 401, &not_admin_of("d2-there"));
    for parent in ["", "d2-right", "d2-alone"] {
        assert_refused(user.try_set_parent("d2-team", parent), 401, &not_admin_of("d2-root"));
    }

    k.admin_of("d2-root", "d2");
    user.try_set_parent("d2-team", "").unwrap();
    user.try_set_parent("d2-team", "d2-right").unwrap();
    assert_refused(user.try_set_parent("d2-team", "d2-there"), 401, &not_admin_of("d2-there"));
    k.admin_of("d2-there", "d2");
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
    let user = k.admin_of("d4-orphan", "d4");
    k.kubectl("delete namespace d4-gone --timeout=120s").success();
    assert_refused(k.try_set_parent("d4-below", ""), 403, r#"Ancestor "d4-orphan" is halted"#);
    assert_refused(user.try_set_parent("d4-orphan", "d4-new"), 401, "the subtree of d4-new");
    user.set_parent("d4-orphan", "");
}

#[test]
fn a_member_of_a_cycle_needs_the_consent_of_its_current_parent() {
    let k = shared();
    k.chain(&["d6-a", "d6-b"]);
    k.exempt().set_parent("d6-a", "d6-b");
    eventually(|| k.conditions("d6-a"), "ActivitiesHalted/InCycle");
    let user = k.admin_of("d6-a", "d6");
    assert_refused(user.try_set_parent("d6-a", ""), 401, "the subtree of d6-b");
    k.admin_of("d6-b", "d6").set_parent("d6-a", "");
}

#[test]
fn deleting_a_hierarchy_configuration_is_leaving_the_tree() {
    let k = shared();
    k.chain(&["d7-root", "d7-team"]);
    k.subnamespace("d7-team", "d7-sub");
    let user = k.admin_of("d7-team", "d7");
    for record in ["d7-team/hierarchy", "d7-sub/hierarchy"] {
        assert_refused(user.try_delete(HIERARCHY, record), 401, "the subtree of d7-root");
    }
    let collector = k.as_user("system:serviceaccount:kube-system:generic-garbage-collector");
    assert_refused(
        collector.try_delete(HIERARCHY, "d7-team/hierarchy"),
        403,
        "through garbage collection",
    );

    k.admin_of("d7-root", "d7").delete(HIERARCHY, "d7-team/hierarchy");
    eventually(|| k.tree_labels("d7-sub"), "d7-sub=0 d7-team=1");
}

#[test]
fn the_subnamespace_annotation_is_a_change_of_parent() {
    let k = shared();
    k.chain(&["d8-root", "d8-team"]);
    k.namespace("d8-rich");
    let user = k.admin_of("d8-team", "d8");
    k.allow("d8", "/namespaces", "");
    let annotated =
        |parent: Option<&str>| json!({"metadata": {"annotations": {SUBNAMESPACE_OF: parent}}});
    let annotate =
        |address: &str, parent: Option<&str>| user.try_patch(NAMESPACE, address, annotated(parent));

    for address in ["d8-team", "d8-team/status"] {
        let path = format!("/api/v1/namespaces/{address}");
        assert_refused(
            user.call("PATCH", &path, &annotated(Some("d8-rich"))),
            401,
            "the subtree of d8-root",
        );
    }
    assert_refused(annotate("d8-team", Some("d8-absent")), 403, "does not exist");
    assert_refused(annotate("d8-root", Some("d8-team")), 409, "illegal parent");
    for parent in ["d8-rich", "d8-future"] {
        let created = user.try_create(NAMESPACE, "d8-new", annotated(Some(parent)));
        assert_refused(created, 401, &format!("the subtree of {parent}"));
    }

    user.create(NAMESPACE, "d8-new", annotated(Some("d8-team")));
    annotate("d8-new", None).unwrap();
    assert_eq!(k.hierarchy("d8-new")["spec"]["parent"], "d8-team");
    annotate("d8-team", Some("d8-root")).unwrap();
}

#[test]
fn taking_the_name_of_a_missing_parent_needs_the_orphans_consent() {
    let k = shared();
    ["d9-orphan", "d9-mine"].iter().for_each(|name| k.namespace(name));
    k.exempt().set_parent("d9-orphan", "d9-gone");
    eventually(|| k.conditions("d9-orphan"), "ActivitiesHalted/ParentMissing");
    let user = k.admin_of("d9-mine", "d9");
    let take = || user.try_create(ANCHOR, "d9-mine/d9-gone", json!({}));
    assert_refused(take(), 401, "the subtree of d9-orphan");

    k.admin_of("d9-orphan", "d9");
    ["d9-orphan/d9", "d9-mine/d9"].iter().for_each(|binding| k.bind(binding, "view"));
    k.chain(&["d9-mine", "d9-witness"]);
    eventually(|| k.origin(BINDING, "d9-witness/d9"), "d9-mine");
    assert_refused(take(), 409, r#"rolebindings.rbac.authorization.k8s.io/d9 in "d9-orphan""#);
    k.annotate(BINDING, "d9-mine/d9", "coppice.dev/overwrite", Some("true"));
    take().unwrap();
}

#[test]
fn a_move_is_checked_for_collisions_with_the_labels_that_it_would_give() {
    let k = shared();
    k.chain(&["d10-root", "d10-new"]);
    k.chain(&["d10-team", "d10-dev"]);
    k.label(NAMESPACE, "d10-root", "env", Some("prod"));
    let user = k.admin_of("d10-new", "d10");
    k.allow("d10", "hnc.x-k8s.io/hierarchyconfigurations", "d10-team");
    k.config_map("d10-dev/x", "", json!({}));
    k.config_map(
        "d10-root/x",
        "",
        json!({"propagate.hnc.x-k8s.io/select": "d10-new.tree.hnc.x-k8s.io/depth=2"}),
    );
    k.flush("d10-root", "d10-new");
    assert_refused(
        user.try_set_parent("d10-team", "d10-new"),
        409,
        r#"would overwrite these objects: configmaps/x in "d10-dev""#,
    );

    // The source's own namespace matches this, and the destination does not.
    k.annotate(CONFIG_MAP, "d10-root/x", "propagate.hnc.x-k8s.io/select", Some("env=prod"));
    k.flush("d10-root", "d10-new");
    user.set_parent("d10-team", "d10-new");
}

#[test]
fn entries_are_checked_only_where_they_change_and_futile_ones_draw_warnings() {
    let k = shared();
    k.chain(&["d11-root", "d11-team"]);
    k.subnamespace("d11-team", "d11-sub");
    let user = k.admin_of("d11-root", "d11");
    let entry = |key: &str, value: &str| json!({"key": key, "value": value});
    let team = |value: &str| entry("team.example.com/name", value);
    for (spec, fragment) in [
        (
            json!({"labels": [team("a"), entry("other", "")]}),
            r#"spec.labels[1]: "other" is not a managed label"#,
        ),
        (json!({"annotations": [entry("other", "")]}), "not a managed annotation"),
        (json!({"labels": [team("not a value")]}), "has an invalid value"),
        (json!({"labels": [entry("a b", "")]}), "is not a valid key"),
    ] {
        assert_refused(user.try_set_spec("d11-root", spec.clone()), 422, fragment);
        assert_refused(
            user.try_patch(ANCHOR, "d11-team/d11-sub", json!({"spec": spec})),
            422,
            fragment,
        );
    }

    let withdrawn = entry("withdrawn", "");
    k.exempt().try_set_spec("d11-root", json!({"labels": [withdrawn]})).unwrap();
    user.patch(
        HIERARCHY,
        "d11-root/hierarchy",
        json!({"spec": {"labels": [withdrawn, team("top")]}}),
    );
    eventually(
        || k.get(NAMESPACE, "d11-sub")["metadata"]["labels"]["team.example.com/name"].take(),
        "top",
    );

    let warning = |namespace: &str, patch: Value| {
        k.kubectl(&format!(
            "patch hierarchyconfiguration hierarchy -n {namespace} --as d11 --type merge -p {patch}"
        ))
        .stderr
    };
    let relabel = json!({"spec": {"labels": [team("mine")]}});
    assert_contains(
        &warning("d11-team", relabel.clone()),
        r#"has no effect: ancestor "d11-root" sets it too"#,
    );
    assert_contains(&warning("d11-sub", relabel), "come from its anchor; this edit will be undone");
    assert_contains(
        &warning("d11-team", json!({"status": {"children": []}})),
        "Coppice keeps the status",
    );
    assert_eq!(warning("d11-team", json!({"spec": {"allowCascadingDeletion": true}})), "");
}

#[test]
fn a_team_cannot_leave_its_tree_by_making_an_orphan() {
    let k = shared();
    k.chain(&["d12-org", "d12-team", "d12-full"]);
    k.namespace("d12-victim");
    for (parent, child) in [("d12-team", "d12-tmp"), ("d12-tmp", "d12-leaf")] {
        k.subnamespace(parent, child);
    }
    let user = k.admin_of("d12-team", "d12");
    let cascade = |allow: bool| {
        user.try_patch(
            HIERARCHY,
            "d12-team/hierarchy",
            json!({"spec": {"allowCascadingDeletion": allow}}),
        )
    };
    let refusal = "the subtree of d12-org";
    cascade(true).unwrap();
    user.set_parent("d12-full", "d12-leaf");
    eventually(|| k.tree_labels("d12-full").contains("d12-leaf=1"), true);
    assert_refused(user.try_delete(ANCHOR, "d12-team/d12-tmp"), 401, refusal);
    let collector = k.as_user("system:serviceaccount:kube-system:generic-garbage-collector");
    assert_refused(
        collector.try_delete(ANCHOR, "d12-team/d12-tmp"),
        403,
        "through garbage collection",
    );
    k.allow("d12", "/namespaces", "d12-team");
    assert_refused(user.dry_run().try_delete(NAMESPACE, "d12-team"), 401, refusal);

    // With only subnamespaces below, it may. It can then neither stop the cascade nor join it.
    user.set_parent("d12-full", "d12-team");
    eventually(|| k.tree_labels("d12-full").contains("d12-team=1"), true);
    let hold = |finalizers: Value| {
        k.patch(HIERARCHY, "d12-leaf/hierarchy", json!({"metadata": {"finalizers": finalizers}}))
    };
    hold(json!(["example.com/hold"]));
    user.delete(ANCHOR, "d12-team/d12-tmp");
    eventually(|| k.get(NAMESPACE, "d12-tmp")["status"]["phase"].take(), "Terminating");
    assert_refused(cascade(false), 401, refusal);
    assert_refused(user.try_set_parent("d12-full", "d12-leaf"), 403, "is being deleted");
    let elsewhere = json!({"spec": {"parent": "d12-victim"}});
    assert_refused(
        k.try_patch(HIERARCHY, "d12-tmp/hierarchy", elsewhere),
        403,
        "its place in the tree is fixed",
    );
    hold(Value::Null);
}

#[test]
fn a_record_that_is_being_deleted_takes_no_parent() {
    let k = shared();
    ["d13-org", "d13-team"].iter().for_each(|name| k.namespace(name));
    let user = k.admin_of("d13-team", "d13");
    user.create(
        HIERARCHY,
        "d13-team/hierarchy",
        json!({"metadata": {"finalizers": ["example.com/hold"]}}),
    );
    user.delete(HIERARCHY, "d13-team/hierarchy");
    let parent = json!({"spec": {"parent": "d13-org"}});
    assert_refused(
        k.try_patch(HIERARCHY, "d13-team/hierarchy", parent),
        409,
        "the parent would go with it",
    );
}
