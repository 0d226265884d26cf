//! What a Tenant puts in its namespaces.

use super::*;

#[test]
fn a_new_namespace_has_its_restrictions_before_anyone_has_access() {
    let k = shared();
    let owner = k.tenant("tp1", restricted());
    owner.join("tp1-full");
    owner.subnamespace("tp1-full", "tp1-sub");
    for namespace in ["tp1", "tp1-full", "tp1-sub"] {
        assert!(k.is_restricted(namespace, "tp1"), "{namespace}");
        // All revisions come from one etcd.
        let revision =
            |object: &Value| text(&object["metadata"]["resourceVersion"]).parse::<u64>().unwrap();
        let revisions =
            |kind: Kind| k.list(kind, namespace).iter().map(revision).collect::<Vec<_>>();
        let last_restriction =
            [NETWORK_POLICY, LIMIT_RANGE, RESOURCE_QUOTA].map(revisions).concat().into_iter().max();
        assert!(last_restriction < revisions(BINDING).into_iter().min(), "{namespace}");
    }

    // The quota is shared, and a kind that is not configured still does not propagate.
    let service = json!({"metadata": {"annotations": {"propagate.hnc.x-k8s.io/none": "true"}}, "spec": {"type": "ExternalName", "externalName": "a.example.com"}});
    owner.create(SERVICE, "tp1/a", service.clone());
    owner.create(SERVICE, "tp1-sub/b", service.clone());
    assert_refused(
        owner.try_create(SERVICE, "tp1-full/c", service),
        403,
        "exceeded hierarchical quota",
    );
    owner.create(NETWORK_POLICY, "tp1/own", json!({"spec": {"podSelector": {}}}));
    k.flush("tp1", "tp1-sub");
    assert!(!k.exists(NETWORK_POLICY, "tp1-sub/own"));
    assert!(
        !k.get(CONFIG, "config")["status"]["resources"].to_string().contains("networkpolicies")
    );
}

#[test]
fn objects_and_metadata_follow_the_spec() {
    let k = shared();
    let owner = k.tenant("tp2", restricted());
    owner.create(NAMESPACE, "tp2-a", labelled(json!({"env": "prod"})));
    let entries = json!([
        {"namespaceSelector": {"matchLabels": {"env": "prod"}}, "labels": {"tier": "gold"}},
        {"labels": {"tier": "plain"}, "annotations": {"where": "{{ tenant.name }}/{{ namespace }}"}},
    ]);
    let auditors = json!({"clusterRoleName": "view", "subjects": [user("tp2-auditor")], "labels": {"for": "audit"}});
    let spec = json!({
        "namespaceOptions": {"additionalMetadata": null, "additionalMetadataList": entries},
        "additionalRoleBindings": [auditors],
        "networkPolicies": {"items": [{"podSelector": {}, "policyTypes": ["Egress"]}]},
        "limitRanges": null,
        "resourceQuotas": {"scope": "Namespace"},
    });
    k.respec("tp2", spec).unwrap();

    let (object, metadata) =
        ("tp2-a/coppice.tenant.tp2.0", |ns: &str| k.get(NAMESPACE, ns)["metadata"].take());
    eventually(
        || k.get(NETWORK_POLICY, object)["spec"].take(),
        json!({"podSelector": {}, "policyTypes": ["Egress"]}),
    );
    eventually(|| k.get(RESOURCE_QUOTA, object)["spec"]["hard"].take(), json!({"services": "2"}));
    eventually(
        || k.exists(LIMIT_RANGE, object) || k.exists(QUOTA, "tp2/coppice.tenant.tp2.0"),
        false,
    );
    eventually(
        || ["tp2", "tp2-a"].map(|ns| metadata(ns)["labels"]["tier"].take()),
        ["plain", "gold"],
    );
    assert_eq!(metadata("tp2-a")["annotations"]["where"], "tp2/tp2-a");
    assert_eq!(metadata("tp2-a")["labels"]["pod-security.kubernetes.io/enforce"], Value::Null);
    assert_eq!(metadata("tp2-a")["labels"]["env"], "prod");

    let auditor = k.as_user("tp2-auditor");
    eventually(|| auditor.may("get", "/pods", "tp2-a"), true);
    assert!(!auditor.may("create", "/namespaces", ""));
    assert_eq!(
        k.list(BINDING, "tp2-a")
            .iter()
            .filter(|b| b["metadata"]["labels"]["for"] == "audit")
            .count(),
        1
    );
}

#[test]
fn a_team_cannot_touch_a_tenants_objects_and_an_administrator_sees_them_come_back() {
    let k = shared();
    let owner = k.tenant("tp3", restricted());
    owner.join("tp3-a");
    let reference = json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "x", "uid": "1"}]);
    for address in ["tp3/coppice.tenant.tp3.0", "tp3-a/coppice.tenant.tp3.0"] {
        assert_refused(owner.try_delete(NETWORK_POLICY, address), 403, "change the Tenant");
        for patch in [
            json!({"spec": {"ingress": [{}]}}),
            json!({"metadata": {"labels": {"coppice.dev/provider": null}}}),
            json!({"metadata": {"annotations": {"propagate.hnc.x-k8s.io/none": "true"}}}),
            json!({"metadata": {"ownerReferences": reference}}),
            json!({"metadata": {"finalizers": ["example.com/hold"]}}),
        ] {
            assert_refused(
                owner.try_patch(NETWORK_POLICY, address, patch),
                403,
                "change the Tenant",
            );
        }
    }
    let mut bindings = k.list(BINDING, "tp3-a").into_iter();
    let mut copy = bindings.find(|it| it["roleRef"]["name"] == "admin").unwrap();
    let address = format!("tp3-a/{}", text(&copy["metadata"]["name"]));
    let [labels, annotations] = ["labels", "annotations"].map(|it| copy["metadata"][it].take());
    copy["metadata"] = json!({"labels": labels, "annotations": annotations});
    assert_refused(owner.try_create(BINDING, &address, copy.clone()), 409, "already exists");
    copy["metadata"]["finalizers"] = json!(["example.com/hold"]);
    assert_refused(owner.try_create(BINDING, &address, copy), 403, "unless they match a source");
    // Two policies refuse this, and the server reports either.
    let refusal = owner.try_delete(QUOTA, "tp3/coppice.tenant.tp3.0").unwrap_err().message;
    assert!(
        ["cannot delete", "change the Tenant"].iter().any(|why| refusal.contains(why)),
        "{refusal}"
    );
    let policy = json!({"spec": {"podSelector": {}}});
    assert_refused(
        owner.try_create(NETWORK_POLICY, "tp3-a/coppice.tenant.tp3.1", policy),
        403,
        "come from a Tenant",
    );
    let passing = json!({"metadata": {"labels": {"coppice.dev/provider": "tenant"}}, "spec": {"podSelector": {}}});
    assert_refused(
        owner.try_create(NETWORK_POLICY, "tp3/mine", passing),
        403,
        "objects that Coppice makes",
    );

    let address = "tp3/coppice.tenant.tp3.0";
    k.exempt().patch(NETWORK_POLICY, address, json!({"spec": {"ingress": [{}]}}));
    eventually(
        || k.get(NETWORK_POLICY, address)["spec"]["ingress"][0]["ports"][0]["port"].clone(),
        80,
    );
    k.delete(LIMIT_RANGE, address);
    k.patch(CLUSTER_BINDING, "coppice.tenant.tp3", json!({"subjects": [user("tp3-intruder")]}));
    eventually(|| k.is_restricted("tp3", "tp3") && k.is_restricted("tp3-a", "tp3"), true);
    eventually(
        || k.get(CLUSTER_BINDING, "coppice.tenant.tp3")["subjects"][0]["name"].clone(),
        "tp3-owner",
    );
    let owners = k.get(CLUSTER_BINDING, "coppice.tenant.tp3")["metadata"]["ownerReferences"].take();
    assert_eq!(owners[0]["uid"], k.uid(CLUSTER_ROLE, "coppice-controller"));
}

#[test]
fn a_namespace_that_refuses_a_restriction_gets_no_access_and_stalls_no_other() {
    let k = shared();
    let owner = k.tenant("tp4", restricted());
    let constraints = json!({"resourceRules": [{"apiGroups": [""], "apiVersions": ["*"], "resources": ["limitranges"], "operations": ["CREATE"]}]});
    let validations =
        json!([{"expression": "request.namespace != 'tp4-stuck'", "message": "not here"}]);
    k.namespace("tp4-stuck");
    k.create(
        POLICY,
        "tp4",
        json!({"spec": {"matchConstraints": constraints, "validations": validations}}),
    );
    k.create(
        POLICY_BINDING,
        "tp4",
        json!({"spec": {"policyName": "tp4", "validationActions": ["Deny"]}}),
    );
    eventually(|| k.dry_run().try_create(LIMIT_RANGE, "tp4-stuck/x", json!({})).is_err(), true);

    k.set_parent("tp4-stuck", "tp4");
    eventually(|| k.messages("tp4-stuck").contains("not here"), true);
    owner.join("tp4-fine");
    k.respec("tp4", json!({"owners": [user("tp4-next")]})).unwrap();
    let next = k.as_user("tp4-next");
    eventually(|| next.is_admin_of("tp4-fine") && k.readiness(TENANT, "tp4") == "True Ready", true);
    assert!(k.list(BINDING, "tp4-stuck").is_empty());
    k.delete(POLICY_BINDING, "tp4");
    eventually(|| next.is_admin_of("tp4-stuck"), true);
}
