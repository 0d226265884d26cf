//! Protection and grace periods.

use crate::harness::*;

const PROTECT: &str = "coppice.dev/protect";
const GRACE: &str = "coppice.dev/deletion-grace";
const DELETE_AFTER: &str = "coppice.dev/delete-after";

impl Api {
    fn annotation(&self, namespace: &str, key: &str) -> String {
        text(&self.get(NAMESPACE, namespace)["metadata"]["annotations"][key])
    }

    /// Deletes an anchor, and waits until it is gone.
    fn start_grace(&self, parent: &str, child: &str) {
        let anchor = format!("{parent}/{child}");
        self.delete(ANCHOR, &anchor);
        eventually(|| self.exists(ANCHOR, &anchor), false);
    }
}

#[test]
fn a_protected_subtree_outlasts_every_route_even_with_coppice_down() {
    let mut k = exclusive();
    k.namespace("sg1");
    k.subnamespace("sg1", "sg1-a");
    k.subnamespace("sg1-a", "sg1-b");
    k.try_set_spec("sg1", json!({"allowCascadingDeletion": true})).unwrap();
    let user = k.admin_of("sg1", "sg1-user");
    k.label(NAMESPACE, "sg1-a", PROTECT, Some("subtree"));
    let lift = r#"anyone who may update Namespace "sg1-a""#;
    assert_refused(user.try_delete(ANCHOR, "sg1-a/sg1-b"), 403, lift);
    assert_refused(k.try_delete(NAMESPACE, "sg1"), 403, lift);
    eventually(|| k.annotation("sg1-b", "coppice.dev/protected-by"), "sg1-a");
    let mistyped = json!({"metadata": {"labels": {PROTECT: "true"}}});
    assert_refused(k.try_patch(NAMESPACE, "sg1", mistyped), 403, "must be self or subtree");

    k.stop();
    k.remove_webhooks();
    for name in ["sg1-a", "sg1-b"] {
        assert_refused(k.try_delete(NAMESPACE, name), 403, lift);
    }
    assert_refused(k.exempt().try_delete(NAMESPACE, "sg1-a"), 403, lift);
    k.delete(ANCHOR, "sg1-a/sg1-b");
    k.install();
    k.start(&[]);
    eventually(|| k.conditions("sg1-b"), "BadConfiguration/SubnamespaceAnchorMissing");

    k.label(NAMESPACE, "sg1-a", PROTECT, None);
    eventually(|| k.try_delete(NAMESPACE, "sg1-b").err(), None);
}

#[test]
fn an_owner_undeletes_a_namespace_that_has_stayed_in_its_tenant() {
    let k = shared();
    let pinned = json!({"additionalMetadata": {"annotations": {GRACE: "24h"}}});
    let quota = json!({"items": [{"hard": {"services": 0}}]});
    let owner = k.tenant("sg2", json!({"namespaceOptions": pinned, "resourceQuotas": quota}));
    let labels = json!([{"key": "team.example.com/env", "value": "prod"}]);
    owner.create(ANCHOR, "sg2/sg2-prod", json!({"spec": {"labels": labels}}));
    eventually(|| k.anchor_state("sg2/sg2-prod"), "Ok True Ready");
    let data = k.create(SECRET, "sg2-prod/data", json!({}));
    let undelete = || k.hns("undelete sg2-prod --as sg2-owner");
    assert_contains(&undelete().stderr, "is not being deleted");

    owner.start_grace("sg2", "sg2-prod");
    eventually(|| k.conditions("sg2-prod"), "PendingDeletion/AnchorDeleted");
    assert_contains(&k.messages("sg2-prod"), &k.annotation("sg2-prod", DELETE_AFTER));
    assert_eq!(k.tree_labels("sg2-prod"), "sg2-prod=0 sg2=1");
    let service = json!({"spec": {"ports": [{"port": 80}]}});
    assert_refused(owner.try_create(SERVICE, "sg2-prod/web", service), 403, "exceeded quota");

    undelete().success();
    assert_eq!(k.annotation("sg2-prod", DELETE_AFTER), "");
    assert_eq!(k.get(ANCHOR, "sg2/sg2-prod")["spec"]["labels"], labels);
    assert_eq!(k.get(SECRET, "sg2-prod/data"), data);
    eventually(|| k.conditions("sg2-prod"), "");
}

#[test]
fn reparenting_by_anchors_keeps_the_data_in_either_order() {
    let k = shared();
    ["sg3", "sg3-other"].iter().for_each(|name| k.namespace(name));
    k.annotate(NAMESPACE, "sg3", GRACE, Some("1h"));
    for (parent, child) in
        [("sg3", "sg3-a"), ("sg3", "sg3-b"), ("sg3-a", "sg3-x"), ("sg3-x", "sg3-y")]
    {
        k.subnamespace(parent, child);
    }
    let data = k.create(SECRET, "sg3-x/data", json!({}));
    let stranger = k.admin_of("sg3-other", "sg3-stranger");

    k.start_grace("sg3-a", "sg3-x");
    let theft = stranger.try_create(ANCHOR, "sg3-other/sg3-x", json!({}));
    assert_refused(theft, 401, "not authorized to modify the subtree of sg3");
    k.subnamespace("sg3-b", "sg3-x");
    eventually(|| k.tree_labels("sg3-y"), "sg3-y=0 sg3-x=1 sg3-b=2 sg3=3");

    k.create(ANCHOR, "sg3-a/sg3-x", json!({}));
    eventually(|| k.anchor_state("sg3-a/sg3-x"), "Conflict False Reparenting");
    k.delete(ANCHOR, "sg3-b/sg3-x");
    eventually(|| k.anchor_state("sg3-a/sg3-x"), "Ok True Ready");
    eventually(|| k.exists(ANCHOR, "sg3-b/sg3-x"), false);
    assert_eq!(
        (k.get(SECRET, "sg3-x/data"), k.annotation("sg3-x", DELETE_AFTER)),
        (data, String::new())
    );
}

#[test]
fn a_namespace_is_deleted_at_its_deadline_unless_something_is_below_it() {
    let k = shared();
    k.create(NAMESPACE, "sg4", json!({"metadata": {"labels": {GRACE: "1s"}}}));
    k.subnamespace("sg4", "sg4-a");
    k.chain(&["sg4-a", "sg4-full"]);
    k.start_grace("sg4", "sg4-a");
    eventually(
        || k.messages("sg4-a").contains(r#"held up, since namespace "sg4-full" is below it"#),
        true,
    );
    k.set_parent("sg4-full", "sg4");
    eventually(|| k.exists(NAMESPACE, "sg4-a"), false);
    assert_contains(&k.hns("undelete sg4-a").stderr, "only a backup can bring it back");
}
