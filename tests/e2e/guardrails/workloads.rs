//! Pods and their storage.

use super::*;

#[test]
fn an_images_registry_is_read_as_a_runtime_reads_it() {
    let k = shared();
    let registries =
        json!({"allowed": ["quay.io", "corp.example:5000"], "allowedRegex": "^[a-z]+[.]mirror$"});
    let owner = team(k, "gr-images", json!({"containerRegistries": registries})).dry_run();
    let run = |image: &str| owner.try_create(POD, "gr-images/p", pod(image, json!({})));
    let digest = format!("@sha256:{}", "0".repeat(64));

    for image in [
        "quay.io/a",
        "quay.io/a/b:1",
        &format!("quay.io/a{digest}"),
        "corp.example:5000/a",
        "eu.mirror/a",
    ] {
        run(image).unwrap();
    }
    let on_the_hub = [
        "nginx",
        "nginx:1.27",
        &format!("nginx{digest}"),
        "library/nginx",
        "quay.io",
        "quay.io:5000",
        "team/quay.io/a",
        "docker.io/nginx",
        "index.docker.io/library/nginx",
    ];
    let elsewhere = [
        ("localhost/a", "localhost"),
        ("host:5000/a", "host:5000"),
        ("Library/nginx", "Library"),
        ("[2001:db8::1]:5000/a", "[2001:db8::1]:5000"),
        ("corp.example/a", "corp.example"),
        ("quay.io:443/a", "quay.io:443"),
        ("quay.io.example/a", "quay.io.example"),
        ("quayxio.example/quay.io/a", "quayxio.example"),
    ];
    for (image, registry) in on_the_hub.map(|image| (image, "docker.io")).iter().chain(&elsewhere) {
        let message = format!(
            r#"tenant "gr-images" does not allow the registry "{registry}"; it allows "corp.example:5000, quay.io" and whatever matches "^[a-z]+[.]mirror$""#
        );
        assert_denied(run(image), &message);
    }

    amend(k, "gr-images", json!({"containerRegistries": {"allowed": ["index.docker.io"]}}));
    until_refused(|| run("quay.io/a"), "does not allow the registry");
    for image in on_the_hub {
        run(image).unwrap();
    }
    assert_denied(run("localhost/a"), "does not allow the registry");
}

#[test]
fn each_new_image_is_checked_and_an_old_pod_can_still_be_cleared_away() {
    let k = shared();
    let owner = team(k, "gr-pulls", json!({}));
    let held = json!({"metadata": {"finalizers": ["example.com/hold"]}});
    owner.create(POD, "gr-pulls/old", with(pod("nginx", json!({})), held));
    let rules = json!({"containerRegistries": {"allowed": ["quay.io"]}, "imagePullPolicies": ["Always"], "nodeSelector": {"pool": "a"}});
    amend(k, "gr-pulls", rules);

    let dry = owner.dry_run();
    let start = |init: &str| {
        let spec =
            json!({"initContainers": [container("init", init)], "nodeSelector": {"pool": "a"}});
        dry.try_create(POD, "gr-pulls/p", pod("quay.io/a", spec))
    };
    let change = |image: &str| {
        dry.try_patch(POD, "gr-pulls/old", {
            let mut containers = k.get(POD, "gr-pulls/old")["spec"]["containers"].take();
            containers[0]["image"] = json!(image);
            json!({"spec": {"containers": containers}})
        })
    };
    let debug = |image: &str| {
        let patch = json!({"spec": {"ephemeralContainers": [container("debug", image)]}});
        dry.try_patch(POD, "gr-pulls/old/ephemeralcontainers", patch)
    };
    let registry = r#"does not allow the registry "docker.io"; it allows "quay.io""#;
    until_refused(|| start("nginx"), registry);
    assert_denied(change("redis"), registry);
    assert_denied(debug("nginx"), registry);
    // An image with a tag is pulled only if it is absent, unless the container says otherwise.
    let policy = r#"does not allow the pull policy "IfNotPresent"; it allows "Always""#;
    assert_denied(start("quay.io/a:1"), policy);
    assert_denied(debug("quay.io/a:1"), policy);
    for allowed in [start("quay.io/a"), change("quay.io/a"), debug("quay.io/a")] {
        allowed.unwrap();
    }

    owner.label(POD, "gr-pulls/old", "edited", Some("yes"));
    owner.delete(POD, "gr-pulls/old");
    owner.patch(POD, "gr-pulls/old", json!({"metadata": {"finalizers": null}}));
    assert!(!k.exists(POD, "gr-pulls/old"));
}

#[test]
fn a_pod_may_have_an_allowed_class_or_none() {
    let k = shared();
    let priority = Kind("scheduling.k8s.io/v1", "priorityclasses", "PriorityClass");
    let runtime = Kind("node.k8s.io/v1", "runtimeclasses", "RuntimeClass");
    for name in ["gr-yes", "gr-no"] {
        k.create(priority, name, json!({"value": 1}));
        k.create(runtime, name, json!({"handler": name}));
    }
    let spec = json!({"priorityClasses": {"allowed": ["gr-yes"]}, "runtimeClasses": {"allowedRegex": "yes"}});
    let owner = team(k, "gr-classes", spec).dry_run();
    let run = |spec: Value| owner.try_create(POD, "gr-classes/p", pod("a", spec));

    run(json!({})).unwrap();
    run(json!({"priorityClassName": "gr-yes", "runtimeClassName": "gr-yes"})).unwrap();
    assert_denied(
        run(json!({"priorityClassName": "gr-no"})),
        r#"priority class "gr-no"; it allows "gr-yes""#,
    );
    assert_denied(
        run(json!({"runtimeClassName": "gr-no"})),
        r#"runtime class "gr-no"; it allows whatever matches "yes""#,
    );
}

#[test]
fn a_pod_must_have_the_node_selector_and_meet_the_scheduler() {
    let k = shared();
    let selector = json!({"pool": "a", "example.com/zone": ""});
    let owner = team(k, "gr-nodes", json!({"nodeSelector": selector}));
    let run = |spec: Value| owner.dry_run().try_create(POD, "gr-nodes/p", pod("a", spec));
    let selecting = |patch: Value| json!({"nodeSelector": with(selector.clone(), patch)});

    run(selecting(json!({"more": "b"}))).unwrap();
    let required = r#"tenant "gr-nodes" requires the nodeSelector "pool" to be "a"; it is"#;
    assert_denied(run(selecting(json!({"pool": "b"}))), &format!(r#"{required} "b""#));
    assert_denied(run(selecting(json!({"pool": null}))), &format!("{required} missing"));
    assert_denied(run(json!({})), r#""example.com/zone" to be ""; it is missing"#);

    let named = r#"tenant "gr-nodes" does not allow naming the node "n1""#;
    let placed = with(selecting(json!({})), json!({"nodeName": "n1"}));
    assert_denied(run(placed.clone()), named);
    assert_denied(
        k.exempt().dry_run().try_create(POD, "gr-nodes/p", pod("a", placed.clone())),
        named,
    );
    owner.create(POD, "gr-nodes/p", pod("a", selecting(json!({}))));
    let binding = json!({"apiVersion": "v1", "kind": "Binding", "metadata": {"name": "p"}, "target": {"name": "n1"}});
    for path in ["pods/p/binding", "bindings"] {
        let path = format!("/api/v1/namespaces/gr-nodes/{path}");
        assert_denied(owner.dry_run().call("POST", &path, &binding), named);
        k.as_user("system:kube-scheduler").dry_run().call("POST", &path, &binding).unwrap();
    }

    let free = team(k, "gr-any-node", json!({}));
    free.dry_run().create(POD, "gr-any-node/p", pod("a", placed));
}

#[test]
fn a_claim_must_name_an_allowed_storage_class() {
    let k = shared();
    let beta = "volume.beta.kubernetes.io/storage-class";
    let owner = team(k, "gr-claims", json!({}));
    owner.create(CLAIM, "gr-claims/old", claim(None));
    amend(k, "gr-claims", json!({"storageClasses": {"allowed": ["fast"], "allowedRegex": "^$"}}));
    let dry = owner.dry_run();
    let ask = |claim: Value| dry.try_create(CLAIM, "gr-claims/c", claim);

    let slow = r#"tenant "gr-claims" does not allow the storage class "slow"; it allows "fast""#;
    until_refused(|| ask(claim(Some("slow"))), slow);
    assert_denied(ask(with(claim(None), annotated(beta, "slow"))), slow);
    assert_denied(ask(with(claim(Some("fast")), annotated(beta, "slow"))), slow);
    assert_denied(ask(with(claim(Some("slow")), annotated(beta, "fast"))), slow);
    for class in [None, Some("")] {
        assert_denied(ask(claim(class)), "requires a named storage class");
    }
    ask(claim(Some("fast"))).unwrap();
    ask(with(claim(None), annotated(beta, "fast"))).unwrap();

    let class = json!({"spec": {"storageClassName": "slow"}});
    assert_denied(dry.try_patch(CLAIM, "gr-claims/old", class), slow);
    assert_denied(dry.try_patch(CLAIM, "gr-claims/old/status", annotated(beta, "slow")), slow);
    dry.label(CLAIM, "gr-claims/old", "edited", Some("yes"));
}
