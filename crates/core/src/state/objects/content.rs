//! The content of a copy, and how it is compared with its source.

use std::{collections::BTreeSet, fmt};

use bytes::Bytes;
use coppice_api::{Metadata, Name, keys};
use serde_json::{Map, Value};

use super::{
    eligibility::{self, Offer},
    grantees::Grantees,
    holders::Holders,
    per_kind::{self, Class, Payload, Seal},
    provided::{self, KnownKind, Provider},
    store::{Object, Provenance},
};
use crate::{
    state::kinds::ApiKind,
    types::{Digest, Preconditions, Settings, serialise},
};

/// The content that a source's copies should have.
#[derive(Clone)]
pub(crate) struct Content {
    /// The whole copy as JSON, without its namespace. For an object in the model this is `None`, and
    /// the [`ContentCache`](super::ContentCache) may have it.
    pub manifest: Option<Bytes>,
    /// The manifest's length.
    pub size: usize,
    pub digest: Digest,
    /// The digest of a copy that kept the source's tracking keys (see `is_claim`), as HNC's copies
    /// do. Such a copy needs no update.
    pub claimed: Digest,
    pub seal: Seal,
}

impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        (self.digest, self.claimed) == (other.digest, other.claimed)
    }
}

/// Never shows the manifest, which may be a Secret.
impl fmt::Debug for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.digest)
    }
}

/// The fields of an object that other controllers own, which an update must preserve.
#[derive(Debug)]
pub(crate) struct Foreign {
    /// The fields as JSON. If they are large, only the [`ContentCache`](super::ContentCache) may
    /// have them.
    pub json: Option<Bytes>,
    pub digest: Digest,
}

impl Foreign {
    fn of(fields: &Value) -> Self {
        let (json, digest) = serialise(fields);
        Self { json: Some(json.into_boxed_slice().into()), digest }
    }
}

/// Reduces an object of a propagated kind to what the model keeps.
///
/// Sources and copies are normalized alike, so a copy is up to date if their digests are equal.
pub(crate) fn read(
    kind: &ApiKind,
    settings: &Settings,
    mut json: Value,
    metadata: Metadata,
    preconditions: Preconditions,
) -> Object {
    let resource = &kind.resource;
    let inherited_from =
        (metadata.labels.get(keys::INHERITED_FROM)).map(|from| Name::from(&**from));
    let exclusion = inherited_from
        .is_none()
        .then(|| eligibility::exclusion(resource, settings, &metadata, &json))
        .flatten();
    let foreign = per_kind::take_foreign_fields(kind, &mut json);
    let provider = Provider::of(resource, &metadata).filter(|_| inherited_from.is_none());
    let as_provided = provider.map(|provider| (provider, provided::digest(settings, &json)));
    let is_available = provider.is_some() && per_kind::is_available(&json);
    let holders = Holders::read(resource, &json);
    let grantees = inherited_from.is_none().then(|| Grantees::read(resource, &json)).flatten();

    let mut carried = |field: &str, unpropagated: &BTreeSet<String>| -> Map<String, Value> {
        let entries = json.get_mut("metadata").and_then(|metadata| metadata.get_mut(field));
        let Some(Value::Object(mut entries)) = entries.map(Value::take) else { return Map::new() };
        entries.retain(|key, value| {
            value.is_string() && !keys::is_hnc_key(key) && !unpropagated.contains(key)
        });
        entries
    };
    let mut labels = carried("labels", &settings.unpropagated_labels);
    let annotations = carried("annotations", &settings.unpropagated_annotations);
    if inherited_from.is_none() || settings.unpropagated_labels.contains(keys::MANAGED_BY) {
        labels.insert(keys::MANAGED_BY.into(), keys::GROUP.into());
    }
    let origin = inherited_from.as_ref().or(metadata.namespace.as_ref());
    labels.extend(origin.map(|from| (keys::INHERITED_FROM.into(), from.as_str().into())));

    if let Some(fields) = json.as_object_mut() {
        let own = [
            ("name", metadata.name.as_str().into()),
            ("labels", Value::from(labels)),
            ("annotations", annotations.into()),
        ];
        fields.remove("status");
        fields.insert("apiVersion".into(), resource.api_version().into());
        fields.insert("kind".into(), resource.kind.as_str().into());
        fields.insert("metadata".into(), own.into_iter().collect());
    }
    json.sort_all_objects();
    let ((manifest, digest), seal) = (serialise(&json), Seal::of(resource, &json));

    let (payload, size) = (Payload::of(resource, &json), manifest.len());

    let content = |json: &mut Value| {
        let claimed = digest;
        let (manifest, digest) =
            if drop_claims(json) { serialise(json) } else { (manifest, digest) };
        let (size, manifest) = (manifest.len(), Some(manifest.into_boxed_slice().into()));
        Content { manifest, size, digest, claimed, seal }
    };

    let provenance = match (inherited_from, as_provided) {
        (Some(from), _) => Provenance::Copy { from, digest, stands_for: digest },
        (None, Some((provider, digest))) => {
            // Trust the digest annotation, because the API server adds defaults to what was sent.
            // RBAC objects get no defaults, so they must match exactly.
            let sent = metadata.annotations.get(keys::DIGEST).and_then(|text| Digest::parse(text));
            let sent = sent.filter(|_| Class::of(resource) != Class::Access);
            let descends = provider == Provider::Tenant
                && !keys::is_selected_object(&metadata.name)
                && metadata.deletion_timestamp.is_none()
                && KnownKind::of(resource).is_some_and(KnownKind::descends);
            let offer = descends.then(|| Box::new(Offer::provided(content(&mut json))));
            let stands_for = sent.unwrap_or(digest);
            Provenance::Provided { provider, digest, stands_for, offer, is_available }
        }
        (None, None) => Provenance::Source(match exclusion {
            Some(exclusion) => Err(exclusion),
            None => {
                let content = content(&mut json);
                eligibility::offer(&metadata, &json, content).map(Box::new)
            }
        }),
    };
    Object {
        preconditions,
        terminating: metadata.deletion_timestamp.is_some(),
        seal,
        payload,
        holders,
        grantees,
        size: size.try_into().unwrap_or(u32::MAX),
        foreign: foreign.map(|fields| Box::new(Foreign::of(&fields))),
        provenance,
    }
}

/// Removes the labels and annotations that `is_claim` matches, and returns whether there were any.
fn drop_claims(json: &mut Value) -> bool {
    let mut found = false;
    for field in ["/metadata/labels", "/metadata/annotations"] {
        if let Some(Value::Object(entries)) = json.pointer_mut(field) {
            found |= entries.keys().any(|key| is_claim(key));
            entries.retain(|key, _| !is_claim(key));
        }
    }
    found
}

/// Whether kubectl, Argo CD, Helm or Flux uses this key to track an object. On a copy, such a key
/// would make the tool prune or adopt it.
pub fn is_claim(key: &str) -> bool {
    key == keys::LAST_APPLIED
        || keys::prefix(key).is_some_and(|prefix| {
            matches!(prefix, "argocd.argoproj.io" | "meta.helm.sh")
                || prefix.ends_with(".toolkit.fluxcd.io")
        })
}
