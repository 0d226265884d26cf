//! What is left when a Tenant goes, and how it comes back.

use super::*;

#[test]
fn the_namespaces_keep_their_restrictions_until_an_administrator_releases_them() {
    let k = shared();
    let mut spec = restricted();
    spec["preventDeletion"] = json!(true);
    let owner = k.tenant("td1", spec);
    owner.join("td1-a");
    assert_refused(k.try_delete(TENANT, "td1"), 403, "spec.preventDeletion is set");
    k.respec("td1", json!({"preventDeletion": false})).unwrap();
    k.delete(TENANT, "td1");
    eventually(|| owner.is_admin_of("td1-a") || owner.may("create", "/namespaces", ""), false);

    k.subnamespace("td1-a", "td1-later");
    let all = ["td1", "td1-a", "td1-later"];
    assert_eq!(all.map(|ns| k.is_restricted(ns, "td1") && k.tenant_of(ns) == "td1"), [true; 3]);

    k.label(NAMESPACE, "td1", ROOT_OF, None);
    let leftovers = |ns: &str| {
        [NETWORK_POLICY, LIMIT_RANGE, RESOURCE_QUOTA].map(|kind| k.list(kind, ns)).concat()
    };
    eventually(|| all.map(leftovers).concat(), Vec::<Value>::new());
    eventually(|| all.map(|ns| k.tenant_of(ns)), [""; 3]);
}

#[test]
fn the_delete_policy_takes_the_subtree_past_a_stuck_namespace_but_spares_a_nested_tenant() {
    let k = shared();
    let owner = k.tenant("td2", json!({"deletionPolicy": "Delete"}));
    owner.join("td2-full");
    owner.subnamespace("td2-full", "td2-stuck");
    let held = json!({"finalizers": ["example.com/hold"], "annotations": {"propagate.hnc.x-k8s.io/none": "true"}});
    k.create(CONFIG_MAP, "td2-stuck/held", json!({"metadata": held}));
    k.tenant("td2-inner", json!({"parent": "td2"}));

    k.delete(TENANT, "td2");
    eventually(|| k.is_going("td2-full") && k.is_going("td2-stuck"), true);
    eventually(|| k.readiness(TENANT, "td2"), "False NestedTenantsRemain");
    assert!(!k.is_going("td2") && !k.is_going("td2-inner"));
    k.respec("td2-inner", json!({"parent": null})).unwrap();
    eventually(|| k.is_going("td2") && !k.exists(TENANT, "td2"), true);
    assert!(!k.is_going("td2-inner"));

    // Another operator's finalizer is left to it.
    k.patch(CONFIG_MAP, "td2-stuck/held", json!({"metadata": {"finalizers": null}}));
}

#[test]
fn a_backup_with_new_uids_restores_in_any_order() {
    let k = shared();
    let mut spec = restricted();
    spec["permissions"] = json!({"matchOwners": [{"matchLabels": {"team": "td3-t"}}]});
    k.create(
        TENANT_OWNER,
        "td3-ann",
        json!({"metadata": {"labels": {"team": "td3-t"}}, "spec": user("td3-ann")}),
    );
    let owner = k.tenant("td3-t", spec);
    owner.join("td3-full");
    owner.subnamespace("td3-full", "td3-sub");
    k.tenant("td3-inner", json!({"parent": "td3-t"})).join("td3-deep");
    let names = ["td3-t", "td3-full", "td3-sub", "td3-inner", "td3-deep"];
    let mut backup = vec![(TENANT_OWNER, k.get(TENANT_OWNER, "td3-ann"))];
    backup.extend(["td3-t", "td3-inner"].map(|name| (TENANT, k.get(TENANT, name))));
    for name in names {
        backup.push((NAMESPACE, k.get(NAMESPACE, name)));
        let kinds = [HIERARCHY, ANCHOR, BINDING, NETWORK_POLICY, LIMIT_RANGE, QUOTA];
        backup.extend(
            kinds
                .into_iter()
                .flat_map(|kind| k.list(kind, name).into_iter().map(move |o| (kind, o))),
        );
    }

    for seed in 0..4 {
        let at = |text: &str| text.replace("td3-", &format!("td3s{seed}-"));
        let mut left = backup.clone();
        fastrand::Rng::with_seed(seed).shuffle(&mut left);
        // Like a restore tool: it only creates, and tries again what lacked its namespace or its parent.
        let is_restored = |(kind, object): &(Kind, Value)| {
            let mut object: Value = serde_json::from_str(&at(&object.to_string())).unwrap();
            json_patch::merge(
                &mut object,
                &json!({"metadata": {"uid": null, "resourceVersion": null, "managedFields": null}}),
            );
            let address =
                ["namespace", "name"].map(|field| text(&object["metadata"][field])).join("/");
            let Err(refusal) = k.try_create(*kind, &address, object) else { return true };
            let is_derived = ["already exists", "cannot create objects with the label"];
            let is_early = ["not found", "does not exist", "is halted"];
            assert!(
                is_derived.iter().chain(&is_early).any(|why| refusal.message.contains(why)),
                "{refusal:?}"
            );
            is_derived.iter().any(|why| refusal.message.contains(why))
        };
        eventually(|| (left.retain(|item| !is_restored(item)), left.len()).1, 0);

        eventually(|| k.tree_labels(&at("td3-sub")), at("td3-sub=0 td3-full=1 td3-t=2"));
        eventually(|| k.tree_labels(&at("td3-deep")), at("td3-deep=0 td3-inner=1 td3-t=2"));
        eventually(
            || ["td3-t", "td3-inner"].map(|t| k.readiness(TENANT, &at(t))),
            ["True Ready"; 2],
        );
        let is_whole = |ns: &str| {
            k.is_restricted(&at(ns), &at("td3-t")) && k.as_user(&at("td3-ann")).is_admin_of(&at(ns))
        };
        eventually(|| names.map(is_whole), [true; 5]);
        eventually(|| k.status(&at("td3-t"))["size"].take(), 5);
    }
}
