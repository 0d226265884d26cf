//! Ingresses and Services.

use super::*;

#[test]
fn an_ingress_must_name_an_allowed_class() {
    let legacy = "kubernetes.io/ingress.class";
    let options = json!({"ingressOptions": {"allowedClasses": {"allowed": ["inner"]}}});
    let owner = team(shared(), "gr-class", options);
    let dry = owner.dry_run();
    let class = |name: &str| json!({"spec": {"ingressClassName": name}});
    let route = |patch: Value| with(ingress(&["a.example.com"]), patch);

    let outer = r#"tenant "gr-class" does not allow the ingress class "outer"; it allows "inner""#;
    assert_denied(dry.try_create(INGRESS, "gr-class/i", route(class("outer"))), outer);
    assert_denied(dry.try_create(INGRESS, "gr-class/i", route(annotated(legacy, "outer"))), outer);
    assert_denied(
        dry.try_create(INGRESS, "gr-class/i", route(json!({}))),
        "requires a named ingress class",
    );
    dry.create(INGRESS, "gr-class/i", route(annotated(legacy, "inner")));

    owner.create(INGRESS, "gr-class/i", route(class("inner")));
    assert_denied(dry.try_patch(INGRESS, "gr-class/i", class("outer")), outer);
    for address in ["gr-class/i", "gr-class/i/status"] {
        assert_denied(dry.try_patch(INGRESS, address, annotated(legacy, "outer")), outer);
    }
}

#[test]
fn every_host_must_be_allowed_and_a_wildcard_needs_leave() {
    let k = shared();
    let owner = team(k, "gr-hosts", json!({}));
    let dry = owner.dry_run();
    let route = |ingress: Value| dry.try_create(INGRESS, "gr-hosts/i", ingress);
    let secured = |host: &str| {
        let tls = json!([{"hosts": ["a.team.example"]}, {}, {"hosts": ["one.example", host]}]);
        with(ingress(&["one.example"]), json!({"spec": {"tls": tls}}))
    };

    let wildcard = r#"tenant "gr-hosts" does not allow the wildcard hostname "*.team.example""#;
    assert_denied(route(ingress(&["*.team.example"])), wildcard);
    assert_denied(route(secured("*.team.example")), wildcard);
    owner.create(INGRESS, "gr-hosts/old", ingress(&["old.example", ""]));

    let hostnames = json!({"allowed": ["one.example"], "allowedRegex": "[.]team[.]example$"});
    let options = json!({"allowedHostnames": hostnames, "allowWildcardHostnames": true});
    amend(k, "gr-hosts", json!({"ingressOptions": options}));
    let other = r#"does not allow the hostname "two.example"; it allows "one.example" and"#;
    until_refused(|| route(ingress(&["one.example", "two.example"])), other);
    assert_denied(route(secured("two.example")), other);
    assert_denied(route(ingress(&["*.example"])), r#"does not allow the hostname "*.example""#);
    let backend =
        json!({"spec": {"defaultBackend": {"service": {"name": "s", "port": {"number": 80}}}}});
    for catch_all in [ingress(&["one.example", ""]), backend] {
        assert_denied(route(catch_all), "requires a named hostname");
    }
    route(secured("*.team.example")).unwrap();

    dry.label(INGRESS, "gr-hosts/old", "edited", Some("yes"));
    dry.patch(INGRESS, "gr-hosts/old", ingress(&["one.example", "old.example"]));
    assert_denied(
        dry.try_patch(INGRESS, "gr-hosts/old", ingress(&["old.example", "two.example"])),
        other,
    );
}

#[test]
fn a_service_keeps_to_its_types_addresses_and_keys() {
    let k = shared();
    let owner = team(k, "gr-services", json!({}));
    let old = service(json!({"type": "NodePort", "externalIPs": ["203.0.113.9"]}));
    owner.create(SERVICE, "gr-services/old", with(old, labelled("public", "yes")));
    owner.create(SERVICE, "gr-services/plain", service(json!({})));
    let options = json!({
        "allowedServices": {"nodePort": false, "externalName": true},
        "externalIPs": {"allowed": ["192.0.2.1", "198.51.100.0/25", "2001:db8::/64"]},
        "forbiddenLabels": {"denied": ["public"]},
        "forbiddenAnnotations": {"deniedRegex": "^lb[.]"},
    });
    amend(k, "gr-services", json!({"serviceOptions": options}));
    let dry = owner.dry_run();
    let ips = |ips: &[&str]| json!({"spec": {"externalIPs": ips}});
    let create =
        |patch: Value| dry.try_create(SERVICE, "gr-services/s", with(service(json!({})), patch));

    for (patch, fragment) in [
        (
            json!({"spec": {"type": "NodePort"}}),
            r#"type "NodePort"; it allows "ClusterIP, ExternalName, LoadBalancer""#,
        ),
        (ips(&["192.0.2.1", "192.0.2.2"]), r#"external IP "192.0.2.2"; it allows "192.0.2.1/32, "#),
        (ips(&["198.51.100.128"]), r#"external IP "198.51.100.128""#),
        (ips(&["2001:db8:1::1"]), r#"external IP "2001:db8:1::1""#),
        (labelled("public", "no"), r#"Service label "public"; it allows any but "public""#),
        (annotated("lb.example/a", ""), r#"Service annotation "lb.example/a""#),
    ] {
        until_refused(|| create(patch.clone()), fragment);
        assert_denied(dry.try_patch(SERVICE, "gr-services/plain", patch), fragment);
    }
    let by_status =
        dry.try_patch(SERVICE, "gr-services/plain/status", annotated("lb.example/a", ""));
    assert_denied(by_status, "does not allow the Service annotation");
    // As MetalLB notes its pool. Only the forbidden keys give way, and not for Coppice's copies.
    k.allow("gr-balancer", "/services", "");
    let balancer = k.as_user("gr-balancer").dry_run();
    balancer.patch(SERVICE, "gr-services/plain/status", annotated("lb.example/a", ""));
    assert_denied(
        balancer.try_patch(SERVICE, "gr-services/plain", ips(&["192.0.2.2"])),
        "external IP",
    );
    let as_coppice =
        k.exempt().dry_run().try_patch(SERVICE, "gr-services/plain", labelled("public", "no"));
    assert_denied(as_coppice, "does not allow the Service label");
    create(json!({"spec": {"type": "LoadBalancer"}})).unwrap();
    create(ips(&["192.0.2.1", "198.51.100.127", "2001:db8::7"])).unwrap();
    dry.label(SERVICE, "gr-services/old", "edited", Some("yes"));
    dry.label(SERVICE, "gr-services/old", "public", None);

    amend(k, "gr-services", json!({"serviceOptions": {"externalIPs": {"allowed": []}}}));
    until_refused(|| create(ips(&["192.0.2.1"])), r#"external IP "192.0.2.1"; it allows none"#);
}
