//! With no replica running.

use super::*;

#[test]
fn guardrails_hold_while_coppice_is_down() {
    // Image volumes are off by default, so this cluster is the test's own.
    let mut k = Cluster::bare(&["--feature-gates=ImageVolume=true".into()]);
    k.install();
    k.start(&[]);
    let spec = json!({
        "containerRegistries": {"allowed": ["quay.io"]},
        "imagePullPolicies": ["Always"],
        "storageClasses": {},
        "serviceOptions": {"allowedServices": {"loadBalancer": false}},
        "namespaceOptions": {"forbiddenLabels": {"denied": ["a"]}},
    });
    let owner = team(&k, "down", spec);
    let cordoned = team(&k, "still", json!({}));
    amend(&k, "still", json!({"cordoned": true}));
    let write = || cordoned.dry_run().try_create(CONFIG_MAP, "still/c", json!({}));
    until_refused(write, "is cordoned");
    k.stop();

    let mounting = |image: &str| {
        pod("quay.io/a", json!({"volumes": [{"name": "v", "image": {"reference": image}}]}))
    };
    for (result, fragment) in [
        (owner.try_create(POD, "down/p", pod("nginx", json!({}))), r#"registry "docker.io""#),
        (owner.try_create(POD, "down/p", mounting("nginx")), r#"registry "docker.io""#),
        (owner.try_create(POD, "down/p", mounting("quay.io/a:1")), r#"pull policy "IfNotPresent""#),
        (owner.try_create(CLAIM, "down/c", claim(Some("any"))), r#"class "any"; it allows none"#),
        (owner.try_create(INGRESS, "down/i", ingress(&["*.example.com"])), "wildcard hostname"),
        (
            owner.try_create(SERVICE, "down/s", service(json!({"type": "LoadBalancer"}))),
            "Service type",
        ),
        (owner.try_patch(NAMESPACE, "down", labelled("a", "")), r#"namespace label "a""#),
        (write(), "is cordoned"),
    ] {
        assert_denied(result, fragment);
    }
    for shed in [
        annotated("down.guardrails.coppice.dev/registries", Value::Null),
        annotated("down.guardrails.coppice.dev/registries-regex", "."),
        labelled("coppice.dev/tenant", Value::Null),
    ] {
        assert_denied(owner.try_patch(NAMESPACE, "down", shed), "coppice.dev/");
    }
    owner.create(POD, "down/p", mounting("quay.io/a"));
    owner.create(SERVICE, "down/s", service(json!({})));
}
