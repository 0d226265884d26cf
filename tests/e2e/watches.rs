//! Watches that the controller may not make, and watches that are ahead of a restored etcd.

use std::collections::BTreeMap;

use crate::harness::{packages::*, *};

const GIZMO: Kind = Kind("example.com/v1", "gizmos", "Gizmo");

/// RBAC cannot deny, so this grants `list` and `watch` on every other resource by name.
fn forbid_watching(k: &Cluster, forbidden: Kind) {
    let mut groups: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let names = k.kubectl("api-resources -o name").success();
    for name in names.lines() {
        let (plural, group) = name.split_once('.').unwrap_or((name, ""));
        groups.entry(group).or_default().extend((plural != forbidden.1).then_some(plural));
    }
    let others = ["get", "create", "update", "patch", "delete", "bind", "escalate"];
    let rule = |(group, plurals)| json!({"apiGroups": [group], "resources": plurals, "verbs": ["list", "watch"]});
    let rules = (groups.into_iter().filter(|(_, plurals)| !plurals.is_empty()).map(rule))
        .chain([json!({"apiGroups": ["*"], "resources": ["*"], "verbs": others})]);
    k.patch(CLUSTER_ROLE, "coppice-controller", json!({"rules": rules.collect::<Value>()}));
    let group = forbidden.0.rsplit_once('/').unwrap_or_default().0;
    eventually(|| k.exempt().may("list", &format!("{group}/{}", forbidden.1), ""), false);
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn one_broken_watch_stops_no_revocation_and_is_named() {
    let mut k = Cluster::new();
    k.start(&[]);
    k.chain(&["plain", "plain-child"]);
    k.subnamespace("plain", "plain-sub");
    k.tenant("team", json!({"resourceQuotas": {"items": [{"hard": {"secrets": "5"}}]}}));
    let owner = json!({"metadata": {"labels": {"coppice.dev/tenant": "team"}}, "spec": {"kind": "User", "name": "bo"}});
    k.create(TENANT_OWNER, "bo", owner);
    k.subnamespace("team", "team-sub");
    k.publish("gizmos.1.0.0", &[vec![crd(GIZMO, &[])], operator(GIZMO, "a")].concat(), json!({}));
    k.install_package("team/gizmos", "gizmos.1.0.0");
    let kinds = [PACKAGE, INSTALL, TENANT, TENANT_OWNER, QUOTA, RESOURCE_QUOTA, ANCHOR, CONFIG];
    let has_access = |k: &Api, user: &str| {
        [("/pods", "plain-child"), ("/pods", "plain-sub"), ("example.com/gizmos", "team-sub")]
            .map(|(resource, namespace)| k.as_user(user).may("get", resource, namespace))
    };
    for kind in kinds {
        ["plain", "team"].iter().for_each(|root| k.bind(&format!("{root}/{}", kind.1), "view"));
        eventually(|| has_access(&k, kind.1), [true; 3]);
    }
    eventually(|| metric(k.probe_port, "coppice_queue_depth"), Some(0.0));

    let earlier = k.writes().len();
    for kind in kinds {
        let plural = kind.1;
        k.stop();
        forbid_watching(&k, kind);
        // This waits for the replica to be ready, and for its webhooks to answer.
        k.start(&[]);
        ["plain", "team"].iter().for_each(|root| k.delete(BINDING, &format!("{root}/{plural}")));
        eventually(|| has_access(&k, plural), [false; 3]);
        assert!(k.as_user("bo").may("get", "example.com/gizmos", "team-sub"), "{plural}");
        k.dry_run().set_parent("plain-child", "");

        if plural != CONFIG.1 {
            let condition = format!("OutOfSync/Unknown: {plural}");
            eventually(|| k.config_conditions().contains(&condition), true);
        }
        let doctor = k.coppice("doctor");
        assert_contains(&doctor.stdout, &format!("The controller cannot watch {plural}"));
        assert_contains(&doctor.stdout, "it may not list them");
        assert_eq!(doctor.code, Some(1));
        let stale = format!("coppice_watch_staleness_seconds{{resource=\"{plural}");
        let page = metrics(k.probe_port);
        let series = page.lines().find(|line| line.starts_with(&stale)).unwrap();
        assert!(!series.ends_with(" 0.0"), "{series}");

        // Each namespace's own limit holds meanwhile, as it does while no replica answers.
        k.create(SECRET, &format!("team-sub/{plural}"), json!({}));
        k.delete(SECRET, &format!("team-sub/{plural}"));
        let used = || k.get(RESOURCE_QUOTA, "team-sub/hrq.hnc.x-k8s.io")["status"]["used"].take();
        eventually(used, json!({"secrets": "0"}));
        if plural == TENANT.1 {
            let anchor = k.try_create(ANCHOR, "team/team-new", json!({}));
            assert_refused(anchor, 503, "until it can watch tenants.coppice.dev again");
        }
    }
    let is_expected = |write: &String| {
        let is_revocation = kinds.iter().any(|kind| write.ends_with(&format!("/{}", kind.1)));
        write.starts_with("delete rolebindings") && is_revocation
            || write.ends_with("/coppice.package.view") && write.contains(" rolebindings ")
            || write.starts_with("patch hncconfigurations")
            || write.starts_with("patch hierarchicalresourcequotas")
            || write.starts_with("patch resourcequotas")
    };
    let unexpected = k.writes().into_iter().skip(earlier).filter(|write| !is_expected(write));
    assert_eq!(unexpected.collect::<Vec<_>>(), [""; 0]);

    // Access to a package's kinds also mirrors the cluster's bindings, as they were last seen.
    k.stop();
    k.install();
    k.start(&[]);
    k.bind("team/late", "view");
    let is_mirrored = |k: &Api| k.as_user("late").may("get", "example.com/gizmos", "team-sub");
    eventually(|| is_mirrored(&k), true);
    forbid_watching(&k, CLUSTER_BINDING);
    k.plane.restart_apiserver().unwrap();
    eventually(|| k.config_conditions().contains("OutOfSync/Unknown: clusterrolebindings"), true);
    k.delete(BINDING, "team/late");
    eventually(|| is_mirrored(&k), false);

    // Without the tree no replica gets ready, and one must still lead to say why.
    k.stop();
    forbid_watching(&k, HIERARCHY);
    let kubeconfig = k.kubeconfig(&k.token("coppice-system", "coppice"));
    k.spawn(&["--enable-leader-election", "--kubeconfig", kubeconfig.to_str().unwrap()]);
    eventually(|| k.config_conditions().contains("nothing is copied or revoked"), true);
    k.install();
    eventually(|| k.config_conditions(), "");
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn after_etcd_goes_back_to_a_snapshot_the_controller_lists_again() {
    let mut k = Cluster::new();
    k.start(&[]);
    k.namespace("top");
    k.subnamespace("top", "kept");
    k.bind("top/revoked-later", "view");
    eventually(|| k.origin(BINDING, "kept/revoked-later"), "top");
    k.plane.snapshot_etcd().unwrap();

    // Far enough for the restored etcd not to catch up by itself.
    (0..300).for_each(|i| k.label(NAMESPACE, "top", "count", Some(&i.to_string())));
    k.delete(BINDING, "top/revoked-later");
    k.bind("top/lost", "view");
    eventually(|| k.origin(BINDING, "kept/lost"), "top");

    // A controller that sleeps through the outage meets no failed request to warn it.
    let controller = k.controller.as_ref().unwrap();
    signal(controller, Signal::STOP);
    k.plane.restore_etcd().unwrap();
    signal(k.controller.as_ref().unwrap(), Signal::CONT);
    // The API server is ready before it has compiled the admission policies.
    let takes_writes =
        |k: &Api| k.dry_run().try_create(CONFIG_MAP, "default/probe", json!({})).is_ok();
    eventually(|| takes_writes(&k), true);
    k.bind("top/new", "view");
    eventually(|| k.origin(BINDING, "kept/new"), "top");
    assert_contains(&k.log(), "etcd has gone back to revision");
    let origins = ["kept/revoked-later", "kept/lost"].map(|copy| k.origin(BINDING, copy));
    assert_eq!(origins, ["top", "none"]);

    // One that sees the outage lists again, even if etcd has only lost a moment.
    k.plane.snapshot_etcd().unwrap();
    k.delete(BINDING, "top/new");
    eventually(|| k.origin(BINDING, "kept/new"), "none");
    k.plane.restore_etcd().unwrap();
    eventually(|| takes_writes(&k), true);
    k.delete(BINDING, "top/new");
    eventually(|| k.origin(BINDING, "kept/new"), "none");
}
