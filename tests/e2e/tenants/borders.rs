//! Nothing crosses a tenant's border on the word of its owners.

use super::*;

#[test]
fn an_owner_rearranges_the_tenant_but_cannot_set_a_child_free_or_take_one_in() {
    let k = shared();
    let owner = k.tenant("tb1", json!({}));
    owner.join("tb1-a");
    owner.join("tb1-b");
    owner.set_parent("tb1-b", "tb1-a");
    eventually(|| k.tree_labels("tb1-b"), "tb1-b=0 tb1-a=1 tb1=2");
    k.chain(&["tb1plain", "tb1plain-child"]);
    k.admin_of("tb1plain", "tb1-owner");

    for (result, what) in [
        (owner.try_set_parent("tb1-a", ""), r#"moving "tb1-a" out of tenant "tb1""#),
        (owner.try_set_parent("tb1-a", "tb1plain"), "out of tenant"),
        (owner.try_delete(HIERARCHY, "tb1-a/hierarchy"), "out of tenant"),
        (owner.try_set_parent("tb1plain-child", "tb1"), r#"into tenant "tb1""#),
        (owner.try_set_parent("tb1", "tb1plain"), "the root of a tenant"),
        (owner.try_delete(NAMESPACE, "tb1-a"), "cutting them off"),
        (owner.try_delete(NAMESPACE, "tb1"), "the root of tenant"),
    ] {
        assert_contains(&result.as_ref().unwrap_err().message, what);
        assert_refused(result, 403, NEEDS_RIGHTS);
    }

    k.allow("tb1-owner", "coppice.dev/tenants", "");
    owner.set_parent("tb1plain-child", "tb1");
    eventually(|| k.tenant_of("tb1plain-child"), "tb1");
    owner.set_parent("tb1-a", "");
    eventually(
        || k.tenant_of("tb1-b") + &k.get(NAMESPACE, "tb1-b")["metadata"]["annotations"].to_string(),
        "null",
    );
    eventually(|| owner.is_admin_of("tb1-b"), false);
    eventually(|| k.status("tb1")["namespaces"].take(), json!(["tb1", "tb1plain-child"]));
    owner.set_parent("tb1", "tb1plain");
}

/// Through every subresource and as every sort of caller, on members and on outsiders.
#[test]
fn the_keys_of_membership_can_be_neither_forged_nor_shed() {
    let k = shared();
    k.tenant("tb2", restricted()).join("tb2-a");
    k.namespace("tb2plain");
    let callers = ["tb2-owner", "system:serviceaccount:tb2-a:robot", "tb2-outsider"].map(|name| {
        let binding = json!({"roleRef": {"kind": "ClusterRole", "name": "tb2-outsider-namespaces-"}, "subjects": [user(name)]});
        k.create(CLUSTER_BINDING, &format!("tb2-{name}"), binding);
        k.as_user(name)
    });
    k.allow("tb2-outsider", "/namespaces", "");
    k.allow("tb2-outsider", "hnc.x-k8s.io/hierarchyconfigurations", "");
    let guardrail = "tb2.guardrails.coppice.dev/registries";
    let edits = [
        ("tb2-a", "labels", LABEL, Value::Null),
        ("tb2-a", "labels", LABEL, json!("other")),
        ("tb2-a", "labels", ROOT_OF, json!("other")),
        ("tb2-a", "labels", "pod-security.kubernetes.io/enforce", json!("privileged")),
        ("tb2-a", "annotations", guardrail, Value::Null),
        ("tb2-a", "annotations", "coppice.dev/initial-parent", json!("tb2plain")),
        ("tb2plain", "labels", LABEL, json!("tb2")),
        ("tb2plain", "labels", ROOT_OF, json!("tb2")),
        ("tb2plain", "annotations", "coppice.dev/initial-parent", json!("tb2")),
        ("kube-system", "labels", LABEL, json!("tb2")),
    ];
    let edit = |caller: &Api,
                subresource: &str,
                (namespace, field, key, value): &(&str, &str, &str, Value)| {
        let mut object = k.get(NAMESPACE, namespace);
        json_patch::merge(
            &mut object,
            &json!({"metadata": {*field: {*key: value}, "resourceVersion": null}}),
        );
        caller.dry_run().call(
            "PUT",
            &format!("/api/v1/namespaces/{namespace}{subresource}"),
            &object,
        )
    };
    for subresource in ["", "/status", "/finalize"] {
        for (caller, change) in
            callers.iter().chain([&**k]).flat_map(|c| edits.iter().map(move |e| (c, e)))
        {
            assert_refused(
                edit(caller, subresource, change),
                403,
                &format!("{}: it follows from the tenant", change.2),
            );
        }
        let outsider = &callers[2];
        assert_refused(
            edit(outsider, subresource, &("tb2", "labels", ROOT_OF, Value::Null)),
            403,
            ROOT_OF,
        );
        let external = ("tb2", "annotations", "hnc.x-k8s.io/managed-by", json!("me"));
        assert_refused(edit(outsider, subresource, &external), 403, NEEDS_RIGHTS);
        edit(k, subresource, &external).unwrap();
        edit(outsider, subresource, &("tb2-a", "labels", "mine", json!("yes"))).unwrap();
    }
}

/// Two legal edits can race into either.
#[test]
fn an_orphan_or_a_cycle_stays_confined_and_still_loses_its_owner() {
    let k = shared();
    let owner = k.tenant("tb3", restricted());
    let broken = ["tb3-orphan", "tb3-cycle"];
    broken.iter().for_each(|name| owner.join(name));
    k.exempt().set_parent("tb3-orphan", "tb3-gone");
    k.exempt().set_parent("tb3-cycle", "tb3-cycle");
    eventually(
        || broken.map(|ns| k.conditions(ns)),
        ["ActivitiesHalted/ParentMissing", "ActivitiesHalted/InCycle"],
    );
    assert_refused(owner.try_set_parent("tb3-orphan", ""), 403, "out of tenant");
    k.allow("tb3-outsider", "/namespaces", "");
    assert_refused(
        k.as_user("tb3-outsider").try_create(NAMESPACE, "tb3-gone", json!({})),
        403,
        "missing parent",
    );
    owner.dry_run().set_parent("tb3-orphan", "tb3");

    k.respec("tb3", json!({"owners": []})).unwrap();
    eventually(|| broken.map(|ns| owner.is_admin_of(ns)), [false; 2]);
    assert_eq!(
        broken.map(|ns| (k.tenant_of(ns), k.is_restricted(ns, "tb3"))),
        [(); 2].map(|()| ("tb3".to_owned(), true))
    );
    assert_eq!(k.status("tb3")["size"], 3);
}
