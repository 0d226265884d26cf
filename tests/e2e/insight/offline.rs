//! `coppice plan` with no cluster.

use super::*;

fn plan(base: &[Value], manifests: &[Value], more: &str) -> Output {
    let [base, files] = [base, manifests].map(Files::of);
    offline(format!("plan --base {} -f {} {more}", base.path(), files.path()).trim_end())
}

fn team() -> Vec<Value> {
    vec![
        namespace("shop"),
        manifest(ANCHOR, "shop/dev", json!({})),
        binding("shop/ops", "edit", "olga"),
    ]
}

#[test]
fn what_a_pull_request_drops_goes_only_with_prune() {
    let (base, kept) = (team(), &team()[..2]);
    assert_contains(&plan(&base, kept, "").success(), "--prune deletes them\n\nNo changes.\n");
    let pruned = plan(&base, kept, "--prune").success();
    assert_contains(&pruned, "- User olga loses ClusterRole edit in dev, shop\n");
    assert_contains(
        &plan(&base, &base[..1], "--prune").success(),
        "- deleted, with everything in them: dev\n",
    );

    let twice = [base, vec![binding("dev/again", "edit", "olga")]].concat();
    let rest = [kept, &twice[3..]].concat();
    assert_contains(&plan(&twice, &rest, "--prune").success(), "loses ClusterRole edit in shop\n");
}

#[test]
fn the_order_of_the_files_does_not_matter_but_is_remarked_on() {
    let mut reversed: Vec<Value> =
        [binding("dev/own", "view", "vic")].into_iter().chain(team().into_iter().rev()).collect();
    // As `note:` is in YAML.
    reversed[0]["metadata"]["annotations"] = json!({"note": null});
    let shown = plan(&[], &reversed, "").success();
    assert_contains(&shown, "+ User olga gains ClusterRole edit in dev, shop\n");
    assert_contains(&shown, "# RoleBinding dev/own is refused at first");
}

#[test]
fn mistakes_are_refused_with_their_line_and_cause() {
    let tenant = |spec: Value| manifest(TENANT, "t", json!({"spec": spec}));
    for (wrong, why) in [
        (binding("nowhere/x", "view", "a"), "namespace \"nowhere\" does not exist"),
        (binding("shop/ops", "view", "olga"), "cannot change roleRef"),
        (
            binding("dev/ops", "edit", "mallory"),
            "cannot modify object propagated from namespace \"shop\"",
        ),
        (parent("shop", "dev"), "would be its own ancestor"),
        (
            manifest(Kind("policy/v1beta1", "", "PodDisruptionBudget"), "shop/x", json!({})),
            "in \"policy/v1beta1\"",
        ),
        (binding("shop/x", "view", ""), "each needs a name"),
        (
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "x", "namespace": 1}}),
            "namespace is not a string",
        ),
        (namespace("Shop"), "is not a valid name"),
        (manifest(CONFIG_MAP, "shop/x", json!({"data": {"k": 1}})), "is not a string; quote it"),
        (manifest(Kind("v1", "", "ConfigMapp"), "shop/x", json!({})), "has no kind \"ConfigMapp\""),
        (tenant(json!({"owner": []})), "spec.owner: unknown field"),
        (tenant(json!({"cordoned": "yes"})), "spec.cordoned: must be of type boolean"),
        (
            tenant(json!({"containerRegistries": {"allowedRegex": "("}})),
            "must be a regular expression",
        ),
    ] {
        let refused = plan(&team(), &[namespace("shop"), wrong], "-o json");
        let entry = &document(&refused)["refused"][0];
        assert_contains(&text(&entry["message"]), why);
        assert!(
            text(&entry["origin"]).ends_with("all.json:2") && refused.code == Some(1),
            "{refused:?}"
        );
    }
}

#[test]
fn what_would_be_stored_and_not_work_fails_the_plan() {
    let spec = json!({"containerRegistries": {"allowed": ["one.test"]}, "resourceQuotas": {"items": [{"hard": {"requests.cpu": "2"}}]}});
    let base =
        [manifest(TENANT, "shop", json!({"spec": spec})), manifest(ANCHOR, "shop/dev", json!({}))];
    let deployment = |image: &str, replicas: u32| {
        manifest(
            DEPLOYMENT,
            "dev/web",
            json!({"spec": {"replicas": replicas, "template": pod(image, "500m")}}),
        )
    };
    plan(&base, &[deployment("one.test/a", 4)], "").success();
    for (manifest, line) in [
        (deployment("one.test/a", 5), "requests.cpu would be 2500m, over its limit of 2"),
        (
            deployment("two.test/a", 1),
            "! Deployment dev/web (PodsRefused): tenant \"shop\" does not allow the registry \"two.test\"",
        ),
        (
            manifest(INSTALL, "dev/x", json!({"spec": {"package": "a", "version": "1.0.0"}})),
            "! PackageInstall dev/x (PackageNotFound)",
        ),
    ] {
        let failed = plan(&base, &[manifest], "");
        assert_contains(&failed.stdout, line);
        assert_eq!(failed.code, Some(1));
    }
}

#[test]
fn a_dump_of_a_cluster_serves_as_the_base() {
    let k = cluster();
    k.chain(&["dumped", "dumped-dev"]);
    apply(k, &binding("dumped/ops", "view", "olga")).success();
    eventually(|| k.origin(BINDING, "dumped-dev/ops"), "dumped");
    let base = TempDir::new().unwrap();
    for (index, what) in [
        "namespaces dumped dumped-dev",
        "hierarchyconfigurations,rolebindings -n dumped",
        "hierarchyconfigurations,rolebindings -n dumped-dev",
    ]
    .iter()
    .enumerate()
    {
        fs::write(
            base.path().join(format!("{index}.yaml")),
            k.kubectl(&format!("get -o yaml {what}")).success(),
        )
        .unwrap();
    }
    let files = Files::of(&[parent("dumped-dev", "")]);
    let shown =
        offline(&format!("plan --base {} -f {}", base.path().display(), files.path())).success();
    assert_contains(&shown, "- User olga loses ClusterRole view in dumped-dev\n");
}

#[test]
fn users_text_stays_inside_markdowns_code_block() {
    let shown = plan(
        &team(),
        &[binding("dev/x", "view", "a\n```\n@everyone \u{1b}[2J\u{202e}")],
        "-o markdown",
    )
    .success();
    assert_contains(
        &shown,
        "```diff\n+ User a ``` @everyone \u{fffd}[2J\u{fffd} gains ClusterRole view in dev\n```\n",
    );
}

#[test]
fn a_role_that_is_aggregated_changes_what_its_aggregates_holders_may_do() {
    let labels = json!({"rbac.authorization.k8s.io/aggregate-to-view": "true"});
    let rules = json!([{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}]);
    let role =
        manifest(CLUSTER_ROLE, "more", json!({"metadata": {"labels": labels}, "rules": rules}));
    assert_contains(
        &plan(&team(), &[role], "").success(),
        "~ User olga gets other rights from ClusterRole edit in dev, shop\n",
    );
}

#[test]
fn an_empty_directory_is_the_first_or_the_last_pull_request() {
    let (empty, files) = (TempDir::new().unwrap(), Files::of(&team()));
    let run = |base: &str, files: &str| {
        offline(&format!("plan --prune --base {base} -f {files}")).success()
    };
    let (empty, files) = (empty.path().display().to_string(), files.path());
    assert!(
        run(&empty, &files).ends_with("Plan: 3 to create.\n")
            && run(&files, &empty).ends_with("Plan: 3 to delete.\n")
    );
}
