//! The loud team's changes, each of which takes the controller many writes.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{LOUD, bystander::Samples};
use crate::{
    client::{Call, time},
    report::{Row, Sheet, Unit},
    stage::Stage,
    tree::*,
};

const SECRETS_PER_ROUND: usize = 5;
const MAX_SUBJECTS: usize = 1_000;

fn from(kind: Kind, namespace: &str) -> String {
    format!("{}={namespace}", kind.copies(""))
}

pub fn large_secrets(
    stage: &Stage,
    children: usize,
    idle: &Samples,
    sheet: &mut Sheet,
) -> Result<()> {
    let (owner, mut samples) = (stage.tenant(LOUD)?, Samples::default());
    (0..children).try_for_each(|it| stage.subnamespace(&owner, LOUD, &format!("{LOUD}-{it}")))?;
    let (copies, name) = (children * SECRETS_PER_ROUND, |index: usize| format!("large-{index}"));
    let count = |r#type: &str| stage.user.count(&from(SECRETS, LOUD), r#type, copies);
    for _ in 0..stage.effort.rounds {
        let create =
            || owner.send_all(SECRETS_PER_ROUND, |it| secret(LOUD, &name(it), 900)).map(drop);
        samples.take(stage, || count("ADDED").map(Some), create)?;
        time([count("DELETED")?], || {
            owner.send_all(SECRETS_PER_ROUND, |it| SECRETS.delete(LOUD, &name(it)))
        })?;
    }
    samples.record("five Secrets of 900 KiB", idle, sheet)
}

pub fn chain(stage: &Stage, levels: usize, idle: &Samples, sheet: &mut Sheet) -> Result<()> {
    let level = |depth: usize| if depth == 0 { "deep".to_owned() } else { format!("deep-{depth}") };
    let (owner, mut samples) = (stage.tenant(&level(0))?, Samples::default());
    (0..levels).try_for_each(|it| stage.subnamespace(&owner, &level(it), &level(it + 1)))?;
    // The other team's copies come from its root, and are left out.
    let copies =
        format!("{}!%3D{},{}", BINDINGS.copies(""), name(ROOT), "hnc.x-k8s.io/inherited-from");
    let count = |r#type: &str| stage.user.count(&copies, r#type, levels * (levels + 1) / 2);
    for _ in 0..stage.effort.rounds {
        let create =
            || owner.send_all(levels, |it| binding(&level(it), &format!("reader-{it}"))).map(drop);
        samples.take(stage, || count("ADDED").map(Some), create)?;
        time([count("DELETED")?], || {
            owner.send_all(levels, |it| BINDINGS.delete(&level(it), &format!("reader-{it}")))
        })?;
    }
    samples.record(&format!("a grant at each of {levels} levels"), idle, sheet)
}

fn nested(name: &str, owners: usize) -> Call {
    let owners = Value::from_iter(
        (0..owners).map(|it| json!({"kind": "User", "name": format!("{name}-{it}")})),
    );
    TENANTS.create("", name, json!({"spec": {"parent": "host", "owners": owners}}))
}

/// A Tenant of ten times the limit is refused. Those at the limit are the most that an owner can do.
pub fn owners(stage: &Stage, idle: &Samples, sheet: &mut Sheet) -> Result<()> {
    let (owner, mut samples, mut refusals) =
        (stage.tenant("host")?, Samples::default(), Vec::new());
    let owners = if stage.effort.timed { MAX_SUBJECTS } else { 2 };
    for round in 0..stage.effort.rounds {
        let crowd = nested("host-crowd", 10 * MAX_SUBJECTS);
        let (seconds, answer) = time([], || Ok(owner.send(&crowd).map_err(|it| it.to_string())))?;
        ensure!(
            answer.as_ref().is_err_and(|it| it.contains("--max-tenant-subjects")),
            "{answer:.200?}"
        );
        refusals.push(seconds);

        let provided = format!("{},!hnc.x-k8s.io/inherited-from", BINDINGS.provided());
        let create =
            || owner.send_all(2, |it| nested(&format!("host-{round}-{it}"), owners)).map(drop);
        samples.take(
            stage,
            || stage.user.count(&provided, "ADDED", 2 * 2 * owners).map(Some),
            create,
        )?;
    }
    sheet.add(Row::new("Refusing a nested Tenant of 10,000 owners", Unit::Seconds, &refusals));
    samples.record("two Tenants of 1,000 owners", idle, sheet)
}
