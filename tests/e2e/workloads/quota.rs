//! A hierarchical quota, with controllers that create Pods in batches and retry.

use super::*;

#[test]
fn a_deployment_and_a_job_share_one_limit_and_scaling_down_makes_room() {
    let k = cluster();
    k.chain(&["wl-quota", "wl-quota-web"]);
    k.chain(&["wl-quota", "wl-quota-batch"]);
    k.create(QUOTA, "wl-quota/team", json!({"spec": {"hard": {"pods": 5}}}));
    let team = k.admin_of("wl-quota", "wl-quota-admin");
    for namespace in ["wl-quota-web", "wl-quota-batch"] {
        let generated = format!("{namespace}/hrq.hnc.x-k8s.io");
        eventually(|| k.get(RESOURCE_QUOTA, &generated)["status"]["used"]["pods"].take(), "0");
    }
    let running = |app: &str, count: usize| vec![format!("{app}=Running"); count].join(" ");
    let wait_for = |web: usize, batch: usize| {
        eventually(
            || (k.pods("wl-quota-web"), k.pods("wl-quota-batch")),
            (running("web", web), running("batch", batch)),
        );
        let used = || k.get(QUOTA, "wl-quota/team")["status"]["used"]["pods"].take();
        eventually(used, (web + batch).to_string());
    };

    team.create(DEPLOYMENT, "wl-quota-web/web", deployment("web", 3));
    wait_for(3, 0);
    team.create(JOB, "wl-quota-batch/batch", job("batch", 4));
    team.wait_for_event("wl-quota-batch", r#"exceeded hierarchical quota in namespace "wl-quota""#);
    wait_for(3, 2);

    team.scale(DEPLOYMENT, "wl-quota-web/web", 1).unwrap();
    wait_for(1, 4);

    // A Pod that has ended stays, and no longer counts.
    team.scale(DEPLOYMENT, "wl-quota-web/web", 3).unwrap();
    team.wait_for_event("wl-quota-web", "exceeded hierarchical quota");
    let done = format!("wl-quota-batch/{}/status", k.names(POD, "wl-quota-batch")[0]);
    k.patch(POD, &done, json!({"status": {"phase": "Succeeded"}}));
    eventually(|| k.pods("wl-quota-web"), running("web", 2));
    assert_eq!(k.pods("wl-quota-batch"), running("batch", 3) + " batch=Succeeded");
}
