//! Faults of the API server, and of the way to it.

use super::{
    edits::Admission,
    scene::{Plane, Scene},
    world::{KINDS, Slot},
};
use crate::harness::{proxy::Fate, *};

/// Lets the watches go on once etcd has forgotten all that they have missed, and waits until each
/// has had its 410 and its kind has been listed again.
pub fn release_after_compaction(scene: &mut Scene) {
    let list = |k: &Api, query: &str| {
        k.call("GET", &format!("/api/v1/namespaces?limit=1{query}"), &Value::Null)
    };
    let now = text(&list(&scene.k, "").unwrap()["metadata"]["resourceVersion"]);
    let as_of_now = format!("&resourceVersion={now}&resourceVersionMatch=Exact");
    scene.edit_until(|scene| list(&scene.k, &as_of_now).is_err_and(|refusal| refusal.code == 410));

    scene.proxy.reset_counts();
    scene.proxy.mend();
    let plurals = [NAMESPACE, HIERARCHY, ANCHOR].into_iter().chain(KINDS).map(|kind| kind.1);
    let entries =
        plurals.flat_map(|plural| [format!("expired {plural}"), format!("list {plural}")]);
    let entries: Vec<String> = entries.collect();
    scene.edit_until(|scene| entries.iter().all(|entry| scene.proxy.count(entry) > 0));
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn the_api_server_restarts() {
    let mut scene = Scene::new(Plane::Ordinary, "restart");
    // Without the proxy, it meets the broken connections itself.
    scene.k.start(&[]);
    scene.users.edits(25);
    scene.users.put(&Slot::new(SECRET, &scene.name("root"), "last-words"), None).unwrap();
    scene.k.plane.restart_apiserver().unwrap();
    assert_contains(&scene.k.log(), "cannot watch");
    scene.users.admission = Admission::Bypassed;
    scene.users.edits(25);
    scene.finish();
}

#[test]
fn etcd_is_compacted_past_the_watches() {
    let mut scene = Scene::new(Plane::Forgetful, "compact");
    let doomed = Slot::new(BINDING, &scene.name("root"), "doomed");
    scene.users.put(&doomed, None).unwrap();
    scene.settle();
    scene.users.edits(15);

    scene.proxy.hold_watches();
    scene.users.admission = Admission::Bypassed;
    // No event will ever tell of this.
    scene.users.delete(&doomed).unwrap();
    release_after_compaction(&mut scene);
    scene.finish();
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn every_connection_goes_silent() {
    let mut scene = Scene::new(Plane::Forgetful, "silent");
    let revoked = Slot::new(BINDING, &scene.name("root"), "revoked");
    scene.users.put(&revoked, None).unwrap();
    scene.settle();
    scene.users.edits(15);

    scene.proxy.silence();
    scene.users.admission = Admission::Bypassed;
    scene.users.delete(&revoked).unwrap();
    scene.users.edits(25);
    scene.settle();
    assert!(scene.proxy.count("silenced rolebindings") > 0);
    assert_contains(&scene.k.log(), "no answer within");
    scene.finish();
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn replies_are_429_and_500() {
    let mut scene = Scene::new(Plane::Ordinary, "errors");
    let fates = [Fate::Refused(429), Fate::Refused(500), Fate::Misreported(500), Fate::Unanswered];
    let mut rng = scene.users.rng.fork();
    scene.proxy.meddle(move |_| fates.get(rng.usize(..12)).copied().unwrap_or(Fate::Served));

    let met =
        |scene: &Scene, fate: Fate, verb: &str| scene.proxy.count(&format!("{fate:?} {verb}"));
    let all_have_met = |scene: &Scene, verb: &str| fates.iter().all(|&f| met(scene, f, verb) > 0);
    scene.edit_until(|scene| {
        scene.users.edits(2);
        ["read", "write"].iter().all(|verb| all_have_met(scene, verb))
    });
    // Watches fail only as they open.
    scene.users.admission = Admission::Bypassed;
    scene.edit_until(|scene| {
        scene.proxy.cut_watches();
        all_have_met(scene, "watch")
    });
    scene.users.edits(15);
    scene.proxy.mend();
    scene.finish();
}
