//! Translates one Tenant. Most fields are the same in Coppice, and this module handles the rest.

use coppice_api::{
    LabelSelector, Resource,
    json::{elements, text},
    keys,
    tenant::{Owner, SubjectError},
};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    NAMESPACE_LABEL, OWNER_LABEL, Object,
    configuration::Configuration,
    elements_mut, is_ours, metadata,
    namespaces::Root,
    report::Remarks,
    schema::{Schemas, join},
    set, typed, v1beta1,
};

const CLASS_LISTS: [&str; 4] = [
    "/spec/storageClasses",
    "/spec/priorityClasses",
    "/spec/runtimeClasses",
    "/spec/ingressOptions/allowedClasses",
];
const MATCH_OWNERS: &str = "/spec/permissions/matchOwners";
const QUOTA: &str = "/spec/namespaceOptions/quota";

/// The labels that Capsule puts on every object in a tenant's namespaces, and Coppice does not.
const OBJECT_LABELS: [&str; 2] = [OWNER_LABEL, "capsule.clastix.io/managed-by"];

/// Fields that are carried over, but do not mean quite the same.
#[rustfmt::skip]
const DIFFERENCES: [(&str, &str); 3] = [
    ("spec.containerRegistries", "an image that names no registry, such as nginx or library/nginx, counts as from docker.io"),
    ("spec.ingressOptions.allowedHostnames", "an Ingress's TLS hosts must match too, and a defaultBackend is refused"),
    ("spec.nodeSelector", "a Pod that lacks it, or sets nodeName, is refused; it is not added"),
];

pub fn translate(
    object: &Object,
    root: &Root,
    configuration: &Configuration,
    schemas: &Schemas,
    remarks: &mut Remarks,
) -> Value {
    let mut tenant = object.value.clone();
    if text(&tenant, "/apiVersion").ends_with("/v1beta1") {
        v1beta1::upgrade(&mut tenant, remarks);
    }
    allow_default_classes(&mut tenant);
    let mut tenant = schemas.tenant.fit(tenant, remarks);

    if let Some(Value::Object(labels)) = tenant.pointer_mut("/metadata/labels") {
        labels.remove(keys::NAMESPACE_NAME);
    }
    metadata::tidy(&mut tenant, remarks);
    check_owners(&tenant, remarks);
    inherit(&mut tenant, configuration);
    // Capsule always keeps a volume with its tenant. An isolation level would also refuse Pods that
    // Capsule admits, so that choice is left to the administrator.
    set(&mut tenant, &["spec", "enforceVolumeOwnership"], true.into());
    drop_reserved_keys(&mut tenant, remarks);
    reword_selectors(&mut tenant, remarks);
    place(&mut tenant, object.name(), root, remarks);

    for (path, difference) in DIFFERENCES {
        if tenant.pointer(&format!("/{}", path.replace('.', "/"))).is_some() {
            remarks.note(path, difference);
        }
    }
    typed(&Resource::tenants(), tenant)
}

/// Adds each default class to its allow list, since Capsule allows the default even if unlisted.
fn allow_default_classes(tenant: &mut Value) {
    for pointer in CLASS_LISTS {
        let Some(Value::Object(list)) = tenant.pointer_mut(pointer) else { continue };
        let Some(default) = list.get("default").filter(|name| *name != "").cloned() else {
            continue;
        };
        match list.entry("allowed").or_insert(Value::Null) {
            _ if !default.is_string() => {}
            Value::Array(allowed) if !allowed.contains(&default) => allowed.push(default),
            allowed @ Value::Null => *allowed = vec![default].into(),
            _ => {}
        }
    }
}

/// Validates owners and selectors beyond the schema. Otherwise the Tenant would be rejected only
/// after the trees have been applied.
fn check_owners(tenant: &Value, remarks: &mut Remarks) {
    for (index, owner) in elements(tenant, "/spec/owners").iter().enumerate() {
        match Owner::deserialize(owner).map(|owner| owner.subject()) {
            // The schema check has already reported an invalid kind.
            Ok(Ok(_) | Err(SubjectError::Kind(_))) | Err(_) => {}
            Ok(Err(error)) => remarks.invalid(&format!("spec.owners[{index}]"), error.to_string()),
        }
    }
    for (index, binding) in elements(tenant, "/spec/additionalRoleBindings").iter().enumerate() {
        let is_local =
            |it: &Value| text(it, "/kind") == "ServiceAccount" && text(it, "/namespace").is_empty();
        for (place, _) in
            elements(binding, "/subjects").iter().enumerate().filter(|(_, it)| is_local(it))
        {
            let why = "a ServiceAccount needs a namespace; for each namespace's own account, put a RoleBinding without one in the root";
            remarks.invalid(
                &format!("spec.additionalRoleBindings[{index}].subjects[{place}]"),
                why.to_owned(),
            );
        }
    }
    for (index, selector) in elements(tenant, MATCH_OWNERS).iter().enumerate() {
        if let Ok(Err(error)) = LabelSelector::deserialize(selector).map(|found| found.compile()) {
            remarks.invalid(&format!("spec.permissions.matchOwners[{index}]"), error.to_string());
        }
    }
}

fn inherit(tenant: &mut Value, configuration: &Configuration) {
    if configuration.force_tenant_prefix && tenant.pointer("/spec/forceTenantPrefix").is_none() {
        set(tenant, &["spec", "forceTenantPrefix"], true.into());
    }
    for owner in elements_mut(tenant, "/spec/owners") {
        configuration.rename_roles(owner.get_mut("clusterRoles"));
    }
    for binding in elements_mut(tenant, "/spec/additionalRoleBindings") {
        configuration.rename_roles(binding.get_mut("clusterRoleName"));
    }
}

/// Removes Coppice's and HNC's keys from the namespace metadata, since a Tenant may not set them.
fn drop_reserved_keys(tenant: &mut Value, remarks: &mut Remarks) {
    let mut strip = |metadata: &mut Value, path: &str| {
        for field in ["labels", "annotations"] {
            let Some(Value::Object(map)) = metadata.get_mut(field) else { continue };
            for key in map.keys().filter(|key| is_ours(key)) {
                remarks.unsupported(&join(&join(path, field), key), "this key is Coppice's own");
            }
            map.retain(|key, _| !is_ours(key));
        }
    };
    if let Some(metadata) = tenant.pointer_mut("/spec/namespaceOptions/additionalMetadata") {
        strip(metadata, "spec.namespaceOptions.additionalMetadata");
    }
    let list = elements_mut(tenant, "/spec/namespaceOptions/additionalMetadataList");
    for (index, metadata) in list.iter_mut().enumerate() {
        strip(metadata, &format!("spec.namespaceOptions.additionalMetadataList[{index}]"));
    }
}

/// Makes selectors use Coppice's tenant label. Once Capsule is gone, new namespaces lack Capsule's
/// label, and anyone who may edit a namespace can forge it.
fn reword_selectors(tenant: &mut Value, remarks: &mut Remarks) {
    for selector in elements_mut(tenant, MATCH_OWNERS) {
        reword(selector, OWNER_LABEL);
    }
    for entry in elements_mut(tenant, "/spec/namespaceOptions/additionalMetadataList") {
        if let Some(selector) = entry.get_mut("namespaceSelector") {
            reword(selector, NAMESPACE_LABEL);
        }
    }
    if let Some(policies) = tenant.pointer_mut("/spec/networkPolicies")
        && reword_policies(policies, "spec.networkPolicies", remarks)
    {
        remarks.note("spec.networkPolicies", format!("{NAMESPACE_LABEL} is now {}", keys::TENANT));
    }
}

/// Rewrites the namespace selectors in NetworkPolicies, and returns whether any has changed.
fn reword_policies(value: &mut Value, path: &str, remarks: &mut Remarks) -> bool {
    let children: Vec<(String, &mut Value)> = match value {
        _ if path.ends_with(".namespaceSelector") => return reword(value, NAMESPACE_LABEL),
        _ if path.ends_with(".podSelector") => {
            for label in OBJECT_LABELS.iter().filter(|label| reword(&mut value.clone(), label)) {
                remarks
                    .unsupported(path, format!("kept, but new Pods do not get the label {label}"));
            }
            return false;
        }
        Value::Array(items) => (0..).map(|index| format!("{path}[{index}]")).zip(items).collect(),
        Value::Object(fields) => fields.iter_mut().map(|(key, v)| (join(path, key), v)).collect(),
        _ => return false,
    };
    let changes = children.into_iter().map(|(path, child)| reword_policies(child, &path, remarks));
    changes.filter(|changed| *changed).count() > 0
}

/// Replaces the key `theirs` with Coppice's tenant label, and returns whether the selector had it.
fn reword(selector: &mut Value, theirs: &str) -> bool {
    let mut found = false;
    if let Some(Value::Object(labels)) = selector.get_mut("matchLabels")
        && let Some(tenant) = labels.remove(theirs)
    {
        labels.insert(keys::TENANT.into(), tenant);
        found = true;
    }
    let terms = elements_mut(selector, "/matchExpressions").iter_mut();
    for key in terms.filter_map(|term| term.get_mut("key")).filter(|key| *key == theirs) {
        *key = keys::TENANT.into();
        found = true;
    }
    found
}

fn place(tenant: &mut Value, name: &str, root: &Root, remarks: &mut Remarks) {
    let (Root::New(namespace) | Root::Member(namespace)) = root;
    if namespace != name {
        set(tenant, &["spec", "root"], namespace.as_str().into());
    }
    match (root, tenant.pointer_mut(QUOTA)) {
        (Root::Member(_), _) => set(tenant, &["spec", "adoptRoot"], true.into()),
        (Root::New(_), Some(quota)) => {
            if let Some(raised) = i32::deserialize(&*quota).ok().and_then(|n| n.checked_add(1)) {
                *quota = raised.into();
                remarks.note("spec.namespaceOptions.quota", "raised by 1, since the root counts");
            }
        }
        (Root::New(_), None) => {}
    }
}
