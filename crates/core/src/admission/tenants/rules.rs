//! Keeps a team from choosing its rules, and from having Coppice write what they refuse.

use std::collections::BTreeSet;

use coppice_api::{
    Name, StringMap, is_label_value, is_qualified_name,
    options::Toleration,
    rules::{Enforce, ResourcePolicy, Rule, RuleAction},
    templates::ObjectTemplate,
    tenant::{ExtraMetadata, TenantSpec},
};

use crate::{
    admission::context::{AdmissionContext, AdmissionResult},
    guardrails::rules::{
        self, Effect, Map, Pair, Site, addresses, entries, is_about, pairs, selects,
    },
    query::tenancy::{
        Tenancy,
        rules::{NAMESPACE, fill_in_namespace, final_labels, guarded_labels},
    },
    state::tenants::Tenant,
    types::conditions::quoted,
};

/// The rules must fit into a Namespace's annotations beside the team's and other tenants'.
const MAX_BYTES: usize = 48 << 10;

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

/// Whether the Tenant asks this caller to choose the label for a namespace that has `labels` besides.
fn offers(spec: &TenantSpec, key: &str, caller: &[String], labels: &StringMap) -> bool {
    let allows = |rule: &&Rule| {
        rule.enforce.action == RuleAction::Allow && addresses(rule, caller) && selects(rule, labels)
    };
    let mut parts = spec.rules.iter().filter(allows).flat_map(|it| &it.enforce.metadata);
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
            let mut chosen = guarded_labels(self.model, tenant.spec);
            chosen.retain(|key| self.metadata.labels.contains_key(*key));
            if chosen.is_empty() {
                continue;
            }
            let labels_without = |keys: &BTreeSet<&str>| {
                let mut rest = own.clone();
                rest.labels.retain(|key, _| !keys.contains(&**key));
                fill_in_namespace(self.model, tenancies, name, &mut rest);
                final_labels(self.model, tenancies, name, &rest.labels)
            };
            let (caller, plain) = (self.team_tags(tenant), labels_without(&chosen));
            chosen.retain(|key| !offers(tenant.spec, key, &caller, &plain));
            let Some(key) = chosen.first() else { continue };
            let [with, without] = [&BTreeSet::new(), &chosen].map(labels_without);
            let chain = self.model.tenants.chain(tenant.name);
            let mut outer = chain.iter().skip(1).flat_map(|it| rules::selected_labels(it.spec));
            let is_passed_on =
                outer.any(|it| !chosen.contains(it) && with.get(it) != without.get(it));
            let all = &tenant.spec.rules;
            let has_others =
                all.iter().any(|it| selects(it, &without) && it.enforce != Enforce::default());
            let loosens = |rule: &Rule| match (selects(rule, &without), selects(rule, &with)) {
                (true, false) => true,
                (false, true) => {
                    !rule.permissions.bindings.is_empty()
                        || fills_in_namespaces(rule)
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
            if let Some(entry) = entry.or(is_passed_on.then(|| "an enclosing tenant's rule".into()))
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
        let selected = guarded_labels(self.model, tenant.spec);
        match changed.find(|key| selected.contains(key.as_str())) {
            Some(key) if !self.administers_tenants()? => {
                let why = format!(
                    "its rules select namespaces by the label {}, so only a tenant administrator may set or change that here",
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
        rules::fault(&selected, site, (NAMESPACE, &self.team_tags(tenant)), &pairs(set), Some(all))
    }

    /// Returns why a tenant's rules refuse this metadata in some namespace. Rules only add to the
    /// refusals of those without a selector, so it is enough to try them one by one.
    pub(super) fn fault_anywhere(
        &self,
        tenant: Tenant<'_>,
        kind: (&str, &str),
        set: &[Pair],
        all: Option<&ExtraMetadata>,
    ) -> Option<String> {
        let (site, caller) =
            (Site { tenant: tenant.name, namespace: self.namespace }, self.team_tags(tenant));
        let is_everywhere = |rule: &Rule| rule.namespace_selector.keys().next().is_none();
        let mut choices = tenant.spec.rules.iter().filter(|it| !it.enforce.metadata.is_empty());
        choices.find_map(|choice| {
            let selected = rules::of(tenant.spec, |rule| is_everywhere(rule) || rule == choice);
            rules::fault(&selected, site, (kind, &caller), set, all)
        })
    }
}

pub(super) fn fills_in_namespaces(rule: &Rule) -> bool {
    Map::BOTH.into_iter().any(|map| entries(rule, NAMESPACE, map).next().is_some())
}
