//! `diff`

use std::{collections::BTreeSet, process::ExitCode};

use anyhow::Result;
use coppice_api::{Name, json::text};
use coppice_client::Cluster;
use serde::Serialize;
use serde_json::Value;

use super::{
    assessment::{Assessment, Assessor, Fate},
    parse_package,
    published::Published,
    rights,
};
use crate::cli::output::{ReadArgs, printable_lines};

#[derive(clap::Args)]
pub struct Args {
    /// The package's name
    #[arg(value_parser = parse_package)]
    name: Name,

    /// The published version to upgrade from
    from: String,

    /// The published version to upgrade to
    to: String,

    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Serialize)]
struct Report {
    /// Whether the upgrade would be refused even if every install asked for it.
    blocked: bool,
    definitions: Vec<Assessment>,
    /// What changes in the controller: `+` for what is new, `-` for what goes, and `~`.
    controller: Vec<String>,
}

pub async fn main(cluster: &Cluster, args: Args) -> Result<ExitCode> {
    let old = Published::read(cluster, &args.name, &args.from).await?;
    let new = Published::read(cluster, &args.name, &args.to).await?;
    let (assessor, mut definitions) = (Assessor::new(cluster, &new).await?, Vec::new());
    for name in
        BTreeSet::from_iter(old.definitions().chain(new.definitions()).map(|(name, _)| name))
    {
        let (before, after) = (old.definition(name), new.definition(name));
        if before != after {
            definitions.push(assessor.assess(name, before, after).await?);
        }
    }
    let blocked = definitions.iter().any(Assessment::is_blocked);
    let report = Report { blocked, definitions, controller: controller_changes(&old, &new) };
    args.read.show(&report, || printable_lines(&report.text(&new)) + "\n")
}

fn controller_changes(old: &Published, new: &Published) -> Vec<String> {
    let title = |it: &Value| format!("{}/{}", text(it, "/kind"), text(it, "/metadata/name"));
    let [before, after] = [old, new].map(|it| {
        let shared = it.home.iter().flat_map(|home| {
            [rights::rights(&it.objects, home), rights::interceptions(&it.objects)]
        });
        BTreeSet::from_iter(it.controller().map(title).chain(shared.flatten()))
    });
    let changed = new
        .controller()
        .filter(|it| before.contains(&title(it)) && !old.controller().any(|old| old == *it));
    (changed.map(|it| format!("~ {}", title(it))))
        .chain(after.difference(&before).map(|it| format!("+ {it}")))
        .chain(before.difference(&after).map(|it| format!("- {it}")))
        .collect()
}

impl Report {
    fn text(&self, new: &Published) -> String {
        let mut text: String = self.definitions.iter().map(Assessment::to_string).collect();
        if !self.controller.is_empty() {
            text += &format!("The controller changes\n  {}\n", self.controller.join("\n  "));
        }
        let approve = format!(
            "`coppice package approve {} --version {}`",
            new.release.package(),
            new.release.version()
        );
        let verdict: String = match self.blocked {
            true if self.definitions.iter().any(|it| it.impossible.is_some()) => {
                "This upgrade is not possible".into()
            }
            true if self
                .definitions
                .iter()
                .any(|it| it.fate == Fate::Dropped && it.is_blocked()) =>
            {
                "This upgrade is blocked until the objects of the kinds that it drops are deleted"
                    .into()
            }
            true => format!(
                "This upgrade is blocked. Remove what is in its way, or accept the harm with {approve}"
            ),
            false if new.home.is_some() => {
                format!("Nothing is in the way. To upgrade, run {approve}")
            }
            false if self.definitions.iter().any(|it| !it.holders.is_empty()) => {
                format!(
                    "No stored object is harmed. The upgrade goes ahead once every install asks for it, or with {approve}"
                )
            }
            false => "Nothing is in the way".into(),
        };
        text + &verdict
    }
}
