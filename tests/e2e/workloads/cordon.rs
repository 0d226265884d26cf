//! A cordoned tenant's workloads.

use super::*;

#[test]
fn the_team_is_refused_while_the_controllers_and_the_scheduler_go_on() {
    let k = cluster();
    let owner = k.tenant("wl-cordon", json!({}));
    owner.create(DEPLOYMENT, "wl-cordon/web", deployment("web", 1));
    eventually(|| k.pods("wl-cordon"), "web=Running");
    let lost = format!("wl-cordon/{}", k.names(POD, "wl-cordon")[0]);

    k.patch(TENANT, "wl-cordon", json!({"spec": {"cordoned": true}}));
    eventually(|| owner.dry_run().try_delete(POD, &lost).is_err(), true);
    for refused in [owner.try_delete(POD, &lost), owner.scale(DEPLOYMENT, "wl-cordon/web", 2)] {
        assert_refused(refused, 403, r#"tenant "wl-cordon" is cordoned"#);
    }

    k.delete(POD, &lost);
    k.volume("wl-cordon", "wl-cordon");
    k.create(STATEFUL_SET, "wl-cordon/db", stateful_set("db", 1, "wl-cordon"));
    k.overdue_cron_job("wl-cordon/report", "report");
    eventually(|| k.exists(POD, &lost), false);
    eventually(|| k.pods("wl-cordon"), "db=Running report=Running web=Running");
}
