//! `coppice plan` against a cluster.

use super::*;

fn plan(k: &Cluster, manifests: &[Value], more: &str) -> Output {
    let files = Files::of(manifests);
    k.coppice(format!("plan -f {} {more}", files.path()).trim_end())
}

#[test]
fn a_move_shows_who_gains_and_loses_and_what_would_be_exceeded_and_writes_nothing() {
    let k = cluster();
    k.chain(&["old-home", "mover", "mover-dev"]);
    k.namespace("new-home");
    apply(k, &binding("old-home/ops", "admin", "olga")).success();
    apply(k, &binding("new-home/ops", "view", "nina")).success();
    k.create(QUOTA, "new-home/cpu", json!({"spec": {"hard": {"requests.cpu": "1"}}}));
    k.create_soon(POD, "mover-dev/big", pod("a", "1500m"));
    eventually(|| k.origin(BINDING, "mover-dev/ops"), "old-home");
    let stored = k.get(HIERARCHY, "mover/hierarchy");

    let shown = plan(k, &[parent("mover", "new-home")], "");
    for line in [
        "~ moved from old-home to new-home: mover\n",
        "~ RoleBinding ops from new-home, in mover, mover-dev\n",
        "+ User nina gains ClusterRole view in mover, mover-dev\n",
        "- User olga loses ClusterRole admin in mover, mover-dev\n",
        "! HierarchicalResourceQuota new-home/cpu: requests.cpu would be 1500m, over its limit of 1\n",
    ] {
        assert_contains(&shown.stdout, line);
    }
    assert_eq!((shown.code, k.get(HIERARCHY, "mover/hierarchy")), (Some(1), stored));

    let code = |manifest: Value, more: &str| plan(k, &[manifest], more).code.unwrap();
    assert_eq!(code(parent("mover", "old-home"), "--detailed-exitcode"), 0);
    assert_eq!(code(binding("new-home/ops", "view", "nina"), "--detailed-exitcode"), 0);
    assert_eq!(
        [code(parent("mover", ""), ""), code(parent("mover", ""), "--detailed-exitcode")],
        [0, 2]
    );
    assert_eq!(code(parent("mover", ""), "--detailed-exitcod"), 1);
}

#[test]
fn the_servers_own_refusals_are_shown_and_a_secrets_values_never() {
    let k = cluster();
    k.chain(&["hush", "hush-dev"]);
    let marks = json!({"annotations": {"propagate.hnc.x-k8s.io/all": "true"}});
    k.create(SECRET, "hush/fixed", json!({"immutable": true, "stringData": {"k": "hunter1"}}));
    let manifests = [
        manifest(SECRET, "hush/new", json!({"metadata": marks, "stringData": {"k": "hunter2"}})),
        manifest(SECRET, "hush/fixed", json!({"stringData": {"k": "hunter3"}, "typo": "hunter4"})),
        manifest(SERVICE, "hush/x", json!({"spec": {"ports": [{"port": 99999}]}})),
    ];
    for format in ["text", "json", "yaml", "markdown"] {
        let Output { code, stdout, stderr } = plan(k, &manifests, &format!("-o {format}"));
        assert_eq!(code, Some(1));
        ["hush-dev", "may quote it", "must be between 1 and 65535"]
            .iter()
            .for_each(|it| assert_contains(&stdout.replace("\n    ", " "), it));
        assert!(
            !["hunter", "aHVudGVy"].iter().any(|it| stdout.contains(it) || stderr.contains(it)),
            "{stdout}"
        );
    }
}

#[test]
fn what_a_manifest_no_longer_has_is_removed_as_its_tool_would() {
    let k = cluster();
    k.chain(&["flux", "flux-dev"]);
    let mut source =
        manifest(CONFIG_MAP, "flux/x", json!({"metadata": {"annotations": {SELECT: "no=where"}}}));
    let mut stamped = source.clone();
    stamped["metadata"]["labels"] = json!({"kustomize.toolkit.fluxcd.io/name": "apps"});
    let files = Files::of(&[stamped]);
    k.kubectl(&format!(
        "apply --server-side --field-manager kustomize-controller -f {}",
        files.path()
    ))
    .success();
    assert_eq!(plan(k, &[source.clone()], "").success().lines().last(), Some("No changes."));
    source["metadata"].as_object_mut().unwrap().remove("annotations");
    assert_contains(&plan(k, &[source], "").success(), "+ ConfigMap x from flux, in flux-dev\n");

    apply(k, &manifest(NAMESPACE, "flux", json!({"metadata": {"labels": {"a": "b"}}}))).success();
    for answer in [plan(k, &[namespace("flux")], "").stdout, apply(k, &namespace("flux")).stderr] {
        assert_contains(&answer, "cannot remove tree label");
    }
}

/// The policies are evaluated here by another implementation of CEL than the server's.
#[test]
fn offline_the_guardrails_refuse_just_what_the_server_does_in_the_same_words() {
    const INGRESS: Kind = Kind("networking.k8s.io/v1", "ingresses", "Ingress");
    const CLAIM: Kind = Kind("v1", "persistentvolumeclaims", "PersistentVolumeClaim");
    let k = cluster();
    let tenant = manifest(
        TENANT,
        "railed",
        json!({"spec": {
            "containerRegistries": {"allowed": ["one.test"], "allowedRegex": "^.*\\.two\\.test$"},
            "imagePullPolicies": ["IfNotPresent"],
            "nodeSelector": {"pool": "a"},
            "storageClasses": {"allowed": ["slow"]},
            "ingressOptions": {"allowedHostnames": {"allowedRegex": "^.*\\.shop\\.test$"}},
            "serviceOptions": {"allowedServices": {"nodePort": false}, "externalIPs": {"allowed": ["192.0.2.0/24"]}},
            "namespaceOptions": {"quota": 2},
        }}),
    );
    let placed = |image: &str| {
        let mut pod = pod(image, "1m");
        pod["spec"]["nodeSelector"] = json!({"pool": "a"});
        pod
    };
    let service = |r#type: &str, ips: &[&str]| json!({"spec": {"type": r#type, "ports": [{"port": 80}], "externalIPs": ips}});
    let claim = |class: &str| json!({"spec": {"storageClassName": class, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1"}}}});
    let ingress = |host: &str| json!({"spec": {"rules": [{"host": host}]}});
    let good = [
        (POD, placed("one.test/a:1")),
        (POD, placed("x.two.test/a:1")),
        (SERVICE, service("ClusterIP", &["192.0.2.7"])),
        (CLAIM, claim("slow")),
        (INGRESS, ingress("a.shop.test")),
        (ANCHOR, json!({})),
    ];
    let bad = [
        (POD, placed("a:1")),
        (POD, placed("one.test/a")),
        (POD, pod("one.test/a:1", "1m")),
        (SERVICE, service("NodePort", &[])),
        (SERVICE, service("ClusterIP", &["198.51.100.7"])),
        (CLAIM, claim("fast")),
        (INGRESS, ingress("a.bank.test")),
        (ANCHOR, json!({})),
    ];
    let named = |(index, (kind, object)): (usize, &(Kind, Value))| {
        manifest(*kind, &format!("railed/railed-{index}"), object.clone())
    };
    let mut all: Vec<Value> =
        [tenant].into_iter().chain(good.iter().chain(&bad).enumerate().map(named)).collect();
    all.push(manifest(
        NAMESPACE,
        "railed",
        json!({"metadata": {"labels": {"coppice.dev/tenant": "other"}}}),
    ));
    let files = Files::of(&all);
    let plan = document(&offline(&format!("plan --offline -o json -f {}", files.path())));
    let (taken, refused) = all.split_at(1 + good.len());
    assert_eq!(
        Vec::from_iter(items(&plan["refused"]).iter().map(title)),
        Vec::from_iter(refused.iter().map(title_of)),
        "{plan}"
    );

    taken.iter().for_each(|it| eventually(|| apply(k, it).code, Some(0)));
    eventually(|| k.anchor_state("railed/railed-5"), "Ok True Ready");
    for (manifest, entry) in refused.iter().zip(items(&plan["refused"])) {
        assert_contains(&apply(k, manifest).stderr, &text(&entry["message"]));
    }
}

#[test]
fn a_rule_that_loses_its_limit_is_a_change_of_access() {
    let k = cluster();
    k.namespace("wider");
    let role = |names: Value| {
        let rule = json!({"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"], "resourceNames": names});
        manifest(ROLE, "wider/reader", json!({"rules": [rule]}))
    };
    let mut holder = binding("wider/eve", "reader", "eve");
    holder["roleRef"]["kind"] = json!("Role");
    let files = Files::of(&[role(json!(["one"])), holder]);
    k.kubectl(&format!("apply --server-side -f {}", files.path())).success();
    let mut wide = role(Value::Null);
    wide["rules"][0].as_object_mut().unwrap().remove("resourceNames");
    assert_contains(
        &plan(k, &[wide], "").success(),
        "~ User eve gets other rights from Role reader in wider\n",
    );
}

#[test]
fn a_refusal_for_want_of_something_lapses_only_if_the_manifests_bring_it() {
    let k = cluster();
    k.namespace("wanting");
    let mut needy = manifest(POD, "wanting/x", pod("a", "1m"));
    needy["spec"]["serviceAccountName"] = json!("runner");
    let after =
        |kind: Kind| plan(k, &[manifest(kind, "wanting/runner", json!({})), needy.clone()], "");
    assert_contains(&after(CONFIG_MAP).stdout, "serviceaccount \"runner\" not found");
    after(ACCOUNT).success();
}

#[test]
fn workloads_are_changed_as_kubectl_would_and_a_refusal_quotes_none_of_them() {
    let k = cluster();
    k.namespace("routine");
    let all = |image: &str, strategy: Value| {
        let mut template = pod(image, "1m");
        template["metadata"] = json!({"labels": {"a": "b"}});
        let spec = json!({"selector": {"matchLabels": {"a": "b"}}, "template": template, "strategy": strategy});
        [
            manifest(DEPLOYMENT, "routine/x", json!({"spec": spec})),
            manifest(POD, "routine/x", pod(image, "1m")),
        ]
    };
    let first = all("a:1", json!({"type": "RollingUpdate"}));
    first.iter().for_each(|it| eventually(|| apply(k, it).code, Some(0)));
    assert_eq!(plan(k, &first, "").success().lines().last(), Some("No changes."));
    assert_contains(
        &plan(k, &all("a:2", json!({"type": "Recreate"})), "").success(),
        "Plan: 2 to change.",
    );

    let [_, mut fixed] = first;
    fixed["spec"]["containers"][0]["env"] = json!([{"name": "PASSWORD", "value": "hunter2"}]);
    let refused = plan(k, &[fixed], "").stdout;
    assert!(
        refused.contains("pod updates may not change") && !refused.contains("hunter2"),
        "{refused}"
    );
}
