//! Faults of the controller's own process.

use std::{fs, os::unix::fs::symlink};

use base64::prelude::{BASE64_STANDARD, Engine};
use rustix::process::{Pid, Signal, kill_process};

use super::scene::{Plane, Scene};
use crate::{
    certificates::{OWN_SECRET, certificate},
    harness::{proxy::Fate, *},
};

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn sigkill_at_random_points() {
    let mut scene = Scene::new(Plane::Ordinary, "kill");
    // It dies as it sends a write, which may still arrive.
    for fate in [Fate::Unanswered, Fate::Lost].repeat(4) {
        let pid = Pid::from_raw(scene.k.controller.as_ref().unwrap().id().cast_signed()).unwrap();
        let mut writes_left = scene.users.rng.i32(1..=12);
        scene.proxy.meddle(move |call| {
            writes_left -= i32::from(call.verb() == "write");
            if call.verb() != "write" || writes_left != 0 {
                return Fate::Served;
            }
            kill_process(pid, Signal::KILL).unwrap();
            fate
        });
        scene.edit_until(|scene| scene.k.controller.as_mut().unwrap().check().is_err());
        scene.proxy.mend();
        let death = scene.k.controller.as_mut().unwrap().check().unwrap_err();
        assert_contains(&death.to_string(), "SIGKILL");
        scene.users.edits(5);
        scene.respawn(&[]);
    }
    scene.finish();
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn an_expired_certificate() {
    let mut scene = Scene::new(Plane::Ordinary, "cert");
    let answer = |k: &Api| k.dry_run().try_set_parent("default", "absent").unwrap_err().message;
    let admits = |scene: &mut Scene| answer(&scene.k).contains("does not exist");

    // It starts with files that have expired, and someone else renews them.
    let root = tempfile::TempDir::new().unwrap();
    let current = root.path().join("current");
    let publish = |expiry: i32| {
        let (folder, next) = (root.path().join(expiry.to_string()), root.path().join("next"));
        fs::create_dir(&folder).unwrap();
        certificate(expiry)
            .iter()
            .for_each(|(file, pem)| fs::write(folder.join(file), pem).unwrap());
        symlink(folder, &next).unwrap();
        fs::rename(next, &current).unwrap();
    };
    publish(2001);
    scene.respawn(&["--cert-dir", current.to_str().unwrap()]);
    scene.edit_until(|scene| answer(&scene.k).contains("certificate has expired"));
    scene.users.edits(15);
    scene.settle();
    publish(2100);
    scene.edit_until(admits);

    // Its own has expired, first while it was down and then while it runs.
    let encoded = certificate(2001).map(|(file, pem)| (file, BASE64_STANDARD.encode(pem)));
    let expired: Value = encoded.into_iter().collect();
    let has_issued = |scene: &Scene| scene.k.log().matches("issued a certificate").count();
    scene.k.patch(SECRET, OWN_SECRET, json!({"data": expired}));
    scene.respawn(&[]);
    scene.edit_until(|scene| has_issued(scene) == 1 && admits(scene));
    scene.k.patch(SECRET, OWN_SECRET, json!({"data": expired}));
    scene.edit_until(|scene| scene.k.log().contains("serving a new certificate"));
    assert_eq!(has_issued(&scene), 2);
    assert_contains(&answer(&scene.k), "does not exist");
    scene.finish();
}
