//! Tries the workloads' Pods and claims by dry run, which stores nothing.

use anyhow::{Context, Result, ensure};
use coppice_client::{ApiError, Cluster};
use coppice_mover::{DryRun, Plan, Target};
use serde_json::Value;
use tokio::time::Instant;

use crate::{
    Mover,
    copy::is_lag,
    refuse,
    side::{Side, back_off, collection, concurrently, never, persist},
};

/// Whether a 403 comes from RBAC, and not from admission.
fn is_about_the_caller(message: &str) -> bool {
    ["cannot impersonate resource", "cannot create resource"].iter().any(|it| message.contains(it))
}

impl Side<'_> {
    async fn try_out(
        self,
        dry_run: &DryRun,
        may_pass: fn(u16, &str) -> bool,
    ) -> Result<Value, ApiError> {
        let path = collection(&dry_run.place).with("dryRun", "All");
        let send = async |cluster: &Cluster| {
            persist(may_pass, async || cluster.create(path.clone(), &dry_run.manifest).await).await
        };
        // Policies often exempt administrators, so ask as the controller will, where that is allowed.
        let Some(controller) = dry_run.creator() else { return send(self.cluster).await };
        match send(&self.cluster.impersonating(&controller, &[])).await {
            Err(ApiError::Refused { code: 403, message }) if is_about_the_caller(&message) => {
                send(self.cluster).await
            }
            answer => answer,
        }
    }
}

impl Mover<'_> {
    /// Asks the source, which already has the team's own rules, before anything is on the target.
    pub(super) async fn try_in_source(&self, plan: &mut Plan) -> Result<()> {
        let Some(source) = self.source() else { return Ok(()) };
        let ask = async |dry_run: DryRun| Ok((source.try_out(&dry_run, never).await, dry_run));
        for (answer, dry_run) in concurrently(plan.dry_runs(), ask).await? {
            if let Err(ApiError::Refused { message, .. }) = answer {
                plan.refused_in_source(&dry_run, &message);
            }
        }
        Ok(())
    }

    /// Lists the target after the copy. If there are workloads, first waits until their namespaces
    /// have inherited their rights and limits.
    pub(super) async fn read_arrivals(
        &self,
        plan: &Plan,
        id: &coppice_api::Name,
    ) -> Result<Target> {
        let (began, has_workloads, mut attempt) = (Instant::now(), plan.has_workloads(), 0);
        loop {
            let arrived = self.read_target(plan, id).await?;
            let (lacking, awaited) = (plan.lacking_in(&arrived), || plan.awaited_in(&arrived));
            let Some(obstacle) =
                lacking.first().cloned().or_else(|| has_workloads.then(awaited)?)
            else {
                return Ok(arrived);
            };
            if began.elapsed() >= self.timeout {
                refuse("the team could not run on the target", lacking)?;
            }
            ensure!(
                began.elapsed() < self.timeout,
                "timed out after {:?}: {obstacle}; see `coppice doctor` there, or add --accept-changes",
                self.timeout
            );
            self.progress.wait_for(&obstacle);
            back_off(attempt).await;
            attempt += 1;
        }
    }

    /// Fails unless the target admits every workload's Pod and claims, and has quota for them all.
    pub(super) async fn try_on_target(&self, plan: &Plan, arrived: &Target) -> Result<()> {
        let (target, mut dry_runs) = (self.target()?, plan.dry_runs());
        dry_runs.retain(|dry_run| !dry_run.is_stored_in(arrived));
        self.progress.begin("Trying the workloads", Some(dry_runs.len()));
        let ask = async |mut dry_run: DryRun| {
            let answer = target.try_out(&dry_run, is_lag).await;
            self.progress.advance();
            match answer {
                Ok(completed) => dry_run.manifest = completed,
                Err(ApiError::Refused { message, .. }) if dry_run.is_moot(&message) => {}
                Err(ApiError::Refused { message, .. }) => {
                    return Ok(Err(dry_run.failure(&message)));
                }
                Err(silence) => {
                    return Err(silence).context("cannot try the workloads on the target");
                }
            }
            Ok(Ok(dry_run))
        };
        let (mut admitted, mut failures) = (Vec::new(), Vec::new());
        for answer in concurrently(dry_runs, ask).await? {
            answer.map_or_else(|failure| failures.push(failure), |it| admitted.push(it));
        }
        failures.extend(arrived.exceeded_quotas(&admitted));
        failures.sort();
        refuse("the team could not run on the target", failures)
    }
}
