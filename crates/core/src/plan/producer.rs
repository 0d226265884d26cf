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

/// A feature that puts objects in namespaces. It says what should be there, and `plan::objects`
/// works out the writes.
///
/// A producer is asked about every watched kind, which is identified by its watch stream.
pub(crate) trait Producer {
    /// The label that marks its objects, or `None` if they are recognised by their names.
    fn provider(&self) -> Option<Provider>;

    /// The kinds that must be watched for it. A cluster that does not use the feature needs none.
    fn kinds<'a>(&self, _: &'a Model) -> &'a [Arc<ApiKind>] {
        &[]
    }

    /// The names of the objects of this kind that the namespace should hold.
    fn names(&self, model: &Model, node: &Node, kind: Stream) -> Vec<Name>;

    /// What the namespace should hold under this name, or `None` if the name is not this producer's.
    fn desired(
        &self,
        model: &Model,
        kind: Stream,
        lineage: &Lineage<'_>,
        name: &str,
    ) -> Option<DesiredObject>;

    /// The same for a cluster-scoped kind, of which most producers have no objects.
    fn desired_in_cluster(&self, _: &Model, _kind: Stream, _name: &str) -> Option<DesiredObject> {
        None
    }
}

/// A producer's answer for one name.
#[derive(Debug)]
pub(crate) struct DesiredObject {
    pub provider: Option<Provider>,
    /// The object, which need not say what it is. `None` if there should be none.
    pub fields: Option<Value>,
    /// Whether to leave what is there as it is, since nothing says any more what it should be.
    pub stays: bool,
    /// Whether it must not be created yet.
    pub is_premature: bool,
    /// What must be confirmed before the answer is acted on.
    pub needs: Vec<SyncRequirement>,
    /// The other streams that it rests on.
    pub rests_on: Vec<Stream>,
}

impl DesiredObject {
    pub fn nothing(producer: &dyn Producer) -> Self {
        let (provider, needs, rests_on) = (producer.provider(), Vec::new(), Vec::new());
        Self { provider, fields: None, stays: false, is_premature: false, needs, rests_on }
    }

    /// `owner` is a reference to an object that it must not outlast.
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
        let manifest = Bytes::from(json.to_string()).into();
        Some(Content { manifest, digest, claimed: digest, seal })
    }
}
