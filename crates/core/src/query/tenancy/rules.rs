//! Which of its tenants' rules cover a namespace, and what follows for its labels and annotations.

use std::collections::BTreeSet;

use coppice_api::{
    StringMap, keys,
    options::ClassKind,
    rules::{Rule, RuleAction},
    tenant::{ExtraMetadata, PodSecurity, TenantSpec},
};

use super::Tenancy;
use crate::{
    guardrails::SELECTED_LABELS,
    guardrails::rules::{
        self, Effect, Map, Named, SHORTCUT, Site, entries, expand, is_about, selects,
    },
    state::{Model, tenants::FIXED},
    types::conditions::quoted,
};

pub(crate) const NAMESPACE: (&str, &str) = ("", "Namespace");
const POD: (&str, &str) = ("", "Pod");
/// The kinds that [`keys::COMMON_KINDS`] stands for.
const COMMON: [(&str, &str); 4] = [
    ("", "PersistentVolumeClaim"),
    ("", "Service"),
    ("gateway.networking.k8s.io", "Gateway"),
    ("networking.k8s.io", "Ingress"),
];

fn merged(own: &StringMap, theirs: &StringMap) -> StringMap {
    own.iter().chain(theirs).map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// Returns the tenants that still exist with their specs, outermost first.
fn specs<'a>(
    model: &'a Model,
    tenancies: &[Tenancy<'a>],
) -> impl Iterator<Item = (&'a str, &'a TenantSpec)> {
    tenancies.iter().rev().filter_map(|it| Some((it.tenant, it.object(model)?.spec)))
}

/// Returns the label keys that a team may not change under this tenant: those that its rules and
/// templates select by, and those that decide whether its `additionalMetadataList` sets such a
/// label, also for an enclosing tenant.
pub(crate) fn guarded_labels<'a>(model: &'a Model, spec: &'a TenantSpec) -> BTreeSet<&'a str> {
    let (mut guarded, list) =
        (rules::selected_labels(spec), &spec.namespace_options.additional_metadata_list);
    if !list.is_empty() {
        let outer = spec.parent.iter().flat_map(|it| model.tenants.chain(it));
        let mut selected = guarded.clone();
        selected.extend(outer.flat_map(|it| rules::selected_labels(it.spec)));
        let deciding =
            list.iter().filter(|it| it.metadata.labels.keys().any(|key| selected.contains(&**key)));
        guarded.extend(
            deciding
                .flat_map(|it| it.namespace_selector.keys())
                .filter(|it| !keys::is_reserved(it)),
        );
    }
    guarded
}

/// Adds the keys that rules manage on a Namespace. Each rule's selector sees what the rules before
/// it have set, and an outer tenant's keys win.
pub(super) fn pin_managed_keys<'a>(
    model: &'a Model,
    tenancies: &[Tenancy<'a>],
    namespace: &str,
    own: &StringMap,
    all: &mut ExtraMetadata,
) {
    for (depth, tenancy) in tenancies.iter().enumerate().rev() {
        let Some(spec) = tenancy.object(model).map(|it| it.spec) else { continue };
        let site = Site { tenant: tenancy.tenant, namespace };
        for (rule, (map, list)) in spec
            .rules
            .iter()
            .flat_map(|rule| Map::BOTH.into_iter().zip(FIXED).map(move |it| (rule, it)))
        {
            let mut managed = Vec::from_iter(
                entries(rule, NAMESPACE, map)
                    .filter_map(|(key, it)| Some((&**key, expand(it.managed.as_ref()?, site)))),
            );
            if managed.is_empty() || !selects(rule, &merged(own, &all.labels)) {
                continue;
            }
            // An old version of a level allows more, so pinning a level pins its version too.
            if map == Map::Labels && managed.iter().any(|(key, _)| *key == PodSecurity::ENFORCE) {
                managed.insert(0, (PodSecurity::VERSION, PodSecurity::LATEST.into()));
            }
            let pinned = |all: &ExtraMetadata, tenant: &str| -> BTreeSet<String> {
                let keys = all.annotations.get(&keys::guardrail(tenant, list));
                keys.into_iter().flat_map(|it| it.split(',')).map(String::from).collect()
            };
            let outer = tenancies.iter().skip(depth + 1).flat_map(|it| pinned(all, it.tenant));
            let (outer, mut ours) = (BTreeSet::from_iter(outer), pinned(all, tenancy.tenant));
            for (key, value) in managed.into_iter().filter(|(key, _)| !outer.contains(*key)) {
                map.of_mut(all).insert(key.into(), value);
                ours.insert(key.into());
                let keys = Vec::from_iter(ours.iter().map(String::as_str)).join(",");
                all.annotations.insert(keys::guardrail(tenancy.tenant, list), keys);
            }
        }
    }
}

/// Fills in the keys that rules give a new Namespace by default. They are the team's from then on.
pub(crate) fn fill_in_namespace<'a>(
    model: &'a Model,
    tenancies: &[Tenancy<'a>],
    namespace: &str,
    metadata: &mut ExtraMetadata,
) {
    for (tenant, spec) in specs(model, tenancies) {
        let (site, before) = (Site { tenant, namespace }, metadata.clone());
        for rule in &spec.rules {
            let defaults = Map::BOTH.into_iter().flat_map(|map| {
                entries(rule, NAMESPACE, map)
                    .filter_map(move |(key, it)| Some((map, key, it.default.as_ref()?)))
            });
            // A nested tenant's default must not decide which of the outer rules apply.
            let is_free = |map: Map, key: &String| {
                !map.of(&before).contains_key(key)
                    && specs(model, tenancies)
                        .take_while(|(outer, _)| *outer != tenant)
                        .all(|(_, outer)| !guarded_labels(model, outer).contains(&**key))
            };
            let defaults = Vec::from_iter(defaults.filter(|(map, key, _)| is_free(*map, key)));
            if !defaults.is_empty()
                && selects(rule, &final_labels(model, tenancies, namespace, &metadata.labels))
            {
                for (map, key, value) in defaults {
                    map.of_mut(metadata).insert(key.clone(), expand(value, site));
                }
            }
        }
    }
}

/// Returns a namespace's labels once its tenants have added theirs to `own`.
pub(crate) fn final_labels(
    model: &Model,
    tenancies: &[Tenancy<'_>],
    namespace: &str,
    own: &StringMap,
) -> StringMap {
    merged(own, &super::metadata(model, tenancies, namespace, own).labels)
}

/// Adds the rules that cover the namespace, and the labels by which admission finds it.
pub(super) fn add<'a>(
    model: &'a Model,
    tenancies: &[Tenancy<'a>],
    namespace: &str,
    own: &StringMap,
    all: &mut ExtraMetadata,
) {
    let (mut labels, mut filled) = (None, Filled::default());
    for (tenant, spec) in specs(model, tenancies) {
        if !spec.rules.is_empty() {
            labels.get_or_insert_with(|| merged(own, &all.labels));
        }
        let selected = rules::of(spec, |rule| labels.as_ref().is_some_and(|it| selects(rule, it)));
        all.annotations.extend(rules::annotations(&selected, Site { tenant, namespace }));
        filled.add(spec, &selected);
        let guarded = Vec::from_iter(guarded_labels(model, spec)).join(",");
        all.annotations.extend(
            (!guarded.is_empty()).then(|| (keys::guardrail(tenant, SELECTED_LABELS), guarded)),
        );
    }
    // A deleted Tenant's rules stay as last written, so the annotations decide.
    all.annotations
        .retain(|key, _| !key.ends_with(SHORTCUT) || keys::guardrail_parts(key).is_none());
    for &effect in Effect::ALL {
        let key = |tenancy: &Tenancy<'_>| keys::guardrail(tenancy.tenant, effect.into());
        if tenancies.iter().any(|it| all.annotations.contains_key(&key(it))) {
            all.labels.insert(effect.label().into(), "true".into());
            let shortcut = rules::shortcut(&all.annotations, effect);
            all.annotations.extend(tenancies.first().map(|it| key(it) + SHORTCUT).zip(shortcut));
        }
    }
    all.labels.extend(filled.pods.then(|| (keys::POD_DEFAULTS.into(), "true".into())));
    all.labels.extend(filled.others.map(|kinds| (keys::DEFAULTS.into(), kinds.into())));
}

/// The kinds that admission has something to fill in for.
#[derive(Default)]
struct Filled {
    pods: bool,
    others: Option<&'static str>,
}

impl Filled {
    fn add(&mut self, spec: &TenantSpec, rules: &[Named<'_>]) {
        let has_default = |kind: ClassKind| spec.default_class(kind).is_some();
        let options = &spec.pod_options;
        self.pods |= has_default(ClassKind::Priority)
            || has_default(ClassKind::Runtime)
            || options.add_node_selector && !spec.node_selector.is_empty()
            || !options.additional_tolerations.is_empty();
        if [ClassKind::Storage, ClassKind::Ingress, ClassKind::Gateway].into_iter().any(has_default)
        {
            self.others.get_or_insert(keys::COMMON_KINDS);
        }
        let enforced =
            rules.iter().map(|it| &it.rule.enforce).filter(|it| it.action != RuleAction::Audit);
        for enforce in enforced {
            self.pods |= enforce.workloads.resources != Default::default();
            for part in enforce.metadata.iter().filter(|it| it.fills_in()) {
                self.pods |= is_about(part, POD);
                for kind in &part.kinds {
                    let is_among = |known: &[(&str, &str)]| {
                        known.iter().any(|it| it.1 == kind && is_about(part, *it))
                    };
                    if is_among(&COMMON) {
                        self.others.get_or_insert(keys::COMMON_KINDS);
                    } else if !is_among(&[POD, NAMESPACE]) {
                        self.others = Some(keys::ALL_KINDS);
                    }
                }
            }
        }
    }
}

/// Returns a sentence for each rule that does less than it seems to.
pub(crate) fn lint(model: &Model, spec: &TenantSpec) -> Vec<String> {
    let about = |(index, rule): (usize, &Rule)| {
        let field = format!("spec.rules[{index}]");
        let movable = rule.namespace_selector.keys().find(|key| {
            *key == keys::TENANT
                || keys::tree_label_ancestor(key).is_some()
                || model.settings.manages_label(key)
        });
        let movable = movable.map(|key| {
            format!(
                "{field} selects by {}, which the team can change by moving a namespace",
                quoted(key)
            )
        });
        let enforce = &rule.enforce;
        let is_for_pods = enforce.workloads != Default::default()
            || enforce.metadata.iter().any(|it| is_about(it, POD));
        let misses = (is_for_pods
            && !rule.audience.is_empty()
            && enforce.action != RuleAction::Allow)
            .then(|| {
                format!("{field} has an audience, so it misses the Pods that controllers create")
            });
        let is_filled =
            enforce.action == RuleAction::Audit && enforce.metadata.iter().any(|it| it.fills_in());
        let idle = is_filled.then(|| format!("{field} only audits, so it fills in nothing"));
        [movable, misses, idle].into_iter().flatten()
    };
    spec.rules.iter().enumerate().flat_map(about).collect()
}
