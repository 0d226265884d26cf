//! Rules and defaults for the objects that controllers make for a team.

use super::*;

#[test]
fn a_chart_that_knows_nothing_of_the_tenant_runs_on_its_nodes_and_disks() {
    let k = cluster();
    k.label(NODE, "node-1", "wl-filled", Some("yes"));
    k.volume("wl-filled", "wl-filled");
    let resources = json!({"requests": {"cpu": {"policy": "Default", "value": "1m"}}, "limits": {"cpu": {"policy": "MatchRequest"}}});
    let cost = json!([{"kinds": ["Pod", "PersistentVolumeClaim"], "labels": {"cost": {"required": true, "default": "{{ tenant.name }}"}}}]);
    let spec = json!({
        "nodeSelector": {"wl-filled": "yes"},
        "storageClasses": {"default": "wl-filled", "allowed": ["wl-filled"]},
        "podOptions": {"addNodeSelector": true, "additionalTolerations": [{"key": "pool", "value": "a"}], "additionalMetadata": {"annotations": {"of": "us"}}},
        "rules": [{"enforce": {"action": "allow", "workloads": {"resources": resources}, "metadata": cost}}],
    });
    let owner = k.tenant("wl-filled", spec);
    let probe = || owner.dry_run().try_create(POD, "wl-filled/probe", template("probe"));
    eventually(|| probe().is_ok_and(|it| it["metadata"]["labels"]["cost"] == "wl-filled"), true);

    let mut db = stateful_set("db", 1, "");
    db["spec"]["volumeClaimTemplates"][0]["spec"]["storageClassName"] = Value::Null;
    owner.create(STATEFUL_SET, "wl-filled/db", db);
    let created = k.kubectl(&format!(
        "create deployment web --image {IMAGE} -n wl-filled --as wl-filled-owner"
    ));
    assert_eq!(created.stderr, "");
    eventually(|| k.pods("wl-filled"), "db=Running web=Running");
    for pod in k.list(POD, "wl-filled") {
        let found = [
            "/spec/nodeName",
            "/metadata/labels/cost",
            "/metadata/annotations/of",
            "/spec/containers/0/resources/limits/cpu",
        ];
        assert_eq!(
            json!(found.map(|at| pod.pointer(at))),
            json!(["node-1", "wl-filled", "us", "1m"])
        );
        assert!(
            pod["spec"]["tolerations"].as_array().unwrap().iter().any(|it| it["key"] == "pool")
        );
    }
    assert_eq!(k.get(CLAIM, "wl-filled/data-db-0")["spec"]["volumeName"], "wl-filled");
}

#[test]
fn each_rule_for_pods_holds_for_a_controller() {
    let k = cluster();
    let pods = json!({
        "registries": [{"exp": "/bad"}],
        "qosClasses": ["Guaranteed"],
        "schedulers": [{"exact": ["mine"]}],
        "resources": {"limits": {"ephemeral-storage": {"policy": "Ratio", "value": 2}}, "requests": {"ephemeral-storage": {"policy": "Default", "value": "1Mi"}}},
    });
    let spec = json!({"rules": [{"enforce": {"workloads": pods}}], "podOptions": {"additionalMetadata": {"labels": {"of": "us"}}}});
    let owner = k.tenant("wl-ruled", spec);
    let probe = || owner.dry_run().try_create(POD, "wl-ruled/probe", template("probe"));
    eventually(|| probe().is_ok_and(|it| it["metadata"]["labels"]["of"] == "us"), true);

    let container = |more: Value| {
        pod_spec(json!({"containers": [with(json!({"name": "main", "image": IMAGE}), more)]}))
    };
    let greedy =
        json!({"requests": {"ephemeral-storage": "1Mi"}, "limits": {"ephemeral-storage": "3Mi"}});
    let cases = [
        (container(json!({"image": "a.example/bad"})), r#"the image "a.example/bad""#),
        (
            container(json!({"resources": {"limits": {"cpu": "1m", "memory": "1Mi"}}})),
            r#"the QoS class "Guaranteed""#,
        ),
        (pod_spec(json!({"schedulerName": "mine"})), r#"the scheduler "mine""#),
        (container(json!({"resources": greedy})), "a limit of at most 2 times"),
        (
            json!({"spec": {"template": {"metadata": {"labels": {"of": "them"}}}}}),
            r#"the label "of" to be "them""#,
        ),
    ];
    for (index, (patch, _)) in cases.iter().enumerate() {
        owner.create(JOB, &format!("wl-ruled/bad-{index}"), with(job("bad", 1), patch.clone()));
    }
    owner.create(JOB, "wl-ruled/good", job("good", 1));
    cases.iter().for_each(|(_, reason)| owner.wait_for_event("wl-ruled", reason));
    eventually(|| k.pods("wl-ruled"), "good=Running");
}
