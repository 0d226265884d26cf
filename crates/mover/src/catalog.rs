//! The kinds that a cluster serves, and the namespaces in which to list each.

use std::{collections::BTreeMap, sync::Arc};

use coppice_api::json::{elements, text};
use coppice_api::{
    Resource,
    discovery::{self, ApiResource},
    keys,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cluster_api;

/// A kind at one version, with what discovery and its CRD say about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Kind {
    /// The group, version, plural and kind.
    pub resource: Resource,
    /// Whether the kind is namespaced, as opposed to cluster-scoped.
    pub namespaced: bool,
    /// Whether status is a subresource, and so needs a separate write.
    pub has_status: bool,
    /// Whether the kind is neither built into Kubernetes nor one of Coppice's.
    pub is_custom: bool,
    /// The keys of clusterctl's labels on the kind's CRD.
    pub labels: Vec<String>,
}

/// The namespaces in which a move lists a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Across the cluster: the kind is cluster-scoped, or unselected objects affect the move.
    Everywhere,
    /// Only in the selected namespaces.
    Selection,
}

/// The few fields of a CRD that a move needs, since a whole CRD can be large.
pub struct Definition {
    name: String,
    storage_version: String,
    labels: Vec<String>,
}

/// The kinds that one cluster serves, and the version at which a move reads each.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// Every served version of every kind, by apiVersion and kind.
    served: BTreeMap<(String, String), Arc<Kind>>,
    /// The version at which each kind is read, by group and plural.
    chosen: BTreeMap<(String, String), Arc<Kind>>,
    /// The group versions whose discovery has failed.
    pub unavailable: Vec<String>,
}

impl Definition {
    /// Extracts the name, the storage version and clusterctl's labels from a CRD.
    pub fn read(crd: &Value) -> Self {
        let is_stored = |version: &&Value| version.get("storage") == Some(&Value::Bool(true));
        let storage = elements(crd, "/spec/versions").iter().find(is_stored);
        let labels = crd.pointer("/metadata/labels").and_then(Value::as_object);
        let labels = labels.into_iter().flat_map(|labels| labels.keys());
        Self {
            name: text(crd, "/metadata/name").into(),
            storage_version: storage.map_or("", |version| text(version, "/name")).into(),
            labels: labels.filter(|key| key.starts_with(cluster_api::LABEL)).cloned().collect(),
        }
    }
}

impl Kind {
    pub(crate) fn id(&self) -> (&str, &str) {
        (&self.resource.group, &self.resource.kind)
    }

    pub(crate) fn is_coppices(&self) -> bool {
        keys::is_our_group(&self.resource.group)
    }

    /// Returns where to list the kind, or `None` if its objects belong to the cluster itself or are
    /// also served as another kind.
    fn reach(&self) -> Option<Reach> {
        match self.id() {
            ("", "Node")
            | ("events.k8s.io" | "apiextensions.k8s.io", _)
            | ("storage.k8s.io", "CSINode" | "VolumeAttachment") => None,
            cluster_api::CLUSTER | cluster_api::PROVIDER => Some(Reach::Everywhere),
            _ if !self.namespaced || self.is_coppices() => Some(Reach::Everywhere),
            _ => Some(Reach::Selection),
        }
    }
}

impl Catalog {
    /// Builds the catalog from aggregated discovery. A kind that cannot be listed, created and
    /// deleted has no objects to move, and is skipped.
    pub fn new(groups: &[Value], definitions: &[Definition]) -> Self {
        let definitions: BTreeMap<&str, &Definition> =
            definitions.iter().map(|definition| (&*definition.name, definition)).collect();
        let mut catalog = Self::default();
        for version in discovery::versions(groups) {
            if version.is_stale {
                catalog.unavailable.push(format!("{}/{}", version.group, version.version));
                continue;
            }
            for served in
                version.resources().filter(|it| it.supports(&["list", "create", "delete"]))
            {
                let name = served.resource.group_resource().to_string();
                catalog.add(served, definitions.get(&*name).copied());
            }
        }
        catalog
    }

    fn add(&mut self, served: ApiResource<'_>, definition: Option<&Definition>) {
        let ApiResource { resource, namespaced, has_status, .. } = served;
        let is_built_in = definition.is_none()
            && (!resource.group.contains('.') || resource.group.ends_with(".k8s.io"));
        // Prefer the storage version, since conversion to any other could lose fields.
        let is_storage = definition.is_some_and(|it| it.storage_version == resource.version);
        let mut kind = Kind {
            resource,
            namespaced,
            has_status,
            is_custom: false,
            labels: definition.map(|it| it.labels.clone()).unwrap_or_default(),
        };
        kind.is_custom = !is_built_in && !kind.is_coppices();
        let kind = Arc::new(kind);
        let Resource { group, plural, .. } = kind.resource.clone();
        let chosen = self.chosen.entry((group, plural)).or_insert_with(|| kind.clone());
        if is_storage {
            *chosen = kind.clone();
        }
        self.served.insert((kind.resource.api_version(), kind.resource.kind.clone()), kind);
    }

    /// Returns the kind with this `apiVersion` and name, if the cluster serves it.
    pub fn find(&self, api_version: &str, kind: &str) -> Option<&Arc<Kind>> {
        self.served.get(&(api_version.into(), kind.into()))
    }

    pub(crate) fn counterpart(&self, resource: &Resource) -> Option<&Arc<Kind>> {
        self.find(&resource.api_version(), &resource.kind)
    }

    /// Switches to reading these kinds at these versions, where the cluster serves them.
    pub fn prefer<'a>(&mut self, resources: impl IntoIterator<Item = &'a Resource>) {
        for resource in resources {
            if let Some(kind) = self.counterpart(resource).cloned() {
                self.chosen.insert((resource.group.clone(), resource.plural.clone()), kind);
            }
        }
    }

    /// Returns the kinds with this reach, each at the version at which it is read.
    pub fn kinds(&self, reach: Reach) -> impl Iterator<Item = &Arc<Kind>> {
        self.chosen.values().filter(move |kind| kind.reach() == Some(reach))
    }
}
