//! `tree`

use std::{collections::BTreeSet, process::ExitCode};

use anyhow::{Result, bail};
use coppice_api::{Hierarchy, Name};
use coppice_client::Cluster;
use serde_json::json;

use super::{render, survey::Survey};
use crate::cli::{
    flags::{Switch, parse_namespace},
    output::{ReadArgs, note},
    read::{self, hierarchy_path, if_allowed, typed},
};

#[derive(clap::Args)]
pub struct Args {
    /// Where to start
    #[arg(value_name = "NAMESPACE", value_parser = parse_namespace)]
    #[arg(required_unless_present = "all_namespaces")]
    roots: Vec<Name>,

    /// Show every tree in the cluster, or else as much of your own as you may read
    #[arg(short = 'A', long, switch())]
    all_namespaces: bool,

    #[command(flatten)]
    read: ReadArgs,
}

pub async fn main(cluster: &Cluster, home: &Name, args: Args) -> Result<ExitCode> {
    if args.roots.is_empty() && !args.all_namespaces {
        bail!("name a namespace, or pass --all-namespaces");
    }
    let (survey, roots) = look(cluster, home, (!args.all_namespaces).then_some(args.roots)).await?;
    let data = json!({"roots": roots, "namespaces": survey});
    args.read.show(&data, || render::trees(&survey, &roots))
}

/// The trees under `roots`, or all of them.
pub async fn tree(cluster: &Cluster, roots: Option<Vec<Name>>) -> Result<String> {
    let (survey, roots) = look(cluster, &cluster.default_namespace().into(), roots).await?;
    Ok(render::trees(&survey, &roots))
}

async fn look(
    cluster: &Cluster,
    home: &Name,
    roots: Option<Vec<Name>>,
) -> Result<(Survey, Vec<Name>)> {
    match (if_allowed(Survey::of_cluster(cluster).await)?, roots) {
        (Some(survey), None) => {
            let roots = survey.roots();
            Ok((survey, roots))
        }
        (Some(survey), Some(roots)) => {
            if let Some(missing) = roots.iter().find(|&root| survey.get(root).is_none()) {
                bail!("namespace {missing:?} not found");
            }
            Ok((survey.narrowed_to(&roots), roots))
        }
        (None, Some(roots)) => {
            for root in &roots {
                read::namespace(cluster, root).await?;
            }
            Ok((Survey::below(cluster, &roots).await?, roots))
        }
        (None, None) => {
            note(&format!(
                "You may not list the whole cluster, so this is only the tree around namespace {home:?}."
            ));
            let top = vec![highest_readable(cluster, home).await?];
            let survey = Survey::below(cluster, &top).await?;
            // Several, if the walk ended in a cycle.
            let roots = Some(survey.roots()).filter(|roots| !roots.is_empty()).unwrap_or(top);
            Ok((survey, roots))
        }
    }
}

async fn highest_readable(cluster: &Cluster, home: &Name) -> Result<Name> {
    let (mut top, mut seen) = (home.clone(), BTreeSet::from([home.clone()]));
    let mut record = cluster.get(hierarchy_path(home)).await?;
    while let Some(Hierarchy { spec, .. }) = record.as_ref().map(typed).transpose()?
        && !spec.parent.is_empty()
        && seen.insert(spec.parent.clone())
    {
        let parent = spec.parent;
        match if_allowed(cluster.get(hierarchy_path(&parent)).await)? {
            // A parent always has a record, for its children. One without is missing.
            Some(None) => break,
            Some(found) => (top, record) = (parent, found),
            None => {
                note(&format!(
                    "Namespace {top:?} has the parent {parent:?}, which you may not read."
                ));
                break;
            }
        }
    }
    Ok(top)
}
