//! A source is deleted only if its team can run on the target.

use super::*;

const LIMIT_RANGE: Kind = Kind("v1", "limitranges", "LimitRange");

fn deployment(replicas: u8, pod: Value) -> Value {
    let labels = json!({"app": "web"});
    let spec = with(json!({"containers": [{"name": "c", "image": "example.test/web"}]}), pod);
    let template = json!({"metadata": {"labels": labels}, "spec": spec});
    json!({"spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}})
}

#[test]
fn a_teams_own_newer_rules_block_the_plan() {
    let pair @ Pair { source, target } = pair();
    source.tenant("strict", json!({}));
    for name in ["strict-ranged", "strict-hardened"] {
        source.subnamespace("strict", name);
    }
    let large = json!({"containers": [{"name": "c", "image": "mirror.test/i", "resources": {"limits": {"cpu": 2}}}]});
    source.create_soon(POD, "strict-ranged/worker", json!({"spec": large}));
    let small = json!({"spec": {"limits": [{"type": "Container", "max": {"cpu": 1}}]}});
    source.create(LIMIT_RANGE, "strict-ranged/small", small);
    source.create(CRON_JOB, "strict-hardened/nightly", cron_job());
    source.label(
        NAMESPACE,
        "strict-hardened",
        "pod-security.kubernetes.io/enforce",
        Some("restricted"),
    );
    source.create(DEPLOYMENT, "strict/web", deployment(1, json!({})));
    source.patch(
        TENANT,
        "strict",
        json!({"spec": {"containerRegistries": {"allowed": ["mirror.test"]}}}),
    );

    let causes = ["maximum cpu usage per Container is 1", "violates PodSecurity", "example.test"];
    let blocked = || pair.run("--tenant strict --dry-run").stderr;
    eventually(
        || blocked().lines().filter(|it| causes.iter().any(|why| it.contains(why))).count(),
        3,
    );
    let refused = pair.run("--tenant strict --yes");
    assert!(refused.stdout.starts_with("Blocked by:\n"), "{refused:?}");
    assert_contains(&failure(refused), "add --discard Pod/strict-ranged/worker");
    assert!(!target.exists(NAMESPACE, "strict"));

    pair.run("--tenant strict --yes --discard Pod/strict-ranged/worker --skip-pod-check deployments,CronJob/nightly").success();
    assert!(target.exists(DEPLOYMENT, "strict/web"));
}

#[test]
fn what_only_the_target_knows_stops_the_move_before_its_commit() {
    let pair @ Pair { source, target } = pair();
    let defaults = json!([{"limits": [{"type": "Container", "default": {"cpu": 1}}]}]);
    target.tenant(
        "host",
        json!({
            "imagePullPolicies": ["Always"],
            "limitRanges": {"items": defaults},
            "resourceQuotas": {"items": [{"hard": {"limits.cpu": 2}}]},
        }),
    );
    source.namespace("guest");
    source.create(DEPLOYMENT, "guest/web", deployment(3, json!({})));
    let cached = json!({"containers": [{"name": "c", "image": "example.test/web", "imagePullPolicy": "Never"}]});
    source.create(DEPLOYMENT, "guest/cached", deployment(0, cached));

    let stopped = failure(pair.run("guest --parent host --yes"));
    assert_contains(&stopped, "Deployment guest/cached could not run on the target");
    assert_contains(
        &stopped,
        "the workloads need limits.cpu=3, and HierarchicalResourceQuota host/",
    );
    assert!(!is_deleted(source, NAMESPACE, "guest"));
    assert_eq!(target.get(DEPLOYMENT, "guest/web")["spec"]["replicas"], 0);

    assert_contains(
        &failure(pair.run("guest --resume --skip-pod-check Deployment/typo")),
        "these match no object",
    );
    source.patch(DEPLOYMENT, "guest/web", json!({"spec": {"replicas": 2}}));
    pair.run("guest --resume --skip-pod-check Deployment/cached").success();
    assert_eq!(target.get(DEPLOYMENT, "guest/web")["spec"]["replicas"], 2);
}
