//! The interface of a feature that puts objects in namespaces.

use bytes::Bytes;
use coppice_api::{Name, Resource, keys};
use serde_json::{Value, json};

use super::sync::SyncRequirement;
use crate::{
    state::{
        Model,
        forest::{Lineage, Node},
        objects::{Content, ProvidedKind, Provider, Seal, digest},
    },
    types::{Settings, Stream},
};

/// A feature that puts objects in namespaces. It says what should be there, and sends nothing.
pub(crate) trait Producer {
    /// The value of the label that marks its objects.
    fn provider(&self) -> Provider;

    /// The names of the objects of this kind that the namespace should hold.
    fn names(&self, model: &Model, node: &Node, kind: ProvidedKind) -> Vec<Name>;

    /// What the namespace should hold under this name. `None` if the name is not this producer's.
    fn desired(
        &self,
        model: &Model,
        kind: ProvidedKind,
        lineage: &Lineage<'_>,
        name: &str,
    ) -> Option<DesiredObject>;

    /// The same for a cluster-scoped kind, of which most producers have no objects.
    fn desired_in_cluster(&self, _: &Model, _: ProvidedKind, _name: &str) -> Option<DesiredObject> {
        None
    }
}

/// A producer's answer for one name.
#[derive(Debug)]
pub(crate) struct DesiredObject {
    pub provider: Provider,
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
    pub fn nothing(provider: Provider) -> Self {
        let (needs, rests_on) = (Vec::new(), Vec::new());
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
            "metadata": {"name": name, "labels": {keys::PROVIDER: self.provider.label()}},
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
