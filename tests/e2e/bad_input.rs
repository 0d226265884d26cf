//! Stored objects that make no sense, depth, and wrong invocations.

use std::{fs, net::TcpListener, process::Command};

use coppice_sandbox::free_port;

use crate::harness::*;

#[track_caller]
fn assert_one_sentence(command: &mut Command, fragment: &str) {
    let Output { code, stdout, stderr } = output(command);
    assert!(matches!(code, Some(1 | 2)), "{code:?}: {stderr}");
    assert_eq!((stdout.as_str(), stderr.lines().count()), ("", 1), "{stderr}");
    assert_contains(&stderr, fragment);
}

#[test]
fn malformed_objects_get_conditions_and_stop_no_other_subtree() {
    let mut k = exclusive();
    let flags = ["--managed-namespace-label=.*/.*", "--managed-namespace-annotation=big"];
    k.remove_webhooks();
    let label = |key: &str, value: &str| json!({"labels": [{"key": key, "value": value}]});
    let cases = [
        ("b1-self", json!({"parent": "b1-self"}), "ActivitiesHalted/InCycle"),
        ("b1-junk", json!({"parent": "Not/A name\n\u{0}"}), "ActivitiesHalted/ParentMissing"),
        ("b1-long", json!({"parent": "é".repeat(100_000)}), "ActivitiesHalted/ParentMissing"),
        ("b1-key", label("a b/c", "x"), "BadConfiguration/IllegalManagedLabel"),
        ("b1-value", label("a/b", "not a value"), "BadConfiguration/IllegalManagedLabel"),
        (
            "b1-forged",
            label("b1-ok.tree.hnc.x-k8s.io/depth", "1"),
            "BadConfiguration/IllegalManagedLabel",
        ),
        (
            "b1-big",
            json!({"annotations": [{"key": "big", "value": "x".repeat(300_000)}]}),
            "PropagationFailed/CannotUpdateNamespace",
        ),
    ];
    for (name, spec, _) in &cases {
        k.namespace(name);
        k.try_set_spec(name, spec.clone()).unwrap();
    }
    k.create(NAMESPACE, "b1-sub", json!({"metadata": {"annotations": {SUBNAMESPACE_OF: "?? ??"}}}));
    k.chain(&["b1-ok", "b1-child"]);
    k.create(ANCHOR, "b1-ok/b1-odd", json!({"status": {"status": "Perfect"}}));
    let selectors = [("select", "a in (b"), ("treeSelect", " "), ("none", "maybe"), ("all", "yes")];
    for (key, value) in selectors {
        k.config_map(
            &format!("b1-ok/{}", key.to_lowercase()),
            "",
            json!({format!("propagate.hnc.x-k8s.io/{key}"): value}),
        );
    }

    k.start(&flags);
    for (name, _, expected) in cases {
        eventually(|| (name, k.conditions(name)), (name, expected.to_owned()));
    }
    eventually(
        || k.conditions("b1-sub"),
        "ActivitiesHalted/ParentMissing BadConfiguration/SubnamespaceAnchorMissing",
    );
    eventually(|| k.messages("b1-ok").matches("does not parse").count(), 4);
    eventually(|| k.anchor_state("b1-ok/b1-odd"), "Ok True Ready");
    k.flush("b1-ok", "b1-child");
    assert_eq!(k.list(CONFIG_MAP, "b1-child").len(), 0);
    assert_eq!(k.tree_labels("b1-forged"), "b1-forged=0");
    for name in ["b1-self", "b1-junk", "b1-long", "b1-big"] {
        k.delete(HIERARCHY, &format!("{name}/hierarchy"));
    }
}

#[test]
#[ignore = "it takes minutes; .ci/slow runs it"]
fn a_chain_a_thousand_deep_works() {
    let mut k = Cluster::new();
    k.remove_webhooks();
    let name = |depth: usize| format!("n{depth}");
    for depth in 0..1000 {
        k.namespace(&name(depth));
        if depth > 0 {
            k.set_parent(&name(depth), &name(depth - 1));
        }
    }
    k.bind("n0/alice", "view");
    k.start(&[]);
    eventually(
        || k.list(BINDING, "").iter().filter(|b| b["metadata"]["name"] == "alice").count(),
        1000,
    );
    eventually(|| k.tree_labels("n999").ends_with("n1=998 n0=999"), true);
    k.subnamespace("n999", "leaf");
    assert_eq!(k.origin(BINDING, "leaf/alice"), "n0");
    eventually(
        || k.hns("tree n0").success().lines().nth(1000).is_some_and(|l| l.ends_with("[s] leaf")),
        true,
    );

    k.delete(BINDING, "n0/alice");
    eventually(|| k.origin(BINDING, "leaf/alice"), "none");
}

#[test]
fn a_wrong_flag_gets_one_sentence() {
    for (args, fragment) in [
        ("run --no-such-flag", "unexpected argument '--no-such-flag'"),
        ("run -excluded-namespaces=a", "a similar argument exists: '--excluded-namespace'"),
        ("run --included-namespace-regex=(", "not a regular expression: unclosed group"),
        ("run --managed-namespace-label=.*", "must not match hnc.x-k8s.io"),
        ("run --managed-namespace-annotation=a.hnc.x-k8s.io/.*", "must not match hnc.x-k8s.io"),
        ("run --nopropagation-label=a=b=c", "expected KEY=VALUE"),
        ("run --nopropagation-label==b", "expected KEY=VALUE"),
        ("run --enable-hrq=maybe", r#""maybe" is neither true nor false"#),
        ("run --no-webhooks --webhooks-only", "exclude each other"),
        ("run --max-reconciles=0", "'--max-reconciles <COUNT>'"),
        ("run --health-probe-bind-address=:port", "--health-probe-bind-address is not an address"),
        ("run --namespace=Bad", "not a valid namespace name"),
        ("install --webhook-url http://127.0.0.1:1", "expected https://HOST:PORT"),
        ("sandbox --bin-dir /no/such/folder", "/no/such/folder is not a folder"),
    ] {
        assert_one_sentence(
            Command::new(COPPICE).args(args.split(' ')).env("KUBECONFIG", "/no/such/file"),
            fragment,
        );
    }
}

#[test]
fn a_wrong_kubeconfig_or_server_gets_one_sentence() {
    let k = shared();
    let stranger = k.kubeconfig("not-a-token");
    let [garbled, empty, unreachable] =
        ["garbled", "empty", "unreachable"].map(|name| stranger.with_extension(name));
    fs::write(&garbled, "clusters: [\n  {").unwrap();
    fs::write(&empty, "").unwrap();
    let mut kubeconfig: Value = serde_json::from_slice(&fs::read(&stranger).unwrap()).unwrap();
    let closed = format!("https://127.0.0.1:{}", free_port().unwrap());
    kubeconfig["clusters"][0]["cluster"]["server"] = json!(closed);
    fs::write(&unreachable, kubeconfig.to_string()).unwrap();

    for (program, args) in [(COPPICE, "run"), (COPPICE, "install"), (PLUGIN, "tree -A")] {
        for (file, fragment) in [
            (
                "/no/such/file".into(),
                "cannot use the kubeconfig /no/such/file: No such file".to_owned(),
            ),
            (garbled.clone(), format!("cannot use the kubeconfig {}", garbled.display())),
            (empty.clone(), format!("cannot use the kubeconfig {}", empty.display())),
            (
                unreachable.clone(),
                format!("cannot reach the API server at {closed}: Connection refused"),
            ),
            (stranger.clone(), "refuses us: Unauthorized".to_owned()),
        ] {
            assert_one_sentence(
                Command::new(program).args(args.split(' ')).env("KUBECONFIG", file),
                &fragment,
            );
        }
    }
}

#[test]
fn a_controller_that_cannot_start_says_why() {
    let k = shared();
    k.namespace("b2");
    k.create(ACCOUNT, "b2/nobody", json!({}));
    let nobody = format!("--kubeconfig={}", k.kubeconfig(&k.token("b2", "nobody")).display());
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = format!("--webhook-url=https://{}", taken.local_addr().unwrap());
    let free = format!("--webhook-url=https://127.0.0.1:{}", free_port().unwrap());
    for (flag, fragment) in [
        ("--namespace=not-installed", "run `coppice install` first"),
        (&nobody, "cannot read the controller's namespace"),
        (&taken, "Address already in use"),
        ("--cert-dir=/no/such/folder", "cannot read /no/such/folder/tls.crt"),
    ] {
        assert_one_sentence(
            &mut k.command(COPPICE, &["run", "--health-probe-bind-address=0", &free, flag]),
            fragment,
        );
    }
}

#[test]
fn an_object_too_deep_to_parse_stops_nothing() {
    let mut k = exclusive();
    let doll = Kind("example.com/v1", "dolls", "Doll");
    k.define(doll);
    k.configure(json!([{"resource": "configmaps"}, {"resource": "dolls"}]));
    k.chain(&["b3-a", "b3-b"]);
    let nested = |key: &str| (0..200).fold(json!({}), |inner, _| json!({key: inner}));

    k.create(doll, "b3-a/x", json!({"spec": {"weight": 393.35362306983956}}));
    eventually(|| k.get(doll, "b3-b/x")["spec"].to_string(), r#"{"weight":393.35362306983956}"#);
    let copy = k.get(doll, "b3-b/x");
    k.patch(doll, "b3-a/x", json!({"spec": nested("doll")}));
    let fields = json!({"manager": "m", "operation": "Update", "apiVersion": ANCHOR.0, "fieldsType": "FieldsV1", "fieldsV1": nested("f:a")});
    k.create(ANCHOR, "b3-a/b3-sub", json!({"metadata": {"managedFields": [fields]}}));

    for _ in 0..2 {
        eventually(|| k.conditions("b3-a"), "SourceFrozen/UnreadableSource");
        eventually(|| k.tree_labels("b3-sub"), "b3-sub=0 b3-a=1");
        k.flush("b3-a", "b3-sub");
        assert_eq!([k.get(doll, "b3-b/x"), k.get(doll, "b3-sub/x")], [copy.clone(), Value::Null]);
        k.start(&[]);
    }
    k.delete(ANCHOR, "b3-a/b3-sub");
    k.delete(CRD, "dolls.example.com");
    eventually(|| k.exists(NAMESPACE, "b3-sub"), false);
}
