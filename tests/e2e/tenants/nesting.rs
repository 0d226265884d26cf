//! Tenants within tenants.

use super::*;

#[test]
fn an_owner_makes_a_subtenant_under_all_of_the_parents_limits() {
    let k = shared();
    let mut spec = restricted();
    spec["namespaceOptions"]["quota"] = json!(3);
    let parent = k.tenant("tn1", spec);
    let looser = json!({"quota": 9, "additionalMetadata": {"labels": {"pod-security.kubernetes.io/enforce": "privileged"}}});
    let spec = json!({"parent": "tn1", "owners": [user("tn1-dev")], "namespaceOptions": looser});
    parent.create(TENANT, "tn1-inner", json!({"spec": spec}));
    eventually(|| k.readiness(TENANT, "tn1-inner"), "True Ready");
    let dev = k.as_user("tn1-dev");
    dev.wait_to_own("tn1-inner");
    dev.join("tn1-app");

    assert_eq!(k.tenant_of("tn1-app"), "tn1-inner");
    eventually(|| k.tree_labels("tn1-app"), "tn1-app=0 tn1-inner=1 tn1=2");
    assert!(k.is_restricted("tn1-app", "tn1") && !dev.is_admin_of("tn1"));
    eventually(|| parent.is_admin_of("tn1-app"), true);
    assert_refused(
        dev.try_create(NAMESPACE, "tn1-more", json!({})),
        403,
        r#"tenant "tn1": its quota of 3"#,
    );
    assert_refused(parent.try_set_parent("tn1-app", "tn1"), 403, "out of tenant");

    // Each sees their own Tenant, and only those further out can change it.
    assert_eq!(dev.status("tn1-inner")["size"], 2);
    assert_refused(dev.respec("tn1-inner", json!({"cordoned": true})), 403, "cannot patch");
    assert_refused(parent.respec("tn1", json!({"namespaceOptions": null})), 403, "cannot patch");
    assert_refused(
        dev.call("GET", "/apis/coppice.dev/v1alpha1/tenants/tn1", &Value::Null),
        403,
        "cannot get",
    );
    eventually(|| parent.respec("tn1-inner", json!({"owners": []})).is_ok(), true);
    eventually(|| dev.is_admin_of("tn1-app"), false);
    k.respec("tn1", json!({"cordoned": true})).unwrap();
    assert_refused(
        parent.respec("tn1-inner", json!({"owners": [user("tn1-dev")]})),
        403,
        "cordoned",
    );
    eventually(|| k.status("tn1-inner")["state"].take(), "Cordoned");
    assert_refused(parent.try_delete(TENANT, "tn1-inner"), 403, "cordoned");
}

/// Coppice carries a Tenant out with its own rights, so each way to ask for more is a confused deputy.
#[test]
fn a_subtenant_gains_its_author_nothing() {
    let k = shared();
    let viewer = json!({"kind": "User", "name": "tn2-viewer", "clusterRoles": ["view"]});
    let banned = json!({"forbiddenLabels": {"denied": ["banned"]}});
    k.tenant("tn2", json!({"owners": [user("tn2-owner"), viewer], "namespaceOptions": banned}));
    k.tenant("tn2other", json!({}));
    k.tenant("tn2gone", json!({}));
    k.delete(TENANT, "tn2gone");
    k.namespace("tn2plain");
    let powerful = json!({"kind": "User", "name": "tn2-owner", "clusterRoles": ["cluster-admin"]});
    k.create(
        TENANT_OWNER,
        "tn2-waiting",
        json!({"metadata": {"labels": {LABEL: "tn2-awaited"}}, "spec": powerful}),
    );
    eventually(|| k.readiness(TENANT_OWNER, "tn2-waiting"), "True Ready");
    let owner = k.as_user("tn2-owner");
    owner.wait_to_own("tn2");
    let nested = |mut spec: Value| {
        spec["parent"] = json!("tn2");
        json!({"spec": spec})
    };
    let bound = |role: &str| json!({"additionalRoleBindings": [{"clusterRoleName": role, "subjects": [user("tn2-owner")]}]});

    owner.create(TENANT, "tn2-fine", nested(bound("view")));
    eventually(|| owner.respec("tn2-fine", bound("edit")).is_ok(), true);
    for (spec, why) in [
        (json!({"owners": [powerful]}), "cannot grant the ClusterRole \"cluster-admin\""),
        (bound("cluster-admin"), "cannot grant"),
        (bound("coppice-namespace-editor"), "do not allow \"update\" on \"namespaces\""),
        (bound("tn2-future"), "it does not exist"),
        (json!({"permissions": {"matchOwners": [{}]}}), "matchOwners needs the right"),
        (json!({"storageClasses": {"allowed": ["x".repeat(9000)]}}), "bytes of guardrails"),
        (json!({"adoptRoot": true}), "adoptRoot needs the right"),
        (
            json!({"owners": [{"kind": "Group", "name": "system:authenticated"}]}),
            "an owner needs the right",
        ),
        (
            json!({"owners": [{"kind": "ServiceAccount", "name": "system:serviceaccount:tn2other:ci"}]}),
            "an owner needs the right",
        ),
    ] {
        assert_refused(owner.try_create(TENANT, "tn2-new", nested(spec.clone())), 403, why);
        assert_refused(owner.respec("tn2-fine", spec), 403, why);
    }
    let labels =
        |key: &str| json!({"namespaceOptions": {"additionalMetadata": {"labels": {key: "x"}}}});
    eventually(|| k.readiness(TENANT, "tn2-fine"), "True Ready");
    for (result, code, why) in [
        (owner.try_create(TENANT, "tn2-new", json!({})), 403, "without spec.parent"),
        (
            owner.try_create(TENANT, "tn2-new", json!({"spec": {"parent": "tn2other"}})),
            403,
            "not an owner",
        ),
        (owner.respec("tn2-fine", json!({"parent": null})), 403, "without spec.parent"),
        (owner.respec("tn2-fine", json!({"parent": "tn2other"})), 403, "changing spec.parent"),
        (
            owner.try_create(TENANT, "tn2-new", nested(json!({"root": "tn2plain"}))),
            409,
            "already exists",
        ),
        (owner.try_create(TENANT, "tn2gone", nested(json!({}))), 403, "points to another team"),
        (
            owner.try_create(TENANT, "tn2other-web", nested(json!({}))),
            403,
            "points to another team",
        ),
        (owner.try_create(TENANT, "tn2-awaited", nested(json!({}))), 403, "cannot grant"),
        (owner.try_create(TENANT, "tn2-new", nested(labels("banned"))), 403, "is forbidden"),
        (owner.respec("tn2-fine", labels("any")), 403, "patch namespaces"),
    ] {
        assert_refused(result, code, why);
    }
    let viewer = k.as_user("tn2-viewer");
    for (spec, why) in [
        (bound("view"), "create rolebindings"),
        (json!({"networkPolicies": {"items": [{"podSelector": {}}]}}), "create networkpolicies"),
        (json!({"deletionPolicy": "Delete"}), "delete namespaces"),
    ] {
        assert_refused(viewer.try_create(TENANT, "tn2-new", nested(spec)), 403, why);
    }
}

#[test]
fn the_root_goes_where_spec_parent_says() {
    let k = shared();
    k.create(TENANT, "tn3-inner", json!({"spec": {"parent": "tn3"}}));
    eventually(|| k.readiness(TENANT, "tn3-inner"), "False ParentMissing");
    assert!(!k.exists(NAMESPACE, "tn3-inner"));
    let (outer, other) = (k.tenant("tn3", restricted()), k.tenant("tn3other", json!({})));
    eventually(|| outer.is_admin_of("tn3-inner"), true);
    assert_refused(k.respec("tn3", json!({"parent": "tn3-inner"})), 409, "nested in itself");
    assert_refused(k.try_set_parent("tn3-inner", "tn3other"), 409, "only its spec.parent");

    k.respec("tn3-inner", json!({"parent": "tn3other"})).unwrap();
    eventually(|| (outer.is_admin_of("tn3-inner"), other.is_admin_of("tn3-inner")), (false, true));
    eventually(
        || outer.call("GET", "/apis/coppice.dev/v1alpha1/tenants/tn3-inner", &Value::Null).is_ok(),
        false,
    );
    k.respec("tn3-inner", json!({"parent": null})).unwrap();
    eventually(|| k.tree_labels("tn3-inner"), "tn3-inner=0");
    eventually(|| k.readiness(TENANT, "tn3-inner"), "True Ready");
    assert!(k.list(NETWORK_POLICY, "tn3-inner").is_empty());
}

#[test]
fn a_label_that_the_server_refuses_does_not_keep_a_cordon_out() {
    let k = shared();
    k.tenant("tn4", json!({}));
    let owner = k.tenant("tn4-inner", json!({"parent": "tn4"}));
    let refused = json!({"labels": {"pod-security.kubernetes.io/enforce": "no-such-level"}});
    k.respec("tn4-inner", json!({"namespaceOptions": {"additionalMetadata": refused}})).unwrap();
    eventually(|| k.readiness(TENANT, "tn4-inner"), "False CannotUpdateNamespace");
    k.respec("tn4", json!({"cordoned": true})).unwrap();
    let refusal = || owner.dry_run().try_create(SECRET, "tn4-inner/s", json!({})).err();
    eventually(|| refusal().is_some_and(|refusal| refusal.message.contains("cordoned")), true);
}

#[test]
fn owners_nest_tenants_only_so_deep() {
    let k = shared();
    let (owner, mut parent) = (k.tenant("tn5", json!({})), "tn5".to_owned());
    for _ in 1..8 {
        let name = format!("{parent}-x");
        owner.create(TENANT, &name, json!({"spec": {"parent": parent}}));
        eventually(|| k.readiness(TENANT, &name), "True Ready");
        parent = name;
    }
    let ninth = owner.try_create(TENANT, "tn5-last", json!({"spec": {"parent": parent}}));
    assert_refused(ninth, 403, "nesting more than 8 tenants");
}

/// The garbage collector has every right, so an owner reference is a deletion that nobody judges.
#[test]
fn an_owner_cannot_give_a_tenant_an_owner_or_a_finalizer() {
    let k = shared();
    let owner = k.tenant("tn6", json!({}));
    k.tenant("tn6-inner", json!({"parent": "tn6"}));
    eventually(|| owner.respec("tn6-inner", json!({"forceTenantPrefix": true})).is_ok(), true);
    let gone = json!([{"apiVersion": "v1", "kind": "Namespace", "name": "x", "uid": "1"}]);
    for metadata in [json!({"ownerReferences": gone}), json!({"finalizers": ["example.com/x"]})] {
        let object = json!({"metadata": metadata, "spec": {"parent": "tn6"}});
        let why = "ownerReferences or finalizers of a Tenant";
        assert_refused(owner.dry_run().try_patch(TENANT, "tn6-inner", object.clone()), 403, why);
        assert_refused(owner.dry_run().try_create(TENANT, "tn6-new", object.clone()), 403, why);
        k.dry_run().patch(TENANT, "tn6-inner", object);
    }
    owner.label(TENANT, "tn6-inner", "colour", Some("red"));
}

#[test]
fn no_quota_of_an_owners_keeps_a_later_restriction_out() {
    let k = shared();
    let owner = k.tenant("tn7", json!({})).dry_run();
    k.allow("tn7-owner", "/resourcequotas", "tn7");
    for key in ["count/networkpolicies.networking.k8s.io", "count/limitranges", "resourcequotas"] {
        let (spec, why) = (json!({"hard": {key: 0}}), format!("a limit on {key}"));
        for kind in [QUOTA, RESOURCE_QUOTA] {
            assert_refused(owner.try_create(kind, "tn7/q", json!({"spec": spec})), 403, &why);
            k.dry_run().create(kind, "tn7/q", json!({"spec": spec}));
        }
        let nested = json!({"spec": {"parent": "tn7", "resourceQuotas": {"items": [spec]}}});
        assert_refused(owner.try_create(TENANT, "tn7-inner", nested), 403, &why);
    }
    owner.create(QUOTA, "tn7/q", json!({"spec": {"hard": {"pods": 1}}}));
}

#[test]
fn a_subtenant_cannot_override_what_the_parent_requires() {
    let k = shared();
    let required = json!({"requiredMetadata": {"labels": {"cost": "^[0-9]+$"}}});
    let owner =
        k.tenant("tn8", json!({"owners": [editor("tn8-owner")], "namespaceOptions": required}));
    owner.wait_to_own("tn8");
    let set = |cost: Value| json!({"namespaceOptions": {"additionalMetadata": {"labels": {"cost": cost}}}});
    let mut spec = set(json!("1"));
    spec["parent"] = json!("tn8");
    owner.create(TENANT, "tn8-inner", json!({"spec": spec}));
    eventually(|| k.readiness(TENANT, "tn8-inner"), "True Ready");
    eventually(|| owner.respec("tn8-inner", set(json!("2"))).is_ok(), true);

    let selected = json!([{"labels": {"cost": "{{ namespace }}"}}]);
    for (spec, why) in [
        (set(json!("free")), r#""cost" is "free""#),
        (set(Value::Null), r#""cost" is required"#),
        (
            json!({"namespaceOptions": {"additionalMetadataList": selected}}),
            "only additionalMetadata",
        ),
    ] {
        assert_refused(owner.respec("tn8-inner", spec), 403, why);
    }
    // Nor does a key that was fixed before it was required excuse a new namespace.
    k.respec("tn8-inner", set(json!("free"))).unwrap();
    let new =
        || owner.dry_run().try_create(NAMESPACE, "tn8-x", labelled(json!({LABEL: "tn8-inner"})));
    eventually(|| new().is_err(), true);
    assert_refused(new(), 403, r#"requires the namespace label "cost""#);
}

/// Nobody is asked before being made an owner.
#[test]
fn a_subtenants_name_does_not_draw_another_teams_namespaces() {
    let k = shared();
    let (owner, victim) = (k.tenant("tn9", json!({})), k.tenant("tn9victim", json!({})).dry_run());
    let spec = json!({"parent": "tn9", "owners": [user("tn9victim-owner"), user("tn9-new")]});
    for name in ["tn9db", "tn9-db"] {
        owner.create(TENANT, name, json!({"spec": spec}));
        victim.wait_to_own(name);
    }
    assert_refused(victim.try_create(NAMESPACE, "tn9db-main", json!({})), 403, "several tenants");
    let tenant = |name: &str, object: Value| {
        victim.create(NAMESPACE, name, object)["metadata"]["labels"][LABEL].take()
    };
    assert_eq!(tenant("tn9-db-main", json!({})), "tn9-db");
    assert_eq!(tenant("tn9db-main", labelled(json!({LABEL: "tn9db"}))), "tn9db");
}

#[test]
fn an_owner_who_only_looks_cannot_change_a_subtenant() {
    let k = shared();
    let viewer = json!({"kind": "User", "name": "tna-viewer", "clusterRoles": ["view"]});
    k.tenant("tna", json!({"owners": [viewer]}));
    k.tenant("tna-inner", json!({"parent": "tna", "cordoned": true}));
    let (viewer, why) = (k.as_user("tna-viewer"), r#"needs an admin of "tna""#);
    let path = "/apis/coppice.dev/v1alpha1/tenants/tna-inner";
    eventually(|| viewer.call("GET", path, &Value::Null).is_ok(), true);
    assert_refused(viewer.respec("tna-inner", json!({"cordoned": false})), 403, why);
    assert_refused(viewer.try_delete(TENANT, "tna-inner"), 403, why);
}

#[test]
fn a_subtenant_does_not_grow_once_its_parent_is_gone() {
    let k = shared();
    k.tenant("tnb", json!({"namespaceOptions": {"quota": 2}}));
    let owner = k.tenant("tnb-inner", json!({"parent": "tnb"}));
    k.delete(TENANT, "tnb");
    eventually(|| k.readiness(TENANT, "tnb-inner"), "False ParentMissing");
    assert_refused(owner.try_create(NAMESPACE, "tnb-x", json!({})), 403, "does not exist");
}
