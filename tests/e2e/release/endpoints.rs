//! The controller's HTTP routes, and the metrics that it serves.

use super::{
    upgrade::{Upgraded, upgraded},
    *,
};

/// Each type, like `TYPE coppice_leader gauge`, and each series by its name alone and with each
/// of its labels, like `coppice_requests_total{outcome}`.
pub fn series(port: u16) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for line in metrics(port).lines() {
        if let Some(comment) = line.strip_prefix("# ") {
            found.extend(comment.starts_with("TYPE ").then(|| comment.to_owned()));
            continue;
        }
        let (name, rest) = line.split_once(['{', ' ']).unwrap();
        let labels = rest.split("\",").filter_map(|pair| pair.split_once("=\""));
        found.extend(labels.map(|(label, _)| format!("{name}{{{label}}}")));
        found.insert(name.to_owned());
    }
    found
}

#[test]
fn every_released_metric_is_still_served_with_its_type_and_labels() {
    let Upgraded { k, metrics_port, .. } = upgraded();
    for port in [k.probe_port, *metrics_port] {
        assert_none("lost metrics", &lost(lines(&fixture("metrics.txt")), &series(port)));
    }
}

#[test]
fn the_probes_are_still_served_on_both_ports() {
    let k = &upgraded().k;
    for path in ["/healthz", "/readyz"] {
        k.webhooks_at(&k.webhook_url).call("GET", path, &Value::Null).unwrap();
        let request = ureq::get(format!("http://127.0.0.1:{}{path}", k.probe_port));
        assert_eq!(request.config().proxy(None).build().call().unwrap().status(), 200);
    }
}

/// In a rollout, the old rules send reviews to the new replicas.
#[test]
fn every_path_in_the_released_rules_still_answers_a_review() {
    let (k, rules) = (&upgraded().k, stored::read(&fixture("admission-rules.yaml")));
    let webhooks: Vec<&Value> = rules.iter().flat_map(|rule| elements(&rule["webhooks"])).collect();
    assert!(!webhooks.is_empty());
    let object = json!({"metadata": {"name": "x", "namespace": "default"}});
    for webhook in webhooks {
        let path = text(&webhook["clientConfig"]["url"]).replace(stored::WEBHOOK_URL, "");
        let rule = &webhook["rules"][0];
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
            "uid": path, "operation": "CREATE", "dryRun": true, "object": object, "userInfo": {"username": "nobody"},
            "resource": {"group": rule["apiGroups"][0], "resource": rule["resources"][0]},
        }});
        let answer = k.webhooks_at(&k.webhook_url).call("POST", &path, &review);
        assert_eq!(answer.map(|it| text(&it["response"]["uid"])), Ok(path));
    }
}
