//! Creates the objects on the target, one dependency layer at a time.

use anyhow::{Context, Result, bail, ensure};
use coppice_mover::{CopyBatch, CopyItem, Delivery, Object};
use tokio::time::Instant;

use crate::{
    Mover,
    side::{Side, back_off, collection, concurrently, for_writing, never, object, path, persist},
};

/// How many times a write is tried when it conflicts with one of the target's controllers.
const ROUNDS: u32 = 8;

impl Mover<'_> {
    pub(super) async fn copy(&self, batch: &mut CopyBatch<'_>) -> Result<()> {
        let (target, layers) = (self.target()?, batch.layers());
        self.progress.begin("Copying", Some(layers.iter().map(Vec::len).sum()));
        let mut unfinished = Vec::new();
        for layer in layers {
            let send = async |copy_item| {
                let stored = deliver(target, batch, copy_item).await?;
                let is_unfinished = batch.looks_ahead(copy_item);
                if !is_unfinished {
                    finish(target, batch, copy_item, &stored).await?;
                }
                self.progress.advance();
                Ok((copy_item, stored.uid.clone(), is_unfinished.then_some(stored)))
            };
            for (copy_item, uid, stored) in concurrently(layer.iter().copied(), send).await? {
                batch.record(copy_item, uid);
                unfinished.extend(stored.map(|stored| (copy_item, stored)));
            }
            for copy_item in layer.into_iter().filter(|copy_item| copy_item.must_be_ready()) {
                self.await_readiness(target, copy_item).await?;
            }
        }
        concurrently(&unfinished, async |(copy_item, stored)| {
            finish(target, batch, *copy_item, stored).await
        })
        .await?;
        concurrently(&batch.stale(), async |removal| target.remove(removal).await).await.map(drop)
    }

    async fn await_readiness(&self, target: Side<'_>, copy_item: CopyItem<'_>) -> Result<()> {
        let (began, place) = (Instant::now(), copy_item.object.place());
        for attempt in 0.. {
            let stored = target.read(&copy_item.object.kind, &place).await?;
            let stored = stored.with_context(|| format!("{place} has gone from the target"))?;
            let Some(obstacle) = stored.unreadiness() else { break };
            ensure!(
                began.elapsed() < self.timeout,
                "timed out after {:?}: {obstacle}",
                self.timeout
            );
            self.progress.wait_for(&obstacle);
            back_off(attempt / 4).await;
        }
        Ok(())
    }
}

/// Whether an error may only mean that a new CRD, ServiceAccount or quota is not in effect yet.
pub(crate) fn is_lag(code: u16, message: &str) -> bool {
    code == 404
        || code == 403
            && ["service account", "status unknown"].iter().any(|it| message.contains(it))
}

/// Creates or replaces one object, and returns it as the target has stored it.
async fn deliver(
    target: Side<'_>,
    batch: &CopyBatch<'_>,
    copy_item: CopyItem<'_>,
) -> Result<Object> {
    let (place, kind) = (batch.place(copy_item), &copy_item.object.kind);
    let mut theirs = batch.surveyed(copy_item).cloned();
    for _ in 0..ROUNDS {
        let written = match theirs.as_ref().map(|theirs| (batch.meet(copy_item, theirs), theirs)) {
            Some((Delivery::Done, stored)) => return Ok(stored.clone()),
            Some((Delivery::Taken, _)) => bail!(
                "someone else has created {place} on the target; delete it there, or keep theirs with --discard {}",
                place.to_string().replace(' ', "/")
            ),
            Some((Delivery::Replace(manifest), _)) => {
                persist(never, async || {
                    target.cluster.update(for_writing(path(&place)), &manifest).await
                })
                .await
            }
            None => {
                let (path, manifest) = (for_writing(collection(&place)), batch.manifest(copy_item));
                persist(is_lag, async || target.cluster.create(path.clone(), &manifest).await).await
            }
        };
        let error = match written {
            Ok(stored) => return object(kind, stored),
            Err(error) => error,
        };
        let is_fixed = error.code() == Some(422);
        if let Some(removal) = theirs.as_ref().filter(|_| is_fixed).and_then(|it| batch.remake(it))
        {
            target.remove(&removal).await?;
            theirs = None;
            continue;
        }
        // Check whether it exists, since a retried create can fail on a node port or a quota before
        // it fails with AlreadyExists.
        let was_absent = theirs.is_none();
        theirs = target.read(kind, &place).await?;
        ensure!(
            theirs.is_some() && (was_absent || error.code() == Some(409)),
            "the target does not take {place}: {error}"
        );
    }
    bail!("{place} keeps changing on the target")
}

async fn finish(
    target: Side<'_>,
    batch: &CopyBatch<'_>,
    copy_item: CopyItem<'_>,
    stored: &Object,
) -> Result<()> {
    let place = batch.place(copy_item);
    let steps = [
        ("owners", path(&place), CopyBatch::owners_patch as fn(_, _, &Object) -> _),
        ("references", path(&place), CopyBatch::references_patch),
        ("status", path(&place).join("status"), CopyBatch::status_patch),
        ("managedFields", path(&place), CopyBatch::managers_patch),
    ];
    let mut latest = None;
    for (part, path, patch) in steps {
        if let Some(patch) = patch(batch, copy_item, latest.as_ref().unwrap_or(stored)) {
            let written = (target.patch(path, &patch).await)
                .with_context(|| format!("the target does not take the {part} of {place}"))?;
            latest = Some(object(&stored.kind, written)?);
        }
    }
    Ok(())
}
