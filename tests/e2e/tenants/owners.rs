//! Who owns a tenant, and what a TenantOwner says of it.

use super::*;

fn tenants_of(k: &Api, owner: &str) -> Value {
    k.get(TENANT_OWNER, owner)["status"]["tenants"].take()
}

#[test]
fn owners_are_the_sorted_union_of_every_route() {
    let k = shared();
    let robot = "system:serviceaccount:to1-ci:robot";
    for (name, labels, spec) in [
        (
            "to1-group",
            json!({"to1": "a"}),
            json!({"kind": "Group", "name": "to1-devs", "clusterRoles": ["view"]}),
        ),
        ("to1-robot", json!({LABEL: "to1"}), json!({"kind": "ServiceAccount", "name": robot})),
        (
            "to1-zoe",
            json!({"to1-key": "x"}),
            json!({"kind": "User", "name": "to1-zoe", "clusterRoles": ["view"]}),
        ),
        ("to1-stranger", json!({"to1": "b"}), user("to1-stranger")),
    ] {
        k.create(TENANT_OWNER, name, json!({"metadata": {"labels": labels}, "spec": spec}));
    }
    let selectors = json!([{"matchLabels": {"to1": "a"}}, {"matchExpressions": [{"key": "to1-key", "operator": "Exists"}]}]);
    let zoe = json!({"kind": "User", "name": "to1-zoe", "clusterRoles": ["edit"]});
    k.tenant(
        "to1",
        json!({"owners": [zoe, user("to1-al")], "permissions": {"matchOwners": selectors}}),
    );

    let default = ["admin", "coppice-namespace-deleter"];
    let expected = json!([
        {"kind": "Group", "name": "to1-devs", "clusterRoles": ["view"]},
        {"kind": "ServiceAccount", "name": robot, "clusterRoles": default},
        {"kind": "User", "name": "to1-al", "clusterRoles": default},
        {"kind": "User", "name": "to1-zoe", "clusterRoles": ["edit", "view"]},
    ]);
    eventually(|| k.status("to1")["owners"].take(), expected);
    let dev = k.as_user("to1-dev").in_group("to1-devs");
    eventually(|| dev.may("get", "/pods", "to1") && k.as_user(robot).is_admin_of("to1"), true);
    assert!(!dev.may("create", "/pods", "to1"));

    // An identity is its whole name, and its kind.
    for other in [
        k.as_user("system:serviceaccount:to1-other:robot"),
        k.as_user("to1-devs"),
        k.as_user("to1-stranger"),
    ] {
        assert!(!other.may("get", "/pods", "to1") && !other.may("create", "/namespaces", ""));
    }
    eventually(|| dev.may("create", "/namespaces", ""), true);
    dev.namespace("to1-by-group");
    assert_eq!(k.tenant_of("to1-by-group"), "to1");
}

#[test]
fn a_tenant_owner_follows_changes_on_either_side_and_access_goes_with_it() {
    let k = shared();
    let (ann, series) = (
        k.as_user("to2-ann"),
        r#"coppice_tenantowner_condition{name="to2-ann",condition="Ready"}"#,
    );
    k.create(TENANT_OWNER, "to2-ann", json!({"spec": user("to2-ann")}));
    eventually(|| k.readiness(TENANT_OWNER, "to2-ann"), "True Ready");
    assert_eq!(tenants_of(k, "to2-ann"), Value::Null);
    eventually(|| metrics(k.probe_port).contains(&format!("{series} 1")), true);

    k.tenant("to2-b", json!({"owners": [user("to2-ann")]}));
    let owner = k
        .tenant("to2-a", json!({"permissions": {"matchOwners": [{"matchLabels": {"to2": "in"}}]}}));
    owner.join("to2-child");
    eventually(|| tenants_of(k, "to2-ann"), json!(["to2-b"]));
    k.label(TENANT_OWNER, "to2-ann", "to2", Some("in"));
    eventually(|| tenants_of(k, "to2-ann"), json!(["to2-a", "to2-b"]));
    eventually(|| ann.is_admin_of("to2-child"), true);

    // A finalizer keeps no access alive.
    k.patch(TENANT_OWNER, "to2-ann", json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    k.delete(TENANT_OWNER, "to2-ann");
    eventually(|| ann.is_admin_of("to2-child") || ann.is_admin_of("to2-a"), false);
    eventually(|| tenants_of(k, "to2-ann"), json!(["to2-b"]));
    k.delete(TENANT, "to2-b");
    eventually(|| tenants_of(k, "to2-ann"), Value::Null);
    eventually(|| ann.may("create", "/namespaces", "") || ann.is_admin_of("to2-b"), false);
    k.patch(TENANT_OWNER, "to2-ann", json!({"metadata": {"finalizers": null}}));
    eventually(|| metrics(k.probe_port).contains(series), false);
    assert!(owner.is_admin_of("to2-child"));
}

#[test]
fn an_incomplete_subject_is_not_ready_and_owns_nothing() {
    let k = shared();
    k.tenant("to3", json!({"owners": []}));
    for (name, spec, reason) in [
        ("to3-nameless", json!({"kind": "User"}), "the name is empty"),
        ("to3-kindless", json!({"name": "to3-x"}), "must be User, Group or ServiceAccount"),
        ("to3-account", json!({"kind": "ServiceAccount", "name": "robot"}), "is not of the form"),
    ] {
        k.create(TENANT_OWNER, name, json!({"metadata": {"labels": {LABEL: "to3"}}, "spec": spec}));
        eventually(|| k.readiness(TENANT_OWNER, name), "False IncompleteSubject");
        assert_contains(&k.get(TENANT_OWNER, name)["status"].to_string(), reason);
    }
    let series = r#"coppice_tenantowner_condition{name="to3-nameless",condition="Ready"} 0"#;
    eventually(|| metrics(k.probe_port).contains(series), true);
    assert_eq!(k.status("to3")["owners"], Value::Null);
    assert!(!k.exists(CLUSTER_BINDING, "coppice.tenant.to3"));

    k.patch(TENANT_OWNER, "to3-nameless", json!({"spec": {"name": "to3-named"}}));
    eventually(|| k.readiness(TENANT_OWNER, "to3-nameless"), "True Ready");
    assert_eq!(tenants_of(k, "to3-nameless"), json!(["to3"]));
}
