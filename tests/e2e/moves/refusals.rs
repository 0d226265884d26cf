//! What stops a move: before its first write, before its commit, or before a deletion.

use super::*;

fn reasons(output: &Output) -> Vec<String> {
    let mut reasons: Vec<String> = document(output)["blockers"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| text(&it["reason"]))
        .collect();
    reasons.dedup();
    reasons
}

#[test]
fn all_that_is_in_the_way_is_reported_at_once_and_each_has_a_way_out() {
    const LOCAL: Kind = Kind(V1, "locals", "Local");
    let pair @ Pair { source, target } = pair();
    source.chain(&["snag", "snag-twin"]);
    target.namespace("snag-twin");
    source.define(LOCAL);
    source.create(LOCAL, "snag/x", json!({}));
    source.create(
        GADGET,
        "snag/x",
        json!({"metadata": {"finalizers": ["example.com/real-thing"]}}),
    );
    let role = source.create(CLUSTER_ROLE, "snag-owner", json!({}));
    source.create(CONFIG_MAP, "snag/owned", owned_by(&[&role]));
    let service = json!({"spec": {"type": "NodePort", "ports": [{"port": 80, "nodePort": 30012}]}});
    source.create(SERVICE, "snag/x", service.clone());
    target.create(SERVICE, "default/snag", service);

    let refused = pair.run("snag --yes -o json");
    assert_eq!(
        reasons(&refused),
        ["MissingKind", "UnresolvedOwner", "NameClash", "PortClash", "Finalizer"]
    );
    let refusal = failure(refused);
    for fragment in [
        "does not serve locals.example.com in version v1",
        "ConfigMap snag/owned is owned by ClusterRole snag-owner",
        "Namespace snag-twin already exists on the target",
        "node port 30012, which Service default/snag has",
        "Gadget snag/x has a finalizer and no known pause",
    ] {
        assert_contains(&refusal, fragment);
    }
    assert!(!target.exists(NAMESPACE, "snag") && !pair.has_journal("snag"));

    source.set_parent("snag-twin", "");
    target.delete(SERVICE, "default/snag");
    let role = target.create(CLUSTER_ROLE, "snag-owner", json!({}));
    let subjects = json!([{"kind": "ServiceAccount", "name": "default", "namespace": "snag"}]);
    target.create(
        CLUSTER_BINDING,
        "snag",
        json!({"roleRef": {"kind": "ClusterRole", "name": "view"}, "subjects": subjects}),
    );
    let moved = pair.run("snag --yes --discard locals --controller-stopped gadget/x").success();
    assert_contains(
        &moved,
        "ClusterRoleBinding snag will give \"view\" to a service account of \"snag\"",
    );
    assert_eq!(owner_uids(&target.get(CONFIG_MAP, "snag/owned")), [text(&role["metadata"]["uid"])]);
    eventually(|| source.exists(NAMESPACE, "snag"), false);
    assert!(source.exists(NAMESPACE, "snag-twin"));
}

#[test]
fn one_cluster_or_too_few_rights_are_refused() {
    let Pair { source, target } = pair();
    source.namespace("unmoved");
    let to = |kubeconfig: PathBuf| {
        source.coppice(&format!(
            "move unmoved --yes -o json --to-kubeconfig {}",
            kubeconfig.display()
        ))
    };
    let tapped = Tapped::new(pair());
    assert_eq!(reasons(&to(tapped.kubeconfig(0))), ["SameCluster"]);

    target.create(ACCOUNT, "default/reader", json!({}));
    let rules = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]);
    target.create(CLUSTER_ROLE, "reader", json!({"rules": rules}));
    let subjects = json!([{"kind": "ServiceAccount", "name": "reader", "namespace": "default"}]);
    target.create(
        CLUSTER_BINDING,
        "reader",
        json!({"roleRef": {"kind": "ClusterRole", "name": "reader"}, "subjects": subjects}),
    );
    eventually(
        || target.as_user("system:serviceaccount:default:reader").may("list", "/secrets", ""),
        true,
    );
    let refused = to(target.kubeconfig(&target.token("default", "reader")));
    assert_eq!(reasons(&refused), ["MissingRights"]);
    assert_contains(&refused.stderr, "in the target, you may not create namespaces");
}

#[test]
fn a_change_during_the_copy_is_caught_and_a_resume_brings_it_over() {
    let (pair @ Pair { source, target }, tapped) = (pair(), Tapped::new(pair()));
    source.namespace("busy");
    ["busy/edited", "busy/deleted"]
        .iter()
        .for_each(|address| source.config_map(address, "old", json!({})));
    source.create(GADGET, "busy/x", json!({}));
    let mut api = Some(Api::clone(source));
    tapped.meddle(move |call, is_target| {
        if let Some(source) = api.take_if(|_| is_target && call.is_write()) {
            source.patch(CONFIG_MAP, "busy/edited", json!({"data": {"k": "new"}}));
            source.delete(CONFIG_MAP, "busy/deleted");
            source.config_map("busy/added", "new", json!({}));
            source.patch(GADGET, "busy/x/status", json!({"status": {"size": "s"}}));
        }
        Fate::Served
    });
    assert_contains(
        &failure(tapped.run("busy --yes")),
        "read:\n  ConfigMap busy/added is new\n  ConfigMap busy/edited has changed\n  ConfigMap busy/deleted has gone\n",
    );
    assert!(!is_deleted(source, NAMESPACE, "busy"));
    assert_contains(&failure(pair.run("busy --yes")), "is under way");

    pair.run("busy --resume").success();
    let values = ["edited", "added", "deleted"]
        .map(|name| target.get(CONFIG_MAP, &format!("busy/{name}"))["data"]["k"].take());
    assert_eq!(json!(values), json!(["new", "new", null]));
    assert_eq!(target.get(GADGET, "busy/x")["status"]["size"], "s");
}

#[test]
fn neither_a_late_resume_nor_an_abort_takes_what_someone_has_added() {
    let (pair @ Pair { source, target }, tapped) = (pair(), Tapped::new(pair()));
    for (name, last_words) in [("late-source", "Clearing"), ("late-target", "Starting")] {
        source.namespace(name);
        source.config_map(&format!("{name}/old"), "old", json!({}));
        tapped.meddle(
            move |call, _| {
                if call.mentions(last_words) { Fate::Refused(400) } else { Fate::Served }
            },
        );
        assert_contains(&failure(tapped.run(&format!("{name} --yes"))), "cannot write the journal");
    }

    assert_contains(&failure(pair.run("late-source --abort")), "has been committed");
    source.config_map("late-source/new", "new", json!({}));
    source.patch(CONFIG_MAP, "late-source/old", json!({"data": {"k": "new"}}));
    assert_contains(
        &failure(pair.run("late-source --resume")),
        "ConfigMap late-source/new is no part of the move\n  ConfigMap late-source/old has changed since it was copied",
    );
    assert!(!is_deleted(source, NAMESPACE, "late-source"));
    pair.run("late-source --resume --discard configmap/new,configmap/old").success();
    assert!(is_deleted(source, NAMESPACE, "late-source"));

    let elsewhere = format!(
        "move late-target --resume --to-kubeconfig {}",
        source.plane.kubeconfig().display()
    );
    assert_contains(&failure(source.coppice(&elsewhere)), "begun with another target");
    target.config_map("late-target/theirs", "new", json!({}));
    assert_contains(
        &failure(pair.run("late-target --abort")),
        "late-target/theirs is no part of the move",
    );
    assert_contains(&failure(pair.run("late-target --resume")), "finish that with --abort");
    target.delete(CONFIG_MAP, "late-target/theirs");
    pair.run("late-target --abort").success();
    assert!(
        is_deleted(target, NAMESPACE, "late-target")
            && source.exists(CONFIG_MAP, "late-target/old")
    );
}

#[test]
fn what_the_target_alters_is_not_committed_unasked() {
    let (pair @ Pair { source, target }, tapped) = (pair(), Tapped::new(pair()));
    source.namespace("altered");
    source.config_map("altered/first", "mine", json!({}));
    source.bind("altered/last", "view");
    let api = Api::clone(target);
    tapped.meddle(move |call, is_target| {
        if is_target && call.is_write() && call.mentions("rolebindings") {
            api.patch(CONFIG_MAP, "altered/first", json!({"data": {"k": "theirs"}}));
        }
        Fate::Served
    });
    assert_contains(
        &failure(tapped.run("altered --yes")),
        "ConfigMap altered/first differs in .data.k",
    );
    assert!(!is_deleted(source, NAMESPACE, "altered"));
    pair.run("altered --resume --accept-changes").success();
}
