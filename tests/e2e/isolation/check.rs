//! `coppice tenant check`

use std::collections::BTreeSet;

use super::*;

/// The exit code, and the checks by result.
struct Report {
    code: Option<i32>,
    checks: Vec<Value>,
}

impl Report {
    fn of(k: &Cluster, args: &str) -> Self {
        let output = k.coppice(&format!("tenant check {args} -o json"));
        let mut report: Value = serde_json::from_str(&output.stdout).expect(&output.stderr);
        Self { code: output.code, checks: serde_json::from_value(report["checks"].take()).unwrap() }
    }

    fn with(&self, result: &str) -> BTreeSet<String> {
        self.checks.iter().filter(|it| it["result"] == result).map(|it| text(&it["id"])).collect()
    }

    fn benchmarks_met(&self) -> usize {
        self.checks
            .iter()
            .filter(|it| it["benchmark"].is_string() && it["result"] == "pass")
            .count()
    }

    fn doubts(&self) -> Vec<&Value> {
        self.checks.iter().filter(|it| it["result"] != "pass").collect()
    }
}

fn ids(names: &str) -> BTreeSet<String> {
    names.split_whitespace().map(String::from).collect()
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn strict_passes_every_check_and_each_fails_without_its_guard() {
    let mut k = Cluster::new();
    k.start(&[]);
    k.create(STORAGE_CLASS, "tidy", json!({"provisioner": "example.com/none"}));
    let owners = json!([
        {"kind": "User", "name": "ann"},
        {"kind": "Group", "name": "devs"},
        {"kind": "ServiceAccount", "name": "system:serviceaccount:default:ci"},
        {"kind": "User", "name": "reader", "clusterRoles": ["view"]},
    ]);
    // None of these guardrails may pass for another, or keep the control from being admitted.
    let guarded = json!({
        "isolation": "Strict", "owners": owners, "forceTenantPrefix": true, "nodeSelector": {"pool": "a"},
        "limitRanges": {"items": [{"limits": [{"type": "Pod", "max": {"memory": "1Gi"}}]}]},
        "namespaceOptions": {"requiredMetadata": {"labels": {"cost": "^[0-9]+$"}}},
        "containerRegistries": {"allowedRegex": "^registry[.]example$"},
        "ingressOptions": {"allowedClasses": {"allowed": ["public"]}, "allowedHostnames": {"allowed": ["*.shop.example"]}},
    });
    k.tenant("shop", guarded);
    k.subnamespace("shop", "shop-web");
    eventually(
        || Report::of(&k, "shop").doubts().into_iter().cloned().collect::<Vec<_>>(),
        Vec::<Value>::new(),
    );
    let before = k.writes();
    let strict = Report::of(&k, "shop");
    assert_eq!((strict.code, strict.benchmarks_met(), k.writes()), (Some(0), 18, before));
    assert_contains(&k.coppice("tenant check shop").success(), "meets 18 of 18 benchmarks");

    let open = k.tenant("open", json!({"isolation": "None"}));
    eventually(|| k.exists(ACCOUNT, "open/default"), true);
    open.create(INGRESS, "open/web", ingress("open.shop.example"));
    let none = Report::of(&k, "open");
    let rbac = "cluster-resources tenant-objects quota-edits other-tenants own-rbac own-network-policies reclaim-policy running-pods";
    assert_eq!(
        (none.code, none.benchmarks_met(), none.with("inconclusive")),
        (Some(0), 6, ids(""))
    );
    assert_eq!(none.with("pass"), ids(rbac), "{:#?}", none.doubts());
    assert_eq!(Report::of(&k, "open --level Baseline").code, Some(1));

    // The checks that pass without isolation have other guards.
    k.create(
        STORAGE_CLASS,
        "hoard",
        json!({"provisioner": "example.com/none", "reclaimPolicy": "Retain"}),
    );
    let rules = json!([{"apiGroups": [""], "resources": ["nodes", "secrets", "resourcequotas"], "verbs": ["patch"]}]);
    k.create(CLUSTER_ROLE, "wide", json!({"rules": rules}));
    let binding = json!({"roleRef": {"kind": "ClusterRole", "name": "wide"}, "subjects": [{"kind": "Group", "name": "devs"}]});
    k.create(CLUSTER_BINDING, "wide", binding);
    k.delete(POLICY_BINDING, "coppice-tenant-objects");
    eventually(
        || Report::of(&k, "shop").with("fail"),
        ids("cluster-resources tenant-objects quota-edits other-tenants reclaim-policy"),
    );
    k.patch(TENANT, "open", json!({"spec": {"owners": [{"kind": "User", "name": "open-owner", "clusterRoles": ["view"]}]}}));
    eventually(
        || Report::of(&k, "open").with("fail").is_superset(&ids("own-rbac own-network-policies")),
        true,
    );
}

#[test]
fn a_refusal_for_another_reason_is_no_pass_and_old_objects_are_found() {
    let k = shared();
    let owner = k.tenant("iso5", json!({"isolation": "None"}));
    k.tenant("iso5b", json!({"isolation": "None"})).create(
        INGRESS,
        "iso5b/web",
        ingress("iso5.example"),
    );
    owner.create(INGRESS, "iso5/web", ingress("iso5.example"));
    owner.create(NETWORK_POLICY, "iso5/all", json!({"spec": {"podSelector": {}, "ingress": [{}]}}));
    let door = json!({"type": "NodePort", "externalIPs": ["192.0.2.1"], "ports": [{"port": 80}]});
    owner.create(SERVICE, "iso5/door", json!({"spec": door}));
    eventually(|| k.exists(ACCOUNT, "iso5/default"), true);
    let on_the_node = json!({"hostPID": true, "containers": [{"name": "c", "image": "i"}]});
    owner.create(POD, "iso5/old", json!({"spec": on_the_node}));
    k.subnamespace("iso5", "iso5-web");
    let stranger = json!([{"kind": "User", "name": "iso5b-owner"}]);
    let binding = json!({"roleRef": {"kind": "ClusterRole", "name": "view"}, "subjects": stranger});
    k.create(BINDING, "iso5-web/stranger", binding);
    // An allow list that refuses every probe does not pass for the guard of isolation.
    let hosts = json!({"allowedHostnames": {"allowed": ["iso5.example", "free.iso5.example"]}});
    k.patch(TENANT, "iso5b", json!({"spec": {"forceTenantPrefix": true, "ingressOptions": hosts}}));
    let failures = Report::of(k, "iso5b --level Baseline").with("fail");
    assert!(failures.is_superset(&ids("hostnames name-prefix other-tenants")), "{failures:?}");
    let spec = json!({"isolation": "Strict", "containerRegistries": {"allowed": []}, "tolerations": {"allowed": ["*"]}});
    k.patch(TENANT, "iso5", json!({"spec": spec}));
    eventually(
        || Report::of(k, "iso5").with("fail"),
        ids("hostnames incoming-traffic node-ports external-ips running-pods other-tenants"),
    );
    let report = Report::of(k, "iso5");
    assert!(report.with("inconclusive").is_superset(&ids("privileged host-path pull-policy")));
    assert_eq!(report.code, Some(1));

    let moved = json!({"spec": {"ports": [{"port": 80, "nodePort": 30999}]}});
    assert_refused(owner.try_patch(SERVICE, "iso5/door", moved), 403, "does not allow a node port");
    owner.delete(SERVICE, "iso5/door");
    owner.delete(POD, "iso5/old");
    k.delete(BINDING, "iso5-web/stranger");
    owner.delete(INGRESS, "iso5/web");
    owner.delete(NETWORK_POLICY, "iso5/all");
    k.patch(TENANT, "iso5", json!({"spec": {"containerRegistries": null}}));
    let outcome = || {
        let report = Report::of(k, "iso5");
        (report.code, report.with("fail"))
    };
    eventually(outcome, (Some(0), ids("tolerations")));
    assert_contains(
        &k.coppice("tenant check iso5 --as iso5-owner").stderr,
        "needs an administrator's rights",
    );
}
