//! Carries out the moves that `coppice-mover` plans. Every step is idempotent, so a move can be
//! interrupted after any write.

mod clear;
mod copy;
mod journals;
mod phases;
mod references;
mod rights;
mod side;
mod workloads;

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Context, Result, bail};
use coppice_api::{Name, Resource, json::text};
use coppice_client::{Cluster, Detail, Path};
use coppice_mover::{
    Catalog, Journal, Obstacle, Options, Plan, Purpose, Reach, Request, Right, Selection, Snapshot,
    Target,
};
use serde_json::Value;

use journals::Journals;
pub use phases::Finished;
use side::Side;

/// Receives reports of a move's progress.
pub trait Progress {
    /// Reports the start of a step, with the number of objects in it if that is known.
    fn begin(&self, step: &'static str, objects: Option<usize>);
    /// Reports that one more object of the current step is done.
    fn advance(&self);
    /// Reports what the current step is waiting for.
    fn wait_for(&self, obstacle: &str);
}

/// Where the objects of a move come from.
pub enum Source {
    /// A live cluster.
    Cluster(Cluster),
    /// The objects of a backup, for a restore.
    Backup(Snapshot),
}

/// Plans and carries out a move, a copy or a restore, and plans a backup.
pub struct Mover<'a> {
    /// The cluster or the backup that the objects come from.
    pub source: Source,
    /// The cluster that the objects go to. A backup has none, and for a dry run it is optional.
    pub target: Option<Cluster>,
    /// The namespace of the journal: in the source, or for a restore in the target.
    pub journal_namespace: Name,
    /// The limit on each wait, such as for an object to be ready or a controller to stop.
    pub timeout: Duration,
    /// The receiver of progress reports.
    pub progress: &'a dyn Progress,
}

/// A plan that has not been started, with the state of the target that it was checked against.
pub struct Draft {
    /// What the move would do, and what blocks it.
    pub plan: Plan,
    target: Option<Target>,
    id: Name,
}

impl Mover<'_> {
    fn source(&self) -> Option<Side<'_>> {
        match &self.source {
            Source::Cluster(cluster) => Some(Side { cluster, role: "source" }),
            Source::Backup(_) => None,
        }
    }

    fn target(&self) -> Result<Side<'_>> {
        Ok(Side { cluster: self.target.as_ref().context("no target is given")?, role: "target" })
    }

    /// Returns the journal store, which is in the source, or for a restore in the target.
    fn journals(&self) -> Result<Journals<'_>> {
        let side = self.source().map_or_else(|| self.target(), Ok)?;
        Ok(Journals { side, namespace: &self.journal_namespace })
    }

    /// Returns the root namespace of a Tenant in the source cluster.
    pub async fn root_of(&self, tenant: &Name) -> Result<Name> {
        let source = self.source().context("a backup has no tenants to look up")?;
        let found = source.get(Path::of(&Resource::tenants(), None).join(tenant)).await?;
        let found = found.with_context(|| format!("there is no Tenant {tenant:?}"))?;
        Ok(names_of(&found).1)
    }

    /// Returns the name and the root of each Tenant that is not retired, the top-level ones first.
    pub async fn tenants(&self) -> Result<Vec<(Name, Name)>> {
        let (source, mut all) =
            (self.source().context("a backup has no tenants to look up")?, Vec::new());
        let each = |tenant: Value| {
            if tenant.pointer("/spec/retired") != Some(&Value::Bool(true)) {
                all.push((tenant.pointer("/spec/parent").is_some(), names_of(&tenant)));
            }
        };
        let listed =
            source.cluster.list(Path::of(&Resource::tenants(), None), Detail::Whole, each).await;
        listed.context("cannot list the Tenants")?;
        all.sort();
        Ok(all.into_iter().map(|(_, names)| names).collect())
    }

    /// Plans a move and checks it against the target. This writes to neither cluster.
    pub async fn plan(&self, request: Request) -> Result<Draft> {
        self.plan_with(request, Options::default()).await
    }

    /// Works like [`Mover::plan`], with further arguments.
    pub async fn plan_with(&self, request: Request, options: Options) -> Result<Draft> {
        let id = Name::from(&*format!("{:016x}", fastrand::u64(..)));
        let mut plan = self.read_source(request, options, &BTreeSet::new()).await?;
        plan.check_flags();
        self.try_in_source(&mut plan).await?;
        self.note_references(&mut plan).await?;
        if self.target.is_none() {
            return Ok(Draft { plan, target: None, id });
        }
        if let Some(source) = self.source()
            && source.identity().await? == self.target()?.identity().await?
        {
            plan.block(Obstacle::SameCluster, "the source and the target are one cluster".into());
            return Ok(Draft { plan, target: None, id });
        }
        let target = self.read_target(&plan, &id).await?;
        plan.check_target(&target);
        self.check_rights(&mut plan).await?;
        self.check_journal_namespace(&mut plan).await?;
        self.check_rivals(&mut plan, &target, &id).await?;
        Ok(Draft { plan, target: Some(target), id })
    }

    /// Plans a backup, reading the source up to four times until two consecutive reads agree. Also
    /// returns what differed between the last two.
    pub async fn plan_backup(&self, request: Request) -> Result<(Plan, Vec<String>)> {
        let read =
            async || self.read_source(request.clone(), Options::default(), &BTreeSet::new()).await;
        let (mut plan, mut changes) = (read().await?, Vec::new());
        for _ in 0..3 {
            let later = read().await?;
            (changes, plan) = (plan.changes(&later), later);
            if changes.is_empty() {
                break;
            }
        }
        plan.check_flags();
        Ok((plan, changes))
    }

    async fn read_source(
        &self,
        request: Request,
        options: Options,
        kinds: &BTreeSet<Resource>,
    ) -> Result<Plan> {
        self.progress.begin("Reading the source", None);
        let snapshot = match &self.source {
            Source::Backup(snapshot) => snapshot.clone(),
            Source::Cluster(cluster) => {
                let source = Side { cluster, role: "source" };
                let catalog = source.catalog(kinds).await?;
                source.survey(&catalog, |found| request.selection.namespaces(found)).await?
            }
        };
        Ok(Plan::with_options(request, options, snapshot))
    }

    async fn read_target(&self, plan: &Plan, id: &Name) -> Result<Target> {
        self.progress.begin("Reading the target", None);
        let (target, mut namespaces) = (self.target()?, plan.namespaces());
        namespaces.extend(plan.request.parent.clone());
        let catalog: Catalog = target.catalog(&plan.kinds()).await?;
        let mut snapshot = target.survey(&catalog, |_| Some(namespaces)).await?;
        if plan.needs_node_ports() {
            let services =
                catalog.kinds(Reach::Selection).filter(|it| it.resource == Resource::services());
            target.list_into(&mut snapshot, services.map(|kind| (kind, None))).await?;
        }
        Ok(Target::new(catalog, snapshot, id.clone()))
    }

    async fn check_rights(&self, plan: &mut Plan) -> Result<()> {
        self.progress.begin("Checking rights", None);
        let journal = ["list", "create", "update", "delete"]
            .map(|verb| Right::new(verb, &Resource::config_maps(), &self.journal_namespace));
        let mut needs = vec![
            (self.target()?, plan.rights_on_target()),
            (self.journals()?.side, journal.into()),
        ];
        needs.extend(self.source().map(|source| (source, plan.rights_in_source())));
        for (side, rights) in needs {
            for right in rights::lacking(side, rights).await? {
                plan.block(
                    Obstacle::MissingRights,
                    format!("in the {}, you may not {right}", side.role),
                );
            }
        }
        Ok(())
    }

    async fn check_journal_namespace(&self, plan: &mut Plan) -> Result<()> {
        let Journals { side, namespace } = self.journals()?;
        let stored = side.get(Path::of(&Resource::namespaces(), None).join(namespace)).await;
        let is_subtree = matches!(plan.request.selection, Selection::Subtree { .. });
        let why = match stored {
            Ok(None) => "does not exist",
            _ if is_subtree && plan.namespaces().contains(namespace) => "is part of the move",
            _ => return Ok(()),
        };
        let message = format!("namespace {namespace:?} {why}; choose another --journal-namespace");
        plan.block(Obstacle::Selection, message);
        Ok(())
    }

    async fn check_rivals(&self, plan: &mut Plan, target: &Target, own: &Name) -> Result<()> {
        let (name, namespaces) = (Journal::name(&plan.request), plan.namespaces());
        let journals = match self.journals()?.all().await {
            // A missing permission to list journals is already reported as a blocker.
            Err(_) if !plan.blockers.is_empty() => return Ok(()),
            journals => journals?,
        };
        let others = journals.iter().map(|it| &it.journal).filter(|it| it.id != *own);
        for Journal { id, request, namespaces: theirs, .. } in others {
            let shared = plan.borrowed_from(target, id).map(|at| format!(", and has created {at}"));
            if Journal::name(request) == name
                || !theirs.is_disjoint(&namespaces)
                || shared.is_some()
            {
                let what = if request.purpose == Purpose::Restore { "restore" } else { "move" };
                let message = format!(
                    "a {what} of {} is under way{}; finish it with --resume, or undo it with --abort",
                    request.selection,
                    shared.unwrap_or_default()
                );
                plan.block(Obstacle::UnderWay, message);
            }
        }
        Ok(())
    }
}

/// Returns a Tenant's name, and that of its root.
fn names_of(tenant: &Value) -> (Name, Name) {
    let name = Name::from(text(tenant, "/metadata/name"));
    (name.clone(), Name::non_empty(text(tenant, "/spec/root")).unwrap_or(name))
}

/// Returns the kinds that a target cluster serves, from its API discovery and its CRDs.
pub async fn catalog(target: &Cluster) -> Result<Catalog> {
    Side { cluster: target, role: "target" }.catalog(&BTreeSet::new()).await
}

/// Fails with `heading` and a list of `items`, unless there are none.
fn refuse(heading: &str, items: impl IntoIterator<Item = String>) -> Result<()> {
    const SHOWN: usize = 20;
    let items: Vec<String> = items.into_iter().collect();
    let mut lines: Vec<String> = items.iter().take(SHOWN).map(|item| format!("  {item}")).collect();
    lines.extend((items.len() > SHOWN).then(|| format!("  and {} more", items.len() - SHOWN)));
    if !lines.is_empty() {
        bail!("{heading}:\n{}", lines.join("\n"));
    }
    Ok(())
}
