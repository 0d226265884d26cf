//! The HNCConfiguration: modes, and kinds that come and go.

use crate::harness::*;

const WIDGET: Kind = Kind("example.com/v1", "widgets", "Widget");

fn status_of(k: &Api, resource: &str) -> Value {
    let resources = k.get(CONFIG, "config")["status"]["resources"].take();
    resources
        .as_array()
        .into_iter()
        .flatten()
        .find(|r| r["resource"] == resource)
        .cloned()
        .unwrap_or_default()
}

#[test]
fn each_mode_does_what_it_says() {
    let k = exclusive();
    let set_mode = |mode: &str| {
        k.configure(json!([{"resource": "configmaps"}, {"resource": "secret", "mode": mode}]))
    };
    let copies =
        || k.list(SECRET, "k1-b").iter().map(|s| text(&s["metadata"]["name"])).collect::<Vec<_>>();
    let secret = |name: &str, annotations: Value| {
        k.create(SECRET, &format!("k1-a/{name}"), json!({"metadata": {"annotations": annotations}}))
    };
    k.chain(&["k1-a", "k1-b"]);
    secret("all", json!({"propagate.hnc.x-k8s.io/all": "true"}));
    secret("not-all", json!({"propagate.hnc.x-k8s.io/all": "false"}));
    secret("plain", json!({}));
    secret("select", json!({"propagate.hnc.x-k8s.io/select": "!absent"}));
    secret("tree", json!({"propagate.hnc.x-k8s.io/treeSelect": "k1-b"}));
    let status = |mode: &str, counts: Value| {
        let mut status = json!({"group": "", "version": "v1", "resource": "secrets", "mode": mode});
        status.as_object_mut().unwrap().extend(counts.as_object().unwrap().clone());
        eventually(|| status_of(&k, "secrets"), status);
    };

    set_mode("Propagate");
    eventually(copies, ["all", "not-all", "plain", "select", "tree"]);
    status("Propagate", json!({"numPropagatedObjects": 5, "numSourceObjects": 5}));

    set_mode("AllowPropagate");
    eventually(copies, ["all", "select", "tree"]);
    eventually(|| k.dry_run().try_delete(SECRET, "k1-b/all").is_err(), true);

    set_mode("Ignore");
    status("Ignore", json!({}));
    k.delete(SECRET, "k1-a/tree");
    eventually(|| k.try_delete(SECRET, "k1-b/all").is_ok(), true);
    k.flush("k1-a", "k1-b");
    assert_eq!(copies(), ["select", "tree"]);

    set_mode("Remove");
    eventually(copies, [""; 0]);
    status("Remove", json!({"numPropagatedObjects": 0}));
    assert_eq!(k.list(SECRET, "k1-a").len(), 4);
    k.kubectl("delete secrets --all -n k1-a").success();
}

#[test]
fn a_custom_kind_comes_and_goes_without_a_restart() {
    let k = exclusive();
    k.chain(&["k2-a", "k2-b"]);
    k.configure(
        json!([{"resource": "configmaps"}, {"group": "example.com", "resource": "widgets"}]),
    );
    for _ in 0..2 {
        eventually(|| k.config_conditions().contains("BadConfiguration/ResourceNotFound"), true);
        k.flush("k2-a", "k2-b");

        k.define(WIDGET);
        k.create(
            WIDGET,
            "k2-a/x",
            json!({"spec": {"size": 1}, "colour": "red", "status": {"of": "a"}}),
        );
        eventually(|| k.origin(WIDGET, "k2-b/x"), "k2-a");
        assert_eq!(k.get(WIDGET, "k2-b/x")["status"], Value::Null);
        eventually(|| k.config_conditions().contains("BadConfiguration/R"), false);
        eventually(|| k.dry_run().try_delete(WIDGET, "k2-b/x").is_err(), true);

        k.patch(WIDGET, "k2-b/x", json!({"status": {"of": "b"}}));
        k.patch(WIDGET, "k2-a/x", json!({"colour": "blue"}));
        eventually(|| k.get(WIDGET, "k2-b/x")["colour"].take(), "blue");
        assert_eq!(k.get(WIDGET, "k2-b/x")["status"], json!({"of": "b"}));

        k.delete(CRD, "widgets.example.com");
        eventually(|| status_of(&k, "widgets"), Value::Null);
    }
}

#[test]
fn a_bad_entry_gets_a_condition_and_the_rest_apply() {
    let k = exclusive();
    for (entry, expected) in [
        (json!({"resource": "nodes"}), "ResourceNotNamespaced"),
        (json!({"resource": "configmap", "mode": "Remove"}), "MultipleConfigurationsForType"),
        (json!({"resource": "roles", "mode": "Ignore"}), "MultipleConfigurationsForType"),
        (json!({"resource": "subnamespaceanchors"}), "Unknown"),
        (json!({"resource": "bindings"}), "Unknown"),
        (json!({"resource": "secrets", "group": "apps"}), "ResourceNotFound"),
    ] {
        k.configure(json!([{"resource": "configmaps"}, entry]));
        let expected = format!("BadConfiguration/{expected}: Resource {}", entry["resource"]);
        assert!(k.config_conditions().starts_with(&expected), "{}", k.config_conditions());
        let resources = k.get(CONFIG, "config")["status"]["resources"].take();
        let modes = resources
            .as_array()
            .unwrap()
            .iter()
            .map(|r| text(&r["resource"]) + "=" + &text(&r["mode"]));
        assert_eq!(
            modes.collect::<Vec<_>>(),
            ["configmaps=Propagate", "rolebindings=Propagate", "roles=Propagate"]
        );
    }

    k.exempt().delete(CONFIG, "config");
    eventually(|| k.get(CONFIG, "config")["spec"].take(), json!({}));
}

#[test]
fn an_api_group_that_is_down_stops_no_other_kind() {
    let mut k = exclusive();
    let api_service = Kind("apiregistration.k8s.io/v1", "apiservices", "APIService");
    k.create(
        api_service,
        "v1.down.example.com",
        json!({"spec": {
            "group": "down.example.com",
            "version": "v1",
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
            "insecureSkipTLSVerify": true,
            "service": {"namespace": "default", "name": "absent"},
        }}),
    );
    k.configure(
        json!([{"resource": "configmaps"}, {"group": "down.example.com", "resource": "things"}]),
    );
    eventually(|| k.config_conditions().contains("while its API server is down"), true);
    k.start(&[]);
    k.namespace("k3");
    k.subnamespace("k3", "k3-sub");
    k.flush("k3", "k3-sub");
    k.delete(api_service, "v1.down.example.com");
}
