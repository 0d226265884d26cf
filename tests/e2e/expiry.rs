//! Subnamespaces that expire.

use crate::harness::*;

const EXPIRE_AFTER: &str = "coppice.dev/expire-after";

fn expiring(period: &str) -> Value {
    json!({"metadata": {"annotations": {EXPIRE_AFTER: period}}})
}

/// The reasons and messages of the Events about an anchor.
fn announced(k: &Api, parent: &str, name: &str) -> String {
    let about = k.list(EVENT, parent).into_iter().filter(|it| it["involvedObject"]["name"] == name);
    about.map(|it| format!("{}: {}\n", text(&it["reason"]), text(&it["message"]))).collect()
}

#[track_caller]
fn wait_for_event(k: &Api, parent: &str, name: &str, fragment: &str) {
    eventually(|| Some(announced(k, parent, name)).filter(|it| !it.contains(fragment)), None);
}

fn is_going(k: &Api, namespace: &str) -> bool {
    k.get(NAMESPACE, namespace)["status"]["phase"] != "Active"
}

#[test]
fn a_preview_shows_its_deadline_can_be_extended_and_then_goes() {
    let k = shared();
    let owner = k.tenant("ex", json!({}));
    let hns = |args: &str| k.hns(&format!("{args} --as ex-owner")).success();
    assert_contains(&hns("create ex-pr -n ex --expire-after 72h --wait"), "It expires at 20");
    assert_contains(&hns("tree ex"), "[s] ex-pr [expires in ");
    assert_contains(&hns("tree ex-pr"), "ex-pr [expires in ");
    assert_contains(&hns("describe ex"), "- ex-pr (subnamespace): expires in ");
    assert_contains(&hns("describe ex-pr"), "Expiry: expires in ");
    wait_for_event(&owner, "ex", "ex-pr", r#"ExpiryScheduled: Subnamespace "ex-pr" expires at "#);

    let shortened = k.kubectl(&format!(
        "annotate subnamespaceanchor ex-pr -n ex {EXPIRE_AFTER}=30m --overwrite"
    ));
    assert_contains(&shortened.stderr, "counts from the anchor's creation");
    wait_for_event(&owner, "ex", "ex-pr", "ExpiresSoon");
    owner.annotate(ANCHOR, "ex/ex-pr", EXPIRE_AFTER, Some("20d12h"));
    assert_contains(&hns("tree ex"), "expires in 20d");
    k.subnamespace("ex", "ex-dev");
    k.hns("reparent ex-pr --parent ex-dev").success();
    eventually(|| hns("tree ex").contains("expires in 20d"), true);
    owner.annotate(ANCHOR, "ex-dev/ex-pr", EXPIRE_AFTER, None);
    eventually(
        || k.get(ANCHOR, "ex-dev/ex-pr")["status"]["conditions"].as_array().unwrap().len(),
        1,
    );
    assert!(!is_going(k, "ex-pr"));

    // Only a timer can bring this one about.
    owner.create(ANCHOR, "ex/ex-brief", expiring("4s"));
    wait_for_event(&owner, "ex", "ex-brief", "Expired: ");
    eventually(|| is_going(k, "ex-brief"), true);
}

#[test]
fn an_expiry_waits_for_what_would_stop_a_deletion() {
    let k = shared();
    k.namespace("ey");
    for name in ["ey-protected", "ey-parent", "ey-graced"] {
        k.subnamespace("ey", name);
    }
    k.subnamespace("ey-parent", "ey-child");
    k.label(NAMESPACE, "ey-protected", "coppice.dev/protect", Some("self"));
    k.label(NAMESPACE, "ey-graced", "coppice.dev/deletion-grace", Some("24h"));
    k.tenant("ey-frozen", json!({}));
    k.subnamespace("ey-frozen", "ey-frozen-pr");
    k.patch(TENANT, "ey-frozen", json!({"spec": {"cordoned": true}}));
    eventually(
        || k.get(NAMESPACE, "ey-frozen-pr")["metadata"]["labels"]["coppice.dev/cordoned"].is_null(),
        false,
    );

    for (parent, name, why) in [
        ("ey", "ey-protected", "is protected by coppice.dev/protect"),
        ("ey", "ey-parent", r#"namespace "ey-child" is below it"#),
        ("ey-frozen", "ey-frozen-pr", "is cordoned"),
    ] {
        k.annotate(ANCHOR, &format!("{parent}/{name}"), EXPIRE_AFTER, Some("1s"));
        wait_for_event(k, parent, name, why);
        assert_contains(&k.hns(&format!("describe {name}")).success(), why);
        assert!(!is_going(k, name));
    }
    k.annotate(ANCHOR, "ey/ey-graced", EXPIRE_AFTER, Some("1s"));
    eventually(|| k.exists(ANCHOR, "ey/ey-graced"), false);
    assert!(!is_going(k, "ey-graced"));
    k.hns("undelete ey-graced").success();
    assert!(k.get(ANCHOR, "ey/ey-graced")["metadata"]["annotations"][EXPIRE_AFTER].is_null());

    k.label(NAMESPACE, "ey-protected", "coppice.dev/protect", None);
    eventually(|| is_going(k, "ey-protected"), true);
}

#[test]
fn an_expiry_must_be_a_duration_from_someone_who_may_delete() {
    let k = shared();
    k.namespace("ez");
    k.subnamespace("ez", "ez-pr");
    for period in ["3 days", "0s", ""] {
        assert_refused(
            k.try_patch(ANCHOR, "ez/ez-pr", expiring(period)),
            422,
            "a duration such as",
        );
    }
    assert_contains(&k.hns("create ez-new -n ez --expire-after soon").stderr, "a duration such as");

    let rule = json!({"apiGroups": ["hnc.x-k8s.io"], "resources": [ANCHOR.1], "verbs": ["patch"]});
    k.create(ROLE, "ez/labeller", json!({"rules": [rule]}));
    let binding = json!({"roleRef": {"kind": "Role", "name": "labeller"}, "subjects": [{"kind": "User", "name": "ez-bo"}]});
    k.create(BINDING, "ez/labeller", binding);
    let bo = k.as_user("ez-bo");
    eventually(|| bo.may("patch", "hnc.x-k8s.io/subnamespaceanchors", "ez"), true);
    assert_refused(
        bo.try_patch(ANCHOR, "ez/ez-pr", expiring("1s")),
        403,
        "needs the right to delete",
    );
}
