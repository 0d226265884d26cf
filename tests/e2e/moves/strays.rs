//! What lies at the edge of a move: shared, given up, or changed while it waits.

use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
};

use super::*;

/// Stops the move when the target is sent something of this name.
pub fn interrupt(pair: &Pair, args: &str, at: &'static str) {
    let tapped = Tapped::new(pair);
    tapped.meddle(move |call, is_target| match is_target && call.is_write() && call.mentions(at) {
        true => Fate::Refused(400),
        false => Fate::Served,
    });
    assert_contains(&failure(tapped.run(&format!("{args} --yes"))), "undo it with --abort");
}

#[test]
fn an_abort_takes_no_package_from_another_team() {
    const LENT: Kind = Kind(V1, "lents", "Lent");
    let pair @ Pair { source, target } = pair();
    source.publish("lent.1.0.0", &[crd(LENT, &["size"])], json!({}));
    for team in ["lender", "borrower"] {
        source.install_package(&format!("{team}/x"), "lent.1.0.0");
    }
    source.create_soon(LENT, "lender/last-of-all", json!({}));
    interrupt(pair, "lender", "last-of-all");
    assert_contains(
        &failure(pair.run("borrower --yes")),
        "is under way, and has created Package lent.1.0.0",
    );

    target.install_package("local-borrower/x", "lent.1.0.0");
    pair.run("lender --abort").success();
    assert!(is_deleted(target, NAMESPACE, "lender") && target.exists(PACKAGE, "lent.1.0.0"));
}

#[test]
fn what_is_discarded_takes_neither_its_disk_nor_its_real_thing_along() {
    const VOLUME: Kind = Kind("v1", "persistentvolumes", "PersistentVolume");
    const CLAIM: Kind = Kind("v1", "persistentvolumeclaims", "PersistentVolumeClaim");
    let pair @ Pair { source, .. } = pair();
    source.namespace("shed");
    source.create(
        GADGET,
        "shed/x",
        json!({"metadata": {"finalizers": ["example.com/real-thing"]}}),
    );
    let (modes, size) = (["ReadWriteOnce"], json!({"storage": "1Gi"}));
    source.create(VOLUME, "shed", json!({"spec": {
        "accessModes": modes, "capacity": size, "csi": {"driver": "example.com", "volumeHandle": "shed"},
        "persistentVolumeReclaimPolicy": "Delete", "claimRef": {"namespace": "shed", "name": "x"},
    }}));
    let claim = json!({"spec": {"accessModes": modes, "resources": {"requests": size}, "volumeName": "shed"}});
    source.create(CLAIM, "shed/x", claim);

    let args = "shed --yes --discard gadgets/shed/x,persistentvolumeclaims";
    assert_contains(&failure(pair.run(args)), "Gadget shed/x has a finalizer and no known pause");
    assert_contains(&failure(pair.run(&format!("{args},cm"))), "--discard cm matches no object");
    pair.run(&format!("{args} --controller-stopped gadgets")).success();
    assert_eq!(source.get(VOLUME, "shed")["spec"]["persistentVolumeReclaimPolicy"], "Retain");
    eventually(|| source.exists(GADGET, "shed/x"), false);
}

#[test]
fn references_follow_their_objects_and_data_stays_as_it_is() {
    const LINK: Kind = Kind(V1, "links", "Link");
    let pair @ Pair { source, target } = pair();
    let mut definition = crd(LINK, &[]);
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    for cluster in [source, target] {
        cluster.create(CRD, &crd_name(LINK), definition.clone());
        cluster.create_soon(LINK, "default/first", json!({}));
    }
    source.namespace("linked");
    source.create(LINK, "linked/b", json!({}));
    let sibling = json!({"name": "b", "uid": source.uid(LINK, "linked/b")});
    source.create(LINK, "linked/a", json!({"spec": {"peer": sibling}}));
    let pod = source.create(POD, "linked/bare", job_spec()["template"].take());
    source.create(CONFIG_MAP, "linked/notes", with(owned_by(&[&pod]), json!({"data": sibling})));

    pair.run("linked --yes").success();
    assert_eq!(target.get(LINK, "linked/a")["spec"]["peer"]["uid"], target.uid(LINK, "linked/b"));
    assert_eq!(target.get(CONFIG_MAP, "linked/notes")["data"], sibling);
}

#[test]
fn a_resume_remakes_a_copy_that_cannot_be_updated() {
    let pair @ Pair { source, target } = pair();
    source.namespace("remade");
    let job = source.create(JOB, "remade/x", json!({"spec": job_spec()}));
    source.create(CONFIG_MAP, "remade/last-of-all", owned_by(&[&job]));
    let refused = pair.run("remade --yes --journal-namespace remade");
    assert_contains(&failure(refused), "is part of the move; choose another --journal-namespace");
    interrupt(pair, "remade", "last-of-all");
    source.label(JOB, "remade/x", "edited", Some("yes"));
    pair.run("remade --resume").success();
    assert_eq!(target.get(JOB, "remade/x")["metadata"]["labels"]["edited"], "yes");
}

#[test]
fn a_yes_holds_only_for_what_was_shown() {
    let pair @ Pair { source, target } = pair();
    ["asked", "unasked"].iter().for_each(|name| source.namespace(name));
    let tapped = Tapped::new(pair);
    let mut command = tapped.command("asked --show-objects");
    let mut mover = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(mover.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.starts_with("Plan: ")));
    source.set_parent("unasked", "asked");
    mover.stdin.take().unwrap().write_all(b"y\nn\n").unwrap();
    assert!(lines.any(|line| line.contains("unasked")));
    lines.for_each(drop);
    assert_contains(
        &String::from_utf8(mover.wait_with_output().unwrap().stderr).unwrap(),
        "cancelled",
    );
    assert!(!target.exists(NAMESPACE, "asked"));
}
