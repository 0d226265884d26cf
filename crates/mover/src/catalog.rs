//! The kinds that a cluster serves, and where to look for each.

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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Kind {
    pub resource: Resource,
    pub namespaced: bool,
    /// Whether status is a subresource, and so takes a write of its own.
    pub has_status: bool,
    /// Whether it is neither Kubernetes' own nor Coppice's.
    pub is_custom: bool,
    /// The keys of clusterctl's labels on its CRD.
    pub labels: Vec<String>,
}

/// Where a survey lists a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It is cluster-scoped, or objects outside the selection bear on the move.
    Everywhere,
    Selection,
}

/// The little that is needed of a CRD, which can be large.
pub struct Definition {
    name: String,
    storage_version: String,
    labels: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// By apiVersion and kind.
    served: BTreeMap<(String, String), Arc<Kind>>,
    /// The version at which each is read, by group and plural.
    chosen: BTreeMap<(String, String), Arc<Kind>>,
    /// The group versions whose discovery has failed.
    pub unavailable: Vec<String>,
}

impl Definition {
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

    /// `None` for what belongs to the cluster itself, or is another view of the same objects.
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
    /// From aggregated discovery. A kind that cannot be listed, created and deleted holds nothing.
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
        // At any other version, a conversion could lose fields.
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

    pub fn find(&self, api_version: &str, kind: &str) -> Option<&Arc<Kind>> {
        self.served.get(&(api_version.into(), kind.into()))
    }

    pub(crate) fn counterpart(&self, resource: &Resource) -> Option<&Arc<Kind>> {
        self.find(&resource.api_version(), &resource.kind)
    }

    /// From now on it reads these kinds at these versions, where it has them.
    pub fn prefer<'a>(&mut self, resources: impl IntoIterator<Item = &'a Resource>) {
        for resource in resources {
            if let Some(kind) = self.counterpart(resource).cloned() {
                self.chosen.insert((resource.group.clone(), resource.plural.clone()), kind);
            }
        }
    }

    pub fn kinds(&self, reach: Reach) -> impl Iterator<Item = &Arc<Kind>> {
        self.chosen.values().filter(move |kind| kind.reach() == Some(reach))
    }
}
