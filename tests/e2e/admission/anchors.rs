//! Anchors.

use crate::harness::*;

#[test]
fn an_anchor_needs_a_name_that_is_valid_managed_and_free() {
    let k = shared();
    ["e1", "e1-taken"].iter().for_each(|name| k.namespace(name));
    let user = k.admin_of("e1", "e1");
    for (address, code, fragment) in [
        ("e1/not.a.label", 422, "not a valid namespace name"),
        ("e1/kube-system", 403, "is not managed by HNC"),
        ("e1/e1-taken", 409, "cannot create a subnamespace using an existing namespace"),
    ] {
        assert_refused(user.try_create(ANCHOR, address, json!({})), code, fragment);
    }
    assert_refused(
        k.try_create(ANCHOR, "kube-system/e1-sub", json!({})),
        403,
        "is not managed by HNC",
    );

    k.annotate(NAMESPACE, "e1-taken", SUBNAMESPACE_OF, Some("e1"));
    user.create(ANCHOR, "e1/e1-taken", json!({}));
}

#[test]
fn only_a_leaf_or_a_cascade_can_be_deleted() {
    let k = shared();
    k.namespace("e2");
    let user = k.admin_of("e2", "e2");
    k.subnamespace("e2", "e2-mid");
    k.subnamespace("e2-mid", "e2-leaf");
    assert_refused(user.try_delete(ANCHOR, "e2/e2-mid"), 403, "is not a leaf");

    // What it holds is never a reason to keep it.
    let withdrawn = json!({"spec": {"labels": [{"key": "withdrawn", "value": ""}]}});
    k.exempt().patch(ANCHOR, "e2-mid/e2-leaf", withdrawn);
    user.dry_run().delete(ANCHOR, "e2-mid/e2-leaf");

    user.try_set_spec("e2", json!({"allowCascadingDeletion": true})).unwrap();
    user.delete(ANCHOR, "e2/e2-mid");
    eventually(|| ["e2-mid", "e2-leaf"].map(|name| k.exists(NAMESPACE, name)), [false; 2]);
}
