//! Protection, grace periods and renames, with a crash after every write.

use std::time::Duration;

use coppice_api::keys;
use proptest::{collection::vec, option, prelude::*, sample::select};
use serde_json::{Value, json};

use crate::{
    edits::{Edit, Edit::*, GRACE, put},
    seeded,
    server::*,
    world::{Faults, World},
};

const SEEDS: u64 = 12;
const CRASHES: Faults =
    Faults { lag: true, relists: false, lost_replies: true, crash_one_in: Some(1) };
const WITHIN_GRACE: Duration = Duration::from_secs(GRACE.1 as u64 - 10);

impl World {
    /// The UID of a namespace that exists and is not being deleted.
    fn uid(&self, name: &str) -> Option<Value> {
        let stored = self.server.objects.get(&id(NAMESPACES, "", name));
        stored.filter(|it| !is_terminating(it)).map(|it| it["metadata"]["uid"].clone())
    }

    fn annotation(&self, name: &str, key: &str) -> Option<&str> {
        self.server.objects[&id(NAMESPACES, "", name)]["metadata"]["annotations"][key].as_str()
    }

    fn tenant(&mut self, name: &str, spec: Value) {
        put(&mut self.server, &id(TENANTS, "", name), json!({"spec": spec}));
    }

    fn delete_tenant(&mut self, name: &str) {
        self.server.now = self.now;
        self.server.delete(&id(TENANTS, "", name), None).unwrap();
    }

    fn readiness(&self, tenant: &str) -> &Value {
        &self.server.objects[&id(TENANTS, "", tenant)]["status"]["conditions"][0]
    }
}

/// r > a > b by anchors, under a grace period.
fn graced(seed: u64) -> World {
    let mut world = World::with_example(seed);
    world.edit(&Annotate("r", keys::DELETION_GRACE, Some(GRACE.0)));
    world.faults = CRASHES;
    world
}

/// The tenant t, which deletes its namespaces with it, and has the subnamespace a.
fn tenant(seed: u64, pinned: Value) -> World {
    let mut world = World::new(seed);
    (world.referee, world.has_controllers) = (None, true);
    put(&mut world.server, &id(CRDS, "", "tenants.coppice.dev"), json!({}));
    let options = json!({"additionalMetadata": {"labels": pinned}});
    world.tenant("t", json!({"deletionPolicy": "Delete", "namespaceOptions": options}));
    world.settle();
    world.edit(&PutAnchor("t", "a", None));
    world.settle();
    world.faults = CRASHES;
    world
}

fn edit() -> impl Strategy<Value = Edit> {
    let ns = || select(&["r", "a", "b", "c", "d", "e"][..]);
    let anchor = || select(&[("r", "a"), ("a", "b"), ("b", "e"), ("d", "b"), ("r", "b")][..]);
    prop_oneof![
        4 => anchor().prop_map(|(parent, child)| PutAnchor(parent, child, None)),
        8 => anchor().prop_map(|(parent, child)| DeleteAnchor(parent, child)),
        3 => anchor().prop_map(|(parent, child)| TakeOver(parent, child)),
        3 => (ns(), option::of(select(&["self", "subtree"][..]))).prop_map(|(n, v)| Annotate(n, keys::PROTECT, v)),
        2 => (ns(), option::of(Just(GRACE.0))).prop_map(|(n, v)| Annotate(n, keys::DELETION_GRACE, v)),
        2 => (ns(), any::<bool>()).prop_map(|(n, allow)| AllowCascade(n, allow)),
        2 => option::of(ns()).prop_map(|parent| SetParent("c", parent)),
        1 => ns().prop_map(DeleteNamespace),
    ]
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn safeguards_hold_with_a_crash_after_every_write(
        edits in vec((edit(), select(&[0, 0, 30, 61][..])), 1..12),
        seed: u64,
    ) {
        let mut world = graced(seed);
        for (edit, seconds) in &edits {
            world.edit(edit);
            world.run_a_while();
            world.now += Duration::from_secs(*seconds);
        }
        world.settle_and_check();
        world.assert_restart_is_invisible();
    }
}

#[test]
fn a_namespace_outlasts_its_anchor_by_the_grace_period_and_no_longer() {
    for seed in 0..SEEDS {
        let mut world = graced(seed);
        let uid = world.uid("b");
        world.edit(&DeleteAnchor("a", "b"));
        world.run_for(WITHIN_GRACE);
        assert!(!world.has(ANCHORS, "a", "b") && world.has(BINDINGS, "b", "x"));
        assert_eq!(world.uid("b"), uid);
        let deadline = world.annotation("b", keys::DELETE_AFTER).unwrap().to_owned();
        let condition =
            &world.server.objects[&id(HIERARCHIES, "b", "hierarchy")]["status"]["conditions"][0];
        assert!(condition["message"].as_str().unwrap().contains(&deadline), "{condition}");

        world.writes.clear();
        world.restart();
        world.run_for(Duration::from_secs(1));
        assert!(world.writes.is_empty(), "{:?}", world.writes);
        world.settle_and_check();
        assert_eq!(world.uid("b"), None);
    }
}

#[test]
fn an_anchor_takes_its_namespace_back_in_either_order() {
    let (gone, back, elsewhere) =
        (DeleteAnchor("a", "b"), PutAnchor("a", "b", None), TakeOver("d", "b"));
    for (first, second, parent) in
        [(&gone, &back, "a"), (&gone, &elsewhere, "d"), (&elsewhere, &gone, "d")]
    {
        for seed in 0..SEEDS {
            let mut world = graced(seed);
            let uid = world.uid("b");
            world.edit(first);
            world.run_for(WITHIN_GRACE);
            world.edit(second);
            world.settle_and_check();
            assert_eq!(
                (world.uid("b"), world.annotation("b", keys::SUBNAMESPACE_OF)),
                (uid, Some(parent))
            );
        }
    }
}

#[test]
fn an_anchor_that_nobody_has_agreed_to_takes_nothing() {
    let mut world = graced(0);
    world.edits(&[PutAnchor("d", "b", None), DeleteAnchor("a", "b")]);
    world.run_for(WITHIN_GRACE);
    assert_eq!(world.annotation("b", keys::SUBNAMESPACE_OF), Some("a"));
}

#[test]
fn an_anchor_that_came_back_unseen_still_saves_its_namespace() {
    let mut world = graced(0);
    world.faults = Faults::default();
    let uid = world.uid("b");
    world.edit(&DeleteAnchor("a", "b"));
    world.run_for(WITHIN_GRACE);
    world.stalled.insert(ANCHORS.into());
    world.edit(&PutAnchor("a", "b", None));
    world.run_for(3 * WITHIN_GRACE);
    world.settle_and_check();
    assert_eq!(world.uid("b"), uid);
}

#[test]
fn a_create_that_lands_after_its_anchor_was_deleted_leaves_no_namespace() {
    for crashes in [false, true] {
        let mut world = World::with_example(0);
        world.now += Duration::from_secs(3600);
        world.edit(&PutAnchor("b", "e", None));
        let late = loop {
            assert!(world.step());
            if let Some(create) = world.delay(NAMESPACES).pop() {
                break create;
            }
        };
        world.edit(&DeleteAnchor("b", "e"));
        if crashes {
            world.restart();
        }
        world.run_for(Duration::from_secs(20));
        world.server.perform(late);
        world.edit(&Install);
        world.settle_and_check();
        assert!(!world.has(NAMESPACES, "", "e") && !world.has(ANCHORS, "b", "e"));
    }
}

#[test]
fn a_tenants_policy_waits_for_a_protection_to_be_lifted() {
    for seed in 0..SEEDS {
        let mut world = tenant(seed, json!({}));
        // Neither the pin nor the deletion has been seen yet.
        let pin = |value: Value| json!({"namespaceOptions": {"additionalMetadata": {"annotations": {keys::PROTECT: value}}}});
        world.tenant("t", pin(json!("self")));
        world.delete_tenant("t");
        world.settle();
        assert!(world.uid("t").is_some() && world.uid("a").is_some());
        assert_eq!(world.readiness("t")["reason"], "NamespacesProtected");
        world.tenant("t", pin(Value::Null));
        world.settle();
        assert_eq!([world.uid("t"), world.uid("a")], [None, None]);
    }
}

#[test]
fn a_tenants_policy_waits_for_the_grace_period() {
    for seed in 0..SEEDS {
        let mut world = tenant(seed, json!({keys::DELETION_GRACE: GRACE.0}));
        world.delete_tenant("t");
        world.run_for(WITHIN_GRACE);
        assert!(world.uid("t").is_some() && world.uid("a").is_some());
        let message = world.readiness("t")["message"].as_str().unwrap();
        assert!(message.starts_with("Its namespaces will be deleted by 1970-"), "{message}");
        world.settle();
        assert!(!world.has(NAMESPACES, "", "a") && !world.has(TENANTS, "", "t"));
    }
}

#[test]
fn a_renamed_tenant_keeps_its_namespaces_in_either_order() {
    let spec = json!({"root": "t", "adoptRoot": true, "owners": [{"kind": "User", "name": "ann", "clusterRoles": ["admin"]}]});
    for (seed, creates_first) in (0..SEEDS).zip([true, false].into_iter().cycle()) {
        // Only a grace period can keep a Tenant's policy waiting for a successor that comes later.
        let pinned = json!({keys::DELETION_GRACE: GRACE.0});
        let mut world = tenant(seed, if creates_first { json!({}) } else { pinned });
        let uids = [world.uid("t"), world.uid("a")];
        for creates in [creates_first, !creates_first] {
            world.run_for(WITHIN_GRACE);
            if creates { world.tenant("u", spec.clone()) } else { world.delete_tenant("t") }
        }
        world.settle();
        assert_eq!([world.uid("t"), world.uid("a")], uids);
        assert_eq!(world.readiness("u")["reason"], "Ready");
        let mut bindings = world.server.all(BINDINGS).filter(|(at, _)| at.namespace == "a");
        assert!(bindings.any(|(at, _)| at.name.starts_with("coppice.tenant.u.")));
        assert!(!world.has(TENANTS, "", "t"));
    }
}
