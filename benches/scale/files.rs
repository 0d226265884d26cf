//! The memory of the commands that read manifests, for input that is all small mappings.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Result, ensure};

use crate::{
    machine,
    report::{Row, Sheet, Unit},
    stage::COPPICE,
};

const COMMANDS: [&str; 4] =
    ["plan --offline", "graph", "import capsule", "package publish p --version 1.0.0 --dry-run"];
const MAPPING: &str = r#"{"a":0},"#;
/// Just under as many as the commands take.
const MOST_MAPPINGS: usize = 240_000;

pub fn measure(mebibytes: usize) -> Result<Sheet> {
    let mut sheet = Sheet::titled("Manifests of small mappings".into());
    let (file, all) = (tempfile::NamedTempFile::new()?, (mebibytes << 20) / MAPPING.len());
    for (what, mappings) in [
        (format!("{mebibytes} MiB"), all),
        ("the most that is taken".into(), all.min(MOST_MAPPINGS)),
    ] {
        let head = r#""apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "a"}"#;
        let json = format!(r#"{{{head}, "x": [{}0]}}"#, MAPPING.repeat(mappings));
        let mut peaks = Vec::new();
        // After a comment, the same text is read as YAML.
        for text in [format!("# YAML\n{json}"), json] {
            fs::write(&file, text)?;
            peaks.extend(
                COMMANDS
                    .map(|args| peak(args, file.path(), mappings))
                    .into_iter()
                    .collect::<Result<Vec<f64>>>()?,
            );
        }
        let most = peaks.into_iter().fold(0.0, f64::max);
        sheet.add(
            Row::new(&format!("Peak memory of any command, for {what}"), Unit::Mebibytes, &[most])
                .at_most(1024.0),
        );
    }
    Ok(sheet)
}

fn peak(args: &str, file: &Path, mappings: usize) -> Result<f64> {
    let mut command = Command::new(COPPICE);
    command.args(args.split(' ')).arg("-f").arg(file).env("KUBECONFIG", "/dev/null");
    let errors = tempfile::NamedTempFile::new()?;
    let (mut child, mut peak) =
        (command.stdout(Stdio::null()).stderr(errors.reopen()?).spawn()?, 0.0);
    loop {
        if let Some(status) = child.try_wait()? {
            let errors = fs::read_to_string(errors.path())?;
            let is_as_expected = errors.contains("too many values") == (mappings > MOST_MAPPINGS);
            ensure!(
                matches!(status.code(), Some(0 | 1)) && is_as_expected,
                "{args}: {status}, {errors:.300}"
            );
            return Ok(peak);
        }
        peak = machine::peak_resident(child.id()).unwrap_or(peak);
        thread::sleep(Duration::from_millis(2));
    }
}
