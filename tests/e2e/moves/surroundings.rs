//! A move among other people's controllers, references and safeguards.

use super::*;

const PROTECT: &str = "coppice.dev/protect";

/// Has the target do `act` just before the move sends it something that mentions `at`.
fn meddling(pair: &Pair, at: &'static str, act: impl Fn(&Api) + Send + 'static) -> Tapped {
    let (tapped, target, mut is_due) = (Tapped::new(pair), Api::clone(&pair.target), true);
    tapped.meddle(move |call, is_target| {
        if is_target && call.is_write() && call.mentions(at) && std::mem::take(&mut is_due) {
            act(&target);
        }
        Fate::Served
    });
    tapped
}

fn pullers(groups: &[&str]) -> Value {
    let subjects =
        Value::from_iter(groups.iter().map(|name| json!({"kind": "Group", "name": name})));
    json!({"roleRef": {"kind": "ClusterRole", "name": "view"}, "subjects": subjects})
}

#[test]
fn what_the_target_seeds_gives_way_only_if_nothing_is_lost() {
    let pair @ Pair { source, target } = pair();
    source.namespace("seeded");
    source.create(ACCOUNT, "seeded/robot", json!({}));
    source.create(BINDING, "seeded/system:image-pullers", pullers(&["own", "friends"]));
    source.config_map("seeded/bundle", "source", json!({}));
    let tapped = meddling(pair, "robot", |target| {
        target.create(ACCOUNT, "seeded/robot", json!({}));
        target.create(BINDING, "seeded/system:image-pullers", pullers(&["own"]));
        target.config_map("seeded/bundle", "target", json!({}));
    });
    assert_contains(
        &failure(tapped.run("seeded --yes")),
        "keep theirs with --discard ConfigMap/seeded/bundle",
    );
    pair.run("seeded --resume --discard ConfigMap/seeded/bundle").success();
    assert_eq!(target.get(CONFIG_MAP, "seeded/bundle")["data"]["k"], "target");
    assert_eq!(
        target.get(BINDING, "seeded/system:image-pullers")["subjects"][1]["name"],
        "friends"
    );
}

#[test]
fn a_field_that_the_target_adds_is_noticed() {
    let pair @ Pair { source, .. } = pair();
    source.namespace("padded");
    source.config_map("padded/settings", "v", json!({}));
    source.bind("padded/last-of-all", "view");
    let tapped = meddling(pair, "last-of-all", |target| {
        target.patch(CONFIG_MAP, "padded/settings", json!({"data": {"extra": "x"}}));
    });
    assert_contains(
        &failure(tapped.run("padded --yes")),
        "ConfigMap padded/settings has gained .data.extra",
    );
    pair.run("padded --resume --accept-changes").success();
}

#[test]
fn a_missing_owner_blocks_the_plan_until_its_reference_is_dropped() {
    let pair @ Pair { source, target } = pair();
    ["ward", "ward-neighbour"].iter().for_each(|name| source.namespace(name));
    let guardian = source.create(CLUSTER_ROLE, "ward-guardian", json!({}));
    source.create(SECRET, "ward/x", owned_by(&[&guardian]));
    let account = json!([{"kind": "ServiceAccount", "name": "default", "namespace": "ward"}]);
    source.create(
        BINDING,
        "ward-neighbour/reader",
        with(pullers(&[]), json!({"subjects": account})),
    );
    assert_contains(
        &failure(pair.run("ward --yes")),
        "create it there, or add --drop-missing-owners",
    );

    let moved = pair.run("ward --yes --drop-missing-owners").success();
    assert_contains(&moved, "that reference is dropped");
    assert_contains(
        &moved,
        r#"RoleBinding ward-neighbour/reader stays behind, and refers to namespace "ward""#,
    );
    assert!(!moved.contains("it is in the subtree"), "{moved}");
    assert_eq!(owner_uids(&target.get(SECRET, "ward/x")), [""; 0]);
}

#[test]
fn a_protection_moves_with_its_team_and_stops_neither_the_move_nor_an_abort() {
    let pair @ Pair { source, target } = pair();
    source.create(NAMESPACE, "vault", json!({"metadata": {"labels": {PROTECT: "subtree"}}}));
    let pinned = json!({"labels": {PROTECT: "self", "coppice.dev/deletion-grace": "24h"}});
    source.tenant("vault-team", json!({"namespaceOptions": {"additionalMetadata": pinned}}));
    source.set_parent("vault-team", "vault");
    source.subnamespace("vault-team", "vault-sub");
    source.bind("vault-sub/last-of-all", "view");

    strays::interrupt(pair, "--tenant vault-team", "last-of-all");
    pair.run("--abort --tenant vault-team").success();
    eventually(
        || target.exists(NAMESPACE, "vault-team") || target.exists(NAMESPACE, "vault-sub"),
        false,
    );

    pair.run("--tenant vault-team --yes").success();
    assert!(
        is_deleted(source, NAMESPACE, "vault-team") && is_deleted(source, NAMESPACE, "vault-sub")
    );
    assert_refused(source.try_delete(NAMESPACE, "vault"), 403, "is protected");
    assert_refused(
        target.try_delete(ANCHOR, "vault-team/vault-sub"),
        403,
        r#"update Tenant "vault-team""#,
    );
    assert_eq!(target.get(NAMESPACE, "vault-team")["metadata"]["annotations"][PROTECT], "subtree");
}

#[test]
fn a_job_that_finished_on_an_older_kubernetes_is_restored() {
    let (Pair { source, target }, folder) = (pair(), TempDir::new().unwrap());
    source.namespace("elder");
    source.create(JOB, "elder/done", json!({"spec": job_spec()}));
    source.coppice(&format!("move elder --to-directory {}", folder.path().display())).success();
    let (path, at) = (folder.path().join("objects.jsonl"), "2024-01-01T00:00:00Z");
    let condition = json!({"type": "Complete", "status": "True", "lastTransitionTime": at});
    let status =
        json!({"startTime": at, "completionTime": at, "succeeded": 1, "conditions": [condition]});
    let objects = std::fs::read_to_string(&path)
        .unwrap()
        .replace(r#""status":{}"#, &format!(r#""status":{status}"#));
    let hash = blake3::hash(objects.as_bytes()).to_string();
    let seal = json!({"format": 1, "encrypted": false, "size": objects.len(), "blake3": hash});
    std::fs::write(path, objects).unwrap();
    std::fs::write(folder.path().join("coppice-backup.json"), seal.to_string()).unwrap();

    target.coppice(&format!("move --yes --from-directory {}", folder.path().display())).success();
    assert_eq!(target.get(JOB, "elder/done")["status"]["completionTime"], at);
}
