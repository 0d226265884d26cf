//! Deleting a chain of subnamespaces by its top anchor.

use anyhow::Result;
use serde_json::json;

use crate::{
    Effort,
    client::time,
    report::{Row, Sheet, Unit},
    stage::Stage,
    tree::*,
};

pub fn measure(levels: usize, effort: Effort) -> Result<Sheet> {
    let mut sheet = Sheet::titled(format!("A cascade of {levels} levels"));
    let stage = Stage::running(Shape::Flat(1), effort)?;
    let allow = json!({"spec": {"allowCascadingDeletion": true}});
    stage.user.send(&HIERARCHIES.patch(&name(ROOT), "hierarchy", allow))?;
    let [mut one, mut all] = [const { Vec::new() }; 2];
    for _ in 0..effort.rounds {
        one.push(delete(&stage, 1)?);
        all.push(delete(&stage, levels)?);
    }
    sheet.add(Row::new("Until every namespace is gone", Unit::Seconds, &all).against(
        "one level",
        &one,
        2.0,
    ));
    Ok(sheet)
}

fn delete(stage: &Stage, levels: usize) -> Result<f64> {
    let level = |depth: usize| if depth == 0 { name(ROOT) } else { format!("level-{depth}") };
    (0..levels).try_for_each(|it| stage.subnamespace(&stage.user, &level(it), &level(it + 1)))?;
    stage.settle()?;
    let gone = [
        stage.user.count(&format!("{}?limit=1", NAMESPACES.path("")), "DELETED", levels)?,
        stage.user.count(&format!("{}?limit=1", ANCHORS.path("")), "DELETED", levels)?,
    ];
    Ok(time(gone, || stage.user.send(&ANCHORS.delete(&level(0), &level(1))))?.0)
}
