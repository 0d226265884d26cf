//! The steps that conditions and refusals advise, each taken as it is worded.

use crate::harness::{
    packages::{crd, operator},
    *,
};

const PROTECT: &str = "coppice.dev/protect";
const GRACE: &str = "coppice.dev/deletion-grace";
const ALL: &str = "propagate.hnc.x-k8s.io/all";
const NONE: &str = "propagate.hnc.x-k8s.io/none";
const SELECT: &str = "propagate.hnc.x-k8s.io/select";
const TREE_SELECT: &str = "propagate.hnc.x-k8s.io/treeSelect";

/// The message of an object's `Ready` condition.
fn ready_message(k: &Api, kind: Kind, address: &str) -> String {
    text(&k.get(kind, address)["status"]["conditions"][0]["message"])
}

/// Why the deletion would be refused, or nothing if it would pass.
fn objection(k: &Api, kind: Kind, address: &str) -> String {
    k.dry_run().try_delete(kind, address).err().map(|it| it.message).unwrap_or_default()
}

fn is_active(k: &Api, namespace: &str) -> bool {
    k.get(NAMESPACE, namespace)["status"]["phase"] == "Active"
}

fn pinning(key: &str, value: &str) -> Value {
    json!({"namespaceOptions": {"additionalMetadata": {"labels": {key: value}}}})
}

#[test]
fn a_broken_tree_is_mended() {
    let k = shared();
    let mends = |namespace: &str, advice: &str, step: &dyn Fn()| {
        eventually_contains(|| k.messages(namespace), advice);
        step();
        eventually(|| k.conditions(namespace), "");
    };
    for name in ["wo1", "wo1-orphan", "wo1-stray", "wo1-labelled"] {
        k.namespace(name);
    }

    k.exempt().set_parent("wo1-orphan", "wo1-late");
    mends("wo1-orphan", "does not exist; create it", &|| k.namespace("wo1-late"));

    k.exempt().set_parent("wo1-stray", "kube-public");
    mends("wo1-stray", "is an unmanaged namespace; change the parent", &|| {
        k.set_parent("wo1-stray", "wo1");
    });

    // A subnamespace's parent is not in its spec, so the refusal has to lead on.
    for (name, parent) in [("wo1-a", "wo1-gone"), ("wo1-b", "kube-public")] {
        k.namespace(name);
        k.exempt().annotate(NAMESPACE, name, SUBNAMESPACE_OF, Some(parent));
        mends(name, "change the parent", &|| {
            assert_refused(k.try_set_parent(name, "wo1"), 409, "`kubectl hns reparent`");
            k.hns(&format!("reparent {name} --parent wo1")).success();
        });
    }

    let restored = json!({"metadata": {"labels": {"wo1.tree.hnc.x-k8s.io/depth": "1"}}});
    k.create(NAMESPACE, "wo1-restored", restored);
    mends("wo1-restored", "remove the annotation coppice.dev/expected-parent", &|| {
        k.annotate(NAMESPACE, "wo1-restored", "coppice.dev/expected-parent", None);
    });

    let unmanaged = json!({"labels": [{"key": "other", "value": "x"}]});
    k.exempt().try_set_spec("wo1-labelled", unmanaged).unwrap();
    mends("wo1-labelled", "Correct or remove the entry", &|| {
        k.patch(HIERARCHY, "wo1-labelled/hierarchy", json!({"spec": {"labels": null}}));
    });

    let depth = "wo1-org.tree.hnc.x-k8s.io/depth";
    let external =
        json!({"annotations": {"hnc.x-k8s.io/managed-by": "other"}, "labels": {depth: "deep"}});
    k.create(NAMESPACE, "wo1-external", json!({"metadata": external}));
    mends("wo1-external", "until it is corrected", &|| {
        k.label(NAMESPACE, "wo1-external", depth, Some("1"));
    });

    k.exempt().create(QUOTA, "wo1-stray/q", json!({"spec": {"hard": {"pods": "1e1.5"}}}));
    mends("wo1-stray", "It limits nothing until it is corrected", &|| {
        k.patch(QUOTA, "wo1-stray/q", json!({"spec": {"hard": {"pods": "30"}}}));
    });

    k.exempt().create(ANCHOR, "wo1/kube-public", json!({}));
    eventually_contains(|| ready_message(k, ANCHOR, "wo1/kube-public"), "delete this anchor");
    k.delete(ANCHOR, "wo1/kube-public");
    eventually(|| k.exists(ANCHOR, "wo1/kube-public"), false);
}

#[test]
fn an_owner_deletes_namespaces_from_the_bottom_up() {
    let k = shared();
    let owner = k.tenant("wo2", json!({}));
    for name in ["wo2-top", "wo2-full"] {
        owner.namespace(name);
    }
    k.subnamespace("wo2-top", "wo2-mid");
    k.subnamespace("wo2-mid", "wo2-leaf");
    k.chain(&["wo2-top", "wo2-full"]);
    let refusal = |kind: Kind, address: &str| objection(&owner, kind, address);

    eventually_contains(
        || refusal(NAMESPACE, "wo2-top"),
        "contains subnamespaces; delete them first",
    );
    eventually_contains(
        || refusal(NAMESPACE, "wo2-mid"),
        r#"delete its anchor in "wo2-top" instead"#,
    );
    eventually_contains(|| refusal(ANCHOR, "wo2-top/wo2-mid"), "delete its children first");
    for anchor in ["wo2-mid/wo2-leaf", "wo2-top/wo2-mid"] {
        eventually(|| owner.try_delete(ANCHOR, anchor).err(), None);
    }

    eventually_contains(
        || refusal(NAMESPACE, "wo2-top"),
        r#"move the namespaces below "wo2-top" first"#,
    );
    eventually(|| owner.try_set_parent("wo2-full", "wo2").err(), None);
    eventually(|| refusal(NAMESPACE, "wo2-top"), "");
}

#[test]
fn a_safeguard_is_lifted_where_the_refusal_says() {
    let k = shared();
    k.namespace("wo3");
    k.subnamespace("wo3", "wo3-a");
    k.subnamespace("wo3", "wo3-b");
    k.try_set_spec("wo3", json!({"allowCascadingDeletion": true})).unwrap();
    let refusal = || objection(k, NAMESPACE, "wo3");

    k.label(NAMESPACE, "wo3", PROTECT, Some("subtree"));
    eventually_contains(refusal, r#"anyone who may update Namespace "wo3" can lift that"#);
    k.allow("wo3-editor", "/namespaces", "wo3");
    k.as_user("wo3-editor").label(NAMESPACE, "wo3", PROTECT, None);
    eventually(refusal, "");

    // The key is not on the first subnamespace.
    k.label(NAMESPACE, "wo3-b", GRACE, Some("1h"));
    eventually_contains(refusal, r#""wo3-b" has coppice.dev/deletion-grace"#);
    assert_contains(&refusal(), "or remove that key");
    k.label(NAMESPACE, "wo3-b", GRACE, None);
    eventually(refusal, "");

    k.label(NAMESPACE, "wo3", GRACE, Some("1h"));
    eventually_contains(refusal, "delete their anchors and then them first");
    for name in ["wo3-a", "wo3-b"] {
        k.delete(ANCHOR, &format!("wo3/{name}"));
        eventually(|| k.conditions(name), "PendingDeletion/AnchorDeleted");
        k.delete(NAMESPACE, name);
    }
    eventually(refusal, "");

    // What a Tenant has pinned outlasts it.
    k.tenant("wo3-team", pinning(PROTECT, "self"));
    k.subnamespace("wo3-team", "wo3-sub");
    k.delete(TENANT, "wo3-team");
    eventually(|| k.exists(TENANT, "wo3-team"), false);
    let routes = [(NAMESPACE, "wo3-team"), (ANCHOR, "wo3-team/wo3-sub")];
    for (kind, address) in routes {
        eventually_contains(|| objection(k, kind, address), "create it again without the key");
    }
    k.create(TENANT, "wo3-team", json!({"spec": {}}));
    eventually(|| objection(k, ANCHOR, "wo3-team/wo3-sub"), "");
}

#[test]
fn a_tenant_gets_its_root() {
    let k = shared();
    let create = |name: &str, spec: Value| {
        k.create(TENANT, name, json!({"spec": spec}));
    };
    let respec = |name: &str, spec: Value| {
        k.patch(TENANT, name, json!({"spec": spec}));
    };
    let mends = |name: &str, advice: &str, step: &dyn Fn()| {
        eventually_contains(|| ready_message(k, TENANT, name), advice);
        step();
        eventually(|| k.readiness(TENANT, name), "True Ready");
    };

    create("wo4-retired", json!({"retired": true}));
    mends("wo4-retired", "unset spec.retired", &|| {
        respec("wo4-retired", json!({"retired": null}));
    });

    create("wo4-early", json!({"parent": "wo4"}));
    mends("wo4-early", "does not exist or has no root; mend that", &|| create("wo4", json!({})));

    k.exempt().create(TENANT, "wo4-system", json!({"spec": {"root": "zwo4"}}));
    mends("wo4-system", "recreate the Tenant with another root", &|| {
        k.delete(TENANT, "wo4-system");
        eventually(|| k.exists(TENANT, "wo4-system"), false);
        create("wo4-system", json!({}));
    });

    k.chain(&["wo4", "wo4-full"]);
    create("wo4-full", json!({"adoptRoot": true}));
    mends("wo4-full", "move the namespace out of it", &|| k.set_parent("wo4-full", ""));

    k.subnamespace("wo4", "wo4-sub");
    create("wo4-sub", json!({"adoptRoot": true}));
    mends("wo4-sub", "set spec.parent to that", &|| respec("wo4-sub", json!({"parent": "wo4"})));

    respec("wo4-sub", json!({"parent": null}));
    mends("wo4-sub", "`kubectl hns release`", &|| {
        k.hns("release wo4-sub").success();
    });

    k.chain(&["wo4-outer", "wo4-full"]);
    create("wo4-outer", json!({"adoptRoot": true}));
    mends("wo4-outer", r#"tenant "wo4-full", whose spec.parent must say so"#, &|| {
        respec("wo4-full", json!({"parent": "wo4-outer"}));
    });
    eventually(|| k.readiness(TENANT, "wo4-full"), "True Ready");
}

#[test]
fn a_tenants_deletion_is_finished_or_called_off() {
    let k = shared();
    let (retain, keep) = (json!({"deletionPolicy": "Retain"}), "set spec.deletionPolicy to Retain");
    let unpin = json!({"namespaceOptions": null});
    for (name, mut spec, advice, step, is_kept) in [
        ("wo5-lifted", pinning(PROTECT, "self"), "can lift that. Do so", &unpin, false),
        ("wo5-protected", pinning(PROTECT, "self"), keep, &retain, true),
        ("wo5-graced", pinning(GRACE, "1h"), keep, &retain, true),
    ] {
        spec["deletionPolicy"] = json!("Delete");
        k.tenant(name, spec);
        k.delete(TENANT, name);
        eventually_contains(|| ready_message(k, TENANT, name), advice);
        k.patch(TENANT, name, json!({"spec": step}));
        eventually(|| (k.exists(TENANT, name), is_active(k, name)), (false, is_kept));
    }

    for (name, advice, is_kept) in
        [("wo5-razed", "delete these namespaces", false), ("wo5-spared", keep, true)]
    {
        let inner = format!("{name}-inner");
        k.tenant(name, json!({"deletionPolicy": "Delete"}));
        k.tenant(&inner, json!({"parent": name}));
        k.delete(TENANT, name);
        eventually_contains(|| ready_message(k, TENANT, name), advice);
        if is_kept {
            k.patch(TENANT, name, json!({"spec": retain}));
        } else {
            k.delete(NAMESPACE, &inner);
        }
        eventually(|| (k.exists(TENANT, name), is_active(k, name)), (false, is_kept));
    }
}

#[test]
fn what_why_advises_brings_a_copy_or_takes_it_away() {
    let k = shared();
    k.chain(&["wo6", "wo6-child"]);
    let user = k.admin_of("wo6", "wo6-admin");
    let why = |name: &str| k.coppice(&format!("why cm/{name} -n wo6-child")).stdout;
    let annotated = |annotations: Value| json!({"annotations": annotations});
    let description = "openshift.io/description";
    let cases = [
        (
            "shy",
            annotated(json!({NONE: "true"})),
            "Remove that annotation",
            annotated(json!({NONE: null})),
        ),
        (
            "described",
            annotated(json!({description: "x"})),
            "Remove that annotation",
            annotated(json!({description: null})),
        ),
        (
            "picky",
            annotated(json!({SELECT: "tier=x"})),
            "Change that annotation",
            annotated(json!({SELECT: "!tier"})),
        ),
        (
            "garbled",
            annotated(json!({TREE_SELECT: "a,"})),
            "Correct that annotation",
            annotated(json!({TREE_SELECT: "wo6-child"})),
        ),
        (
            "held",
            json!({"finalizers": ["example.com/hold"]}),
            "Remove its finalizers",
            json!({"finalizers": null}),
        ),
    ];
    for (name, metadata, advice, step) in cases {
        let (source, copy) = (format!("wo6/{name}"), format!("wo6-child/{name}"));
        k.exempt().create(CONFIG_MAP, &source, json!({"metadata": metadata}));
        assert_contains(&why(name), advice);
        user.patch(CONFIG_MAP, &source, json!({"metadata": step}));
        eventually(|| k.origin(CONFIG_MAP, &copy), "wo6");
    }
    eventually(|| k.conditions("wo6"), "");

    // A source may have only one selector.
    for (name, annotations, advice) in [
        ("plain", json!({}), "with the annotation propagate.hnc.x-k8s.io/treeSelect there"),
        ("eager", json!({ALL: "true"}), "in place of its other selector"),
    ] {
        let (source, copy) = (format!("wo6/{name}"), format!("wo6-child/{name}"));
        user.config_map(&source, "", annotations);
        eventually(|| k.origin(CONFIG_MAP, &copy), "wo6");
        assert_contains(&why(name), advice);
        let step = annotated(json!({ALL: null, TREE_SELECT: "!wo6-child"}));
        user.patch(CONFIG_MAP, &source, json!({"metadata": step}));
        eventually(|| k.origin(CONFIG_MAP, &copy), "none");
    }

    assert_refused(user.try_delete(CONFIG_MAP, "wo6-child/shy"), 403, "delete it there");
    user.delete(CONFIG_MAP, "wo6/shy");
    eventually(|| k.origin(CONFIG_MAP, "wo6-child/shy"), "none");
}

#[test]
fn an_install_gets_its_package() {
    const KIND: Kind = Kind("example.com/v1", "wayouts", "WayOut");
    let k = shared();
    let mends = |address: &str, advice: &str, step: &dyn Fn()| {
        eventually_contains(|| ready_message(k, INSTALL, address), advice);
        step();
        eventually(|| k.readiness(INSTALL, address), "True Ready");
    };
    let objects = |image: &str| [vec![crd(KIND, &[])], operator(KIND, image)].concat();

    k.ask_for("wo7/x", "wo.1.0.0");
    mends("wo7/x", "ask an administrator to publish it", &|| {
        k.publish("wo.1.0.0", &objects("one"), json!({}));
    });

    k.ask_for("wo7/x", "wo.9.0.0");
    mends("wo7/x", "this namespace may install 1.0.0", &|| k.ask_for("wo7/x", "wo.1.0.0"));

    k.publish("wo.2.0.0", &operator(KIND, "two"), json!({}));
    eventually_contains(
        || ready_message(k, PACKAGE, "wo.2.0.0"),
        "Delete it, and publish it again",
    );
    k.delete(PACKAGE, "wo.2.0.0");
    eventually(|| k.exists(PACKAGE, "wo.2.0.0"), false);
    k.publish("wo.2.0.0", &objects("two"), json!({}));
    eventually(|| k.readiness(PACKAGE, "wo.2.0.0"), "True Published");

    k.ask_for("wo7/rival", "wo.2.0.0");
    mends("wo7/rival", "change or delete that one", &|| k.delete(INSTALL, "wo7/x"));

    k.chain(&["wo7-org", "wo7-team"]);
    k.config_map("wo7-org/operator", "theirs", json!({}));
    eventually(|| k.origin(CONFIG_MAP, "wo7-team/operator"), "wo7-org");
    k.ask_for("wo7-team/x", "wo.2.0.0");
    mends("wo7-team/x", "rename or exclude it there", &|| {
        k.annotate(CONFIG_MAP, "wo7-org/operator", TREE_SELECT, Some("!wo7-team"));
    });
}

#[test]
fn a_moves_blockers_are_cleared() {
    let k = shared();
    k.tenant("wo8", json!({}));
    k.ask_for("wo8/x", "wo-unpublished.1.0.0");
    let uid = k.uid(NAMESPACE, "wo8");
    let owner = json!({"apiVersion": "v1", "kind": "Namespace", "name": "wo8", "uid": uid});
    k.create(NAMESPACE, "wo8-owned", json!({"metadata": {"ownerReferences": [owner]}}));
    let advice = ["add --tenant wo8", "or delete the install", "remove its ownerReferences"];

    // Other tests' kinds come and go, and may add blockers of their own.
    let given = |flags: &str| {
        let plan = k.coppice(&format!("move wo8 {flags}")).stdout;
        plan.contains("Plan: ").then(|| advice.map(|it| plan.contains(it)))
    };
    eventually(|| given("--dry-run"), Some([true; 3]));
    k.uninstall_package("wo8/x");
    k.patch(NAMESPACE, "wo8-owned", json!({"metadata": {"ownerReferences": null}}));
    eventually(|| given("--dry-run --tenant wo8"), Some([false; 3]));
}
