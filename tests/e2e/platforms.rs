//! Managed platforms, imitated by doing to a plain cluster what their controllers do.

use crate::{harness::*, takeover::hnc::Hnc};

const CONFIGURATIONS: [(Kind, &str); 2] = [
    (VALIDATING, "coppice-validating-webhook-configuration"),
    (MUTATING, "coppice-mutating-webhook-configuration"),
];

fn not_in(key: &str, value: &str) -> Value {
    json!({"key": key, "operator": "NotIn", "values": [value]})
}

/// Adds a term to every webhook's `namespaceSelector`.
fn add_term(k: &Api, term: &Value) {
    for (kind, name) in CONFIGURATIONS {
        let mut webhooks = k.get(kind, name)["webhooks"].take();
        for webhook in webhooks.as_array_mut().unwrap() {
            let terms = &mut webhook["namespaceSelector"]["matchExpressions"];
            *terms = terms.as_array().into_iter().flatten().chain([term]).cloned().collect();
        }
        k.patch(kind, name, json!({"webhooks": webhooks}));
    }
}

fn mention(k: &Api, word: &str) -> [bool; 2] {
    CONFIGURATIONS.map(|(kind, name)| k.get(kind, name)["webhooks"].to_string().contains(word))
}

#[test]
fn a_platform_may_exclude_namespaces_by_name_and_not_by_label() {
    let mut k = exclusive();
    for (kind, name) in CONFIGURATIONS {
        let annotations = &k.get(kind, name)["metadata"]["annotations"];
        assert_eq!(annotations["admissions.enforcer/disabled"], "true");
    }

    add_term(&k, &not_in("kubernetes.io/metadata.name", "gke-gmp-system"));
    // Readiness waits for a pass over the rules.
    k.start(&[]);
    k.install();
    assert_eq!(mention(&k, "gke-gmp-system"), [true; 2]);
    assert_contains(&k.coppice("doctor").stdout, "all are present and in step");

    add_term(&k, &not_in("control-plane", "true"));
    eventually(|| mention(&k, "control-plane"), [false; 2]);

    // A name that a flag has excluded is not taken for the platform's.
    k.start(&["--excluded-namespace=p1-once"]);
    assert!(
        mention(
            &k,
            r#""values":["coppice-system","kube-node-lease","kube-public","kube-system","p1-once"]"#
        )[0]
    );
    k.start(&[]);
    assert_eq!(mention(&k, "p1-once"), [false; 2]);
}

#[test]
fn a_team_cannot_set_a_label_that_would_hide_its_namespace_from_the_webhooks() {
    let k = shared();
    let owner = k.tenant("p2", json!({}));
    k.allow("p2-owner", "/namespaces", "p2");
    k.allow("p2-platform", "/namespaces", "");
    for (key, value) in [("control-plane", "true"), ("kubernetes.azure.com/managedby", "aks")] {
        let metadata = json!({"labels": {key: value}});
        let (object, dry) = (json!({"metadata": metadata}), owner.dry_run());
        let reason = format!("the label {key}={value} takes a namespace out of admission webhooks");
        assert_refused(dry.try_create(NAMESPACE, "p2-new", object.clone()), 403, &reason);
        assert_refused(dry.try_patch(NAMESPACE, "p2", object.clone()), 403, &reason);
        assert_refused(dry.call("PATCH", "/api/v1/namespaces/p2/status", &object), 403, &reason);
        k.as_user("p2-platform").dry_run().patch(NAMESPACE, "p2", object);

        let nested =
            json!({"spec": {"parent": "p2", "namespaceOptions": {"additionalMetadata": metadata}}});
        assert_refused(dry.try_create(TENANT, "p2-in", nested), 422, "platform's own namespaces");
    }
    // Every operator built with Kubebuilder has this one.
    owner.label(NAMESPACE, "p2", "control-plane", Some("controller-manager"));

    let templated = json!({"labels": {"kubernetes.azure.com/managedby": "{{ namespace }}"}});
    let options = json!({"namespaceOptions": {"additionalMetadataList": [templated]}});
    let created = k.tenant("p2-named", options).dry_run().create(NAMESPACE, "aks", json!({}));
    assert_eq!(created["metadata"]["labels"].get("kubernetes.azure.com/managedby"), None);
}

#[test]
fn what_a_platform_puts_in_each_namespace_stays_there() {
    let k = shared();
    k.chain(&["p3", "p3-child"]);
    let keys = |field: &str, key: &str, value: &str| json!({"metadata": {field: {key: value}}});
    let with = |mut object: Value, more: Value| {
        json_patch::merge(&mut object, &more);
        object
    };
    let dockercfg = |object| {
        with(object, json!({"type": "kubernetes.io/dockercfg", "stringData": {".dockercfg": "{}"}}))
    };
    let binding =
        |object| with(object, json!({"roleRef": {"kind": "ClusterRole", "name": "view"}}));
    let builder = k.create(
        ACCOUNT,
        "p3/builder",
        json!({"imagePullSecrets": [{"name": "builder-dockercfg-x7k2p"}]}),
    );
    let owner = json!({"apiVersion": "v1", "kind": "ServiceAccount", "name": "builder", "uid": builder["metadata"]["uid"]});
    let token_of = "openshift.io/internal-registry-auth-token.service-account";
    let seeded = [
        (
            SECRET,
            "builder-dockercfg-x7k2p",
            dockercfg(json!({"metadata": {"ownerReferences": [owner]}})),
        ),
        (SECRET, "default-dockercfg-b", dockercfg(keys("annotations", token_of, "default"))),
        (
            SECRET,
            "old-dockercfg-c",
            dockercfg(keys("annotations", "kubernetes.io/service-account.name", "old")),
        ),
        (
            SECRET,
            "project",
            keys("annotations", "management.cattle.io/project-scoped-secret-copy", "true"),
        ),
        (CONFIG_MAP, "openshift-service-ca.crt", json!({})),
        (CONFIG_MAP, "istio-ca-crl", json!({})),
        (
            CONFIG_MAP,
            "mesh-root",
            with(keys("labels", "istio.io/config", "true"), json!({"data": {"root-cert.pem": ""}})),
        ),
        (BINDING, "rb-a", binding(keys("labels", "authz.cluster.cattle.io/prtb-owner-x", "true"))),
    ];
    let teams = [
        (SECRET, "registry", dockercfg(json!({}))),
        (ACCOUNT, "deployer", json!({"imagePullSecrets": [{"name": "deployer-dockercfg-ghcr"}]})),
        (BINDING, "own", binding(json!({}))),
    ];
    for (kind, name, object) in seeded.iter().chain(&teams) {
        k.create(*kind, &format!("p3/{name}"), object.clone());
    }
    for (kind, name, _) in teams {
        eventually(|| k.origin(kind, &format!("p3-child/{name}")), "p3");
    }
    let pulls_with = &k.get(ACCOUNT, "p3-child/deployer")["imagePullSecrets"];
    assert_eq!(pulls_with[0]["name"], "deployer-dockercfg-ghcr");
    k.flush("p3", "p3-child");
    for (kind, name) in
        seeded.map(|(kind, name, _)| (kind, name)).into_iter().chain([(ACCOUNT, "builder")])
    {
        assert_eq!(k.origin(kind, &format!("p3-child/{name}")), "none", "{name}");
    }

    // OpenShift links a pull Secret of its own to each account, and so to each copy of one.
    let link = |secrets: &[&str]| {
        let named: Value = secrets.iter().map(|name| json!({"name": name})).collect();
        let reference =
            keys("annotations", "openshift.io/internal-registry-pull-secret-ref", secrets[0]);
        with(reference, json!({"imagePullSecrets": named, "secrets": [{"name": secrets[0]}]}))
    };
    k.allow("p3-openshift", "/serviceaccounts", "");
    let openshift = k.as_user("p3-openshift");
    for namespace in ["p3", "p3-child"] {
        eventually(|| k.exists(ACCOUNT, &format!("{namespace}/default")), true);
        openshift.patch(
            ACCOUNT,
            &format!("{namespace}/default"),
            link(&[&format!("default-dockercfg-{namespace}")]),
        );
    }
    k.create(ACCOUNT, "p3/app", link(&["app-dockercfg-parent", "registry"]));
    eventually(
        || k.get(ACCOUNT, "p3-child/app")["imagePullSecrets"].take(),
        json!([{"name": "registry"}]),
    );
    let own = link(&["app-dockercfg-child", "registry"]);
    let admin = k.admin_of("p3-child", "p3-admin");
    assert_refused(admin.try_patch(ACCOUNT, "p3-child/app", own.clone()), 403, "cannot modify");
    let linked = openshift.patch(ACCOUNT, "p3-child/app", own);
    k.create(ACCOUNT, "p3/last", json!({}));
    eventually(|| k.origin(ACCOUNT, "p3-child/last"), "p3");
    k.flush("p3", "p3-child");
    assert_eq!(k.get(ACCOUNT, "p3-child/app"), linked);
    assert_eq!(k.conditions("p3-child"), "");
}

#[test]
fn ranchers_label_needs_no_flag_and_costs_no_copy() {
    let k = exclusive();
    let label = json!({"metadata": {"labels": {"cattle.io/creator": "norman"}}});
    k.configure(json!([{"resource": "configmaps"}, {"group": "networking.k8s.io", "resource": "networkpolicies"}]));
    k.chain(&["p5", "p5-child"]);
    k.config_map("p5/old", "1", json!({}));
    k.bind("p5/old", "view");
    let origins = |name: &str| [CONFIG_MAP, BINDING].map(|kind| k.origin(kind, name));
    eventually(|| origins("p5-child/old"), ["p5", "p5"]);

    k.patch(CONFIG_MAP, "p5/old", label.clone());
    k.patch(BINDING, "p5/old", label.clone());
    k.create(CONFIG_MAP, "p5/new", label.clone());
    let mut binding = label.clone();
    binding["roleRef"] = json!({"kind": "ClusterRole", "name": "view"});
    k.create(BINDING, "p5/new", binding);
    k.create(NETWORK_POLICY, "p5/np-default", label.clone());
    k.flush("p5", "p5-child");
    assert_eq!(origins("p5-child/old"), ["p5", "p5"]);
    assert_eq!(origins("p5-child/new"), ["none", "none"]);
    assert_contains(&k.coppice("why configmap/new -n p5-child").stdout, "Rancher's label");
    assert_eq!(k.conditions("p5"), "");

    k.create(NETWORK_POLICY, "p5/deny", label);
    eventually(|| k.conditions("p5"), "SourceFrozen/CreatedByRancher");
    k.annotate(NETWORK_POLICY, "p5/deny", "propagate.hnc.x-k8s.io/all", Some("true"));
    eventually(|| k.origin(NETWORK_POLICY, "p5-child/deny"), "p5");
    eventually(|| k.conditions("p5"), "");
    assert_eq!(k.origin(NETWORK_POLICY, "p5-child/np-default"), "none");
}

#[test]
fn the_controller_does_not_start_beside_hnc_unless_a_team_has_only_taken_its_name() {
    let mut k = exclusive();
    let hnc = Hnc::USUAL;
    k.namespace(hnc.namespace);
    hnc.deploy(&k, "controller-manager", 1, &[]);
    k.start(&[]);

    // HNC has left its binding behind, and its namespace now belongs to a team.
    k.tenant("p4", json!({}));
    k.set_parent(hnc.namespace, "p4");
    eventually(|| k.tenant_of(hnc.namespace), "p4");
    hnc.bind(&k);
    k.start(&[]);
    k.set_parent(hnc.namespace, "");
    eventually(|| k.tenant_of(hnc.namespace), "");

    k.stop();
    let run = k.coppice("run --no-webhooks --health-probe-bind-address=0");
    k.delete(DEPLOYMENT, &hnc.address("controller-manager"));
    k.delete(CLUSTER_BINDING, "hnc-manager-rolebinding");
    assert_contains(
        &run.stderr,
        "HNC is installed: the Deployment hnc-system/hnc-controller-manager has replicas",
    );
    assert_contains(&run.stderr, "coppice install --take-over");
    assert_eq!(run.code, Some(1));
}
