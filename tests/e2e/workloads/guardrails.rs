//! Guardrails on the Pods and claims that controllers make for a team.

use super::*;

/// Waits until the API server holds the tenant's namespace to its rules.
fn guarded_tenant(k: &Api, name: &str, rules: Value, kind: Kind, forbidden: &Value) -> Api {
    let owner = k.tenant(name, rules);
    let attempt = || owner.dry_run().try_create(kind, &format!("{name}/probe"), forbidden.clone());
    eventually(|| attempt().is_err_and(|it| it.message.contains(r#"tenant ""#)), true);
    owner
}

#[test]
fn a_controllers_pods_are_refused_and_the_team_can_read_why() {
    let k = cluster();
    let rules = json!({"containerRegistries": {"allowed": ["quay.io"]}});
    let owner = guarded_tenant(k, "wl-images", rules, POD, &template("probe"));
    let reason = r#"tenant "wl-images" does not allow the registry "registry.example.com""#;

    owner.create(JOB, "wl-images/batch", job("batch", 1));
    owner.wait_for_event("wl-images", reason);
    owner.create(DEPLOYMENT, "wl-images/web", deployment("web", 1));
    let says_why = || {
        let conditions = owner.get(DEPLOYMENT, "wl-images/web")["status"]["conditions"].take();
        conditions.as_array().into_iter().flatten().any(|it| text(&it["message"]).contains(reason))
    };
    eventually(says_why, true);
    assert_eq!(k.pods("wl-images"), "");

    let allowed = pod_spec(json!({"containers": [{"name": "main", "image": "quay.io/app"}]}));
    owner.patch(DEPLOYMENT, "wl-images/web", allowed);
    eventually(|| k.pods("wl-images"), "web=Running");
}

#[test]
fn the_scheduler_puts_a_tenants_pods_on_its_nodes_alone() {
    let k = cluster();
    k.label(NODE, "node-2", "pool", Some("wl-pool"));
    let selector = json!({"nodeSelector": {"pool": "wl-pool"}});
    let owner = guarded_tenant(k, "wl-pool", selector.clone(), POD, &template("probe"));
    let placed = with(deployment("web", 3), pod_spec(selector));
    let pinned = with(job("pinned", 1), pod_spec(json!({"nodeName": "node-1"})));
    let pinned = with(pinned, pod_spec(json!({"nodeSelector": {"pool": "wl-pool"}})));

    owner.create(DEPLOYMENT, "wl-pool/web", placed);
    owner.create(DEPLOYMENT, "wl-pool/anywhere", deployment("anywhere", 1));
    owner.create(JOB, "wl-pool/pinned", pinned);
    owner.wait_for_event("wl-pool", r#"requires the nodeSelector "pool" to be "wl-pool""#);
    owner.wait_for_event("wl-pool", r#"does not allow naming the node "node-1""#);
    eventually(|| k.pods("wl-pool"), "web=Running web=Running web=Running");
    let nodes: Vec<String> =
        k.list(POD, "wl-pool").iter().map(|pod| text(&pod["spec"]["nodeName"])).collect();
    assert_eq!(nodes, ["node-2"; 3]);
}

#[test]
fn only_a_claim_of_an_allowed_class_is_made_and_bound() {
    let k = cluster();
    ["wl-allowed", "wl-other"].iter().for_each(|class| k.volume(class, class));
    let other = stateful_set("other", 1, "wl-other");
    let rules = json!({"storageClasses": {"allowed": ["wl-allowed"]}});
    let owner =
        guarded_tenant(k, "wl-disks", rules, CLAIM, &other["spec"]["volumeClaimTemplates"][0]);

    owner.create(STATEFUL_SET, "wl-disks/other", other);
    owner.create(STATEFUL_SET, "wl-disks/db", stateful_set("db", 1, "wl-allowed"));
    owner.wait_for_event("wl-disks", r#"does not allow the storage class "wl-other""#);
    eventually(|| k.pods("wl-disks"), "db=Running");
    assert_eq!(k.names(CLAIM, "wl-disks"), ["data-db-0"]);
    assert_eq!(k.get(CLAIM, "wl-disks/data-db-0")["spec"]["volumeName"], "wl-allowed");
    assert_eq!(k.get(VOLUME, "wl-other")["status"]["phase"], "Available");
}
