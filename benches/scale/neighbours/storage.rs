//! What a team's large objects cost the controller once they are stored.

use std::{thread, time::Duration};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::LOUD;
use crate::{
    client::{Call, time},
    machine,
    report::{Row, Sheet, Unit},
    stage::{Stage, wait_for},
    tree::*,
};

const CHILD: &str = "loud-child";

/// Each character of the annotation takes six in JSON.
pub fn escaped_roles(stage: &mut Stage, count: usize, sheet: &mut Sheet) -> Result<()> {
    let object = json!({"metadata": {"annotations": {"note": "\u{1}".repeat(250_000)}}});
    let role = |index: usize| ROLES.create(LOUD, &format!("large-{index}"), object.clone());
    memory(stage, ROLES, count, role, "Roles with an annotation of 250 KB", sheet)
}

/// The model keeps the subjects of bindings to `view`, for packages, and every ownerReference.
pub fn long_bindings(stage: &mut Stage, count: usize, sheet: &mut Sheet) -> Result<()> {
    let subjects = Value::from_iter(
        (0..3_000).map(|it| json!({"kind": "User", "name": format!("{it:0100}")})),
    );
    let owners = Value::from_iter((0..1_000).map(|it| json!({"apiVersion": "example.com/v1", "kind": "Owner", "name": "x", "uid": it.to_string()})));
    let object = json!({
        "metadata": {"ownerReferences": owners},
        "roleRef": {"kind": "ClusterRole", "name": "view"},
        "subjects": subjects,
    });
    let binding = |index: usize| BINDINGS.create(LOUD, &format!("large-{index}"), object.clone());
    memory(stage, BINDINGS, count, binding, "RoleBindings with 3,000 subjects", sheet)
}

fn memory(
    stage: &mut Stage,
    kind: Kind,
    count: usize,
    source: impl Fn(usize) -> Call,
    what: &str,
    sheet: &mut Sheet,
) -> Result<()> {
    let owner = stage.tenant(LOUD)?;
    stage.subnamespace(&owner, LOUD, CHILD)?;
    stage.settle()?;
    let copies = stage.user.count(&kind.copies(CHILD), "ADDED", count)?;
    time([copies], || (0..count).try_for_each(|index| owner.send(&source(index)).map(drop)))?;
    stage.settle()?;
    let mut record = |stage: &Stage, measure: &str| -> Result<()> {
        let peak = machine::peak_resident(stage.controller()?.process.id())?;
        sheet.add(Row::new(measure, Unit::Mebibytes, &[peak]).at_most(128.0));
        Ok(())
    };
    record(stage, &format!("Peak memory: {what}"))?;
    stage.restart()?;
    let second = format!("{CHILD}-2");
    stage.subnamespace(&owner, LOUD, &second)?;
    stage.settle()?;
    record(stage, "  after a restart, and with a second child")
}

pub fn refused_copies(stage: &Stage, count: usize, sheet: &mut Sheet) -> Result<()> {
    let (owner, room) = (stage.tenant(LOUD)?, count / 20 + 1);
    stage.subnamespace(&owner, LOUD, CHILD)?;
    let hard = |secrets: usize| json!({"spec": {"hard": {"secrets": secrets.to_string()}}});
    stage.user.send(&RESOURCE_QUOTAS.create(CHILD, "few", hard(room)))?;
    let quota = format!("{}/few", RESOURCE_QUOTAS.path(CHILD));
    wait_for("the quota", || Ok(stage.user.get(&quota)?.contains("\"used\"")))?;

    let before = stage.writes()?;
    (0..room + count)
        .try_for_each(|it| owner.send(&secret(LOUD, &format!("large-{it}"), 900)).map(drop))?;
    let sent = || anyhow::Ok(stage.writes()?.since(&before).of(SECRETS));
    wait_for("the refusals", || Ok(sent()? >= 2 * (room + count)))?;
    let pause =
        |timed: u64| thread::sleep(Duration::from_secs(if stage.effort.timed { timed } else { 1 }));
    pause(2);
    let refused = sent()?;
    pause(30);
    let again = sent()? - refused;
    ensure!(again == 0, "{again} refused copies were sent again");
    sheet.add(
        Row::new("Copies sent again in the next 30 s", Unit::Count, &[again as f64]).at_most(0.0),
    );

    let first = stage.user.count(&SECRETS.copies(CHILD), "ADDED", 1)?;
    let (seconds, _) = time([first], || {
        stage.user.send(&RESOURCE_QUOTAS.patch(CHILD, "few", hard(room + count)))
    })?;
    sheet.add(Row::new("From raising the quota until the next copy", Unit::Seconds, &[seconds]));
    stage.settle()
}
