//! Keeps an owner's nested Tenant from having Coppice write what the outer rules refuse the owner.

use std::collections::BTreeSet;

use coppice_api::{
    keys,
    rules::{MetadataRule, RuleAction},
    tenant::{ExtraMetadata, NamespaceOptions, TenantSpec},
};

use super::{
    delegation::{chosen_keys, reserved},
    rules::fills_in_namespaces,
};
use crate::{
    admission::context::{AdmissionContext, AdmissionResult},
    features::tenants::templates::Entry,
    guardrails::{
        self,
        rules::{self, Map, Pair, Site, expand, pairs, scope},
    },
    json::field,
    state::tenants::{Tenant, fixed_keys},
};

impl<'a> AdmissionContext<'a> {
    pub(super) fn validate_nested_rules(
        &self,
        outer: &[Tenant<'a>],
        old: &TenantSpec,
        new: &TenantSpec,
    ) -> AdmissionResult<()> {
        let [before, after] =
            [old, new].map(|spec| spec.rules.iter().filter(|it| fills_in_namespaces(it)));
        if !before.eq(after) {
            return reserved(
                "changing a rule that fills in a Namespace, unlike namespaceOptions.additionalMetadata,",
            );
        }
        let relabelled = self.relabelled(old, new);
        for &tenant in outer {
            self.refuse_selected_labels(tenant, relabelled.iter())?;
            let fault = self.fault_of_defaults(tenant, old, new);
            if let Some(fault) = fault.or_else(|| self.fault_of_templates(tenant, old, new)) {
                return self.refuse_for(tenant, &fault);
            }
        }
        Ok(())
    }

    /// Returns the keys of the Namespace labels that this change could set, change or remove.
    fn relabelled(&self, old: &TenantSpec, new: &TenantSpec) -> Vec<String> {
        let name = &self.metadata.name;
        let setting = |spec: &TenantSpec, key: &str| {
            let options = &spec.namespace_options;
            let list = options
                .additional_metadata_list
                .iter()
                .filter(|it| it.metadata.labels.contains_key(key));
            (options.additional_metadata.labels.get(key).cloned(), Vec::from_iter(list.cloned()))
        };
        let named = [old, new].into_iter().flat_map(|it| chosen_keys(it).labels.into_keys());
        let mut changed =
            Vec::from_iter(named.filter(|key| setting(old, key) != setting(new, key)));
        // A new Tenant of the same name takes away what the last one left on the namespaces.
        let root = self.model.forest.namespace(new.root(name)).filter(|_| self.is_create());
        let mut left = root.map(|it| it.tenant_annotations.clone()).unwrap_or_default();
        left.retain(|key, _| keys::guardrail_parts(key).is_some_and(|(of, _)| of == &**name));
        let [left, _] = fixed_keys(&left);
        changed.extend(left.into_iter().map(String::from));
        changed
    }

    /// Defaults are also given to the objects of controllers, which may write what the team may not.
    fn fault_of_defaults(
        &self,
        tenant: Tenant<'_>,
        old: &TenantSpec,
        new: &TenantSpec,
    ) -> Option<String> {
        let site = Site { tenant: &self.metadata.name, namespace: new.root(&self.metadata.name) };
        let added = |kind: (&str, &str)| {
            Vec::from_iter(&filled(new, kind, site) - &filled(old, kind, site))
        };

        let services = &tenant.spec.service_options;
        let options = NamespaceOptions {
            forbidden_labels: services.forbidden_labels.clone(),
            forbidden_annotations: services.forbidden_annotations.clone(),
            ..NamespaceOptions::default()
        };
        let mut on_services = ExtraMetadata::default();
        for (map, key, value) in added(("", "Service")) {
            map.of_mut(&mut on_services).insert(key, value);
        }
        let forbidden = guardrails::metadata_fault(&options, &on_services, &on_services);

        let ruled = BTreeSet::from_iter(
            tenant.spec.rules.iter().flat_map(|it| &it.enforce.metadata).flat_map(scope),
        );
        let mut kinds = ruled.iter().filter_map(|it| it.split_once('/'));
        forbidden.map(|it| format!("on a Service, {it}")).or_else(|| {
            kinds.find_map(|kind| {
                let added = Some(added(kind)).filter(|it| !it.is_empty())?;
                Some(format!("as a default, {}", self.fault_anywhere(tenant, kind, &added, None)?))
            })
        })
    }

    /// The policy judges a template's object too, but cannot tell who its author is.
    fn fault_of_templates(
        &self,
        tenant: Tenant<'_>,
        old: &TenantSpec,
        new: &TenantSpec,
    ) -> Option<String> {
        let mut added =
            Entry::all(&self.metadata.name, new).filter(|it| !old.objects.contains(it.template));
        added.find_map(|entry| {
            let mut all: ExtraMetadata =
                field(entry.template.manifest.as_ref()?, "metadata").ok()?;
            let site = Site { tenant: entry.tenant, namespace: entry.root };
            for (map, key, value) in [pairs(&all), pairs(&entry.template.metadata)].concat() {
                map.of_mut(&mut all).insert(key, expand(&value, site));
            }
            let fault =
                self.fault_anywhere(tenant, (entry.group, entry.kind), &pairs(&all), Some(&all))?;
            Some(format!("in {}, {fault}", entry.field()))
        })
    }
}

/// Returns what a spec may fill in for any kind that fits `kind`, either half of which may be `*`.
fn filled(spec: &TenantSpec, kind: (&str, &str), site: Site<'_>) -> BTreeSet<Pair> {
    let fits = |one: &str, other: &str| one == other || [one, other].contains(&"*");
    let overlaps = |part: &&MetadataRule| {
        let scope = scope(part);
        scope
            .iter()
            .filter_map(|it| it.split_once('/'))
            .any(|it| fits(it.0, kind.0) && fits(it.1, kind.1))
    };
    let rules = rules::of(spec, |it| it.enforce.action != RuleAction::Audit);
    let parts = rules
        .iter()
        .flat_map(|it| &it.rule.enforce.metadata)
        .filter(|it| it.fills_in())
        .filter(overlaps);
    let keys = parts
        .flat_map(|part| Map::BOTH.map(|map| map.rules(part).iter().map(move |it| (map, it))))
        .flatten();
    keys.flat_map(|(map, (key, rule))| {
        rule.default.iter().chain(&rule.managed).map(move |it| (map, key.clone(), expand(it, site)))
    })
    .collect()
}
