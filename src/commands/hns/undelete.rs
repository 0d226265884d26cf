//! `undelete`, which gives a subnamespace its anchor back during its grace period.

use std::{ops::ControlFlow, process::ExitCode};

use anyhow::{Context, Result, bail, ensure};
use coppice_api::{Anchor, AnchorSpec, Hierarchy, HierarchySpec, Name, keys};
use coppice_client::{Cluster, Failure};

use super::anchor;
use crate::cli::{
    flags::parse_namespace,
    read::{self, Named, anchor_path, hierarchy_path, namespace_path},
    retry::retrying,
    wait::WaitArgs,
    writer::{Address, WriteArgs, Writer},
};

#[derive(clap::Args)]
#[group(id = "undelete")]
pub struct Args {
    /// The subnamespace to keep
    #[arg(value_name = "NAMESPACE", value_parser = parse_namespace)]
    name: Name,

    /// The parent to put its anchor in [default: the one that it has]
    #[arg(short, long, value_parser = parse_namespace)]
    parent: Option<Name>,

    #[command(flatten)]
    wait: WaitArgs,

    #[command(flatten)]
    write: WriteArgs,
}

pub async fn main(cluster: &Cluster, args: Args) -> Result<ExitCode> {
    let (writer, name) = (Writer::new(cluster, args.write), &args.name);
    let annotations = async || {
        let found: Option<Named> = read::get(cluster, namespace_path(name)).await?;
        let found = found.map(|it| it.metadata);
        match found.filter(|it| it.deletion_timestamp.is_none()) {
            Some(metadata) => Ok(metadata.annotations),
            None => bail!(
                "namespace {name:?} does not exist or is being deleted, so only a backup can bring it back"
            ),
        }
    };
    let stored = annotations().await?;
    let former = (stored.get(keys::SUBNAMESPACE_OF).and_then(|it| Name::non_empty(it)))
        .with_context(|| format!("namespace {name:?} is not a subnamespace"))?;
    let old: Option<Anchor> = read::get(cluster, anchor_path(&former, name)).await?;
    ensure!(
        old.is_none_or(|it| it.metadata.deletion_timestamp.is_some()),
        "namespace {name:?} has its anchor in {former:?}, and is not being deleted"
    );

    // The HierarchyConfiguration still has the labels and annotations that the anchor asked for.
    let record: Option<Hierarchy> = read::get(cluster, hierarchy_path(name)).await?;
    let HierarchySpec { labels, annotations: requested, .. } = record.unwrap_or_default().spec;
    let content = anchor::content(&AnchorSpec { labels, annotations: requested });
    let parent = args.parent.unwrap_or(former);
    let address = Address::anchor(&parent, name);
    // The old anchor stays for a moment, until the controller has stored the deadline.
    // Without a grace period the namespace goes meanwhile, and an anchor would create an empty one.
    let create = async || {
        annotations().await?;
        writer.save(&address, None, &content).await
    };
    let anchor = retrying(Failure::is_already_exists, create).await?;

    if args.wait.wait && !writer.is_dry() {
        let is_kept = async || {
            let now = annotations().await?;
            let is_placed = now.get(keys::SUBNAMESPACE_OF).is_some_and(|it| **it == *parent);
            Ok(match is_placed && !now.contains_key(keys::DELETE_AFTER) {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue("the controller has not seen the anchor".into()),
            })
        };
        args.wait.until(is_kept).await?;
    }
    writer.say(&format!("Namespace {name:?} stays, as a subnamespace of {parent:?}"));
    writer.finish(&anchor)
}
