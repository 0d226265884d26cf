//! What one team's large or refused objects cost, and how soon a cascade is under way.

use std::time::Duration;

use coppice_core::Verb;
use serde_json::{Value, json};

use crate::{
    edits::{Edit::*, Trait::Plain, put, put_source},
    scenarios::MINUTE,
    server::*,
    world::World,
};

/// Only `d` is below `r`, and nothing judges the writes.
fn pair() -> World {
    let mut world = World::new(0);
    (world.referee, world.has_controllers) = (None, true);
    world.edits(&[CreateNamespace("r"), CreateNamespace("d"), SetParent("d", Some("r"))]);
    world.settle();
    world
}

fn put_secrets(world: &mut World, count: usize, data: &str) {
    for index in 0..count {
        put_source(&mut world.server, &id(SECRETS, "r", &format!("s{index}")), data, Plain);
    }
}

fn copies(world: &World, namespace: &str) -> usize {
    world.server.all(SECRETS).filter(|(id, _)| id.namespace == namespace).count()
}

/// Runs for a while, and returns how many Secrets were sent.
fn sent_within(world: &mut World, span: Duration) -> usize {
    world.writes.clear();
    world.run_for(span);
    world.writes.iter().filter(|it| it.resource.plural == SECRETS).count()
}

#[test]
fn a_copy_that_a_quota_refuses_is_sent_again_only_when_there_is_room() {
    let (mut world, quota) = (pair(), id(RESOURCE_QUOTAS, "d", "few"));
    let usage = |secrets: &str, pods: &str| {
        let hard = json!({"secrets": "1", "pods": "9"});
        json!({"spec": {"hard": hard}, "status": {"hard": hard, "used": {"secrets": secrets, "pods": pods}}})
    };
    put(&mut world.server, &quota, usage("1", "0"));
    put_secrets(&mut world, 3, "data");
    world.server.admission = Some(|id, _| match &*id.plural {
        SECRETS => Err((403, "exceeded quota: few, requested: secrets=1, used: secrets=1")),
        _ => Ok(()),
    });
    assert_eq!(sent_within(&mut world, 10 * MINUTE), 3);
    put(&mut world.server, &quota, usage("1", "5"));
    assert_eq!(sent_within(&mut world, 10 * MINUTE), 0);
    assert_eq!(sent_within(&mut world, 70 * MINUTE), 3);

    world.server.admission = None;
    put(&mut world.server, &quota, usage("0", "5"));
    world.run_for(Duration::from_secs(1));
    assert_eq!(copies(&world, "d"), 3);
}

#[test]
fn other_refusals_are_retried_slowly_and_all_follow_the_first_that_works() {
    let mut world = pair();
    put_secrets(&mut world, 400, "data");
    world.server.admission =
        Some(|id, _| if id.plural == SECRETS { Err((403, "a policy denies it")) } else { Ok(()) });
    world.run_for(MINUTE);
    assert!((200..=260).contains(&sent_within(&mut world, MINUTE)));
    world.server.admission = None;
    world.run_for(Duration::from_secs(5));
    assert_eq!(copies(&world, "d"), 400);
}

#[test]
fn sources_that_exceed_the_cache_are_read_again_and_sent_a_few_at_a_time() {
    let mut world = pair();
    put_secrets(&mut world, 36, &"x".repeat(1 << 20));
    let mut most = 0;
    while copies(&world, "d") < 36 && world.step() {
        most = most.max(world.in_flight(SECRETS));
    }
    world.probes.clear();
    world.edit(&PutAnchor("r", "e", None));
    world.settle();
    let reads = world.probes.iter().filter(|it| matches!(it.verb, Verb::Read(_))).count();
    assert!(most <= 3 && (5..=36).contains(&reads), "{most} at a time, and {reads} reads");
    assert_eq!([copies(&world, "d"), copies(&world, "e")], [36, 36]);
}

#[test]
fn an_update_keeps_the_fields_of_others_however_large_they_are() {
    let (mut world, copy) = (pair(), id(SECRETS, "d", "s0"));
    put_secrets(&mut world, 1, "old");
    world.settle();
    let finalizers = Value::from_iter((0..500).map(|it| format!("example.com/{it}")));
    put(&mut world.server, &copy, json!({"metadata": {"finalizers": finalizers}}));
    put_secrets(&mut world, 1, "new");
    world.settle();
    let copy = &world.server.objects[&copy];
    assert_eq!([&copy["data"], &copy["metadata"]["finalizers"]], [&json!("new"), &finalizers]);
}

#[test]
fn a_cascade_is_under_way_at_every_level_before_kubernetes_empties_any() {
    let mut world = World::with_example(0);
    world.edits(&[PutAnchor("b", "e", None), SetParent("c", None), AllowCascade("r", true)]);
    world.settle();
    world.referee = None;
    world.edit(&DeleteAnchor("r", "a"));
    world.run_for(Duration::from_secs(1));
    let is_going = |name: &str| is_terminating(&world.server.objects[&id(NAMESPACES, "", name)]);
    assert_eq!(["a", "b", "e", "d"].map(is_going), [true, true, true, false]);
    let anchors = Vec::from_iter(world.server.all(ANCHORS).map(|(id, _)| &*id.name));
    assert_eq!(anchors, ["a"]);
}
