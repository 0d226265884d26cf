//! Hostnames in Gateways and routes: the guardrails, who owns a host, and collisions of paths.

use super::*;

const GATEWAY: &str = "create Gateway team/new";
const ROUTE: &str = "create HTTPRoute team/new";
const INGRESS: &str = "create Ingress team/new";
const LISTENING: [&str; 3] = ["Gateway", "ListenerSet", "XListenerSet"];
const ATTACHING: [&str; 3] = ["HTTPRoute", "GRPCRoute", "TLSRoute"];

fn kinds() -> impl Iterator<Item = &'static str> {
    LISTENING.into_iter().chain(ATTACHING).chain(["Route", "Ingress"])
}

fn listener(fields: &str) -> String {
    format!("spec: {{gatewayClassName: inner, listeners: [{{{fields}}}]}}")
}

/// An object of any kind with one host.
fn with_host(kind: &str, host: &str) -> String {
    match kind {
        "Ingress" => format!("spec: {{rules: [{{host: '{host}'}}]}}"),
        "Route" => format!("spec: {{host: '{host}'}}"),
        _ if ATTACHING.contains(&kind) => format!("spec: {{hostnames: ['{host}']}}"),
        _ => listener(&format!("protocol: HTTPS, hostname: '{host}'")),
    }
}

/// Like [`check`], in a cluster that serves every kind.
#[track_caller]
fn check_served(cluster: &[Object<'_>], rows: &[Row<'_>]) {
    let titles = Vec::from_iter(kinds().map(|kind| format!("{kind} default/idle")));
    let idle = titles.iter().map(|it| (&**it, "spec: {}"));
    check(&Vec::from_iter(idle.chain(cluster.iter().copied())), rows);
}

#[test]
fn every_kind_keeps_to_the_allowed_hostnames() {
    let tenant = owned("ingressOptions: {allowedHostnames: {allowed: ['*.team.example']}}");
    let answers = [
        ("a.team.example", Allowed),
        ("a.example", Denied(r#"tenant "team" does not allow the hostname "a.example""#)),
        ("*.team.example", Denied("does not allow the wildcard hostname")),
    ];
    let requests = Vec::from_iter(kinds().flat_map(|kind| {
        answers.map(|(host, it)| (format!("create {kind} team/new"), with_host(kind, host), it))
    }));
    let rows = requests.iter().map(|(request, yaml, it)| (OWNER, &**request, &**yaml, *it));
    check_served(&[("Tenant team", &tenant)], &Vec::from_iter(rows));
}

#[test]
fn what_names_no_host_may_not_serve_any() {
    let fields = "ingressOptions: {allowedHostnames: {allowed: ['*.team.example']}}, \
        gatewayOptions: {allowedClasses: {allowed: [inner]}}";
    let unnamed = Denied("requires a named hostname");
    let parents = |list: &str| format!("spec: {{parentRefs: [{list}]}}");
    #[rustfmt::skip]
    check_served(&[("Tenant team", &owned(fields)), ("HTTPRoute team/own", &parents("{name: g}"))], &[
        (OWNER, GATEWAY, &listener("protocol: HTTP"), unnamed),
        (OWNER, GATEWAY, &listener("protocol: TCP"), Allowed),
        (OWNER, GATEWAY, &listener("protocol: UDP, hostname: a.example"), Allowed),
        (OWNER, GATEWAY, "spec: {gatewayClassName: outer}", Denied(r#"the gateway class "outer"; it allows "inner""#)),
        (OWNER, "create ListenerSet team/new", "spec: {listeners: [{protocol: TCP}]}", Allowed),
        (OWNER, ROUTE, &parents("{name: g, namespace: default}"), unnamed),
        (OWNER, ROUTE, &parents("{name: g}, {name: g, namespace: default}"), unnamed),
        (OWNER, ROUTE, &parents("{name: g}, {name: h, namespace: team}"), Allowed),
        (OWNER, ROUTE, &parents("{kind: Service, name: s, namespace: default}"), Allowed),
        (OWNER, ROUTE, "spec: {useDefaultGateways: All, parentRefs: [{name: g}]}", unnamed),
        (OWNER, "patch HTTPRoute team/own", &parents("{name: g, namespace: default}"), unnamed),
        (OWNER, "create Route team/new", "spec: {subdomain: a}", unnamed),
        (OWNER, "create Route team/new", "spec: {host: a.team.example, wildcardPolicy: Subdomain}", Denied(r#"wildcard hostname "*.team.example""#)),
    ]);
}

#[test]
fn an_object_from_before_a_rule_can_still_be_edited() {
    let (old, listeners) =
        (with_host("Gateway", "*.old.example"), "{protocol: HTTP, hostname: '*.old.example'}");
    let base = [("Namespace team", ""), ("Gateway team/old", &*old)];
    let tenant = owned("adoptRoot: true, gatewayOptions: {allowedClasses: {}}");
    for (more, refusal) in [("a.example", None), ("*.new.example", Some("wildcard hostname"))] {
        let edited = format!(
            "spec: {{gatewayClassName: inner, listeners: [{listeners}, {{hostname: '{more}'}}]}}"
        );
        let change = [("Tenant team", &*tenant), ("Gateway team/old", &edited)];
        let refused = forecast(&base, &change, false).refused;
        assert_eq!(refused.len(), usize::from(refusal.is_some()), "{refused:?}");
        assert!(refused.iter().zip(refusal).all(|(it, why)| it.message.contains(why)));
    }
}

const TAKEN: Expected<'_> = Denied("it belongs to another team");

#[test]
fn a_host_is_owned_across_kinds() {
    let isolated = owned("isolation: Baseline");
    let host = |kind: &str| format!("{}.example", kind.to_lowercase());
    let held =
        Vec::from_iter(kinds().map(|it| (format!("{it} rival/a"), with_host(it, &host(it)))));
    let mut cluster = vec![("Tenant team", &*isolated), ("Tenant rival", "spec: {}")];
    cluster.extend(held.iter().map(|(title, yaml)| (&**title, &**yaml)));
    let mut requests = Vec::new();
    for (kind, holder) in kinds().flat_map(|kind| kinds().map(move |holder| (kind, holder))) {
        let yaml = with_host(kind, &host(holder));
        requests.push((format!("create {kind} team/new"), yaml.clone(), TAKEN));
        requests.push((format!("create {kind} rival/new"), yaml, Allowed));
    }
    let rows = requests.iter().map(|(request, yaml, it)| (ADMIN, &**request, &**yaml, *it));
    check_served(&cluster, &Vec::from_iter(rows));
}

#[test]
fn a_listener_shares_its_host_with_the_routes_that_it_allows() {
    let wild = owned("isolation: Baseline, ingressOptions: {allowWildcardHostnames: true}");
    let open = |host: &str, namespaces: &str| {
        listener(&format!("hostname: '{host}', allowedRoutes: {{namespaces: {{{namespaces}}}}}"))
    };
    let to = |tenant: &str| {
        format!("from: Selector, selector: {{matchLabels: {{coppice.dev/tenant: {tenant}}}}}")
    };
    let (route, ingress) = (|it| with_host("HTTPRoute", it), |it| with_host("Ingress", it));
    #[rustfmt::skip]
    check_served(&[
        ("Tenant team", &wild),
        ("Tenant rival", &wild),
        ("Gateway default/all", &open("all.example", "from: All")),
        ("Gateway default/same", &open("same.example", "from: Same")),
        ("Gateway default/ours", &open("ours.example", &to("team"))),
        ("Gateway default/theirs", &open("theirs.example", &to("rival"))),
        ("Gateway default/apps", &open("*.apps.example", "from: All")),
        ("Gateway rival/lent", &open("*.lent.example", &to("team"))),
        ("Gateway rival/kept", &with_host("Gateway", "*.kept.example")),
        ("Gateway rival/tcp", &listener("protocol: TCP, hostname: tcp.example")),
        ("HTTPRoute rival/first", &route("first.apps.example")),
        ("Ingress team/wild", &ingress("*.deep.example")),
        ("Ingress rival/deep", &ingress("a.b.deep.example")),
    ], &[
        (OWNER, ROUTE, &route("all.example"), Allowed),
        (OWNER, ROUTE, &route("ours.example"), Allowed),
        (OWNER, ROUTE, &route("shop.apps.example"), Allowed),
        (OWNER, ROUTE, &route("a.lent.example"), Allowed),
        (OWNER, ROUTE, &route("tcp.example"), Allowed),
        (OWNER, ROUTE, &route("same.example"), TAKEN),
        (OWNER, ROUTE, &route("theirs.example"), TAKEN),
        (OWNER, ROUTE, &route("first.apps.example"), Denied("that team's HTTPRoutes give it up")),
        (OWNER, ROUTE, &route("*.apps.example"), TAKEN),
        (OWNER, INGRESS, &ingress("all.example"), TAKEN),
        (OWNER, GATEWAY, &open("first.apps.example", "from: All"), TAKEN),
        // In the Gateway API, a wildcard stands for any number of labels.
        (OWNER, INGRESS, &ingress("a.b.kept.example"), TAKEN),
        (OWNER, INGRESS, &ingress("kept.example"), Allowed),
        (OWNER, INGRESS, &ingress("*.deep.example"), Allowed),
        (OWNER, ROUTE, &route("*.deep.example"), TAKEN),
    ]);
}

fn serving(host: &str, paths: &[&str]) -> String {
    let paths = Vec::from_iter(paths.iter().map(|it| format!("{{path: {it}}}"))).join(", ");
    format!("spec: {{rules: [{{host: '{host}', http: {{paths: [{paths}]}}}}]}}")
}

fn scoped(scope: &str) -> String {
    owned(&format!("ingressOptions: {{hostnameCollisionScope: {scope}}}"))
}

#[test]
fn a_path_is_served_once_within_the_scope() {
    let at = |path| serving("a.example", &[path]);
    let holders = [
        ("/own", r#"Ingress team/a already serves the path "/own" of "a.example""#),
        ("/dev", "Ingress team-dev/a already serves"),
        ("/in", "Ingress team-in/a already serves"),
        ("/rival", "another team already serves"),
        ("/platform", "another team already serves"),
    ];
    for (scope, reach) in [("Disabled", 0), ("Namespace", 1), ("Tenant", 3), ("Cluster", 5)] {
        let bodies = holders.map(|(path, _)| at(path));
        let mut rows = Vec::from_iter(bodies.iter().zip(holders).enumerate().map(|(index, it)| {
            (OWNER, INGRESS, &**it.0, if index < reach { Denied(it.1.1) } else { Allowed })
        }));
        let (deeper, elsewhere) = (at("/own/more"), serving("b.example", &["/own"]));
        let from_inside = if reach > 1 { Denied("another team already serves") } else { Allowed };
        rows.extend([
            (OWNER, INGRESS, &*deeper, Allowed),
            (OWNER, INGRESS, &*elsewhere, Allowed),
            (OWNER, "create Ingress team-in/new", &*bodies[0], from_inside),
            (ADMIN, "create Ingress rival/new", &*bodies[0], Allowed),
        ]);
        #[rustfmt::skip]
        check(&[
            ("Tenant team", &scoped(scope)),
            ("Tenant team-in", "spec: {parent: team}"),
            ("Tenant rival", "spec: {}"),
            ("SubnamespaceAnchor team/team-dev", ""),
            ("Ingress team/a", &bodies[0]),
            ("Ingress team-dev/a", &bodies[1]),
            ("Ingress team-in/a", &bodies[2]),
            ("Ingress rival/a", &bodies[3]),
            ("Ingress default/a", &bodies[4]),
        ], &rows);
    }
}

#[test]
fn routes_collide_where_both_would_take_a_paths_requests() {
    let rule = |fields: &str| format!("spec: {{hostnames: [a.example], rules: [{{{fields}}}]}}");
    let matching = |it: &str| rule(&format!("backendRefs: [{{name: s}}], matches: [{it}]"));
    let served = Denied("already serves the path");
    let label = "metadata: {labels: {coppice.dev/hostname-collisions: null}}";
    #[rustfmt::skip]
    check_served(&[
        ("Tenant team", &scoped("Tenant")),
        ("Ingress team/a", &serving("a.example", &["/", "/api", "/pkg.Cart/Add"])),
        ("Ingress team/any", &serving("", &["/"])),
        ("HTTPRoute team/a", &matching("{path: {value: /shop}}")),
        ("HTTPRoute team/redirect", &rule("matches: []")),
        ("Route team/a", "spec: {host: a.example, path: /old}"),
    ], &[
        (OWNER, ROUTE, &matching(""), Denied(r#"Ingress team/a already serves the path "/""#)),
        (OWNER, ROUTE, &matching("{path: {type: Exact, value: /api}}"), served),
        (OWNER, ROUTE, &matching("{path: {value: /api}, headers: [{name: canary}]}"), Allowed),
        (OWNER, ROUTE, &rule("filters: [{type: RequestRedirect}]"), Allowed),
        (OWNER, "patch HTTPRoute team/a", &matching("{path: {value: /api}}"), served),
        (OWNER, "patch HTTPRoute team/a", &matching("{path: {value: /shop}}, {path: {value: /b}}"), Allowed),
        (OWNER, "patch HTTPRoute team/redirect", &matching(""), served),
        (OWNER, "create GRPCRoute team/new", &matching("{method: {service: pkg.Cart, method: Add}}"), served),
        (OWNER, "create GRPCRoute team/new", &matching("{method: {service: pkg.Cart}}"), Allowed),
        (OWNER, "create TLSRoute team/new", &rule(""), served),
        (OWNER, "patch Route team/a", "spec: {path: /api}", served),
        (OWNER, GATEWAY, &with_host("Gateway", "a.example"), Allowed),
        (OWNER, INGRESS, &serving("a.example", &["/shop"]), Denied("HTTPRoute team/a already serves")),
        (OWNER, INGRESS, &serving("", &["/"]), Denied(r#"the path "/" of any host"#)),
        (OWNER, "patch Ingress team/any", &serving("a.example", &["/"]), served),
        (OWNER, "patch Ingress team/a", &serving("a.example", &["/old"]), served),
        (OWNER, "patch Namespace team", label, Denied("it follows from the tenant")),
    ]);
}

#[test]
fn objects_that_collide_already_are_not_trapped() {
    let (both, more) = (serving("a.example", &["/"]), serving("a.example", &["/", "/more"]));
    let owned_by_a = "metadata: {ownerReferences: [{apiVersion: networking.k8s.io/v1, kind: Ingress, name: a, uid: UID}]}, \
        spec: {host: a.example, path: /a}";
    let base = [
        ("Tenant team", "spec: {}"),
        ("Ingress team/a", &*serving("a.example", &["/", "/a"])),
        ("Ingress team/b", &*both),
    ];
    let outcome = forecast(&[], &base, false).outcome;
    let ingress =
        outcome.iter().find(|it| it["kind"] == "Ingress" && it["metadata"]["name"] == "a");
    let route = owned_by_a.replace("UID", &ingress.unwrap()["metadata"]["uid"].to_string());
    let change = [
        ("Tenant team", &*scoped("Namespace")),
        ("Ingress team/b", &*more),
        ("Route team/made-for-a", &*route),
        ("Ingress team/c", &*both),
    ];
    let refused = forecast(&base, &change, false).refused;
    assert!(
        matches!(&refused[..], [it] if &*it.id.name == "c" && it.message.contains("already serves")),
        "{refused:?}"
    );
}
