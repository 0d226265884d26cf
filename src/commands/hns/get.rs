//! `get`, which lists one kind across a subtree with the caller's own permissions.

use std::{cell::RefCell, collections::BTreeSet, process::ExitCode, slice, time::Duration};

use anyhow::{Result, bail};
use coppice_api::{
    Name, Resource,
    json::{elements, text},
    keys,
};
use coppice_client::{ApiError, ChangeType, Changes, Cluster, Detail, Path};
use futures_util::{StreamExt, future::try_join_all, stream};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use crate::cli::{
    flags::Switch,
    kinds,
    output::{Columns, Format, ReadArgs, note, object_list, print, warn},
    read::{self, PARALLEL_READS, if_allowed, is_forbidden},
    writer::merged,
};

/// Above this many namespaces, try one cluster-wide request, as each watch holds a connection.
const MANY_NAMESPACES: usize = 64;
/// The minimum time between watches, to avoid a tight loop if the server ends each one at once.
const SHORTEST_WATCH: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// A namespaced kind, by any name that kubectl knows it by
    resource: String,

    /// List in every namespace of the cluster
    #[arg(short = 'A', long, switch())]
    all_namespaces: bool,

    /// After listing, print each change
    #[arg(short, long, switch())]
    watch: bool,

    /// Only objects whose labels match
    #[arg(short = 'l', long)]
    selector: Option<String>,

    #[command(flatten)]
    read: ReadArgs,
}

struct Query<'a> {
    cluster: &'a Cluster,
    resource: Resource,
    selector: Option<String>,
    format: Option<Format>,
    /// The namespaces to show, or `None` for the whole cluster.
    subtree: Option<BTreeSet<Name>>,
}

/// The result of one list, with the resourceVersion to watch from.
struct Listing {
    path: Path,
    pages: Vec<Value>,
    version: String,
}

/// Prints the server's table columns, after an added NAMESPACE column.
#[derive(Default)]
struct Table {
    columns: Columns,
    /// Which of the server's columns are shown, once the headings have been printed.
    shown: Option<Vec<bool>>,
}

pub async fn main(cluster: &Cluster, root: &Name, args: Args) -> Result<ExitCode> {
    let query = Query {
        cluster,
        resource: kinds::resolve(cluster, &args.resource).await?,
        selector: args.selector,
        format: args.read.output,
        subtree: if args.all_namespaces { None } else { Some(subtree(cluster, root).await?) },
    };
    let listings = query.list().await?;
    let pages = || listings.iter().flat_map(|listing| &listing.pages);
    let field = if query.format.is_some() { "/items" } else { "/rows" };
    let mut found: Vec<&Value> = pages().flat_map(|page| elements(page, field)).collect();
    found.retain(|entry| query.covers(entry));
    found.sort_by_key(|&entry| (metadata(entry, "namespace"), metadata(entry, "name")));

    let mut table = Table::default();
    match (query.format, pages().next()) {
        (Some(format), _) if args.watch => {
            found.iter().try_for_each(|item| query.print_one(format, item))?;
        }
        (Some(format), _) => {
            let items: Vec<Value> = found.iter().map(|item| query.with_kind(item)).collect();
            format.print(&object_list(&items))?;
        }
        (None, Some(page)) if !found.is_empty() => table.print(page, &found)?,
        (None, _) if args.watch => {}
        (None, _) => note("No resources found"),
    }
    if args.watch {
        let table = RefCell::new(table);
        try_join_all(listings.into_iter().map(|listing| query.follow(listing, &table))).await?;
        bail!("there is nothing left that you may watch");
    }
    Ok(ExitCode::SUCCESS)
}

async fn subtree(cluster: &Cluster, root: &Name) -> Result<BTreeSet<Name>> {
    read::namespace(cluster, root).await?;
    let labelled =
        Path::of(&Resource::namespaces(), None).with("labelSelector", &keys::tree_label(root));
    // Add the root explicitly, since an unmanaged namespace has no tree labels.
    let mut names = BTreeSet::from([root.clone()]);
    let add = |namespace: Value| names.extend([metadata(&namespace, "name").into()]);
    match if_allowed(cluster.list(labelled, Detail::Metadata, add).await)? {
        Some(_) => Ok(names),
        None => {
            let below = crate::cli::tree::below(cluster, slice::from_ref(root)).await?;
            Ok(below.iter().map(|(name, _)| name.clone()).collect())
        }
    }
}

/// Returns a metadata field of an object, or of the object in a table row.
fn metadata<'a>(entry: &'a Value, field: &str) -> &'a str {
    let metadata = entry.get("metadata").or_else(|| entry.pointer("/object/metadata"));
    metadata.and_then(|metadata| metadata.get(field)?.as_str()).unwrap_or_default()
}

impl Query<'_> {
    fn detail(&self) -> Detail {
        if self.format.is_some() { Detail::Whole } else { Detail::Table }
    }

    fn covers(&self, entry: &Value) -> bool {
        self.subtree.as_ref().is_none_or(|names| names.contains(metadata(entry, "namespace")))
    }

    /// Adds `apiVersion` and `kind`, which the items in a list of a built-in kind lack.
    fn with_kind(&self, item: &Value) -> Value {
        let (version, kind) = (self.resource.api_version(), &self.resource.kind);
        merged(item.clone(), &json!({"apiVersion": version, "kind": kind}))
    }

    fn print_one(&self, format: Format, item: &Value) -> Result<()> {
        if format == Format::Yaml {
            print("---\n")?;
        }
        format.print(&self.with_kind(item))
    }

    /// Lists the objects, and warns of forbidden namespaces. Fails if all of them are forbidden.
    async fn list(&self) -> Result<Vec<Listing>> {
        let Some(names) = &self.subtree else {
            return Ok(vec![self.list_in(None).await?]);
        };
        if names.len() > MANY_NAMESPACES
            && let Some(everything) = if_allowed(self.list_in(None).await)?
        {
            return Ok(vec![everything]);
        }
        let reads = stream::iter(names).map(|name| self.list_in(Some(name)));
        let (mut listings, mut refusals) = (Vec::new(), Vec::new());
        for result in reads.buffered(PARALLEL_READS).collect::<Vec<_>>().await {
            match result {
                Err(refusal) if is_forbidden(&refusal) => refusals.push(refusal),
                result => listings.push(result?),
            }
        }
        if let ([], [first, ..]) = (listings.as_slice(), refusals.as_slice()) {
            return Err(first.clone().into());
        }
        refusals.iter().for_each(|refusal| warn(&refusal.to_string()));
        Ok(listings)
    }

    async fn list_in(&self, namespace: Option<&str>) -> Result<Listing, ApiError> {
        let (mut path, mut pages) = (Path::of(&self.resource, namespace), Vec::new());
        if let Some(selector) = &self.selector {
            path = path.with("labelSelector", selector);
        }
        let version =
            self.cluster.pages(path.clone(), self.detail(), |page| pages.push(page)).await?;
        Ok(Listing { path, pages, version })
    }

    /// Prints changes. Returns `Ok` only once the watch is forbidden, as in a deleted namespace.
    async fn follow(&self, listing: Listing, table: &RefCell<Table>) -> Result<()> {
        let Listing { path, mut version, .. } = listing;
        loop {
            let began = Instant::now();
            if let Err(error) = self.watch(&path, &mut version, table).await {
                match error.downcast_ref().and_then(ApiError::code) {
                    // The resourceVersion has expired. Without one, the watch starts from the
                    // current state.
                    Some(410) => version.clear(),
                    Some(403) => {
                        warn(&error.to_string());
                        return Ok(());
                    }
                    _ => return Err(error),
                }
            }
            sleep_until(began + SHORTEST_WATCH).await;
        }
    }

    async fn watch(&self, path: &Path, version: &mut String, table: &RefCell<Table>) -> Result<()> {
        let path = path.clone().with("resourceVersion", version);
        let mut changes = Changes::open(self.cluster, path, self.detail()).await?;
        // Only the first event of a watch has the column definitions.
        let mut first = None;
        while let Some(change) = changes.next().await? {
            let object = change.object;
            metadata(&object, "resourceVersion").clone_into(version);
            if !elements(&object, "/columnDefinitions").is_empty() {
                first = Some(object.clone());
            }
            match (change.r#type, self.format) {
                (ChangeType::Bookmark, _) => {}
                (_, Some(format)) if self.covers(&object) => self.print_one(format, &object)?,
                (_, Some(_)) => {}
                (_, None) => {
                    let rows = elements(&object, "/rows").iter().filter(|row| self.covers(row));
                    let headed = first.as_ref().unwrap_or(&object);
                    table.borrow_mut().print(headed, &rows.collect::<Vec<_>>())?;
                }
            }
        }
        Ok(())
    }
}

impl Table {
    /// Prints rows. The headings come from `page`, and are printed once, before the first row.
    fn print(&mut self, page: &Value, rows: &[&Value]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let mut lines = Vec::new();
        let shown = self.shown.get_or_insert_with(|| {
            let columns = elements(page, "/columnDefinitions");
            let is_basic = |column: &Value| column.get("priority").is_none_or(|rank| rank == 0);
            let shown: Vec<bool> = columns.iter().map(is_basic).collect();
            let headings = columns.iter().map(|column| text(column, "/name").to_uppercase());
            lines.push(line("NAMESPACE", headings, &shown));
            shown
        });
        for row in rows {
            let cells = elements(row, "/cells").iter().map(|cell| match cell {
                Value::String(text) => text.clone(),
                Value::Null => String::new(),
                other => other.to_string(),
            });
            lines.push(line(metadata(row, "namespace"), cells, shown));
        }
        print(&self.columns.layout(&lines))
    }
}

fn line(namespace: &str, cells: impl Iterator<Item = String>, shown: &[bool]) -> Vec<String> {
    let cells = cells.zip(shown).filter_map(|(cell, &is_shown)| is_shown.then_some(cell));
    [namespace.to_owned()].into_iter().chain(cells).collect()
}
