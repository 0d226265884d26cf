//! Rules, bindings and options.

use super::*;

fn enforce(enforce: Value) -> Outcome {
    one(json!({"data": {"cost": {"centre": 7}}, "rules": [{"enforce": enforce}]}))
}

fn labels(action: &str, labels: Value) -> Outcome {
    enforce(json!({"action": action, "metadata": [{"kinds": ["Pod"], "labels": labels}]}))
}

fn kept_labels(outcome: &Outcome) -> &Value {
    &outcome.spec("a")["rules"][0]["enforce"]["metadata"][0]["labels"]
}

#[test]
fn references_become_placeholders_or_their_values() {
    let outcome = labels(
        "allow",
        json!({
            "{{ .tenant.metadata.name }}.test/id": {
                "managed": "{{$.tenant.metadata.name}}-{{ .namespace.metadata.name }}",
                "values": [{"exp": "^ {{- .tenant.metadata.name -}} -"}],
            },
            "centre": {"default": "c{{ $.tenant.spec.data.cost.centre }}"},
        }),
    );
    assert_eq!(outcome.losses(), [""; 0]);
    assert_eq!(
        kept_labels(&outcome),
        &json!({
            "a.test/id": {
                "managed": "{{ tenant.name }}-{{ namespace }}",
                "values": [{"exp": "^{{ tenant.name }}-"}],
            },
            "centre": {"default": "c7"},
        })
    );
    assert!(outcome.says("managed is set at admission"));
}

#[test]
fn a_key_that_cannot_be_translated_is_left_out_alone() {
    for (key, rule, why) in [
        ("k", json!({"default": "{{ .tenant.metadata.name | upper }}"}), "needs Go's templates"),
        ("k", json!({"default": "{{ .tenant.spec.data.absent }}"}), "needs Go's templates"),
        ("k", json!({"managed": "a\nb"}), "a tab or a line break"),
        ("k", json!({"values": [{"negate": true}]}), "it would match every value"),
        ("{{ .namespace.metadata.name }}", json!({}), "does not fill in the namespace's name"),
        ("a.test/*", json!({"required": true}), "a key that is no pattern"),
        ("coppice.dev/tenant", json!({"managed": "b"}), "Coppice's own"),
    ] {
        let outcome = labels("allow", json!({key: rule, "other": {"required": true}}));
        assert!(outcome.losses().concat().contains(why), "{key}: {:?}", outcome.lines);
        assert_eq!(kept_labels(&outcome), &json!({"other": {"required": true}}));
    }
}

#[test]
fn a_deny_without_values_forbids_no_key_that_its_author_wants() {
    let keys = json!({"a": {"managed": "b", "required": true}, "b": {"required": true}, "c": {}});
    let outcome = labels("deny", keys);
    assert_eq!(kept_labels(&outcome), &json!({"a": {"managed": "b"}, "c": {}}));
    assert!(outcome.says("labels.b: left out"));
    assert!(outcome.says("labels.c: without values it matches the key"));
    let audited = labels("audit", json!({"a": {"default": "b"}}));
    assert!(audited.losses().concat().ends_with("nothing is filled in under audit"));
}

#[test]
fn a_part_goes_with_its_last_matcher_or_key() {
    let outcome = enforce(json!({
        "ingress": {"types": ["Ingress"], "hostnames": [{"exp": "{{ .tenant.status.size }}"}]},
        "metadata": [{"kinds": ["Pod"], "labels": {"coppice.dev/tenant": {}}}],
    }));
    assert_eq!(outcome.paths("unsupported").len(), 2);
    assert_eq!(outcome.spec("a")["rules"][0]["enforce"], json!({"metadata": []}));
}

#[test]
fn groups_and_kinds_take_no_partial_pattern() {
    let entry =
        |groups: Value, kind| json!({"apiGroups": groups, "kinds": [kind], "labels": {"a": {}}});
    let good = entry(json!(["", "apps/*", "*"]), "*");
    let outcome =
        enforce(json!({"metadata": [entry(json!(["*.io"]), "A"), good, entry(json!([]), "*Set")]}));
    let path = "spec.rules[0].enforce.metadata";
    assert_eq!(outcome.paths("unsupported"), [format!("{path}[0]"), format!("{path}[2]")]);
    let kept = &outcome.spec("a")["rules"][0]["enforce"]["metadata"];
    assert_eq!(kept, &json!([entry(json!(["v1", "apps", "*"]), "*")]));
}

#[test]
fn a_quota_stays_shared_unless_its_selector_narrows_it() {
    let rule = |labels: Value| {
        let quota = json!({"name": "q", "hard": {"cpu": 0.5, "pods": 3}});
        json!({"namespaceSelector": {"matchLabels": labels}, "quota": [quota]})
    };
    let rules = [rule(json!({NAMESPACE_LABEL: "a"})), rule(json!({"env": "prod"}))];
    let outcome = one(json!({"rules": rules}));
    let shared = json!({"quota": [{"name": "q", "hard": {"cpu": "0.5", "pods": 3}}]});
    assert_eq!(outcome.spec("a")["rules"][0], shared);
    assert!(outcome.says("spec.rules[1].quota: with a") && !outcome.says("spec.rules[0].quota"));
}

#[test]
fn each_namespaces_own_account_is_bound_by_an_object() {
    let account = |namespace: Value| json!({"kind": "ServiceAccount", "name": "ci-{{ .tenant.metadata.name }}", "namespace": namespace});
    let subjects = [account("{{ .namespace.metadata.name }}".into()), account("flux".into())];
    let selector = json!({"matchLabels": {"env": "dev"}});
    let bindings = [json!({"clusterRoleName": "capsule-namespace-deleter", "subjects": subjects})];
    let outcome = one(json!({
        "additionalRoleBindings": [{"clusterRoleName": "view", "subjects": [account(Value::Null)]}],
        "rules": [{"namespaceSelector": selector, "permissions": {"bindings": bindings}}],
    }));
    let spec = outcome.spec("a");
    assert_eq!((outcome.losses(), &spec["additionalRoleBindings"]), (vec![], &json!([])));
    assert_eq!(
        spec["rules"][0]["permissions"]["bindings"],
        json!([{
            "clusterRoleName": "coppice-namespace-deleter",
            "subjects": [{"kind": "ServiceAccount", "name": "ci-a", "namespace": "flux"}],
        }])
    );
    let summary = |it: &Value| {
        let binding = &it["manifest"];
        json!([
            it["namespaceSelector"],
            binding["roleRef"]["name"],
            binding["subjects"][0]["namespace"]
        ])
    };
    assert_eq!(
        Value::from_iter(spec["objects"].as_array().unwrap().iter().map(summary)),
        json!([
            [null, "view", "{{ namespace }}"],
            [selector, "coppice-namespace-deleter", "{{ namespace }}"],
        ])
    );
}

#[test]
fn proxy_settings_are_a_loss_unless_they_only_list_classes() {
    let settings = [("StorageClasses", "List"), ("StorageClasses", "Delete"), ("Nodes", "List")]
        .map(|(kind, operation)| json!({"kind": kind, "operations": [operation]}));
    let outcome =
        one(json!({"owners": [{"kind": "User", "name": "ann", "proxySettings": settings}]}));
    let path = "spec.owners[0].proxySettings";
    assert_eq!(outcome.paths("unsupported"), [format!("{path}[1]"), format!("{path}[2]")]);
    assert!(outcome.says("proxySettings: left out; `coppice proxy`"));
}
