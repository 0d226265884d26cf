//! Races, crashes and restarts around the removal of a CRD.

use std::{thread, time::Duration};

use super::*;

fn is_closed(cluster: &Api, kind: Kind) -> bool {
    let refusal = cluster.dry_run().try_create(kind, "default/probe", json!({})).err();
    refusal.is_some_and(|refusal| refusal.message.contains("this kind is being removed"))
}

#[test]
fn a_closed_crd_opens_again_for_an_install_an_object_or_coppices_own_removal() {
    const KIND: Kind = Kind(V1, "closings", "Closing");
    let mut cluster = exclusive();
    cluster.start(&["--crd-removal-grace=1h"]);
    cluster.publish("closing.1.0.0", &[crd(KIND, &["a"])], json!({}));
    let close = |cluster: &Cluster| {
        cluster.install_package("closing/x", "closing.1.0.0");
        eventually(|| is_closed(cluster, KIND), false);
        cluster.uninstall_package("closing/x");
        eventually(|| is_closed(cluster, KIND), true);
    };
    close(&cluster);
    let uid = cluster.uid(CRD, &crd_name(KIND));
    eventually(|| cluster.fate("closing.1.0.0").starts_with("Removing: "), true);
    close(&cluster);

    let manager = "app.kubernetes.io/managed-by";
    cluster.label(CRD, &crd_name(KIND), manager, Some("Helm"));
    eventually(|| is_closed(&cluster, KIND), false);
    cluster.label(CRD, &crd_name(KIND), manager, Some("coppice"));
    eventually(|| is_closed(&cluster, KIND), true);

    // As if a create had been under way when the CRD was closed.
    cluster.stop();
    let versions = |crd: Value| json!({"spec": {"versions": crd["spec"]["versions"]}});
    let closed = versions(cluster.get(CRD, &crd_name(KIND)));
    cluster.patch(CRD, &crd_name(KIND), versions(crd(KIND, &["a"])));
    cluster.create_soon(KIND, "closing/late", json!({}));
    cluster.patch(CRD, &crd_name(KIND), closed);
    cluster.start(&["--crd-removal-grace=1s"]);
    eventually(|| cluster.fate("closing.1.0.0").starts_with("Kept: It still has objects"), true);
    eventually(|| is_closed(&cluster, KIND), false);

    cluster.start(&["--crd-removal-grace=1h"]);
    cluster.delete(KIND, "closing/late");
    eventually(|| is_closed(&cluster, KIND), true);
    cluster.coppice("uninstall").success();
    eventually(|| is_closed(&cluster, KIND), false);
    assert_eq!(cluster.uid(CRD, &crd_name(KIND)), uid);
    cluster.delete(CRD, &crd_name(KIND));
}

#[test]
fn a_restart_writes_nothing_and_losing_our_own_crds_loses_nothing() {
    const KIND: Kind = Kind(V1, "survivors", "Survivor");
    let mut cluster = exclusive();
    cluster.publish(
        "survivor.1.0.0",
        &[vec![crd(KIND, &[])], operator(KIND, "a")].concat(),
        json!({}),
    );
    cluster.chain(&["survivor", "survivor-child"]);
    let admin = cluster.admin_of("survivor", "survivor-admin");
    cluster.install_package("survivor/x", "survivor.1.0.0");
    admin.create_soon(KIND, "survivor-child/mine", json!({}));
    eventually(|| cluster.fate("survivor.1.0.0").starts_with("Claimed"), true);
    cluster.flush("survivor", "survivor-child");

    let writes = |cluster: &Cluster| {
        let is_ours = |write: &String| write.contains("survivor") && !write.ends_with("/flush");
        cluster.writes().into_iter().filter(is_ours).collect::<Vec<_>>()
    };
    let before = writes(&cluster);
    cluster.start(&["--crd-removal-grace=0s"]);
    cluster.flush("survivor", "survivor-child");
    assert_eq!(writes(&cluster), before);

    for own in ["packageinstalls.coppice.dev", "packages.coppice.dev"] {
        cluster.delete(CRD, own);
        eventually(|| cluster.exists(CRD, own), false);
    }
    eventually(|| admin.may("create", "example.com/survivors", "survivor-child"), false);
    assert_eq!(cluster.claims(KIND), "survivor: survivor/x");
    assert!(
        cluster.exists(KIND, "survivor-child/mine")
            && cluster.exists(DEPLOYMENT, "survivor/operator")
    );
}

/// The pauses only spread the actors out. Nothing that is asserted depends on them.
#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn no_acknowledged_object_or_install_is_lost_to_races_and_kills() {
    const KINDS: [Kind; 8] = [
        Kind(V1, "raceas", "RaceA"),
        Kind(V1, "racebs", "RaceB"),
        Kind(V1, "racecs", "RaceC"),
        Kind(V1, "raceds", "RaceD"),
        Kind(V1, "racees", "RaceE"),
        Kind(V1, "racefs", "RaceF"),
        Kind(V1, "racegs", "RaceG"),
        Kind(V1, "racehs", "RaceH"),
    ];
    const FLAGS: [&str; 1] = ["--crd-removal-grace=3s"];
    let mut cluster = exclusive();
    cluster.start(&FLAGS);
    ["race-a", "race-b"].iter().for_each(|namespace| cluster.namespace(namespace));
    let api = Api::clone(&cluster);
    thread::scope(|scope| {
        let lanes: Vec<_> = (0..)
            .zip(KINDS)
            .map(|(lane, kind)| {
                let api = &api;
                scope.spawn(move || (0..5).for_each(|round| race(api, kind, lane * 100 + round)))
            })
            .collect();
        let mut rng = fastrand::Rng::with_seed(7);
        for _ in (0..20).take_while(|_| !lanes.iter().all(|lane| lane.is_finished())) {
            thread::sleep(Duration::from_millis(rng.u64(200..6000)));
            cluster.spawn(&FLAGS);
        }
    });
    for kind in KINDS {
        eventually(|| api.exists(CRD, &crd_name(kind)), false);
    }
}

/// The last uninstall, with a create or a new install somewhere along its way.
fn race(api: &Api, kind: Kind, seed: u64) {
    let (mut rng, package) = (fastrand::Rng::with_seed(seed), format!("{}.1.0.{seed}", kind.1));
    let [first, second] = ["race-a", "race-b"].map(|namespace| format!("{namespace}/{}", kind.1));
    let has_controller = rng.bool();
    let controller = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": kind.1}});
    let objects = [Some(crd(kind, &[])), has_controller.then_some(controller)];
    api.publish(&package, &Vec::from_iter(objects.into_iter().flatten()), json!({}));
    api.install_package(&first, &package);
    api.delete(INSTALL, &first);
    // Around the closing of the CRD, or around its deletion.
    let moment = if rng.u8(..3) > 0 { rng.u64(..150) } else { rng.u64(2900..3400) };
    thread::sleep(Duration::from_millis(moment));
    let installs = rng.bool();
    if installs {
        api.ask_for(&second, &package);
    }
    let created = api.try_create(kind, "race-b/mine", json!({})).ok();
    eventually(|| api.exists(INSTALL, &first), false);

    if installs {
        eventually(|| api.readiness(INSTALL, &second), "True Ready");
        assert_eq!(api.claims(kind), format!("race-b: {second}"), "seed {seed}");
        api.delete(INSTALL, &second);
    }
    if let Some(created) = created {
        if installs && has_controller {
            api.unready(&second, "ObjectsRemain");
            assert!(api.exists(CONFIG_MAP, &second), "seed {seed}");
        } else {
            let has_ended =
                |fate: String| fate.starts_with("Kept: It still has") || fate.starts_with("Absent");
            eventually(|| has_ended(api.fate(&package)), true);
        }
        assert_eq!(api.get(kind, "race-b/mine"), created, "seed {seed}");
        api.delete(kind, "race-b/mine");
    }
    eventually(|| api.exists(INSTALL, &second), false);
}
