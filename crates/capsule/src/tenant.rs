//! Translates one Tenant. Most fields are the same in Coppice, and this module handles the rest.

use coppice_api::{
    LabelSelector, Resource,
    json::{elements, text},
    keys,
    tenant::{Owner, SubjectError},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    NAMESPACE_LABEL, OWNER_LABEL, Object, bindings,
    configuration::Configuration,
    elements_mut, is_ours, metadata,
    namespaces::Root,
    report::Remarks,
    rules,
    schema::{Schemas, join},
    selectors::{reword, reword_entry, reword_policies},
    set, typed, v1beta1,
};

const MATCH_OWNERS: &str = "/spec/permissions/matchOwners";
const QUOTA: &str = "/spec/namespaceOptions/quota";

/// Fields that are carried over, but do not mean quite the same.
#[rustfmt::skip]
const DIFFERENCES: [(&str, &str); 6] = [
    ("spec.containerRegistries", "an image that names no registry, such as nginx or library/nginx, counts as from docker.io"),
    ("spec.ingressOptions.allowedHostnames", "it covers an Ingress's TLS hosts, Gateways and routes too, and a defaultBackend is refused"),
    ("spec.ingressOptions.hostnameCollisionScope", "it covers Gateway API's routes too"),
    ("spec.nodeSelector", "Coppice adds it to each new Pod, and refuses one that sets nodeName"),
    ("spec.podOptions.additionalMetadata", "it is set at admission, and not on stored Pods"),
    ("spec.serviceOptions.additionalMetadata", "it is set at admission, and not on stored Services, Endpoints or EndpointSlices"),
];

/// Returns Coppice's Tenant, which gets `objects` for its `spec.objects`.
pub fn translate(
    object: &Object,
    root: &Root,
    mut objects: Vec<Value>,
    configuration: &Configuration,
    schemas: &Schemas,
    remarks: &mut Remarks,
) -> Value {
    let mut tenant = object.value.clone();
    if text(&tenant, "/apiVersion").ends_with("/v1beta1") {
        v1beta1::upgrade(&mut tenant, remarks);
    }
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
    rules::translate(&mut tenant, &object.value, remarks);
    objects.extend(bindings::translate(&mut tenant, &object.value, configuration, remarks));
    if !objects.is_empty() {
        set(&mut tenant, &["spec", "objects"], objects.into());
    }
    // Capsule has the API server's PodNodeSelector plugin add it.
    if tenant.pointer("/spec/nodeSelector").is_some_and(|it| *it != json!({})) {
        set(&mut tenant, &["spec", "podOptions", "addNodeSelector"], true.into());
    }
    place(&mut tenant, object.name(), root, remarks);

    for (path, difference) in DIFFERENCES {
        let value = tenant.pointer(&format!("/{}", path.replace('.', "/")));
        if value.is_some_and(|it| it != "Disabled" && *it != json!({})) {
            remarks.note(path, difference);
        }
    }
    typed(&Resource::tenants(), tenant)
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

fn reword_selectors(tenant: &mut Value, remarks: &mut Remarks) {
    for selector in elements_mut(tenant, MATCH_OWNERS) {
        reword(selector, OWNER_LABEL);
    }
    for entry in elements_mut(tenant, "/spec/namespaceOptions/additionalMetadataList") {
        if let Some(selector) = entry.get_mut("namespaceSelector") {
            reword(selector, NAMESPACE_LABEL);
        }
    }
    let name = crate::name(tenant).to_owned();
    elements_mut(tenant, "/spec/rules").iter_mut().for_each(|rule| reword_entry(rule, &name));
    if let Some(policies) = tenant.pointer_mut("/spec/networkPolicies")
        && reword_policies(policies, "spec.networkPolicies", remarks)
    {
        remarks.note("spec.networkPolicies", format!("{NAMESPACE_LABEL} is now {}", keys::TENANT));
    }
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
