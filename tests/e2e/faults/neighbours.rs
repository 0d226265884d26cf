//! Faults that come from others in the cluster.

use super::{
    edits::Admission,
    scene::{HEIRLOOM, Plane, Scene},
    server::release_after_compaction,
    world::{self, Fact, KINDS, Slot, WIDGET},
};
use crate::harness::*;

const WIDGET_CRD: &str = "widgets.faults.example.com";

fn reports(scene: &Scene, fragment: &str) -> bool {
    scene.k.config_conditions().contains(fragment)
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn a_propagated_crd_is_deleted_and_restored() {
    let mut scene = Scene::new(Plane::Ordinary, "crd");
    let heirloom = Slot::new(WIDGET, &scene.name("root"), HEIRLOOM);
    let copy = format!("{}/{HEIRLOOM}", scene.name("bystander"));
    // The second time, the kind is back before the controller can see that it went.
    for is_seen in [true, false] {
        scene.users.edits(10);
        let old_copy = scene.k.uid(WIDGET, &copy);
        if !is_seen {
            scene.proxy.hold_watches();
            scene.users.admission = Admission::Bypassed;
        }
        scene.k.delete(CRD, WIDGET_CRD);
        scene.users.kinds.retain(|kind| kind.1 != WIDGET.1);
        scene.users.record(|world| world.objects.retain(|slot, _| slot.plural != WIDGET.1));
        scene.edit_until(|scene| !scene.k.exists(CRD, WIDGET_CRD));
        if is_seen {
            scene.edit_until(|scene| reports(scene, "BadConfiguration/ResourceNotFound"));
            scene.settle();
        }

        scene.define_widgets();
        scene.users.kinds = KINDS.into();
        scene.users.put(&heirloom, None).unwrap();
        scene.users.edits(10);
        scene.proxy.mend();
        scene.settle();
        assert_ne!(scene.k.uid(WIDGET, &copy), old_copy);
    }
    scene.finish();
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn an_aggregated_api_is_down() {
    let mut scene = Scene::new(Plane::Ordinary, "aggregated");
    scene.users.edits(10);

    // The group of a propagated kind is handed to a Service that does not exist.
    let (api_service, name) =
        (Kind("apiregistration.k8s.io/v1", "apiservices", "APIService"), "v1.faults.example.com");
    let absent = json!({
        "metadata": {"labels": {"kube-aggregator.kubernetes.io/automanaged": null}},
        "spec": {"service": {"namespace": "default", "name": "absent"}},
    });
    scene.k.patch(api_service, name, absent);
    scene.users.kinds.retain(|kind| kind.1 != WIDGET.1);
    let widgets = |k: &Api| k.call("GET", "/apis/faults.example.com/v1/widgets", &Value::Null);
    scene.edit_until(|scene| widgets(&scene.k).is_err_and(|refusal| refusal.code == 503));
    scene.proxy.cut_watches();
    scene.edit_until(|scene| reports(scene, "widgets.faults.example.com are left alone"));
    scene.users.edits(10);
    scene.settle();

    // A controller that starts now has never seen the kind.
    scene.respawn(&[]);
    scene.edit_until(|scene| reports(scene, "while its API server is down"));
    scene.users.edits(10);
    scene.settle();

    // The server registers the CRD's group again by itself.
    scene.k.delete(api_service, name);
    scene.edit_until(|scene| widgets(&scene.k).is_ok());
    scene.users.kinds = KINDS.into();
    scene.finish();
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn another_controller_edits_copies() {
    let mut scene = Scene::new(Plane::Ordinary, "rival");
    let (rival, bystander) = (scene.k.exempt(), scene.name("bystander"));

    // What it may do to a copy calls for no repair.
    let held = format!("{bystander}/{HEIRLOOM}");
    let finalizers = json!(["example.com/hold"]);
    scene.k.patch(SECRET, &held, json!({"metadata": {"finalizers": finalizers}}));
    scene.k.patch(WIDGET, &held, json!({"status": {"seen": true}}));
    scene.k.patch(WIDGET, &held, json!({"status": null}));

    // Past admission, it changes and deletes copies here and there.
    let mut vandalised = 0;
    scene.edit_until(|scene| {
        scene.users.edit();
        let copies = world::read(&rival, &scene.name("full"), &KINDS).1.into_keys();
        let copies =
            copies.filter_map(|fact| if let Fact::Copy(at) = fact { Some(at) } else { None });
        let Some(slot) = scene.users.rng.choice(copies.collect::<Vec<_>>()) else {
            return false;
        };
        let (kind, address) = (slot.kind(), slot.address());
        let result = match scene.users.rng.bool() {
            true => rival.try_delete(kind, &address),
            false => {
                rival.try_patch(kind, &address, json!({"metadata": {"labels": {"k": "rival"}}}))
            }
        };
        scene.users.touched.insert(slot);
        vandalised += usize::from(result.is_ok());
        vandalised == 12
    });

    // It fights over one for as long as it takes Coppice to say so.
    let contested = Slot::new(CONFIG_MAP, &bystander, HEIRLOOM);
    scene.users.touched.insert(contested.clone());
    let repair = format!("update configmaps {}", contested.address());
    let fight = || {
        rival.patch(CONFIG_MAP, &contested.address(), json!({"data": {"k": "rival"}}));
        scene.k.messages(&bystander).contains("another controller keeps changing it")
    };
    eventually(fight, true);
    assert!(scene.writes().iter().filter(|write| **write == repair).count() >= 5);

    scene.users.edits(10);
    scene.settle();
    assert_eq!(scene.k.get(SECRET, &held)["metadata"]["finalizers"], finalizers);
    scene.finish();
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn a_namespace_is_deleted_and_recreated() {
    let mut scene = Scene::new(Plane::Forgetful, "reborn");
    let [root, full, child, sub] = ["root", "phoenix", "chick", "ash"].map(|name| scene.name(name));
    let users = &mut scene.users;
    users.admission = Admission::Bypassed;
    users.reserved.extend([&full, &child, &sub].map(String::clone));
    users.namespace(&full);
    users.namespace(&child);
    users.set_parent(&child, Some(&full)).unwrap();
    users.anchor(&root, &sub).unwrap();

    // The second time, all that the controller gets to see is a list with another uid in it.
    for is_seen in [true, false] {
        scene.users.set_parent(&full, Some(&root)).unwrap();
        scene.settle();
        for namespace in [&full, &sub] {
            scene.users.put(&Slot::new(BINDING, namespace, "former-owner"), None).unwrap();
        }
        scene.settle();
        let old = [&full, &sub].map(|name| scene.k.uid(NAMESPACE, name));

        if !is_seen {
            scene.proxy.hold_watches();
        }
        let anchor = scene.users.world.places[&sub].clone();
        for namespace in [&full, &sub] {
            scene.k.exempt().delete(NAMESPACE, namespace);
            scene.users.record_deletion(namespace);
        }
        // The anchor is still there, so Coppice brings that one back.
        scene.users.record(|world| drop(world.places.insert(sub.clone(), anchor)));
        scene.edit_until(|scene| !scene.k.exists(NAMESPACE, &full));
        if is_seen {
            scene
                .edit_until(|scene| scene.k.conditions(&child) == "ActivitiesHalted/ParentMissing");
        }
        // The new one is a root, and has nothing of the old one's to hand down.
        scene.users.namespace(&full);
        if !is_seen {
            release_after_compaction(&mut scene);
        }
        scene.settle();
        assert!([&full, &sub].iter().all(|name| !old.contains(&scene.k.uid(NAMESPACE, name))));
        assert_eq!(scene.k.origin(BINDING, &format!("{child}/former-owner")), "none");
    }
    scene.finish();
}
