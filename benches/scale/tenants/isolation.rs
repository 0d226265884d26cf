//! What the isolation level `Baseline` adds to the time to admit a Pod.

use anyhow::{Result, ensure};
use serde_json::json;

use super::pods::pod;
use crate::{
    report::{Row, Sheet, Unit},
    stage::{Stage, wait_for},
    tree::TENANTS,
    turns::{alternate, turn},
};

const OWNER: &str = "isolation-owner";

/// The two tenants have no other guardrail, which would dilute the ratio.
pub fn measure(stage: &Stage, sheet: &mut Sheet) -> Result<()> {
    let owner = stage.user.as_user(OWNER);
    let [isolated, open] = ["isolated", "open"].map(|name| pod(name, "registry.example"));
    for (name, level, pod) in [("isolated", "Baseline", &isolated), ("open", "None", &open)] {
        let spec = json!({"isolation": level, "owners": [{"kind": "User", "name": OWNER}]});
        stage.user.send(&TENANTS.create("", name, json!({"spec": spec})))?;
        wait_for("the owner's access", || Ok(owner.send(pod).is_ok()))?;
        turn(stage.effort, (&owner, pod))?;
    }
    let mut intruder = pod("isolated", "registry.example");
    json_patch::merge(
        &mut intruder.body,
        &json!({"spec": {"tolerations": [{"operator": "Exists"}]}}),
    );
    let refusal = owner.send(&intruder).map_err(|error| error.to_string());
    ensure!(
        refusal.as_ref().is_err_and(|it| it.contains("toleration")),
        "Baseline is not in force: {refusal:?}"
    );

    stage.settle()?;
    let [with, without] = alternate(stage.effort, [(&owner, &isolated), (&owner, &open)])?;
    sheet.add(
        Row::new("Admitting a Pod under Baseline", Unit::Seconds, &with)
            .against("None", &without, 1.1),
    );
    Ok(())
}
