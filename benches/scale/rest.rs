//! The smaller measures: rest, churn, unrelated objects, the plugin and failover.

use std::{process::Command, thread, time::Duration};

use anyhow::{Context, Result, ensure};
use coppice_sandbox::free_port;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::{
    client::time,
    fan_out::{grant, revoke},
    machine,
    report::{Row, Sheet, Unit},
    stage::{Replica, Stage, binaries, wait_for},
    tree::*,
};

pub fn idle(stage: &Stage, sheet: &mut Sheet) -> Result<()> {
    stage.settle()?;
    let before = stage.writes()?;
    thread::sleep(Duration::from_secs(if stage.effort.timed { 10 } else { 3 }));
    let writes = stage.writes()?.since(&before);
    ensure!(writes.total() == 0, "at rest it wrote {writes}");
    sheet.add(Row::new("Writes at rest", Unit::Count, &[writes.total() as f64]).at_most(0.0));
    Ok(())
}

pub fn plugin(stage: &Stage, sheet: &mut Sheet) -> Result<()> {
    let run = |mut command: Command| -> Result<f64> {
        let (seconds, output) = time([], || Ok(command.output()?))?;
        let lines = output.stdout.split(|&byte| byte == b'\n').count();
        ensure!(output.status.success() && lines > stage.shape.size(), "{command:?}: {output:?}");
        Ok(seconds)
    };
    let kinds = [NAMESPACES.1, HIERARCHIES.1, ANCHORS.1].join(",");
    let (mut trees, mut gets) = (Vec::new(), Vec::new());
    for _ in 0..stage.effort.rounds {
        gets.push(run(stage.command(&binaries()?.kubectl, &["get", &kinds, "-A"]))?);
        trees.push(run(stage.command(env!("CARGO_BIN_EXE_kubectl-hns"), &["tree", "-A"]))?);
    }
    sheet.add(Row::new("kubectl hns tree -A", Unit::Seconds, &trees).against(
        "kubectl get",
        &gets,
        1.5,
    ));
    Ok(())
}

/// They arrive by watch, and then after a restart by list.
pub fn unrelated(stage: &mut Stage, count: usize, sheet: &mut Sheet) -> Result<()> {
    const HOLDERS: usize = 20;
    stage.restart()?;
    let without = machine::peak_resident(stage.controller()?.process.id())?;
    let holder = |index: usize| format!("unrelated-{}", index % HOLDERS);
    stage.user.send_all(HOLDERS, |index| NAMESPACES.create("", &holder(index), json!({})))?;
    stage.direct.send_all(count, |index| secret(&holder(index), &format!("secret-{index}"), 10))?;
    stage.settle()?;
    stage.restart()?;
    let added = stage.peak_memory()? - without;
    sheet.add(Row::new("Peak memory that they add", Unit::Mebibytes, &[added]).at_most(20.0));
    Ok(())
}

/// Each cycle makes and removes a grant in the root and a subnamespace, under names never used before.
pub fn churn(stage: &Stage, cycles: usize, sheet: &mut Sheet) -> Result<()> {
    let (reach, pid, mut memory) =
        (stage.shape.size() - 1, stage.controller()?.process.id(), Vec::new());
    for cycle in 0..cycles {
        let new = format!("churn-{cycle}");
        grant(stage, ROOT, &new, reach)?;
        revoke(stage, ROOT, &new, reach)?;
        let made = stage.user.count(&BINDINGS.copies(&new), "ADDED", SOURCES)?;
        let gone = stage.user.count(&BINDINGS.copies(&new), "DELETED", SOURCES)?;
        time([made], || stage.user.send(&ANCHORS.create(&name(ROOT), &new, json!({}))))?;
        stage.user.send(&ANCHORS.delete(&name(ROOT), &new))?;
        gone.wait()?;
        memory.push(machine::resident(pid)?);
    }
    // The first quarter warms the allocator and the connections up.
    let quarters: Vec<&[f64]> = memory.chunks(cycles.div_ceil(4)).collect();
    let (early, late) = quarters.get(1).zip(quarters.last()).context("too few cycles")?;
    sheet.add(Row::new("Memory in the last quarter", Unit::Mebibytes, late).against(
        "second quarter",
        early,
        1.02,
    ));
    Ok(())
}

/// From the signal to the leader until the standby's first copy of a grant made just after.
pub fn failover(stage: &mut Stage, sheet: &mut Sheet) -> Result<()> {
    stage.stop()?;
    let candidate = |stage: &Stage| -> Result<Replica> {
        let listen = format!("--webhook-bind-address=127.0.0.1:{}", free_port()?);
        let replica = stage.replica(&["--enable-leader-election", &listen])?;
        replica.settle().map(|()| replica)
    };
    let mut leader = candidate(stage)?;
    wait_for("a leader", || Ok(leader.metric("coppice_leader")? == 1.0))?;
    for (signal, title, limit) in [(Signal::TERM, "SIGTERM", 2.0), (Signal::KILL, "SIGKILL", 15.0)]
    {
        let mut samples = Vec::new();
        for round in 0..stage.effort.rounds {
            let standby = candidate(stage)?;
            leader.settle()?;
            // The worst moment is just after a renewal.
            let leases = "/apis/coordination.k8s.io/v1/namespaces/coppice-system/leases?limit=1";
            stage.user.count(leases, "MODIFIED", 1)?.wait()?;
            let first_copy = stage.user.count(&BINDINGS.copies(""), "ADDED", 1)?;
            let (seconds, _) = time([first_copy], || {
                let pid = Pid::from_raw(leader.process.id().cast_signed()).context("no pid")?;
                kill_process(pid, signal)?;
                wait_for("the leader's exit", || Ok(leader.process.check().is_err()))?;
                stage.user.send(&binding(&name(ROOT), &format!("{title}-{round}")))
            })?;
            samples.push(seconds);
            leader = standby;
        }
        sheet.add(
            Row::new(&format!("The standby writes after {title}"), Unit::Seconds, &samples)
                .at_most(limit),
        );
    }
    Ok(())
}
