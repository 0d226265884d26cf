//! The commands in the docs print what the docs say that they do.

use std::{env, fs, os::unix::fs::symlink};

use crate::{chart::helm_program, harness::*};

/// A `$` line with its `>` continuations, and the lines below them.
#[derive(Default)]
struct Step {
    command: String,
    expected: Vec<String>,
}

fn steps(page: &str) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    let blocks = page.split("```console\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    for line in blocks.flat_map(str::lines) {
        match line.split_once(' ') {
            Some(("$", command)) => steps.push(Step { command: command.into(), ..Step::default() }),
            Some((">", more)) => steps.last_mut().unwrap().command += &format!("\n{more}"),
            _ => steps.last_mut().unwrap().expected.push(line.into()),
        }
    }
    steps
}

impl Step {
    /// Spacing aside, and with anything in place of `...`.
    fn is_matched_by(&self, printed: &str) -> bool {
        let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut fragments = self.expected.iter().flat_map(|line| line.split("...")).map(words);
        let printed = words(printed);
        fragments
            .try_fold(&*printed, |rest, fragment| Some(rest.split_once(&fragment)?.1))
            .is_some()
    }

    fn only_reads(&self) -> bool {
        [" get ", " tree ", "hns hrq ", " list", " can-i ", " why ", " plan "]
            .iter()
            .any(|verb| self.command.contains(verb))
    }
}

#[test]
fn the_tutorial_works_as_written() {
    let k = exclusive();
    k.configure(json!([]));
    follow(&k, "docs/tutorial.md", 20);
}

#[test]
fn the_walk_through_packages_works_as_written() {
    let cluster = exclusive();
    follow(&cluster, "docs/packages.md", 12);
    follow(&cluster, "docs/package-upgrades.md", 8);
    follow(&cluster, "docs/shared-packages.md", 8);
}

#[test]
fn the_examples_of_why_and_plan_work_as_written() {
    follow(&exclusive(), "docs/why-and-plan.md", 5);
}

#[test]
fn the_readmes_tour_works_as_written() {
    let mut k = Cluster::new();
    k.start(&[]);
    follow(&k, "README.md", 8);
}

#[test]
fn working_in_a_tenant_works_as_written() {
    follow(&exclusive(), "docs/working-in-a-tenant.md", 8);
}

fn follow(k: &Cluster, page: &str, least_steps: usize) {
    let tools = tempfile::TempDir::new().unwrap();
    symlink(&binaries().kubectl, tools.path().join("kubectl")).unwrap();
    symlink(PLUGIN, tools.path().join("kubectl-hns")).unwrap();
    symlink(COPPICE, tools.path().join("coppice")).unwrap();
    symlink(helm_program(), tools.path().join("helm")).unwrap();
    symlink(fs::canonicalize("docs").unwrap(), tools.path().join("docs")).unwrap();
    let path = format!("{}:{}", tools.path().display(), env::var("PATH").unwrap());
    // A page may edit its kubeconfig.
    let kubeconfig = k.kubeconfig(&k.plane.admin().token);

    let steps = steps(&fs::read_to_string(page).unwrap());
    assert!(steps.len() > least_steps);
    for step in steps {
        let works = || {
            let script = format!("exec 2>&1\n{}", step.command);
            let mut shell = k.command("sh", &["-c", &script]);
            shell.env("PATH", &path).env("KUBECONFIG", &kubeconfig).env("HOME", tools.path());
            let Output { code, stdout, .. } = output(shell.current_dir(&tools));
            let works =
                step.is_matched_by(&stdout) && (code == Some(0) || !step.expected.is_empty());
            if works { Ok(()) } else { Err(format!("`{}` printed {stdout}", step.command)) }
        };
        // A reader takes longer between two commands than Coppice does, so reads may wait.
        if step.only_reads() {
            eventually(works, Ok(()));
        } else {
            works().unwrap();
        }
    }
}
