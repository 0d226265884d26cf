//! What a team is told about a workload without Pods, and about what it uses.

use super::*;

#[test]
fn why_names_the_rule_that_refuses_a_workloads_pods_and_whose_it_is() {
    let k = cluster();
    let owner = k.tenant(
        "wl-why",
        json!({
            "isolation": "Baseline",
            "containerRegistries": {"allowed": ["registry.example.com"]},
            "storageClasses": {"allowed": ["wl-why"]},
            "resourceQuotas": {"items": [{"hard": {"pods": "2"}}]},
        }),
    );
    k.subnamespace("wl-why", "wl-why-dev");
    let why = |object: &str, fragment: &str| {
        let args = format!("why {object} -n wl-why-dev --as wl-why-owner");
        eventually(|| Some(k.coppice(&args).success()).filter(|it| !it.contains(fragment)), None);
    };
    owner.create(DEPLOYMENT, "wl-why-dev/fine", deployment("fine", 1));
    why("deployment/fine", "It has 1 of 1 Pods. Nothing refuses a new Pod.");

    let hub = pod_spec(json!({"containers": [{"name": "main", "image": "nginx"}]}));
    owner.create(DEPLOYMENT, "wl-why-dev/hub", with(deployment("hub", 2), hub));
    why(
        "deployment/hub",
        r#"It has 0 of 2 Pods. Its Pods are refused by a guardrail of tenant "wl-why":"#,
    );
    owner.create(JOB, "wl-why-dev/host", with(job("host", 1), pod_spec(json!({"hostPID": true}))));
    why("job/host", r#"refused by the Pod Security level baseline of tenant "wl-why":"#);
    owner.create(STATEFUL_SET, "wl-why-dev/db", stateful_set("db", 1, "other"));
    why("statefulset/db", r#"does not allow the storage class "other""#);

    // A claim that exists is not tried again.
    let allowed = stateful_set("old", 1, "wl-why");
    owner.create(
        CLAIM,
        "wl-why-dev/data-old-0",
        allowed["spec"]["volumeClaimTemplates"][0].clone(),
    );
    owner.create(
        STATEFUL_SET,
        "wl-why-dev/old",
        with(stateful_set("old", 1, "other"), pod_spec(json!({"hostPID": true}))),
    );
    why("statefulset/old", "refused by the Pod Security level");

    // The room is used up in another namespace, which a dry run does not notice.
    owner.create(DEPLOYMENT, "wl-why/other", deployment("other", 1));
    eventually(|| k.pods("wl-why"), "other=Running");
    owner.scale(DEPLOYMENT, "wl-why-dev/fine", 2).unwrap();
    why(
        "deployment/fine",
        r#"It has 1 of 2 Pods. Its Pods are refused by the quota of tenant "wl-why""#,
    );

    // Someone who may only look is told what the controller was told.
    k.bind("wl-why-dev/wl-why-viewer", "view");
    let rule = || {
        let answer =
            k.coppice("why deployment/fine -n wl-why-dev --as wl-why-viewer -o json").stdout;
        serde_json::from_str::<Value>(&answer).unwrap_or_default()["pods"]["refusal"]["tenant"]
            .take()
    };
    eventually(rule, "wl-why");

    // A cordon stops the team, and not its controllers.
    k.coppice("tenant cordon wl-why").success();
    why("deployment/fine", "Its Pods are refused by the quota");
}

#[test]
fn writing_a_workload_whose_pods_will_be_refused_draws_a_warning() {
    let k = cluster();
    k.tenant("wl-warn", json!({"containerRegistries": {"allowed": ["quay.io"]}}));
    k.tenant("wl-warn-pool", json!({"nodeSelector": {"pool": "a"}}));
    let warnings = |namespace: &str, what: &str| {
        let done = k.kubectl(&format!(
            "create {what} -n {namespace} --as {namespace}-owner --dry-run=server"
        ));
        assert_eq!(done.code, Some(0), "{done:?}");
        done.stderr
    };
    let reason =
        r#"its Pods will be refused: tenant "wl-warn" does not allow the registry "docker.io""#;
    for what in ["deployment web", "job once", "cronjob daily --schedule=@daily"] {
        eventually(
            || {
                Some(warnings("wl-warn", &format!("{what} --image=nginx")))
                    .filter(|it| !it.contains(reason))
            },
            None,
        );
        assert_eq!(warnings("wl-warn", &format!("{what} --image=quay.io/app")), "");
    }
    eventually(
        || {
            warnings("wl-warn-pool", "deployment web --image=app")
                .contains("requires the nodeSelector")
        },
        true,
    );
}

#[test]
fn usage_adds_up_the_tree_for_an_owner_and_for_prometheus() {
    let k = cluster();
    let quota = json!({"hard": {"cpu": "1", "pods": "10"}});
    let owner = k.tenant("wl-use", json!({"resourceQuotas": {"items": [quota]}}));
    k.tenant("wl-use-other", json!({}));
    k.subnamespace("wl-use", "wl-use-dev");
    let resources = json!({"requests": {"cpu": "250m"}, "limits": {"memory": "1Gi"}});
    let sized =
        pod_spec(json!({"containers": [{"name": "main", "image": IMAGE, "resources": resources}]}));
    owner.create(DEPLOYMENT, "wl-use/web", with(deployment("web", 1), sized.clone()));
    owner.create(DEPLOYMENT, "wl-use-dev/web", with(deployment("web", 2), sized));
    owner.create(
        CLAIM,
        "wl-use-dev/data",
        stateful_set("db", 1, "none")["spec"]["volumeClaimTemplates"][0].take(),
    );

    let series = r#"{quota="wl-use/coppice.tenant.wl-use.0",tenant="wl-use",resource="cpu"}"#;
    let amounts =
        || ["used", "hard"].map(|it| metric(k.probe_port, &format!("coppice_quota_{it}{series}")));
    eventually(amounts, [Some(0.75), Some(1.0)]);
    eventually(|| k.list(POD, "wl-use").len() + k.list(POD, "wl-use-dev").len(), 3);

    let usage = |args: &str| k.coppice(&format!("tenant usage {args}--as wl-use-owner")).success();
    let words = Vec::from_iter(usage("wl-use ").split_whitespace()).join(" ");
    assert_contains(
        &words,
        &format!("wl-use requests.cpu 750m 1 {}{} 75%", "█".repeat(15), "░".repeat(5)),
    );
    assert_contains(&words, "wl-use 750m/1 3Gi 0 3Gi 1Gi 3/10 wl-use-dev 500m 2Gi 0 2Gi 1Gi 2");
    let csv = usage("-o csv ");
    assert!(
        csv.starts_with("tenant,namespace,resource,used,hard\nwl-use,,requests.cpu,0.75,1\n"),
        "{csv}"
    );
    assert_eq!(csv.lines().count(), 7);
    let json: Value = serde_json::from_str(&usage("-o json ")).unwrap();
    assert_eq!(json["tenants"][0]["namespaces"][0]["own"]["pods"], "1");
    assert_contains(&k.coppice("tenant usage wl-use-other --as wl-use-owner").stderr, "forbidden");
}
