//! A tenant's root, and what a Tenant must be.

use super::*;

#[test]
fn the_root_is_created_and_the_whole_subtree_is_labelled() {
    let k = shared();
    let owner = k.tenant("tr1", json!({"root": "tr1-home"}));
    owner.subnamespace("tr1-home", "tr1-sub");
    k.chain(&["tr1-sub", "tr1-full"]);
    eventually(|| ["tr1-home", "tr1-sub", "tr1-full"].map(|ns| k.tenant_of(ns)), ["tr1"; 3]);
    eventually(|| k.status("tr1")["namespaces"].take(), json!(["tr1-full", "tr1-home", "tr1-sub"]));
    let status = k.status("tr1");
    assert_eq!(
        [&status["size"], &status["root"], &status["state"]],
        [&json!(3), &json!("tr1-home"), &json!("Active")]
    );
    assert!(!k.exists(NAMESPACE, "tr1"));
    assert_refused(
        k.respec("tr1", json!({"root": "tr1-other"})),
        422,
        "spec.root cannot be changed",
    );
    let twin = json!({"spec": {"root": "tr1-home"}});
    assert_refused(k.try_create(TENANT, "tr1-twin", twin), 409, "is the root of another Tenant");
}

#[test]
fn a_tenant_is_renamed_in_either_order() {
    let k = shared();
    let owner = k.tenant("tr9", restricted());
    owner.join("tr9-web");
    k.tenant("tr9-inner", json!({"parent": "tr9"}));
    let uid = k.uid(NAMESPACE, "tr9-web");
    let rename = |name: &str, policy: &str| {
        let mut spec = restricted();
        let own = json!({"root": "tr9", "adoptRoot": true, "deletionPolicy": policy, "owners": [user("tr9-owner")]});
        json_patch::merge(&mut spec, &own);
        k.create(TENANT, name, json!({"spec": spec}));
    };
    let has_taken_over = |name: &str| {
        eventually(|| k.readiness(TENANT, name), "True Ready");
        eventually(|| k.is_restricted("tr9-web", name) && owner.is_admin_of("tr9-web"), true);
        eventually(|| k.list(LIMIT_RANGE, "tr9-web").len(), 1);
    };

    k.delete(TENANT, "tr9");
    rename("tr9-second", "Delete");
    has_taken_over("tr9-second");

    rename("tr9-third", "Retain");
    eventually(|| k.readiness(TENANT, "tr9-third"), "False RootTaken");
    assert_contains(
        &k.status("tr9-third").to_string(),
        "delete that Tenant, and this one takes over",
    );
    k.delete(TENANT, "tr9-second");
    has_taken_over("tr9-third");
    assert!(k.uid(NAMESPACE, "tr9-web") == uid && !k.is_going("tr9-web"));

    assert_eq!(k.readiness(TENANT, "tr9-inner"), "False ParentMissing");
    k.respec("tr9-inner", json!({"parent": "tr9-third"})).unwrap();
    eventually(|| k.readiness(TENANT, "tr9-inner"), "True Ready");
}

#[test]
fn an_existing_namespace_is_adopted_only_when_the_tenant_says_so() {
    let k = shared();
    k.chain(&["tr2", "tr2-child"]);
    k.create(TENANT, "tr2", json!({"spec": {"owners": [user("tr2-owner")]}}));
    eventually(|| k.readiness(TENANT, "tr2"), "False RootTaken");
    assert_contains(&k.status("tr2").to_string(), "set spec.adoptRoot");
    let owner = k.as_user("tr2-owner");
    eventually(|| owner.may("create", "/namespaces", ""), true);
    assert_refused(owner.try_create(NAMESPACE, "tr2-new", json!({})), 403, "has no root namespace");
    assert!(k.list(BINDING, "tr2").is_empty() && k.tenant_of("tr2").is_empty());

    k.respec("tr2", json!({"adoptRoot": true})).unwrap();
    eventually(|| owner.is_admin_of("tr2-child"), true);
    assert_eq!(k.tenant_of("tr2-child"), "tr2");

    k.create(TENANT, "tr2-thief", json!({"spec": {"root": "tr2-child", "adoptRoot": true}}));
    eventually(|| k.readiness(TENANT, "tr2-thief"), "False RootTaken");
    assert_contains(&k.status("tr2-thief").to_string(), "belongs to tenant");
}

#[test]
fn a_spec_that_could_not_be_carried_out_is_refused_with_the_field_at_fault() {
    let k = shared();
    k.tenant("tr3", json!({}));
    let metadata = |metadata: Value| json!({"namespaceOptions": {"additionalMetadata": metadata}});
    let account = json!({"kind": "ServiceAccount", "name": "robot"});
    for (spec, field) in [
        (json!({"owners": [account]}), "spec.owners[0]: the name \"robot\" is not of the form"),
        (
            json!({"additionalRoleBindings": [{"clusterRoleName": "view", "subjects": [account]}]}),
            "its namespace",
        ),
        (
            json!({"permissions": {"matchOwners": [{"matchLabels": {"a b": "c"}}]}}),
            "matchOwners[0]",
        ),
        (metadata(json!({"labels": {LABEL: "other"}})), "is reserved"),
        (metadata(json!({"annotations": {"hnc.x-k8s.io/managed-by": "me"}})), "is reserved"),
        (metadata(json!({"labels": {"a": "no spaces"}})), "is not a valid label"),
        (
            json!({"networkPolicies": {"items": [{"podSelector": {}, "egres": []}]}}),
            "unknown field",
        ),
        (
            json!({"limitRanges": {"items": [{"limits": [{"type": "Pod", "max": {"cpu": "lots"}}]}]}}),
            "limitRanges.items[0]",
        ),
        (json!({"resourceQuotas": {"items": [{"hard": {"pods": -1}}]}}), "resourceQuotas.items[0]"),
    ] {
        assert_refused(k.try_create(TENANT, "tr3-new", json!({"spec": spec})), 422, field);
        // The new object is what counts, and not the old.
        assert_refused(k.respec("tr3", spec), 422, field);
    }
    assert_refused(
        k.try_create(TENANT, "tr3.dotted", json!({})),
        422,
        "that a namespace could have",
    );
    let system = json!({"spec": {"root": "kube-system", "adoptRoot": true}});
    assert_refused(k.try_create(TENANT, "tr3-system", system), 403, "is not managed");
}
