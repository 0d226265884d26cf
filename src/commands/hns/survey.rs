//! Reads the forest as the controller has recorded it.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{Anchor, AnchorState, Condition, Hierarchy, Name, Resource};
use coppice_client::{ApiError, Cluster, Detail};
use futures_util::{StreamExt, stream};
use serde::Serialize;
use tokio::try_join;

use crate::cli::{
    output::warn,
    read::{Named, PARALLEL_READS, is_forbidden, list},
};

#[derive(Debug, Default, Serialize)]
pub struct Survey(BTreeMap<Name, Entry>);

#[derive(Debug, Default, Serialize)]
pub struct Entry {
    pub children: BTreeSet<Name>,
    pub subnamespaces: BTreeSet<Name>,
    pub conditions: Vec<Condition>,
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
            let found: Vec<_> = reads.buffered(PARALLEL_READS).collect().await;
            for (name, found) in level.iter().zip(found) {
                match found {
                    Ok((hierarchies, anchors)) => survey.add(hierarchies, anchors),
                    Err(error) if is_forbidden(&error) && !roots.contains(name) => {
                        warn(&format!("you may not see what is below namespace {name:?}"));
                    }
                    Err(error) => return Err(error),
                }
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

    pub fn into_names(self) -> BTreeSet<Name> {
        self.0.into_keys().collect()
    }

    /// Only `roots` and their descendants.
    pub fn narrowed_to(mut self, roots: &[Name]) -> Self {
        let (mut kept, mut waiting) = (BTreeMap::new(), roots.to_vec());
        while let Some(name) = waiting.pop() {
            if let Some(entry) = self.0.remove(&name) {
                waiting.extend(entry.children.iter().cloned());
                kept.insert(name, entry);
            }
        }
        Self(kept)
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
