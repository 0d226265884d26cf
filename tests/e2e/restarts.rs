//! What must survive the controller stopping, and the CRDs going.

use crate::harness::*;

#[test]
fn a_restart_writes_nothing() {
    let mut k = Cluster::new();
    k.start(&[]);
    k.configure(
        ["configmaps", "networkpolicies", "services", "jobs"]
            .map(|r| json!({"resource": r}))
            .into(),
    );
    k.chain(&["r", "full", "leaf"]);
    k.chain(&["gone", "orphan"]);
    k.bind("gone/bob", "view");
    eventually(|| k.origin(BINDING, "orphan/bob"), "gone");
    k.delete(NAMESPACE, "gone");
    k.bind("r/alice", "admin");
    k.create(NETWORK_POLICY, "r/deny", json!({}));
    k.create(SERVICE, "r/web", json!({"spec": {"type": "NodePort", "ports": [{"port": 80}]}}));
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": "task"}]});
    k.create(JOB, "r/task", json!({"spec": {"template": {"spec": pod}}}));
    k.config_map("full/clash", "", json!({}));
    k.exempt().config_map("r/clash", "", json!({}));
    k.exempt().config_map("r/frozen", "", json!({"propagate.hnc.x-k8s.io/select": "a!=b"}));
    k.exempt().create(ANCHOR, "r/default", json!({}));
    k.create(
        QUOTA,
        "r/all",
        json!({"spec": {"hard": {"pods": "1000m", "requests.memory": "1024Mi", "cpu": "1500u"}}}),
    );
    k.subnamespace("r", "sub");
    eventually(
        || {
            ["r", "full", "leaf"]
                .map(|ns| k.exists(RESOURCE_QUOTA, &format!("{ns}/hrq.hnc.x-k8s.io")))
        },
        [true; 3],
    );
    eventually(|| k.get(QUOTA, "r/all")["status"]["used"]["pods"].take(), "0");

    // Everything has been reported once the summary has the last event, and the final counts.
    eventually(|| k.messages("orphan").contains("create it"), true);
    eventually(|| k.events("r").lines().count() + k.events("full").lines().count(), 3);
    let copies = || {
        let resources = k.get(CONFIG, "config")["status"]["resources"].take();
        resources
            .as_array()
            .unwrap()
            .iter()
            .map(|r| r["numPropagatedObjects"].as_u64().unwrap())
            .sum::<u64>()
    };
    eventually(copies, 15);
    eventually(|| k.config_conditions().matches(" (").count(), 4);
    let before = k.writes().len();

    for _ in 0..2 {
        k.start(&[]);
        // Work is taken in turns, so by the time that this is done, any from the start has begun.
        k.label(CONFIG_MAP, "r/clash", "round", Some(&k.writes().len().to_string()));
        let round =
            |address: &str| k.get(CONFIG_MAP, address)["metadata"]["labels"]["round"].take();
        eventually(
            || [round("leaf/clash"), round("sub/clash")],
            [round("r/clash"), round("r/clash")],
        );
    }
    let writes = |k: &Cluster| {
        let mut writes = k.writes().split_off(before);
        writes.sort();
        writes
    };
    let (leaf, sub) = ("update configmaps leaf/clash", "update configmaps sub/clash");
    eventually(|| writes(&k), [leaf, leaf, sub, sub]);
}

#[test]
fn what_changed_while_it_was_down_is_caught_up() {
    let mut k = exclusive();
    k.chain(&["r1-a", "r1-b"]);
    k.subnamespace("r1-a", "r1-doomed");
    ["r1-a/edited", "r1-a/deleted"]
        .iter()
        .for_each(|source| k.config_map(source, "old", json!({})));
    k.flush("r1-a", "r1-b");
    eventually(|| k.list(CONFIG_MAP, "r1-b").len(), 2);

    k.stop();
    k.patch(CONFIG_MAP, "r1-a/edited", json!({"data": {"k": "new"}}));
    k.delete(CONFIG_MAP, "r1-a/deleted");
    k.exempt().create(ANCHOR, "r1-a/r1-new", json!({}));
    k.exempt().delete(ANCHOR, "r1-a/r1-doomed");
    k.start(&[]);

    for namespace in ["r1-b", "r1-new"] {
        let values = || {
            k.list(CONFIG_MAP, namespace).iter().map(|c| text(&c["data"]["k"])).collect::<Vec<_>>()
        };
        eventually(values, ["new"]);
    }
    eventually(|| k.exists(NAMESPACE, "r1-doomed"), false);
}

#[test]
fn deleting_the_crds_in_any_order_loses_no_namespace_and_no_copy() {
    let mut k = Cluster::new();
    k.start(&[]);
    let [hierarchies, anchors, config] =
        ["hierarchyconfigurations", "subnamespaceanchors", "hncconfigurations"];
    let quotas = "hierarchicalresourcequotas";
    let orders = [
        [hierarchies, anchors, config, quotas],
        [anchors, quotas, config, hierarchies],
        [quotas, config, hierarchies, anchors],
    ];
    for (round, order) in orders.into_iter().enumerate() {
        let names = ["root", "sub", "leaf", "full"].map(|name| format!("{name}{round}"));
        let [root, sub, leaf, full] = names.each_ref().map(String::as_str);
        k.configure(json!([{"resource": "configmaps"}]));
        k.chain(&[root, full]);
        k.try_set_spec(root, json!({"allowCascadingDeletion": true})).unwrap();
        k.bind(&format!("{root}/alice"), "view");
        k.config_map(&format!("{root}/alice"), "", json!({}));
        k.subnamespace(root, sub);
        k.subnamespace(sub, leaf);
        k.flush(root, full);
        // A record that outlasts the others shows what is going on.
        k.patch(
            HIERARCHY,
            &format!("{full}/hierarchy"),
            json!({"metadata": {"finalizers": ["example.com/hold"]}}),
        );
        let snapshot = |k: &Api| {
            let of = |ns: &str| {
                [
                    json!([k.uid(NAMESPACE, ns), k.get(NAMESPACE, ns)["metadata"]["labels"]]),
                    k.get(BINDING, &format!("{ns}/alice")),
                    k.get(CONFIG_MAP, &format!("{ns}/alice")),
                ]
            };
            [sub, leaf, full].map(of)
        };
        let before = snapshot(&k);

        for plural in order {
            let name = format!("{plural}.hnc.x-k8s.io");
            k.delete(CRD, &name);
            if plural == hierarchies {
                eventually(|| k.conditions(full), "ActivitiesHalted/DeletingCRD");
                k.patch(
                    HIERARCHY,
                    &format!("{full}/hierarchy"),
                    json!({"metadata": {"finalizers": null}}),
                );
            }
            eventually(|| k.exists(CRD, &name), false);
        }
        assert_eq!(snapshot(&k), before);
        eventually(
            || {
                k.get(NAMESPACE, full)["metadata"]["annotations"]["coppice.dev/expected-parent"]
                    .take()
            },
            root,
        );

        // The same process takes up its work again, and subnamespaces still know their parents.
        k.install();
        eventually(|| k.conditions(leaf), "BadConfiguration/SubnamespaceAnchorMissing");
        k.subnamespace(sub, leaf);
        eventually(|| k.conditions(full), "BadConfiguration/ParentNotRestored");
        k.set_parent(full, root);
        eventually(|| k.conditions(full), "");
        eventually(|| k.get(NAMESPACE, full)["metadata"]["annotations"].take(), Value::Null);
        eventually(|| snapshot(&k), before);
    }
}
