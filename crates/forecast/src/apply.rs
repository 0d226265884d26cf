//! What applying a manifest does to the object that is there.

use coppice_api::{Name, Resource, keys};
use coppice_core::{
    Catalog, is_claim,
    json::{elements, text},
};
use serde_json::{Map, Value, json};

use crate::{Id, Snapshot, kinds, server::set_metadata, snapshot};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// The field managers whose server-side apply would be the one to apply these manifests.
const APPLIERS: [&str; 5] =
    ["argocd-controller", "helm", "helm-controller", "kubectl", "kustomize-controller"];

#[derive(Clone)]
pub struct Manifest {
    pub(crate) object: Value,
    /// A file and a line.
    pub(crate) origin: String,
    /// For an object that names none, if its kind turns out to be namespaced.
    pub(crate) default_namespace: Name,
    pub(crate) trial: Option<Trial>,
    /// What the last apply had in it, as the cluster has recorded that.
    pub(crate) applied: Value,
}

/// What a real server has made of a dry run, in the state that it is in now.
#[derive(Clone)]
pub(crate) enum Trial {
    /// The merge patch from what it has to what it would have.
    Accepted(Value),
    Refused(u16, String),
}

/// Without what a server has given it, as in the output of `kubectl get`.
pub(crate) fn bare(mut object: Value) -> Value {
    let given = [
        "uid",
        "resourceVersion",
        "generation",
        "creationTimestamp",
        "deletionTimestamp",
        "managedFields",
    ];
    set_metadata(&mut object, given.map(|field| (field, Value::Null)).into_iter().collect());
    if let Some(annotations) =
        object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut)
        && annotations.remove(LAST_APPLIED).is_some()
        && annotations.is_empty()
    {
        set_metadata(&mut object, json!({"annotations": null}));
    }
    json_patch::merge(&mut object, &json!({"status": null}));
    object
}

impl Manifest {
    pub fn new(object: Value, origin: String, default_namespace: Name) -> Self {
        Self { object: bare(object), origin, default_namespace, trial: None, applied: Value::Null }
    }

    /// Its kind at its own version, and its address. `None` while the kind is unknown.
    pub(crate) fn place(&self, catalog: &Catalog) -> Option<(Resource, Id)> {
        let (group, version) = kinds::split(text(&self.object, "/apiVersion"));
        let kind = snapshot::find(catalog, (group, text(&self.object, "/kind")))?;
        let resource = Resource { version: version.into(), ..Resource::clone(&kind.resource) };
        let namespace = match text(&self.object, "/metadata/namespace") {
            _ if !kind.namespaced => "",
            "" => &self.default_namespace,
            named => named,
        };
        let id = Id::of(&resource, namespace, text(&self.object, "/metadata/name"));
        Some((resource, id))
    }

    /// Where to find it in the cluster, if that may have it.
    pub fn address(&self, snapshot: &Snapshot) -> Option<(Resource, Id)> {
        let is_segment = |part: &str| ![".", ".."].contains(&part) && !part.contains(['/', '%']);
        self.place(&snapshot.catalog).filter(|(_, id)| {
            !id.name.is_empty() && is_segment(&id.name) && is_segment(&id.namespace)
        })
    }

    /// As it is sent, with its namespace settled.
    pub fn body(&self, id: &Id) -> Value {
        let mut body = self.object.clone();
        set_metadata(&mut body, json!({"namespace": Name::non_empty(&id.namespace)}));
        body
    }

    /// The merge patch for a cluster's object, which has its `managedFields`. `None` if it has all.
    pub fn patch_for(&mut self, id: &Id, stored: &Value) -> Option<Value> {
        self.applied = last_applied(stored);
        // Once a manifest has no label left, a client-side apply removes everyone's.
        let labels = self.applied.pointer("/metadata/labels").and_then(Value::as_object);
        if labels.is_some_and(|all| {
            all.iter().all(|(key, it)| it.is_string() && !is_added_by_a_tool(key))
        }) && let Some(metadata) = self.object.get_mut("metadata").and_then(Value::as_object_mut)
        {
            metadata.entry("labels").or_insert(Value::Null);
        }
        changes(Some(stored), Some(&self.applied), &self.body(id))
    }

    pub fn record_acceptance(&mut self, stored: Option<&Value>, result: Value) {
        let stored = stored.cloned().map_or(json!({}), bare);
        self.trial = Some(Trial::Accepted(difference(&stored, &bare(result)).unwrap_or(json!({}))));
    }

    pub fn record_refusal(&mut self, code: u16, message: String) {
        self.trial = Some(Trial::Refused(code, message));
    }
}

/// The manifest that was last applied to it, or at least the names of its fields.
pub(crate) fn last_applied(stored: &Value) -> Value {
    fn names(owned: &Value) -> Value {
        let fields = owned.as_object().into_iter().flatten();
        let fields: Map<String, Value> = fields
            .filter_map(|(key, it)| Some((key.strip_prefix("f:")?.to_owned(), names(it))))
            .collect();
        if fields.is_empty() { true.into() } else { fields.into() }
    }
    let annotation =
        stored.pointer("/metadata/annotations").and_then(|it| it.get(LAST_APPLIED)?.as_str());
    let mut applied =
        annotation.and_then(|json| serde_json::from_str(json).ok()).map_or(json!({}), bare);
    for entry in elements(stored, "/metadata/managedFields") {
        if text(entry, "/operation") == "Apply"
            && APPLIERS.contains(&text(entry, "/manager"))
            && text(entry, "/subresource").is_empty()
        {
            let mut owned =
                entry.get("fieldsV1").map(names).filter(Value::is_object).unwrap_or(json!({}));
            json_patch::merge(&mut owned, &applied);
            applied = owned;
        }
    }
    applied
}

/// A three-way merge patch: it sets what is wanted, and removes what was applied and is not wanted.
pub(crate) fn changes(
    stored: Option<&Value>,
    applied: Option<&Value>,
    wanted: &Value,
) -> Option<Value> {
    match (wanted, stored) {
        (Value::Null, None) => None,
        (Value::Object(wanted), Some(Value::Object(stored))) => {
            let set = wanted.iter().filter_map(|(field, value)| {
                Some((
                    field.clone(),
                    changes(stored.get(field), applied.and_then(|it| it.get(field)), value)?,
                ))
            });
            let dropped = applied.and_then(Value::as_object).into_iter().flatten();
            let removed = dropped
                .filter(|(field, _)| !wanted.contains_key(*field) && !is_added_by_a_tool(field))
                .filter_map(|(field, earlier)| {
                    // Others put keys in these too.
                    let is_shared = ["labels", "annotations"].contains(&field.as_str());
                    let nothing = if is_shared { json!({}) } else { Value::Null };
                    Some((
                        field.clone(),
                        changes(Some(stored.get(field)?), Some(earlier), &nothing)?,
                    ))
                });
            let patch: Map<String, Value> = set.chain(removed).collect();
            (!patch.is_empty()).then(|| patch.into())
        }
        // The server's defaults within a list are no difference.
        (Value::Array(_), Some(stored))
            if covers(stored, wanted)
                && applied.is_some_and(|it| !it.is_array() || it == wanted) =>
        {
            None
        }
        _ => (stored != Some(wanted)).then(|| wanted.clone()),
    }
}

/// Argo CD, Flux and Helm apply these with every manifest, and will again.
fn is_added_by_a_tool(key: &str) -> bool {
    is_claim(key) || ["app.kubernetes.io/instance", keys::MANAGED_BY].contains(&key)
}

fn covers(stored: &Value, wanted: &Value) -> bool {
    match (stored, wanted) {
        (Value::Object(stored), Value::Object(wanted)) => wanted
            .iter()
            .all(|(field, value)| covers(stored.get(field).unwrap_or(&Value::Null), value)),
        (Value::Array(stored), Value::Array(wanted)) => {
            stored.len() == wanted.len()
                && stored.iter().zip(wanted).all(|(one, other)| covers(one, other))
        }
        _ => stored == wanted,
    }
}

/// The merge patch that turns one into the other.
fn difference(from: &Value, to: &Value) -> Option<Value> {
    let (Value::Object(old), Value::Object(new)) = (from, to) else {
        return (from != to).then(|| to.clone());
    };
    let set = new.iter().filter_map(|(field, it)| {
        Some((field, difference(old.get(field).unwrap_or(&Value::Null), it)?))
    });
    let removed =
        old.keys().filter(|field| !new.contains_key(*field)).map(|field| (field, Value::Null));
    let patch: Map<String, Value> =
        set.chain(removed).map(|(field, it)| (field.clone(), it)).collect();
    (!patch.is_empty()).then(|| patch.into())
}
