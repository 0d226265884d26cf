//! What `spec.rules` allows, denies and fills in. `tests/e2e/rules` tries the rest at random.

use super::*;

const POD: &str = "create Pod team/p";
const SERVICE: &str = "create Service team/s";

fn pod(image: &str, fields: &str) -> String {
    format!("spec: {{containers: [{{name: main, image: '{image}', {fields}}}]}}")
}

fn labelled(labels: &str) -> String {
    format!("metadata: {{labels: {{{labels}}}}}")
}

fn ruled(rules: &str) -> String {
    owned(&format!("rules: [{rules}]"))
}

/// Returns the value at a pointer in the object that applying all of these would store last.
#[track_caller]
fn filled(objects: &[Object<'_>], pointer: &str) -> Value {
    let Forecast { outcome, refused, .. } = forecast(&[], objects, false);
    assert!(refused.is_empty(), "{refused:#?}");
    let (kind, address) = objects.last().unwrap().0.split_once(' ').unwrap();
    let name = address.rsplit('/').next().unwrap();
    let kind = if kind == "SubnamespaceAnchor" { "Namespace" } else { kind };
    let object = outcome.iter().find(|it| it["kind"] == kind && it["metadata"]["name"] == name);
    object.unwrap().pointer(pointer).cloned().unwrap_or_default()
}

#[test]
fn the_last_match_decides_and_an_image_counts_as_written_and_in_full() {
    let rules = "{enforce: {action: allow, workloads: {registries: [{exp: '^quay.io/', policy: [Always]}, {exp: '^docker.io/library/'}]}}}, \
        {enforce: {workloads: {registries: [{exp: ':latest$'}]}}}, \
        {enforce: {action: allow, workloads: {registries: [{exact: [busybox]}]}}}";
    #[rustfmt::skip]
    check(&[("Tenant team", &ruled(rules))], &[
        (OWNER, POD, &pod("nginx:1", ""), Allowed),
        (OWNER, POD, &pod("busybox", ""), Allowed),
        (OWNER, POD, &pod("quay.io/a:1", "imagePullPolicy: Always"), Allowed),
        (OWNER, POD, &pod("quay.io/a:1", ""), Denied("spec.rules[0] allows it only with the pull policy Always")),
        (OWNER, POD, &pod("nginx", ""), Denied(r#"the image "nginx"; spec.rules[1] denies whatever matches ":latest$""#)),
        (OWNER, POD, &pod("localhost:5000/a", ""), Denied("spec.rules[1] denies")),
        (OWNER, POD, &pod("other/app:1", ""), Denied(r#"whatever matches "^docker.io/library/", and spec.rules[2] allows "busybox""#)),
    ]);
}

#[test]
fn a_nested_tenant_reopens_nothing() {
    let outer = ruled("{enforce: {services: {types: [NodePort]}}}");
    let inner = owned(
        "parent: team, rules: [{enforce: {action: allow, services: {types: [NodePort, ClusterIP]}}}]",
    );
    let nested = "create Service team-web/s";
    #[rustfmt::skip]
    check(&[("Tenant team", &outer), ("Tenant team-web", &inner)], &[
        (OWNER, nested, "spec: {}", Allowed),
        (OWNER, nested, "spec: {type: NodePort}", Denied(r#"tenant "team" does not allow the Service type "NodePort""#)),
        (OWNER, nested, "spec: {type: LoadBalancer}", Denied(r#"tenant "team-web" does not allow"#)),
        (OWNER, SERVICE, "spec: {type: LoadBalancer}", Allowed),
    ]);
}

#[test]
fn a_denial_also_catches_what_is_wider() {
    let rules = "{enforce: {services: {loadBalancers: {cidrs: [10.1.0.0/16]}}, ingress: {hostnames: [{exact: [a.b.example]}]}}}";
    let ranges = |ranges: &str| {
        format!("spec: {{type: LoadBalancer, loadBalancerSourceRanges: [{ranges}]}}")
    };
    let tenant =
        owned(&format!("rules: [{rules}], ingressOptions: {{allowWildcardHostnames: true}}"));
    let (ingress, host) =
        ("create Ingress team/i", |host: &str| format!("spec: {{rules: [{{host: '{host}'}}]}}"));
    #[rustfmt::skip]
    check(&[("Tenant team", &tenant)], &[
        (OWNER, SERVICE, &ranges("10.2.0.0/16"), Allowed),
        (OWNER, SERVICE, &ranges("10.0.0.0/8"), Denied(r#"range "10.0.0.0/8"; spec.rules[0] denies 10.1.0.0/16"#)),
        (OWNER, SERVICE, &ranges(""), Denied("a load balancer without loadBalancerIP")),
        (OWNER, ingress, &host("c.b.example"), Allowed),
        (OWNER, ingress, &host("*.b.example"), Denied(r#"the hostname "*.b.example""#)),
        (OWNER, ingress, "spec: {rules: [{}]}", Denied("needs each host to be named")),
    ]);
}

#[test]
fn an_audience_picks_callers_by_name_or_by_role() {
    let denied = |audience: &str, key: &str| {
        format!(
            "{{audience: [{audience}], enforce: {{metadata: [{{kinds: ['*'], labels: {{{key}: {{}}}}}}]}}}}"
        )
    };
    let rules = [
        denied("{kind: Custom, name: Team}", "a"),
        denied("{kind: Custom, name: TenantOwner}", "b"),
        denied("{kind: Custom, name: Administrator}", "c"),
        denied("{kind: User, name: ann}", "d"),
    ];
    let (map, no) = ("create ConfigMap team/c", Denied("denies every value"));
    let labels = ["a: x", "b: x", "c: x", "d: x"].map(labelled);
    let rows = [
        (ANN, [no, Allowed, Allowed, no]),
        (OWNER, [no, no, Allowed, no]),
        (ADMIN, [Allowed, Allowed, no, Allowed]),
        (Caller::KUBERNETES, [Allowed; 4]),
    ];
    let rows = rows.into_iter().flat_map(|(caller, all)| {
        labels.iter().zip(all).map(move |(it, expected)| (caller, map, &**it, expected))
    });
    check(&[("Tenant team", &ruled(&rules.join(", ")))], &Vec::from_iter(rows));
}

#[test]
fn a_tightened_rule_traps_nothing_and_the_plan_lists_what_it_would_refuse() {
    let rules = "{enforce: {action: allow, workloads: {registries: [{exp: ^quay.io/}]}, \
        metadata: [{kinds: [ConfigMap], labels: {tier: {values: [{exact: [a]}]}, cost: {required: true}}}]}}, \
        {enforce: {action: audit, services: {types: [ClusterIP]}}}";
    let (plain, tenant, nginx, odd) =
        (owned(""), ruled(rules), pod("nginx", ""), labelled("tier: b"));
    let stored = [
        ("Tenant team", &*plain),
        ("Pod team/p", &nginx),
        ("ConfigMap team/c", &odd),
        ("Service team/s", "spec: {}"),
    ];
    let plan = forecast(&stored, &[("Tenant team", &tenant)], false);
    let notes = Vec::from_iter(plan.notes).join("\n");
    assert!(notes.contains(r#"ConfigMap team/c stays, but could not be created again: tenant "team" does not allow the label "tier""#), "{notes}");
    assert!(
        notes.contains(r#"Service team/s: tenant "team" warns of the Service type "ClusterIP""#),
        "{notes}"
    );
    assert!(
        plan.broken.iter().any(|it| it.message.contains(r#"the image "nginx""#)),
        "{:?}",
        plan.broken
    );
    #[rustfmt::skip]
    check(&[&stored[..], &[("Tenant team", &*tenant)]].concat(), &[
        (OWNER, "patch Pod team/p", &labelled("x: z"), Allowed),
        (OWNER, "patch Pod team/p", &pod("nginx:2", ""), Denied(r#"the image "nginx:2""#)),
        (OWNER, "patch ConfigMap team/c", &labelled("x: z"), Allowed),
        (OWNER, "patch ConfigMap team/c", &labelled("tier: c"), Denied(r#"the label "tier" to be "c""#)),
        (OWNER, "create ConfigMap team/new", "", Denied(r#"the label "cost" to be missing"#)),
        (OWNER, "create Service team/new", "spec: {}", Allowed),
    ]);
}

#[test]
fn a_team_cannot_choose_its_rules() {
    let rules = "{enforce: {services: {types: [NodePort]}}}, \
        {namespaceSelector: {matchLabels: {open: 'yes'}}, enforce: {action: allow, services: {types: [NodePort]}}}, \
        {namespaceSelector: {matchLabels: {strict: 'yes'}}, enforce: {services: {types: [LoadBalancer]}}}, \
        {namespaceSelector: {matchExpressions: [{key: env, operator: DoesNotExist}]}, enforce: {services: {types: [ExternalName]}}}";
    let (new, fixed) = ("create Namespace team-new", Denied("its rules select namespaces by"));
    let strict = "metadata: {labels: {coppice.dev/tenant: team, strict: 'yes'}}";
    let nested = |options: &str| owned(&format!("parent: team, {options}"));
    #[rustfmt::skip]
    check(&[("Tenant team", &ruled(rules)), ("Namespace team-strict", strict)], &[
        (OWNER, "patch Namespace team", &labelled("open: 'yes'"), Denied(r#"does not allow changing the label "open""#)),
        (OWNER, "patch Namespace team-strict", &labelled("strict: null"), fixed),
        (OWNER, "patch Namespace team", &labelled("coppice.dev/rules: null"), Denied("it follows from the tenant")),
        (OWNER, "patch Namespace team", &labelled("other: x"), Allowed),
        (ADMIN, "patch Namespace team", &labelled("open: 'yes'"), Allowed),
        (OWNER, new, &labelled("strict: 'yes'"), Allowed),
        (OWNER, new, &labelled("open: 'yes'"), Denied(r#"the label "open" decides whether spec.rules[1] applies"#)),
        (OWNER, new, &labelled("env: x"), Denied("decides whether spec.rules[3] applies")),
        (OWNER, "create SubnamespaceAnchor team/team-sub", "spec: {labels: [{key: env, value: x}]}", fixed),
        (OWNER, "create Tenant team-web", &nested("namespaceOptions: {additionalMetadata: {labels: {open: 'yes'}}}"), fixed),
        (OWNER, "create Tenant team-web", &nested("rules: [{enforce: {metadata: [{kinds: [Namespace], labels: {open: {managed: 'yes'}}}]}}]"),
            Denied("a rule that fills in a Namespace")),
        (OWNER, "create Tenant team-web", &nested("rules: [{enforce: {services: {types: [ClusterIP]}}}]"), Allowed),
    ]);
}

#[test]
fn a_team_cannot_choose_its_rules_by_a_detour() {
    let on_namespaces = |labels: &str| {
        format!("action: allow, metadata: [{{kinds: [Namespace], labels: {{{labels}}}}}]")
    };
    let new = "create Namespace team-new";
    let pinning = format!(
        "{{namespaceSelector: {{matchLabels: {{trusted: 'yes'}}}}, enforce: {{{}}}}}",
        on_namespaces("level: {managed: low}")
    );
    check(
        &[("Tenant team", &ruled(&pinning))],
        &[(
            OWNER,
            new,
            &labelled("trusted: 'yes'"),
            Denied("decides whether spec.rules[0] applies"),
        )],
    );

    let rules = format!(
        "rules: [{{enforce: {{services: {{types: [NodePort]}}}}}}, \
         {{namespaceSelector: {{matchLabels: {{edge: 'yes'}}}}, enforce: {{action: allow, services: {{types: [NodePort]}}}}}}, \
         {{audience: [{{kind: Group, name: platform}}], enforce: {{{}}}}}]",
        on_namespaces("edge: {}")
    );
    let list = |key: &str| {
        format!(
            "namespaceOptions: {{additionalMetadataList: [{{namespaceSelector: {{matchLabels: {{{key}: a}}}}, labels: {{edge: 'yes'}}}}]}}"
        )
    };
    let managing = format!("rules: [{{enforce: {{{}}}}}]", on_namespaces("x: {managed: z}"));
    let (outer, inner) = (
        owned(&format!("{rules}, {}", list("zone"))),
        owned(&format!("parent: team, {managing}, {}", list("site"))),
    );
    #[rustfmt::skip]
    check(&[("Tenant team", &outer), ("Tenant team-web", &inner)], &[
        (OWNER, new, &labelled("edge: 'yes'"), Denied("decides whether spec.rules[1] applies")),
        (OWNER, new, &labelled("zone: a"), Denied(r#"the label "zone" decides whether spec.rules[1] applies"#)),
        (OWNER, "create Namespace team-web-new", &labelled("site: a"), Denied("decides whether an enclosing tenant's rule applies")),
        (OWNER, "patch Namespace team", &labelled("zone: a"), Denied(r#"changing the label "zone""#)),
        (OWNER, "patch Namespace team-web", &labelled("site: a"), Denied(r#"changing the label "site""#)),
        (OWNER, "patch Tenant team-web", "spec: {rules: []}", Denied("changing a rule that fills in a Namespace")),
    ]);
}

#[test]
fn a_nested_tenant_writes_nothing_that_its_owner_may_not() {
    let outer = ruled(
        "{audience: [{kind: Custom, name: TenantOwner}], enforce: {action: allow, \
         metadata: [{kinds: [ServiceAccount], annotations: {role: {values: [{exact: [low]}]}}}, {kinds: [Secret], labels: {cost: {required: true}}}]}}",
    );
    let filling = |kind: &str, role: &str| {
        owned(&format!(
            "parent: team, rules: [{{enforce: {{metadata: [{{kinds: ['{kind}'], annotations: {{role: {{default: {role}}}}}}}]}}}}]"
        ))
    };
    let making = |kind: &str, metadata: &str| {
        owned(&format!(
            "parent: team, objects: [{{manifest: {{apiVersion: v1, kind: {kind}, metadata: {{{metadata}}}}}}}]"
        ))
    };
    let single = owned(
        "parent: team, objects: [{scope: Tenant, manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: default}}}]",
    );
    let (nested, high) =
        ("create Tenant team-web", Denied(r#"the annotation "role" may not be "high""#));
    #[rustfmt::skip]
    check(&[("Tenant team", &outer), ("Tenant team-db", &single)], &[
        (OWNER, nested, &filling("ServiceAccount", "low"), Allowed),
        (OWNER, nested, &filling("ConfigMap", "high"), Allowed),
        (OWNER, nested, &filling("ServiceAccount", "high"), high),
        (OWNER, nested, &filling("*", "high"), high),
        (OWNER, nested, &making("ServiceAccount", "name: a, annotations: {role: high}"), high),
        (OWNER, nested, &making("Secret", "name: a"), Denied(r#"in spec.objects[0], the label "cost" is missing"#)),
        (OWNER, nested, &making("ConfigMap", "name: kube-root-ca.crt"), Denied(r#"the name "kube-root-ca.crt" needs the right"#)),
        (OWNER, "delete Tenant team-db", "", Denied("has scope Tenant or copyFrom")),
    ]);
}

#[test]
fn no_label_or_name_takes_a_teams_copy_past_the_rules() {
    let tenant = ruled(
        "{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: team-a}}, \
        enforce: {metadata: [{kinds: [Role], apiGroups: ['*'], labels: {app: {}}}]}}",
    );
    for (role, labels, copies) in [
        ("r", "other: x", 1),
        ("r", "app: x, coppice.dev/provider: tenant", 0),
        ("coppice.tenant.team.r", "app: x", 0),
    ] {
        let (title, yaml) = (format!("Role team/{role}"), labelled(labels));
        let outcome = forecast(
            &[],
            &[("Tenant team", &tenant), ("SubnamespaceAnchor team/team-a", ""), (&title, &yaml)],
            false,
        )
        .outcome;
        assert_eq!(
            outcome.iter().filter(|it| it["metadata"]["name"] == role).count(),
            1 + copies,
            "{role} {labels}"
        );
    }
}

#[test]
fn a_template_takes_no_host_from_another_tenant() {
    let ingress = |host: &str| format!("spec: {{rules: [{{host: '{host}'}}]}}");
    let template = format!(
        "apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {{name: i}}, {}",
        ingress("{{ namespace }}.example")
    );
    let tenant = owned(&format!("isolation: Baseline, objects: [{{manifest: {{{template}}}}}]"));
    let base = [
        ("Tenant rival", "spec: {}"),
        ("Ingress rival/held", &*ingress("team-a.example")),
        ("Tenant team", &tenant),
    ];
    let Forecast { outcome, broken, .. } =
        forecast(&[], &[&base[..], &[("SubnamespaceAnchor team/team-a", "")]].concat(), false);
    let homes = outcome
        .iter()
        .filter(|it| it["metadata"]["name"] == "i")
        .map(|it| &it["metadata"]["namespace"]);
    assert_eq!(Vec::from_iter(homes), ["team"]);
    assert!(broken.iter().any(|it| it.message.contains("belongs to another team")), "{broken:?}");
}

#[test]
fn a_team_cannot_choose_its_templates() {
    let objects = "objects: [{namespaceSelector: {matchLabels: {prod: 'yes'}}, manifest: {apiVersion: v1, kind: Secret, metadata: {name: s}}}]";
    #[rustfmt::skip]
    check(&[("Tenant team", &owned(objects))], &[
        (OWNER, "patch Namespace team", &labelled("prod: 'yes'"), Denied(r#"changing the label "prod""#)),
        (OWNER, "create Namespace team-new", &labelled("prod: 'yes'"), Denied("decides whether spec.objects[0] applies")),
        (OWNER, "create Namespace team-new", &labelled("prod: 'no'"), Allowed),
    ]);
}

#[test]
fn a_namespaces_defaults_decide_which_later_rules_select_it() {
    let on_namespaces = |selector: &str, labels: &str| {
        format!(
            "{{namespaceSelector: {selector}, enforce: {{action: allow, metadata: [{{kinds: [Namespace], labels: {{{labels}}}}}]}}}}"
        )
    };
    let rules = [
        on_namespaces(
            "{}",
            "stage: {required: true, default: dev, values: [{exact: [dev, prod]}]}, env: {values: [{exact: [a]}]}",
        ),
        on_namespaces("{matchLabels: {stage: dev}}", "backup: {default: never}"),
        on_namespaces("{matchLabels: {stage: prod}}", "backup: {managed: '{{ namespace }}'}"),
    ];
    let tenant = ("Tenant team", &*ruled(&rules.join(", ")));
    let prod =
        ("Namespace team-prod", &*labelled("coppice.dev/tenant: team, stage: prod, backup: never"));
    assert_eq!(
        filled(&[tenant, ("SubnamespaceAnchor team/team-a", "")], "/metadata/labels/backup"),
        "never"
    );
    assert_eq!(filled(&[tenant, prod], "/metadata/labels/backup"), "team-prod");
    let new = "create Namespace team-new";
    #[rustfmt::skip]
    check(&[tenant, prod], &[
        (OWNER, new, "", Allowed),
        (OWNER, new, &labelled("stage: prod"), Allowed),
        (OWNER, new, &labelled("stage: test"), Denied(r#"the label "stage" to be "test"; spec.rules[0] allows "dev", "prod""#)),
        (OWNER, "patch Namespace team-prod", &labelled("stage: dev"), Denied("its rules select namespaces by it")),
        (OWNER, "patch Namespace team-prod", &labelled("backup: never"), Denied("it follows from the tenant")),
        (OWNER, "create SubnamespaceAnchor team/team-b", "spec: {labels: [{key: env, value: b}]}", Denied(r#"the label "env" may not be "b""#)),
    ]);
}

#[test]
fn a_nested_tenants_rules_keep_out_no_policy_from_above() {
    let denied =
        "rules: [{enforce: {metadata: [{kinds: ['*'], apiGroups: ['*'], labels: {app: {}}}]}}]";
    let (outer, inner) = (owned(""), owned(&format!("parent: team, {denied}")));
    let role = format!("{}, rules: []", labelled("app: x"));
    let objects =
        [("Tenant team", &*outer), ("Tenant team-web", &inner), ("Role team/from-above", &role)];
    let outcome = forecast(&[], &objects, false).outcome;
    assert_eq!(outcome.iter().filter(|it| it["metadata"]["name"] == "from-above").count(), 2);
    check(&objects, &[(OWNER, "create Role team-web/own", &role, Denied(r#"the label "app""#))]);
}

#[test]
fn a_template_is_held_to_the_rules_of_the_tenants_around_its_own() {
    let template = |name: &str| {
        format!(
            "objects: [{{manifest: {{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, labels: {{app: x}}}}}}}}]"
        )
    };
    let denied = "rules: [{enforce: {metadata: [{kinds: [ConfigMap], labels: {app: {}}}]}}]";
    let outer = owned(&format!("{denied}, {}", template("outer")));
    let inner = owned(&format!("parent: team, {}", template("inner")));
    let Forecast { outcome, broken, .. } =
        forecast(&[], &[("Tenant team", &outer), ("Tenant team-web", &inner)], false);
    let count = |name: &str| outcome.iter().filter(|it| it["metadata"]["name"] == name).count();
    assert_eq!([count("outer"), count("inner")], [2, 0]);
    assert!(
        broken
            .iter()
            .any(|it| it.message.contains(r#"tenant "team" does not allow the label "app""#)),
        "{broken:?}"
    );
}

#[test]
fn resources_are_filled_in_and_then_checked() {
    let rules = "{enforce: {workloads: {resources: {requests: {cpu: {policy: Default, value: 100m}, memory: {policy: Default, value: 100Mi}}, \
        limits: {cpu: {policy: Ratio, value: '2.5'}, memory: {policy: MatchRequest}, ephemeral-storage: {policy: Remove}}}}}}, \
        {enforce: {workloads: {qosClasses: [Guaranteed]}}}";
    let tenant = ("Tenant team", &*ruled(rules));
    let given = pod(
        "a",
        "resources: {requests: {memory: 1Gi}, limits: {memory: 2Gi, ephemeral-storage: 1Gi}}",
    );
    assert_eq!(
        filled(&[tenant, ("Pod team/p", &given)], "/spec/containers/0/resources/limits"),
        json!({"cpu": "250m", "memory": "1Gi"})
    );
    let cpu = |request: &str, limit: &str| {
        pod("a", &format!("resources: {{requests: {{cpu: {request}}}, limits: {{cpu: {limit}}}}}"))
    };
    #[rustfmt::skip]
    check(&[tenant], &[
        (OWNER, POD, &cpu("200m", "500m"), Allowed),
        (OWNER, POD, &cpu("200m", "501m"), Denied(r#"the limits of container "main"; for cpu, spec.rules[0] requires a request, and a limit of at most 2.5"#)),
        (OWNER, POD, &cpu("200m", "200m"), Denied(r#"the QoS class "Guaranteed""#)),
    ]);
}

#[test]
fn a_tenant_fills_in_only_what_it_asks_to() {
    let fields = "nodeSelector: {pool: a}, storageClasses: {allowed: [fast], default: fast}, \
        podOptions: {addNodeSelector: true, additionalTolerations: [{key: pool, value: a}], additionalMetadata: {labels: {of: '{{ tenant.name }}'}}}, \
        serviceOptions: {additionalMetadata: {annotations: {internal: 'true'}}, forbiddenAnnotations: {denied: [internal]}}";
    let tenant = ("Tenant team", &*owned(fields));
    let plain = ("Pod team/p", &*format!("{}, {}", labelled("of: mine"), pod("a", "")));
    for (object, pointer, expected) in [
        (plain, "/spec/nodeSelector", json!({"pool": "a"})),
        (plain, "/spec/tolerations", json!([{"key": "pool", "value": "a"}])),
        (plain, "/metadata/labels", json!({"of": "team"})),
        (("PersistentVolumeClaim team/c", "spec: {}"), "/spec/storageClassName", json!("fast")),
        (("Service team/s", "spec: {}"), "/metadata/annotations/internal", json!("true")),
    ] {
        assert_eq!(filled(&[tenant, object], pointer), expected);
    }
    let controlled = format!(
        "metadata: {{labels: {{of: mine}}, ownerReferences: [{{apiVersion: v1, kind: A, name: a, uid: a, controller: true}}]}}, {}",
        pod("a", "")
    );
    #[rustfmt::skip]
    check(&[tenant], &[
        (OWNER, POD, &controlled, Denied(r#"the label "of" to be "mine"; spec.podOptions sets it to "team""#)),
        (OWNER, SERVICE, "spec: {}", Allowed),
        (OWNER, "create PersistentVolumeClaim team/c", "spec: {storageClassName: ''}", Denied("requires a named storage class")),
    ]);

    let labels = filled(
        &[
            ("Tenant team", &owned("nodeSelector: {pool: a}")),
            ("SubnamespaceAnchor team/team-a", ""),
        ],
        "/metadata/labels",
    );
    assert_eq!(
        [&labels[keys::POD_DEFAULTS], &labels[keys::DEFAULTS], &labels[keys::HAS_RULES]],
        [&Value::Null; 3]
    );
}
