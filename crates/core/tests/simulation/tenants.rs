//! Tenants under the same faults, with edits and an oracle of their own.

use std::{collections::BTreeSet, time::Duration};

use coppice_api::keys;
use proptest::{collection::vec, option, prelude::*, sample::select};
use serde_json::{Value, json};

use crate::{
    edits::{Edit, Trait, put},
    seeded,
    server::*,
    world::{Faults, World},
};

const TENANT_NAMES: [&str; 2] = ["t", "u"];
const USERS: [&str; 2] = ["ann", "bob"];
/// The user whom the rules give a role.
const GUEST: &str = "gus";
const CLUSTER_BINDINGS: &str = "clusterrolebindings";
type Text = &'static str;

#[derive(Clone, Debug)]
enum Change {
    /// Its name, the owner in its spec, and the team that it selects.
    Tenant(Text, Option<Text>, Text),
    Nest(bool),
    DeleteTenant(Text),
    /// A TenantOwner for this user, in this team.
    Owner(Text, Text),
    DeleteOwner(Text),
    Tree(Edit),
    /// The label by which the rules select a namespace.
    Label(Text, Option<Text>),
}

fn change() -> impl Strategy<Value = Change> {
    let (tenant, user, team) =
        (|| select(&TENANT_NAMES[..]), || select(&USERS[..]), || select(&["x", "y"][..]));
    let tree = prop_oneof![
        tenant().prop_map(|root| Edit::PutAnchor(root, "a", None)),
        Just(Edit::PutAnchor("a", "b", None)),
        option::of(select(&["t", "u", "a"][..])).prop_map(|parent| Edit::SetParent("c", parent)),
        select(&["Propagate", "Remove", "Ignore"][..])
            .prop_map(|mode| Edit::SetModes(None, Some(mode))),
    ];
    prop_oneof![
        5 => (tenant(), option::of(user()), team()).prop_map(|(t, u, team)| Change::Tenant(t, u, team)),
        2 => any::<bool>().prop_map(Change::Nest),
        1 => tenant().prop_map(Change::DeleteTenant),
        5 => (user(), team()).prop_map(|(u, team)| Change::Owner(u, team)),
        2 => user().prop_map(Change::DeleteOwner),
        6 => tree.prop_map(Change::Tree),
        6 => (select(&["t", "u", "a", "b", "c"][..]), option::of(team())).prop_map(|(at, team)| Change::Label(at, team)),
    ]
}

fn owner(user: &str) -> Value {
    json!({"kind": "User", "name": user, "clusterRoles": ["admin"]})
}

fn rule(key: &str, value: &str) -> Value {
    let subjects = [json!({"kind": "User", "name": GUEST})];
    json!({
        "namespaceSelector": {"matchLabels": {key: value}},
        "permissions": {"bindings": [{"clusterRoleName": "view", "subjects": subjects}]},
        "quota": Vec::from_iter((key == "team").then(|| json!({"name": "q", "hard": {"secrets": "1"}}))),
    })
}

/// Exactly the selected namespaces hold the rules' objects.
fn assert_rules_hold(server: &Server, namespace: &str, labels: &Value, around: &[Text]) {
    for t in TENANT_NAMES {
        let tenant = server.objects.get(&id(TENANTS, "", t)).filter(|_| around.contains(&t));
        let team = tenant.map(|it| &it["spec"]["rules"][0]["namespaceSelector"]["matchLabels"]);
        let is_labelled = team.is_some_and(|it| it["team"] == labels["team"]);
        let stem = format!("coppice.tenant.{t}.selected.");
        let holds = |plural| {
            server
                .all(plural)
                .any(|(at, _)| at.namespace == namespace && at.name.starts_with(&stem))
        };
        let is_named = tenant.is_some() && namespace == "c";
        assert_eq!(holds(BINDINGS), is_labelled || is_named, "{t}'s binding in {namespace}");
        // A quota outlasts its Tenant.
        if tenant.is_some() || !around.contains(&t) {
            assert_eq!(holds(RESOURCE_QUOTAS), is_labelled, "{t}'s quota in {namespace}");
        }
    }
}

impl Change {
    fn apply(&self, server: &mut Server) {
        match *self {
            Self::Tenant(name, user, team) => {
                let spec = json!({
                    "owners": Vec::from_iter(user.map(owner)),
                    "permissions": {"matchOwners": [{"matchLabels": {"team": team}}]},
                    "networkPolicies": {"items": [{"podSelector": {}}]},
                    "resourceQuotas": {"items": [{"hard": {"pods": "3"}}]},
                    // The second selector matches a label that Coppice may not have written yet.
                    "rules": [rule("team", team), rule(&keys::tree_label("c"), "0")],
                });
                put(server, &id(TENANTS, "", name), json!({"spec": spec}));
            }
            Self::Nest(nested) => {
                _ = server.patch(
                    &id(TENANTS, "", "u"),
                    &json!({"spec": {"parent": nested.then_some("t")}}),
                );
            }
            Self::DeleteTenant(name) => _ = server.delete(&id(TENANTS, "", name), None),
            Self::Owner(user, team) => {
                let object = json!({"metadata": {"labels": {"team": team}}, "spec": owner(user)});
                put(server, &id(TENANT_OWNERS, "", user), object);
            }
            Self::DeleteOwner(user) => _ = server.delete(&id(TENANT_OWNERS, "", user), None),
            Self::Label(at, team) => {
                let labels = json!({"metadata": {"labels": {"team": team}}});
                _ = server.patch(&id(NAMESPACES, "", at), &labels);
            }
            // An orphan stays in its tenant, which this oracle does not follow.
            Self::Tree(Edit::SetParent(_, Some(parent)))
                if !server.objects.contains_key(&id(NAMESPACES, "", parent)) => {}
            Self::Tree(ref edit) => edit.apply(server),
        }
    }
}

/// Each tenant with each of its owners.
fn ownerships(objects: &Objects) -> BTreeSet<(Text, Text)> {
    let owns = |&(tenant, user): &(Text, Text)| {
        let Some(tenant) = objects.get(&id(TENANTS, "", tenant)) else { return false };
        let team = &tenant["spec"]["permissions"]["matchOwners"][0]["matchLabels"];
        tenant["spec"]["owners"][0]["name"] == user
            || objects
                .get(&id(TENANT_OWNERS, "", user))
                .is_some_and(|o| o["metadata"]["labels"] == *team)
    };
    TENANT_NAMES.into_iter().flat_map(|t| USERS.map(|user| (t, user))).filter(owns).collect()
}

/// The tenant and the user of one of a tenant's RoleBindings.
fn grant(at: &Id, binding: &Value) -> Option<(Text, Text)> {
    let tenant =
        TENANT_NAMES.into_iter().find(|t| at.name.starts_with(&format!("coppice.tenant.{t}.")))?;
    let user = USERS.into_iter().find(|&user| binding["subjects"][0]["name"] == user)?;
    (at.plural == BINDINGS).then_some((tenant, user))
}

fn is_confined(objects: &Objects, namespace: &str, tenant: &str) -> bool {
    let annotations = &objects[&id(NAMESPACES, "", namespace)]["metadata"]["annotations"];
    objects.contains_key(&id(POLICIES, namespace, &format!("coppice.tenant.{tenant}.0")))
        && objects.contains_key(&id(RESOURCE_QUOTAS, namespace, keys::GENERATED_QUOTA_NAME))
        && annotations[keys::guardrail(tenant, "root")] == tenant
}

/// No binding is made for an ownership that never was, or ahead of the tenant's restrictions.
fn assert_history_is_safe(server: &Server, moves: bool) {
    let (mut objects, mut ever) = (Objects::new(), BTreeSet::new());
    for change in &server.log {
        let made = change.after.as_ref().filter(|_| change.before.is_none());
        if let Some((tenant, user)) = made.and_then(|binding| grant(&change.id, binding)) {
            assert!(ever.contains(&(tenant, user)), "{user} never owned {tenant}");
            // A grant that was in flight as its namespace left can land after the restrictions have gone.
            assert!(
                moves || is_confined(&objects, &change.id.namespace, tenant),
                "{change:#?} came too early"
            );
        }
        if made.is_some_and(|it| it["subjects"][0]["name"] == GUEST) && !moves {
            let tenant = change.id.name.split('.').nth(2).unwrap();
            assert!(
                is_confined(&objects, &change.id.namespace, tenant),
                "{change:#?} came too early"
            );
        }
        match &change.after {
            Some(object) => objects.insert(change.id.clone(), object.clone()),
            None => objects.remove(&change.id),
        };
        ever.extend(ownerships(&objects));
    }
}

fn assert_converged(server: &Server) {
    let (objects, owned) = (&server.objects, ownerships(&server.objects));
    let mut members = BTreeSet::new();
    for (at, namespace) in server.all(NAMESPACES) {
        let labels = &namespace["metadata"]["labels"];
        let depth = |tenant: &Text| labels[keys::tree_label(tenant)].as_str();
        let around: Vec<Text> = TENANT_NAMES.into_iter().filter(|t| depth(t).is_some()).collect();
        assert_eq!(
            labels[keys::TENANT].as_str(),
            around.iter().copied().min_by_key(depth),
            "{at:?}"
        );
        // A Tenant can be deleted before its root has all that it asks for.
        let limits = |t: &&Text| {
            let has_quota = objects.contains_key(&id(QUOTAS, t, &format!("coppice.tenant.{t}.0")));
            objects.contains_key(&id(TENANTS, "", t)) || has_quota && is_confined(objects, t, t)
        };
        assert!(
            around.iter().filter(limits).all(|t| is_confined(objects, &at.name, t)),
            "{namespace}"
        );
        let bindings = server.all(BINDINGS).filter(|(binding, _)| binding.namespace == at.name);
        let held: BTreeSet<_> = bindings.filter_map(|(at, binding)| grant(at, binding)).collect();
        assert_eq!(
            held,
            owned.iter().copied().filter(|(t, _)| around.contains(t)).collect(),
            "{at:?}"
        );
        assert_rules_hold(server, &at.name, labels, &around);
        members.extend(around.into_iter().map(|tenant| (tenant, &at.name)));
    }
    let listed = |names: Vec<&str>| json!((!names.is_empty()).then_some(names));
    for (at, tenant) in server.all(TENANTS) {
        let names = members.iter().filter(|(t, _)| *t == at.name).map(|(_, name)| name.as_str());
        assert_eq!(tenant["status"]["namespaces"], listed(names.collect()), "{at:?}");
        assert_eq!(tenant["status"]["conditions"][0]["reason"], "Ready", "{tenant}");
        if at.name == "u" {
            assert_eq!(members.contains(&("t", &at.name)), tenant["spec"]["parent"] == "t");
        }
    }
    for (at, owner) in server.all(TENANT_OWNERS) {
        let tenants = owned.iter().filter(|(_, user)| *user == at.name).map(|(tenant, _)| *tenant);
        assert_eq!(owner["status"]["tenants"], listed(tenants.collect()), "{at:?}");
    }
    let bound = server.all(CLUSTER_BINDINGS).flat_map(|(at, binding)| {
        let subjects = binding["subjects"].as_array().unwrap().iter();
        subjects
            .map(|subject| (at.name.rsplit('.').next().unwrap(), subject["name"].as_str().unwrap()))
    });
    assert_eq!(bound.collect::<BTreeSet<_>>(), owned);
}

fn world(seed: u64) -> World {
    let mut world = World::new(seed);
    (world.referee, world.has_controllers) = (None, true);
    world.edits(&[Edit::SetModes(None, None), Edit::CreateNamespace("c")]);
    world
}

fn simulate(changes: &[Change], seed: u64, faults: Faults) {
    let mut world = world(seed);
    world.faults = faults;
    for change in changes {
        change.apply(&mut world.server);
        world.run_a_while();
    }
    world.settle();
    let moves =
        |change: &Change| matches!(change, Change::Nest(_) | Change::Tree(Edit::SetParent(..)));
    assert_history_is_safe(&world.server, changes.iter().any(moves));
    // A tenant gives no access while it waits for its parent.
    if !world.server.objects.contains_key(&id(TENANTS, "", "t")) {
        Change::Nest(false).apply(&mut world.server);
        world.settle();
    }
    assert_converged(&world.server);
    assert_eq!(world.engine.metrics(world.now).queued, 0, "a job has been left behind");
    world.assert_restart_is_invisible();
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn tenants_converge_when_streams_lag(changes in vec(change(), 1..30), seed: u64) {
        simulate(&changes, seed, Faults { lag: true, ..Faults::default() });
    }

    #[test]
    fn tenants_converge_under_every_fault(changes in vec(change(), 1..30), seed: u64) {
        let faults = Faults { lag: true, relists: true, lost_replies: true, crash_one_in: Some(15) };
        simulate(&changes, seed, faults);
    }
}

#[test]
fn a_rules_grant_waits_for_the_restrictions_that_the_root_has_yet_to_get() {
    let mut world = world(1);
    put(&mut world.server, &id(TENANTS, "", "t"), json!({"spec": {}}));
    world.settle();
    world.edit(&Edit::PutAnchor("t", "a", None));
    world.settle();
    Change::Label("a", Some("x")).apply(&mut world.server);
    // This grant passes the sync barriers for the tree, so that the next need not wait for them.
    world.edit(&Edit::PutSource(BINDINGS, "t", "x", Trait::Plain));
    world.settle();
    world.stalled.insert(POLICIES.into());
    Change::Tenant("t", None, "x").apply(&mut world.server);
    world.run_for(Duration::from_secs(30));
    world.settle();
    assert_history_is_safe(&world.server, false);
    assert_converged(&world.server);
}

#[test]
fn a_selector_does_not_pick_an_owner_that_had_already_left() {
    let mut world = world(1);
    for change in [Change::Tenant("t", None, "x"), Change::Owner("ann", "y")] {
        change.apply(&mut world.server);
    }
    world.settle();
    world.stalled.insert(TENANT_OWNERS.into());
    for change in [Change::DeleteOwner("ann"), Change::Tenant("t", None, "y")] {
        change.apply(&mut world.server);
    }
    world.run_for(Duration::from_secs(30));
    assert_eq!(world.server.all(BINDINGS).chain(world.server.all(CLUSTER_BINDINGS)).count(), 0);
}

#[test]
fn a_reservation_that_is_never_used_ends_but_not_while_its_namespace_may_be_unseen() {
    let mut world = world(1);
    Change::Tenant("t", None, "x").apply(&mut world.server);
    world.settle();
    let tenant = id(TENANTS, "", "t");
    let status = json!({"status": {"reservations": [{"name": "never", "revision": 1}]}});
    world.server.patch(&tenant, &status).unwrap();
    let is_reserved =
        |world: &World| !world.server.objects[&tenant]["status"]["reservations"].is_null();

    world.run_for(Duration::from_secs(34));
    assert!(is_reserved(&world));
    world.stalled.insert(NAMESPACES.into());
    world.run_for(Duration::from_secs(60));
    assert!(is_reserved(&world));
    world.settle();
    assert!(!is_reserved(&world));
}

#[test]
fn an_owners_label_costs_the_same_work_among_many_tenants_as_among_few() {
    let plans = |tenants: usize| {
        let mut world = world(1);
        for i in 0..tenants {
            let selector = json!({"matchLabels": {"org": "all", "team": format!("t{i}")}});
            let spec = json!({"spec": {"permissions": {"matchOwners": [selector]}}});
            put(&mut world.server, &id(TENANTS, "", &format!("t{i}")), spec);
            let object = json!({"metadata": {"labels": selector["matchLabels"]}, "spec": owner(&format!("o{i}"))});
            put(&mut world.server, &id(TENANT_OWNERS, "", &format!("o{i}")), object);
        }
        world.settle();
        world.writes.clear();
        let planned = |world: &World| -> u64 {
            world.engine.metrics(world.now).streams.iter().map(|s| s.plans).sum()
        };
        let before = planned(&world);
        put(
            &mut world.server,
            &id(TENANT_OWNERS, "", "o0"),
            json!({"metadata": {"labels": {"team": "t1"}}}),
        );
        world.settle();
        planned(&world) - before
    };
    let (few, many) = (plans(2), plans(60));
    assert!(many < few + 30, "{few} plans among few, and {many} among many");
}
