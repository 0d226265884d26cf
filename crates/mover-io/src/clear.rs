//! Deletes a move's objects from one cluster, after checking that nothing would be lost.

use anyhow::{Context, Result, bail, ensure};
use coppice_client::ApiError;
use coppice_mover::{DeletionPlan, DeletionScope, Journal, Object, Removal};
use serde_json::json;

use crate::{
    Mover, refuse,
    side::{Side, back_off, concurrently, object, path, persist},
};

/// How many times a delete is tried when it conflicts with other writes to the object.
const ROUNDS: u32 = 10;

impl Mover<'_> {
    /// Deletes the objects in `scope`. It lists them again first, since any time may have passed.
    pub(super) async fn clear(
        &self,
        side: Side<'_>,
        journal: &Journal,
        scope: DeletionScope<'_>,
    ) -> Result<()> {
        self.progress.begin("Looking for what to delete", None);
        let catalog = side.catalog(&journal.kinds).await?;
        let snapshot = side.survey(&catalog, |_| Some(journal.namespaces.clone())).await?;
        let deletion = match DeletionPlan::plan(snapshot, scope, &journal.request.consent) {
            Ok(deletion) => deletion,
            Err(losses) => {
                let advice =
                    "save and delete them yourself, or give them up with --discard KIND/NAME";
                return refuse(
                    &format!("clearing the {} would lose these, so {advice}", side.role),
                    losses,
                );
            }
        };
        let part = async |(place, patch): &(_, _)| {
            let written = side.patch(path(place), patch).await;
            written.with_context(|| format!("cannot change {place} in the {}", side.role))
        };
        concurrently(&deletion.partings, part).await?;

        self.progress.begin("Deleting", Some(deletion.layers.iter().map(Vec::len).sum()));
        for layer in &deletion.layers {
            concurrently(layer, async |it| side.remove(it).await.map(|()| self.progress.advance()))
                .await?;
        }
        Ok(())
    }
}

impl Side<'_> {
    pub(super) async fn remove(self, removal: &Removal) -> Result<()> {
        let (place, mut current) = (removal.object.place(), removal.object.clone());
        for round in 0..ROUNDS {
            ensure!(!removal.would_lose(&current), "{place} has changed since it was copied");
            let Err(error) = self.try_to_remove(removal, current).await else { return Ok(()) };
            let latest = self.read(&removal.object.kind, &place).await?;
            let Some(latest) = latest.filter(|it| it.uid == removal.object.uid) else {
                return Ok(());
            };
            if error.downcast_ref().and_then(ApiError::code) != Some(409) {
                return Err(error.context(format!("cannot delete {place} in the {}", self.role)));
            }
            current = latest;
            back_off(round / 2).await;
        }
        bail!("{place} keeps changing in the {}; is its controller running?", self.role)
    }

    async fn try_to_remove(self, removal: &Removal, mut current: Object) -> Result<()> {
        let path = path(&current.place());
        if let Some(patch) = removal.preparation(&current) {
            current = object(&current.kind, self.patch(path.clone(), &patch).await?)?;
        }
        if !current.is_terminating() {
            let options = json!({"preconditions": removal.preconditions(&current), "propagationPolicy": removal.propagation()});
            // The webhook may not have seen the removal of the subnamespace annotations yet.
            let is_lag = |code: u16, message: &str| code == 403 && message.contains("subnamespace");
            persist(is_lag, async || self.cluster.delete(path.clone(), &options).await).await?;
        }
        Ok(())
    }
}
