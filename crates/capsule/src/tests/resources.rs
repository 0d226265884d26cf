//! TenantResources and GlobalTenantResources.

use super::*;

fn tenant(name: &str) -> Value {
    with(capsule("Tenant", name, json!({})), "labels", json!({"tier": name}))
}

fn global(item: Value) -> Value {
    capsule("GlobalTenantResource", "g", json!({"resyncPeriod": "60s", "resources": [item]}))
}

fn local(namespace: &str, item: Value) -> Value {
    with(
        capsule("TenantResource", "l", json!({"resources": [item]})),
        "namespace",
        namespace.into(),
    )
}

fn config_map(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}})
}

#[test]
fn a_global_resource_goes_to_the_tenants_that_it_selects() {
    let by = |key: &str, name: &str| json!({"namespaceSelector": {"matchLabels": {key: name}}});
    let mut item = with(config_map("{{tenant.name}}"), "namespace", "ignored".into());
    item["data"] = json!({"{{tenant.name}}": "{{namespace}} {{ $labels.pod }}"});
    item["peer"] = by(NAMESPACE_LABEL, "{{tenant.name}}");
    let mut resource = global(json!({
        "namespaceSelector": {"matchLabels": {"env": "prod"}},
        "additionalMetadata": {"labels": {"of": "{{tenant.name}}"}},
        "rawItems": [item],
    }));
    resource["spec"]["tenantSelector"] = json!({"matchLabels": {"tier": "a"}});
    let outcome = import([tenant("a"), tenant("b"), resource], None);

    let mut manifest = config_map("{{ tenant.name }}");
    manifest["data"] = json!({"a": "{{ namespace }} {{ $labels.pod }}"});
    manifest["peer"] = by(keys::TENANT, "{{ tenant.name }}");
    let entry = json!({
        "namespaceSelector": {"matchLabels": {"env": "prod"}},
        "labels": {"of": "{{ tenant.name }}"},
        "manifest": manifest,
    });
    assert_eq!((outcome.losses(), &outcome.spec("a")["objects"]), (vec![], &json!([entry])));
    assert_eq!(outcome.spec("b").get("objects"), None);
    assert!(outcome.says("other text in double braces stays"));
}

#[test]
fn a_generator_is_translated_if_it_only_refers_to_names() {
    let template = |name: &str| {
        let metadata = format!("metadata:\n  name: {name}\n  namespace: argocd");
        json!({"template": format!("---\napiVersion: v1\nkind: ConfigMap\n{metadata}\n")})
    };
    let names = [
        "{{ $.tenant.metadata.name | quote }}",
        "{{ range .x }}{{ end }}",
        "{{ $.namespace.metadata.name }}",
        "shared",
    ];
    let mut resource = global(json!({"generators": names.map(template)}));
    resource["spec"]["scope"] = json!("Tenant");
    let outcome = import([tenant("a"), tenant("b"), resource], None);
    let manifest = with(config_map("{{ tenant.name }}"), "namespace", "argocd".into());
    assert_eq!(outcome.spec("b")["objects"], json!([{"scope": "Tenant", "manifest": manifest}]));
    let losses = outcome.losses();
    let reasons = ["needs Go's templates", "namespace's name here", "cannot share one object"];
    assert_eq!(losses.len(), reasons.len(), "{losses:?}");
    assert!(losses.iter().zip(reasons).all(|(loss, why)| loss.ends_with(why)), "{losses:?}");
}

#[test]
fn a_selector_for_sources_becomes_the_names_that_it_matches() {
    let source = |namespace: &str, name, tier: &str| {
        with(with(config_map(name), "namespace", namespace.into()), "labels", json!({"tier": tier}))
    };
    let sources = vec![source("hub", "x", "a"), source("hub", "y", "b"), source("far", "z", "a")];
    let selector = json!({"matchLabels": {"tier": "{{tenant.name}}"}});
    let resource = global(json!({"namespacedItems": [
        {"apiVersion": "v1", "kind": "ConfigMap", "namespace": "hub", "selector": selector},
    ]}));
    let objects = [tenant("a"), resource];
    let copy = json!({"apiVersion": "v1", "kind": "ConfigMap", "namespace": "hub", "name": "x"});
    for outcome in [
        import(objects.iter().chain(&sources).cloned(), None),
        import(objects.clone(), Some(Existing { sources, ..cluster(&[]) })),
    ] {
        assert_eq!(outcome.spec("a")["objects"], json!([{"copyFrom": copy}]));
    }
    assert!(import(objects, None).losses().concat().contains("it selects nothing in these files"));
}

#[test]
fn a_teams_resource_stays_within_its_tenant_and_its_rights() {
    let secret = |namespace| json!({"apiVersion": "v1", "kind": "Secret", "namespace": namespace, "name": "s"});
    let binding = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": {"name": "r"}});
    let item = json!({"namespacedItems": [secret("a-1"), secret("b-1")], "rawItems": [binding]});
    // The name of its namespace points to the other tenant.
    let objects = [tenant("a"), tenant("b"), local("b-2", item)];
    let namespaces = cluster(&[("a-1", "a", ""), ("b-1", "b", ""), ("b-2", "a", "")]);
    let outcome = import(objects.clone(), Some(namespaces));
    assert_eq!(outcome.spec("a")["objects"], json!([{"copyFrom": secret("a-1")}]));
    assert!(outcome.says(r#"namespace "b-1" is not known to be the tenant's"#));
    assert!(outcome.says("could give it more than it holds"));

    let unplaced = import(objects, None);
    assert_eq!(unplaced.paths("unsupported"), ["metadata.namespace"]);
    let alone = import([tenant("a"), local("a-1", json!({"rawItems": [config_map("c")]}))], None);
    assert_eq!(alone.spec("a")["objects"], json!([{"manifest": config_map("c")}]));
}

#[test]
fn what_a_resource_asks_beyond_its_objects_is_a_loss() {
    let many = Vec::from_iter((0..65).map(|index| config_map(&format!("c{index}"))));
    for (field, value, path) in [
        ("cordoned", json!(true), "spec.cordoned"),
        ("scope", json!("None"), "spec.scope"),
        ("settings", json!({"adopt": true, "force": false}), "spec.settings"),
        ("tenantSelector", json!({"matchLabels": {"tier": "z"}}), "spec.tenantSelector"),
        ("resources", json!([{"rawItems": many}]), "spec.resources[0].rawItems[64]"),
        ("resources", json!([{"rawItems": [tenant("z")]}]), "spec.resources[0].rawItems[0]"),
    ] {
        let mut resource = global(json!({}));
        resource["spec"][field] = value;
        assert_eq!(import([tenant("a"), resource], None).paths("unsupported"), [path]);
    }
}
