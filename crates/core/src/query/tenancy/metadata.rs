//! The labels and annotations that a namespace gets from the tenants that it is in.

use std::borrow::Cow;

use coppice_api::{
    StringMap, keys, platforms,
    tenant::{ExtraMetadata, Isolation, PodSecurity, SelectedMetadata, TenantSpec},
};

use super::{Tenancy, classes, isolation, rules};
use crate::{
    guardrails::{self, expand},
    state::{
        Model, Namespace,
        tenants::{FIXED, Tenant, fixed_keys},
    },
};

/// Returns the metadata that `tenancies` set on the namespace `name`. `labels` are its labels apart
/// from any tenant's. Namespace selectors match against those and the tenant label.
pub(crate) fn metadata(
    model: &Model,
    tenancies: &[Tenancy<'_>],
    name: &str,
    labels: &StringMap,
) -> ExtraMetadata {
    let (mut all, mut labels) = (ExtraMetadata::default(), Cow::Borrowed(labels));
    all.labels.extend(tenancies.first().map(|t| (keys::TENANT.into(), t.tenant.into())));
    let mut specs = tenancies.iter().filter_map(|tenancy| Some(tenancy.object(model)?.spec));
    if specs.any(|spec| !spec.namespace_options.additional_metadata_list.is_empty()) {
        labels.to_mut().extend(all.labels.clone());
    }
    // An outer tenant's keys win.
    for (depth, tenancy) in tenancies.iter().enumerate() {
        let part = match tenancy.object(model) {
            Some(tenant) => {
                let mut part = from_spec(tenant, name, &labels);
                classes::add_selected(model, tenant, name, &mut part.annotations);
                part
            }
            None => {
                let witness = tenancy.witness.and_then(|node| node.namespace.as_deref());
                let records = model.forest.namespace(name).into_iter().chain(witness);
                records
                    .filter_map(|record| as_last_written(record, tenancy.tenant))
                    .next()
                    .unwrap_or_default()
            }
        };
        all.labels.extend(part.labels);
        all.annotations.extend(part.annotations);
        all.annotations
            .insert(keys::guardrail(tenancy.tenant, keys::ROOT_RULE), tenancy.root.into());
        let level = isolation::isolation(model, tenancies.get(depth..).unwrap_or_default());
        if level > Isolation::None {
            let key = keys::guardrail(tenancy.tenant, guardrails::ISOLATION);
            all.annotations.insert(key, level.to_string());
        }
        if all.annotations.contains_key(&keys::guardrail(tenancy.tenant, guardrails::CORDONED)) {
            all.labels.insert(keys::CORDONED.into(), "true".into());
        }
        if all
            .annotations
            .contains_key(&keys::guardrail(tenancy.tenant, guardrails::COLLISION_SCOPE))
        {
            all.labels.insert(keys::HOSTNAME_COLLISIONS.into(), "true".into());
        }
    }
    rules::pin_managed_keys(model, tenancies, name, &labels, &mut all);
    isolation::add_labels(model, tenancies, &labels, &mut all);
    rules::add(model, tenancies, name, &labels, &mut all);
    all
}

/// Returns the additional metadata that a Tenant's spec requests for a namespace.
pub(crate) fn own_metadata(
    spec: &TenantSpec,
    tenant: &str,
    name: &str,
    labels: &StringMap,
) -> ExtraMetadata {
    let options = &spec.namespace_options;
    let selects = |entry: &&SelectedMetadata| {
        entry.namespace_selector.compile().is_ok_and(|s| s.matches(labels))
    };
    let mut part = ExtraMetadata::default();
    // An earlier entry beats a later one, and `additionalMetadata` beats them all.
    for SelectedMetadata { metadata, .. } in
        options.additional_metadata_list.iter().rev().filter(selects)
    {
        let expanded =
            |(key, value): (&String, &String)| (key.clone(), expand(value, tenant, name));
        part.labels.extend(metadata.labels.iter().map(expanded));
        part.annotations.extend(metadata.annotations.iter().map(expanded));
    }
    part.labels.extend(options.additional_metadata.labels.clone());
    part.annotations.extend(options.additional_metadata.annotations.clone());
    part
}

fn from_spec(tenant: Tenant<'_>, name: &str, labels: &StringMap) -> ExtraMetadata {
    let mut part = own_metadata(tenant.spec, tenant.name, name, labels);
    part.labels.retain(|key, value| !platforms::exempts_from_webhooks(key, value));
    // An old version of a level allows more, so pinning a level pins its version too.
    if part.labels.contains_key(PodSecurity::ENFORCE) {
        part.labels.entry(PodSecurity::VERSION.into()).or_insert(PodSecurity::LATEST.into());
    }
    let lists = [&mut part.labels, &mut part.annotations].map(|map| {
        map.retain(|key, _| !keys::is_reserved(key) || keys::SAFEGUARDS.contains(&&**key));
        Vec::from_iter(map.keys().map(String::as_str)).join(",")
    });
    for (rule, list) in FIXED.into_iter().zip(lists).filter(|(_, list)| !list.is_empty()) {
        part.annotations.insert(keys::guardrail(tenant.name, rule), list);
    }
    part.annotations.extend(tenant.entry.guardrails.clone());
    part
}

fn as_last_written(namespace: &Namespace, tenant: &str) -> Option<ExtraMetadata> {
    let mut annotations = namespace.tenant_annotations.clone();
    annotations.retain(|key, _| {
        keys::guardrail_parts(key)
            .is_some_and(|(of, rule)| of == tenant && rule != guardrails::POD_SECURITY)
    });
    let stored = |map: &StringMap, keys: Vec<&str>| -> StringMap {
        keys.into_iter().filter_map(|key| Some((key.into(), map.get(key)?.clone()))).collect()
    };
    let [label_keys, annotation_keys] = fixed_keys(&annotations);
    let labels = stored(&namespace.labels, label_keys);
    annotations.extend(stored(&namespace.tenant_annotations, annotation_keys));
    (!annotations.is_empty()).then_some(ExtraMetadata { labels, annotations })
}
