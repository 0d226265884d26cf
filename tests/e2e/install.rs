//! `coppice install`, and how `coppice run` fits in with it.

use coppice_sandbox::is_ready;

use crate::{
    chart::Helm,
    harness::*,
    takeover::{assert_fails, coppice, wire::read_only},
};

const VALIDATING_NAME: &str = "coppice-validating-webhook-configuration";
const MUTATING_NAME: &str = "coppice-mutating-webhook-configuration";

/// The Deployment as it was installed before there was leader election, less what has not changed.
const SINGLE_REPLICA: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: coppice, namespace: coppice-system}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: &pods {app.kubernetes.io/name: coppice}}
  template:
    metadata: {labels: *pods}
    spec: {containers: [{name: coppice, image: 'mine:0', command: [coppice, run]}]}
";

fn rules(k: &Api) -> [Value; 3] {
    let [policy, validating, mutating] =
        [(POLICY, "coppice-copies"), (VALIDATING, VALIDATING_NAME), (MUTATING, MUTATING_NAME)]
            .map(|(kind, name)| k.get(kind, name));
    [policy["spec"].clone(), validating["webhooks"].clone(), mutating["webhooks"].clone()]
}

fn changes(report: &str) -> Vec<&str> {
    report.lines().filter(|line| !line.ends_with(" unchanged")).collect()
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn install_restores_what_is_missing_and_keeps_what_run_wrote() {
    let mut k = Cluster::new();
    assert!(!k.exists(CONFIG, "config") && !k.exists(DEPLOYMENT, "coppice-system/coppice"));
    assert_eq!(changes(&k.install()), [""; 0]);

    // An administrator's kubeconfig will do for a controller outside the cluster.
    k.start_as_admin(&["--excluded-namespace", "sandpit"]);
    k.configure(json!([{"resource": "secrets"}]));
    for (kind, name) in
        [(POLICY, "coppice-copies"), (VALIDATING, VALIDATING_NAME), (MUTATING, MUTATING_NAME)]
    {
        eventually(|| k.get(kind, name)["metadata"].to_string().contains("secrets"), true);
    }
    let written = rules(&k);
    assert_contains(&written[0].to_string(), "sandpit");
    assert_contains(&written[1].to_string(), "caBundle");
    k.chain(&["parent", "child"]);
    k.bind("parent/alice", "view");
    eventually(|| k.origin(BINDING, "child/alice"), "parent");

    k.stop();
    assert_eq!(changes(&k.install()), [""; 0]);
    k.delete(CLUSTER_ROLE, "coppice-edit");
    k.delete(ACCOUNT, "coppice-system/coppice");
    k.delete(VALIDATING, VALIDATING_NAME);
    k.patch(POLICY, "coppice-copies", json!({"spec": {"failurePolicy": "Ignore"}}));
    let expected = [
        "serviceaccount/coppice created",
        "clusterrole/coppice-edit created",
        "validatingwebhookconfiguration/coppice-validating-webhook-configuration created",
        "validatingadmissionpolicy/coppice-copies configured",
    ];
    assert_eq!(changes(&k.install()), expected);
    assert_eq!(rules(&k), written);

    // Without --webhook-url there is a Deployment, which Pod Security admits and which keeps its flags.
    let install = || output(&mut k.command(COPPICE, &["install", "--image", "mine:1"])).success();
    let single = k.plane.supervisor().dir().join("single.yaml");
    std::fs::write(&single, SINGLE_REPLICA).unwrap();
    let apply = "apply --server-side --field-manager=coppice-install -f";
    k.kubectl(&format!("{apply} {}", single.display())).success();
    k.kubectl(r#"patch deployment coppice -n coppice-system --type=json -p [{"op":"add","path":"/spec/template/spec/containers/0/args","value":["--debug-logs"]}]"#).success();
    let expected = [
        "service/coppice-webhook created",
        "service/coppice-metrics created",
        "poddisruptionbudget/coppice created",
        "deployment/coppice configured",
    ];
    assert_eq!(changes(&install()), expected);
    assert_eq!(changes(&install()), [""; 0]);
    let mut spec = k.get(DEPLOYMENT, "coppice-system/coppice")["spec"].take();
    assert_eq!(json!([spec["replicas"], spec["strategy"]["type"]]), json!([2, "RollingUpdate"]));
    let pod = spec["template"].take();
    let container = &pod["spec"]["containers"][0];
    assert_eq!(json!([container["image"], container["args"]]), json!(["mine:1", ["--debug-logs"]]));
    k.dry_run().create(POD, "coppice-system/coppice", pod);
}

#[test]
fn run_keeps_the_rules_in_step_with_its_flags_and_certificate() {
    let mut k = exclusive();
    eventually(|| rules(&k)[0].to_string().contains("configmaps"), true);
    let issued = rules(&k);
    let mut stripped = issued[1].clone();
    stripped[0]["clientConfig"]["caBundle"] = Value::Null;
    k.patch(VALIDATING, VALIDATING_NAME, json!({"webhooks": stripped}));
    eventually(|| rules(&k), issued.clone());

    k.start(&["--excluded-namespace=i1"]);
    let [policy, validating, _] = rules(&k);
    assert!(
        [policy, validating]
            .iter()
            .all(|rule| rule.to_string().replace('\\', "").contains("\"i1\""))
    );
    assert_refused(k.try_set_parent("default", "i1"), 403, "is not managed by HNC");

    k.start(&[]);
    assert_eq!(rules(&k), issued);
}

#[test]
fn readiness_waits_for_the_cluster_to_be_read() {
    let mut k = exclusive();
    // At eight requests a second, the webhook server is up long before the lists are in.
    k.spawn(&["--apiserver-qps-throttle=8"]);
    let probe = |path: &str| {
        ureq::get(format!("http://127.0.0.1:{}{path}", k.probe_port))
            .config()
            .proxy(None)
            .build()
            .call()
    };
    eventually(|| probe("/healthz").is_ok(), true);
    eventually(|| is_ready(k.probe_port), true);
    for kind in ["namespaces", "rolebindings.rbac.authorization.k8s.io", "configmaps"] {
        assert_contains(&k.log(), &format!(r#""message":"listed","kind":"{kind}""#));
    }
}

#[test]
fn the_flags_of_hncs_manager_are_accepted_in_gos_spellings() {
    let mut k = exclusive();
    k.start(&[
        "-webhook-server-port=9443",
        "--metrics-addr=0",
        "-max-reconciles",
        "10",
        "--apiserver-qps-throttle=500",
        "-excluded-namespace",
        "i2-a,i2-b",
        "--excluded-namespace=i2-c",
        "--enable-internal-cert-management",
        "--cert-restart-on-secret-refresh",
        "-enable-hrq=false",
        "--hrq-sync-interval",
        "1m",
        "--no-webhooks=false",
    ]);
    let log = k.log();
    let warnings: Vec<&str> =
        log.lines().filter(|line| line.contains(r#""level":"WARN""#)).collect();
    assert_eq!(warnings.len(), 1, "{log}");
    assert_contains(
        warnings[0],
        "--cert-restart-on-secret-refresh, --enable-hrq, --hrq-sync-interval",
    );
    let is_included = |name: &str| {
        k.dry_run().create(NAMESPACE, name, json!({}))["metadata"]["labels"][INCLUDED] == "true"
    };
    assert_eq!(["i2-a", "i2-c"].map(is_included), [true, false]);
}

#[test]
fn webhooks_only_admits_and_no_webhooks_writes() {
    let mut k = exclusive();
    k.start(&["--webhooks-only"]);
    let before = k.writes();
    ["i3-a", "i3-b"].iter().for_each(|name| k.namespace(name));
    k.set_parent("i3-b", "i3-a");
    eventually(|| k.dry_run().try_set_parent("i3-a", "i3-b").map_err(|r| r.code).err(), Some(409));
    assert_eq!(k.writes(), before);

    k.start(&["--no-webhooks"]);
    eventually(|| k.tree_labels("i3-b"), "i3-b=0 i3-a=1");
    assert_refused(k.try_set_parent("i3-b", ""), 500, "failed calling webhook");
}

#[test]
fn the_standard_roles_gain_rights_on_the_tree() {
    let k = shared();
    k.namespace("i4");
    for (role, expected) in
        [("admin", [true; 3]), ("edit", [true, true, false]), ("view", [true, false, false])]
    {
        k.bind(&format!("i4/i4-{role}"), role);
        let user = k.as_user(&format!("i4-{role}"));
        let actions = [
            ("list", "hierarchyconfigurations"),
            ("create", "subnamespaceanchors"),
            ("update", "hierarchyconfigurations"),
        ];
        eventually(
            || {
                actions
                    .map(|(verb, plural)| user.may(verb, &format!("hnc.x-k8s.io/{plural}"), "i4"))
            },
            expected,
        );
    }
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn install_and_uninstall_keep_out_of_a_teams_namespace() {
    let mut k = Cluster::new();
    k.start(&[]);
    k.chain(&["acme", "full"]);
    k.subnamespace("acme", "ops");
    k.tenant("lone", json!({}));
    k.stop();
    assert_fails(
        read_only(&k, &["install", "--namespace=other"]),
        "add --namespace=coppice-system",
    );

    coppice(&k, &["uninstall"]).success();
    for (namespace, relative) in [("ops", "acme"), ("full", "acme"), ("acme", "full")] {
        let reason = format!("{namespace} is in a tree with \"{relative}\"");
        assert_fails(read_only(&k, &["install", "--namespace", namespace]), &reason);
        assert_fails(read_only(&k, &["install", "--take-over", "--namespace", namespace]), &reason);
        read_only(&k, &["uninstall", "--namespace", namespace]).success();
    }
    assert_fails(read_only(&k, &["install", "--namespace=lone"]), "is in the tenant \"lone\"");
    for namespace in ["ops", "full", "lone", "default"] {
        let chart = concat!(env!("CARGO_MANIFEST_DIR"), "/charts/coppice");
        let helm = Helm::on(&k).run(&["install", "coppice", chart, "--namespace", namespace]);
        assert_fails(helm, "would gain every right in the cluster");
    }

    coppice(&k, &["install", "--image=example.com/mine:1"]).success();
    assert_eq!(changes(&coppice(&k, &["install"]).success()), [""; 0]);
}
