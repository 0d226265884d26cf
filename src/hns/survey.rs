//! Reads the forest as the controller has recorded it.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{Anchor, AnchorState, Condition, Hierarchy, Metadata, Name, Resource};
use coppice_controller::{ApiError, Cluster, Detail, Path};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, de::DeserializeOwned};
use tokio::try_join;

const PARALLEL_READS: usize = 16;

#[derive(Debug, Default)]
pub struct Survey(BTreeMap<Name, Entry>);

#[derive(Debug, Default)]
pub struct Entry {
    pub children: BTreeSet<Name>,
    pub subnamespaces: BTreeSet<Name>,
    pub conditions: Vec<Condition>,
}

#[derive(Deserialize)]
struct Named {
    metadata: Metadata,
}

impl Entry {
    pub fn is_in_cycle(&self) -> bool {
        self.conditions.iter().any(|c| c.reason == "InCycle")
    }
}

impl Survey {
    /// Three lists, for those who may read the whole cluster.
    pub async fn of_cluster(cluster: &Cluster) -> Result<Self, ApiError> {
        let (namespaces, (hierarchies, anchors)) = try_join!(
            list::<Named>(cluster, Resource::namespaces(), None, Detail::Metadata),
            records(cluster, None),
        )?;
        let entries = namespaces.into_iter().map(|ns| (ns.metadata.name, Entry::default()));
        let mut survey = Self(entries.collect());
        survey.add(hierarchies, anchors);
        Ok(survey)
    }

    /// A level at a time, for those who have rights only in their own subtree.
    pub async fn below(cluster: &Cluster, roots: &[Name]) -> Result<Self, ApiError> {
        let (mut survey, mut level) = (Self::default(), roots.to_vec());
        while !level.is_empty() {
            (survey.0).extend(level.iter().map(|name| (name.clone(), Entry::default())));
            let reads = stream::iter(&level).map(|name| records(cluster, Some(name)));
            let found: Vec<_> = reads.buffer_unordered(PARALLEL_READS).try_collect().await?;
            for (hierarchies, anchors) in found {
                survey.add(hierarchies, anchors);
            }
            let children =
                level.iter().filter_map(|name| survey.get(name)).flat_map(|e| &e.children);
            level = children.filter(|&child| survey.get(child).is_none()).cloned().collect();
        }
        Ok(survey)
    }

    pub fn get(&self, name: &str) -> Option<&Entry> {
        self.0.get(name)
    }

    /// Where drawing starts: namespaces that are nobody's child, and the members of cycles.
    pub fn roots(&self) -> Vec<Name> {
        let children: BTreeSet<&Name> = self.0.values().flat_map(|e| &e.children).collect();
        let roots =
            (self.0.iter()).filter(|(name, entry)| !children.contains(name) || entry.is_in_cycle());
        roots.map(|(name, _)| name.clone()).collect()
    }

    fn add(&mut self, hierarchies: Vec<Hierarchy>, anchors: Vec<Anchor>) {
        for Hierarchy { metadata, status, .. } in hierarchies {
            if let Some(entry) = metadata.namespace.and_then(|ns| self.0.get_mut(&ns)) {
                entry.children.extend(status.children);
                entry.conditions = status.conditions;
            }
        }
        for Anchor { metadata, status, .. } in anchors {
            if let Some(entry) = metadata.namespace.and_then(|ns| self.0.get_mut(&ns))
                && status.status == Some(AnchorState::Ok)
            {
                // The anchor can be ready a moment before its parent's record has caught up.
                entry.children.insert(metadata.name.clone());
                entry.subnamespaces.insert(metadata.name);
            }
        }
    }
}

#[cfg(test)]
impl FromIterator<(Name, Entry)> for Survey {
    fn from_iter<I: IntoIterator<Item = (Name, Entry)>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}

async fn records(
    cluster: &Cluster,
    namespace: Option<&str>,
) -> Result<(Vec<Hierarchy>, Vec<Anchor>), ApiError> {
    try_join!(
        list(cluster, Resource::hierarchies(), namespace, Detail::Whole),
        list(cluster, Resource::anchors(), namespace, Detail::Whole),
    )
}

/// An object that cannot be read is left out, so that it cannot hide the rest.
async fn list<T: DeserializeOwned>(
    cluster: &Cluster,
    resource: Resource,
    namespace: Option<&str>,
    detail: Detail,
) -> Result<Vec<T>, ApiError> {
    let mut items = Vec::new();
    let each = |item| items.extend(serde_json::from_value(item));
    match cluster.list(Path::of(&resource, namespace), detail, each).await {
        Ok(_) => Ok(items),
        Err(ApiError::Refused { code: 404, .. }) => Err(ApiError::Refused {
            code: 404,
            message: format!(
                "this cluster has no {}; run `coppice install`",
                resource.group_resource()
            ),
        }),
        Err(error) => Err(error),
    }
}
