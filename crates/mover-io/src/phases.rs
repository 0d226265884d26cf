//! Runs a move through its phases, from creating its journal to deleting it.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use coppice_api::json::text;
use coppice_client::{Detail, Path};
use coppice_mover::{
    Consent, DeletionScope, Hold, Journal, Options, Pattern, Phase, Plan, Purpose, Request, Target,
};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{
    Draft, Mover, Source,
    journals::Kept,
    refuse,
    side::{Side, back_off, concurrently, never, path, persist},
};

/// The result of a completed move.
pub struct Finished {
    /// The request, as the journal recorded it.
    pub request: Request,
    /// The plan that was carried out, or `None` if the move was resumed after its commit.
    pub plan: Option<Plan>,
}

impl Mover<'_> {
    /// Creates the journal and carries out the plan. Fails without writing if it has blockers.
    pub async fn begin(&self, draft: Draft) -> Result<Finished> {
        refuse(
            "the plan cannot be carried out",
            draft.plan.blockers.iter().map(|it| it.message.clone()),
        )?;
        let mut journal =
            Journal::new(draft.id, draft.plan.request.clone(), self.target()?.identity().await?);
        journal.options = draft.plan.options.clone();
        let kept = self.journals()?.begin(journal).await?;
        self.advance(kept, draft.target.map(|target| (draft.plan, target))).await
    }

    /// Finishes the interrupted move that `is_meant` selects, adding `consent` to its request.
    pub async fn resume(
        &self,
        is_meant: impl Fn(&Request) -> bool,
        consent: Consent,
    ) -> Result<Finished> {
        self.resume_with(is_meant, consent, Options::default()).await
    }

    /// Works like [`Mover::resume`], with further arguments.
    pub async fn resume_with(
        &self,
        is_meant: impl Fn(&Request) -> bool,
        consent: Consent,
        options: Options,
    ) -> Result<Finished> {
        let mut kept = self.find(is_meant).await?;
        let only = &kept.journal.options.only;
        ensure!(
            options.only.is_empty() || options.only == *only,
            "it was begun with another --only"
        );
        ensure!(
            kept.journal.phase != Phase::Aborting,
            "it is being undone; finish that with --abort"
        );
        self.check_identity(&kept.journal).await?;
        self.amend(self.source(), &mut kept.journal, consent, options).await?;
        self.journals()?.save(&mut kept).await?;
        self.advance(kept, None).await
    }

    /// Undoes the uncommitted move that `is_meant` selects, and returns its request. The source is
    /// unpaused first, so that it runs again even if the target is unreachable.
    pub async fn abort(
        &self,
        is_meant: impl Fn(&Request) -> bool,
        consent: Consent,
    ) -> Result<Request> {
        let (journals, mut kept) = (self.journals()?, self.find(is_meant).await?);
        ensure!(
            matches!(kept.journal.phase, Phase::Copying | Phase::Aborting),
            "it has been committed, and the target has taken over; finish it with --resume"
        );
        kept.journal.phase = Phase::Aborting;
        journals.save(&mut kept).await?;
        self.release_source(&mut kept).await?;
        self.check_identity(&kept.journal)
            .await
            .context("the source runs again, but the target is not cleared")?;
        self.amend(Some(self.target()?), &mut kept.journal, consent, Options::default()).await?;
        let scope = DeletionScope::Created(&kept.journal.id);
        self.clear(self.target()?, &kept.journal, scope).await?;
        journals.close(&kept).await?;
        Ok(kept.journal.request)
    }

    async fn find(&self, is_meant: impl Fn(&Request) -> bool) -> Result<Kept> {
        let journals = self.journals()?;
        let (mut meant, others): (Vec<Kept>, Vec<Kept>) =
            journals.all().await?.into_iter().partition(|kept| is_meant(&kept.journal.request));
        let describe = |kept: &Kept| kept.journal.request.selection.to_string();
        if meant.len() > 1 {
            refuse("several are under way, so say which", meant.iter().map(describe))?;
        }
        let Some(kept) = meant.pop() else {
            refuse(
                "none with these arguments is under way, but these are",
                others.iter().map(describe),
            )?;
            let (role, namespace) = (journals.side.role, journals.namespace);
            bail!(
                "none is under way: the {role} has no journal in {namespace:?}, so it has ended or never began"
            );
        };
        Ok(kept)
    }

    /// Adds further choices to a move, unless a new one names no object in `side`, or in the backup.
    async fn amend(
        &self,
        side: Option<Side<'_>>,
        journal: &mut Journal,
        consent: Consent,
        options: Options,
    ) -> Result<()> {
        let patterns = |consent: &Consent, options: &Options| -> Vec<Pattern> {
            [&*consent.discard, &consent.controllers_stopped, &options.skip_pod_check].concat()
        };
        let (known, mut added) =
            (patterns(&journal.request.consent, &journal.options), patterns(&consent, &options));
        added.retain(|pattern| !known.contains(pattern));
        let listed;
        let objects = match (side.filter(|_| !added.is_empty()), &self.source) {
            (Some(side), _) => {
                let namespaces = |found: &_| {
                    Some(&journal.request.selection.namespaces(found)? | &journal.namespaces)
                };
                listed = side.survey(&side.catalog(&journal.kinds).await?, namespaces).await?;
                &*listed.objects
            }
            (None, Source::Backup(saved)) => &*saved.objects,
            (None, Source::Cluster(_)) => &[],
        };
        added.retain(|pattern| !objects.iter().any(|object| pattern.matches(object)));
        refuse(
            "these match no object; give a kind or its plural in full",
            added.iter().map(Pattern::to_string),
        )?;
        journal.request.consent.extend(consent);
        journal.options.skip_pod_check.extend(options.skip_pod_check);
        Ok(())
    }

    async fn check_identity(&self, journal: &Journal) -> Result<()> {
        let is_the_same = self.target()?.identity().await? == journal.target;
        ensure!(
            is_the_same,
            "it was begun with another target, whose kube-system has the UID {}",
            journal.target
        );
        Ok(())
    }

    async fn advance(&self, mut kept: Kept, fresh: Option<(Plan, Target)>) -> Result<Finished> {
        let mut plan = None;
        if kept.journal.phase == Phase::Copying {
            let copied = self.copy_and_commit(&mut kept, fresh).await;
            plan =
                Some(copied.context(
                    "nothing is deleted yet; go on with --resume, or undo it with --abort",
                )?);
        }
        let finished = self.hand_over(&mut kept).await;
        finished
            .context("the target has everything, and only the clearing up is left for --resume")?;
        Ok(Finished { request: kept.journal.request, plan })
    }

    async fn copy_and_commit(
        &self,
        kept: &mut Kept,
        fresh: Option<(Plan, Target)>,
    ) -> Result<Plan> {
        let (plan, target) = self.settle(kept, fresh).await?;
        let Journal { request, options, kinds, id, source_holds, .. } = &kept.journal;
        let mut batch = plan.copy_batch(&target, source_holds);
        self.copy(&mut batch).await?;
        let arrived = self.read_arrivals(&plan, id).await?;
        refuse("the target does not have all that was sent", batch.discrepancies(&arrived))?;

        let (target_holds, mut to_delete) = (batch.holds(), Default::default());
        if request.purpose == Purpose::Move {
            self.try_on_target(&plan, &arrived).await?;
            let later = self.read_source(request.clone(), options.clone(), kinds).await?;
            let blockers = later.blockers.iter().map(|blocker| blocker.message.clone());
            refuse(
                "the source has changed since it was read",
                blockers.chain(plan.changes(&later)),
            )?;
            to_delete = later.to_delete();
        }
        let journal = &mut kept.journal;
        journal.source_holds.retain(|hold| !to_delete.contains_key(&hold.uid));
        (journal.phase, journal.target_holds, journal.doomed) =
            (Phase::Starting, target_holds, to_delete);
        self.journals()?.save(kept).await?;
        Ok(plan)
    }

    /// Pauses the source, and rereads it until its controllers have stopped.
    async fn settle(
        &self,
        kept: &mut Kept,
        fresh: Option<(Plan, Target)>,
    ) -> Result<(Plan, Target)> {
        let (mut first, mut surveyed) = fresh.unzip();
        let began = Instant::now();
        for attempt in 0.. {
            let journal = &mut kept.journal;
            let mut plan = match first.take() {
                Some(plan) => plan,
                None => {
                    self.read_source(
                        journal.request.clone(),
                        journal.options.clone(),
                        &journal.kinds,
                    )
                    .await?
                }
            };
            let blockers = |plan: &Plan| {
                let messages = plan.blockers.iter().map(|blocker| blocker.message.clone());
                refuse("the plan cannot be carried out", messages.collect::<BTreeSet<String>>())
            };
            blockers(&plan)?;
            let (holds, before) = (plan.holds(), journal.clone());
            journal.record(&plan, &holds);
            if *journal != before {
                self.journals()?.save(kept).await?;
            }

            let unpaused = holds.first().map(|hold| format!("{} does not stay paused", hold.place));
            let Some(obstacle) = unpaused.or_else(|| plan.commotion()) else {
                if let Some(target) = surveyed {
                    return Ok((plan, target));
                }
                let target = self.read_target(&plan, &kept.journal.id).await?;
                plan.check_target(&target);
                self.check_rivals(&mut plan, &target, &kept.journal.id).await?;
                return blockers(&plan).map(|()| (plan, target));
            };
            ensure!(
                attempt == 0 || began.elapsed() < self.timeout,
                "timed out after {:?}: {obstacle}",
                self.timeout
            );
            match self.source().filter(|_| !holds.is_empty()) {
                Some(source) => {
                    self.patch_held(source, "Pausing the source", &holds, |it| vec![it.taking()])
                        .await?
                }
                None => self.progress.wait_for(&obstacle),
            }
            back_off(attempt).await;
            surveyed = None;
        }
        bail!("the source does not come to rest")
    }

    async fn hand_over(&self, kept: &mut Kept) -> Result<()> {
        let journals = self.journals()?;
        if kept.journal.phase == Phase::Starting {
            let holds = std::mem::take(&mut kept.journal.target_holds);
            self.patch_held(self.target()?, "Starting the target", &holds, Hold::lifting).await?;
            concurrently(&holds, async |hold| forget_pause(self.target()?, hold).await).await?;
            kept.journal.phase = Phase::Clearing;
            journals.save(kept).await?;
        }
        self.release_source(kept).await?;
        if let Some(source) =
            self.source().filter(|_| kept.journal.request.purpose == Purpose::Move)
        {
            self.clear(source, &kept.journal, DeletionScope::Moved(&kept.journal.doomed)).await?;
        }
        journals.close(kept).await
    }

    /// Unpauses the source only once, so that a second abort cannot undo the team's later changes.
    async fn release_source(&self, kept: &mut Kept) -> Result<()> {
        let holds = std::mem::take(&mut kept.journal.source_holds);
        let Some(source) = self.source().filter(|_| !holds.is_empty()) else { return Ok(()) };
        self.patch_held(source, "Resuming the source", &holds, Hold::lifting).await?;
        self.journals()?.save(kept).await
    }

    async fn patch_held(
        &self,
        side: Side<'_>,
        step: &'static str,
        holds: &[Hold],
        patches: fn(&Hold) -> Vec<Value>,
    ) -> Result<()> {
        self.progress.begin(step, Some(holds.len()));
        let send = async |hold: &Hold| {
            for patch in patches(hold) {
                if let Err(error) = side.patch(path(&hold.place), &patch).await {
                    let current = side.get(path(&hold.place)).await?;
                    let is_gone = current.is_none_or(|it| *text(&it, "/metadata/uid") != *hold.uid);
                    ensure!(is_gone, "cannot change {} in the {}: {error}", hold.place, side.role);
                }
            }
            self.progress.advance();
            Ok(())
        };
        concurrently(holds, send).await.map(drop)
    }
}

/// Deletes the paused template from a workload's history, or `kubectl rollout undo` would stop it.
async fn forget_pause(target: Side<'_>, hold: &Hold) -> Result<()> {
    let Some(history) = hold.history() else { return Ok(()) };
    let folder = Path::of(&history, hold.place.namespace.as_deref());
    let forget = async || {
        let mut paused = Vec::new();
        let each = |revision: Value| paused.extend(hold.has_left(&revision).then_some(revision));
        target.cluster.list(folder.clone(), Detail::Whole, each).await?;
        for revision in &paused {
            target
                .cluster
                .delete(folder.clone().join(text(revision, "/metadata/name")), &json!({}))
                .await?;
        }
        Ok(())
    };
    persist(never, forget)
        .await
        .with_context(|| format!("cannot clear the history of {}", hold.place))
}
