//! Many tenants with many owners: what one change costs, and what a Pod's admission does.

mod isolation;
mod ownership;
mod pods;
mod rules;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::{
    Effort,
    client::{Call, time},
    machine,
    report::{Row, Sheet, Unit},
    stage::{Stage, wait_for},
    tree::*,
};

/// Of each tenant.
const OWNERS: usize = 5;
/// An owner's default roles take a RoleBinding each.
const BINDINGS_PER_OWNER: usize = 2;
/// The label by which a Tenant picks its owners.
const TEAM: &str = "team";
/// The tenant that is measured, and its subnamespaces.
const MEMBERS: [&str; 3] = ["tenant-00000", "tenant-00000-dev", "tenant-00000-prod"];
const FIRST: &str = MEMBERS[0];

pub fn measure(count: usize, effort: Effort) -> Result<Sheet> {
    let mut sheet = Sheet::titled(format!("{count} tenants, {} TenantOwners", count * OWNERS));
    let (mut stage, cold_start) = populate(count, effort)?;
    cold_start.into_iter().for_each(|row| sheet.add(row));
    ownership::measure(&stage, &mut sheet)?;
    ownership::after_restart(&mut stage, &mut sheet)?;
    sheet.peak_memory(stage.peak_memory()?);

    let (few, _) = populate(pods::FEW, effort)?;
    pods::measure(&stage, &few, &mut sheet)?;
    isolation::measure(&few, &mut sheet)?;
    rules::measure(&few, &mut sheet)?;
    Ok(sheet)
}

fn tenant_name(index: usize) -> String {
    format!("tenant-{index:05}")
}

/// Of the TenantOwner, and of its user. The first `OWNERS` own the first tenant.
fn owner_name(index: usize) -> String {
    format!("owner-{index:06}")
}

fn tenant(index: usize) -> Call {
    let name = tenant_name(index);
    let mut spec = pods::guardrails();
    json_patch::merge(
        &mut spec,
        &json!({"permissions": {"matchOwners": [{"matchLabels": {TEAM: name}}]}}),
    );
    TENANTS.create("", &name, json!({"spec": spec}))
}

fn owner(index: usize) -> Call {
    let (name, labels) = (owner_name(index), json!({TEAM: tenant_name(index / OWNERS)}));
    let spec = json!({"kind": "User", "name": name});
    TENANT_OWNERS.create("", &name, json!({"metadata": {"labels": labels}, "spec": spec}))
}

/// A stage on which all is ready, and the figures of the cold start that made it so.
fn populate(count: usize, effort: Effort) -> Result<(Stage, [Row; 3])> {
    let mut stage = Stage::running(Shape::Flat(1), effort)?;
    stage.stop()?;
    stage.direct.send_all(count, tenant)?;
    stage.direct.send_all(count * OWNERS, owner)?;
    stage.settle()?;

    let before = stage.writes()?;
    let named_default = format!("{}?fieldSelector=metadata.name=default", ACCOUNTS.path(""));
    let accounts = stage.user.count(&named_default, "ADDED", count + MEMBERS.len() - 1)?;
    let access = [
        stage.user.count(&BINDINGS.provided(), "ADDED", count * OWNERS * BINDINGS_PER_OWNER)?,
        stage.user.count(&CLUSTER_BINDINGS.provided(), "ADDED", count)?,
    ];
    let (seconds, ()) = time(access, || stage.start())?;
    stage.settle()?;
    wait_for("every Tenant and TenantOwner", || {
        Ok(are_ready(&stage, TENANTS)? && are_ready(&stage, TENANT_OWNERS)?)
    })?;
    let cpu = machine::cpu_seconds(stage.controller()?.process.id())?;
    let writes = stage.writes()?.since(&before);
    ensure!(
        writes.of(BINDINGS) == count * OWNERS * BINDINGS_PER_OWNER,
        "a cold start wrote {writes}"
    );

    for child in MEMBERS.iter().skip(1) {
        let copies =
            stage.user.count(&BINDINGS.copies(child), "ADDED", OWNERS * BINDINGS_PER_OWNER)?;
        stage.user.send(&ANCHORS.create(FIRST, child, json!({})))?;
        copies.wait()?;
    }
    accounts.wait()?;
    stage.settle()?;
    let rows = [
        Row::new("Cold start, until every owner has access", Unit::Seconds, &[seconds]),
        Row::new("Writes until all is Ready", Unit::Count, &[writes.total() as f64]),
        Row::new("Controller CPU until then", Unit::Seconds, &[cpu]),
    ];
    Ok((stage, rows))
}

fn objects(stage: &Stage, path: &str) -> Result<Vec<Value>> {
    let mut list: Value = serde_json::from_str(&stage.user.get(path)?)?;
    Ok(serde_json::from_value(list.get_mut("items").map(Value::take).unwrap_or_default())?)
}

fn are_ready(stage: &Stage, kind: Kind) -> Result<bool> {
    let is_ready = |object: &Value| text(object, "/status/conditions/0/status") == "True";
    Ok(objects(stage, &kind.path(""))?.iter().all(is_ready))
}

fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}
