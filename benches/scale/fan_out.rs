//! One RoleBinding reaching every namespace and leaving it again, also just after a restart.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::{
    client::{Count, time},
    report::{Row, Sheet, Unit},
    stage::Stage,
    tree::*,
};

pub const GRANT: &str = "A new RoleBinding reaches every namespace";
pub const REVOCATION: &str = "A deleted one is gone everywhere";
const REQUESTS: &str = "coppice_requests_total";
/// However large a fan-out is, this many markers and reads prove it and its revocation safe.
const MAX_PROBES: usize = 80;
const USER: &str = "newcomer";

fn copies(stage: &Stage, r#type: &str, wanted: usize) -> Result<[Count; 1]> {
    Ok([stage.user.count(&BINDINGS.copies(""), r#type, wanted)?])
}

/// Creates or deletes the source in `from`, and times its `reach` copies.
pub fn grant(stage: &Stage, from: usize, user: &str, reach: usize) -> Result<f64> {
    Ok(time(copies(stage, "ADDED", reach)?, || stage.user.send(&binding(&name(from), user)))?.0)
}

pub fn revoke(stage: &Stage, from: usize, user: &str, reach: usize) -> Result<f64> {
    let delete = || stage.user.send(&BINDINGS.delete(&name(from), user));
    Ok(time(copies(stage, "DELETED", reach)?, delete)?.0)
}

pub fn measure(stage: &mut Stage, bare: Option<&Stage>, sheet: &mut Sheet) -> Result<()> {
    let reach = stage.shape.size() - 1;
    let [mut grants, mut revocations] = [const { Vec::new() }; 2];
    let [mut creates, mut deletes, mut bare_creates, mut bare_deletes] = [const { Vec::new() }; 4];
    for _ in 0..stage.short_rounds() {
        stage.stop()?;
        let [create, delete] = floor(stage, reach)?;
        creates.push(create);
        deletes.push(delete);
        if let Some([create, delete]) = bare.map(|bare| floor(bare, reach)).transpose()? {
            bare_creates.push(create);
            bare_deletes.push(delete);
        }

        stage.start()?;
        stage.settle()?;
        let (before, sent) = (stage.writes()?, stage.controller()?.metric(REQUESTS)?);
        stage.settle()?;
        grants.push(grant(stage, ROOT, USER, reach)?);
        stage.settle()?;
        revocations.push(revoke(stage, ROOT, USER, reach)?);
        stage.settle()?;
        let writes = stage.writes()?.since(&before);
        ensure!(
            writes.of(BINDINGS) == 2 * (reach + 1),
            "a grant and its revocation wrote {writes}"
        );
        let probes = stage.controller()?.metric(REQUESTS)? as usize - sent as usize - 2 * reach;
        ensure!(probes <= MAX_PROBES + writes.of(CONFIGS), "they took {probes} further requests");
    }
    sheet.add_against_floors(GRANT, &grants, [&creates, &bare_creates]);
    sheet.add_against_floors(REVOCATION, &revocations, [&deletes, &bare_deletes]);
    Ok(())
}

fn floor(stage: &Stage, reach: usize) -> Result<[f64; 2]> {
    stage.settle()?;
    let create = |index: usize| as_copy(binding(&name(index + 1), USER));
    let (creating, uids) =
        time(copies(stage, "ADDED", reach)?, || stage.direct.send_all(reach, create))?;
    stage.settle()?;
    let delete = |index: usize| {
        let mut call = BINDINGS.delete(&name(index + 1), USER);
        json_patch::merge(&mut call.body, &json!({"preconditions": {"uid": uids.get(index)}}));
        call
    };
    let (deleting, _) =
        time(copies(stage, "DELETED", reach)?, || stage.direct.send_all(reach, delete))?;
    Ok([creating, deleting])
}

/// The grant is made while the controller is down, and the clock starts with the process.
pub fn after_restart(stage: &mut Stage, sheet: &mut Sheet) -> Result<()> {
    let (shape, team) = (stage.shape, stage.shape.parents() - 1);
    let [mut lists, mut near, mut far, mut unchanged] = [const { Vec::new() }; 4];
    for _ in 0..stage.effort.rounds {
        stage.stop()?;
        stage.settle()?;
        lists.push(time([], || stage.direct.list_all(&WATCHED.map(|kind| kind.path(""))))?.0);
        near.push(restart_with_grant(stage, team, shape.children(team).len())?);
        far.push(restart_with_grant(stage, ROOT, shape.size() - 1)?);

        stage.stop()?;
        let before = stage.writes()?;
        stage.start()?;
        stage.settle()?;
        let writes = stage.writes()?.since(&before);
        ensure!(writes.total() == 0, "a restart wrote {writes}");
        unchanged.push(writes.total() as f64);
    }
    let restart = |what: &str, samples: &[f64]| {
        Row::new(&format!("Restart until a new grant {what}"), Unit::Seconds, samples)
    };
    sheet.add(restart("reaches one team", &near).against("lists", &lists, 1.5));
    sheet.add(restart("reaches every namespace", &far).against("lists", &lists, 1.5));
    sheet.add(
        Row::new("Writes after a restart with nothing changed", Unit::Count, &unchanged)
            .at_most(0.0),
    );
    Ok(())
}

fn restart_with_grant(stage: &mut Stage, from: usize, reach: usize) -> Result<f64> {
    stage.stop()?;
    stage.user.send(&binding(&name(from), USER))?;
    stage.settle()?;
    let (seconds, ()) = time(copies(stage, "ADDED", reach)?, || stage.start())?;
    stage.settle()?;
    revoke(stage, from, USER, reach)?;
    stage.settle()?;
    Ok(seconds)
}
