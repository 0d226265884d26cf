//! Upgrades that are judged by the stored objects.

use super::*;

/// A CRD whose spec has this schema.
fn with_spec(kind: Kind, spec: Value) -> Value {
    let mut crd = crd(kind, &["phase"]);
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"] =
        json!({"type": "object", "properties": spec});
    crd
}

fn release_of(cluster: &Api, kind: Kind) -> String {
    text(&cluster.get(CRD, &crd_name(kind))["metadata"]["annotations"]["coppice.dev/package"])
}

#[test]
fn a_series_of_ordinary_changes_upgrades_with_objects_stored_and_changes_none() {
    const KIND: Kind = Kind(V1, "boards", "Board");
    let (cluster, string) = (shared(), json!({"type": "string"}));
    let url = json!({"type": "string", "pattern": "^https?://", "x-kubernetes-validations": [{"rule": "self == oldSelf"}]});
    let series = [
        json!({"url": string, "unused": string}),
        json!({"url": string, "unused": string, "period": {"type": "string", "default": "10m"}}),
        json!({"url": url, "period": {"type": "string", "default": "10m"}}),
        json!({"url": url, "period": {"type": "string", "default": "1h"}}),
    ];
    for (minor, spec) in series.into_iter().enumerate() {
        cluster.publish(&format!("board.1.{minor}.0"), &[with_spec(KIND, spec)], json!({}));
    }
    cluster.install_package("pk-board/x", "board.1.0.0");
    cluster.create_soon(KIND, "pk-board/mine", json!({"spec": {"url": "https://a"}}));
    for minor in 1..4 {
        cluster.install_package("pk-board/x", &format!("board.1.{minor}.0"));
    }
    // Its period was never sent, and was only filled in on each read until the default changed.
    eventually(
        || {
            cluster
                .dry_run()
                .try_create(KIND, "pk-board/new", json!({"spec": {}}))
                .map(|it| text(&it["spec"]["period"]))
        },
        Ok("1h".into()),
    );
    assert_eq!(
        cluster.get(KIND, "pk-board/mine")["spec"],
        json!({"url": "https://a", "period": "10m"})
    );

    cluster.install_package("pk-board/x", "board.1.1.0");
    assert_eq!(release_of(cluster, KIND), "board.1.1.0");
}

#[test]
fn a_team_hears_of_its_own_obstacles_and_an_administrator_of_all_and_may_approve() {
    const KIND: Kind = Kind(V1, "harms", "Harm");
    let cluster = shared();
    cluster.publish(
        "harm.1.0.0",
        &[with_spec(KIND, json!({"a": {"type": "string"}, "b": {"type": "string"}}))],
        json!({}),
    );
    cluster.publish(
        "harm.2.0.0",
        &[with_spec(KIND, json!({"a": {"type": "string", "minLength": 2}}))],
        json!({}),
    );
    for (team, spec) in [("pk-harm-a", json!({"a": "x"})), ("pk-harm-b", json!({"b": "x"}))] {
        cluster.install_package(&format!("{team}/harm"), "harm.1.0.0");
        cluster.create_soon(KIND, &format!("{team}/mine"), json!({"spec": spec}));
    }
    let obstacles = [
        "pk-harm-a/mine would fail the minLength of .spec.a",
        "pk-harm-b/mine would lose .spec.b",
        "pk-harm-b/harm",
    ];
    let diff = cluster.coppice("package diff harm 1.0.0 2.0.0").success();
    assert_contains(&diff, "This upgrade is blocked");

    cluster.admin_of("pk-harm-a", "pk-harmer");
    let team = |args: &str| cluster.coppice(&format!("package {args} --as pk-harmer"));
    let refusal = failure(team("install harm --version 2.0.0 -n pk-harm-a"));
    assert_contains(&refusal, &format!("{}, and 1 outside this subtree", obstacles[0]));
    assert!(!refusal.contains("pk-harm-b"), "{refusal}");
    let blocked = eventually_contains(
        || cluster.condition(PACKAGE, "harm.2.0.0", "Blocked"),
        "True Conflict",
    );
    for obstacle in obstacles {
        assert_contains(&diff, obstacle);
        assert_contains(&blocked, obstacle);
    }

    assert_contains(&failure(team("approve harm --version 2.0.0")), "forbidden");
    let forged = json!({"metadata": {"annotations": {"coppice.dev/approved-by": "someone-else"}}});
    assert_refused(
        cluster.try_patch(PACKAGE, "harm.2.0.0", forged),
        403,
        "recorded under your own name",
    );
    let approved = cluster.coppice("package approve harm --version 2.0.0").success();
    assert_contains(&approved, obstacles[1]);
    let by = text(
        &cluster.get(PACKAGE, "harm.2.0.0")["metadata"]["annotations"]["coppice.dev/approved-by"],
    );
    assert_contains(&approved, &format!("Approved harm 2.0.0 as {by}"));
    eventually(|| cluster.readiness(INSTALL, "pk-harm-a/harm"), "True Ready");
    eventually(|| cluster.condition(PACKAGE, "harm.2.0.0", "Blocked"), "none");
    assert_contains(
        &cluster.unready("pk-harm-b/harm", "Conflict"),
        "have every install ask for the same version",
    );
}

#[test]
fn an_approval_accepts_only_the_harm_that_it_has_shown() {
    const KIND: Kind = Kind(V1, "unseens", "Unseen");
    let cluster = shared();
    cluster.publish("unseen.1.0.0", &[crd(KIND, &["a"])], json!({}));
    cluster.publish("unseen.2.0.0", &[crd(KIND, &[])], json!({}));
    cluster.install_package("pk-unseen/x", "unseen.1.0.0");
    cluster.coppice("package approve unseen --version 2.0.0").success();
    cluster.create_soon(KIND, "pk-unseen/later", json!({"spec": {"a": "x"}}));
    cluster.ask_for("pk-unseen/x", "unseen.2.0.0");
    assert_contains(
        &cluster.unready("pk-unseen/x", "Conflict"),
        "pk-unseen/later would lose .spec.a",
    );

    cluster.patch(KIND, "pk-unseen/later", json!({"spec": {"a": null}}));
    eventually(|| cluster.readiness(INSTALL, "pk-unseen/x"), "True Ready");
}

#[test]
fn the_latest_approval_decides_and_accepted_harm_changes_no_default() {
    const KIND: Kind = Kind(V1, "rivals", "Rival");
    let cluster = shared();
    let period = |default: &str| json!({"type": "string", "default": default});
    let old = json!({"a": {"type": "string"}, "period": period("10m")});
    cluster.publish("rival.0.9.0", &[with_spec(KIND, json!({"a": {"type": "string"}}))], json!({}));
    cluster.publish("rival.1.0.0", &[with_spec(KIND, old)], json!({}));
    cluster.publish("rival.2.0.0", &[with_spec(KIND, json!({"period": period("1h")}))], json!({}));
    cluster.install_package("pk-rival-a/x", "rival.0.9.0");
    cluster.create_soon(KIND, "pk-rival-a/mine", json!({"spec": {"a": "x"}}));
    cluster.install_package("pk-rival-a/x", "rival.1.0.0");
    cluster.ask_for("pk-rival-b/x", "rival.2.0.0");
    cluster.unready("pk-rival-b/x", "Conflict");

    cluster.coppice("package approve rival --version 2.0.0").success();
    eventually(|| release_of(cluster, KIND), "rival.2.0.0");
    eventually(|| cluster.get(KIND, "pk-rival-a/mine")["spec"].take(), json!({"period": "10m"}));

    cluster.coppice("package approve rival --version 1.0.0").success();
    eventually(|| cluster.readiness(INSTALL, "pk-rival-a/x"), "True Ready");
    cluster.unready("pk-rival-b/x", "Conflict");
    assert_eq!(release_of(cluster, KIND), "rival.1.0.0");
}

#[test]
fn an_upgrade_may_skip_the_release_that_had_both_api_versions() {
    const KIND: Kind = Kind(V1, "leaps", "Leap");
    let cluster = shared();
    cluster.publish("leap.1.0.0", &[with_versions(KIND, &["v1s*"])], json!({}));
    cluster.publish("leap.2.0.0", &[with_versions(KIND, &["v2s*"])], json!({}));
    cluster.install_package("pk-leap/x", "leap.1.0.0");
    (0..40).for_each(|it| {
        cluster.create_soon(KIND, &format!("pk-leap/{it}"), json!({"spec": {"a": "x"}}))
    });
    cluster.install_package("pk-leap/x", "leap.2.0.0");
    eventually(
        || cluster.get(CRD, &crd_name(KIND))["spec"]["versions"].take(),
        with_versions(KIND, &["v2s*"])["spec"]["versions"].take(),
    );
    // An object that was still stored as v1 could no longer be read.
    let objects = cluster.list(Kind("example.com/v2", KIND.1, KIND.2), "pk-leap");
    assert_eq!(objects.iter().filter(|it| it["spec"]["a"] == "x").count(), 40);
}

#[test]
fn while_its_objects_are_checked_again_a_crd_takes_no_change_that_could_be_harmed() {
    const KIND: Kind = Kind(V1, "fences", "Fence");
    let mut cluster = exclusive();
    cluster.start(&["--crd-removal-grace=1h"]);
    cluster.publish("fence.1.0.0", &[with_spec(KIND, json!({"a": {"type": "string"}}))], json!({}));
    cluster.publish("fence.2.0.0", &[with_spec(KIND, json!({}))], json!({}));
    cluster.install_package("fence/x", "fence.1.0.0");
    cluster.create_soon(KIND, "fence/mine", json!({"spec": {}}));
    let edit = || cluster.dry_run().try_patch(KIND, "fence/mine", json!({"spec": {"a": "x"}}));

    cluster.ask_for("fence/x", "fence.2.0.0");
    assert_contains(
        &cluster.unready("fence/x", "WaitingForDefinition"),
        "no stored object is harmed",
    );
    eventually(|| edit().is_err(), true);
    assert_refused(edit(), 422, "this kind is being upgraded");
    assert_refused(
        cluster.try_create(KIND, "fence/new", json!({})),
        422,
        "this kind is being upgraded",
    );
    cluster.patch(
        KIND,
        "fence/mine/status",
        json!({"status": {"phase": "its controller works on"}}),
    );
    cluster.label(KIND, "fence/mine", "a", Some("b"));

    cluster.install_package("fence/x", "fence.1.0.0");
    eventually(|| edit().err(), None);
    cluster.uninstall_package("fence/x");
    cluster.delete(CRD, &crd_name(KIND));
}
