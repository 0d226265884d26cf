//! Prints a move's plan and outcome, as text or as data.

use std::{
    io::{IsTerminal, Write, stderr, stdout},
    process::ExitCode,
};

use anyhow::{Result, bail};
use coppice_mover::{Part, Plan, Purpose, Report, Request};
use serde::Serialize;

use super::{Args, drawing::diagram, progress::Bars, text::text};
use crate::{
    cli::output::{Format, print, printable},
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
pub struct Document<'a> {
    pub outcome: Outcome,
    #[serde(flatten)]
    pub report: Option<Report<'a>>,
}

pub struct Screen<'a> {
    pub args: &'a Args,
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
        if self.args.output.is_none() {
            print(&text(plan, self.args.shows_objects()))
        } else {
            Ok(())
        }
    }

    /// Prints a line, unless `-o` reserves standard output for data.
    pub fn say(&self, line: &str) -> Result<()> {
        self.bars.clear();
        if self.args.output.is_none() { print(&format!("{line}\n")) } else { Ok(()) }
    }

    /// Prints a document, if `-o` asks for one.
    pub fn data(&self, document: &impl Serialize) -> Result<()> {
        match self.args.output {
            Some(Output::Json) => Format::Json.print(document),
            Some(Output::Yaml) => Format::Yaml.print(document),
            _ => Ok(()),
        }
    }

    /// Names what the request covers, for use in a sentence.
    pub fn subject(&self, request: &Request) -> String {
        match Vec::from_iter(self.args.only.iter().map(Part::to_string)).join(", ") {
            parts if parts.is_empty() => request.selection.to_string(),
            parts => printable(&parts),
        }
    }

    /// Prints the plan to standard error before the prompt, if `-o` has kept it off stdout.
    pub fn plan_for_question(&self, plan: &Plan) -> Result<()> {
        if self.args.output.is_some() {
            stderr().write_all(text(plan, self.args.shows_objects()).as_bytes())?;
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
        let draw = |drawing: Drawing| plan.map_or(Ok(()), |it| print(&drawing.of(&diagram(it))?));
        match self.args.output {
            None => {}
            Some(Output::Json | Output::Yaml) => {
                self.data(&Document { outcome, report: plan.map(Plan::report) })?
            }
            Some(Output::Mermaid) => draw(Drawing::Mermaid)?,
            Some(Output::Dot) => draw(Drawing::Dot)?,
            Some(Output::Html) => draw(Drawing::Html)?,
        }
        let selection = self.subject(request);
        let line = match (outcome, request.purpose) {
            // The plan has just listed the blockers on the same screen.
            (Outcome::Blocked, _)
                if self.args.output.is_none()
                    && stdout().is_terminal()
                    && stderr().is_terminal() =>
            {
                bail!("the plan cannot be carried out, and nothing is written")
            }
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
            (Outcome::Empty, Purpose::Backup) => {
                bail!("there is nothing to back up in {selection}")
            }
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
        self.say(&line).map(|()| ExitCode::SUCCESS)
    }
}
