//! The cold start: from a tree that no controller has seen, until every label and copy exists.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::{
    Effort,
    client::{Count, time},
    machine,
    report::{Row, Sheet, Unit},
    stage::Stage,
    tree::*,
};

pub const TIME: &str = "Cold start";
pub const CPU: &str = "Controller CPU in it";

struct Sample {
    seconds: f64,
    writes: f64,
    cpu: f64,
    server_cpu: f64,
}

/// Each floor gets a control plane of its own, so that all start from the same state. Returns the
/// controller's stage, and the one without Coppice.
pub fn against_floors(shape: Shape, effort: Effort, sheet: &mut Sheet) -> Result<[Stage; 2]> {
    let rounds = effort.cold_rounds.unwrap_or(if shape.size() > 1_000 { 1 } else { effort.rounds });
    let (mut floors, mut bare_floors, mut samples) = (Vec::new(), Vec::new(), Vec::new());
    loop {
        floors.push(floor(&Stage::new(shape, effort)?, shape.parents())?);
        let bare = Stage::bare(shape, effort)?;
        bare_floors.push(floor(&bare, 0)?);
        let mut stage = Stage::new(shape, effort)?;
        samples.push(sample(&mut stage)?);
        if samples.len() >= rounds.into() {
            record(shape, &samples, [&floors, &bare_floors], sheet);
            return Ok([stage, bare]);
        }
    }
}

pub fn alone(stage: &mut Stage, sheet: &mut Sheet) -> Result<()> {
    record(stage.shape, &[sample(stage)?], [&[], &[]], sheet);
    Ok(())
}

fn record(shape: Shape, samples: &[Sample], floors: [&[f64]; 2], sheet: &mut Sheet) {
    let all = |figure: fn(&Sample) -> f64| samples.iter().map(figure).collect::<Vec<f64>>();
    sheet.add_against_floors(TIME, &all(|s| s.seconds), floors);
    let writes = Row::new("Writes in it", Unit::Count, &all(|s| s.writes));
    sheet.add(writes.against("needed", &[needed(shape) as f64], 1.02));
    let cpu = Row::new(CPU, Unit::Seconds, &all(|s| s.cpu));
    sheet.add(cpu.against("API server", &all(|s| s.server_cpu), 0.1));
}

fn copies_of_each_kind(shape: Shape) -> usize {
    SOURCES * (shape.size() - 1)
}

/// Each namespace's labels, each parent's list of children, and the copies.
fn needed(shape: Shape) -> usize {
    shape.size() + shape.parents() + 2 * copies_of_each_kind(shape)
}

fn counts(Stage { user, shape, .. }: &Stage) -> Result<[Count; 3]> {
    let labelled =
        format!("{}?labelSelector={}.tree.hnc.x-k8s.io/depth", NAMESPACES.path(""), name(ROOT));
    Ok([
        user.count(&labelled, "ADDED", shape.size())?,
        user.count(&BINDINGS.copies(""), "ADDED", copies_of_each_kind(*shape))?,
        user.count(&SECRETS.copies(""), "ADDED", copies_of_each_kind(*shape))?,
    ])
}

/// Without Coppice's kinds there are no lists of children to write, so `parents` is then 0.
fn floor(stage: &Stage, parents: usize) -> Result<f64> {
    let shape = stage.shape;
    let write = |index: usize| {
        if let Some(copy) = index.checked_sub(shape.size() + parents) {
            return as_copy(source(&name(1 + copy / (2 * SOURCES)), copy % (2 * SOURCES)));
        }
        let Some(parent) = index.checked_sub(shape.size()) else {
            let labels = shape.labels(&name(index), shape.parent(index));
            return NAMESPACES.patch("", &name(index), json!({"metadata": {"labels": labels}}));
        };
        let status = json!({"status": {"children": shape.children(parent)}});
        match parent {
            ROOT => HIERARCHIES.create(&name(ROOT), "hierarchy", status),
            _ => HIERARCHIES.patch(&name(parent), "hierarchy", status),
        }
    };
    Ok(time(counts(stage)?, || {
        stage.direct.send_all(needed(shape) - shape.parents() + parents, write)
    })?
    .0)
}

fn sample(stage: &mut Stage) -> Result<Sample> {
    let (before, server_cpu) = (stage.writes()?, stage.server_cpu_seconds()?);
    let (seconds, ()) = time(counts(stage)?, || stage.start())?;
    let cpu = machine::cpu_seconds(stage.controller()?.process.id())?;
    let server_cpu = stage.server_cpu_seconds()? - server_cpu;
    stage.settle()?;

    let (writes, shape) = (stage.writes()?.since(&before), stage.shape);
    // The rest are markers, and the counts in the HNCConfiguration's status.
    let rest = writes.total() - writes.of(CONFIGS);
    let is_exact =
        [BINDINGS, SECRETS].iter().all(|&kind| writes.of(kind) == copies_of_each_kind(shape));
    ensure!(
        is_exact && (needed(shape)..=needed(shape) + 20).contains(&rest),
        "a cold start wrote {writes}"
    );
    Ok(Sample { seconds, writes: writes.total() as f64, cpu, server_cpu })
}
