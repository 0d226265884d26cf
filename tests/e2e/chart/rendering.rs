//! What needs no cluster.

use std::collections::BTreeSet;

use super::*;

fn render(values: Value) -> Vec<Value> {
    Helm::offline().render(CHART, "coppice-system", &values)
}

fn titles(objects: &[Value]) -> BTreeSet<String> {
    objects.iter().map(title).collect()
}

fn all_options() -> Value {
    let on = json!({"enabled": true});
    json!({"certManager": on, "serviceMonitor": on, "prometheusRule": on, "grafanaDashboard": on, "proxy": on})
}

#[test]
fn the_chart_passes_lint() {
    for values in [json!({}), all_options()] {
        let args =
            ["lint", "--strict", "--kube-version=1.31.0", "--namespace=coppice-system", CHART];
        Helm::offline().with_values(&args, &values).success();
    }
}

#[test]
fn the_default_values_render_what_install_prints() {
    // The second would be a number, if it went unquoted.
    for namespace in ["coppice-system", "123"] {
        let args = ["install", "--dry-run", "-o", "yaml", "--namespace", namespace];
        let mut printed = documents(&output(Command::new(COPPICE).args(args)).success());
        printed.retain(|object| object["kind"] != "Namespace");
        for crd in printed.iter_mut().filter(|object| object["kind"] == CRD.2) {
            crd["metadata"]["annotations"]["helm.sh/resource-policy"] = json!("keep");
        }

        let rendered = Helm::offline().render(CHART, namespace, &json!({}));
        assert_eq!(titles(&rendered), titles(&printed));
        for object in &printed {
            assert_eq!(find(&rendered, &title(object)), object);
        }
    }
}

#[test]
fn the_schema_refuses_mistakes_and_names_them() {
    let helm = Helm::offline();
    for (values, culprit) in [
        (json!({"replicaCount": 3}), "replicaCount"),
        (json!({"replicas": -1}), "replicas"),
        (json!({"runAs": 0}), "runAs"),
        (json!({"ports": {"webhook": 443}}), "webhook"),
        (json!({"image": {"repository": "coppice:1"}}), "repository"),
        (json!({"image": {"digest": "abc"}}), "digest"),
        (json!({"controller": {"excludedNamespace": ["a"]}}), "excludedNamespace"),
        (json!({"controller": {"excludedNamespaces": ["a,b"]}}), "excludedNamespaces"),
        (json!({"controller": {"noPropagationLabels": ["key"]}}), "noPropagationLabels"),
        (json!({"controller": {"quotaFailurePolicy": "fail"}}), "quotaFailurePolicy"),
        (json!({"resources": {"limits": {"memory": "1GB"}}}), "memory"),
        (json!({"certManager": {"issuerRef": {"kind": "ClusterIssuer"}}}), "issuerRef"),
    ] {
        let refusal = helm.template(CHART, "coppice-system", &values);
        assert_contains(&refusal.stderr, "don't meet the specifications of the schema");
        assert_failed(refusal, culprit);
    }
    assert_failed(helm.run(&["template", CHART, "--kube-version=1.30.9"]), ">=1.31.0");
}

#[test]
fn values_reach_the_pod_as_they_were_written() {
    let (awkward, digest) = ("a: {{ b }} #'\"\n- c", format!("sha256:{}", "0".repeat(64)));
    let objects = render(json!({
        "image": {"repository": "host:5000/coppice", "tag": "1", "digest": digest, "pullSecrets": ["no"]},
        "controller": {"unpropagatedLabels": [awkward], "maxReconciles": 1_000_000, "extraArgs": ["-x", "1"]},
        "podLabels": {"app.kubernetes.io/name": "other", "on": "true"},
        "tolerations": [{"operator": "Exists"}],
        "podDisruptionBudget": {"enabled": false},
        "runAs": null,
    }));
    let deployment = find(&objects, "Deployment/coppice");
    let (pod, container) = (&deployment["spec"]["template"], container(deployment));
    assert_eq!(container["image"], format!("host:5000/coppice:1@{digest}"));
    assert_eq!(
        container["args"],
        json!(["--max-reconciles=1000000", format!("--unpropagated-label={awkward}"), "-x", "1"])
    );
    assert_eq!(
        pod["metadata"]["labels"],
        json!({"app.kubernetes.io/name": "coppice", "on": "true"})
    );
    assert_eq!(pod["spec"]["imagePullSecrets"], json!([{"name": "no"}]));
    assert_eq!(pod["spec"]["tolerations"], json!([{"operator": "Exists"}]));
    assert_eq!(pod["spec"]["securityContext"].get("runAsUser"), None);
    assert!(!titles(&objects).contains("PodDisruptionBudget/coppice"));
}

#[test]
fn the_ports_can_be_changed_and_be_the_nodes() {
    let objects =
        render(json!({"hostNetwork": true, "ports": {"webhook": 10260, "health": 10261}}));
    let deployment = find(&objects, "Deployment/coppice");
    let (pod, container) = (&deployment["spec"]["template"]["spec"], container(deployment));
    assert_eq!(
        json!([pod["hostNetwork"], pod["dnsPolicy"]]),
        json!([true, "ClusterFirstWithHostNet"])
    );
    assert_eq!(deployment["spec"]["strategy"]["rollingUpdate"]["maxSurge"], 0);
    let ports: Value =
        items(&container["ports"]).iter().map(|p| p["containerPort"].clone()).collect();
    assert_eq!(ports, json!([10260, 8080, 10261]));
    for flag in ["--webhook-server-port=10260", "--health-probe-bind-address=:10261"] {
        assert!(items(&container["command"]).contains(&json!(flag)), "{container}");
    }
    // As after `helm upgrade --reuse-values` from a chart that had neither.
    assert_eq!(render(json!({"ports": null, "hostNetwork": null})), render(json!({})));
}

#[test]
fn the_default_namespace_is_refused_without_a_cluster_too() {
    let refusal = Helm::offline().template(CHART, "default", &json!({}));
    assert_failed(refusal, "whoever uses the namespace default would gain every right");
}

#[test]
fn cert_managers_chain_ends_in_a_lasting_authority_or_in_the_users_issuer() {
    let objects = render(all_options());
    let spec =
        |kind: &str, name: &Value| &find(&objects, &format!("{kind}/{}", text(name)))["spec"];
    let issuer_of = |certificate: &Value| spec("Issuer", &certificate["issuerRef"]["name"]);
    let signer = &issuer_of(spec("Certificate", &json!("coppice-webhook")))["ca"]["secretName"];
    let authority = spec("Certificate", &json!("coppice-ca"));
    assert_eq!(json!([authority["secretName"], authority["isCA"]]), json!([signer, true]));
    assert_eq!(issuer_of(authority), &json!({"selfSigned": {}}));

    let mine = json!({"kind": "ClusterIssuer", "name": "mine"});
    let objects = render(json!({"certManager": {"enabled": true, "issuerRef": mine}}));
    let theirs = objects.iter().filter(|object| object["apiVersion"] == "cert-manager.io/v1");
    assert_eq!(theirs.map(|object| &object["spec"]["issuerRef"]).collect::<Vec<_>>(), [&mine]);
}

#[test]
fn prometheus_is_pointed_at_the_metrics_and_given_the_alerts() {
    let objects = render(all_options());
    let monitor = &find(&objects, "ServiceMonitor/coppice")["spec"];
    let service = find(&objects, "Service/coppice-metrics");
    assert_eq!(monitor["selector"]["matchLabels"], service["metadata"]["labels"]);
    assert_eq!(monitor["endpoints"][0]["port"], service["spec"]["ports"][0]["name"]);

    let alerts = documents(&fs::read_to_string(format!("{CHART}/files/alerts.yaml")).unwrap());
    assert_eq!(find(&objects, "PrometheusRule/coppice")["spec"], alerts[0]);
}

#[test]
fn the_proxy_is_apart_from_the_controller_and_has_no_rights() {
    let objects = render(all_options());
    let pod = &find(&objects, "Deployment/coppice-proxy")["spec"]["template"];
    assert_eq!(pod["spec"]["automountServiceAccountToken"], false);
    let mut subjects = objects.iter().flat_map(|object| items(&object["subjects"]));
    assert!(subjects.all(|subject| subject["name"] != pod["spec"]["serviceAccountName"]));
    let selector = |service: &str| &find(&objects, service)["spec"]["selector"];
    assert_eq!(*selector("Service/coppice-proxy"), pod["metadata"]["labels"]);
    assert_ne!(*selector("Service/coppice-webhook"), pod["metadata"]["labels"]);
    let certificate = &find(&objects, "Certificate/coppice-proxy")["spec"];
    assert_eq!(certificate["secretName"], pod["spec"]["volumes"][0]["secret"]["secretName"]);

    // The flags are the command's own: it gets as far as the files that only a Pod has.
    let command = Vec::from_iter(items(&pod["spec"]["containers"][0]["command"]).iter().map(text));
    let started = output(Command::new(COPPICE).args(&command[1..]));
    assert_failed(started, "cannot use tls.crt and tls.key in /etc/coppice/tls");
}

#[test]
fn the_dashboard_is_json_that_asks_for_the_quotas_metrics() {
    let objects = render(all_options());
    let map = find(&objects, "ConfigMap/coppice-dashboard");
    assert_eq!(map["metadata"]["labels"]["grafana_dashboard"], "1");
    let dashboard: Value =
        serde_json::from_str(&text(&map["data"]["coppice-quotas.json"])).unwrap();
    let targets = items(&dashboard["panels"]).iter().flat_map(|panel| items(&panel["targets"]));
    let queries = String::from_iter(targets.map(|target| text(&target["expr"])));
    let metrics = queries.split("(coppice_").skip(1).map(|rest| rest.split('{').next().unwrap());
    assert_eq!(BTreeSet::from_iter(metrics), BTreeSet::from(["quota_hard", "quota_used"]));
}
