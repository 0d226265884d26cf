//! `coppice tenant`

use std::process::Command;

use crate::{
    harness::*,
    takeover::{assert_fails, coppice},
};

fn tenant(k: &Cluster, args: &str) -> Output {
    coppice(k, &["tenant"].into_iter().chain(args.split(' ')).collect::<Vec<_>>())
}

/// The first `columns` cells of each row, without the headings.
fn rows(k: &Cluster, args: &str, columns: usize) -> Vec<String> {
    let cells = |line: &str| line.split_whitespace().take(columns).collect::<Vec<_>>().join(" ");
    tenant(k, args).success().lines().skip(1).map(cells).collect()
}

#[track_caller]
fn data(output: Output) -> Value {
    serde_json::from_str(&output.success()).unwrap()
}

fn is_cordoned(k: &Api, namespace: &str) -> bool {
    k.get(NAMESPACE, namespace)["metadata"]["labels"]["coppice.dev/cordoned"] == "true"
}

#[test]
fn owners_of_every_kind_see_their_own_tenants_and_no_others() {
    let k = shared();
    let account = "system:serviceaccount:tc1-b:robot";
    let owner = k.tenant("tc1-a", json!({"namespaceOptions": {"quota": 5}}));
    let owners = json!([
        {"kind": "Group", "name": "tc1-group"},
        {"kind": "ServiceAccount", "name": account},
        {"kind": "User", "name": "tc1\u{1b}[2J", "clusterRoles": ["view"]},
    ]);
    k.tenant("tc1-b", json!({"owners": owners}));
    k.tenant("tc1-a-sub", json!({"parent": "tc1-a"}));
    owner.subnamespace("tc1-a", "tc1-a-dev");

    let expected =
        ["tc1-a Active tc1-a <none> 3/5 True", "tc1-a-sub Active tc1-a-sub tc1-a 1 True"];
    eventually(|| rows(k, "list --as tc1-a-owner", 6), expected);
    assert!(!owner.may("list", "coppice.dev/tenants", "") && !owner.may("list", "/namespaces", ""));
    assert_eq!(
        rows(k, "list --namespaces --as tc1-a-owner", 2),
        ["tc1-a tc1-a", "tc1-a-dev tc1-a", "tc1-a-sub tc1-a-sub"]
    );
    assert_eq!(
        data(tenant(k, "list --namespaces -o json --as tc1-a-sub-owner")),
        json!([{"namespace": "tc1-a-sub", "tenant": "tc1-a-sub"}])
    );
    let member = k.as_user("tc1-member").in_group("tc1-group");
    eventually(|| member.may("create", "/namespaces", ""), true);
    for caller in ["--as tc1-member --as-group tc1-group", &format!("--as {account}")] {
        eventually(|| rows(k, &format!("list {caller}"), 1), ["tc1-b"]);
    }
    let all = rows(k, "list", 1);
    assert!(["tc1-a", "tc1-b"].iter().all(|name| all.contains(&name.to_string())), "{all:?}");

    // A review of one's rules also holds those of a namespace, which give no right to a Tenant.
    let rule = json!({"apiGroups": ["coppice.dev"], "resources": ["tenants"], "verbs": ["get"], "resourceNames": ["tc1-a"]});
    k.create(CLUSTER_ROLE, "tc1-reader", json!({"rules": [rule]}));
    k.bind("default/tc1-stranger", "tc1-reader");
    let Output { code, stdout, stderr } = tenant(k, "list --as tc1-stranger");
    assert_eq!((code, &*stdout, &*stderr), (Some(0), "", "No tenants found\n"));
    assert_eq!(data(tenant(k, "list -o json --as tc1-stranger"))["items"], json!([]));
    k.delete(BINDING, "default/tc1-stranger");

    let described = tenant(k, "describe tc1-a --as tc1-a-owner").success();
    let expected = "\
Tenant tc1-a
  State: Active
  Root: tc1-a
  No parent
  Isolation: None (unset)
  Owners:
  - User tc1-a-owner (admin, coppice-namespace-deleter)
  Namespaces (3/5):
  - tc1-a
  - tc1-a-dev
  - tc1-a-sub
  Settings:
    namespaceOptions:
      quota: 5
  Conditions:
  - Ready=True (Ready)";
    assert_contains(&described, expected);
    assert_contains(&tenant(k, "describe tc1-b").success(), "- User tc1\u{fffd}[2J (view)\n");
    assert_eq!(data(tenant(k, "describe tc1-b -o json"))["status"]["root"], "tc1-b");
    assert_fails(tenant(k, "describe tc1-b --as tc1-a-owner"), "cannot get resource \"tenants\"");
    assert_fails(tenant(k, "describe tc1-none"), "tenant \"tc1-none\" not found");
}

#[test]
fn create_writes_what_was_asked_and_waits_until_it_is_ready() {
    let k = shared();
    let create = "create tc2 --owner tc2-lead --owner-group yes --owner-serviceaccount ci:deploy \
                  --root tc2-home --namespace-quota 4 --quota pods=10,requests.cpu=500m \
                  --allowed-registry registry.example --force-tenant-prefix --prevent-deletion";
    let spec = json!({
        "owners": [
            {"kind": "User", "name": "tc2-lead"},
            {"kind": "Group", "name": "yes"},
            {"kind": "ServiceAccount", "name": "system:serviceaccount:ci:deploy"},
        ],
        "root": "tc2-home",
        "namespaceOptions": {"quota": 4},
        "resourceQuotas": {"items": [{"hard": {"pods": "10", "requests.cpu": "500m"}}]},
        "containerRegistries": {"allowed": ["registry.example"]},
        "forceTenantPrefix": true,
        "preventDeletion": true,
    });
    assert_eq!(data(tenant(k, &format!("{create} --dry-run -o json")))["spec"], spec);
    let rehearsed = tenant(k, &format!("{create} --dry-run=server")).success();
    assert_eq!(rehearsed, "Created tenant \"tc2\" (server dry run)\n");
    assert!(!k.exists(TENANT, "tc2"));

    assert_eq!(tenant(k, create).success(), "Created tenant \"tc2\"\nTenant \"tc2\" is ready\n");
    assert_eq!([k.readiness(TENANT, "tc2"), k.tenant_of("tc2-home")], ["True Ready", "tc2"]);
    assert_fails(tenant(k, create), "already exists");

    // The parent's owner cannot read the subtenant at first.
    eventually(|| k.as_user("tc2-lead").may("create", "coppice.dev/tenants", ""), true);
    let nested = "create tc2-sub --parent tc2 --owner tc2-dev --owner-role view --as tc2-lead";
    let status = data(tenant(k, &format!("{nested} -o json")))["status"].take();
    let owners = json!([{"kind": "User", "name": "tc2-dev", "clusterRoles": ["view"]}]);
    assert_eq!([&status["owners"], &status["namespaces"]], [&owners, &json!(["tc2-sub"])]);
    assert_fails(tenant(k, "create tc2-x --as tc2-nobody"), "cannot create resource \"tenants\"");
}

#[test]
fn create_says_why_a_tenant_is_not_ready() {
    let k = shared();
    ["tc3-taken", "tc3-adopted"].iter().for_each(|name| k.namespace(name));
    let message = |name| text(&k.get(TENANT, name)["status"]["conditions"][0]["message"]);
    let taken = tenant(k, "create tc3-taken");
    assert_fails(taken, &format!("is not ready: RootTaken: {}", message("tc3-taken")));
    tenant(k, "create tc3-adopted --adopt-root").success();
    assert_eq!(k.tenant_of("tc3-adopted"), "tc3-adopted");

    let orphan = "create tc3-orphan --parent tc3-none";
    let created = tenant(k, &format!("{orphan} --wait=false")).success();
    assert_eq!(created, "Created tenant \"tc3-orphan\"\n");
    eventually(|| k.readiness(TENANT, "tc3-orphan"), "False ParentMissing");
    let waited = || {
        k.delete(TENANT, "tc3-orphan");
        let Output { code, stderr, .. } = tenant(k, &format!("{orphan} --timeout 1s"));
        (code, stderr.contains("timed out after 1s: ParentMissing: "))
    };
    eventually(waited, (Some(1), true));
    assert_fails(tenant(k, "create tc3-x --owner-role view"), "--owner-role needs --owner");
}

#[test]
fn bad_arguments_are_named() {
    for (args, reason) in [
        ("create A", "not a valid tenant name"),
        ("cordon a/b", "not a valid tenant name"),
        ("create a --root a.b", "not a valid namespace name"),
        ("create a --owner=", "a value is required for '--owner"),
        ("create a --owner-serviceaccount robot", "not of the form NAMESPACE:NAME"),
        ("create a --namespace-quota 0", "0 is not in 1.."),
        ("create a --quota pods", "not of the form RESOURCE=AMOUNT"),
        ("create a --quota pods=many", "\"many\" is not a quantity"),
    ] {
        let mut command = Command::new(COPPICE);
        let refused =
            output(command.env("KUBECONFIG", "/dev/null").arg("tenant").args(args.split(' ')));
        assert_contains(&refused.stderr, reason);
        assert_eq!(refused.code, Some(2), "{refused:?}");
    }
}

#[test]
fn a_cordon_is_on_every_namespace_when_the_command_returns() {
    let k = shared();
    let owner = k.tenant("tc4", json!({}));
    k.tenant("tc4-sub", json!({"parent": "tc4"}));
    k.subnamespace("tc4", "tc4-dev");
    eventually(|| k.get(TENANT, "tc4")["status"]["size"].take(), 3);
    let cordons = || ["tc4", "tc4-dev", "tc4-sub"].map(|namespace| is_cordoned(k, namespace));

    tenant(k, "cordon tc4 --dry-run=server").success();
    assert!(k.get(TENANT, "tc4")["spec"]["cordoned"].is_null());
    assert_fails(tenant(k, "cordon tc4 --as tc4-owner"), "cannot update resource \"tenants\"");
    assert_fails(tenant(k, "cordon tc4-none"), "tenant \"tc4-none\" not found");
    eventually(|| tenant(k, "cordon tc4-sub --as tc4-owner").code, Some(0));
    assert_eq!(cordons(), [false, false, true]);

    // A namespace that cannot be labelled holds the command up, and is named.
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["namespaces"], "resourceNames": ["tc4-dev"], "operations": ["UPDATE"]});
    let policy = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false"}]});
    k.create(POLICY, "tc4", json!({"spec": policy}));
    let binding = json!({"spec": {"policyName": "tc4", "validationActions": ["Deny"]}});
    k.create(POLICY_BINDING, "tc4", binding);
    eventually(|| k.dry_run().try_patch(NAMESPACE, "tc4-dev", json!({})).is_err(), true);
    tenant(k, "cordon tc4 --wait=false").success();
    eventually(
        || (cordons(), rows(k, "list --as tc4-owner", 2).remove(0)),
        ([true, false, true], "tc4 Cordoned".to_owned()),
    );
    assert_fails(tenant(k, "cordon tc4 --timeout 0"), "it has not reached namespace \"tc4-dev\"");
    k.delete(POLICY_BINDING, "tc4");
    k.delete(POLICY, "tc4");
    assert_eq!(tenant(k, "cordon tc4 --timeout 2m").success(), "Tenant \"tc4\" is cordoned\n");
    assert_eq!(cordons(), [true; 3]);
    assert_refused(owner.try_create(CONFIG_MAP, "tc4/x", json!({})), 403, "cordoned");

    let lifted = tenant(k, "uncordon tc4");
    assert_contains(&lifted.stderr, "\nThe namespaces of tenant \"tc4-sub\" stay cordoned\n");
    assert_eq!(lifted.success(), "Tenant \"tc4\" is uncordoned\n");
    assert_eq!(cordons(), [false, false, true]);

    // Whoever may read no namespace goes by the Tenant alone.
    k.allow("tc4-operator", "coppice.dev/tenants", "");
    let lifted = data(tenant(k, "uncordon tc4-sub -o json --as tc4-operator"));
    assert_eq!(lifted["status"]["state"], "Active");
}
