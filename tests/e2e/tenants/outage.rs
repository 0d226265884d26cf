//! Tenants while Coppice is down, restarts, or loses its CRD.

use super::*;

#[test]
fn an_outage_frees_nobody_and_a_restart_writes_nothing() {
    let mut k = exclusive();
    let mut spec = restricted();
    spec["owners"] = json!([editor("tu1-owner")]);
    k.create(
        TENANT_OWNER,
        "tu1-ann",
        json!({"metadata": {"labels": {LABEL: "tu1"}}, "spec": user("tu1-ann")}),
    );
    k.tenant("tu1", spec);
    let owner = k.as_user("tu1-owner");
    owner.wait_to_own("tu1");
    owner.join("tu1-a");
    k.flush("tu1", "tu1-a");

    k.stop();
    for object in [json!({}), labelled(json!({LABEL: "tu1"}))] {
        assert_refused(
            owner.try_create(NAMESPACE, "tu1-free", object),
            500,
            "failed calling webhook",
        );
    }
    assert_refused(
        owner.try_patch(NAMESPACE, "tu1-a", labelled(json!({LABEL: null}))),
        403,
        "follows from the tenant",
    );
    assert_refused(
        owner.try_delete(NETWORK_POLICY, "tu1-a/coppice.tenant.tu1.0"),
        403,
        "change the Tenant",
    );
    owner.dry_run().create(SECRET, "tu1-a/work", json!({}));
    k.dry_run().namespace("tu1plain");
    // Nor does it help to have no webhook at all.
    k.delete(MUTATING, "coppice-mutating-webhook-configuration");
    let message = || owner.try_create(NAMESPACE, "tu1-free", json!({})).unwrap_err().message;
    eventually(|| message().contains("must be in a tenant"), true);

    k.install();
    let before = k.writes().len();
    k.start(&[]);
    k.flush("tu1", "tu1-a");
    let mut writes = k.writes().split_off(before);
    writes.retain(|write| write.contains("tu1") && !write.ends_with("/flush"));
    assert_eq!(writes, Vec::<String>::new());
}

#[test]
fn deleting_the_crd_deletes_no_namespace_whatever_the_policy() {
    let k = exclusive();
    let mut spec = restricted();
    spec["deletionPolicy"] = json!("Delete");
    spec["preventDeletion"] = json!(true);
    let owner = k.tenant("tu2", spec.clone());
    owner.join("tu2-a");
    k.delete(CRD, "tenants.coppice.dev");
    eventually(|| k.exists(CRD, "tenants.coppice.dev"), false);
    eventually(|| owner.is_admin_of("tu2-a"), false);
    k.flush("tu2", "tu2-a");
    assert_eq!(["tu2", "tu2-a"].map(|ns| !k.is_going(ns) && k.is_restricted(ns, "tu2")), [true; 2]);

    k.install();
    k.tenant("tu2", spec);
    eventually(|| owner.is_admin_of("tu2-a"), true);
}
