//! What the model keeps for the objects that Tenants make from templates.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{Metadata, Name, Resource, keys, templates::TemplateScope, tenant::TenantSpec};
use serde_json::{Value, json};

use super::{
    applied::Applied,
    temporary::WatchId,
    tenants::{Index, TenantObject},
};
use crate::types::{KindId, ObjectId, Preconditions};

/// About the size of the metadata that Coppice and the API server add to an object.
const METADATA_BYTES: usize = 500;
/// The longest name that can be filled in.
const NAME_BYTES: usize = 63;

/// An object with `scope: Tenant`. Its kind is named as in `status.objectKinds`.
pub(crate) type Single = (String, ObjectId);

/// What one Tenant's templates need.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Demand {
    pub watches: BTreeSet<WatchId>,
    pub singles: BTreeSet<Single>,
    pub lacks_a_kind: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Templates {
    /// The temporary watches of the objects and of their sources.
    pub watches: BTreeMap<KindId, WatchId>,
    /// About how many bytes each namespace of a tenant gets from its manifests.
    pub bytes: BTreeMap<Name, u64>,
    demands: BTreeMap<Name, Demand>,
    pub by_watch: Index<WatchId>,
    pub by_single: Index<Single>,
    lacking_a_kind: BTreeSet<Name>,
    /// The tenants whose demand and objects must be worked out again.
    pub changed: BTreeSet<Name>,
    /// The watches whose health or source has changed.
    pub changed_watches: BTreeSet<KindId>,
}

impl Templates {
    pub fn demand_of(&self, tenant: &str) -> Option<&Demand> {
        self.demands.get(tenant)
    }

    /// Stores a tenant's demand, and returns its last one.
    pub fn set_demand(&mut self, tenant: &Name, new: Demand) -> Demand {
        let old = self.demands.remove(tenant).unwrap_or_default();
        self.by_watch.refile(tenant, old.watches.clone(), new.watches.clone());
        self.by_single.refile(tenant, old.singles.clone(), new.singles.clone());
        self.lacking_a_kind.remove(tenant);
        self.lacking_a_kind.extend(new.lacks_a_kind.then(|| tenant.clone()));
        self.demands.extend((new != Demand::default()).then(|| (tenant.clone(), new)));
        old
    }

    pub fn needs_discovery(&self) -> bool {
        !self.demands.is_empty()
    }

    pub fn lacks_a_kind(&self) -> bool {
        !self.lacking_a_kind.is_empty()
    }
}

impl TenantObject {
    /// Whether the Tenant has templates, or has had some.
    pub fn uses_templates(&self) -> bool {
        !self.status.object_kinds.is_empty()
            || self.spec.as_ref().is_ok_and(|it| !it.objects.is_empty())
    }
}

/// Returns about how large a part of a manifest is at most, once it is filled in.
pub(crate) fn filled_bytes(json: &Value) -> usize {
    match json {
        Value::String(text) => 3 + text.len() + NAME_BYTES * text.matches("{{").count(),
        Value::Array(items) => 3 + items.iter().map(filled_bytes).sum::<usize>(),
        // An annotation repeats the keys.
        Value::Object(fields) => {
            fields.iter().fold(3, |sum, (key, it)| sum + 2 * key.len() + filled_bytes(it))
        }
        _ => 5,
    }
}

/// Returns about how many bytes a namespace gets if every entry selects it. The content of a source
/// does not count, since it is not the team's.
pub(crate) fn bytes_in_each_namespace(spec: &TenantSpec) -> u64 {
    let entries = spec.objects.iter().filter(|it| it.scope == TemplateScope::Namespace);
    let sizes = entries.map(|it| {
        let added = json!([it.metadata.labels, it.metadata.annotations]);
        METADATA_BYTES + filled_bytes(&added) + it.manifest.as_ref().map_or(0, filled_bytes)
    });
    sizes.sum::<usize>() as u64
}

/// Returns the value of [`keys::TEMPLATE_OBJECT`] for an object.
pub(crate) fn identity(kind: &str, id: &ObjectId) -> String {
    format!("{kind}/{}/{}", id.namespace.as_deref().unwrap_or_default(), id.name)
}

fn id_of(metadata: &Metadata) -> ObjectId {
    ObjectId { namespace: metadata.namespace.clone(), name: metadata.name.clone() }
}

/// Whether Coppice has made the object from a template. Controllers pass labels and annotations on
/// to what they make, as from an ExternalSecret to its Secret, so the label alone proves nothing.
pub(crate) fn is_marked(resource: &Resource, metadata: &Metadata) -> bool {
    let claimed = metadata.annotations.get(keys::TEMPLATE_OBJECT);
    metadata.labels.contains_key(keys::TEMPLATE_OF)
        && claimed.is_some_and(|it| *it == identity(&resource.kind, &id_of(metadata)))
}

/// Decodes the object if it comes from a template.
pub(super) fn read_object(
    resource: &Resource,
    json: &Value,
    metadata: &Metadata,
    preconditions: Preconditions,
) -> Option<Applied> {
    let applied = Applied::read(keys::TEMPLATE_OF, metadata, preconditions)?;
    is_marked(resource, metadata).then(|| Applied { body: Some(body(resource, json)), ..applied })
}

/// Decodes the object if it is the source `id`.
pub(super) fn read_source(
    (resource, id): (&Resource, &ObjectId),
    json: &Value,
    metadata: &Metadata,
    preconditions: Preconditions,
) -> Option<Applied> {
    (id_of(metadata) == *id).then(|| Applied {
        preconditions,
        owner: Name::default(),
        terminating: metadata.deletion_timestamp.is_some(),
        digest: None,
        body: Some(body(resource, json)),
        is_as_admitted: false,
    })
}

/// The items of a list have no `apiVersion` or `kind`.
fn body(resource: &Resource, json: &Value) -> Box<Value> {
    let (mut body, version) = (json.clone(), resource.api_version());
    let patch =
        json!({"apiVersion": version, "kind": resource.kind, "metadata": {"managedFields": null}});
    json_patch::merge(&mut body, &patch);
    body.into()
}
