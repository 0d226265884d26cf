//! Computes what applying a manifest changes in the stored object.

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

/// The field managers whose server-side applies count as earlier applies of these manifests.
const APPLIERS: [&str; 5] =
    ["argocd-controller", "helm", "helm-controller", "kubectl", "kustomize-controller"];

/// An object to apply, with where it came from and the result of its dry run, if it had one.
#[derive(Clone)]
pub struct Manifest {
    pub(crate) object: Value,
    /// The file and line that the manifest came from.
    pub(crate) origin: String,
    /// The namespace to use if the kind is namespaced and the object sets none.
    pub(crate) default_namespace: Name,
    pub(crate) dry_run_result: Option<DryRunResult>,
    /// The last applied configuration that the cluster has recorded, or null if it was not read.
    pub(crate) applied: Value,
}

/// Strips the status and the server-set metadata that the output of `kubectl get` includes.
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
    /// Wraps `object`, without its status and server-set metadata. `origin` is its file and line,
    /// and `default_namespace` applies if it is namespaced and sets no namespace.
    pub fn new(object: Value, origin: String, default_namespace: Name) -> Self {
        Self {
            object: bare(object),
            origin,
            default_namespace,
            dry_run_result: None,
            applied: Value::Null,
        }
    }

    /// Returns the resource, at the manifest's version, and the ID. `None` means an unknown kind.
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

    /// Returns the resource and ID under which to get the object from the cluster. Returns `None`
    /// if the kind is unknown, or the name or namespace is not valid in a URL path.
    pub fn address(&self, snapshot: &Snapshot) -> Option<(Resource, Id)> {
        self.place(&snapshot.catalog).filter(|(_, id)| {
            is_path_segment(&id.name) && (id.namespace.is_empty() || is_path_segment(&id.namespace))
        })
    }

    /// Returns the request body, with its namespace set to that of `id`.
    pub fn body(&self, id: &Id) -> Value {
        let mut body = self.object.clone();
        set_metadata(&mut body, json!({"namespace": Name::non_empty(&id.namespace)}));
        body
    }

    /// Returns the merge patch that applies this manifest to `stored`, or `None` if nothing would
    /// change. `stored` must include its `managedFields`.
    pub fn patch_for(&mut self, id: &Id, stored: &Value) -> Option<Value> {
        self.applied = last_applied(stored);
        // If a manifest drops `labels`, a client-side apply removes other clients' labels too.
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
        // kubectl removes `rollingUpdate` when a Deployment switches to `Recreate`.
        if let Some(Value::Object(strategy)) = body.pointer_mut("/spec/strategy")
            && id.is(("apps", "Deployment"))
            && strategy.get("type").is_some_and(|it| it == "Recreate")
        {
            strategy.entry("rollingUpdate").or_insert(Value::Null);
        }
        let lists = match id.kind_id() {
            POD => Lists::Overlaid,
            // Any extra field in a stored rule or subject changes access, so it cannot be kept.
            (RBAC, _) => Lists::Replaced,
            _ => lists,
        };
        changes(Some(stored), Some(applied), &body, lists)
    }

    /// Records that a server-side dry run returned `result`. `stored` is `None` for a create.
    pub fn record_acceptance(&mut self, stored: Option<&Value>, result: Value) {
        let stored = stored.cloned().map_or(json!({}), bare);
        self.dry_run_result =
            Some(DryRunResult::Accepted(difference(&stored, &bare(result)).unwrap_or(json!({}))));
    }

    /// Records that a server-side dry run was rejected with this HTTP status code and message.
    pub fn record_refusal(&mut self, code: u16, message: String) {
        self.dry_run_result = Some(DryRunResult::Refused(code, message));
    }
}

/// Returns an object's last applied configuration. For a server-side apply, only the field names
/// are known.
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
