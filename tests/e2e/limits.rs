//! The limits on what one team can ask for, and the metrics that show who is loud.

use crate::harness::*;

const BYTES: &str = "--max-team-copy-bytes";

fn data(kibibytes: usize) -> Value {
    json!({"data": {"k": "x".repeat(kibibytes << 10)}})
}

fn owners(count: usize) -> Value {
    let all = (0..count).map(|it| json!({"kind": "User", "name": format!("user-{it}")}));
    json!({"spec": {"parent": "big", "owners": Value::from_iter(all)}})
}

#[test]
fn growth_past_a_limit_is_refused_and_what_is_stored_keeps_working() {
    let mut k = Cluster::new();
    k.start(&[]);
    k.configure(json!([{"resource": "configmaps"}]));
    let (big, small) = (k.tenant("big", json!({})), k.tenant("small", json!({})));
    for (parent, child) in [("big", "big-a"), ("big", "big-b"), ("small", "small-a")] {
        k.subnamespace(parent, child);
    }
    assert_refused(
        big.try_create(TENANT, "big-in", owners(1_001)),
        403,
        "1001 subjects, and the limit is 1000",
    );
    big.create(TENANT, "big-in", owners(4));
    big.create(CONFIG_MAP, "big/stored", data(400));
    big.create(CONFIG_MAP, "big/tiny", data(0));
    eventually(|| k.origin(CONFIG_MAP, "big-in/stored"), "big");
    k.stop();
    k.start(&["--max-tenant-subjects=2", "--max-team-copy-bytes=1Mi"]);

    assert_refused(big.try_patch(TENANT, "big-in", owners(5)), 403, "--max-tenant-subjects");
    big.patch(TENANT, "big-in", owners(3));
    let more = || big.dry_run().try_create(CONFIG_MAP, "big/more", data(1));
    eventually(|| more().is_err(), true);
    assert_refused(more(), 403, "would multiply into 1.2 MiB of copies, and the limit is 1.0 MiB");
    assert_refused(big.try_patch(CONFIG_MAP, "big/tiny", data(1)), 403, BYTES);
    assert_refused(big.try_create(ANCHOR, "big/big-c", json!({})), 403, BYTES);
    assert_refused(big.try_create(NAMESPACE, "big-c", json!({})), 403, BYTES);
    assert_refused(big.try_create(TENANT, "big-c", owners(1)), 403, BYTES);
    k.namespace("loose");
    assert_refused(k.try_set_parent("loose", "big"), 403, BYTES);

    big.create(CONFIG_MAP, "big-a/local", data(900));
    big.patch(CONFIG_MAP, "big/stored", data(410));
    eventually(|| text(&k.get(CONFIG_MAP, "big-b/stored")["data"]["k"]).len(), 410 << 10);
    small.create(CONFIG_MAP, "small/other", data(900));
    big.patch(
        CONFIG_MAP,
        "big/stored",
        json!({"metadata": {"annotations": {"propagate.hnc.x-k8s.io/treeSelect": "big-a"}}}),
    );
    eventually(|| more().is_ok(), true);

    let figure = |name: &str, team: &str| {
        metric(k.probe_port, &format!("coppice_team_{name}{{team=\"{team}\"}}"))
    };
    eventually(|| figure("write_bytes_total", "small").map(|it| it as usize >> 10), Some(900));
    eventually(|| figure("queue_depth", "big"), Some(0.0));
    assert!(
        figure("writes_total", "big") > Some(3.0) && figure("writes_total", "big-in").is_none()
    );
    let long = json!({"metadata": {"annotations": {"propagate.hnc.x-k8s.io/select": "a,".repeat(9_000) + "a"}}});
    assert_refused(
        small.try_create(CONFIG_MAP, "small/long", long),
        400,
        "is longer than 16384 bytes",
    );
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn a_tree_over_the_limit_still_takes_small_changes_and_its_tenants_are_apart() {
    let mut k = Cluster::new();
    k.start(&[]);
    k.configure(json!([{"resource": "configmaps"}]));
    k.namespace("org");
    for (parent, child) in [("org", "loud"), ("org", "quiet"), ("quiet", "quiet-a")] {
        k.subnamespace(parent, child);
    }
    (0..3).for_each(|it| k.subnamespace("loud", &format!("loud-{it}")));
    k.create(CONFIG_MAP, "org/shared", data(0));
    k.create(CONFIG_MAP, "loud/large", data(900));
    k.stop();
    k.start(&["--max-team-copy-bytes=2Mi"]);

    assert_refused(k.try_create(ANCHOR, "loud/loud-3", json!({})), 403, BYTES);
    assert_refused(k.try_create(CONFIG_MAP, "quiet/large", data(100)), 403, BYTES);
    k.create(CONFIG_MAP, "quiet/small", data(1));
    k.subnamespace("quiet", "quiet-b");

    k.tenant("apart", json!({}));
    k.stop();
    k.start(&[]);
    k.set_parent("apart", "loud");
    k.stop();
    k.start(&["--max-team-copy-bytes=2Mi"]);
    k.subnamespace("apart", "apart-a");
}
