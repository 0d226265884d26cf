//! A cordoned tenant.

use super::*;

const LEASES: Kind = Kind("coordination.k8s.io/v1", "leases", "Lease");

/// Cordons it, and waits until that is in force in `namespace`.
fn cordon(k: &Api, tenant: &str, owner: &Api, namespace: &str) -> String {
    amend(k, tenant, json!({"cordoned": true}));
    let message = format!(r#"tenant "{tenant}" is cordoned"#);
    let probe = format!("{namespace}/probe");
    until_refused(|| owner.dry_run().try_create(CONFIG_MAP, &probe, json!({})), &message);
    message
}

fn deployment() -> Value {
    let template = with(pod("a", json!({})), labelled("app", "a"));
    json!({"spec": {"selector": {"matchLabels": {"app": "a"}}, "template": template}})
}

#[test]
fn the_team_can_change_nothing_and_its_workloads_go_on() {
    let k = shared();
    let owner = team(k, "gr-frozen", json!({}));
    owner.config_map("gr-frozen/c", "", json!({}));
    owner.create(POD, "gr-frozen/p", pod("a", json!({})));
    owner.create(DEPLOYMENT, "gr-frozen/d", deployment());
    owner.create(LEASES, "gr-frozen/l", json!({}));
    let account = k.as_user("system:serviceaccount:gr-frozen:default");
    let subjects = json!([{"kind": "ServiceAccount", "name": "default", "namespace": "gr-frozen"}]);
    let role = json!({"kind": "ClusterRole", "name": "cluster-admin"});
    owner.create(BINDING, "gr-frozen/account", json!({"roleRef": role, "subjects": subjects}));
    eventually(|| account.may("*", "*/*", "gr-frozen"), true);
    let message = cordon(k, "gr-frozen", &owner, "gr-frozen");

    let at = |path: &str| format!("/api/v1/namespaces/gr-frozen{path}");
    let debugger = json!({"spec": {"ephemeralContainers": [container("debug", "a")]}});
    let eviction =
        json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "p"}});
    for client in [&owner, &account] {
        for (result, what) in [
            (
                client.try_create(ANCHOR, "gr-frozen/gr-frozen-sub", json!({})),
                "create on subnamespaceanchors",
            ),
            (
                client.try_patch(CONFIG_MAP, "gr-frozen/c", json!({"data": {"k": "v"}})),
                "update on configmaps",
            ),
            (client.try_delete(CONFIG_MAP, "gr-frozen/c"), "delete on configmaps"),
            (client.call("DELETE", &at("/pods"), &Value::Null), "delete on pods"),
            (
                client.try_patch(DEPLOYMENT, "gr-frozen/d/scale", json!({"spec": {"replicas": 2}})),
                "update on deployments/scale",
            ),
            (
                client.try_patch(POD, "gr-frozen/p/ephemeralcontainers", debugger.clone()),
                "update on pods/ephemeralcontainers",
            ),
            (
                client.try_patch(POD, "gr-frozen/p/status", labelled("a", "b")),
                "update on pods/status",
            ),
            (client.call("POST", &at("/pods/p/eviction"), &eviction), "create on pods/eviction"),
            (
                client.call("POST", &at("/pods/p/exec?command=true&stdout=true"), &Value::Null),
                "connect on pods/exec",
            ),
            (
                client.call("POST", &at("/pods/p/attach?stdout=true"), &Value::Null),
                "connect on pods/attach",
            ),
            (client.call("PATCH", &at(""), &labelled("a", "b")), "update on namespaces"),
            (
                client.call("PATCH", &at("/status"), &labelled("a", "b")),
                "update on namespaces/status",
            ),
            (client.call("DELETE", &at(""), &Value::Null), "delete on namespaces"),
        ] {
            assert_denied(result, &format!("{message}, so it does not allow {what};"));
        }
    }
    assert_denied(owner.try_create(NAMESPACE, "gr-frozen-new", json!({})), "cordoned");

    account.patch(LEASES, "gr-frozen/l", json!({"spec": {"holderIdentity": "p"}}));
    account.patch(POD, "gr-frozen/p/status", json!({"status": {"message": "well"}}));
    account.create(EVENT, "gr-frozen/e", json!({"involvedObject": {"namespace": "gr-frozen"}}));
    account.call("POST", &at("/serviceaccounts/default/token"), &json!({"spec": {}})).unwrap();
    let review = json!({"spec": {"user": "u", "resourceAttributes": {"namespace": "gr-frozen"}}});
    let reviews = "/apis/authorization.k8s.io/v1/namespaces/gr-frozen/localsubjectaccessreviews";
    account.call("POST", reviews, &review).unwrap();

    amend(k, "gr-frozen", json!({"cordoned": false}));
    eventually(|| owner.try_delete(CONFIG_MAP, "gr-frozen/c").err(), None);
}

#[test]
fn those_who_stand_above_the_tenant_pass() {
    let k = shared();
    let owner = team(k, "gr-above", json!({}));
    team(k, "gr-below", json!({"parent": "gr-above"}));
    let node = k.as_user("system:node:gr").in_group("system:nodes");
    let components = ["system:kube-scheduler", "system:serviceaccount:kube-system:gr"];
    for user in components.iter().chain(&["system:node:gr", "gr-admin", "gr-operator"]) {
        let binding = json!({"roleRef": {"kind": "ClusterRole", "name": "edit"}, "subjects": [{"kind": "User", "name": user}]});
        k.create(BINDING, &format!("gr-below/{user}"), binding);
    }
    k.allow("gr-admin", "coppice.dev/tenants", "");
    k.allow("gr-operator", "/configmaps", "");
    eventually(|| owner.may("create", "/configmaps", "gr-below"), true);
    // No cordon reaches a cluster-scoped object, though a namespace selector matches them all.
    let nested = json!({"spec": {"preventDeletion": true}});
    eventually(|| owner.dry_run().try_patch(TENANT, "gr-below", nested.clone()).err(), None);
    let message = cordon(k, "gr-above", &owner, "gr-below");

    let (admin, operator) = (k.as_user("gr-admin"), k.as_user("gr-operator"));
    for client in components.map(|user| k.as_user(user)).iter().chain([&node, &admin, &operator]) {
        client.dry_run().config_map("gr-below/c", "", json!({}));
    }
    assert_denied(operator.try_create(SECRET, "gr-below/s", json!({})), &message);
    k.config_map("gr-above/shared", "", json!({}));
    eventually(|| k.origin(CONFIG_MAP, "gr-below/shared"), "gr-above");
}

#[test]
fn teardown_goes_on() {
    let k = shared();
    let owner = team(k, "gr-torn", json!({}));
    owner.namespace("gr-torn-down");
    eventually(|| owner.may("*", "*/*", "gr-torn-down"), true);
    let held = json!({"metadata": {"finalizers": ["example.com/hold"]}});
    for address in ["gr-torn-down/first", "gr-torn-down/last"] {
        owner.create(CONFIG_MAP, address, held.clone());
    }
    let message = cordon(k, "gr-torn", &owner, "gr-torn-down");

    let release = json!({"metadata": {"finalizers": null}});
    assert_denied(owner.try_patch(CONFIG_MAP, "gr-torn-down/first", release.clone()), &message);
    k.delete(CONFIG_MAP, "gr-torn-down/first");
    assert_denied(
        owner.try_patch(CONFIG_MAP, "gr-torn-down/first", json!({"data": {"k": "v"}})),
        &message,
    );
    owner.patch(CONFIG_MAP, "gr-torn-down/first", release.clone());

    k.delete(NAMESPACE, "gr-torn-down");
    eventually(
        || k.get(CONFIG_MAP, "gr-torn-down/last")["metadata"]["deletionTimestamp"].is_string(),
        true,
    );
    k.patch(CONFIG_MAP, "gr-torn-down/last", release);
    eventually(|| k.exists(NAMESPACE, "gr-torn-down"), false);
}
