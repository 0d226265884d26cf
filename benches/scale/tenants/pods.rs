//! The time to admit an owner's Pod, among many tenants and among few.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{FIRST, owner_name};
use crate::{
    client::Call,
    report::{Row, Sheet, Unit},
    stage::Stage,
    tree::*,
    turns::{alternate, turn},
};

/// How many tenants the baseline has.
pub const FEW: usize = 10;
const REGISTRY: &str = "registry.example";

pub fn guardrails() -> Value {
    json!({
        "containerRegistries": {"allowed": [REGISTRY], "allowedRegex": r"^mirror-\d+\.example$"},
        "imagePullPolicies": ["Always"],
        "priorityClasses": {"allowed": ["batch"]},
        "nodeSelector": {"pool": "tenants"},
    })
}

/// A dry run, so that the time to store it does not dilute the ratio.
pub fn pod(namespace: &str, registry: &str) -> Call {
    let container = |name: &str| json!({"name": name, "image": format!("{registry}/{name}:1"), "imagePullPolicy": "Always"});
    let spec = json!({
        "initContainers": [container("setup")],
        "containers": [container("app"), container("proxy")],
        "nodeSelector": {"pool": "tenants"},
    });
    let mut call = PODS.create(namespace, "applicant", json!({"spec": spec}));
    call.path.push_str("?dryRun=All");
    call
}

pub fn measure(many: &Stage, few: &Stage, sheet: &mut Sheet) -> Result<()> {
    let [in_many, in_few] = [many, few].map(|stage| stage.user.as_user(&owner_name(0)));
    for owner in [&in_many, &in_few] {
        let stray = owner.send(&pod(FIRST, "elsewhere.example")).map_err(|error| error.to_string());
        let is_guarded = stray.as_ref().is_err_and(|refusal| refusal.contains("elsewhere.example"));
        ensure!(is_guarded, "the guardrails are not in force: {stray:?}");
        // Warms the connection and the server's caches up.
        turn(many.effort, (owner, &pod(FIRST, REGISTRY)))?;
    }
    many.settle()?;
    for (measure, [in_many, in_few]) in [
        ("Admitting an owner's Pod", [&in_many, &in_few]),
        // The guardrails are the same, but the server searches no binding for this user's rights.
        ("The same from system:masters", [&many.user, &few.user]),
    ] {
        let pod = pod(FIRST, REGISTRY);
        let [among_many, among_few] = alternate(many.effort, [(in_many, &pod), (in_few, &pod)])?;
        sheet.add(Row::new(measure, Unit::Seconds, &among_many).against(
            "10 tenants",
            &among_few,
            1.2,
        ));
    }
    Ok(())
}
