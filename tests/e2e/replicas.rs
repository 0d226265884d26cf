//! Several replicas: all admit, one writes, and any of them can go.

use std::{
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    thread,
};

use coppice_sandbox::is_ready;
use rustix::process::Signal;

use crate::harness::*;

const DONE: &str = r#"coppice_requests_total{outcome="done"}"#;
const DENIED: &str =
    r#"coppice_admissions_total{webhook="hierarchyconfigurations",verdict="denied"}"#;

fn leader_and_standby(k: &Cluster, service: &Service, flags: &[&str]) -> (Pod, Pod) {
    let leader = service.add(k, "first", flags);
    eventually(|| leader.leads(), true);
    let standby = service.add(k, "second", &[]);
    k.wait_for_webhooks();
    (leader, standby)
}

#[test]
fn the_standby_admits_writes_nothing_and_succeeds_a_killed_leader() {
    let mut k = exclusive();
    let service = Service::new(&mut k);
    let (leader, standby) = leader_and_standby(&k, &service, &[]);
    k.chain(&["r1-a", "r1-b"]);
    k.bind("r1-a/alice", "view");
    eventually(|| k.origin(BINDING, "r1-b/alice"), "r1-a");
    assert_eq!((k.leader(), standby.leads()), (leader.name.clone(), false));
    assert_eq!(metric(standby.probe_port, DONE), None);

    service.remove(&leader);
    drop(leader);
    let cycle = || k.dry_run().try_set_parent("r1-a", "r1-b").map_err(|refusal| refusal.code);
    eventually(cycle, Err(409));
    k.delete(BINDING, "r1-a/alice");
    eventually(|| k.origin(BINDING, "r1-b/alice"), "none");
    assert_eq!(k.leader(), standby.name);
    // Namespaces would not do, since a shared package from another test has a watch of its own.
    let listed = r#""kind":"hierarchyconfigurations.hnc.x-k8s.io""#;
    assert_eq!(standby.process.log().matches(listed).count(), 1, "a cold cache");
    assert_eq!(k.get(LEASE, OWN_LEASE)["spec"]["leaseDurationSeconds"], 15);
}

#[test]
fn a_graceful_stop_hands_over_and_loses_no_review() {
    let mut k = exclusive();
    let service = Service::new(&mut k);
    let leader = service.add(&k, "first", &["--shutdown-delay=3s"]);
    k.wait_for_webhooks();
    let (over, answered) = (AtomicBool::new(false), AtomicUsize::new(0));
    let ask = || {
        while !over.load(Relaxed) && answered.fetch_add(1, Relaxed) < 20_000 {
            assert_refused(k.dry_run().try_set_parent("default", "absent"), 403, "does not exist");
        }
    };
    thread::scope(|scope| {
        // The API server's connections are all to the leader, and stay busy.
        (0..4).for_each(|_| drop(scope.spawn(ask)));
        let standby = service.add(&k, "second", &[]);
        leader.signal(Signal::TERM);
        eventually(|| is_ready(leader.probe_port), false);
        service.remove(&leader);
        eventually(|| standby.leads(), true);
        assert_contains(&leader.process.log(), "gave up the Lease");
        leader.process.finish().unwrap();
        let before = metric(standby.probe_port, DENIED);
        eventually(|| metric(standby.probe_port, DENIED) > before, true);
        over.store(true, Relaxed);
        standby
    });
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn a_paused_leader_sends_nothing_more_and_its_stale_writes_are_undone() {
    let mut k = exclusive();
    let children: Vec<String> = (0..40).map(|i| format!("r3-{i}")).collect();
    let children: Vec<&str> = children.iter().map(String::as_str).collect();
    children.iter().for_each(|child| k.chain(&["r3", child]));
    let service = Service::new(&mut k);
    // The throttle keeps a window of writes waiting inside the process.
    let (leader, standby) = leader_and_standby(&k, &service, &["--apiserver-qps-throttle=5"]);
    k.bind("r3/mallory", "admin");
    let copies = || k.writes().iter().filter(|write| write.ends_with("/mallory")).count();
    eventually(|| copies() > 0, true);
    leader.signal(Signal::STOP);
    service.remove(&leader);
    eventually(|| standby.leads(), true);
    eventually(|| k.holders(BINDING, "mallory", &children), children.join(" "));
    assert!(metric(standby.probe_port, DONE) > Some(10.0), "the fan-out was not interrupted");

    let copy = k.get(BINDING, "r3-0/mallory");
    k.delete(BINDING, "r3/mallory");
    eventually(|| k.holders(BINDING, "mallory", &children), "");
    let creates = || k.writes().iter().filter(|w| w.starts_with("create rolebindings r3-")).count();
    let before = creates();
    leader.signal(Signal::CONT);
    let last_words = leader.process.finish().unwrap_err().to_string();
    assert_contains(&last_words, "lost the Lease coppice");
    // At five a second, one can have been past the check when the process was paused.
    assert!(creates() <= before + 1, "{} stale writes", creates() - before);

    let late = json!({"metadata": {"labels": copy["metadata"]["labels"]}, "roleRef": copy["roleRef"], "subjects": copy["subjects"]});
    k.exempt().create(BINDING, "r3-0/late", late);
    eventually(
        || k.holders(BINDING, "late", &children) + &k.holders(BINDING, "mallory", &children),
        "",
    );
    assert_eq!(k.leader(), standby.name);
}

#[test]
fn a_restart_does_not_sit_out_a_lease() {
    let mut k = exclusive();
    let service = Service::new(&mut k);
    // A Lease that is renewed for ever would keep out anyone who waits for it.
    let renew = |k: &Cluster| {
        let now = format!("{:.6}", jiff::Timestamp::now());
        k.patch(LEASE, OWN_LEASE, json!({"spec": {"renewTime": now}}));
    };
    k.create(LEASE, OWN_LEASE, json!({"spec": {"holderIdentity": "pod_0123"}}));
    let same_pod = service.add(&k, "pod", &[]);
    eventually(|| (renew(&k), same_pod.leads()).1, true);
    drop(same_pod);

    k.start(&[]);
    ["r4-a", "r4-b"].iter().for_each(|name| k.namespace(name));
    k.set_parent("r4-b", "r4-a");
    eventually(|| (renew(&k), k.tree_labels("r4-b")).1, "r4-b=0 r4-a=1");
    assert_eq!(k.leader(), "pod");
}

#[test]
fn only_the_leader_keeps_the_rules_and_it_leaves_when_its_lease_is_taken() {
    let mut k = exclusive();
    let service = Service::new(&mut k);
    let (leader, standby) = leader_and_standby(&k, &service, &["--excluded-namespace=r5-old"]);
    let excludes_it = || k.get(POLICY, "coppice-namespaces").to_string().contains("r5-old");
    eventually(excludes_it, true);

    k.delete(POLICY, "coppice-namespaces");
    eventually(excludes_it, true);
    let owner = k.get(POLICY, "coppice-namespaces")["metadata"]["ownerReferences"][0]["uid"].take();
    assert_eq!(owner, k.uid(POLICY_BINDING, "coppice-namespaces"));
    assert!(!standby.process.log().contains("updated an admission rule"));

    k.patch(LEASE, OWN_LEASE, json!({"spec": {"holderIdentity": ""}}));
    assert_contains(&leader.process.finish().unwrap_err().to_string(), "it was taken or deleted");
    eventually(excludes_it, false);
}

#[test]
fn a_standby_is_not_ready_while_the_rules_are_empty() {
    let mut k = exclusive();
    let _ = k.try_delete(LEASE, OWN_LEASE);
    k.stop();
    k.create(LEASE, OWN_LEASE, json!({"spec": {"holderIdentity": "dead"}}));
    k.delete(POLICY, "coppice-copies");
    k.spawn(&["--enable-leader-election"]);
    eventually(|| is_ready(k.probe_port), true);
    assert!(k.exists(POLICY, "coppice-copies"));
}
