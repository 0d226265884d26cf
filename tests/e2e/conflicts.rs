//! Users' own objects in the way of copies, and writes that the server refuses.

use crate::harness::*;

#[test]
fn a_users_object_stays_and_the_highest_source_wins_below_it() {
    let k = shared();
    k.chain(&["c1-a", "c1-b", "c1-c"]);
    k.config_map("c1-b/x", "mine", json!({}));
    let mine = k.get(CONFIG_MAP, "c1-b/x");
    eventually(|| k.origin(CONFIG_MAP, "c1-c/x"), "c1-b");

    k.exempt().config_map("c1-a/x", "theirs", json!({}));
    eventually(|| k.origin(CONFIG_MAP, "c1-c/x"), "c1-a");
    eventually(|| k.conditions("c1-b"), "NameCollision/OwnObjectKept");
    eventually(|| k.conditions("c1-a"), "NameCollision/BlockedByDescendant");
    for (namespace, other) in [("c1-a", "c1-b"), ("c1-b", "c1-a")] {
        for fragment in ["configmaps/x", other, "coppice.dev/overwrite"] {
            assert_contains(&k.messages(namespace), fragment);
        }
    }

    k.delete(CONFIG_MAP, "c1-a/x");
    eventually(|| k.origin(CONFIG_MAP, "c1-c/x"), "c1-b");
    eventually(|| [k.conditions("c1-a"), k.conditions("c1-b")], [""; 2]);
    assert_eq!(k.get(CONFIG_MAP, "c1-b/x"), mine);
}

#[test]
fn only_a_source_that_asks_to_overwrites() {
    let k = shared();
    k.chain(&["c2-a", "c2-b"]);
    k.config_map("c2-b/x", "mine", json!({}));
    k.exempt().config_map("c2-a/x", "theirs", json!({"coppice.dev/overwrite": "yes"}));
    eventually(|| k.conditions("c2-b"), "NameCollision/OwnObjectKept");

    k.annotate(CONFIG_MAP, "c2-a/x", "coppice.dev/overwrite", Some("true"));
    eventually(|| k.get(CONFIG_MAP, "c2-b/x")["data"]["k"].take(), "theirs");
    assert_eq!(k.origin(CONFIG_MAP, "c2-b/x"), "c2-a");
    eventually(|| k.conditions("c2-b"), "");
}

#[test]
fn what_cannot_be_updated_is_replaced() {
    let k = shared();
    k.chain(&["c3-a", "c3-b", "c3-c"]);
    k.chain(&["c3-other"]);
    let sources = [
        (
            BINDING,
            "roleRef",
            json!({"roleRef": {"kind": "Role", "name": "one"}}),
            json!({"roleRef": {"kind": "Role", "name": "two"}}),
        ),
        (
            SECRET,
            "data",
            json!({"immutable": true, "data": {"k": "MQ=="}}),
            json!({"data": {"k": "Mg=="}}),
        ),
        (
            CONFIG_MAP,
            "data",
            json!({"immutable": true, "data": {"k": "1"}}),
            json!({"immutable": true, "data": {"k": "2"}}),
        ),
    ];
    let mut expected = Vec::new();
    for (kind, field, old, new) in sources {
        k.create(kind, "c3-b/x", old);
        expected.push((kind, field, k.create(kind, "c3-other/x", new)[field].take()));
        eventually(|| k.origin(kind, "c3-c/x"), "c3-b");
    }
    // A move changes the winner in one step, so the copy is never simply unwanted.
    k.set_parent("c3-c", "c3-other");
    for (kind, field, value) in expected {
        eventually(|| k.get(kind, "c3-c/x")[field].take(), value);
    }
}

#[test]
fn any_other_refusal_keeps_the_copy_and_becomes_a_condition() {
    let k = shared();
    k.namespace("c4-a");
    k.config_map("c4-a/x", "old", json!({}));
    k.subnamespace("c4-a", "c4-b");
    let copy = k.uid(CONFIG_MAP, "c4-b/x");

    // It answers 422 and speaks of immutability, just as the server does where we replace.
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE", "UPDATE"]});
    let only_here = json!({"matchLabels": {"kubernetes.io/metadata.name": "c4-b"}});
    k.create(
        POLICY,
        "c4",
        json!({"spec": {
            "matchConstraints": {"resourceRules": [rule], "namespaceSelector": only_here},
            "validations": [{"expression": "false", "message": "field is immutable here"}],
        }}),
    );
    k.create(
        POLICY_BINDING,
        "c4",
        json!({"spec": {"policyName": "c4", "validationActions": ["Deny"]}}),
    );
    eventually(|| k.dry_run().try_create(CONFIG_MAP, "c4-b/probe", json!({})).is_err(), true);

    k.patch(CONFIG_MAP, "c4-a/x", json!({"data": {"k": "new"}}));
    eventually(|| k.conditions("c4-b"), "PropagationFailed/CannotUpdateObject");
    eventually(|| k.conditions("c4-a"), "PropagationFailed/CannotPropagateObject");
    eventually(|| k.anchor_state("c4-a/c4-b"), "Ok False CannotUpdateObject");
    assert_contains(&k.messages("c4-b"), "field is immutable here");
    let event = r#"CannotUpdateObject ConfigMap/x: Could not write from source namespace "c4-a""#;
    eventually(|| k.events("c4-b").starts_with(event), true);
    let event =
        r#"CannotPropagateObject ConfigMap/x: Could not write to destination namespace "c4-b""#;
    eventually(|| k.events("c4-a").starts_with(event), true);

    k.delete(POLICY_BINDING, "c4");
    eventually(|| k.anchor_state("c4-a/c4-b"), "Ok True Ready");
    eventually(|| [k.conditions("c4-a"), k.conditions("c4-b")], [""; 2]);
    assert_eq!(k.get(CONFIG_MAP, "c4-b/x")["data"]["k"], "new");
    assert_eq!(k.uid(CONFIG_MAP, "c4-b/x"), copy);
}

#[test]
fn a_finalizer_on_a_copy_keeps_no_data_readable() {
    let k = shared();
    k.chain(&["c5d-a", "c5d-b"]);
    let (opt_in, data) =
        (json!({"annotations": {"propagate.hnc.x-k8s.io/all": "true"}}), json!({"k": "dg=="}));
    let tls = json!({"tls.crt": "dg==", "tls.key": "dg=="});
    let sources = [
        (SECRET, "plain", json!({"metadata": opt_in, "data": data})),
        (SECRET, "immutable", json!({"metadata": opt_in, "data": data, "immutable": true})),
        (SECRET, "tls", json!({"metadata": opt_in, "data": tls, "type": "kubernetes.io/tls"})),
        (CONFIG_MAP, "plain", json!({"data": data, "binaryData": {"b": "dg=="}})),
    ];
    for (kind, name, source) in &sources {
        let copy = format!("c5d-b/{name}");
        k.create(*kind, &format!("c5d-a/{name}"), source.clone());
        eventually(|| k.origin(*kind, &copy), "c5d-a");
        k.patch(*kind, &copy, json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    }
    k.set_parent("c5d-b", "");
    for (kind, name, _) in &sources {
        let content = || {
            let copy = k.get(*kind, &format!("c5d-b/{name}"));
            json!([copy["data"], copy["binaryData"]])
        };
        eventually(content, json!([null, null]));
    }
}

#[test]
fn a_finalizer_on_a_copy_keeps_no_access_alive() {
    let k = shared();
    k.chain(&["c5-a", "c5-b"]);
    let rules = json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]);
    k.create(ROLE, "c5-a/c5", json!({"rules": rules}));
    k.bind("c5-a/c5", "view");
    for (kind, field) in [(ROLE, "rules"), (BINDING, "subjects")] {
        eventually(|| k.origin(kind, "c5-b/c5"), "c5-a");
        k.patch(kind, "c5-b/c5", json!({"metadata": {"finalizers": ["example.com/hold"]}}));
        k.delete(kind, "c5-a/c5");
        eventually(|| k.get(kind, "c5-b/c5")[field].take(), Value::Null);
    }
    eventually(|| k.as_user("c5").may("get", "/pods", "c5-b"), false);
    eventually(|| k.messages("c5-b").matches("a finalizer holds it").count(), 2);

    // While it is held, it follows a source that comes back.
    k.bind("c5-a/c5", "view");
    eventually(|| k.as_user("c5").may("get", "/pods", "c5-b"), true);
    for kind in [ROLE, BINDING] {
        k.patch(kind, "c5-b/c5", json!({"metadata": {"finalizers": null}}));
    }
    eventually(|| k.conditions("c5-b"), "");
}
