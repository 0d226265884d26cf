mod resources;
mod rules;

use super::*;

const V1BETA2: &str = "capsule.clastix.io/v1beta2";

fn capsule(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": V1BETA2, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn with(mut object: Value, field: &str, value: Value) -> Value {
    object["metadata"][field] = value;
    object
}

struct Outcome {
    objects: Vec<Value>,
    lines: Vec<String>,
}

fn import(objects: impl IntoIterator<Item = Value>, existing: Option<Existing>) -> Outcome {
    let objects = objects.into_iter().map(|value| Object { value, origin: None }).collect();
    let (objects, report) = translate(&Input { objects, existing }).unwrap();
    Outcome { objects, lines: report.lines() }
}

fn one(spec: Value) -> Outcome {
    import([capsule("Tenant", "a", spec)], None)
}

impl Outcome {
    fn get(&self, kind: &str, wanted: &str) -> &Value {
        self.objects.iter().find(|o| o["kind"] == kind && name(o) == wanted).unwrap()
    }

    fn spec(&self, tenant: &str) -> &Value {
        &self.get("Tenant", tenant)["spec"]
    }

    fn says(&self, fragment: &str) -> bool {
        self.lines.iter().any(|line| line.contains(fragment))
    }

    /// The lines that are not notes.
    fn losses(&self) -> Vec<&str> {
        self.lines.iter().map(String::as_str).filter(|line| !line.starts_with("note")).collect()
    }

    /// The paths that the lines with this label name.
    fn paths(&self, label: &str) -> Vec<&str> {
        let lines = self.lines.iter().filter(|line| line.starts_with(label));
        lines.filter_map(|line| line.split(": ").nth(2)).collect()
    }

    /// Summarizes the new roots and the parent links, like `+a a>a-dev`.
    fn tree(&self) -> String {
        let word = |object: &Value| match text(object, "/kind") {
            "Namespace" => Some(format!("+{}", name(object))),
            "HierarchyConfiguration" => {
                Some(["/spec/parent", "/metadata/namespace"].map(|p| text(object, p)).join(">"))
            }
            _ => None,
        };
        self.objects.iter().filter_map(word).collect::<Vec<_>>().join(" ")
    }
}

/// Builds a cluster from namespaces, each given as its name, its Capsule tenant and its parent.
fn cluster(namespaces: &[(&str, &str, &str)]) -> Existing {
    let mut existing = Existing::default();
    for (name, tenant, parent) in namespaces {
        let owner = json!({"apiVersion": V1BETA2, "kind": "Tenant", "name": tenant});
        let owners = Vec::from_iter((!tenant.is_empty()).then_some(owner));
        existing.namespaces.push(json!({"metadata": {"name": name, "ownerReferences": owners}}));
        let metadata = json!({"name": "hierarchy", "namespace": name});
        existing.hierarchies.push(json!({"metadata": metadata, "spec": {"parent": parent}}));
    }
    existing
}

fn live(tenants: &[&str], existing: Existing) -> Outcome {
    let tenant = |name: &&str| capsule("Tenant", name, json!({"namespaceOptions": {"quota": 5}}));
    import(tenants.iter().map(tenant), Some(existing))
}

#[test]
fn what_the_server_and_the_defaults_added_is_no_loss() {
    let mut tenant = capsule(
        "Tenant",
        "a",
        json!({
            "cordoned": false,
            "owners": [{"kind": "User", "name": "ann", "clusterRoles": [], "proxySettings": []}],
            "permissions": {"allowOwnerPromotion": true},
            "namespaceOptions": {"managedMetadataOnly": false},
            "ingressOptions": {"hostnameCollisionScope": "Disabled"},
            "gatewayOptions": {}, "podOptions": {"additionalMetadata": {}}, "rules": [], "data": null,
        }),
    );
    tenant["status"] = json!({"size": 1});
    tenant["metadata"] = json!({
        "name": "a", "uid": "1", "resourceVersion": "2", "managedFields": [{}], "finalizers": ["x"],
        "labels": {"kubernetes.io/metadata.name": "a", "team": "a"},
        "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "{}"},
    });
    let outcome = import([tenant], None);
    assert_eq!(outcome.losses(), [""; 0]);
    let annotations = json!({"coppice.dev/imported-from": "capsule"});
    assert_eq!(
        outcome.objects,
        [json!({
            "apiVersion": "coppice.dev/v1alpha1",
            "kind": "Tenant",
            "metadata": {"name": "a", "labels": {"team": "a"}, "annotations": annotations},
            "spec": {
                "cordoned": false,
                "enforceVolumeOwnership": true,
                "owners": [{"kind": "User", "name": "ann", "clusterRoles": []}],
                "permissions": {}, "namespaceOptions": {},
                "ingressOptions": {"hostnameCollisionScope": "Disabled"},
                "gatewayOptions": {}, "podOptions": {"additionalMetadata": {}}, "rules": [],
            },
        })]
    );
}

#[test]
fn each_loss_is_listed_by_its_path() {
    let outcome = one(json!({
        "adoptRoot": true,
        "cordonned": false,
        "deviceClasses": {},
        "namespaceOptions": {"additionalMetadata": {"labels": {"coppice.dev/tenant": "b"}}},
        "podOptions": {"addNodeSelector": true},
        "rules": [{"permissions": {"promotions": [{}]}}],
        "storageClasses": {"default": "", "matchLabels": {"a": "b"}},
    }));
    assert_eq!(
        outcome.paths("unsupported"),
        [
            "spec.adoptRoot",
            "spec.cordonned",
            "spec.deviceClasses",
            "spec.podOptions.addNodeSelector",
            "spec.rules[0].permissions.promotions[0]",
            r#"spec.namespaceOptions.additionalMetadata.labels["coppice.dev/tenant"]"#,
        ]
    );
    assert_eq!(
        outcome.spec("a"),
        &json!({
            "enforceVolumeOwnership": true,
            "podOptions": {},
            "rules": [{"permissions": {}}],
            "namespaceOptions": {"additionalMetadata": {"labels": {}}},
            "storageClasses": {"matchLabels": {"a": "b"}},
        })
    );
}

#[test]
fn what_cannot_be_left_out_safely_is_invalid() {
    let outcome = one(json!({
        "namespaceOptions": {"quota": 0},
        "nodeSelector": {"gpu": true},
        "owners": [{"kind": "user"}, {"kind": "User", "name": ""}],
        "permissions": {"matchOwners": [{"matchLabel": {"a": "b"}}]},
    }));
    assert_eq!(
        outcome.losses(),
        [
            "invalid: Tenant/a: spec.namespaceOptions.quota: the value must be at least 1",
            "invalid: Tenant/a: spec.nodeSelector.gpu: must be a string, which may need quotes",
            r#"invalid: Tenant/a: spec.owners[0].kind: must be one of ["User","Group","ServiceAccount"]"#,
            "invalid: Tenant/a: spec.owners[0].name: must be given",
            "invalid: Tenant/a: spec.permissions.matchOwners[0].matchLabel: a selector has no such field",
            "invalid: Tenant/a: spec.owners[1]: the name is empty",
        ]
    );
}

#[test]
fn other_kinds_and_impossible_names_are_left_out_and_listed() {
    let kinds = [("ResourcePool", "p"), ("RuleStatus", "r"), ("Tenant", "a.b")];
    let owner = json!([{"apiVersion": V1BETA2, "kind": "Tenant", "name": "a"}]);
    let of_a_rule =
        with(capsule("GlobalResourceQuota", "a-q", json!({})), "ownerReferences", owner);
    let objects = kinds.map(|(kind, name)| capsule(kind, name, json!({})));
    let outcome = import(objects.into_iter().chain([of_a_rule]), None);
    assert_eq!(
        outcome.losses(),
        [
            r#"unsupported: ResourcePool/p: Coppice has nothing for "ResourcePool" in "v1beta2""#,
            "unsupported: Tenant/a.b: metadata.name: Coppice cannot take this name, so all of it is lost",
        ]
    );
    assert!(outcome.objects.is_empty());
}

#[test]
fn the_configuration_gives_the_prefix_and_the_names_of_roles() {
    let settings = json!({
        "forceTenantPrefix": true, "rbac": {"deleter": "reaper"}, "cacheInvalidation": "24h",
        "protectedNamespaceRegex": "^kube", "allowServiceAccountPromotion": false,
    });
    let roles = json!(["view", "reaper", "capsule-namespace-provisioner"]);
    let owner = json!({"kind": "User", "name": "ann", "clusterRoles": roles});
    let outcome = import(
        [
            capsule("CapsuleConfiguration", "default", settings),
            capsule("Tenant", "a", json!({"owners": [owner]})),
            capsule("Tenant", "b", json!({"forceTenantPrefix": false})),
            capsule("TenantOwner", "ann", owner),
        ],
        None,
    );
    assert_eq!(["a", "b"].map(|name| &outcome.spec(name)["forceTenantPrefix"]), [true, false]);
    let ours = json!(["view", "coppice-namespace-deleter", "coppice-namespace-editor"]);
    assert_eq!(outcome.spec("a")["owners"][0]["clusterRoles"], ours);
    assert_eq!(outcome.get("TenantOwner", "ann")["spec"]["clusterRoles"], ours);
    assert_eq!(outcome.paths("unsupported"), ["spec.protectedNamespaceRegex"]);
    assert!(outcome.paths("note").contains(&"spec.cacheInvalidation"));
}

#[test]
fn v1beta1_keeps_settings_in_annotations() {
    let owners = json!([{"kind": "User", "name": "Ann@x.test"}, {"kind": "Group", "name": "ops"}]);
    let mut tenant = with(
        capsule("Tenant", "a", json!({"owners": owners})),
        "annotations",
        json!({
            "capsule.clastix.io/protected": "",
            "capsule.clastix.io/deny-wildcard": "false",
            "capsule.clastix.io/forbidden-namespace-labels": "a,b",
            "capsule.clastix.io/enable-node-listing": "true",
            "clusterrolenames.capsule.clastix.io/user.ann__AT__x.test": "view",
            "clusterrolenames.capsule.clastix.io/1": "edit,capsule-namespace-deleter",
            "clusterrolenames.capsule.clastix.io/2": "view",
        }),
    );
    tenant["apiVersion"] = json!("capsule.clastix.io/v1beta1");
    let outcome = import([tenant], None);
    assert_eq!(
        outcome.spec("a"),
        &json!({
            "preventDeletion": true,
            "enforceVolumeOwnership": true,
            "ingressOptions": {"allowWildcardHostnames": true},
            "namespaceOptions": {"forbiddenLabels": {"denied": ["a", "b"]}},
            "owners": [
                {"kind": "User", "name": "Ann@x.test", "clusterRoles": ["view"]},
                {"kind": "Group", "name": "ops", "clusterRoles": ["edit", "coppice-namespace-deleter"]},
            ],
        })
    );
    assert_eq!(
        [outcome.paths("unsupported"), outcome.paths("invalid")],
        [
            [r#"metadata.annotations["capsule.clastix.io/enable-node-listing"]"#],
            [r#"metadata.annotations["clusterrolenames.capsule.clastix.io/2"]"#],
        ]
    );
}

#[test]
fn selectors_follow_the_tenant_label() {
    let by = |key: &str| json!({"matchLabels": {key: "a"}, "matchExpressions": [{"key": key, "operator": "Exists"}]});
    let peer = json!({"namespaceSelector": by(NAMESPACE_LABEL), "podSelector": by(OWNER_LABEL)});
    let outcome = one(json!({
        "permissions": {"matchOwners": [by(OWNER_LABEL)]},
        "networkPolicies": {"items": [{"ingress": [{"from": [peer]}]}]},
    }));
    let spec = outcome.spec("a");
    assert_eq!(spec["permissions"]["matchOwners"][0], by(keys::TENANT));
    let peer = &spec["networkPolicies"]["items"][0]["ingress"][0]["from"][0];
    assert_eq!(
        peer,
        &json!({"namespaceSelector": by(keys::TENANT), "podSelector": by(OWNER_LABEL)})
    );
    let path = "spec.networkPolicies.items[0].ingress[0].from[0].podSelector";
    assert_eq!(outcome.paths("unsupported"), [path]);
}

#[test]
fn nobody_becomes_an_owner_who_was_not() {
    let owner = |name, labels| {
        with(capsule("TenantOwner", name, json!({"kind": "User", "name": name})), "labels", labels)
    };
    let existing = Existing { tenants: vec![json!({"metadata": {"name": "b"}})], ..cluster(&[]) };
    let outcome = import(
        [
            capsule("Tenant", "a", json!({"permissions": {"matchOwners": [{}]}})),
            capsule("Tenant", "b", json!({})),
            owner("ann", json!({OWNER_LABEL: "a"})),
            owner("bob", json!({OWNER_LABEL: "b"})),
            // No selector picks an owner without labels, here or in Capsule.
            owner("cat", json!({})),
            owner("dan", json!({keys::TENANT: "b", "x": "y"})),
        ],
        Some(existing),
    );
    let labels = |object: &Value| format!("{} {}", name(object), object["metadata"]["labels"]);
    assert_eq!(
        outcome.objects.iter().skip(1).map(labels).collect::<Vec<_>>(),
        [
            r#"ann {"coppice.dev/tenant":"a"}"#,
            r#"bob {"projectcapsule.dev/tenant":"b"}"#,
            "cat null",
            r#"dan {"x":"y"}"#,
            "a null",
        ]
    );
    assert_eq!(
        outcome.paths("unsupported"),
        [
            "metadata.name",
            r#"metadata.labels["projectcapsule.dev/tenant"]"#,
            r#"metadata.labels["coppice.dev/tenant"]"#,
        ]
    );
}

#[test]
fn a_member_is_the_root_only_if_it_gains_no_children() {
    let outcome = live(
        &["a", "b", "c", "c-root", "d"],
        cluster(&[
            ("a", "a", ""),
            ("a-dev", "a", "a"),
            ("b", "b", ""),
            ("b-dev", "b", ""),
            ("c", "", ""),
            ("c-dev", "c", ""),
            ("orphan", "", "d"),
        ]),
    );
    let tree = "a>a-dev +b-root b-root>b b-root>b-dev +c-root-2 c-root-2>c-dev +c-root +d-root";
    assert_eq!((outcome.tree().as_str(), outcome.losses()), (tree, vec![]));
    assert_eq!(
        outcome.spec("a"),
        &json!({"adoptRoot": true, "enforceVolumeOwnership": true, "namespaceOptions": {"quota": 5}})
    );
    assert_eq!(
        outcome.spec("b"),
        &json!({"root": "b-root", "enforceVolumeOwnership": true, "namespaceOptions": {"quota": 6}})
    );
    assert_eq!(outcome.spec("c-root").get("root"), None);
}

#[test]
fn no_namespace_loses_its_parent_or_changes_hands() {
    let mut existing = cluster(&[
        ("a-1", "a", ""),
        ("a-2", "a", "a-1"),
        ("plain", "", "a-2"),
        ("a-3", "a", "hq"),
        ("hq", "", ""),
        ("a-4", "a", ""),
        ("b-1", "b", "a-4"),
        ("a-5", "a", "a-6"),
        ("a-6", "a", "a-5"),
    ]);
    existing.hierarchies[0]["spec"]["allowCascadingDeletion"] = json!(true);
    existing
        .namespaces
        .push(json!({"metadata": {"name": "a-7", "labels": {NAMESPACE_LABEL: "a"}}}));
    let outcome = live(&["a"], existing);
    assert_eq!(outcome.tree(), "+a a>a-1");
    assert_eq!(outcome.objects[1]["spec"], json!({"parent": "a", "allowCascadingDeletion": true}));
    let outside = |name, why| format!("unsupported: Namespace/{name}: stays outside a: it {why}");
    assert_eq!(
        outcome.losses(),
        [
            outside("a-3", "has the parent hq, whose policy it would lose"),
            outside("a-4", "would bring b-1 along, which is another tenant's"),
            outside("a-5", "has the parent a-6, whose policy it would lose"),
            outside("a-6", "has the parent a-5, whose policy it would lose"),
            outside("a-7", "has Capsule's label, but not its ownerReference"),
        ]
    );
    assert!(outcome.lines.iter().any(|line| line.starts_with("note: Namespace/plain: is in no")));
}

#[test]
fn an_earlier_import_from_files_does_not_make_a_wrong_root_right() {
    for tenant in ["", "a"] {
        let namespaces = cluster(&[("a", tenant, ""), ("a-1", "a", "")]);
        let outcome = live(&["a"], Existing { tenants: one(json!({})).objects, ..namespaces });
        let refusal = "invalid: Namespace/a: cannot be the root of a;";
        assert!(outcome.losses().concat().starts_with(refusal), "{:?}", outcome.lines);
    }
}
