//! What a team feels: a new subnamespace, and admission, when idle and during a fan-out.

use std::{thread, time::Duration};

use anyhow::Result;
use serde_json::json;

use crate::{
    client::{Count, series, time},
    report::{Row, Sheet, Unit},
    stage::Stage,
    tree::*,
};

pub const IDLE: &str = "Anchor created until all its copies exist";
const PARENT: usize = 1;
const SAMPLES_PER_ROUND: usize = 5;
const FANNING_OUT: [&str; 3] = ["first", "second", "third"];
/// Between one team's requests, so that they are no load in themselves.
const PAUSE: Duration = Duration::from_millis(150);

pub fn measure(stage: &mut Stage, sheet: &mut Sheet) -> Result<()> {
    let samples = SAMPLES_PER_ROUND * usize::from(stage.effort.rounds);
    let repeat = |stage: &Stage, prefix: &str, sample: fn(&Stage, &str) -> Result<f64>| {
        let one = |number: usize| {
            sample(stage, &format!("{prefix}-{number}")).inspect(|_| thread::sleep(PAUSE))
        };
        stage.settle()?;
        (0..samples).map(one).collect::<Result<Vec<f64>>>()
    };
    stage.stop()?;
    let floors = repeat(stage, "direct", floor)?;
    stage.start()?;
    let idle = repeat(stage, "idle", by_controller)?;
    sheet.add(Row::new(IDLE, Unit::Seconds, &idle).against("floor", &floors, 2.0));

    let (mut busy, mut below) = (Vec::new(), stage.shape.size() - 1 + 2 * samples);
    stage.settle()?;
    let fan_out = stage.user.count(&BINDINGS.copies(""), "ADDED", FANNING_OUT.len() * below)?;
    FANNING_OUT
        .iter()
        .try_for_each(|user| stage.user.send(&binding(&name(ROOT), user)).map(drop))?;
    // Every anchor that is asked for during the fan-out counts, however long it takes.
    thread::sleep(PAUSE);
    while busy.is_empty() || !fan_out.is_reached() && busy.len() < samples {
        busy.push(by_controller(stage, &format!("busy-{}", busy.len()))?);
        thread::sleep(PAUSE);
    }
    below += busy.len();
    let row = Row::new("The same while three RoleBindings fan out", Unit::Seconds, &busy);
    sheet.add(row.against("idle", &idle, 4.0));
    stage.settle()?;
    admission(stage, below, sheet)
}

/// Counts the copies of the root's first sources alone.
fn copies(stage: &Stage, child: &str) -> Result<[Count; 2]> {
    let others = FANNING_OUT.map(|user| format!("metadata.name!={user}")).join(",");
    let count = |kind: Kind| {
        stage.user.count(
            &format!("{}&fieldSelector={others}", kind.copies(child)),
            "ADDED",
            SOURCES,
        )
    };
    Ok([count(BINDINGS)?, count(SECRETS)?])
}

fn by_controller(stage: &Stage, child: &str) -> Result<f64> {
    let create = || stage.user.send(&ANCHORS.create(&name(PARENT), child, json!({})));
    Ok(time(copies(stage, child)?, create)?.0)
}

/// The anchor, its finalizer, the namespace, and then everything else at once.
fn floor(stage: &Stage, child: &str) -> Result<f64> {
    let (direct, parent) = (&stage.direct, name(PARENT));
    let writes = || {
        direct.send(&ANCHORS.create(&parent, child, json!({})))?;
        let held =
            json!({"metadata": {"finalizers": ["hnc.x-k8s.io"]}, "status": {"status": "Missing"}});
        direct.send(&ANCHORS.patch(&parent, child, held))?;
        let labels = stage.shape.labels(child, Some(PARENT));
        let metadata =
            json!({"labels": labels, "annotations": {"hnc.x-k8s.io/subnamespace-of": parent}});
        direct.send(&NAMESPACES.create("", child, json!({"metadata": metadata})))?;
        direct.send_all(2 * SOURCES + 3, |index| match index.checked_sub(2 * SOURCES) {
            None => as_copy(source(child, index)),
            Some(0) => HIERARCHIES.create(child, "hierarchy", json!({"spec": {"parent": parent}})),
            Some(1) => ANCHORS.patch(&parent, child, json!({"status": {"status": "Ok"}})),
            Some(_) => {
                let children = [stage.shape.children(PARENT), vec![child.to_owned()]].concat();
                HIERARCHIES.patch(&parent, "hierarchy", json!({"status": {"children": children}}))
            }
        })
    };
    Ok(time(copies(stage, child)?, writes)?.0)
}

/// Dry runs of a source in the root, a move and an anchor: first idle, then as three grants go.
fn admission(stage: &Stage, below: usize, sheet: &mut Sheet) -> Result<()> {
    let leaf = name(stage.shape.size() - 1);
    let mut calls = [
        binding(&name(ROOT), "applicant"),
        HIERARCHIES.patch(&leaf, "hierarchy", json!({"spec": {"parent": name(PARENT)}})),
        ANCHORS.create(&leaf, "applicant", json!({})),
    ];
    calls.iter_mut().for_each(|call| call.path.push_str("?dryRun=All"));
    let ask = || calls.iter().try_for_each(|call| stage.user.send(call).map(drop));
    let mut record = |when: &str, load: &dyn Fn() -> Result<()>| -> Result<()> {
        let before = stage.controller()?.metrics()?;
        load()?;
        let after = stage.controller()?.metrics()?;
        let p99 = |histogram: &str| [p99(histogram, &before, &after)];
        let own = p99("coppice_admission_duration_seconds_bucket");
        sheet.add(
            Row::new(&format!("Admission handler, p99, {when}"), Unit::Seconds, &own)
                .at_most(0.005),
        );
        let waits = p99("coppice_admission_wait_seconds_bucket");
        sheet.add(Row::new(
            &format!("Its waits on the API server, p99, {when}"),
            Unit::Seconds,
            &waits,
        ));
        Ok(())
    };
    record("idle", &|| (0..30 * stage.effort.rounds).try_for_each(|_| ask()))?;
    record("in a fan-out", &|| {
        let gone = stage.user.count(&BINDINGS.copies(""), "DELETED", FANNING_OUT.len() * below)?;
        for user in FANNING_OUT {
            stage.user.send(&BINDINGS.delete(&name(ROOT), user))?;
        }
        loop {
            ask()?;
            if gone.is_reached() {
                return gone.wait().map(drop);
            }
        }
    })
}

/// The upper bound of the bucket that holds it, over what was observed between two scrapes.
fn p99(histogram: &str, before: &str, after: &str) -> f64 {
    let buckets = |page: &str| -> Vec<(f64, f64)> {
        let bound = |labels: &str| labels.split("le=\"").nth(1)?.split('"').next()?.parse().ok();
        series(page, histogram)
            .filter_map(|(labels, count)| Some((bound(labels)?, count)))
            .collect()
    };
    let (before, after) = (buckets(before), buckets(after));
    let within = |bound: f64| {
        let sum =
            |all: &[(f64, f64)]| all.iter().filter(|b| b.0 == bound).map(|b| b.1).sum::<f64>();
        sum(&after) - sum(&before)
    };
    if within(f64::INFINITY) == 0.0 {
        return f64::NAN;
    }
    let bounds = after.iter().map(|&(bound, _)| bound);
    bounds
        .filter(|&bound| within(bound) >= 0.99 * within(f64::INFINITY))
        .fold(f64::INFINITY, f64::min)
}
