//! Hostnames in Gateways and routes, as their CRDs come, change and go.

use std::{sync::Barrier, thread};

use super::*;

const V1: &str = "gateway.networking.k8s.io/v1";
const CLASS: Kind = Kind(V1, "gatewayclasses", "GatewayClass");
const GATEWAY: Kind = Kind(V1, "gateways", "Gateway");
const HTTP: Kind = Kind(V1, "httproutes", "HTTPRoute");
const BETA_HTTP: Kind = Kind("gateway.networking.k8s.io/v1beta1", "httproutes", "HTTPRoute");
const TLS: Kind = Kind(V1, "tlsroutes", "TLSRoute");
const ALPHA_TLS: Kind = Kind("gateway.networking.k8s.io/v1alpha2", "tlsroutes", "TLSRoute");
const ROUTE: Kind = Kind("route.openshift.io/v1", "routes", "Route");
const KINDS: [Kind; 8] = [
    GATEWAY,
    Kind(V1, "listenersets", "ListenerSet"),
    Kind("gateway.networking.x-k8s.io/v1alpha1", "xlistenersets", "XListenerSet"),
    HTTP,
    BETA_HTTP,
    Kind(V1, "grpcroutes", "GRPCRoute"),
    ALPHA_TLS,
    ROUTE,
];
const TAKEN: &str = "belongs to another team";

fn definition(Kind(api_version, plural, _): Kind) -> String {
    format!("{plural}.{}", api_version.split_once('/').unwrap().0)
}

/// Serves a kind in these versions and no other, with a CRD that takes any field.
fn serve(k: &Api, served: &[Kind]) {
    let (kind, name) = (served[0], definition(served[0]));
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version = |name: &str| {
        let is_served = served.iter().any(|it| it.0.ends_with(name));
        json!({"name": name, "served": is_served, "storage": name == "v1", "schema": schema})
    };
    let is_class = kind.1 == CLASS.1;
    let crd = json!({
        "metadata": {"annotations": {"api-approved.kubernetes.io": "unapproved, for a test"}},
        "spec": {
            "group": name.split_once('.').unwrap().1,
            "scope": if is_class { "Cluster" } else { "Namespaced" },
            "names": {"plural": kind.1, "kind": kind.2},
            "versions": (["v1", "v1beta1", "v1alpha2", "v1alpha1"].map(version)),
        },
    });
    k.try_patch(CRD, &name, crd.clone()).or_else(|_| k.try_create(CRD, &name, crd)).unwrap();
    let probe = if is_class { "probe" } else { "default/probe" };
    eventually(|| k.dry_run().try_create(kind, probe, json!({})).is_ok(), true);
}

fn with_host(kind: Kind, host: &str) -> Value {
    let listeners = json!([{"protocol": "TCP"}, {"protocol": "HTTPS", "hostname": host}]);
    match kind.2 {
        "Ingress" => ingress(&[host]),
        "Route" => json!({"spec": {"host": host}}),
        "Gateway" => json!({"spec": {"gatewayClassName": "inner", "listeners": listeners}}),
        "ListenerSet" | "XListenerSet" => json!({"spec": {"listeners": listeners}}),
        _ => json!({"spec": {"hostnames": [host]}}),
    }
}

fn serving(host: &str, path: &str) -> Value {
    let backend = json!({"service": {"name": "web", "port": {"number": 80}}});
    let paths = json!([{"path": path, "pathType": "Prefix", "backend": backend}]);
    json!({"spec": {"rules": [{"host": host, "http": {"paths": paths}}]}})
}

fn routing(host: &str, path: &str, backend: &str) -> Value {
    let rule = json!({"matches": [{"path": {"value": path}}], "backendRefs": [{"name": backend}]});
    json!({"spec": {"hostnames": [host], "rules": [rule]}})
}

/// Sends the requests at once, and returns how many are admitted.
fn race(requests: &[(&Api, Kind, String, Value)], fragment: &str) -> usize {
    let start = Barrier::new(requests.len());
    thread::scope(|scope| {
        let threads = Vec::from_iter(requests.iter().map(|(owner, kind, address, object)| {
            scope.spawn(|| {
                start.wait();
                let answer = owner.try_create(*kind, address, object.clone());
                answer.map_err(|it| assert_contains(&it.message, fragment)).is_ok()
            })
        }));
        threads.into_iter().map(|it| usize::from(it.join().unwrap())).sum()
    })
}

#[test]
fn hostnames_are_guarded_in_every_kind_that_is_served() {
    let mut k = Cluster::new();
    serve(&k, &[HTTP, BETA_HTTP]);
    k.create(HTTP, "default/early", with_host(HTTP, "early.example"));
    k.start(&[]);
    let spec = json!({
        "isolation": "Baseline",
        "ingressOptions": {"allowedHostnames": {"allowed": ["*.example"]}},
        "gatewayOptions": {"allowedClasses": {"matchLabels": {"tier": "gold"}}},
    });
    let owner = team(&k, "shop", spec);
    let rival = team(&k, "bank", json!({"isolation": "Baseline"}));
    let scoped = team(&k, "blog", json!({"ingressOptions": {"hostnameCollisionScope": "Tenant"}}));
    let attempt =
        |kind: Kind, host: &str| owner.dry_run().try_create(kind, "shop/x", with_host(kind, host));
    assert_denied(attempt(INGRESS, "early.example"), TAKEN);

    // The other CRDs appear while Coppice runs.
    serve(&k, &[CLASS]);
    k.create(CLASS, "inner", labelled("tier", "gold"));
    KINDS.iter().filter(|it| it.1 != HTTP.1).for_each(|&it| serve(&k, &[it]));
    eventually(|| attempt(GATEWAY, "free.example").err(), None);
    for (index, kind) in KINDS.into_iter().enumerate() {
        let host = format!("h{index}.example");
        rival.create(kind, &format!("bank/h{index}"), with_host(kind, &host));
        assert_denied(attempt(INGRESS, &host), TAKEN);
        assert_denied(attempt(kind, "h0.example"), TAKEN);
        attempt(kind, "free.example").unwrap();
    }
    for round in 0..8 {
        let host = format!("r{round}.example");
        let requests = [(&owner, "shop", HTTP), (&rival, "bank", [INGRESS, GATEWAY][round % 2])]
            .map(|(who, home, kind)| {
                (who, kind, format!("{home}/r{round}"), with_host(kind, &host))
            });
        assert_eq!(race(&requests, TAKEN), 1);
    }

    // The platform's listener lends its host to routes.
    let listener =
        json!({"hostname": "lent.example", "allowedRoutes": {"namespaces": {"from": "All"}}});
    k.create(GATEWAY, "default/shared", json!({"spec": {"listeners": [listener]}}));
    until_refused(|| attempt(INGRESS, "lent.example"), TAKEN);
    owner.create(HTTP, "shop/lent", with_host(HTTP, "lent.example"));
    scoped.create(HTTP, "blog/a", routing("blog.example", "/", "web"));
    scoped.create(HTTP, "blog/b", routing("blog.example", "/b", "web"));
    let served = "HTTPRoute blog/a already serves";
    assert_denied(
        scoped.try_patch(BETA_HTTP, "blog/b", routing("blog.example", "/", "web")),
        served,
    );
    assert_denied(scoped.try_create(INGRESS, "blog/c", serving("blog.example", "/")), served);

    commands_know_routes(&k);

    let hostnames = json!({"hostnames": [{"exp": "[.]news$"}]});
    let spec = json!({
        "gatewayOptions": {"allowedClasses": {"default": "inner"}},
        "rules": [{"enforce": {"action": "allow", "ingress": hostnames}}],
    });
    let ruled = team(&k, "news", spec).dry_run();
    let classless = || ruled.try_create(GATEWAY, "news/g", json!({"spec": {}}));
    eventually(|| classless().map(|it| text(&it["spec"]["gatewayClassName"])), Ok("inner".into()));

    // The one served version gives way to another, and later the CRD goes.
    serve(&k, &[TLS]);
    eventually(|| rival.try_create(TLS, "bank/moved", with_host(TLS, "moved.example")).err(), None);
    k.create(TLS, "default/watched", with_host(TLS, "watched.example"));
    for host in ["watched.example", "h6.example", "moved.example"] {
        until_refused(|| attempt(INGRESS, host), TAKEN);
    }
    k.delete(CRD, &definition(TLS));
    eventually(|| k.exists(CRD, &definition(TLS)), false);
    eventually(|| attempt(INGRESS, "moved.example").err(), None);
    eventually(|| k.config_conditions(), "");

    k.stop();
    for kind in KINDS.into_iter().filter(|it| it.1 != TLS.1) {
        assert_denied(attempt(kind, "a.test"), r#"does not allow the hostname "a.test""#);
        assert_denied(attempt(kind, "*.example"), "does not allow the wildcard hostname");
        assert_refused(attempt(kind, "free.example"), 500, "failed calling webhook");
        let under_a_rule = |host: &str| ruled.try_create(kind, "news/x", with_host(kind, host));
        assert_denied(under_a_rule("a.test"), r#"the hostname "a.test"; spec.rules[0] allows"#);
        under_a_rule("a.news").unwrap();
    }
    let create = |kind: Kind, spec: Value| owner.try_create(kind, "shop/x", json!({"spec": spec}));
    let unnamed = "requires a named hostname";
    let listening = |protocol: &str| json!({"gatewayClassName": "inner", "listeners": [{"protocol": protocol}]});
    assert_denied(
        create(GATEWAY, json!({"gatewayClassName": "outer"})),
        r#"gateway class "outer""#,
    );
    assert_denied(create(GATEWAY, listening("HTTP")), unnamed);
    assert_denied(
        create(HTTP, json!({"parentRefs": [{"name": "shared", "namespace": "default"}]})),
        unnamed,
    );
    assert_denied(
        create(ROUTE, json!({"host": "a.example", "wildcardPolicy": "Subdomain"})),
        "wildcard",
    );
    create(GATEWAY, listening("TCP")).unwrap();
    create(HTTP, json!({"parentRefs": [{"name": "x"}]})).unwrap();
    owner.patch(HTTP, "shop/lent", routing("lent.example", "/new", "web"));
    scoped.patch(HTTP, "blog/a", routing("blog.example", "/", "canary"));
    let new_path = scoped.try_patch(HTTP, "blog/a", routing("blog.example", "/new", "web"));
    assert_refused(new_path, 500, "failed calling webhook");

    // The GatewayClasses are listed last, and until then the list stays as it was written.
    let before = k.writes().len();
    k.start(&[]);
    until_refused(|| attempt(INGRESS, "h0.example"), TAKEN);
    k.create(CLASS, "outer", labelled("tier", "gold"));
    let list = || {
        k.get(NAMESPACE, "shop")["metadata"]["annotations"]["shop.guardrails.coppice.dev/gateway-classes"].take()
    };
    eventually(list, "inner,outer");
    // The counts in the HNCConfiguration's status may have been due when the controller was killed.
    let writes =
        || k.writes().into_iter().skip(before).filter(|it| !it.contains("hncconfigurations"));
    eventually(|| Vec::from_iter(writes()), ["patch namespaces shop/shop"]);
}

fn commands_know_routes(k: &Cluster) {
    let hostnames = || {
        let report: Value =
            serde_json::from_str(&k.coppice("tenant check shop -o json").stdout).unwrap();
        let mut checks = report["checks"].as_array().unwrap().iter();
        checks.find(|it| it["id"] == "hostnames").unwrap().clone()
    };
    let found = hostnames();
    assert_eq!(found["result"], "pass", "{found}");
    k.exempt().create(HTTP, "shop/older", with_host(HTTP, "h0.example"));
    assert_contains(
        &hostnames().to_string(),
        r#"an HTTPRoute in \"shop\" already shares the host h0.example"#,
    );
    k.delete(HTTP, "shop/older");

    // The namespace is new, so no dry run can tell the plan.
    let route = json!({"apiVersion": V1, "kind": "HTTPRoute", "metadata": {"namespace": "new", "name": "a"}});
    let tenant =
        json!({"apiVersion": TENANT.0, "kind": "Tenant", "metadata": {"name": "new"}, "spec": {}});
    let file = k.plane.supervisor().dir().join("routes.yaml");
    let route = with(route, with_host(HTTP, "h0.example"));
    std::fs::write(&file, format!("{tenant}\n---\n{route}\n")).unwrap();
    assert_contains(&k.coppice(&format!("plan -f {}", file.display())).stdout, TAKEN);
}

#[test]
fn of_two_ingresses_that_race_for_a_path_one_gets_it() {
    let k = shared();
    let owner = team(k, "gr-paths", json!({}));
    owner.subnamespace("gr-paths", "gr-paths-sub");
    eventually(|| owner.may("*", "*/*", "gr-paths-sub"), true);
    let at = |path: &str| serving("gr-paths.example", path);
    owner.create(INGRESS, "gr-paths/old", at("/"));
    owner.create(INGRESS, "gr-paths-sub/old", at("/"));

    amend(k, "gr-paths", json!({"ingressOptions": {"hostnameCollisionScope": "Tenant"}}));
    for home in ["gr-paths", "gr-paths-sub"] {
        until_refused(
            || owner.dry_run().try_create(INGRESS, &format!("{home}/new"), at("/")),
            r#"already serves the path "/" of "gr-paths.example""#,
        );
    }
    for round in 0..10 {
        let requests = ["gr-paths/a", "gr-paths/b", "gr-paths-sub/a"]
            .map(|it| (&owner, INGRESS, format!("{it}{round}"), at(&format!("/{round}"))));
        assert_eq!(race(&requests, "already serves"), 1);
    }
    // This write is never stored, so only the ledger knows of it.
    let metadata = json!({"metadata": {"namespace": "gr-paths", "name": "admitted", "uid": "1"}});
    let resource = json!({"group": "networking.k8s.io", "resource": "ingresses"});
    let object = with(at("/late"), metadata);
    let review =
        json!({"request": {"uid": "1", "resource": resource, "userInfo": {}, "object": object}});
    k.webhooks_at(&k.webhook_url).call("POST", "/validate-hostname-collisions", &review).unwrap();
    let late = owner.try_create(INGRESS, "gr-paths-sub/late", at("/late"));
    assert_denied(late, "Ingress gr-paths/admitted already serves");

    let rules = [at("/"), at("/more")].map(|mut it| it["spec"]["rules"][0].take());
    owner.patch(INGRESS, "gr-paths/old", json!({"spec": {"rules": rules}}));
    owner.delete(INGRESS, "gr-paths/old");
    owner.create(INGRESS, "gr-paths-sub/more", at("/more"));

    amend(k, "gr-paths", json!({"ingressOptions": null}));
    let label = || {
        k.get(NAMESPACE, "gr-paths")["metadata"]["labels"]["coppice.dev/hostname-collisions"].take()
    };
    eventually(label, Value::Null);
    eventually(|| owner.dry_run().try_create(INGRESS, "gr-paths/new", at("/")).err(), None);
}
