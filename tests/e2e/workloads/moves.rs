//! A move between two clusters whose controllers act on what it writes.

use super::*;

const REPLICA_SET: Kind = Kind("apps/v1", "replicasets", "ReplicaSet");
const REVISION: Kind = Kind("apps/v1", "controllerrevisions", "ControllerRevision");
const SLICE: Kind = Kind("discovery.k8s.io/v1", "endpointslices", "EndpointSlice");

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn a_tenants_workloads_run_on_the_target_and_nothing_is_made_twice() {
    let (source, target) = (cluster(), Cluster::with_workloads());
    let owner = source.tenant("wl-move", json!({}));
    source.volume("wl-move", "wl-move");
    owner.create(DEPLOYMENT, "wl-move/web", deployment("web", 2));
    let service = json!({"spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]}});
    owner.create(SERVICE, "wl-move/web", service);
    owner.create(STATEFUL_SET, "wl-move/db", stateful_set("db", 1, "wl-move"));
    owner.create(JOB, "wl-move/batch", job("batch", 1));
    owner.create(JOB, "wl-move/done", job("done", 1));
    source.overdue_cron_job("wl-move/report", "report");
    owner.create(
        DAEMON_SET,
        "wl-move/agent",
        with(deployment("agent", 0), json!({"spec": {"replicas": null}})),
    );
    source.create_soon(POD, "wl-move/bare", template("bare"));
    let running = "agent=Running agent=Running bare=Running batch=Running db=Running report=Running web=Running web=Running";
    eventually(|| source.pods("wl-move"), running.replace("report", "done=Running report"));
    let done = source.names(POD, "wl-move").into_iter().find(|name| name.starts_with("done"));
    let succeeded = json!({"status": {"phase": "Succeeded"}});
    source.patch(POD, &format!("wl-move/{}/status", done.unwrap()), succeeded);
    let is_complete = |k: &Api| k.get(JOB, "wl-move/done")["status"]["completionTime"].is_string();
    eventually(|| is_complete(source), true);
    let children =
        |k: &Api| [REPLICA_SET, REVISION, JOB, CLAIM].map(|kind| k.names(kind, "wl-move"));
    let before = children(source);
    let report = source.names(JOB, "wl-move").into_iter().find(|name| name.starts_with("report"));

    let kubeconfig = target.plane.kubeconfig();
    let flags = format!("--volumes rebind --yes --to-kubeconfig {}", kubeconfig.display());
    // A policy of the target's own stops the move just before its commit.
    let policy = json!({"spec": {
        "matchConstraints": {"resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}]},
        "validations": [{"expression": "object.metadata.?labels.?app.orValue('') != 'web'", "message": "no web here"}],
    }});
    target.create(POLICY, "no-web", policy);
    target.create(
        POLICY_BINDING,
        "no-web",
        json!({"spec": {"policyName": "no-web", "validationActions": ["Deny"]}}),
    );
    let is_denied = || {
        target
            .dry_run()
            .try_create(POD, "default/web", template("web"))
            .err()
            .map(|it| it.message.contains("no web"))
    };
    eventually(is_denied, Some(true));
    let stopped = source.coppice(&format!("move --tenant wl-move {flags}")).stderr;
    assert_contains(&stopped, "Deployment wl-move/web could not run on the target");
    let is_observed =
        || target.get(DAEMON_SET, "wl-move/agent")["status"]["observedGeneration"] == 1;
    eventually(is_observed, true);
    assert_eq!(target.pods("wl-move"), "bare=Pending");

    target.delete(POLICY_BINDING, "no-web");
    eventually(is_denied, None);
    source.coppice(&format!("move --resume --tenant wl-move {flags}")).success();

    eventually(|| target.pods("wl-move"), running);
    assert_eq!(children(&target), before);
    assert_eq!(target.list(SLICE, "wl-move").len(), 1);
    assert!(is_complete(&target));
    // A CronJob applies its concurrency policy only to the Jobs that it lists as active.
    let active = target.get(CRON_JOB, "wl-move/report")["status"]["active"][0].take();
    assert_eq!(active["uid"], target.uid(JOB, &format!("wl-move/{}", report.unwrap())));
    let claim = target.get(CLAIM, "wl-move/data-db-0");
    assert_eq!([&claim["spec"]["volumeName"], &claim["status"]["phase"]], ["wl-move", "Bound"]);

    eventually(|| source.exists(NAMESPACE, "wl-move"), false);
    eventually(|| source.get(VOLUME, "wl-move")["status"]["phase"].take(), "Released");
    assert_eq!(target.pods("wl-move"), running);
}
