//! `spec.rules` and defaults on a real API server.

mod evaluator;
mod random;

use crate::harness::*;

const CLAIM: Kind = Kind("v1", "persistentvolumeclaims", "PersistentVolumeClaim");
const INGRESS: Kind = Kind("networking.k8s.io/v1", "ingresses", "Ingress");

/// Waits until the API server holds the tenant's root to the rule that `refused` breaks.
#[track_caller]
fn ruled(k: &Api, name: &str, spec: Value, refused: (Kind, Value)) -> Api {
    let owner = k.tenant(name, spec);
    let attempt =
        || owner.dry_run().try_create(refused.0, &format!("{name}/probe"), refused.1.clone());
    eventually(|| attempt().is_err_and(|it| it.message.contains(r#"tenant ""#)), true);
    owner
}

fn pod(image: &str) -> Value {
    json!({"spec": {"containers": [{"name": "main", "image": image}]}})
}

#[test]
fn an_audit_warns_the_author_of_a_pod_or_of_its_workload_and_why_lists_the_rules() {
    let k = shared();
    let images = |action: &str, exp: &str| json!({"enforce": {"action": action, "workloads": {"registries": [{"exp": exp}]}}});
    let spec = json!({"rules": [images("deny", "^bad"), images("audit", ":latest$")]});
    ruled(k, "ru-audit", spec, (POD, pod("bad")));
    let as_owner = |args: &str| k.kubectl(&format!("{args} -n ru-audit --as ru-audit-owner"));
    let warning = r#"tenant "ru-audit" warns of the image "nginx"; spec.rules[1] audits whatever matches ":latest$""#;

    let run = as_owner("run p --image nginx");
    assert_contains(&run.stderr, warning);
    run.success();
    assert_eq!(as_owner("run pinned --image nginx:1").stderr, "");
    assert_contains(
        &as_owner("create deployment web --image nginx").stderr,
        &format!("in its Pods, {warning}"),
    );
    let refused = r#"its Pods will be refused: tenant "ru-audit" does not allow the image "bad:1""#;
    assert_contains(&as_owner("create deployment bad --image bad:1").stderr, refused);

    let why = |object: &str| {
        k.coppice(&format!("why {object} -n ru-audit --as ru-audit-owner")).success()
    };
    assert_contains(&why("deployment/bad"), r#"spec.rules[0] denies whatever matches "^bad""#);
    assert_contains(&why("pod/p"), r#"tenant "ru-audit", images: spec.rules[1] audits"#);

    let invalid = json!({"spec": {"rules": [images("deny", "(")]}});
    assert_refused(
        k.try_patch(TENANT, "ru-audit", invalid),
        422,
        "spec.rules[0].enforce.workloads.registries[0]",
    );
}

#[test]
fn an_audience_is_told_by_the_callers_name_groups_and_rights() {
    let k = shared();
    let denied = |key: &str, kind: &str, name: &str| json!({"audience": [{"kind": kind, "name": name}], "enforce": {"metadata": [{"kinds": ["Secret"], "labels": {key: {}}}]}});
    let rules = [
        denied("team", "Custom", "Team"),
        denied("owner", "Custom", "TenantOwner"),
        denied("admin", "Custom", "Administrator"),
        denied("group", "Group", "a, b"),
    ];
    let labelled = |key: &str| json!({"metadata": {"labels": {key: "x"}}});
    let owner = ruled(k, "ru-who", json!({"rules": rules}), (SECRET, labelled("team")));
    // This one owns another tenant.
    k.tenant("ru-whom", json!({}));
    let guest = k.admin_of("ru-who", "ru-whom-owner");
    let refused = |caller: &Api| {
        let is_refused = |key: &&str| {
            let result = caller.dry_run().try_create(SECRET, "ru-who/s", labelled(key));
            result
                .inspect_err(|it| assert_contains(&it.message, &format!("the label {key:?}")))
                .is_err()
        };
        Vec::from_iter(["team", "owner", "admin", "group"].into_iter().filter(is_refused)).join(" ")
    };
    let callers = [&owner, &guest, &guest.in_group("a, b"), k];
    assert_eq!(callers.map(refused), ["team owner", "team", "team group", "admin"]);
}

#[test]
fn only_an_administrator_changes_which_rules_select_a_namespace() {
    let k = shared();
    let node_ports = |action: &str| json!({"action": action, "services": {"types": ["NodePort"]}});
    let on_namespaces =
        json!([{"kinds": ["Namespace"], "labels": {"stage": {"default": "dev"}, "secret/*": {}}}]);
    let rules = json!([
        {"enforce": node_ports("deny")},
        {"namespaceSelector": {"matchLabels": {"open": "yes"}}, "enforce": node_ports("allow")},
        {"enforce": {"metadata": on_namespaces}},
    ]);
    let service = json!({"spec": {"type": "NodePort", "ports": [{"port": 80}]}});
    let owners =
        json!([{"kind": "User", "name": "ru-pick-owner", "clusterRoles": ["cluster-admin"]}]);
    k.tenant("ru-pick", json!({"rules": rules, "owners": owners}));
    let owner = k.as_user("ru-pick-owner");
    let expose = || owner.dry_run().try_create(SERVICE, "ru-pick/s", service.clone());
    eventually(|| expose().is_err_and(|it| it.message.contains("denies NodePort")), true);

    let labelled = |key: &str| json!({"metadata": {"labels": {key: "yes"}}});
    for subresource in ["", "/status"] {
        let relabel = |key: &str| {
            owner.call("PATCH", &format!("/api/v1/namespaces/ru-pick{subresource}"), &labelled(key))
        };
        assert_refused(relabel("open"), 403, "its rules select namespaces by it");
        assert_refused(relabel("secret/a"), 403, "denies every value");
    }
    eventually(|| owner.may("create", "/namespaces", ""), true);
    assert_refused(
        owner.try_create(NAMESPACE, "ru-pick-a", labelled("open")),
        403,
        "decides whether spec.rules[1] applies",
    );
    assert_eq!(
        owner.create(NAMESPACE, "ru-pick-a", json!({}))["metadata"]["labels"]["stage"],
        "dev"
    );

    k.patch(NAMESPACE, "ru-pick", labelled("open"));
    eventually(|| expose().err(), None);
}

#[test]
fn defaults_replace_the_clusters_own_and_an_outage_admits_nothing_that_is_forbidden() {
    const PRIORITY: Kind = Kind("scheduling.k8s.io/v1", "priorityclasses", "PriorityClass");
    const RUNTIME: Kind = Kind("node.k8s.io/v1", "runtimeclasses", "RuntimeClass");
    const STORAGE: Kind = Kind("storage.k8s.io/v1", "storageclasses", "StorageClass");
    let mut k = exclusive();
    k.create(PRIORITY, "global", json!({"value": 1, "globalDefault": true}));
    k.create(PRIORITY, "ours", json!({"value": 7, "preemptionPolicy": "Never"}));
    k.create(RUNTIME, "ours", json!({"handler": "ours", "overhead": {"podFixed": {"cpu": "5m"}}}));
    let is_default =
        json!({"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}});
    k.create(STORAGE, "global", json!({"metadata": is_default, "provisioner": "example.com/none"}));
    let classes = json!({"default": "ours", "allowed": ["other"]});
    let enforce = json!({
        "action": "allow",
        "workloads": {"registries": [{"exp": "^quay.io/"}], "resources": {"limits": {"cpu": {"policy": "Ratio", "value": 2}}, "requests": {"cpu": {"policy": "Default", "value": "10m"}}}},
        "metadata": [{"kinds": ["ConfigMap"], "labels": {"cost": {"required": true, "default": "{{ namespace }}"}}}],
    });
    let banned = json!([{"exact": ["banned"]}]);
    let denied = json!({
        "workloads": {"qosClasses": ["Guaranteed"], "schedulers": banned},
        "services": {
            "types": ["ClusterIP"],
            "loadBalancers": {"cidrs": ["10.0.0.0/8"]},
            "nodePorts": {"ports": [{"from": 30060, "to": 30061}]},
            "externalNames": {"hostnames": banned},
        },
    });
    let spec = json!({
        "priorityClasses": classes, "runtimeClasses": classes, "storageClasses": {"default": "ours", "allowed": ["global"]},
        "ingressOptions": {"allowedClasses": classes},
        "nodeSelector": {"pool": "a"},
        "podOptions": {"addNodeSelector": true, "additionalMetadata": {"labels": {"of": "us"}}},
        "rules": [{"enforce": enforce}, {"enforce": denied}],
    });
    let owner = ruled(&k, "filled", spec, (POD, pod("nginx")));
    let storage =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let claim = |class: Option<&str>| {
        let mut spec = storage.clone();
        json_patch::merge(&mut spec, &json!({"storageClassName": class}));
        owner.dry_run().try_create(CLAIM, "filled/c", json!({"spec": spec}))
    };
    let ingress = || {
        owner.dry_run().try_create(
            INGRESS,
            "filled/i",
            json!({"spec": {"rules": [{"host": "a.example"}]}}),
        )
    };

    eventually(|| owner.try_create(POD, "filled/p", pod("quay.io/a")).err(), None);
    let spec = k.get(POD, "filled/p")["spec"].take();
    let found = [
        "/priorityClassName",
        "/priority",
        "/preemptionPolicy",
        "/overhead/cpu",
        "/nodeSelector/pool",
        "/containers/0/resources/limits/cpu",
    ];
    assert_eq!(
        json!(found.map(|at| spec.pointer(at))),
        json!(["ours", 7, "Never", "5m", "a", "20m"])
    );
    assert_eq!(claim(None).unwrap()["spec"]["storageClassName"], "ours");
    assert_eq!(claim(Some("global")).unwrap()["spec"]["storageClassName"], "global");
    assert_eq!(ingress().unwrap()["spec"]["ingressClassName"], "ours");
    assert_eq!(
        owner.create(CONFIG_MAP, "filled/c", json!({}))["metadata"]["labels"]["cost"],
        "filled"
    );
    let relabel = |value: Value| {
        owner.try_patch(POD, "filled/p", json!({"metadata": {"labels": {"of": value}}}))
    };
    assert_eq!(relabel(Value::Null).unwrap()["metadata"]["labels"]["of"], "us");

    k.stop();
    let mut complete = json!({"spec": spec});
    json_patch::merge(
        &mut complete,
        &json!({"spec": {"volumes": null, "automountServiceAccountToken": false}}),
    );
    complete["spec"]["containers"][0]["volumeMounts"] = json!([]);
    for caller in [&owner, &k.as_user("system:serviceaccount:kube-system:replicaset-controller")] {
        let with = |pointer: &str, value: Value| {
            let mut pod = complete.clone();
            *pod.pointer_mut(pointer).unwrap() = value;
            caller.dry_run().try_create(POD, "filled/q", pod)
        };
        with("/spec/containers/0/name", json!("complete")).unwrap();
        let fixed = json!({"limits": {"cpu": "1", "memory": "1Gi"}});
        for (result, fragment) in [
            (with("/spec/nodeSelector", json!({})), "requires the nodeSelector"),
            (with("/spec/containers/0/image", json!("nginx")), r#"the image "nginx""#),
            (with("/spec/containers/0/resources/limits", json!({})), "a limit of at most 2 times"),
            (with("/spec/containers/0/resources", fixed), r#"the QoS class "Guaranteed""#),
            (with("/spec/schedulerName", json!("banned")), r#"the scheduler "banned""#),
            (
                caller.try_create(POD, "filled/q", pod("quay.io/a")),
                r#"the priority class "global""#,
            ),
        ] {
            assert_refused(result, 403, fragment);
        }
    }
    let service = |r#type: &str, field: &str, value: Value| {
        let spec = json!({"type": r#type, "ports": [{"port": 80, "nodePort": (r#type == "NodePort").then_some(30061)}], field: value});
        owner.dry_run().try_create(SERVICE, "filled/s", json!({"spec": spec}))
    };
    service("ExternalName", "externalName", json!("other")).unwrap();
    for (result, fragment) in [
        (service("ClusterIP", "selector", json!({})), r#"the Service type "ClusterIP""#),
        (service("NodePort", "selector", json!({})), "the node port 30061"),
        (service("LoadBalancer", "loadBalancerIP", json!("10.1.2.3")), r#"range "10.1.2.3/32""#),
        (
            service("ExternalName", "externalName", json!("banned.")),
            r#"the external name "banned""#,
        ),
        (relabel(json!("them")), r#"spec.podOptions sets it to "us""#),
        (ingress(), "requires a named ingress class"),
        (owner.try_create(CONFIG_MAP, "filled/d", json!({})), r#"the label "cost" to be missing"#),
    ] {
        assert_refused(result, 403, fragment);
    }
    [PRIORITY, STORAGE].into_iter().for_each(|kind| k.delete(kind, "global"));
    k.delete(TENANT, "filled");
}
