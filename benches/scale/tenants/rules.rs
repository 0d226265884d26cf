//! What ten entries of `spec.rules` add to the time to admit a Pod, and what defaults add.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::pods::pod;
use crate::{
    client::Call,
    report::{Row, Sheet, Unit},
    stage::{Stage, wait_for},
    tree::TENANTS,
    turns::{alternate, turn},
};

const OWNER: &str = "rules-owner";

/// Each of them has a say in the Pod.
fn ten_rules() -> [Value; 10] {
    let pods =
        |action: &str, part: Value| json!({"enforce": {"action": action, "workloads": part}});
    let keys = |action: &str, field: &str, key: &str, rule: Value| json!({"enforce": {"action": action, "metadata": [{"kinds": ["Pod"], field: {key: rule}}]}});
    [
        pods("allow", json!({"registries": [{"exp": "^registry[.]example/"}]})),
        pods("allow", json!({"registries": [{"exp": "^mirror[.]example/", "policy": ["Always"]}]})),
        pods("deny", json!({"registries": [{"exp": ":latest$"}]})),
        pods("deny", json!({"registries": [{"exact": ["registry.example/app:0"]}]})),
        pods("deny", json!({"qosClasses": ["Guaranteed"]})),
        pods("allow", json!({"schedulers": [{"exact": ["default-scheduler"]}]})),
        keys("allow", "labels", "tier", json!({"values": [{"exact": ["web", "db"]}]})),
        keys("allow", "labels", "app", json!({"required": true})),
        keys("deny", "labels", "privileged", json!({})),
        keys("deny", "annotations", "sidecar.example/skip", json!({})),
    ]
}

fn labelled_pod(namespace: &str, registry: &str) -> Call {
    let mut call = pod(namespace, registry);
    let metadata =
        json!({"labels": {"app": "shop", "tier": "web"}, "annotations": {"note": "none"}});
    json_patch::merge(&mut call.body, &json!({"metadata": metadata}));
    call
}

/// The tenants have no other guardrail, which would dilute the ratio.
pub fn measure(stage: &Stage, sheet: &mut Sheet) -> Result<()> {
    let owner = stage.user.as_user(OWNER);
    let added = json!({"additionalTolerations": [{"key": "pool", "operator": "Exists"}]});
    let tenants = [
        ("ruled", json!({"rules": ten_rules()})),
        ("filled", json!({"podOptions": added})),
        ("unruled", json!({})),
    ];
    let [ruled, filled, unruled] =
        tenants.each_ref().map(|(name, _)| labelled_pod(name, "registry.example"));
    for ((name, mut spec), pod) in tenants.into_iter().zip([&ruled, &filled, &unruled]) {
        json_patch::merge(
            &mut spec,
            &json!({"isolation": "None", "owners": [{"kind": "User", "name": OWNER}]}),
        );
        stage.user.send(&TENANTS.create("", name, json!({"spec": spec})))?;
        wait_for("the owner's access", || Ok(owner.send(pod).is_ok()))?;
        turn(stage.effort, (&owner, pod))?;
    }
    let refusal =
        owner.send(&labelled_pod("ruled", "elsewhere.example")).map_err(|error| error.to_string());
    ensure!(
        refusal.as_ref().is_err_and(|it| it.contains("spec.rules[0]")),
        "the rules are not in force: {refusal:?}"
    );

    stage.settle()?;
    let [with, without] = alternate(stage.effort, [(&owner, &ruled), (&owner, &unruled)])?;
    sheet.add(
        Row::new("Admitting a Pod under ten rules", Unit::Seconds, &with)
            .against("none", &without, 1.2),
    );
    let [with, _] = alternate(stage.effort, [(&owner, &filled), (&owner, &unruled)])?;
    sheet.add(Row::new("Admitting a Pod that is filled in", Unit::Seconds, &with));
    Ok(())
}
