//! Who may change a quota.

use super::*;

#[test]
fn a_team_can_divide_its_quota_but_not_raise_it() {
    let k = shared();
    k.chain(&["q7-org", "q7-team", "q7-dev"]);
    k.quota("q7-org/q", json!({"pods": 100}));
    k.quota("q7-team/q", json!({"pods": 10}));
    let team = k.admin_of("q7-team", "q7");
    let raise = json!({"spec": {"hard": {"pods": 1000}}});
    let owner = json!([{"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": "1"}]);
    for patch in [
        raise.clone(),
        json!({"status": {"used": {"pods": "-5"}}}),
        json!({"metadata": {"ownerReferences": owner}}),
    ] {
        assert_refused(
            team.try_patch(QUOTA, "q7-team/q", patch),
            403,
            r#"quotas in the parent namespace "q7-org""#,
        );
    }
    assert_refused(team.try_delete(QUOTA, "q7-team/q"), 403, "cannot delete this quota");
    team.label(QUOTA, "q7-team/q", "note", Some("harmless"));

    team.quota("q7-dev/q", json!({"pods": 2}));
    team.patch(QUOTA, "q7-dev/q", raise.clone());
    k.wait_for_limits("q7-dev", json!({"pods": "10"}));
    team.delete(QUOTA, "q7-dev/q");

    let org = k.admin_of("q7-org", "q7-lead");
    eventually(|| org.try_patch(QUOTA, "q7-team/q", raise.clone()).is_ok(), true);
    assert_refused(
        org.try_patch(QUOTA, "q7-org/q", raise.clone()),
        403,
        "quotas in every namespace",
    );
    k.allow("q7-lead", "hnc.x-k8s.io/hierarchicalresourcequotas", "");
    org.patch(QUOTA, "q7-org/q", raise);
}

#[test]
fn a_generated_resource_quota_is_for_those_with_rights_everywhere() {
    let k = shared();
    k.namespace("q8");
    k.quota("q8/q", json!({"pods": 1}));
    k.wait_for_limits("q8", json!({"pods": "1"}));
    k.allow("q8", "/resourcequotas", "q8");
    let (user, address) = (k.as_user("q8"), format!("q8/{GENERATED}"));
    let status = format!("/api/v1/namespaces/q8/resourcequotas/{GENERATED}/status");
    for refused in [
        user.try_delete(RESOURCE_QUOTA, &address),
        user.try_patch(RESOURCE_QUOTA, &address, json!({"metadata": {"labels": null}})),
        user.call("PATCH", &status, &json!({"status": {"used": {"pods": "0"}, "hard": null}})),
        user.try_create(RESOURCE_QUOTA, &format!("{address}-mine"), json!({})),
    ] {
        assert_refused(refused, 403, "only rights in every namespace can touch it");
    }
    user.create(RESOURCE_QUOTA, "q8/own", json!({}));
    user.delete(RESOURCE_QUOTA, "q8/own");

    let first = k.uid(RESOURCE_QUOTA, &address);
    k.allow("q8", "/resourcequotas", "");
    user.delete(RESOURCE_QUOTA, &address);
    k.wait_for_limits("q8", json!({"pods": "1"}));
    assert_ne!(k.uid(RESOURCE_QUOTA, &address), first);
}

#[test]
fn a_roots_admin_cannot_reach_its_quota_by_giving_it_a_parent() {
    let k = shared();
    ["q13-root", "q13-mine"].iter().for_each(|name| k.namespace(name));
    k.quota("q13-root/q", json!({"pods": 1}));
    k.wait_for_limits("q13-root", json!({"pods": "1"}));
    let user = k.admin_of("q13-root", "q13");
    k.admin_of("q13-mine", "q13");
    assert_refused(user.try_set_parent("q13-root", "q13-mine"), 403, "holds a quota");
    user.set_parent("q13-mine", "q13-root");

    let ledger =
        json!({"status": {"ledger": {"uid": k.uid(QUOTA, "q13-root/q"), "settled": 99_999_999}}});
    assert_refused(
        k.try_patch(QUOTA, "q13-root/q", ledger),
        403,
        "only Coppice writes status.ledger",
    );
}

#[test]
fn a_limit_on_resource_quotas_does_not_keep_an_ancestors_quota_out() {
    let k = shared();
    k.chain(&["q14-org", "q14-team"]);
    k.admin_of("q14-team", "q14").quota("q14-team/q", json!({"resourcequotas": 0}));
    k.wait_for_limits("q14-team", json!({"resourcequotas": "0"}));
    let scope = json!({"matchExpressions": [{"scopeName": "BestEffort", "operator": "Exists"}]});
    k.create(QUOTA, "q14-org/be", json!({"spec": {"hard": {"pods": 1}, "scopeSelector": scope}}));
    eventually(|| k.exists(RESOURCE_QUOTA, &format!("q14-team/{GENERATED}-be")), true);
    k.wait_for_limits("q14-team", json!({"resourcequotas": "0"}));
}
