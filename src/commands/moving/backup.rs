//! Backs up one selection, or every tenant.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use coppice_api::Name;
use coppice_mover::{Consent, Plan, Purpose, Request, Selection};
use coppice_mover_io::Mover;
use serde_json::json;

use super::{
    Args, directory,
    show::{Document, Outcome, Screen},
};
use crate::cli::output::warn;

/// Plans a backup, and writes it unless the plan is blocked or this is a dry run.
pub async fn save(
    args: &Args,
    mover: &Mover<'_>,
    request: Request,
    path: &Path,
) -> Result<(Outcome, Plan)> {
    let (plan, changes) = mover.plan_backup(request).await?;
    changes.iter().for_each(|change| warn(&format!("{change} while the backup was being read")));
    let outcome = Outcome::short_of_writing(&plan, args.dry_run).unwrap_or(Outcome::Done);
    if outcome == Outcome::Done {
        (directory::write(path, &plan, &args.ends.encrypt_to))
            .with_context(|| format!("cannot write the backup to {}", path.display()))?;
    }
    Ok((outcome, plan))
}

/// Makes a backup of each outermost tenant. One that is blocked does not stop the others.
pub async fn all_tenants(args: &Args, mover: &Mover<'_>, screen: &Screen<'_>) -> Result<ExitCode> {
    let folder = args.ends.to_directory.as_ref().context("say where to: --to-directory DIR")?;
    directory::check_vacant(folder)?;
    let tenants = mover.tenants().await?;
    ensure!(!tenants.is_empty(), "the cluster has no tenant to back up");
    let (mut saved, mut documents, mut blocked) =
        (BTreeSet::<Name>::new(), BTreeMap::new(), Vec::new());
    for (name, top) in tenants {
        // A nested tenant is in the backup of the one around it, unless its root is misplaced.
        if saved.contains(&name) {
            continue;
        }
        let selection = Selection::Subtree { top, tenant: Some(name.clone()) };
        let request = Request {
            selection,
            purpose: Purpose::Backup,
            parent: None,
            consent: Consent::default(),
        };
        let (outcome, plan) = save(args, mover, request, &folder.join(&*name)).await?;
        let report = plan.report();
        blocked
            .extend(report.blockers.iter().map(|it| format!("\n  tenant {name}: {}", it.message)));
        if outcome != Outcome::Blocked {
            saved.extend(
                report.objects.iter().filter(|it| **it.kind == *"Tenant").map(|it| it.name.clone()),
            );
            let verb = if args.dry_run { "Would back up" } else { "Backed up" };
            screen.say(&format!("{verb} tenant {name}"))?;
        }
        if args.output.is_some() {
            documents.insert(name, json!(Document { outcome, report: Some(report) }));
        }
    }
    let outcome = match (blocked.is_empty(), args.dry_run) {
        (false, _) => Outcome::Blocked,
        (true, true) => Outcome::Planned,
        (true, false) => Outcome::Done,
    };
    screen.data(&json!({"outcome": outcome, "tenants": documents}))?;
    ensure!(blocked.is_empty(), "these are not backed up:{}", blocked.concat());
    Ok(ExitCode::SUCCESS)
}
