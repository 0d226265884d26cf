//! What holds, and what goes on, with no replica answering.

use std::thread;

use crate::harness::*;

#[test]
fn copies_and_the_tree_stay_protected_and_teams_keep_working() {
    let mut k = exclusive();
    k.chain(&["u1-a", "u1-b"]);
    k.config_map("u1-a/x", "", json!({}));
    k.subnamespace("u1-b", "u1-c");
    eventually(|| k.origin(CONFIG_MAP, "u1-b/x"), "u1-a");
    let user = k.admin_of("u1-b", "u1");
    k.allow("u1", "/namespaces", "");
    k.start(&["--excluded-namespace=u1-excluded"]);
    k.stop();

    let modified = r#"cannot modify object propagated from namespace "u1-a""#;
    let owner = json!([{"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": "1"}]);
    for (patch, fragment) in [
        (json!({"data": {"k": "mine"}}), modified),
        (json!({"data": null}), modified),
        (json!({"immutable": true}), modified),
        (json!({"metadata": {"labels": {"a": "b"}}}), modified),
        (json!({"metadata": {"annotations": {"a": "b"}}}), modified),
        (json!({"metadata": {"ownerReferences": owner}}), "a copy can have no owner"),
        (json!({"metadata": {"labels": {INHERITED_FROM: null}}}), "cannot modify the label"),
    ] {
        assert_refused(user.try_patch(CONFIG_MAP, "u1-b/x", patch), 403, fragment);
    }
    assert_refused(
        user.try_delete(CONFIG_MAP, "u1-b/x"),
        403,
        "cannot delete object propagated from namespace",
    );
    let tree_label = json!({"metadata": {"labels": {"x.tree.hnc.x-k8s.io/depth": "1"}}});
    assert_refused(user.try_patch(NAMESPACE, "u1-b", tree_label.clone()), 403, "tree label");
    assert_refused(user.try_create(NAMESPACE, "u1-new", tree_label), 403, "tree label");

    let forged = json!({"metadata": {"labels": {INHERITED_FROM: "u1-a"}}});
    let annotated = json!({"metadata": {"annotations": {SUBNAMESPACE_OF: "u1-a"}}});
    for refused in [
        user.try_create(CONFIG_MAP, "u1-b/forged", forged.clone()),
        user.try_set_parent("u1-b", ""),
        user.try_delete(HIERARCHY, "u1-b/hierarchy"),
        user.try_create(ANCHOR, "u1-b/u1-new", json!({})),
        user.try_delete(ANCHOR, "u1-b/u1-c"),
        user.try_patch(NAMESPACE, "u1-c", annotated.clone()),
        user.try_create(NAMESPACE, "u1-new", annotated),
        user.try_delete(NAMESPACE, "u1-b"),
    ] {
        assert_refused(refused, 500, "failed calling webhook");
    }

    user.config_map("u1-b/own", "", json!({}));
    assert_refused(user.try_patch(CONFIG_MAP, "u1-b/own", forged), 403, "cannot modify the label");
    user.label(CONFIG_MAP, "u1-b/own", "edited", Some("yes"));
    user.delete(CONFIG_MAP, "u1-b/own");
    for name in ["u1-plain", "u1-excluded"] {
        user.namespace(name);
        user.label(NAMESPACE, name, "edited", Some("yes"));
    }
    eventually(|| user.try_delete(NAMESPACE, "u1-excluded").is_ok(), true);
}

#[test]
fn teardown_is_never_blocked() {
    let mut k = exclusive();
    let gadget = Kind("example.com/v1", "gadgets", "Gadget");
    k.define(gadget);
    k.configure(json!([{"resource": "configmaps"}, {"resource": "gadgets"}]));
    k.chain(&["u2-a", "u2-b"]);
    k.chain(&["u2-a", "u2-c"]);
    k.create(gadget, "u2-a/x", json!({}));
    k.config_map("u2-a/x", "", json!({}));
    k.create(QUOTA, "u2-b/q", json!({"spec": {"hard": {"pods": 1}}}));
    let contents = [
        (CONFIG_MAP, "u2-b/x"),
        (HIERARCHY, "u2-b/hierarchy"),
        (QUOTA, "u2-b/q"),
        (RESOURCE_QUOTA, "u2-b/hrq.hnc.x-k8s.io"),
    ];
    for (kind, address) in contents {
        eventually(|| k.exists(kind, address), true);
        k.allow(
            "u2",
            &format!("{}/{}", kind.0.rsplit_once('/').unwrap_or_default().0, kind.1),
            "u2-b",
        );
    }
    eventually(
        || k.dry_run().try_delete(gadget, "u2-c/x").is_err_and(|refusal| refusal.code == 403),
        true,
    );
    k.delete(NAMESPACE, "u2-b");
    eventually(
        || k.get(NAMESPACE, "u2-b")["metadata"]["labels"]["coppice.dev/terminating"].take(),
        "true",
    );
    k.stop();

    // Kubernetes starts to empty the namespace after five seconds, and may be first.
    for (kind, address) in contents {
        let refusal = || {
            k.as_user("u2")
                .try_delete(kind, address)
                .err()
                .filter(|r| r.code != 404 && !r.message.contains("cannot delete resource"))
        };
        assert_eq!(refusal().and_then(|_| refusal()), None);
    }
    k.delete(CRD, "gadgets.example.com");
    eventually(|| [k.exists(NAMESPACE, "u2-b"), k.exists(CRD, "gadgets.example.com")], [false; 2]);
}

#[test]
fn a_replica_that_hangs_is_no_worse_than_one_that_is_gone() {
    let mut k = exclusive();
    let busy: Vec<String> = (0..6).map(|i| format!("u3-{i}")).collect();
    k.namespace("u3");
    k.namespace("u3-bystander");
    k.create(QUOTA, "u3/q", json!({"spec": {"hard": {"configmaps": "50"}}}));
    busy.iter().for_each(|name| k.subnamespace("u3", name));
    let owner = k.tenant("u3-team", json!({}));
    let api: Api = k.clone();
    let at_once = |attempts: &[&(dyn Fn() -> Result<Value, Refusal> + Sync)]| {
        thread::scope(|scope| {
            let threads: Vec<_> = attempts.iter().map(|attempt| scope.spawn(attempt)).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect::<Vec<_>>()
        })
    };

    signal(k.controller.as_ref().unwrap(), Signal::STOP);
    let copy = json!({"metadata": {"labels": {INHERITED_FROM: "u3"}}});
    let spec = |spec: Value| json!({"spec": spec});
    thread::scope(|scope| {
        // More namespaces than the API server has workers for quotas.
        for name in busy.iter().map(String::as_str).chain(["u3-bystander"]) {
            let api = &api;
            scope.spawn(move || api.config_map(&format!("{name}/counted"), "", json!({})));
        }
        scope.spawn(|| api.namespace("u3-plain"));
        scope.spawn(|| api.label(NAMESPACE, "u3", "edited", Some("yes")));
        let refused = at_once(&[
            &|| {
                api.try_patch(
                    HIERARCHY,
                    "u3-0/hierarchy",
                    spec(json!({"allowCascadingDeletion": true})),
                )
            },
            &|| api.try_delete(HIERARCHY, "u3-0/hierarchy"),
            &|| api.try_create(ANCHOR, "u3/u3-new", json!({})),
            &|| api.try_delete(ANCHOR, "u3/u3-0"),
            &|| api.try_delete(NAMESPACE, "u3-bystander"),
            &|| api.try_patch(CONFIG, "config", spec(json!({"resources": []}))),
            &|| api.try_create(CONFIG_MAP, "u3-0/copy", copy.clone()),
            &|| api.try_patch(QUOTA, "u3/q", spec(json!({"hard": {"configmaps": "51"}}))),
            &|| api.try_patch(TENANT, "u3-team", spec(json!({"cordoned": true}))),
            &|| owner.try_create(NAMESPACE, "u3-team-new", json!({})),
        ]);
        refused
            .into_iter()
            .for_each(|result| assert_refused(result, 500, "failed calling webhook"));
    });

    k.start(&["--quota-failure-policy=Fail"]);
    k.stop();
    let counted = |name: &str| api.try_create(CONFIG_MAP, &format!("u3-0/{name}"), json!({}));
    let mut attempts = 0..;
    eventually(|| counted(&format!("a{}", attempts.next().unwrap())).is_err(), true);
    k.start(&["--quota-failure-policy=Fail"]);
    signal(k.controller.as_ref().unwrap(), Signal::STOP);
    let secret = || api.dry_run().try_create(SECRET, "u3-bystander/uncounted", json!({}));
    let mut results = at_once(&[&|| counted("strict"), &secret]);
    results.pop().unwrap().unwrap();
    assert_refused(results.pop().unwrap(), 500, "failed calling webhook");
}
