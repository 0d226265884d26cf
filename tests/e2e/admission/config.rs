//! The HNCConfiguration.

use crate::harness::*;

#[test]
fn entries_are_checked_only_where_they_change() {
    let k = exclusive();
    k.allow("j1", "hnc.x-k8s.io/hncconfigurations", "");
    let user = k.as_user("j1").dry_run();
    let with =
        |entries: Value| user.try_patch(CONFIG, "config", json!({"spec": {"resources": entries}}));
    for (entry, fragment) in [
        ("unicorns", "is not found"),
        ("nodes", "is not namespaced"),
        ("rolebindings", "already has a mode"),
        ("limitrange", "already has a mode"),
    ] {
        let expected = format!(r#"spec.resources[1]: Resource "{entry}" of group "" {fragment}"#);
        assert_refused(
            with(json!([{"resource": "limitranges"}, {"resource": entry}])),
            422,
            &expected,
        );
    }
    assert_refused(user.try_delete(CONFIG, "config"), 403, "cannot delete the HNCConfiguration");

    k.configure(json!([{"resource": "unicorns"}]));
    with(json!([{"resource": "limitranges"}, {"resource": "unicorns"}])).unwrap();
}

#[test]
fn every_change_of_mode_is_checked_for_collisions() {
    let k = exclusive();
    k.allow("j2", "hnc.x-k8s.io/hncconfigurations", "");
    k.chain(&["j2-a", "j2-b"]);
    ["j2-a/bot", "j2-b/bot"].iter().for_each(|account| drop(k.create(ACCOUNT, account, json!({}))));
    let entries = |mode: Value| json!([{"resource": "serviceaccounts", "mode": mode}]);
    let set = |mode: Value| {
        k.as_user("j2").try_patch(CONFIG, "config", json!({"spec": {"resources": entries(mode)}}))
    };
    let collision = r#"would overwrite these objects: serviceaccounts/bot in "j2-b". "#;

    for from in ["Ignore", "Remove", "AllowPropagate"] {
        set(json!(from)).unwrap();
        assert_refused(set(json!("Propagate")), 409, collision);
        assert_refused(set(Value::Null), 409, collision);
    }
    k.delete(ACCOUNT, "j2-b/bot");
    set(Value::Null).unwrap();
    eventually(|| k.origin(ACCOUNT, "j2-b/bot"), "j2-a");
}
