//! `coppice why`, `plan` and `graph`, each as a whole command.

use std::{fs, time::Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use crate::{
    report::{Row, Sheet, Unit},
    stage::{COPPICE, Stage},
    tree::{ROOT, name},
};

pub fn measure(stage: &Stage, sheet: &mut Sheet) -> Result<()> {
    let (file, size) = (tempfile::NamedTempFile::new()?, stage.shape.size());
    let binding = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding",
        "metadata": {"namespace": name(ROOT), "name": "planned"},
        "roleRef": {"kind": "ClusterRole", "name": "view"}, "subjects": [{"kind": "User", "name": "planned"}],
    });
    fs::write(&file, binding.to_string())?;
    let (path, leaf) = (file.path().to_string_lossy(), name(size - 1));
    let commands: [(&str, &[&str], &str, usize); 3] = [
        ("coppice why", &["why", "rolebinding/planned", "-n", &leaf], "No ancestor", 1),
        (
            "coppice plan, of a grant at the root",
            &["plan", "-o", "json", "-f", &path],
            "\"gain\"",
            size,
        ),
        ("coppice graph -o html", &["graph", "-o", "html"], "\"bond\":", size),
    ];
    for (measure, args, word, least) in commands {
        let run = |_| {
            let began = Instant::now();
            let output = stage.command(COPPICE, args).output()?;
            let seconds = began.elapsed().as_secs_f64();
            let found = String::from_utf8_lossy(&output.stdout).matches(word).count();
            ensure!(
                output.status.success() && found >= least,
                "{measure}: {found} of {least} {word}"
            );
            Ok(seconds)
        };
        let samples: Vec<f64> = (0..stage.effort.rounds).map(run).collect::<Result<_>>()?;
        sheet.add(Row::new(measure, Unit::Seconds, &samples));
    }
    Ok(())
}
