//! The bindings and the quotas of a Tenant's rules.

use super::*;

fn rule(selector: Value, role: &str, subject: &str) -> Value {
    let bindings = [json!({"clusterRoleName": role, "subjects": [user(subject)]})];
    json!({"namespaceSelector": {"matchLabels": selector}, "permissions": {"bindings": bindings}})
}

#[test]
fn an_owners_rule_gives_a_role_and_a_quota_where_it_selects_and_takes_them_back() {
    let k = shared();
    let owner = k.tenant("rg", json!({}));
    let named = |name: &str| json!({"kubernetes.io/metadata.name": name});
    let spec = |name: &str, role: &str| {
        let mut rule = rule(named(name), role, "rg-cy");
        rule["quota"] = json!([{"name": "few", "hard": {"services": 1}}]);
        json!({"parent": "rg", "rules": [rule, {"quota": [{"name": "all", "hard": {"secrets": 9}}]}]})
    };
    let greedy = owner.try_create(TENANT, "rg-in", json!({"spec": spec("rg-in", "cluster-admin")}));
    assert_refused(greedy, 403, "cannot grant the ClusterRole");
    owner.create(TENANT, "rg-in", json!({"spec": spec("rg-in", "view")}));
    eventually(|| k.readiness(TENANT, "rg-in"), "True Ready");
    assert!(k.exists(QUOTA, "rg-in/coppice.tenant.rg-in.quota.all"));
    k.subnamespace("rg-in", "rg-in-a");

    let (cy, quota) = (k.as_user("rg-cy"), "coppice.tenant.rg-in.selected.few");
    let state = || {
        let has_quota = |at| k.exists(RESOURCE_QUOTA, &format!("{at}/{quota}"));
        ["rg-in", "rg-in-a"].map(|at| (cy.may("list", "/pods", at), has_quota(at)))
    };
    eventually(state, [(true, true), (false, false)]);
    let mut names = k.list(BINDING, "rg-in").into_iter().map(|it| text(&it["metadata"]["name"]));
    let binding = names.find(|it| it.contains(".selected.")).unwrap();
    assert_refused(
        owner.try_delete(BINDING, &format!("rg-in/{binding}")),
        403,
        "come from a Tenant",
    );
    let why = |at: &str| k.coppice(&format!("why resourcequota/{quota} -n {at}")).stdout;
    assert_contains(&why("rg-in"), r#"its namespaceSelector matches "rg-in""#);
    assert_contains(&why("rg-in-a"), r#"its namespaceSelector does not match "rg-in-a""#);

    eventually(|| owner.respec("rg-in", spec("rg-in-a", "view")).is_ok(), true);
    eventually(state, [(false, false), (true, true)]);

    assert_contains(&k.coppice("access user:rg-cy").success(), "tenant rg-in");
    k.coppice("tenant offboard rg user:rg-cy --yes").success();
    eventually(state, [(false, false), (false, true)]);
}
