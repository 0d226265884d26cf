//! Metrics, alert rules, logs and `coppice doctor`.

use base64::prelude::{BASE64_STANDARD, Engine};
use coppice_sandbox::free_port;

use crate::harness::*;

const ALERTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/charts/coppice/files/alerts.yaml");

#[test]
fn metrics_follow_the_cluster_and_the_alerts_use_them() {
    let mut k = exclusive();
    let port = free_port().unwrap();
    k.start(&[&format!("--metrics-addr=127.0.0.1:{port}"), "--suppress-object-tags=false"]);
    let value = |series: &str| metric(port, series).expect(series);
    let of_bindings = |name: &str| {
        value(&format!(
            r#"hnc_reconcilers_object_{name}{{GroupKind="RoleBinding.rbac.authorization.k8s.io"}}"#
        ))
    };
    eventually(|| value("coppice_queue_depth"), 0.0);
    let figures = || {
        let delays = value("coppice_propagation_delay_seconds_count");
        [of_bindings("writes_total"), of_bindings("overwrites_total"), delays]
    };
    let before = figures();
    k.chain(&["m1-a", "m1-b", "m1-c"]);
    k.bind("m1-a/alice", "view");
    eventually(|| k.holders(BINDING, "alice", &["m1-b", "m1-c"]), "m1-b m1-c");
    k.patch(BINDING, "m1-a/alice", json!({"subjects": []}));
    eventually(figures, [before[0] + 4.0, before[1] + 2.0, before[2] + 4.0]);
    assert!(of_bindings("total") >= 4.0 && of_bindings("concurrent_peak") >= 1.0);
    for name in ["total", "concurrent_peak", "hierconfig_writes_total", "namespace_writes_total"] {
        assert!(value(&format!("hnc_reconcilers_hierconfig_{name}")) >= 1.0, "{name}");
    }
    assert!(
        value(r#"coppice_admission_duration_seconds_count{webhook="hierarchyconfigurations"}"#)
            >= 2.0
    );
    assert!(
        value(r#"coppice_admission_wait_seconds_sum{webhook="hierarchyconfigurations"}"#) > 0.0
    );
    assert!(value("coppice_certificate_expiry_timestamp_seconds") > 2e9);
    assert_eq!(value("coppice_leader"), 1.0);

    let cycles = r#"hnc_namespace_conditions{Condition="ActivitiesHalted",Reason="InCycle"}"#;
    let before = value(cycles);
    k.exempt().set_parent("m1-a", "m1-b");
    eventually(|| value(cycles), before + 2.0);
    k.exempt().set_parent("m1-a", "");
    eventually(|| value(cycles), before);

    k.create(TENANT, "m1-a", json!({"spec": {}}));
    k.ask_for("m1-b/db", "m1-absent.1.0.0");
    for series in [
        r#"coppice_not_ready{kind="Tenant",object="m1-a",reason="RootTaken"}"#,
        r#"coppice_not_ready{kind="PackageInstall",object="m1-b/db",reason="PackageNotFound"}"#,
    ] {
        eventually(|| metric(port, series), Some(1.0));
    }
    let page = metrics(port);
    k.delete(TENANT, "m1-a");
    k.uninstall_package("m1-b/db");
    eventually(|| metrics(port).contains(r#"object="m1-"#), false);
    let alerts: Value = serde_saphyr::from_str(&std::fs::read_to_string(ALERTS).unwrap()).unwrap();
    for alert in alerts["groups"][0]["rules"].as_array().unwrap() {
        let expression = text(&alert["expr"]);
        let words = expression.split(|c: char| !c.is_alphanumeric() && c != '_');
        let names: Vec<&str> =
            words.filter(|w| w.starts_with("coppice_") || w.starts_with("hnc_")).collect();
        assert!(!names.is_empty() && !text(&alert["annotations"]["action"]).is_empty(), "{alert}");
        names.iter().for_each(|name| assert_contains(&page, &format!("\n{name}")));
    }

    k.start(&[]);
    assert!(metric(k.probe_port, r#"hnc_reconcilers_object_total{GroupKind=""}"#) > Some(0.0));
}

#[test]
fn a_watch_that_fails_shows_as_stale() {
    let mut k = exclusive();
    let staleness = |k: &Cluster, kind: &str| {
        metric(k.probe_port, &format!(r#"coppice_watch_staleness_seconds{{resource="{kind}"}}"#))
    };
    let rights = k.get(CLUSTER_ROLE, "coppice-controller")["rules"].take();
    let groups = [
        "",
        "hnc.x-k8s.io",
        "rbac.authorization.k8s.io",
        "apiextensions.k8s.io",
        "admissionregistration.k8s.io",
    ];
    let without_batch = json!([{"apiGroups": groups, "resources": ["*"], "verbs": ["*"]}]);
    k.patch(CLUSTER_ROLE, "coppice-controller", json!({"rules": without_batch}));
    eventually(|| k.exempt().may("list", "batch/jobs", ""), false);
    k.configure(json!([{"resource": "jobs"}]));
    eventually(|| staleness(&k, "jobs.batch") > Some(1.0), true);
    assert_eq!(staleness(&k, "namespaces"), Some(0.0));
    k.patch(CLUSTER_ROLE, "coppice-controller", json!({"rules": rights}));
    eventually(|| staleness(&k, "jobs.batch"), Some(0.0));
    k.stop();
}

#[test]
fn logs_are_json_and_hold_no_secret_even_if_a_refusal_quotes_it() {
    let mut k = exclusive();
    k.start(&["--debug-logs"]);
    k.configure(json!([{"resource": "secrets"}]));
    k.chain(&["m3-a", "m3-b", "m3-c"]);
    let secrets = json!([{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"], "operations": ["CREATE"]}]);
    let refusal = json!({"expression": "request.namespace != 'm3-c'", "messageExpression": "'not ' + object.data.k"});
    k.create(
        POLICY,
        "m3",
        json!({"spec": {"matchConstraints": {"resourceRules": secrets}, "validations": [refusal]}}),
    );
    k.create(
        POLICY_BINDING,
        "m3",
        json!({"spec": {"policyName": "m3", "validationActions": ["Deny"]}}),
    );
    let secret = json!({"stringData": {"k": "correct horse battery"}});
    eventually(|| k.dry_run().try_create(SECRET, "m3-c/s", secret.clone()).is_err(), true);

    k.create(SECRET, "m3-a/s", secret);
    eventually(|| k.origin(SECRET, "m3-b/s"), "m3-a");
    eventually(|| k.conditions("m3-c"), "PropagationFailed/CannotUpdateObject");
    let log = k.log();
    k.delete(POLICY_BINDING, "m3");
    k.delete(SECRET, "m3-a/s");
    eventually(|| k.conditions("m3-c") + &k.origin(SECRET, "m3-b/s"), "none");

    assert_contains(&log, "the server answered 422");
    for form in ["correct horse".to_owned(), BASE64_STANDARD.encode("correct horse battery")] {
        assert!(!log.contains(&form), "{log}");
    }
    for line in log.split_inclusive('\n').filter(|line| line.ends_with('\n')) {
        assert!(serde_json::from_str::<Value>(line).unwrap()["message"].is_string());
    }
}

/// The checks that fail, and the text of the report.
fn doctor(k: &Cluster) -> (Vec<String>, String) {
    let Output { code, stdout, .. } = output(&mut k.command(COPPICE, &["doctor"]));
    let failed =
        stdout.lines().filter_map(|line| line.strip_prefix("FAIL")?.split_whitespace().next());
    let failed: Vec<String> = failed.map(str::to_owned).collect();
    assert_eq!(code, Some(i32::from(!failed.is_empty())), "{stdout}");
    (failed, stdout)
}

#[test]
fn doctor_finds_each_fault_and_says_how_to_mend_it() {
    let mut k = Cluster::bare(&[]);
    let (failed, report) = doctor(&k);
    assert_eq!(failed, ["CRDs", "rules", "webhooks", "certificate", "configuration"]);
    assert_contains(
        &report,
        "subnamespaceanchors.hnc.x-k8s.io is missing\n        Run `coppice install`",
    );
    assert_contains(&report, "tenantowners.coppice.dev is missing");

    k.install();
    k.start(&["--enable-leader-election"]);
    k.wait_for_webhooks();
    eventually(|| doctor(&k).0, [""; 0]);
    let json = output(&mut k.command(COPPICE, &["doctor", "-o", "json"])).success();
    let json: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(json["healthy"], true);
    assert_contains(&text(&json["checks"][6]["summary"]), " writes");

    k.chain(&["a", "b"]);
    k.chain(&["orphan", "below"]);
    k.exempt().set_parent("orphan", "gone\u{1b}[2J");
    k.bind("b/x", "edit");
    k.exempt().bind("a/x", "view");
    k.exempt().create(ANCHOR, "a/orphan", json!({}));
    k.create(TENANT, "stray", json!({"spec": {"parent": "gone"}}));
    k.create(TENANT_OWNER, "nameless", json!({"spec": {"kind": "User"}}));
    eventually(|| k.readiness(TENANT, "stray"), "False ParentMissing");
    eventually(|| k.readiness(TENANT_OWNER, "nameless"), "False IncompleteSubject");
    k.configure(json!([{"resource": "unicorns"}]));
    k.delete(POLICY_BINDING, "coppice-copies");
    k.create(VALIDATING, "hnc-validating-webhook-configuration", json!({}));
    eventually(
        || doctor(&k).0,
        ["HNC", "rules", "configuration", "halts", "collisions", "conditions", "tenants"],
    );
    let report = doctor(&k).1;
    for fragment in [
        "ValidatingAdmissionPolicyBinding coppice-copies is missing",
        "`coppice install --take-over` replaces it",
        "kubectl edit hncconfiguration config",
        "Namespace orphan has ActivitiesHalted (ParentMissing)",
        "create it, or change the parent",
        "Namespace b has NameCollision (OwnObjectKept)",
        "Rename or delete one of the two",
        "The anchor orphan in a is in the state Conflict",
        "Tenant stray is not ready (ParentMissing)",
        "TenantOwner nameless is not ready (IncompleteSubject)",
    ] {
        assert_contains(&report, fragment);
    }
    assert!(!report.contains('\u{1b}') && !report.contains("Namespace below"), "{report}");

    k.stop();
    let mut secret = k.get(SECRET, "coppice-system/coppice-webhook-cert");
    let [_, _, (_, expired)] = crate::certificates::certificate(2001);
    secret["data"]["tls.crt"] = json!(BASE64_STANDARD.encode(expired));
    k.patch(SECRET, "coppice-system/coppice-webhook-cert", secret);
    k.patch(POLICY, "coppice-config", json!({"spec": {"failurePolicy": "Ignore"}}));
    let report = doctor(&k).1;
    for fragment in [
        "ValidatingAdmissionPolicy coppice-config is not as this version writes it",
        "connection refused\n        Start the controller",
        "ends at 2001-01-01T00:00:00Z",
        "has stopped renewing the Lease, so nothing is written",
    ] {
        assert_contains(&report, fragment);
    }
}
