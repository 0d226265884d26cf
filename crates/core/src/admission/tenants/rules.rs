//! Keeps a team from choosing its rules, and from having Coppice write what they refuse.

use coppice_api::{
    Name, is_label_value, is_qualified_name, keys,
    options::Toleration,
    rules::{Enforce, ResourcePolicy, Rule, RuleAction},
    templates::ObjectTemplate,
    tenant::{ExtraMetadata, NamespaceOptions, TenantSpec},
};

use super::delegation::{chosen_keys, reserved};
use crate::{
    admission::context::{AdmissionContext, AdmissionResult},
    guardrails::{
        self,
        rules::{self, Effect, Map, Site, entries, is_about, selects},
    },
    query::tenancy::{
        Tenancy,
        rules::{NAMESPACE, final_labels},
    },
    state::tenants::{Tenant, fixed_keys},
    types::conditions::quoted,
};

/// The rules must fit into a Namespace's annotations beside the team's and other tenants'.
const MAX_BYTES: usize = 48 << 10;
const SERVICE: (&str, &str) = ("", "Service");

/// Returns the most bytes that a Tenant's rules can add to a namespace's annotations.
pub(super) fn rule_bytes(tenant: &str, spec: &TenantSpec) -> usize {
    let site = Site { tenant, namespace: &"n".repeat(63) };
    let all = rules::annotations(&rules::of(spec, |_| true), site);
    let shortcuts = Effect::ALL.iter().filter_map(|&it| Some(rules::shortcut(&all, it)?.len()));
    all.iter().map(|(key, value)| key.len() + value.len()).chain(shortcuts).sum()
}

/// Returns each invalid field of a Tenant's rules and tolerations, and what is wrong with it.
pub(super) fn mistakes(name: &Name, spec: &TenantSpec) -> Vec<(String, String)> {
    let mut causes = rules::mistakes(&spec.rules);
    if let size @ MAX_BYTES.. = rule_bytes(name, spec) {
        let why = format!(
            "they take {size} bytes on each namespace, and must take less than {MAX_BYTES}"
        );
        causes.push(("spec.rules".into(), why));
    }
    for (index, it) in spec.pod_options.additional_tolerations.iter().enumerate() {
        let field = format!("spec.podOptions.additionalTolerations[{index}]");
        causes.extend(toleration_fault(it).map(|why| (field, why.into())));
    }
    causes
}

fn toleration_fault(it: &Toleration) -> Option<&'static str> {
    if !is_qualified_name(&it.key) || !is_label_value(&it.value) {
        Some("its key and value must be those that a label could have")
    } else if it.operator.as_deref() == Some("Exists") && !it.value.is_empty() {
        Some("the operator Exists takes no value")
    } else {
        let is_timed = it.toleration_seconds.is_some() && it.effect.as_deref() != Some("NoExecute");
        is_timed.then_some("tolerationSeconds needs the effect NoExecute")
    }
}

/// Whether a rule can only take something away, whatever other rules there are.
fn only_tightens(Enforce { action, workloads, metadata, .. }: &Enforce) -> bool {
    let mut resources =
        workloads.resources.requests.values().chain(workloads.resources.limits.values());
    *action == RuleAction::Audit
        || *action == RuleAction::Deny
            && !metadata.iter().any(|it| it.fills_in())
            && resources.all(|it| it.policy == ResourcePolicy::MatchRequest)
}

/// Whether the Tenant asks the team to choose this label for each new namespace.
fn offers(spec: &TenantSpec, key: &str) -> bool {
    let allowing = spec.rules.iter().filter(|it| it.enforce.action == RuleAction::Allow);
    let mut parts = allowing.flat_map(|it| &it.enforce.metadata);
    spec.namespace_options.required_metadata.labels.contains_key(key)
        || parts.any(|it| is_about(it, NAMESPACE) && it.labels.contains_key(key))
}

impl<'a> AdmissionContext<'a> {
    /// Returns how the audience of a rule can name the caller, given their role.
    pub(super) fn tags(&self, roles: &[&str]) -> Vec<String> {
        let groups = self.pending.groups.iter().map(|it| rules::caller_tag("Group", it));
        let named = groups.chain([rules::caller_tag("User", &self.pending.review.user)]);
        named.chain(roles.iter().map(|&it| it.into())).collect()
    }

    fn team_tags(&self, tenant: Tenant<'_>) -> Vec<String> {
        let chain = self.model.tenants.chain(tenant.name);
        let nested = self.model.tenants.nested(tenant.name);
        let is_owner = self.owns_any(&chain) || !self.owned_tenants().is_disjoint(&nested);
        self.tags(if is_owner { &["Team", "TenantOwner"] } else { &["Team"] })
    }

    /// Denies labels that would give a new namespace looser rules than it has without them.
    pub(super) fn refuse_looser_rules(
        &self,
        tenancies: &[Tenancy<'a>],
        name: &str,
        own: &ExtraMetadata,
    ) -> AdmissionResult<()> {
        for tenant in self.live_tenants(tenancies)? {
            let mut chosen = rules::selected_labels(tenant.spec);
            chosen
                .retain(|key| self.metadata.labels.contains_key(*key) && !offers(tenant.spec, key));
            let Some(key) = chosen.first() else { continue };
            let mut plain = own.clone();
            plain.labels.retain(|key, _| !chosen.contains(&**key));
            let [with, without] = [own.clone(), plain].map(|mut it| {
                crate::query::tenancy::rules::fill_in_namespace(
                    self.model, tenancies, name, &mut it,
                );
                final_labels(self.model, tenancies, name, &it.labels)
            });
            let all = &tenant.spec.rules;
            let has_others =
                all.iter().any(|it| selects(it, &without) && it.enforce != Enforce::default());
            let loosens = |rule: &Rule| match (selects(rule, &without), selects(rule, &with)) {
                (true, false) => true,
                (false, true) => {
                    !rule.permissions.bindings.is_empty()
                        || has_others && !only_tightens(&rule.enforce)
                }
                _ => false,
            };
            // Nobody can tell whether an object restricts the namespace or gives it something.
            let is_chosen = |it: &ObjectTemplate| {
                it.namespace_selector
                    .compile()
                    .is_ok_and(|it| it.matches(&with) != it.matches(&without))
            };
            let entry = (all.iter().position(loosens).map(|index| format!("spec.rules[{index}]")))
                .or_else(|| {
                    Some(format!(
                        "spec.objects[{}]",
                        tenant.spec.objects.iter().position(is_chosen)?
                    ))
                });
            if let Some(entry) = entry
                && !self.administers_tenants()?
            {
                let why = format!(
                    "the label {} decides whether {entry} applies, so only a tenant administrator may set it",
                    quoted(key)
                );
                return self.refuse_for(tenant, &why);
            }
        }
        Ok(())
    }

    /// Denies changing a label that the tenant's rules select namespaces by.
    pub(super) fn refuse_selected_labels<'k>(
        &self,
        tenant: Tenant<'_>,
        mut changed: impl Iterator<Item = &'k String>,
    ) -> AdmissionResult<()> {
        let selected = rules::selected_labels(tenant.spec);
        match changed.find(|key| selected.contains(key.as_str())) {
            Some(key) if !self.administers_tenants()? => {
                let why = format!(
                    "its rules select namespaces by the label {}, so only a tenant administrator may change that",
                    quoted(key)
                );
                self.refuse_for(tenant, &why)
            }
            _ => Ok(()),
        }
    }

    /// Returns why a tenant's rules refuse a namespace that Coppice would create for the caller.
    pub(super) fn fault_of_new_namespace(
        &self,
        tenant: Tenant<'_>,
        namespace: &str,
        set: &ExtraMetadata,
        all: &ExtraMetadata,
    ) -> Option<String> {
        let selected = rules::of(tenant.spec, |rule| selects(rule, &all.labels));
        let site = Site { tenant: tenant.name, namespace };
        rules::fault(&selected, site, (NAMESPACE, &self.team_tags(tenant)), set, Some(all))
    }

    /// Returns why a tenant's rules refuse this metadata in some namespace. Rules only add to the
    /// refusals of those without a selector, so it is enough to try them one by one.
    pub(super) fn fault_anywhere(
        &self,
        tenant: Tenant<'_>,
        kind: (&str, &str),
        set: &ExtraMetadata,
    ) -> Option<String> {
        let (site, caller) =
            (Site { tenant: tenant.name, namespace: self.namespace }, self.team_tags(tenant));
        let is_everywhere = |rule: &Rule| rule.namespace_selector.keys().next().is_none();
        let mut choices = tenant.spec.rules.iter().filter(|it| !it.enforce.metadata.is_empty());
        choices.find_map(|choice| {
            let selected = rules::of(tenant.spec, |rule| is_everywhere(rule) || rule == choice);
            rules::fault(&selected, site, (kind, &caller), set, None)
        })
    }

    /// Checks what the rules of an owner's nested Tenant would have Coppice write.
    pub(super) fn validate_delegated_rules(
        &self,
        outer: &[Tenant<'a>],
        old: &TenantSpec,
        new: &TenantSpec,
    ) -> AdmissionResult<()> {
        let name = &self.metadata.name;
        if filled(new, NAMESPACE).iter().any(|it| !filled(old, NAMESPACE).contains(it)) {
            return reserved(
                "a rule that fills in a Namespace, unlike namespaceOptions.additionalMetadata,",
            );
        }
        let relabels = |key: &&String| {
            let setting = |spec: &TenantSpec| {
                let options = &spec.namespace_options;
                let entries = options
                    .additional_metadata_list
                    .iter()
                    .filter(|it| it.metadata.labels.contains_key(*key));
                (
                    options.additional_metadata.labels.get(*key).cloned(),
                    Vec::from_iter(entries.cloned()),
                )
            };
            setting(old) != setting(new)
        };
        let [before, after] = [old, new].map(|it| chosen_keys(it).labels);
        let mut changed =
            Vec::from_iter(before.keys().chain(after.keys()).filter(relabels).cloned());
        // A new Tenant of the same name takes away what the last one left on the namespaces.
        let root = self.model.forest.namespace(new.root(name)).filter(|_| self.is_create());
        let mut left = root.map(|it| it.tenant_annotations.clone()).unwrap_or_default();
        left.retain(|key, _| keys::guardrail_parts(key).is_some_and(|(of, _)| of == &**name));
        let [left, _] = fixed_keys(&left);
        changed.extend(left.into_iter().map(String::from));

        // A platform's controller may write keys that the team may not, and its Services get these too.
        let added =
            filled(new, SERVICE).into_iter().filter(|it| !filled(old, SERVICE).contains(it));
        let mut on_services = ExtraMetadata::default();
        added.for_each(|(map, key, value)| _ = map.of_mut(&mut on_services).insert(key, value));
        for &tenant in outer {
            self.refuse_selected_labels(tenant, changed.iter())?;
            let services = &tenant.spec.service_options;
            let options = NamespaceOptions {
                forbidden_labels: services.forbidden_labels.clone(),
                forbidden_annotations: services.forbidden_annotations.clone(),
                ..NamespaceOptions::default()
            };
            let fault = guardrails::metadata_fault(&options, &on_services, &on_services);
            if let Some(fault) =
                fault.or_else(|| self.fault_anywhere(tenant, SERVICE, &on_services))
            {
                return self.refuse_for(tenant, &format!("on a Service, {fault}"));
            }
        }
        Ok(())
    }
}

/// Returns each key and value that a spec may fill in for a kind.
fn filled(spec: &TenantSpec, kind: (&str, &str)) -> Vec<(Map, String, String)> {
    let mut all = Vec::new();
    for (named, map) in
        rules::of(spec, |_| true).iter().flat_map(|it| Map::BOTH.map(|map| (it, map)))
    {
        for (key, rule) in entries(&named.rule, kind, map) {
            all.extend(
                rule.default.iter().chain(&rule.managed).map(|it| (map, key.clone(), it.clone())),
            );
        }
    }
    all
}
