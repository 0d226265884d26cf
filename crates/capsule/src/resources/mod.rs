//! Translates TenantResources and GlobalTenantResources into entries of each Tenant's `spec.objects`.

mod items;
mod sources;

use std::collections::BTreeMap;

use coppice_api::{
    LabelSelector, StringMap,
    json::{elements, text},
    keys,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    ByName, Input, NAMESPACE_LABEL, Object, gaps,
    namespaces::owner_of,
    report::{Remarks, Report},
    schema::{Schema, Schemas},
};
use items::Target;
pub use sources::source_kinds;

pub const GLOBAL: &str = "GlobalTenantResource";
pub const LOCAL: &str = "TenantResource";

/// The objects that the import can see, and that are not Capsule's.
pub struct Surroundings<'a> {
    is_live: bool,
    objects: Vec<&'a Value>,
    /// The Capsule tenant of each namespace that is known, if it has one.
    tenants: BTreeMap<&'a str, Option<&'a str>>,
}

impl<'a> Surroundings<'a> {
    fn of(input: &'a Input) -> Self {
        let (objects, tenants) = match &input.existing {
            Some(existing) => {
                let tenants = existing.namespaces.iter().map(|it| (crate::name(it), owner_of(it)));
                (Vec::from_iter(&existing.sources), tenants.collect())
            }
            None => {
                let objects = Vec::from_iter(input.objects.iter().map(|it| &it.value));
                // A file has no ownerReference yet.
                let tenant = |it: &'a Value| {
                    let label =
                        it.pointer("/metadata/labels").and_then(|it| it.get(NAMESPACE_LABEL));
                    (crate::name(it), owner_of(it).or(label.and_then(Value::as_str)))
                };
                let namespaces =
                    objects.iter().copied().filter(|it| text(it, "/kind") == "Namespace");
                let tenants = namespaces.map(tenant).collect();
                (objects, tenants)
            }
        };
        Self { is_live: input.existing.is_some(), objects, tenants }
    }
}

fn schema(schemas: &Schemas) -> Schema {
    let string = json!({"type": "string"});
    let object = |properties: Value| json!({"type": "object", "properties": properties});
    let list = |items: Value| json!({"type": "array", "items": items});
    let strings = json!({"type": "object", "additionalProperties": string});
    let mut reference = object(json!({
        "apiVersion": string, "kind": string, "name": string, "namespace": string,
        "selector": schemas.selector,
    }));
    crate::set(&mut reference, &["required"], json!(["apiVersion", "kind"]));
    let resource = object(json!({
        "namespaceSelector": schemas.selector,
        "additionalMetadata": object(json!({"labels": strings, "annotations": strings})),
        "namespacedItems": list(reference),
        "rawItems": list(json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})),
        "generators": list(object(json!({"template": string}))),
    }));
    let spec = object(json!({
        "tenantSelector": schemas.selector,
        "scope": {"type": "string", "enum": ["Namespace", "Tenant", "None"]},
        "cordoned": {"type": "boolean"},
        "resources": list(resource),
    }));
    Schema::new(spec, gaps::RESOURCE)
}

/// Returns the entries of `spec.objects` for each of the `tenants` that gets any.
pub fn translate<'a>(
    input: &Input,
    tenants: &ByName<'a>,
    schemas: &Schemas,
    report: &mut Report,
) -> BTreeMap<&'a str, Vec<Value>> {
    let (schema, surroundings) = (schema(schemas), Surroundings::of(input));
    let mut entries: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
    for object in input.objects.iter().filter(|it| is_resource(&it.value)) {
        let remarks = &mut object.remarks(report);
        let resource = schema.fit(object.value.clone(), remarks);
        if !text(&object.value, "/metadata/deletionTimestamp").is_empty() {
            remarks.note("", "left out, because it is being deleted");
            continue;
        } else if resource.pointer("/spec/cordoned") == Some(&true.into()) {
            remarks.unsupported("spec.cordoned", "Coppice cannot pause it, so all of it is lost");
            continue;
        } else if text(&resource, "/spec/scope") == "None" {
            remarks.unsupported("spec.scope", "its objects are no tenant's; apply them yourself");
            continue;
        }
        let is_global = text(&object.value, "/kind") == GLOBAL;
        let selected = match is_global {
            true => selected(&resource, tenants, surroundings.is_live, remarks),
            false => Vec::from_iter(home(object, tenants, &surroundings, remarks)),
        };
        for &(name, tenant) in &selected {
            let target = Target {
                tenant: &tenant.value,
                home: (!is_global).then(|| text(&object.value, "/metadata/namespace")),
                is_single: is_global && text(&resource, "/spec/scope") == "Tenant",
                is_one_of_many: selected.len() > 1,
                surroundings: &surroundings,
            };
            let list = entries.entry(name).or_default();
            for (index, group) in elements(&resource, "/spec/resources").iter().enumerate() {
                target.add(group, &format!("spec.resources[{index}]"), list, remarks);
            }
        }
    }
    if entries.values().any(|list| !list.is_empty()) {
        report.note(
            "the root gets the objects of spec.objects too; Coppice does not replace Capsule's \
             copies, and makes its own once they are deleted",
        );
    }
    entries
}

pub fn is_resource(object: &Value) -> bool {
    text(object, "/apiVersion").strip_suffix("/v1beta2") == Some(crate::GROUP)
        && [GLOBAL, LOCAL].contains(&text(object, "/kind"))
}

fn labels(object: &Value) -> StringMap {
    let labels = object.pointer("/metadata/labels");
    labels.and_then(|it| StringMap::deserialize(it).ok()).unwrap_or_default()
}

/// Returns a test for labels, or why the selector is invalid. No selector selects everything.
fn matcher(selector: Option<&Value>) -> Result<impl Fn(&StringMap) -> bool + use<>, String> {
    let selector =
        selector.map(LabelSelector::deserialize).transpose().map_err(|e| e.to_string())?;
    let selector = selector.unwrap_or_default().compile().map_err(|e| e.to_string())?;
    Ok(move |labels: &StringMap| selector.matches(labels))
}

/// Returns the Tenants that a GlobalTenantResource selects.
fn selected<'a>(
    resource: &Value,
    tenants: &ByName<'a>,
    is_live: bool,
    remarks: &mut Remarks,
) -> Vec<(&'a str, &'a Object)> {
    let path = "spec.tenantSelector";
    let Ok(matches) =
        matcher(resource.pointer("/spec/tenantSelector")).map_err(|why| remarks.invalid(path, why))
    else {
        return Vec::new();
    };
    let is_selected = |(name, tenant): &(&str, &Object)| {
        let mut labels = labels(&tenant.value);
        labels.insert(keys::NAMESPACE_NAME.into(), (*name).into());
        matches(&labels)
    };
    let selected =
        Vec::from_iter(tenants.iter().map(|(name, it)| (*name, *it)).filter(is_selected));
    match (selected.is_empty(), is_live) {
        (true, false) => remarks.unsupported(path, "it selects none of the Tenants in these files"),
        (true, true) => remarks.note(path, "left out, because it selects no Tenant"),
        (false, _) => {
            remarks.note(path, "the Tenants that it selects now get it, and no later one")
        }
    }
    selected
}

/// Returns the Tenant of a TenantResource's namespace.
fn home<'a>(
    resource: &Object,
    tenants: &ByName<'a>,
    surroundings: &Surroundings<'_>,
    remarks: &mut Remarks,
) -> Option<(&'a str, &'a Object)> {
    let (path, namespace) = ("metadata.namespace", text(&resource.value, "/metadata/namespace"));
    let is_prefix = |name: &&str| {
        namespace.strip_prefix(*name).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    };
    let name = match surroundings.tenants.get(namespace) {
        Some(known) => *known,
        // Among several tenants, a namespace's name could give one team's objects to another.
        None if tenants.len() == 1 && !surroundings.is_live => {
            let name = tenants.keys().copied().find(is_prefix);
            name.inspect(|_| remarks.note(path, "taken to be the Tenant's, whose name it has"))
        }
        None => None,
    };
    let Some((name, tenant)) = name.and_then(|name| tenants.get_key_value(name)) else {
        let why = format!(
            "no Tenant that is imported is known to have it; files need the Namespace, with the label {NAMESPACE_LABEL}"
        );
        remarks.unsupported(path, why);
        return None;
    };
    remarks.note("", "a team wrote it, and Coppice makes its objects with the controller's rights, so REVIEW them; the team cannot change them afterwards");
    Some((name, tenant))
}
