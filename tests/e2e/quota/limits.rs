//! What a quota generates, counts and refuses.

use super::*;

fn pod(cpu: &str, deadline: Option<u32>) -> Value {
    let container = json!({"name": "main", "image": "task", "resources": {"limits": {"cpu": cpu, "memory": "512Mi"}}});
    json!({"spec": {"containers": [container], "activeDeadlineSeconds": deadline}})
}

#[test]
fn each_namespace_gets_the_tightest_limits_above_it() {
    let k = shared();
    k.chain(&["q1-a", "q1-b", "q1-c"]);
    k.quota("q1-a/one", json!({"secrets": 5, "requests.memory": "1Gi"}));
    k.quota("q1-a/two", json!({"pods": 3}));
    k.quota("q1-b/one", json!({"secrets": 50, "requests.memory": "1G"}));
    k.wait_for_limits("q1-a", json!({"secrets": "5", "requests.memory": "1Gi", "pods": "3"}));
    let below = json!({"secrets": "5", "requests.memory": "1G", "pods": "3"});
    k.wait_for_limits("q1-c", below.clone());
    let address = format!("q1-c/{GENERATED}");
    let metadata = k.get(RESOURCE_QUOTA, &address)["metadata"].take();
    assert_eq!(metadata["labels"], json!({"hnc.x-k8s.io/hrq": "true"}));
    assert_eq!(metadata["annotations"], json!({"propagate.hnc.x-k8s.io/none": "true"}));

    let patch = json!({"spec": {"hard": {"secrets": "99", "services": "1"}}});
    let warned = k
        .kubectl(&format!("patch resourcequota {GENERATED} -n q1-c --type merge -p {patch}"))
        .stderr;
    assert_contains(&warned, "this edit will be undone");
    eventually(|| k.get(RESOURCE_QUOTA, &address)["spec"]["hard"].take(), below);

    ["q1-a/one", "q1-a/two"].iter().for_each(|quota| k.delete(QUOTA, quota));
    k.wait_for_limits("q1-c", json!({"secrets": "50", "requests.memory": "1G"}));
    k.wait_for_limits("q1-a", Value::Null);
}

#[test]
fn usage_adds_up_and_only_growth_is_refused() {
    let k = shared();
    k.chain(&["q2-root", "q2-a"]);
    k.chain(&["q2-root", "q2-b"]);
    let hard = json!({"limits.cpu": "1", "requests.memory": "1Gi", "secrets": "2"});
    k.quota("q2-root/team", hard.clone());
    let user = k.admin_of("q2-root", "q2");
    for namespace in ["q2-a", "q2-b"] {
        k.wait_for_limits(namespace, hard.clone());
        eventually(
            || {
                user.dry_run()
                    .try_create(POD, &format!("{namespace}/probe"), pod("2", None))
                    .is_err_and(|r| r.message.contains("exceeded quota"))
            },
            true,
        );
    }
    user.create(POD, "q2-a/one", pod("600m", None));
    let refusal = r#"exceeded hierarchical quota in namespace "q2-root": "team", requested: limits.cpu=500m, used: limits.cpu=600m, limited: limits.cpu=1"#;
    assert_refused(user.try_create(POD, "q2-b/two", pod("500m", None)), 403, refusal);
    user.create(POD, "q2-b/two", pod("400m", None));

    let status = || {
        let mut status = k.get(QUOTA, "q2-root/team")["status"].take();
        status["ledger"] = status["ledger"]["reservations"].take();
        status
    };
    eventually(
        status,
        json!({
            "hard": hard,
            "used": {"limits.cpu": "1", "requests.memory": "1Gi", "secrets": "0"},
            "requestsSummary": "requests.memory: 1Gi/1Gi, secrets: 0/2",
            "limitsSummary": "limits.cpu: 1/1",
            "ledger": [],
        }),
    );
    assert_contains(&k.kubectl("get hrq -n q2-root").success(), "secrets: 0/2   limits.cpu: 1/1");

    // Over one limit, it can still grow in another, and what it releases is free again.
    k.patch(QUOTA, "q2-root/team", json!({"spec": {"hard": {"limits.cpu": "700m"}}}));
    user.create(SECRET, "q2-b/s", json!({}));
    user.delete(POD, "q2-a/one");
    eventually(|| k.used("q2-root/team", "limits.cpu"), "400m");
    user.create(POD, "q2-a/three", pod("300m", None));
}

#[test]
fn a_scoped_quota_counts_only_what_it_selects() {
    let k = shared();
    k.chain(&["q3-root", "q3-a"]);
    let scope =
        |name: &str| json!({"matchExpressions": [{"scopeName": name, "operator": "Exists"}]});
    let scoped = |name: &str, pods: u32| json!({"spec": {"hard": {"pods": pods}, "scopeSelector": scope(name)}});
    k.create(QUOTA, "q3-root/batch", scoped("Terminating", 1));
    k.create(QUOTA, "q3-a/batch", scoped("NotTerminating", 2));
    let scopes = |namespace: &str| {
        let counting = k
            .list(RESOURCE_QUOTA, namespace)
            .into_iter()
            .filter(|quota| !quota["status"]["hard"].is_null());
        counting
            .map(|quota| text(&quota["spec"]["scopeSelector"]["matchExpressions"][0]["scopeName"]))
            .collect::<Vec<_>>()
    };
    eventually(|| scopes("q3-root"), ["Terminating"]);
    eventually(|| scopes("q3-a"), ["Terminating", "NotTerminating"]);
    assert!(
        k.exists(RESOURCE_QUOTA, "q3-a/hrq.hnc.x-k8s.io-batch")
            && !k.exists(RESOURCE_QUOTA, "q3-a/hrq.hnc.x-k8s.io")
    );

    k.create(POD, "q3-root/job", pod("1", Some(60)));
    assert_refused(
        k.try_create(POD, "q3-a/job", pod("1", Some(60))),
        403,
        r#"quota in namespace "q3-root": "batch""#,
    );
    k.create(POD, "q3-a/server", pod("1", None));
    eventually(|| [k.used("q3-root/batch", "pods"), k.used("q3-a/batch", "pods")], ["1"; 2]);

    k.patch(QUOTA, "q3-root/batch", scoped("NotTerminating", 5));
    eventually(|| scopes("q3-a"), ["NotTerminating"]);
    eventually(
        || k.get(RESOURCE_QUOTA, "q3-root/hrq.hnc.x-k8s.io-batch")["status"]["used"]["pods"].take(),
        "0",
    );
}

#[test]
fn usage_follows_a_moved_subtree() {
    let k = shared();
    k.chain(&["q4-old", "q4-team", "q4-dev"]);
    k.namespace("q4-new");
    ["q4-team/x", "q4-dev/x", "q4-dev/y"]
        .iter()
        .for_each(|address| drop(k.try_spend(address).unwrap()));
    k.quota("q4-old/q", json!({"configmaps": 9}));
    k.quota("q4-new/q", json!({"configmaps": 2}));
    let used = || [k.used("q4-old/q", "configmaps"), k.used("q4-new/q", "configmaps")];
    eventually(used, ["3", "0"]);
    k.set_parent("q4-team", "q4-new");
    eventually(used, ["0", "3"]);
    assert_refused(k.try_spend("q4-new/x"), 403, "used: configmaps=3, limited: configmaps=2");
}

#[test]
fn a_new_subnamespaces_first_copies_are_counted() {
    let k = shared();
    k.namespace("q5");
    (0..5).for_each(|i| k.config_map(&format!("q5/c{i}"), "", json!({})));
    k.quota("q5/q", json!({"configmaps": 32}));
    k.wait_for_limits("q5", json!({"configmaps": "32"}));
    for i in 0..5 {
        k.subnamespace("q5", &format!("q5-{i}"));
        assert_eq!(
            k.get(RESOURCE_QUOTA, &format!("q5-{i}/{GENERATED}"))["status"]["used"]["configmaps"],
            "5"
        );
    }
    k.create(ANCHOR, "q5/q5-last", json!({}));
    eventually(|| k.anchor_state("q5/q5-last"), "Ok False CannotUpdateObject");
    eventually(
        || (k.used("q5/q", "configmaps"), k.list(CONFIG_MAP, "q5-last").len()),
        ("32".to_owned(), 2),
    );
}

#[test]
fn a_quota_that_kubernetes_would_not_take_is_refused_or_reported() {
    let k = shared();
    k.chain(&["q6-a", "q6-b"]);
    let user = k.admin_of("q6-a", "q6");
    let pods_only =
        json!({"matchExpressions": [{"scopeName": "BestEffort", "operator": "Exists"}]});
    for spec in [
        json!({"hard": {"unicorns": 1}}),
        json!({"hard": {"pods": "-1"}}),
        json!({"hard": {"pods": "1e1.5"}}),
        json!({"hard": {"secrets": 1}, "scopeSelector": pods_only}),
    ] {
        assert_refused(user.try_create(QUOTA, "q6-b/q", json!({"spec": spec})), 422, "spec.hard: ");
    }

    k.quota("kube-public/q6", json!({"pods": 1}));
    let patch = json!({"spec": {"hard": {"pods": 2}}});
    assert_contains(
        &k.kubectl(&format!("patch hrq q6 -n kube-public --type merge -p {patch}")).stderr,
        "has no effect",
    );

    k.exempt().quota("q6-a/q", json!({"unicorns": 1}));
    eventually(|| k.conditions("q6-b"), "PropagationFailed/CannotUpdateQuota");
    let event = "CannotWriteResourceQuota HierarchicalResourceQuota/q: could not create/update lower-level ResourceQuota";
    eventually(|| k.events("q6-a").starts_with(event), true);
    k.exempt().patch(QUOTA, "q6-a/q", json!({"spec": {"hard": {"unicorns": "1e1.5"}}}));
    eventually(
        || [k.conditions("q6-a"), k.conditions("q6-b")],
        ["PropagationFailed/UnreadableQuota", ""],
    );
}
