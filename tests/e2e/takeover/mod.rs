//! `coppice install --take-over`, and the way back.

pub mod hnc;
pub mod wire;

use std::fs;

use crate::{chart::Helm, harness::*};
use hnc::{FLAGS, Hnc};
use wire::{interrupt_at_every_write, observe, read_only};

const MANAGER: &str = "controller-manager";
const HA: &str = "controller-manager-ha";
pub const OURS: &str = "coppice-system/coppice";
const TAKE_OVER: [&str; 2] = ["install", "--take-over"];

pub fn coppice(k: &Cluster, args: &[&str]) -> Output {
    output(&mut k.command(COPPICE, args))
}

#[track_caller]
pub fn assert_fails(output: Output, reason: &str) {
    assert_contains(&output.stderr, reason);
    assert_eq!(output.code, Some(1), "{output:?}");
}

pub fn deployed_flags(k: &Api) -> Vec<String> {
    let container = &k.get(DEPLOYMENT, OURS)["spec"]["template"]["spec"]["containers"][0];
    container["args"].as_array().into_iter().flatten().map(text).collect()
}

/// Runs the controller until it has dealt with everything.
pub fn run_once(k: &mut Cluster, flags: &[String]) {
    k.start(&flags.iter().map(String::as_str).collect::<Vec<_>>());
    eventually(|| k.anchor_state("team/dev"), "Ok True Ready");
    k.flush("org", "dev");
    eventually(|| k.origin(CONFIG_MAP, "team/flush"), "none");
    k.stop();
}

#[track_caller]
fn assert_copies_are_protected(k: &Api) {
    for (kind, copy) in [(CONFIG_MAP, "dev/settings"), (BINDING, "dev/alice")] {
        let refusal = k.dry_run().try_delete(kind, copy).expect_err("it should be refused").message;
        let guards = ["cannot delete object propagated", "webhook \"objects.hnc.x-k8s.io\""];
        assert!(guards.iter().any(|guard| refusal.contains(guard)), "{refusal}");
    }
}

#[test]
#[ignore = "it takes minutes; .ci/slow runs it"]
fn a_takeover_and_the_way_back_survive_a_kill_after_every_write() {
    let (mut k, hnc) = (hnc::cluster(), Hnc { namespace: "operators", prefix: "prod-hnc" });
    hnc::define(&k);
    hnc::plant(&k);
    k.namespace(hnc.namespace);
    let process = ["--no-webhooks", "-max-reconciles", "10", "--enable-hrq", "--zap-level", "2"];
    hnc.deploy(
        &k,
        MANAGER,
        1,
        &[&process[..], &["-excluded-namespace", "sandpit"], &FLAGS[1..]].concat(),
    );
    hnc.deploy(&k, HA, 3, &["--webhooks-only"]);
    Hnc { prefix: "neighbour", ..hnc }.deploy(&k, MANAGER, 2, &[]);
    k.create(
        NAMESPACE,
        "hnc-system",
        json!({"metadata": {"annotations": {SUBNAMESPACE_OF: "default"}}}),
    );
    Hnc::USUAL.deploy(&k, MANAGER, 2, &["--excluded-namespace=team"]);
    hnc.guard(&k);
    let (contents, webhooks) = (hnc::contents(&k), hnc.webhooks(&k));
    let replicas = |k: &Api| [MANAGER, HA].map(|name| hnc.replicas(k, name));

    let plan = read_only(&k, &["install", "--take-over", "--dry-run"]).success();
    for line in [
        "flags dropped: --no-webhooks --max-reconciles=10 --enable-hrq\n",
        "flags dropped as unknown: --zap-level=2\n",
        &format!("flags carried over: {} --excluded-namespace=operators\n", FLAGS.join(" ")),
        "customresourcedefinition/subnamespaceanchors.hnc.x-k8s.io configured (dry run)\n",
        "/prod-hnc-validating-webhook-configuration deleted (dry run)\n",
        "deployment/prod-hnc-controller-manager-ha -n operators scaled to 0 (dry run)\n",
        "deployment/coppice created (dry run)\n",
    ] {
        assert_contains(&plan, line);
    }

    let is_safe = || {
        assert_copies_are_protected(&k);
        assert!(!k.exists(DEPLOYMENT, OURS) || replicas(&k) == [0, 0], "both would write");
    };
    let kills = interrupt_at_every_write(&k, &TAKE_OVER, || {
        is_safe();
        if !k.exists(DEPLOYMENT, OURS) {
            assert_fails(coppice(&k, &["install", "--dry-run"]), "`coppice install --take-over`");
        }
    });
    assert_eq!(kills, plan.matches("(dry run)").count(), "{plan}");
    assert_eq!(
        (replicas(&k), hnc.webhooks(&k)),
        ([0, 0].map(Value::from), [Value::Null, Value::Null])
    );
    for bystander in ["operators/neighbour-controller-manager", "hnc-system/hnc-controller-manager"]
    {
        assert_eq!(k.get(DEPLOYMENT, bystander)["spec"]["replicas"], 2);
    }
    for again in [&["install"][..], &TAKE_OVER, &["install", "--dry-run"]] {
        let report = coppice(&k, again).success();
        assert!(report.lines().all(|line| line.contains(" unchanged")), "{report}");
    }

    let flags = deployed_flags(&k);
    assert_eq!(flags, [&FLAGS[..], &["--excluded-namespace=operators"]].concat());
    let policy = k.get(POLICY, "coppice-copies")["spec"].take();
    run_once(&mut k, &flags);
    assert_eq!(hnc::contents(&k), contents);
    assert_eq!(
        k.get(POLICY, "coppice-copies")["spec"],
        policy,
        "the rules were right from the start"
    );
    assert_eq!([k.tree_labels("sandpit"), k.tree_labels("operators")], ["", ""]);

    let kills = interrupt_at_every_write(&k, &["uninstall", "--restore-hnc"], || {
        assert_copies_are_protected(&k);
        assert!(!k.exists(DEPLOYMENT, OURS) || replicas(&k) == [0, 0], "both would write");
    });
    assert!(kills > 20, "{kills}");
    assert_eq!((replicas(&k), hnc.webhooks(&k)), ([1, 3].map(Value::from), webhooks));
    assert_eq!(crate::uninstall::remains(&k), [""; 0]);
    assert_eq!(hnc::contents(&k), contents);
    assert_eq!(k.get(ANCHOR, "team/dev")["metadata"]["finalizers"], json!(["hnc.x-k8s.io"]));
    assert_fails(read_only(&k, &["uninstall"]), "the finalizers are its own");
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn what_cannot_be_taken_over_is_refused_first_and_hncs_pods_are_waited_for() {
    let (k, hnc) = (hnc::cluster(), Hnc::USUAL);
    hnc::define(&k);
    hnc::plant(&k);
    k.namespace(hnc.namespace);
    hnc.deploy(&k, MANAGER, 1, &["--included-namespace-regex=("]);
    assert_fails(
        read_only(&k, &["install"]),
        "hnc-controller-manager has replicas; `coppice install --take-over`",
    );
    assert_fails(read_only(&k, &TAKE_OVER), "not a regular expression");
    let given = |flag| [&TAKE_OVER[..], &["--", flag]].concat();
    assert_fails(read_only(&k, &given("--exclude=a")), "not a flag of HNC: --exclude=a");

    let args = given("--excluded-namespace=sandpit");
    k.patch(QUOTA, "team/all", json!({"spec": {"burst": 2}}));
    assert_fails(
        read_only(&k, &args),
        "HierarchicalResourceQuota team/all has the field .spec.burst",
    );
    k.patch(QUOTA, "team/all", json!({"spec": {"burst": null}}));

    let mut pod = k.get(DEPLOYMENT, &hnc.address(MANAGER))["spec"]["template"].take();
    pod["metadata"]["finalizers"] = json!(["example.com/slow"]);
    eventually(|| k.try_create(POD, "hnc-system/manager", pod.clone()).is_ok(), true);
    k.delete(POD, "hnc-system/manager");
    let mut looks = 0;
    let output = observe(&k, &args, |request| {
        if request.path.contains("/pods") {
            assert!(hnc.replicas(&k, MANAGER) == 0 && !k.exists(DEPLOYMENT, OURS));
            looks += 1;
            if looks == 3 {
                k.patch(POD, "hnc-system/manager", json!({"metadata": {"finalizers": null}}));
            }
        }
        true
    });
    output.success();
    assert_eq!(looks, 4);
    assert_eq!(
        deployed_flags(&k),
        ["--excluded-namespace=sandpit", "--excluded-namespace=hnc-system"]
    );

    // The documented way on to Coppice's own chart.
    let chart = concat!(env!("CARGO_MANIFEST_DIR"), "/charts/coppice");
    let (flags, helm) = (deployed_flags(&k), Helm::on(&k));
    let values = "--set=controller.excludedNamespaces={sandpit,hnc-system}";
    let adopt = ["--take-ownership", "--force-conflicts", "-n", "coppice-system", values];
    let policies = k.list(POLICY, "").len();
    helm.run(&[&["install", "coppice", chart][..], &adopt].concat()).success();
    assert_eq!(deployed_flags(&k), flags);
    assert_eq!(k.list(POLICY, "").len(), policies);
    assert!(k.get(VALIDATING, "coppice-validating-webhook-configuration")["webhooks"].is_array());
    assert_copies_are_protected(&k);
    assert_contains(
        &read_only(&k, &["uninstall", "--dry-run"]).success(),
        "`helm uninstall -n coppice-system coppice`",
    );

    helm.run(&["uninstall", "coppice", "-n", "coppice-system"]).success();
    coppice(&k, &["uninstall", "--restore-hnc"]).success();
    assert_eq!(crate::uninstall::remains(&k), [""; 0]);
    assert_eq!(hnc.replicas(&k, MANAGER), 1);

    // A record from a later version is never guessed at.
    k.annotate(
        CRD,
        "hncconfigurations.hnc.x-k8s.io",
        "coppice.dev/record",
        Some(r#"{"version":2}"#),
    );
    assert_fails(read_only(&k, &["uninstall"]), "it has version 2, and this coppice knows 1");
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn without_its_deployment_hncs_flags_are_worked_out_and_helm_keeps_the_crds() {
    let (mut k, hnc) = (hnc::cluster(), Hnc::USUAL);
    let chart = k.plane.supervisor().dir().join("hnc");
    fs::create_dir_all(chart.join("templates")).unwrap();
    fs::write(chart.join("Chart.yaml"), "{apiVersion: v2, name: hnc, version: 1.1.0}").unwrap();
    for (index, definition) in hnc::definitions().iter().enumerate() {
        fs::write(chart.join(format!("templates/{index}.yaml")), format!("{definition:#}"))
            .unwrap();
    }
    // Helm takes a repeated key, and our parser does not.
    let sloppy = "{apiVersion: v1, kind: ConfigMap, metadata: {name: hncconfigurations.hnc.x-k8s.io}, data: {a: b, a: b}}";
    fs::write(chart.join("templates/sloppy.yaml"), format!("# A comment\n{sloppy}")).unwrap();
    let helm = Helm::on(&k);
    k.namespace(hnc.namespace);
    helm.run(&["install", "hnc", chart.to_str().unwrap(), "-n", hnc.namespace]).success();
    hnc::plant(&k);

    // No trace tells which label kept this one home, and a guess could leak it.
    let url = k.webhook_url.clone();
    let args = [&TAKE_OVER[..], &["--webhook-url", &url]].concat();
    assert_fails(read_only(&k, &args), "ConfigMap org/private has no copies");
    let line = read_only(&k, &[&args[..], &["--dry-run", "--"], &FLAGS].concat()).success();
    let line = line.lines().last().unwrap().replace("coppice run", "printf '%s\n'");
    let words = output(&mut k.command("sh", &["-c", &line])).success();
    assert_eq!(words.lines().skip(2).take(FLAGS.len()).collect::<Vec<_>>(), FLAGS);

    k.label(CONFIG_MAP, "org/private", "cattle.io/creator", Some("norman"));
    let damaged = json!({"type": "helm.sh/release.v1", "metadata": {"labels": {"name": "hnc"}}, "data": {"release": "AAAA"}});
    k.create(SECRET, "hnc-system/damaged", damaged);
    assert_fails(
        read_only(&k, &args),
        "cannot read Helm's release in the Secret hnc-system/damaged",
    );
    k.delete(SECRET, "hnc-system/damaged");
    hnc.guard(&k);
    let contents = hnc::contents(&k);
    assert_fails(
        read_only(&k, &["install"]),
        "webhook-configuration exists; `coppice install --take-over`",
    );
    // With no kill to give the server time, the command itself must wait for the policies.
    let report = observe(&k, &args, |request| {
        if request.method == "DELETE" || request.path.contains("/pods") {
            assert_copies_are_protected(&k);
        }
        true
    });
    let report = report.success();
    assert_contains(&report, "its flags are worked out");
    let command = report.lines().last().unwrap();
    let flags: Vec<String> = command.split(' ').skip(4).map(String::from).collect();
    run_once(&mut k, &flags);
    assert_eq!(k.tree_labels("sandpit"), "");

    helm.run(&["uninstall", "hnc", "-n", hnc.namespace]).success();
    assert!(k.list(CRD, "").iter().all(|crd| crd["metadata"]["deletionTimestamp"].is_null()));
    assert_eq!(hnc::contents(&k), contents);
    assert_fails(
        read_only(&k, &["uninstall", "--restore-hnc"]),
        "no HNC that a takeover has stopped",
    );
}

#[test]
fn a_copy_loses_hncs_claims_once_they_are_not_its_sources() {
    let k = shared();
    k.chain(&["take-a", "take-b"]);
    let claim = "meta.helm.sh/release-name";
    k.config_map("take-a/x", "1", json!({claim: "shop"}));
    eventually(|| k.origin(CONFIG_MAP, "take-b/x"), "take-a");
    let claimed = || k.get(CONFIG_MAP, "take-b/x")["metadata"]["annotations"][claim].clone();
    k.exempt().annotate(CONFIG_MAP, "take-b/x", claim, Some("shop"));
    k.flush("take-a", "take-b");
    assert_eq!(claimed(), "shop");
    k.annotate(CONFIG_MAP, "take-a/x", claim, Some("till"));
    eventually(claimed, Value::Null);
}
