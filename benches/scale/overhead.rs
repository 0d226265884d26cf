//! What an ordinary write pays for Coppice being installed.

use anyhow::Result;
use serde_json::json;

use crate::{
    Effort,
    client::Call,
    report::{Row, Sheet, Unit},
    stage::{Stage, wait_for},
    tree::*,
    turns::{alternate, turn},
};

const TENANT: &str = "shop";
const PLAIN: &str = "plain";
const USER: &str = "shop-owner";

/// Secrets propagate, and ConfigMaps do not.
fn writes(namespace: &str, kibibytes: usize) -> [(&str, Call); 3] {
    let pod = json!({"spec": {"containers": [{"name": "app", "image": "registry.example/app:1"}]}});
    let data = json!({"key": "x".repeat(kibibytes << 10)});
    [
        ("Pod", PODS.generate(namespace, pod)),
        ("Secret", SECRETS.generate(namespace, json!({"stringData": data}))),
        ("ConfigMap", CONFIG_MAPS.generate(namespace, json!({"data": data}))),
    ]
}

fn plain_namespace(stage: &Stage, name: &str) -> Result<()> {
    let subjects = [json!({"kind": "User", "name": USER})];
    let binding =
        json!({"roleRef": {"kind": "ClusterRole", "name": "admin"}, "subjects": subjects});
    stage.user.send(&NAMESPACES.create("", name, json!({})))?;
    stage.user.send(&BINDINGS.create(name, "admin", binding))?;
    let account = format!("{}/default", ACCOUNTS.path(name));
    wait_for("the user's access", || Ok(stage.user.as_user(USER).get(&account).is_ok()))
}

pub fn measure(kibibytes: usize, effort: Effort) -> Result<Sheet> {
    let mut sheet = Sheet::titled(format!("Ordinary writes, with {kibibytes} KiB of data"));
    let (stage, bare) =
        (Stage::running(Shape::Flat(1), effort)?, Stage::bare(Shape::Flat(1), effort)?);
    let (with, without) = (stage.tenant(TENANT)?, bare.user.as_user(USER));
    for (stage, name) in [(&stage, PLAIN), (&bare, PLAIN), (&bare, TENANT)] {
        plain_namespace(stage, name)?;
    }
    for (namespace, place) in [(PLAIN, "outside any tenant"), (TENANT, "in a Baseline tenant")] {
        for (kind, call) in writes(namespace, kibibytes) {
            let callers = [(&with, &call), (&without, &call)];
            callers.into_iter().try_for_each(|caller| turn(effort, caller).map(drop))?;
            stage.settle()?;
            let [with, without] = alternate(Effort { rounds: 1, ..effort }, callers)?;
            let row = Row::new(&format!("Creating a {kind} {place}"), Unit::Seconds, &with);
            sheet.add(row.against("bare", &without, 1.1));
        }
    }
    Ok(sheet)
}
