//! `who-can`, `access` and `tenant offboard`

use crate::harness::*;

fn subject(text: &str) -> Value {
    match text.split(':').collect::<Vec<_>>()[..] {
        ["serviceaccount", namespace, name] => {
            json!({"kind": "ServiceAccount", "namespace": namespace, "name": name})
        }
        [kind, ..] => {
            json!({"kind": if kind == "user" { "User" } else { "Group" }, "name": text.split_once(':').unwrap().1})
        }
        [] => unreachable!(),
    }
}

fn binding(kind: &str, role: &str, subjects: &[&str]) -> Value {
    json!({"roleRef": {"kind": kind, "name": role}, "subjects": Value::from_iter(subjects.iter().map(|it| subject(it)))})
}

fn grants(k: &Cluster, args: &str) -> Vec<Value> {
    let mut answer: Value =
        serde_json::from_str(&k.coppice(&format!("{args} -o json")).success()).unwrap();
    serde_json::from_value(answer["grants"].take()).unwrap()
}

/// The cells of the first line of a table that begins with `start`.
fn row(table: &str, start: &str) -> String {
    let line = table
        .lines()
        .find(|it| it.starts_with(start))
        .unwrap_or_else(|| panic!("no {start} in {table}"));
    line.split("  ").map(str::trim).filter(|it| !it.is_empty()).collect::<Vec<_>>().join(" | ")
}

#[test]
fn who_can_agrees_with_the_servers_reviews_on_random_rbac() {
    let (k, mut random) = (shared(), fastrand::Rng::with_seed(17));
    k.chain(&["ac1", "ac1-low"]);
    // Each actor, with the subjects that stand for it.
    let robot = [
        "serviceaccount:ac1:robot",
        "user:system:serviceaccount:ac1:robot",
        "group:system:serviceaccounts:ac1",
    ];
    let actors: [(Api, &[&str]); 3] = [
        (k.as_user("ac1-ann"), &["user:ac1-ann"]),
        (k.as_user("ac1-bob").in_group("ac1-devs"), &["user:ac1-bob", "group:ac1-devs"]),
        (k.as_user("system:serviceaccount:ac1:robot"), &robot),
    ];
    let subjects = Vec::from_iter(actors.iter().flat_map(|it| it.1.iter().copied()));
    for index in 0..10 {
        let mut pick =
            |all: &[&'static str]| random.choose_multiple(all.iter().copied(), 1 + index % 2);
        let resources = pick(&[
            "pods",
            "pods/exec",
            "secrets",
            "deployments",
            "*/scale",
            "deployments/scale",
            "configmaps",
        ]);
        let mut rule = json!({"apiGroups": pick(&["", "", "apps", "*"]), "resources": resources, "verbs": pick(&["get", "list", "create", "*"])});
        rule["resourceNames"] = json!((index % 3 == 0).then(|| pick(&["a", "b"])));
        let (name, holder) = (format!("ac1-{index}"), pick(&subjects));
        let home = format!("{}/{name}", pick(&["ac1", "ac1-low"])[0]);
        let (role, role_at, kind, at) = match index % 4 {
            0 => (CLUSTER_ROLE, &name, CLUSTER_BINDING, &name),
            1 => (CLUSTER_ROLE, &name, BINDING, &home),
            _ => (ROLE, &home, BINDING, &home),
        };
        k.create(role, role_at, json!({"rules": [rule]}));
        k.create(kind, at, binding(role.2, &name, &holder));
    }
    k.bind("ac1/ac1-last", "view");
    eventually(|| k.as_user("ac1-last").may("get", "/pods", "ac1-low"), true);

    let mut allowed = 0;
    for _ in 0..24 {
        let targets = [
            ("", "pods", ""),
            ("", "pods", "exec"),
            ("", "secrets", ""),
            ("apps", "deployments", ""),
            ("apps", "deployments", "scale"),
        ];
        let (group, resource, subresource) = random.choice(targets).unwrap();
        let [verb, name, namespace] =
            [&["get", "list", "create"][..], &["", "a", "b"], &["ac1", "ac1-low"]]
                .map(|it| *random.choice(it).unwrap());
        let target = format!("{resource}/{name}");
        let flag = if subresource.is_empty() {
            String::new()
        } else {
            format!(" --subresource {subresource}")
        };
        let question =
            format!("who-can {verb} {} -n {namespace}{flag}", target.trim_end_matches('/'));
        let attributes = json!({"verb": verb, "group": group, "resource": resource, "subresource": subresource, "name": name, "namespace": namespace});
        let review = json!({"spec": {"resourceAttributes": attributes}});
        let compare = || {
            let direct =
                Vec::from_iter(grants(k, &question).into_iter().filter(|it| it["via"].is_null()));
            let answers = actors.each_ref().map(|(api, names)| {
                let review = api
                    .call("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &review)
                    .unwrap();
                (
                    review["status"]["allowed"] == true,
                    direct.iter().any(|it| names.contains(&&*text(&it["subject"]))),
                )
            });
            allowed += answers.iter().filter(|it| it.0).count();
            answers
                .iter()
                .any(|(server, ours)| server != ours)
                .then(|| format!("{question}: {answers:?}"))
        };
        eventually(compare, None);
    }
    assert!((10..62).contains(&allowed), "{allowed} of 72 answers are yes");
}

#[test]
fn each_subject_comes_with_its_binding_and_the_detours_are_found() {
    let k = shared();
    let owner = k.tenant("ac2", json!({}));
    k.subnamespace("ac2", "ac2-db");
    k.namespace("ac2x");
    let rule = |resource: &str, verb: &str| json!({"rules": [{"apiGroups": ["", "batch"], "resources": [resource], "verbs": [verb]}]});
    k.create(CLUSTER_ROLE, "ac2-reader", rule("secrets", "get"));
    k.create(CLUSTER_ROLE, "ac2-jobs", rule("jobs", "create"));
    k.create(
        BINDING,
        "ac2/readers",
        binding("ClusterRole", "ac2-reader", &["user:ac2-ann", "serviceaccount:ac2x:ci"]),
    );
    k.create(BINDING, "ac2x/jobs", binding("ClusterRole", "ac2-jobs", &["user:ac2-bob"]));
    k.create(BINDING, "ac2-db/jobs", binding("ClusterRole", "ac2-jobs", &["user:ac2-cy"]));
    let as_ann = json!({"apiGroups": [""], "resources": ["users"], "resourceNames": ["ac2-ann"], "verbs": ["impersonate"]});
    k.create(CLUSTER_ROLE, "ac2-mimic", json!({"rules": [as_ann]}));
    k.create(CLUSTER_BINDING, "ac2-mimic", binding("ClusterRole", "ac2-mimic", &["user:ac2-di"]));
    eventually(|| k.origin(BINDING, "ac2-db/readers"), "ac2");
    assert_contains(&k.coppice("who-can impersonate user/ac2-ann").success(), "user:ac2-di");
    assert_contains(&k.coppice("access user:ac2-di").success(), "user:ac2-ann, by impersonation");

    let table = k.coppice("who-can get secret/password -n ac2-db").success();
    assert!(row(&table, "user:ac2-owner").starts_with(
        "user:ac2-owner | tenant ac2 | ClusterRole admin | RoleBinding ac2-db/coppice.tenant.ac2."
    ));
    for expected in [
        "user:ac2-ann | ancestor ac2 | ClusterRole ac2-reader | RoleBinding ac2-db/readers",
        "user:ac2-bob | namespace ac2x | ClusterRole ac2-jobs | RoleBinding ac2x/jobs | serviceaccount:ac2x:ci, by running a Pod",
        "user:ac2-di | cluster | ClusterRole ac2-mimic | ClusterRoleBinding ac2-mimic | user:ac2-ann, by impersonation",
        "user:ac2-cy | namespace ac2-db | ClusterRole ac2-jobs | RoleBinding ac2-db/jobs | a volume, by running a Pod",
    ] {
        assert_eq!(row(&table, expected.split(' ').next().unwrap()), expected);
    }
    let table = k.coppice("access user:ac2-bob").success();
    assert_eq!(
        row(&table, "ClusterRole ac2-jobs"),
        "ClusterRole ac2-jobs | ac2x | namespace ac2x | jobs | user:ac2-bob"
    );
    assert_eq!(
        row(&table, "ClusterRole ac2-reader"),
        "ClusterRole ac2-reader | ac2,ac2-db | namespace ac2 | readers | serviceaccount:ac2x:ci, by running a Pod"
    );
    assert_contains(&k.coppice("access ac2-bob").stderr, "expected user:NAME");
    assert_contains(&k.coppice("who-can get pods -n ac2-typo").stderr, "not found");

    for caller in ["", " --as ac2-owner"] {
        assert_contains(
            &k.coppice(&format!("why rolebinding/readers -n ac2{caller}")).success(),
            "\nCopied to: ac2-db\n",
        );
    }
    assert_contains(
        &k.coppice("why rolebinding/jobs -n ac2-db").success(),
        "Copied to: no namespace",
    );
    let chart = |namespace: &str| {
        k.kubectl(&format!("create rolebinding chart -n {namespace} --clusterrole view --serviceaccount {namespace}:app --dry-run=server")).stderr
    };
    assert_contains(
        &chart("ac2"),
        r#"also gives the ServiceAccount "app" its role below "ac2", as in "ac2-db""#,
    );
    assert_eq!((chart("ac2-db"), owner.may("get", "/secrets", "ac2-db")), (String::new(), true));
}

#[test]
fn an_offboarded_owner_keeps_nothing_that_he_gave_himself() {
    let k = shared();
    let owners = json!([{"kind": "User", "name": "ac3-eve"}, {"kind": "User", "name": "ac3-ann"}]);
    let auditors = json!([{"clusterRoleName": "view", "subjects": [subject("user:ac3-eve")]}]);
    k.tenant("ac3", json!({"owners": owners, "additionalRoleBindings": auditors}));
    let (eve, ann) = (k.as_user("ac3-eve"), k.as_user("ac3-ann"));
    let spec = json!({"kind": "User", "name": "ac3-eve"});
    k.create(
        TENANT_OWNER,
        "ac3-eve",
        json!({"metadata": {"labels": {"coppice.dev/tenant": "ac3"}}, "spec": spec}),
    );
    k.subnamespace("ac3", "ac3-db");
    eventually(
        || eve.may("create", "coppice.dev/tenants", "") && eve.may("get", "/secrets", "ac3-db"),
        true,
    );
    eve.create(
        BINDING,
        "ac3/back-door",
        binding("ClusterRole", "admin", &["user:ac3-eve", "user:ac3-cy"]),
    );
    eve.create(TENANT, "ac3-own", json!({"spec": {"parent": "ac3", "owners": [spec]}}));
    eventually(|| k.readiness(TENANT, "ac3-own"), "True Ready");
    eventually(|| k.get(TENANT, "ac3")["status"]["size"].take(), 3);
    // He also has another team, whose ServiceAccount he has let in.
    k.namespace("ac3x");
    k.create(BINDING, "ac3x/eve", binding("ClusterRole", "edit", &["user:ac3-eve"]));
    eve.create(
        BINDING,
        "ac3-db/robot",
        binding("ClusterRole", "view", &["serviceaccount:ac3x:robot"]),
    );

    let shown = k.coppice("tenant offboard ac3 user:ac3-eve").success();
    for (object, gives) in [
        ("Tenant ac3 ", "Tenant ac3 | ownership, ClusterRole view"),
        ("Tenant ac3-own", "Tenant ac3-own | ownership"),
        ("TenantOwner", "TenantOwner ac3-eve | ownership"),
        ("RoleBinding", "RoleBinding ac3/back-door | ClusterRole admin"),
        (
            "ClusterRole view",
            "ClusterRole view | ac3-db | namespace ac3-db | robot | serviceaccount:ac3x:robot, by impersonation",
        ),
    ] {
        assert_eq!(row(&shown, object), gives);
    }
    assert!(
        ["groups", "tokens", "watches"].iter().all(|it| shown.contains(it))
            && eve.may("get", "/secrets", "ac3")
    );

    assert_contains(
        &k.coppice("tenant offboard ac3 user:ac3-eve --yes").success(),
        "Removed user:ac3-eve from",
    );
    let reach = |api: &Api| ["ac3", "ac3-db", "ac3-own"].map(|it| api.may("get", "/pods", it));
    eventually(|| (reach(&eve), eve.may("create", "/namespaces", "")), ([false; 3], false));
    assert_eq!([reach(&ann), reach(&k.as_user("ac3-cy"))], [[true; 3]; 2]);
    assert!(eve.may("get", "/pods", "ac3x"));
    assert_contains(
        &k.coppice("tenant offboard ac3 user:ac3-eve --yes").success(),
        "No object of tenant",
    );
}
