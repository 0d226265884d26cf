//! `coppice uninstall`

use crate::{
    harness::*,
    takeover::{
        assert_fails, coppice, deployed_flags,
        hnc::{self, CLUSTER_BINDING, FLAGS},
        run_once,
        wire::{interrupt_at_every_write, observe, read_only},
    },
};

const LEASE: Kind = Kind("coordination.k8s.io/v1", "leases", "Lease");
const BUDGET: Kind = Kind("policy/v1", "poddisruptionbudgets", "PodDisruptionBudget");

/// All that is left of the controller and its rules.
pub fn remains(k: &Api) -> Vec<String> {
    let rules = [POLICY, POLICY_BINDING, VALIDATING, MUTATING, CLUSTER_ROLE, CLUSTER_BINDING];
    let own = [DEPLOYMENT, SERVICE, BUDGET, LEASE, SECRET, ACCOUNT, HIERARCHY];
    let mut found = Vec::new();
    for kind in rules.into_iter().chain(own) {
        for object in k.list(kind, "") {
            let [namespace, name] = ["namespace", "name"].map(|at| text(&object["metadata"][at]));
            if name.starts_with("coppice") || namespace == "coppice-system" && name != "default" {
                found.push(format!("{} {name}", kind.2));
            }
        }
    }
    found
}

fn finalizers(k: &Api) -> Vec<String> {
    let objects = [ANCHOR, HIERARCHY].into_iter().flat_map(|kind| k.list(kind, ""));
    let held = objects.filter_map(|object| object["metadata"]["finalizers"].as_array().cloned());
    held.flatten().map(|finalizer| text(&finalizer)).collect()
}

fn namespaces(k: &Api) -> Vec<Value> {
    let is_a_teams = |namespace: &Value| namespace["metadata"]["name"] != "coppice-system";
    k.list(NAMESPACE, "").into_iter().filter(is_a_teams).collect()
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn uninstall_leaves_namespaces_and_copies_with_the_controller_up_or_down() {
    let mut k = hnc::cluster();
    assert_eq!(read_only(&k, &["uninstall"]).success().lines().count(), 1);
    hnc::define(&k);
    hnc::plant(&k);
    coppice(&k, &["install"]).success();
    let pod = "/spec/template/spec/containers/0";
    let patch = json!([{"op": "add", "path": format!("{pod}/args"), "value": FLAGS}]);
    k.kubectl(&format!("patch deployment coppice -n coppice-system --type=json -p {patch}"))
        .success();
    let elected = [&FLAGS[..], &["--enable-leader-election"]].concat();
    k.start(&elected);
    k.flush("org", "dev");
    eventually(|| k.origin(CONFIG_MAP, "team/flush"), "none");
    k.patch(
        ANCHOR,
        "team/dev",
        json!({"metadata": {"finalizers": ["hnc.x-k8s.io", "example.com/mine"]}}),
    );
    let (contents, installed) = (hnc::contents(&k), remains(&k));
    for made in ["Lease coppice", "Secret coppice-webhook-cert", "HierarchyConfiguration hierarchy"]
    {
        assert!(installed.iter().any(|object| object == made), "{installed:?}");
    }

    assert_fails(
        read_only(&k, &["uninstall", "--namespace=other"]),
        "add --namespace=coppice-system",
    );
    let plan = read_only(&k, &["uninstall", "--dry-run"]).success();
    assert_eq!(plan.matches(" deleted (dry run)").count(), installed.len(), "{plan}");
    assert_contains(&plan, "subnamespaceanchor/dev -n team finalizer removed (dry run)");

    // Without an election, a controller that has lost its rights keeps trying.
    k.start(&FLAGS);
    let before = (namespaces(&k), k.writes().len());
    assert_eq!(coppice(&k, &["uninstall"]).success(), plan.replace(" (dry run)", ""));
    let has_tried =
        || k.writes()[before.1..].iter().any(|write| write.contains("anchors team/dev"));
    eventually(has_tried, true);
    assert_eq!((remains(&k), finalizers(&k)), (vec![], vec!["example.com/mine".to_owned()]));
    assert_eq!((&namespaces(&k), &hnc::contents(&k)), (&before.0, &contents));
    k.stop();

    // The flags come back with the Deployment, so no copy changes.
    coppice(&k, &["install"]).success();
    let flags = deployed_flags(&k);
    assert_eq!(flags, FLAGS);
    run_once(&mut k, &flags);
    assert_eq!(hnc::contents(&k), contents);

    // With the controller down, an anchor that is being deleted goes without its namespace.
    eventually(|| finalizers(&k).len(), 3);
    k.patch(ANCHOR, "team/dev", json!({"metadata": {"finalizers": ["hnc.x-k8s.io"]}}));
    k.exempt().delete(ANCHOR, "team/dev");
    let kills =
        interrupt_at_every_write(&k, &["uninstall"], || assert_eq!(namespaces(&k), before.0));
    assert!(kills > 20, "{kills}");
    assert_eq!([remains(&k), finalizers(&k)], [[""; 0]; 2]);
    assert!(!k.exists(ANCHOR, "team/dev"));
    assert_eq!(k.origin(CONFIG_MAP, "dev/settings"), "org");
    read_only(&k, &["uninstall"]).success();
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn owners_lose_their_cluster_wide_rights_before_the_rules_go_and_keep_their_namespaces() {
    let mut k = Cluster::new();
    k.start(&[]);
    let owner = k.tenant("shop", json!({"deletionPolicy": "Delete"}));
    k.tenant("going", json!({"deletionPolicy": "Delete"}));
    k.subnamespace("shop", "shop-dev");
    let held = |k: &Api, name: &str| k.get(TENANT, name)["metadata"]["finalizers"].take();
    for name in ["shop", "going"] {
        eventually(|| held(&k, name), json!(["coppice.dev/delete-namespaces"]));
    }
    k.stop();
    k.exempt().delete(TENANT, "going");
    let before = namespaces(&k);

    let mut rules_deleted = 0;
    let report = observe(&k, &["uninstall"], |request| {
        if request.is_write() && request.path.contains("admissionregistration") {
            rules_deleted += 1;
            let rights =
                [CLUSTER_ROLE, CLUSTER_BINDING].map(|kind| k.get(kind, "coppice.tenant.shop"));
            assert_eq!(rights, [Value::Null, Value::Null], "at {}", request.path);
        }
        true
    });
    let report = report.success();
    assert!(rules_deleted > 0);
    assert_contains(&report, "tenant/shop finalizer removed");
    assert_contains(&report, "no guardrail or cordon holds");
    assert_eq!(remains(&k), [""; 0]);
    assert_refused(owner.try_create(NAMESPACE, "free", json!({})), 403, "cannot create resource");
    assert!(held(&k, "shop").is_null() && !k.exists(TENANT, "going"));
    assert_eq!(namespaces(&k), before);
    assert!(owner.may("create", "/pods", "shop-dev"));

    // A new installation gives the rights back, and does not finish the deletion.
    k.install();
    k.start(&[]);
    eventually(|| owner.may("create", "/namespaces", ""), true);
    eventually(|| held(&k, "shop"), json!(["coppice.dev/delete-namespaces"]));
    assert_eq!(k.get(NAMESPACE, "going")["status"]["phase"], "Active");
}
