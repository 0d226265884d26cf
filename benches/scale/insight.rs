//! `coppice why`, `plan` and `graph`, each as a whole command.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::{
    client::time,
    machine,
    report::{Row, Sheet, Unit},
    stage::{COPPICE, Stage},
    tree::{ROOT, WATCHED, name},
};

pub const PLAN_CPU: &str = "Its CPU time";

/// Times a command whose output must have `word` at least this often.
fn run(stage: &Stage, args: &[&str], word: &str, least: usize) -> Result<f64> {
    let (seconds, output) = time([], || Ok(stage.command(COPPICE, args).output()?))?;
    let found = String::from_utf8_lossy(&output.stdout).matches(word).count();
    ensure!(output.status.success() && found >= least, "{args:?}: {found} of {least} {word}");
    Ok(seconds)
}

pub fn measure(stage: &Stage, sheet: &mut Sheet) -> Result<()> {
    let (size, leaf) = (stage.shape.size(), name(stage.shape.size() - 1));
    let commands: [(&str, &[&str], &str, usize); 2] = [
        ("coppice why", &["why", "rolebinding/planned", "-n", &leaf], "No ancestor", 1),
        ("coppice graph -o html", &["graph", "-o", "html"], "\"bond\":", size),
    ];
    for (measure, args, word, least) in commands {
        let samples = (0..stage.effort.rounds).map(|_| run(stage, args, word, least));
        sheet.add(Row::new(measure, Unit::Seconds, &samples.collect::<Result<Vec<f64>>>()?));
    }
    plan(stage, sheet)
}

pub fn plan(stage: &Stage, sheet: &mut Sheet) -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    let binding = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding",
        "metadata": {"namespace": name(ROOT), "name": "planned"},
        "roleRef": {"kind": "ClusterRole", "name": "view"}, "subjects": [{"kind": "User", "name": "planned"}],
    });
    fs::write(&file, binding.to_string())?;
    let [mut plans, mut cpu, mut lists] = [const { Vec::new() }; 3];
    for _ in 0..stage.effort.rounds {
        stage.settle()?;
        lists.push(time([], || stage.user.list_all(&WATCHED.map(|kind| kind.path(""))))?.0);
        stage.settle()?;
        let (path, before) = (file.path().to_string_lossy(), machine::cpu_seconds_of_commands()?);
        plans.push(run(
            stage,
            &["plan", "-o", "json", "-f", &path],
            "\"gain\"",
            stage.shape.size(),
        )?);
        cpu.push(machine::cpu_seconds_of_commands()? - before);
    }
    let row = Row::new("coppice plan, of a grant at the root", Unit::Seconds, &plans);
    sheet.add(row.against("lists", &lists, 1.5));
    sheet.add(Row::new(PLAN_CPU, Unit::Seconds, &cpu));
    Ok(())
}
