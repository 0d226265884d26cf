//! Searches the rest of the source for references to what a move takes away.

use anyhow::Result;
use coppice_api::Resource;
use coppice_client::{ApiError, Detail, Path};
use coppice_mover::{Plan, Referents};

use crate::{
    Mover,
    side::{concurrently, persist},
};

impl Mover<'_> {
    /// Adds a note for each. Objects are searched as they arrive, so the cluster is never in memory.
    pub(super) async fn note_references(&self, plan: &mut Plan) -> Result<()> {
        let Some((source, referents)) = self.source().zip(plan.referents()) else { return Ok(()) };
        self.progress.begin("Looking for references", None);
        plan.note_references(&referents);
        let search = async |resource: Resource| {
            let list = async || {
                let mut notes = Vec::new();
                let each = |object| notes.extend(referents.search(&resource, &object));
                source
                    .cluster
                    .list(Path::of(&resource, None), Detail::Whole, each)
                    .await
                    .map(|_| notes)
            };
            Ok(match persist(|code, _| code == 410, list).await {
                Ok(notes) => notes,
                Err(ApiError::Refused { code: 404, .. }) => Vec::new(),
                Err(_) => vec!["some kinds cannot be listed in every namespace, so not every reference is found".into()],
            })
        };
        let kinds = Referents::kinds(&source.catalog(&plan.kinds()).await?);
        concurrently(kinds, search).await?.into_iter().flatten().for_each(|note| plan.note(note));
        Ok(())
    }
}
