//! Which schema a shared CRD has.

use super::*;

#[test]
fn either_order_of_compatible_versions_ends_with_the_newest() {
    let cluster = shared();
    let mut schemas = Vec::new();
    for (kind, order) in [
        (Kind(V1, "ups", "Up"), ["1.9.0", "1.10.0"]),
        (Kind(V1, "downs", "Down"), ["1.10.0", "1.9.0"]),
    ] {
        let name = kind.1;
        cluster.publish(&format!("{name}.1.9.0"), &[crd(kind, &["a"])], json!({}));
        cluster.publish(&format!("{name}.1.10.0"), &[crd(kind, &["a", "b"])], json!({}));
        for (index, version) in order.iter().enumerate() {
            cluster
                .install_package(&format!("pk-order-{index}/{name}"), &format!("{name}.{version}"));
        }
        cluster.uninstall_package(&format!("pk-order-0/{name}"));
        let mut stored = cluster.get(CRD, &crd_name(kind));
        assert_eq!(
            stored["metadata"]["annotations"]["coppice.dev/package"],
            format!("{name}.1.10.0")
        );
        schemas.push(stored["spec"]["versions"].take());
    }
    assert_eq!(schemas[0], crd(ROLE, &["a", "b"])["spec"]["versions"]);
    assert_eq!(schemas[0], schemas[1]);
}

#[test]
fn a_conflict_falls_on_the_newcomer_and_changes_nothing() {
    const KIND: Kind = Kind(V1, "disputes", "Dispute");
    const BYSTANDER: Kind = Kind(V1, "bystanders", "Bystander");
    let cluster = shared();
    cluster.publish("dispute.1.0.0", &[crd(KIND, &["a", "b"])], json!({}));
    cluster.publish("dispute.2.0.0", &[crd(BYSTANDER, &[]), crd(KIND, &["a"])], json!({}));
    cluster.publish("dispute.0.1.0", &[crd(KIND, &["z"])], json!({}));
    cluster.install_package("pk-holder/x", "dispute.1.0.0");
    let spec = cluster.get(CRD, &crd_name(KIND))["spec"].take();

    cluster.ask_for("pk-comer/newer", "dispute.2.0.0");
    assert_eq!(
        cluster.unready("pk-comer/newer", "Conflict"),
        "dispute 2.0.0 cannot have CRD disputes.example.com, now as dispute 1.0.0 has it: it is held by installs that do \
         not ask for this version: 1 outside this subtree (in v1, .spec.b is missing; in v1, .status.b is missing). \
         To go on, have every install ask for the same version. Or an administrator can review `coppice package diff dispute 1.0.0 2.0.0`, and run \
         `coppice package approve dispute --version 2.0.0`"
    );
    cluster.ask_for("pk-comer/older", "dispute.0.1.0");
    assert_contains(&cluster.unready("pk-comer/older", "Conflict"), ".spec.b is missing");
    assert_eq!(cluster.readiness(INSTALL, "pk-holder/x"), "True Ready");

    // An install whose own upgrade is refused keeps what it had.
    cluster.create_soon(KIND, "pk-holder/mine", json!({"spec": {"b": "x"}}));
    cluster.ask_for("pk-holder/x", "dispute.2.0.0");
    cluster.unready("pk-holder/x", "Conflict");
    assert_eq!(cluster.claims(KIND), "pk-holder: pk-holder/x");
    assert_eq!(cluster.get(CRD, &crd_name(KIND))["spec"], spec);
    assert!(!cluster.exists(CRD, &crd_name(BYSTANDER)));
    assert!(!cluster.exists(ROLE, "pk-comer/coppice.package.edit"));
}

#[test]
fn a_version_goes_once_no_install_uses_it_and_its_objects_are_migrated() {
    const KIND: Kind = Kind(V1, "stages", "Stage");
    let cluster = shared();
    let series: [&[&str]; 4] = [&["v1s*"], &["v1s", "v2s*"], &["v1", "v2s*"], &["v2s*"]];
    for (stage, versions) in (1..).zip(series) {
        cluster.publish(&format!("stage.{stage}.0.0"), &[with_versions(KIND, versions)], json!({}));
    }
    cluster.install_package("pk-slow/x", "stage.1.0.0");
    cluster.create_soon(KIND, "pk-slow/mine", json!({"spec": {"a": "x"}}));
    cluster.install_package("pk-fast/x", "stage.2.0.0");
    cluster.ask_for("pk-fast/x", "stage.3.0.0");
    assert_contains(
        &cluster.unready("pk-fast/x", "Conflict"),
        "do not ask for this version: 1 outside this subtree (v1 is not served)",
    );

    cluster.install_package("pk-slow/x", "stage.3.0.0");
    eventually(|| cluster.readiness(INSTALL, "pk-fast/x"), "True Ready");
    cluster.ask_for("pk-late/x", "stage.1.0.0");
    assert_contains(&cluster.unready("pk-late/x", "Conflict"), "v2 is not served");
    cluster.install_package("pk-fast/x", "stage.4.0.0");
    assert_eq!(cluster.get(CRD, &crd_name(KIND))["status"]["storedVersions"], json!(["v2"]));
    let v2 = Kind("example.com/v2", KIND.1, KIND.2);
    assert_eq!(cluster.get(v2, "pk-slow/mine")["spec"]["a"], "x");
}

#[test]
fn no_crd_is_written_while_the_server_refuses_another() {
    const SOUND: Kind = Kind(V1, "sounds", "Sound");
    const UNSOUND: Kind = Kind(V1, "unsounds", "Unsound");
    let cluster = shared();
    cluster.publish(
        "unsound.1.0.0",
        &[crd(SOUND, &[]), with_versions(UNSOUND, &["v1s"])],
        json!({}),
    );
    cluster.ask_for("pk-unsound/x", "unsound.1.0.0");
    assert_contains(
        &cluster.unready("pk-unsound/x", "DefinitionRefused"),
        "exactly one version marked as storage",
    );
    assert!(!cluster.exists(CRD, &crd_name(SOUND)));
}

#[test]
fn a_clash_of_kind_names_is_found_before_the_write() {
    const FIRST: Kind = Kind(V1, "namesakes", "Namesake");
    const SECOND: Kind = Kind(V1, "latecomers", "Namesake");
    let cluster = shared();
    cluster.define(FIRST);
    cluster.publish("namesake.1.0.0", &[crd(SECOND, &[])], json!({}));
    cluster.ask_for("pk-namesake/x", "namesake.1.0.0");
    assert_contains(
        &cluster.unready("pk-namesake/x", "Conflict"),
        "CRD namesakes.example.com has the name \"Namesake\"",
    );
    assert!(!cluster.exists(CRD, &crd_name(SECOND)));
    cluster.delete(CRD, &crd_name(FIRST));
    eventually(|| cluster.readiness(INSTALL, "pk-namesake/x"), "True Ready");
}

#[test]
fn an_upgrade_waits_for_the_objects_of_a_kind_that_it_drops_and_its_versions_stay_served() {
    const KIND: Kind = Kind(V1, "keepers", "Keeper");
    const DROPPED: Kind = Kind(V1, "droppeds", "Dropped");
    let cluster = shared();
    let old = [with_versions(KIND, &["v1s", "v2s*"]), crd(DROPPED, &[])];
    cluster.publish("keeper.1.0.0", &old, json!({}));
    cluster.publish("keeper.2.0.0", &[with_versions(KIND, &["v1", "v2s*"])], json!({}));
    cluster.install_package("pk-keeper/x", "keeper.1.0.0");
    cluster.create_soon(DROPPED, "pk-keeper/mine", json!({}));
    let renamed = cluster.try_patch(INSTALL, "pk-keeper/x", json!({"spec": {"package": "other"}}));
    assert_refused(renamed, 422, "cannot change its package");

    cluster.ask_for("pk-keeper/x", "keeper.2.0.0");
    assert_contains(&cluster.unready("pk-keeper/x", "ObjectsRemain"), "has no CRD droppeds.");
    cluster.ask_for("pk-eager/x", "keeper.2.0.0");
    cluster.unready("pk-eager/x", "Conflict");
    eventually_contains(
        || cluster.condition(PACKAGE, "keeper.2.0.0", "Blocked"),
        "this version: pk-keeper/x",
    );

    cluster.delete(DROPPED, "pk-keeper/mine");
    for address in ["pk-keeper/x", "pk-eager/x"] {
        eventually(|| cluster.readiness(INSTALL, address), "True Ready");
    }
}

#[test]
fn an_upgrade_leaves_nothing_of_the_old_version_and_an_edit_by_hand_is_noticed() {
    const KIND: Kind = Kind(V1, "traces", "Trace");
    let cluster = shared();
    let mut old = crd(KIND, &["a"]);
    old["metadata"]["labels"] = json!({"old": "yes"});
    old["spec"]["names"]["singular"] = json!("mark");
    cluster.publish("trace.1.0.0", &[old], json!({}));
    cluster.publish("trace.2.0.0", &[crd(KIND, &["a"])], json!({}));
    cluster.install_package("pk-trace/x", "trace.1.0.0");
    cluster.label(CRD, &crd_name(KIND), "theirs", Some("yes"));
    cluster.install_package("pk-trace/x", "trace.2.0.0");
    let stored = cluster.get(CRD, &crd_name(KIND));
    let labels = &stored["metadata"]["labels"];
    assert_eq!(
        json!([labels["old"], labels["theirs"], stored["spec"]["names"]["singular"]]),
        json!([null, "yes", "trace"])
    );

    let narrower = json!({"spec": {"versions": crd(KIND, &[])["spec"]["versions"]}});
    cluster.patch(CRD, &crd_name(KIND), narrower);
    assert_contains(&cluster.unready("pk-trace/x", "Conflict"), ".spec.a is missing");
}
