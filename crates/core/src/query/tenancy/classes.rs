//! Resolves a Tenant's class selectors into the lists of names that the policies read.

use coppice_api::{StringMap, keys, options::ClassKind, tenant::TenantSpec};

use crate::{
    guardrails,
    state::{Model, WatchedKind, referents::class_selector, tenants::Tenant},
};

/// Whether every kind of class that the spec selects among has been listed.
pub(crate) fn knows_classes(model: &Model, spec: &TenantSpec) -> bool {
    let mut selected = ClassKind::ALL.iter().filter(|&&it| class_selector(spec, it).is_some());
    selected.all(|&it| WatchedKind::of_class(it).is_none_or(|kind| model.knows(kind)))
}

/// Adds the selected classes to the guardrail annotations that a tenant gives a namespace.
pub(super) fn add_selected(
    model: &Model,
    tenant: Tenant<'_>,
    namespace: &str,
    annotations: &mut StringMap,
) {
    for &class in ClassKind::ALL {
        let selector = class_selector(tenant.spec, class);
        let Some((selector, kind)) = selector.zip(WatchedKind::of_class(class)) else { continue };
        for rule in guardrails::class_rules(class) {
            let key = keys::guardrail(tenant.name, rule);
            let Some(list) = annotations.get_mut(&key) else { continue };
            if model.knows(kind) {
                let selected = model.referents.of(kind).filter(|it| selector.matches(&it.1.labels));
                *list = guardrails::join(list.split(',').chain(selected.map(|it| &*it.0.name)));
                continue;
            }
            // Until the classes are listed, the list stays as it was last written.
            let records = [namespace, tenant.root()].map(|it| model.forest.namespace(it));
            let mut written = records.iter().filter_map(|&it| it?.tenant_annotations.get(&key));
            written.next().into_iter().for_each(|written| list.clone_from(written));
        }
    }
}
