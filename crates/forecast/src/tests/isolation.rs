//! What each isolation level allows and denies, and what raising it does.

use super::*;

const POD: &str = "create Pod team/p";
const RESTRICTED: &str = "securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}, \
    containers: [{name: c, image: 'i:1', imagePullPolicy: Always, \
    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]";

fn pod(fields: &str) -> String {
    format!("spec: {{containers: [{{name: c, image: i}}], {fields}}}")
}

fn host(host: &str) -> String {
    format!("spec: {{rules: [{{host: '{host}'}}]}}")
}

fn labels(labels: &str) -> String {
    format!("metadata: {{labels: {{{}}}}}", labels.replace("PSA", "pod-security.kubernetes.io"))
}

fn outcome<'a>(forecast: &'a Forecast, kind: &str, address: &str) -> Option<&'a Value> {
    let (namespace, name) = address.split_once('/').unwrap_or(("", address));
    let is_it = |it: &&Arc<Value>| {
        it["kind"] == kind
            && it["metadata"]["name"] == name
            && it["metadata"]["namespace"].as_str().unwrap_or("") == namespace
    };
    forecast.outcome.iter().find(is_it).map(|it| &**it)
}

#[test]
fn baseline_keeps_pods_off_the_node_and_none_does_not() {
    #[rustfmt::skip]
    let denied = [
        (POD, pod("hostPID: true"), "host namespaces"),
        (POD, pod("volumes: [{name: v, hostPath: {path: /}}]"), "hostPath"),
        (POD, pod("volumes: [{name: v, nfs: {server: s, path: /}}]"), r#"the volume type "nfs""#),
        (POD, pod("priorityClassName: system-node-critical"), "system priority class"),
        (POD, pod("tolerations: [{operator: Exists}]"), "toleration of every taint"),
        (POD, pod("tolerations: [{operator: Exists, effect: NoSchedule}]"), "toleration of every taint"),
        (POD, pod("tolerations: [{key: node-role.kubernetes.io/master, operator: Exists}]"), "toleration of the taint"),
        (POD, pod("nodeName: master-0"), "naming the node"),
        ("create Service team/s", "spec: {externalIPs: [192.0.2.1]}".into(), "external IP"),
    ];
    let allowed = [
        pod("priorityClassName: high"),
        pod(
            "tolerations: [{key: gpu, operator: Exists}, {key: node.kubernetes.io/not-ready, operator: Exists}]",
        ),
        pod(
            "volumes: [{name: a, emptyDir: {}}, {name: b, persistentVolumeClaim: {claimName: b}}, {name: c}]",
        ),
    ];
    let mut rows = Vec::from_iter(
        denied.iter().map(|(request, yaml, why)| (OWNER, *request, &**yaml, Denied(why))),
    );
    rows.extend(allowed.iter().map(|yaml| (OWNER, POD, &**yaml, Allowed)));
    check(&[("Tenant team", &owned("isolation: Baseline"))], &rows);
    rows.iter_mut().for_each(|row| row.3 = Allowed);
    check(&[("Tenant team", &owned("isolation: None"))], &rows);
}

#[test]
fn a_tenant_can_allow_what_baseline_denies_and_a_nested_one_cannot() {
    let allowances = "priorityClasses: {allowed: [system-node-critical]}, tolerations: {allowed: [CriticalAddonsOnly]}, \
        serviceOptions: {externalIPs: {allowed: [192.0.2.1]}}";
    let all =
        pod("priorityClassName: system-node-critical, tolerations: [{key: CriticalAddonsOnly}]");
    #[rustfmt::skip]
    check(&[
        ("Tenant team", &owned(&format!("isolation: Baseline, {allowances}"))),
        ("Tenant team2", &owned("isolation: Baseline")),
        ("Tenant team2-in", &format!("spec: {{parent: team2, isolation: None, {allowances}}}")),
    ], &[
        (OWNER, POD, &all, Allowed),
        (OWNER, "create Service team/s", "spec: {externalIPs: [192.0.2.1]}", Allowed),
        (OWNER, POD, &pod("tolerations: [{key: gpu}]"), Denied(r#"toleration of the taint "gpu""#)),
        (OWNER, "create Pod team2-in/p", &all, Denied(r#"tenant "team2" does not allow the system priority"#)),
        (OWNER, "create Pod team2-in/p", &pod("hostIPC: true"), Denied("baseline:latest")),
    ]);
}

#[test]
fn pod_security_can_be_tightened_and_never_loosened() {
    let (edit, too_loose) =
        ("patch Namespace team", Denied("to be at least baseline, at the version latest"));
    let forbidding =
        "isolation: Baseline, namespaceOptions: {forbiddenLabels: {deniedRegex: '^pod-security'}}";
    #[rustfmt::skip]
    check(&[("Tenant team", &owned("isolation: Baseline")), ("Tenant team2", &owned(forbidding))], &[
        (ADMIN, edit, &labels("PSA/enforce: restricted"), Allowed),
        (ADMIN, edit, &labels("PSA/enforce: privileged"), too_loose),
        (ADMIN, edit, &labels("PSA/enforce: null"), too_loose),
        (ADMIN, edit, &labels("PSA/enforce-version: v1.0"), too_loose),
        (ADMIN, edit, &labels("coppice.dev/isolation: null"), Denied("it follows from the tenant")),
        (OWNER, "create Namespace team2-new", "", Allowed),
    ]);
}

#[test]
fn the_labels_follow_the_level_up_and_down_and_keep_a_teams_stricter_choice() {
    let strict =
        labels("coppice.dev/tenant: team, PSA/enforce: restricted, PSA/enforce-version: v1.0");
    let loose = labels("coppice.dev/tenant: team, PSA/enforce: privileged");
    let after = |from: &str, to: &str| {
        let [from, to] = [from, to].map(|level| format!("spec: {{isolation: {level}}}"));
        let base = [
            ("Tenant team", &*from),
            ("Namespace team-strict", &strict),
            ("Namespace team-loose", &loose),
        ];
        let forecast = forecast(&base, &[("Tenant team", &to)], false);
        ["team", "team-strict", "team-loose"].map(|name| {
            let labels = &outcome(&forecast, "Namespace", name).unwrap()["metadata"]["labels"];
            let label = |key: &str| {
                labels[format!("pod-security.kubernetes.io/{key}")].as_str().unwrap_or("-")
            };
            format!("{}:{}", label("enforce"), label("enforce-version"))
        })
    };
    assert_eq!(
        after("None", "Baseline"),
        ["baseline:latest", "restricted:latest", "baseline:latest"]
    );
    assert_eq!(after("Baseline", "Strict"), ["restricted:latest"; 3]);
    assert_eq!(
        after("Strict", "Baseline"),
        ["baseline:latest", "restricted:latest", "baseline:latest"]
    );
    assert_eq!(after("Strict", "None"), ["-:-", "restricted:-", "-:-"]);
}

#[test]
fn a_pinned_level_pins_its_version() {
    let pinned = "spec: {namespaceOptions: {additionalMetadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}}}";
    let old = labels("coppice.dev/tenant: team, PSA/enforce-version: v1.0");
    let forecast = forecast(&[("Tenant team", pinned)], &[("Namespace team-old", &old)], false);
    let labels = &outcome(&forecast, "Namespace", "team-old").unwrap()["metadata"]["labels"];
    assert_eq!(labels["pod-security.kubernetes.io/enforce-version"], "latest");
}

#[test]
fn strict_restricts_pods_node_ports_and_network_policies() {
    let (service, policy) = ("create Service team/s", "create NetworkPolicy team/n");
    let from = |peer: &str| format!("spec: {{podSelector: {{}}, ingress: [{{from: [{peer}]}}]}}");
    let wider = Denied("does not allow ingress from outside the tenant");
    let forged = "metadata: {labels: {hnc.x-k8s.io/inherited-from: org}}, spec: {ingress: [{}]}";
    #[rustfmt::skip]
    check(&[("Tenant team", &owned("isolation: Strict")), ("Tenant team-in", "spec: {parent: team}")], &[
        (OWNER, POD, &format!("spec: {{{RESTRICTED}}}"), Allowed),
        (OWNER, POD, &pod(""), Denied("restricted:latest")),
        (OWNER, POD, &format!("spec: {{{}}}", RESTRICTED.replace("Always", "IfNotPresent")), Denied("pull policy")),
        (OWNER, service, "spec: {type: NodePort, ports: [{port: 80}]}", Denied("does not allow a node port")),
        (OWNER, service, "spec: {type: LoadBalancer, ports: [{port: 80}]}", Denied("does not allow a node port")),
        (OWNER, service, "spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]}", Allowed),
        (OWNER, service, "spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, externalTrafficPolicy: Local}", Denied("for the health check")),
        (OWNER, policy, &from("{podSelector: {}}"), Allowed),
        (OWNER, policy, &from("{namespaceSelector: {matchLabels: {coppice.dev/tenant: team}}}"), Allowed),
        (OWNER, policy, "spec: {egress: [{}], policyTypes: [Egress]}", Allowed),
        (OWNER, policy, "spec: {ingress: [{ports: [{port: 80}]}]}", wider),
        (OWNER, policy, &from(""), wider),
        (OWNER, policy, &from("{podSelector: {}}, {namespaceSelector: {}}"), wider),
        (OWNER, policy, &from("{ipBlock: {cidr: 10.0.0.0/8}}"), wider),
        (OWNER, policy, &from("{namespaceSelector: {matchExpressions: [{key: coppice.dev/tenant, operator: In, values: [team, rival]}]}}"), wider),
        (OWNER, policy, &from("{namespaceSelector: {matchExpressions: [{key: coppice.dev/tenant, operator: NotIn, values: [team]}]}}"), wider),
        (OWNER, policy, forged, wider),
        (OWNER, "create NetworkPolicy team-in/n", &from("{namespaceSelector: {matchLabels: {coppice.dev/tenant: team-in}}}"), Allowed),
        (OWNER, "create NetworkPolicy team-in/n", &from("{namespaceSelector: {}}"), wider),
    ]);
}

#[test]
fn strict_fills_in_what_the_tenant_leaves_out_and_only_the_outermost_tenant_opens_it() {
    let open = "networkPolicies: {items: [{podSelector: {}, ingress: [{}]}]}";
    let own = format!(
        "spec: {{isolation: Strict, {open}, resourceQuotas: {{items: [{{hard: {{limits.cpu: '99', pods: '5'}}}}]}}, \
         limitRanges: {{items: [{{limits: [{{type: Container, max: {{memory: 1Gi}}}}]}}]}}}}"
    );
    let inner = format!("spec: {{parent: team, {open}}}");
    let forecast = forecast(&[], &[("Tenant team", &own), ("Tenant team-in", &inner)], false);
    let spec = |kind, address| outcome(&forecast, kind, address).map(|it| &it["spec"]);
    let hard =
        &spec("HierarchicalResourceQuota", "team/coppice.tenant.team.isolation").unwrap()["hard"];
    assert_eq!(
        json!([hard["requests.cpu"], hard["pods"], hard["secrets"]]),
        json!([null, null, "1000"])
    );
    let requests = &spec("LimitRange", "team-in/coppice.tenant.team.isolation").unwrap()["limits"]
        [0]["defaultRequest"];
    assert_eq!(json!([requests["cpu"], requests["memory"]]), json!(["100m", null]));
    assert_eq!(spec("HierarchicalResourceQuota", "team-in/coppice.tenant.team-in.isolation"), None);
    let policies = ["team.0", "team.isolation", "team-in.isolation", "team-in.0"]
        .map(|it| format!("team-in/coppice.tenant.{it}"));
    assert_eq!(
        policies.each_ref().map(|it| outcome(&forecast, "NetworkPolicy", it).is_some()),
        [true, true, true, false]
    );
}

#[test]
fn a_hostname_belongs_to_the_tenant_that_uses_it() {
    let wild = owned("isolation: Baseline, ingressOptions: {allowWildcardHostnames: true}");
    let (ingress, taken) = ("create Ingress team/i", Denied("it belongs to another team"));
    #[rustfmt::skip]
    check(&[
        ("Tenant team", &wild),
        ("Tenant team-in", "spec: {parent: team}"),
        ("SubnamespaceAnchor team/team-dev", ""),
        ("Tenant rival", &wild),
        ("Tenant open", "spec: {isolation: None}"),
        ("Tenant open2", "spec: {isolation: None}"),
        ("Ingress team/own", &host("own.example")),
        ("Ingress rival/a", &host("rival.example")),
        ("Ingress rival/b", &host("*.rival.example")),
        ("Ingress open/a", &host("open.example")),
        ("Ingress default/a", &host("argocd.apps.example")),
        ("Ingress default/b", &host("*.apps.example")),
    ], &[
        (OWNER, "create Ingress team-dev/i", &host("own.example"), Allowed),
        (OWNER, ingress, &host("new.example"), Allowed),
        (OWNER, ingress, &host("shop.apps.example"), Allowed),
        (OWNER, ingress, "spec: {tls: [{hosts: ['*.rival.example']}]}", Allowed),
        (OWNER, ingress, &host("rival.example"), taken),
        (OWNER, ingress, "spec: {tls: [{hosts: [rival.example]}]}", taken),
        (OWNER, ingress, &host("www.rival.example"), taken),
        (OWNER, ingress, &host("*.example"), taken),
        (OWNER, ingress, &host("open.example"), taken),
        (OWNER, ingress, &host("argocd.apps.example"), taken),
        (OWNER, "patch Ingress team/own", &host("rival.example"), taken),
        (OWNER, "create Ingress team-in/i", &host("own.example"), taken),
        (ADMIN, "create Ingress open2/i", &host("own.example"), taken),
        (ADMIN, "create Ingress open2/i", &host("open.example"), Allowed),
    ]);
}

#[test]
fn a_volume_stays_with_its_tenant() {
    let claim = |volume: &str| format!("spec: {{volumeName: {volume}}}");
    let bind = |namespace: &str| {
        format!("spec: {{claimRef: {{namespace: {namespace}, name: c, uid: new}}}}")
    };
    let create = "create PersistentVolumeClaim team/c";
    #[rustfmt::skip]
    check(&[
        ("Tenant team", &owned("isolation: Baseline")),
        ("Tenant open", "spec: {isolation: None}"),
        ("Tenant open2", "spec: {isolation: None}"),
        ("Tenant capsule", "spec: {isolation: None, enforceVolumeOwnership: true}"),
        ("PersistentVolume ours", "spec: {claimRef: {namespace: team, name: old}}"),
        ("PersistentVolume theirs", "spec: {claimRef: {namespace: open, name: old}}"),
        ("PersistentVolume imported", &labels("capsule.clastix.io/tenant: capsule")),
        ("PersistentVolume free", ""),
    ], &[
        (OWNER, create, &claim("ours"), Allowed),
        (OWNER, create, &claim("free"), Allowed),
        (OWNER, create, &claim("theirs"), Denied("it belongs to another tenant")),
        (ADMIN, "patch PersistentVolume ours", &bind("team"), Allowed),
        (ADMIN, "patch PersistentVolume theirs", &bind("open2"), Allowed),
        (ADMIN, "patch PersistentVolume theirs", &bind("team"), Denied(r#"belongs to tenant "open""#)),
        (ADMIN, "patch PersistentVolume theirs", &bind("capsule"), Denied(r#"belongs to tenant "open""#)),
        (ADMIN, "patch PersistentVolume ours", &bind("open"), Denied(r#"belongs to tenant "team""#)),
        (ADMIN, "patch PersistentVolume ours", &bind("default"), Denied(r#"belongs to tenant "team""#)),
        (ADMIN, "patch PersistentVolume imported", &bind("open"), Denied(r#"belongs to tenant "capsule""#)),
    ]);
}

#[test]
fn a_name_does_not_take_another_tenants_prefix() {
    let taken = Denied("has the prefix of another tenant");
    #[rustfmt::skip]
    check(&[
        ("Tenant team", &owned("isolation: Baseline")),
        ("Tenant team-eu", "spec: {}"),
        ("Tenant rival", "spec: {}"),
        ("Tenant prod", "spec: {parent: rival}"),
        ("Tenant team-in", "spec: {parent: team}"),
        ("Tenant api", "spec: {parent: team-in}"),
    ], &[
        (OWNER, "create Namespace team-web", "", Allowed),
        (OWNER, "create Namespace rivalry", "", Allowed),
        // Any owner can give a nested tenant such a name.
        (OWNER, "create Namespace prod-web", "", Allowed),
        (OWNER, "create SubnamespaceAnchor team/api-prod", "", Allowed),
        (OWNER, "create SubnamespaceAnchor team-in/api-prod", "", taken),
        (OWNER, "create Namespace rival-web", "", taken),
        (OWNER, "create Namespace team-eu-web", "", taken),
        (OWNER, "create SubnamespaceAnchor team/rival-web", "", taken),
        (OWNER, "create Tenant team-new", "spec: {parent: team, root: rival-web}", taken),
        (ADMIN, "create SubnamespaceAnchor rival/team-web", "", taken),
        (ADMIN, "create SubnamespaceAnchor team-eu/team-eu-web", "", Allowed),
        (ADMIN, "create SubnamespaceAnchor team-eu/rival-web", "", Allowed),
    ]);
}

#[test]
fn a_selective_source_enters_a_nested_tenant_only_if_it_says_so() {
    let holders = |level: &str, kind: &str, annotations: &str| {
        let (outer, source) = (format!("spec: {{isolation: {level}}}"), format!("{kind} team/x"));
        let annotations = format!(
            "metadata: {{annotations: {{{}}}}}",
            annotations.replace("HNC", "propagate.hnc.x-k8s.io")
        );
        let prod = "spec: {labels: [{key: env, value: prod}]}";
        let forecast = forecast(
            &[],
            &[
                (
                    "HNCConfiguration config",
                    "spec: {resources: [{resource: secrets}, {resource: limitranges}]}",
                ),
                ("Tenant team", &outer),
                ("Tenant team-in", "spec: {parent: team}"),
                ("SubnamespaceAnchor team/own", prod),
                ("SubnamespaceAnchor team-in/theirs", prod),
                (&source, &annotations),
            ],
            false,
        );
        let holds = |it: &&str| outcome(&forecast, kind, &format!("{it}/x")).is_some();
        Vec::from_iter(["own", "theirs"].into_iter().filter(holds)).join(" ")
    };
    for (level, kind, annotations, expected) in [
        ("Baseline", "Secret", "HNC/select: env=prod", "own"),
        ("Baseline", "Secret", "HNC/select: '!secret'", "own"),
        ("Baseline", "Secret", "HNC/treeSelect: theirs", ""),
        (
            "Baseline",
            "Secret",
            "HNC/select: env=prod, coppice.dev/nested-tenants: 'true'",
            "own theirs",
        ),
        ("Baseline", "Secret", "HNC/treeSelect: team-in", "theirs"),
        ("Baseline", "Secret", "HNC/treeSelect: '!own'", "theirs"),
        ("Baseline", "Secret", "", "own theirs"),
        ("Baseline", "LimitRange", "HNC/select: env=prod", "own theirs"),
        ("None", "Secret", "HNC/select: env=prod", "own theirs"),
    ] {
        assert_eq!(holders(level, kind, annotations), expected, "{level} {kind} {annotations}");
    }
}

#[test]
fn a_plan_lists_the_workloads_that_a_higher_level_would_refuse() {
    let deployment = |pod: &str| {
        format!(
            "spec: {{selector: {{matchLabels: {{a: b}}}}, template: {{metadata: {{labels: {{a: b}}}}, {pod}}}}}"
        )
    };
    let base = [
        ("Tenant team", "spec: {}"),
        ("Deployment team/agent", &deployment(&pod("hostNetwork: true"))),
        ("Deployment team/web", &deployment(&pod(""))),
        ("Deployment team/tidy", &deployment(&format!("spec: {{{RESTRICTED}}}"))),
        ("Pod team/bare", &pod("tolerations: [{operator: Exists}]")),
    ];
    let refused = |level: &str| {
        let forecast =
            forecast(&base, &[("Tenant team", &format!("spec: {{isolation: {level}}}"))], false);
        assert!(outcome(&forecast, "Pod", "team/bare").is_some());
        Vec::from_iter(forecast.broken.iter().map(|it| it.id.name.as_str())).join(" ")
    };
    assert_eq!([refused("Baseline"), refused("Strict")], ["bare agent", "bare agent web"]);
}

#[test]
fn a_plan_notes_the_ways_in_that_a_higher_level_leaves_open() {
    let base = [
        ("Tenant team", "spec: {}"),
        ("Service team/plain", "spec: {ports: [{port: 80}]}"),
        ("Service team/door", "spec: {externalIPs: [192.0.2.1], ports: [{port: 80}]}"),
        ("NetworkPolicy team/all", "spec: {podSelector: {}, ingress: [{}]}"),
    ];
    let notes = forecast(&base, &[("Tenant team", "spec: {isolation: Strict}")], false).notes;
    let named = Vec::from_iter(notes.iter().filter_map(|it| Some(it.split_once(" stays")?.0)));
    assert_eq!(named, ["NetworkPolicy team/all", "Service team/door"], "{notes:?}");
}

#[test]
fn the_default_requests_give_way_to_an_outer_range_and_an_inner_one_is_warned() {
    let range = |fields: &str| {
        format!("limitRanges: {{items: [{{limits: [{{type: Container, {fields}}}]}}]}}")
    };
    let forecast = forecast(
        &[],
        &[
            (
                "Tenant org",
                &format!("spec: {{isolation: Baseline, {}}}", range("min: {memory: 256Mi}")),
            ),
            ("Tenant org-a", "spec: {parent: org, isolation: Strict}"),
            (
                "Tenant org-a-b",
                &format!(
                    "spec: {{parent: org-a, {}, networkPolicies: {{items: [{{podSelector: {{}}, ingress: [{{}}]}}]}}}}",
                    range("default: {cpu: 50m}")
                ),
            ),
        ],
        false,
    );
    let range = outcome(&forecast, "LimitRange", "org-a/coppice.tenant.org-a.isolation").unwrap();
    let requests = &range["spec"]["limits"][0]["defaultRequest"];
    assert_eq!(json!([requests["cpu"], requests["memory"]]), json!(["100m", null]));
    let notes = String::from_iter(forecast.notes);
    assert!(
        notes.contains("the request of 100m for cpu") && notes.contains("traffic from outside it"),
        "{notes}"
    );
}

#[test]
fn a_setting_that_can_never_match_is_reported() {
    let outer = "spec: {isolation: Baseline, containerRegistries: {allowed: [ghcr.io/acme]}, nodeSelector: {pool: a}}";
    for (fields, expected) in [
        (
            "containerRegistries: {allowed: [ghcr.io/acme/web, ghcr.io]}, ingressOptions: {allowedHostnames: {allowed: ['*.a.example']}}",
            "",
        ),
        (
            "containerRegistries: {allowed: ['https://ghcr.io/acme']}",
            "can never match; write a registry",
        ),
        ("containerRegistries: {allowed: [nginx]}", "can never match; write a registry"),
        ("containerRegistries: {allowedRegex: '^ghcr.io/acme/'}", "a name without a slash"),
        ("containerRegistries: {allowed: [quay.io]}", r#"tenant "team" does not allow "quay.io""#),
        ("ingressOptions: {allowedHostnames: {allowed: ['Shop.example:443']}}", "a lowercase name"),
        ("storageClasses: {allowed: ['fast-*']}", "or use allowedRegex"),
        (
            "serviceOptions: {forbiddenAnnotations: {denied: ['metallb.io/*']}}",
            "or use deniedRegex",
        ),
        ("resourceQuotas: {items: [{hard: {count/deployments: '1'}}]}", "the group too"),
        ("tolerations: {allowed: ['*']}", r#"does not allow "*" in spec.tolerations"#),
        ("priorityClasses: {allowed: [system-node-critical]}", "in spec.priorityClasses"),
        (
            "serviceOptions: {externalIPs: {allowed: [10.0.0.0/8]}}",
            "does not allow spec.serviceOptions",
        ),
        ("nodeSelector: {pool: b}", r#"the value of "pool""#),
        (
            "isolation: Strict, imagePullPolicies: [IfNotPresent]",
            "overrules any pull policy but Always",
        ),
        (
            "namespaceOptions: {additionalMetadata: {labels: {pod-security.kubernetes.io/enforce: privileged}}}",
            "overrules the pinned",
        ),
    ] {
        let inner = format!("spec: {{parent: team, {fields}}}");
        let forecast = forecast(&[], &[("Tenant team", outer), ("Tenant team-in", &inner)], false);
        let notes = Vec::from_iter(forecast.notes.iter().map(String::as_str)).join("\n");
        assert!(
            notes.contains(expected)
                && notes.is_empty() == expected.is_empty()
                && !forecast.fails(),
            "{fields}: {notes} {:?} {:?}",
            forecast.refused,
            forecast.broken
        );
    }
}
