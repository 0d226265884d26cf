//! The interface of a feature that puts objects in namespaces.

use std::sync::Arc;

use bytes::Bytes;
use coppice_api::{Name, Resource, keys};
use serde_json::{Value, json};

use super::sync::SyncRequirement;
use crate::{
    state::{
        ApiKind, Model,
        forest::{Lineage, Node},
        objects::{Content, Provider, Seal, digest},
    },
    types::{Settings, Stream},
};

/// A feature that puts objects in namespaces. It gives the desired state, and `plan::objects` works
/// out the writes.
///
/// A producer is asked about every watched kind, which is identified by its watch stream.
pub(crate) trait Producer {
    /// The label that marks its objects. Only generated ResourceQuotas, which have a watch of their
    /// own and are recognised by name, can do without one.
    fn provider(&self) -> Option<Provider>;

    /// Returns the kinds to watch for the feature, which are none if the cluster does not use it.
    fn kinds<'a>(&self, model: &'a Model) -> &'a [Arc<ApiKind>] {
        let is_in_use = |provider: &Provider| match provider {
            Provider::Tenant => model.tenants.are_in_use(),
            Provider::Package => model.packages.are_in_use(),
        };
        self.provider().filter(is_in_use).map_or(&[], Provider::watches)
    }

    /// The names of the objects of this kind that the namespace should hold.
    fn names(&self, model: &Model, node: &Node, kind: Stream) -> Vec<Name>;

    /// Returns the desired state for this name, or `None` if the producer does not own the name.
    fn desired(
        &self,
        model: &Model,
        kind: Stream,
        lineage: &Lineage<'_>,
        name: &str,
    ) -> Option<DesiredObject>;

    /// Works like `desired`, for a cluster-scoped kind. Most producers have no such objects.
    fn desired_in_cluster(&self, _: &Model, _kind: Stream, _name: &str) -> Option<DesiredObject> {
        None
    }
}

/// A producer's desired state for one name.
#[derive(Debug)]
pub(crate) struct DesiredObject {
    pub provider: Option<Provider>,
    /// The object, which may omit `apiVersion`, `kind` and name. `None` means it should not exist.
    pub fields: Option<Value>,
    /// Whether to leave the existing object alone, because nothing defines its desired state now.
    pub stays: bool,
    /// Whether the object must not be created yet.
    pub is_premature: bool,
    /// The sync barriers that a write of the object must pass first.
    pub needs: Vec<SyncRequirement>,
    /// The other streams that must be synced for such a write.
    pub rests_on: Vec<Stream>,
}

impl DesiredObject {
    pub fn nothing(producer: &dyn Producer) -> Self {
        let (provider, needs, rests_on) = (producer.provider(), Vec::new(), Vec::new());
        Self { provider, fields: None, stays: false, is_premature: false, needs, rests_on }
    }

    /// Builds the object's manifest. `owner` is an owner reference, for garbage collection.
    pub fn content(
        &self,
        resource: &Resource,
        settings: &Settings,
        name: &str,
        owner: Option<Value>,
    ) -> Option<Content> {
        let mut json = self.fields.clone()?;
        let identity = json!({
            "apiVersion": resource.api_version(),
            "kind": resource.kind,
            "metadata": {"name": name, "labels": {keys::PROVIDER: self.provider?.label()}},
        });
        json_patch::merge(&mut json, &identity);
        let (digest, seal) = (digest(settings, &json), Seal::of(resource, &json));
        let owners = owner.map(|owner| [owner]);
        let marks =
            json!({"annotations": {keys::DIGEST: digest.in_full()}, "ownerReferences": owners});
        json_patch::merge(&mut json, &json!({"metadata": marks}));
        let manifest = Bytes::from(json.to_string());
        Some(Content {
            size: manifest.len(),
            manifest: Some(manifest),
            digest,
            claimed: digest,
            seal,
        })
    }
}
