//! Backups, and manifests that are applied all at once.

use std::fs;

use crate::harness::*;

#[test]
fn a_namespace_and_its_parent_link_apply_in_one_go() {
    let k = shared();
    let items = (0..10).flat_map(|i| {
        let (name, parent) = (format!("v1-{i}"), if i == 0 { String::new() } else { format!("v1-{}", i - 1) });
        [
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
            json!({"apiVersion": HIERARCHY.0, "kind": HIERARCHY.2, "metadata": {"name": "hierarchy", "namespace": name}, "spec": {"parent": parent}}),
        ]
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(
        &file,
        json!({"apiVersion": "v1", "kind": "List", "items": items.collect::<Value>()}).to_string(),
    )
    .unwrap();
    k.kubectl(&format!("apply -f {}", file.path().display())).success();
    eventually(|| k.tree_labels("v1-9").ends_with("v1-0=9"), true);
}

#[test]
fn a_backup_restores_in_any_order() {
    let k = shared();
    k.chain(&["v2-root", "v2-full"]);
    k.config_map("v2-root/x", "shared", json!({}));
    k.create(QUOTA, "v2-root/q", json!({"spec": {"hard": {"configmaps": 10}}}));
    k.subnamespace("v2-full", "v2-sub");
    eventually(|| k.get(QUOTA, "v2-root/q")["status"]["used"]["configmaps"].take(), "3");
    let names = ["v2-root", "v2-full", "v2-sub"];
    let mut namespaces: Vec<_> =
        names.iter().map(|name| (NAMESPACE, k.get(NAMESPACE, name))).collect();
    let in_tree = |kind: Kind| {
        names.iter().flat_map(move |ns| k.list(kind, ns)).map(move |object| (kind, object))
    };
    let mut contents: Vec<_> = [HIERARCHY, ANCHOR, CONFIG_MAP, QUOTA, RESOURCE_QUOTA]
        .into_iter()
        .flat_map(in_tree)
        .collect();

    for seed in 0..6 {
        let (mut rng, prefix) = (fastrand::Rng::with_seed(seed), format!("v2s{seed}-"));
        let at = |address: &str| address.replace("v2-", &prefix);
        let restore = |(kind, object): &(Kind, Value)| {
            let mut object: Value = serde_json::from_str(&at(&object.to_string())).unwrap();
            let metadata = object["metadata"].as_object_mut().unwrap();
            metadata.retain(|field, _| {
                !["uid", "resourceVersion", "managedFields"].contains(&field.as_str())
            });
            let address =
                [&metadata.get("namespace").cloned().unwrap_or_default(), &metadata["name"]]
                    .map(text)
                    .join("/");
            let is_early_copy = *kind.1 == *"configmaps" && !k.exists(CONFIG_MAP, &at("v2-root/x"));
            // Like most restore tools, this only creates, and skips what the controller has made.
            match k.try_create(*kind, &address, object) {
                Err(r)
                    if r.message.ends_with("already exists")
                        || r.message.contains("status unknown for quota") => {}
                Err(r) if is_early_copy => {
                    assert_contains(&r.message, "cannot create objects with the label")
                }
                result => drop(result.unwrap()),
            }
        };
        rng.shuffle(&mut namespaces);
        namespaces.iter().for_each(restore);
        eventually(|| k.conditions(&at("v2-full")), "BadConfiguration/ParentNotRestored");
        assert_contains(&k.messages(&at("v2-full")), &at(r#"was a child of "v2-root""#));
        assert_eq!(k.tree_labels(&at("v2-full")), at("v2-full=0"));

        let again = json!({"metadata": {"labels": {at("v2-root.tree.hnc.x-k8s.io/depth"): "1"}}});
        k.patch(NAMESPACE, &at("v2-full"), again);
        assert_eq!(k.tree_labels(&at("v2-full")), at("v2-full=0"));

        rng.shuffle(&mut contents);
        contents.iter().for_each(restore);
        eventually(|| k.tree_labels(&at("v2-sub")), at("v2-sub=0 v2-full=1 v2-root=2"));
        eventually(|| k.anchor_state(&at("v2-full/v2-sub")), "Ok True Ready");
        eventually(|| names.map(|name| k.conditions(&at(name))), [""; 3]);
        eventually(|| k.origin(CONFIG_MAP, &at("v2-sub/x")), at("v2-root"));
    }
}
