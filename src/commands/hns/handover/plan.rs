//! Works out the remaining steps from the cluster's state alone.
//!
//! Deleting an anchor deletes its namespace only while the namespace's annotation names that
//! anchor's parent. So the annotation always changes first, and never to a terminating anchor.

use anyhow::{Context, Result, bail, ensure};
use coppice_api::{Anchor, AnchorSpec, Hierarchy, HierarchySpec, Name, is_dns_label, keys};
use coppice_client::Cluster;
use jiff::Timestamp;
use serde_json::Value;

use crate::cli::{
    read::{self, Named, anchor_path, hierarchy_path, namespace_path, typed},
    retry::{Backoff, CATCH_UP},
};

/// The annotation that names the parent whose anchor is still to be deleted, for a rerun to find.
pub const PREVIOUS_PARENT: &str = "coppice.dev/previous-parent";

pub enum Goal {
    Reparent(Name),
    Adopt(Name),
    Release,
}

pub enum Step {
    /// Sets or removes the parent and previous-parent annotations in one patch.
    Annotate {
        parent: Option<Name>,
        previous: Option<Name>,
    },
    CreateAnchor {
        parent: Name,
        spec: AnchorSpec,
        expires_at: Option<Timestamp>,
    },
    DeleteAnchor {
        parent: Name,
        uid: String,
    },
    ForgetPrevious,
}

/// The namespace that is being reparented, adopted or released.
#[derive(Clone)]
pub struct Subject {
    pub name: Name,
    pub object: Value,
    pub parent: Option<Name>,
    previous: Option<Name>,
    is_managed: bool,
}

impl Subject {
    pub async fn read(cluster: &Cluster, name: &Name) -> Result<Self> {
        let object = (cluster.get(namespace_path(name)).await?)
            .with_context(|| format!("namespace {name:?} not found"))?;
        let Named { metadata } = typed(&object)?;
        ensure!(metadata.deletion_timestamp.is_none(), "namespace {name:?} is being deleted");
        let named_by = |key: &str| Name::non_empty(metadata.annotations.get(key)?);
        let (parent, previous) = (named_by(keys::SUBNAMESPACE_OF), named_by(PREVIOUS_PARENT));
        let is_managed = metadata.labels.contains_key(keys::INCLUDED_NAMESPACE);
        Ok(Self { name: name.clone(), object, parent, previous, is_managed })
    }

    pub async fn plan(&self, cluster: &Cluster, goal: &Goal) -> Result<Vec<Step>> {
        let name = &self.name;
        match (goal, &self.parent) {
            (Goal::Reparent(_), None) => bail!(
                "namespace {name:?} is not a subnamespace; move it with `set --parent`, or `adopt` it"
            ),
            (Goal::Adopt(target), Some(parent)) if parent != target => {
                bail!("namespace {name:?} is a subnamespace of {parent:?}; move it with `reparent`")
            }
            (Goal::Reparent(target) | Goal::Adopt(target), _) => {
                self.anchor_in(cluster, target).await
            }
            (Goal::Release, _) => self.release(cluster).await,
        }
    }

    async fn anchor_in(&self, cluster: &Cluster, target: &Name) -> Result<Vec<Step>> {
        ensure!(self.is_managed, "namespace {:?} is not managed by HNC", self.name);
        ensure!(*target != self.name, "namespace {target:?} cannot be its own parent");
        let destination = read::namespace(cluster, target).await?.unwrap_or_default();
        ensure!(destination.deletion_timestamp.is_none(), "namespace {target:?} is being deleted");
        let is_anchored = self.lasting_anchor(cluster, Some(target)).await?.is_some();
        let leaving = self.parent.as_ref().filter(|&parent| parent != target);
        let old = self.lasting_anchor(cluster, leaving).await?;
        let leftover = self.leftover(cluster, Some(target)).await?;

        let mut creation = None;
        if !is_anchored {
            // An anchor's labels and annotations replace the HierarchyConfiguration's, so carry
            // them over.
            let spec = match old.as_ref().or(leftover.as_ref()) {
                Some(anchor) => anchor.spec.clone(),
                None => {
                    let HierarchySpec { labels, annotations, .. } = self.record(cluster).await?;
                    AnchorSpec { labels, annotations }
                }
            };
            let expires_at =
                old.as_ref().or(leftover.as_ref()).and_then(|it| it.metadata.expires_at());
            creation = Some(Step::CreateAnchor { parent: target.clone(), spec, expires_at });
        }

        let mut steps = Vec::new();
        if self.parent.as_ref() == Some(target) {
            steps.extend(creation.into_iter().chain(leftover.map(deletion)));
            steps.extend(self.previous.is_some().then_some(Step::ForgetPrevious));
        } else {
            // Delete the leftover anchor before overwriting the only annotation that records it.
            steps.extend(leftover.map(deletion));
            steps.push(Step::Annotate { parent: Some(target.clone()), previous: leaving.cloned() });
            steps.extend(creation.into_iter().chain(old.map(deletion)));
            steps.extend(leaving.map(|_| Step::ForgetPrevious));
        }
        Ok(steps)
    }

    async fn release(&self, cluster: &Cluster) -> Result<Vec<Step>> {
        let Some(parent) = &self.parent else {
            // An interrupted run may have left the anchor in the parent.
            let parent = Name::non_empty(&self.record(cluster).await?.parent);
            let anchor = self.anchor(cluster, parent.as_ref()).await?;
            return Ok(anchor.map(deletion).into_iter().collect());
        };
        let anchor = self.lasting_anchor(cluster, Some(parent)).await?;
        if self.is_managed {
            self.until_recorded(cluster, parent, anchor.as_ref()).await?;
        }
        let mut steps = Vec::from_iter(self.leftover(cluster, None).await?.map(deletion));
        steps.push(Step::Annotate { parent: None, previous: None });
        steps.extend(anchor.map(deletion));
        Ok(steps)
    }

    /// Waits until the HierarchyConfiguration matches the anchor, since it alone keeps the
    /// namespace in its tree once the annotation is gone.
    async fn until_recorded(
        &self,
        cluster: &Cluster,
        parent: &Name,
        anchor: Option<&Anchor>,
    ) -> Result<()> {
        let mut backoff = Backoff::new(CATCH_UP);
        loop {
            let HierarchySpec { parent: recorded, labels, annotations, .. } =
                self.record(cluster).await?;
            let lists = AnchorSpec { labels, annotations };
            if recorded == *parent && anchor.is_none_or(|anchor| anchor.spec == lists) {
                return Ok(());
            }
            ensure!(
                backoff.wait().await,
                "the HierarchyConfiguration of {:?} does not match its anchor yet; is the controller running?",
                self.name
            );
        }
    }

    async fn record(&self, cluster: &Cluster) -> Result<HierarchySpec> {
        let hierarchy: Option<Hierarchy> = read::get(cluster, hierarchy_path(&self.name)).await?;
        Ok(hierarchy.unwrap_or_default().spec)
    }

    async fn anchor(&self, cluster: &Cluster, parent: Option<&Name>) -> Result<Option<Anchor>> {
        match parent.filter(|parent| is_dns_label(parent)) {
            Some(parent) => read::get(cluster, anchor_path(parent, &self.name)).await,
            None => Ok(None),
        }
    }

    /// Gets the namespace's current or future anchor. Fails if that is terminating, since it would
    /// delete the namespace too.
    async fn lasting_anchor(
        &self,
        cluster: &Cluster,
        parent: Option<&Name>,
    ) -> Result<Option<Anchor>> {
        let anchor = self.anchor(cluster, parent).await?;
        if let (Some(anchor), Some(parent)) = (&anchor, parent) {
            ensure!(
                anchor.metadata.deletion_timestamp.is_none(),
                "anchor {:?} in {parent:?} is being deleted, and would take the namespace with it",
                self.name
            );
        }
        Ok(anchor)
    }

    /// Returns the anchor that an interrupted `reparent` left behind, unless it is needed again.
    async fn leftover(&self, cluster: &Cluster, target: Option<&Name>) -> Result<Option<Anchor>> {
        let is_wanted = |name: &Name| [self.parent.as_ref(), target].contains(&Some(name));
        self.anchor(cluster, self.previous.as_ref().filter(|name| !is_wanted(name))).await
    }
}

fn deletion(Anchor { metadata, .. }: Anchor) -> Step {
    Step::DeleteAnchor { parent: metadata.namespace.unwrap_or_default(), uid: metadata.uid }
}
