//! Lists across namespaces, and the reviews that tools send first.

use super::*;

#[test]
fn an_owner_lists_what_is_theirs_in_the_servers_order() {
    let k = shared();
    let proxy = team(k, "pl", &["pl-b", "pl0"]);
    k.tenant("pl-foreign", json!({}));
    ["pl/x", "pl/y", "pl-b/x", "pl0/z", "pl-foreign/x"].iter().for_each(|it| k.pod(it));

    let all = proxy.read(PODS);
    assert_eq!(addresses(&all), "pl-b/x pl/x pl/y pl0/z");
    let exact = format!("{PODS}?resourceVersion={}&resourceVersionMatch=Exact", version(&all));
    let mut direct = k.call("GET", &exact, &Value::Null).unwrap();
    let is_ours = |pod: &Value| {
        ["pl", "pl-b", "pl0"].map(Value::from).contains(&pod["metadata"]["namespace"])
    };
    direct["items"].as_array_mut().unwrap().retain(is_ours);
    assert_eq!(all, direct);

    let names =
        |args: &str| proxy.kubectl(&format!("get {args} -o name")).success().replace('\n', " ");
    assert_eq!(names("namespaces"), "namespace/pl namespace/pl-b namespace/pl0 ");
    assert_eq!(names("tenants"), "tenant.coppice.dev/pl ");
    assert_eq!(names("pods -A -l app=z"), "pod/z ");
    assert_eq!(names("pods -A --field-selector metadata.namespace=pl"), "pod/x pod/y ");
    let table = proxy.kubectl("get pods -A --chunk-size 1 --sort-by .metadata.name").success();
    assert_eq!(table.lines().count(), 5, "{table}");
    assert_contains(table.lines().last().unwrap(), "Pending");
    assert_contains(&proxy.kubectl("get jobs -A").stderr, "No resources found");
    assert_contains(
        &proxy.kubectl("get nodes").stderr,
        r#"User "pl-owner" cannot list resource "nodes""#,
    );
    assert_refused(proxy.call("GET", &format!("{PODS}?labelSelector=((("), &Value::Null), 400, "(");

    let admin = Proxy::start(k, "");
    assert_contains(&addresses(&admin.read(PODS)), "pl-foreign/x");

    // Later pages show the snapshot of the first.
    let first = proxy.read(&format!("{PODS}?limit=2"));
    k.pod("pl0/late");
    k.delete(POD, "pl/y");
    let second =
        proxy.read(&format!("{PODS}?limit=2&continue={}", text(&first["metadata"]["continue"])));
    assert_eq!([&first, &second].map(addresses), ["pl-b/x pl/x", "pl/y pl0/z"]);
    assert_eq!(
        (version(&second), &second["metadata"]["continue"]),
        (version(&first), &Value::Null)
    );
}

#[test]
fn members_and_service_accounts_see_the_namespaces_that_bind_them() {
    let k = shared();
    k.tenant("pm", json!({}));
    [("pm", "pm-dev"), ("pm-dev", "pm-deep"), ("pm-dev", "pm-secret")]
        .iter()
        .for_each(|(a, b)| k.subnamespace(a, b));
    ["pm/x", "pm-dev/x", "pm-deep/x", "pm-secret/x"].iter().for_each(|it| k.pod(it));
    let subjects = json!([{"kind": "Group", "name": "pm-devs"}, {"kind": "ServiceAccount", "namespace": "pm", "name": "default"}]);
    let metadata = json!({"annotations": {"propagate.hnc.x-k8s.io/treeSelect": "!pm-secret"}});
    let role = json!({"kind": "ClusterRole", "name": "view"});
    k.create(
        BINDING,
        "pm-dev/devs",
        json!({"metadata": metadata, "roleRef": role, "subjects": subjects}),
    );
    k.wait_for_access("system:serviceaccount:pm:default", &["pm-deep", "pm-dev"]);

    let token = k.kubeconfig(&k.token("pm", "default"));
    for flags in ["--as=bo --as-group=pm-devs".into(), format!("--kubeconfig={}", token.display())]
    {
        let proxy = Proxy::start(k, &flags);
        assert_eq!(addresses(&proxy.read(PODS)), "pm-deep/x pm-dev/x");
        assert_eq!(addresses(&proxy.read(NAMESPACES)), "pm-deep pm-dev");
        let table =
            proxy.kubectl("get namespaces -l kubernetes.io/metadata.name!=pm-deep").success();
        assert_eq!(Vec::from_iter(table.split_whitespace().step_by(3)), ["NAME", "pm-dev"]);
        assert_eq!(addresses(&proxy.read("/apis/coppice.dev/v1alpha1/tenants")), "");
        assert_contains(
            &proxy.kubectl("get secrets -A").stderr,
            r#"cannot list resource "secrets""#,
        );

        let may =
            |what: &str| proxy.kubectl(&format!("auth can-i {what}")).stdout.trim().to_owned();
        let questions = [
            "list pods -A",
            "watch namespaces",
            "list secrets -A",
            "delete pods -A",
            "list pods -n pm",
            "list nodes -A",
        ];
        assert_eq!(questions.map(may), ["yes", "yes", "no", "no", "no", "no"]);
    }

    let stranger = Proxy::start(k, "--as=pm-stranger");
    assert_eq!(addresses(&stranger.read(NAMESPACES)), "");
    assert_refused(stranger.call("GET", PODS, &Value::Null), 403, "at the cluster scope");
}

#[test]
fn a_review_is_never_stored_and_tells_only_an_owner_what_is_missing() {
    let k = shared();
    let (owner, kind) = (
        k.tenant("pv", json!({})),
        Kind("coppice.dev/v1alpha1", "selfsubjectnamespacereviews", "SelfSubjectNamespaceReview"),
    );
    assert_refused(owner.try_create(kind, "self", json!({})), 400, "never stored");
    assert_refused(owner.dry_run().try_create(kind, "other", json!({})), 422, "metadata.name");
    let is_missing = |caller: &Api, name: &str| {
        caller.dry_run().create(kind, "self", json!({"spec": {"namespace": name}}))["status"]["missing"]
            == true
    };
    assert!(is_missing(&owner, "pv-new") && !is_missing(&owner, "kube-system"));
    assert!(!is_missing(&k.as_user("pv-stranger"), "pv-new"));
}

#[test]
fn the_limits_refuse_and_name_their_flags() {
    let k = shared();
    drop(team(k, "pq", &["pq-a"]));
    k.pod("pq/x");
    let proxy = Proxy::start(k, "--as=pq-owner --max-watches=3 --max-list-bytes=1Ki");
    assert_refused(proxy.call("GET", PODS, &Value::Null), 429, "--max-list-bytes");
    let (path, _first) = ("/apis/batch/v1/jobs?watch=true", proxy.follow("/apis/batch/v1/jobs"));
    assert_refused(proxy.call("GET", path, &Value::Null), 429, "--max-watches");
}

#[test]
fn without_the_controller_an_owner_is_warned_and_a_member_gets_no_half_answer() {
    let mut k = exclusive();
    let proxy = team(&k, "pd", &[]);
    k.bind("pd/pd-member", "view");
    k.stop();
    let listed = proxy.kubectl("get namespaces -o name");
    assert_eq!(listed.stdout, "namespace/pd\n");
    assert_contains(&listed.stderr, "Warning: Coppice does not answer");
    let relist = proxy.call("GET", &format!("{PODS}?resourceVersion=1"), &Value::Null);
    assert_refused(relist, 503, "Coppice does not answer");
    let unknown = k.coppice("why secret/x -n pd --as pd-owner").success();
    assert_contains(&unknown, "You may not read: the HNCConfiguration");
    let member = Proxy::start(&k, "--as=pd-member");
    assert_refused(
        member.call("GET", PODS, &Value::Null),
        503,
        "cannot learn which namespaces are yours",
    );
}
