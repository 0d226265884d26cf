//! What applying a manifest does to the object that is there.

use coppice_api::{Name, Resource, is_path_segment, keys::LAST_APPLIED};
use coppice_core::{
    Catalog,
    json::{elements, text},
};
use serde_json::{Map, Value, json};

use crate::{
    Id, Snapshot,
    dry_run::DryRunResult,
    kinds::{self, POD, RBAC},
    merge::{Lists, changes, difference, is_added_by_a_tool},
    server::set_metadata,
    snapshot,
};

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
    pub(crate) dry_run_result: Option<DryRunResult>,
    /// What the last apply had in it, as the cluster has recorded that.
    pub(crate) applied: Value,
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
        Self {
            object: bare(object),
            origin,
            default_namespace,
            dry_run_result: None,
            applied: Value::Null,
        }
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
        self.place(&snapshot.catalog).filter(|(_, id)| {
            is_path_segment(&id.name) && (id.namespace.is_empty() || is_path_segment(&id.namespace))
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
        self.patch(id, stored, &self.applied, Lists::Replaced)
    }

    pub(crate) fn patch(
        &self,
        id: &Id,
        stored: &Value,
        applied: &Value,
        lists: Lists,
    ) -> Option<Value> {
        let mut body = self.body(id);
        // kubectl drops the settings of the strategy that a Deployment leaves.
        if let Some(Value::Object(strategy)) = body.pointer_mut("/spec/strategy")
            && id.is(("apps", "Deployment"))
            && strategy.get("type").is_some_and(|it| it == "Recreate")
        {
            strategy.entry("rollingUpdate").or_insert(Value::Null);
        }
        let lists = match id.kind_id() {
            POD => Lists::Overlaid,
            // Whatever a rule or a subject has beyond the manifest changes who may do what.
            (RBAC, _) => Lists::Replaced,
            _ => lists,
        };
        changes(Some(stored), Some(applied), &body, lists)
    }

    pub fn record_acceptance(&mut self, stored: Option<&Value>, result: Value) {
        let stored = stored.cloned().map_or(json!({}), bare);
        self.dry_run_result =
            Some(DryRunResult::Accepted(difference(&stored, &bare(result)).unwrap_or(json!({}))));
    }

    pub fn record_refusal(&mut self, code: u16, message: String) {
        self.dry_run_result = Some(DryRunResult::Refused(code, message));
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
