//! Watches that are broken, that hang, or that are ahead of a restored etcd.

use coppice_api::{Resource, keys};
use coppice_core::admission::{Decision, Hook, PendingReview, Review};
use serde_json::{Value, json};

use crate::{
    edits::{Edit::*, Trait, Trait::Plain, put},
    scenarios::MINUTE,
    server::*,
    world::World,
};

const BESIDE_THE_TREE: [&str; 10] = [
    ANCHORS,
    CONFIGS,
    QUOTAS,
    RESOURCE_QUOTAS,
    TENANTS,
    TENANT_OWNERS,
    "packages",
    "packageinstalls",
    POLICIES,
    "roles",
];

impl World {
    fn restart_without(&mut self, plural: &str) {
        self.restart();
        self.broken.insert(plural.into());
        self.run_for(MINUTE);
    }

    fn out_of_sync(&self) -> String {
        self.server.objects[&id(CONFIGS, "", "config")]["status"]["conditions"].to_string()
    }

    /// The example, and the tenant t with its child e. Ann is named in the spec, and Bob is a TenantOwner.
    fn with_a_tenant() -> Self {
        let mut world = World::with_example(0);
        (world.referee, world.has_controllers) = (None, true);
        let owner = |name: &str| json!({"kind": "User", "name": name, "clusterRoles": ["admin"]});
        put(&mut world.server, &id(TENANTS, "", "t"), json!({"spec": {"owners": [owner("ann")]}}));
        let bob = json!({"metadata": {"labels": {keys::TENANT: "t"}}, "spec": owner("bob")});
        put(&mut world.server, &id(TENANT_OWNERS, "", "bob"), bob);
        world.settle();
        world.edits(&[PutAnchor("t", "e", None), PutSource(BINDINGS, "t", "x", Plain)]);
        world.settle();
        world
    }

    fn owners_in(&self, namespace: &str) -> Vec<&str> {
        let bindings = self.server.all(BINDINGS).filter(|(at, _)| {
            at.namespace == namespace && at.name.starts_with(keys::TENANT_OBJECT_PREFIX)
        });
        bindings.map(|(_, binding)| binding["subjects"][0]["name"].as_str().unwrap()).collect()
    }
}

#[test]
fn a_revocation_waits_for_the_tree_alone() {
    for plural in BESIDE_THE_TREE {
        for restarts in [true, false] {
            let mut world = World::with_a_tenant();
            world.broken.insert(plural.into());
            if restarts {
                world.restart();
            }
            world.run_for(MINUTE);
            world.edit(&SetParent("d", None));
            world.run_for(MINUTE);
            assert!(!world.has(BINDINGS, "d", "x") && world.has(BINDINGS, "b", "x"), "{plural}");
            world.edits(&["r", "t"].map(|root| DeleteObject(BINDINGS, root, "x")));
            world.run_for(MINUTE);
            assert_eq!(world.server.all(BINDINGS).filter(|(at, _)| at.name == "x").count(), 0);
            assert_eq!(world.owners_in("e").len(), 2, "{plural}");

            let is_named = world.out_of_sync().contains(&format!("\"{plural}"));
            assert!(is_named || plural == CONFIGS, "{plural}: {}", world.out_of_sync());
            world.settle();
            assert!(!world.out_of_sync().contains("OutOfSync"), "{plural}");
        }
    }
}

#[test]
fn a_list_that_hangs_holds_up_no_revocation() {
    let mut world = World::with_example(0);
    world.restart();
    world.stalled.insert("packages".into());
    world.edit(&DeleteObject(BINDINGS, "r", "x"));
    world.run_for(MINUTE);
    assert!(!world.has(BINDINGS, "b", "x"));
}

#[test]
fn a_grant_waits_for_the_restrictions_that_could_apply_and_for_nothing_else() {
    for plural in BESIDE_THE_TREE.into_iter().chain(["limitranges", "clusterroles"]) {
        let mut world = World::with_a_tenant();
        world.restart_without(plural);
        world.edits(&["r", "t"].map(|root| PutSource(BINDINGS, root, "y", Plain)));
        world.run_for(MINUTE);
        let waits_anywhere = [CONFIGS, QUOTAS, POLICIES, "roles"].contains(&plural);
        let waits_in_tenants = [TENANTS, RESOURCE_QUOTAS, "limitranges"].contains(&plural);
        assert_eq!(
            [world.has(BINDINGS, "b", "y"), world.has(BINDINGS, "e", "y")],
            [!waits_anywhere, !waits_anywhere && !waits_in_tenants],
            "{plural}"
        );
        world.settle();
        assert!(world.has(BINDINGS, "b", "y") && world.has(BINDINGS, "e", "y"), "{plural}");
    }
}

#[test]
fn a_tree_selector_revokes_without_the_tenants() {
    let mut world = World::with_a_tenant();
    world.restart_without(TENANTS);
    world.edit(&PutSource(BINDINGS, "t", "x", Trait::Annotated(keys::TREE_SELECT, "!e")));
    world.run_for(MINUTE);
    assert!(!world.has(BINDINGS, "e", "x"));
}

#[test]
fn a_copy_that_a_label_selects_loses_a_subject_without_the_anchors_or_the_tenants() {
    let source = PutSource(BINDINGS, "t", "x", Trait::Annotated(keys::SELECT, "env!=prod"));
    for plural in [ANCHORS, TENANTS] {
        let mut world = World::with_a_tenant();
        world.edit(&source);
        world.settle();
        world.restart_without(plural);
        world.server.patch(&id(BINDINGS, "t", "x"), &json!({"subjects": []})).unwrap();
        world.run_for(MINUTE);
        let copy = &world.server.objects[&id(BINDINGS, "e", "x")];
        assert_eq!(copy["subjects"].get(0), None, "{plural}");
    }
}

#[test]
fn without_the_tenant_owners_only_what_the_spec_withdraws_is_revoked() {
    let mut world = World::with_a_tenant();
    world.restart_without(TENANT_OWNERS);
    world.server.patch(&id(TENANTS, "", "t"), &json!({"spec": {"owners": []}})).unwrap();
    world.run_for(MINUTE);
    assert_eq!(world.owners_in("e"), ["bob"]);
    world.server.delete(&id(TENANTS, "", "t"), None).unwrap();
    world.run_for(MINUTE);
    assert_eq!(world.owners_in("e"), [""; 0]);
}

#[test]
fn a_broken_tree_is_reported_and_nothing_else_is_written() {
    for plural in [NAMESPACES, HIERARCHIES, CRDS] {
        let mut world = World::with_example(0);
        world.edit(&DeleteObject(BINDINGS, "r", "x"));
        world.restart_without(plural);
        assert!(world.out_of_sync().contains(&format!("\"{plural}")), "{}", world.out_of_sync());
        assert!(world.out_of_sync().contains("nothing is copied or revoked: forbidden"));
        assert_eq!(world.writes.len(), 1, "{:#?}", world.writes);
        assert!(!world.engine.is_ready());
        world.settle_and_check();
    }
}

#[test]
fn a_condition_about_a_kind_that_cannot_be_listed_keeps_its_place() {
    let mut world = World::with_example(0);
    let unparsable = Trait::Annotated(keys::SELECT, "env!=prod");
    world.edits(&[PutSource(BINDINGS, "d", "y", Plain), PutSource(SECRETS, "d", "y", unparsable)]);
    world.edit(&PutSource(BINDINGS, "r", "y", Plain));
    world.settle_and_check();
    world.writes.clear();
    world.restart_without(BINDINGS);
    let written = Vec::from_iter(world.writes.iter().map(|write| &write.resource.plural));
    assert!(!written.contains(&&HIERARCHIES.to_owned()), "{:#?}", world.writes);
}

#[test]
fn an_interruption_that_is_soon_over_is_not_reported() {
    for plural in [NAMESPACES, "packages"] {
        let mut world = World::with_example(0);
        world.broken.insert(plural.into());
        world.run_for(MINUTE / 30);
        world.settle_and_check();
        assert!(world.writes.is_empty(), "{:#?}", world.writes);
    }
}

/// The streams without which a review is refused, by name and at once.
fn needed_by(hook: Hook, resource: Resource, old: Value, new: Value) -> Vec<&'static str> {
    let is_needed = |plural: &&str| {
        let mut world = World::with_a_tenant();
        world.restart_without(plural);
        assert!(world.engine.is_ready(), "{plural}");
        let mut case = PendingReview::new(Review {
            hook,
            resource: resource.group_resource(),
            user: "ann".into(),
            object: new.clone(),
            old_object: old.clone(),
            dry_run: true,
        });
        loop {
            use coppice_core::admission::{Answer, Question};
            match world.engine.admit(&case) {
                Decision::Allow(_) => return false,
                Decision::Ask(topic, Question::Access(_)) => {
                    case.learn(topic, Answer::Access(true))
                }
                Decision::Ask(topic, Question::Send(request)) => {
                    case.learn(topic, Answer::Sent(world.server.perform(request)));
                }
                Decision::Deny(why) if why.message.contains(&format!("can watch {plural}")) => {
                    return true;
                }
                other => panic!("without {plural}: {other:?}"),
            }
        }
    };
    BESIDE_THE_TREE.into_iter().filter(is_needed).collect()
}

#[test]
fn a_review_needs_only_the_streams_that_its_rule_reads() {
    let record = |parent: &str| json!({"metadata": {"namespace": "d", "name": "hierarchy"}, "spec": {"parent": parent}});
    let (old, new) = (record("r"), record(""));
    assert_eq!(needed_by(Hook::Hierarchy, Resource::hierarchies(), old, new), [""; 0]);

    let anchor = json!({"metadata": {"namespace": "t", "name": "new"}});
    let needed = needed_by(Hook::Anchor, Resource::anchors(), Value::Null, anchor);
    assert_eq!(needed, [TENANTS, TENANT_OWNERS]);

    let tenant =
        |cordoned: bool| json!({"metadata": {"name": "t"}, "spec": {"cordoned": cordoned}});
    assert_eq!(
        needed_by(Hook::Tenant, Resource::tenants(), tenant(false), tenant(true)),
        [TENANTS]
    );

    let usage = json!({"metadata": {"namespace": "d", "name": "q", "resourceVersion": "1"}});
    let needed = needed_by(Hook::Usage, Resource::resource_quotas(), usage.clone(), usage);
    assert_eq!(needed, [QUOTAS, RESOURCE_QUOTAS]);
}

#[test]
fn after_etcd_goes_back_nothing_is_done_on_the_word_of_what_was_lost() {
    let mut world = World::with_example(0);
    let snapshot = world.server.clone();
    world.edits(&[
        DeleteAnchor("a", "b"),
        DeleteObject(BINDINGS, "r", "x"),
        PutSource(SECRETS, "r", "y", Plain),
    ]);
    world.settle();
    assert!(!world.has(NAMESPACES, "", "b"));

    world.roll_back(snapshot);
    world.writes.clear();
    world.settle_and_check();
    assert!(world.writes.is_empty(), "{:#?}", world.writes);
    world.edit(&PutSource(BINDINGS, "r", "y", Plain));
    world.settle_and_check();
    assert!(world.has(BINDINGS, "b", "y"));
}
