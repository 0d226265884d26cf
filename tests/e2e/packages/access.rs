//! Who may install, and who may use what is installed.

use super::*;

#[test]
fn the_subtree_gets_access_by_the_roles_that_are_held_there() {
    const KIND: Kind = Kind(V1, "grants", "Grant");
    let cluster = shared();
    cluster.publish("grant.1.0.0", &[crd(KIND, &[])], json!({}));
    cluster.chain(&["pk-org", "pk-unit", "pk-squad"]);
    cluster.chain(&["pk-org", "pk-sibling"]);
    let admin = cluster.admin_of("pk-org", "pk-admin");
    cluster.bind("pk-unit/pk-viewer", "view");
    cluster.bind("pk-squad/pk-editor", "edit");
    let everywhere = json!({"roleRef": {"kind": "ClusterRole", "name": "view"}, "subjects": [{"kind": "Group", "name": "pk-auditors"}]});
    cluster.create(CLUSTER_BINDING, "pk-auditors", everywhere);
    let [viewer, editor] = ["pk-viewer", "pk-editor"].map(|user| cluster.as_user(user));
    let auditor = cluster.as_user("pk-auditor").in_group("pk-auditors");
    let install = json!({"spec": {"package": "grant", "version": "v1.0.0"}});
    assert_refused(
        editor.try_create(INSTALL, "pk-squad/x", install.clone()),
        403,
        "cannot create resource",
    );
    admin.create(INSTALL, "pk-unit/x", install);

    // In pk-org, pk-unit, pk-squad and pk-sibling: w for write, r for read.
    let reach = |user: &Api| -> String {
        let may = |verb, namespace| user.may(verb, "example.com/grants", namespace);
        let right = |ns| {
            if may("create", ns) {
                'w'
            } else if may("list", ns) {
                'r'
            } else {
                '-'
            }
        };
        ["pk-org", "pk-unit", "pk-squad", "pk-sibling"].map(right).iter().collect()
    };
    let reaches = || [&admin, &viewer, &editor, &auditor].map(reach);
    eventually(reaches, ["-ww-", "-rr-", "--w-", "-rr-"]);
    editor.create_soon(KIND, "pk-squad/mine", json!({}));

    cluster.delete(BINDING, "pk-unit/pk-viewer");
    cluster.delete(CLUSTER_BINDING, "pk-auditors");
    cluster.bind("pk-unit/pk-editor-above", "edit");
    eventually(reaches, ["-ww-", "----", "--w-", "----"]);
    eventually(|| reach(&cluster.as_user("pk-editor-above")), "-ww-");

    cluster.set_parent("pk-squad", "pk-org");
    cluster.set_parent("pk-sibling", "pk-unit");
    eventually(reaches, ["-w-w", "----", "----", "----"]);
    admin.delete(INSTALL, "pk-unit/x");
    eventually(reaches, ["----"; 4]);
    assert!(cluster.exists(KIND, "pk-squad/mine"));
}

#[test]
fn only_the_selected_namespaces_install_a_package() {
    const KIND: Kind = Kind(V1, "selects", "Select");
    let cluster = shared();
    let selector = json!({"namespaceSelector": {"matchExpressions": [{"key": "pk-chosen.tree.hnc.x-k8s.io/depth", "operator": "Exists"}]}});
    cluster.publish("select.1.0.0", &[crd(KIND, &[])], selector);
    cluster.ask_for("pk-hopeful/x", "select.1.0.0");
    assert_contains(
        &cluster.unready("pk-hopeful/x", "NotSelected"),
        "select 1.0.0 leaves this namespace out",
    );
    cluster.ask_for("zz-unmanaged/x", "select.1.0.0");
    cluster.unready("zz-unmanaged/x", "NamespaceUnmanaged");
    assert!(!cluster.exists(CRD, &crd_name(KIND)));

    cluster.allow("pk-forger", "coppice.dev/packageinstalls", "pk-hopeful");
    let record = json!({"status": {"installed": {"definitions": [{"name": crd_name(KIND)}]}}});
    let forged = cluster.as_user("pk-forger").try_patch(INSTALL, "pk-hopeful/x/status", record);
    assert_refused(forged, 403, "only Coppice writes the status");

    cluster.chain(&["pk-chosen", "pk-hopeful"]);
    eventually(|| cluster.readiness(INSTALL, "pk-hopeful/x"), "True Ready");
    cluster.ask_for("pk-hopeful/x", "select.9.0.0");
    assert_contains(
        &cluster.unready("pk-hopeful/x", "PackageNotFound"),
        "this namespace may install 1.0.0",
    );
}

#[test]
fn a_team_cannot_change_what_an_install_has_made() {
    const KIND: Kind = Kind(V1, "guards", "Guard");
    let cluster = shared();
    cluster.publish(
        "guard.1.0.0",
        &[vec![crd(KIND, &[])], operator(KIND, "a")].concat(),
        json!({}),
    );
    cluster.namespace("pk-guard");
    let admin = cluster.admin_of("pk-guard", "pk-guard-admin");
    cluster.install_package("pk-guard/x", "guard.1.0.0");
    let labelled = json!({"metadata": {"labels": {"coppice.dev/provider": "package"}}});
    admin.create(CONFIG_MAP, "pk-guard/own", json!({}));
    for attempt in [
        admin.try_patch(CONFIG_MAP, "pk-guard/operator", json!({"data": {"level": "debug"}})),
        admin.try_patch(DEPLOYMENT, "pk-guard/operator", json!({"metadata": {"labels": null}})),
        admin.try_patch(
            BINDING,
            "pk-guard/coppice.package.edit",
            json!({"metadata": {"finalizers": ["a.b/c"]}}),
        ),
        admin.try_delete(SERVICE, "pk-guard/operator"),
        admin.try_patch(CONFIG_MAP, "pk-guard/own", labelled.clone()),
        admin.try_create(ACCOUNT, "pk-guard/new", labelled),
    ] {
        assert_refused(attempt, 403, "come from a PackageInstall");
    }
}
