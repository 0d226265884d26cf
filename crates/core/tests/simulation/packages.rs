//! Packages under the same faults, with edits and an oracle of their own.

use std::{collections::BTreeSet, time::Duration};

use coppice_api::keys;
use proptest::{collection::vec, option, prelude::*, sample::select};
use serde_json::{Value, json};

use crate::{
    edits::{Edit, put},
    seeded,
    server::*,
    world::{Faults, World},
};

type Text = &'static str;

const TEAMS: [Text; 3] = ["r", "a", "c"];
/// The second adds a field to the first, so either can use the second's CRD.
const VERSIONS: [Text; 2] = ["1.0.0", "2.0.0"];
const EDITORS: Text = "coppice.package.edit";
const CONTROLLERS: Text = "serviceaccounts";

#[derive(Clone, Debug)]
enum Change {
    /// A namespace, and the version that it asks for.
    Install(Text, Text),
    Uninstall(Text),
    CreateWidget(Text),
    DeleteWidget(Text),
    /// Whether Ann is an admin of this namespace.
    Admin(Text, bool),
    /// The parent of c.
    Move(Option<Text>),
    /// Lets the time pass in which an unused CRD is removed.
    Wait,
}

fn change() -> impl Strategy<Value = Change> {
    let team = || select(&TEAMS[..]);
    prop_oneof![
        5 => (team(), select(&VERSIONS[..])).prop_map(|(n, version)| Change::Install(n, version)),
        6 => team().prop_map(Change::Uninstall),
        3 => team().prop_map(Change::CreateWidget),
        3 => team().prop_map(Change::DeleteWidget),
        3 => (team(), any::<bool>()).prop_map(|(n, is)| Change::Admin(n, is)),
        2 => option::of(select(&TEAMS[..2])).prop_map(Change::Move),
        2 => Just(Change::Wait),
    ]
}

impl Change {
    fn apply(&self, world: &mut World) {
        let server = &mut world.server;
        match *self {
            Self::Install(team, version) => {
                let spec = json!({"package": "db", "version": version});
                put(server, &id(INSTALLS, team, "db"), json!({"spec": spec}));
            }
            Self::Uninstall(team) => _ = server.delete(&id(INSTALLS, team, "db"), None),
            Self::CreateWidget(team) => _ = server.create(&id(WIDGETS, team, "w"), json!({})),
            Self::DeleteWidget(team) => _ = server.delete(&id(WIDGETS, team, "w"), None),
            Self::Admin(team, false) => _ = server.delete(&id(BINDINGS, team, team), None),
            Self::Admin(team, true) => {
                let role = json!({"kind": "ClusterRole", "name": "admin"});
                let binding =
                    json!({"roleRef": role, "subjects": [{"kind": "User", "name": "ann"}]});
                put(server, &id(BINDINGS, team, team), binding);
            }
            Self::Move(parent) => Edit::SetParent("c", parent).apply(server),
            Self::Wait => _ = world.run_for(Duration::from_secs(120)),
        }
    }
}

fn package(version: &str) -> Value {
    let fields = json!({"size": {"type": "string"}, "colour": {"type": "string"}});
    let fields = if version == VERSIONS[0] { json!({"size": fields["size"]}) } else { fields };
    let schema =
        json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"plural": WIDGETS, "kind": "Widget"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    });
    let metadata = json!({"name": "operator", "labels": {"version": version}});
    let controller = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
    json!({"spec": {"package": "db", "version": version, "objects": [definition, controller]}})
}

/// r has the child a, c stands alone, and both versions are published.
fn world(seed: u64) -> World {
    let mut world = World::new(seed);
    (world.referee, world.has_controllers) = (None, true);
    world.edit(&Edit::SetModes(None, None));
    world.edits(&TEAMS.map(Edit::CreateNamespace));
    world.edit(&Edit::SetParent("a", Some("r")));
    put(&mut world.server, &id(CRDS, "", "packageinstalls.coppice.dev"), json!({}));
    for version in VERSIONS {
        put(&mut world.server, &id(PACKAGES, "", &format!("db.{version}")), package(version));
    }
    world
}

/// Coppice never deletes a CRD that has an object, and never takes a field out of one.
fn assert_history_is_safe(server: &Server) {
    let mut widgets = BTreeSet::new();
    let has_new_field = |crd: &Value| crd["spec"].to_string().contains("colour");
    for change in &server.log {
        match (&*change.id.plural, &change.before, &change.after) {
            (WIDGETS, _, Some(_)) => _ = widgets.insert(&change.id),
            (WIDGETS, _, None) => _ = widgets.remove(&change.id),
            (CRDS, Some(old), Some(new)) => {
                assert!(!is_terminating(new) || widgets.is_empty(), "it had objects: {change:#?}");
                assert!(has_new_field(new) || !has_new_field(old), "a downgrade: {change:#?}");
            }
            _ => {}
        }
    }
}

fn assert_converged(server: &Server) {
    let get = |plural: &str, namespace: &str, name: &str| {
        server.objects.get(&id(plural, namespace, name))
    };
    let install = |team: &str| get(INSTALLS, team, "db");
    let mut claims = BTreeSet::new();
    for team in TEAMS {
        let controller = get(CONTROLLERS, team, "operator");
        match install(team) {
            None => assert_eq!(controller, None, "{team} has no install"),
            // The controller outlasts the objects, whose finalizers may need it.
            Some(install) if is_terminating(install) => {
                assert!(get(WIDGETS, team, "w").is_some(), "{install} is stuck");
                assert!(controller.is_some(), "{team} still has an object");
            }
            Some(install) => {
                assert_eq!(install["status"]["conditions"][0]["reason"], "Ready", "{install}");
                let version = controller.map(|it| &it["metadata"]["labels"]["version"]);
                assert_eq!(version, Some(&install["spec"]["version"]), "{team}");
                claims.insert(format!("{}{team}", keys::CLAIMED_BY));
            }
        }
        let labels = &get(NAMESPACES, "", team).unwrap()["metadata"]["labels"];
        let chain = || TEAMS.into_iter().filter(|it| labels[keys::tree_label(it)].is_string());
        let is_installed = chain().any(|it| install(it).is_some());
        let is_admin = chain().any(|it| get(BINDINGS, it, it).is_some());
        assert_eq!(get("roles", team, EDITORS).is_some(), is_installed, "the Role in {team}");
        assert_eq!(get(BINDINGS, team, EDITORS).is_some(), is_installed && is_admin, "{team}");
    }

    let definition = server.objects.get(&definition_of(WIDGETS).unwrap());
    let is_needed = server.all(INSTALLS).chain(server.all(WIDGETS)).next().is_some();
    assert_eq!(definition.is_some(), is_needed, "{definition:#?}");
    assert!(!server.is_closed(WIDGETS), "{definition:#?}");
    let labels =
        definition.into_iter().flat_map(|it| it["metadata"]["labels"].as_object().unwrap().keys());
    let claimed = labels.filter(|key| key.starts_with(keys::CLAIMED_BY)).cloned();
    assert_eq!(claimed.collect::<BTreeSet<_>>(), claims);
}

/// The engine lists objects again for as long as they keep a CRD, so it may never come to rest.
pub fn run_out(world: &mut World) {
    world.stalled.clear();
    world.broken.clear();
    world.run_for(Duration::from_secs(900));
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
    #![proptest_config(seeded(100))]

    #[test]
    fn packages_converge_under_every_fault(changes in vec(change(), 1..25), seed: u64) {
        let faults = Faults { lag: true, relists: true, lost_replies: true, crash_one_in: Some(10) };
        simulate(&changes, seed, faults);
    }

    #[test]
    fn packages_converge_with_a_crash_after_every_write(changes in vec(change(), 1..12), seed: u64) {
        simulate(&changes, seed, Faults { lag: true, crash_one_in: Some(1), ..Faults::default() });
    }
}

#[test]
fn a_binding_too_large_to_keep_is_read_for_a_package() {
    let mut world = world(0);
    let subjects =
        Value::from_iter((100..400).map(|it| json!({"kind": "User", "name": it.to_string()})));
    let binding = json!({"roleRef": {"kind": "ClusterRole", "name": "edit"}, "subjects": subjects});
    put(&mut world.server, &id(BINDINGS, "r", "crowd"), binding);
    Change::Install("r", VERSIONS[0]).apply(&mut world);
    world.settle();
    let editors = &world.server.objects[&id(BINDINGS, "a", EDITORS)]["subjects"];
    assert_eq!(editors.as_array().unwrap().len(), 300);
    world.assert_restart_is_invisible();
}
