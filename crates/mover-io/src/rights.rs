//! Checks the user's permissions with access reviews, which store nothing.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use coppice_api::{Name, Resource};
use coppice_client::Action;
use coppice_mover::Right;

use crate::side::{Side, concurrently, never, persist};

/// Returns the rights that the user lacks. The widest are checked first, so that a cluster
/// administrator needs only one request.
pub(crate) async fn lacking(side: Side<'_>, rights: BTreeSet<Right>) -> Result<BTreeSet<Right>> {
    let everywhere = |right: &Right| Right { namespace: Name::default(), ..right.clone() };
    let all = Right::new("*", &Resource::new("*", "", "*", ""), &Name::default());
    if rights.is_empty() || denied(side, [all]).await?.is_empty() {
        return Ok(BTreeSet::new());
    }
    let narrower = denied(side, rights.iter().map(everywhere).collect::<BTreeSet<Right>>()).await?;
    denied(side, rights.into_iter().filter(|right| narrower.contains(&everywhere(right)))).await
}

async fn denied(
    side: Side<'_>,
    rights: impl IntoIterator<Item = Right>,
) -> Result<BTreeSet<Right>> {
    let review = async |right: Right| {
        let Right { resource, subresource, verb, namespace } = &right;
        let action = Action::new(verb, &resource.group_resource())
            .in_namespace(namespace)
            .on_subresource(subresource);
        let is_allowed = (persist(never, async || side.cluster.allows(None, action.clone()).await)
            .await)
            .with_context(|| format!("cannot check your rights in the {}", side.role))?;
        Ok((!is_allowed).then_some(right))
    };
    Ok(concurrently(rights, review).await?.into_iter().flatten().collect())
}
