//! Creating the objects on the target, a layer at a time.

use anyhow::{Context, Result, bail, ensure};
use coppice_mover::{Consignment, Delivery, Object, Parcel};
use tokio::time::Instant;

use crate::{
    Mover,
    side::{Side, back_off, collection, concurrently, for_writing, never, object, path, persist},
};

/// How often a write may lose a race with one of the target's controllers.
const ROUNDS: u32 = 8;

impl Mover<'_> {
    pub(super) async fn copy(&self, consignment: &mut Consignment<'_>) -> Result<()> {
        let (target, layers) = (self.target()?, consignment.layers());
        self.progress.begin("Copying", Some(layers.iter().map(Vec::len).sum()));
        let mut unfinished = Vec::new();
        for layer in layers {
            let send = async |parcel| {
                let stored = deliver(target, consignment, parcel).await?;
                let is_unfinished = consignment.looks_ahead(parcel);
                if !is_unfinished {
                    finish(target, consignment, parcel, &stored).await?;
                }
                self.progress.advance();
                Ok((parcel, stored.uid.clone(), is_unfinished.then_some(stored)))
            };
            for (parcel, uid, stored) in concurrently(layer.iter().copied(), send).await? {
                consignment.record(parcel, uid);
                unfinished.extend(stored.map(|stored| (parcel, stored)));
            }
            for parcel in layer.into_iter().filter(|parcel| parcel.must_be_ready()) {
                self.await_readiness(target, parcel).await?;
            }
        }
        concurrently(&unfinished, async |(parcel, stored)| {
            finish(target, consignment, *parcel, stored).await
        })
        .await?;
        concurrently(&consignment.stale(), async |removal| target.remove(removal).await)
            .await
            .map(drop)
    }

    async fn await_readiness(&self, target: Side<'_>, parcel: Parcel<'_>) -> Result<()> {
        let (began, place) = (Instant::now(), parcel.object.place());
        for attempt in 0.. {
            let stored = target.read(&parcel.object.kind, &place).await?;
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

/// The server learns of a new CRD, account or quota a moment after it is stored.
fn is_lag(code: u16, message: &str) -> bool {
    code == 404
        || code == 403
            && ["service account", "status unknown"].iter().any(|it| message.contains(it))
}

/// Returns the object as the target has it.
async fn deliver(
    target: Side<'_>,
    consignment: &Consignment<'_>,
    parcel: Parcel<'_>,
) -> Result<Object> {
    let (place, kind) = (consignment.place(parcel), &parcel.object.kind);
    let mut theirs = consignment.surveyed(parcel).cloned();
    for _ in 0..ROUNDS {
        let written = match theirs.as_ref().map(|theirs| (consignment.meet(parcel, theirs), theirs))
        {
            Some((Delivery::Done, stored)) => return Ok(stored.clone()),
            Some((Delivery::Taken, _)) => bail!("someone else has created {place} on the target"),
            Some((Delivery::Replace(manifest), _)) => {
                persist(never, async || {
                    target.cluster.update(for_writing(path(&place)), &manifest).await
                })
                .await
            }
            None => {
                let (path, manifest) =
                    (for_writing(collection(&place)), consignment.manifest(parcel));
                persist(is_lag, async || target.cluster.create(path.clone(), &manifest).await).await
            }
        };
        let error = match written {
            Ok(stored) => return object(kind, stored),
            Err(error) => error,
        };
        let is_fixed = error.code() == Some(422);
        if let Some(removal) =
            theirs.as_ref().filter(|_| is_fixed).and_then(|it| consignment.remake(it))
        {
            target.remove(&removal).await?;
            theirs = None;
            continue;
        }
        // A create that is sent twice can fail on a port or a quota before it fails on its name.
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
    consignment: &Consignment<'_>,
    parcel: Parcel<'_>,
    stored: &Object,
) -> Result<()> {
    let place = consignment.place(parcel);
    let steps = [
        ("owners", path(&place), Consignment::owners_patch as fn(_, _, &Object) -> _),
        ("references", path(&place), Consignment::references_patch),
        ("status", path(&place).join("status"), Consignment::status_patch),
        ("managedFields", path(&place), Consignment::managers_patch),
    ];
    let mut latest = None;
    for (part, path, patch) in steps {
        if let Some(patch) = patch(consignment, parcel, latest.as_ref().unwrap_or(stored)) {
            let written = (target.patch(path, &patch).await)
                .with_context(|| format!("the target does not take the {part} of {place}"))?;
            latest = Some(object(&stored.kind, written)?);
        }
    }
    Ok(())
}
