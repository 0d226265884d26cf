//! What each guardrail of a Tenant allows and denies.

use super::*;

/// Each row is a request of the owner of `team`, a Tenant with these fields.
#[track_caller]
fn check_owner(fields: &str, rows: &[(&str, &str, Expected<'_>)]) {
    let rows = rows.iter().map(|&(request, yaml, expected)| (OWNER, request, yaml, expected));
    check(&[("Tenant team", &owned(fields))], &Vec::from_iter(rows));
}

const POD: &str = "create Pod team/p";

fn pod(image: &str, fields: &str) -> String {
    format!("spec: {{containers: [{{name: main, image: '{image}'}}], {fields}}}")
}

#[test]
fn images_come_from_allowed_registries() {
    let hub = Denied(
        r#"tenant "team" does not allow the registry "docker.io"; it allows "quay.io" and whatever matches"#,
    );
    #[rustfmt::skip]
    check_owner("containerRegistries: {allowed: [quay.io], allowedRegex: '^[a-z]+[.]mirror$'}", &[
        (POD, &pod("quay.io/a/b:1", ""), Allowed),
        (POD, &pod("eu.mirror/a", ""), Allowed),
        (POD, &pod("nginx:1.27", ""), hub),
        (POD, &pod("quay.io", ""), hub),
        (POD, &pod("team/quay.io/a", ""), hub),
        (POD, &pod("index.docker.io/library/nginx", ""), hub),
        (POD, &pod("quay.io/a", "initContainers: [{name: init, image: nginx}]"), hub),
        (POD, &pod("localhost/a", ""), Denied(r#"the registry "localhost""#)),
        (POD, &pod("quay.io:443/a", ""), Denied(r#"the registry "quay.io:443""#)),
        (POD, &pod("quay.io.example/a", ""), Denied(r#"the registry "quay.io.example""#)),
    ]);
}

#[test]
fn a_registry_may_have_a_path_and_a_name_a_wildcard() {
    let fields = "containerRegistries: {allowed: [ghcr.io/acme, 'quay.io/team/*', docker.io/library/nginx, '*.pkg.dev']}, \
        ingressOptions: {allowedHostnames: {allowed: ['*.shop.example.com']}}";
    let host = |host: &str| format!("spec: {{rules: [{{host: '{host}'}}]}}");
    let ingress = "create Ingress team/i";
    #[rustfmt::skip]
    check_owner(fields, &[
        (POD, &pod("ghcr.io/acme/app:1", ""), Allowed),
        (POD, &pod("ghcr.io/acme/a/b@sha256:0", ""), Allowed),
        (POD, &pod("quay.io/team/app", ""), Allowed),
        (POD, &pod("nginx:1.27", ""), Allowed),
        (POD, &pod("docker.io/nginx", ""), Allowed),
        (POD, &pod("eu.pkg.dev/a", ""), Allowed),
        (POD, &pod("ghcr.io/acme-evil/app", ""), Denied(r#"the image "ghcr.io/acme-evil/app""#)),
        (POD, &pod("ghcr.io/other/acme", ""), Denied(r#"the image "ghcr.io/other/acme""#)),
        (POD, &pod("nginx-evil", ""), Denied(r#"the image "docker.io/library/nginx-evil""#)),
        (POD, &pod("evil.io/ghcr.io/acme/app", ""), Denied(r#"the registry "evil.io""#)),
        (POD, &pod("a.b.pkg.dev/a", ""), Denied(r#"the registry "a.b.pkg.dev""#)),
        (ingress, &host("www.shop.example.com"), Allowed),
        (ingress, &host("shop.example.com"), Denied("does not allow the hostname")),
        (ingress, &host("evilshop.example.com"), Denied("does not allow the hostname")),
        (ingress, &host("a.b.shop.example.com"), Denied("does not allow the hostname")),
        (ingress, &host("*.shop.example.com"), Denied("does not allow the wildcard")),
    ]);
}

#[test]
fn pods_keep_to_their_pull_policies_and_classes() {
    let fields = "imagePullPolicies: [Always], priorityClasses: {allowed: [low]}, runtimeClasses: {allowedRegex: '^kata'}";
    #[rustfmt::skip]
    check_owner(fields, &[
        (POD, &pod("a", ""), Allowed),
        (POD, &pod("a:1", ""), Denied(r#"the pull policy "IfNotPresent"; it allows "Always""#)),
        (POD, &pod("a", "priorityClassName: low, runtimeClassName: kata-fc"), Allowed),
        (POD, &pod("a", "priorityClassName: high"), Denied(r#"priority class "high"; it allows "low""#)),
        (POD, &pod("a", "runtimeClassName: runc"), Denied(r#"runtime class "runc""#)),
    ]);
}

#[test]
fn pods_have_the_node_selector_and_name_no_node() {
    #[rustfmt::skip]
    check_owner("nodeSelector: {pool: a}", &[
        (POD, &pod("a", "nodeSelector: {pool: a, more: b}"), Allowed),
        (POD, &pod("a", "nodeSelector: {pool: b}"), Denied(r#"requires the nodeSelector "pool" to be "a"; it is "b""#)),
        (POD, &pod("a", ""), Denied("it is missing")),
        (POD, &pod("a", "nodeSelector: {pool: a}, nodeName: n1"), Denied(r#"naming the node "n1""#)),
    ]);
}

#[test]
fn claims_name_an_allowed_storage_class() {
    let (claim, slow) = (
        "create PersistentVolumeClaim team/c",
        Denied(r#"storage class "slow"; it allows "fast""#),
    );
    let beta = "metadata: {annotations: {volume.beta.kubernetes.io/storage-class: slow}}";
    #[rustfmt::skip]
    check_owner("storageClasses: {allowed: [fast]}", &[
        (claim, "spec: {storageClassName: fast}", Allowed),
        (claim, "spec: {storageClassName: slow}", slow),
        (claim, &format!("{beta}, spec: {{storageClassName: fast}}"), slow),
        (claim, "spec: {storageClassName: ''}", Denied("requires a named storage class")),
    ]);
}

#[test]
fn ingresses_keep_to_their_classes_and_hostnames() {
    let fields = "ingressOptions: {allowedClasses: {allowed: [inner]}, allowedHostnames: {allowedRegex: '[.]team[.]example$'}}";
    let spec = |fields: &str| format!("spec: {{ingressClassName: inner, {fields}}}");
    let ingress = "create Ingress team/i";
    #[rustfmt::skip]
    check_owner(fields, &[
        (ingress, &spec("rules: [{host: a.team.example}]"), Allowed),
        (ingress, &spec("rules: [{host: a.example}]"), Denied(r#"the hostname "a.example""#)),
        (ingress, &spec("rules: [{host: a.team.example}], tls: [{hosts: [b.example]}]"), Denied(r#"the hostname "b.example""#)),
        (ingress, &spec("rules: [{host: '*.team.example'}]"), Denied("does not allow the wildcard")),
        (ingress, &spec("rules: [{}]"), Denied("requires a named hostname")),
        (ingress, "spec: {ingressClassName: outer, rules: [{host: a.team.example}]}", Denied(r#"ingress class "outer""#)),
        (ingress, "spec: {rules: [{host: a.team.example}]}", Denied("requires a named ingress class")),
    ]);
}

#[test]
fn services_keep_to_their_types_addresses_and_keys() {
    let fields = "serviceOptions: {allowedServices: {nodePort: false}, forbiddenLabels: {denied: [public]}, \
                  externalIPs: {allowed: [198.51.100.0/25, '2001:db8::/64']}}";
    let service = "create Service team/s";
    #[rustfmt::skip]
    check_owner(fields, &[
        (service, "spec: {type: LoadBalancer}", Allowed),
        (service, "spec: {type: NodePort}", Denied(r#"type "NodePort""#)),
        (service, "spec: {externalIPs: [198.51.100.127, '2001:db8::7']}", Allowed),
        (service, "spec: {externalIPs: [198.51.100.128]}", Denied(r#"external IP "198.51.100.128""#)),
        (service, "metadata: {labels: {public: x}}, spec: {}", Denied(r#"Service label "public""#)),
    ]);
}

#[test]
fn namespaces_have_the_required_keys_and_no_forbidden_one() {
    let fields = "namespaceOptions: {forbiddenLabels: {deniedRegex: '^cost-'}, requiredMetadata: {labels: {tier: '^[0-9]$'}}}";
    let new = "create Namespace team-new";
    #[rustfmt::skip]
    check_owner(fields, &[
        (new, "metadata: {labels: {tier: '1'}}", Allowed),
        (new, "metadata: {labels: {tier: '12'}}", Denied(r#"label "tier" to match "^[0-9]$"; it is "12""#)),
        (new, "", Denied("it is missing")),
        (new, "metadata: {labels: {tier: '1', cost-centre: x}}", Denied(r#"namespace label "cost-centre""#)),
        // The root lacks the label, and is judged only by what changes.
        ("patch Namespace team", "metadata: {labels: {mine: x}}", Allowed),
    ]);
}

#[test]
fn a_cordon_stops_the_team_and_not_an_administrator() {
    let cordoned = Denied(r#"tenant "team" is cordoned"#);
    #[rustfmt::skip]
    check(&[("Tenant team", &owned("cordoned: true")), ("Secret team/s", "")], &[
        (OWNER, "create ConfigMap team/c", "", cordoned),
        (OWNER, "patch Secret team/s", "metadata: {labels: {a: b}}", cordoned),
        (OWNER, "delete Secret team/s", "", cordoned),
        (OWNER, "create Namespace team-new", "", cordoned),
        (ADMIN, "create ConfigMap team/c", "", Allowed),
    ]);
}

#[test]
fn a_nested_tenant_is_held_to_its_parents_guardrails_too() {
    let outer = owned("containerRegistries: {allowed: [both.example, outer.example]}");
    let inner =
        owned("parent: team, containerRegistries: {allowed: [both.example, inner.example]}");
    let nested = "create Pod team-web/p";
    #[rustfmt::skip]
    check(&[("Tenant team", &outer), ("Tenant team-web", &inner)], &[
        (OWNER, nested, &pod("both.example/a", ""), Allowed),
        (OWNER, nested, &pod("inner.example/a", ""), Denied(r#"tenant "team" does not allow"#)),
        (OWNER, nested, &pod("outer.example/a", ""), Denied(r#"tenant "team-web" does not allow"#)),
        (OWNER, POD, &pod("outer.example/a", ""), Allowed),
    ]);
}
