//! Prints a move's plan and outcome, as text or as data.

use std::{
    io::{Write, stderr},
    process::ExitCode,
};

use anyhow::{Result, bail};
use coppice_mover::{Disposition, Entry, Plan, Purpose, Report, Request};
use serde::Serialize;

use super::{drawing::diagram, progress::Bars};
use crate::{
    cli::output::{Format, print, printable, table},
    commands::graph::Drawing,
};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Output {
    Json,
    Yaml,
    Mermaid,
    Dot,
    Html,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    Blocked,
    Planned,
    Empty,
    Done,
    Aborted,
}

#[derive(Serialize)]
struct Document<'a> {
    outcome: Outcome,
    #[serde(flatten)]
    report: Option<Report<'a>>,
}

pub struct Screen<'a> {
    pub output: Option<Output>,
    pub bars: &'a Bars,
}

impl Outcome {
    /// Returns the outcome of a plan that writes nothing, or `None` if it is to be carried out.
    pub fn short_of_writing(plan: &Plan, is_dry: bool) -> Option<Self> {
        match () {
            () if !plan.blockers.is_empty() => Some(Self::Blocked),
            () if plan.is_empty() => Some(Self::Empty),
            () => is_dry.then_some(Self::Planned),
        }
    }
}

impl Screen<'_> {
    pub fn plan(&self, plan: &Plan) -> Result<()> {
        self.bars.clear();
        if self.output.is_none() { print(&text(&plan.report())) } else { Ok(()) }
    }

    /// Prints the plan to standard error before the prompt, if `-o` has kept it off stdout.
    pub fn plan_for_question(&self, plan: &Plan) -> Result<()> {
        if self.output.is_some() {
            stderr().write_all(text(&plan.report()).as_bytes())?;
        }
        Ok(())
    }

    pub fn conclude(
        &self,
        outcome: Outcome,
        request: &Request,
        plan: Option<&Plan>,
    ) -> Result<ExitCode> {
        self.bars.clear();
        let document = || Document { outcome, report: plan.map(Plan::report) };
        let draw = |drawing: Drawing| plan.map_or(Ok(()), |it| print(&drawing.of(&diagram(it))?));
        match self.output {
            None => {}
            Some(Output::Json) => Format::Json.print(&document())?,
            Some(Output::Yaml) => Format::Yaml.print(&document())?,
            Some(Output::Mermaid) => draw(Drawing::Mermaid)?,
            Some(Output::Dot) => draw(Drawing::Dot)?,
            Some(Output::Html) => draw(Drawing::Html)?,
        }
        let selection = &request.selection;
        let line = match (outcome, request.purpose) {
            (Outcome::Blocked, _) => {
                let blockers = plan.map(|plan| plan.report().blockers).unwrap_or_default();
                let lines =
                    blockers.iter().map(|blocker| format!("\n  {}", printable(&blocker.message)));
                bail!(
                    "the plan cannot be carried out, and nothing is written:{}",
                    lines.collect::<String>()
                )
            }
            (Outcome::Planned, _) => "This is a dry run, so nothing is written".to_owned(),
            (Outcome::Empty, _) => format!("There is nothing to carry in {selection}"),
            (Outcome::Aborted, _) => {
                format!(
                    "Aborted: the source is as it was, and the target no longer has {selection}"
                )
            }
            (Outcome::Done, Purpose::Move) => format!("Moved {selection}"),
            (Outcome::Done, Purpose::Copy) => format!("Copied {selection}"),
            (Outcome::Done, Purpose::Backup) => format!("Backed up {selection}"),
            (Outcome::Done, Purpose::Restore) => format!("Restored {selection}"),
        };
        if self.output.is_none() {
            print(&(line + "\n"))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

pub fn word(fate: Disposition) -> &'static str {
    match fate {
        Disposition::Moved => "moved",
        Disposition::Copied => "copied",
        Disposition::Regenerated => "regenerated",
        Disposition::Left => "left",
    }
}

fn text(report: &Report<'_>) -> String {
    if report.objects.is_empty() {
        return String::new();
    }
    let row = |it: &Entry<'_>| {
        [word(it.fate), it.namespace, it.kind, it.name, it.reason].map(str::to_owned).into()
    };
    let mut text =
        table(&["FATE", "NAMESPACE", "KIND", "NAME", "WHY"], report.objects.iter().map(row));
    let lists: [(&str, Vec<&String>); 2] = [
        ("The team will lose", report.lost.iter().collect()),
        ("Note", report.notes.iter().copied().collect()),
    ];
    for (heading, items) in lists.iter().filter(|(_, items)| !items.is_empty()) {
        text += &format!("\n{heading}:\n");
        text.extend(items.iter().map(|item| format!("  {}\n", printable(item))));
    }
    let groups = report.objects.chunk_by(|one, other| one.fate == other.fate);
    let counts =
        groups.filter_map(|group| Some(format!("{} {}", group.len(), word(group.first()?.fate))));
    text + &format!("\nPlan: {}\n", counts.collect::<Vec<_>>().join(", "))
}
