//! `kubectl create namespace`, as an owner.

use std::{sync::Barrier, thread};

use super::*;

#[test]
fn an_owner_creates_and_deletes_namespaces_and_has_no_other_right_on_them() {
    let k = shared();
    let owner = k.tenant("ts1", json!({}));
    k.kubectl("--as=ts1-owner create namespace ts1-web").success();
    assert_eq!(k.tenant_of("ts1-web"), "ts1");
    eventually(|| k.hierarchy("ts1-web")["spec"]["parent"].take(), "ts1");
    eventually(|| owner.may("delete", "/namespaces", "ts1-web"), true);
    for verb in ["patch", "update", "list", "delete"] {
        assert!(!owner.may(verb, "/namespaces", ""), "{verb}");
    }
    assert_refused(
        owner.try_patch(NAMESPACE, "default", labelled(json!({"a": "b"}))),
        403,
        "cannot patch",
    );
    owner.delete(NAMESPACE, "ts1-web");

    let generated =
        owner.call("POST", "/api/v1/namespaces", &json!({"metadata": {"generateName": "ts1-"}}));
    assert_eq!(generated.unwrap()["metadata"]["labels"][LABEL], "ts1");
    assert_refused(owner.try_create(NAMESPACE, "zts1", json!({})), 403, "is not managed");
    assert_refused(owner.try_create(NAMESPACE, "default", json!({})), 409, "already exists");
}

#[test]
fn the_tenant_is_chosen_by_label_then_by_prefix() {
    let k = shared();
    let both = k.as_user("ts2-both");
    for name in ["ts2", "ts2-x"] {
        k.tenant(name, json!({"owners": [user("ts2-both")]}));
    }
    k.tenant("ts2other", json!({}));
    both.wait_to_own("ts2-x");
    let tenant = |api: &Api, name: &str, object: Value| {
        api.dry_run()
            .try_create(NAMESPACE, name, object)
            .map(|ns| ns["metadata"]["labels"][LABEL].clone())
    };
    assert_eq!(tenant(&both, "ts2-a", json!({})).unwrap(), "ts2");
    assert_eq!(tenant(&both, "ts2-x-a", json!({})).unwrap(), "ts2-x");
    assert_eq!(tenant(&both, "ts2-x-a", labelled(json!({LABEL: "ts2"}))).unwrap(), "ts2");
    assert_refused(
        tenant(&both, "ts2x", json!({})),
        403,
        r#"you own several tenants: "ts2", "ts2-x""#,
    );
    assert_refused(
        tenant(&both, "ts2-a", labelled(json!({LABEL: "ts2other"}))),
        403,
        "not an owner",
    );
    assert_refused(
        tenant(&both, "ts2-a", labelled(json!({LABEL: "ts2none"}))),
        403,
        "does not exist",
    );

    k.allow("ts2-both", "/namespaces", "");
    assert_eq!(tenant(&both, "ts2-a", json!({})).unwrap(), Value::Null);
    assert_eq!(tenant(&both, "ts2-a", labelled(json!({LABEL: "ts2other"}))).unwrap(), "ts2other");
}

#[test]
fn no_key_on_a_new_namespace_gets_it_out_of_its_tenant() {
    let k = shared();
    let (owner, _) = (k.tenant("ts3", json!({})).dry_run(), k.tenant("ts3other", json!({})));
    k.namespace("ts3plain");
    k.admin_of("ts3plain", "ts3-owner");
    let annotated = |key: &str, value: &str| json!({"metadata": {"annotations": {key: value}}});
    for object in [
        annotated("coppice.dev/initial-parent", "ts3other"),
        annotated("coppice.dev/expected-parent", "ts3other"),
        annotated("ts3other.guardrails.coppice.dev/root", "ts3other"),
        labelled(json!({"ts3other.tree.hnc.x-k8s.io/depth": "1"})),
    ] {
        let metadata = owner.create(NAMESPACE, "ts3-new", object)["metadata"].take();
        assert_eq!(metadata["annotations"]["coppice.dev/initial-parent"], "ts3");
        assert!(
            !json!([metadata["labels"], metadata["annotations"]]).to_string().contains("ts3other")
        );
    }
    let refused = |object: Value, code: u16, why: &str| {
        assert_refused(owner.try_create(NAMESPACE, "ts3-new", object), code, why)
    };
    refused(labelled(json!({ROOT_OF: "ts3other"})), 403, NEEDS_RIGHTS);
    refused(annotated("hnc.x-k8s.io/managed-by", "me"), 403, "managed-by");
    refused(annotated(SUBNAMESPACE_OF, "ts3other"), 401, "not authorized");
    refused(annotated(SUBNAMESPACE_OF, "ts3plain"), 403, "must be in a tenant");

    // Nor does one get a stranger's namespace in.
    k.create(
        CLUSTER_ROLE,
        "ts3-create",
        json!({"rules": [{"apiGroups": [""], "resources": ["namespaces"], "verbs": ["create"]}]}),
    );
    let binding = json!({"roleRef": {"kind": "ClusterRole", "name": "ts3-create"}, "subjects": [user("ts3-stranger")]});
    k.create(CLUSTER_BINDING, "ts3-create", binding);
    let stranger = k.as_user("ts3-stranger").dry_run();
    eventually(|| stranger.try_create(NAMESPACE, "ts3-new", json!({})).is_ok(), true);
    for (object, why) in [
        (labelled(json!({LABEL: "ts3"})), "not an owner"),
        (labelled(json!({ROOT_OF: "ts3"})), NEEDS_RIGHTS),
        (annotated("coppice.dev/initial-parent", "ts3"), "from Coppice"),
        (annotated("ts3.guardrails.coppice.dev/root", "ts3"), NEEDS_RIGHTS),
    ] {
        assert_refused(stranger.try_create(NAMESPACE, "ts3-new", object), 403, why);
    }
}

#[test]
fn a_name_that_would_bring_another_tenants_rights_is_refused() {
    let k = shared();
    let owner = k.tenant("ts4", json!({}));
    k.tenant("ts4other", json!({"owners": [{"kind": "ServiceAccount", "name": "system:serviceaccount:ts4-ci:robot"}]}));
    assert_refused(owner.try_create(NAMESPACE, "ts4-ci", json!({})), 403, "owns another tenant");
    assert_refused(owner.try_create(ANCHOR, "ts4/ts4-ci", json!({})), 403, "owns another tenant");
    k.create(TENANT, "ts4waiting", json!({"spec": {"parent": "ts4none", "adoptRoot": true}}));
    eventually(|| k.readiness(TENANT, "ts4waiting"), "False ParentMissing");
    assert_refused(owner.try_create(NAMESPACE, "ts4waiting", json!({})), 409, "taken by a Tenant");
}

#[test]
fn the_namespace_quota_is_exact_under_a_burst_of_namespaces_anchors_and_subtenants() {
    let k = shared();
    let owner = k.tenant("ts5", json!({"namespaceOptions": {"quota": 8}}));
    owner.dry_run().namespace("ts5-only-tried");
    let start = Barrier::new(60);
    let client = |i: usize| {
        let name = format!("ts5-{i}");
        start.wait();
        let result = match i % 3 {
            0 => owner.try_create(NAMESPACE, &name, json!({})),
            1 => owner.try_create(ANCHOR, &format!("ts5/{name}"), json!({})),
            _ => owner.try_create(TENANT, &name, json!({"spec": {"parent": "ts5"}})),
        };
        result
            .inspect_err(|refusal| assert_contains(&refusal.message, "quota of 8 namespaces"))
            .is_ok()
    };
    let admitted: usize = thread::scope(|scope| {
        let clients: Vec<_> = (0..60).map(|i| scope.spawn(move || client(i))).collect();
        clients.into_iter().map(|client| usize::from(client.join().unwrap())).sum()
    });
    assert_eq!(admitted, 7);
    eventually(
        || (k.status("ts5")["size"].take(), k.status("ts5")["reservations"].take()),
        (json!(8), Value::Null),
    );

    k.respec("ts5", json!({"namespaceOptions": {"quota": 9}})).unwrap();
    owner.join("ts5-last");
    assert_refused(owner.try_create(NAMESPACE, "ts5-more", json!({})), 403, "is used up");
    assert_refused(owner.try_create(NAMESPACE, "ts5-last", json!({})), 409, "already exists");
    owner.delete(NAMESPACE, "ts5-last");
    eventually(|| owner.try_create(NAMESPACE, "ts5-more", json!({})).is_ok(), true);
}

#[test]
fn prefix_cordon_and_metadata_rules_hold_for_namespaces_and_anchors() {
    let k = shared();
    let owner = k.tenant("ts6", json!({"forceTenantPrefix": true})).dry_run();
    let both = |name: &str| {
        [
            owner.try_create(NAMESPACE, name, json!({})),
            owner.try_create(ANCHOR, &format!("ts6/{name}"), json!({})),
        ]
    };
    both("ts6x")
        .into_iter()
        .for_each(|result| assert_refused(result, 403, r#"must begin with "ts6-""#));
    both("ts6-x").into_iter().for_each(|result| drop(result.unwrap()));

    let key = "team.example.com/cost";
    let anchor = json!({"spec": {"labels": [{"key": key, "value": "1"}]}});
    k.respec(
        "ts6",
        json!({"namespaceOptions": {"requiredMetadata": {"labels": {key: "^[0-9]+$"}}}}),
    )
    .unwrap();
    both("ts6-x").into_iter().for_each(|result| assert_refused(result, 403, key));
    owner.create(ANCHOR, "ts6/ts6-x", anchor.clone());
    k.respec("ts6", json!({"namespaceOptions": {"requiredMetadata": null, "forbiddenLabels": {"denied": [key]}}})).unwrap();
    assert_refused(owner.try_create(ANCHOR, "ts6/ts6-x", anchor.clone()), 403, "is forbidden");
    assert_refused(owner.try_set_spec("ts6", anchor["spec"].clone()), 403, "is forbidden");

    k.respec("ts6", json!({"cordoned": true})).unwrap();
    both("ts6-x").into_iter().for_each(|result| assert_refused(result, 403, "cordoned"));
    eventually(|| k.status("ts6")["state"].take(), "Cordoned");
}

/// kubectl waits by listing and watching that one name.
#[test]
fn kubectl_sees_an_owners_namespace_go() {
    let k = shared();
    let owner = k.tenant("ts8", json!({}));
    owner.join("ts8-web");
    let find = |name: &str| {
        let path = format!("/api/v1/namespaces?fieldSelector=metadata.name%3D{name}");
        owner.call("GET", &path, &Value::Null)
    };
    eventually(|| find("ts8-web").is_ok(), true);
    assert_refused(find("default"), 403, "cannot list");
    k.kubectl("--as=ts8-owner delete namespace ts8-web --timeout=100s").success();
    eventually(|| find("ts8-web").is_ok(), false);
}

#[test]
fn selected_metadata_sees_the_tenants_label_and_a_generated_name() {
    let k = shared();
    let entry = json!({"namespaceSelector": {"matchLabels": {LABEL: "ts9"}}, "labels": {"me": "{{ namespace }}"}});
    let owner = k.tenant("ts9", json!({"namespaceOptions": {"additionalMetadataList": [entry]}}));
    let me = |name: &str| k.get(NAMESPACE, name)["metadata"]["labels"]["me"].take();
    assert_eq!(me("ts9"), "ts9");
    let made =
        owner.call("POST", "/api/v1/namespaces", &json!({"metadata": {"generateName": "ts9-"}}));
    let name = text(&made.unwrap()["metadata"]["name"]);
    eventually(|| me(&name), name.as_str());
}
