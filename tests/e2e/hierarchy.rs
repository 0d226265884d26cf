//! Parents, tree labels, managed keys and the conditions of a broken tree.

use crate::harness::*;

const TEAM: &str = "team.example.com/name";
const HALTED_ABOVE: &str = "ActivitiesHalted/AncestorHaltActivities";

fn entry(key: &str, value: &str) -> Value {
    json!([{"key": key, "value": value}])
}

#[test]
fn labels_and_children_follow_the_tree() {
    let k = shared();
    k.chain(&["h1-a", "h1-b", "h1-c"]);
    k.chain(&["h1-a", "h1-a2"]);
    assert_eq!(k.tree_labels("h1-c"), "h1-c=0 h1-b=1 h1-a=2");
    eventually(|| k.hierarchy("h1-a")["status"].take(), json!({"children": ["h1-a2", "h1-b"]}));

    k.set_parent("h1-b", "h1-a2");
    eventually(|| k.tree_labels("h1-c"), "h1-c=0 h1-b=1 h1-a2=2 h1-a=3");

    // Without its record a namespace is a root. The record returns, since there is a child to list.
    k.delete(HIERARCHY, "h1-b/hierarchy");
    eventually(|| k.tree_labels("h1-c"), "h1-c=0 h1-b=1");
    eventually(|| k.hierarchy("h1-b")["status"]["children"].take(), json!(["h1-c"]));
    eventually(|| k.hierarchy("h1-a2")["status"]["children"].take(), Value::Null);
}

#[test]
fn a_plain_namespace_gets_two_labels_and_nothing_else() {
    let k = shared();
    k.create(
        NAMESPACE,
        "h2",
        json!({"metadata": {"labels": {"hnc.x-k8s.io/testNamespace": "true"}}}),
    );
    let expected = json!({
        "kubernetes.io/metadata.name": "h2",
        "hnc.x-k8s.io/testNamespace": "true",
        "h2.tree.hnc.x-k8s.io/depth": "0",
        INCLUDED: "true",
    });
    eventually(|| k.get(NAMESPACE, "h2")["metadata"]["labels"].take(), expected);
    assert_eq!(k.hierarchy("h2"), Value::Null);
    assert_eq!(k.list(BINDING, "h2"), [] as [Value; 0]);
}

#[test]
fn unmanaged_namespaces_lose_the_included_label_and_get_no_other() {
    let k = shared();
    for name in ["excluded", "z-unmatched"] {
        k.exempt().create(NAMESPACE, name, json!({"metadata": {"labels": {INCLUDED: "true"}}}));
    }
    for name in [
        "excluded",
        "z-unmatched",
        "coppice-system",
        "kube-system",
        "kube-public",
        "kube-node-lease",
    ] {
        let expected = json!({"kubernetes.io/metadata.name": name});
        let labels = || {
            let mut labels = k.get(NAMESPACE, name)["metadata"]["labels"].take();
            labels.as_object_mut().unwrap().retain(|key, _| !key.starts_with("pod-security"));
            labels
        };
        eventually(labels, expected);
    }
}

#[test]
fn an_external_root_hands_down_its_own_tree_labels_and_managed_keys() {
    let k = shared();
    let metadata = json!({
        "annotations": {"hnc.x-k8s.io/managed-by": "other", TEAM: "note"},
        "labels": {"org.tree.hnc.x-k8s.io/depth": "3", "odd.tree.hnc.x-k8s.io/depth": "deep", TEAM: "blue"},
    });
    k.create(NAMESPACE, "h3-root", json!({"metadata": metadata}));
    k.chain(&["h3-root", "h3-a", "h3-b"]);
    eventually(|| k.tree_labels("h3-root"), "h3-root=0 org=3 odd=deep");
    assert_eq!(k.tree_labels("h3-b"), "h3-b=0 h3-a=1 h3-root=2 org=5");
    let metadata = k.get(NAMESPACE, "h3-b")["metadata"].take();
    assert_eq!([&metadata["labels"][TEAM], &metadata["annotations"][TEAM]], ["blue", "note"]);
    eventually(|| k.conditions("h3-root"), "BadConfiguration/IllegalTreeLabel");

    k.annotate(NAMESPACE, "h3-root", "hnc.x-k8s.io/managed-by", Some("hnc.x-k8s.io"));
    eventually(|| k.tree_labels("h3-b"), "h3-b=0 h3-a=1 h3-root=2");
}

#[test]
fn managed_keys_come_from_the_highest_ancestor_that_sets_them() {
    let k = shared();
    let keys = |ns: &str| {
        let metadata = k.get(NAMESPACE, ns)["metadata"].take();
        format!("{},{}", text(&metadata["labels"][TEAM]), text(&metadata["annotations"][TEAM]))
    };
    let request = |ns: &str, value: &str| {
        k.try_set_spec(ns, json!({"labels": entry(TEAM, value), "annotations": entry(TEAM, value)}))
            .unwrap()
    };
    k.chain(&["h4-a", "h4-b", "h4-c"]);
    request("h4-b", "low");
    eventually(|| keys("h4-c"), "low,low");
    request("h4-a", "high");
    eventually(|| [keys("h4-b"), keys("h4-c")], ["high,high"; 2]);

    k.label(NAMESPACE, "h4-c", TEAM, Some("direct"));
    eventually(|| keys("h4-c"), "high,high");
    k.set_parent("h4-c", "");
    eventually(|| keys("h4-c"), ",");
}

#[test]
fn an_unmanaged_key_is_skipped_and_stops_nothing() {
    let k = shared();
    k.chain(&["h5-a", "h5-b"]);
    k.exempt().try_set_spec("h5-a", json!({"annotations": entry("other", "x")})).unwrap();
    eventually(|| k.conditions("h5-a"), "BadConfiguration/IllegalManagedAnnotation");
    k.exempt().try_set_spec("h5-a", json!({"labels": entry("other", "x")})).unwrap();
    eventually(|| k.conditions("h5-a"), "BadConfiguration/IllegalManagedLabel");
    assert_contains(&k.messages("h5-a"), r#""other" is not a managed label"#);
    k.flush("h5-a", "h5-b");
    assert_eq!(k.get(NAMESPACE, "h5-b")["metadata"]["labels"]["other"], Value::Null);
}

#[test]
fn orphans_keep_their_copies_and_catch_up_when_mended() {
    let mut k = exclusive();
    k.chain(&["h6-r", "h6-a", "h6-b", "h6-c"]);
    k.bind("h6-r/alice", "view");
    eventually(|| k.origin(BINDING, "h6-c/alice"), "h6-r");

    k.kubectl("delete namespace h6-r").success();
    assert_eq!(k.conditions("h6-a"), "ActivitiesHalted/ParentMissing");
    k.bind("h6-a/bob", "view");
    for _ in 0..2 {
        eventually(
            || k.messages("h6-a"),
            r#"Parent "h6-r" does not exist; create it, or change the parent"#,
        );
        eventually(
            || [k.tree_labels("h6-a"), k.tree_labels("h6-c")],
            ["h6-a=0", "h6-c=0 h6-b=1 h6-a=2"],
        );
        eventually(|| k.conditions("h6-c"), HALTED_ABOVE);
        assert_contains(&k.messages("h6-c"), r#""h6-a""#);
        assert_eq!(
            [k.origin(BINDING, "h6-c/alice"), k.origin(BINDING, "h6-c/bob")],
            ["h6-r", "none"]
        );
        k.start(&[]);
    }
    eventually(|| k.config_conditions().contains(r#""h6-a""#), true);
    assert_contains(&k.config_conditions(), "NamespaceCondition/ActivitiesHalted: ");

    k.set_parent("h6-a", "");
    eventually(
        || [k.origin(BINDING, "h6-c/alice"), k.origin(BINDING, "h6-c/bob")],
        ["none", "h6-a"],
    );
    eventually(|| k.conditions("h6-c"), "");
}

#[test]
fn a_cycle_looks_the_same_in_any_order_of_edits_and_after_a_restart() {
    let mut k = exclusive();
    k.remove_webhooks();
    let orders = [
        ("h7-", [("a", "r"), ("b", "a"), ("d", "b"), ("c", "a"), ("a", "c")]),
        ("h8-", [("a", "r"), ("a", "c"), ("d", "b"), ("c", "a"), ("b", "a")]),
    ];
    for (p, edits) in orders {
        ["r", "a", "b", "c", "d"].iter().for_each(|name| k.namespace(&format!("{p}{name}")));
        edits.iter().for_each(|(child, parent)| {
            k.set_parent(&format!("{p}{child}"), &format!("{p}{parent}"))
        });
    }
    for _ in 0..2 {
        for (p, _) in orders {
            let state = |name: &str| {
                let name = format!("{p}{name}");
                format!("{} {}", k.tree_labels(&name).replace(p, ""), k.conditions(&name))
            };
            let expected = [
                "r=0 ".to_owned(),
                "a=0 ActivitiesHalted/InCycle".to_owned(),
                "c=0 ActivitiesHalted/InCycle".to_owned(),
                format!("d=0 b=1 a=2 {HALTED_ABOVE}"),
            ];
            eventually(|| ["r", "a", "c", "d"].map(state), expected);
            assert!(k.messages(&format!("{p}c")).ends_with(&format!("{p}a <- {p}c <- {p}a")));
        }
        k.start(&[]);
    }
    for (p, _) in orders {
        k.set_parent(&format!("{p}a"), &format!("{p}r"));
        eventually(|| k.tree_labels(&format!("{p}d")).replace(p, ""), "d=0 b=1 a=2 r=3");
    }
}

#[test]
fn a_namespace_that_becomes_excluded_is_let_go_as_it_is() {
    let mut k = exclusive();
    k.chain(&["h9-r", "h9-a"]);
    k.bind("h9-r/alice", "view");
    k.subnamespace("h9-a", "h9-b");
    k.start(&["--excluded-namespace=h9-a"]);

    eventually(|| k.conditions("h9-b"), "ActivitiesHalted/IllegalParent");
    assert_contains(&k.messages("h9-b"), r#"Parent "h9-a" is an unmanaged namespace"#);
    eventually(|| k.tree_labels("h9-b"), "h9-b=0");
    let remains = || {
        let (record, anchor) = (k.hierarchy("h9-a"), k.get(ANCHOR, "h9-a/h9-b"));
        let included = k.get(NAMESPACE, "h9-a")["metadata"]["labels"][INCLUDED].take();
        json!([
            included,
            record["metadata"]["finalizers"],
            record["status"]["children"],
            anchor["metadata"]["finalizers"]
        ])
    };
    eventually(remains, json!([null, null, null, null]));
    assert_eq!(k.tree_labels("h9-a"), "h9-a=0 h9-r=1");
    assert_eq!(k.holders(BINDING, "alice", &["h9-a", "h9-b"]), "h9-a h9-b");
}
