//! The validation of a Tenant's spec that applies whoever writes it.

use coppice_api::{
    Name, Resource, StringMap, is_dns_label, is_dns_subdomain, is_label_value, is_qualified_name,
    keys, platforms,
    tenant::{Binding, ExtraMetadata, SubjectKind, TenantSpec},
};
use serde_json::Value;

use super::rule_grants;
use crate::{
    admission::{
        Admitted,
        context::{AdmissionContext, AdmissionResult, deny, refuse_invalid},
    },
    json::field,
    plan::Key,
    query::tenancy,
    state::deletion::Safeguards,
    types::{Stream, conditions::quoted},
};

/// Each invalid field, and what is wrong with it.
type Causes = Vec<(String, String)>;

pub(crate) fn validate(context: &AdmissionContext<'_>) -> AdmissionResult {
    let [old, new]: [TenantSpec; 2] = context.specs();
    let name = &context.metadata.name;
    context.require_synced([Stream::Tenants])?;
    if context.is_delete() {
        return context.validate_delegated_deletion(&old).map(|()| Admitted::default());
    }
    if let Err(error) = field::<TenantSpec>(&context.pending.review.object, "spec") {
        refuse_invalid(vec![("spec".into(), error.to_string())])?;
    }
    context.limit_tenant(&old, &new)?;
    let excused = if context.is_create() { Vec::new() } else { mistakes(name, &old) };
    let mut causes = mistakes(name, &new);
    causes.retain(|cause| !excused.contains(cause));
    causes.extend(super::templates::mistakes(name, &old, &new));
    causes.extend(refused_items(context, &old, &new)?);
    refuse_invalid(causes)?;

    let (store, root) = (&context.model.tenants, new.root(name));
    if context.is_create() {
        context.require_managed(root)?;
        context.refuse_controllers_namespace(root)?;
        // With `adoptRoot` it waits for the other to go, so that a rename can create it first.
        if let Some(other) = store.by_root.get(root).find(|&other| other != name && !new.adopt_root)
        {
            let message = format!(
                "namespace {root:?} is the root of another Tenant; to take over from that one, set spec.adoptRoot"
            );
            return context.deny_confirmed([Key::Tenant(other.clone())], 409, message);
        }
    }
    let above = new.parent.as_ref().map(|parent| store.chain(parent)).unwrap_or_default();
    if new.parent != old.parent && above.iter().any(|t| t.spec.parent.as_ref() == Some(name)) {
        let message = format!("illegal parent: tenant {name:?} would be nested in itself");
        return context.deny_confirmed(above.iter().map(|tenant| tenant.key()), 409, message);
    }
    let warnings = context.tenant_warnings(&new)?;
    if !context.administers_tenants()? {
        let Some(parent) = &new.parent else {
            return deny(
                403,
                "a Tenant without spec.parent needs the right to update every Tenant",
            );
        };
        context.validate_delegated(parent, &old, &new)?;
    }
    context.validate_outside_objects(&old, &new)?;
    Ok(Admitted { warnings, ..Admitted::default() })
}

fn mistakes(name: &Name, spec: &TenantSpec) -> Causes {
    let mut causes = Causes::new();
    let mut note = |field: String, why: Option<String>| causes.extend(why.map(|why| (field, why)));
    for (index, owner) in spec.owners.iter().enumerate() {
        note(format!("spec.owners[{index}]"), owner.subject().err().map(|e| e.to_string()));
    }
    for (index, selector) in spec.permissions.match_owners.iter().enumerate() {
        let field = format!("spec.permissions.matchOwners[{index}]");
        note(field, selector.compile().err().map(|e| e.to_string()));
    }
    let options = &spec.namespace_options;
    let field = "spec.namespaceOptions.additionalMetadata";
    note(field.into(), fault_in(&options.additional_metadata, &keys::SAFEGUARDS, str::to_owned));
    for (index, entry) in options.additional_metadata_list.iter().enumerate() {
        let field = format!("{field}List[{index}]");
        note(field.clone(), entry.namespace_selector.compile().err().map(|e| e.to_string()));
        note(
            field,
            fault_in(&entry.metadata, &keys::SAFEGUARDS, |value| {
                tenancy::expand(value, name, spec.root(name))
            }),
        );
    }
    note("spec.nodeSelector".into(), label_fault(&spec.node_selector, str::to_owned));
    let added =
        [("pod", &spec.pod_options.additional_metadata), ("service", spec.service_metadata())];
    for (kind, metadata) in added {
        let fault = fault_in(metadata, &[], |value| tenancy::expand(value, name, spec.root(name)));
        note(format!("spec.{kind}Options.additionalMetadata"), fault);
    }
    causes.extend(super::rules::mistakes(name, spec));
    causes.extend(binding_mistakes("spec.additionalRoleBindings", &spec.additional_role_bindings));
    causes.extend(rule_grants::mistakes(spec));
    causes
}

pub(super) fn binding_mistakes(field: &str, bindings: &[Binding]) -> Causes {
    let mut causes = Causes::new();
    let mut note = |field: String, why: Option<String>| causes.extend(why.map(|why| (field, why)));
    for (index, binding) in bindings.iter().enumerate() {
        let field = format!("{field}[{index}]");
        note(field.clone(), fault_in(&binding.metadata, &[], str::to_owned));
        let mut accounts =
            binding.subjects.iter().filter(|s| s.kind == SubjectKind::ServiceAccount);
        let incomplete = accounts.find(|account| {
            !is_dns_subdomain(&account.name)
                || !account.namespace.as_deref().is_some_and(is_dns_label)
        });
        let why = "needs a valid name, and its namespace in the field `namespace`";
        note(
            field,
            incomplete
                .map(|account| format!("the service account {} {why}", quoted(&account.name))),
        );
    }
    causes
}

/// Checks labels and annotations, which may have no reserved key other than those `allowed`.
fn fault_in(
    metadata: &ExtraMetadata,
    allowed: &[&str],
    expand: impl Fn(&str) -> String,
) -> Option<String> {
    let ExtraMetadata { labels, annotations } = metadata;
    for (key, value) in labels.iter().chain(annotations) {
        if keys::is_reserved(key) && !allowed.contains(&&**key) {
            return Some(format!("the key {} is reserved", quoted(key)));
        }
        if let Some(wanted) = Safeguards::fault(key, value) {
            return Some(format!("{key} must be {wanted}"));
        }
    }
    let exempts = |(key, value): &(&String, &String)| platforms::exempts_from_webhooks(key, value);
    if let Some((key, value)) = labels.iter().find(exempts) {
        return Some(format!("the label {key}={value} marks the platform's own namespaces"));
    }
    let invalid = annotations.keys().find(|key| !is_qualified_name(&key.to_ascii_lowercase()));
    label_fault(labels, expand).or(invalid.map(|key| format!("{} is not a valid key", quoted(key))))
}

fn label_fault(labels: &StringMap, expand: impl Fn(&str) -> String) -> Option<String> {
    let is_valid =
        |key: &str, value: &str| is_qualified_name(key) && is_label_value(&expand(value));
    let (key, value) = labels.iter().find(|(key, value)| !is_valid(key, value))?;
    Some(format!("{} with the value {} is not a valid label", quoted(key), quoted(value)))
}

fn refused_items(
    context: &AdmissionContext<'_>,
    old: &TenantSpec,
    new: &TenantSpec,
) -> AdmissionResult<Causes> {
    type Items = fn(&TenantSpec) -> &[Value];
    let kinds: [(&str, Resource, Items); 3] = [
        ("limitRanges", Resource::limit_ranges(), |spec| &spec.limit_ranges.items),
        ("networkPolicies", Resource::network_policies(), |spec| &spec.network_policies.items),
        ("resourceQuotas", Resource::resource_quotas(), |spec| &spec.resource_quotas.items),
    ];
    let mut causes = Causes::new();
    for (field, resource, items) in kinds {
        for (index, item) in items(new).iter().enumerate().filter(|(_, i)| !items(old).contains(i))
        {
            let cause = context.try_spec(&resource, &context.model.settings.namespace, item)?;
            causes.extend(cause.map(|cause| (format!("spec.{field}.items[{index}]"), cause)));
        }
    }
    causes.extend(rule_grants::refused_quotas(context, old, new)?);
    Ok(causes)
}
