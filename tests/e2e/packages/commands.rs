//! `coppice package`

use super::*;

#[test]
fn an_administrator_publishes_and_a_team_installs_lists_and_uninstalls() {
    const KIND: Kind = Kind(V1, "commands", "Command");
    let cluster = shared();
    let objects = [vec![crd(KIND, &[])], operator(KIND, "a")].concat();
    let args = "command --version v1.0.0 -l kubernetes.io/metadata.name=pk-command";
    assert_eq!(cluster.run_publish(args, &objects).success(), "Published command 1.0.0\n");
    assert_eq!(
        cluster.run_publish(args, &objects).success(),
        "command 1.0.0 is already published\n"
    );
    assert_contains(
        &failure(cluster.run_publish(args, &objects[..1])),
        "a Package cannot be changed",
    );

    cluster.namespace("pk-command");
    cluster.admin_of("pk-command", "pk-commander");
    let team =
        |args: &str| cluster.coppice(&format!("package {args} -n pk-command --as pk-commander"));
    assert_contains(
        &failure(team("install command --version 2.0.0")),
        "this namespace may install 1.0.0",
    );
    assert_eq!(
        team("install command --version 1.0.0 --wait").success(),
        "Installed command 1.0.0 in namespace \"pk-command\"\n"
    );
    assert_contains(
        &failure(cluster.coppice("package install command --version 1.0.0 -n default")),
        "NotSelected",
    );
    cluster.coppice("package uninstall command -n default").success();

    let words = |text: String| text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(
        words(team("list").success()),
        "NAMESPACE INSTALL PACKAGE VERSION READY CLAIMS pk-command command command 1.0.0 True commands.example.com"
    );
    eventually(
        || {
            words(cluster.coppice("package list").success())
                .contains("command 1.0.0 commands.example.com Claimed")
        },
        true,
    );

    cluster.create_soon(KIND, "pk-command/mine", json!({}));
    team("uninstall command --wait=false").success();
    cluster.unready("pk-command/command", "ObjectsRemain");
    assert_contains(
        &failure(team("uninstall command --timeout 0")),
        "no commands.example.com; delete them",
    );
    assert_contains(&failure(team("install command --version 1.0.0")), "still being uninstalled");
    cluster.delete(KIND, "pk-command/mine");
    eventually(|| cluster.exists(INSTALL, "pk-command/command"), false);
    assert_contains(&failure(team("uninstall command")), "has no install named \"command\"");
}

#[test]
fn what_a_package_cannot_hold_is_refused_by_name_and_all_at_once() {
    let cluster = shared();
    let [mut global, mut converted, sound] =
        ["globals", "converts", "fines"].map(|plural| crd(Kind(V1, plural, "K"), &[]));
    global["spec"]["scope"] = json!("Cluster");
    converted["spec"]["conversion"] = json!({"strategy": "Webhook"});
    let role = json!({"apiVersion": CLUSTER_ROLE.0, "kind": "ClusterRole", "metadata": {"name": "manager"}});
    let refusal = failure(cluster.run_publish(
        "bad --version 1.0.0",
        &[global.clone(), converted, role, sound.clone(), sound.clone()],
    ));
    for line in [
        "all.yaml:1: CustomResourceDefinition \"globals.example.com\" must have scope: Namespaced",
        "all.yaml:3: CustomResourceDefinition \"converts.example.com\" has a conversion webhook",
        "all.yaml:5: ClusterRole \"manager\" of \"rbac.authorization.k8s.io/v1\" cannot be in a package",
        "all.yaml:9: CustomResourceDefinition \"fines.example.com\" is there twice",
        "To publish it as it is, add --shared",
    ] {
        assert_contains(&refusal, line);
    }

    let object = |data: Value| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": data});
    let placed = |metadata: Value| json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
    for (objects, why) in [
        (
            vec![sound.clone(), object(json!({"k": "&".repeat(1 << 18)}))],
            "that etcd stores of one object",
        ),
        (
            vec![placed(json!({"name": "a", "namespace": "kube-system"}))],
            "meant for namespace \"kube-system\"",
        ),
        (
            vec![placed(json!({"name": "a", "annotations": {"helm.sh/hook": "test"}}))],
            "is a Helm hook",
        ),
        (vec![placed(json!({"name": "default"}))], "every namespace has already"),
        (vec![sound.clone(), object(json!({"k": "&".repeat(3 << 20)}))], "holds at most 16 MiB"),
        (
            vec![sound.clone(), crd(Kind(V1, "twins", "K"), &[])],
            "has the name \"K\", as fines.example.com does",
        ),
        (
            vec![sound.clone(), object(json!({"no spaces": ""}))],
            "all.yaml:3: ConfigMap \"c\" is invalid",
        ),
        (vec![object(json!({}))], "needs at least one CustomResourceDefinition"),
    ] {
        assert_contains(&failure(cluster.run_publish("bad --version 1.0.0", &objects)), why);
    }
    assert_contains(
        &failure(cluster.run_publish("bad --version latest", &[sound])),
        "is not a version",
    );
    assert!(!cluster.exists(PACKAGE, "bad.1.0.0"));

    // The controller holds one that was written by hand to the same rules.
    cluster.publish("by-hand.1.0.0", &[global], json!({}));
    cluster.ask_for("pk-by-hand/x", "by-hand.1.0.0");
    assert_contains(
        &cluster.unready("pk-by-hand/x", "PackageInvalid"),
        "must have scope: Namespaced",
    );
    eventually(|| cluster.readiness(PACKAGE, "by-hand.1.0.0"), "False Invalid");
}

#[test]
fn a_teams_controller_watches_its_own_namespace_and_says_whether_it_is_available() {
    const KIND: Kind = Kind(V1, "followers", "Follower");
    let cluster = shared();
    let mut objects = [vec![crd(KIND, &[])], operator(KIND, "a")].concat();
    let container = "/spec/template/spec/containers/0";
    objects[6].pointer_mut(container).unwrap()["env"] =
        json!([{"name": "WATCH_NAMESPACE", "value": "built-for"}]);
    objects[2]["data"]["scope"] = json!("built-for");
    let published = cluster.run_publish("follower --version 1.0.0", &objects);
    assert_contains(
        &published.stderr,
        "all.yaml:13: Deployment \"operator\" gets the install's namespace in WATCH_NAMESPACE",
    );
    assert_contains(
        &published.stderr,
        "ConfigMap \"operator\" may name namespace \"built-for\" in .data.scope",
    );

    cluster.install_package("pk-follower/x", "follower.1.0.0");
    let deployment = cluster.get(DEPLOYMENT, "pk-follower/operator");
    assert_eq!(
        deployment.pointer(container).unwrap()["env"][0]["valueFrom"]["fieldRef"]["fieldPath"],
        "metadata.namespace"
    );
    let available = || cluster.condition(INSTALL, "pk-follower/x", "Available");
    eventually_contains(available, "False DeploymentUnavailable: Deployment operator");
    cluster.patch(DEPLOYMENT, "pk-follower/operator/status", available_status());
    eventually_contains(available, "True Available");
}
