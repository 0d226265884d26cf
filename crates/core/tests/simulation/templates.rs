//! A Tenant's `spec.objects` under the same faults, with edits and an oracle of their own.

use std::{collections::BTreeMap, time::Duration};

use coppice_api::keys;
use proptest::{collection::vec, option, prelude::*, sample::select};
use serde_json::{Value, json};

use crate::{
    edits::{Edit, put},
    scenarios::MINUTE,
    seeded,
    server::*,
    world::{Faults, World},
};

type Text = &'static str;

const ACCOUNTS: Text = SHIPPED[1].1;
const WEBHOOKS: Text = SHIPPED[4].1;
/// The root of the tenant `t`, its subnamespace, and a namespace that joins and leaves.
const PLACES: [Text; 3] = ["t", "a", "c"];

#[derive(Clone, Debug)]
enum Change {
    /// The values in the account of each namespace and in the tenant's one webhook, and whether the
    /// Secret is copied to production.
    Spec(Option<Text>, Option<Text>, bool),
    DeleteTenant,
    Source(Option<Text>),
    /// Someone makes or deletes an account of their own, with the template's name.
    Own(Text, bool),
    /// Someone deletes the template's account, or changes its value.
    Meddle(Text, bool),
    Tree(Edit),
}

fn change() -> impl Strategy<Value = Change> {
    let (value, place) =
        (|| option::weighted(0.7, select(&["x", "y"][..])), || select(&PLACES[..]));
    let tree = prop_oneof![
        Just(Edit::PutAnchor("t", "a", None)),
        option::of(Just("t")).prop_map(|parent| Edit::SetParent("c", parent)),
        (place(), option::of(Just("prod"))).prop_map(|(it, tier)| Edit::Label(it, "tier", tier)),
    ];
    prop_oneof![
        6 => (value(), value(), any::<bool>()).prop_map(|(a, b, c)| Change::Spec(a, b, c)),
        1 => Just(Change::DeleteTenant),
        3 => value().prop_map(Change::Source),
        2 => (place(), any::<bool>()).prop_map(|(it, makes)| Change::Own(it, makes)),
        2 => (place(), any::<bool>()).prop_map(|(it, deletes)| Change::Meddle(it, deletes)),
        8 => tree.prop_map(Change::Tree),
    ]
}

fn tenant() -> Id {
    id(TENANTS, "", "t")
}

fn source() -> Id {
    id(SECRETS, "vault", "pull")
}

fn is_templated(object: &Value) -> bool {
    object["metadata"]["labels"][keys::TEMPLATE_OF].is_string()
}

fn entries(account: Option<Text>, webhook: Option<Text>, copies: bool) -> Vec<Value> {
    let production = json!({"matchLabels": {"tier": "prod"}});
    let account = account.map(|value| {
        json!({"manifest": {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "ci"},
            "data": [value, "{{ namespace }}"]}})
    });
    let webhook = webhook.map(|value| {
        json!({"scope": "Tenant", "namespaceSelector": production, "manifest": {
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": SHIPPED[4].2,
            "metadata": {"name": "{{ tenant.name }}"}, "data": [value, "{{ namespace }}"]}})
    });
    let from = json!({"apiVersion": "v1", "kind": SECRETS, "namespace": "vault", "name": "pull"});
    let copy = copies.then(|| json!({"namespaceSelector": production, "copyFrom": from}));
    [account, webhook, copy].into_iter().flatten().collect()
}

impl Change {
    fn apply(&self, server: &mut Server) {
        let account = |namespace| id(ACCOUNTS, namespace, "ci");
        let is_ours = |server: &Server, at| server.objects.get(&account(at)).map(is_templated);
        let exists = |name| server.objects.contains_key(&id(NAMESPACES, "", name));
        match *self {
            Self::Spec(a, b, c) => {
                put(server, &tenant(), json!({"spec": {"objects": entries(a, b, c)}}))
            }
            Self::DeleteTenant => _ = server.delete(&tenant(), None),
            Self::Source(Some(value)) => put(server, &source(), json!({"data": [value]})),
            Self::Source(None) => _ = server.delete(&source(), None),
            Self::Own(at, true) => _ = server.create(&account(at), json!({"data": ["own"]})),
            Self::Own(at, false) if is_ours(server, at) == Some(false) => {
                // The check of the history takes this value for its owner's consent.
                _ = server.patch(&account(at), &json!({"data": ["unwanted"]}));
                _ = server.delete(&account(at), None);
            }
            Self::Meddle(at, true) if is_ours(server, at) == Some(true) => {
                _ = server.delete(&account(at), None)
            }
            Self::Meddle(at, false) if is_ours(server, at) == Some(true) => {
                _ = server.patch(&account(at), &json!({"data": [server.log.len()]}))
            }
            Self::Own(..) | Self::Meddle(..) => {}
            Self::Tree(Edit::SetParent(_, Some(it)) | Edit::Label(it, ..)) if !exists(it) => {}
            Self::Tree(ref edit) => edit.apply(server),
        }
    }
}

/// The data of each object that should exist, and the reason of `ObjectsFailed`.
fn oracle(server: &Server) -> (BTreeMap<Id, Value>, Option<Text>) {
    let labels =
        |name: &str| Some(&server.objects.get(&id(NAMESPACES, "", name))?["metadata"]["labels"]);
    let mut members = Vec::from_iter(
        PLACES.into_iter().filter(|it| labels(it).is_some_and(|it| it[keys::TENANT] == "t")),
    );
    members.sort();
    let production = || members.iter().filter(|it| labels(it).unwrap()["tier"] == "prod");
    let (mut wanted, mut is_taken, mut is_missing) = (BTreeMap::new(), false, false);
    for entry in server.objects[&tenant()]["spec"]["objects"].as_array().unwrap() {
        let value = &entry["manifest"]["data"][0];
        if entry["scope"] == "Tenant" {
            let listed = production().map(|it| json!(it));
            wanted
                .insert(id(WEBHOOKS, "", "t"), [value.clone()].into_iter().chain(listed).collect());
        } else if entry["manifest"].is_object() {
            for at in members.iter().map(|it| id(ACCOUNTS, it, "ci")) {
                match server.objects.get(&at).is_none_or(is_templated) {
                    true => _ = wanted.insert(at.clone(), json!([value, at.namespace])),
                    false => is_taken = true,
                }
            }
        } else if let Some(source) = server.objects.get(&source()) {
            wanted.extend(production().map(|it| (id(SECRETS, it, "pull"), source["data"].clone())));
        } else {
            is_missing = true;
        }
    }
    (wanted, is_taken.then_some("NameTaken").or(is_missing.then_some("SourceNotFound")))
}

fn templated(server: &Server) -> BTreeMap<Id, Value> {
    let all = server.objects.iter().filter(|(_, it)| is_templated(it));
    all.map(|(at, it)| (at.clone(), it["data"].clone())).collect()
}

fn reason(server: &Server, r#type: &str) -> Value {
    let conditions = server.objects[&tenant()]["status"]["conditions"].as_array().unwrap();
    conditions.iter().find(|it| it["type"] == r#type).map_or(Value::Null, |it| it["reason"].clone())
}

fn world(seed: u64) -> World {
    let mut world = World::new(seed);
    (world.referee, world.has_controllers) = (None, true);
    world.edits(&[
        Edit::SetModes(None, None),
        Edit::CreateNamespace("c"),
        Edit::CreateNamespace("vault"),
    ]);
    put(&mut world.server, &id(CRDS, "", "tenants.coppice.dev"), json!({}));
    world
}

/// A write whose name is taken is tried for ever, so the engine need not come to rest.
fn run_out(world: &mut World) {
    world.stalled.clear();
    world.broken.clear();
    world.run_for(3 * MINUTE);
}

fn simulate(changes: &[Change], seed: u64, faults: Faults) {
    let mut world = world(seed);
    world.faults = faults;
    for change in changes {
        change.apply(&mut world.server);
        world.run_a_while();
    }
    run_out(&mut world);
    if !world.server.objects.contains_key(&tenant()) {
        // Only a crash can lose track of a create that lands as the Tenant goes.
        let left = templated(&world.server);
        assert!(
            faults.crash_one_in.is_some() || left.keys().all(|it| it.plural == ACCOUNTS),
            "{left:?}"
        );
        Change::Spec(Some("x"), Some("x"), true).apply(&mut world.server);
        run_out(&mut world);
    }
    // Accounts outlast a Tenant, and the next one looks for them only if it has had that kind.
    let kinds = world.server.objects[&tenant()]["status"]["objectKinds"].to_string();
    let is_sought = |plural: &str| {
        let kind = SHIPPED.iter().find(|it| it.1 == plural).map_or(plural, |it| it.2);
        kinds.contains(kind) || !changes.iter().any(|it| matches!(it, Change::DeleteTenant))
    };
    let mut found = templated(&world.server);
    found.retain(|at, _| is_sought(&at.plural));
    let (wanted, failure) = oracle(&world.server);
    assert_eq!(found, wanted);
    assert_eq!(reason(&world.server, "ObjectsFailed"), json!(failure));
    assert_eq!(reason(&world.server, "Ready"), "Ready");
    for change in world.server.log.iter().filter(|it| it.id.plural == ACCOUNTS) {
        let was_own = change.before.as_ref().is_some_and(|it| it["data"][0] == "own");
        assert!(
            !was_own || change.after.as_ref().is_some_and(|it| it["data"][0] == "unwanted"),
            "{change:#?}"
        );
    }
    if found == templated(&world.server) {
        assert_a_restart_changes_nothing(&mut world, failure);
    }
}

fn assert_a_restart_changes_nothing(world: &mut World, failure: Option<Text>) {
    world.writes.clear();
    world.restart();
    run_out(world);
    let is_a_retry = |plural: &str| failure == Some("NameTaken") && plural == ACCOUNTS;
    world.writes.retain(|it| !is_a_retry(&it.resource.plural));
    assert!(world.writes.is_empty(), "a restart wrote {:#?}", world.writes);
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn templates_converge_when_streams_lag(changes in vec(change(), 1..30), seed: u64) {
        simulate(&changes, seed, Faults { lag: true, ..Faults::default() });
    }

    #[test]
    fn templates_converge_under_every_fault(changes in vec(change(), 1..30), seed: u64) {
        let faults = Faults { lag: true, relists: true, lost_replies: true, crash_one_in: Some(15) };
        simulate(&changes, seed, faults);
    }
}

/// The tenant with all three entries, and `c` as its production.
fn example() -> World {
    let mut world = world(1);
    Change::Source(Some("x")).apply(&mut world.server);
    Change::Spec(Some("x"), Some("x"), true).apply(&mut world.server);
    world.settle();
    world.edits(&[Edit::SetParent("c", Some("t")), Edit::Label("c", "tier", Some("prod"))]);
    world.settle();
    assert_eq!(templated(&world.server).len(), 4);
    world
}

#[test]
fn a_source_does_not_reach_a_namespace_that_had_already_left() {
    let mut world = example();
    world.stalled.extend([HIERARCHIES, NAMESPACES].map(String::from));
    world.edit(&Edit::SetParent("c", None));
    Change::Source(Some("y")).apply(&mut world.server);
    world.run_for(Duration::from_secs(30));
    assert_eq!(world.server.objects[&id(SECRETS, "c", "pull")]["data"][0], "x");
}

#[test]
fn a_kind_that_cannot_be_listed_is_reported_and_not_taken_for_empty() {
    let mut world = example();
    world.broken.insert(SECRETS.into());
    world.run_for(MINUTE);
    assert_eq!(reason(&world.server, "ObjectsFailed"), "KindNotServed");
    world.restart();
    world.run_for(MINUTE);
    assert_eq!(templated(&world.server).len(), 4);
    world.settle();
    assert_eq!(reason(&world.server, "ObjectsFailed"), Value::Null);
}

#[test]
fn what_admission_or_a_controller_fills_in_starts_no_fight() {
    let mut world = example();
    world.server.admission = Some(|at, object| {
        if at.plural == ACCOUNTS {
            object["data"] = json!(["rewritten"]);
        }
        Ok(())
    });
    Change::Spec(Some("y"), Some("x"), true).apply(&mut world.server);
    put(&mut world.server, &id(WEBHOOKS, "", "t"), json!({"injected": true}));
    world.settle();
    assert_a_restart_changes_nothing(&mut world, None);
    world.edit(&Edit::Label("t", "tier", Some("prod")));
    world.settle();
    let webhook = &world.server.objects[&id(WEBHOOKS, "", "t")];
    assert_eq!((&webhook["data"], &webhook["injected"]), (&json!(["x", "c", "t"]), &json!(true)));
}

#[test]
fn deleting_the_tenants_crd_deletes_no_object() {
    let mut world = example();
    world.server.delete(&id(CRDS, "", "tenants.coppice.dev"), None).unwrap();
    Change::DeleteTenant.apply(&mut world.server);
    world.settle();
    assert!(!world.server.objects.contains_key(&tenant()));
    assert_eq!(templated(&world.server).len(), 4);
}

#[test]
fn a_deleted_tenant_waits_for_a_kind_that_cannot_be_listed_and_says_so() {
    let mut world = example();
    world.broken.insert(WEBHOOKS.into());
    world.run_for(MINUTE / 60);
    Change::DeleteTenant.apply(&mut world.server);
    world.run_for(MINUTE);
    assert_eq!(reason(&world.server, "ObjectsFailed"), "KindNotServed");
    world.settle();
    assert!(!world.server.objects.contains_key(&tenant()));
    assert!(templated(&world.server).keys().all(|it| it.plural == ACCOUNTS));
}

#[test]
fn a_namespace_that_joins_before_the_kind_is_listed_gets_its_object() {
    let mut world = world(1);
    Change::Spec(None, None, false).apply(&mut world.server);
    world.settle();
    world.server.admission = Some(|at, _| match at.plural == NAMESPACES && at.name == "c" {
        true => Err((403, "not yet")),
        false => Ok(()),
    });
    world.stalled.insert(ACCOUNTS.into());
    world.edit(&Edit::SetParent("c", Some("t")));
    Change::Spec(Some("x"), None, false).apply(&mut world.server);
    world.run_for(MINUTE);
    world.stalled.clear();
    world.run_for(MINUTE);
    world.server.admission = None;
    world.settle();
    assert_eq!(templated(&world.server), oracle(&world.server).0);
}
