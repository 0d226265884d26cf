//! `tree`

use std::{
    collections::{BTreeMap, BTreeSet},
    process::ExitCode,
};

use anyhow::{Result, bail};
use coppice_api::{Hierarchy, Name, Resource, is_dns_label};
use coppice_client::Cluster;
use coppice_core::{Edges, Query};
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::render;
use crate::cli::{
    flags::{Switch, parse_namespace},
    output::{ReadArgs, note},
    read::{self, Named, anchor_path, hierarchy_path, if_allowed, typed},
    tree::{below, edges, of_cluster},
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
    let (forest, roots) = look(cluster, home, (!args.all_namespaces).then_some(args.roots)).await?;
    let entries = forest.iter().map(|(name, it)| {
        let mut entry = json!({
            "children": it.children(),
            "subnamespaces": it.subnamespaces(),
            "conditions": it.conditions(),
        });
        for (child, deadline) in it.expiries() {
            json_patch::merge(
                &mut entry,
                &json!({"expiresAt": {child.as_str(): deadline.to_string()}}),
            );
        }
        (name.to_string(), entry)
    });
    let data = json!({"roots": roots, "namespaces": entries.collect::<Map<String, Value>>()});
    let deadlines = deadlines(cluster, &forest, &roots).await?;
    args.read.show(&data, || render::trees(&forest, &roots, &deadlines))
}

/// Returns when the roots expire, as far as the caller may read their anchors.
async fn deadlines(
    cluster: &Cluster,
    forest: &Query,
    roots: &[Name],
) -> Result<BTreeMap<Name, Timestamp>> {
    let mut all = BTreeMap::new();
    for root in roots {
        let Some(parent) =
            forest.get(root).and_then(|it| it.parent()).filter(|it| is_dns_label(it))
        else {
            continue;
        };
        let anchor = if_allowed(cluster.get(anchor_path(parent, root)).await)?.flatten();
        let anchor: Option<Named> = anchor.as_ref().map(typed).transpose()?;
        all.extend(anchor.and_then(|it| it.metadata.expires_at()).map(|it| (root.clone(), it)));
    }
    Ok(all)
}

/// Renders the trees under `roots`, or all trees if that is `None`.
pub async fn tree(cluster: &Cluster, roots: Option<Vec<Name>>) -> Result<String> {
    let (forest, roots) = look(cluster, &cluster.default_namespace().into(), roots).await?;
    Ok(render::trees(&forest, &roots, &BTreeMap::new()))
}

async fn look(
    cluster: &Cluster,
    home: &Name,
    roots: Option<Vec<Name>>,
) -> Result<(Query, Vec<Name>)> {
    let kinds = [Resource::namespaces()].into_iter().chain(edges());
    let mut whole = if_allowed(of_cluster(cluster, kinds).await)?;
    whole.iter_mut().for_each(|query| query.retain(|it| it.metadata.is_some()));
    match (whole, roots) {
        (Some(forest), None) => {
            let roots = forest.roots();
            Ok((forest, roots))
        }
        (Some(forest), Some(roots)) => {
            if let Some(missing) = roots.iter().find(|&root| forest.get(root).is_none()) {
                bail!("namespace {missing:?} not found");
            }
            Ok((forest.subtrees(&roots, Edges::Recorded), roots))
        }
        (None, Some(roots)) => {
            for root in &roots {
                read::namespace(cluster, root).await?;
            }
            Ok((below(cluster, &roots).await?, roots))
        }
        (None, None) => {
            note(&format!(
                "You may not list the whole cluster, so this is only the tree around namespace {home:?}."
            ));
            let top = vec![highest_readable(cluster, home).await?];
            let forest = below(cluster, &top).await?;
            // There are several roots if the walk up ended in a cycle.
            let roots = Some(forest.roots()).filter(|roots| !roots.is_empty()).unwrap_or(top);
            Ok((forest, roots))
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
            // A parent always has a HierarchyConfiguration, so this parent does not exist.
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
