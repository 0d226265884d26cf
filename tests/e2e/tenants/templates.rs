//! The objects that come from a Tenant's `spec.objects`.

use super::*;

const PROTECTED: &str = "comes from spec.objects of a Tenant";

fn entry(kind: Kind, name: &str, mut fields: Value) -> Value {
    let identity = json!({"apiVersion": kind.0, "kind": kind.2, "metadata": {"name": name}});
    json_patch::merge(&mut fields, &identity);
    json!({"manifest": fields})
}

/// The reason and the message of `ObjectsFailed`.
fn failure(k: &Api, tenant: &str) -> String {
    let status = k.status(tenant);
    let mut all = status["conditions"].as_array().into_iter().flatten();
    let failed = all.find(|it| it["type"] == "ObjectsFailed");
    failed
        .map(|it| format!("{}: {}", text(&it["reason"]), text(&it["message"])))
        .unwrap_or_default()
}

#[test]
fn templated_objects_follow_their_tenant_and_a_restart_writes_none() {
    const PROJECT: Kind = Kind("example.com/v1", "teamprojects", "TeamProject");
    let mut k = exclusive();
    k.namespace("tt1-platform");
    let pod =
        json!({"containers": [{"name": "c", "image": "i", "resources": {"limits": {"cpu": 0.5}}}]});
    let labels = json!({"app": "agent"});
    let agent = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    let destinations = json!({"destinations": [{"namespace": "{{ namespace }}"}]});
    let mut project = entry(
        PROJECT,
        "{{ tenant.name }}",
        json!({"metadata": {"namespace": "tt1-platform"}, "spec": destinations}),
    );
    project["scope"] = json!("Tenant");
    let entries = json!([
        entry(CONFIG_MAP, "settings", json!({"data": {"home": "{{ namespace }} {{ $labels.pod }}"}})),
        entry(SECRET, "plain", json!({"stringData": {"tenant": "{{ tenant.name }}"}})),
        entry(SERVICE, "agent", json!({"spec": {"selector": labels, "ports": [{"port": 80}]}})),
        entry(DEPLOYMENT, "agent", json!({"spec": agent})),
        {"copyFrom": {"apiVersion": "v1", "kind": "Secret", "namespace": "tt1-platform", "name": "pull"}},
        project,
    ]);
    let owner = k.tenant("tt1", json!({"objects": entries}));
    assert_eq!(k.get(CONFIG_MAP, "tt1/settings")["data"]["home"], "tt1 {{ $labels.pod }}");

    eventually_contains(|| failure(&k, "tt1"), "KindNotServed: spec.objects[5]");
    k.define(PROJECT);
    eventually_contains(|| failure(&k, "tt1"), "SourceNotFound: spec.objects[4]");
    k.create(SECRET, "tt1-platform/pull", json!({"data": {"key": "YQ=="}}));
    eventually(|| failure(&k, "tt1"), "");

    owner.subnamespace("tt1", "tt1-dev");
    eventually(|| k.readiness(ANCHOR, "tt1/tt1-dev"), "True Ready");
    assert_eq!(k.get(SECRET, "tt1-dev/pull")["data"]["key"], "YQ==");
    eventually(
        || k.get(PROJECT, "tt1-platform/tt1")["spec"]["destinations"].take(),
        json!([{"namespace": "tt1"}, {"namespace": "tt1-dev"}]),
    );
    eventually(|| owner.may("delete", "/secrets", "tt1-dev"), true);
    assert_refused(owner.try_delete(SECRET, "tt1-dev/pull"), 403, PROTECTED);
    assert_refused(
        owner.try_patch(DEPLOYMENT, "tt1/agent", json!({"spec": {"paused": true}})),
        403,
        PROTECTED,
    );
    assert_contains(
        &k.coppice("why secret/pull -n tt1-dev").success(),
        "a copy of tt1-platform/pull",
    );
    k.patch(CONFIG_MAP, "tt1/settings", json!({"data": {"home": "edited"}}));
    eventually(
        || k.get(CONFIG_MAP, "tt1/settings")["data"]["home"].take(),
        "tt1 {{ $labels.pod }}",
    );

    k.stop();
    let before = k.writes().len();
    k.patch(SECRET, "tt1-platform/pull", json!({"data": {"key": "Yg=="}}));
    k.start(&[]);
    // The second round begins once the first is over, and so is any work from the start.
    let copies = |k: &Cluster| {
        ["tt1/pull", "tt1-dev/pull"].map(|it| k.get(SECRET, it)["data"]["key"].take())
    };
    eventually(|| copies(&k), ["Yg=="; 2]);
    k.patch(SECRET, "tt1-platform/pull", json!({"data": {"key": "Yw=="}}));
    eventually(|| copies(&k), ["Yw=="; 2]);
    let writes = || {
        let mut writes = k.writes().split_off(before);
        writes.retain(|it| it.contains("tt1"));
        writes.sort();
        writes
    };
    let (dev, root) = ("update secrets tt1-dev/pull", "update secrets tt1/pull");
    eventually(writes, [dev, dev, root, root]);

    k.delete(TENANT, "tt1");
    eventually(|| k.exists(TENANT, "tt1"), false);
    assert!(!k.exists(PROJECT, "tt1-platform/tt1") && !k.exists(SECRET, "tt1/pull"));
    assert!(k.exists(CONFIG_MAP, "tt1/settings") && k.exists(SECRET, "tt1-platform/pull"));
}

#[test]
fn an_owners_template_makes_only_what_the_owner_could_and_replaces_nothing() {
    let k = shared();
    let owner = k.tenant("tt2", json!({}));
    let nested = |entry: Value| json!({"spec": {"parent": "tt2", "objects": [entry]}});
    let binding = |role: &str| {
        let role =
            json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role});
        entry(
            BINDING,
            "readers",
            json!({"roleRef": role, "subjects": [user("{{ namespace }}-reader")]}),
        )
    };
    for (entry, reason) in [
        (binding("cluster-admin"), "cannot grant the ClusterRole"),
        (entry(POD, "p", json!({})), NEEDS_RIGHTS),
        (entry(LIMIT_RANGE, "l", json!({})), "needs the right to create limitranges"),
    ] {
        assert_refused(owner.try_create(TENANT, "tt2-a", nested(entry)), 403, reason);
    }
    owner.create(TENANT, "tt2-a", nested(binding("view")));
    eventually(|| k.as_user("tt2-a-reader").may("get", "/pods", "tt2-a"), true);

    eventually(|| owner.may("create", "/configmaps", "tt2-a"), true);
    owner.create(CONFIG_MAP, "tt2-a/settings", json!({"data": {"by": "hand"}}));
    let settings = entry(CONFIG_MAP, "settings", json!({"data": {"by": "template"}}));
    eventually(|| owner.respec("tt2-a", json!({"objects": [settings]})).is_ok(), true);
    eventually(|| k.exists(BINDING, "tt2-a/readers"), false);
    eventually_contains(|| failure(k, "tt2-a"), "NameTaken: ConfigMap tt2-a/settings");
    assert_eq!(k.get(CONFIG_MAP, "tt2-a/settings")["data"]["by"], "hand");
    owner.delete(CONFIG_MAP, "tt2-a/settings");
    eventually(|| k.get(CONFIG_MAP, "tt2-a/settings")["data"]["by"].take(), "template");
    eventually(|| failure(k, "tt2-a"), "");
}
