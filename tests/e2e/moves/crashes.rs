//! SIGKILL after each write in turn.

use std::{
    process::Stdio,
    sync::atomic::{AtomicBool, Ordering},
};

use super::*;

const RUNNER: Kind = Kind(V1, "crashers", "Crasher");

/// A tenant with a subnamespace, a package, something to pause, and a cycle of owners.
fn plant(source: &Api, root: &str) {
    let child = format!("{root}-sub");
    source.tenant(root, json!({"owners": [], "preventDeletion": true}));
    source.subnamespace(root, &child);
    source.install_package(&format!("{root}/x"), "crasher.1.0.0");
    let object = json!({"metadata": {"finalizers": ["example.com/real-thing"]}});
    source.create_soon(RUNNER, &format!("{root}/x"), object);
    let runner =
        source.patch(RUNNER, &format!("{root}/x/status"), json!({"status": {"size": "s"}}));
    let data = with(owned_by(&[&runner]), json!({"data": {"k": "v"}}));
    let map = source.create(CONFIG_MAP, &format!("{root}/x"), data);
    source.patch(RUNNER, &format!("{root}/x"), owned_by(&[&map]));
    source.create(CRON_JOB, &format!("{child}/x"), cron_job());
}

/// All that must be the same wherever the team ends up.
fn state(cluster: &Api, root: &str) -> Value {
    let [runner, map, install] =
        [RUNNER, CONFIG_MAP, INSTALL].map(|kind| cluster.get(kind, &format!("{root}/x")));
    let cron_job = cluster.get(CRON_JOB, &format!("{root}-sub/x"));
    let owns = |owner: &Value, it: &Value| owner_uids(it) == [text(&owner["metadata"]["uid"])];
    json!([
        [owns(&runner, &map), owns(&map, &runner), is_deleted(cluster, NAMESPACE, root)],
        [runner["status"], runner["metadata"]["finalizers"], map["data"], install["spec"]],
        [
            cron_job["spec"],
            cron_job["metadata"]["managedFields"],
            cluster.get(TENANT, root)["spec"]
        ],
    ])
}

/// Returns false if the move has fewer writes, and has ended.
fn kill_after(pair: &Pair, writes: usize, root: &str) -> bool {
    let (tapped, is_due) = (Tapped::new(pair), Arc::new(AtomicBool::new(false)));
    let (due, mut count) = (Arc::clone(&is_due), 0);
    tapped.meddle(move |call, _| {
        count += usize::from(call.is_write());
        match due.load(Ordering::SeqCst) {
            true => Fate::Lost,
            false if count == writes => {
                due.store(true, Ordering::SeqCst);
                Fate::Unanswered
            }
            false => Fate::Served,
        }
    });
    let mut mover = tapped
        .command(&format!("--tenant {root} --yes"))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let has_landed = || {
        tapped
            .proxies
            .iter()
            .any(|it| it.count("Unanswered write") + it.count("Unanswered other") > 0)
    };
    eventually(|| has_landed() || mover.try_wait().unwrap().is_some(), true);
    mover.kill().unwrap();
    let status = mover.wait().unwrap();
    assert!(has_landed() || status.success(), "{status} without a kill");
    eventually(|| tapped.proxies.iter().all(Proxy::is_idle), true);
    is_due.load(Ordering::SeqCst)
}

#[test]
#[ignore = "it takes minutes; .ci/slow runs it"]
fn after_a_kill_at_any_write_a_resume_finishes_and_an_abort_puts_everything_back() {
    let pair @ Pair { source, target } = pair();
    let controller = operator(RUNNER, "a").pop().unwrap();
    for cluster in [source, target] {
        cluster.publish("crasher.1.0.0", &[crd(RUNNER, &["size"]), controller.clone()], json!({}));
        cluster.install_package("crash-anchor/x", "crasher.1.0.0");
    }
    let (mut gone, mut aborts) = (Vec::new(), 0);
    let mut round = |writes: usize, way: &str| {
        let root = format!("crash-{way}-{writes}");
        plant(source, &root);
        let before = state(source, &root);
        let was_killed = kill_after(pair, writes, &root);
        let mut recovery = pair.run(&format!("{root} --{way}"));
        let is_undone = way == "abort" && recovery.code == Some(0);
        if way == "abort" && !is_undone && pair.has_journal(&root) {
            assert_contains(&recovery.stderr, "has been committed");
            recovery = pair.run(&format!("{root} --resume"));
        }
        assert!(
            recovery.code == Some(0) || recovery.stderr.contains("is under way"),
            "{root}: {recovery:?}"
        );

        let [home, left] = if is_undone { [source, target] } else { [target, source] };
        assert_eq!(state(home, &root), before, "{root}");
        assert!(!pair.has_journal(&root), "{root}");
        assert_eq!(left.exists(TENANT, &root), !is_undone, "{root}");
        gone.extend([(left, format!("{root}-sub")), (left, root)]);
        aborts += usize::from(is_undone);
        was_killed
    };
    // A round costs seconds, so only `.ci/slow crashes` tries both ways after every write.
    let (ways, mut writes) = (["abort", "resume"], 1);
    let is_thorough = std::env::var_os("COPPICE_EVERY_CRASH").is_some();
    let (stride, least_aborts) = if is_thorough { (1, 20) } else { (5, 2) };
    while round(writes, ways[writes % 2]) {
        if is_thorough {
            round(writes, ways[(writes + 1) % 2]);
        }
        writes += stride;
    }
    assert!(aborts >= least_aborts && writes > 35, "{aborts} aborts in {writes} writes");
    // A finalizer that was left in place would hold its namespace.
    for (cluster, namespace) in gone {
        eventually(|| (&namespace, cluster.exists(NAMESPACE, &namespace)), (&namespace, false));
    }
}

#[test]
fn a_journal_too_large_for_one_config_map_still_undoes_its_move() {
    let pair @ Pair { source, target } = pair();
    source.namespace("bulky");
    // A pause is recorded with its object's managedFields, which name each of these keys.
    let notes: Value = (0..3000).map(|n| (format!("{n:060}"), "")).collect();
    let names = [1, 2, 3, 4, 5, 6].map(|n| format!("bulky/job-{n}"));
    for name in &names {
        source.create(
            CRON_JOB,
            name,
            with(cron_job(), json!({"metadata": {"annotations": notes}})),
        );
    }
    let tapped = Tapped::new(pair);
    tapped.meddle(|call, is_target| match is_target && call.is_write() && call.mentions("job-6") {
        true => Fate::Refused(403),
        false => Fate::Served,
    });
    assert_contains(&failure(tapped.run("bulky --yes")), "undo it with --abort");
    let journal = source.get(CONFIG_MAP, "kube-system/coppice-move.subtree.bulky");
    assert_contains(&text(&journal["data"]["parts"]), "coppice-move.subtree.bulky.");
    let suspended =
        || names.each_ref().map(|it| source.get(CRON_JOB, it)["spec"]["suspend"] == true);
    assert_eq!(suspended(), [true; 6]);

    pair.run("bulky --abort").success();
    assert_eq!(suspended(), [false; 6]);
    assert!(is_deleted(target, NAMESPACE, "bulky"));
    let is_part = |it: &Value| text(&it["metadata"]["name"]).contains(".bulky");
    eventually(|| source.list(CONFIG_MAP, "kube-system").iter().any(is_part), false);
}
