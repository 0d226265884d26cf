//! What Argo CD and Flux make of our objects.

use super::*;

/// The rules of kstatus for a kind that it does not know.
fn kstatus(object: &Value) -> &'static str {
    let (status, generation) = (&object["status"], &object["metadata"]["generation"]);
    let holds = |r#type: &str| {
        items(&status["conditions"]).iter().any(|it| it["type"] == r#type && it["status"] == "True")
    };
    match () {
        () if status.get("observedGeneration").is_some_and(|it| it != generation) => "InProgress",
        () if holds("Reconciling") => "InProgress",
        () if holds("Stalled") => "Failed",
        () => "Current",
    }
}

#[test]
fn every_kind_is_in_progress_when_new_and_then_current_waiting_or_failed() {
    const FIT: Kind = Kind("example.com/v1", "fits", "Fit");
    let k = cluster();
    ["fit", "fit-taken"].iter().for_each(|name| k.namespace(name));
    let package = json!({"package": "fit", "version": "1.0.0", "objects": [crd(FIT, &["size"])]});
    for (kind, address, spec, verdict) in [
        (ANCHOR, "fit/fit-dev", json!({}), "Current Ready"),
        (ANCHOR, "fit/fit-taken", json!({}), "Failed Conflict"),
        (TENANT, "fit-new", json!({}), "Current Ready"),
        (TENANT, "fit-taken", json!({}), "Failed RootTaken"),
        (TENANT_OWNER, "fit", json!({"kind": "User", "name": "a"}), "Current Ready"),
        (PACKAGE, "fit.1.0.0", package, "Current Published"),
        (INSTALL, "fit/a", json!({"package": "fit", "version": "1.0.0"}), "Current Ready"),
        (
            INSTALL,
            "fit/b",
            json!({"package": "later", "version": "1.0.0"}),
            "InProgress PackageNotFound",
        ),
    ] {
        assert_eq!(
            kstatus(&k.exempt().create(kind, address, json!({"spec": spec}))),
            "InProgress",
            "{address}"
        );
        let health = |it: Value| {
            format!("{} {}", kstatus(&it), text(&it["status"]["conditions"][0]["reason"]))
        };
        eventually(|| health(k.get(kind, address)), verdict);
    }
}
