//! Moves that the release began, and backups that it made.

use super::{
    stored::Uids,
    upgrade::{as_released, install, upgraded},
    *,
};

/// They are one test so that the target's control plane is started once, and ends with it.
#[test]
fn interrupted_moves_resume_and_abort_and_backups_are_restored() {
    let (source, target) = (&upgraded().k, &interrupt());
    let recover = |args: &str| {
        let kubeconfig = target.plane.kubeconfig();
        source.coppice(&format!("move {args} -o json --to-kubeconfig {}", kubeconfig.display()))
    };
    let outcome = |args: &str| {
        serde_json::from_str::<Value>(&recover(args).success()).unwrap()["outcome"].take()
    };

    assert_eq!(is_suspended(source, "aborted"), true);
    assert_eq!(outcome("aborted --abort"), "aborted");
    assert_runs_in(source, "aborted");
    assert_has_left(target, "aborted");

    let sent = target.uid(CONFIG_MAP, "resumed-sub/x");
    assert_eq!(outcome("resumed --resume"), "done");
    assert_runs_in(target, "resumed");
    assert_has_left(source, "resumed");
    assert_eq!(target.uid(CONFIG_MAP, "resumed-sub/x"), sent, "it was not taken as sent");

    assert_eq!(is_suspended(target, "committed"), true);
    assert_contains(&recover("committed --abort").stderr, "has been committed");
    // The journal's digests were taken on Kubernetes 1.34. An older server adds a null to each
    // template, so there the CronJob looks edited.
    let template = source.get(CRON_JOB, "committed-sub/x")["spec"]["jobTemplate"].take();
    let is_older = template["metadata"].get("creationTimestamp").is_some();
    let discard = if is_older { " --discard CronJob/x" } else { "" };
    assert_eq!(outcome(&format!("committed --resume{discard}")), "done");
    assert_runs_in(target, "committed");
    assert_has_left(source, "committed");

    for journal in stored::read(&fixture("moves/journals.yaml")) {
        let read = source.call("GET", &stored::path(&journal), &Value::Null);
        assert_refused(read, 404, "not found");
    }
    restore_the_plain_backup(target);
    restore_the_encrypted_backup(target);
}

/// Returns the upgraded target, once the source has the journals that name its objects.
fn interrupt() -> Cluster {
    let (mut target, mut uids): (Cluster, Uids) = as_released(&["moves/target.yaml"]);
    let identity = stored::read(&fixture("moves/target-identity.yaml")).remove(0);
    uids.pair(&identity, &target.get(NAMESPACE, "kube-system"));
    uids.extend(upgraded().uids.clone());
    stored::load(&upgraded().k, &mut uids, &["moves/journals.yaml"]);
    let flags = install(&target);
    target.start(&flags.iter().map(String::as_str).collect::<Vec<_>>());
    target
}

fn is_suspended(k: &Api, root: &str) -> Value {
    k.get(CRON_JOB, &format!("{root}-sub/x"))["spec"]["suspend"].take()
}

#[track_caller]
fn assert_runs_in(k: &Api, root: &str) {
    let address = format!("{root}-sub/x");
    let [map, secret] = [CONFIG_MAP, SECRET].map(|kind| k.get(kind, &address));
    assert_eq!([&map["data"], &secret["data"]], [&json!({"k": "v"}), &json!({"k": "dg=="})]);
    assert_eq!(secret["metadata"]["ownerReferences"][0]["uid"], map["metadata"]["uid"]);
    assert_eq!(is_suspended(k, root), false);
    eventually(|| k.anchor_state(&format!("{root}/{root}-sub")), "Ok True Ready");
}

/// A move does not wait for the namespaces to go.
#[track_caller]
fn assert_has_left(k: &Api, root: &str) {
    for name in [root, &format!("{root}-sub")] {
        let namespace = k.get(NAMESPACE, name);
        assert!(
            namespace.is_null() || namespace["status"]["phase"] == "Terminating",
            "{namespace}"
        );
    }
}

fn restore(k: &Cluster, backup: &str, more: &[&str]) {
    let mut command = k.command(COPPICE, &["move", "--yes", "--from-directory", backup]);
    output(command.args(more).current_dir(fixture("backups"))).success();
}

fn restore_the_plain_backup(k: &Cluster) {
    restore(k, "plain", &[]);
    for (kind, address) in [(TENANT, "shop"), (TENANT, "shop-pay"), (INSTALL, "shop-web/queue")] {
        eventually(|| k.readiness(kind, address), "True Ready");
    }
    assert_eq!(k.get(SECRET, "shop-web/api")["data"], json!({"k": "dg=="}));
    assert!(k.exists(Kind("example.com/v1", "queues", "Queue"), "shop-web/orders"));
    eventually(|| k.as_user("olga").in_group("on-call").may("create", "/pods", "shop-pay"), true);
}

fn restore_the_encrypted_backup(k: &Cluster) {
    restore(k, "encrypted", &["--identity", "identity.txt"]);
    assert_eq!(k.get(CONFIG_MAP, "acme/settings")["data"], json!({"k": "v"}));
    assert_eq!(k.get(QUOTA, "acme/budget")["spec"]["hard"], json!({"services": "1"}));
    eventually(|| k.anchor_state("acme/acme-dev"), "Ok True Ready");
    eventually(|| k.origin(BINDING, "acme-prod/readers"), "acme");
}
