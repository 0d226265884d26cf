//! A shared package under the same faults. Its second version drops a field, an API version and one
//! of the controller's objects.

use std::{collections::BTreeMap, time::Duration};

use coppice_api::keys;
use proptest::{collection::vec, prelude::*, sample::select};
use serde_json::{Value, json};

use crate::{
    edits::{Edit, put},
    packages::run_out,
    seeded,
    server::*,
    world::{Faults, World},
};

type Text = &'static str;

const TEAMS: [Text; 2] = ["a", "b"];
const VERSIONS: [Text; 2] = ["1.0.0", "2.0.0"];
const HOME: Text = "ops";
const DEPLOYMENTS: Text = SHIPPED[3].1;
const WEBHOOKS: Text = SHIPPED[4].1;

#[derive(Clone, Debug)]
enum Change {
    Claim(Text, Text),
    Release(Text),
    /// Whether it has the field that the second version drops.
    CreateWidget(Text, bool),
    DeleteWidget(Text),
    Approve(Text),
    /// Another controller fills in the webhook's `caBundle`.
    Inject,
    /// Someone deletes the controller's Deployment, or changes its image.
    Meddle(bool),
    Wait,
}

fn change() -> impl Strategy<Value = Change> {
    let (team, version) = (|| select(&TEAMS[..]), || select(&VERSIONS[..]));
    prop_oneof![
        5 => (team(), version()).prop_map(|(team, version)| Change::Claim(team, version)),
        5 => team().prop_map(Change::Release),
        4 => (team(), any::<bool>()).prop_map(|(team, sized)| Change::CreateWidget(team, sized)),
        3 => team().prop_map(Change::DeleteWidget),
        3 => version().prop_map(Change::Approve),
        1 => Just(Change::Inject),
        1 => any::<bool>().prop_map(Change::Meddle),
        4 => Just(Change::Wait),
    ]
}

fn package_id(version: &str) -> Id {
    id(PACKAGES, "", &format!("db.{version}"))
}

/// Whether the CRD's storage version has the field.
fn has_size(crd: &Value) -> bool {
    crd["spec"]["versions"][0].to_string().contains("size")
}

impl Change {
    fn apply(&self, world: &mut World) {
        let server = &mut world.server;
        let operator = id(DEPLOYMENTS, HOME, "db");
        match *self {
            Self::Claim(team, version) => {
                put(
                    server,
                    &id(INSTALLS, team, "db"),
                    json!({"spec": {"package": "db", "version": version}}),
                );
            }
            Self::Release(team) => _ = server.delete(&id(INSTALLS, team, "db"), None),
            Self::CreateWidget(team, sized) => {
                let is_kept =
                    server.objects.get(&definition_of(WIDGETS).unwrap()).is_some_and(has_size);
                let spec = if sized && is_kept { json!({"size": "xl"}) } else { json!({}) };
                _ = server.create(&id(WIDGETS, team, "w"), json!({"spec": spec}));
            }
            Self::DeleteWidget(team) => _ = server.delete(&id(WIDGETS, team, "w"), None),
            Self::Approve(version) => {
                let at = jiff::Timestamp::from_second(server.log.len() as i64).unwrap().to_string();
                let annotations = json!({keys::APPROVED_BY: "admin", keys::APPROVED_AT: at});
                server
                    .patch(&package_id(version), &json!({"metadata": {"annotations": annotations}}))
                    .unwrap();
            }
            Self::Inject => {
                let webhooks = json!([{"name": "db", "clientConfig": {"caBundle": "injected"}}]);
                _ = server.patch(&id(WEBHOOKS, "", "db"), &json!({"webhooks": webhooks}));
            }
            Self::Meddle(true) => _ = server.delete(&operator, None),
            Self::Meddle(false) => {
                _ = server.patch(&operator, &json!({"spec": {"image": "other"}}))
            }
            Self::Wait => _ = world.run_for(Duration::from_secs(300)),
        }
    }
}

fn package(version: &str) -> Value {
    let is_first = version == VERSIONS[0];
    let fields = if is_first { json!({"size": {"type": "string"}}) } else { json!({}) };
    let schema =
        json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
    let api = if is_first { "v1" } else { "v2" };
    let mut objects = vec![json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"plural": WIDGETS, "kind": "Widget"},
            "versions": [{"name": api, "served": true, "storage": true, "schema": {"openAPIV3Schema": with_marker(schema)}}],
        },
    })];
    for (group, _, kind, _) in &SHIPPED[1..] {
        let api_version = [group, "v1"].join("/").trim_start_matches('/').to_owned();
        let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "db", "labels": {"version": version}}});
        match *kind {
            "Deployment" => object["spec"] = json!({"image": version}),
            "ValidatingWebhookConfiguration" => {
                object["webhooks"] = json!([{"name": "db", "clientConfig": {}}])
            }
            _ => {}
        }
        objects.push(object);
    }
    objects.extend(is_first.then(
        || json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "old"}}),
    ));
    json!({"spec": {"package": "db", "version": version, "shared": {"namespace": HOME}, "objects": objects}})
}

/// The server of the simulation notes the storage version in a field of the object.
fn with_marker(mut schema: Value) -> Value {
    schema["properties"]["storedAs"] = json!({"type": "string"});
    schema
}

fn world(seed: u64) -> World {
    let mut world = World::new(seed);
    (world.referee, world.has_controllers) = (None, true);
    world.edit(&Edit::SetModes(None, None));
    world.edits(&TEAMS.map(Edit::CreateNamespace));
    for kind in [PACKAGES, INSTALLS] {
        put(&mut world.server, &id(CRDS, "", &format!("{kind}.coppice.dev")), json!({}));
    }
    VERSIONS
        .iter()
        .for_each(|version| put(&mut world.server, &package_id(version), package(version)));
    world
}

fn is_shipped(object: &Value) -> bool {
    object["metadata"]["labels"][keys::SHARED_PACKAGE].is_string()
}

/// No widget is deleted with its CRD, loses its field, or is stored in a version that has gone.
fn assert_history_is_safe(server: &Server) {
    let mut widgets: BTreeMap<&Id, &Value> = BTreeMap::new();
    for change in &server.log {
        match (&*change.id.plural, &change.after) {
            (WIDGETS, Some(widget)) => _ = widgets.insert(&change.id, widget),
            (WIDGETS, None) => _ = widgets.remove(&change.id),
            (CRDS, Some(crd)) if crd["spec"].is_object() => {
                let [stored, versions] =
                    [&crd["status"]["storedVersions"], &crd["spec"]["versions"]]
                        .map(|it| it.as_array().unwrap());
                assert!(
                    stored.iter().all(|name| versions.iter().any(|it| it["name"] == *name)),
                    "{change:#?}"
                );
                for widget in widgets.values() {
                    assert!(!is_terminating(crd), "it had objects: {change:#?}");
                    assert!(
                        has_size(crd) || widget["spec"]["size"].is_null(),
                        "{widget} is harmed: {change:#?}"
                    );
                    assert!(
                        stored.contains(&widget["storedAs"]),
                        "{widget} is unreadable: {change:#?}"
                    );
                }
            }
            _ => {}
        }
    }
}

fn assert_converged(server: &Server) {
    let package = |version: &str| &server.objects[&package_id(version)]["metadata"];
    let holders =
        Vec::from_iter(VERSIONS.into_iter().filter(|it| package(it)["finalizers"][0].is_string()));
    let shipped = Vec::from_iter(server.objects.iter().filter(|(_, it)| is_shipped(it)));
    let claims =
        Vec::from_iter(server.all(INSTALLS).map(|(_, it)| it).filter(|it| !is_terminating(it)));
    let definition = server.objects.get(&definition_of(WIDGETS).unwrap());
    let is_sized = server.all(WIDGETS).any(|(_, it)| it["spec"]["size"].is_string());
    assert!(!server.is_closed(WIDGETS), "{definition:#?}");
    if server.all(INSTALLS).chain(server.all(WIDGETS)).next().is_none() {
        return assert!(
            definition.is_none() && holders.is_empty() && shipped.is_empty(),
            "{holders:?} {shipped:#?} {definition:#?}"
        );
    }
    assert_eq!(
        definition.unwrap()["spec"]["versions"].as_array().unwrap().len(),
        1,
        "{definition:#?}"
    );
    let [serving] = holders[..] else {
        // A widget can come between the first claim's CRD and its controller, and then block a version.
        return assert!(
            holders.is_empty() && shipped.is_empty() && (claims.is_empty() || is_sized),
            "{holders:?} {claims:#?}"
        );
    };
    assert_eq!(shipped.len(), SHIPPED.len() + usize::from(serving == VERSIONS[0]), "{shipped:#?}");
    assert_eq!(server.objects[&id(DEPLOYMENTS, HOME, "db")]["spec"]["image"], serving);
    let approved_at = |version: &Text| package(version)["annotations"][keys::APPROVED_AT].as_str();
    let approved =
        VERSIONS.into_iter().filter(|it| approved_at(it).is_some()).max_by_key(approved_at);
    for claim in claims {
        assert_eq!(claim["status"]["conditions"][0]["reason"], "Ready", "{claim}");
        assert_eq!(claim["status"]["servedBy"]["version"], serving, "{claim}");
        assert!(approved.is_none_or(|it| it == serving) || is_sized, "{approved:?} does not serve");
    }
}

fn simulate(changes: &[Change], seed: u64, faults: Faults) {
    let mut world = world(seed);
    world.faults = faults;
    for change in changes {
        change.apply(&mut world);
        world.run_a_while();
    }
    run_out(&mut world);
    assert_history_is_safe(&world.server);
    assert_converged(&world.server);

    world.writes.clear();
    world.restart();
    run_out(&mut world);
    assert!(world.writes.is_empty(), "a restart wrote {:#?}", world.writes);
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn shared_packages_converge_under_every_fault(changes in vec(change(), 1..25), seed: u64) {
        simulate(&changes, seed, Faults { lag: true, relists: true, lost_replies: true, crash_one_in: Some(10) });
    }

    #[test]
    fn shared_packages_converge_with_a_crash_after_every_write(changes in vec(change(), 1..12), seed: u64) {
        simulate(&changes, seed, Faults { lag: true, crash_one_in: Some(1), ..Faults::default() });
    }
}

fn play(world: &mut World, changes: &[Change]) {
    for change in changes {
        change.apply(world);
        run_out(world);
    }
}

#[test]
fn a_controller_comes_in_order_and_goes_in_the_opposite_order_before_its_crd() {
    for crash_one_in in [None, Some(1)] {
        let mut world = world(0);
        world.faults.crash_one_in = crash_one_in;
        play(&mut world, &[Change::Claim("a", VERSIONS[1]), Change::Release("a")]);
        let order = |is_it: fn(&crate::server::Change) -> Option<&Value>| {
            let matters = |it: &&crate::server::Change| {
                is_it(it).is_some_and(|it| is_shipped(it) || it["spec"]["group"].is_string())
            };
            Vec::from_iter(world.server.log.iter().filter(matters).map(|it| it.id.plural.as_str()))
        };
        let created = order(|it| it.after.as_ref().filter(|_| it.before.is_none()));
        assert_eq!(created, [&[CRDS][..], &SHIPPED.map(|it| it.1)].concat());
        let mut deleted = order(|it| it.before.as_ref().filter(|_| it.after.is_none()));
        deleted.retain(|plural| *plural != NAMESPACES);
        assert_eq!(
            deleted,
            Vec::from_iter(created.into_iter().rev().filter(|it| *it != NAMESPACES))
        );
    }
}

#[test]
fn an_object_that_slips_in_before_the_fence_stops_the_upgrade() {
    let mut world = world(0);
    play(&mut world, &[Change::Claim("a", VERSIONS[0]), Change::Inject]);
    Change::Approve(VERSIONS[1]).apply(&mut world);
    while !world.server.is_closed(WIDGETS) {
        assert!(!world.run_for(Duration::from_secs(1)), "the CRD is never closed");
    }
    // As a create that was admitted under the open CRD, and is stored late.
    let crd = definition_of(WIDGETS).unwrap();
    let closed =
        world.server.objects.insert(crd.clone(), package(VERSIONS[0])["spec"]["objects"][0].take());
    Change::CreateWidget("b", true).apply(&mut world);
    world.server.objects.insert(crd, closed.unwrap());
    run_out(&mut world);
    let blocked =
        world.server.objects[&package_id(VERSIONS[1])]["status"]["conditions"][1].to_string();
    assert!(blocked.contains("b/w would lose .spec.size"), "{blocked}");
    assert_converged(&world.server);

    play(&mut world, &[Change::DeleteWidget("b")]);
    let webhook = &world.server.objects[&id(WEBHOOKS, "", "db")];
    assert_eq!(webhook["metadata"]["labels"]["version"], VERSIONS[1]);
    assert_eq!(webhook["webhooks"][0]["clientConfig"]["caBundle"], "injected");
}

#[test]
fn what_admission_changes_in_a_controller_is_no_drift_even_after_a_restart() {
    let mut world = world(0);
    world.server.admission = Some(|at, object| {
        if at.plural == DEPLOYMENTS {
            object["spec"]["image"] = json!("mirrored");
        }
        Ok(())
    });
    play(&mut world, &[Change::Claim("a", VERSIONS[0])]);
    world.writes.clear();
    world.restart();
    run_out(&mut world);
    assert!(world.writes.is_empty(), "a restart wrote {:#?}", world.writes);
}

#[test]
fn a_package_is_read_only_once_an_install_asks_for_it() {
    let mut world = world(0);
    let reads = |world: &World| {
        Vec::from_iter(world.probes.iter().filter(|it| it.resource.plural == PACKAGES).filter_map(
            |it| match &it.verb {
                coppice_core::Verb::Read(name) => Some(name.to_string()),
                _ => None,
            },
        ))
    };
    run_out(&mut world);
    assert_eq!(reads(&world), [""; 0]);
    play(
        &mut world,
        &[Change::Claim("a", VERSIONS[0]), Change::Release("a"), Change::Claim("b", VERSIONS[0])],
    );
    // It was dropped from memory in between.
    assert_eq!(reads(&world), ["db.1.0.0"; 2]);
}

#[test]
fn a_controller_loses_its_rights_while_a_team_has_its_namespace() {
    let mut world = world(0);
    play(&mut world, &[Change::Claim("a", VERSIONS[0])]);
    let is_armed =
        |world: &World| [SHIPPED[2].1, WEBHOOKS].map(|plural| world.has(plural, "", "db"));
    for (parent, reason) in [(Some("b"), "NamespaceOwned"), (None, "Ready")] {
        world.edit(&Edit::SetParent(HOME, parent));
        run_out(&mut world);
        assert_eq!(is_armed(&world), [parent.is_none(); 2]);
        assert_eq!(
            world.server.objects[&id(INSTALLS, "a", "db")]["status"]["conditions"][0]["reason"],
            reason
        );
    }
}

#[test]
fn the_same_version_serves_after_the_finalizers_have_been_taken_away() {
    let mut world = world(0);
    play(&mut world, &[Change::Claim("a", VERSIONS[0]), Change::Claim("a", VERSIONS[1])]);
    world
        .server
        .patch(&package_id(VERSIONS[0]), &json!({"metadata": {"finalizers": null}}))
        .unwrap();
    world.restart();
    run_out(&mut world);
    assert_converged(&world.server);
    assert_eq!(world.server.objects[&id(DEPLOYMENTS, HOME, "db")]["spec"]["image"], VERSIONS[0]);
}
