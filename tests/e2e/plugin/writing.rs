//! `create`, `delete`, `set` and `config`

use super::*;

#[test]
fn create_waits_until_the_copies_are_there() {
    let k = shared();
    k.namespace("g20");
    k.config_map("g20/settings", "v", json!({}));
    grant(k, "g20-editor", "edit", "g20", "g20");
    let anchor = data(k.hns("create g20-a -n g20 --wait --as g20-editor -o json"));
    assert_eq!(k.origin(CONFIG_MAP, "g20-a/settings"), "g20");
    assert_eq!(anchor["status"]["conditions"][0]["status"], "True");
}

#[test]
fn create_says_why_waiting_was_in_vain() {
    let mut k = exclusive();
    k.namespace("g21");
    k.namespace("g21-taken");
    k.remove_webhooks();
    k.start(&["--no-webhooks", "--excluded-namespace=g21-excluded"]);
    assert_fails(
        k.hns("create g21-taken -n g21 --wait"),
        "not ready: Conflict: Namespace \"g21-taken\" exists",
    );
    assert_fails(
        k.hns("create g21-excluded -n g21 --wait"),
        "not ready: Forbidden: No managed namespace",
    );
    k.stop();
    assert_fails(k.hns("create g21-a -n g21 --wait --timeout 200ms"), "timed out after 200ms");
}

#[test]
fn set_reports_each_change_as_hnc_does() {
    let k = shared();
    k.chain(&["g22", "g22-a"]);
    k.namespace("g22-b");
    let updated = "Succesfully updated 1 property of the hierarchical configuration of g22-b\n";
    for (args, change, spec) in [
        ("-p g22 g22-b", "Setting the parent of g22-b to g22", json!({"parent": "g22"})),
        (
            "g22-b --parent=g22-a",
            "Changing the parent of g22-b from g22 to g22-a",
            json!({"parent": "g22-a"}),
        ),
        ("-r g22-b", "Unsetting the parent of g22-b (was previously g22-a)", json!({})),
        (
            "g22-b --allowCascadingDeletion=true",
            "Allowing cascading deletion on 'g22-b'",
            json!({"allowCascadingDeletion": true}),
        ),
        (
            "g22-b --allowCascadingDeletion=false",
            "Forbidding cascading deletion on 'g22-b'",
            json!({}),
        ),
        (
            "g22-b -a",
            "Allowing cascading deletion on 'g22-b'",
            json!({"allowCascadingDeletion": true}),
        ),
        ("-f g22-b", "Forbidding cascading deletion on 'g22-b'", json!({})),
    ] {
        assert_eq!(k.hns(&format!("set {args}")).success(), format!("{change}\n{updated}"));
        assert_eq!(k.hierarchy("g22-b")["spec"], spec);
    }
    assert!(k.hns("set g22-b -r -f").success().ends_with("unchanged\nNo changes made\n"));
    assert_fails(k.hns("set g22-b -r -p g22"), "cannot set both --root and --parent");
    assert_fails(k.hns("set g22-b -a -f"), "cannot set both --allowCascadingDeletion");
    assert_fails(k.hns("set g22-absent -p g22"), "namespace \"g22-absent\" not found");
    assert_fails(k.hns("set g22 -p g22-a"), "illegal parent");
    assert_fails(k.hns("set g22-b -a --as g22-nobody"), "is forbidden");
}

#[test]
fn delete_takes_a_subtree_only_when_told_to() {
    let k = shared();
    k.namespace("g23");
    k.subnamespace("g23", "g23-a");
    k.subnamespace("g23-a", "g23-b");
    grant(k, "g23-admin", "admin", "g23", "g23-b");
    grant(k, "g23-inner", "view", "g23", "g23");
    bind_again(k, "g23-inner", "admin", "g23-a");
    let hierarchies = "hnc.x-k8s.io/hierarchyconfigurations";
    eventually(|| k.as_user("g23-inner").may("update", hierarchies, "g23-a"), true);
    assert_fails(
        k.hns("delete g23-x -n g23"),
        "Could not delete subnamespace anchor.\nReason: anchor \"g23-x\" not found",
    );
    assert_fails(
        k.hns("delete g23-a -n g23 -a --as g23-inner"),
        "may not delete subnamespaceanchors",
    );
    assert_fails(k.hns("delete g23-a -n g23 --as g23-admin"), "is not a leaf");
    assert_eq!(k.hierarchy("g23-a")["spec"], json!({"parent": "g23"}));

    let said = k.hns("delete -a g23-a -n g23 --as g23-admin").success();
    assert!(
        said.ends_with("Successfully deleted \"g23-a\" subnamespace anchor in \"g23\" namespace\n")
    );
    eventually(|| k.get(NAMESPACE, "g23-b")["status"]["phase"] == "Active", false);
}

#[test]
fn a_dry_run_stores_nothing_and_only_the_servers_is_judged() {
    let k = shared();
    k.chain(&["g24", "g24-full"]);
    k.subnamespace("g24", "g24-sub");
    let state = || {
        let anchors = ["g24", "g24-full"].map(|ns| k.list(ANCHOR, ns));
        let spec = |ns| {
            (k.hierarchy(ns)["spec"].take(), k.get(NAMESPACE, ns)["metadata"]["annotations"].take())
        };
        (anchors, ["g24-full", "g24-sub"].map(spec), k.get(CONFIG, "config")["spec"].take())
    };
    let before = state();
    for (command, pointer, expected) in [
        ("create g24-new -n g24 --wait", "/metadata/namespace", "g24"),
        ("delete g24-sub -n g24", "/kind", "SubnamespaceAnchor"),
        ("delete g24-sub -n g24 -a", "/metadata/name", "g24-sub"),
        ("set g24-full -p g24-sub", "/spec/parent", "g24-sub"),
        ("reparent g24-sub -p g24-full", "/items/1/metadata/namespace", "g24-full"),
        (
            "adopt g24-full -n g24",
            "/items/0/metadata/annotations/hnc.x-k8s.io~1subnamespace-of",
            "g24",
        ),
        ("release g24-sub", "/items/0/kind", "Namespace"),
        ("config set-resource configmaps --mode remove", "/spec/resources/0/mode", "Remove"),
        ("config delete-type --resource configmaps", "/spec/resources/0/resource", "secrets"),
    ] {
        for (place, suffix) in [("client", " (dry run)\n"), ("server", " (server dry run)\n")] {
            let command = format!("{command} --dry-run={place}");
            assert!(k.hns(&command).success().ends_with(suffix), "{command}");
            let result = data(k.hns(&format!("{command} -o json")));
            assert_eq!(result.pointer(pointer), Some(&json!(expected)), "{command}");
            assert_eq!(state(), before, "{command}");
        }
    }
    assert_contains(
        &k.hns("set g24 -p g24-full --dry-run -o yaml").success(),
        "  parent: g24-full\n",
    );
    let refused = k.hns("set g24 -p g24-full --dry-run=server -o yaml");
    assert_eq!(refused.stdout, "");
    assert_fails(refused, "illegal parent");
}

#[test]
fn config_sets_shows_and_deletes_a_mode() {
    let k = exclusive();
    let shows = |line: &str| eventually(|| k.hns("config describe").success().contains(line), true);
    assert_eq!(k.hns("config set-resource secrets --mode ignore").success(), "");
    shows("* Ignoring: secrets (/v1)\n");
    assert_fails(k.hns("config set-resource secrets --mode Propagate"), "or pass --force");
    k.hns("config set-resource secrets --mode ALLOWPROPAGATE -f").success();
    shows("* AllowPropagate: secrets (/v1)\n");
    k.hns("config set-resource jobs --group batch --mode Remove").success();
    shows("* Removing: jobs (batch/v1)\n");
    shows("Synchronized resources:\n* Propagating: configmaps (/v1)\n");
    shows("* Propagating: roles (rbac.authorization.k8s.io/v1)\n\nConditions:\n");
    assert_eq!(data(k.hns("config describe -o json"))["kind"], "HNCConfiguration");

    assert_contains(&k.hns("config delete-type --resource jobs").success(), "Nothing to delete");
    assert_contains(
        &k.hns("config delete-type --resource jobs --group batch").success(),
        "is deleted",
    );
    let left =
        json!([{"resource": "configmaps"}, {"resource": "secrets", "mode": "AllowPropagate"}]);
    assert_eq!(k.get(CONFIG, "config")["spec"]["resources"], left);
    assert_fails(k.hns("config set-resource secrets --mode copy"), "invalid value 'copy'");
}
