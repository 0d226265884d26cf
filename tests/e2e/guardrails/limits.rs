//! Hostile text, broken expressions and large inputs.

use super::*;

#[test]
fn a_tenants_text_is_only_data() {
    let k = shared();
    let names = [
        "a.example,b.example",
        "c.example\nd.example",
        "x)|(.*",
        "(?i)",
        "\\Q",
        "' || true || '",
        "e.example",
        "",
    ];
    let outer = json!({"containerRegistries": {"allowed": names, "allowedRegex": "^f[.]example$|\n|\\Q)|(.*"}});
    let owner = team(k, "gr-text", outer);
    let inner = json!({"parent": "gr-text", "containerRegistries": {"allowedRegex": "(?i)"}});
    team(k, "gr-text-in", inner);
    eventually(|| owner.may("create", "/pods", "gr-text-in"), true);
    let run = |namespace: &str, registry: &str| {
        let pod = pod(&format!("{registry}/a"), json!({}));
        owner.dry_run().try_create(POD, &format!("{namespace}/p"), pod)
    };

    for registry in [
        "a.example",
        "b.example",
        "c.example",
        "d.example",
        "exexample.x",
        "E.example",
        "F.example",
    ] {
        let message =
            format!(r#"tenant "gr-text" does not allow the registry "{registry}"; it allows "#);
        assert_denied(run("gr-text", registry), &message);
        assert_denied(run("gr-text-in", registry), &message);
    }
    run("gr-text", "e.example").unwrap();
    run("gr-text", "f.example").unwrap();
    run("gr-text-in", "e.example").unwrap();
}

#[test]
fn an_expression_that_does_not_compile_is_refused_in_every_field() {
    let k = shared();
    team(k, "gr-regex", json!({}));
    for path in [
        "containerRegistries.allowedRegex",
        "storageClasses.allowedRegex",
        "priorityClasses.allowedRegex",
        "runtimeClasses.allowedRegex",
        "ingressOptions.allowedClasses.allowedRegex",
        "ingressOptions.allowedHostnames.allowedRegex",
        "serviceOptions.forbiddenLabels.deniedRegex",
        "serviceOptions.forbiddenAnnotations.deniedRegex",
        "namespaceOptions.forbiddenLabels.deniedRegex",
        "namespaceOptions.forbiddenAnnotations.deniedRegex",
        "namespaceOptions.requiredMetadata.labels.key",
        "namespaceOptions.requiredMetadata.annotations.key",
    ] {
        let tenant = |regex: &str| json!({"spec": path.rsplit('.').fold(json!(regex), |inner, field| json!({field: inner}))});
        let field = path.trim_end_matches(".key");
        for broken in ["(", "a)|(b", "(?<=a)"] {
            for result in [
                k.dry_run().try_create(TENANT, "gr-regex-new", tenant(broken)),
                k.dry_run().try_patch(TENANT, "gr-regex", tenant(broken)),
            ] {
                assert_contains(&result.as_ref().unwrap_err().message, field);
                assert_refused(result, 422, "must be a regular expression");
            }
        }
        k.dry_run().patch(TENANT, "gr-regex", tenant("(a|b)"));
    }
}

#[test]
fn long_lists_and_large_objects_stay_within_the_cost_budget() {
    let k = shared();
    let names: Vec<String> = (0..2000).map(|i| format!("h{i}.example.com")).collect();
    let ranges: Vec<String> = (0..256).map(|i| format!("2001:db8:{i:x}::/48")).collect();
    let regex = format!("^z|^{}$", "y".repeat(1019));
    let (allowed, denied) = (
        json!({"allowed": names, "allowedRegex": regex}),
        json!({"denied": names, "deniedRegex": "^z"}),
    );
    let spec = json!({
        "containerRegistries": allowed,
        "imagePullPolicies": ["Always"],
        "ingressOptions": {"allowedHostnames": allowed},
        "serviceOptions": {"externalIPs": {"allowed": ranges}, "forbiddenAnnotations": denied},
    });
    let owner = team(k, "gr-large", spec);
    // Half are on the list, and half are left to the expression.
    let hosts = |last: &str| -> Vec<String> {
        (0..250)
            .flat_map(|i| [format!("h{}.example.com", 1999 - i), format!("z{i}.example.com")])
            .chain([last.into()])
            .collect()
    };
    let big_pod = |last: &str| {
        let each = |(i, host)| container(&format!("c{i}"), &format!("{host}/a"));
        json!({"spec": {"containers": hosts(last).into_iter().enumerate().map(each).collect::<Value>()}})
    };
    let big_ingress =
        |last: &str| ingress(&hosts(last).iter().map(String::as_str).collect::<Vec<_>>());
    let big_service = |last: &str| {
        let ips: Value = (0..50).map(|i| format!("2001:db8:ff::{i:x}")).collect();
        let keys: Value =
            (0..2000).map(|i| format!("k{i}")).chain([last.into()]).map(|key| (key, "")).collect();
        with(service(json!({"externalIPs": ips})), json!({"metadata": {"annotations": keys}}))
    };

    for (kind, build, bad, good) in [
        (POD, &big_pod as &dyn Fn(&str) -> Value, "a.example", "z.example"),
        (INGRESS, &big_ingress, "a.example", "z.example"),
        (SERVICE, &big_service, "z.example", "a.example"),
    ] {
        let message = format!(r#""{bad}"; it allows "#);
        assert_denied(owner.dry_run().try_create(kind, "gr-large/big", build(bad)), &message);
        owner.create(kind, "gr-large/big", build(good));
        owner.label(kind, "gr-large/big", "edited", Some("yes"));
    }
    assert_denied(
        owner.try_patch(INGRESS, "gr-large/big", big_ingress("a.example")),
        "the hostname",
    );
}

#[test]
fn a_team_cannot_crowd_new_rules_out_of_the_annotations() {
    let k = shared();
    let owner = team(k, "gr-room", json!({}));
    // Bytes count, and each of these is two.
    let filler = |characters: usize| annotated("filler", "é".repeat(characters));
    let message = "bytes of annotations; it allows 131072";
    assert_denied(owner.try_patch(NAMESPACE, "gr-room", filler(70_000)), message);
    owner.patch(NAMESPACE, "gr-room", filler(60_000));

    k.patch(NAMESPACE, "gr-room", filler(80_000));
    owner.patch(NAMESPACE, "gr-room", filler(70_000));
    assert_denied(owner.try_create(NAMESPACE, "gr-room-new", filler(70_000)), message);
}
