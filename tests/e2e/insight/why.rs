//! `coppice why`

use super::*;

/// Waits for the cause, and returns the text.
#[track_caller]
fn why(k: &Cluster, args: &str, cause: &str) -> String {
    eventually(|| document(&k.coppice(&format!("why {args} -o json")))["cause"].take(), cause);
    k.coppice(&format!("why {args}")).success()
}

#[test]
fn a_copy_has_a_source_a_path_a_selector_and_what_it_shadows() {
    let k = cluster();
    k.chain(&["y-top", "y-mid", "y-low"]);
    k.label(NAMESPACE, "y-low", "tier", Some("x"));
    k.config_map("y-mid/x", "mid", json!({}));
    k.config_map("y-top/x", "top", json!({SELECT: "tier=x"}));
    eventually(|| k.origin(CONFIG_MAP, "y-low/x"), "y-top");
    assert_eq!(
        why(k, "cm/x -n y-low", "copy"),
        r#"ConfigMap "x" is in namespace "y-low".
  It is a copy of the one in "y-top".
  The source selects this namespace with propagate.hnc.x-k8s.io/select: "tier=x".
  That shadows the one in "y-mid", since the highest source wins.
Path: y-top > y-mid > y-low
To change that: Edit or delete it in "y-top", or leave this namespace out with the annotation propagate.hnc.x-k8s.io/treeSelect there, in place of its other selector.
"#
    );
    assert_contains(
        &why(k, "cm/x -n y-mid", "own"),
        "\"y-top\" is not copied here: it does not select",
    );
}

#[test]
fn each_reason_for_an_absence_is_named_with_its_way_out() {
    let k = cluster();
    k.chain(&["n-top", "n-low"]);
    k.create(ACCOUNT, "n-top/x", json!({}));
    k.create(SECRET, "n-top/x", json!({}));
    k.config_map("n-top/picky", "", json!({SELECT: "tier=x"}));
    k.config_map("n-top/shy", "", json!({"propagate.hnc.x-k8s.io/none": "true"}));
    k.create(CONFIG_MAP, "n-top/private", json!({"metadata": {"labels": {"private": "yes"}}}));
    k.create(CONFIG_MAP, "n-top/held", json!({"metadata": {"finalizers": ["example.com/x"]}}));
    k.config_map("n-low/twin", "", json!({}));
    k.exempt().config_map("n-top/twin", "", json!({}));
    k.create(
        RESOURCE_QUOTA,
        "n-low/none",
        json!({"spec": {"hard": {"count/roles.rbac.authorization.k8s.io": "0"}}}),
    );
    eventually(|| k.get(RESOURCE_QUOTA, "n-low/none")["status"]["used"].is_object(), true);
    eventually(|| k.dry_run().try_create(ROLE, "n-low/probe", json!({})).is_err(), true);
    k.create(ROLE, "n-top/x", json!({}));
    for (object, cause, words) in [
        (
            "sa/x",
            "mode",
            "`kubectl hns config set-resource serviceaccounts --mode Propagate --force`",
        ),
        ("secret/x", "mode", "has not opted in"),
        ("cm/picky", "selector", "select: \"tier=x\""),
        ("cm/shy", "exclusion", "propagate.hnc.x-k8s.io/none"),
        ("cm/private", "exclusion", "--nopropagation-label"),
        ("cm/held", "finalizer", "Remove its finalizers"),
        ("cm/twin", "collision", "coppice.dev/overwrite=true"),
        ("role/x", "refusedWrite", "exceeded quota: none"),
        ("cm/nothing", "noSource", "No ancestor has one of its own: \"n-top\""),
    ] {
        assert_contains(&why(k, &format!("{object} -n n-low"), cause), words);
    }
    assert_contains(&why(k, "cm/x -n kube-system", "unmanaged"), "does not manage");
    k.exempt().set_parent("n-top", "n-gone");
    assert_contains(
        &why(k, "cm/nothing -n n-low", "halt"),
        "Ancestor \"n-top\" is halted (ParentMissing)",
    );
    assert_contains(&k.coppice("why cm/x -n n-gone").stderr, "namespace \"n-gone\" not found");
}

#[test]
fn an_owner_hears_of_the_tenant_the_package_and_what_was_out_of_sight() {
    const TOOL: Kind = Kind("example.com/v1", "tools", "Tool");
    let k = cluster();
    k.namespace("o-above");
    k.tenant("o", json!({"resourceQuotas": {"items": [{"hard": {"pods": "3"}}]}}));
    k.set_parent("o", "o-above");
    k.subnamespace("o", "o-dev");
    k.config_map("o-above/x", "", json!({}));
    ["o/x", "o/twin", "o-dev/twin"].iter().for_each(|it| drop(k.create(ACCOUNT, it, json!({}))));
    k.publish("tool.1.0.0", &[crd(TOOL, &["size"]), operator(TOOL, "a").pop().unwrap()], json!({}));
    k.install_package("o/tools", "tool.1.0.0");
    let is_admin = |it: &Value| it["roleRef"]["name"] == "admin";
    let grant =
        text(&k.list(BINDING, "o-dev").into_iter().find(is_admin).unwrap()["metadata"]["name"]);
    let controller = text(&k.list(DEPLOYMENT, "o")[0]["metadata"]["name"]);
    for (object, cause, words) in [
        (
            &*format!("rolebinding/{grant} -n o-dev"),
            "tenant",
            "gives the role \"admin\" to User \"o-owner\".\nPath: o > o-dev",
        ),
        (
            &format!("deploy/{controller} -n o"),
            "package",
            "PackageInstall \"tools\" in \"o\" has installed tool.1.0.0",
        ),
        ("role/coppice.package.edit -n o-dev", "package", "PackageInstall \"tools\" in \"o\""),
        (
            "quota/hrq.hnc.x-k8s.io -n o-dev",
            "quota",
            "\"coppice.tenant.o.0\" in \"o\" applies here",
        ),
        ("cm/x -n o-dev", "copy", "Path: o-above > o > o-dev"),
        (
            "cm/y -n o-dev",
            "unknown",
            "You may not read: configmaps in \"o-above\"; the controller's flags",
        ),
        ("sa/x -n o-dev", "mode", "serviceaccounts are in mode Ignore"),
        ("sa/twin -n o-dev", "own", "Edit or delete it here"),
        ("packageinstall/tools -n o-dev", "exclusion", "acts from there"),
    ] {
        assert_contains(&why(k, &format!("{object} --as o-owner"), cause), words);
    }
    assert_contains(
        &k.coppice("why cm/x -n o-above --as o-owner").stderr,
        "you may not read namespace",
    );
}
