//! Asking a cluster what the user may do. A review stores nothing.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use coppice_api::{Name, Resource};
use coppice_client::Path;
use coppice_mover::Right;
use serde_json::{Value, json};

use crate::side::{Side, concurrently, never, persist};

/// From the widest right down, so that an administrator costs one request.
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
    let (plural, kind) = ("selfsubjectaccessreviews", "SelfSubjectAccessReview");
    let reviews = Path::of(&Resource::new("authorization.k8s.io", "v1", plural, kind), None);
    let review = async |right: Right| {
        let Right { resource, subresource, verb, namespace } = &right;
        let question = json!({"spec": {"resourceAttributes": {
            "verb": verb, "namespace": namespace,
            "group": resource.group, "resource": resource.plural, "subresource": subresource,
        }}});
        let answer =
            (persist(never, async || side.cluster.create(reviews.clone(), &question).await).await)
                .with_context(|| format!("cannot check your rights in the {}", side.role))?;
        Ok((answer.pointer("/status/allowed") != Some(&Value::Bool(true))).then_some(right))
    };
    Ok(concurrently(rights, review).await?.into_iter().flatten().collect())
}
