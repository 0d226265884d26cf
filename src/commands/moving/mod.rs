//! `coppice move`

mod args;
mod backup;
mod directory;
mod drawing;
mod progress;
mod show;
mod text;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::{Context, Result, bail, ensure};
use coppice_client::Cluster;
use coppice_mover::{Purpose, Request, Selection, Snapshot};
use coppice_mover_io::{Finished, Mover, Source};

use crate::cli::output::note;
pub(crate) use args::Args;
use progress::Bars;
use show::{Outcome, Output, Screen};

pub async fn main(args: Args) -> Result<ExitCode> {
    let (purpose, bars) = (args.purpose(), Bars::default());
    let has_selection = args.top.is_some() || args.tenant.is_some() || args.cluster_api;
    ensure!(
        has_selection
            || args.all_tenants
            || args.resume
            || args.abort
            || purpose == Purpose::Restore,
        "say what to move: a NAMESPACE, --tenant NAME or --cluster-api"
    );
    let is_drawn = matches!(args.output, Some(Output::Mermaid | Output::Dot | Output::Html));
    ensure!(args.dry_run || !is_drawn, "a drawing is of a plan; add --dry-run");
    let target = match args.ends.target() {
        // Do not connect yet, so that an abort unpauses the source even if the target is gone.
        Some(target) if args.abort => Some(Cluster::without_contact(&target).await?),
        Some(target) => Some(Cluster::connect(&target).await.context("the target")?),
        None if args.dry_run || purpose == Purpose::Backup => None,
        None => {
            bail!("say where to: --to-kubeconfig FILE or --to-directory DIR, or else --dry-run")
        }
    };
    let (source, saved) = match (&args.ends.from_directory, &target) {
        (Some(_), _) if args.abort => (Source::Backup(Snapshot::default()), None),
        (Some(directory), Some(target)) => {
            let backup = (directory::read(directory, args.ends.identity.as_deref(), target).await)
                .with_context(|| format!("cannot restore {}", directory.display()))?;
            (Source::Backup(backup.snapshot), Some(backup.selection))
        }
        _ => (Source::Cluster(Cluster::connect(&args.ends.source()).await?), None),
    };
    let (journal_namespace, timeout) = (args.journal_namespace.clone(), args.timeout);
    let mover = Mover { source, target, journal_namespace, timeout, progress: &bars };
    let selection = match saved {
        None if has_selection => selection(&args, &mover).await?,
        saved => saved,
    };
    let screen = Screen { args: &args, bars: &bars };
    if args.all_tenants {
        ensure!(!is_drawn, "a drawing is of one tenant's plan");
        return backup::all_tenants(&args, &mover, &screen).await;
    }
    match selection {
        Some(selection) if !args.resume && !args.abort => {
            let is_placeable =
                args.parent.is_none() || matches!(selection, Selection::Subtree { .. });
            ensure!(is_placeable, "--parent is for a subtree, and this backup is of {selection}");
            let request = Request {
                selection,
                purpose,
                parent: args.parent.clone(),
                consent: args.consent(),
            };
            start(&args, &mover, &screen, request).await
        }
        selection => recover(&args, &mover, &screen, selection).await,
    }
}

async fn selection(args: &Args, mover: &Mover<'_>) -> Result<Option<Selection>> {
    let Source::Cluster(source) = &mover.source else { return Ok(None) };
    let top = match (&args.top, &args.tenant) {
        (Some(top), _) => top.clone(),
        (None, Some(tenant)) => mover.root_of(tenant).await?,
        (None, None) => {
            let namespace =
                args.namespace.clone().unwrap_or_else(|| source.default_namespace().into());
            return Ok(Some(Selection::ClusterApi {
                namespace: (!args.all_namespaces).then_some(namespace),
            }));
        }
    };
    Ok(Some(Selection::Subtree { top, tenant: args.tenant.clone() }))
}

async fn start(
    args: &Args,
    mover: &Mover<'_>,
    screen: &Screen<'_>,
    request: Request,
) -> Result<ExitCode> {
    if let Some(path) = &args.ends.to_directory {
        directory::check_vacant(path)?;
        let (outcome, plan) = backup::save(args, mover, request, path).await?;
        screen.plan(&plan)?;
        return screen.conclude(outcome, &plan.request, Some(&plan));
    }

    let plan = async || mover.plan_with(request.clone(), args.options()).await;
    let mut draft = plan().await?;
    screen.plan(&draft.plan)?;
    if mover.target.is_none() {
        note("No target is given, so none has been checked");
    }
    let mut is_agreed = args.yes;
    loop {
        if let Some(outcome) = Outcome::short_of_writing(&draft.plan, args.dry_run) {
            return screen.conclude(outcome, &request, Some(&draft.plan));
        }
        if is_agreed {
            break;
        }
        screen.plan_for_question(&draft.plan)?;
        confirm(request.purpose, &screen.subject(&request))?;
        // Plan again, since any time may have passed and the user agreed only to the plan shown.
        let shown = std::mem::replace(&mut draft, plan().await?);
        is_agreed = !shown.plan.is_outgrown_by(&draft.plan);
        if !is_agreed {
            screen.plan(&draft.plan)?;
            note("There is more to carry than when you were asked");
        }
    }
    let Finished { request, plan } = mover.begin(draft).await?;
    screen.conclude(Outcome::Done, &request, plan.as_ref())
}

fn confirm(purpose: Purpose, selection: &str) -> Result<()> {
    let mut answer = String::new();
    match purpose {
        Purpose::Move => write!(
            io::stderr(),
            "Move {selection}, and delete from the source what is moved? [y/N] "
        )?,
        _ => write!(io::stderr(), "Create {selection} on the target? [y/N] ")?,
    }
    ensure!(
        io::stdin().read_line(&mut answer)? > 0,
        "nobody has answered, so nothing is written; add --yes"
    );
    ensure!(
        ["y", "yes"].contains(&&*answer.trim().to_lowercase()),
        "cancelled, and nothing is written"
    );
    Ok(())
}

/// Resumes or aborts a move. The request is in the journal, and any given arguments must match it.
async fn recover(
    args: &Args,
    mover: &Mover<'_>,
    screen: &Screen<'_>,
    given: Option<Selection>,
) -> Result<ExitCode> {
    let is_meant = |request: &Request| {
        let is_selected = match (&given, &request.selection) {
            (Some(Selection::Subtree { top, .. }), Selection::Subtree { top: theirs, .. }) => {
                top == theirs
            }
            (given, theirs) => given.as_ref().is_none_or(|given| given == theirs),
        };
        let is_for_the_same = args.purpose() == request.purpose
            || (args.purpose(), request.purpose) == (Purpose::Move, Purpose::Copy);
        is_selected && is_for_the_same && (args.parent.is_none() || args.parent == request.parent)
    };
    if args.abort {
        let request = mover.abort(is_meant, args.consent()).await.context("cannot abort")?;
        return screen.conclude(Outcome::Aborted, &request, None);
    }
    let Finished { request, plan } = mover
        .resume_with(is_meant, args.consent(), args.options())
        .await
        .context("cannot resume")?;
    screen.conclude(Outcome::Done, &request, plan.as_ref())
}
