//! Scenes that chance would rarely stage, or that are about order and effort rather than outcome.

use std::time::Duration;

use coppice_api::{Resource, keys};
use coppice_core::{
    Request, Verb,
    admission::{Case, Hook, Review, Verdict},
};
use serde_json::{Value, json};

use crate::{
    edits::{Edit::*, Trait::Plain, put},
    server::*,
    world::World,
};

pub const MINUTE: Duration = Duration::from_secs(60);

impl World {
    pub fn has(&self, plural: &str, namespace: &str, name: &str) -> bool {
        self.server.objects.contains_key(&id(plural, namespace, name))
    }

    fn conditions(&self, namespace: &str) -> String {
        self.server.objects[&id(HIERARCHIES, namespace, "hierarchy")]["status"]["conditions"]
            .to_string()
    }

    /// What has happened to the copies in a namespace since a point in the log, like `+secrets/x`.
    fn history(&self, namespace: &str, since: usize) -> Vec<String> {
        (self.server.log[since..].iter())
            .filter(|c| c.id.namespace == namespace && PROPAGATED.contains(&&*c.id.plural))
            .map(|c| {
                format!(
                    "{}{}/{}",
                    if c.after.is_some() { '+' } else { '-' },
                    c.id.plural,
                    c.id.name
                )
            })
            .collect()
    }

    fn writes_in(&self, namespace: &str, plural: &str) -> usize {
        let there =
            |w: &&Request| w.namespace.as_deref() == Some(namespace) && w.resource.plural == plural;
        self.writes.iter().filter(there).count()
    }

    /// A root with many children, which is too large for the oracle.
    fn wide(children: usize) -> Self {
        let mut world = World::new(0);
        world.referee = None;
        world.edits(&[
            CreateNamespace("r"),
            CreateNamespace("d"),
            PutSource(BINDINGS, "r", "y", Plain),
        ]);
        for child in (0..children).map(|i| format!("n{i}")) {
            put(&mut world.server, &id(NAMESPACES, "", &child), json!({}));
            put(
                &mut world.server,
                &id(HIERARCHIES, &child, "hierarchy"),
                json!({"spec": {"parent": "r"}}),
            );
        }
        world.settle();
        world.writes.clear();
        world
    }
}

#[test]
fn a_new_secret_does_not_ride_on_an_edge_that_was_cut() {
    let mut world = World::with_example(0);
    world.stalled.insert(HIERARCHIES.into());
    world.edits(&[SetParent("d", None), PutSource(SECRETS, "r", "x", Plain)]);
    world.run_for(MINUTE);
    world.settle_and_check();
    assert_eq!(world.writes_in("d", SECRETS), 0);
    assert!(world.has(SECRETS, "c", "x"));
}

#[test]
fn a_new_edge_does_not_carry_a_secret_that_was_deleted() {
    let mut world = World::with_example(0);
    world.edits(&[PutSource(SECRETS, "r", "x", Plain), CreateNamespace("e")]);
    world.settle();
    world.stalled.insert(SECRETS.into());
    world.edits(&[DeleteObject(SECRETS, "r", "x"), SetParent("e", Some("r"))]);
    world.run_for(MINUTE);
    assert!(world.has(BINDINGS, "e", "x"), "one lagging kind stopped another");
    world.settle_and_check();
    assert_eq!(world.writes_in("e", SECRETS), 0);
}

#[test]
fn a_selector_is_not_tested_against_the_label_that_an_anchor_used_to_give() {
    let mut world = World::with_example(0);
    world.edit(&PutAnchor("r", "a", Some("prod")));
    world.settle();
    world.stalled.insert(ANCHORS.into());
    let for_prod = crate::edits::Trait::Annotated(keys::SELECT, "env=prod");
    world.edits(&[PutAnchor("r", "a", Some("dev")), PutSource(SECRETS, "r", "x", for_prod)]);
    world.run_for(MINUTE);
    world.settle_and_check();
    assert_eq!(world.writes_in("b", SECRETS), 0);
}

#[test]
fn a_move_restricts_then_revokes_then_grants_then_loosens() {
    for seed in 0..20 {
        let mut world = World::with_example(seed);
        world.edits(&[
            CreateNamespace("e"),
            PutSource(BINDINGS, "e", "y", Plain),
            PutSource(POLICIES, "e", "y", Plain),
        ]);
        world.settle();
        let start = world.server.log.len();
        world.edit(&SetParent("d", Some("e")));
        world.settle_and_check();
        let mut history = world.history("d", start);
        // A revocation waits for nothing, so the first two may swap.
        history[..2].sort();
        assert_eq!(
            history,
            ["+networkpolicies/y", "-rolebindings/x", "+rolebindings/y", "-networkpolicies/x"]
        );
    }
}

#[test]
fn a_failed_restriction_holds_back_grants_but_not_revocations() {
    let mut world = World::with_example(0);
    world.server.admission = Some(|id, _| match (&*id.plural, &*id.namespace) {
        (POLICIES, "d") => Err((403, "denied by policy")),
        _ => Ok(()),
    });
    world.edit(&PutSource(POLICIES, "r", "y", Plain));
    world.run_for(MINUTE);
    world.edits(&[PutSource(BINDINGS, "r", "y", Plain), DeleteObject(BINDINGS, "r", "x")]);
    world.run_for(MINUTE);
    assert!(!world.has(BINDINGS, "d", "x") && !world.has(BINDINGS, "d", "y"));
    assert!(world.has(BINDINGS, "c", "y"));
    assert!(world.conditions("d").contains("denied by policy"), "{}", world.conditions("d"));
    assert!(world.conditions("r").contains(r#"Could not write to destination namespace \"d\""#));

    // The conditions outlast a restart without being written again.
    let before = world.server.log.len();
    world.restart();
    world.run_for(MINUTE);
    let written = world.server.log[before..].iter().map(|change| &change.id);
    let written: Vec<&Id> = written
        .filter(|id| ![&id.name, &id.namespace].contains(&&"coppice-system".into()))
        .collect();
    assert_eq!(written, Vec::<&Id>::new());

    world.server.admission = None;
    world.settle_and_check();
    assert!(world.has(BINDINGS, "d", "y"));
}

#[test]
fn an_anchor_is_not_ready_while_a_kind_that_lags_has_a_source_for_it() {
    let mut world = World::with_example(0);
    world.stalled.insert(SECRETS.into());
    world.edits(&[PutSource(SECRETS, "r", "x", Plain), PutAnchor("r", "e", None)]);
    world.run_for(MINUTE);
    let status = |world: &World| {
        world.server.objects[&id(ANCHORS, "r", "e")]["status"]["conditions"][0]["status"].clone()
    };
    assert_ne!(status(&world), "True");
    world.settle_and_check();
    assert_eq!(status(&world), "True");
}

#[test]
fn a_copy_that_admission_alters_is_written_once() {
    let mut world = World::with_example(0);
    world.server.admission = Some(|id, object| {
        if id.plural == SECRETS && id.namespace == "d" {
            object["metadata"]["labels"]["injected"] = json!("yes");
        }
        Ok(())
    });
    world.edit(&PutSource(SECRETS, "r", "x", Plain));
    world.settle_and_check();
    assert_eq!(world.writes_in("d", SECRETS), 1);
}

#[test]
fn a_fight_over_a_copy_slows_down_and_is_reported() {
    let mut world = World::with_example(0);
    let (copy, end) = (id(BINDINGS, "d", "x"), world.now + MINUTE);
    let mut reported = false;
    while world.now < end {
        put(&mut world.server, &copy, json!({"data": "mine"}));
        world.edit(&Install);
        world.run_for(Duration::from_millis(50));
        world.now += Duration::from_millis(50);
        reported |= world.conditions("d").contains("another controller keeps changing it");
    }
    assert!(reported);
    assert!(
        (6..25).contains(&world.writes_in("d", BINDINGS)),
        "{}",
        world.writes_in("d", BINDINGS)
    );
    world.settle_and_check();
}

#[test]
fn a_marker_that_cannot_be_written_is_reported() {
    let mut world = World::with_example(0);
    world.server.admission =
        Some(|id, _| if id.name == "coppice-system" { Err((403, "locked")) } else { Ok(()) });
    world.edit(&PutSource(SECRETS, "r", "x", Plain));
    world.run_for(MINUTE);
    let conditions = |world: &World| {
        world.server.objects[&id(CONFIGS, "", "config")]["status"]["conditions"].clone()
    };
    assert!(
        conditions(&world)[0]["message"]
            .as_str()
            .unwrap()
            .ends_with(r#"markers in "coppice-system": locked"#)
    );
    world.server.admission = None;
    world.settle_and_check();
    assert_eq!(conditions(&world), Value::Null);
}

#[test]
fn an_unreadable_spec_halts_its_own_subtree_and_no_other() {
    let mut world = World::with_example(0);
    world.referee = None;
    put(
        &mut world.server,
        &id(HIERARCHIES, "d", "hierarchy"),
        json!({"spec": {"parent": 7}, "status": []}),
    );
    world.edit(&PutSource(SECRETS, "r", "x", Plain));
    world.settle();
    assert!(world.conditions("d").contains("Unreadable"), "{}", world.conditions("d"));
    assert!(world.has(BINDINGS, "d", "x") && !world.has(SECRETS, "d", "x"));
    assert!(world.has(SECRETS, "c", "x"));
}

#[test]
fn a_fan_out_costs_one_write_a_namespace() {
    let mut world = World::wide(300);
    world.edit(&PutSource(SECRETS, "r", "x", Plain));
    world.settle();
    let others = world.writes.iter().filter(|w| ![SECRETS, CONFIGS].contains(&&*w.resource.plural));
    assert_eq!(others.count(), 0);
    assert_eq!(world.writes.iter().filter(|w| w.resource.plural == SECRETS).count(), 300);
}

#[test]
fn a_subnamespace_and_a_revocation_do_not_wait_behind_a_fan_out() {
    let mut world = World::wide(600);
    world.edits(&[PutSource(SECRETS, "r", "x", Plain), PutSource(SECRETS, "r", "y", Plain)]);
    while world.writes.len() < 50 {
        world.step();
    }
    world.edits(&[PutAnchor("d", "e", None), DeleteObject(BINDINGS, "r", "y")]);
    world.settle();
    let last = |wanted: &dyn Fn(&Request) -> bool| world.writes.iter().rposition(wanted).unwrap();
    let first_revocation =
        world.writes.iter().position(|w| matches!(w.verb, Verb::Delete(..))).unwrap();
    let fan_out = last(&|w| w.resource.plural == SECRETS);
    assert!(last(&|w| w.resource.plural == ANCHORS) < fan_out);
    assert!(first_revocation < fan_out / 2, "{first_revocation} of {fan_out}");
}

#[test]
fn a_fan_out_eases_off_while_a_subnamespace_is_made() {
    let mut world = World::wide(2_000);
    world.edit(&PutSource(SECRETS, "r", "x", Plain));
    let most_in_flight = |world: &mut World, until: usize| {
        let mut most = 0;
        while world.writes.len() < until {
            world.step();
            most = world.in_flight(SECRETS).max(most);
        }
        most
    };
    assert!(most_in_flight(&mut world, 100) >= 20);
    world.edit(&PutAnchor("d", "e", None));
    while !world.has(NAMESPACES, "", "e") {
        world.step();
    }
    let sent = world.writes.len();
    most_in_flight(&mut world, sent + 30);
    assert!(most_in_flight(&mut world, sent + 60) < 10);
    assert!(most_in_flight(&mut world, 1_900) >= 20);
}

#[test]
fn a_fan_out_takes_a_handful_of_reads_however_many_quotas_there_are() {
    let mut world = World::wide(300);
    for team in (0..20).map(|i| format!("q{i}")) {
        put(&mut world.server, &id(NAMESPACES, "", &team), json!({}));
        put(&mut world.server, &id(QUOTAS, &team, "q"), json!({"spec": {"hard": {}}}));
    }
    // Whatever reshapes the root makes every earlier read too old.
    put(
        &mut world.server,
        &id(HIERARCHIES, "r", "hierarchy"),
        json!({"spec": {"allowCascadingDeletion": true}}),
    );
    world.settle();
    world.probes.clear();
    world.edit(&PutSource(SECRETS, "r", "x", Plain));
    world.settle();
    assert!(world.has(SECRETS, "n299", "x") && world.probes.len() < 20, "{}", world.probes.len());
}

#[test]
fn content_is_held_only_where_there_are_children_and_read_once_when_it_is_needed() {
    let mut world = World::with_example(0);
    let reads =
        |world: &World| world.probes.iter().filter(|p| matches!(p.verb, Verb::Read(_))).count();
    world.probes.clear();
    world.edits(&[PutSource(SECRETS, "r", "x", Plain), PutSource(SECRETS, "d", "y", Plain)]);
    world.settle_and_check();
    assert_eq!(reads(&world), 0);

    world.edits(&[CreateNamespace("e"), SetParent("e", Some("d")), SetParent("c", Some("d"))]);
    world.settle_and_check();
    assert!(world.has(SECRETS, "e", "y") && world.has(SECRETS, "c", "y"));
    assert_eq!(reads(&world), 1);
}

#[test]
fn a_large_revocation_gets_its_turns_among_many_small_changes() {
    let mut world = World::wide(200);
    for (team, child) in (0..10).flat_map(|team| (0..50).map(move |child| (team, child))) {
        let (team, child) = (format!("t{team}"), format!("t{team}-{child}"));
        [&team, &child]
            .iter()
            .for_each(|ns| put(&mut world.server, &id(NAMESPACES, "", ns), json!({})));
        put(
            &mut world.server,
            &id(HIERARCHIES, &child, "hierarchy"),
            json!({"spec": {"parent": team}}),
        );
    }
    world.settle();
    world.writes.clear();
    (0..10)
        .for_each(|team| put(&mut world.server, &id(SECRETS, &format!("t{team}"), "s"), json!({})));
    world.edit(&DeleteObject(BINDINGS, "r", "y"));
    world.settle();
    let revocations = world.writes[200..400].iter().filter(|w| matches!(w.verb, Verb::Delete(..)));
    assert!(revocations.count() >= 10);
}

#[test]
fn a_source_that_cannot_be_read_is_reported_until_it_can() {
    let mut world = World::with_example(0);
    world.edit(&PutSource(SECRETS, "d", "y", Plain));
    world.settle();
    world.server.refuses_reads = true;
    world.edit(&SetParent("c", Some("d")));
    world.run_for(MINUTE);
    assert!(world.conditions("c").contains("the source cannot be read: storage is corrupt"));
    world.server.refuses_reads = false;
    world.settle_and_check();
}

#[test]
fn a_source_follows_updates_as_deep_as_it_can_be_parsed_and_is_frozen_beyond() {
    let mut world = World::with_example(0);
    world.referee = None;
    for (levels, copied_levels) in [(1, 1), (126, 126), (127, 126)] {
        let nested = |levels: usize| (0..levels).fold(json!(0), |inner, _| json!([inner]));
        put(&mut world.server, &id(SECRETS, "r", "deep"), json!({"data": nested(levels)}));
        world.settle();
        assert_eq!(world.server.objects[&id(SECRETS, "d", "deep")]["data"], nested(copied_levels));
    }
    assert!(world.conditions("r").contains("UnreadableSource"));
}

#[test]
fn no_grant_is_made_while_a_kind_of_restriction_has_never_been_read() {
    let mut world = World::with_example(0);
    world.restart();
    world.stalled.insert(POLICIES.into());
    world.run_for(MINUTE);
    world.interrupt(POLICIES);
    world.edits(&[PutAnchor("r", "e", None), PutSource(SECRETS, "r", "x", Plain)]);
    world.run_for(MINUTE);
    assert!(world.has(SECRETS, "e", "x") && !world.has(BINDINGS, "e", "x"));
    world.settle_and_check();
}

#[test]
fn no_copy_is_created_before_a_quota_that_lags_is_counting() {
    let mut world = World::with_example(0);
    world.stalled.insert(QUOTAS.into());
    world.edits(&[SetQuota("r", Some(1)), PutAnchor("r", "e", None)]);
    world.run_for(MINUTE);
    world.settle_and_check();
    let first = |wanted: &dyn Fn(&Change) -> bool| {
        world
            .server
            .log
            .iter()
            .position(|change| change.id.namespace == "e" && wanted(change))
            .unwrap()
    };
    let counting = |c: &Change| {
        c.id.plural == RESOURCE_QUOTAS && !c.after.as_ref().unwrap()["status"].is_null()
    };
    assert!(first(&counting) < first(&|change| change.id.plural == BINDINGS));
}

#[test]
fn a_copy_that_waits_for_a_quota_is_forgotten_when_its_namespace_leaves() {
    let mut world = World::with_example(0);
    world.stalled.insert(RESOURCE_QUOTAS.into());
    world.edit(&SetQuota("r", Some(1)));
    world.run_for(Duration::from_secs(1));
    world.edit(&PutSource(SECRETS, "r", "x", Plain));
    world.run_for(Duration::from_secs(1));
    assert!(!world.has(SECRETS, "d", "x"));
    world.edit(&SetParent("d", None));
    world.run_for(Duration::from_secs(1));
    world.settle_and_check();
}

#[test]
fn a_replica_that_lags_does_not_spend_room_that_another_has_settled() {
    let mut world = World::with_example(0);
    world.edit(&SetQuota("r", Some(2)));
    world.settle();
    let old_object =
        world.server.objects[&id(RESOURCE_QUOTAS, "d", keys::GENERATED_QUOTA_NAME)].clone();
    let mut object = old_object.clone();
    object["status"]["used"] = json!({"pods": "1"});
    let resource = Resource::resource_quotas().group_resource();
    let case = Case::new(Review {
        hook: Hook::Usage,
        resource,
        user: String::new(),
        object,
        old_object,
        dry_run: false,
    });

    // Another replica admitted two Pods, saw them stored, and dropped their reservation.
    world.stalled.insert(RESOURCE_QUOTAS.into());
    world.edit(&UsePods("c", 2));
    let quota = id(QUOTAS, "r", "q");
    let ledger = json!({"uid": world.server.objects[&quota]["metadata"]["uid"], "settled": world.server.revision().0});
    put(&mut world.server, &quota, json!({"status": {"ledger": ledger}}));
    world.edit(&Install);
    world.run_for(MINUTE);
    let verdict = world.engine.admit(&case);
    assert!(matches!(&verdict, Verdict::Wait(if_late) if if_late.code == 503), "{verdict:?}");

    world.settle();
    let verdict = world.engine.admit(&case);
    assert!(
        matches!(&verdict, Verdict::Deny(why) if why.message.contains("used: pods=2")),
        "{verdict:?}"
    );
}
