//! Who claims a CRD, and when it goes.

use super::*;

#[test]
fn two_namespaces_share_a_crd_and_the_last_to_leave_takes_it_along() {
    const KIND: Kind = Kind(V1, "shares", "Share");
    let cluster = shared();
    cluster.publish("share.1.0.0", &[crd(KIND, &["a"])], json!({}));
    eventually(|| cluster.fate("share.1.0.0"), "Absent: The first install creates it");
    cluster.install_package("pk-one/share", "share.1.0.0");
    cluster.install_package("pk-two/share", "share.1.0.0");
    assert_eq!(cluster.claims(KIND), "pk-one pk-two: pk-one/share pk-two/share");
    let metadata = cluster.get(CRD, &crd_name(KIND))["metadata"].take();
    assert_eq!(metadata["labels"]["app.kubernetes.io/managed-by"], "coppice");
    assert_contains(
        &text(&metadata["annotations"]["coppice.dev/claims"]),
        &cluster.uid(INSTALL, "pk-two/share"),
    );

    cluster.create_soon(KIND, "pk-two/mine", json!({"spec": {"a": "x"}}));
    let seen = || [cluster.get(KIND, "pk-two/mine"), cluster.get(INSTALL, "pk-two/share")];
    let before = seen();
    cluster.uninstall_package("pk-one/share");
    assert_eq!(cluster.claims(KIND), "pk-two: pk-two/share");
    assert_eq!(seen(), before);

    cluster.uninstall_package("pk-two/share");
    eventually(
        || cluster.fate("share.1.0.0"),
        "Kept: It still has objects, such as in namespace \"pk-two\"",
    );
    assert_eq!(cluster.claims(KIND), ": ");
    cluster.delete(KIND, "pk-two/mine");
    eventually(|| cluster.exists(CRD, &crd_name(KIND)), false);
    eventually(|| cluster.fate("share.1.0.0"), "Absent: The first install creates it");
}

#[test]
fn names_that_look_alike_or_are_long_have_claims_of_their_own() {
    const KIND: Kind = Kind(V1, "alikes", "Alike");
    let cluster = shared();
    let [long, longer] = ["a", "b"].map(|end| format!("pk-{}{end}", "x".repeat(59)));
    let package = format!("{long}.1.0.0");
    cluster.publish(&package, &[crd(KIND, &[])], json!({}));
    let [first, second] = [&long, &longer].map(|name| format!("{name}/{name}"));
    let all = ["pk-a/b-c", "pk-a-b/c", "pk-a/x", "pk-team/x", "pk-team-b/x", &first, &second];
    all.iter().for_each(|address| cluster.install_package(address, &package));

    for address in ["pk-a-b/c", "pk-a/x", "pk-team/x", &first] {
        cluster.uninstall_package(address);
    }
    assert_eq!(
        cluster.claims(KIND),
        format!("pk-a pk-team-b {longer}: pk-a/b-c pk-team-b/x {second}")
    );
}

#[test]
fn claims_are_recounted_from_the_installs() {
    const KIND: Kind = Kind(V1, "recounts", "Recount");
    let cluster = shared();
    cluster.publish("recount.1.0.0", &[crd(KIND, &[])], json!({}));
    ["pk-recount/x", "pk-doomed/x"]
        .iter()
        .for_each(|at| cluster.install_package(at, "recount.1.0.0"));
    cluster.create_soon(KIND, "pk-recount/mine", json!({}));
    cluster.delete(NAMESPACE, "pk-doomed");
    eventually(|| cluster.exists(NAMESPACE, "pk-doomed"), false);

    let forged = json!({
        "labels": {"namespace.coppice.dev/pk-recount": null, "namespace.coppice.dev/ghost": "true"},
        "annotations": {"coppice.dev/claims": "not JSON"},
    });
    cluster.patch(CRD, &crd_name(KIND), json!({"metadata": forged}));
    eventually(|| cluster.claims(KIND), "pk-recount: pk-recount/x");
    assert!(cluster.exists(KIND, "pk-recount/mine"));
}

#[test]
fn a_retained_crd_stays_whichever_package_leaves_last() {
    const KIND: Kind = Kind(V1, "retaineds", "Retained");
    let cluster = shared();
    cluster.publish("retained.1.0.0", &[crd(KIND, &[])], json!({"retain": true}));
    cluster.publish("retained.2.0.0", &[crd(KIND, &[])], json!({}));
    cluster.install_package("pk-retain/old", "retained.1.0.0");
    cluster.install_package("pk-retain/new", "retained.2.0.0");
    ["pk-retain/old", "pk-retain/new"]
        .iter()
        .for_each(|address| cluster.uninstall_package(address));
    eventually(
        || {
            cluster
                .fate("retained.2.0.0")
                .starts_with("Kept: A package that claimed it says retain")
        },
        true,
    );

    cluster.annotate(CRD, &crd_name(KIND), "coppice.dev/retain", None);
    eventually(|| cluster.exists(CRD, &crd_name(KIND)), false);
}

#[test]
fn someone_elses_crd_is_used_if_it_fits_and_never_touched() {
    const KIND: Kind = Kind(V1, "foreigns", "Foreign");
    let cluster = shared();
    cluster.create(CRD, &crd_name(KIND), crd(KIND, &["a", "b"]));
    cluster.publish("foreign.1.0.0", &[crd(KIND, &["a"])], json!({}));
    cluster.publish("foreign.2.0.0", &[crd(KIND, &["a", "b", "c"])], json!({}));
    cluster.install_package("pk-foreign/fits", "foreign.1.0.0");
    cluster.ask_for("pk-foreign/more", "foreign.2.0.0");
    assert_contains(
        &cluster.unready("pk-foreign/more", "Conflict"),
        "Coppice did not make it, and it lacks something (in v1, .spec.c is missing",
    );

    ["pk-foreign/fits", "pk-foreign/more"]
        .iter()
        .for_each(|address| cluster.uninstall_package(address));
    eventually(|| cluster.fate("foreign.1.0.0").starts_with("Foreign: "), true);
    assert!(!cluster.writes().iter().any(|write| write.ends_with(&crd_name(KIND))));
}

#[test]
fn a_crd_that_is_being_deleted_is_waited_out_and_made_again() {
    const KIND: Kind = Kind(V1, "phoenixes", "Phoenix");
    let cluster = shared();
    cluster.publish("phoenix.1.0.0", &[crd(KIND, &[])], json!({}));
    cluster.install_package("pk-phoenix/x", "phoenix.1.0.0");
    cluster.create_soon(
        KIND,
        "pk-phoenix/held",
        json!({"metadata": {"finalizers": ["example.com/hold"]}}),
    );
    let old = cluster.uid(CRD, &crd_name(KIND));
    cluster.delete(CRD, &crd_name(KIND));
    assert_contains(
        &cluster.unready("pk-phoenix/x", "WaitingForDefinition"),
        "phoenixes.example.com: it is being deleted",
    );

    cluster.patch(KIND, "pk-phoenix/held", json!({"metadata": {"finalizers": null}}));
    eventually(|| cluster.readiness(INSTALL, "pk-phoenix/x"), "True Ready");
    assert_ne!(cluster.uid(CRD, &crd_name(KIND)), old);
}

#[test]
fn a_restored_crd_waits_for_its_installs() {
    const KIND: Kind = Kind(V1, "restoreds", "Restored");
    let cluster = shared();
    cluster.publish("restored.1.0.0", &[crd(KIND, &[])], json!({}));
    cluster.install_package("pk-restored/x", "restored.1.0.0");
    let backed_up = || cluster.get(CRD, &crd_name(KIND));
    eventually(
        || backed_up()["metadata"]["annotations"]["coppice.dev/claimed-uid"].is_string(),
        true,
    );
    let mut backup = backed_up();
    cluster.uninstall_package("pk-restored/x");
    eventually(|| cluster.exists(CRD, &crd_name(KIND)), false);

    backup["metadata"]["resourceVersion"].take();
    cluster.create(CRD, &crd_name(KIND), backup);
    eventually(
        || cluster.fate("restored.1.0.0"),
        "Kept: It was restored or copied, and has not been claimed since",
    );
}
