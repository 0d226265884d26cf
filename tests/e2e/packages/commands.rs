//! `coppice package`

use std::fs;

use tempfile::TempDir;

use super::*;

fn publish(cluster: &Cluster, args: &str, objects: &[Value]) -> Output {
    let folder = TempDir::new().unwrap();
    let lines: Vec<String> = objects.iter().map(Value::to_string).collect();
    fs::write(folder.path().join("all.yaml"), lines.join("\n---\n")).unwrap();
    cluster.coppice(&format!("package publish {args} -f {}", folder.path().display()))
}

#[track_caller]
fn failure(output: Output) -> String {
    assert_eq!(output.code, Some(1), "{output:?}");
    output.stderr
}

#[test]
fn an_administrator_publishes_and_a_team_installs_lists_and_uninstalls() {
    const KIND: Kind = Kind(V1, "commands", "Command");
    let cluster = shared();
    let objects = [vec![crd(KIND, &[])], operator(KIND, "a")].concat();
    let args = "command --version v1.0.0 -l kubernetes.io/metadata.name=pk-command";
    assert_eq!(publish(cluster, args, &objects).success(), "Published command 1.0.0\n");
    assert_eq!(publish(cluster, args, &objects).success(), "command 1.0.0 is already published\n");
    assert_contains(&failure(publish(cluster, args, &objects[..1])), "a Package cannot be changed");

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
    let refusal = failure(publish(
        cluster,
        "bad --version 1.0.0",
        &[global.clone(), converted, role, sound.clone(), sound.clone()],
    ));
    for line in [
        "all.yaml:1: CustomResourceDefinition \"globals.example.com\" must have scope: Namespaced",
        "all.yaml:3: CustomResourceDefinition \"converts.example.com\" has a conversion webhook",
        "all.yaml:5: ClusterRole \"manager\" of \"rbac.authorization.k8s.io/v1\" cannot be in a package",
        "all.yaml:9: CustomResourceDefinition \"fines.example.com\" is there twice",
    ] {
        assert_contains(&refusal, line);
    }

    let object = |data: Value| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": data});
    let placed = |metadata: Value| json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
    for (objects, why) in [
        (vec![sound.clone(), object(json!({"k": "&".repeat(1 << 18)}))], "holds at most 1024 KiB"),
        (
            vec![placed(json!({"name": "a", "namespace": "kube-system"}))],
            "meant for namespace \"kube-system\"",
        ),
        (
            vec![placed(json!({"name": "a", "annotations": {"helm.sh/hook": "test"}}))],
            "is a Helm hook",
        ),
        (vec![placed(json!({"name": "default"}))], "every namespace has already"),
        (vec![sound.clone(), object(json!({"k": "x".repeat(1 << 20)}))], "holds at most 1024 KiB"),
        (
            vec![sound.clone(), object(json!({"no spaces": ""}))],
            "all.yaml:3: ConfigMap \"c\" is invalid",
        ),
        (vec![object(json!({}))], "needs at least one CustomResourceDefinition"),
    ] {
        assert_contains(&failure(publish(cluster, "bad --version 1.0.0", &objects)), why);
    }
    assert_contains(
        &failure(publish(cluster, "bad --version latest", &[sound])),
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
